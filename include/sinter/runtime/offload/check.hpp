#pragma once

// Compares a model on a device with the reference evaluator.

#include <sinter/runtime/check.hpp>
#include <sinter/runtime/offload/device_program.hpp>

namespace sinter {

/// Says whether a rule, or else which kernel, first departs from the reference; empty if none does.
template <class M, class Device, class Isa>
std::string first_departure(const DeviceProgram<M, Device, Isa>& program, const Weights& weights,
                            const std::vector<Tensor>& inputs, Tolerance tolerance = {}) {
  return detail::first_departure(
      program.session(detail::limits_for(M::inputs, M::formulas(), inputs)).runner(),
      detail::oracle_of<detail::Offloaded<M, Device>>, weights, inputs, tolerance);
}

/// As `check<M>()`, with the device running all that it supports unless a config says otherwise.
template <class M, class Isa = math::NativeIsa, DevicePolicy Device, class = math::FloatFlags>
CheckReport check(Device device, const PartitionConfig& config = {.everything = true},
                  const Weights& weights = random_weights(M::source_graph(), 1),
                  const std::vector<Tensor>& inputs = random_inputs<M>(), Tolerance tolerance = {}) {
  return detail::check(load<M, Isa>(weights, std::move(device), config)
                           .session(detail::limits_for(M::inputs, M::formulas(), inputs))
                           .runner(),
                       detail::oracle_of<detail::Offloaded<M, Device>>, weights, inputs, tolerance,
                       M::has_state);
}

}  // namespace sinter
