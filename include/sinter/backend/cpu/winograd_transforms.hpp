#pragma once

// The three transforms of Winograd's F(M×M, 3×3), on vectors of channels. They take their strides as
// arguments, so that a model compiles each once.
//
// A filter's taps are the coefficients of a polynomial, which is evaluated at 0, ±a, ±b and ∞; F(2, 3) has no
// b. For F(4, 3), ±5/8 and ±3/2 give a quarter of the error of the customary ±1 and ±2, and every factor that
// meets the input is still exact in a float.

#include <sinter/backend/cpu/copy.hpp>
#include <sinter/backend/launch.hpp>

namespace sinter::cpu {

template <class Isa, int M>
class Winograd {
 public:
  using Pack = math::Pack<Isa>;
  static constexpr int side = M + 2;  ///< Of a patch of the input.
  static constexpr int points = side * side;

  /// Packs a filter as [groups, panels, points, channels, panel], from a shape [groups, points, channels,
  /// filters].
  static void arrange(const float* from, const Packing& packing, float* to) {
    const Extent channels = packing.shape[2];
    const Extent filters = packing.shape[3];
    const Extent panel = packing.panel;
    for (Extent group = 0; group < packing.shape[0]; ++group, from += filters * channels * taps) {
      for (Extent first = 0; first < filters; first += panel, to += points * channels * panel)
        for (Extent channel = 0; channel < channels; channel += lanes)
          for (Extent column = 0; column < panel; column += lanes) {
            const Extent count = smaller(filters - first - column, lanes);
            arrange_block(count > 0 ? from + ((((first + column) * channels) + channel) * taps) : from, count,
                          smaller(channels - channel, lanes), channels, to + (channel * panel) + column,
                          panel);
          }
    }
  }

  /// Transforms a patch, given where each pixel's channels lie, of which there are at least a vector.
  SINTER_NOINLINE static void transform_input(const float* const* pixels, Extent channels, float* to,
                                              Extent point_stride) {
    for (Extent first = 0; first < channels; first += lanes) {
      const Extent c = smaller(first, channels - lanes);
      float* out = to + c;
      both_axes<side, side, input_line>(
          [&](int y, int x) SINTER_LAMBDA_INLINE { return math::load<Isa>(pixels[(y * side) + x] + c); },
          [&](int /*y*/, int /*x*/, Pack value)
              SINTER_LAMBDA_INLINE { math::store<lanes>(std::exchange(out, out + point_stride), value); });
    }
  }

  /// Turns one vector of a patch's products into M×M results, `pitch` apart. False if any is not finite.
  SINTER_NOINLINE static bool transform_output(const Pack* products, Extent point_stride, Pack* results,
                                               Extent pitch) {
    Pack totals[M]{};
    both_axes<side, M, output_line>(
        [&](int y, int x) SINTER_LAMBDA_INLINE { return products[((y * side) + x) * point_stride]; },
        [&](int y, int x, Pack value)
            SINTER_LAMBDA_INLINE { totals[x] += results[((y * M) + x) * pitch] = value; });
    unroll<M - 1>([&](int x) SINTER_LAMBDA_INLINE { totals[0] += totals[x + 1]; });
    return !math::any(math::isnan(totals[0] * 0));
  }

  /// The same results by the definition. The transforms spread an infinity or a NaN over the whole tile, and
  /// may overflow where the convolution does not.
  SINTER_COLD SINTER_NOINLINE static void convolve(const float* const* pixels, Extent channels,
                                                   const float* filter, Extent panel, Pack* results,
                                                   Extent pitch) {
    for (int i = 0; i < M * M; ++i) results[i * pitch] = 0;
    for (Extent c = 0; c < channels; ++c, filter += panel) {
      Pack weights[taps];
      recover(filter, channels * panel, weights);
      for (int i = 0; i < M * M; ++i)
        for (int tap = 0; tap < taps; ++tap) {
          const float x = pixels[(((i / M) + (tap / 3)) * side) + (i % M) + (tap % 3)][c];
          results[i * pitch] = math::fma(weights[tap], x, results[i * pitch]);
        }
    }
  }

