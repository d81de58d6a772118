#pragma once

// Transposed convolution over 1 to 3 spatial axes.

#include <sinter/nn/conv_phases.hpp>
#include <sinter/nn/rearrange.hpp>

namespace sinter {

/// The window of the convolution that is being transposed.
struct TransposedWindow {
  PerAxis<> stride = 1;
  PerAxis<> pad = 0;                      ///< Cut from both ends of each axis of the output, or `same`.
  PerAxis<> pad_end = PerAxis<>::absent;  ///< Cut from the end of each axis, if not `pad`.
  PerAxis<> dilation = 1;
  std::int32_t groups = 1;
  PerAxis<> output_pad = 0;  ///< Added to the end of each axis of the output.
};

namespace ops {

struct TransposedConvolution {
  static constexpr const char* name = "conv_transpose";
  static constexpr OpKind kind = OpKind::composite;
  TransposedWindow window;

  constexpr Value expand(Value x, Value filter) const { return with_bias(x, filter, {}); }

  constexpr Value expand(Value x, Value filter, Value bias) const {
    if (bias.shape() != Shape{times(filter.shape()[1], window.groups)})
      return x.fail("the bias needs one element for each output channel");
    return with_bias(x, filter, bias);
  }

 private:
  constexpr const char* refusal(const Shape& x, const Shape& filter) const {
    const char* reason = sinter::detail::window_refusal(window, x);
    if (*reason != '\0') return reason;
    if (!window.output_pad.fits(x.rank - 2)) return "an option's length is not the number of spatial axes";
    if (filter.rank != x.rank) return "the filter's rank is not the input's";
    if (!filter.is_static()) return "the filter must be static";
    if (filter[0] != x[1]) return "channel counts differ";
    if (window.groups < 1 || x[1] % window.groups != 0) return "groups must divide the channels";
    if (filter.size() == 0) return "the filter is empty";
    for (int axis = 0; axis < x.rank - 2; ++axis) {
      // Planning its phases visits each place.
      if (sinter::detail::is_too_long(window, axis, filter[2 + axis], Extent{1} << 20U))
        return "a transposed window spans or strides more than 2^20 elements";
      if (window.output_pad[axis] < 0) return "the output padding is negative";
      if (!is_dynamic(x[2 + axis]) && (x[2 + axis] * window.stride[axis]) + phased(filter, axis).excess < 1)
        return "the padding leaves no output";
    }
    return "";
  }

  /// `spaced` says that the input has been spaced out by the stride already, which leaves one phase.
  constexpr sinter::detail::Phased phased(const Shape& filter, int axis, bool spaced = false) const {
    const Extent taps = filter[2 + axis];
    const Extent extra = window.output_pad[axis];
    const auto same_total = [&](const Sweep& sweep) { return sweep.span(taps) + extra - sweep.stride; };
    Sweep sweep = sinter::detail::sweep_of(window, axis, same_total);
    if (spaced) sweep.after += std::exchange(sweep.stride, 1) - 1;
    return {sweep, taps, extra};
  }

  constexpr Value with_bias(Value x, Value filter, Value bias) const {
    const Shape given = filter.shape();
    const char* reason = refusal(x.shape(), given);
    if (*reason != '\0') return x.fail(reason);
    const int axes = x.rank() - 2;
    const Extent groups = window.groups;

    sinter::detail::Phased plans[max_spatial_axes];
    // A composition has room for only so many convolutions, and in 3-D each plane of a filter is one.
    constexpr Extent most_convolutions = 16;
    Extent planes = axes == 3 ? given[2] : 1;
    Extent kinds = 1;
    for (int axis = axes - 1; axis >= 0; --axis) {
      plans[axis] = phased(given, axis);
      if (axis == 0) planes = 1;  // Its phases share the planes out.
      if (const Extent more = plans[axis].unlike_ranges();
          more > 1 && planes * kinds * more > most_convolutions) {
        x = sinter::detail::space_out(x, 2 + axis, plans[axis].stride);
        plans[axis] = phased(given, axis, true);
      }
      kinds *= plans[axis].unlike_ranges();
    }

    filter = reshape(filter, Shape{groups, given[0] / groups} + given.range(1, given.rank));
    filter = transpose(filter, all_axes(given.rank + 1).with(1, 2).with(2, 1));
    Shape strides = Shape::filled(axes, 1);
    for (int axis = axes - 1; axis >= 0; --axis) {
      filter = plans[axis].rearranged(filter, 3 + axis);
      strides[axis] = plans[axis].stride;
    }
    Value y = sinter::detail::PhaseJoiner(x, bias, plans, groups, given[1]).joined(filter);
    if (y.rank() != x.rank()) return y;  // The graph is full, and has said so.
    y = sinter::detail::spread_channels(y, groups, strides);
    for (int axis = 0; axis < axes; ++axis) {
      const sinter::detail::Phased& plan = plans[axis];
      const Extent outputs = x.algebra().plus(times(x.shape()[2 + axis], plan.stride), plan.excess);
      if (y.shape()[2 + axis] != outputs)
        y = slice(y, 2 + axis, plan.skip, x.algebra().plus(plan.skip, outputs));
    }
    return y;
  }
};

}  // namespace ops

/// The transpose of `conv`, for a filter [channels, outputs / groups, taps...]. A bias [outputs] may follow.
template <TransposedWindow Options = TransposedWindow{}, Operand X, Operand Filter, Operand... Biases>
constexpr auto conv_transpose(X x, Filter filter, Biases... bias) {
  return apply<ops::TransposedConvolution{Options}>(x, filter, bias...);
}

}  // namespace sinter
