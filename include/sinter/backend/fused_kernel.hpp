#pragma once

// One fused kernel as a device policy sees it at load: its nodes, and the memory that it reads and writes.

#include <algorithm>
#include <vector>

#include <sinter/backend/launch.hpp>
#include <sinter/fuse/plan.hpp>

namespace sinter {

/// A tensor in the device's memory. Its extents and strides may be dynamic.
struct KernelOperand {
  NodeId value = no_node;
  TensorType type;
  Layout layout;  ///< Strides in elements, 0 along a broadcast axis. The offset is part of the address.
  bool written = false;
  bool constant = false;  ///< Weights, or computed from them: uploaded once.
  Extent step = 0;        ///< Elements by which its address moves with each step of a scan.
};

class FusedKernel {
 public:
  SINTER_COLD FusedKernel(const PlanView& plan, Task task)
      : plan_(plan), kind_(task.is_copy() ? KernelKind::copy : plan.members[task.node].kind), task_(task) {
    const Node& at = node(task.node);
    if (task.is_copy()) {
      const NodeId source = at.operands[task.copied];
      add_read(source);
      add(source, target_of(plan.nodes, at, plan.places[task.node], task.copied, algebra()), true);
      return;
    }
    for_each_member(plan.members, task, [&](NodeId id) { members_.push_back(id); });
    for (const NodeId id : members_)
      for (const NodeId operand : node(id).operands)
        if (!computes(operand) && operand_of(operand) < 0) add_read(operand);
    for (const NodeId id : members_)
      if (plan.members[id].stored) add(id, plan.places[id], true);
  }

  KernelKind kind() const { return kind_; }
  const Node& node(NodeId id) const { return plan_.nodes[id]; }

  /// The nodes that it computes, each after its operands. A copy has none.
  std::span<const NodeId> members() const { return members_; }
  bool computes(NodeId id) const { return std::find(members_.begin(), members_.end(), id) != members_.end(); }

  /// The product, window, reduction or index op that gives the kernel its kind; in a map, any member. A
  /// contract kernel may have further products of the same left operand, and may compute that operand.
  NodeId leader() const { return task_.node; }

  /// What it reads, then what it writes. A copy has its source and its target, of one shape.
  std::span<const KernelOperand> operands() const { return operands_; }

  /// The index of the operand that holds a node's value, or -1.
  int operand_of(NodeId id) const {
    const auto found = std::ranges::find(operands_, id, &KernelOperand::value);
    return found == operands_.end() ? -1 : static_cast<int>(found - operands_.begin());
  }

  /// Has a constant operand uploaded with its axes nested in `order`, outermost first, and updates its
  /// layout.
  SINTER_COLD void arrange(int operand, const Shape& order) {
    const auto index = static_cast<std::size_t>(operand);
    if (!operands_[index].constant) throw Error("sinter: only a constant operand can be arranged");
    const Shape stored = node(bindings_[index].buffer).type.shape.padded(order.rank);
    bindings_[index].packing = {permuted(stored, order), permuted_layout(row_major(stored), order)};
    operands_[index].layout = dense_layout(stored, order);
  }

  /// Asks for an extent or a stride, dynamic or not, at each launch. Returns its index in
  /// `DeviceCall::parameters`.
  SINTER_COLD int parameter(Extent extent) {
    const auto found = std::find(parameters_.begin(), parameters_.end(), extent);
    const auto index = static_cast<int>(found - parameters_.begin());
    if (found == parameters_.end()) parameters_.push_back(extent);
    return index;
  }

  /// For arithmetic on dynamic extents. Its results can be parameters, and sizes of scratch.
  Algebra algebra() { return formulas_.edit(plan_.formulas); }

  /// Asks for memory at `DeviceCall::scratch`, aligned to 256 bytes, that holds nothing between launches.
  void request_scratch(Extent bytes) { scratch_bytes_ = bytes; }

  /// Says that a launch may find an index out of range, and then store `DeviceCall::fault_code` at
  /// `DeviceCall::fault`.
  void may_fault() { may_fault_ = true; }

  // For the runtime.
  std::span<const Binding> bindings() const { return bindings_; }
  std::span<const Extent> parameters() const { return parameters_; }
  Formulas formulas() const { return formulas_.view(); }
  Extent scratch_bytes() const { return scratch_bytes_; }
  bool can_fault() const { return may_fault_; }

 private:
  void add(NodeId id, Place place, bool written) {
    const Node& owner = node(place.buffer);
    bindings_.push_back({place.buffer, std::exchange(place.layout.offset, 0), place.step});
    if (owner.is_folded()) bindings_.back().packing = {owner.type.shape, row_major(owner.type.shape)};
    operands_.push_back(
        {id, node(id).type, place.layout, written, node(id).constant && !written, place.step});
  }

  /// A constant is stored without the broadcasts that would only repeat its elements.
  void add_read(NodeId id) {
    if (!node(id).constant) return add(id, plan_.places[id], false);
    NodeId stored = id;
    while (node(stored).is<ops::Broadcast>()) stored = node(stored).operands[0];
    const Shape& shape = node(stored).type.shape;
    add(id, {stored, broadcast_layout(row_major(shape), shape.rank, node(id).type.shape.rank)}, false);
  }

  PlanView plan_;
  KernelKind kind_;
  Task task_;
  std::vector<NodeId> members_;
  std::vector<KernelOperand> operands_;
  std::vector<Binding> bindings_;  // One for each operand.
  std::vector<Extent> parameters_;
  FormulaTable<48> formulas_{};
  Extent scratch_bytes_ = 0;
  bool may_fault_ = false;
};

}  // namespace sinter
