#pragma once

// Expressions: empty objects whose types are the graph.
//
// A type that nested its operands would double at every shared value. So an expression's type holds only a
// hash of its content, with its element type and shape for error messages, and the registry leads from the
// hash to a Definition, which points at its operands' Definitions. Equal types are equal values.

#include <sinter/graph/diagnostic.hpp>
#include <sinter/graph/dynamic_extent.hpp>
#include <sinter/graph/op_info.hpp>

namespace sinter {

struct Definition {
  Hash id;
  const OpInfo* op;
  Attributes attributes;
  const TensorType* type;
  const char* name;
  int arity;
  const Definition* operands[max_operands];
  int bound;            ///< At least the number of distinct definitions that this one reaches.
  Formulas formulas{};  ///< Of the dynamic extents among all those.
};

/// The most expressions that a model may have.
inline constexpr int max_expressions = 8192;

namespace detail {

template <class T, Extent... Dims>
inline constexpr TensorType tensor_type{element_of<T>, Shape{Dims...}};

}  // namespace detail

template <Hash Id, class T, Extent... Dims>
struct Expr {
  using element_type = T;
  static constexpr Hash id = Id;
  static constexpr const TensorType& type = detail::tensor_type<T, Dims...>;
  static constexpr const Shape& shape = detail::tensor_type<T, Dims...>.shape;
  static constexpr int rank = sizeof...(Dims);
  static constexpr Extent size = detail::tensor_type<T, Dims...>.shape.size();
};

/// What a refused expression becomes, so that one mistake gives one error.
struct Invalid {
  using element_type = float;
  static constexpr Hash id = 0;
  static constexpr const TensorType& type = detail::tensor_type<float, 1, 1, 1, 1>;
  static constexpr const Shape& shape = type.shape;
  static constexpr int rank = 4;
  static constexpr Extent size = 1;
};

template <class T>
inline constexpr bool is_expr = std::is_same_v<T, Invalid>;
template <Hash Id, class T, Extent... Dims>
inline constexpr bool is_expr<Expr<Id, T, Dims...>> = true;

template <class T>
concept Expression = is_expr<std::remove_cvref_t<T>>;

/// The extent of an expression's axis, as a constant: `extent<-1>(x)`.
template <Extent Axis, Expression X>
constexpr auto extent(X /*x*/) {
  static_assert(X::shape.has_axis(Axis), "sinter: extent: the axis is out of range");
  if constexpr (X::shape.has_axis(Axis) && is_dynamic(X::shape[Axis]))
    return DynamicExtent{X::shape[Axis]};
  else
    return X::shape[Axis];
}

template <class X>
inline constexpr const Definition* definition_of = &detail::Registered<X::id>::definition;

namespace detail {

constexpr Definition define(const OpInfo* op, const Attributes& attributes, const TensorType* type,
                            const char* name, std::initializer_list<const Definition*> operands,
                            Formulas formulas = {}) {
  Definition made{hash_text(name) ^ op->id, op, attributes, type, name, 0, {}, 1, formulas};
  if (op->has_attributes)
    for (const std::uint64_t word : attributes.words) made.id = mix(made.id, word);
  for (const Definition* operand : operands) {
    made.id = mix(made.id, operand->id);
    made.operands[made.arity++] = operand;
    made.bound += operand->bound;
  }
  if (made.bound > max_expressions) made.bound = max_expressions;
  if (made.arity > 0) return made;
  made.id = mix(made.id, static_cast<std::uint64_t>(type->element));
  for (const Extent extent : type->shape) made.id = mix(made.id, static_cast<std::uint64_t>(extent));
  return made;
}

/// Keyed by types alone, so that a repeated layer runs each shape rule once.
template <auto Op, const TensorType*... Operands>
inline constexpr Inferred inferred = infer(Op, {{*Operands...}, sizeof...(Operands)});

template <class Defined, class T, Extent... Dims>
using Declared = Expr<Registration<Defined::definition.id, Defined>::id, T, Dims...>;

/// What a shape rule makes of operands that have dynamic extents.
struct DynamicInference {
  static constexpr int capacity = 96;

