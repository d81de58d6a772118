#pragma once

// The CPU as a device policy.

#include <array>

#include <sinter/backend/cpu/attention.hpp>
#include <sinter/backend/cpu/chain.hpp>
#include <sinter/backend/cpu/index.hpp>
#include <sinter/backend/cpu/planar.hpp>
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

template <class Plan>
concept AllowsWinograd = SourceOf<Plan>::winograd;

template <class Plan>
concept AllowsChains = SourceOf<Plan>::chains && Plan::view.formulas.empty();

template <class Kernel, class Isa>
constexpr int winograd_size() {
  using Plan = typename Kernel::plan;
  if (Kernel::kind != KernelKind::contract || !AllowsWinograd<Plan>) return 0;
  return static_cast<int>(choose_winograd(Plan::view, Plan::nodes[Kernel::task.node], target_for<Isa>).size);
}

template <class Plan, class Isa>
inline constexpr auto links_of = [] {
  std::array<ChainLink, Plan::task_count> links{};
  if constexpr (AllowsChains<Plan>)
    plan_chains(Plan::view, {Plan::tasks, links.size()}, AllowsWinograd<Plan>, target_for<Isa>, links.data());
  return links;
}();

/// A convolution, a matmul or a pool.
template <class Kernel, class Isa, Chaining Link = Chaining{}>
constexpr Launch lower_sum() {
  if constexpr (is_planar(Kernel::plan::view, Kernel::task)) {
    using Lowered = LoweredBy<Kernel, Isa, lower_planar>;
    return launch_with<Lowered>(PlanarKernel<Isa, Lowered::value.spec, CodeOf<Isa, Lowered, 0>>::run);
  } else if constexpr (constexpr int size = winograd_size<Kernel, Isa>(); size != 0) {
    constexpr Shape taps = window_taps(Kernel::plan::nodes.data(), Kernel::plan::nodes[Kernel::task.node]);
    using Lowered =
        LoweredBy<Kernel, Isa,
                  lower_winograd<Winograd<Isa, square_side(taps[0], size), square_side(taps[1], size)>>>;
    return launch_with<Lowered>(WinogradKernel<Isa, Lowered::value.spec, CodeOf<Isa, Lowered, 0>>::run);
  } else if constexpr (Kernel::kind == KernelKind::contract) {
    using Lowered = LoweredBy<Kernel, Isa, lower_contract<Link.linked>>;
    return launch_with<Lowered>(contract_function<Isa, Lowered>());
  } else {
    using Lowered = LoweredBy<Kernel, Isa, lower_window<Link>>;
    return launch_with<Lowered>(window_function<Isa, Lowered>());
  }
}

template <class Plan, class Isa, int First, class Sequence>
struct ChainParts;

template <class Plan, class Isa, int First, int... Is>
struct ChainParts<Plan, Isa, First, Indices<Is...>> {
  static constexpr std::array links{links_of<Plan, Isa>[First + Is]...};
  static constexpr std::array launches{
      lower_sum<PlannedKernel<Plan, First + Is>, Isa, links[Is].chaining()>()...};
  static constexpr std::array operands{Plan::nodes[Plan::tasks[First + Is].node].operands[0]...};
  static constexpr Extent images = Plan::nodes[operands[0]].type.shape[0];
};

template <class Isa, class Plan, int Index>
constexpr Launch lower_linked(PlannedKernel<Plan, Index> /*kernel*/) {
  constexpr ChainLink link = links_of<Plan, Isa>[Index];
  if constexpr (link.feeds_next) {
    return {Absorbed::run, {}, Absorbed::tiles};
  } else if constexpr (link.earlier > 0) {
    return Chain<ChainParts<Plan, Isa, Index - link.earlier, IndicesBelow<link.earlier + 1>>>::launch();
  } else {
    return lower_sum<PlannedKernel<Plan, Index>, Isa>();
  }
}

}  // namespace cpu::detail

/// Runs kernels on the calling thread with one instruction set, which is part of every kernel's type.
template <class InstructionSet = math::NativeIsa, class IsFast = math::FloatFlags>
struct Cpu {
  using Isa = std::conditional_t<IsFast::value, math::FastMath<InstructionSet>, InstructionSet>;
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
    } else if constexpr (Kernel::kind == KernelKind::contract || Kernel::kind == KernelKind::window) {
      return cpu::detail::lower_linked<Isa>(Kernel{});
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
