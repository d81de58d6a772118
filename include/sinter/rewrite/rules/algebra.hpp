#pragma once

// Algebraic identities. They may change rounding and the sign of a zero. None assumes that a value is finite,
// which is why x · 0 and x - x stay.

#include <sinter/nn/reductions.hpp>
#include <sinter/rewrite/rule.hpp>

namespace sinter::rules {

using namespace placeholders;

/// Whether a factor can move within a product without turning an ordinary result into an infinity or a zero.
constexpr bool is_moderate(double factor) {
  const double size = factor < 0 ? -factor : factor;
  return size >= 0x1p-20 && size <= 0x1p20;
}

constexpr bool is_moderate(Value factor) {
  return factor.is_literal() && factor.element() == Element::f32 && is_moderate(factor.literal());
}

struct MultiplyByOne {
  static constexpr const char* name = "multiply_by_one";
  static constexpr auto pattern = _x * constant<1>;
  static constexpr auto replacement = _x;
};

struct AddZero {
  static constexpr const char* name = "add_zero";
  static constexpr auto pattern = _x + constant<0>;
  static constexpr auto replacement = _x;
};

struct SubtractZero {
  static constexpr const char* name = "subtract_zero";
  static constexpr auto pattern = _x - constant<0>;
  static constexpr auto replacement = _x;
};

struct DoubleNegation {
  static constexpr const char* name = "double_negation";
  static constexpr auto pattern = -(-_x);
  static constexpr auto replacement = _x;
};

struct MaximumWithZero {
  static constexpr const char* name = "maximum_with_zero";
  static constexpr auto pattern = maximum(_x, constant<0>);
  static constexpr auto replacement = relu(_x);
};

struct MergeScales {
  static constexpr const char* name = "merge_scales";
  static constexpr auto pattern = (_x * _a) * _b;
  static constexpr bool guard(const Match& m) {
    return is_moderate(m[_a]) && is_moderate(m[_b]) && is_moderate(m[_a].literal() * m[_b].literal()) &&
           m.self_contained();
  }
  static constexpr Value replacement(const Match& m) { return m[_x] * (m[_a].literal() * m[_b].literal()); }
};

/// Only then is the reciprocal exact, so that floor(x / 49) and the like keep their values.
struct DivideByPowerOfTwo {
  static constexpr const char* name = "divide_by_power_of_two";
  static constexpr auto pattern = _x / _c;
  static constexpr bool guard(const Match& m) {
    return is_moderate(m[_c]) && (std::bit_cast<std::uint64_t>(m[_c].literal()) << 12U) == 0;
  }
  static constexpr Value replacement(const Match& m) { return m[_x] * (1 / m[_c].literal()); }
};

/// One division a row rather than one an element. A root's reciprocal cannot overflow.
struct DivideByRoot {
  static constexpr const char* name = "divide_by_root";
  static constexpr auto pattern = _x / sqrt(_y);
  static constexpr bool guard(const Match& m) { return m[_y].size() < m.root().size(); }
  static constexpr auto replacement = _x * rsqrt(_y);
};

/// Puts a hand-written softmax in the library's form. Its sum is at least 1, so the reciprocal is safe.
struct SoftmaxDivision {
  static constexpr const char* name = "softmax_division";
  static constexpr auto raised = as(_a, exp(_x - as(_m, any<ops::ReduceMax>(_x))));
  static constexpr auto pattern = raised / as(_s, any<ops::Sum>(_a));
  static constexpr bool guard(const Match& m) { return m[_m].shape() == m[_s].shape(); }
  static constexpr auto replacement = _a * reciprocal(_s);
};

struct SmallPower {
  static constexpr const char* name = "small_power";
  static constexpr auto pattern = pow(_x, _n);
  static constexpr bool guard(const Match& m) {
    if (!m[_n].is_literal()) return false;
    const double n = m[_n].literal();
    return n == 1 || n == 2 || n == 3 ||
           (m[_x].element() == Element::f32 && (n == 0.5 || n == -0.5 || n == -1));
  }
  static constexpr Value replacement(const Match& m) {
    const Value x = m[_x];
    const double n = m[_n].literal();
    if (n >= 2) return n == 2 ? x * x : x * x * x;
    // A power is positive at -0 and at -infinity, where a root is not.
    const Value base = n == 0.5 || n == -0.5 ? abs(sqrt(where(x == -infinity, infinity, x))) : x;
    return n < 0 ? reciprocal(base) : base;
  }
};

using AlgebraRules = TypeList<MultiplyByOne, AddZero, SubtractZero, DoubleNegation, MaximumWithZero,
                              MergeScales, DivideByPowerOfTwo, DivideByRoot, SoftmaxDivision, SmallPower>;

}  // namespace sinter::rules
