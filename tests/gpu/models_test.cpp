// Whole models, through the runtime.

#include <doctest/doctest.h>

#include <sinter/cuda.hpp>
#include <sinter/runtime/offload/conformance.hpp>
#ifdef SINTER_TEST_OPENCL
#include <sinter/opencl.hpp>
#endif

#include "gpu/mock/device.hpp"

namespace sn = sinter;

namespace {

struct Snake {
  static constexpr const char* name = "snake";
  float frequency = 1;

  auto operator()(auto x) const {
    const auto wave = sn::math::sin(x * frequency);
    return x + (wave * wave / frequency);
  }
};

/// No GPU could run this: it cannot be called on a symbol.
struct HostOnly {
  static constexpr const char* name = "host_only";
  double operator()(double x) const { return -x; }
  template <class Isa>
  auto operator()(sn::math::Pack<Isa> x) const {
    return -x;
  }
};

}  // namespace

template <class Kernel>
  requires(Kernel::template contains<HostOnly>())
struct sinter::partition<sn::Cuda, Kernel> {
  static constexpr bool supported = false;
};

namespace {

template <class Device>
void check_conformance(const Device& device) {
  const sn::CheckReport report = sn::conformance(device);
  REQUIRE_MESSAGE(report.ok, report.message);
  for (const char* kind : {"map", "row", "contract", "window", "attention", "index", "copy"})
    CHECK_MESSAGE(report.message.find(std::string(kind) + " 0/") == std::string::npos, report.message);
}

#ifdef SINTER_TEST_OPENCL
TEST_CASE("OpenCL conforms") { check_conformance(sn::OpenCl({.cache = ""})); }
#endif

TEST_CASE("CUDA conforms, on the mock libraries") { check_conformance(mock::device()); }

TEST_CASE("one launch takes all the steps of a small scan, and a larger one has a launch for each") {
  constexpr auto x = sn::input<"x", float, sn::dim<"steps">, sn::dim<"batch">, 3>;
  using Model = decltype(sn::model(sn::inputs(x), sn::output<"y">(sn::lstm<"lstm", 24>(x).sequence)));
  const sn::Weights weights = sn::random_weights(Model::source_graph(), 1);
  const auto program = sn::load<sn::DeviceOnly<Model>>(weights, mock::device());
  const auto launches = [&](sn::Extent steps, sn::Extent batch) {
    auto session = program.session({{"steps", steps}, {"batch", batch}});
    const std::vector inputs{sn::random_tensor({sn::Element::f32, {steps, batch, 3}}, 1)};
    const int before = mock::state().launches;
    CHECK(sn::compare(sn::run_tensors(session, inputs)[0], sn::reference_run<Model>(weights, inputs)[0])
              .message == "ok");
    return mock::state().launches - before;
  };
  CHECK(launches(30, 1) == launches(10, 1));
  CHECK(launches(30, 3) == launches(10, 3) + 20);
}

TEST_CASE("no kernel is fused across the ops that Only lists") {
  constexpr auto x = sn::input<"x", float, 4, 24>;
  using Model = decltype(sn::model(sn::inputs(x), sn::output<"y">(sn::tanh(sn::dense<"fc", 8>(x)))));
  const sn::Weights weights = sn::random_weights(Model::source_graph(), 1);
  const sn::Only<sn::Cuda, "MatMul", "add", "Tnah"> device({.cache = ""}, mock::paths());
  const auto program = sn::load<sn::DeviceOnly<Model>>(
      weights, device, {.cpu_ops = {{"Rleu"}}, .op_costs = {{"MatMull", {2, 1}}}});
  for (const std::string name : {"Tnah", "Rleu", "MatMull"})
    CHECK(program.explain().find("the op \"" + name + "\" is unknown") != std::string::npos);
  const std::vector<sn::KernelInfo> kernels = program.kernels();
  REQUIRE(kernels.size() == 2);
  CHECK(kernels[0].summary() + " on " + kernels[0].device == "contract(matmul add) on cuda");
  CHECK(kernels[1].summary() + " on " + kernels[1].device == "map(tanh) on cpu");
  CHECK(kernels[1].reason == "tanh is not among the ops that sinter::Only lists");
  auto session = program.session();
  const std::vector<sn::Tensor> inputs = sn::random_inputs<Model>();
  CHECK(sn::compare(sn::run_tensors(session, inputs)[0], sn::reference_run<Model>(weights, inputs)[0])
            .message == "ok");
}

TEST_CASE("a user's op runs on the GPU, unless the user's trait says otherwise") {
  constexpr auto x = sn::input<"x", float, 4, 24>;
  constexpr auto y =
      sn::apply<HostOnly{}>(sn::softmax(sn::apply<Snake{2}>(sn::dense<"fc", 8>(x))) * sn::constant<2>);
  using Model = decltype(sn::model(sn::inputs(x), sn::output<"y">(y)));
  const sn::Weights weights = sn::random_weights(Model::source_graph(), 1);
  const auto program = sn::load<Model>(weights, mock::device(), {.everything = true});
  CHECK(program.kernels().front().summary() == "contract(matmul add snake)");
  CHECK(program.kernels().front().device == "cuda");
  CHECK(program.kernels().back().device == "cpu");

  auto session = program.session();
  const std::vector<sn::Tensor> inputs = sn::random_inputs<Model>();
  const sn::Tensor expected = sn::reference_run<Model>(weights, inputs)[0];
  const int replays = mock::state().replays;
  for (int run = 0; run < 4; ++run)
    CHECK(sn::compare(sn::run_tensors(session, inputs)[0], expected).message == "ok");
  CHECK(mock::state().replays == replays + 3);
}

}  // namespace
