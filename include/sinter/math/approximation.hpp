#pragma once

// The parts that approximations are built from: polynomials, range reduction and table look-ups.

#include <cstddef>
#include <cstdint>

#include <sinter/core/attributes.hpp>
#include <sinter/math/basic.hpp>
#include <sinter/math/memory.hpp>
#include <sinter/math/pack.hpp>

SINTER_INTRINSICS_BEGIN

namespace sinter::math::detail {

/// c[0] + c[1] x + c[2] x^2 + ...
template <class Isa, std::size_t N>
SINTER_INLINE Pack<Isa> polynomial(Pack<Isa> x, const float (&c)[N]) {
  Pack<Isa> sum = c[N - 1];
  SINTER_UNROLL
  for (std::size_t i = 2; i <= N; ++i) sum = fma(sum, x, c[N - i]);
  return sum;
}

/// The same in pairs of terms: one more multiplication, and about half the latency.
template <class Isa, std::size_t N>
  requires(N % 2 == 0)
SINTER_INLINE Pack<Isa> paired_polynomial(Pack<Isa> x, const float (&c)[N]) {
  const Pack<Isa> square = x * x;
  Pack<Isa> sum = opaque(fma(x, c[N - 1], c[N - 2]));
  SINTER_UNROLL
  for (std::size_t i = 4; i <= N; i += 2) sum = fma(sum, square, opaque(fma(x, c[N - i + 1], c[N - i])));
  return opaque(sum);
}

/// A rounded number, in the two forms that range reduction needs.
template <class Isa>
struct Nearest {
  Pack<Isa> value;
  Bits<Isa> bits;  ///< the low bits hold the number of steps, plus a bias
};

/// Rounds x * scale to a multiple of 1 / Steps, by adding a number so large that nothing finer survives.
template <int Steps, int Bias, class Isa>
SINTER_INLINE Nearest<Isa> nearest(Pack<Isa> x, float scale) {
  constexpr float shifter = (0x1.8p23F + Bias) / Steps;
  const Pack<Isa> shifted = opaque(fma(x, scale, shifter));
  return {opaque(shifted - shifter), to_bits(shifted)};
}

/// x - n * (the sum of the parts), subtracting one part at a time so that no digits are lost.
template <class Isa, std::size_t N>
SINTER_INLINE Pack<Isa> subtract_multiple(Pack<Isa> x, Pack<Isa> n, const float (&parts)[N], float sign = 1) {
  SINTER_UNROLL
  for (std::size_t i = 0; i < N; ++i) x = opaque(fma(n, -sign * parts[i], x));
  return x;
}

/// AVX-512 indexes a table of 32 floats in one instruction, which is cheaper than a long polynomial.
template <class Isa>
inline constexpr bool has_tables = is_avx512<Isa>;

/// table[index % 32] in each lane.
template <class Isa>
  requires has_tables<Isa>
SINTER_INLINE Pack<Isa> look_up(const float (&table)[32], Bits<Isa> index) {
  return _mm512_permutex2var_ps(
      load<Isa>(table).raw,
      __builtin_bit_cast(typename xsimd::batch<std::int32_t, Arch<Isa>>::register_type, index),
      load<Isa>(table + 16).raw);
}

/// A polynomial whose coefficients each lane picks by its index.
template <class Isa, std::size_t N>
SINTER_INLINE Pack<Isa> piecewise(Pack<Isa> x, Bits<Isa> index, const float (&c)[N][32]) {
  Pack<Isa> sum = look_up<Isa>(c[N - 1], index);
  SINTER_UNROLL
  for (std::size_t i = 2; i <= N; ++i) sum = fma(sum, x, look_up<Isa>(c[N - i], index));
  return sum;
}

/// x * 2^floor(n), or zero where `dropped`, without computing those lanes.
template <class Isa>
  requires has_tables<Isa>
SINTER_INLINE Pack<Isa> times_power_of_two(Pack<Isa> x, Pack<Isa> n, Mask<Isa> dropped) {
  return _mm512_maskz_scalef_ps((!dropped).raw, x.raw, n.raw);
}

}  // namespace sinter::math::detail

SINTER_INTRINSICS_END
