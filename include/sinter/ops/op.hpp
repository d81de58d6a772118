#pragma once

// What an op is.
//
// An op is a named struct whose members are its attributes. It has `name`, `kind`, a shape rule
// `constexpr Inferred infer(const Types&)`, which may put the attributes in canonical form, and a reference
// implementation `void evaluate(const Tensors&, Tensor& out) const`. Elementwise ops and views derive both
// from less: see elementwise.hpp and views.hpp. A shape rule that has to do arithmetic on dynamic extents
// takes an `Algebra&` too; an op whose attributes can be dynamic extents declares `holds_extents`.

#include <bit>
#include <cstdint>
#include <type_traits>

#include <sinter/core/algebra.hpp>
#include <sinter/core/registry.hpp>
#include <sinter/core/tensor.hpp>

namespace sinter {

inline constexpr int max_operands = 8;

/// What grouping and lowering need to know about an op.
enum class OpKind : std::uint8_t {
  leaf,
  marker,
  elementwise,
  reduce,
  view,
  concat,
  matmul,
  conv,
  pool,
  attention,
  index,
  loop,
  composite,
};

using Types = FixedVector<TensorType, max_operands>;
using Tensors = FixedVector<const Tensor*, max_operands>;

/// The result of a shape rule: a type, or the reason that there is none.
struct Inferred {
  TensorType type;
  const char* error = "";

  constexpr Inferred(const TensorType& result) : type(result) {}  // NOLINT(*-explicit-*)
  constexpr Inferred(Element element, const Shape& shape) : type{element, shape} {}
  constexpr Inferred(const char* reason) : error(reason) {}  // NOLINT(*-explicit-*)
  constexpr bool ok() const { return *error == '\0'; }
};

/// An op's attributes as plain bits, so that nodes of all ops have one type.
struct Attributes {
  static constexpr int capacity = 9;
  std::uint64_t words[capacity]{};

  friend constexpr bool operator==(const Attributes&, const Attributes&) = default;
};

namespace detail {

template <class Op, std::size_t Spare = sizeof(Attributes) - sizeof(Op)>
struct Padded {
  static_assert(sizeof(Op) <= sizeof(Attributes), "sinter: an op holds at most 72 bytes of attributes");
  using Filler = std::conditional_t<Spare % 4 == 0, std::uint32_t, std::uint8_t>;
  Op op;
  Filler spare[Spare / sizeof(Filler)]{};
};

template <class Op>
struct Padded<Op, 0> {
  Op op;
};

/// Padding has no value, so to read it is no constant expression.
template <auto Op>
constexpr bool has_no_padding() {
  using Type = std::remove_const_t<decltype(Op)>;
  if constexpr (std::is_empty_v<Type>) {
    return true;
  } else {
    return requires {
      typename std::bool_constant<std::bit_cast<Attributes>(Padded<Type>{Op}) == Attributes{}>;
    };
  }
}

}  // namespace detail

template <class Op>
constexpr Attributes attributes_of(const Op& op) {
  if constexpr (std::is_empty_v<Op>) {
    return {};
  } else {
    return std::bit_cast<Attributes>(detail::Padded<Op>{op});
  }
}

template <class Op>
constexpr Op op_from(const Attributes& attributes) {
  if constexpr (std::is_empty_v<Op>) {
    return {};
  } else {
    return std::bit_cast<detail::Padded<Op>>(attributes).op;
  }
}

/// An op that declares no kind is elementwise.
template <class Op>
inline constexpr OpKind kind_of = [] {
  if constexpr (requires { Op::kind; }) return Op::kind;
  return OpKind::elementwise;
}();

/// Identifies an op type within one translation unit; `OpWithId` leads back.
template <class Op>
inline constexpr Hash op_id = detail::Registration<detail::hash_type<Op>(), Op>::id;

template <Hash Id>
using OpWithId = detail::Registered<Id>;

}  // namespace sinter
