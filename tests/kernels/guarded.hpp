#pragma once

// Runs a model on arguments that touch a protected page, so that any access past either end is a crash.

#include <deque>

#include "support/checks.hpp"
#include "support/guarded_buffer.hpp"

namespace support {

inline std::string run_guarded(sn::detail::Machine& machine, const std::vector<sn::Tensor>& inputs,
                               const std::vector<sn::Tensor>& expected) {
  const sn::Blueprint& model = machine.blueprint();
  for (const bool at_end : {false, true}) {
    std::deque<GuardedBuffer> buffers;
    std::vector<void*> pointers;
    for (std::size_t port = 0; port < model.ports(); ++port) {
      pointers.push_back(buffers.emplace_back(model.port(port).type.bytes(), at_end).data);
      if (port < model.inputs) inputs[port].store(pointers.back());
    }
    // All ones is a NaN, which shows if a kernel lets what it never wrote reach a result.
    std::memset(machine.workspace(), 0xFF,
                static_cast<std::size_t>(machine.image().workspace_bytes + machine.image().scratch_bytes));
    if (const sn::Status status = machine.run(pointers.data()); !status) return status.message();
    std::string faults;
    for (std::size_t i = 0; i < expected.size(); ++i) {
      const sn::CheckReport report = sn::compare({expected[i].type, pointers[model.inputs + i]}, expected[i]);
      if (!report) faults.append(model.port(model.inputs + i).name).append(" " + report.message + "\n");
    }
    if (!faults.empty()) return faults;
  }
  return "ok";
}

/// "ok", or each output that differs from the reference.
template <class M>
std::string guarded(M /*model*/, const std::vector<sn::Tensor>& inputs = sn::random_inputs<M>()) {
  const sn::Weights weights = sn::random_weights(M::source_graph(), 1);
  return run_guarded(sn::load<M>(weights).session().machine(), inputs, sn::reference_run<M>(weights, inputs));
}

template <class M>
inline constexpr const auto& launches_of = sn::detail::Compiled<typename M::Source, sn::Cpu<>>::launches;

inline constexpr sn::Extent lanes = sn::math::lanes<sn::math::NativeIsa>;

/// An input that is named after its extents. `Nth` tells apart several of one shape.
template <class T, unsigned Nth, sn::Extent... Dims>
inline constexpr auto typed = sn::input<((sn::Name("x") / Nth) / ... / unsigned{Dims}), T, Dims...>;

template <sn::Extent... Dims>
inline constexpr auto data = typed<float, 0, Dims...>;

template <sn::Extent... Dims>
inline constexpr auto matrix = sn::weight<(sn::Name("w") / ... / unsigned{Dims}), float, Dims...>;

/// Checks `function(x)` for each x, all in one model.
template <class Function, class... Xs>
std::string guarded_each(Function function, Xs... xs) {
  return guarded(model_of(sn::inputs(xs...), function(xs)...));
}

}  // namespace support
