#pragma once

// The kernel for matmul and convolution; see contract_lowering.hpp for its loops.

#include <sinter/backend/cpu/contract_lowering.hpp>
#include <sinter/backend/cpu/epilogue.hpp>
#include <sinter/backend/cpu/map.hpp>

namespace sinter::cpu {

template <class Isa, ContractSpec S, class Epilogue, class Prologue>
class ContractKernel {
 public:
  static bool run(void* const* operands, const Extent* parameters, std::byte* scratch, Extent begin,
                  Extent end) {
    Frame<S.counts.slots, S.counts.parameters> frame(operands, parameters, scratch);
    Extent* const at = frame.at();
    auto* const room = static_cast<float*>(frame.slots[0]);
    for (Extent tile = begin; tile < end;) {
      locate<S.tiles>(tile, at);
      const bool fresh = tile == begin || at[column] == 0;
      const Extent first_line = at[line];
      const Extent first_row = at[row];
      Extent last_line = block_end<S.tiles, line>(at);
      Extent last_row = block_end<S.tiles, row>(at);
      tile += take_tiles(end - tile, last_line, last_row, at);
      // A last register tile that overlaps its neighbour may start before the block does.
      const Extent origin = at[row] = is_dynamic(rows) ? first_row : smaller(first_row, rows - height);
      const float* const block = left_operand(frame.slots, room, at, parameters, last_line, last_row, fresh);
      const Extent last_column = S.share == Share::block ? at[column] + 1 : get<columns>(at);
      SINTER_NO_UNROLL
      for (; at[column] < last_column; at[column] += panel) {
        const float* a = block;
        const float* b[S.tile.siblings];
        right_operands(frame.slots, room, at, b);
        Extent tiles_done = 0;
        const auto compute = [&](Extent first, int count = height) SINTER_LAMBDA_INLINE {
          at[row] = first;
          if constexpr (S.lines_ahead != 0)
            prefetch_halo<S.halo, height * S.tile.row_stride>(operand(frame.slots, at),
                                                              at[line] + get<S.lines_ahead>(at),
                                                              first * get<S.tile.row_stride>(at), at);
          product(a + ((first - origin) * get<S.tile.row_stride>(at)), b, ahead(b[0], tiles_done++), count,
                  frame.slots, at, parameters);
        };
        SINTER_NO_UNROLL
        for (at[line] = first_line; at[line] < last_line; ++at[line], a += get<S.line_stride>(at)) {
          if constexpr (is_dynamic(rows)) {
            for_each_uneven_tile<height>(first_row, last_row, compute);
          } else {
            for_each_tile<rows, height>(first_row, last_row, at, compute);
          }
        }
      }
    }
    return true;
  }

 private:
  static constexpr int rank = S.nest.rank;
  static constexpr int line = rank - 3;
  static constexpr int row = rank - 2;
  static constexpr int column = rank - 1;
  static constexpr Extent rows = S.nest.extent[row];
  static constexpr Extent columns = S.nest.extent[column];
  static constexpr int height = S.tile.rows;
  static constexpr Extent panel = S.nest.block[column];
  static constexpr Extent last_width = is_dynamic(columns) ? some : ((columns - 1) % panel) + 1;

  /// Extends the current tile over those after it, up to a block. Returns how many it then stands for.
  SINTER_INLINE static Extent take_tiles([[maybe_unused]] Extent most, [[maybe_unused]] Extent& last_line,
                                         [[maybe_unused]] Extent& last_row,
                                         [[maybe_unused]] const Extent* at) {
    if constexpr (S.share == Share::line) {
      last_line =
          smaller(at[line] + smaller(most, get<S.nest.block[line]>(at)), get<S.nest.extent[line]>(at));
      return last_line - at[line];
    } else if constexpr (S.share == Share::strip) {
      const Extent strips =
          smaller(smaller(most, get<S.nest.block[row]>(at) / height), (rows - at[row]) / height);
      last_row = at[row] + (strips * height);
      if (rows - last_row < height) last_row = rows;
      return strips;
    } else {
      return 1;
    }
  }

  /// One register tile of `count` rows, and its epilogue.
  SINTER_INLINE static void product(const float* a, const float* const* b, const float* next, int count,
                                    void* const* pointers, Extent* at, const Extent* parameters) {
    if constexpr (S.narrows) {
      constexpr int lanes = math::lanes<Isa>;
      constexpr Tile narrow = S.tile.narrowed(ceil_div(last_width, lanes), last_width % lanes);
      if (at[column] + panel > columns)
        return product<narrow, last_width, last_width>(a, b, next, count, pointers, at, parameters);
    }
    if constexpr (!S.narrows || columns > panel)
      product<S.tile, (columns > panel ? panel : last_width), (S.narrows ? panel : last_width)>(
          a, b, next, count, pointers, at, parameters);
  }

