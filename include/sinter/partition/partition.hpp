#pragma once

// The partition trait: which device can run which fused kernel, and at what cost.

#include <sinter/fuse/addressing.hpp>

namespace sinter {

/// What a kernel has to do, on any device. Dynamic extents count with typical values.
struct Work {
  double operations = 0;  ///< Floating-point operations, with an elementwise op weighted by its cost.
  double bytes = 0;       ///< Read and written, each value once.
};

/// Calls `visit(id)` for each node that a task computes, prologue first.
template <class Visit>
constexpr void for_each_member(const Membership* members, Task task, Visit&& visit) {
  if (task.is_copy()) return;
  for (const NodeId group : {members[task.node].prologue, task.node})
    for (NodeId id = group == no_node ? no_node : members[group].first; id != no_node; id = members[id].next)
      visit(id);
}

constexpr Work work_of(Nodes graph, const Membership* members, Task task) {
  const Node* nodes = graph.data();
  if (task.is_copy())
    return {0, 2.0 * static_cast<double>(nodes[nodes[task.node].operands[task.copied]].type.bytes())};
  Extent operations = 0;
  Extent bytes = 0;
  FixedVector<NodeId, 4 * max_group_size> seen;
  for_each_member(members, task, [&](NodeId id) {
    const Node& node = nodes[id];
    const auto operand = [&](int i) { return nominal(nodes[node.operands[i]].type.shape); };
    const Extent size = nominal(node.type.shape).size();
    switch (node.kind) {
      case OpKind::matmul: operations += 2 * size * operand(0)[node.as<ops::MatMul>().inner_axis(0)]; break;
      case OpKind::conv: operations += 2 * size * operand(1).range(1, 4).size(); break;
      case OpKind::pool:
        operations += size * node.as<ops::MaxPool>().taps[0] * node.as<ops::MaxPool>().taps[1];
        break;
      case OpKind::attention:
        operations +=
            2 * nominal(node.type.shape).with(-1, operand(0)[-1] + operand(2)[-1]).size() * operand(1)[-2];
        break;
      case OpKind::reduce: operations += operand(0).size(); break;
      case OpKind::index: break;
      default: operations += size * node.op->cost;
    }
    seen.push(id);
    if (members[id].stored) bytes += node.type.bytes();
    for (const NodeId read : node.operands) {
      if (seen.contains(read)) continue;
      seen.push(read);
      bytes += nodes[read].type.bytes();
    }
  });
  return {static_cast<double>(operations), static_cast<double>(bytes)};
}

/// Kernel number Index of a model, as the trait and the device policies see it.
template <class Plan, int Index>
struct PlannedKernel {
  using plan = Plan;
  static constexpr Task task = Plan::tasks[Index];
  static constexpr KernelKind kind = task.is_copy() ? KernelKind::copy : Plan::members[task.node].kind;

  static constexpr Work work() { return work_of(Plan::nodes, Plan::members, task); }

  /// Whether each op that the kernel computes is of one of these types. A copy computes none.
  template <class... Ops>
  static constexpr bool consists_of() {
    bool all = true;
    for_each_member(Plan::members, task,
                    [&](NodeId id) { all = all && (Plan::nodes[id].template is<Ops>() || ...); });
    return all;
  }

  /// Whether all that the kernel reads and writes is float32.
  static constexpr bool is_float32() {
    const auto is_real = [](NodeId id) { return Plan::nodes[id].type.element == Element::f32; };
    bool all = is_real(task.node);
    for_each_member(Plan::members, task, [&](NodeId id) {
      all = all && is_real(id);
      for (const NodeId operand : Plan::nodes[id].operands) all = all && is_real(operand);
    });
    return all;
  }

  /// Whether the kernel computes an op of this type.
  template <class Op>
  static constexpr bool contains() {
    bool found = false;
    for_each_member(Plan::members, task,
                    [&](NodeId id) { found = found || Plan::nodes[id].template is<Op>(); });
    return found;
  }
};

/// Specialise this for a device, for all kernels or for some. A specialisation that says `supported` also has
/// `static constexpr double microseconds(Work)`, its estimate of the kernel's time.
template <class Device, class Kernel>
struct partition {  // NOLINT(readability-identifier-naming): spelled like the standard's traits.
  static constexpr bool supported = false;
};

}  // namespace sinter
