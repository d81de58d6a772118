#pragma once

// Turns a model's stages and a user's config into a placement problem, and gives each stage its side.

#include <set>

#include <sinter/partition/config.hpp>
#include <sinter/partition/op_names.hpp>
#include <sinter/runtime/explain.hpp>
#include <sinter/runtime/offload/device_model.hpp>
#include <sinter/runtime/offload/stages.hpp>

namespace sinter::detail {

class Placer {
 public:
  Placer(const DeviceBlueprint& compiled, const PartitionConfig& config, const char* device, Link link)
      : compiled_(compiled),
        model_(*compiled.cpu),
        config_(config),
        device_(device),
        kernels_(describe_kernels(model_)) {
    problem_.link = config.link.value_or(config.op_costs.empty() ? link : Link{});
    problem_.limits = config.limits;
    problem_.everything = config.everything;
  }

  /// Throws if a pin cannot be kept.
  SINTER_COLD void assign(std::vector<Stage>& stages) {
    for (const Node& node : model_.nodes)
      problem_.weight_bytes.push_back(node.constant ? static_cast<double>(weight_bytes_of(node)) : 0);
    const std::vector<bool> on_shapes = shape_arithmetic(stages);
    std::vector<std::size_t> latest(model_.nodes.size(), no_value);
    for (std::size_t index = 0; index < stages.size(); ++index)
      stages[index].reason = on_shapes[index] ? "the host needs it for a shape" : obstacle(stages[index]);
    if (config_.device_ops) keep_lone_copies(stages);
    for (const Stage& stage : stages) add_step(stage, latest);
    for (std::size_t port = model_.inputs; port < model_.ports(); ++port)
      if (const std::size_t value = latest[latest.size() - model_.ports() + port]; value != no_value)
        problem_.values[value].is_output = true;
    apply_pins(stages);
    pin_what_the_cpu_lacks(stages);

    const Placement placement = place(problem_);
    for (const Placement::Slice& piece : placement.pieces) {
      for (std::size_t index = piece.first; index < piece.end; ++index) {
        stages[index].side = piece.side;
        if (stages[index].reason.empty()) stages[index].reason = describe(placement.reasons[index]);
      }
      stages[piece.end - 1].ends_piece = true;
    }
  }

  /// The names, in the config or an `Only`, of ops that neither Sinter nor the model has, as a misspelt one
  /// is.
  SINTER_COLD std::set<std::string> unknown_ops() const {
    std::set<std::string> names = config_.named_ops();
    for (const std::string_view name : compiled_.only_ops) names.emplace(name);
    std::erase_if(names, [&](const std::string& name) {
      return is_known_op(name) ||
             std::ranges::any_of(model_.nodes, [&](const Node& node) { return node.op->name == name; });
    });
    return names;
  }

 private:
  static constexpr std::size_t no_value = SIZE_MAX;

  /// An op that Sinter composes of several is recognised by all its parts, or all but one.
  SINTER_COLD bool has_op(std::size_t kernel, const std::string& name) const {
    const std::set<std::string> ops(kernels_[kernel].ops.begin(), kernels_[kernel].ops.end());
    if (std::ranges::any_of(ops, [&](const std::string& op) { return is_op(name, op); })) return true;
    const OpNames* const entry = find_op_names(name);
    if (entry == nullptr) return false;
    const auto found =
        std::ranges::count_if(ops, [&](const std::string& op) { return has_word(entry->parts, op); });
    return found >= 3 && found >= std::ranges::count(entry->parts, ' ');
  }

  /// Why the device cannot run a stage; empty if it can.
  SINTER_COLD std::string obstacle(const Stage& stage) const {
    for (std::size_t kernel = stage.kernels.first; kernel < stage.kernels.end; ++kernel) {
      const KernelInfo& info = kernels_[kernel];
      for (const std::string& op : info.ops) {
        if (!config_.device_ops || info.kind == KernelKind::copy || lists_op(*config_.device_ops, op))
          continue;
        return config_.cpu_ops && !lists_op(*config_.cpu_ops, op)
                   ? op + " is in neither of the config's lists of ops"
                   : op + " is not among the config's device ops";
      }
      if (compiled_.abilities[kernel].supported) continue;
      for (const std::string& op : info.ops)
        if (!compiled_.only_ops.empty() && info.kind != KernelKind::copy && !lists_op(compiled_.only_ops, op))
          return op + " is not among the ops that sinter::Only lists";
      return device_ + " does not support " + info.summary();
    }
    return "";
  }

