#pragma once

// Resizing, an axis at a time: a gather for each tap, and a weighted sum.

#include <sinter/nn/dynamic.hpp>
#include <sinter/nn/per_axis.hpp>
#include <sinter/nn/rearrange.hpp>
#include <sinter/nn/resize_taps.hpp>

namespace sinter {

using ops::Coordinates;
using ops::Interpolation;
using ops::Rounding;

/// The options of ONNX's Resize. Give a size, a scale, or both; with both, the scale maps the coordinates.
struct Resize {
  PerAxis<> size = PerAxis<>::absent;
  PerAxis<float> scale = PerAxis<float>::absent;
  PerAxis<std::int8_t> axes = PerAxis<std::int8_t>::absent;  ///< By default, the spatial ones.
  Interpolation mode = Interpolation::nearest;
  Coordinates coordinates = Coordinates::half_pixel;
  Rounding rounding = Rounding::round_prefer_floor;
  bool antialias = false;        ///< Widens the filter when shrinking.
  bool exclude_outside = false;  ///< Drops the taps beyond the input, which otherwise repeat its edge.
  float cubic_a = -0.75F;
  // For `tf_crop_and_resize`: the region as fractions of each axis, and the value beyond the input.
  PerAxis<float> crop_start = 0;
  PerAxis<float> crop_end = 1;
  float extrapolation = 0;
};

namespace ops {

struct Resizing {
  static constexpr const char* name = "resize";
  static constexpr OpKind kind = OpKind::composite;
  Resize options;

  /// Each further operand is a vector as long as an axis is to become, and overrides `size`.
  template <std::same_as<Value>... Rulers>
    requires(sizeof...(Rulers) <= max_spatial_axes)
  constexpr Value expand(Value x, Rulers... rulers) const {
    const Shape in = x.shape();
    Shape axes = options.axes.empty() ? all_axes(in.rank).range(2, in.rank) : Shape{};
    for (int i = 0; i < options.axes.count(); ++i) axes.push(options.axes.values[i]);
    const Shape sizes{rulers.size()...};
    const char* reason = refusal(x.type(), axes, sizes);
    Resampling plans[max_spatial_axes];
    for (int i = 0; i < axes.rank && *reason == '\0'; ++i)
      reason = plan_axis(i, in[axes[i]], sizes, x.algebra(), plans[i]);
    if (*reason != '\0') return x.fail(reason);

    // The last axis is the dearest to gather along, so its turn comes when the others are at their smallest.
    for (int i = 0; i < axes.rank; ++i)
      if (shrinks(plans[i])) x = resample(x, in.index(axes[i]), plans[i]);
    Shape repeats = Shape::filled(in.rank, 1);
    for (int i = axes.rank - 1; i >= 0; --i) {
      const Extent count = whole_repeats(plans[i]);
      repeats[axes[i]] = larger(count, 1);
      if (count == 0 && !shrinks(plans[i])) x = resample(x, in.index(axes[i]), plans[i]);
    }
    x = sinter::detail::repeat_along(x, repeats, false);

    for (int i = 0; i < axes.rank && options.coordinates == Coordinates::tf_crop_and_resize; ++i) {
      const Resampling& plan = plans[i];
      if (plan.inside(0) && plan.inside(plan.outputs - 1)) continue;
      const Value inside = sinter::detail::resampling_table(x, plan, ResamplingTable::Of::inside);
      x = where(along(inside, in.index(axes[i]), in.rank), x, options.extrapolation);
    }
    return x;
  }

 private:
  constexpr const char* refusal(const TensorType& x, const Shape& axes, const Shape& sizes) const {
    if (axes.rank < 1 || axes.rank > max_spatial_axes) return "it takes 1 to 3 axes";
    if (options.size.empty() && options.scale.empty() && sizes.rank == 0) return "it needs a size or a scale";
    if (sizes.rank != 0 && sizes.rank != axes.rank) return "it needs one size for each axis";
    if (!options.size.fits(axes.rank) || !options.scale.fits(axes.rank) ||
        !options.crop_start.fits(axes.rank) || !options.crop_end.fits(axes.rank))
      return "an option's length is not the number of axes";
    if (options.mode != Interpolation::nearest && x.element != Element::f32)
      return "operands must be float32";
    bool seen[max_rank]{};
    for (int i = 0; i < axes.rank; ++i) {
      if (!x.shape.has_axis(axes[i]) || seen[x.shape.index(axes[i])])
        return "an axis is out of range or repeated";
      seen[x.shape.index(axes[i])] = true;
      const bool sound = options.scale.empty() || (options.scale[i] > 0 && options.scale[i] < 0x1p31F);
      if (!sound) return "a scale is out of range";
    }
    return "";
  }

