#pragma once

// Winograd's three transforms for squares of Rows×Columns outputs, on vectors of channels. They take their
// strides as arguments, so that a model compiles each once.

#include <sinter/backend/cpu/copy.hpp>
#include <sinter/backend/cpu/winograd_line.hpp>
#include <sinter/backend/launch.hpp>

namespace sinter::cpu {

template <class Isa, int Rows, int Columns>
class Winograd {
 public:
  using Pack = math::Pack<Isa>;
  using Down = WinogradLine<Isa, Rows>;
  using Across = WinogradLine<Isa, Columns>;
  static constexpr int points = Down::side * Across::side;
  static constexpr int outputs = Rows * Columns;

  /// The rows of one point's matrix. The last is never read: it keeps the points out of each other's cache
  /// sets.
  static constexpr Extent matrix_rows(Extent channels) { return channels + 1; }

  /// Packs a filter as [groups, panels, points, rows, panel], from a shape [groups, points, rows, filters].
  static void arrange(const float* from, const Packing& packing, float* to) {
    const Extent channels = packing.shape[2] - 1;
    const Extent filters = packing.shape[3];
    const Extent panel = packing.panel;
    for (Extent group = 0; group < packing.shape[0]; ++group, from += filters * channels * taps) {
      for (Extent first = 0; first < filters; first += panel, to += points * matrix_rows(channels) * panel)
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
      both_axes<Down::side, Across::side, Down::side, Across::side, Down::input, Across::input>(
          [&](int point) SINTER_LAMBDA_INLINE { return math::load<Isa>(pixels[point] + c); },
          [&](int /*point*/, Pack value)
              SINTER_LAMBDA_INLINE { math::store<lanes>(std::exchange(out, out + point_stride), value); });
    }
  }

  /// Turns one vector of a patch's products into results, `pitch` apart. False if any is not finite.
  SINTER_NOINLINE static bool transform_output(const Pack* products, Extent point_stride, Pack* results,
                                               Extent pitch) {
    Pack totals[2]{};
    both_axes<Down::side, Across::side, Rows, Columns, Down::output, Across::output>(
        [&](int point) SINTER_LAMBDA_INLINE { return products[point * point_stride]; },
        [&](int i, Pack value) SINTER_LAMBDA_INLINE { totals[i % 2] += results[i * pitch] = value; });
    return !math::any(math::isnan((totals[0] + totals[1]) * 0));
  }

  /// The same results by the definition. The transforms spread an infinity or a NaN over the whole square,
  /// and may overflow where the convolution does not.
  SINTER_COLD SINTER_NOINLINE static void convolve(const float* const* pixels, Extent channels,
                                                   const float* filter, Extent panel, Pack* results,
                                                   Extent pitch) {
    for (int i = 0; i < outputs; ++i) results[i * pitch] = 0;
    for (Extent c = 0; c < channels; ++c, filter += panel) {
      Pack weights[taps];
      recover(filter, matrix_rows(channels) * panel, weights);
      for (int i = 0; i < outputs; ++i)
        for (int tap = 0; tap < taps; ++tap) {
          const int y = (i / Columns) + (tap / Across::taps);
          const int x = (i % Columns) + (tap % Across::taps);
          results[i * pitch] = math::fma(weights[tap], pixels[(y * Across::side) + x][c], results[i * pitch]);
        }
    }
  }

 private:
  static constexpr int lanes = math::lanes<Isa>;
  static constexpr int taps = Down::taps * Across::taps;

  /// Transforms a row-major Height×Width block down its columns, and then along its rows.
  template <int Height, int Width, int NewHeight, int NewWidth, auto OfColumn, auto OfRow, class Read,
            class Write>
  SINTER_INLINE static void both_axes(const Read& read, const Write& write) {
    Pack half[Width][NewHeight];
    SINTER_UNROLL
    for (int x = 0; x < Width; ++x) {
      Pack column[Height];
      unroll<Height>([&](int y)
                         SINTER_LAMBDA_INLINE { column[y] = math::detail::opaque(read((y * Width) + x)); });
      OfColumn(column, half[x]);
    }
    SINTER_UNROLL
    for (int y = 0; y < NewHeight; ++y) {
      Pack row[Width];
      Pack done[NewWidth];
      unroll<Width>([&](int x) SINTER_LAMBDA_INLINE { row[x] = half[x][y]; });
      OfRow(row, done);
      unroll<NewWidth>([&](int x) SINTER_LAMBDA_INLINE { write((y * NewWidth) + x, done[x]); });
    }
  }

  /// Up to a vector of filters, for `count` of their channels.
  static void arrange_block(const float* from, Extent filters, Extent count, Extent channels, float* to,
                            Extent panel) {
    alignas(cache_line) float turned[lanes * taps * lanes];
    if (filters < lanes) fill_run<Isa>(turned, Extent{lanes} * taps * lanes, 0);
    if (filters > 0) copy_block<Isa>(from, turned, Block{count * taps, filters, 1, channels * taps, lanes});
    for (const float* g = turned; count > 0; --count, g += Extent{taps} * lanes, to += panel) {
      // Each channel of this block asks for one filter's part of the next.
      for (Extent i = 0; count <= filters && i < taps; ++i)
        math::prefetch(from + ((count - 1) * channels * taps) + ((taps + i) * lanes));
      float* out = to;
      both_axes<Down::taps, Across::taps, Down::side, Across::side, Down::filter, Across::filter>(
          [&](Extent tap) SINTER_LAMBDA_INLINE { return math::load<Isa>(g + (tap * lanes)); },
          [&](int /*point*/, Pack value) SINTER_LAMBDA_INLINE {
            math::store<lanes>(std::exchange(out, out + (matrix_rows(channels) * panel)), value);
          });
    }
  }

  /// The taps back from their transform, which spares a second copy of the weights. One that is lost in the
  /// others' rounding counts as zero, so that an infinity times it is NaN and never of the wrong sign.
  SINTER_INLINE static void recover(const float* filter, Extent point_stride, Pack* weights) {
    both_axes<Down::side, Across::side, Down::taps, Across::taps, Down::recover, Across::recover>(
        [&](int point) SINTER_LAMBDA_INLINE { return math::load<Isa>(filter + (point * point_stride)); },
        [&](int tap, Pack value) SINTER_LAMBDA_INLINE { weights[tap] = value; });
    Pack largest = 0;
    for (int tap = 0; tap < taps; ++tap) largest = math::fast_max(largest, math::abs(weights[tap]));
    for (int tap = 0; tap < taps; ++tap)
      weights[tap] = math::select(math::abs(weights[tap]) < largest * 0x1p-20F, 0, weights[tap]);
  }
};

}  // namespace sinter::cpu
