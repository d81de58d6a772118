#pragma once

// Transposed convolution, as an ordinary one. Output `q · stride + r` meets only the taps `r, r + stride,
// ...`, so each phase r is a convolution of the input as it is, with a filter of its own. The phases are
// computed as channels and then spread into space. Phases that meet different numbers of taps are separate
// convolutions, since a zero in place of a tap would spread an infinity. All work on the filter is done at
// load.

#include <sinter/nn/conv.hpp>

namespace sinter::detail {

/// Puts `spacing - 1` zeros after each element along an axis.
constexpr Value space_out(Value x, int axis, Extent spacing) {
  const Value spaced = pad(apply(ops::Unsqueeze{{axis + 1}}, x), axis + 1, 0, spacing - 1);
  return reshape(spaced, x.shape().with(axis, times(x.shape()[axis], spacing)));
}

constexpr Value dilate(Value filter, int axis, Extent dilation) {
  if (dilation == 1 || filter.shape()[axis] == 1) return filter;
  return slice(space_out(filter, axis, dilation), axis, 0, 1 - dilation);
}

/// Turns [groups, outputs, inputs, taps...] into [groups, phases · outputs, inputs, taps...], where `axis`
/// keeps every phases-th tap.
constexpr Value split_phases(Value filter, int axis, Extent phases) {
  if (phases == 1) return filter;
  const Shape shape = filter.shape().with(axis, filter.shape()[axis] / phases);
  const Shape split = shape.range(0, axis + 1) + Shape{phases} + shape.range(axis + 1, shape.rank);
  const Shape axes = all_axes(split.rank);
  const Shape order = Shape{0, axis + 1} + axes.range(1, axis + 1) + axes.range(axis + 2, axes.rank);
  return reshape(transpose(reshape(filter, split), order), shape.with(1, phases * shape[1]));
}

/// Which of the flipped taps a phase really has.
struct PhaseTaps {
  Extent first = 0;
  Extent count = 0;
  Extent step = 1;

  constexpr Extent last() const { return first + ((count - 1) * step); }
  constexpr bool operator==(const PhaseTaps&) const = default;
};

/// One axis of a transposed convolution, restated for the convolution that computes its phases.
struct Phased {
  Extent excess = 0;  ///< Of the outputs over stride · inputs.
  Extent taps = 0;    ///< Of one phase.
  Extent shift = 0;   ///< Zeros before the filter's first tap.
  Extent skip = 0;    ///< Outputs that the convolution makes before the first wanted one.
  ops::Sweep sweep;
  Extent stride = 1;
  Extent span = 1;      ///< Of the given filter.
  Extent dilation = 1;  ///< Likewise.

  constexpr Phased() = default;

  constexpr Phased(const ops::Sweep& given, Extent given_taps, Extent output_pad)
      : stride(given.stride), span(given.span(given_taps)), dilation(given.dilation) {
    excess = span - stride + output_pad - given.before - given.after;
    taps = stride == 1 ? given_taps : ceil_div(span, stride);
    sweep.dilation = stride == 1 ? given.dilation : 1;
    // If the filter has room, a shift makes the first output the first phase, so that nothing is cut off.
    shift = ((-given.before % stride) + stride) % stride;
    if (given.before > 0 && stride > 1 && span + shift > taps * stride) shift = 0;
    if (stride > 1) taps = ceil_div(span + shift, stride);
    const Extent first = given.before + shift;
    const Extent reach = sweep.span(taps) - 1;
    sweep.before = static_cast<std::int32_t>(larger(reach - (first / stride), 0));
    skip = first - ((reach - sweep.before) * stride);
    sweep.after = static_cast<std::int32_t>(
        larger(floor_divide(skip + excess + stride - 1, stride) + reach - sweep.before, 0));
  }

  constexpr PhaseTaps taps_of(Extent phase) const {
    if (stride == 1) return {0, taps, 1};
    PhaseTaps found;
    for (Extent tap = 0; tap < taps; ++tap) {
      const Extent place = ((taps - 1 - tap) * stride) + phase - shift;
      if (place < 0 || place >= span || place % dilation != 0) continue;
      if (found.count == 0) found.first = tap;
      if (++found.count == 2) found.step = tap - found.first;
    }
    return found;
  }

  /// The first later phase that has other taps, or else the stride.
  constexpr Extent end_of_like(Extent phase) const {
    const PhaseTaps own = taps_of(phase);
    Extent end = phase + 1;
    while (end < stride && taps_of(end) == own) ++end;
    return end;
  }

  constexpr Extent unlike_ranges() const {
    Extent count = 0;
    for (Extent phase = 0; phase < stride; phase = end_of_like(phase)) ++count;
    return count;
  }

