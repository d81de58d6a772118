#pragma once

// One CUDA context, and what is shared by all that work in it.

#include <sinter/backend/cuda/nvrtc.hpp>
#include <sinter/backend/gpu/library.hpp>

namespace sinter::cuda {

/// Where the libraries are, if not where the loader finds them.
struct Paths {
  std::string driver{};
  std::string nvrtc{};
  std::string cublas_lt{};
};

/// A context and its driver, both of which outlive it.
struct Site {
  const Driver* driver = nullptr;
  Context context = nullptr;

  const Driver* operator->() const { return driver; }

  /// How kernels name an address, or 0 if they cannot reach it. The context must be current.
  Pointer reachable(Pointer address) const {
    Pointer found = 0;
    return driver->pointer_attribute(&found, constant::device_pointer, address) == 0 ? found : 0;
  }

  /// Frees a handle with the context current. If the context has gone, so has the handle.
  template <class T>
  void dispose(int (*destroy)(T), T handle) const noexcept {
    if (driver->push_context(context) != 0) return;
    destroy(handle);
    Context popped = nullptr;
    driver->pop_context(&popped);
  }

  template <class T>
  std::shared_ptr<T> own(T* handle, int (*destroy)(T*)) const {
    return {handle, [site = *this, destroy](T* held) { site.dispose(destroy, held); }};
  }
};

/// Makes a context current, and then gives the thread back the one it had.
class Entered {
 public:
  explicit Entered(Site site) : site_(site) {
    site->check(site->push_context(site.context), "enter its context");
  }
  Entered(const Entered&) = delete;
  Entered& operator=(const Entered&) = delete;

  ~Entered() {
    Context popped = nullptr;
    site_->pop_context(&popped);
  }

 private:
  Site site_;
};

inline Pointer pointer_to(DeviceAddress address) {
  return reinterpret_cast<std::uintptr_t>(address.buffer) + static_cast<Pointer>(address.bytes);
}

template <class T = void>
T* as_pointer(std::uint64_t address) {
  return reinterpret_cast<T*>(static_cast<std::uintptr_t>(address));  // NOLINT(performance-no-int-to-ptr)
}

SINTER_COLD inline const Driver* start_driver(const std::string& path) {
  return gpu::shared_for<Driver>(path, true,
                                 [&] {
                                   auto driver = std::make_shared<Driver>(path);
                                   const int status = driver->init(0);
                                   if (status == constant::no_device)
                                     throw Error("sinter: CUDA has a driver but no device");
                                   driver->check(status, "start");
                                   return driver;
                                 })
      .get();
}

struct Properties {
  std::string name;
  int capability = 0;
  Size bytes = 0;
  gpu::Limits limits;

  SINTER_COLD Properties(const Driver& driver, int device) {
    const auto attribute = [&](int which) {
      int value = 0;
      driver.check(driver.device_attribute(&value, which, device), "query the device");
      return value;
    };
    char text[256]{};
    driver.check(driver.device_name(text, sizeof text - 1, device), "query the device");
    driver.check(driver.device_bytes(&bytes, device), "query the device");
    name = text;
    capability = (10 * attribute(constant::major_capability)) + attribute(constant::minor_capability);
    limits.most_threads = std::min(limits.most_threads, attribute(constant::most_threads));
    limits.units = attribute(constant::processors);
    limits.local_bytes = attribute(constant::shared_bytes);
  }
};

class Compiler final : public gpu::Compiler {
 public:
  SINTER_COLD Compiler(Site site, const std::string& nvrtc, int capability)
      : site_(site), nvrtc_(nvrtc, capability) {}

  std::string identity() const override { return nvrtc_.identity(); }
  std::string dialect() const override { return gpu::cuda_dialect; }

  SINTER_COLD gpu::Handle compile(const std::string& source, std::string* binary) const override {
    const std::string compiled = nvrtc_.compile(source);
    if (binary != nullptr) *binary = compiled;
    return load(compiled);
  }

  SINTER_COLD gpu::Handle load(const std::string& binary) const override {
    const Entered entered(site_);
    Object module = nullptr;
    if (const int status = site_->load_module(&module, binary.c_str()); status != 0) {
      int version = 0;
      site_->version(&version);
      site_->fail(status, gpu::fill("load kernels from $0 into a driver for CUDA $1.$2",
                                    {nvrtc_.version(), version / 1000, version % 1000 / 10}));
    }
    return site_.own(module, site_->unload_module);
  }

  SINTER_COLD gpu::Handle function(const gpu::Handle& module, const std::string& name) const override {
    const Entered entered(site_);
    Object function = nullptr;
    site_->check(site_->function(&function, module.get(), name.c_str()), "find a kernel");
    return {module, function};
  }

 private:
  Site site_;
  SourceCompiler nvrtc_;
};

}  // namespace sinter::cuda
