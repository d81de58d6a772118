#pragma once

// Matmul and convolution lower to one kernel. Its last three loops are bands of lines, the rows that a
// register tile takes several of, and panels of columns. For a convolution those are height, width and
// filters.

#include <sinter/backend/cpu/halo.hpp>

namespace sinter::cpu {

/// Where the register tile finds A.
enum class LeftOperand : std::uint8_t { in_place, halo, prologue };

/// What one of the kernel's tiles is. Consecutive lines or strips are run together, up to a block.
enum class Share : std::uint8_t {
  block,  ///< A block of the nest, which has one panel.
  line,   ///< One line, with all the panels.
  strip,  ///< The rows of a register tile, with all the panels. The last also takes the rows that are left.
};

struct ContractSpec {
  Nest nest;
  Nest tiles;
  Share share = Share::block;
  Tile tile{};
  Counts counts{};
  Extent first_b = 0;  ///< A is slot 1 unless a prologue computes it; the Bs follow.

  LeftOperand left = LeftOperand::in_place;
  Strides a{};
  Halo halo{};
  Extent lines_ahead =
      0;  ///< If not 0, each register tile asks for its share of the operand of a later line.
  Extent staged_offset = 0;  ///< Of the prologue's results, in scratch.
  Extent line_stride = 0;    ///< Of A, where the tile finds it.

