#pragma once

// Elementwise ops on numbers. Integers wrap on overflow, and dividing one by zero gives zero.

#include <concepts>
#include <type_traits>

#include <sinter/math/math.hpp>
#include <sinter/ops/elementwise.hpp>

namespace sinter::ops {

namespace detail {

/// The operand in a type whose arithmetic cannot overflow.
template <class T>
SINTER_INLINE auto wrapping(T x) {
  if constexpr (std::integral<T>) {
    return static_cast<std::make_unsigned_t<T>>(x);
  } else {
    return x;
  }
}

/// 1 in place of the two integer divisors that can trap.
template <class T>
SINTER_INLINE T safe_divisor(T b) {
  return math::select(b == T(0) || b == T(-1), T(1), b);
}

struct Numeric {
  static constexpr Signature signature = Signature::numeric;
  static constexpr int cost = 1;
};

}  // namespace detail

struct Add : detail::Numeric {
  static constexpr const char* name = "add";
  static constexpr bool commutative = true;
  template <class T>
  SINTER_INLINE T operator()(T a, T b) const {
    return static_cast<T>(detail::wrapping(a) + detail::wrapping(b));
  }
};

struct Sub : detail::Numeric {
  static constexpr const char* name = "sub";
  template <class T>
  SINTER_INLINE T operator()(T a, T b) const {
    return static_cast<T>(detail::wrapping(a) - detail::wrapping(b));
  }
};

struct Mul : detail::Numeric {
  static constexpr const char* name = "mul";
  static constexpr bool commutative = true;
  template <class T>
  SINTER_INLINE T operator()(T a, T b) const {
    return static_cast<T>(detail::wrapping(a) * detail::wrapping(b));
  }
};

struct Neg : detail::Numeric {
  static constexpr const char* name = "neg";
  template <class T>
  SINTER_INLINE T operator()(T x) const {
    return static_cast<T>(-detail::wrapping(x));
  }
};

/// Integer division truncates.
struct Div : detail::Numeric {
  static constexpr const char* name = "div";
  static constexpr int cost = 4;
  template <class T>
  SINTER_INLINE T operator()(T a, T b) const {
    if constexpr (math::Integer<T>) {
      const T quotient = a / detail::safe_divisor(b);
      return math::select(b == T(0), T(0), math::select(b == T(-1), Neg{}(a), quotient));
    } else {
      return a / b;
    }
  }
};

/// The remainder with the sign of the dividend, as in C.
struct Fmod : detail::Numeric {
  static constexpr const char* name = "fmod";
  static constexpr int cost = 30;
  template <class T>
  SINTER_INLINE T operator()(T a, T b) const {
    if constexpr (math::Integer<T>) {
      return a % detail::safe_divisor(b);
    } else {
      return math::fmod(a, b);
    }
  }
};

/// The remainder with the sign of the divisor, as in Python.
struct Mod : detail::Numeric {
  static constexpr const char* name = "mod";
  static constexpr int cost = 34;
  template <class T>
  SINTER_INLINE T operator()(T a, T b) const {
    const T rest = Fmod{}(a, b);
    return math::select(rest != T(0) && (rest < T(0)) != (b < T(0)), Add{}(rest, b), rest);
  }
};

struct Pow : detail::Numeric {
  static constexpr const char* name = "pow";
  static constexpr int cost = 60;
  template <class T>
  SINTER_INLINE T operator()(T base, T exponent) const {
    if constexpr (math::Integer<T>) {
      T power = math::select(exponent < 0 && base != 1 && base != -1, T(0), T(1));
      for (unsigned bit = 0; bit < 8 * sizeof(math::NumberOf<T>) && math::may_hold(exponent != 0); ++bit) {
        power = math::select(exponent % 2 != 0, Mul{}(power, base), power);
        base = Mul{}(base, base);
        exponent /= 2;
      }
      return power;
    } else {
      return math::pow(base, exponent);
    }
  }
};

struct Min : detail::Numeric {
  static constexpr const char* name = "min";
  static constexpr bool commutative = true;
  template <class T>
  SINTER_INLINE T operator()(T a, T b) const {
    return math::min(a, b);
  }
};

struct Max : detail::Numeric {
  static constexpr const char* name = "max";
  static constexpr bool commutative = true;
  template <class T>
  SINTER_INLINE T operator()(T a, T b) const {
    return math::max(a, b);
  }
};

struct Abs : detail::Numeric {
  static constexpr const char* name = "abs";
  template <class T>
  SINTER_INLINE T operator()(T x) const {
    if constexpr (std::integral<T>) {
      return x < 0 ? Neg{}(x) : x;
    } else {
      return math::abs(x);
    }
  }
};

struct Sign : detail::Numeric {
  static constexpr const char* name = "sign";
  template <class T>
  SINTER_INLINE T operator()(T x) const {
    return math::select(x > T(0), T(1), math::select(x < T(0), T(-1), x));
  }
};

struct Relu : detail::Numeric {
  static constexpr const char* name = "relu";
  template <class T>
  SINTER_INLINE T operator()(T x) const {
    if constexpr (std::integral<T>) {
      return x < 0 ? 0 : x;
    } else {
      return math::relu(x);
    }
  }
};

#define SINTER_REAL_FUNCTION(Op, function, instructions)                      \
  struct Op {                                                                 \
    static constexpr const char* name = #function;                            \
    static constexpr int cost = instructions;                                 \
    SINTER_INLINE auto operator()(auto x) const { return math::function(x); } \
  }

SINTER_REAL_FUNCTION(Floor, floor, 1);
SINTER_REAL_FUNCTION(Ceil, ceil, 1);
SINTER_REAL_FUNCTION(Round, round, 1);
SINTER_REAL_FUNCTION(IsNan, isnan, 1);
SINTER_REAL_FUNCTION(Sqrt, sqrt, 5);
SINTER_REAL_FUNCTION(Exp, exp, 12);
SINTER_REAL_FUNCTION(Expm1, expm1, 16);
SINTER_REAL_FUNCTION(Log, log, 20);
SINTER_REAL_FUNCTION(Log1p, log1p, 24);
SINTER_REAL_FUNCTION(Tanh, tanh, 14);
SINTER_REAL_FUNCTION(Sigmoid, sigmoid, 16);
SINTER_REAL_FUNCTION(Erf, erf, 16);
SINTER_REAL_FUNCTION(Sin, sin, 40);
SINTER_REAL_FUNCTION(Cos, cos, 40);

#undef SINTER_REAL_FUNCTION

}  // namespace sinter::ops
