#pragma once

// Compiled with each model that is to run on a device.

#include <algorithm>

#include <sinter/runtime/offload/check.hpp>

#include "device_interface.hpp"
#include "harness.hpp"

namespace sinter::tool {

SINTER_COLD inline PartitionConfig config_from(const PlainConfig& plain) {
  PartitionConfig config{
      .everything = plain.everything, .cpu_fallback = plain.cpu_fallback, .limits = plain.limits};
  for (const auto& [name, side] : plain.pins) config.pins.push_back({name, side});
  for (const auto& ops : plain.device_ops) config.device_ops.emplace(ops.begin(), ops.end());
  for (const auto& ops : plain.cpu_ops) config.cpu_ops.emplace(ops.begin(), ops.end());
  for (const auto& [name, cost] : plain.op_costs) config.op_costs.emplace(name, cost);
  for (const Rates& rates : plain.cpu_rates) config.cpu_rates = rates;
  for (const Rates& rates : plain.device_rates) config.device_rates = rates;
  for (const Link& link : plain.link) config.link = link;
  return config;
}

SINTER_COLD inline std::string share_of(const char* device, const std::vector<KernelInfo>& kernels,
                                        const std::string& fallback) {
  if (!fallback.empty()) return "fell back to the CPU: " + fallback;
  return std::to_string(std::ranges::count(kernels, device, &KernelInfo::device)) + " of " +
         std::to_string(kernels.size()) + " kernels on " + device;
}

/// With `Alone`, the CPU gets no code for what the device can run.
template <class Device, bool Alone>
struct OnDevice {
  template <class M>
  static auto load(const Weights& weights, const PlainConfig* config) {
    return sinter::load<std::conditional_t<Alone, DeviceOnly<M>, M>>(weights, Device{}, config_from(*config));
  }

  static std::string placement(const auto& program, const auto& session) {
    return share_of(Device::name, program.kernels(),
                    program.fallback().empty() ? session.fallback() : program.fallback());
  }
};

}  // namespace sinter::tool
