#pragma once

// The kernel for planar images; see planar_lowering.hpp.

#include <sinter/backend/cpu/planar_lowering.hpp>
#include <sinter/backend/cpu/window.hpp>

namespace sinter::cpu {

template <class Isa, PlanarSpec S, class Epilogue>
class PlanarKernel {
 public:
  static bool run(void* const* operands, const Extent* parameters, std::byte* scratch, Extent begin,
                  Extent end) {
    Frame<S.counts.slots, S.counts.parameters> frame(operands, parameters, scratch);
    Extent* const at = frame.at();
    while (begin < end) {
      locate<S.nest>(begin, at);
      const Extent last = smaller(at[2] + smaller(end - begin, get<S.band>(at)), get<S.nest.extent[2]>(at));
      begin += last - at[2];
      const float* line = static_cast<const float*>(frame.slots[1]) + offset_at<S.source, 3>(at);
      if constexpr (S.staged) {
        float* const staged = static_cast<float*>(frame.slots[0]) + get<S.halo.offset>(at);
        if constexpr (S.down.taps > 1) {
          stage_pooled(line, staged, last, at);
        } else {
          stage_halo<Isa, S.halo>(line, staged, at[2], last, parameters);
        }
        line = staged;
      }
      SINTER_NO_UNROLL
      for (; at[2] < last; ++at[2], line += get<S.output_stride[0]>(at)) {
        if constexpr (is_dynamic(width)) {
          for (at[4] = 0; at[4] < get<width>(at); at[4] += full) compute<some>(line, frame.slots, at);
        } else {
          at[4] = 0;
          if constexpr (width >= full) {
            SINTER_NO_UNROLL
            for (; at[4] + full <= width; at[4] += full) compute<full>(line, frame.slots, at);
          }
          if constexpr (width % full != 0) compute<width % full>(line, frame.slots, at);
        }
      }
    }
    return true;
  }

 private:
  using Pack = math::Pack<Isa>;
  static constexpr int lanes = math::lanes<Isa>;
  static constexpr int filters = S.nest.extent[3];
  static constexpr Extent width = S.nest.extent[4];
  static constexpr Extent full = Extent{S.vectors} * lanes;
  static constexpr Extent stride = S.output_stride[1];

  /// Stages one padded row for each output row, which has the pool of the rows under its window.
  SINTER_INLINE static void stage_pooled(const float* image, float* to, Extent last, Extent* at) {
    static constexpr WindowAxis down = S.down;
    for (Extent row = at[2]; row < last; ++row, to += get<S.halo.staged[1]>(at)) {
      fill_run<Isa>(to, get<S.halo.left>(at), window_identity<S.op>);
      fill_run<Isa>(to + get<S.halo.right_start>(at), get<S.halo.right>(at), window_identity<S.op>);
      for_each_vector<Isa, S.halo.row.columns>(at, [&]<int N>(Extent x) SINTER_LAMBDA_INLINE {
        Pack total = window_identity<S.op>;
        SINTER_UNROLL_BY(4)
        for (Extent tap = 0; tap < down.taps; ++tap) {
          const Extent y = (row * down.stride) + (tap * down.dilation) - down.before;
          if (y >= 0 && y < get<S.halo.height>(at))
            accumulate<S.op>(
                total, load_lanes<Isa, N, 1>(image + (y * get<S.halo.source_stride>(at)) + x, at), total);
        }
        store_lanes<N, 1>(to + get<S.halo.left>(at) + x, total, at);
      });
    }
  }

  template <Extent Width>
  SINTER_INLINE static void compute(const float* line, void* const* pointers, Extent* at) {
    constexpr int vectors = Width == some ? S.vectors : ceil_div(Width, lanes);
    constexpr int last_lanes = Width == some || S.staged ? lanes : ((Width - 1) % lanes) + 1;
    Pack totals[filters][vectors];
    SINTER_UNROLL
    for (int i = 0; i < filters * vectors; ++i) totals[i / vectors][i % vectors] = window_identity<S.op>;
    const auto take = [&](const float* from, [[maybe_unused]] Extent tap) SINTER_LAMBDA_INLINE {
      Pack values[vectors];
      unroll<vectors>([&](Extent v) SINTER_LAMBDA_INLINE {
        const float* const first = from + (v * lanes * stride);
        values[v] =
            detail::shared<(filters > 1)>(v == vectors - 1 ? math::load<Isa, last_lanes, stride>(first)
                                                           : math::load<Isa, lanes, stride>(first));
      });
      unroll<filters>([&](int f) SINTER_LAMBDA_INLINE {
        Pack factor = 1;
        if constexpr (S.op == WindowOp::multiply)
          factor = static_cast<const float*>(
              pointers[2])[tap + (((at[1] * filters) + f) * get<S.filter_stride[0]>(at))];
        unroll<vectors>([&](int v)
                            SINTER_LAMBDA_INLINE { accumulate<S.op>(totals[f][v], values[v], factor); });
      });
    };
    constexpr Extent channels = S.depth[0];
    constexpr Extent rows = S.depth[1];
    constexpr Extent columns = S.depth[2];
    SINTER_NO_UNROLL
    for (Extent c = 0; c < channels; ++c) {
      SINTER_NO_UNROLL
      for (Extent y = 0; y < rows; ++y) {
        const float* const from = pinned(line + (at[4] * stride) + (c * get<S.depth_stride[0]>(at)) +
                                         (y * get<S.depth_stride[1]>(at)));
        const Extent tap = (c * get<S.filter_stride[1]>(at)) + (y * get<S.filter_stride[2]>(at));
        const auto take_column = [&](Extent x) SINTER_LAMBDA_INLINE {
          take(from + (x * get<S.depth_stride[2]>(at)), tap + (x * get<S.filter_stride[3]>(at)));
        };
        if constexpr (columns <= 3 && filters <= 2) {
          unroll<columns>(take_column);
        } else {
          SINTER_NO_UNROLL
          for (Extent x = 0; x < columns; ++x) take_column(x);
        }
      }
    }
    finish_tile<Isa, Epilogue, 3, 1, filters == 1 ? 1 : some, Width>(totals, pointers, at, filters,
                                                                     smaller(get<width>(at) - at[4], full));
  }
};

}  // namespace sinter::cpu
