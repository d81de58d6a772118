#pragma once

// Pooling over 1 to 3 spatial axes of [batch, channels, spatial...].

#include <sinter/nn/indexing.hpp>
#include <sinter/nn/per_axis.hpp>
#include <sinter/nn/reductions.hpp>

namespace sinter {

/// A pool's window, and how it moves.
struct Pooling {
  PerAxis<> size = 1;
  PerAxis<> stride = 1;
  PerAxis<> pad = 0;                      ///< At both ends of each axis, or `same`.
  PerAxis<> pad_end = PerAxis<>::absent;  ///< At the end of each axis, if not `pad`.
  PerAxis<> dilation = 1;
  std::int32_t ceil_mode = 0;          ///< If true, keeps a last window that runs past the padding.
  std::int32_t count_include_pad = 0;  ///< If true, an average counts padding as zeros.
};

/// How `max_pool_indices` numbers the positions within one channel.
enum class StorageOrder : std::int32_t { row_major, column_major };

namespace detail {

/// A pool's options, resolved against its input.
struct PoolPlan {
  const char* refusal = "";
  Shape extents;
  Shape taps;
  Sweeps sweeps;
  Shape overhang;  ///< The part of each sweep's `after` that only `ceil_mode` asked for.

  constexpr PoolPlan(const Pooling& options, const Shape& x) : refusal(window_refusal(options, x)) {
    if (*refusal == '\0' && !options.size.fits(x.rank - 2))
      refusal = "an option's length is not the number of spatial axes";
    for (int axis = 0; axis < x.rank - 2 && *refusal == '\0'; ++axis) add_axis(options, axis, x[2 + axis]);
  }

 private:
  /// Pads the end for a last window that is not whole, unless it would start in the padding.
  constexpr void keep_last_window(ops::Sweep& sweep, Extent extent, Extent size) {
    const Extent span = sweep.span(size);
    if (is_dynamic(extent)) {
      if (sweep.after >= span) refusal = "with ceil_mode, an axis padded by a whole window must be static";
      sweep.after = static_cast<std::int32_t>(smaller(sweep.after + sweep.stride, span) - 1);
      return;
    }
    const Extent slack = extent + sweep.before + sweep.after - span;
    if (slack <= -sweep.stride) return;
    Extent last = round_up(slack, sweep.stride) - sweep.before;
    if (last >= extent && slack > 0) last -= sweep.stride;
    sweep.after = static_cast<std::int32_t>(larger(last + span - extent, 0));
  }

  constexpr void add_axis(const Pooling& options, int axis, Extent extent) {
    const Extent size = options.size[axis];
    if (is_too_long(options, axis, size)) {
      refusal = window_too_long;
      return;
    }
    ops::Sweep sweep = sweep_of(options, axis, extent, size);
    const Extent padded_end = sweep.after;
    if (size < 1 || !sweep.valid()) refusal = "bad size, stride, dilation or pad";
    if (start_varies(options, axis, extent, size))
      refusal = "an axis with this stride and `same` padding must be static";
    if (options.ceil_mode != 0 && options.pad[axis] < same_lower) keep_last_window(sweep, extent, size);
    if (*refusal == '\0' && !is_dynamic(extent) && !sweep.fits(extent, size))
      refusal = "the window exceeds the input";
    extents.push(extent);
    taps.push(size);
    sweeps.push(sweep);
    overhang.push(larger(sweep.after - padded_end, 0));
  }
};

template <class Pool>
constexpr Value pool(Value x, const Sweeps& sweeps, const Shape& taps) {
  const auto tap = [&](int axis) { return static_cast<std::int32_t>(taps[axis]); };
  if (sweeps.size() == 2) return apply(Pool{{sweeps[0], sweeps[1]}, {tap(0), tap(1)}}, x);
  if (sweeps.size() == 1) return squeeze<2>(apply(Pool{{{}, sweeps[0]}, {1, tap(0)}}, unsqueeze<2>(x)));
  // A box is separable: pool each plane, and then across the planes.
  const Shape in = x.shape();
  x = reshape(transpose(x, {0, 2, 1, 3, 4}), {times(in[0], in[2]), in[1], in[3], in[4]});
  x = apply(Pool{{sweeps[1], sweeps[2]}, {tap(1), tap(2)}}, x);
  const Shape plane{x.shape()[-2], x.shape()[-1]};
  x = transpose(reshape(x, {in[0], in[2], in[1], plane.size()}), {0, 2, 1, 3});
  x = apply(Pool{{sweeps[0], {}}, {tap(0), 1}}, x);
  return reshape(x, Shape{in[0], in[1], x.shape()[2]} + plane);
}

}  // namespace detail

namespace ops {

struct MaxPooling {
  static constexpr const char* name = "max_pool";
  static constexpr OpKind kind = OpKind::composite;
  Pooling options;

  constexpr Value expand(Value x) const {
    const sinter::detail::PoolPlan plan(options, x.shape());
    return *plan.refusal != '\0' ? x.fail(plan.refusal)
                                 : sinter::detail::pool<MaxPool>(x, plan.sweeps, plan.taps);
  }
};

struct AveragePooling {
  static constexpr const char* name = "average_pool";
  static constexpr OpKind kind = OpKind::composite;
  Pooling options;

