#pragma once

// The functions of this folder on symbols, which write device source instead of computing. An op names these
// functions with their namespace, so they must be declared before it. The type itself comes with a GPU
// policy.

#include <concepts>
#include <type_traits>

#include <sinter/math/scalar.hpp>

namespace sinter::math {

/// A number of type T on a device.
template <class T>
class Symbol;

template <class T>
inline constexpr bool is_symbol = false;
template <class T>
inline constexpr bool is_symbol<Symbol<T>> = true;

namespace detail {

template <class T>
struct Number {
  using type = T;
};
template <class T>
struct Number<Symbol<T>> {
  using type = T;
};

template <class A, class B>
using EitherSymbol = std::conditional_t<is_symbol<A>, A, B>;

}  // namespace detail

/// The type that a symbol stands for. Any other type stands for itself.
template <class T>
using NumberOf = typename detail::Number<T>::type;

template <class T>
concept Integer = std::integral<NumberOf<T>>;

template <class To, Scalar From>
SINTER_INLINE To convert(From x) {
  return static_cast<To>(x);
}

template <class To, class From>
Symbol<To> convert(const Symbol<From>& x) {
  return Symbol<To>::converted(x);
}

/// Lets a bounded loop end early where its condition is known.
SINTER_INLINE bool may_hold(bool condition) { return condition; }

template <class T>
bool may_hold(const Symbol<T>& /*condition*/) {
  return true;
}

/// Two plain numbers give a float, as they give a pack.
template <class T, class A, class B>
auto select(const Symbol<T>& condition, const A& a, const B& b) {
  using Plain = Symbol<std::conditional_t<std::same_as<A, bool> && std::same_as<B, bool>, bool, float>>;
  using Result = detail::EitherSymbol<A, detail::EitherSymbol<B, Plain>>;
  return Result::of("$0 ? $1 : $2", {condition, Result(a), Result(b)});
}

template <class T>
auto isnan(const Symbol<T>& x) {
  return x != x;  // NOLINT(misc-redundant-expression)
}

template <class A, class B>
  requires(is_symbol<A> || is_symbol<B>)
auto fast_max(const A& a, const B& b) {
  return math::select(a > b, a, b);
}

template <class A, class B>
  requires(is_symbol<A> || is_symbol<B>)
auto max(const A& a, const B& b) {
  return math::select(a > b || math::isnan(a), a, b);
}

template <class A, class B>
  requires(is_symbol<A> || is_symbol<B>)
auto min(const A& a, const B& b) {
  return math::select(a < b || math::isnan(a), a, b);
}

template <class A, class B, class C>
  requires(is_symbol<A> || is_symbol<B> || is_symbol<C>)
auto fma(const A& a, const B& b, const C& c) {
  using Result = detail::EitherSymbol<A, detail::EitherSymbol<B, C>>;
  if constexpr (Integer<Result>) {
    return (Result(a) * b) + c;
  } else {
    return Result::of("fma($0, $1, $2)", {Result(a), Result(b), Result(c)});
  }
}

template <class T>
Symbol<T> relu(const Symbol<T>& x) {
  return math::select(x < 0, 0, x);
}

template <class T>
Symbol<T> abs(const Symbol<T>& x) {
  if constexpr (std::integral<T>) {
    return math::select(x < 0, -x, x);
  } else {
    return Symbol<T>::of("fabs($0)", {x});
  }
}

#define SINTER_UNARY(name, pattern)     \
  template <std::floating_point T>      \
  Symbol<T> name(const Symbol<T>& x) {  \
    return Symbol<T>::of(pattern, {x}); \
  }
SINTER_UNARY(floor, "floor($0)")
SINTER_UNARY(ceil, "ceil($0)")
SINTER_UNARY(trunc, "trunc($0)")
SINTER_UNARY(round, "rint($0)")
SINTER_UNARY(sqrt, "sqrt($0)")
SINTER_UNARY(exp, "exp($0)")
SINTER_UNARY(expm1, "expm1($0)")
SINTER_UNARY(log, "log($0)")
SINTER_UNARY(log1p, "log1p($0)")
SINTER_UNARY(tanh, "tanh($0)")
SINTER_UNARY(sigmoid, "RECIPROCAL(1.0f + exp(-$0))")
SINTER_UNARY(erf, "erf($0)")
SINTER_UNARY(sin, "sin($0)")
SINTER_UNARY(cos, "cos($0)")
#undef SINTER_UNARY

#define SINTER_BINARY(name)                                      \
  template <class A, class B>                                    \
    requires(is_symbol<A> || is_symbol<B>)                       \
  auto name(const A& a, const B& b) {                            \
    using Result = detail::EitherSymbol<A, B>;                   \
    return Result::of(#name "($0, $1)", {Result(a), Result(b)}); \
  }
SINTER_BINARY(copysign)
SINTER_BINARY(pow)
SINTER_BINARY(fmod)
#undef SINTER_BINARY

}  // namespace sinter::math
