#pragma once

// Covers a finished graph with groups, in one forward pass.
//
// A group runs where its last member stands, and it closes as soon as a node outside it reads one of its
// values. Only open groups grow or merge, so no cycle can form.

#include <sinter/fuse/group.hpp>

namespace sinter {

namespace detail {

class Grouper {
 public:
  constexpr Grouper(Nodes nodes, Membership* members, bool fuse, const bool* offloadable)
      : nodes_(nodes.data()),
        size_(static_cast<int>(nodes.size())),
        of_(members),
        fuse_(fuse),
        offloadable_(offloadable) {}

  constexpr void run() {
    for (NodeId id = 0; id < size_; ++id)
      if (nodes_[id].kind == OpKind::reduce) of_[nodes_[id].operands.items[0]].feeds_reduction = true;
    for (NodeId id = 0; id < size_; ++id) {
      const Node& node = nodes_[id];
      const bool view = node.kind == OpKind::view && !node.constant;
      of_[id].source = view ? of_[node.operands.items[0]].source : id;
      if (!view && !node.constant) place(id);
    }
    link_members();
    for (NodeId id = 0; id < size_ && fuse_; ++id)
      if (nodes_[id].kind == OpKind::matmul && of_[id].leader == id) adopt_prologue(id);
  }

 private:
  constexpr NodeId leader(NodeId id) const {
    while (id != no_node && of_[id].leader != id) id = of_[id].leader;
    return id;
  }

  constexpr bool divided(NodeId a, NodeId b) const {
    return offloadable_ != nullptr && offloadable_[a] != offloadable_[b];
  }

  constexpr void place(NodeId id) {
    const Node& node = nodes_[id];
    const bool reduces = node.kind == OpKind::reduce && node.type.shape != domain_of(nodes_, id);
    if (reduces) {
      start(id, KernelKind::row);
    } else if (node.kind == OpKind::elementwise || node.kind == OpKind::reduce) {
      start(id, KernelKind::map);
    } else if (node.kind == OpKind::matmul || node.kind == OpKind::conv) {
      const bool depthwise = node.kind == OpKind::conv && is_depthwise(node, nodes_[node.operands[0]]);
      start(id, depthwise ? KernelKind::window : KernelKind::contract);
    } else if (node.kind == OpKind::pool) {
      start(id, KernelKind::window);
    } else if (node.kind == OpKind::leaf && (node.is<ops::Size>() || node.is<ops::Iota>())) {
      start(id, KernelKind::index);
    } else if (node.kind == OpKind::attention || node.kind == OpKind::index) {
      start(id, node.kind == OpKind::index ? KernelKind::index : KernelKind::attention);
    } else if (node.kind == OpKind::concat && fuse_) {
      merge_halves(node);
    }

    const bool joins = node.kind == OpKind::elementwise || node.kind == OpKind::reduce;
    for (int i = 0; i < node.operands.count; ++i) {
      const NodeId operand = node.operands.items[i];
      if (!joins) close(id, operand, Boundary::needs_whole_operand);
      if (joins && of_[operand].source != operand) close(id, operand, Boundary::view);
    }
    if (joins) join_operands(id);
    if (node.kind == OpKind::matmul && fuse_) join_sibling(id);
  }

  constexpr void start(NodeId id, KernelKind kind) {
    Membership& group = of_[id];
    group.leader = id;
    group.kind = kind;
    group.open = true;
    group.size = nodes_[id].operands.count;
    group.siblings = 1;
  }

  /// Records that `reader` takes `operand` from memory.
  constexpr void close(NodeId reader, NodeId operand, Boundary why) {
    const NodeId source = of_[operand].source;
    const NodeId group = leader(source);
    if (group == no_node) return;
    of_[group].open = false;
    if (of_[reader].boundary != Boundary::absent) return;
    of_[reader].boundary = fuse_ ? why : Boundary::fusion_off;
    of_[reader].boundary_with = source;
  }

  /// The latest operand goes first: its kernel is the one that has to finish last anyway.
  constexpr void join_operands(NodeId id) {
    NodeIds pending = nodes_[id].operands;
    while (pending.count > 0) {
      int latest = 0;
      for (int i = 1; i < pending.count; ++i)
        if (pending.items[i] > pending.items[latest]) latest = i;
      const NodeId operand = pending.items[latest];
      pending.items[latest] = pending.items[--pending.count];
      const NodeId theirs = leader(operand);
      const NodeId ours = leader(id);
      if (theirs == no_node || theirs == ours) continue;
      const Boundary why = obstacle(id, operand, ours, theirs);
      why == Boundary::absent ? merge(ours, theirs) : close(id, operand, why);
    }
  }