  constexpr Value expand(Value x) const {
    sinter::detail::PoolPlan plan(options, x.shape());
    if (*plan.refusal != '\0') return x.fail(plan.refusal);
    const Value totals = sinter::detail::pool<SumPool>(x, plan.sweeps, plan.taps);

    // The divisors are the same pool over ones, which cover whatever counts.
    bool uniform = true;
    for (int axis = 0; axis < plan.sweeps.size(); ++axis) {
      Sweep& sweep = plan.sweeps[axis];
      if (options.count_include_pad != 0) {
        plan.extents[axis] =
            x.algebra().plus(plan.extents[axis], sweep.before + sweep.after - plan.overhang[axis]);
        sweep = {sweep.stride, sweep.dilation, 0, static_cast<std::int32_t>(plan.overhang[axis])};
      }
      uniform = uniform && sweep.before == 0 && sweep.after == 0;
    }
    if (uniform) return totals * (1 / static_cast<double>(plan.taps.size()));
    const Value ones = broadcast(literal(x, 1, Element::f32), Shape{1, 1} + plan.extents);
    return totals * reciprocal(maximum(sinter::detail::pool<SumPool>(ones, plan.sweeps, plan.taps), 1));
  }
};

struct MaxPoolIndices {
  static constexpr const char* name = "max_pool_indices";
  static constexpr OpKind kind = OpKind::composite;
  Pooling options;
  StorageOrder order = StorageOrder::row_major;

  constexpr Value expand(Value x) const {
    const sinter::detail::PoolPlan plan(options, x.shape());
    if (*plan.refusal != '\0') return x.fail(plan.refusal);
    const Shape planes = x.shape().range(0, 2);
    const Extent area = plan.extents.size();
    const Value windows =
        gather<2>(reshape(x, planes + Shape{area}), positions(x, plan, StorageOrder::row_major));
    const Value numbers = broadcast(positions(x, plan, order), windows.shape());
    const Value found = squeeze<-1>(gather_elements<-1>(numbers, argmax<-1>(windows, keepdims)));
    return found + reshape(iota(x, planes.size()) * size_value(x, area),
                           planes + Shape::filled(plan.extents.rank, 1));
  }

 private:
  /// Where in its channel each tap reads, as [outputs..., taps]. A tap in the padding repeats the first real
  /// one.
  static constexpr Value positions(Value x, const sinter::detail::PoolPlan& plan, StorageOrder numbering) {
    const int axes = plan.extents.rank;
    Shape outputs;
    Value total;
    for (int axis = 0; axis < axes; ++axis) {
      const Sweep& sweep = plan.sweeps[axis];
      const Extent extent = plan.extents[axis];
      const auto along = [&](int at, Extent count) {
        return reshape(iota(x, count), Shape::filled(2 * axes, 1).with(at, count));
      };
      outputs.push(sinter::detail::windows_in(extent, sweep, plan.taps[axis], x.algebra()));
      const Value start = (along(axis, outputs[axis]) * sweep.stride) - sweep.before;
      const Value source = start + (along(axes + axis, plan.taps[axis]) * sweep.dilation);
      const Value last = size_value(x, x.algebra().minus(extent, 1));
      const Value first = minimum(maximum(start, mod(start, sweep.dilation)), last);
      const Shape faster = numbering == StorageOrder::row_major ? plan.extents.range(axis + 1, axes)
                                                                : plan.extents.range(0, axis);
      const Value term = where(source >= 0 && source <= last, source, first) * size_value(x, faster.size());
      total = axis == 0 ? term : total + term;
    }
    return reshape(total, outputs + Shape{plan.taps.size()});
  }
};

/// Reduces every spatial axis to extent 1.
template <class Over>
struct GlobalPool {
  static constexpr const char* name = Over::how == Reduction::max ? "global_max_pool" : "global_average_pool";
  static constexpr OpKind kind = OpKind::composite;

  static constexpr Value expand(Value x) {
    if (x.rank() < 3) return x.fail("the input needs a spatial axis after [batch, channels]");
    return apply(Over{all_axes(x.rank()).range(2, x.rank())}, x);
  }
};

using GlobalMaxPool = GlobalPool<ReduceMax>;
using GlobalAveragePool = GlobalPool<Mean>;

}  // namespace ops

template <Pooling Options, Operand X>
constexpr auto max_pool(X x) {
  return apply<ops::MaxPooling{Options}>(x);
}

/// Where each of `max_pool`'s results lies in the flattened x; the first such place, if there are several.
template <Pooling Options, StorageOrder Order = StorageOrder::row_major, Operand X>
constexpr auto max_pool_indices(X x) {
  return apply<ops::MaxPoolIndices{Options, Order}>(x);
}

template <Pooling Options, Operand X>
constexpr auto average_pool(X x) {
  return apply<ops::AveragePooling{Options}>(x);
}

template <Operand X>
constexpr auto global_max_pool(X x) {
  return apply<ops::GlobalMaxPool{}>(x);
}

template <Operand X>
constexpr auto global_average_pool(X x) {
  return apply<ops::GlobalAveragePool{}>(x);
}

}  // namespace sinter