  Inferred result = "";
  Attributes attributes;
  FormulaTable<capacity> table;

  /// Keeps only what defines extents. The rewrite meets the conditions again.
  constexpr DynamicInference(const OpInfo& op, const Attributes& given, const char* label,
                             std::initializer_list<const Definition*> operands)
      : attributes(given) {
    Algebra algebra = table.edit();
    Types types;
    for (const Definition* operand : operands) {
      types.push(*operand->type);
      const bool first = table.count == 0;
      for (const Formula& formula : operand->formulas) first ? table.push(formula) : algebra.enter(formula);
    }
    if (op.id == op_id<ops::ReadExtent>) {
      const auto read = op_from<ops::ReadExtent>(given);
      algebra.enter({Formula::Kind::symbol, read.symbol, 0, read.bound, label});
    }
    const int inherited = table.count;
    algebra.subject = op.name;
    const Definition* nearby = operands.size() == 0 ? nullptr : operands.end()[-1];
    for (int step = 0; operands.size() > 0 && step < label_reach && *algebra.label == '\0'; ++step) {
      algebra.label = nearby->name;
      if (nearby->arity > 0) nearby = nearby->operands[0];
    }
    result = op.infer(attributes, types, algebra);
    const int all = std::exchange(table.count, inherited);
    for (int i = inherited; i < all; ++i)
      if (!table[i].is_condition()) table.push(table[i]);
  }
};

template <class Op, class... Operands>
constexpr bool involves_dynamic([[maybe_unused]] const Op& op) {
  if constexpr (requires { Op::holds_extents; })
    for (const std::uint64_t word : attributes_of(op).words)
      if (is_dynamic(static_cast<Extent>(word))) return true;
  return std::same_as<Op, ops::ReadExtent> || (!definition_of<Operands>->formulas.empty() || ...);
}

template <bool Dynamic, auto Op, Name Label, class... Operands>
struct Inference {
  static constexpr const Inferred& result = inferred<Op, &Operands::type...>;
  static constexpr Formulas formulas{};
};

template <auto Op, Name Label, class... Operands>
struct Inference<true, Op, Label, Operands...> {
  static constexpr DynamicInference all{op_info<std::remove_const_t<decltype(Op)>>, attributes_of(Op),
                                        Label.text,
                                        std::initializer_list<const Definition*>{definition_of<Operands>...}};
  static constexpr const Inferred& result = all.result;
  static constexpr Formulas formulas = all.table.view();
};

template <auto Op, Name Label, class... Operands>
struct Applied : Inference<involves_dynamic<std::remove_const_t<decltype(Op)>, Operands...>(Op), Op, Label,
                           Operands...> {
  static constexpr Definition definition =
      define(&op_info<std::remove_const_t<decltype(Op)>>, attributes_of(Op), &Applied::result.type,
             Label.text, {definition_of<Operands>...}, Applied::formulas);
};

template <class Defined, int... Axes>
constexpr auto declare(Indices<Axes...> /*axes*/)
    -> Declared<Defined, TypeOf<Defined::result.type.element>, Defined::result.type.shape.dims[Axes]...>;

template <Name Label>
struct Symbol {
  static constexpr Formula formula{Formula::Kind::symbol, symbol_named(Label.text), 0, 0, Label.text};
};

template <Extent Dim>
constexpr void enter_symbol([[maybe_unused]] Algebra algebra) {
  if constexpr (is_dynamic(Dim)) {
    constexpr bool plain = requires { typename Registered<static_cast<Hash>(Dim)>; };
    static_assert(
        plain, "sinter: an extent of an input or a state is a number or a sinter::dim, with no arithmetic");
    if constexpr (plain) algebra.enter(Registered<static_cast<Hash>(Dim)>::formula);
  }
}

template <class Op, Name Label, class T, Extent... Dims>
struct Leaf {
  static_assert(sizeof...(Dims) <= max_rank, "sinter: a tensor has at most 8 axes");
  static_assert(((Dims >= 0) && ...), "sinter: an extent is negative");
  static_assert(Label.size() > 0, "sinter: an input or a weight needs a name");
  static constexpr int symbols = (0 + ... + (is_dynamic(Dims) ? 1 : 0));
  static_assert(symbols == 0 || !std::same_as<Op, ops::Weight>, "sinter: a weight's extents are static");

