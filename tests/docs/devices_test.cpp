// Runs the code of docs/devices.md on OpenCL.

#include <doctest/doctest.h>

#include <sinter/runtime/check.hpp>

#include "devices_page.hpp"
#include "says.hpp"

namespace {

namespace sn = sinter;
using devices_page::Head;

TEST_CASE("devices.md: the head runs on the device, and is planned as shown") {
  const sn::Weights weights = sn::random_weights(Head::source_graph(), 1);
  const std::vector<sn::Tensor> inputs = sn::random_inputs<Head>();
  const std::vector<float> p =
      devices_page::classify(weights, {inputs[0].reals.begin(), inputs[0].reals.end()});
  CHECK(sn::compare({Head::outputs[0].type, p.data()}, sn::reference_run<Head>(weights, inputs)[0]).message ==
        "ok");

  std::istringstream plan(devices_page::plan(weights));
  int shown = 0;
  for (std::string line; std::getline(plan, line);) {
    if (!line.starts_with("piece") && !line.starts_with("      ")) continue;
    CHECK_MESSAGE(says("docs/devices.md", line + "\n"), line);
    ++shown;
  }
  CHECK(shown > 5);
}

TEST_CASE("devices.md: a product is offloaded without the op that the device is denied") {
  using M = decltype(sn::model(sn::inputs(devices_page::x),
                               sn::output<"y">(sn::apply<devices_page::Quantise{}>(devices_page::hidden))));
  const auto kernels =
      sn::load<sn::DeviceOnly<M>>(sn::random_weights(M::source_graph(), 1), sn::OpenCl{}).kernels();
  REQUIRE(kernels.size() == 2);
  CHECK(kernels[0].device == sn::OpenCl::name);
  CHECK(kernels[1].summary() + kernels[1].device == "map(quantise)cpu");
}

}  // namespace
