#pragma once

// Decides where each value lies, so that views and concats become addressing, and lists the kernels in order.
//
// 1. Forward: each value gets the layout that suits its producer. Most convolutions keep channels last, and
// an
//    elementwise result follows its operand, so nothing is transposed between them.
// 2. Backward: an output, a concat or a reshape asks for its operand to be written where it needs it.
// 3. Forward: places are final, and whatever is not where it is needed gets a copy.
// Step 2 only makes requests; step 3 is right whichever of them were granted.

#include <sinter/fuse/image_layout.hpp>

namespace sinter {

/// Where a value lies. A buffer is known by the node that it was made for: an input, an output, a constant,
/// or a value in the workspace.
struct Place {
  NodeId buffer = no_node;
  Layout layout;
  Extent step = 0;  ///< Added to the offset at each step of a scan.

  friend constexpr bool operator==(const Place&, const Place&) = default;
};

/// One kernel to run: a group, or a copy of operand `copied` of `node` to where `node` needs it.
struct Task {
  NodeId node = no_node;
  int copied = -1;

  constexpr bool is_copy() const { return copied >= 0; }
};

/// A next value that is its state with something appended, and perhaps with the oldest part dropped: a cache
/// or a delay line. The state then lies with that axis outermost, in a buffer with room to spare, and is
/// never copied.
struct Appending {
  NodeId joined = no_node;
  Extent axis = 0;
  Extent first = 0;  ///< Where the next value starts in `joined`; negative from its end.

