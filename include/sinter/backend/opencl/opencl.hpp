#pragma once

// The OpenCL device policy. Link with sinter::opencl.

#include <sinter/backend/gpu/emit.hpp>
#include <sinter/backend/opencl/queue.hpp>

namespace sinter {

/// A handle on an OpenCL 1.2 device, which is opened when first needed. Handles on one device share a context
/// and its compiled kernels. A `DeviceAddress::buffer` is a `cl_mem` of that context.
class OpenCl {
 public:
  static constexpr const char* name = "opencl";
  /// Typical of a discrete GPU.
  static constexpr Link link{.launch_us = 25, .transfer_us = 10, .us_per_byte = 1e-4};
  static constexpr Rates rates{.gflops = 3000, .gigabytes_per_second = 300, .kernel_us = 5};

  using Options = gpu::Options;
  using Prepared = gpu::Prepared;
  using Queue = opencl::Queue;

  OpenCl() = default;
  explicit OpenCl(Options options) : options_(std::move(options)) {}

  /// Works in the caller's context, which it retains.
  OpenCl(cl_context context, cl_device_id device, Options options = {}) : options_(std::move(options)) {
    cl_device_id members[64]{};
    opencl::check(
        clGetContextInfo(context, CL_CONTEXT_DEVICES, sizeof members, static_cast<void*>(members), nullptr),
        "use the context");
    if (device == nullptr || std::ranges::find(members, device) == std::end(members))
      throw Error("sinter: the OpenCL device is not one of the context's");
    attach(cl::Context(context, true), cl::Device(device, true), false);
  }

  SINTER_COLD std::string open() {
    const cl::Device& found = opened().device;
    return gpu::fill("$0 ($1 compute units, $2 MiB, $3)",
                     {found.getInfo<CL_DEVICE_NAME>(), found.getInfo<CL_DEVICE_MAX_COMPUTE_UNITS>(),
                      found.getInfo<CL_DEVICE_GLOBAL_MEM_SIZE>() >> 20U, found.getInfo<CL_DEVICE_VERSION>()});
  }

  cl_context context() { return opened().context(); }
  cl_device_id device() { return opened().device(); }
  gpu::CompileCounts compile_counts() { return opened().library->counts(); }

  DeviceMemory allocate(Extent bytes) {
    // NVIDIA's driver accepts any size, and fails only when the buffer is used.
    cl_int status = CL_INVALID_BUFFER_SIZE;
    const auto size = static_cast<std::size_t>(larger(bytes, 1));
    cl_mem buffer = size > opened().device.getInfo<CL_DEVICE_GLOBAL_MEM_SIZE>()
                        ? nullptr
                        : clCreateBuffer(context(), CL_MEM_READ_WRITE, size, nullptr, &status);
    if (status != CL_SUCCESS) opencl::fail(status, gpu::fill("allocate $0 bytes", {bytes}));
    return {buffer, clReleaseMemObject};
  }

  Queue queue() {
    cl_int status = CL_SUCCESS;
    const cl::CommandQueue made(opened().context, opened().device, cl_command_queue_properties{0}, &status);
    opencl::check(status, "create a queue");
    return Queue(made);
  }

  /// Works on the caller's queue, which it retains.
  Queue queue(cl_command_queue own) {
    cl_command_queue_properties properties = 0;
    opencl::check(clGetCommandQueueInfo(own, CL_QUEUE_PROPERTIES, sizeof properties, &properties, nullptr),
                  "use the queue");
    const cl::CommandQueue held(own, true);
    if ((properties & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE) != 0)
      throw Error("sinter: the OpenCL queue is out of order; kernels need one that is in order");
    Queue made(held);
    vet(made);
    return made;
  }

  void vet(const Queue& given) {
    const cl::CommandQueue held(given.get(), true);
    if (held.getInfo<CL_QUEUE_CONTEXT>()() != context() || held.getInfo<CL_QUEUE_DEVICE>()() != device())
      throw Error(
          "sinter: the OpenCL queue belongs to another context or device; construct sinter::OpenCl from "
          "those");
  }

