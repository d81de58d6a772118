#pragma once

// Moving values between lanes: reductions and the transpose.

#include <limits>
#include <utility>

#include <sinter/core/attributes.hpp>
#include <sinter/math/basic.hpp>
#include <sinter/math/pack.hpp>

namespace sinter::math {

namespace detail {

template <class Isa>
using EachLane = std::make_integer_sequence<int, lanes<Isa>>;

/// Lane i of the result is lane `Source(i)` of `a` followed by `b`. xsimd 8.1 has no such operation.
template <auto Source, class Isa, int... Lane>
SINTER_INLINE Pack<Isa> shuffle(Pack<Isa> a, Pack<Isa> b, std::integer_sequence<int, Lane...> /*lanes*/) {
#ifdef __GNUC__
  return __builtin_shufflevector(a.raw, b.raw, Source(Lane)...);
#else
  float both[2 * lanes<Isa>];
  a.batch().store_unaligned(both);
  b.batch().store_unaligned(both + lanes<Isa>);
  return typename Pack<Isa>::Batch{both[Source(Lane)]...};
#endif
}

template <class Isa>
SINTER_INLINE float first_lane(Pack<Isa> x) {
#ifdef __GNUC__
  return x.raw[0];
#else
  return x.batch().get(0);
#endif
}

template <int Distance>
constexpr int partner(int lane) {
  return lane ^ Distance;
}

/// Combines all lanes as a balanced tree.
template <class Isa, class Combine>
SINTER_INLINE float reduce(Pack<Isa> x, Combine combine) {
  if constexpr (lanes<Isa> > 8) x = combine(x, shuffle<partner<8>>(x, x, EachLane<Isa>{}));
  if constexpr (lanes<Isa> > 4) x = combine(x, shuffle<partner<4>>(x, x, EachLane<Isa>{}));
  x = combine(x, shuffle<partner<2>>(x, x, EachLane<Isa>{}));
  return first_lane(combine(x, shuffle<partner<1>>(x, x, EachLane<Isa>{})));
}

/// Within each block of four lanes, alternates between two packs, over the low or the high half.
template <int Lanes, int High>
constexpr int interleave(int lane) {
  return (lane % 2 * Lanes) + (lane / 4 * 4) + (2 * High) + (lane % 4 / 2);
}

/// The even or the odd blocks of four lanes, first of one pack and then of the other.
template <int Odd>
constexpr int alternate_blocks(int lane) {
  return (((lane / 4 * 2) + Odd) * 4) + (lane % 4);
}

/// One pass of the transpose: replaces each two rows that lie `Distance` apart by two shuffles of them.
template <int Distance, auto First, auto Second, class Isa>
SINTER_INLINE void shuffle_pairs(Pack<Isa>* rows) {
  SINTER_UNROLL
  for (int pair = 0; pair < lanes<Isa> / 2; ++pair) {
    const int row = (pair / Distance * 2 * Distance) + (pair % Distance);
    const Pack<Isa> a = rows[row];
    const Pack<Isa> b = rows[row + Distance];
    rows[row] = shuffle<First>(a, b, EachLane<Isa>{});
    rows[row + Distance] = shuffle<Second>(a, b, EachLane<Isa>{});
  }
}

/// Merges `Count` of `Rows` packs, from `First` on. In the end each has one lane, and before that several.
template <int Rows, int First, int Count, class Isa, class Combine>
SINTER_INLINE Pack<Isa> merge_rows(const Pack<Isa>* rows, Combine combine) {
  constexpr int n = lanes<Isa>;
  if constexpr (Count == 1) {
    return rows[First];
  } else {
    // The order of the rows is the one that the shuffles of a transpose take.
    constexpr int second = First + (Count == 2 ? 2 : (Count == 4 ? 1 : Count / 2));
    const Pack<Isa> a = merge_rows<Rows, First, Count / 2, Isa>(rows, combine);
    Pack<Isa> b = a;
    if constexpr (second < Rows) b = merge_rows<Rows, second, Count / 2, Isa>(rows, combine);
    if constexpr (Count <= 4) {
      return combine(shuffle<interleave<n, 0>>(a, b, EachLane<Isa>{}),
                     shuffle<interleave<n, 1>>(a, b, EachLane<Isa>{}));
    } else {
      return combine(shuffle<alternate_blocks<0>>(a, b, EachLane<Isa>{}),
                     shuffle<alternate_blocks<1>>(a, b, EachLane<Isa>{}));
    }
  }
}

}  // namespace detail

/// Lane i combines all lanes of `rows[i]`, for i below Rows. That takes three instructions a row, and
/// reducing one row alone takes eight.
template <int Rows, class Isa, class Combine>
SINTER_INLINE Pack<Isa> reduce_each(const Pack<Isa>* rows, Combine combine) {
  static_assert(0 < Rows && Rows <= lanes<Isa>);
  return detail::merge_rows<Rows, 0, lanes<Isa>>(rows, combine);
}

template <class Isa>
SINTER_INLINE float reduce_add(Pack<Isa> x) {
  return detail::reduce(x, [](Pack<Isa> a, Pack<Isa> b) SINTER_LAMBDA_INLINE { return a + b; });
}

template <class Isa>
SINTER_INLINE float reduce_mul(Pack<Isa> x) {
  return detail::reduce(x, [](Pack<Isa> a, Pack<Isa> b) SINTER_LAMBDA_INLINE { return a * b; });
}

/// NaN if any lane is.
template <class Isa>
SINTER_INLINE float reduce_max(Pack<Isa> x) {
  if (any(isnan(x))) [[unlikely]]
    return std::numeric_limits<float>::quiet_NaN();
  return detail::reduce(x,
                        [](Pack<Isa> a, Pack<Isa> b) SINTER_LAMBDA_INLINE { return detail::at_least(a, b); });
}

/// NaN if any lane is.
template <class Isa>
SINTER_INLINE float reduce_min(Pack<Isa> x) {
  if (any(isnan(x))) [[unlikely]]
    return std::numeric_limits<float>::quiet_NaN();
  return detail::reduce(x,
                        [](Pack<Isa> a, Pack<Isa> b) SINTER_LAMBDA_INLINE { return detail::at_most(a, b); });
}

/// Exchanges lane j of row i with lane i of row j.
template <class Isa>
SINTER_INLINE void transpose(Pack<Isa> (&rows)[Pack<Isa>::size]) {
  using detail::alternate_blocks, detail::interleave, detail::shuffle_pairs;
  constexpr int n = lanes<Isa>;
  // Two passes transpose each 4 x 4 block without crossing 128 bits; the others move whole blocks.
  shuffle_pairs<2, interleave<n, 0>, interleave<n, 1>, Isa>(rows);
  shuffle_pairs<1, interleave<n, 0>, interleave<n, 1>, Isa>(rows);
  if constexpr (n > 4) shuffle_pairs<4, alternate_blocks<0>, alternate_blocks<1>, Isa>(rows);
  if constexpr (n > 8) shuffle_pairs<8, alternate_blocks<0>, alternate_blocks<1>, Isa>(rows);
}

}  // namespace sinter::math