  /// The same for panels that are `Width` wide, except that the last is `LastWidth`.
  template <Tile T, Extent Width, Extent LastWidth>
  SINTER_INLINE static void product(const float* a, const float* const* b, const float* next, int count,
                                    void* const* pointers, Extent* at,
                                    [[maybe_unused]] const Extent* parameters) {
    if constexpr (S.light_epilogue) {
      if (count == height) {
        math::Pack<Isa> sums[height][T.wide()];
        multiply<Isa, T, S.prefetches>(a, b, sums, at, next);
        return finish<height, Width, LastWidth>(sums, pointers, at, count);
      }
    }
    if constexpr (!S.light_epilogue || is_dynamic(rows)) {
      math::Pack<Isa> sums[height][T.wide()];
      if constexpr (is_dynamic(rows)) {
        AnyHeight<Isa, T, S.prefetches>::multiply[count - 1](a, b, sums, parameters, next);
      } else {
        multiply_apart<Isa, T, S.prefetches>(a, b, sums, parameters, next);
      }
      finish<some, Width, LastWidth>(sums, pointers, at, count);
    }
  }

  template <int Rows, Extent Width, Extent LastWidth, int Wide>
  SINTER_INLINE static void finish(math::Pack<Isa> (*sums)[Wide], void* const* pointers, Extent* at,
                                   int count) {
    const Extent left = get<columns>(at) - at[column];
    if constexpr (Width != LastWidth) {
      if (left >= Width)
        return finish_tile<Isa, Epilogue, row, S.tile.siblings, Rows, Width>(sums, pointers, at, count);
    }
    finish_tile<Isa, Epilogue, row, S.tile.siblings, Rows, LastWidth>(sums, pointers, at, count, left);
  }

  /// The first tiles that use a panel each fetch a share of the next. Later ones ask for what is in cache.
  SINTER_INLINE static const float* ahead([[maybe_unused]] const float* b,
                                          [[maybe_unused]] Extent tiles_done) {
    if constexpr (S.prefetches) {
      constexpr Extent size = S.tile.total_depth() * panel;
      constexpr Extent share = S.tile.total_depth() * (cache_line / float_bytes);
      return tiles_done * share < size ? b + size + (tiles_done * share) : b;
    } else {
      return nullptr;
    }
  }

  SINTER_INLINE static const float* operand(void* const* pointers, const Extent* at) {
    return static_cast<const float*>(pointers[1]) + offset_at<S.a, column>(at);
  }

  /// A's first element for the block, which is staged first if it is `fresh`.
  SINTER_INLINE static const float* left_operand(void** pointers, [[maybe_unused]] float* room, Extent* at,
                                                 [[maybe_unused]] const Extent* parameters,
                                                 [[maybe_unused]] Extent last_line,
                                                 [[maybe_unused]] Extent last_row,
                                                 [[maybe_unused]] bool fresh) {
    if constexpr (S.left == LeftOperand::prologue) {
      float* const staged = room + get<S.staged_offset>(at);
      const Extent first_column = std::exchange(at[column], 0);
      for (float* to = staged; fresh && at[row] < last_row; ++at[row], to += get<S.tile.row_stride>(at)) {
        pointers[0] = to;
        run_along<Isa, Prologue, column, S.tile.depth[2], false>(pointers, at, get<S.tile.depth[2]>(at));
      }
      at[column] = first_column;
      return staged;
    } else {
      const float* from = operand(pointers, at);
      if constexpr (S.left == LeftOperand::in_place) {
        return from;
      } else {
        float* const staged = room + get<S.halo.offset>(at);
        if (fresh) stage_halo<Isa, S.halo>(from, staged, at[line], last_line, parameters);
        return staged;
      }
    }
  }

  SINTER_INLINE static void right_operands(void* const* pointers, [[maybe_unused]] float* room,
                                           const Extent* at, const float** b) {
    unroll<S.tile.siblings>([&](int sibling) SINTER_LAMBDA_INLINE {
      b[sibling] =
          static_cast<const float*>(pointers[get<S.first_b>(at) + sibling]) + offset_at<S.b, rank>(at);
    });
    if constexpr (S.packs_b) {
      float* to = room + get<S.panel_offset>(at);
      const float* const source = std::exchange(b[0], to);
      for (Extent outer = 0; outer < get<S.panel_parts[0]>(at); ++outer) {
        for (Extent inner = 0; inner < get<S.panel_parts[1]>(at);
             ++inner, to += get<S.panel.rows>(at) * panel) {
          const Extent part =
              (outer * get<S.panel_part_stride[0]>(at)) + (inner * get<S.panel_part_stride[1]>(at));
          copy_panel<Isa, S.panel, columns>(source + part, to, at[column], at);
        }
      }
    }
  }
};

template <class Isa, class Lowered>
constexpr KernelFunction contract_function() {
  if constexpr (Lowered::value.spec.left == LeftOperand::prologue) {
    return ContractKernel<Isa, Lowered::value.spec, CodeOf<Isa, Lowered, 0>, CodeOf<Isa, Lowered, 1>>::run;
  } else {
    return ContractKernel<Isa, Lowered::value.spec, CodeOf<Isa, Lowered, 0>, void>::run;
  }
}

}  // namespace sinter::cpu
