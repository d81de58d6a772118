// The CUDA policy on a real driver and GPU. scripts/cuda.sh builds and runs this; CTest does not.

#include <numeric>

#include "gpu/cuda_common.hpp"

namespace gpu_test {
namespace {

/// Any GPU gets an H100's kernels, so that every form is reached.
struct Real {
  sn::Cuda device{{.cache = "", .limits = eager_limits}};
};

TEST_CASE_FIXTURE(Real, "every form of kernel agrees with the reference") { check_kernels(device); }

TEST_CASE_FIXTURE(Real, "products through cuBLASLt agree with the reference") {
  const Drawn gated(library_examples()[0]);
  const Trial trial(device, gated);
  CHECK(trial.functions() == library_examples()[0].functions);
  for (const Sizes sizes : library_examples()[0].sizes) CHECK(trial.run(sizes) == "ok");
  const Drawn batched(library_examples()[1]);
  Trial skewed(device, batched);
  for (skewed.skew = 0; skewed.skew < 2; ++skewed.skew) CHECK(skewed.run() == "ok");
}

TEST_CASE(
    "launches are replayed on a stream of Sinter's, on the default one, and under the caller's capture") {
  sn::Cuda device({.cache = ""});
  Counting counter(device);
  for (std::size_t run = 0; run < 10; ++run) counter.step(counter.queue, 5, 1 + (run % 2));
  CHECK(counter.first() == 20);

  sn::Cuda::Queue on_default = device.queue(nullptr);
  for (int run = 0; run < 3; ++run) counter.step(on_default);
  on_default.wait();
  CHECK(counter.first() == 26);

  const sn::cuda::Driver& driver = *sn::cuda::start_driver("");
  const sn::cuda::Entered entered({&driver, device.context()});
  sn::Cuda::Queue own = device.queue(counter.queue.get());
  REQUIRE(driver.begin_capture(own.get(), 0) == 0);
  counter.step(own);
  CHECK_ERROR(own.wait(), "is being captured");
  sn::cuda::Object graph = nullptr;
  sn::cuda::Object instance = nullptr;
  REQUIRE(driver.end_capture(own.get(), &graph) == 0);
  REQUIRE(driver.instantiate(&instance, graph, 0) == 0);
  CHECK(counter.first() == 26);
  CHECK(driver.replay(instance, own.get()) == 0);
  CHECK(counter.first() == 28);
  driver.destroy_instance(instance);
  driver.destroy_graph(graph);
}

TEST_CASE_FIXTURE(Real, "small copies keep their order") { check_small_copies(device); }

TEST_CASE_FIXTURE(Real, "a caller's buffer must be the device's") { check_callers_buffers(device); }

TEST_CASE_FIXTURE(Real, "a result of more than 2^31 elements is written to its end") {
  constexpr sn::Extent side = 46344;
  const Drawn graph({"", "", [](Draft& g) { g.out(g.in({side, 1}) + g.in({side})); }});
  sn::FusedKernel kernel(graph.view, graph.tasks[0]);
  const sn::Cuda::Prepared prepared = device.prepare(kernel, AllOps{});
  const sn::DeviceMemory counts = device.allocate(side * 4);
  sn::DeviceMemory sums;
  if (error_of([&] { sums = device.allocate(side * side * 4); }).find("out of memory") != std::string::npos) {
    MESSAGE("left out: it needs 8 GiB of device memory");
    return;
  }
  std::vector<float> line(side);
  std::iota(line.begin(), line.end(), 0.0F);
  sn::Cuda::Queue queue = device.queue();
  queue.upload({counts.get()}, line.data(), side * 4);
  const sn::DeviceAddress operands[] = {{counts.get()}, {counts.get()}, {sums.get()}};
  queue.launch(prepared, {operands, {}, {}, {}});
  for (const sn::Extent row : {sn::Extent{0}, side / 2, side - 1}) {
    std::vector<float> found(side);
    queue.download(found.data(), {sums.get(), row * side * 4}, side * 4);
    queue.wait();
    std::iota(line.begin(), line.end(), static_cast<float>(row));
    CHECK(found == line);
  }
}

TEST_CASE_FIXTURE(Real, "the device goes on working after it has refused an allocation") {
  CHECK_ERROR(device.allocate(sn::Extent{1} << 50), "out of memory");
  const Drawn graph(example("logic"));
  CHECK(Trial(device, graph).run() == "ok");
}

}  // namespace
}  // namespace gpu_test
