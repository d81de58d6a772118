#pragma once

// Winograd's F(M, 3) along one axis: M outputs of a filter of three taps, from M + 2 products.
//
// The taps are the coefficients of a polynomial, which is evaluated at 0, ±a, ±b and ∞; F(2, 3) has no b. For
// F(4, 3), ±5/8 and ±3/2 give a quarter of the error of the customary ±1 and ±2, and every factor that meets
// the input is still exact in a float.

#include <sinter/math/math.hpp>

namespace sinter::cpu {

/// `recover` undoes `filter`.
template <class Isa, int M>
class WinogradLine {
 public:
  using Pack = math::Pack<Isa>;
  static constexpr int taps = 3;
  static constexpr int side = M + 2;

  SINTER_INLINE static void input(const Pack* d, Pack* v) {
    if constexpr (M == 2) {
      v[0] = d[2] - d[0];
      v[1] = d[2] + d[1];
      v[2] = d[2] - d[1];
      v[3] = d[3] - d[1];
    } else {
      const auto pair = [&](float point, float other_squared, Pack* to) SINTER_LAMBDA_INLINE {
        const Pack even = math::fma(d[2], -other_squared, d[4]);
        const Pack odd = math::fma(d[1], -other_squared, d[3]);
        to[0] = math::fma(odd, point, even);
        to[1] = math::fma(-odd, point, even);
      };
      v[0] = math::fma(d[0], norm_0, math::fma(d[2], -aa - bb, d[4]));
      pair(a, bb, v + 1);
      pair(b, aa, v + 3);
      v[5] = math::fma(d[1], norm_0, math::fma(d[3], -aa - bb, d[5]));
    }
  }

  SINTER_INLINE static void output(const Pack* m, Pack* y) {
    const Pack even_a = m[1] + m[2];
    const Pack odd_a = m[1] - m[2];
    if constexpr (M == 2) {
      y[0] = m[0] + even_a;
      y[1] = odd_a + m[3];
    } else {
      const Pack even_b = m[3] + m[4];
      const Pack odd_b = m[3] - m[4];
      y[0] = m[0] + even_a + even_b;
      y[1] = math::fma(odd_a, a, odd_b * b);
      y[2] = math::fma(even_a, aa, even_b * bb);
      y[3] = math::fma(odd_a, aa * a, math::fma(odd_b, bb * b, m[5]));
    }
  }

  SINTER_INLINE static void filter(const Pack* g, Pack* u) {
    const auto pair = [&](float point, float norm, Pack* to) SINTER_LAMBDA_INLINE {
      const Pack even = math::fma(g[2], point * point / norm, g[0] * (1 / norm));
      to[0] = math::fma(g[1], point / norm, even);
      to[1] = math::fma(g[1], -point / norm, even);
    };
    u[0] = g[0] * (1 / norm_0);
    pair(a, norm_a, u + 1);
    if constexpr (M == 4) pair(b, norm_b, u + 3);
    u[side - 1] = g[2];
  }

  SINTER_INLINE static void recover(const Pack* u, Pack* g) {
    g[0] = u[0] * norm_0;
    g[1] = (u[1] - u[2]) * (norm_a / (2 * a));
    g[2] = u[side - 1];
  }

 private:
  static constexpr float a = M == 4 ? 0.625F : 1;
  static constexpr float b = 1.5F;
  static constexpr float aa = a * a;
  static constexpr float bb = b * b;
  // The product of each point's distances from the others.
  static constexpr float norm_0 = M == 4 ? aa * bb : -1;
  static constexpr float norm_a = M == 4 ? 2 * aa * (aa - bb) : 2;
  static constexpr float norm_b = 2 * bb * (bb - aa);
};

/// An axis with one tap is left as it is.
template <class Isa>
class WinogradLine<Isa, 1> {
 public:
  using Pack = math::Pack<Isa>;
  static constexpr int taps = 1;
  static constexpr int side = 1;

  SINTER_INLINE static void input(const Pack* d, Pack* v) { *v = *d; }
  static constexpr auto output = input;
  static constexpr auto filter = input;
  static constexpr auto recover = input;
};

}  // namespace sinter::cpu
