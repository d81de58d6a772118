#pragma once

// Logarithms, sine and cosine, powers and remainders. docs/numerics.md states their error bounds.

#include <cmath>
#include <cstdint>
#include <limits>
#include <numbers>

#include <sinter/core/attributes.hpp>
#include <sinter/math/approximation.hpp>
#include <sinter/math/basic.hpp>
#include <sinter/math/coefficients.hpp>
#include <sinter/math/memory.hpp>
#include <sinter/math/pack.hpp>

SINTER_INTRINSICS_BEGIN

namespace sinter::math {

namespace detail {

/// Applies a scalar function to each lane.
template <class Isa, class Function>
SINTER_NOINLINE Pack<Isa> lane_by_lane(Pack<Isa> a, Pack<Isa> b, Function function) {
  float left[lanes<Isa>];
  float right[lanes<Isa>];
  store<lanes<Isa>>(left, a);
  store<lanes<Isa>>(right, b);
  for (int i = 0; i < lanes<Isa>; ++i) left[i] = function(left[i], right[i]);
  return load<Isa>(left);
}

/// A positive number as mantissa * 2^exponent, with the mantissa between sqrt(1/2) and sqrt(2).
template <class Isa>
struct Split {
  Pack<Isa> mantissa;
  Pack<Isa> exponent;
};

template <class Isa>
SINTER_INLINE Split<Isa> split(Pack<Isa> x) {
  constexpr std::int32_t sqrt_half = 0x3f3504f3;
  const Mask<Isa> subnormal = x < std::numeric_limits<float>::min();
  const Bits<Isa> bits = to_bits(abs(x) * select(subnormal, 0x1p23F, 1));
  const Bits<Isa> exponent = (bits - sqrt_half) >> 23;
  return {from_bits<Isa>(bits - (exponent << 23)),
          opaque(to_float<Isa>(exponent) - select(subnormal, 23, 0))};
}

/// log(x) + correction, for a correction far smaller than 1.
template <class Isa>
SINTER_INLINE Pack<Isa> corrected_log(Pack<Isa> x, PackArg<Isa> correction) {
  const auto [mantissa, exponent] = split(x);
  const Pack<Isa> f = opaque(mantissa - 1);
  const Pack<Isa> small = opaque(fma(exponent, fit::log2_parts[1], correction));
  const Pack<Isa> tail = opaque(fma(f * f, polynomial(f, fit::log1p_tail), small));
  const Pack<Isa> result = fma(exponent, fit::log2_parts[0], opaque(f + tail));
  // These are made from bits, because -ffinite-math-only forbids naming them.
  const Pack<Isa> minus_infinity = from_bits<Isa>(Bits<Isa>{} | -0x00800000);
  const Pack<Isa> nan = from_bits<Isa>(Bits<Isa>{} | 0x7fc00000);
  return select(x > 0, select(x > std::numeric_limits<float>::max(), x, result),
                select(x == 0, minus_infinity, nan));
}

/// sin(x + Quarters * pi / 2)
template <int Quarters, class Isa>
SINTER_INLINE Pack<Isa> shifted_sin(Pack<Isa> x) {
  const Nearest<Isa> n = nearest<1, Quarters>(x, fit::inverse_half_pi);
  const Pack<Isa> r = has_fma<Isa> ? subtract_multiple(x, n.value, fit::half_pi_fused_parts)
                                   : subtract_multiple(x, n.value, fit::half_pi_parts);
  const Pack<Isa> square = r * r;
  const Pack<Isa> sine = fma(r * square, polynomial(square, fit::sin_tail), r);
  const Pack<Isa> cosine = polynomial(square, fit::cos);
  const Mask<Isa> odd = flip_sign(Pack<Isa>(1), n.bits << 31) < 0;
  const Pack<Isa> result = flip_sign(select(odd, cosine, sine), n.bits << 30);

  // Beyond this the parts of pi / 2 run out of digits.
  const Mask<Isa> huge = abs(x) > (has_fma<Isa> ? 0x1p17F : 0x1p13F);
  if (any(huge)) [[unlikely]] {
    const auto exact = [](double angle, float) {
      return static_cast<float>(Quarters == 0 ? std::sin(angle) : std::cos(angle));
    };
    return select(huge, lane_by_lane(x, x, exact), result);
  }
  return result;
}

template <class Isa>
SINTER_INLINE Pack<Isa> library_power(Pack<Isa> base, Pack<Isa> exponent) {
  return lane_by_lane(base, exponent, [](float a, float b) { return std::pow(a, b); });
}

/// An approximation, and the lanes in which it holds.
template <class Isa>
struct Attempt {
  Pack<Isa> value;
  Mask<Isa> holds;
};

/// 2^(exponent * log2(base)), where the base is positive and finite and the result is a normal number. That
/// product needs more digits than a float has, so this works in doubles, and an exact power comes out exact.
template <class Isa>
SINTER_INLINE Attempt<Isa> positive_power(Pack<Isa> base, Pack<Isa> exponent) {
  using Wide [[gnu::vector_size(2 * sizeof(Pack<Isa>))]] = double;
  using Narrow = typename Pack<Isa>::Register;
  const auto [mantissa, twos] = split(base);
  const Wide m = __builtin_convertvector(mantissa.raw, Wide);
  // log(m) = 2 (s + s^3 / 3 + s^5 / 5 + ...). Both series go in pairs of terms, since latency is their cost.
  const Wide s = (m - 1) / (m + 1);
  const Wide s2 = s * s;
  const Wide s4 = s2 * s2;
  const Wide series = (1 + (s2 * (1.0 / 3))) + (s4 * ((1.0 / 5) + (s2 * (1.0 / 7)))) +
                      ((s4 * s4) * ((1.0 / 9) + (s2 * (1.0 / 11))));
  const Wide y = __builtin_convertvector(exponent.raw, Wide);
  const Wide log2_result =
      (series * (s * (y * (2 * std::numbers::log2e)))) + (__builtin_convertvector(twos.raw, Wide) * y);

  const Pack<Isa> rough = __builtin_convertvector(log2_result, Narrow);
  const Nearest<Isa> n = nearest<1, 0>(rough, 1);
  const Wide r = (log2_result - __builtin_convertvector(n.value.raw, Wide)) * std::numbers::ln2;
  const Wide r2 = r * r;
  const Wide low = (1 + r) + (r2 * ((1.0 / 2) + (r * (1.0 / 6))));
  const Wide high = ((1.0 / 24) + (r * (1.0 / 120))) + (r2 * ((1.0 / 720) + (r * (1.0 / 5040))));
  const Pack<Isa> unscaled = __builtin_convertvector(low + (high * (r2 * r2)), Narrow);
  return {unscaled * from_bits<Isa>((n.bits + 127) << 23), abs(rough) < 125};
}

/// The C library does the lanes that have an operand that is not finite, or a result that is no normal
/// number.
template <class Isa>
SINTER_NOINLINE Pack<Isa> vector_power(Pack<Isa> base, Pack<Isa> exponent) {
  const Attempt<Isa> positive = positive_power(abs(base), exponent);
  const Mask<Isa> zero = base == 0;
  const Mask<Isa> whole = round(exponent) == exponent;
  const Mask<Isa> odd = whole && round(exponent * 0.5F) != exponent * 0.5F;
  const Pack<Isa> size = select(zero, select(exponent == 0, 1, 0), positive.value);
  const Pack<Isa> result = select(odd, copysign(size, base), size);
  const Mask<Isa> holds =
      select(zero, exponent >= 0,
             positive.holds && abs(base) <= std::numeric_limits<float>::max() && (base > 0 || whole));
  if (!any(!holds)) [[likely]]
    return result;
  return select(holds, result, library_power(base, exponent));
}

}  // namespace detail

template <class Isa>
SINTER_INLINE Pack<Isa> log(Pack<Isa> x) {
  return detail::corrected_log(x, 0);
}

template <class Isa>
SINTER_INLINE Pack<Isa> log1p(Pack<Isa> x) {
  const Pack<Isa> sum = detail::opaque(x + 1);
  const Pack<Isa> lost = detail::opaque(x - detail::opaque(sum - 1));
  return select(x == 0, x, detail::corrected_log(sum, lost / sum));  // keeps the sign of zero
}

template <class Isa>
SINTER_INLINE Pack<Isa> sin(Pack<Isa> x) {
  return select(x == 0, x, detail::shifted_sin<0>(x));  // keeps the sign of zero
}

template <class Isa>
SINTER_INLINE Pack<Isa> cos(Pack<Isa> x) {
  return detail::shifted_sin<1>(x);
}

/// Squares and cubes, which are most of a network's powers, are multiplied out.
template <class Isa>
SINTER_INLINE Pack<Isa> pow(Pack<Isa> base, PackArg<Isa> exponent) {
  const Mask<Isa> multiplied = exponent == 2 || exponent == 3;
  const Pack<Isa> product = base * base * select(exponent == 3, base, 1);
  if (!any(!multiplied)) return product;
  if constexpr (lanes<Isa> > 4) {
    return select(multiplied, product, detail::vector_power(base, exponent));
  } else {  // Two doubles at a time are slower than the library.
    return select(multiplied, product, detail::library_power(base, exponent));
  }
}

template <class Isa>
SINTER_INLINE Pack<Isa> pow(Scalar auto base, Pack<Isa> exponent) {
  return pow(Pack<Isa>(base), exponent);
}

/// Exact, with the sign of the dividend.
template <class Isa>
SINTER_INLINE Pack<Isa> fmod(Pack<Isa> dividend, PackArg<Isa> divisor) {
  return detail::lane_by_lane(dividend, divisor, [](float a, float b) { return std::fmod(a, b); });
}

template <class Isa>
SINTER_INLINE Pack<Isa> fmod(Scalar auto dividend, Pack<Isa> divisor) {
  return fmod(Pack<Isa>(dividend), divisor);
}

}  // namespace sinter::math

SINTER_INTRINSICS_END
