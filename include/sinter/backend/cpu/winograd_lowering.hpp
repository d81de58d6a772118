#pragma once

// When a convolution of 3×3, 1×3 or 3×1 taps runs by Winograd's method, and in what blocks.
//
// The output is cut into squares, which interleave if the filter is dilated. Each square's patch of the input
// becomes a row of channels at each of up to 36 points, and for each point a block of such rows is multiplied
// by that point's matrix of filters.

#include <sinter/backend/cpu/lowering.hpp>
#include <sinter/backend/cpu/winograd_transforms.hpp>

namespace sinter::cpu {

struct WinogradSpec {
  Nest nest;  ///< Groups, the squares of all images, filters.
  Tile tile{};
  Counts counts{};
  // Down and across an image.
  Extent size[2]{};  ///< A square's outputs.
  Extent squares[2]{};
  Extent input[2]{};
  Extent output[2]{};
  Extent before[2]{};  ///< Padding.
  Extent dilation[2]{};

  Extent strides[4]{};      ///< Of the input.
  Extent point_stride = 0;  ///< Of the transformed patches.
  // Offsets in scratch.
  Extent patches = 0;
  Extent products = 0;
  Extent zeros = 0;
  Extent gathered = 0;  ///< The rows of some patches, where the input does not have its channels last.
  Extent gathered_columns = 0;
  Extent prefetches = 0;
};

/// How a convolution would run with squares of one size.
struct WinogradPlan {
  Extent size = 0;
  Extent block = 0;  ///< Squares that are transformed together.
  Tile tile{};
  double cycles = 0;
};

constexpr Extent square_side(Extent taps, Extent size) { return taps == 1 ? 1 : size; }

namespace detail {

/// Arithmetic and the wait for weights overlap, though not fully.
constexpr double with_weights(Extent arithmetic, Extent bytes) {
  constexpr double bytes_per_cycle = 8;
  const auto cycles = static_cast<double>(arithmetic);
  const double waiting = bytes > Target::l2_bytes ? static_cast<double>(bytes) / bytes_per_cycle : 0;
  return cycles > waiting ? cycles + (waiting / 4) : waiting + (cycles / 4);
}

/// A result's shape for a cost model. A dynamic batch may well be one image, and a dynamic signal is long.
constexpr Shape typical_result(Shape shape) {
  if (is_dynamic(shape[0])) shape[0] = 1;
  if (is_dynamic(shape[3]) && shape[2] == 1) shape[3] = 4 * nominal(shape[3]);
  return nominal(shape);
}

constexpr WinogradPlan plan_winograd(Extent size, PlanView plan, const Node& node, const Target& target) {
  const auto op = node.as<ops::Conv>();
  const Shape& w = plan.nodes[node.operands[1]].type.shape;
  const Shape result = typical_result(node.type.shape);
  const Extent channels = w[1];
  const Extent filters = w[0] / op.groups;
  Extent points = 1;
  Extent squares = result[0];
  for (int i = 0; i < 2; ++i) {
    const Extent side = square_side(w[2 + i], size);
    const Extent dilation = w[2 + i] == 1 ? 1 : op.sweeps[i].dilation;
    points *= side + w[2 + i] - 1;
    squares *= ceil_div(result[2 + i], side * dilation) * dilation;
  }
  const Extent weight_bytes = points * channels * filters * float_bytes;
  // A block's patches share L2 with the weights. Weights that do not fit there are fetched once a block.
  constexpr Extent fewest = 14;
  const Extent fitting = Target::l2_bytes / 4 / (points * channels * float_bytes);
  const Extent most =
      weight_bytes > 2 * Target::l2_bytes ? 2 * fewest : smaller(larger(fitting, fewest), 2 * fewest);

  WinogradPlan way{size, node.type.shape.is_static() ? ceil_div(squares, ceil_div(squares, most)) : most};
  Tile& tile = way.tile;
  tile.row_stride = round_up(channels, target.lanes) + target.lanes;  // No power of two, for L1's sets.
  tile.depth[2] = channels;
  // Narrow panels keep the products in cache, and give threads more to share.
  const Extent vectors = ceil_div(filters, target.lanes);
  tile = choose_tile(tile, way.block, vectors % 2 == 0 ? Extent{2} * target.lanes : filters, target);
  tile.b_stride = Extent{tile.vectors} * target.lanes;

  constexpr Extent per_product = 12;  // The cost of storing sums, as steps of depth.
  constexpr Extent per_square = 30;
  const Extent per_point = points > size + 2 ? 4 : 3;
  const Extent panels = ceil_div(vectors, tile.vectors);
  const Extent strips = ceil_div(squares, way.block) * ceil_div(smaller(way.block, squares), tile.rows);
  const Extent step = larger(Extent{tile.rows} * tile.vectors, tile.rows + tile.vectors);
  // What it takes to move a vector of one pixel's channels, if they do not lie together.
  const Layout& source = plan.places[node.operands[0]].layout;
  const Extent gathering = source.strides[1] == 1 ? 0 : (source.strides[3] == 1 ? 5 : 2 * target.lanes);
  const Extent transforming =
      (ceil_div(channels, target.lanes) * (per_point + gathering)) + (vectors * per_point);
  way.cycles = with_weights((points * strips * panels * step * (channels + per_product) / 2) +
                                (squares * ((points * transforming) + ((panels + 1) * per_square))),
                            weight_bytes);
  return way;
}

}  // namespace detail

/// The cheapest way to run a node. Its size is 0 if that is directly, or if the node is no such convolution.
constexpr WinogradPlan choose_winograd(PlanView plan, const Node& node, const Target& target) {
  if (node.kind != OpKind::conv || !plan.nodes[node.operands[1]].constant) return {};
  const auto op = node.as<ops::Conv>();
  const Shape& w = plan.nodes[node.operands[1]].type.shape;
  for (int i = 0; i < 2; ++i)
    if ((w[2 + i] != 3 && w[2 + i] != 1) || op.sweeps[i].stride != 1) return {};
  if (w[2] * w[3] == 1 || w[1] < target.lanes || node.type.shape.size() == 0) return {};

  const Extent filters = w[0] / op.groups;
  const Extent depth = w.range(1, 4).size();
  const Extent direct =
      detail::typical_result(node.type.shape).with(1, ceil_div(filters, target.lanes)).size() * depth / 2;
  // A small gain is not worth the larger weights.
  WinogradPlan best{.cycles = 0.9 * detail::with_weights(direct, depth * filters * float_bytes)};
  // Rounding grows with the root of the channels, and here the larger square's is a third of our bound.
  constexpr Extent most_channels_for_4x4 = 512;
  for (const Extent size : {2, 4}) {
    if (size == 4 && w[2] == w[3] && w[1] > most_channels_for_4x4) continue;
    const WinogradPlan way = detail::plan_winograd(size, plan, node, target);
    if (way.cycles < best.cycles) best = way;
  }
  return best;
}

template <class Transforms>
constexpr WinogradSpec lower_winograd(Lowering& kernel) {
  const Node& node = kernel.leader();
  const auto op = node.as<ops::Conv>();
  const NodeId x = node.operands[0];
  const Shape& w = kernel.shape(node.operands[1]);
  const Extent channels = w[1];
  const Extent filters = w[0] / op.groups;
  const WinogradPlan plan = choose_winograd(kernel.plan, node, kernel.target);
  const Extent panel = plan.tile.b_stride;
  constexpr Extent points = Transforms::points;
  kernel.domain = node.type.shape;
  kernel.order = {0, 2, 3, 1};

  WinogradSpec spec;
  spec.tile = plan.tile;
  for (int i = 0; i < 2; ++i) {
    spec.size[i] = square_side(w[2 + i], plan.size);
    spec.dilation[i] = w[2 + i] == 1 ? 1 : op.sweeps[i].dilation;
    spec.input[i] = kernel.shape(x)[2 + i];
    spec.output[i] = kernel.domain[2 + i];
    spec.squares[i] =
        times(kernel.algebra.divide_up(spec.output[i], spec.size[i] * spec.dilation[i]), spec.dilation[i]);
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
  const Extent reach = round_up(
      ((Transforms::Across::side - 1) * spec.dilation[1]) + larger(spec.dilation[1], 2 * line), line);
  spec.gathered_columns = spec.strides[1] == 1 ? 0 : smaller(reach, spec.input[1]);
  spec.gathered = kernel.reserve(Transforms::Down::side * spec.gathered_columns * channels);
  spec.prefetches = points * channels * filters * float_bytes > Target::l2_bytes / 2 ? 1 : 0;

  kernel.bind(kernel.place(x));
  Packing packing{
      {op.groups, points, Transforms::matrix_rows(channels), filters}, {}, panel, 2, Transforms::arrange};
  kernel.bind(Binding{node.operands[1], 0, 0, packing});

  Traversal pixels;
  pixels.push(1, op.groups, filters);
  for (const int axis : {0, 2, 3}) pixels.push(axis, kernel.domain[axis]);
  pixels.push(3, spec.size[1], spec.dilation[1]);
  kernel.begin(kernel.task.node, pixels, pixels.push(1, filters));
  kernel.define(kernel.task.node, kernel.new_register(Element::f32));
  kernel.store_results();

  kernel.summary.tile_rows = plan.tile.rows;
  kernel.summary.tile_columns = static_cast<int>(panel);
  kernel.summary.winograd = static_cast<int>(plan.size);
  kernel.set_tiles(spec.nest);
  kernel.pass(spec.nest, spec.squares, spec.input, spec.output, spec.strides);
  return spec;
}

}  // namespace sinter::cpu
