#pragma once

// One spelling for three things. `tanh(x + y)` is an expression when x is an Expr, part of a rule's pattern
// when x is a Pattern, and a new node of a flat graph when x is a Value.

#include <limits>

#include <sinter/graph/expr.hpp>

namespace sinter {

/// A number that takes the element type of whatever it is combined with.
template <auto Number>
struct Literal {
  static constexpr auto number = Number;
  constexpr auto operator-() const { return Literal<-Number>{}; }
};

template <auto Number>
  requires std::is_arithmetic_v<decltype(Number)>
inline constexpr Literal<Number> constant{};

/// For `constant<-infinity>`.
inline constexpr double infinity = std::bit_cast<double>(std::uint64_t{0x7FF} << 52U);

/// A tree of ops over placeholders. Patterns are small, so their types do nest.
template <auto Op, class... Operands>
struct Pattern {};

template <class T>
inline constexpr bool is_literal = false;
template <auto Number>
inline constexpr bool is_literal<Literal<Number>> = true;

template <class T>
inline constexpr bool is_pattern = false;
template <auto Op, class... Operands>
inline constexpr bool is_pattern<Pattern<Op, Operands...>> = true;

template <class T>
concept Operand = is_expr<T> || is_literal<T> || is_pattern<T> || std::same_as<T, Value>;

/// Operands of one op. Beside a Value a bare number is fine; elsewhere it is let in to get a helpful error.
template <class... Ts>
concept Operands = (Operand<Ts> || ...) && ((Operand<Ts> || std::is_arithmetic_v<Ts>) && ...);

/// A scalar expression of type T.
template <ElementType T, auto Number>
inline constexpr auto scalar = detail::make_expr<ops::Constant::of(Number, element_of<T>), "">();

namespace detail {

/// The element type that literals take: that of the last typed operand, not counting `where`'s condition.
template <class Op>
constexpr Element literal_element(std::initializer_list<int> elements) {
  int chosen =
      static_cast<int>(ops::signature_of<Op> == ops::Signature::logical ? Element::boolean : Element::f32);
  int position = 0;
  for (const int element : elements) {
    const bool condition = ops::signature_of<Op> == ops::Signature::select && position++ == 0;
    if (element >= 0 && !condition) chosen = element;
    if (element >= 0 && kind_of<Op> != OpKind::elementwise) break;
  }
  return static_cast<Element>(chosen);
}

template <class X>
constexpr int element_or_none([[maybe_unused]] X x) {
  if constexpr (is_expr<X>) return static_cast<int>(X::type.element);
  if constexpr (std::same_as<X, Value>) return static_cast<int>(x.element());
  return -1;
}

template <class T, auto Number>
constexpr bool holds_exactly() {
  if (std::is_floating_point_v<T>) return true;
  const auto wide = static_cast<long double>(Number);
  return wide >= std::numeric_limits<T>::lowest() && wide <= std::numeric_limits<T>::max() &&
         static_cast<long double>(static_cast<T>(Number)) == wide;
}

template <Element E, class X>
constexpr auto as_expr() {
  if constexpr (!is_literal<X>) {
    return X{};
  } else if constexpr (holds_exactly<TypeOf<E>, X::number>()) {
    return scalar<TypeOf<E>, X::number>;
  } else {
    static_assert(holds_exactly<TypeOf<E>, X::number>(),
                  "sinter: this constant does not fit its operand's integer type; cast the operand to float");
    return Invalid{};
  }
}

template <class X>
constexpr Value as_value(Value beside, Element element, [[maybe_unused]] X x) {
  if constexpr (std::same_as<X, Value>) {
    return x;
  } else if constexpr (is_literal<X>) {
    return literal(beside, X::number, element);
  } else {
    static_assert(std::is_arithmetic_v<X>, "sinter: a Value combines only with Values and numbers");
    return literal(beside, x, element);
  }
}

template <class First, class... Rest>
constexpr Value first_value([[maybe_unused]] First first, [[maybe_unused]] Rest... rest) {
  if constexpr (std::same_as<First, Value>) {
    return first;
  } else {
    return first_value(rest...);
  }
}

template <class X>
constexpr bool is_size() {
  if constexpr (is_literal<X>) {
    return std::is_integral_v<decltype(X::number)>;
  } else if constexpr (is_expr<X> && !std::same_as<X, Invalid>) {
    if constexpr (X::rank == 0 && X::type.element == Element::i64)
      return definition_of<X>->op->id == op_id<ops::Constant> || definition_of<X>->op->id == op_id<ops::Size>;
  }
  return false;
}

template <class X>
constexpr Extent extent_in() {
  if constexpr (is_literal<X>) {
    return X::number;
  } else if constexpr (requires { Registered<X::id>::all; }) {
    return op_from<ops::Size>(Registered<X::id>::all.attributes).value;
  } else {
    return static_cast<Extent>(definition_of<X>->attributes.words[0]);
  }
}

template <class Op>
constexpr ops::Size::Operation size_operation() {
  using enum ops::Size::Operation;
  if (std::same_as<Op, ops::Add>) return add;
  if (std::same_as<Op, ops::Sub>) return subtract;
  if (std::same_as<Op, ops::Mul>) return multiply;
  if (std::same_as<Op, ops::Div>) return divide;
  if (std::same_as<Op, ops::Mod>) return remainder;
  if (std::same_as<Op, ops::Min>) return minimum;
  return std::same_as<Op, ops::Max> ? maximum : identity;
}

constexpr Extent computed(ops::Size numbers) {
  Algebra algebra;
  numbers.infer(Types(), algebra);
  return numbers.value;
}

/// Arithmetic on extents stays an extent, which a shape can use, rather than becoming a kernel.
template <class Op, class A, class B>
constexpr auto size_arithmetic() {
  constexpr ops::Size size{extent_in<A>(), size_operation<Op>(), extent_in<B>()};
  if constexpr (is_dynamic(size.value) || is_dynamic(size.other)) {
    return make_expr<size, "", decltype(as_expr<Element::i64, A>()), decltype(as_expr<Element::i64, B>())>();
  } else {
    return scalar<std::int64_t, computed(size)>;
  }
}

template <class Op, class... Xs>
constexpr bool is_size_arithmetic() {
  constexpr bool binary = size_operation<Op>() != ops::Size::Operation::identity && sizeof...(Xs) == 2;
  if constexpr (!binary || (is_literal<Xs> && ...) || !(is_size<Xs>() && ...)) {
    return false;
  } else {
    constexpr Extent values[] = {extent_in<Xs>()...};
    constexpr Extent huge = Extent{1} << 31;
    const auto fits = [](Extent x) { return is_dynamic(x) || (x > -huge && x < huge); };
    const bool divides = std::same_as<Op, ops::Div> || std::same_as<Op, ops::Mod>;
    return fits(values[0]) && fits(values[1]) && (!divides || values[1] > 0);
  }
}

}  // namespace detail

/// What can stand for an extent among a function's arguments: `shape_of<1>(x)`, `constant<3>`, or arithmetic
/// on those.
template <class T>
concept SizeOperand = detail::is_size<T>();

/// Applies an op, given with its attributes: `apply<MyOp{}>(x, y)`.
template <auto Op, class... Xs>
  requires Operands<Xs...>
constexpr auto apply([[maybe_unused]] Xs... xs) {
  using OpType = std::remove_const_t<decltype(Op)>;
  if constexpr ((std::same_as<Xs, Value> && ...)) {
    return apply(OpType(Op), xs...);
  } else if constexpr ((std::same_as<Xs, Value> || ...)) {
    const Value beside = detail::first_value(xs...);
    const Element element = detail::literal_element<OpType>({detail::element_or_none(xs)...});
    return apply(OpType(Op), detail::as_value(beside, element, xs)...);
  } else if constexpr ((std::is_arithmetic_v<Xs> || ...)) {
    static_assert(
        !(std::is_arithmetic_v<Xs> || ...),
        "sinter: a number in a model must be a compile-time constant: write x * sinter::constant<0.5>");
    return Invalid{};
  } else if constexpr ((is_pattern<Xs> || ...)) {
    return Pattern<Op, Xs...>{};
  } else if constexpr (detail::is_size_arithmetic<OpType, Xs...>()) {
    return detail::size_arithmetic<OpType, Xs...>();
  } else if constexpr ((is_literal<Xs> || ...)) {
    constexpr Element element = detail::literal_element<OpType>({detail::element_or_none(Xs{})...});
    return detail::make_expr<Op, "", decltype(detail::as_expr<element, Xs>())...>();
  } else {
    return detail::make_expr<Op, "", Xs...>();
  }
}

}  // namespace sinter
