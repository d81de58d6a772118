#pragma once

// The emitter that OpenCL and CUDA share: from a fused kernel to device functions.

#include <sinter/backend/gpu/attention.hpp>
#include <sinter/backend/gpu/contract.hpp>
#include <sinter/backend/gpu/index.hpp>
#include <sinter/backend/gpu/plain.hpp>
#include <sinter/backend/gpu/row.hpp>
#include <sinter/backend/gpu/window.hpp>

namespace sinter::gpu {

/// OpenCL promises only 1,024 bytes of arguments. A buffer takes 16, and dynamic extents need some too.
inline constexpr int max_buffers = 48;

/// Whether `emit` can write a kernel.
constexpr bool supports(const Node* nodes, const Membership* members, Task task) {
  if (task.is_copy()) return true;
  if (members[task.node].kind == KernelKind::index) return is_built_in_index(nodes[task.node]);
  FixedVector<NodeId, 4 * max_group_size> seen;
  int buffers = 0;
  for_each_member(members, task, [&](NodeId id) {
    seen.push(id);
    buffers += members[id].stored ? 1 : 0;
    for (const NodeId operand : nodes[id].operands) {
      if (seen.contains(operand) || nodes[operand].is<ops::Constant>()) continue;
      seen.push(operand);
      ++buffers;
    }
  });
  return buffers <= max_buffers;
}

/// What the partition trait says of either policy. A user's specialisation may derive from it.
template <class Device, class Kernel>
struct Partition {
  static constexpr bool supported = supports(Kernel::plan::nodes.data(), Kernel::plan::members, Kernel::task);
  static constexpr double microseconds(Work work) { return Device::rates.microseconds(work); }
};

namespace detail {

SINTER_COLD inline void bound_indices(Builder& b) {
  const auto bound = [&](const Shape& shape) {
    b.program.reaches.push_back({{b.quantity(shape.size()), {1}}});
  };
  for (const NodeId id : b.kernel.members()) bound(b.shape(id));
  for (const KernelOperand& operand : b.kernel.operands()) {
    const Shape& shape = operand.type.shape;
    bound(shape);
    std::vector<Program::Reach> terms;
    for (const Run& run : Nest(shape, memory_order(operand.layout, shape.rank), {operand.layout}).runs)
      terms.push_back({b.quantity(run.extent), b.quantity(operand.layout.strides[run.axis])});
    b.program.reaches.push_back(std::move(terms));
  }
  // What is static is settled here.
  Program settled;
  std::erase_if(b.program.reaches, [&](const std::vector<Program::Reach>& terms) {
    for (const Program::Reach& term : terms)
      if (term.extent.parameter >= 0 || term.stride.parameter >= 0) return false;
    settled.reaches = {terms};
    return !settled.needs_wide_indices({});
  });
}

}  // namespace detail

SINTER_COLD inline Program emit(FusedKernel& kernel, const Limits& limits, Spellings spellings,
                                const ProductLibrary* library = nullptr) {
  Builder b(kernel, limits, spellings);
  const auto has_result = [](const KernelOperand& each) {
    return each.written && each.type.shape.size() != 0;
  };
  if (std::ranges::none_of(kernel.operands(), has_result)) return {};
  const KernelKind kind = kernel.kind();
  b.program.loops = b.leader().loop != 0 &&
                    (kind == KernelKind::map || kind == KernelKind::row || kind == KernelKind::contract);
  switch (kind) {
    case KernelKind::map: emit_map(b); break;
    case KernelKind::copy: emit_copy(b); break;
    case KernelKind::row: RowEmitter(b).emit(); break;
    case KernelKind::window: emit_window(b); break;
    case KernelKind::attention: AttentionEmitter(b).emit(); break;
    case KernelKind::index: emit_index(b); break;
    case KernelKind::contract:
      Product product(b);
      emit_contract(b, product);
      if (library != nullptr) describe_plain(b, product, *library);
      break;
  }
  detail::bound_indices(b);
  return std::move(b.program);
}

}  // namespace sinter::gpu
