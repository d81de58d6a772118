#pragma once

// A loaded model: its packed constants, and what each kernel's pointers point at.

#include <sinter/io/check_weights.hpp>
#include <sinter/runtime/shapes.hpp>

namespace sinter::detail {

inline bool is_state_buffer(const Node& owner) { return owner.is<ops::State>() || owner.is<ops::Next>(); }

struct MemoryPlan {
  std::vector<Lifetime> buffers;  ///< For each node.
  Extent workspace_bytes = 0;
  Extent scratch_bytes = 0;
};

/// A static model's plan is made here, once. A dynamic one's depends on each session's maxima.
class Image : public MemoryPlan {
 public:
  /// Kernels [first, end) run `steps` times. A kernel that gives a symbol its value ends a stretch.
  struct Stretch {
    std::size_t first;
    std::size_t end;
    Extent steps;
  };

  SINTER_COLD Image(const Blueprint& compiled, const Weights& weights)
      : Image(compiled, weights, stretches_of(compiled, false), {}) {}

  /// `provided` is empty, or flags the buffers whose memory is someone else's to find.
  SINTER_COLD Image(const Blueprint& compiled, const Weights& weights, std::vector<Stretch> cut,
                    std::vector<std::uint8_t> provided)
      : blueprint(compiled), stretches(std::move(cut)), provided_(std::move(provided)) {
    check_weights(blueprint.nodes, weights);
    if (StaticShapes numbers(blueprint); blueprint.formulas.empty()) plan(numbers, *this);
    Constants packed(blueprint.nodes);
    for (const Launch& launch : blueprint.launches)
      for (const Binding& binding : launch.bindings)
        packed_at.push_back(is_packed(binding.buffer) ? packed.reserve(binding) : 0);
    constant_bytes = packed.bytes();
    packed.allocate();
    packed.fill(weights, blueprint.fold);
    constants = std::move(packed.arena);
  }

  /// With `singly`, each kernel outside a scan is a stretch of its own.
  SINTER_COLD static std::vector<Stretch> stretches_of(const Blueprint& model, bool singly) {
    std::vector<Stretch> found;
    for (std::size_t task = 0; task < model.tasks.size(); ++task) {
      const Hash loop = model.loop_of(task);
      if (task == 0 || loop != model.loop_of(task - 1) || (singly && loop == 0) ||
          model.node(model.tasks[task - 1].node).is<ops::ReadExtent>())
        found.push_back({task, task, steps_of(model, task)});
      ++found.back().end;
    }
    return found;
  }

  const Blueprint& blueprint;
  std::vector<Stretch> stretches;
  std::vector<Extent> packed_at;  ///< For all kernels' bindings, in order: where a constant lies.
  Arena constants;
  Extent constant_bytes = 0;

  bool is_packed(NodeId buffer) const { return blueprint.node(buffer).constant && !is_external(buffer); }
  bool in_workspace(NodeId buffer) const { return !blueprint.node(buffer).constant && !is_external(buffer); }

  template <class Shapes>
  SINTER_COLD void plan(Shapes& shapes, MemoryPlan& memory) const {
    memory.buffers.resize(blueprint.nodes.size());
    for (const Stretch& stretch : stretches) {
      for (std::size_t task = stretch.first; task < stretch.end; ++task) {
        const Launch& launch = blueprint.launches[task];
        memory.scratch_bytes =
            larger(memory.scratch_bytes, shapes.most(launch.scratch_lines, launch.formulas) * cache_line);
        for (const Binding& binding : launch.bindings) {
          if (!in_workspace(binding.buffer)) continue;
          const Node& owner = blueprint.node(binding.buffer);
          Lifetime& life = memory.buffers[static_cast<std::size_t>(binding.buffer)];
          if (life.bytes == 0) life = {task, task, elements_in(owner, shapes) * size_of(owner.type.element)};
          // What a scan finds in place when it starts must last through all its steps.
          life.last = stretch.steps > 1 && life.first < stretch.first ? stretch.end - 1 : task;
        }
      }
    }
    memory.workspace_bytes = plan_memory(memory.buffers);
  }

 private:
  /// A port's or a state's, which moves from run to run, or a provided one.
  bool is_external(NodeId buffer) const {
    const Node& owner = blueprint.node(buffer);
    return blueprint.port_of(buffer) < blueprint.ports() || is_state_buffer(owner) ||
           (!provided_.empty() && provided_[static_cast<std::size_t>(buffer)] != 0);
  }

  /// A scan's history also holds the initial state.
  template <class Shapes>
  static Extent elements_in(const Node& owner, Shapes& shapes) {
    const Shape& shape = owner.type.shape;
    return shapes.most(shape.size()) + (owner.is<ops::Record>() ? shapes.most(shape.with(0, 1).size()) : 0);
  }

  static Extent steps_of(const Blueprint& model, std::size_t task) {
    if (model.loop_of(task) == 0) return 1;
    NodeId id = model.tasks[task].node;
    while (!model.node(id).is<ops::Record>()) ++id;
    return model.node(id).as<ops::Record>().loop.steps;
  }

  std::vector<std::uint8_t> provided_;
};

}  // namespace sinter::detail
