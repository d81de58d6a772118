#pragma once

// When a 3×3 convolution runs by Winograd's method, and in what blocks.
//
// The output is cut into squares. Each square's patch of the input becomes a row of channels at each of 16 or
// 36 points, and for each point a block of such rows is multiplied by that point's matrix of filters.

#include <sinter/backend/cpu/lowering.hpp>
#include <sinter/backend/cpu/winograd_transforms.hpp>

namespace sinter::cpu {

struct WinogradSpec {
  Nest nest;  ///< Groups, the squares of all images, filters.
  Tile tile{};
  Counts counts{};
  Extent size = 0;      ///< A square's side.
  Extent squares[2]{};  ///< Down and across an image.
  Extent input[2]{};    ///< Height and width.
  Extent output[2]{};
  Extent before[2]{};       ///< Padding.
  Extent strides[4]{};      ///< Of the input.
  Extent point_stride = 0;  ///< Of the transformed patches.
  // Offsets in scratch.
  Extent patches = 0;
  Extent products = 0;
  Extent zeros = 0;
  Extent gathered = 0;  ///< One patch, where the input does not have its channels last.
  Extent prefetches = 0;
};

namespace detail {

/// How a convolution would run with squares of one size.
struct WinogradPlan {
  Extent size = 0;
  Extent block = 0;  ///< Squares that are transformed together.
  Tile tile{};
  double cycles = 0;
};

/// Arithmetic and the wait for weights overlap, though not fully.
constexpr double with_weights(double cycles, Extent bytes) {
  constexpr double bytes_per_cycle = 8;
  const double waiting = bytes > Target::l2_bytes ? static_cast<double>(bytes) / bytes_per_cycle : 0;
  return cycles > waiting ? cycles + (waiting / 4) : waiting + (cycles / 4);
}

constexpr WinogradPlan plan_winograd(Extent size, const Shape& result, Extent channels, Extent filters,
                                     const Target& target) {
  const Extent points = (size + 2) * (size + 2);
  const Extent images = is_dynamic(result[0]) ? 1 : result[0];
  const Extent squares = images * ceil_div(nominal(result[2]), size) * ceil_div(nominal(result[3]), size);
  const Extent weight_bytes = points * channels * filters * float_bytes;
  // A block's patches share L2 with the weights. Weights that do not fit there are fetched once a block.
  const Extent fitting = Target::l2_bytes / 4 / (points * channels * float_bytes);
  const Extent most = weight_bytes > 2 * Target::l2_bytes ? 28 : smaller(larger(fitting, 14), 28);

  WinogradPlan plan{size, result.is_static() ? ceil_div(squares, ceil_div(squares, most)) : most};
  plan.tile.row_stride = round_up(channels, target.lanes) + target.lanes;  // No power of two, for L1's sets.
  plan.tile.depth[2] = channels;
  // Narrow panels keep the products in cache, and give threads more to share.
  const Extent vectors = ceil_div(filters, target.lanes);
  plan.tile =
      choose_tile(plan.tile, plan.block, vectors % 2 == 0 ? Extent{2} * target.lanes : filters, target);
  plan.tile.b_stride = Extent{plan.tile.vectors} * target.lanes;

  constexpr Extent per_product = 12;  // The cost of storing sums, as steps of depth.
  constexpr Extent per_transformed = 4;
  const Extent rows = ceil_div(squares, plan.block) * round_up(smaller(plan.block, squares), plan.tile.rows);
  const Extent step = larger(Extent{plan.tile.rows} * plan.tile.vectors, plan.tile.rows + plan.tile.vectors);
  const Extent products = rows / plan.tile.rows * ceil_div(vectors, plan.tile.vectors);
  const Extent cycles = points * ((products * step * (channels + per_product) / 2) +
                                  (squares * per_transformed * (ceil_div(channels, target.lanes) + vectors)));
  plan.cycles = with_weights(static_cast<double>(cycles), weight_bytes);
  return plan;
}

}  // namespace detail

/// The cheapest way to run a task. Its size is 0 if that is directly, or if the task is no such convolution.
constexpr detail::WinogradPlan choose_winograd(const Node* nodes, const Node& node, const Target& target) {
  if (node.kind != OpKind::conv || !nodes[node.operands[1]].constant) return {};
  const auto op = node.as<ops::Conv>();
  const Shape& w = nodes[node.operands[1]].type.shape;
  for (int i = 0; i < 2; ++i)
    if (w[2 + i] != 3 || op.sweeps[i].stride != 1 || op.sweeps[i].dilation != 1) return {};
  if (w[1] < target.lanes || node.type.shape.size() == 0) return {};

  const Shape& result = node.type.shape;
  const Extent filters = w[0] / op.groups;
  const Extent pixels = (is_dynamic(result[0]) ? 1 : result[0]) * nominal(result[2]) * nominal(result[3]);
  const auto direct = static_cast<double>(pixels * 9 * w[1] * ceil_div(filters, target.lanes)) / 2;
  // A small gain is not worth the larger weights.
  detail::WinogradPlan best{.cycles = 0.9 * detail::with_weights(direct, 9 * w[1] * filters * float_bytes)};
  // Rounding grows with the root of the channels, and here the larger square's is a third of our bound.
  constexpr Extent most_channels_for_4 = 512;
  for (const Extent size : {2, 4}) {
    const detail::WinogradPlan plan = detail::plan_winograd(size, result, w[1], filters, target);
    if (plan.cycles < best.cycles && (size == 2 || w[1] <= most_channels_for_4)) best = plan;
  }
  return best;
}

template <class Isa, int Size>
constexpr WinogradSpec lower_winograd(Lowering& kernel) {
  const Node& node = kernel.leader();
  const auto op = node.as<ops::Conv>();
  const NodeId x = node.operands[0];
  const Extent channels = kernel.shape(node.operands[1])[1];
  const Extent filters = node.type.shape[1] / op.groups;
  const detail::WinogradPlan plan = choose_winograd(kernel.plan.nodes, node, kernel.target);
  const Extent panel = plan.tile.b_stride;
  constexpr Extent points = Winograd<Isa, Size>::points;
  kernel.domain = node.type.shape;
  kernel.order = {0, 2, 3, 1};

  WinogradSpec spec;
  spec.size = Size;
  spec.tile = plan.tile;
  for (int i = 0; i < 2; ++i) {
    spec.input[i] = kernel.shape(x)[2 + i];
    spec.output[i] = kernel.domain[2 + i];
    spec.squares[i] = kernel.algebra.divide_up(spec.output[i], Size);
    spec.before[i] = op.sweeps[i].before;
  }
  for (int axis = 0; axis < 4; ++axis) spec.strides[axis] = kernel.place(x).layout.strides[axis];
  spec.nest.push(op.groups);
  spec.nest.block[spec.nest.push(times(kernel.domain[0], times(spec.squares[0], spec.squares[1])))] =
      plan.block;
  spec.nest.block[spec.nest.push(filters)] = panel;

  const Extent rows = round_up(plan.block, plan.tile.rows);
  // An odd number of cache lines, so that a patch's points fall in different sets.
  constexpr Extent line = cache_line / float_bytes;
  spec.point_stride = round_up(rows * plan.tile.row_stride, 2 * line) + line;
  spec.patches = kernel.reserve(points * spec.point_stride);
  spec.products = kernel.reserve(points * ((rows * panel) + line));
  spec.zeros = kernel.reserve(channels);
  spec.gathered = kernel.reserve(spec.strides[1] == 1 ? 0 : points * channels);
  spec.prefetches = points * channels * filters * float_bytes > Target::l2_bytes / 2 ? 1 : 0;

  kernel.bind(kernel.place(x));
  Packing packing{{op.groups, points, channels, filters}, {}, panel, 2, Winograd<Isa, Size>::arrange};
  kernel.bind(Binding{node.operands[1], 0, 0, packing});

  Traversal pixels;
  pixels.push(1, op.groups, filters);
  for (const int axis : {0, 2, 3}) pixels.push(axis, kernel.domain[axis]);
  kernel.begin(kernel.task.node, pixels, pixels.push(1, filters));
  kernel.define(kernel.task.node, kernel.new_register(Element::f32));
  kernel.store_results();

  kernel.summary.tile_rows = plan.tile.rows;
  kernel.summary.tile_columns = static_cast<int>(panel);
  kernel.summary.winograd = Size;
  kernel.set_tiles(spec.nest);
  kernel.pass(spec.nest, spec.squares, spec.input, spec.output, spec.strides);
  return spec;
}

}  // namespace sinter::cpu
