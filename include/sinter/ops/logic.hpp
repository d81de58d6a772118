#pragma once

// Comparisons, logic, selection and casts.

#include <concepts>
#include <limits>

#include <sinter/math/math.hpp>
#include <sinter/ops/elementwise.hpp>

namespace sinter::ops {

#define SINTER_PREDICATE(Op, text, operands, symmetric, expression)            \
  struct Op {                                                                  \
    static constexpr const char* name = text;                                  \
    static constexpr Signature signature = Signature::operands;                \
    static constexpr bool commutative = symmetric;                             \
    static constexpr int cost = 1;                                             \
    SINTER_INLINE auto operator()(auto a, auto b) const { return expression; } \
  }

SINTER_PREDICATE(Equal, "equal", uniform, true, a == b);
SINTER_PREDICATE(NotEqual, "not_equal", uniform, true, a != b);
SINTER_PREDICATE(Less, "less", numeric, false, a < b);
SINTER_PREDICATE(LessEqual, "less_equal", numeric, false, a <= b);
SINTER_PREDICATE(And, "and", logical, true, (a && b));
SINTER_PREDICATE(Or, "or", logical, true, (a || b));

#undef SINTER_PREDICATE

struct Not {
  static constexpr const char* name = "not";
  static constexpr Signature signature = Signature::logical;
  static constexpr int cost = 1;
  SINTER_INLINE auto operator()(auto x) const { return !x; }
};

struct Where {
  static constexpr const char* name = "where";
  static constexpr Signature signature = Signature::select;
  static constexpr int cost = 1;
  template <class Condition, class T>
  SINTER_INLINE T operator()(Condition condition, T a, T b) const {
    if constexpr (std::same_as<Condition, T>) {
      return (condition && a) || (!condition && b);
    } else {
      return math::select(condition, a, b);
    }
  }
};

/// Float to integer truncates and saturates, and takes NaN to zero.
template <ElementType To>
struct Cast {
  static constexpr const char* name = "cast";
  static constexpr Signature signature = Signature::uniform;
  static constexpr Element result = element_of<To>;
  static constexpr int cost = 2;

  template <class From>
  SINTER_INLINE auto operator()(From x) const {
    if constexpr (std::same_as<To, bool>) {
      return x != From(false);
    } else if constexpr (std::floating_point<math::NumberOf<From>> && std::integral<To>) {
      using Range = std::numeric_limits<To>;
      constexpr auto limit = -static_cast<math::NumberOf<From>>(Range::min());
      const auto whole = math::convert<To>(math::select(x > -limit && x < limit, x, From(0)));
      return math::select(x >= limit, Range::max(), math::select(x <= -limit, Range::min(), whole));
    } else if constexpr (std::is_arithmetic_v<math::NumberOf<From>>) {
      return math::convert<To>(x);
    } else {
      return from_vector(x);
    }
  }

 private:
  template <class Isa>
  SINTER_INLINE static math::Pack<Isa> from_vector(math::Pack<Isa> x) {
    return x;
  }

  template <class Isa>
  SINTER_INLINE static math::Pack<Isa> from_vector(math::Mask<Isa> x) {
    return math::select(x, math::Pack<Isa>(1), math::Pack<Isa>(0));
  }
};

}  // namespace sinter::ops
