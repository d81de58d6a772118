#pragma once

// Convolution over 1 to 3 spatial axes, all by way of the 2-D op.

#include <sinter/nn/pad.hpp>
#include <sinter/nn/per_axis.hpp>

namespace sinter {

/// How a filter moves over its input.
struct Window {
  PerAxis<> stride = 1;
  PerAxis<> pad = 0;                      ///< Zeros at both ends of each axis, or `same`.
  PerAxis<> pad_end = PerAxis<>::absent;  ///< At the end of each axis, if not `pad`.
  PerAxis<> dilation = 1;
  std::int32_t groups = 1;
};

namespace detail {

/// A sum of 2-D convolutions, one for each plane of the filter, with the input's planes as their batch.
constexpr Value convolve_volume(Value x, Value filter, const Sweeps& sweeps, std::int32_t groups) {
  const ops::Sweep& deep = sweeps[0];
  const Shape in = x.shape();
  const Shape taps = filter.shape();
  if (!deep.valid() || taps[2] < 1) return x.fail("bad size, stride, dilation or pad");
  if (!is_dynamic(in[2]) && !deep.fits(in[2], taps[2])) return x.fail("the window exceeds the input");
  const Extent depth = windows_in(in[2], deep, taps[2], x.algebra());
  const Value planes = transpose(pad(x, 2, deep.before, deep.after), {0, 2, 1, 3, 4});
  Value total;
  for (Extent tap = 0; tap < taps[2]; ++tap) {
    const Extent first = tap * deep.dilation;
    const Extent past = x.algebra().plus(times(depth, deep.stride), first + 1 - deep.stride);
    const Value read = slice(planes, 1, first, past, deep.stride);
    const Value term = apply(ops::Conv{{sweeps[1], sweeps[2]}, groups},
                             reshape(read, {times(in[0], depth), in[1], in[3], in[4]}),
                             reshape(slice(filter, 2, tap, tap + 1), {taps[0], taps[1], taps[3], taps[4]}));
    total = tap == 0 ? term : total + term;
  }
  return transpose(reshape(total, {in[0], depth, taps[0], total.shape()[-2], total.shape()[-1]}),
                   {0, 2, 1, 3, 4});
}

/// x is [batch, channels, spatial...] with one sweep for each spatial axis. `bias` may be a null Value.
constexpr Value convolve(Value x, Value filter, Value bias, const Sweeps& sweeps, std::int32_t groups) {
  const auto biased = [&](Value y) {
    return bias.graph == nullptr ? y : y + reshape(bias, per_channel(bias.size(), y.rank()));
  };
  if (sweeps.size() == 3) return biased(convolve_volume(x, filter, sweeps, groups));
  if (sweeps.size() == 2) return biased(apply(ops::Conv{{sweeps[0], sweeps[1]}, groups}, x, filter));
  return squeeze<2>(biased(apply(ops::Conv{{{}, sweeps[0]}, groups}, unsqueeze<2>(x), unsqueeze<2>(filter))));
}

}  // namespace detail

namespace ops {

struct Convolution {
  static constexpr const char* name = "conv";
  static constexpr OpKind kind = OpKind::composite;
  Window window;

  constexpr Value expand(Value x, Value filter) const { return with_bias(x, filter, {}); }

  constexpr Value expand(Value x, Value filter, Value bias) const {
    if (bias.shape() != Shape{filter.shape()[0]}) return x.fail("the bias needs one element for each filter");
    return with_bias(x, filter, bias);
  }

 private:
  /// A kernel's own padding is static, so leading zeros whose number depends on the length are written out.
  constexpr Value padded_by_length(Value x, int axis, const Sweep& sweep, Extent taps) const {
    Algebra& algebra = x.algebra();
    const Extent total = sinter::detail::same_padding(sweep, x.shape()[axis], taps, algebra);
    // At stride 2 the total has only two values. Taking off the end's share then needs far fewer formulas.
    const Extent before = sweep.stride == 2
                              ? algebra.minus(total, sweep.after)
                              : algebra.divide(algebra.plus(total, window.pad[axis - 2] == same ? 0 : 1), 2);
    return concat(broadcast(literal(x, 0, x.element()), x.shape().with(axis, before)), x, axis);
  }

  constexpr Value with_bias(Value x, Value filter, Value bias) const {
    const char* refusal = sinter::detail::window_refusal(window, x.shape());
    if (*refusal != '\0') return x.fail(refusal);
    if (filter.rank() != x.rank()) return x.fail("the filter's rank is not the input's");
    if (!filter.shape().is_static()) return x.fail("the filter must be static");
    sinter::detail::Sweeps sweeps;
    for (int axis = 2; axis < x.rank(); ++axis) {
      const Extent taps = filter.shape()[axis];
      if (sinter::detail::is_too_long(window, axis - 2, taps)) return x.fail(sinter::detail::window_too_long);
      Sweep sweep = sinter::detail::sweep_of(window, axis - 2, x.shape()[axis], taps);
      if (sinter::detail::start_varies(window, axis - 2, x.shape()[axis], taps)) {
        x = padded_by_length(x, axis, sweep, taps);
        sweep.before = 0;
      }
      sweeps.push(sweep);
    }
    return sinter::detail::convolve(x, filter, bias, sweeps, window.groups);
  }
};

}  // namespace ops

/// Convolves x [batch, channels, spatial...] with a filter [outputs, channels / groups, taps...]. A bias
/// [outputs] may follow.
template <Window Options = Window{}, Operand X, Operand Filter, Operand... Biases>
constexpr auto conv(X x, Filter filter, Biases... bias) {
  return apply<ops::Convolution{Options}>(x, filter, bias...);
}

}  // namespace sinter
