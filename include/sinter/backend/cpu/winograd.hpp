#pragma once

// The kernel for a convolution by Winograd's method; see winograd_lowering.hpp for its loops.

#include <sinter/backend/cpu/contract.hpp>
#include <sinter/backend/cpu/winograd_lowering.hpp>

namespace sinter::cpu {

/// An input image's sizes and strides, and the room to stand in for what it lacks.
struct PatchSource {
  Extent height, width, channels;
  Extent row_stride, column_stride, channel_stride;
  const float* zeros;
  /// Where channels do not lie together: a patch's rows with them last, for up to `room` columns.
  float* gathered;
  Extent room;
  const float* gathered_image = nullptr;
  Extent gathered_top = 0, gathered_first = 0, gathered_last = 0;
};

/// Points at the channels of each pixel of the patch whose corner is at (top, left).
template <class Isa, int Height, int Width, Extent Down, Extent Across>
SINTER_NOINLINE void find_patch(PatchSource& source, const float* image, Extent top, Extent left,
                                const float** pixels) {
  for (int i = 0; i < Height * Width; ++i) pixels[i] = source.zeros;
  const Extent first = ceil_div(larger(-left, 0), Across);
  const Extent last = smaller(ceil_div(larger(source.width - left, 0), Across), Width);
  if (first >= last) return;
  const Extent start = left + (first * Across);
  const bool gathers = source.channel_stride != 1;
  // The patches to the right of this one mostly find their columns gathered already.
  const bool stale =
      gathers && (image != source.gathered_image || top != source.gathered_top ||
                  start < source.gathered_first || left + ((last - 1) * Across) >= source.gathered_last);
  if (stale) {
    source.gathered_image = image;
    source.gathered_top = top;
    source.gathered_first = larger(left, 0);
    source.gathered_last = smaller(source.gathered_first + source.room, source.width);
  }
  for (Extent i = 0, y = top; i < Height; ++i, y += Down, pixels += Width) {
    if (y < 0 || y >= source.height) continue;
    const float* line = image + (y * source.row_stride);
    Extent stride = source.column_stride;
    Extent column = start;
    if (gathers) {
      float* const to = source.gathered + (i * source.room * source.channels);
      if (stale)
        copy_block<Isa>(line + (source.gathered_first * stride), to,
                        {source.gathered_last - source.gathered_first, source.channels, stride,
                         source.channel_stride, source.channels});
      line = to;
      stride = source.channels;
      column -= source.gathered_first;
    }
    for (Extent x = first; x < last; ++x, column += Across) pixels[x] = line + (column * stride);
  }
}

template <class Isa, WinogradSpec S, class Epilogue>
class WinogradKernel {
 public:
  static bool run(void* const* operands, const Extent* parameters, std::byte* scratch, Extent begin,
                  Extent end) {
    Frame<S.counts.slots, S.counts.parameters> frame(operands, parameters, scratch);
    Extent* const at = frame.at();
    auto* const room = static_cast<float*>(frame.slots[0]);
    float* const patches = room + get<S.patches>(at);
    auto* const products = reinterpret_cast<Pack*>(room + get<S.products>(at));
    fill_run<Isa>(room + get<S.zeros>(at), channels, 0);
    PatchSource source{get<S.input[0]>(at),     get<S.input[1]>(at),        channels,
                       get<S.strides[2]>(at),   get<S.strides[3]>(at),      get<S.strides[1]>(at),
                       room + get<S.zeros>(at), room + get<S.gathered>(at), get<S.gathered_columns>(at)};
    const float* pixels[points];
    const auto find_pixels = [&]() SINTER_LAMBDA_INLINE {
      const float* image = static_cast<const float*>(frame.slots[1]) + (at[1] * get<S.strides[0]>(at)) +
                           (at[0] * channels * get<S.strides[1]>(at));
      find_patch<Isa, Transforms::Down::side, Transforms::Across::side, S.dilation[0], S.dilation[1]>(
          source, image, at[2] - get<S.before[0]>(at), at[3] - get<S.before[1]>(at), pixels);
    };

    for (Extent tile = begin; tile < end; ++tile) {
      locate<S.nest>(tile, at);
      const Extent first = at[1];
      const Extent count = block_end<S.nest, 1>(at) - first;
      at[5] = at[2];
      if (tile == begin || at[5] == 0) {
        for (Extent row = 0; row < round_up(count, height); ++row) {
          // The rows that fill the last register tile repeat a square, so that they hold ordinary numbers.
          locate_square(first + smaller(row, count - 1), at);
          find_pixels();
          Transforms::transform_input(pixels, channels, patches + (row * row_stride), patch_stride);
        }
      }
      const float* const weights = static_cast<const float*>(frame.slots[2]) +
                                   (((at[0] * round_up(filters, panel)) + at[5]) * points * matrix_rows);
      multiply_points(patches, weights, products, count);

      const Extent width = smaller(filters - at[5], panel);
      for (Extent row = 0; row < count; ++row) {
        locate_square(first + row, at);
        Pack results[Transforms::outputs][vectors];
        for (Extent v = 0; v * lanes < width; ++v) {
          if (Transforms::transform_output(products + (row * vectors) + v, product_stride, &results[0][v],
                                           vectors)) [[likely]]
            continue;
          find_pixels();
          Transforms::convolve(pixels, channels, weights + (v * lanes), panel, &results[0][v], vectors);
        }
        finish(results, width, frame.slots, at);
      }
    }
    return true;
  }

