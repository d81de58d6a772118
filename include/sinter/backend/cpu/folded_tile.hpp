#pragma once

// A register tile for columns that would leave lanes empty, such as 1, 4 or 24 of them. Each column gets
// `fold` lanes, which take that many steps of the sum at once and are added together at the end.

#include <sinter/backend/cpu/frame.hpp>
#include <sinter/backend/launch.hpp>
#include <sinter/math/repeat.hpp>

namespace sinter::cpu {

/// Packs [..., depth axes, columns] as [..., steps of `fold`, panel, fold], with each run padded to whole
/// steps.
SINTER_COLD inline void arrange_folded(const float* from, const Packing& packing, float* to) {
  std::memset(to, 0, static_cast<std::size_t>(packing.size()) * sizeof(float));
  const Extent columns = packing.shape[-1];
  const Extent stride = packing.source.strides[packing.shape.rank - 1];
  Extent row = 0;
  for_each_index(packing.shape.with(-1, 1), [&](const Shape& index) {
    const Extent k = (row / packing.run * round_up(packing.run, packing.fold)) + (row % packing.run);
    float* const first = to + (k / packing.fold * packing.panel * packing.fold) + (k % packing.fold);
    const float* const source = from + packing.source.at(index);
    for (Extent column = 0; column < columns; ++column)
      first[column * packing.fold] = source[column * stride];
    ++row;
  });
}

namespace detail {

template <int Fold, int Count, class Isa>
SINTER_INLINE void add_folded(math::Pack<Isa>* parts) {
  if constexpr (Fold > 1) {
    cpu::unroll<(Count + 1) / 2>([&](Extent v) SINTER_LAMBDA_INLINE {
      parts[v] = math::add_pairs(parts[2 * v], (2 * v) + 1 < Count ? parts[(2 * v) + 1] : math::Pack<Isa>(0));
    });
    add_folded<Fold / 2, (Count + 1) / 2>(parts);
  }
}

}  // namespace detail

/// T is a `Tile`.
template <class Isa, auto T>
SINTER_INLINE void multiply_folded(const float* a, const float* b, math::Pack<Isa> (*sums)[T.wide()],
                                   const Extent* at) {
  constexpr int rows = T.rows;
  constexpr int spread = T.spread;
  constexpr int fold = T.fold;
  constexpr Extent run = T.depth[2];
  math::Pack<Isa> parts[rows][spread];
  SINTER_UNROLL
  for (int i = 0; i < rows * spread; ++i) parts[i / spread][i % spread] = 0;
  const auto step = [&]<int N>(const float* left) SINTER_LAMBDA_INLINE {
    math::Pack<Isa> columns[spread];
    unroll<spread>([&](Extent v)
                       SINTER_LAMBDA_INLINE { columns[v] = math::load<Isa>(b + (v * math::lanes<Isa>)); });
    b += Extent{spread} * math::lanes<Isa>;
    SINTER_UNROLL
    for (int r = 0; r < rows; ++r) {
      const auto group =
          math::detail::opaque(math::load_repeated<Isa, fold, N>(left + (r * get<T.row_stride>(at))));
      unroll<spread>([&](int v)
                         SINTER_LAMBDA_INLINE { parts[r][v] = math::fma(group, columns[v], parts[r][v]); });
    }
  };
  constexpr Extent outer_depth = T.depth[0];
  constexpr Extent middle_depth = T.depth[1];
  SINTER_NO_UNROLL
  for (Extent outer = 0; outer < outer_depth; ++outer) {
    SINTER_NO_UNROLL
    for (Extent middle = 0; middle < middle_depth; ++middle) {
      const float* line = a + (outer * get<T.depth_stride[0]>(at)) + (middle * get<T.depth_stride[1]>(at));
      SINTER_NO_UNROLL
      for (Extent k = 0; k + fold <= run; k += fold) step.template operator()<fold>(line + k);
      if constexpr (run % fold != 0) step.template operator()<run % fold>(line + (run / fold * fold));
    }
  }
  SINTER_UNROLL
  for (int r = 0; r < rows; ++r) {
    detail::add_folded<fold, spread>(parts[r]);
    unroll<T.vectors>([&](int v) SINTER_LAMBDA_INLINE { sums[r][v] = parts[r][v]; });
  }
}

}  // namespace sinter::cpu
