#pragma once

// The kernel for depthwise convolution and pooling; see window_lowering.hpp.

#include <array>

#include <sinter/backend/cpu/contract.hpp>
#include <sinter/backend/cpu/window_lowering.hpp>

namespace sinter::cpu {

template <WindowOp Op>
inline constexpr float window_identity = Op == WindowOp::max ? ops::lowest_value<float>() : 0.0F;

template <WindowOp Op, class Pack>
SINTER_INLINE void accumulate(Pack& total, Pack value, [[maybe_unused]] Pack factor) {
  if constexpr (Op == WindowOp::multiply) total = math::fma(value, factor, total);
  if constexpr (Op == WindowOp::add) total += value;
  if constexpr (Op == WindowOp::max) total = math::max(total, value);
}

template <class Isa, WindowSpec S, class Epilogue>
class WindowKernel {
 public:
  static bool run(void* const* operands, const Extent* parameters, std::byte* scratch, Extent begin,
                  Extent end) {
    Frame<S.counts.slots, S.counts.parameters> frame(operands, parameters, scratch);
    Extent* const at = frame.at();
    constexpr Extent band = S.nest.extent[1] == 1 ? 1 : S.band;
    while (begin < end) {
      locate<S.nest>(begin, at);
      const Extent count = smaller(smaller(end - begin, band), get<S.nest.extent[1]>(at) - at[1]);
      begin += count;
      const float* image = static_cast<const float*>(frame.slots[1]) + (at[0] * get<S.image_stride>(at));
      Extent top = (at[1] * down.stride) - down.before;
      if constexpr (S.staged) {
        float* staged = static_cast<float*>(frame.slots[0]) + get<S.halo.offset>(at);
        stage_halo<Isa, S.halo>(image, staged, at[1], at[1] + count, parameters);
        image = staged;
        top = 0;
      }
      const Extent last = block_end<S.nest, 2>(at);
      if constexpr (is_dynamic(S.nest.extent[2]) && S.outputs > 1) {
        if (last - at[2] < get<S.outputs>(at)) {
          sweep<1>(image, top, count, last, frame.slots, at);
          continue;
        }
      }
      sweep<S.outputs>(image, top, count, last, frame.slots, at);
    }
    return true;
  }

 private:
  using Pack = math::Pack<Isa>;
  static constexpr WindowOp op = S.op;
  static constexpr WindowAxis down = S.axes[0];
  static constexpr WindowAxis across = S.axes[1];
  static constexpr Extent ring = S.ring;
  static constexpr int lanes = math::lanes<Isa>;
  static constexpr Extent channels = S.nest.extent[3];
  static constexpr Extent chunk = S.chunk;
  static constexpr float identity = window_identity<op>;
  static constexpr auto padding = [] {
    std::array<float, math::lanes<Isa>> pixel{};
    for (float& lane : pixel) lane = identity;
    return pixel;
  }();

  /// A strip of columns and channels goes down all the rows, so that those that two windows share are still
  /// in L1.
  template <int Outputs>
  SINTER_INLINE static void sweep(const float* image, Extent top, Extent rows, Extent last,
                                  void* const* pointers, Extent* at) {
    const Extent first_row = at[1];
    SINTER_NO_UNROLL
    for (Extent first = at[2]; first < last; first += Outputs) {
      at[2] = smaller(first, last - Outputs);
      SINTER_NO_UNROLL
      for (Extent start = 0; start < channels; start += chunk) {
        const Extent stop = smaller(start + chunk, channels);
        SINTER_NO_UNROLL
        for (Extent row = 0; row < rows; ++row) {
          at[1] = first_row + row;
          const auto take = [&]<int N>(Extent channel) SINTER_LAMBDA_INLINE {
            at[3] = channel;
            slide<Outputs, N>(image + channel, top + (row * down.stride), pointers, at);
          };
          if constexpr (channels >= lanes) {
            SINTER_NO_UNROLL
            for (Extent channel = start; channel + lanes <= stop; channel += lanes)
              take.template operator()<lanes>(channel);
          }
          if (stop == channels) for_tail<lanes, channels>(at, take);
        }
      }
    }
  }

