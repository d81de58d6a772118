// Runs the conformance suite on a third-party device, and shows what placement makes of its costs.

#include <cstdio>

#include <sinter/runtime/offload/calibrate.hpp>
#include <sinter/runtime/offload/conformance.hpp>

#include "coprocessor.hpp"

namespace {

constexpr auto x = sn::input<"x", float, 128, 768>;
constexpr auto hidden = sn::relu(sn::dense<"large", 768>(x));
using Classifier =
    decltype(sn::model(sn::inputs(x), sn::output<"p">(sn::softmax(sn::dense<"small", 4>(hidden)))));

}  // namespace

int main() try {
  const sn::Weights weights = sn::random_weights(Classifier::source_graph(), 1);
  std::fputs(sn::load<Classifier>(weights, Coprocessor{}).explain().c_str(), stdout);

  const sn::PartitionConfig measured = sn::calibrate(Coprocessor{});
  std::printf(
      "\nmeasured: %.4g GFLOP/s on the CPU and %.4g on the coprocessor, so the first kernel goes to: %s\n",
      measured.cpu_rates.value_or(sn::Rates{}).gflops, measured.device_rates.value_or(sn::Rates{}).gflops,
      sn::load<Classifier>(weights, Coprocessor{}, measured).kernels()[0].device.c_str());

  const sn::CheckReport report = sn::conformance(Coprocessor{});
  std::printf("\nconformance: %s\n", report.message.c_str());
  return report ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
