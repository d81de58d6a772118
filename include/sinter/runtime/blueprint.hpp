#pragma once

// All that compile time hands to run time: constant tables. The code that reads them is no template, so it is
// compiled once however many models a file has.

#include <sinter/runtime/constants.hpp>
#include <sinter/runtime/model.hpp>

namespace sinter {

struct FiredRule {
  const char* name;
  int count;
};

struct Blueprint {
  Nodes nodes;
  const Membership* members = nullptr;
  std::span<const Task> tasks;
  std::span<const FiredRule> rules;
  std::size_t inputs = 0;
  std::size_t outputs = 0;
  Formulas formulas{};  ///< None for a static model.

  // Empty in a blueprint that only describes.
  std::span<const Launch> launches{};
  const char* device = "";
  double (*microseconds)(std::size_t task, Work work) = nullptr;
  detail::Folder fold =
      nullptr;  ///< Null where kernels read only plain weights, which keeps the evaluator out.

  constexpr const Node& node(NodeId id) const { return nodes[static_cast<std::size_t>(id)]; }
  constexpr std::size_t ports() const { return inputs + outputs; }

  /// Inputs, then outputs.
  constexpr NodeId port_id(std::size_t index) const {
    return static_cast<NodeId>(index < inputs ? index : nodes.size() - ports() + index);
  }
  constexpr const Node& port(std::size_t index) const { return node(port_id(index)); }

  /// The port whose buffer this is, or `ports()` if it is none's.
  constexpr std::size_t port_of(NodeId buffer) const {
    const auto id = static_cast<std::size_t>(buffer);
    if (id < inputs) return id;
    return id + outputs >= nodes.size() ? id + ports() - nodes.size() : ports();
  }

  /// The key of the scan that repeats a task, or 0. A Carry's task sets the initial state, once.
  constexpr Hash loop_of(std::size_t task) const {
    const Node& at = node(tasks[task].node);
    return at.is<ops::Carry>() ? 0 : at.loop;
  }
};

namespace detail {

template <class Source>
inline constexpr auto fired_rules = [] {
  std::array<FiredRule, Source::rules.size()> fired{};
  for (std::size_t i = 0; i < fired.size(); ++i)
    fired[i] = {Source::rules[i].name, rewritten<Source>.progress.fired[i]};
  return fired;
}();

template <class Source>
inline constexpr auto tasks_of = [] {
  std::array<Task, Plan<Source>::task_count> tasks{};
  for (std::size_t i = 0; i < tasks.size(); ++i) tasks[i] = Plan<Source>::tasks[i];
  return tasks;
}();

template <class Source>
inline constexpr auto formulas_of = [] {
  std::array<Formula, Plan<Source>::view.formulas.size()> formulas{};
  for (std::size_t i = 0; i < formulas.size(); ++i) formulas[i] = Plan<Source>::view.formulas[i];
  return formulas;
}();

/// The graph without the code that only compile time needs. Of reference implementations, those stay that
/// `load` may call.
template <class Source>
inline constexpr auto lean_nodes = [] {
  std::array<Node, Plan<Source>::nodes.size()> nodes{};
  const Node* full = Plan<Source>::nodes.data();
  for (Node& node : nodes) {
    node = *full++;
    node.op = node.constant && !node.is<ops::Weight>() ? node.op->evaluable : node.op->described;
  }
  return nodes;
}();

template <class Source>
inline constexpr Blueprint outline_of{
    lean_nodes<Source>,          Plan<Source>::members,        tasks_of<Source>,   fired_rules<Source>,
    Source::Ends::inputs.size(), Source::Ends::outputs.size(), formulas_of<Source>};

template <class Device, class K>
inline constexpr Launch launch_of = [] {
  static_assert(partition<Device, K>::supported, "sinter: the partition trait gives this kernel no device");
  return Device::template lower<K>();
}();

template <class Source, class Device, class Sequence = IndicesBelow<Plan<Source>::task_count>>
struct Compiled;

template <class Source, class Device, int... Is>
struct Compiled<Source, Device, Indices<Is...>> {
  static constexpr std::array<Launch, sizeof...(Is)> launches{
      launch_of<Device, PlannedKernel<Plan<Source>, Is>>...};
  static constexpr std::array<double (*)(Work), sizeof...(Is)> costs{
      partition<Device, PlannedKernel<Plan<Source>, Is>>::microseconds...};

  static double microseconds(std::size_t task, Work work) { return costs[task](work); }

  static constexpr bool folds = [] {
    for (const Launch& launch : launches)
      for (const Binding& binding : launch.bindings) {
        const Node& node = Plan<Source>::nodes.data()[binding.buffer];
        if (node.is_folded() && !node.is<ops::Weight>()) return true;
      }
    return false;
  }();

  static constexpr Blueprint blueprint = [] {
    Blueprint full = outline_of<Source>;
    full.launches = launches;
    full.device = Device::name;
    full.microseconds = microseconds;
    if constexpr (folds) full.fold = fold_constants;
    return full;
  }();
};

}  // namespace detail

}  // namespace sinter
