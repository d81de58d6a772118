#include <sinter/backend/opencl/opencl.hpp>

#include "gpu/common.hpp"

namespace gpu_test {
namespace {

static_assert(sn::DevicePolicy<sn::OpenCl> && std::is_nothrow_default_constructible_v<sn::OpenCl>);

/// It gets the kernels that an H100 would, but for the exchanges within a warp.
sn::OpenCl like_h100() { return sn::OpenCl({.cache = "", .limits = eager_limits}); }

cl::Context new_context(sn::OpenCl& device) { return {cl::Device(device.device(), true)}; }

std::shared_ptr<sn::gpu::Library> new_library(sn::OpenCl& device) {
  return std::make_shared<sn::gpu::Library>(
      std::make_unique<sn::opencl::Compiler>(cl::Context(device.context(), true),
                                             cl::Device(device.device(), true)),
      "");
}

TEST_CASE("OpenCL: every form of kernel agrees with the reference") {
  sn::OpenCl device = like_h100();
  check_kernels(device);
}

TEST_CASE("OpenCL: kernels fit a device with 16 threads and 2 KiB of local memory") {
  sn::OpenCl device({.cache = "", .limits = sn::gpu::Limits{16, 16, 1, 16, 2048, 1, 0}});
  run_examples<sn::OpenCl>(
      device, {"transposes", "long row in registers", "gated", "vectors", "windows", "attention"},
      [](const Example&, Trial<sn::OpenCl>& trial) {
        for (const sn::gpu::Prepared& kernel : trial.prepared)
          for (const sn::gpu::Step& step : kernel.program().steps) CHECK(step.threads <= 16);
      });
}

/// Claims that every kernel reaches further than 32 bits can.
struct Wide : sn::OpenCl {
  Wide() : sn::OpenCl(like_h100()) {}

  Prepared prepare(sn::FusedKernel& kernel, AllOps all) const {
    sn::gpu::Program program =
        sn::gpu::emit(kernel, {.warp = 1, .small_product = 0}, sn::gpu::spellings_of(all));
    program.reaches.push_back({{{1 << 30}, {2}}});
    return {program, library};
  }

  std::shared_ptr<sn::gpu::Library> library = new_library(*this);
};

TEST_CASE("OpenCL: kernels with 64-bit indices agree too") {
  Wide device;
  run_examples<Wide>(device, {"dynamic map", "inner axis", "batched", "gather"},
                     [](const Example&, Trial<Wide>&) {});
  CHECK(device.library->counts().compiled == 4);
}

TEST_CASE("OpenCL: equal kernels compile once, and come from disk in another context") {
  const TemporaryFolder folder;
  sn::OpenCl found = like_h100();
  const auto counts_in_new_context = [&] {
    sn::OpenCl device(new_context(found)(), found.device(), {.cache = folder.path / "kernels"});
    run_examples<sn::OpenCl>(device, {"logic", "logic"}, [](const Example&, Trial<sn::OpenCl>&) {});
    const sn::gpu::CompileCounts counts = device.compile_counts();
    return std::pair(counts.compiled, counts.from_disk);
  };
  CHECK(counts_in_new_context() == std::pair(1, 0));
  CHECK(counts_in_new_context() == std::pair(0, 1));
  const std::filesystem::path entry = *std::filesystem::directory_iterator(folder.path / "kernels");
  std::filesystem::resize_file(entry, std::filesystem::file_size(entry) - 1);
  CHECK(counts_in_new_context() == std::pair(1, 0));
  CHECK(counts_in_new_context() == std::pair(0, 1));
}

TEST_CASE("OpenCL: the caller's queue is used if it can be") {
  sn::OpenCl device = like_h100();
  const cl::Context context(device.context(), true);
  const cl::Device id(device.device(), true);
  const cl::CommandQueue own(context, id);
  CHECK(device.queue(own()).get() == own());
  CHECK(sn::OpenCl(context(), id()).queue(own()).get() == own());
  CHECK_ERROR(device.queue(cl::CommandQueue(context, id, cl::QueueProperties::OutOfOrder)()), "out of order");
  CHECK_ERROR(device.queue(cl::CommandQueue(new_context(device), id)()), "another context");
  CHECK_ERROR(device.queue(nullptr), "the queue is not valid");
  CHECK_ERROR(sn::OpenCl(nullptr, id()), "the context is not valid");
  CHECK_ERROR(sn::OpenCl(context(), nullptr), "not one of the context's");
}

TEST_CASE("OpenCL: faults name their causes") {
  sn::OpenCl device = like_h100();
  const std::string name = cl::Device(device.device(), true).getInfo<CL_DEVICE_NAME>();
  CHECK(sn::OpenCl({.name = name.substr(1), .cache = ""}).open().starts_with(name));
  CHECK_ERROR(sn::OpenCl({.name = "abacus"}).open(),
              "no device with 'abacus' in its name; its devices are 0: " + name);
  CHECK_ERROR(sn::OpenCl({.index = 99}).open(), "no device number 99");
  CHECK_ERROR(sn::OpenCl({.cache = "", .limits = sn::gpu::Limits{.threads = 100}}).open(), "powers of two");
  CHECK_ERROR(device.allocate(sn::Extent{1} << 50), "allocate 1125899906842624 bytes");

  const auto library = new_library(device);
  library->add({"broken", "KERNEL(1) broken_$0() { undeclared_name; }", 1, {}, {}});
  CHECK_ERROR(library->build(), "undeclared_name");
  CHECK_NOTHROW(library->build());
}

}  // namespace
}  // namespace gpu_test
