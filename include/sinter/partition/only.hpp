#pragma once

#include <array>

#include <sinter/partition/op_names.hpp>
#include <sinter/partition/partition.hpp>

namespace sinter {

/// A device that has only these ops, named as in a config. No kernel that it might run is fused with another
/// op.
template <class Device, Name... Ops>
struct Only : Device {
  using Device::Device;
  static constexpr std::array<std::string_view, sizeof...(Ops)> only_ops{Ops.text...};
};

template <class Device, Name... Ops, class Kernel>
struct partition<Only<Device, Ops...>, Kernel> : partition<Device, Kernel> {
  static constexpr bool supported = [] {
    const auto& names = Only<Device, Ops...>::only_ops;
    bool all = partition<Device, Kernel>::supported;
    for_each_member(Kernel::plan::members, Kernel::task,
                    [&](NodeId id) { all = all && lists_op(names, Kernel::plan::nodes[id].op->name); });
    return all;
  }();
};

}  // namespace sinter
