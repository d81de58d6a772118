#pragma once

// Options that have a value for each spatial axis, and the padding that windows share.

#include <cstdint>
#include <limits>

#include <sinter/ops/window.hpp>

namespace sinter {

inline constexpr int max_spatial_axes = 3;

/// One value for every spatial axis, `2`, or a value for each, `{2, 1}`.
template <class T = std::int32_t>
struct PerAxis {
  static constexpr T absent = std::numeric_limits<T>::lowest();
  T values[max_spatial_axes]{absent, absent, absent};

  constexpr PerAxis() = default;
  // NOLINTNEXTLINE(*-explicit-*)
  constexpr PerAxis(T first, T second = absent, T third = absent) : values{first, second, third} {}

  /// How many values were given.
  constexpr int count() const {
    int given = 0;
    while (given < max_spatial_axes && values[given] != absent) ++given;
    return given;
  }

  constexpr bool empty() const { return values[0] == absent; }
  constexpr bool fits(int axes) const { return count() <= 1 || count() == axes; }
  constexpr T operator[](int axis) const { return values[values[1] == absent ? 0 : axis]; }

  friend constexpr bool operator==(const PerAxis&, const PerAxis&) = default;
};

/// As a `pad`: whatever makes the output's extent the input's over the stride (times it, when transposed).
/// An odd element goes at the end with `same`, and at the start with `same_lower`.
inline constexpr std::int32_t same = std::numeric_limits<std::int32_t>::max();
inline constexpr std::int32_t same_lower = same - 1;

namespace detail {

/// Why x cannot take a window with these options, or "".
template <class Options>
constexpr const char* window_refusal(const Options& options, const Shape& x) {
  const int axes = x.rank - 2;
  if (axes < 1 || axes > max_spatial_axes)
    return "the input needs 1 to 3 spatial axes after [batch, channels]";
  if (!options.stride.fits(axes) || !options.pad.fits(axes) || !options.pad_end.fits(axes) ||
      !options.dilation.fits(axes))
    return "an option's length is not the number of spatial axes";
  if (is_dynamic(x[1])) return "the channels must be static";
  for (int axis = 0; axis < axes; ++axis) {
    if (options.stride[axis] < 1 || options.dilation[axis] < 1) return "a stride or dilation is below 1";
    if (options.pad.empty() ||
        (!options.pad_end.empty() && larger(options.pad[axis], options.pad_end[axis]) >= same_lower))
      return "pad_end goes with a numeric pad";
  }
  return "";
}

template <class Options>
constexpr bool is_too_long(const Options& options, int axis, Extent taps,
                           Extent longest = ops::Sweep::longest) {
  return larger(options.stride[axis], taps) > longest || (taps - 1) * options.dilation[axis] >= longest;
}

inline constexpr const char* window_too_long = "a window spans or strides more than 2^28 elements";

/// The options for one axis. `same_total(sweep)` is the padding that `same` stands for.
template <class Options, class Total>
constexpr ops::Sweep sweep_of(const Options& options, int axis, Total same_total) {
  const std::int32_t pad = options.pad[axis];
  ops::Sweep sweep{options.stride[axis], options.dilation[axis], pad,
                   options.pad_end.empty() ? pad : options.pad_end[axis]};
  if (pad >= same_lower) {
    const auto total = static_cast<std::int32_t>(same_total(sweep));
    const std::int32_t half = total >> 1;  // NOLINT(*-signed-bitwise): rounds down, also when negative.
    sweep.before = pad == same ? half : total - half;
    sweep.after = total - sweep.before;
  }
  return sweep;
}

/// The padding that `same` stands for, at both ends together.
constexpr Extent same_padding(const ops::Sweep& sweep, Extent extent, Extent taps, Algebra algebra = {}) {
  const Extent covered = times(algebra.divide_up(extent, sweep.stride), sweep.stride);
  const Extent total = algebra.plus(algebra.minus(covered, extent), sweep.span(taps) - sweep.stride);
  return sweep.span(taps) >= sweep.stride ? total : algebra.maximum(total, 0);
}

/// The options for one axis of a convolution or a pool. A dynamic axis gets the most that `same` can add:
/// what no window reaches has no effect.
template <class Options>
constexpr ops::Sweep sweep_of(const Options& options, int axis, Extent extent, Extent taps) {
  return sweep_of(options, axis, [&](const ops::Sweep& sweep) {
    return same_padding(sweep, is_dynamic(extent) ? 1 : extent, taps);
  });
}

/// Whether `same` puts more at the start of a dynamic axis for some lengths than for others.
template <class Options>
constexpr bool start_varies(const Options& options, int axis, Extent extent, Extent taps) {
  return is_dynamic(extent) && sweep_of(options, axis, 1, taps).before !=
                                   sweep_of(options, axis, options.stride[axis], taps).before;
}

/// How many windows fit along an axis that may be dynamic.
constexpr Extent windows_in(Extent extent, const ops::Sweep& sweep, Extent taps, Algebra& algebra) {
  return algebra.divide(algebra.plus(extent, sweep.before + sweep.after + sweep.stride - sweep.span(taps)),
                        sweep.stride);
}

/// One sweep for each spatial axis.
using Sweeps = FixedVector<ops::Sweep, max_spatial_axes>;

/// [channels, 1, ...], which broadcasts along the channels of a tensor of this rank.
constexpr Shape per_channel(Extent channels, int rank) {
  return Shape{channels} + Shape::filled(rank - 2, 1);
}

}  // namespace detail

}  // namespace sinter
