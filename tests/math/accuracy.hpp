#pragma once

// The error bounds of docs/numerics.md, and the sweep over bit patterns that checks them.

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>

#include <sinter/math/math.hpp>

namespace sinter::test {

using Isa = math::NativeIsa;
using Pack = math::Pack<Isa>;
using Mask = math::Mask<Isa>;
inline constexpr int lanes = math::lanes<Isa>;
using Lanes = std::array<float, lanes>;

/// Under -ffast-math there are no infinities, NaNs, subnormals or signed zeros to check. A pragma in
/// xsimd 14 makes GCC drop __FAST_MATH__, so this asks another macro.
#if __FINITE_MATH_ONLY__
inline constexpr bool ieee = false;
#else
inline constexpr bool ieee = true;
#endif

inline constexpr float largest = std::numeric_limits<float>::max();
inline constexpr float smallest = std::numeric_limits<float>::min();

inline std::uint32_t to_bits(float x) { return std::bit_cast<std::uint32_t>(x); }
inline float from_bits(std::uint32_t bits) { return std::bit_cast<float>(bits); }

// These look at bits, so that they also see a NaN that -ffast-math assumes away.
inline std::uint32_t magnitude_bits(float x) {
  const volatile std::uint32_t bits = to_bits(x);
  return bits & 0x7fffffffU;
}
inline bool is_finite(float x) { return magnitude_bits(x) < 0x7f800000U; }
inline bool is_nan(float x) { return magnitude_bits(x) > 0x7f800000U; }

inline bool identical(float a, float b) {
  if (is_nan(a) || is_nan(b)) return is_nan(a) && is_nan(b);
  return ieee ? to_bits(a) == to_bits(b) : a == b;
}

inline Lanes to_lanes(Pack x) {
  Lanes values{};
  math::store<lanes>(values.data(), x);
  return values;
}

inline constexpr double wrong = 1e30;

/// The error in units of the spacing of floats at the exact value. Results that are not finite must match.
inline double ulps(float actual, double exact) {
  const auto rounded = static_cast<float>(exact);
  if (!is_finite(actual) || !is_finite(rounded)) return identical(actual, rounded) ? 0 : wrong;
  const int exponent = std::ilogb(std::max(std::fabs(exact), double{smallest}));
  return std::ldexp(std::fabs(actual - exact), 23 - exponent);
}

struct Claim {
  const char* name;
  Pack (*function)(Pack);
  double (*reference)(double);
  double ulps_with_fma;
  double ulps_without;
  float low = -largest;  ///< no finite result is below this
  float high = largest;
  double flushed = 0;  ///< an exact value below this may come out as zero

  [[nodiscard]] double bound() const { return math::has_fma<Isa> ? ulps_with_fma : ulps_without; }

  [[nodiscard]] double error(float x, float actual) const {
    const double exact = reference(x);
    if (is_finite(actual) && (actual < low || actual > high)) return wrong;
    if (identical(actual, 0) && std::fabs(exact) < flushed) return 0;
    if (!ieee) {
      const auto rounded = static_cast<float>(exact);
      if (!is_finite(x) || !is_finite(rounded)) return 0;
      if (std::fabs(x) < smallest || std::fabs(exact) < 2 * smallest) return is_finite(actual) ? 0 : wrong;
    }
    return ulps(actual, exact);
  }
};

// One generic body gives both the function and its reference.
#define SINTER_CLAIM(f, ...)                                                              \
  Claim {                                                                                 \
    #f, [](auto x) { return math::f(x); }, [](auto x) { return math::f(x); }, __VA_ARGS__ \
  }

inline const std::array claims = {
    SINTER_CLAIM(exp, 3, 3, 0, largest, 1.7e-38),
    SINTER_CLAIM(sigmoid, 4.5, 4.5, 0, 1, smallest),
    SINTER_CLAIM(tanh, 6, 7, -1, 1),
    SINTER_CLAIM(erf, 7, 8, -1, 1),
    SINTER_CLAIM(expm1, 2, 2, -1),
    SINTER_CLAIM(log, 1.5, 1.5),
    SINTER_CLAIM(log1p, 2, 2),
    SINTER_CLAIM(sin, 2, 3, -1, 1),
    SINTER_CLAIM(cos, 2, 3, -1, 1),
    SINTER_CLAIM(sqrt, 0.5, 0.5),
    SINTER_CLAIM(round, 0, 0),
    SINTER_CLAIM(floor, 0, 0),
    SINTER_CLAIM(ceil, 0, 0),
    SINTER_CLAIM(trunc, 0, 0),
    SINTER_CLAIM(abs, 0, 0),
    SINTER_CLAIM(relu, 0, 0),
};

#undef SINTER_CLAIM

struct Worst {
  double ulps = 0;
  float at = 0;
};

/// The largest error over the bit patterns first, first + step, ... up to `last`.
inline Worst sweep(const Claim& claim, std::uint32_t step, std::uint32_t first = 0,
                   std::uint32_t last = UINT32_MAX) {
  Worst worst;
  for (std::uint64_t bits = first; bits <= last;) {
    Lanes inputs{};
    for (float& x : inputs) {
      x = from_bits(static_cast<std::uint32_t>(bits));
      bits += step;
    }
    const Lanes results = to_lanes(claim.function(math::load<Isa>(inputs.data())));
    for (int i = 0; i < lanes; ++i) {
      const double error = claim.error(inputs[i], results[i]);
      if (error > worst.ulps) worst = {.ulps = error, .at = inputs[i]};
    }
  }
  return worst;
}

}  // namespace sinter::test
