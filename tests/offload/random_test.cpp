// Random graphs with random placements, through the real itinerary and both memory plans. Both sides compute
// with the reference ops, so the results must be exact, and no model is compiled.

#include "fuse/random_graph.hpp"
#include "offload/support.hpp"

namespace support {
namespace {

/// A planned graph whose CPU kernels are interpreted. A launch's one parameter is its kernel's address.
class InterpretedModel {
 public:
  InterpretedModel(const Planned& planned, sn::Hash seed)
      : cpu_(planned.outline), plan_{cpu_.nodes.data(), cpu_.members, planned.places.data(), {}} {
    kernels.clear();
    operand_counts.clear();
    for (const sn::Task task : cpu_.tasks) {
      sn::FusedKernel& fused = fused_.emplace_back(plan_, task);
      const sn::Extent& index = indices_.emplace_back(std::ssize(kernels));
      kernels.emplace_back(fused, std::map<sn::Hash, const sn::OpInfo*>{});
      operand_counts.push_back(fused.operands().size());
      launches_.push_back({.function = run, .bindings = fused.bindings(), .parameters = {&index, 1}});
      abilities_.push_back({(seed = sn::mix(seed, 1)) % 3 != 0, [](sn::Work /*work*/) { return 0.0; }});
    }
    cpu_.launches = launches_;
    cpu_.microseconds = [](std::size_t /*task*/, sn::Work /*work*/) { return 1.0; };
    cpu_.fold = sn::detail::fold_constants;
  }

  sn::detail::DeviceBlueprint blueprint() const { return {&cpu_, plan_, abilities_}; }

  static inline std::vector<Interpreted> kernels;
  static inline std::vector<std::size_t> operand_counts;

 private:
  static bool run(void* const* operands, const sn::Extent* parameters, std::byte* /*scratch*/,
                  sn::Extent /*begin*/, sn::Extent /*end*/) {
    const auto index = static_cast<std::size_t>(parameters[-1]);
    std::vector<std::byte*> memory;
    for (void* operand : std::span(operands, operand_counts[index]))
      memory.push_back(static_cast<std::byte*>(operand));
    return kernels[index].run(memory, {});
  }

  sn::Blueprint cpu_;
  sn::PlanView plan_;
  std::deque<sn::FusedKernel> fused_;
  std::deque<sn::Extent> indices_;
  std::vector<sn::Launch> launches_;
  std::vector<sn::detail::Ability> abilities_;
};

TEST_CASE("random graphs give the CPU's values however they are divided") {
  std::size_t most_pieces = 0;
  for (sn::Hash seed = 0; seed < 600; ++seed) {
    CAPTURE(seed);
    Sketch sketch;
    const RandomGraph graph(sketch, seed);
    const Planned planned(sketch, default_rules, seed % 4 != 0);
    const InterpretedModel model(planned, seed);
    const sn::Weights weights = sn::random_weights(planned.outline.nodes, 1);
    const LazyDevice device;
    const auto run_twice = [&](const sn::PartitionConfig& config) {
      const auto image = sn::detail::load_on_device(
          model.blueprint(), std::make_shared<sn::detail::DeviceOf<LazyDevice, sn::TypeList<>>>(device),
          weights, config);
      most_pieces = std::max(most_pieces, sn::detail::describe_pieces(*image).size());
      sn::detail::Runner<false, false, sn::detail::DeviceMachine> runner(image);
      std::vector<sn::Tensor> inputs = planned.seeded_inputs();
      for (sn::Tensor& input : inputs) std::ranges::reverse(input.reals);
      sn::detail::run_tensors(runner, inputs, sn::detail::Unobserved{});
      return sn::detail::run_tensors(runner, planned.seeded_inputs(), sn::detail::Unobserved{});
    };
    REQUIRE(sn::detail::compare_outputs(planned.outline, run_twice(everything),
                                        run_twice({.limits = {.device_pieces = 0}}), {0, 0})
                .message == "ok");
    REQUIRE(device.log->complaints == "");
  }
  CHECK(most_pieces > 10);
}

}  // namespace
}  // namespace support