  template <int Outputs, int N>
  SINTER_INLINE static void slide(const float* image, Extent top, void* const* pointers, Extent* at) {
    Pack totals[Outputs][1];
    SINTER_UNROLL
    for (int o = 0; o < Outputs; ++o) totals[o][0] = identity;
    SINTER_NO_UNROLL
    for (Extent tap = 0; tap < down.taps; ++tap) {
      const Extent y = top + (tap * down.dilation);
      if constexpr (down.before + down.after > 0)
        if (!is_below(y, get<down.extent>(at))) continue;
      Extent place = y;
      if constexpr (ring != 0) place = static_cast<std::uint32_t>(y) % static_cast<std::uint32_t>(ring);
      take_row<Outputs, N>(image + (place * get<down.pitch>(at)), tap, totals, pointers, at);
    }
    finish_tile<Isa, Epilogue, 2, 1, Outputs, N>(totals, pointers, at);
  }

  template <int Outputs, int N>
  SINTER_INLINE static void take_row(const float* line, Extent tap, Pack (*totals)[1], void* const* pointers,
                                     const Extent* at) {
    const Extent left = (at[2] * across.stride) - across.before;
    const float* const first = pinned(line + (left * get<across.pitch>(at)));
    const auto factor = [&]([[maybe_unused]] Extent x) SINTER_LAMBDA_INLINE -> Pack {
      if constexpr (op == WindowOp::multiply) {
        const Extent offset = (tap * get<down.filter_pitch>(at)) + (x * get<across.filter_pitch>(at)) +
                              (at[3] * get<S.filter_channel_stride>(at));
        return load_lanes<Isa, N, S.filter_channel_stride>(static_cast<const float*>(pointers[2]) + offset,
                                                           at);
      } else {
        return 1;
      }
    };
    // Only the columns at a tile's ends can be padding, and the compiler knows which those are.
    const auto value = [&](Extent column, Extent from_first, Extent from_last) SINTER_LAMBDA_INLINE {
      const bool outside = (from_first < across.before || from_last < across.after) &&
                           !is_below(left + column, get<across.extent>(at));
      return math::load<Isa, N>(outside ? padding.data() : first + (column * get<across.pitch>(at)));
    };
    constexpr Extent last_start = (Outputs - 1) * across.stride;
    if constexpr (across.taps <= 7 && across.dilation == 1) {
      constexpr int taps = across.taps;
      Pack factors[taps];
      Pack values[last_start + taps];
      unroll<taps>([&](int x) SINTER_LAMBDA_INLINE { factors[x] = factor(x); });
      SINTER_UNROLL
      for (int o = 0; o < Outputs; ++o) {
        unroll<taps>([&](int x) SINTER_LAMBDA_INLINE {
          const Extent column = (o * across.stride) + x;
          if (o == 0 || x >= taps - across.stride)
            values[column] =
                detail::shared<(taps > across.stride)>(value(column, column, last_start + taps - 1 - column));
          accumulate<op>(totals[o][0], values[column], factors[x]);
        });
      }
    } else {
      for (Extent x = 0; x < across.taps; ++x) {
        const Pack weight = factor(x);
        unroll<Outputs>([&](int o) SINTER_LAMBDA_INLINE {
          const Extent start = o * across.stride;
          accumulate<op>(totals[o][0], value(start + (x * across.dilation), start, last_start - start),
                         weight);
        });
      }
    }
  }

  /// Whether an index is in [0, count).
  SINTER_INLINE static bool is_below(Extent index, Extent count) {
    return static_cast<std::uint64_t>(index) < static_cast<std::uint64_t>(count);
  }
};

template <class Isa, class Lowered>
constexpr KernelFunction window_function() {
  return WindowKernel<Isa, Lowered::value.spec, CodeOf<Isa, Lowered, 0>>::run;
}

}  // namespace sinter::cpu