 private:
  using Pack = math::Pack<Isa>;
  using Transforms = Winograd<Isa, S.size[0], S.size[1]>;
  static constexpr int lanes = math::lanes<Isa>;
  static constexpr int points = Transforms::points;
  static constexpr int height = S.tile.rows;
  static constexpr int vectors = S.tile.vectors;
  static constexpr Extent channels = S.tile.depth[2];
  static constexpr Extent matrix_rows = Transforms::matrix_rows(channels);
  static constexpr Extent filters = S.nest.extent[2];
  static constexpr Extent panel = S.nest.block[2];
  static constexpr Extent line = cache_line / float_bytes;
  static constexpr Extent row_stride = S.tile.row_stride;
  static constexpr Extent patch_stride = S.point_stride;
  static constexpr Extent product_stride = (round_up(S.nest.block[1], height) * vectors) + (line / lanes);

  /// Sets the image, and the row and the column of a square's corner.
  SINTER_INLINE static void locate_square(Extent square, Extent* at) {
    const Extent band = square / get<S.squares[1]>(at);
    at[1] = band / get<S.squares[0]>(at);
    at[2] = corner<0>(band - (at[1] * get<S.squares[0]>(at)));
    at[3] = corner<1>(square - (band * get<S.squares[1]>(at)));
    at[4] = 0;
  }

  /// Where the nth square along an axis starts.
  template <int Axis>
  SINTER_INLINE static Extent corner(Extent nth) {
    constexpr Extent dilation = S.dilation[Axis];
    constexpr Extent reach = S.size[Axis] * dilation;
    return (nth / dilation * reach) + (nth % dilation);
  }

  SINTER_INLINE static void multiply_points(const float* patches, const float* weights, Pack* products,
                                            Extent count) {
    constexpr Extent matrix = matrix_rows * panel;
    for (int point = 0; point < points; ++point, patches += patch_stride, weights += matrix) {
      // Each register tile asks for a share of the next point's matrix.
      for (Extent row = 0, asked = 0; row < count; row += height, asked += channels * line) {
        auto* const sums = reinterpret_cast<Pack(*)[vectors]>(products + (point * product_stride)) + row;
        multiply_apart<Isa, S.tile, S.prefetches != 0>(
            patches + (row * row_stride), &weights, sums, nullptr,
            asked < channels * panel ? weights + matrix + asked : weights);
      }
    }
  }

  SINTER_INLINE static void finish(Pack (*results)[vectors], [[maybe_unused]] Extent width,
                                   void* const* pointers, Extent* at) {
    constexpr Extent last_width = ((filters - 1) % panel) + 1;
    constexpr Extent down = S.dilation[0];
    constexpr Extent size = S.size[1];
    const Extent last = smaller(at[2] + get<S.size[0] * down>(at), get<S.output[0]>(at));
    const auto across =
        static_cast<int>(smaller(ceil_div(get<S.output[1]>(at) - at[3], get<S.dilation[1]>(at)), size));
    SINTER_NO_UNROLL
    for (; at[2] < last; at[2] += down, results += size) {
      if constexpr (last_width != panel && filters > panel) {
        if (width == panel) {
          finish_tile<Isa, Epilogue, 4, 1, some, panel>(results, pointers, at, across);
          continue;
        }
      }
      finish_tile<Isa, Epilogue, 4, 1, some, last_width>(results, pointers, at, across);
    }
  }
};

}  // namespace sinter::cpu
