#pragma once

// What a compiled model shows the driver. It is mostly tables, so that the runtime is compiled once for all.

#include <sinter/partition/config.hpp>
#include <sinter/runtime/check.hpp>
#include <sinter/sinter.hpp>

// TRIAL_DEVICE may name a policy, and TRIAL_DEVICE_HEADER its header.
#ifdef TRIAL_DEVICE
#include TRIAL_DEVICE_HEADER
#endif

namespace trial {

namespace sn = sinter;

#ifdef TRIAL_DEVICE

using Device = sn::TRIAL_DEVICE;
using Engine = sn::detail::DeviceMachine;

struct Code {
  const sn::detail::DeviceBlueprint* blueprint;
  std::shared_ptr<sn::detail::AnyDevice> (*open)();
  bool is_split;
};

template <class M>
Code code_of() {
  using Source = typename sn::detail::Offloaded<M, Device>::Source;
  constexpr bool is_split = !requires { M::device_only; };
  using Host = std::conditional_t<is_split, sn::Cpu<>, sn::detail::CpuBeside<sn::math::NativeIsa, Device>>;
  const auto open = []() -> std::shared_ptr<sn::detail::AnyDevice> {
    return std::make_shared<sn::detail::DeviceOf<Device, sn::detail::DeviceOps<Source, Device>>>(Device());
  };
  return {&sn::detail::device_blueprint_of<Source, Host, Device>, open, is_split};
}

template <class M>
using AsCompiled = sn::detail::Offloaded<M, Device>;

#else

using Engine = sn::detail::Machine;
using Code = const sn::Blueprint*;

template <class M>
Code code_of() {
  return &sn::detail::Compiled<typename M::Source, sn::Cpu<>>::blueprint;
}

template <class M>
using AsCompiled = M;

#endif

struct Subject {
  std::string_view name;
  Code code;
  const sn::detail::Oracle* oracle;
  bool is_dynamic;
  bool has_state;
};

std::vector<Subject>& subjects();

template <class M>
bool enlist(std::string_view name) {
  subjects().push_back(
      {name, code_of<M>(), &sn::detail::oracle_of<AsCompiled<M>>, M::is_dynamic, M::has_state});
  return true;
}

}  // namespace trial
