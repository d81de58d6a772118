#pragma once

// Whether a convolution or a pool writes its image channels last, which is the rule, or leaves it planar.

#include <sinter/core/layout.hpp>
#include <sinter/fuse/group.hpp>

namespace sinter {

constexpr Shape window_taps(const Node* nodes, const Node& node) {
  if (node.kind == OpKind::conv) return nodes[node.operands[1]].type.shape.range(2, 4);
  return {node.as<ops::MaxPool>().taps[0], node.as<ops::MaxPool>().taps[1]};
}

/// A pool has a group for each channel.
constexpr Extent groups_of(const Node& node) {
  return node.kind == OpKind::conv ? node.as<ops::Conv>().groups : node.type.shape[1];
}

/// For an operand with that layout: whether vectors along its rows take fewer cycles than vectors along the
/// result's channels. Layouts do not depend on the instruction set, so this reckons with the widest.
constexpr bool stays_planar(const Node* nodes, const Node& node, const Layout& operand) {
  constexpr Extent lanes = 16;
  constexpr Extent most_filters = 12;  // Each needs a register.
  const Shape& result = node.type.shape;
  if (operand.strides[3] != 1 || result.size() == 0) return false;
  const Node& x = nodes[node.operands[0]];
  const Extent filters = result[1] / groups_of(node);
  const Extent channels = x.type.shape[1] / groups_of(node);
  const auto pool = node.as<ops::MaxPool>();  // A convolution's attributes start with the same sweeps.
  const Extent stride = pool.sweeps[1].stride;
  if (filters > most_filters || stride > 2 || channels == 0) return false;

  const auto waste = [](Extent count) {
    return static_cast<double>(round_up(count, lanes)) / static_cast<double>(count);
  };
  const Shape taps = window_taps(nodes, node);
  const Extent depth = channels * taps.size();
  const Extent steps =
      node.kind == OpKind::pool ? taps[0] + taps[1] : depth;  // A pool takes one axis at a time.
  const Extent read = channels * stride * pool.sweeps[0].stride;
  // In halves of a cycle, for a vector of each filter. Unaligned loads bound the one, transposes add to the
  // other.
  const Extent planar = (steps * larger(filters, 2 * stride)) + (6 * read) + (2 * filters);
  const bool is_window = node.kind == OpKind::pool || is_depthwise(node, x);
  const Extent channels_last = filters * (depth + 12 + (is_window ? 16 * read : 0));
  const Extent width = nominal(result[3]);
  const Extent across = is_window ? result[1] : filters;
  return (width >= lanes || width > across) && 1.2 * static_cast<double>(planar) * waste(width) <
                                                   static_cast<double>(channels_last) * waste(across);
}

}  // namespace sinter
