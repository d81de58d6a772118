#pragma once

// Compiles CUDA source. This needs no driver and no GPU.

#include <algorithm>
#include <memory>

#include <sinter/backend/cuda/api.hpp>

namespace sinter::cuda {

class SourceCompiler {
 public:
  /// For a compute capability such as 90. A GPU that is newer than NVRTC gets PTX, which its driver finishes.
  SINTER_COLD SourceCompiler(const std::string& path, int capability) : nvrtc_(path) {
    load_builtins();
    int count = 0;
    check(nvrtc_.architecture_count(&count));
    std::vector<int> known(static_cast<std::size_t>(count));
    check(nvrtc_.architectures(known.data()));
    int best = 0;
    for (const int each : known)
      if (each <= capability) best = std::max(best, each);
    if (best == 0)
      throw Error(gpu::fill("sinter: $0 is too new for a GPU of compute capability $1.$2",
                            {version(), capability / 10, capability % 10}));
    native_ = best == capability;
    architecture_ = gpu::fill(native_ ? "--gpu-architecture=sm_$0" : "--gpu-architecture=compute_$0", {best});
  }

  SINTER_COLD std::string version() const { return "NVRTC " + release(); }

  SINTER_COLD std::string identity() const {
    return gpu::fill("$0 $1 $2", {version(), architecture_, no_contraction});
  }

  /// Returns what the driver loads. If `report` is given, it gets the registers and spills of each function.
  SINTER_COLD std::string compile(const std::string& source, std::string* report = nullptr) const {
    Object program = nullptr;
    check(nvrtc_.create(&program, source.c_str(), "sinter.cu", 0, nullptr, nullptr));
    const std::unique_ptr<Object, int (*)(Object*)> owner(&program, nvrtc_.destroy);
    const auto read = [&](int (*size_of)(Object, Size*), int (*contents)(Object, char*)) {
      Size size = 0;
      check(size_of(program, &size));
      std::string bytes(size, '\0');
      check(contents(program, bytes.data()));
      return bytes;
    };
    const char* const options[] = {architecture_.c_str(), no_contraction, "--ptxas-options=-v"};
    const int status = nvrtc_.compile(program, report != nullptr ? 3 : 2, options);
    std::string log = read(nvrtc_.log_size, nvrtc_.log);
    std::erase(log, '\0');
    if (status != 0)
      throw Error(gpu::fill("sinter: NVRTC could not build the kernels (error $0)\n$1", {status, log}));
    if (report != nullptr) *report = log;
    return native_ ? read(nvrtc_.cubin_size, nvrtc_.cubin) : read(nvrtc_.ptx_size, nvrtc_.ptx);
  }

 private:
  /// A value that a row kernel computes twice must round alike both times. Products ask for fma by name.
  static constexpr const char* no_contraction = "--fmad=false";

  static void check(int status) {
    if (status != 0) throw Error(gpu::fill("sinter: NVRTC failed (error $0)", {status}));
  }

  SINTER_COLD std::string release() const {
    int major = 0;
    int minor = 0;
    check(nvrtc_.version(&major, &minor));
    return gpu::fill("$0.$1", {major, minor});
  }

  /// NVRTC opens this companion by its bare name, which fails if their folder is not one of the loader's.
  SINTER_COLD void load_builtins() const {
    Dl_info info{};
    if (::dladdr(nvrtc_.library.find("nvrtcVersion"), &info) == 0) return;
    const std::string path = info.dli_fname;
    const std::string folder = path.substr(0, path.rfind('/') + 1);
    ::dlopen(gpu::fill("$0libnvrtc-builtins.so.$1", {folder, release()}).c_str(), RTLD_NOW | RTLD_LOCAL);
  }

  Nvrtc nvrtc_;
  bool native_ = true;
  std::string architecture_;
};

}  // namespace sinter::cuda
