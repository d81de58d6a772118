#pragma once

// Row kernels; see row_lowering.hpp for their passes.

#include <sinter/backend/cpu/row_lowering.hpp>

namespace sinter::cpu {

/// One pass. Its sweep keeps `Chains` sets of totals, so that additions do not wait for one another.
template <class RowValues, class Sweep, class Totals, int Chains>
struct Pass;

template <class RowValues, class Sweep, class File, class... Totals, int Chains>
struct Pass<RowValues, Sweep, Code<File, Totals...>, Chains> {
  /// `rows` is `Block`, or for the last tile perhaps `Last`.
  template <RowSpec S, int Block, int Last>
  SINTER_INLINE static void run(void* const* pointers, Extent* at, Extent rows) {
    constexpr int row = S.row_loop;
    const auto across_rows = [&]<int N>() SINTER_LAMBDA_INLINE {
      RowValues::template run<N>(pointers, at);
      if constexpr (!S.across_lanes && !Sweep::empty) sweep<S, N>(pointers, at);
    };
    at[row] = 0;
    at[tail] = rows;
    if constexpr (Last != Block) {
      if (rows != Block) across_rows.template operator()<Last>();
    }
    if (Last == Block || rows == Block) across_rows.template operator()<Block>();
    if constexpr (S.across_lanes && !Sweep::empty) {
      SINTER_NO_UNROLL
      for (; at[row] < rows; ++at[row]) sweep<S, math::lanes<typename File::isa>>(pointers, at);
      at[row] = 0;
      (Totals::template finish_block<typename File::isa, Block>(pointers, at), ...);
    }
  }

 private:
  template <RowSpec S, int N, int Most = Chains>
  SINTER_INLINE static void sweep(void* const* pointers, Extent* at) {
    constexpr int last = S.nest.rank - 1;
    constexpr Extent count = S.nest.extent[last];
    constexpr Extent step = S.across_lanes ? N : 1;
    constexpr int chains = static_cast<int>(larger(smaller(Most, count / step / 2), 1));
    const Extent length = get<count>(at);
    if constexpr (is_dynamic(count) && chains > 1) {
      // A short row does not repay starting and merging the chains.
      if (length < 8 * step) return sweep<S, N, 1>(pointers, at);
    }
    const Extent lines = get<S.lines>(at);

    File files[chains];
    SINTER_UNROLL
    for (int chain = 0; chain < chains; ++chain) (Totals::start(files[chain]), ...);
    SINTER_NO_UNROLL
    for (Extent line = 0; line < lines; ++line) {
      locate<S.nest.range(S.row_loop + 1, last), S.row_loop + 1>(line, at);
      at[last] = 0;
      if constexpr (count >= step * chains) {
        SINTER_NO_UNROLL
        while (at[last] <= length - (step * chains))
          Sweep::template run_abreast<N, last, step>(files, pointers, at);
      }
      if constexpr (chains > 1 && (is_dynamic(count) || count / step % chains != 0))
        for (; at[last] <= length - step; at[last] += step) Sweep::template run<N>(files[0], pointers, at);
      if constexpr (S.across_lanes) {
        for_tail<N, count>(at, [&]<int Rest>(Extent position) SINTER_LAMBDA_INLINE {
          at[last] = position;
          Sweep::template run<Rest>(files[0], pointers, at);
        });
      }
    }
    SINTER_UNROLL
    for (int chain = 1; chain < chains; ++chain) (Totals::merge(files[0], files[chain]), ...);
    (Totals::template finish<N, S.nest.extent[S.row_loop]>(files[0], pointers, at, at[S.row_loop]), ...);
  }
};

template <class Isa, RowSpec S, class... Passes>
struct RowKernel {
  static bool run(void* const* operands, const Extent* parameters, std::byte* scratch, Extent begin,
                  Extent end) {
    constexpr int loop = S.row_loop - 1;
    constexpr Extent count = S.nest.extent[loop];
    constexpr int block = S.nest.block[loop];
    constexpr int last = is_dynamic(count) && block > 1 ? some : ((count - 1) % block) + 1;
    Frame<S.counts.slots, S.counts.parameters> frame(operands, parameters, scratch);
    Extent* const at = frame.at();
    for (Extent tile = begin; tile < end; ++tile) {
      locate<S.nest.range(0, S.row_loop)>(tile, at);
      const Extent rows = block_end<S.nest, loop>(at) - at[loop];
      (Passes::template run<S, block, last>(frame.slots, at, rows), ...);
    }
    return true;
  }
};

namespace detail {

constexpr int chains_for(const Segment& sweep, const Target& target) {
  constexpr int light = 8;
  if (sweep.cost > light || sweep.registers[2] > 0) return sweep.abreast(target.registers);
  return sweep.totals > 0 ? 4 : 2;
}

template <class Isa, class Lowered, int Number>
using PassOf = Pass<CodeOf<Isa, Lowered, 2 * Number>, CodeOf<Isa, Lowered, (2 * Number) + 1>,
                    TotalsOf<Isa, Lowered, (2 * Number) + 1>,
                    chains_for(Lowered::value.segments[(2 * Number) + 1], target_for<Isa>)>;

template <class Isa, class Lowered, int... Numbers>
constexpr KernelFunction row_function(Indices<Numbers...> /*passes*/) {
  return RowKernel<Isa, Lowered::value.spec, PassOf<Isa, Lowered, Numbers>...>::run;
}

}  // namespace detail

template <class Isa, class Lowered>
constexpr KernelFunction row_function() {
  return detail::row_function<Isa, Lowered>(IndicesBelow<Lowered::value.summary.segments / 2>{});
}

}  // namespace sinter::cpu