  /// Fills in `plan` for the nth of the axes, or says why it cannot be resized.
  constexpr const char* plan_axis(int nth, Extent extent, const Shape& sizes, Algebra& algebra,
                                  Resampling& plan) const {
    using sinter::detail::in_parts;
    using sinter::detail::scale_parts;
    const float scale = options.scale.empty() ? 0 : options.scale[nth];
    const bool sized = sizes.rank > 0 || !options.size.empty();
    Extent outputs = sizes.rank > 0 ? sizes[nth] : options.size[nth];
    if (!sized && is_dynamic(extent)) {
      const Extent common = std::gcd(in_parts(scale), scale_parts);
      outputs = algebra.divide(times(extent, in_parts(scale) / common), scale_parts / common);
    } else if (!sized) {
      outputs = round_down(static_cast<float>(extent) * scale);
    }
    plan = {extent,
            outputs,
            scale,
            options.crop_start[nth],
            options.crop_end[nth],
            options.cubic_a,
            options.mode,
            options.coordinates,
            options.rounding,
            options.antialias && options.mode != Interpolation::nearest,
            options.exclude_outside ? 1 : 0};
    if (is_dynamic(extent) || is_dynamic(outputs)) {
      if (scale != 0 && in_parts(scale) == 0)
        return "the axis must be static, unless the scale is a multiple of 1/1024 up to 1024";
      if (plan.coordinates == Coordinates::tf_crop_and_resize) return "a cropped axis must be static";
      if (plan.antialias && scale == 0) return "an axis that is antialiased to a size must be static";
      if (!sized) return "";
    }
    return algebra.at_least(extent, 1) && outputs >= 1 ? "" : "an axis would be empty";
  }

  static constexpr bool shrinks(const Resampling& plan) {
    const bool known = !is_dynamic(plan.inputs) && !is_dynamic(plan.outputs);
    return known ? plan.outputs < plan.inputs : plan.scale != 0 && plan.scale < 1;
  }

  /// How often each element is repeated, if that is all that happens to the axis; else 0.
  static constexpr Extent whole_repeats(Resampling plan) {
    if (is_dynamic(plan.inputs) || is_dynamic(plan.outputs)) {
      const Extent factor = monomial(plan.outputs).coefficient / monomial(plan.inputs).coefficient;
      if (factor < 1 || times(plan.inputs, factor) != plan.outputs) return 0;
      if (plan.scale != 0 && plan.scale != static_cast<float>(factor)) return 0;
      if (plan.coordinates == Coordinates::align_corners && factor > 1) return 0;
      // Every other mapping then has the slope 1 / factor, so one length decides for all.
      plan.inputs = 3;
      plan.outputs = 3 * factor;
    }
    if (plan.outputs % plan.inputs != 0) return 0;
    const Extent count = plan.outputs / plan.inputs;
    const Extent last = plan.inputs - 1;
    if (plan.mode != Interpolation::nearest) {
      const bool same_places = plan.source(0) == 0 && plan.source(last) == static_cast<double>(last);
      return count == 1 && same_places && (plan.scale == 0 || plan.scale == 1) ? 1 : 0;
    }
    // Positions are affine in the output, so the first and the last run of repeats decide for all.
    for (const Extent input : {Extent{0}, last}) {
      if (plan.position(input * count, 0) != input || plan.position(((input + 1) * count) - 1, 0) != input)
        return 0;
    }
    return count;
  }

  /// Shapes a table so that its last axis lies along `axis` of a tensor of this rank.
  static constexpr Value along(Value values, int axis, int rank) {
    return reshape(values, values.shape() + Shape::filled(rank - 1 - axis, 1));
  }

  static constexpr Value resample(Value x, int axis, const Resampling& plan) {
    const auto [indices, weights] = sinter::detail::taps_of(x, plan);
    const auto row = [&](Value rows, Extent tap) {
      return reshape(slice(rows, 0, tap, tap + 1), {plan.outputs});
    };
    if (plan.mode == Interpolation::nearest) return apply(Gather{axis}, x, row(indices, 0));

    constexpr Extent most_separate_taps = 4;
    if (plan.taps() > most_separate_taps) {
      const Value read = apply(Gather{axis}, x, indices);
      return reshape(apply(Sum{{axis}}, read * along(weights, axis, x.rank())),
                     x.shape().with(axis, plan.outputs));
    }
    Value total;
    for (Extent tap = 0; tap < plan.taps(); ++tap) {
      const Value read = apply(Gather{axis}, x, row(indices, tap));
      const Value term = read * along(row(weights, tap), axis, x.rank());
      total = tap == 0 ? term : total + term;
    }
    return total;
  }
};

}  // namespace ops

/// `resize<Resize{.scale = 2, .mode = Interpolation::linear}>(x)`.
template <Resize Options, Operand X>
constexpr auto resize(X x) {
  return apply<ops::Resizing{Options}>(x);
}

/// To sizes that may be dynamic, one for each axis: `resize(x, shape_of<2>(skip), shape_of<3>(skip))`.
template <Resize Options = Resize{}, Expression X, SizeOperand... Sizes>
  requires(sizeof...(Sizes) > 0)
constexpr auto resize(X x, Sizes... sizes) {
  return apply<ops::Resizing{Options}>(x, count_to<std::int64_t>(sizes)...);
}

}  // namespace sinter
