#pragma once

// What naming a device does at compile time: it asks the partition trait about each kernel, and keeps apart
// the ops that the device can run and those that it cannot.

#include <sinter/backend/cpu/cpu.hpp>
#include <sinter/runtime/blueprint.hpp>

namespace sinter {

/// A model whose kernels are compiled for the CPU only where the device cannot run them. It compiles faster
/// and is smaller, but the device always runs all that it supports, and there is no falling back.
template <class M>
struct DeviceOnly : M {
  static constexpr bool device_only = true;
};

namespace detail {

/// The trait's answer for one kernel.
struct Ability {
  bool supported = false;
  double (*microseconds)(Work) = nullptr;
};

struct DeviceBlueprint {
  const Blueprint* cpu = nullptr;
  PlanView plan{};
  std::span<const Ability> abilities;            ///< For each task.
  std::span<const std::string_view> only_ops{};  ///< If the device is an `Only`.
};

template <class Device, class K>
inline constexpr Ability ability_for = [] {
  if constexpr (partition<Device, K>::supported) {
    return Ability{true, [](Work work) -> double { return partition<Device, K>::microseconds(work); }};
  } else {
    return Ability{};
  }
}();

template <class Source, class Device>
inline constexpr auto abilities_of = []<int... Is>(Indices<Is...>) {
  return std::array<Ability, sizeof...(Is)>{ability_for<Device, PlannedKernel<Plan<Source>, Is>>...};
}(IndicesBelow<Plan<Source>::task_count>{});

/// The same graph, grouped in another way.
template <class Source, class Grouping>
struct Regrouped : Grouping {
  using Ends = typename Source::Ends;
  static constexpr Rules rules = Source::rules;
  static constexpr bool winograd = Source::winograd;
};

struct OpByOp {
  static constexpr bool fuse = false;
};

}  // namespace detail

template <class Source, class Grouping>
inline constexpr auto rewritten<detail::Regrouped<Source, Grouping>> = rewritten<Source>;

namespace detail {

/// Flags the members of the kernels that `wanted(task, ability)` picks.
template <class Source, class Device, class Wanted>
constexpr auto members_where(Wanted wanted) {
  using Of = Plan<Source>;
  std::array<bool, Of::nodes.size()> flags{};
  for (int task = 0; task < Of::task_count; ++task)
    if (wanted(Of::tasks[task], abilities_of<Source, Device>.data()[task]))
      for_each_member(Of::members, Of::tasks[task], [&](NodeId id) { flags.data()[id] = true; });
  return flags;
}

/// A kernel that the device refuses is divided between the ops that it accepts alone and the rest. A map
/// stays whole, since the CPU's one pass over its elements is needed anyway; so does a scan's kernel, since a
/// scan is placed whole.
template <class Source, class Device>
struct WithinDevice {
  static constexpr bool fuse = Source::fuse;

  static constexpr auto is_supported = [](Task /*task*/, Ability ability) { return ability.supported; };
  static constexpr auto divisible = members_where<Source, Device>([](Task task, Ability ability) {
    return !ability.supported && Plan<Source>::members[task.node].kind != KernelKind::map &&
           Plan<Source>::nodes.data()[task.node].loop == 0;
  });

  static constexpr auto offloadable = [] {
    auto flags = members_where<Source, Device>(is_supported);
    if constexpr (fuse && std::ranges::count(divisible, true) > 0) {
      constexpr auto alone = members_where<Regrouped<Source, OpByOp>, Device>(is_supported);
      for (std::size_t id = 0; id < flags.size(); ++id) flags[id] = flags[id] || (divisible[id] && alone[id]);
    }
    return flags;
  }();
};

/// Whether the device is sure to be able to take a task. A scan is placed whole, and what comes before an
/// extent is read from a tensor may have to run on the host.
template <class Device, class Source>
constexpr bool surely_offloaded(Plan<Source> /*plan*/, Task task) {
  using Of = Plan<Source>;
  const Node* nodes = Of::nodes.data();
  const Hash loop = nodes[task.node].loop;
  for (int other = 0; other < Of::task_count; ++other) {
    const NodeId id = Of::tasks[other].node;
    if (id >= task.node && nodes[id].template is<ops::ReadExtent>()) return false;
    if (loop != 0 && nodes[id].loop == loop && !abilities_of<Source, Device>.data()[other].supported)
      return false;
  }
  return true;
}

/// The CPU, without code for what the device will run.
template <class Instructions, class Device, class = math::FloatFlags>
struct CpuBeside : Cpu<Instructions> {
  template <class K>
  static constexpr Launch lower() {
    if constexpr (partition<Device, K>::supported && surely_offloaded<Device>(typename K::plan{}, K::task)) {
      return {};
    } else {
      return Cpu<Instructions>::template lower<K>();
    }
  }
};

template <class Source, class Device>
inline constexpr auto device_op_ids = [] {
  const auto on_device =
      members_where<Source, Device>([](Task /*task*/, Ability ability) { return ability.supported; });
  FixedVector<Hash, 256> ids;
  for (std::size_t id = 0; id < on_device.size(); ++id)
    if (on_device[id]) ids.intern(Plan<Source>::nodes[id].op->id);
  return ids;
}();

template <class Source, class Device, int... Is>
auto device_op_types(Indices<Is...> /*all*/)
    -> TypeList<OpWithId<device_op_ids<Source, Device>.items[Is]>...>;

template <class Source, class Device>
using DeviceOps =
    decltype(device_op_types<Source, Device>(IndicesBelow<device_op_ids<Source, Device>.count>{}));

template <class Device>
constexpr std::span<const std::string_view> only_ops_of() {
  if constexpr (requires { Device::only_ops; }) return Device::only_ops;
  return {};
}

template <class Source, class Host, class Device>
inline constexpr DeviceBlueprint device_blueprint_of{
    &Compiled<Source, Host>::blueprint,
    {lean_nodes<Source>.data(), Plan<Source>::members, Plan<Source>::view.places, formulas_of<Source>},
    abilities_of<Source, Device>,
    only_ops_of<Device>()};

}  // namespace detail

template <class Isa, class Device, class K>
struct partition<detail::CpuBeside<Isa, Device>, K> : partition<Cpu<Isa>, K> {};

}  // namespace sinter
