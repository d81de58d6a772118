#pragma once

// Finds chains: consecutive convolutions and pools that pass on images too large for the cache. A chain runs
// a few rows at a time, and each image between two of its kernels is only a ring of rows in scratch.

#include <sinter/backend/cpu/planar_lowering.hpp>
#include <sinter/backend/cpu/winograd_lowering.hpp>

namespace sinter::cpu {

/// A task's part in a chain.
struct ChainLink {
  bool feeds_next = false;
  int earlier = 0;    ///< Links of its chain before it.
  Extent height = 0;  ///< Of its result, and a row's size.
  Extent pitch = 0;
  Extent stride = 1;  ///< How it reads its operand's rows.
  Extent span = 1;
  Extent before = 0;
  Extent piece = 1;    ///< The most rows that it computes at once.
  bool wraps = false;  ///< Whether the kernel itself finds its operand's rows in a ring.

  constexpr bool is_linked() const { return feeds_next || earlier > 0; }
  /// The rows of its operand that a piece reads.
  constexpr Extent ring() const { return earlier == 0 ? 0 : ((piece - 1) * stride) + span; }
  constexpr Chaining chaining() const { return {is_linked(), wraps ? static_cast<int>(ring()) : 0}; }
};

namespace detail {

/// A task that can compute any rows of an image by themselves, or a link with no height.
constexpr ChainLink describe_link(PlanView plan, Task task, bool winograd, const Target& target) {
  const Node& node = plan.nodes[task.node];
  if (task.is_copy() || (node.kind != OpKind::conv && node.kind != OpKind::pool) || node.loop != 0) return {};
  if (is_planar(plan, task)) return {};
  const bool window = plan.members[task.node].kind == KernelKind::window;
  if (!window) {
    const Node& filter = plan.nodes[node.operands[1]];
    if (node.as<ops::Conv>().groups > 1 || !filter.constant || filter.type.bytes() > Target::l2_bytes / 8 ||
        (winograd && choose_winograd(plan, node, target).size != 0))
      return {};
  }
  const Shape& shape = node.type.shape;
  const ops::Sweep sweep = node.as<ops::MaxPool>().sweeps[0];
  ChainLink link{false,        0,
                 shape[2],     shape[1] * shape[3],
                 sweep.stride, sweep.span(window_taps(plan.nodes, node)[0]),
                 sweep.before, 1,
                 window};
  const Shape& operand = plan.nodes[node.operands[0]].type.shape;
  const Extent row_bytes = larger(link.pitch, operand[1] * operand[3] * sweep.stride) * float_bytes;
  link.piece = smaller(larger(Target::l2_bytes / 5 / larger(row_bytes, 1), 1), 8);
  return link;
}

/// Whether all that `producer` stores is the operand of `reader`, which nothing else reads.
constexpr bool passes_only_on(PlanView plan, NodeId producer, const Node& reader) {
  const NodeId value = reader.operands[0];
  if (plan.members[value].leader != producer || plan.nodes[value].uses != 1 ||
      plan.places[value] != Place{value, dense_layout(plan.nodes[value].type.shape, {0, 2, 3, 1})})
    return false;
  for (NodeId id = plan.members[producer].first; id != no_node; id = plan.members[id].next)
    if (plan.members[id].stored && id != value) return false;
  return true;
}

constexpr bool is_pointwise(const Node* nodes, const Node& conv) {
  const auto op = conv.as<ops::Conv>();
  return window_taps(nodes, conv).size() == 1 && op.sweeps[0].stride == 1 && !is_padded(op.sweeps);
}

}  // namespace detail

/// Fills one link for each task of a static model.
constexpr void plan_chains(PlanView plan, std::span<const Task> tasks, bool winograd, const Target& target,
                           ChainLink* links) {
  constexpr int longest = 8;
  // The L3 cache supplies a smaller image as fast as the kernels can use it.
  constexpr Extent least_bytes = 4 * Target::l2_bytes;
  // A thread computes again the rows that it shares with its neighbour. With each window they are more.
  constexpr double most_overlap = 0.08;
  double overlap = 0;
  Extent ring_bytes = 0;
  for (std::size_t i = 0; i < tasks.size(); ++i) {
    ChainLink& link = links[i] = detail::describe_link(plan, tasks[i], winograd, target);
    const double overlap_before = std::exchange(overlap, 0);
    const Extent bytes_before = std::exchange(ring_bytes, 0);
    if (i == 0 || link.height == 0 || links[i - 1].height < 2 || links[i - 1].earlier + 1 == longest)
      continue;
    const Node& node = plan.nodes[tasks[i].node];
    if (plan.nodes[node.operands[0]].type.bytes() < least_bytes ||
        !(link.wraps || detail::is_pointwise(plan.nodes, node)) ||
        !detail::passes_only_on(plan, tasks[i - 1].node, node))
      continue;
    ChainLink joined = link;
    joined.earlier = links[i - 1].earlier + 1;
    const double shared = overlap_before + (static_cast<double>(larger(link.span - link.stride, 0)) /
                                            static_cast<double>(links[i - 1].height));
    const Extent bytes = bytes_before + (joined.ring() * links[i - 1].pitch * float_bytes);
    if (shared > most_overlap || bytes > Target::l2_bytes) continue;
    link = joined;
    links[i - 1].feeds_next = true;
    overlap = shared;
    ring_bytes = bytes;
  }
}

}  // namespace sinter::cpu