  /// A copy is on no list of ops, so it may go to the device only for a kernel there that shares a buffer
  /// with it.
  SINTER_COLD void keep_lone_copies(std::vector<Stage>& stages) const {
    const auto is_copy = [&](const Stage& stage) { return model_.tasks[stage.kernels.first].is_copy(); };
    std::vector<bool> useful(model_.nodes.size());
    for (const Stage& stage : stages)
      if (stage.reason.empty() && !is_copy(stage))
        stage.for_each_buffer([&](NodeId id) { useful[at(id)] = true; });
    for (Stage& stage : stages) {
      bool wanted = !is_copy(stage) || !stage.reason.empty();
      stage.for_each_buffer([&](NodeId id) { wanted = wanted || useful[at(id)]; });
      if (!wanted) stage.reason = "it serves none of the config's device ops";
    }
  }

  /// Flags each stage that reads an extent, and those before it that work on shapes alone. On a device, they
  /// would only make the host wait.
  SINTER_COLD std::vector<bool> shape_arithmetic(const std::vector<Stage>& stages) const {
    std::vector<bool> from_data(model_.nodes.size());
    for (std::size_t id = 0; id < from_data.size(); ++id)
      from_data[id] = id < model_.inputs || model_.nodes[id].is<ops::State>();
    std::vector<bool> flags(stages.size(), true);
    for (std::size_t index = 0; index < stages.size(); ++index) {
      stages[index].for_each_buffer([&](NodeId id) { flags[index] = flags[index] && !from_data[at(id)]; });
      for (const NodeId id : stages[index].writes) from_data[at(id)] = !flags[index];
    }
    std::vector<bool> needed(model_.nodes.size());
    for (std::size_t index = stages.size(); index-- > 0;) {
      const Stage& stage = stages[index];
      flags[index] =
          model_.node(model_.tasks[stage.kernels.first].node).is<ops::ReadExtent>() ||
          (flags[index] && std::ranges::any_of(stage.writes, [&](NodeId id) { return needed[at(id)]; }));
      if (flags[index]) stage.for_each_buffer([&](NodeId id) { needed[at(id)] = true; });
    }
    return flags;
  }

  /// Each write makes a new value of its buffer, from the one before if there is one. A state is taken to lie
  /// where it is first used.
  SINTER_COLD void add_step(const Stage& stage, std::vector<std::size_t>& latest) {
    PlacementProblem::Step& step = problem_.steps.emplace_back();
    step.eligible = stage.reason.empty();
    step.name = format("kernel %zu", stage.kernels.first);
    const auto new_value = [&](NodeId id) {
      problem_.values.push_back({static_cast<double>(typical_bytes(model_, id))});
      return latest[at(id)] = problem_.values.size() - 1;
    };
    stage.for_each_buffer([&](NodeId id) {
      if (latest[at(id)] == no_value && model_.node(id).is<ops::Input>()) new_value(id);
      if (latest[at(id)] != no_value) step.reads.push_back(latest[at(id)]);
      if (latest[at(id)] == no_value || stage.writes_to(id)) step.writes.push_back(new_value(id));
    });
    for (const NodeId id : stage.constants) step.weights.push_back(at(id));
    const auto repeats = static_cast<double>(nominal(stage.kernels.steps));
    for (std::size_t kernel = stage.kernels.first; step.eligible && kernel < stage.kernels.end; ++kernel) {
      const OpCost cost = cost_of(kernel);
      step.cpu_cost += repeats * cost.cpu;
      step.device_cost += repeats * cost.device;
    }
  }

  SINTER_COLD OpCost cost_of(std::size_t kernel) const {
    const Work work = kernels_[kernel].work;
    if (config_.op_costs.empty())
      return {config_.cpu_rates ? config_.cpu_rates->microseconds(work) : model_.microseconds(kernel, work),
              config_.device_rates ? config_.device_rates->microseconds(work)
                                   : compiled_.abilities[kernel].microseconds(work)};
    OpCost total;
    for (const auto& [name, cost] : config_.op_costs)
      if (has_op(kernel, name)) total = {total.cpu + cost.cpu, total.device + cost.device};
    return total;
  }

