#pragma once

// Rules that fold a convolution's neighbours into its filter, its bias or its padding. What is left after it,
// such as a residual and an activation, becomes its epilogue when nodes are grouped.

#include <sinter/ops/window.hpp>
#include <sinter/rewrite/rules/matmul.hpp>

namespace sinter::rules {

namespace detail {

/// Whether a value is known at load and has one number for each channel of `conv`, or one in all.
constexpr bool is_per_channel(Value factor, Value conv) {
  return factor.is_constant() && broadcasts_to(factor.shape(), {1, conv.shape()[1], 1, 1});
}

constexpr bool folds_into_filter(Value factor, Value conv) {
  return conv.operand(1).is_constant() && is_per_channel(factor, conv) &&
         (!factor.is_literal() || is_moderate(factor));
}

constexpr Value with_scaled_filter(Value conv, Value factor) {
  return apply(conv.op<ops::Conv>(), conv.operand(0),
               conv.operand(1) * reshape(factor, {factor.size(), 1, 1, 1}));
}

constexpr bool is_zeros(Value value) {
  while (value.kind() == OpKind::view) value = value.operand(0);
  return value.is_literal() && value.literal() == 0;
}

}  // namespace detail

/// conv(x, W)·s = conv(x, W·s) for a scale on each channel.
struct ScaleAfterConv {
  static constexpr const char* name = "scale_after_conv";
  static constexpr auto pattern = as(_c, any<ops::Conv>(_x, _w)) * _s;
  static constexpr bool guard(const Match& m) {
    return m.self_contained() && detail::folds_into_filter(m[_s], m[_c]);
  }
  static constexpr Value replacement(const Match& m) { return detail::with_scaled_filter(m[_c], m[_s]); }
};

/// conv(c·x, W) = conv(x, c·W).
struct ScaleIntoConv {
  static constexpr const char* name = "scale_into_conv";
  static constexpr auto pattern = any<ops::Conv>(_x, _w);
  static constexpr bool guard(const Match& m) { return m[_w].is_constant() && detail::factor_of(m[_x]) != 0; }
  static constexpr Value replacement(const Match& m) {
    return apply(m.root().op<ops::Conv>(), m[_x].operand(0), m[_w] * detail::factor_of(m[_x]));
  }
};

/// (conv(x, W) + b)·s = conv(x, W·s) + b·s, which is the first half of a BatchNorm.
struct BatchNormIntoConv {
  static constexpr const char* name = "batch_norm_into_conv";
  static constexpr auto pattern = (as(_c, any<ops::Conv>(_x, _w)) + _b) * _s;
  static constexpr bool guard(const Match& m) {
    return m.self_contained() && detail::is_per_channel(m[_b], m[_c]) &&
           detail::folds_into_filter(m[_s], m[_c]);
  }
  static constexpr Value replacement(const Match& m) {
    return detail::with_scaled_filter(m[_c], m[_s]) + (m[_b] * m[_s]);
  }
};

/// (conv + a) + b = conv + (a + b), which is the second half.
struct BiasIntoConv {
  static constexpr const char* name = "bias_into_conv";
  static constexpr auto pattern = (as(_c, any<ops::Conv>(_x, _w)) + _a) + _b;
  static constexpr bool guard(const Match& m) {
    return m.self_contained() && detail::is_per_channel(m[_a], m[_c]) && detail::is_per_channel(m[_b], m[_c]);
  }
  static constexpr auto replacement = _c + (_a + _b);
};

/// Zeros joined to the height or the width become the convolution's own padding.
struct PadIntoConv {
  static constexpr const char* name = "pad_into_conv";
  static constexpr auto pattern = any<ops::Conv>(_x, _w);

  static constexpr bool guard(const Match& m) {
    const Value joined = padded(m[_x]);
    if (!joined.is<ops::Concat>() || joined.op<ops::Concat>().axis < 2 - joined.rank()) return false;
    const bool leading = detail::is_zeros(joined.operand(0));
    const Extent axis = joined.op<ops::Concat>().axis;
    const Value zeros = joined.operand(leading ? 0 : 1);
    const Value rest = joined.operand(leading ? 1 : 0);
    return detail::is_zeros(zeros) && rest.size() > 0 && !is_dynamic(zeros.shape()[axis]) &&
           zeros.shape()[axis] <= ops::Sweep::longest &&
           rest.shape().with(axis, 0) == joined.shape().with(axis, 0);
  }

  static constexpr Value replacement(const Match& m) {
    const Value joined = padded(m[_x]);
    const Extent axis = joined.op<ops::Concat>().axis;
    const bool leading = detail::is_zeros(joined.operand(0));
    const Value rest = joined.operand(leading ? 1 : 0);
    auto conv = m.root().op<ops::Conv>();
    ops::Sweep& sweep = conv.sweeps[2 + axis];
    (leading ? sweep.before : sweep.after) +=
        static_cast<std::int32_t>(joined.operand(leading ? 0 : 1).shape()[axis]);
    return apply(conv, reshape(rest, m[_x].shape().with(axis, rest.shape()[axis])), m[_w]);
  }

 private:
  /// Looks through the reshape that gives a 1-D convolution's operand its height of 1.
  static constexpr Value padded(Value x) {
    const Shape& shape = x.shape();
    const bool lifted = x.is<ops::Reshape>() && x.operand(0).shape() == Shape{shape[0], shape[1], shape[3]};
    return lifted ? x.operand(0) : x;
  }
};

using ConvRules = TypeList<ScaleAfterConv, ScaleIntoConv, BatchNormIntoConv, BiasIntoConv, PadIntoConv>;

}  // namespace sinter::rules
