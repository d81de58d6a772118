#pragma once

// The CUDA device policy. Link with sinter::cuda.

#include <sinter/backend/cuda/queue.hpp>
#include <sinter/backend/gpu/emit.hpp>

namespace sinter {

/// A handle on an NVIDIA GPU, which is opened when first needed. It works in the device's primary context, as
/// the CUDA runtime does. A `DeviceAddress::buffer` is a device pointer.
class Cuda {
 public:
  static constexpr const char* name = "cuda";
  /// As measured on an H100, from host memory that is not pinned.
  static constexpr Link link{.launch_us = 9, .transfer_us = 2, .us_per_byte = 1e-4};
  static constexpr Rates rates{.gflops = 30000, .gigabytes_per_second = 2900, .kernel_us = 2};

  using Options = gpu::Options;
  using Paths = cuda::Paths;
  using Prepared = gpu::Prepared;
  using Queue = cuda::Queue;

  Cuda() = default;
  explicit Cuda(Options options, Paths paths = {}) : options_(std::move(options)), paths_(std::move(paths)) {}

  /// Works in the caller's CUcontext, which must outlive all that is made from this handle.
  explicit Cuda(cuda::Context context, Options options = {}, Paths paths = {})
      : Cuda(std::move(options), std::move(paths)) {
    if (context == nullptr) throw Error("sinter: the CUDA context is null");
    attach({cuda::start_driver(paths_.driver), context}, false);
  }

  SINTER_COLD std::string open() {
    const cuda::Properties& found = opened().properties;
    return gpu::fill("$0 (sm_$1, $2 multiprocessors, $3 MiB)",
                     {found.name, found.capability, found.limits.units, found.bytes >> 20U});
  }

  cuda::Context context() { return opened().site.context; }
  gpu::CompileCounts compile_counts() { return opened().library->counts(); }

  DeviceMemory allocate(Extent bytes) {
    const cuda::Site site = opened().site;
    const cuda::Entered entered(site);
    cuda::Pointer pointer = 0;
    if (const int status = site->allocate(&pointer, static_cast<cuda::Size>(larger(bytes, 1))); status != 0)
      site->fail(status, gpu::fill("allocate $0 bytes", {bytes}));
    return {cuda::as_pointer(pointer),
            [site, pointer](void* /*same*/) { site.dispose(site->release, pointer); }};
  }

  DeviceMemory allocate_host(Extent bytes) {
    const cuda::Site site = opened().site;
    const cuda::Entered entered(site);
    void* memory = nullptr;
    if (const int status = site->allocate_host(&memory, static_cast<cuda::Size>(larger(bytes, 1)));
        status != 0)
      site->fail(status, gpu::fill("pin $0 bytes of host memory", {bytes}));
    return site.own(memory, site->release_host);
  }

  /// On a new stream, which does not wait for the default one.
  Queue queue() {
    const cuda::Site site = opened().site;
    const cuda::Entered entered(site);
    cuda::Stream stream = nullptr;
    site->check(site->create_stream(&stream, cuda::constant::non_blocking), "create a stream");
    return queue_on(site, site.own(stream, site->destroy_stream));
  }

  /// On the caller's CUstream or cudaStream_t, which must outlive the queue. Null is the default stream.
  Queue queue(cuda::Stream own) {
    const cuda::Site site = opened().site;
    const cuda::Entered entered(site);
    cuda::Context owner = nullptr;
    site->check(site->stream_context(own, &owner), "use the stream");
    Queue made = queue_on({site.driver, owner}, {own, [](cuda::Stream /*not_ours*/) {}});
    vet(made);
    return made;
  }

  void vet(const Queue& given) {
    if (given.context() != context())
      throw Error("sinter: the CUDA stream belongs to another context; construct sinter::Cuda from that");
  }

  /// A kernel that strays outside the device's memory spoils the context for the whole process.
  void vet(const CallersBuffer& given) {
    const cuda::Site site = opened().site;
    const cuda::Entered entered(site);
    const cuda::Pointer first = cuda::pointer_to(given.address);
    if (site.reachable(first) == 0)
      throw Error("sinter: a buffer that is said to be on the device is not CUDA's memory");
    if (site.reachable(first + static_cast<cuda::Pointer>(given.bytes) - 1) == 0)
      throw Error("sinter: a buffer on the device runs past the end of CUDA's memory");
  }

  template <class... Ops>
  Prepared prepare(FusedKernel& kernel, TypeList<Ops...> ops) {
    return prepare_with(kernel, gpu::spellings_of(ops));
  }

  void build() { opened().library->build(); }

 private:
  struct Opened {
    cuda::Site site;
    cuda::Properties properties;
    std::shared_ptr<gpu::Library> library;
    gpu::Library::Entry* transfer;
    std::shared_ptr<cuda::Multiplier> multiplier;
  };

  Queue queue_on(cuda::Site site, std::shared_ptr<CUstream_st> stream) {
    return {site, std::move(stream), opened().library, opened().transfer, opened().multiplier};
  }

  SINTER_COLD Prepared prepare_with(FusedKernel& kernel, gpu::Spellings spellings) {
    const gpu::Limits limits = options_.limits ? options_.limits->checked() : opened().properties.limits;
    return {gpu::emit(kernel, limits, spellings, &opened().multiplier->library), opened().library};
  }

  const Opened& opened() {
    if (!opened_) find_device();
    return *opened_;
  }

  SINTER_COLD void find_device() {
    const cuda::Driver* driver = cuda::start_driver(paths_.driver);
    int count = 0;
    driver->check(driver->device_count(&count), "count its devices");
    std::vector<int> devices;
    std::vector<std::string> names;
    for (int ordinal = 0; ordinal < count; ++ordinal) {
      driver->check(driver->device(&devices.emplace_back(), ordinal), "find a device");
      names.push_back(cuda::Properties(*driver, devices.back()).name);
    }
    const int device = devices[options_.choose("CUDA", names)];
    const auto site = gpu::shared_for<cuda::Site>(std::pair(driver, device), true, [&] {
      auto made = std::make_shared<cuda::Site>(cuda::Site{driver});
      driver->check(driver->primary_context(&made->context, device), "create a context");
      return made;
    });
    attach(*site, true);
  }

  SINTER_COLD void attach(cuda::Site site, bool lasts) {
    const cuda::Entered entered(site);
    int device = 0;
    site->check(site->current_device(&device), "use the context");
    const cuda::Properties properties(*site.driver, device);
    const std::filesystem::path cache = options_.cache.value_or(gpu::default_cache_folder());
    const auto library =
        gpu::shared_for<gpu::Library>(std::tuple(site.context, paths_.nvrtc, cache), lasts, [&] {
          return std::make_shared<gpu::Library>(
              std::make_unique<cuda::Compiler>(site, paths_.nvrtc, properties.capability), cache);
        });
    const auto multiplier = gpu::shared_for<cuda::Multiplier>(
        std::pair(site.context, paths_.cublas_lt), lasts,
        [&] { return std::make_shared<cuda::Multiplier>(site, paths_.cublas_lt); });
    opened_ = std::make_shared<const Opened>(
        Opened{site, properties, library, library->add(cuda::Transfers::step()), multiplier});
  }

  Options options_;
  Paths paths_;
  std::shared_ptr<const Opened> opened_;
};

template <class Kernel>
struct partition<Cuda, Kernel> : gpu::Partition<Cuda, Kernel> {};

}  // namespace sinter
