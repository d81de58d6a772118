#pragma once

// A model as a list of stages, each a kernel or a whole scan, with the buffers that it touches. A stage is
// what placement places, and a buffer is what is copied.

#include <sinter/backend/fused_kernel.hpp>
#include <sinter/partition/placement_problem.hpp>
#include <sinter/runtime/image.hpp>

namespace sinter::detail {

struct Stage {
  Image::Stretch kernels;
  std::vector<NodeId> reads{};
  std::vector<NodeId> writes{};  ///< Perhaps only in part, as a concat's operands do.
  std::vector<NodeId> constants{};
  Side side = Side::cpu;
  std::string reason{};
  bool ends_piece = false;

  bool writes_to(NodeId buffer) const { return std::ranges::find(writes, buffer) != writes.end(); }

  template <class Visit>
  void for_each_buffer(Visit&& visit) const {
    for (const NodeId buffer : reads) visit(buffer);
    for (const NodeId buffer : writes) visit(buffer);
  }
};

SINTER_COLD inline std::vector<Stage> stages_of(const Blueprint& model, const PlanView& plan) {
  std::vector<Stage> stages;
  for (const Image::Stretch& stretch : Image::stretches_of(model, true)) {
    Stage& stage = stages.emplace_back(Stage{stretch});
    for (std::size_t task = stretch.first; task < stretch.end; ++task) {
      const FusedKernel kernel(plan, model.tasks[task]);
      for (std::size_t i = 0; i < kernel.operands().size(); ++i) {
        const NodeId buffer = kernel.bindings()[i].buffer;
        std::vector<NodeId>& list = kernel.operands()[i].written  ? stage.writes
                                    : model.node(buffer).constant ? stage.constants
                                                                  : stage.reads;
        if (std::ranges::find(list, buffer) == list.end()) list.push_back(buffer);
      }
    }
    std::erase_if(stage.reads, [&](NodeId buffer) { return stage.writes_to(buffer); });
  }
  return stages;
}

/// Calls `visit(index of its first stage, its stages)`.
template <class Visit>
void for_each_piece(std::span<const Stage> stages, Visit&& visit) {
  for (std::size_t first = 0, index = 0; index < stages.size(); ++index) {
    if (!stages[index].ends_piece) continue;
    visit(first, stages.subspan(first, index + 1 - first));
    first = index + 1;
  }
}

/// A buffer's elements are the sum of these two, either of which may be dynamic. A scan's history also holds
/// the initial state, and a state that is appended to also holds what this run appends.
SINTER_COLD inline std::array<Extent, 2> buffer_elements(const Blueprint& model, NodeId buffer) {
  const Node& owner = model.node(buffer);
  const Shape& shape = owner.type.shape;
  if (owner.is<ops::Record>()) return {shape.size(), shape.with(0, 1).size()};
  for (std::size_t id = model.nodes.size(); owner.is<ops::State>() && id-- > 0;) {
    const Node& next = model.nodes[id];
    if (!next.is<ops::Next>() || next.operands[0] != buffer) continue;
    const NodeId joined = appending_of(model.nodes.data(), next).joined;
    return {joined == no_node ? shape.size() : model.node(joined).type.shape.size(), 0};
  }
  return {shape.size(), 0};
}

/// With dynamic extents at typical values.
SINTER_COLD inline Extent typical_bytes(const Blueprint& model, NodeId buffer) {
  const std::array<Extent, 2> parts = buffer_elements(model, buffer);
  return (nominal(parts[0]) + nominal(parts[1])) * size_of(model.node(buffer).type.element);
}

/// A literal is no weight.
inline Extent weight_bytes_of(const Node& constant) {
  return constant.is<ops::Constant>() ? 0 : constant.type.bytes();
}

}  // namespace sinter::detail
