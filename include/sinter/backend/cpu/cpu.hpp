#pragma once

// The CPU as a device policy.

#include <array>

#include <sinter/backend/cpu/attention.hpp>
#include <sinter/backend/cpu/index.hpp>
#include <sinter/backend/cpu/row.hpp>
#include <sinter/backend/cpu/window.hpp>
#include <sinter/backend/cpu/winograd.hpp>

namespace sinter {

namespace cpu::detail {

/// What reaches the binary of a kernel's description.
template <class Lowered>
struct Tables {
  template <int Count, class T>
  static constexpr std::array<T, Count> first(const T* items) {
    std::array<T, Count> used{};
    for (T& item : used) item = *items++;
    return used;
  }

  static constexpr const Summary& summary = Lowered::value.summary;
  static constexpr auto bindings = first<summary.bindings>(Lowered::value.bindings);
  static constexpr auto tile_factors = first<summary.tile_factors.count>(summary.tile_factors.items);
  static constexpr auto parameters = first<summary.parameters.count>(summary.parameters.items);
  static constexpr auto formulas = first<Lowered::value.formulas.count>(Lowered::value.formulas.items);
};

template <class Lowered>
constexpr Launch launch_with(KernelFunction function) {
  using Of = Tables<Lowered>;
  return {function,
          Of::bindings,
          Of::tile_factors,
          Of::summary.scratch_lines,
          Of::summary.tile_rows,
          Of::summary.tile_columns,
          Of::parameters,
          Of::formulas,
          0,
          Of::summary.winograd};
}

/// The model that a plan was made from, which says what methods it allows.
template <class Plan>
struct SourceOf {};
template <class Source>
struct SourceOf<Plan<Source>> : Source {};

template <class Kernel, class Isa>
constexpr int winograd_size() {
  using Plan = typename Kernel::plan;
  if constexpr (Kernel::kind == KernelKind::contract && requires { requires SourceOf<Plan>::winograd; }) {
    return static_cast<int>(
        choose_winograd(Plan::nodes.data(), Plan::nodes[Kernel::task.node], target_for<Isa>).size);
  } else {
    return 0;
  }
}

}  // namespace cpu::detail

/// Runs kernels on the calling thread with one instruction set, which is part of every kernel's type.
template <class InstructionSet = math::NativeIsa>
struct Cpu {
  using Isa = InstructionSet;
  static constexpr const char* name = math::isa_name<Isa>;

  template <class Kernel>
  static constexpr Launch lower() {
    using cpu::detail::launch_with;
    constexpr const Node& leader = Kernel::plan::nodes[Kernel::task.node];
    if constexpr (Kernel::kind == KernelKind::map || Kernel::kind == KernelKind::copy) {
      using Lowered = cpu::LoweredBy<Kernel, Isa, cpu::lower_map>;
      return launch_with<Lowered>(cpu::map_function<Isa, Lowered>());
    } else if constexpr (Kernel::kind == KernelKind::row) {
      using Lowered = cpu::LoweredBy<Kernel, Isa, cpu::lower_row>;
      return launch_with<Lowered>(cpu::row_function<Isa, Lowered>());
    } else if constexpr (constexpr int size = cpu::detail::winograd_size<Kernel, Isa>(); size != 0) {
      using Lowered = cpu::LoweredBy<Kernel, Isa, cpu::lower_winograd<Isa, size>>;
      return launch_with<Lowered>(
          cpu::WinogradKernel<Isa, Lowered::value.spec, cpu::CodeOf<Isa, Lowered, 0>>::run);
    } else if constexpr (Kernel::kind == KernelKind::contract) {
      using Lowered = cpu::LoweredBy<Kernel, Isa, cpu::lower_contract>;
      return launch_with<Lowered>(cpu::contract_function<Isa, Lowered>());
    } else if constexpr (Kernel::kind == KernelKind::window) {
      using Lowered = cpu::LoweredBy<Kernel, Isa, cpu::lower_window>;
      return launch_with<Lowered>(cpu::window_function<Isa, Lowered>());
    } else if constexpr (Kernel::kind == KernelKind::attention) {
      using Lowered = cpu::LoweredBy<Kernel, Isa, cpu::lower_attention>;
      return launch_with<Lowered>(cpu::AttentionKernel<Isa, Lowered::value.spec>::run);
    } else if constexpr (leader.kind == OpKind::leaf) {
      using Lowered = cpu::LoweredBy<Kernel, Isa, cpu::lower_count>;
      return launch_with<Lowered>(cpu::CountKernel<Isa, Lowered::value.spec>::run);
    } else if constexpr (leader.template is<ops::Gather>() || leader.template is<ops::GatherElements>()) {
      using Lowered = cpu::LoweredBy<Kernel, Isa, cpu::lower_gather>;
      return launch_with<Lowered>(cpu::GatherKernel<Isa, Lowered::value.spec>::run);
    } else {
      using Lowered = cpu::LoweredBy<Kernel, Isa, cpu::lower_generic>;
      constexpr auto op = op_from<OpWithId<leader.op->id>>(leader.attributes);
      return launch_with<Lowered>(cpu::GenericKernel<Isa, Lowered::value.spec, op>::run);
    }
  }
};

/// The CPU runs every kernel. Its cost is the slower of arithmetic and memory, on a 3 GHz core.
template <class Isa, class Kernel>
struct partition<Cpu<Isa>, Kernel> {
  static constexpr bool supported = true;

  static constexpr double microseconds(Work work) {
    constexpr double cycles_per_microsecond = 3000;
    constexpr double bytes_per_cycle = 32;
    const double arithmetic = work.operations / (math::lanes<Isa> * (math::has_fma<Isa> ? 4 : 2));
    const double memory = work.bytes / bytes_per_cycle;
    return (arithmetic > memory ? arithmetic : memory) / cycles_per_microsecond;
  }
};

}  // namespace sinter
