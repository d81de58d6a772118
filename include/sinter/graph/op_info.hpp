#pragma once

// Derives an op type's descriptor from what the type declares.
//
// A composition is an op of kind `composite` with `constexpr Value expand(Value...) const` in place of a
// shape rule and an implementation: both follow from the nodes that it expands to.

#include <string>

#include <sinter/graph/value.hpp>
#include <sinter/ops/elementwise.hpp>
#include <sinter/ops/indexing.hpp>

namespace sinter {

/// The most nodes that one composition may expand to.
inline constexpr int max_expansion = 320;

namespace detail {

template <class Op>
constexpr OpInfo describe_op();

using Expander = decltype(OpInfo::expand);
constexpr Inferred infer_expansion(Expander expand, const Attributes& attributes, const Types& in,
                                   Algebra& algebra);

}  // namespace detail

template <class Op>
inline constexpr OpInfo op_info = detail::describe_op<Op>();

namespace detail {

template <class Op>
constexpr Inferred infer_op(Attributes& attributes, const Types& in, [[maybe_unused]] Algebra& algebra) {
  if constexpr (kind_of<Op> == OpKind::elementwise) {
    return ops::infer_elementwise<Op>(in, algebra);
  } else if constexpr (kind_of<Op> == OpKind::composite) {
    return infer_expansion(expand_op<Op>, attributes, in, algebra);
  } else if constexpr (requires(Op op) { op.infer(in, algebra); }) {
    Op op = op_from<Op>(attributes);
    const Inferred result = op.infer(in, algebra);
    attributes = attributes_of(op);
    return result;
  } else if constexpr (requires(Op op) { op.infer(in); }) {
    Op op = op_from<Op>(attributes);
    const Inferred result = op.infer(in);
    attributes = attributes_of(op);
    return result;
  } else {
    return "has no shape rule";
  }
}

template <class Op>
constexpr bool view_op(const Attributes& attributes, const Shape& from, const Shape& to, Layout& layout,
                       Algebra& algebra) {
  return op_from<Op>(attributes).view(from, to, layout, algebra);
}

template <class Op>
void evaluate_op(const Attributes& attributes, const Tensors& in, Tensor& out) {
  [[maybe_unused]] const Op op = op_from<Op>(attributes);
  if constexpr (kind_of<Op> == OpKind::elementwise) {
    ops::evaluate_elementwise(op, in, out);
  } else if constexpr (kind_of<Op> == OpKind::view) {
    Layout layout = row_major(in[0]->shape());
    Algebra numbers;
    op.view(in[0]->shape(), out.shape(), layout, numbers);
    out = in[0]->gathered(out.shape(), layout);
  } else if constexpr (kind_of<Op> == OpKind::index) {
    ops::detail::evaluate_indexed(op, in, out);
  } else if constexpr (requires { op.evaluate(in, out); }) {
    op.evaluate(in, out);
  } else {
    throw Error(std::string(Op::name) + " has no value of its own");
  }
}

template <class Op, bool Evaluable>
inline constexpr OpInfo lean_info = [] {
  constexpr int typical_cost = 8;
  OpInfo info{};
  info.id = op_id<Op>;
  info.name = Op::name;
  info.kind = kind_of<Op>;
  info.has_attributes = !std::is_empty_v<Op>;
  info.holds_extents = requires { Op::holds_extents; };
  info.cost = typical_cost;
  if constexpr (requires { Op::commutative; }) info.commutative = Op::commutative;
  if constexpr (requires { Op::cost; }) info.cost = Op::cost;
  if constexpr (Evaluable && kind_of<Op> != OpKind::composite) info.evaluate = evaluate_op<Op>;
  if constexpr (Evaluable && kind_of<Op> == OpKind::view) info.view = view_op<Op>;
  return info;
}();

template <class Op>
constexpr OpInfo describe_op() {
  OpInfo info = lean_info<Op, true>;
  info.infer = infer_op<Op>;
  if constexpr (kind_of<Op> == OpKind::composite) info.expand = expand_op<Op>;
  info.described = &lean_info<Op, false>;
  info.evaluable = &lean_info<Op, true>;
  return info;
}

constexpr NodeIds add_inputs(Graph& graph, const Types& types) {
  NodeIds ids;
  for (const TensorType& type : types) ids.push(graph.append(&op_info<ops::Input>, {}, type, {}));
  return ids;
}

constexpr Inferred infer_expansion(Expander expand, const Attributes& attributes, const Types& in,
                                   Algebra& algebra) {
  // Most compositions are small, and an empty node still costs the compiler time.
  for (int capacity = max_expansion / 10;; capacity = max_expansion) {
    const Scratch<Node> nodes(capacity);
    GraphState state;
    Graph graph(nodes.data, capacity, state, algebra);
    const NodeId result = expand(attributes, graph, add_inputs(graph, in));
    if (!state.fault.raised()) return nodes.data[result].type;
    if (state.size < capacity || capacity == max_expansion) return state.fault.reason;
  }
}

}  // namespace detail

/// The shape rule of any op, compositions included.
template <class Op>
constexpr Inferred infer(const Op& op, const Types& in, Algebra algebra = {}) {
  Attributes attributes = attributes_of(op);
  return op_info<Op>.infer(attributes, in, algebra);
}

/// A scalar of the given type, in the graph of `beside`.
template <class T>
constexpr Value literal(Value beside, T number, Element element) {
  return {beside.graph,
          beside.graph->add(&op_info<ops::Constant>, attributes_of(ops::Constant::of(number, element)), {})};
}

/// An extent, dynamic or not, as an int64 scalar in the graph of `beside`.
constexpr Value size_value(Value beside, Extent extent) {
  if (!is_dynamic(extent)) return literal(beside, extent, Element::i64);
  return {beside.graph, beside.graph->add(&op_info<ops::Size>, attributes_of(ops::Size{extent}), NodeIds())};
}

/// 0, 1, ..., count - 1 as int64, in the graph of `beside`.
constexpr Value iota(Value beside, Extent count) {
  return {beside.graph, beside.graph->add(&op_info<ops::Iota>, attributes_of(ops::Iota{count}), {})};
}

/// Applies an op whose attributes are computed.
template <class Op, std::same_as<Value>... Rest>
constexpr Value apply(const Op& op, Value first, Rest... rest) {
  return {first.graph,
          first.graph->add(&op_info<Op>, attributes_of(op), {{first.id, rest.id...}, 1 + sizeof...(Rest)})};
}

}  // namespace sinter