  constexpr Shape order(int rank) const {
    const Shape axes = all_axes(rank);
    return Shape{axes.index(axis)} + axes.range(0, axes.index(axis)) + axes.range(axes.index(axis) + 1, rank);
  }
};

constexpr Appending appending_of(const Node* nodes, const Node& next) {
  const Node& value = nodes[next.operands[1]];
  const NodeId joined = value.is<ops::Slice>() ? value.operands[0] : next.operands[1];
  if (!nodes[joined].is<ops::Concat>() || nodes[joined].operands[0] != next.operands[0]) return {};
  const Extent axis = nodes[joined].as<ops::Concat>().axis;
  if (!value.is<ops::Slice>()) return {joined, axis, 0};
  const auto cut = value.as<ops::Slice>();
  return cut.axis == axis && cut.step == 1 ? Appending{joined, axis, cut.start} : Appending{};
}

/// Whether operand `side` of a node that computes nothing must lie at `target_of` that node.
constexpr bool needs_operand_in_place(const Node* nodes, const Node& node, int side) {
  if (node.is<ops::Next>()) return side == 1 && appending_of(nodes, node).joined == no_node;
  if (node.kind != OpKind::loop) return node.kind == OpKind::concat || node.kind == OpKind::marker;
  return node.is<ops::Carry>() || (node.is<ops::Record>() && side == 1);
}

/// The place of a sequence's element at a loop's first step, and how it moves.
constexpr Place stepping(const ops::Loop& loop, Place sequence, Extent stride, Algebra algebra) {
  if (loop.reverse != 0)
    sequence.layout.offset =
        algebra.plus(sequence.layout.offset, times(algebra.minus(loop.steps, 1), stride));
  sequence.step = loop.reverse != 0 ? -stride : stride;
  return sequence;
}

/// Where a node that lies at `place` needs one of its operands.
constexpr Place target_of(const Node* nodes, const Node& node, Place place, int side, Algebra algebra = {}) {
  const Shape& part = nodes[node.operands[side]].type.shape;
  if (node.kind == OpKind::concat) {
    place.layout = node.as<ops::Concat>().region(side, part, node.type.shape, place.layout, algebra);
  } else if (node.kind == OpKind::view) {
    reshape_layout(place.layout, node.type.shape, part);
  } else if (node.is<ops::Carry>()) {
    place.step = 0;
  } else if (node.is<ops::Record>()) {
    const Extent offset = std::exchange(place.layout, row_major(part)).offset;
    place.layout.offset = offset;
    place = stepping(node.as<ops::Record>().loop, place, part.size(), algebra);
  }
  return place;
}

namespace detail {

/// The layout for a reshape that needs a copy. It keeps the source's contiguous axis innermost if it can.
constexpr Layout layout_after_copy(const Shape& from, const Layout& source, const Shape& to) {
  const int inner = contiguous_axis(source, from.rank);
  for (int axis = 0; inner >= 0 && axis < to.rank; ++axis) {
    if (to[axis] == 1 || to.range(axis + 1, to.rank).size() != from.range(inner + 1, from.rank).size())
      continue;
    const Shape axes = all_axes(to.rank);
    const Layout layout = dense_layout(to, axes.range(0, axis) + axes.range(axis + 1, to.rank) + Shape{axis});
    if (Layout back = layout; reshape_layout(back, to, from)) return layout;
  }
  return row_major(to);
}

/// The axis order of the largest computed operand.
constexpr Shape inherited_order(const Node* nodes, const Node& node, const Place* natural) {
  const int rank = node.type.shape.rank;
  NodeId model = no_node;
  for (const NodeId id : node.operands) {
    if (nodes[id].constant) continue;
    const Extent gain = model == no_node ? 1 : nodes[id].type.shape.size() - nodes[model].type.shape.size();
    if (gain > 0 || (gain == 0 && nodes[id].depth > nodes[model].depth)) model = id;
  }
  return memory_order(broadcast_layout(natural[model].layout, nodes[model].type.shape.rank, rank), rank);
}

/// The place of a view, a Step or a History, from its operand's. False if only a copy can give it one.
constexpr bool derive_place(const Node* nodes, const Node& node, const Place* places, Place& place,
                            Algebra& algebra) {
  const NodeId operand = node.operands.items[node.is<ops::History>() ? node.attributes.words[0] : 0];
  const Shape& from = nodes[operand].type.shape;
  place = nodes[operand].constant ? Place{operand, row_major(from)} : places[operand];
  if (node.kind == OpKind::view)
    return node.op->view(node.attributes, from, node.type.shape, place.layout, algebra);
  if (node.is<ops::Step>()) {
    const Layout whole = std::exchange(place.layout, ops::detail::without_axes(place.layout, 0, 1));
    place.layout.offset = whole.offset;
    place = stepping(node.as<ops::Step>().loop, place, whole.strides[0], algebra);
  } else if (node.as<ops::History>().final_only != 0) {
    // The initial state lies one place before the first step's, so this also holds for no steps.
    const ops::Loop loop = nodes[operand].as<ops::Record>().loop;
    const Extent last = loop.reverse != 0 ? 0 : algebra.minus(loop.steps, 1);
    const Extent offset = std::exchange(place.layout, row_major(node.type.shape)).offset;
    place.layout.offset = algebra.plus(offset, times(last, node.type.shape.size()));
  }
  return true;
}

/// Gives each state that is appended to, and the concat that does it, one buffer.
constexpr void place_appended_states(Nodes graph, Place* places) {
  const Node* nodes = graph.data();
  for (auto id = static_cast<NodeId>(graph.size()) - 1; id >= 0 && nodes[id].kind == OpKind::marker; --id) {
    const Appending update = nodes[id].is<ops::Next>() ? appending_of(nodes, nodes[id]) : Appending{};
    if (update.joined == no_node) continue;
    const NodeId state = nodes[id].operands[0];
    const Shape& whole = nodes[update.joined].type.shape;
    const Shape order = update.order(whole.rank);
    places[state] = {state, dense_layout(nodes[state].type.shape, order)};
    places[update.joined] = {state, dense_layout(whole, order)};
  }
}

constexpr bool is_derived(const Node& node) {
  return node.kind == OpKind::view ||
         (node.kind == OpKind::loop && (node.is<ops::Step>() || node.is<ops::History>()));
}

}  // namespace detail

/// Step 1. A value that is no view gets a buffer of its own.
constexpr void natural_places(Nodes graph, const Membership* members, Place* places, Algebra algebra = {}) {
  const Node* nodes = graph.data();
  detail::place_appended_states(graph, places);
  for (NodeId id = 0, size = static_cast<int>(graph.size()); id < size; ++id) {
    const Node& node = nodes[id];
    const Shape& shape = node.type.shape;
    if (node.is_folded() || places[id].buffer != no_node) continue;
    const NodeId leader = members[id].leader;
    const KernelKind kind = leader == no_node ? KernelKind::copy : members[leader].kind;
    if (detail::is_derived(node)) {
      if (detail::derive_place(nodes, node, places, places[id], algebra)) continue;
      const NodeId operand = node.operands[0];
      places[id] = {id, detail::layout_after_copy(nodes[operand].type.shape, places[operand].layout, shape)};
    } else if (kind == KernelKind::window || (leader != no_node && nodes[leader].kind == OpKind::conv)) {
      const bool planar = stays_planar(nodes, nodes[leader], places[nodes[leader].operands[0]].layout);
      places[id] = {id, planar ? row_major(shape) : dense_layout(shape, {0, 2, 3, 1})};
    } else if (kind == KernelKind::map || kind == KernelKind::row || node.kind == OpKind::concat) {
      const NodeId first = leader == no_node ? id : members[leader].first;
      places[id] = {id, first != id && nodes[first].type.shape == shape
                            ? places[first].layout
                            : dense_layout(shape, detail::inherited_order(nodes, node, places))};
    } else if (node.is<ops::Gather>() && nodes[node.operands[1]].type.shape.rank == 1 &&
               !nodes[node.operands[0]].constant) {
      places[id] = {id, dense_layout(shape, memory_order(places[node.operands[0]].layout, shape.rank))};
    } else {
      places[id] = {id, row_major(shape)};
      if (node.is<ops::Record>() && node.as<ops::Record>().loop.reverse == 0)
        places[id].layout.offset = shape.range(1, shape.rank).size();
    }
  }
}

/// Step 2. On entry `places` holds step 1's; a granted request overwrites one. No two requests overlap, since
/// each piece of memory is handed down one chain of operands.
constexpr void request_places(Nodes graph, const Membership* members, Place* places, Algebra algebra = {}) {
  const Node* nodes = graph.data();
  const Scratch<bool> granted(static_cast<int>(graph.size()));
  // What runs before a symbol has its value cannot write where that value decides the strides.
  NodeId last_read = no_node;
  for (NodeId id = 0; algebra.enabled() && id < static_cast<int>(graph.size()); ++id)
    if (nodes[id].is<ops::ReadExtent>()) last_read = id;
  // A map whose operands lie along different axes has to turn one of them anyway.
  const auto reads_along = [&](NodeId id, int axis) {
    const NodeId group = members[id].leader;
    if (group == no_node || members[group].kind != KernelKind::map || members[group].is_prologue)
      return false;
    for (NodeId member = members[group].first; member != no_node; member = members[member].next)
      for (const NodeId operand : nodes[member].operands)
        if (members[operand].leader != group && !nodes[operand].constant &&
            nodes[operand].type == nodes[id].type &&
            contiguous_axis(places[operand].layout, nodes[id].type.shape.rank) == axis)
          return true;
    return false;
  };
  const auto request = [&](NodeId id, const Place& wanted, Hash loop) {
    const Node& node = nodes[id];
    const int rank = node.type.shape.rank;
    const bool movable =
        node.kind == OpKind::view
            ? node.is<ops::Reshape>() || node.is<ops::Transpose>()
            : (node.kind == OpKind::concat && places[id].buffer == id) || members[id].leader != no_node;
    if (!movable || node.constant || granted.data[id] || node.loop != loop || id <= last_read) return;
    // A kernel that had to scatter its vectors would be slower than a transposing copy after it.
    const int wanted_axis = contiguous_axis(wanted.layout, rank);
    const bool suits = wanted_axis == contiguous_axis(places[id].layout, rank) ||
                       (node.kind != OpKind::index && (wanted_axis < 0 || node.type.shape.size() <= 16));
    if (!suits && node.kind != OpKind::view && !reads_along(id, wanted_axis)) return;
    granted.data[id] = true;
    places[id] = wanted;
  };

  for (NodeId id = static_cast<int>(graph.size()) - 1; id >= 0; --id) {
    const Node& node = nodes[id];
    if (node.constant || members[id].leader != no_node) continue;
    if (node.kind == OpKind::view) {
      if (!granted.data[id] && places[id].buffer != id) {
        places[id].buffer = no_node;  // It has no memory of its own to be copied to.
        continue;
      }
      Place back = places[id];
      if (node.is<ops::Transpose>()) {
        back.layout = permuted_layout(back.layout, inverse_order(node.as<ops::Transpose>().order));
      } else if (!reshape_layout(back.layout, node.type.shape, nodes[node.operands[0]].type.shape)) {
        continue;
      }
      request(node.operands[0], back, node.loop);
    }
    if (node.is<ops::Record>()) {
      Place& carry = places[node.operands[0]] = target_of(nodes, node, places[id], 1, algebra);
      carry.layout.offset = algebra.minus(carry.layout.offset, carry.step);
    }
    for (int side = 0; side < node.operands.count; ++side)
      if (needs_operand_in_place(nodes, node, side))
        request(node.operands[side], target_of(nodes, node, places[id], side, algebra),
                node.is<ops::Carry>() ? 0 : node.loop);
  }
}

/// Step 3. Returns the number of tasks; there are at most two for each node.
constexpr int settle_places(Nodes graph, const Membership* members, Place* places, Task* tasks,
                            Algebra algebra = {}) {
  const Node* nodes = graph.data();
  int count = 0;
  // A view can stand before the end of the group that it looks at. Its copy then waits for that group.
  const Scratch<NodeId> waiting(static_cast<int>(graph.size()));
  int waiting_count = 0;
  const auto group_under = [&](NodeId view) { return members[members[view].source].leader; };
  for (NodeId id = 0, size = static_cast<int>(graph.size()); id < size; ++id) {
    const Node& node = nodes[id];
    if (node.is_folded()) continue;
    if (const NodeId leader = members[id].leader; leader != no_node) {
      if (members[leader].last != id || members[leader].is_prologue) continue;
      if (nodes[leader].type.shape.size() > 0) tasks[count++] = {leader};
      for (int i = 0; i < waiting_count; ++i)
        if (group_under(waiting.data[i]) == leader) tasks[count++] = {waiting.data[i], 0};
    } else if (detail::is_derived(node)) {
      Place derived;
      if (detail::derive_place(nodes, node, places, derived, algebra)) {
        places[id] = derived;
        continue;
      }
      const Shape& from = nodes[node.operands[0]].type.shape;
      Layout back = places[id].layout;
      if (places[id].buffer == no_node || !reshape_layout(back, node.type.shape, from))
        places[id] = {id, detail::layout_after_copy(from, places[node.operands[0]].layout, node.type.shape)};
      if (group_under(id) != no_node && members[group_under(id)].last > id) {
        waiting.data[waiting_count++] = id;
      } else {
        tasks[count++] = {id, 0};
      }
    } else {
      for (int side = 0; side < node.operands.count; ++side) {
        const NodeId operand = node.operands.items[side];
        if (needs_operand_in_place(nodes, node, side) && nodes[operand].type.shape.size() > 0 &&
            places[operand] != target_of(nodes, node, places[id], side, algebra))
          tasks[count++] = {id, side};
      }
    }
  }
  return count;
}

}  // namespace sinter