  /// The filter [groups, outputs, inputs, taps...] with one axis split into phases and flipped.
  constexpr Value rearranged(Value filter, int axis) const {
    if (stride > 1) {
      filter = dilate(filter, axis, dilation);
      filter = pad(filter, axis, shift, (taps * stride) - shift - filter.shape()[axis]);
      filter = split_phases(filter, axis, stride);
    }
    return taps == 1 ? filter : flip(filter, axis);
  }
};

/// Convolves x once for each combination of ranges of like phases, and joins the results' channels.
class PhaseJoiner {
 public:
  constexpr PhaseJoiner(Value x, Value bias, const Phased* plans, Extent groups, Extent outputs)
      : x_(x), bias_(bias), plans_(plans), groups_(groups), outputs_(outputs) {
    for (int axis = 0; axis < x.rank() - 2; ++axis) {
      const ops::Sweep& sweep = plans[axis].sweep;
      space_.push(x.algebra().plus(x.shape()[2 + axis],
                                   sweep.before + sweep.after + 1 - sweep.span(plans[axis].taps)));
      phases_.push(plans[axis].stride);
    }
  }

  /// The chosen phases along the spatial axes before `axis`, and all of them along the rest. The filter is
  /// [groups, phases... · outputs, inputs, taps...], and the result [batch, groups · phases... · outputs,
  /// ...].
  constexpr Value joined(Value filter, int axis = 0) {
    if (axis == phases_.rank) return convolved(filter);
    const Phased& plan = plans_[axis];
    const Extent outer = groups_ * phases_.range(0, axis).size();
    const Extent inner = phases_.range(axis + 1, phases_.rank).size() * outputs_;
    const Shape rest = filter.shape().range(2, filter.rank());
    Value whole;
    for (Extent phase = 0; phase < plan.stride; phase += phases_[axis]) {
      const PhaseTaps& taps = taps_[axis] = plan.taps_of(phase);
      const Extent count = phases_[axis] = plan.end_of_like(phase) - phase;
      if (count == plan.stride) return joined(chosen_taps(filter, axis), axis + 1);
      const Shape shape = Shape{x_.shape()[0], outer, count * inner} + space_;
      Value part;
      if (taps.count == 0) {
        const Value bias =
            bias_.graph == nullptr
                ? literal(x_, 0, x_.element())
                : reshape(spread_bias(), Shape{outer, count * inner} + Shape::filled(space_.rank, 1));
        part = broadcast(bias, shape);
      } else {
        const Value own = slice(reshape(filter, Shape{outer, plan.stride * inner} + rest), 1, phase * inner,
                                (phase + count) * inner);
        part = reshape(joined(chosen_taps(own, axis), axis + 1), shape);
      }
      whole = phase == 0 ? part : concat(whole, part, 2);
    }
    phases_[axis] = plan.stride;
    return reshape(whole, Shape{x_.shape()[0], channels()} + space_);
  }

 private:
  static constexpr Value cut(Value x, int axis, Extent start, Extent stop, Extent step = 1) {
    return start == 0 && stop == x.shape()[axis] && step == 1 ? x : slice(x, axis, start, stop, step);
  }

  constexpr Value chosen_taps(Value filter, int axis) const {
    return cut(filter, 3 + axis, taps_[axis].first, taps_[axis].last() + 1, taps_[axis].step);
  }

  constexpr Extent channels() const { return groups_ * phases_.size() * outputs_; }

  /// One for each channel of the chosen phases.
  constexpr Value spread_bias() const {
    if (bias_.graph == nullptr || phases_.size() == 1) return bias_;
    return reshape(broadcast(reshape(bias_, {groups_, 1, outputs_}), {groups_, phases_.size(), outputs_}),
                   {channels()});
  }

  constexpr Value convolved(Value filter) const {
    Sweeps sweeps;
    Shape surplus;  // Outputs before the first wanted one.
    for (int axis = 0; axis < phases_.rank; ++axis) {
      ops::Sweep sweep = plans_[axis].sweep;
      const PhaseTaps& taps = taps_[axis];
      surplus.push(larger(taps.first - sweep.before, 0));
      sweep.before = static_cast<std::int32_t>(larger(sweep.before - taps.first, 0));
      sweep.after = static_cast<std::int32_t>(larger(sweep.after - (plans_[axis].taps - 1 - taps.last()), 0));
      sweep.dilation *= static_cast<std::int32_t>(taps.step);
      sweeps.push(sweep);
    }
    filter = reshape(filter, Shape{channels()} + filter.shape().range(2, filter.rank()));
    Value y = convolve(x_, filter, spread_bias(), sweeps, static_cast<std::int32_t>(groups_));
    for (int axis = 0; axis < phases_.rank; ++axis)
      y = cut(y, 2 + axis, surplus[axis], x_.algebra().plus(space_[axis], surplus[axis]));
    return y;
  }

  Value x_;
  Value bias_;
  const Phased* plans_;
  Extent groups_;
  Extent outputs_;  // Of one group.
  Shape space_;     // The spatial extents of one phase.
  Shape phases_;    // How many are chosen along each axis.
  PhaseTaps taps_[max_spatial_axes];
};

}  // namespace sinter::detail