  static constexpr FormulaTable<symbols> table = [] {
    FormulaTable<symbols> named;
    if constexpr (symbols > 0) (enter_symbol<Dims>(named.edit()), ...);
    return named;
  }();
  static constexpr Definition definition =
      define(&op_info<Op>, {}, &tensor_type<T, Dims...>, Label.text, {}, table.view());
};

template <class Op, Name Label, class T, Extent... Dims>
using LeafExpr =
    Declared<Leaf<Op, trimmed<Label>, TypeOf<element_of<T>>, Dims...>, TypeOf<element_of<T>>, Dims...>;

template <class Defined, auto Op, class... Operands>
struct Refusal {
  static constexpr Fault fault = [] {
    Types shown{{Operands::type...}, sizeof...(Operands)};
    if constexpr (requires { Op.shape; }) shown.push({shown[0].element, Op.shape});
    return Fault{decltype(Op)::name, Defined::result.error, shown, Defined::formulas};
  }();
};

/// The expression that applies Op, or a compile error that names the op and its operands' shapes.
template <auto Op, Name Label, class... Operands>
constexpr auto make_expr() {
  using Defined = Applied<Op, Label, Operands...>;
  if constexpr ((std::is_same_v<Operands, Invalid> || ...)) {
    return Invalid{};
  } else if constexpr (!has_no_padding<Op>()) {
    static_assert(has_no_padding<Op>(), "sinter: an op's members must leave no padding; make a bool an int");
    return Invalid{};
  } else if constexpr (!Defined::result.ok()) {
    using Error = ErrorFor<Refusal<Defined, Op, Operands...>>;
    static_assert(Error::absent, "sinter: these operands do not fit");
    return Invalid{};
  } else {
    return decltype(declare<Defined>(IndicesBelow<Defined::result.type.shape.rank>{})){};
  }
}

}  // namespace detail

/// An extent that is known only at run time. Axes with one name have one size.
template <Name Label>
inline constexpr DynamicExtent dim{static_cast<Extent>(
    detail::Registration<static_cast<Hash>(symbol_named(Label.text)), detail::Symbol<trimmed<Label>>>::id)};

/// A tensor that the caller passes to `run`.
template <Name Label, ElementType T, Extent... Dims>
inline constexpr detail::LeafExpr<ops::Input, Label, T, Dims...> input{};

/// A tensor that `load` reads, by name.
template <Name Label, ElementType T, Extent... Dims>
inline constexpr detail::LeafExpr<ops::Weight, Label, T, Dims...> weight{};

/// A tensor that a session keeps from one run to the next. It starts as zeros.
template <Name Label, ElementType T, Extent... Dims>
inline constexpr detail::LeafExpr<ops::State, Label, T, Dims...> state{};

template <class Marked>
struct Update {};

/// Gives a state its value for the next run. Pass the result to `model`, or to `updating`.
template <Expression S, Expression X>
constexpr auto next(S /*state*/, X /*value*/) {
  static_assert(definition_of<S>->op->id == op_id<ops::State>,
                "sinter: next: the first argument must be a state");
  return Update<decltype(detail::make_expr<ops::Next{}, "", S, X>())>{};
}

/// `x`, together with updates of states: a layer can so keep state that its caller need not know of.
template <Expression X, class... Marked>
constexpr auto updating(X /*x*/, Update<Marked>... /*updates*/) {
  return detail::make_expr<ops::Label{}, "", X, Marked...>();
}

/// Names a value, for `explain`.
template <Name Label, Expression X>
constexpr auto label(X /*x*/) {
  return detail::make_expr<ops::Label{}, trimmed<Label>, X>();
}

}  // namespace sinter
