#pragma once

// The exponential and the functions that saturate. docs/numerics.md states their error bounds.

#include <cstddef>

#include <sinter/core/attributes.hpp>
#include <sinter/math/approximation.hpp>
#include <sinter/math/basic.hpp>
#include <sinter/math/coefficients.hpp>
#include <sinter/math/pack.hpp>

SINTER_INTRINSICS_BEGIN

namespace sinter::math {

namespace detail {

/// exp overflows here, but 2^n of the nearest n is still within one doubling of a float.
inline constexpr float exp_overflows = 88.875F;

/// exp(Sign * x) = 2 * half_scale * exp(Sign * rest), with |rest| <= log(2) / 2. The scale is halved because
/// 2^128 is not a float. It is zero wherever the result could be subnormal, so that none is ever computed.
template <class Isa>
struct ReducedExp {
  Pack<Isa> half_scale;
  Pack<Isa> rest;
};

template <int Sign, class Isa>
SINTER_INLINE ReducedExp<Isa> reduce_exp(Pack<Isa> x) {
  constexpr float scale_is_zero = -87.5F;
  x = Sign > 0 ? clamp(x, scale_is_zero, exp_overflows) : clamp(x, -exp_overflows, -scale_is_zero);
  const Nearest<Isa> n = nearest<1, 126>(x, Sign * fit::inverse_log2);
  return {from_bits<Isa>(n.bits << 23), subtract_multiple(x, n.value, fit::log2_parts, Sign)};
}

/// An odd function that rises to 1, as x P(x^2) / Q(x^2). Past the limit of the fit the ratio is held, so
/// the result grows into the clamp and saturates exactly.
template <class Isa, std::size_t N>
SINTER_INLINE Pack<Isa> saturating_ratio(Pack<Isa> x, float limit, const float (&p)[N], const float (&q)[N]) {
  const Pack<Isa> square = at_most(x * x, limit * limit);
  return clamp(x * opaque(polynomial(square, p)) / polynomial(square, q), -1.0F, 1.0F);
}

}  // namespace detail

/// `exp` is exactly zero below this.
inline constexpr float exp_vanishes = -87.5F;

/// `exp` for an argument that is at most 88 or NaN, as a softmax has.
template <class Isa>
SINTER_INLINE Pack<Isa> bounded_exp(Pack<Isa> x) {
  namespace fit = detail::fit;
  if constexpr (detail::has_tables<Isa>) {
    constexpr float smallest_normal_result = -87.33F;
    const auto n = detail::nearest<32, 0>(x, fit::inverse_log2);
    const Pack<Isa> rest = detail::subtract_multiple(x, n.value, fit::log2_fused_parts);
    const Pack<Isa> step = detail::look_up<Isa>(fit::exp2_steps, n.bits);
    const Pack<Isa> mantissa = fma(step * rest, detail::polynomial(rest, fit::expm1_in_step), step);
    return detail::times_power_of_two(mantissa, n.value, x < smallest_normal_result);
  } else {
    const auto [half_scale, rest] = detail::reduce_exp<1>(x);
    return detail::paired_polynomial(rest, fit::twice_exp) * half_scale;
  }
}

/// May be zero below -86.99, where the true value is under 1.7e-38.
template <class Isa>
SINTER_INLINE Pack<Isa> exp(Pack<Isa> x) {
  return bounded_exp(detail::has_tables<Isa> ? detail::at_most(x, detail::exp_overflows) : x);
}

template <class Isa>
SINTER_INLINE Pack<Isa> expm1(Pack<Isa> x) {
  const auto [half_scale, r] = detail::reduce_exp<1>(x);
  const Pack<Isa> small = detail::opaque(fma(r * r, detail::polynomial(r, detail::fit::expm1_tail), r));
  const Pack<Isa> half = detail::opaque(fma(half_scale, small, detail::opaque(half_scale - 0.5F)));
  return select(abs(x) < 0x1p-25F, x, half + half);
}

/// 1 / (1 + exp(-x)), with the negation folded into constants and the addition into an fma.
template <class Isa>
SINTER_INLINE Pack<Isa> sigmoid(Pack<Isa> x) {
  namespace fit = detail::fit;
  if constexpr (detail::has_tables<Isa>) {
    constexpr float result_is_one = 32;
    x = detail::clamp(x, -detail::exp_overflows, result_is_one);
    const auto n = detail::nearest<32, 0>(x, -fit::inverse_log2);
    const Pack<Isa> rest = detail::subtract_multiple(x, n.value, fit::log2_fused_parts, -1);
    const Pack<Isa> step = detail::look_up<Isa>(fit::exp2_steps, n.bits);
    const Pack<Isa> scale = detail::times_power_of_two(step, n.value, Mask<Isa>(false));
    return 1 / fma(scale, detail::opaque(detail::polynomial(rest, fit::exp_of_negative_in_step)), 1);
  } else {
    const auto [half_scale, rest] = detail::reduce_exp<-1>(x);
    return 1 / fma(detail::paired_polynomial(rest, fit::twice_exp_of_negative), half_scale, 1);
  }
}

template <class Isa>
SINTER_INLINE Pack<Isa> tanh(Pack<Isa> x) {
  namespace fit = detail::fit;
  if constexpr (detail::has_tables<Isa>) {
    // The pieces widen as tanh flattens: eight to each doubling of size + offset.
    const Pack<Isa> size = detail::at_most(abs(x), fit::tanh_pieces_limit);
    const detail::Bits<Isa> piece = detail::to_bits(size + fit::tanh_pieces_offset) >> 20;
    return detail::flip_sign(detail::piecewise(size, piece, fit::tanh_pieces), detail::to_bits(x));
  } else {
    return detail::saturating_ratio(x, fit::tanh_limit, fit::tanh_numerator, fit::tanh_denominator);
  }
}

template <class Isa>
SINTER_INLINE Pack<Isa> erf(Pack<Isa> x) {
  namespace fit = detail::fit;
  if constexpr (detail::has_tables<Isa>) {
    // Floats near 2^20 are an eighth apart, so the sum's low bits count eighths.
    const Pack<Isa> size = detail::at_most(abs(x), fit::erf_pieces_limit);
    const detail::Bits<Isa> piece = detail::to_bits(size + 0x1p20F);
    return detail::flip_sign(detail::piecewise(size, piece, fit::erf_pieces), detail::to_bits(x));
  } else {
    return detail::saturating_ratio(x, fit::erf_limit, fit::erf_numerator, fit::erf_denominator);
  }
}

}  // namespace sinter::math

SINTER_INTRINSICS_END