  constexpr Boundary obstacle(NodeId id, NodeId operand, NodeId ours, NodeId theirs) const {
    const KernelKind kind = of_[theirs].kind;
    if (!fuse_) return Boundary::fusion_off;
    if (kind == KernelKind::attention || kind == KernelKind::index) return Boundary::no_epilogue;
    if (nodes_[ours].loop != nodes_[theirs].loop) return Boundary::scan;
    if (divided(ours, theirs)) return Boundary::device;
    if (!of_[theirs].open) return Boundary::already_read;
    if (of_[ours].size + of_[theirs].size > max_group_size) return Boundary::full;
    // The square in an RMS norm: as an epilogue, it would be stored beside its operand.
    const bool for_reduction =
        of_[id].feeds_reduction && nodes_[id].uses == 1 && nodes_[operand].uses > nodes_[id].operands.count;
    if ((kind == KernelKind::contract || kind == KernelKind::window) &&
        (for_reduction || of_[ours].kind == KernelKind::row))
      return Boundary::reduction_after_product;
    if (kind == KernelKind::map) return hosts(ours, theirs) ? Boundary::absent : Boundary::other_shape;
    if (of_[ours].kind == KernelKind::map)
      return hosts(theirs, ours) ? Boundary::absent : Boundary::other_shape;
    if (kind != KernelKind::row || of_[ours].kind != KernelKind::row) return Boundary::two_products;
    const bool agree = nodes_[ours].type.shape == nodes_[theirs].type.shape &&
                       domain_of(nodes_, ours) == domain_of(nodes_, theirs);
    return agree ? Boundary::absent : Boundary::other_axes;
  }

  /// Whether a group iterates over a map's shape. A row kernel has two: before and after its reductions.
  constexpr bool hosts(NodeId group, NodeId map) const {
    const Shape& shape = nodes_[map].type.shape;
    return shape == nodes_[group].type.shape || shape == domain_of(nodes_, group);
  }

  constexpr void merge(NodeId ours, NodeId theirs) {
    const bool we_lead = of_[theirs].kind == KernelKind::map && of_[ours].kind != KernelKind::map;
    const NodeId kept = we_lead ? ours : theirs;
    const NodeId absorbed = we_lead ? theirs : ours;
    of_[absorbed].leader = kept;
    of_[kept].size += of_[absorbed].size;
  }

  /// Two maps that fill the halves of a concat, as in a rotary embedding, share one pass.
  constexpr void merge_halves(const Node& concat) {
    const NodeId a = leader(of_[concat.operands[0]].source);
    const NodeId b = leader(of_[concat.operands[1]].source);
    if (a == no_node || b == no_node || a == b || !of_[a].open || !of_[b].open || divided(a, b)) return;
    if (of_[a].kind == KernelKind::map && of_[b].kind == KernelKind::map && hosts(a, b) &&
        nodes_[a].loop == nodes_[b].loop && of_[a].size + of_[b].size <= max_group_size)
      merge(b, a);
  }

  /// Products of one left operand with weights of one shape share their loads of it, and their epilogue.
  constexpr void join_sibling(NodeId id) {
    const Node& node = nodes_[id];
    const Node& weight = nodes_[node.operands[1]];
    if (!weight.constant) return;
    const NodeId other = std::exchange(of_[node.operands[0]].latest_product, id);
    if (other == no_node) return;
    const NodeId group = leader(other);
    const auto ours = node.as<ops::MatMul>();
    const auto theirs = nodes_[other].as<ops::MatMul>();
    if (!of_[group].open || divided(id, group) || of_[group].siblings == max_siblings ||
        of_[group].size + 2 > max_group_size || ours.transposed[0] != theirs.transposed[0] ||
        node.type.shape != nodes_[other].type.shape || weight.type.shape.rank != 2 ||
        nodes_[nodes_[other].operands[1]].type.shape.rank != 2)
      return;
    merge(id, group);
    ++of_[group].siblings;
  }

  constexpr void link_members() {
    for (NodeId id = 0; id < size_; ++id) {
      const Node& node = nodes_[id];
      if (node.constant) continue;
      const NodeId group = leader(id);
      for (int i = 0; i < node.operands.count; ++i) {
        Membership& operand = of_[node.operands.items[i]];
        operand.stored = operand.stored || operand.leader != group;
      }
      if (group == no_node) continue;
      of_[id].leader = group;
      (of_[group].first == no_node ? of_[group].first : of_[of_[group].last].next) = id;
      of_[group].last = id;
    }
  }

  /// A map whose only result is a product's left operand runs inside that kernel, a block of rows at a time.
  constexpr void adopt_prologue(NodeId product) {
    const NodeId left = nodes_[product].operands[0];
    const NodeId map = of_[left].leader;
    if (map == no_node || of_[map].kind != KernelKind::map || nodes_[left].uses != of_[product].siblings ||
        nodes_[product].as<ops::MatMul>().transposed[0] != 0 || nodes_[left].type.shape.size() == 0)
      return;
    // Along further batch axes, or the steps of a scan, the work would be repeated.
    const Shape& shape = nodes_[product].type.shape;
    if (nodes_[left].type.shape != shape.with(-1, nodes_[left].type.shape[-1]) ||
        nodes_[left].loop != nodes_[product].loop || divided(left, product))
      return;
    for (NodeId member = of_[map].first; member != no_node; member = of_[member].next)
      if (of_[member].stored && member != left) return;
    of_[product].prologue = map;
    of_[map].is_prologue = true;
    of_[left].stored = false;
    for (NodeId member = of_[product].first; member != no_node; member = of_[member].next)
      if (of_[member].boundary_with == left) of_[member].boundary = Boundary::absent;
  }

  const Node* nodes_;
  int size_;
  Membership* of_;
  bool fuse_;
  const bool* offloadable_;
};

}  // namespace detail

/// Fills one Membership for each node. With `fuse` off, each op is a group of its own. If `offloadable` has a
/// flag for each node, those with different flags stay apart.
constexpr void group_nodes(Nodes nodes, Membership* members, bool fuse, const bool* offloadable = nullptr) {
  detail::Grouper(nodes, members, fuse, offloadable).run();
}

}  // namespace sinter