  Strides b{};           ///< Along the last loop: for each column at the start of a panel.
  bool packs_b = false;  ///< At run time, a panel at a time.
  bool narrows = false;  ///< B is read in place, and its last panel needs a narrower tile.
  Block panel{};
  Extent panel_parts[2]{1, 1};  ///< A filter's panel is that block, for each step along two more axes.
  Extent panel_part_stride[2]{1, 1};
  Extent panel_offset = 0;
  bool prefetches = false;
  bool light_epilogue = false;
};

namespace detail {

constexpr void choose_blocks(Lowering& kernel, Traversal& walk, ContractSpec& spec, bool linked = false) {
  const int rows = walk.nest.rank - 2;
  spec.tile.siblings = kernel.plan.members[kernel.task.node].siblings;
  const bool constant = kernel.node(kernel.leader().operands[1]).constant;
  const Extent passes = constant ? nominal(walk.nest.extent[rows - 1]) : 0;
  spec.tile =
      choose_tile(spec.tile, walk.nest.extent[rows], walk.nest.extent[rows + 1], kernel.target, passes);
  if (constant)
    spec.tile = choose_folding(spec.tile, walk.nest.extent[rows], walk.nest.extent[rows + 1], kernel.target);
  walk.nest.block[rows + 1] = Extent{spec.tile.vectors} * kernel.target.lanes;
  spec.tile.b_stride = walk.nest.block[rows + 1];
  kernel.summary.tile_rows = spec.tile.rows;
  kernel.summary.tile_columns = static_cast<int>(spec.tile.b_stride);
  if (spec.left == LeftOperand::halo || linked) {
    if (spec.left != LeftOperand::halo) walk.nest.cover(rows - 1);
    walk.nest.cover(rows);
    return;
  }
  // Every panel passes over a block of A, which should stay in L2; and over enough rows to pay for fetching
  // it.
  constexpr Extent fewest_rows = 192;
  const Extent fitting =
      larger(Target::l2_bytes / 2 / larger(nominal(spec.tile.total_depth()) * float_bytes, 1), fewest_rows);
  walk.nest.cut(rows, smaller(fitting, 4 * fewest_rows), spec.tile.rows);
  if (spec.left == LeftOperand::in_place) walk.nest.cut(rows - 1, fitting / walk.nest.covered(rows));
}

/// Threads share the rows where each can keep all the weights in its cache. Each then finds in it, too, the
/// rows that it wrote in the kernel before.
constexpr void choose_shares(const Lowering& kernel, ContractSpec& spec, bool linked) {
  const Nest& nest = spec.tiles = spec.nest;
  const int row = nest.rank - 2;
  const Node& weights = kernel.node(kernel.leader().operands[1]);
  if (!weights.constant) return;
  const Extent columns = spec.nest.extent[row + 1];
  const Extent rows = nest.extent[row];
  const Extent enough = smaller(ceil_div(columns, nest.block[row + 1]), 7) + 1;
  if (spec.tile.total_depth() * columns * spec.tile.siblings * float_bytes > Target::l2_bytes / 2 && !linked)
    return;
  const bool whole_rows = is_dynamic(rows) ? nest.block[row] == Nest::uncut : nest.block[row] >= rows;
  if (linked || (whole_rows && nest.extent[row - 1] >= enough)) {
    spec.share = Share::line;
    spec.tiles.block[row - 1] = 1;
  } else if (!is_dynamic(rows) && nest.block[row - 1] == 1 && rows / spec.tile.rows >= enough &&
             spec.left != LeftOperand::halo) {
    spec.share = Share::strip;
    spec.tiles.extent[row] -= rows % spec.tile.rows;
    spec.tiles.block[row] = spec.tile.rows;
  }
  if (spec.share != Share::block) spec.tiles.cover(row + 1);
}

/// How a constant [..., depth axes, columns] is packed for a tile.
constexpr Packing packing_for(const Tile& tile, const Shape& shape, const Layout& source, int depth_axes,
                              const Target& target) {
  if (tile.fold == 1) return {shape, source, tile.b_stride, depth_axes};
  return {shape,         source,   tile.spread * target.lanes / tile.fold, depth_axes, arrange_folded,
          tile.depth[2], tile.fold};
}

/// The size of one of a batch of right operands, once it is packed.
constexpr Extent packed_size(const Tile& tile, Extent columns, const Target& target) {
  return packing_for(tile, {tile.total_depth(), columns}, {}, 1, target).size();
}

/// Emits the epilogue, which finds each product's sums in the first registers.
constexpr ContractSpec finish_contract(Lowering& kernel, const Traversal& walk, ContractSpec spec) {
  const NodeId group = kernel.task.node;
  kernel.begin(group, walk, walk.nest.rank - 1);
  kernel.segment().registers[0] = spec.tile.siblings;
  int sibling = 0;
  for (NodeId id = kernel.plan.members[group].first; id != no_node; id = kernel.plan.members[id].next) {
    const Node& node = kernel.node(id);
    if (node.kind != OpKind::matmul && node.kind != OpKind::conv) continue;
    const RegisterId sums{Element::f32, sibling++};
    const float alpha = node.kind == OpKind::matmul ? node.as<ops::MatMul>().alpha : 1;
    kernel.define(
        id, alpha == 1 ? sums
                       : kernel.apply<ops::Mul>(sums, kernel.splat(ops::Constant::of(alpha, Element::f32))));
  }
  kernel.store_results();
  constexpr int unrolled_cost = 300;
  const Tile& tile = spec.tile;
  const int needed = tile.registers(kernel.target);
  spec.light_epilogue =
      tile.rows == 1 || (kernel.segment().cost * tile.rows * tile.vectors <= unrolled_cost &&
                         needed + kernel.segment().constants <= kernel.target.registers + 1);
  spec.light_epilogue = spec.light_epilogue && !is_dynamic(walk.nest.extent[walk.nest.rank - 1]);
  spec.nest = walk.nest;
  return spec;
}

/// Whether the next panel is worth asking for while this one is in use.
constexpr bool is_worth_prefetching(const Nest& nest, const Tile& tile) {
  const Extent rows = nest.covered(nest.rank - 2) * nest.covered(nest.rank - 3);
  return tile.siblings == 1 && rows >= 2 * Extent{tile.rows} &&
         nest.extent[nest.rank - 1] > nest.block[nest.rank - 1] &&
         tile.total_depth() * nest.extent[nest.rank - 1] * float_bytes >= 2 * Target::l1_bytes;
}

/// The prologue covers [batch..., rows, depth] in the product's own loops, with depth in place of columns.
constexpr void emit_prologue(Lowering& kernel, Traversal walk, ContractSpec& spec) {
  const NodeId left = kernel.leader().operands[0];
  const int rows = walk.nest.rank - 2;
  const Shape product = std::exchange(kernel.domain, kernel.shape(left));
  walk.nest.extent[rows + 1] = spec.tile.depth[2];
  kernel.begin(kernel.plan.members[kernel.task.node].prologue, walk, rows + 1);
  // The kernel points slot 0 at each row's place in turn.
  Strides staged;
  staged.along[rows + 1] = 1;
  const RegisterId value = kernel.value(left);
  spec.staged_offset = kernel.reserve(times(walk.nest.block[rows] + spec.tile.rows, spec.tile.row_stride));
  kernel.store(value, kernel.access(0, staged));
  kernel.domain = product;
}

constexpr ContractSpec lower_matmul(Lowering& kernel) {
  const Node& node = kernel.leader();
  const NodeId group = kernel.task.node;
  const NodeId prologue = kernel.plan.members[group].prologue;
  const auto op = node.as<ops::MatMul>();
  const NodeId left = node.operands[0];
  const NodeId right = node.operands[1];
  const int rank = node.type.shape.rank;
  const Extent depth = smaller(kernel.shape(left)[op.inner_axis(0)], kernel.shape(right)[op.inner_axis(1)]);
  const Extent columns = node.type.shape[-1];
  const Layout a = op.matrix_layout(0, kernel.place(left).layout, kernel.shape(left).rank, rank);
  const Layout b = op.matrix_layout(1, kernel.place(right).layout, kernel.shape(right).rank, rank);
  const Shape batch = kernel.shape(right).padded(rank).range(0, rank - 2);
  const bool constant = kernel.node(right).constant;

  kernel.domain = node.type.shape;
  kernel.order = all_axes(rank);
  Layout batches = constant ? row_major(batch + Shape{1, 1}) : b;
  batches.strides[rank - 2] = 0;
  kernel.note(batches);
  if (prologue == no_node) kernel.note(a);
  for (const bool constants : {false, true}) {
    kernel.note_group(group, constants);
    if (prologue != no_node) kernel.note_group(prologue, constants);
  }
  // The rows of a tile share B, so only axes along which B stands still can be the last two of these loops.
  int shared = rank - 2;
  while (shared > 0 && batch[shared - 1] == 1) --shared;
  Traversal walk;
  walk.push_merged(kernel.domain, all_axes(shared), kernel.layouts.data, kernel.layout_count, 0);
  walk.push_merged(kernel.domain, all_axes(rank).range(shared, rank - 1), kernel.layouts.data,
                   kernel.layout_count, 2);
  const int last = walk.push(rank - 1, columns);

  ContractSpec spec;
  spec.left = prologue == no_node ? LeftOperand::in_place : LeftOperand::prologue;
  spec.a = walk.strides(a);
  spec.line_stride = spec.a.along[last - 2];
  spec.tile.depth[2] = depth;
  spec.tile.depth_stride[2] = prologue == no_node ? a.strides[rank - 1] : 1;
  spec.tile.row_stride =
      prologue == no_node ? spec.a.along[last - 1] : kernel.rounded_up(depth, kernel.target.lanes);
  choose_blocks(kernel, walk, spec);
  if (prologue == no_node) kernel.bind(kernel.place(left));

  spec.first_b = kernel.summary.bindings + 1;
  spec.b = walk.strides(batches);
  const Extent panel = spec.tile.b_stride;
  if (constant) {
    for (int loop = 0; loop < last; ++loop)
      spec.b.along[loop] *= packed_size(spec.tile, columns, kernel.target);
    spec.b.along[last] = depth;
    spec.prefetches = is_worth_prefetching(walk.nest, spec.tile);
    for (NodeId id = kernel.plan.members[group].first; id != no_node; id = kernel.plan.members[id].next) {
      if (kernel.node(id).kind != OpKind::matmul) continue;
      const NodeId weight = kernel.node(id).operands[1];
      const Shape& shape = kernel.shape(weight);
      const Layout stored =
          kernel.node(id).as<ops::MatMul>().matrix_layout(1, row_major(shape), shape.rank, rank);
      kernel.bind(Binding{weight, 0, 0,
                          packing_for(spec.tile, batch + Shape{depth, columns}, stored, 1, kernel.target)});
    }
  } else {
    kernel.bind(kernel.place(right));
    const bool reused =
        walk.nest.covered(last - 1) > 4 * Extent{spec.tile.rows} && b.strides[rank - 2] > 2 * panel;
    spec.packs_b = (columns > 1 && b.strides[rank - 1] != 1) || is_dynamic(columns) || reused;
    if (spec.packs_b) {
      spec.panel = {depth, panel, b.strides[rank - 2], b.strides[rank - 1], panel};
      spec.panel_offset = kernel.reserve(times(depth, panel));
    } else {
      spec.tile.b_stride = b.strides[rank - 2];
      spec.narrows = columns % panel != 0;
    }
  }
  spec = finish_contract(kernel, walk, spec);
  if (prologue != no_node) emit_prologue(kernel, walk, spec);
  return spec;
}

constexpr ContractSpec lower_conv(Lowering& kernel, bool linked) {
  const Node& node = kernel.leader();
  const auto op = node.as<ops::Conv>();
  const NodeId x = node.operands[0];
  const NodeId filter = node.operands[1];
  const Shape& w = kernel.shape(filter);
  const Extent columns = w[0] / op.groups;
  const Layout source = kernel.place(x).layout;

  kernel.domain = node.type.shape;
  kernel.order = {0, 2, 3, 1};
  const Layout a{0,
                 {source.strides[0], 0, times(source.strides[2], op.sweeps[0].stride),
                  times(source.strides[3], op.sweeps[1].stride)}};
  kernel.note(a);
  kernel.note_group(kernel.task.node, false);
  kernel.note_group(kernel.task.node, true);

  ContractSpec spec;
  Traversal walk;
  walk.push(1, op.groups, columns);
  Extent strides[3] = {source.strides[1], source.strides[2], source.strides[3]};
  if (is_padded(op.sweeps)) {
    for (const int axis : {0, 2, 3}) walk.push(axis, kernel.domain[axis]);
    spec.left = LeftOperand::halo;
    spec.halo =
        plan_halo(kernel, x, w[1], op.sweeps, w.range(2, 4), true, walk.nest, 2, Target::l2_bytes / 2);

    for (int i = 0; i < 3; ++i) strides[i] = spec.halo.staged[i];
    spec.a.along[1] = source.strides[0];
    spec.line_stride = times(strides[1], op.sweeps[0].stride);
    spec.tile.row_stride = times(strides[2], op.sweeps[1].stride);
  } else {
    if (linked) {
      for (const int axis : {0, 2, 3}) walk.push(axis, kernel.domain[axis]);
    } else {
      walk.push_merged(kernel.domain, {0, 2, 3}, kernel.layouts.data, kernel.layout_count, 2);
    }
    spec.a = walk.strides(a);
    spec.line_stride = spec.a.along[walk.nest.rank - 2];
    spec.tile.row_stride = spec.a.along[walk.nest.rank - 1];
  }
  spec.a.along[0] = times(w[1], source.strides[1]);
  const int last = walk.push(1, columns);

  // The sum runs over the filter's axes in the order in which the operand lies in memory.
  const Layout taps{
      0, {0, strides[0], times(strides[1], op.sweeps[0].dilation), times(strides[2], op.sweeps[1].dilation)}};
  const Shape order = strides[0] > strides[2] && w[3] > 2 ? Shape{1, 2, 3} : Shape{2, 3, 1};
  Traversal sum;
  sum.push_merged(w, order, &taps, 1, 3);
  for (int i = 0; i < 3; ++i) {
    spec.tile.depth[i] = sum.nest.extent[i];
    spec.tile.depth_stride[i] = sum.strides(taps).along[i];
  }
  choose_blocks(kernel, walk, spec, linked);
  kernel.bind(kernel.place(x));

  // A first layer: a few planes, with little arithmetic for each element that has to be fetched.
  constexpr Extent most_prefetched = 16;
  if (spec.left == LeftOperand::halo && source.strides[3] == 1 &&
      kernel.node(x).type.bytes() > Target::l2_bytes / 2 &&
      w[1] * op.sweeps[0].stride *
              ceil_div(Extent{spec.tile.rows} * op.sweeps[1].stride * float_bytes, cache_line) <=
          most_prefetched)
    spec.lines_ahead = walk.nest.block[2] = smaller(walk.nest.block[2], 8);

  spec.first_b = 2;
  const Extent depth = spec.tile.total_depth();
  const Extent panel = spec.tile.b_stride;
  const Layout stored = kernel.place(filter).layout;
  if (kernel.node(filter).constant) {
    const Layout grouped{0,
                         {columns * stored.strides[0], stored.strides[order[0]], stored.strides[order[1]],
                          stored.strides[order[2]], stored.strides[0]}};
    kernel.bind(Binding{filter, 0, 0,
                        packing_for(spec.tile, Shape{op.groups} + permuted(w, order) + Shape{columns},
                                    grouped, 3, kernel.target)});
    spec.b.along[0] = packed_size(spec.tile, columns, kernel.target);
    spec.b.along[last] = depth;
    spec.prefetches = is_worth_prefetching(walk.nest, spec.tile);
  } else {
    kernel.bind(kernel.place(filter));
    spec.b.along[0] = times(columns, stored.strides[0]);
    spec.b.along[last] = stored.strides[0];
    spec.packs_b = true;
    spec.panel = {w[order[2]], panel, stored.strides[order[2]], stored.strides[0], panel};
    for (int i = 0; i < 2; ++i) {
      spec.panel_parts[i] = w[order[i]];
      spec.panel_part_stride[i] = stored.strides[order[i]];
    }
    spec.panel_offset = kernel.reserve(times(depth, panel));
  }
  return finish_contract(kernel, walk, spec);
}

}  // namespace detail

template <bool Linked = false>
constexpr ContractSpec lower_contract(Lowering& kernel) {
  ContractSpec spec = kernel.leader().kind == OpKind::conv ? detail::lower_conv(kernel, Linked)
                                                           : detail::lower_matmul(kernel);
  detail::choose_shares(kernel, spec, Linked);
  kernel.set_tiles(spec.tiles);
  kernel.pass(spec.nest, spec.tiles, spec.tile, spec.a, spec.staged_offset, spec.line_stride, spec.b,
              spec.panel, spec.panel_part_stride, spec.panel_offset);
  spec.halo.pass_to(kernel);
  return spec;
}

}  // namespace sinter::cpu
