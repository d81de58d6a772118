#pragma once

// Ops that slide a window over the last two axes of a [batch, channels, height, width] tensor.

#include <sinter/ops/reduce.hpp>

namespace sinter::ops {

/// How a window moves along one axis.
struct Sweep {
  static constexpr Extent longest = Extent{1} << 28U;  ///< Sums of a few such numbers fit in 32 bits.

  std::int32_t stride = 1;
  std::int32_t dilation = 1;
  std::int32_t before = 0;  ///< Padding at the start of the axis.
  std::int32_t after = 0;

  constexpr bool valid() const { return stride > 0 && dilation > 0 && before >= 0 && after >= 0; }
  constexpr Extent span(Extent taps) const { return ((taps - 1) * dilation) + 1; }
  constexpr bool fits(Extent extent, Extent taps) const { return extent + before + after >= span(taps); }
  constexpr Extent outputs(Extent extent, Extent taps) const {
    return ((extent + before + after - span(taps)) / stride) + 1;
  }

  /// Where a tap reads; it may be in the padding.
  constexpr Extent source(Extent output, Extent tap) const {
    return (output * stride) + (tap * dilation) - before;
  }

  friend constexpr bool operator==(const Sweep&, const Sweep&) = default;
};

namespace detail {

constexpr Inferred infer_window(const TensorType& x, Extent channels, const Sweep (&sweeps)[2],
                                const Shape& taps, Algebra& algebra) {
  if (x.element != Element::f32) return "operands must be float32";
  if (is_dynamic(channels) || is_dynamic(x.shape[1]) || !taps.is_static())
    return "channels and windows must be static";
  Shape shape{x.shape[0], channels};
  for (int i = 0; i < 2; ++i) {
    if (!sweeps[i].valid() || taps[i] < 1) return "bad size, stride, dilation or pad";
    const Extent extent = x.shape[2 + i];
    if (!is_dynamic(extent) && !sweeps[i].fits(extent, taps[i])) return "the window exceeds the input";
    // A dynamic extent may fall short by up to a stride, which gives no outputs: a stream's empty block.
    const Extent shortest = sweeps[i].span(taps[i]) - sweeps[i].before - sweeps[i].after - sweeps[i].stride;
    if (shortest > 0) algebra.at_least(extent, shortest);
    shape.push(algebra.divide(algebra.minus(extent, shortest), sweeps[i].stride));
  }
  return {Element::f32, shape};
}

/// Calls `visit(output position, input position)` in one plane, for each output where the tap is no padding.
template <class Visit>
void for_each_tap_use(const Shape& in, const Shape& out, const Sweep (&sweeps)[2], const Shape& tap,
                      Visit visit) {
  for (Extent row = 0; row < out[2]; ++row) {
    const Extent y = sweeps[0].source(row, tap[-2]);
    if (y < 0 || y >= in[2]) continue;
    for (Extent column = 0; column < out[3]; ++column) {
      const Extent x = sweeps[1].source(column, tap[-1]);
      if (x >= 0 && x < in[3]) visit((row * out.dims[3]) + column, (y * in.dims[3]) + x);
    }
  }
}

}  // namespace detail

/// Convolution with a filter [outputs, channels / groups, height, width] and zero padding.
struct Conv {
  static constexpr const char* name = "conv";
  static constexpr OpKind kind = OpKind::conv;

  Sweep sweeps[2]{};
  std::int32_t groups = 1;

  constexpr Inferred infer(const Types& in, Algebra& algebra) const {
    const Shape& x = in[0].shape;
    const Shape& w = in[1].shape;
    if (x.rank != 4 || w.rank != 4) return "operands need four axes";
    if (in[1].element != Element::f32) return "operands must be float32";
    if (!w.is_static()) return "the filter must be static";
    if (groups < 1 || w[0] % groups != 0) return "groups must divide the filters";
    if (x[1] != w[1] * groups) return "channel counts differ";
    return detail::infer_window(in[0], w[0], sweeps, w.range(2, 4), algebra);
  }

  void evaluate(const Tensors& in, Tensor& out) const {
    const Strided<const double> x = in[0]->strided<double>();
    const Strided<const double> w = in[1]->strided<double>();
    const Strided<double> y = out.strided<double>();
    for (Extent image = 0; image < x.shape[0]; ++image) {
      for_each_index(w.shape, [&](const Shape& tap) {
        const Extent channel = (tap[0] / (w.shape[0] / groups) * w.shape[1]) + tap[1];
        const double* from = x.data + x.layout.at({image, channel});
        double* to = y.data + y.layout.at({image, tap[0]});
        const double factor = w[tap];
        detail::for_each_tap_use(x.shape, y.shape, sweeps, tap,
                                 [&](Extent o, Extent i) { to[o] += factor * from[i]; });
      });
    }
  }
};

/// The maximum or the sum of each window. Padding takes no part.
template <Reduction How>
struct Pool {
  static constexpr const char* name = How == Reduction::max ? "max_pool" : "sum_pool";
  static constexpr OpKind kind = OpKind::pool;
  static constexpr Reduction how = How;

  Sweep sweeps[2]{};
  std::int32_t taps[2]{1, 1};

  constexpr Inferred infer(const Types& in, Algebra& algebra) const {
    if (in[0].shape.rank != 4) return "the operand needs four axes";
    return detail::infer_window(in[0], in[0].shape[1], sweeps, {taps[0], taps[1]}, algebra);
  }

  void evaluate(const Tensors& in, Tensor& out) const {
    out.reals.assign(out.reals.size(), Reduce<How>::template identity<double>());
    const Strided<const double> x = in[0]->strided<double>();
    const Strided<double> y = out.strided<double>();
    for_each_index({x.shape[0], x.shape[1], taps[0], taps[1]}, [&](const Shape& tap) {
      const double* from = x.data + x.layout.at(tap.range(0, 2));
      double* to = y.data + y.layout.at(tap.range(0, 2));
      detail::for_each_tap_use(x.shape, y.shape, sweeps, tap, [&](Extent o, Extent i) {
        to[o] = typename Reduce<How>::Combine{}(to[o], from[i]);
      });
    });
  }
};

using MaxPool = Pool<Reduction::max>;
using SumPool = Pool<Reduction::sum>;

}  // namespace sinter::ops