  void vet(const CallersBuffer& given) {
    if (given.is_pointer)
      throw Error("sinter: OpenCL takes a cl_mem, as in on_device<float>(buffer, count), and no pointer");
    const auto ask = [&]<class T>(cl_mem_info what, T answer) {
      // NOLINTNEXTLINE(bugprone-sizeof-expression): a context is given as its handle.
      opencl::check(clGetMemObjectInfo(static_cast<cl_mem>(given.address.buffer), what, sizeof(T),
                                       static_cast<void*>(&answer), nullptr),
                    "use the buffer");
      return answer;
    };
    if (ask(CL_MEM_CONTEXT, cl_context{}) != context())
      throw Error("sinter: the OpenCL buffer belongs to another context");
    const Extent end = given.address.bytes + given.bytes;
    if (const auto size = static_cast<Extent>(ask(CL_MEM_SIZE, std::size_t{}));
        given.address.bytes < 0 || end > size)
      throw Error(gpu::fill("sinter: the OpenCL buffer has $0 bytes, but the tensor would lie from $1 to $2",
                            {size, given.address.bytes, end}));
    // Kernels may read an output back.
    if ((ask(CL_MEM_FLAGS, cl_mem_flags{}) &
         (given.written ? CL_MEM_READ_ONLY | CL_MEM_WRITE_ONLY : CL_MEM_WRITE_ONLY)) != 0)
      throw Error("sinter: an OpenCL buffer must be readable, and an output must be CL_MEM_READ_WRITE");
  }

  template <class... Ops>
  Prepared prepare(FusedKernel& kernel, TypeList<Ops...> ops) {
    return prepare_with(kernel, gpu::spellings_of(ops));
  }

  void build() { opened().library->build(); }

 private:
  struct Opened {
    cl::Context context;
    cl::Device device;
    gpu::Limits limits;
    std::shared_ptr<gpu::Library> library;
  };

  SINTER_COLD Prepared prepare_with(FusedKernel& kernel, gpu::Spellings spellings) {
    return {gpu::emit(kernel, opened().limits, spellings), opened().library};
  }

  const Opened& opened() {
    if (!opened_) find_device();
    return *opened_;
  }

  SINTER_COLD void find_device() {
    // Some drivers show no devices to a second thread while the first is still starting them.
    const auto devices = gpu::shared_for<std::vector<cl::Device>>(
        0, true, [] { return std::make_shared<std::vector<cl::Device>>(opencl::all_devices()); });
    std::vector<std::string> names;
    for (const cl::Device& each : *devices) names.push_back(each.getInfo<CL_DEVICE_NAME>());
    const cl::Device& chosen = (*devices)[options_.choose("OpenCL", names)];
    const auto context = gpu::shared_for<cl::Context>(chosen(), true, [&] {
      cl_int status = CL_SUCCESS;
      auto made =
          std::make_shared<cl::Context>(clCreateContext(nullptr, 1, &chosen(), nullptr, nullptr, &status));
      opencl::check(status, "create a context");
      return made;
    });
    attach(*context, chosen, true);
  }

  SINTER_COLD void attach(const cl::Context& context, const cl::Device& device, bool lasts) {
    const std::filesystem::path cache = options_.cache.value_or(opencl::cache_folder_for(device));
    const auto library = gpu::shared_for<gpu::Library>(std::tuple(context(), device(), cache), lasts, [&] {
      return std::make_shared<gpu::Library>(std::make_unique<opencl::Compiler>(context, device), cache);
    });
    gpu::Limits limits = options_.limits ? options_.limits->checked() : opencl::limits_of(device);
    limits.warp = 1;  // OpenCL 1.2 has no sub-groups.
    opened_ = std::make_shared<const Opened>(Opened{context, device, limits, library});
  }

  Options options_;
  std::shared_ptr<const Opened> opened_;
};

template <class Kernel>
struct partition<OpenCl, Kernel> : gpu::Partition<OpenCl, Kernel> {};

}  // namespace sinter
