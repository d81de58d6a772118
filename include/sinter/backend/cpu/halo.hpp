#pragma once

// A padded window reads a copy of its operand that has the padding written out, so its inner loops have no
// borders. The copy is made a band of rows at a time, and stays in cache.

#include <sinter/backend/cpu/lowering.hpp>

namespace sinter::cpu {

/// What a chain asks of one of its kernels: that a tile be one row of an image.
struct Chaining {
  bool linked = false;
  int ring = 0;  ///< If not 0, the operand's row y lies where row y % ring would.
};

struct Halo {
  Block row{};  ///< One row of the operand, with all its channels.
  Extent height = 0;
  Extent source_stride = 0;   ///< Between the operand's rows.
  Extent staged[3]{1, 1, 1};  ///< Strides of the copy's channels, rows and columns.
  Extent top = 0;
  Extent row_step = 1;  ///< The window's vertical stride and span.
  Extent row_span = 1;
  /// A row of the copy is `lines` lines, each with padding at its start and from `right_start` on.
  Extent lines = 1;
  Extent left = 0;
  Extent right_start = 0;
  Extent right = 0;
  Extent offset = 0;  ///< In scratch.
  Extent lowest = 0;  ///< Pads with the lowest float rather than with zero.

  constexpr void pass_to(Lowering& kernel) {
    kernel.pass(row, height, source_stride, staged, right_start, offset);
  }
};

/// Plans the copy of `channels` channels of `x`, and cuts loop `rows` of the nest into bands that fit
/// `budget`.
constexpr Halo plan_halo(Lowering& kernel, NodeId x, Extent channels, const ops::Sweep (&sweeps)[2],
                         const Shape& taps, bool may_stay_planar, Nest& nest, int rows, Extent budget) {
  const Layout source = kernel.place(x).layout;
  const Extent width = kernel.shape(x)[3];
  const bool planar = channels == 1 || (may_stay_planar && source.strides[3] == 1);
  const Extent pixel = planar ? 1 : channels;
  // A plane's rows are copied to the start of a vector.
  const Extent lanes = planar ? kernel.target.lanes : 1;
  const Extent shift = round_up(sweeps[1].before, lanes) - sweeps[1].before;
  const Extent padded_width =
      kernel.rounded_up(kernel.algebra.plus(width, sweeps[1].before + sweeps[1].after), lanes);

  Halo halo;
  halo.row = planar ? Block{channels, width, source.strides[1], source.strides[3], padded_width}
                    : Block{width, channels, source.strides[3], source.strides[1], channels};
  halo.height = kernel.shape(x)[2];
  halo.source_stride = source.strides[2];
  halo.staged[0] = planar ? padded_width : 1;
  halo.staged[1] = times(padded_width, channels);
  halo.staged[2] = pixel;
  halo.top = sweeps[0].before;
  halo.row_step = sweeps[0].stride;
  halo.row_span = sweeps[0].span(taps[0]);
  halo.lines = planar ? channels : 1;
  halo.left = sweeps[1].before * pixel;
  halo.right_start = times(kernel.algebra.plus(width, sweeps[1].before), pixel);
  halo.right = sweeps[1].after * pixel;

  constexpr Extent wide_row = 160;
  const Extent row_bytes = (is_dynamic(width) ? wide_row : padded_width) * channels * float_bytes;
  const Extent fitting = ((budget / larger(row_bytes, 1)) - halo.row_span) / halo.row_step;
  nest.cut(rows, larger(fitting + 1, 2 * halo.row_span));
  const Extent size = times(((nest.block[rows] - 1) * halo.row_step) + halo.row_span, halo.staged[1]);
  halo.offset = kernel.algebra.plus(kernel.reserve(kernel.algebra.plus(size, shift)), shift);
  return halo;
}

/// Copies what output rows [first, last) read.
template <class Isa, Halo H>
SINTER_NOINLINE void stage_halo(const float* from, float* to, Extent first, Extent last, const Extent* at) {
  constexpr float fill = H.lowest != 0 ? ops::lowest_value<float>() : 0.0F;
  const Extent pitch = get<H.staged[1]>(at);
  const Extent end = ((last - 1) * get<H.row_step>(at)) + get<H.row_span - H.top>(at);
  for (Extent y = (first * get<H.row_step>(at)) - get<H.top>(at); y < end; ++y, to += pitch) {
    if (y < 0 || y >= get<H.height>(at)) {
      fill_run<Isa>(to, pitch, fill);
      continue;
    }
    for (Extent line = 0; line < get<H.lines>(at); ++line) {
      float* start = to + (line * get<H.staged[0]>(at));
      fill_run<Isa>(start, get<H.left>(at), fill);
      fill_run<Isa>(start + get<H.right_start>(at), get<H.right>(at), fill);
    }
    copy_block<Isa, H.row>(from + (y * get<H.source_stride>(at)), to + get<H.left>(at), at);
  }
}

/// Asks for the elements that `Columns` columns of the operand, from `first` on, add to the window of output
/// row `line`. Copying is quick only if it finds them in cache.
template <Halo H, Extent Columns>
SINTER_INLINE void prefetch_halo(const float* from, Extent line, Extent first, const Extent* at) {
  const Extent y = (line * get<H.row_step>(at)) + get<H.row_span - H.row_step - H.top>(at);
  if (y + get<H.row_step>(at) > get<H.height>(at) || y < 0) return;
  const float* const corner = pinned(from + (y * get<H.source_stride>(at)) + first);
  constexpr Extent per_line = cache_line / float_bytes;
  constexpr int across = ceil_div(Columns, per_line);
  unroll<H.lines * H.row_step * across>([&](int i) SINTER_LAMBDA_INLINE {
    const Extent row = i / across;
    math::prefetch(corner + (row / get<H.row_step>(at) * get<H.row.row_stride>(at)) +
                   (row % get<H.row_step>(at) * get<H.source_stride>(at)) + (i % across * per_line));
  });
}

constexpr bool is_padded(const ops::Sweep (&sweeps)[2]) {
  return sweeps[0].before + sweeps[0].after + sweeps[1].before + sweeps[1].after > 0;
}

}  // namespace sinter::cpu
