#pragma once

// Where each output of a resized axis reads, and with what weights. The tables are leaves, computed at load.

#include <algorithm>
#include <cmath>

#include <sinter/ops/op.hpp>

namespace sinter::ops {

enum class Interpolation : std::uint8_t { nearest, linear, cubic };

/// How an output's position maps into the input. The names and formulas are ONNX's.
enum class Coordinates : std::uint8_t {
  half_pixel,
  half_pixel_symmetric,
  pytorch_half_pixel,
  align_corners,
  asymmetric,
  tf_half_pixel_for_nn,
  tf_crop_and_resize,
};

/// Which element is the nearest.
enum class Rounding : std::uint8_t { round_prefer_floor, round_prefer_ceil, floor, ceil };

/// A position or an extent. One beyond any tensor, or NaN, gives a number that is as far out but safe to add
/// to.
constexpr Extent round_down(double x) {
  constexpr double bound = 0x1p56;
  const double held = x > bound ? bound : x > -bound ? x : -bound;
  const auto whole = static_cast<Extent>(held);
  return static_cast<double>(whole) > held ? whole - 1 : whole;
}

/// The resizing of one axis.
struct Resampling {
  Extent inputs = 1;
  Extent outputs = 1;
  float scale = 0;  ///< 0 stands for exactly outputs / inputs.
  float crop_start = 0;
  float crop_end = 1;
  float cubic_a = 0;
  Interpolation mode = Interpolation::nearest;
  Coordinates coordinates = Coordinates::half_pixel;
  Rounding rounding = Rounding::round_prefer_floor;
  bool antialias = false;
  std::int32_t exclude_outside = 0;

  /// The position in the input that an output stands for.
  constexpr double source(Extent output) const {
    const auto at = static_cast<double>(output);
    const auto last = static_cast<double>(inputs - 1);
    const auto gaps = static_cast<double>(outputs - 1);
    switch (coordinates) {
      case Coordinates::half_pixel: return unscaled(at + 0.5) - 0.5;
      case Coordinates::half_pixel_symmetric: return (last / 2) + unscaled(at - (gaps / 2));
      case Coordinates::pytorch_half_pixel: return outputs > 1 ? unscaled(at + 0.5) - 0.5 : 0;
      case Coordinates::align_corners: return outputs > 1 ? at * last / gaps : 0;
      case Coordinates::asymmetric: return unscaled(at);
      case Coordinates::tf_half_pixel_for_nn: return unscaled(at + 0.5);
      default:
        return (crop_start + ((double{crop_end} - crop_start) * (outputs > 1 ? at / gaps : 0.5))) * last;
    }
  }

  /// Whether an output reads the input at all. Only a crop can reach beyond it.
  constexpr bool inside(Extent output) const {
    const double at = snapped(source(output));
    return coordinates != Coordinates::tf_crop_and_resize ||
           (at >= 0 && at <= static_cast<double>(inputs - 1));
  }

  /// How much wider antialiasing makes the filter.
  constexpr double stretch() const { return antialias ? std::max(unscaled(1), 1.0) : 1; }

  constexpr Extent taps() const { return mode == Interpolation::nearest ? 1 : 2 * reach(); }

  /// The element that a tap reads, before it is clamped to the input.
  constexpr Extent position(Extent output, Extent tap) const {
    if (mode != Interpolation::nearest) return round_down(source(output)) + 1 - reach() + tap;
    const double at = snapped(source(output));
    switch (rounding) {
      case Rounding::round_prefer_floor: return -round_down(0.5 - at);
      case Rounding::round_prefer_ceil: return round_down(at + 0.5);
      case Rounding::floor: return round_down(at);
      default: return -round_down(-at);
    }
  }

  constexpr Extent index(Extent output, Extent tap) const {
    return smaller(larger(position(output, tap), 0), inputs - 1);
  }

  /// A tap's weight, before an output's weights are scaled to add up to 1.
  double weight(Extent output, Extent tap) const {
    const Extent at = position(output, tap);
    if (exclude_outside != 0 && (at < 0 || at >= inputs)) return 0;
    const double distance = std::abs(static_cast<double>(at) - source(output)) / stretch();
    if (mode == Interpolation::linear) return std::max(1 - distance, 0.0);
    // Keys' cubic, factored at its roots.
    if (distance <= 1) return (distance - 1) * (((((cubic_a + 2.0) * distance) - 1) * distance) - 1);
    return distance < 2 ? cubic_a * (distance - 1) * (distance - 2) * (distance - 2) : 0;
  }

 private:
  constexpr double unscaled(double length) const {
    return scale != 0 ? length / scale : length * static_cast<double>(inputs) / static_cast<double>(outputs);
  }

  /// The taps on each side.
  constexpr Extent reach() const { return -round_down(-stretch() * (mode == Interpolation::cubic ? 2 : 1)); }

  /// Scales and crops are floats, so a position that is whole but for their rounding counts as whole.
  static constexpr double snapped(double at) { return static_cast<float>(at); }
};

/// One of the tables of a Resampling.
struct ResamplingTable {
  static constexpr const char* name = "resampling_table";
  static constexpr OpKind kind = OpKind::leaf;

  enum class Of : Extent {
    indices,  ///< int64 [taps, outputs]
    weights,  ///< float32 [taps, outputs]
    inside,   ///< bool [outputs]
  };

  Resampling axis;
  Of what = Of::indices;

  constexpr Inferred infer(const Types& /*in*/) const {
    if (what == Of::inside) return {Element::boolean, {axis.outputs}};
    return {what == Of::indices ? Element::i64 : Element::f32, {axis.taps(), axis.outputs}};
  }

  void evaluate(const Tensors& /*in*/, Tensor& out) const {
    const Extent taps = axis.taps();
    for (Extent output = 0; output < axis.outputs; ++output) {
      if (what == Of::inside) {
        out.strided<std::int64_t>()[{output}] = axis.inside(output) ? 1 : 0;
      } else if (what == Of::indices) {
        for (Extent tap = 0; tap < taps; ++tap)
          out.strided<std::int64_t>()[{tap, output}] = axis.index(output, tap);
      } else {
        double total = 0;
        for (Extent tap = 0; tap < taps; ++tap) total += axis.weight(output, tap);
        for (Extent tap = 0; tap < taps && total != 0; ++tap)
          out.strided<double>()[{tap, output}] = axis.weight(output, tap) / total;
      }
    }
  }
};

}  // namespace sinter::ops
