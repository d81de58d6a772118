#pragma once

#include <span>

#include <sinter/ops/op.hpp>

namespace sinter {

using NodeId = int;
inline constexpr NodeId no_node = -1;
using NodeIds = FixedVector<NodeId, max_operands>;

class Graph;

/// An op type's functions and properties, with the type erased. `op_info<Op>` is the one for Op.
struct OpInfo {
  Hash id;
  const char* name;
  OpKind kind;
  bool has_attributes;
  bool holds_extents;
  bool commutative;
  int cost;  ///< About how many vector instructions an elementwise op takes.
  Inferred (*infer)(Attributes&, const Types&, Algebra&);
  /// For a view: turns its operand's layout into its own, or returns false if no layout expresses it.
  bool (*view)(const Attributes&, const Shape& operand, const Shape& result, Layout&, Algebra&);
  /// For a composition: adds the nodes that it stands for.
  NodeId (*expand)(const Attributes&, Graph&, const NodeIds& operands);
  void (*evaluate)(const Attributes&, const Tensors&, Tensor& out);

  /// The same op with fewer functions, for tables that reach the binary: none, and `evaluate` only.
  const OpInfo* described;
  const OpInfo* evaluable;
};

/// One value of a flat graph, and the op that computes it.
struct Node {
  const OpInfo* op = nullptr;
  Attributes attributes;
  TensorType type;
  const char* name = "";  ///< Of an input, a weight or an output; else the user's label, if any.
  NodeIds operands;

  // Derived from the above.
  OpKind kind = OpKind::leaf;
  bool constant = false;  ///< Depends on no input, so it is computed at load.
  int depth = 0;          ///< The longest path from an input, not counting views.
  Hash loop = 0;          ///< The key of the scan in whose body it runs, or 0.

  // Kept up to date by Graph.
  int uses = 0;
  int fusable_uses = 0;  ///< By elementwise ops and outputs, which the kernel that computes it could serve.
  int slice_uses = 0;
  bool dead = false;
  NodeId replacement = no_node;
  NodeId first_reader = no_node;  ///< Heads the list of nodes whose first operand this is.
  NodeId next_reader = no_node;
  NodeId listed_under = no_node;

  /// Whether its elements lie among the constants. An output has a buffer of its own, even a constant one.
  constexpr bool is_folded() const { return constant && kind != OpKind::marker; }

  template <class Op>
  constexpr bool is() const {
    return op->id == op_id<Op>;
  }

  template <class Op>
  constexpr Op as() const {
    return op_from<Op>(attributes);
  }
};

/// An input, an output or a weight.
struct Port {
  const char* name = "";
  TensorType type;
};

/// A finished graph: no dead nodes, inputs first, outputs last, and every node after its operands.
using Nodes = std::span<const Node>;

/// The first thing that went wrong while a graph was built, rewritten or planned.
struct Fault {
  const char* subject = "";  ///< An op, a rule or a name.
  const char* reason = "";
  Types operands{};
  Formulas formulas{};  ///< For the names of dynamic extents.

  constexpr Fault with(Formulas names) const { return {subject, reason, operands, names}; }
  constexpr bool raised() const { return *reason != '\0'; }
};

}  // namespace sinter
