#pragma once

// Finds OpenCL devices, and compiles for one.

#include <sinter/backend/gpu/library.hpp>
#include <sinter/backend/opencl/api.hpp>

namespace sinter::opencl {

inline bool is_type(const cl::Device& device, cl_device_type type) {
  return (device.getInfo<CL_DEVICE_TYPE>() & type) != 0;
}

/// Those of all platforms, GPUs first.
SINTER_COLD inline std::vector<cl::Device> all_devices() {
  constexpr cl_uint most = 64;
  cl_platform_id platforms[most]{};
  cl_uint platform_count = 0;
  if (clGetPlatformIDs(most, platforms, &platform_count) != CL_SUCCESS || platform_count == 0)
    throw Error("sinter: no OpenCL driver is installed; install the GPU vendor's, or PoCL to run on the CPU");
  std::vector<cl::Device> devices;
  std::vector<cl::Device> others;
  for (cl_platform_id platform : std::span(platforms, std::min(platform_count, most))) {
    cl_device_id ids[most]{};
    cl_uint count = 0;
    if (clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, most, ids, &count) != CL_SUCCESS) continue;
    for (cl_device_id id : std::span(ids, std::min(count, most))) {
      const cl::Device device(id, true);
      (is_type(device, CL_DEVICE_TYPE_GPU) ? devices : others).push_back(device);
    }
  }
  devices.insert(devices.end(), others.begin(), others.end());
  return devices;
}

SINTER_COLD inline gpu::Limits limits_of(const cl::Device& device) {
  const auto most = static_cast<Extent>(std::min(device.getInfo<CL_DEVICE_MAX_WORK_GROUP_SIZE>(),
                                                 device.getInfo<CL_DEVICE_MAX_WORK_ITEM_SIZES>().at(0)));
  if (most < 16)
    throw Error(gpu::fill("sinter: the OpenCL device allows work-groups of $0, and 16 are needed", {most}));
  const bool is_cpu = is_type(device, CL_DEVICE_TYPE_CPU);
  const int threads = static_cast<int>(
      smaller(static_cast<Extent>(std::bit_floor(static_cast<std::size_t>(most))), is_cpu ? 64 : 256));
  // Drivers keep a little of the local memory for themselves.
  const auto local = static_cast<Extent>(device.getInfo<CL_DEVICE_LOCAL_MEM_SIZE>()) - 256;
  return {.threads = threads,
          .most_threads = threads,
          .units = static_cast<int>(device.getInfo<CL_DEVICE_MAX_COMPUTE_UNITS>()),
          .local_bytes = smaller(local, 48 * 1024),
          .warp = 1};
}

/// PoCL has a cache of its own, and compiles every kernel a second time if it is asked for a binary.
SINTER_COLD inline std::filesystem::path cache_folder_for(const cl::Device& device) {
  const cl::Platform platform(device.getInfo<CL_DEVICE_PLATFORM>());
  return platform.getInfo<CL_PLATFORM_NAME>() == "Portable Computing Language" ? ""
                                                                               : gpu::default_cache_folder();
}

/// A kernel object holds its arguments, so one thread at a time sets them and enqueues it.
struct Function {
  cl::Kernel kernel;
  std::mutex mutex;
};

class Compiler final : public gpu::Compiler {
 public:
  SINTER_COLD Compiler(cl::Context context, cl::Device device)
      : context_(std::move(context)), device_(std::move(device)) {
    if ((device_.getInfo<CL_DEVICE_SINGLE_FP_CONFIG>() & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT) != 0)
      options_ += " -cl-fp32-correctly-rounded-divide-sqrt";
  }

  SINTER_COLD std::string identity() const override {
    return gpu::fill("$0; $1; $2; $3",
                     {device_.getInfo<CL_DEVICE_NAME>(), device_.getInfo<CL_DEVICE_VERSION>(),
                      device_.getInfo<CL_DRIVER_VERSION>(), options_});
  }

  std::string dialect() const override { return gpu::opencl_dialect; }

  SINTER_COLD gpu::Handle compile(const std::string& source, std::string* binary) const override {
    const char* text = source.c_str();
    cl_int status = CL_SUCCESS;
    const auto program =
        std::make_shared<cl::Program>(clCreateProgramWithSource(context_(), 1, &text, nullptr, &status));
    build(*program, status);
    if (binary == nullptr) return program;
    const auto devices = program->getInfo<CL_PROGRAM_DEVICES>();
    const auto binaries = program->getInfo<CL_PROGRAM_BINARIES>();
    for (std::size_t i = 0; i < devices.size() && i < binaries.size(); ++i)
      if (devices[i]() == device_()) binary->assign(binaries[i].begin(), binaries[i].end());
    return program;
  }

  SINTER_COLD gpu::Handle load(const std::string& binary) const override {
    const auto* bytes = reinterpret_cast<const unsigned char*>(binary.data());
    const std::size_t size = binary.size();
    cl_int status = CL_SUCCESS;
    const auto program = std::make_shared<cl::Program>(
        clCreateProgramWithBinary(context_(), 1, &device_(), &size, &bytes, nullptr, &status));
    build(*program, status);
    return program;
  }

  SINTER_COLD gpu::Handle function(const gpu::Handle& module, const std::string& name) const override {
    const auto function = std::make_shared<Function>();
    cl_int status = CL_SUCCESS;
    function->kernel =
        cl::Kernel(clCreateKernel(static_cast<cl::Program*>(module.get())->get(), name.c_str(), &status));
    check(status, "find a kernel");
    return function;
  }

 private:
  SINTER_COLD void build(const cl::Program& program, cl_int created) const {
    check(created, "create a program");
    const cl_int status = clBuildProgram(program(), 1, &device_(), options_.c_str(), nullptr, nullptr);
    if (status != CL_SUCCESS)
      fail(status, "build the kernels", "\n" + program.getBuildInfo<CL_PROGRAM_BUILD_LOG>(device_));
  }

  cl::Context context_;
  cl::Device device_;
  std::string options_ = "-cl-std=CL1.2 -w";
};

}  // namespace sinter::opencl
