#pragma once

// The kernel for a 3×3 convolution by Winograd's method; see winograd_lowering.hpp for its loops.

#include <sinter/backend/cpu/contract.hpp>
#include <sinter/backend/cpu/winograd_lowering.hpp>

namespace sinter::cpu {

/// An input image's sizes and strides, and the room to stand in for what it lacks.
struct PatchSource {
  Extent height, width, channels;
  Extent row_stride, column_stride, channel_stride;
  const float* zeros;
  float* gathered;
};

/// Points at the channels of each pixel of the patch whose corner is at (top, left).
template <class Isa, int Side>
SINTER_NOINLINE void find_patch(const PatchSource& source, const float* image, Extent top, Extent left,
                                const float** pixels) {
  const Extent first = larger(-left, 0);
  const Extent last = smaller(source.width - left, Side);
  for (Extent y = 0; y < Side; ++y, pixels += Side) {
    for (int x = 0; x < Side; ++x) pixels[x] = source.zeros;
    if (top + y < 0 || top + y >= source.height || first >= last) continue;
    const float* from = image + ((top + y) * source.row_stride) + ((left + first) * source.column_stride);
    Extent stride = source.column_stride;
    if (source.channel_stride != 1) {
      float* const to = source.gathered + (y * Side * source.channels);
      copy_block<Isa>(from, to,
                      {last - first, source.channels, stride, source.channel_stride, source.channels});
      from = to;
      stride = source.channels;
    }
    for (Extent x = first; x < last; ++x) pixels[x] = from + ((x - first) * stride);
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
    const PatchSource source{get<S.input[0]>(at),     get<S.input[1]>(at),       channels,
                             get<S.strides[2]>(at),   get<S.strides[3]>(at),     get<S.strides[1]>(at),
                             room + get<S.zeros>(at), room + get<S.gathered>(at)};
    const float* pixels[points];
    const auto find_pixels = [&]() SINTER_LAMBDA_INLINE {
      const float* image = static_cast<const float*>(frame.slots[1]) + (at[1] * get<S.strides[0]>(at)) +
                           (at[0] * channels * get<S.strides[1]>(at));
      find_patch<Isa, size + 2>(source, image, at[2] - get<S.before[0]>(at), at[3] - get<S.before[1]>(at),
                                pixels);
    };

    for (Extent tile = begin; tile < end; ++tile) {
      locate<S.nest>(tile, at);
      const Extent first = at[1];
      const Extent count = block_end<S.nest, 1>(at) - first;
      at[4] = at[2];
      if (tile == begin || at[4] == 0) {
        for (Extent row = 0; row < round_up(count, height); ++row) {
          // The rows that fill the last register tile repeat a square, so that they hold ordinary numbers.
          locate_square(first + smaller(row, count - 1), at);
          find_pixels();
          Transforms::transform_input(pixels, channels, patches + (row * row_stride), patch_stride);
        }
      }
      const float* const weights = static_cast<const float*>(frame.slots[2]) +
                                   (((at[0] * round_up(filters, panel)) + at[4]) * points * channels);
      multiply_points(patches, weights, products, count);

      const Extent width = smaller(filters - at[4], panel);
      for (Extent row = 0; row < count; ++row) {
        locate_square(first + row, at);
        Pack results[size * size][vectors];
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
  static constexpr int size = S.size;
  using Transforms = Winograd<Isa, size>;
  static constexpr int lanes = math::lanes<Isa>;
  static constexpr int points = Transforms::points;
  static constexpr int height = S.tile.rows;
  static constexpr int vectors = S.tile.vectors;
  static constexpr Extent channels = S.tile.depth[2];
  static constexpr Extent filters = S.nest.extent[2];
  static constexpr Extent panel = S.nest.block[2];
  static constexpr Extent line = cache_line / float_bytes;
  static constexpr Extent row_stride = S.tile.row_stride;
  static constexpr Extent patch_stride = S.point_stride;
  static constexpr Extent product_stride = (round_up(S.nest.block[1], height) * vectors) + (line / lanes);

  /// Sets the image, the row and the column.
  SINTER_INLINE static void locate_square(Extent square, Extent* at) {
    const Extent band = square / get<S.squares[1]>(at);
    at[1] = band / get<S.squares[0]>(at);
    at[2] = (band - (at[1] * get<S.squares[0]>(at))) * size;
    at[3] = (square - (band * get<S.squares[1]>(at))) * size;
  }

  SINTER_INLINE static void multiply_points(const float* patches, const float* weights, Pack* products,
                                            Extent count) {
    constexpr Extent matrix = channels * panel;
    for (int point = 0; point < points; ++point, patches += patch_stride, weights += matrix) {
      // Each register tile asks for a share of the next point's matrix.
      for (Extent row = 0, asked = 0; row < count; row += height, asked += channels * line) {
        auto* const sums = reinterpret_cast<Pack(*)[vectors]>(products + (point * product_stride)) + row;
        multiply_apart<Isa, S.tile, S.prefetches != 0>(patches + (row * row_stride), &weights, sums, nullptr,
                                                       asked < matrix ? weights + matrix + asked : weights);
      }
    }
  }

  SINTER_INLINE static void finish(Pack (*results)[vectors], [[maybe_unused]] Extent width,
                                   void* const* pointers, Extent* at) {
    constexpr Extent last_width = ((filters - 1) % panel) + 1;
    const Extent last = smaller(at[2] + size, get<S.output[0]>(at));
    const auto across = static_cast<int>(smaller(get<S.output[1]>(at) - at[3], size));
    SINTER_NO_UNROLL
    for (; at[2] < last; ++at[2], results += size) {
      if constexpr (last_width != panel && filters > panel) {
        if (width == panel) {
          finish_tile<Isa, Epilogue, 3, 1, some, panel>(results, pointers, at, across);
          continue;
        }
      }
      finish_tile<Isa, Epilogue, 3, 1, some, last_width>(results, pointers, at, across);
    }
  }
};

}  // namespace sinter::cpu
