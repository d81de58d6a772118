#pragma once

// Map kernels, and the copies that are maps with no op.

#include <sinter/backend/cpu/copy.hpp>
#include <sinter/backend/cpu/vector_axis.hpp>

namespace sinter::cpu {

struct MapSpec {
  Nest nest;  ///< Vectors lie along the last loop. A tile covers part of the last two.
  Counts counts{};
  int abreast = 1;  ///< Vectors in flight.

  /// Instead of code: a block to transpose for each tile.
  bool transposes = false;
  Block block{};  ///< With code: the tile's part of the first operand, which is transposed into scratch.
  Strides from{};
  Strides to{};
};

namespace detail {

/// Chooses the loops for the layouts that are noted, and leaves the order for constants in `kernel.order`.
constexpr void choose_map_order(Lowering& kernel) {
  kernel.order = memory_order(kernel.layouts.data[0], kernel.domain.rank);
  if (kernel.domain.rank > 0)
    kernel.order =
        with_innermost(kernel.order, cheapest_axis(kernel, kernel.order, [](Extent) { return 0; }));
}

/// A large operand that is contiguous along another axis than the vectors, or none.
constexpr NodeId crosswise_operand(const Lowering& kernel) {
  const NodeId group = kernel.task.node;
  const int rank = kernel.domain.rank;
  for (NodeId id = kernel.plan.members[group].first; id != no_node; id = kernel.plan.members[id].next) {
    for (const NodeId operand : kernel.node(id).operands) {
      if (kernel.plan.members[operand].leader == group || kernel.node(operand).constant ||
          kernel.node(operand).type != TensorType{Element::f32, kernel.domain})
        continue;
      const Layout layout = kernel.layout(operand);
      const int axis = contiguous_axis(layout, rank);
      if (axis >= 0 && layout.strides[kernel.order[-1]] > 2 &&
          kernel.domain[axis] >= kernel.target.lanes / 2 &&
          kernel.domain[kernel.order[-1]] >= kernel.target.lanes / 2)
        return operand;
    }
  }
  return no_node;
}

constexpr Traversal map_loops(const Lowering& kernel) {
  constexpr Extent tile_elements = 8192;
  Traversal walk;
  walk.push_merged(kernel.domain, kernel.order, kernel.layouts.data, kernel.layout_count, 2);
  const int last = walk.nest.rank - 1;
  walk.nest.cut(last, tile_elements, 4 * Extent{kernel.target.lanes});
  walk.nest.cut(last - 1, tile_elements / walk.nest.covered(last));
  return walk;
}

constexpr MapSpec finish_map(Lowering& kernel, const Traversal& walk) {
  constexpr Extent worth_the_code = 4096;
  constexpr int light = 8;
  MapSpec spec{walk.nest};
  if (walk.nest.extent[walk.nest.rank - 1] >= 4 * Extent{kernel.target.lanes} &&
      kernel.domain.size() >= worth_the_code)
    spec.abreast = kernel.segment().cost <= light ? 2 : kernel.segment().abreast(kernel.target.registers);
  kernel.set_tiles(spec.nest);
  kernel.pass(spec.nest);
  return spec;
}

/// A copy whose two sides are contiguous along different axes goes through registers, a square at a time.
constexpr bool lower_transpose(Lowering& kernel, const Place& from, const Place& to, MapSpec& spec) {
  Traversal all;
  all.push_merged(kernel.domain, memory_order(to.layout, kernel.domain.rank), kernel.layouts.data, 2, 1);
  const Strides source = all.strides(from.layout);
  const Strides target = all.strides(to.layout);
  int rows = -1;
  int columns = -1;
  for (int loop = 0; loop < all.nest.rank; ++loop) {
    if (source.along[loop] == 1) rows = loop;
    if (target.along[loop] == 1) columns = loop;
  }
  if (rows < 0 || columns < 0 || rows == columns ||
      smaller(all.nest.extent[rows], all.nest.extent[columns]) < 4)
    return false;
  spec = {all.nest,
          {},
          1,
          true,
          {all.nest.extent[rows], all.nest.extent[columns], 1, source.along[columns], target.along[rows]},
          source,
          target};
  spec.nest.extent[rows] = spec.nest.extent[columns] = 1;
  kernel.bind(from);
  kernel.bind(to);
  kernel.set_tiles(spec.nest);
  kernel.pass(spec.nest, spec.block, spec.from, spec.to);
  return true;
}

constexpr MapSpec lower_copy(Lowering& kernel) {
  const NodeId source = kernel.leader().operands[kernel.task.copied];
  const Place to = target_of(kernel.plan.nodes, kernel.leader(), kernel.plan.places[kernel.task.node],
                             kernel.task.copied, kernel.algebra);
  const bool constant = kernel.node(source).constant;
  kernel.domain = kernel.shape(source);
  kernel.note(to.layout);
  if (!constant) kernel.note(kernel.layout(source));
  if (MapSpec spec; !constant && kernel.node(source).type.element == Element::f32 &&
                    lower_transpose(kernel, kernel.place(source), to, spec))
    return spec;
  choose_map_order(kernel);
  if (constant) kernel.note(kernel.layout(source));
  const Traversal walk = map_loops(kernel);
  kernel.begin(no_node, walk, walk.nest.rank - 1);
  const RegisterId value = kernel.value(source);
  kernel.store(value, kernel.access(kernel.bind(to), walk.strides(to.layout)));
  return finish_map(kernel, walk);
}

inline constexpr Extent prefetch_distance = 256;  ///< In floats.

/// Long code leaves the processor too little room to run ahead to the next loads by itself.
constexpr void prefetch_streams(Lowering& kernel, int loop) {
  constexpr int long_code = 12;
  const NodeId group = kernel.task.node;
  int cost = 0;
  for (NodeId id = kernel.plan.members[group].first; id != no_node; id = kernel.plan.members[id].next)
    cost += kernel.node(id).op->cost;
  for (NodeId id = kernel.plan.members[group].first; cost >= long_code && id != no_node;
       id = kernel.plan.members[id].next)
    for (const NodeId operand : kernel.node(id).operands)
      if (kernel.plan.members[operand].leader != group) kernel.prefetch(operand, loop, prefetch_distance);
}

/// A map whose tiles span both contiguous axes. Its first loop has one step, and its index says where in
/// scratch's terms the tile starts.
constexpr MapSpec lower_staged_map(Lowering& kernel, NodeId crosswise) {
  constexpr Extent rows = 32;
  constexpr Extent pitch = 128;
  const Layout source = kernel.layout(crosswise);
  Traversal all;
  all.push_merged(kernel.domain, kernel.order, kernel.layouts.data, kernel.layout_count, 2);
  const Strides from = all.strides(source);
  int across = 0;
  while (from.along[across] != 1) ++across;
  Traversal walk;
  walk.push(-1, 1);
  for (const Extent loop : with_innermost(with_innermost(all_axes(all.nest.rank), across), all.nest.rank - 1))
    walk.push(all.axis[loop], all.nest.extent[loop]);
  const int last = walk.nest.rank - 1;
  walk.nest.block[last - 1] = rows;
  walk.nest.block[last] = pitch;

  Strides staged;
  staged.along[0] = -1;
  staged.along[last - 1] = pitch;
  staged.along[last] = 1;
  kernel.bind(kernel.place(crosswise));
  kernel.spill(crosswise, kernel.reserve(rows * pitch), staged);
  kernel.begin(kernel.task.node, walk, last);
  kernel.store_results();
  MapSpec spec = finish_map(kernel, walk);
  spec.from = walk.strides(source);
  spec.block = {rows, pitch, 1, spec.from.along[last], pitch};
  kernel.pass(spec.block, spec.from);
  return spec;
}

}  // namespace detail

constexpr MapSpec lower_map(Lowering& kernel) {
  if (kernel.task.is_copy()) return detail::lower_copy(kernel);
  kernel.domain = kernel.leader().type.shape;
  kernel.note(kernel.layout(kernel.plan.members[kernel.task.node].last));
  kernel.note_group(kernel.task.node, false);
  detail::choose_map_order(kernel);
  kernel.note_group(kernel.task.node, true);
  if (const NodeId crosswise = detail::crosswise_operand(kernel); crosswise != no_node)
    return detail::lower_staged_map(kernel, crosswise);
  const Traversal walk = detail::map_loops(kernel);
  kernel.begin(kernel.task.node, walk, walk.nest.rank - 1);
  if (walk.nest.extent[walk.nest.rank - 1] >= detail::prefetch_distance)
    detail::prefetch_streams(kernel, walk.nest.rank - 1);
  kernel.store_results();
  return detail::finish_map(kernel, walk);
}

/// Runs code along loop `Loop` from where `at` stands to `stop`, which is a whole number of vectors away or
/// else the loop's end, `Count`.
template <class Isa, class Body, int Loop, Extent Count, int Abreast = 1>
SINTER_INLINE void run_along(void* const* pointers, Extent* at, Extent stop) {
  constexpr int lanes = math::lanes<Isa>;
  const Extent first = at[Loop];
  [[maybe_unused]] const Extent last = stop - lanes;
  if constexpr (Abreast > 1) {
    typename Body::Registers files[Abreast];
    SINTER_NO_UNROLL
    while (at[Loop] <= stop - (Extent{Abreast} * lanes))
      Body::template run_abreast<lanes, Loop, lanes>(files, pointers, at);
  }
  if constexpr (Count >= lanes) {
    SINTER_NO_UNROLL
    for (; at[Loop] <= last; at[Loop] += lanes) Body::template run<lanes>(pointers, at);
  }
  if (stop == get<Count>(at)) {
    for_tail<lanes, Count>(at, [&]<int N>(Extent position) SINTER_LAMBDA_INLINE {
      at[Loop] = position;
      Body::template run<N>(pointers, at);
    });
  }
  at[Loop] = first;
}

/// `Staged` and `From` describe the operand that is transposed first, if there is one.
template <class Isa, Nest Loops, Counts Sizes, int Abreast, Block Staged, Strides From, class Body>
struct MapKernel {
  static bool run(void* const* operands, const Extent* parameters, std::byte* scratch, Extent begin,
                  Extent end) {
    constexpr int row = Loops.rank - 2;
    constexpr int column = Loops.rank - 1;
    Frame<Sizes.slots, Sizes.parameters> frame(operands, parameters, scratch);
    Extent* const at = frame.at();
    for (Extent tile = begin; tile < end; ++tile) {
      locate<Loops>(tile, at);
      const Extent last_row = block_end<Loops, row>(at);
      const Extent stop = block_end<Loops, column>(at);
      if constexpr (Staged.rows > 0) {
        constexpr Extent pitch = Staged.pitch;
        copy_block<Isa>(static_cast<const float*>(frame.slots[1]) + offset_at<From, Loops.rank>(at),
                        static_cast<float*>(frame.slots[0]),
                        {last_row - at[row], stop - at[column], 1, get<Staged.column_stride>(at), pitch});
        at[0] = (at[row] * pitch) + at[column];
      }
      SINTER_NO_UNROLL
      for (; at[row] < last_row; ++at[row])
        run_along<Isa, Body, column, Loops.extent[column], Abreast>(frame.slots, at, stop);
    }
    return true;
  }
};

template <class Isa, Nest Loops, Counts Sizes, Block Square, Strides From, Strides To>
struct TransposeKernel {
  static bool run(void* const* operands, const Extent* parameters, std::byte* scratch, Extent begin,
                  Extent end) {
    Frame<Sizes.slots, Sizes.parameters> frame(operands, parameters, scratch);
    Extent* const at = frame.at();
    for (Extent tile = begin; tile < end; ++tile) {
      locate<Loops>(tile, at);
      copy_block<Isa, Square>(static_cast<const float*>(frame.slots[1]) + offset_at<From, Loops.rank>(at),
                              static_cast<float*>(frame.slots[2]) + offset_at<To, Loops.rank>(at), at);
    }
    return true;
  }
};

template <class Isa, class Lowered>
constexpr KernelFunction map_function() {
  constexpr const MapSpec& spec = Lowered::value.spec;
  if constexpr (spec.transposes) {
    return TransposeKernel<Isa, spec.nest, spec.counts, spec.block, spec.from, spec.to>::run;
  } else {
    return MapKernel<Isa, spec.nest, spec.counts, spec.abreast, spec.block, spec.from,
                     CodeOf<Isa, Lowered, 0>>::run;
  }
}

}  // namespace sinter::cpu