 private:
  static constexpr int lanes = math::lanes<Isa>;
  static constexpr int taps = 9;
  static constexpr float a = M == 4 ? 0.625F : 1;
  static constexpr float b = 1.5F;
  static constexpr float aa = a * a;
  static constexpr float bb = b * b;
  // The product of each point's distances from the others.
  static constexpr float norm_0 = M == 4 ? aa * bb : -1;
  static constexpr float norm_a = M == 4 ? 2 * aa * (aa - bb) : 2;
  static constexpr float norm_b = 2 * bb * (bb - aa);

  /// Applies a transform of In values to Out along the columns and then along the rows.
  template <int In, int Out, auto Line, class Read, class Write>
  SINTER_INLINE static void both_axes(const Read& read, const Write& write) {
    Pack half[In][Out];
    SINTER_UNROLL
    for (int x = 0; x < In; ++x) {
      Pack column[In];
      unroll<In>([&](int y) SINTER_LAMBDA_INLINE { column[y] = math::detail::opaque(read(y, x)); });
      Line(column, half[x]);
    }
    SINTER_UNROLL
    for (int y = 0; y < Out; ++y) {
      Pack row[In];
      Pack done[Out];
      unroll<In>([&](int x) SINTER_LAMBDA_INLINE { row[x] = half[x][y]; });
      Line(row, done);
      unroll<Out>([&](int x) SINTER_LAMBDA_INLINE { write(y, x, done[x]); });
    }
  }

  SINTER_INLINE static void input_line(const Pack* d, Pack* v) {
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

  SINTER_INLINE static void output_line(const Pack* m, Pack* y) {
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

  SINTER_INLINE static void filter_line(const Pack* g, Pack* u) {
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

  SINTER_INLINE static void taps_of_line(const Pack* u, Pack* g) {
    g[0] = u[0] * norm_0;
    g[1] = (u[1] - u[2]) * (norm_a / (2 * a));
    g[2] = u[side - 1];
  }

  /// Up to a vector of filters, for `count` of their channels.
  static void arrange_block(const float* from, Extent filters, Extent count, Extent channels, float* to,
                            Extent panel) {
    float turned[lanes * taps * lanes];
    if (filters < lanes) fill_run<Isa>(turned, Extent{lanes} * taps * lanes, 0);
    if (filters > 0) copy_block<Isa>(from, turned, Block{count * taps, filters, 1, channels * taps, lanes});
    for (const float* g = turned; count > 0; --count, g += Extent{taps} * lanes, to += panel) {
      float* out = to;
      both_axes<3, side, filter_line>(
          [&](Extent y, Extent x)
              SINTER_LAMBDA_INLINE { return math::load<Isa>(g + (((y * 3) + x) * lanes)); },
          [&](int /*y*/, int /*x*/, Pack value) SINTER_LAMBDA_INLINE {
            math::store<lanes>(std::exchange(out, out + (channels * panel)), value);
          });
    }
  }

  /// Undoes `filter_line`, which spares a second copy of the weights. A tap that rounding leaves no trace of
  /// counts as zero, so that an infinity times it is NaN and never of the wrong sign.
  SINTER_INLINE static void recover(const float* filter, Extent point_stride, Pack* weights) {
    Pack largest = 0;
    both_axes<side, 3, taps_of_line>(
        [&](Extent y, Extent x)
            SINTER_LAMBDA_INLINE { return math::load<Isa>(filter + (((y * side) + x) * point_stride)); },
        [&](int y, int x, Pack value) SINTER_LAMBDA_INLINE { weights[(y * 3) + x] = value; });
    for (int tap = 0; tap < taps; ++tap) largest = math::fast_max(largest, math::abs(weights[tap]));
    for (int tap = 0; tap < taps; ++tap)
      weights[tap] = math::select(math::abs(weights[tap]) < largest * 0x1p-20F, 0, weights[tap]);
  }
};

}  // namespace sinter::cpu
