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

TEST_CASE("devices.md: OpenCL refuses a buffer or a queue that will not do") {
  sn::OpenCl device;
  const auto program =
      sn::load<Head>(sn::random_weights(Head::source_graph(), 1), device, {.everything = true});
  auto session = program.session();
  std::vector<float> features(std::size_t{64} * 256);
  const cl::Context own(device.context(), true);
  const cl::Context other(cl::Device(device.device(), true));
  const auto refusal = [&](const cl::Buffer& buffer, sn::Extent first = 0) {
    return session.try_run(features, sn::on_device<float>(buffer(), 640, first)).message();
  };
  CHECK(refusal({own, CL_MEM_READ_WRITE, 2560}) == "ok");
  CHECK(refusal({own, CL_MEM_READ_WRITE, 2560}, 1) ==
        "sinter: the OpenCL buffer has 2560 bytes, but the tensor would lie from 4 to 2564 (output \"p\")");
  CHECK(refusal({own, CL_MEM_READ_ONLY, 2560}).find("CL_MEM_READ_WRITE") != std::string::npos);
  CHECK(refusal({other, CL_MEM_READ_WRITE, 2560}).find("another context") != std::string::npos);
  CHECK_THROWS_WITH(session.run(features, sn::on_device(features.data(), 640)),
                    doctest::Contains("no pointer"));
  CHECK_THROWS_WITH(program.session(sn::OpenCl(other(), device.device()).queue()),
                    doctest::Contains("another context"));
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
