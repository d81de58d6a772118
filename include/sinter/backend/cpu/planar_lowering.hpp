#pragma once

// A convolution with few filters, or a pool, on an image that has its rows contiguous. Vectors lie along a
// row, so they are full however few the channels are, and nothing is transposed. A register tile is some
// vectors of one row, for each filter of a group.

#include <sinter/backend/cpu/window_lowering.hpp>

namespace sinter::cpu {

struct PlanarSpec {
  Nest nest;  ///< Images, groups, rows, a group's filters, columns.
  WindowOp op = WindowOp::multiply;
  bool staged = false;
  int vectors = 1;
  Counts counts{};
  Strides source{};          ///< To where a tile's window starts, or to its group if that is staged.
  Extent depth[3]{1, 1, 1};  ///< A group's channels, and the taps.
  Extent depth_stride[3]{1, 1, 1};
  Extent output_stride[2]{1, 1};
  Extent filter_stride[4]{1, 1, 1, 1};
  Extent band = 1;  ///< The most rows that are staged together.
  Halo halo{};
  WindowAxis down{};  ///< If it has several taps, a pool's rows are combined as they are staged.
};

/// Whether addressing left the image of a convolution or a pool planar.
constexpr bool is_planar(PlanView plan, Task task) {
  const Node& node = plan.nodes[task.node];
  return !task.is_copy() && (node.kind == OpKind::conv || node.kind == OpKind::pool) &&
         plan.places[plan.members[task.node].last].layout.strides[3] == 1 &&
         stays_planar(plan.nodes, node, plan.places[node.operands[0]].layout);
}

constexpr PlanarSpec lower_planar(Lowering& kernel) {
  const Node& node = kernel.leader();
  const NodeId x = node.operands[0];
  auto pool = node.as<ops::MaxPool>();  // A convolution's attributes start with the same sweeps.
  Shape taps = window_taps(kernel.plan.nodes, node);
  const Layout source = kernel.place(x).layout;
  kernel.domain = node.type.shape;
  kernel.order = all_axes(4);
  const Extent groups = groups_of(node);
  const Extent channels = kernel.shape(x)[1] / groups;
  const Extent filters = kernel.domain[1] / groups;
  const Extent width = kernel.domain[3];

  Traversal walk;
  walk.push(0, kernel.domain[0]);
  walk.push(1, groups, filters);
  walk.push(2, kernel.domain[2]);
  walk.nest.cover(walk.push(1, filters));
  walk.nest.cover(walk.push(3, width));
  PlanarSpec spec;
  spec.op = node.is<ops::MaxPool>() ? WindowOp::max : WindowOp::add;
  const Extent fitting = smaller((kernel.target.registers - 3) / (filters + 1), is_dynamic(width) ? 4 : 8);
  const Extent vectors = is_dynamic(width) ? fitting : ceil_div(width, kernel.target.lanes);
  spec.vectors = static_cast<int>(ceil_div(vectors, ceil_div(vectors, fitting)));
  spec.source.along[0] = source.strides[0];
  spec.source.along[1] = times(channels, source.strides[1]);
  Extent strides[3] = {source.strides[1], source.strides[2], 1};
  spec.staged = is_padded(pool.sweeps) || is_dynamic(width);
  if (spec.staged && node.kind == OpKind::pool && taps[0] > 1) {
    const ops::Sweep sweep = std::exchange(pool.sweeps[0], ops::Sweep{});
    spec.down = {std::exchange(taps[0], 1), sweep.stride, sweep.dilation, sweep.before, sweep.after, 0, 0, 0};
  }
  if (spec.staged) {
    spec.halo = plan_halo(kernel, x, channels, pool.sweeps, taps, true, walk.nest, 2, Target::l1_bytes / 2);
    spec.halo.lowest = spec.op == WindowOp::max ? 1 : 0;
    spec.band = std::exchange(walk.nest.block[2], 1);
    // A dynamic row's last tile reads whole vectors.
    kernel.reserve(Extent{spec.vectors} * kernel.target.lanes * pool.sweeps[1].stride);
    for (int i = 0; i < 2; ++i) strides[i] = spec.halo.staged[i];
  } else {
    spec.band = Nest::uncut;
    spec.source.along[2] = times(strides[1], pool.sweeps[0].stride);
  }
  spec.depth[0] = channels;
  spec.depth_stride[0] = strides[0];
  for (int i = 0; i < 2; ++i) {
    spec.depth[1 + i] = taps[i];
    spec.depth_stride[1 + i] = times(strides[1 + i], pool.sweeps[i].dilation);
    spec.output_stride[i] = times(strides[1 + i], pool.sweeps[i].stride);
  }
  kernel.bind(kernel.place(x));
  if (node.kind == OpKind::conv) {
    spec.op = WindowOp::multiply;
    const Place filter = kernel.place(node.operands[1]);
    kernel.bind(filter);
    for (int axis = 0; axis < 4; ++axis) spec.filter_stride[axis] = filter.layout.strides[axis];
  }
  kernel.begin(kernel.task.node, walk, 4);
  kernel.define(kernel.task.node, kernel.new_register(Element::f32));
  kernel.store_results();
  spec.nest = walk.nest;
  kernel.set_tiles(spec.nest);
  kernel.pass(spec.nest, spec.source, spec.depth_stride, spec.output_stride, spec.filter_stride);
  spec.halo.pass_to(kernel);
  return spec;
}

}  // namespace sinter::cpu
