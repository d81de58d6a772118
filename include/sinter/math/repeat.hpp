#pragma once

// Vectors whose lanes go in small groups: loading one group into all of them, and summing within each.

#include <sinter/math/memory.hpp>

SINTER_INTRINSICS_BEGIN

namespace sinter::math {

namespace detail {

template <int Group>
constexpr int within_group(int lane) {
  return lane % Group;
}

template <int Odd>
constexpr int every_other(int lane) {
  return (2 * lane) + Odd;
}

}  // namespace detail

/// Lane i is from[i % Group], or zero where i % Group is N or more. Group is a power of two.
template <class Isa, int Group, int N = Group>
SINTER_INLINE Pack<Isa> load_repeated(const float* from) {
  // Compilers do not turn a load and a shuffle into the one instruction that x86 has for each of these.
#if XSIMD_WITH_AVX
  if constexpr (N == Group && Group == 2 && lanes<Isa> > 4) {
    double pair = 0;
    std::memcpy(&pair, from, sizeof pair);
    if constexpr (lanes<Isa> == 16) {
      return _mm512_castpd_ps(_mm512_set1_pd(pair));
    } else {
      return _mm256_castpd_ps(_mm256_set1_pd(pair));
    }
  } else if constexpr (N == Group && Group == 4 && lanes<Isa> == 8) {
    return _mm256_broadcast_ps(reinterpret_cast<const __m128*>(from));
  } else if constexpr (N == Group && Group == 4 && lanes<Isa> == 16) {
    return _mm512_broadcast_f32x4(_mm_loadu_ps(from));
  } else if constexpr (N == Group && Group == 8 && lanes<Isa> == 16) {
    return _mm512_castpd_ps(_mm512_broadcast_f64x4(_mm256_castps_pd(_mm256_loadu_ps(from))));
  }
#endif
  const Pack<Isa> first = load<Isa, N>(from);
  return detail::shuffle<detail::within_group<Group>>(first, first, detail::EachLane<Isa>{});
}

/// The sums of neighbouring lanes: those of `a`, and then those of `b`.
template <class Isa>
SINTER_INLINE Pack<Isa> add_pairs(Pack<Isa> a, Pack<Isa> b) {
  return detail::shuffle<detail::every_other<0>>(a, b, detail::EachLane<Isa>{}) +
         detail::shuffle<detail::every_other<1>>(a, b, detail::EachLane<Isa>{});
}

}  // namespace sinter::math

SINTER_INTRINSICS_END
