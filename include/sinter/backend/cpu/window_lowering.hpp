#pragma once

// Depthwise convolution and pooling. Vectors lie along the channels, and a register tile is several outputs
// of one row, which share most of their loads. The operand is read in place if it has its channels last.

#include <sinter/backend/cpu/halo.hpp>

namespace sinter::cpu {

enum class WindowOp : std::uint8_t { multiply, add, max };

/// How the window moves along the rows or the columns of the operand, as the register tile finds it.
struct WindowAxis {
  Extent taps = 1;
  Extent stride = 1;
  Extent dilation = 1;
  Extent before = 0;  ///< Padding.
  Extent after = 0;
  Extent extent = 0;
  Extent pitch = 0;  ///< In memory.
  Extent filter_pitch = 0;
};

struct WindowSpec {
  Nest nest;  ///< Images, rows, columns, channels.
  WindowOp op = WindowOp::multiply;
  bool staged = false;
  int outputs = 1;  ///< In a register tile.
  Counts counts{};
  WindowAxis axes[2]{};
  Extent image_stride = 0;
  Extent filter_channel_stride = 0;
  Extent band = 1;   ///< The most rows that are computed together.
  Extent chunk = 1;  ///< The most channels that are.
  Extent ring = 0;   ///< If not 0, row y of the operand lies where row y % ring would.
  Halo halo{};
};

namespace detail {

/// The tile that wastes least on overlap, and among those the widest.
constexpr int window_outputs(Extent width, int epilogue_cost, const Target& target) {
  constexpr Extent unrolled_cost = 160;
  const Extent most = smaller(target.registers == 32 ? 14 : 8, unrolled_cost / epilogue_cost);
  if (is_dynamic(width)) return static_cast<int>(larger(smaller(most, 7), 1));
  Extent best = 1;
  for (Extent size = 2; size <= smaller(width, most); ++size)
    if (ceil_div(width, size) * ((2 * size) + 3) <= ceil_div(width, best) * ((2 * best) + 3)) best = size;
  return static_cast<int>(best);
}

}  // namespace detail

template <Chaining Link = Chaining{}>
constexpr WindowSpec lower_window(Lowering& kernel) {
  const Node& node = kernel.leader();
  const NodeId x = node.operands[0];
  const auto pool = node.as<ops::MaxPool>();  // A convolution's attributes start with the same sweeps.
  const Shape taps = window_taps(kernel.plan.nodes, node);
  const Layout source = kernel.place(x).layout;
  kernel.domain = node.type.shape;
  kernel.order = {0, 2, 3, 1};
  const Extent channels = kernel.domain[1];

  Traversal walk;
  for (const Extent axis : kernel.order) walk.push(static_cast<int>(axis), kernel.domain[axis]);
  walk.nest.cover(2);
  walk.nest.cover(3);
  WindowSpec spec;
  spec.op = node.is<ops::MaxPool>() ? WindowOp::max : WindowOp::add;
  spec.image_stride = source.strides[0];
  spec.ring = Link.ring;
  spec.band = 16;
  for (int i = 0; i < 2; ++i) {
    const ops::Sweep sweep = pool.sweeps[i];
    spec.axes[i] = {taps[i],     sweep.stride,           sweep.dilation,        sweep.before,
                    sweep.after, kernel.shape(x)[2 + i], source.strides[2 + i], 0};
  }
  spec.staged = channels > 1 && source.strides[1] != 1;
  if (spec.staged) {
    spec.halo = plan_halo(kernel, x, channels, pool.sweeps, taps, false, walk.nest, 1, Target::l2_bytes / 4);
    spec.halo.lowest = spec.op == WindowOp::max ? 1 : 0;
    spec.band = std::exchange(walk.nest.block[1], 1);
    for (int i = 0; i < 2; ++i) {
      spec.axes[i].before = spec.axes[i].after = 0;
      spec.axes[i].pitch = spec.halo.staged[1 + i];
    }
  }
  kernel.bind(kernel.place(x));
  if (node.kind == OpKind::conv) {
    const NodeId filter = node.operands[1];
    Layout layout = permuted_layout(kernel.place(filter).layout, {2, 3, 0});
    if (kernel.node(filter).constant) {
      kernel.bind(Binding{filter, 0, 0, {taps + Shape{channels}, layout}});
      layout = row_major(taps + Shape{channels});
    } else {
      kernel.bind(kernel.place(filter));
    }
    spec.op = WindowOp::multiply;
    for (int i = 0; i < 2; ++i) spec.axes[i].filter_pitch = layout.strides[i];
    spec.filter_channel_stride = layout.strides[2];
  }
  kernel.begin(kernel.task.node, walk, 3);
  kernel.define(kernel.task.node, kernel.new_register(Element::f32));
  kernel.store_results();
  spec.outputs = detail::window_outputs(kernel.domain[3], kernel.segment().cost, kernel.target);
  const Extent pixels = (taps[0] + 1) * ((Extent{spec.outputs} * pool.sweeps[1].stride) + taps[1]);
  const Extent fitting = taps[0] == 1 ? channels : Target::l1_bytes * 5 / 8 / (pixels * float_bytes);
  Nest vectors;
  vectors.cut(vectors.push(ceil_div(channels, kernel.target.lanes)), ceil_div(fitting, kernel.target.lanes));
  spec.chunk = vectors.block[0] * kernel.target.lanes;
  // A signal has one row, so threads share its columns.
  constexpr Extent tile_elements = Extent{1} << 13;
  if (kernel.domain[2] == 1 && !spec.staged && !Link.linked)
    walk.nest.cut(2, tile_elements / larger(channels, 1), spec.outputs);
  spec.nest = walk.nest;
  kernel.set_tiles(spec.nest);
  kernel.pass(spec.nest, spec.image_stride, spec.filter_channel_stride);
  for (WindowAxis& axis : spec.axes) kernel.pass(axis.extent, axis.pitch, axis.filter_pitch);
  spec.halo.pass_to(kernel);
  return spec;
}

}  // namespace sinter::cpu