  bool is_state_named(NodeId id, const std::string& name) const {
    const Node& source = model_.node(model_.members[id].source);
    return source.is<ops::State>() && source.name == name;
  }

  /// Flags the kernels that compute a node with this label, or that read this state, this weight or one of
  /// this layer's.
  SINTER_COLD std::vector<bool> kernels_named(const std::string& name) const {
    std::vector<bool> named(model_.nodes.size());
    std::vector<bool> kernels(model_.tasks.size() + 1);
    const std::vector<std::size_t> kernel_of = kernel_of_nodes(model_);
    for (std::size_t id = 0; id < named.size(); ++id) {
      const Node& node = model_.nodes[id];
      const std::string_view own = node.name;
      named[id] = own == name || (node.is<ops::Weight>() && own.starts_with(name + '.'));
      for (const NodeId operand : node.operands)
        named[id] =
            named[id] || (model_.node(operand).constant ? named[at(operand)] : is_state_named(operand, name));
      if (!named[id] || node.constant) continue;
      const NodeId computed = node.is<ops::Output>() ? node.operands[0] : static_cast<NodeId>(id);
      kernels[kernel_of[at(model_.members[computed].source)]] = true;
    }
    kernels.pop_back();
    const bool by_type = std::ranges::count(kernels, true) == 0;
    for (std::size_t kernel = 0; by_type && kernel < kernels.size(); ++kernel)
      kernels[kernel] = name == '#' + std::to_string(kernel) || has_op(kernel, name);
    return kernels;
  }

  SINTER_COLD void apply_pins(std::vector<Stage>& stages) {
    std::vector<const Pin*> pinned_by(stages.size());
    for (const Pin& pin : config_.pins) {
      const std::string subject = "sinter: the pin of " + quote(pin.op);
      const std::vector<bool> named = kernels_named(pin.op);
      if (pin.op.empty() || std::ranges::count(named, true) == 0)
        throw Error(
            subject +
            " matches no kernel: name a label, a layer, a weight, a state, an output, an op or \"#number\"");
      for (std::size_t index = 0; index < stages.size(); ++index) {
        const auto first = named.begin() + static_cast<std::ptrdiff_t>(stages[index].kernels.first);
        const auto end = named.begin() + static_cast<std::ptrdiff_t>(stages[index].kernels.end);
        if (std::find(first, end, true) == end) continue;
        if (pin.side == Side::device && !problem_.steps[index].eligible)
          throw Error(subject + " to " + device_ + " cannot be kept: " + stages[index].reason);
        if (pin.side == Side::cpu && !cpu_can_run(stages[index]))
          throw Error(subject + " to the CPU cannot be kept: a DeviceOnly model has no code for it there");
        if (const Pin* other = std::exchange(pinned_by[index], &pin);
            other != nullptr && other->side != pin.side)
          throw Error(subject + " conflicts with that of " + quote(other->op) +
                      format(": they run together, in kernel %zu", stages[index].kernels.first));
        problem_.steps[index].pin = pin.side;
      }
    }
  }

  bool cpu_can_run(const Stage& stage) const {
    return std::ranges::all_of(
        model_.launches.subspan(stage.kernels.first, stage.kernels.end - stage.kernels.first),
        [](const Launch& launch) { return launch.function != nullptr; });
  }

  SINTER_COLD void pin_what_the_cpu_lacks(std::vector<Stage>& stages) {
    for (std::size_t index = 0; index < stages.size(); ++index) {
      if (cpu_can_run(stages[index])) continue;
      if (!problem_.steps[index].eligible)
        throw Error(format("sinter: a DeviceOnly model has no CPU code for kernel %zu, but ",
                           stages[index].kernels.first) +
                    stages[index].reason);
      problem_.steps[index].pin = Side::device;
      stages[index].reason = "it was compiled only for the device";
    }
  }

  static std::size_t at(NodeId id) { return static_cast<std::size_t>(id); }

  const DeviceBlueprint& compiled_;
  const Blueprint& model_;
  const PartitionConfig& config_;
  std::string device_;
  std::vector<KernelInfo> kernels_;
  PlacementProblem problem_;
};

}  // namespace sinter::detail
