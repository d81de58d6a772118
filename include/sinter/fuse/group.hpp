#pragma once

// A group is a set of nodes that run as one kernel.

#include <utility>

#include <sinter/graph/op_info.hpp>
#include <sinter/ops/matmul.hpp>
#include <sinter/ops/window.hpp>

namespace sinter {

enum class KernelKind : std::uint8_t {
  map,        ///< Elementwise ops.
  row,        ///< Elementwise ops and reductions along shared axes.
  contract,   ///< Matmul or convolution, with a prologue and an epilogue.
  window,     ///< Depthwise convolution or pooling, with an epilogue.
  attention,  ///< Both products and the softmax between them.
  index,      ///< Gather, scatter and the like.
  copy,       ///< A view or a concat that addressing could not express.
};

constexpr const char* name_of(KernelKind kind) {
  constexpr const char* names[] = {"map", "row", "contract", "window", "attention", "index", "copy"};
  return names[static_cast<int>(kind)];
}

/// Why a node did not join the kernel that computes its operand.
enum class Boundary : std::uint8_t {
  absent,
  fusion_off,
  view,
  already_read,
  other_shape,
  other_axes,
  needs_whole_operand,
  reduction_after_product,
  two_products,
  no_epilogue,
  scan,
  full,
  device,
};

constexpr const char* describe(Boundary boundary) {
  constexpr const char* reasons[] = {
      "",
      "fusion is switched off",
      "the value is read through a view",
      "another kernel needs that one's results first",
      "their shapes differ, so the work would be repeated",
      "they reduce different axes",
      "this op reads each element of its operand many times or out of order",
      "a reduction needs whole rows, and that kernel finishes one tile at a time",
      "each has a product or a reduction of its own",
      "that kind of kernel takes no epilogue",
      "one is inside a scan and the other is not",
      "the kernel is full",
      "the device can run only one of them",
  };
  return reasons[static_cast<int>(boundary)];
}

/// The most operands that the nodes of one kernel have in all, and the most sibling products.
inline constexpr int max_group_size = 96;
inline constexpr int max_siblings = 4;

/// What grouping says of one node. A group is known by its leader, which is its anchor if it has one: the
/// product, window, reduction or index op that gives it its kind.
struct Membership {
  NodeId leader = no_node;
  NodeId next = no_node;    ///< The group's next member, in graph order.
  NodeId source = no_node;  ///< What this node is a view of, or itself.
  bool stored = false;      ///< Read from outside its group.
  bool feeds_reduction = false;
  Boundary boundary = Boundary::absent;
  NodeId boundary_with = no_node;

  // Of a leader only.
  KernelKind kind = KernelKind::map;
  bool open = false;  ///< No other kernel reads it yet, so it can still grow.
  int size = 0;
  int siblings = 0;
  NodeId first = no_node;
  NodeId last = no_node;      ///< The kernel runs at this node's place in the order.
  NodeId prologue = no_node;  ///< The leader of a map that this kernel runs on its left operand.
  bool is_prologue = false;

  NodeId latest_product = no_node;  ///< The last matmul with this node on its left.
};

/// A convolution in which each output channel reads one input channel of its own.
constexpr bool is_depthwise(const Node& conv, const Node& x) {
  const Extent groups = conv.as<ops::Conv>().groups;
  return groups > 1 && groups == conv.type.shape[1] && groups == x.type.shape[1];
}

/// The shape over which a group's leader iterates: a reduction's is its operand's.
constexpr const Shape& domain_of(const Node* nodes, NodeId leader) {
  const Node& node = nodes[leader];
  return node.kind == OpKind::reduce ? nodes[node.operands.items[0]].type.shape : node.type.shape;
}

}  // namespace sinter
