#pragma once

// The parts of the CUDA driver, NVRTC and cuBLASLt that Sinter uses. They are opened at run time, so an
// application builds without the toolkit and starts without a GPU. tests/gpu/declarations_test.cpp checks all
// of this against NVIDIA's headers.

#include <dlfcn.h>

#include <vector>

#include <sinter/backend/gpu/code.hpp>

// As in cuda.h and the runtime's headers, so that a caller's CUcontext, CUstream or cudaStream_t fits as it
// is.
struct CUctx_st;     // NOLINT(readability-identifier-naming)
struct CUstream_st;  // NOLINT(readability-identifier-naming)

namespace sinter::cuda {

using Context = CUctx_st*;
using Stream = CUstream_st*;
using Pointer = unsigned long long;
using Object = void*;  ///< Any other handle.
using Size = std::size_t;

// Each is X(our name, NVIDIA's, value).
#define SINTER_CUDA_CONSTANTS(X)                                        \
  X(out_of_memory, CUDA_ERROR_OUT_OF_MEMORY, 2)                         \
  X(no_device, CUDA_ERROR_NO_DEVICE, 100)                               \
  X(most_threads, CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK, 1)         \
  X(shared_bytes, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK, 8)   \
  X(processors, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, 16)           \
  X(major_capability, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, 75) \
  X(minor_capability, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, 76) \
  X(device_pointer, CU_POINTER_ATTRIBUTE_DEVICE_POINTER, 3)             \
  X(non_blocking, CU_STREAM_NON_BLOCKING, 1)                            \
  X(not_capturing, CU_STREAM_CAPTURE_STATUS_NONE, 0)                    \
  X(relaxed_capture, CU_STREAM_CAPTURE_MODE_RELAXED, 2)                 \
  X(real32, CUDA_R_32F, 0)                                              \
  X(compute32, CUBLAS_COMPUTE_32F, 68)                                  \
  X(as_it_is, CUBLAS_OP_N, 0)                                           \
  X(transposed, CUBLAS_OP_T, 1)                                         \
  X(operation_on_a, CUBLASLT_MATMUL_DESC_TRANSA, 3)                     \
  X(operation_on_b, CUBLASLT_MATMUL_DESC_TRANSB, 4)                     \
  X(batch_count, CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, 5)                 \
  X(batch_stride, CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, 6)       \
  X(most_workspace, CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, 1)        \
  X(alignment_of_a, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, 5)      \
  X(alignment_of_b, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES, 6)      \
  X(alignment_of_c, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, 7)      \
  X(alignment_of_d, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES, 8)

namespace constant {
#define SINTER_DEFINE(name, theirs, value) inline constexpr int name = value;
SINTER_CUDA_CONSTANTS(SINTER_DEFINE)
#undef SINTER_DEFINE
}  // namespace constant

/// cuBLASLt's choice of an algorithm.
struct Heuristic {
  std::uint64_t algorithm[8]{};
  Size workspace_bytes = 0;
  int status = 0;
  float waves = 0;
  int reserved[4]{};
};

// Each is X(our name, the symbol, its parameters). All return a status that is 0 for success.
// clang-format off
#define SINTER_CUDA_DRIVER(X) \
  X(init, cuInit, (unsigned)) \
  X(version, cuDriverGetVersion, (int*)) \
  X(error_text, cuGetErrorString, (int, const char**)) \
  X(device_count, cuDeviceGetCount, (int*)) \
  X(device, cuDeviceGet, (int*, int)) \
  X(device_name, cuDeviceGetName, (char*, int, int)) \
  X(device_attribute, cuDeviceGetAttribute, (int*, int, int)) \
  X(device_bytes, cuDeviceTotalMem_v2, (Size*, int)) \
  X(primary_context, cuDevicePrimaryCtxRetain, (Context*, int)) \
  X(push_context, cuCtxPushCurrent_v2, (Context)) \
  X(pop_context, cuCtxPopCurrent_v2, (Context*)) \
  X(current_device, cuCtxGetDevice, (int*)) \
  X(allocate, cuMemAlloc_v2, (Pointer*, Size)) \
  X(release, cuMemFree_v2, (Pointer)) \
  X(allocate_host, cuMemAllocHost_v2, (void**, Size)) \
  X(release_host, cuMemFreeHost, (void*)) \
  X(pointer_attribute, cuPointerGetAttribute, (void*, int, Pointer)) \
  X(upload, cuMemcpyHtoDAsync_v2, (Pointer, const void*, Size, Stream)) \
  X(download, cuMemcpyDtoHAsync_v2, (void*, Pointer, Size, Stream)) \
  X(copy, cuMemcpyDtoDAsync_v2, (Pointer, Pointer, Size, Stream)) \
  X(load_module, cuModuleLoadData, (Object*, const void*)) \
  X(unload_module, cuModuleUnload, (Object)) \
  X(function, cuModuleGetFunction, (Object*, Object, const char*)) \
  X(launch, cuLaunchKernel, (Object, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, \
                             Stream, void**, void**)) \
  X(create_stream, cuStreamCreate, (Stream*, unsigned)) \
  X(destroy_stream, cuStreamDestroy_v2, (Stream)) \
  X(wait, cuStreamSynchronize, (Stream)) \
  X(stream_context, cuStreamGetCtx, (Stream, Context*)) \
  X(capture_status, cuStreamIsCapturing, (Stream, int*)) \
  X(begin_capture, cuStreamBeginCapture_v2, (Stream, int)) \
  X(end_capture, cuStreamEndCapture, (Stream, Object*)) \
  X(instantiate, cuGraphInstantiateWithFlags, (Object*, Object, unsigned long long)) \
  X(destroy_graph, cuGraphDestroy, (Object)) \
  X(replay, cuGraphLaunch, (Object, Stream)) \
  X(destroy_instance, cuGraphExecDestroy, (Object))

#define SINTER_CUDA_NVRTC(X) \
  X(version, nvrtcVersion, (int*, int*)) \
  X(architecture_count, nvrtcGetNumSupportedArchs, (int*)) \
  X(architectures, nvrtcGetSupportedArchs, (int*)) \
  X(create, nvrtcCreateProgram, (Object*, const char*, const char*, int, const char* const*, \
                                 const char* const*)) \
  X(destroy, nvrtcDestroyProgram, (Object*)) \
  X(compile, nvrtcCompileProgram, (Object, int, const char* const*)) \
  X(log_size, nvrtcGetProgramLogSize, (Object, Size*)) \
  X(log, nvrtcGetProgramLog, (Object, char*)) \
  X(cubin_size, nvrtcGetCUBINSize, (Object, Size*)) \
  X(cubin, nvrtcGetCUBIN, (Object, char*)) \
  X(ptx_size, nvrtcGetPTXSize, (Object, Size*)) \
  X(ptx, nvrtcGetPTX, (Object, char*))

#define SINTER_CUDA_BLAS(X) \
  X(create, cublasLtCreate, (Object*)) \
  X(destroy, cublasLtDestroy, (Object)) \
  X(create_operation, cublasLtMatmulDescCreate, (Object*, int, int)) \
  X(set_operation, cublasLtMatmulDescSetAttribute, (Object, int, const void*, Size)) \
  X(destroy_operation, cublasLtMatmulDescDestroy, (Object)) \
  X(create_layout, cublasLtMatrixLayoutCreate, (Object*, int, std::uint64_t, std::uint64_t, std::int64_t)) \
  X(set_layout, cublasLtMatrixLayoutSetAttribute, (Object, int, const void*, Size)) \
  X(destroy_layout, cublasLtMatrixLayoutDestroy, (Object)) \
  X(create_preference, cublasLtMatmulPreferenceCreate, (Object*)) \
  X(set_preference, cublasLtMatmulPreferenceSetAttribute, (Object, int, const void*, Size)) \
  X(destroy_preference, cublasLtMatmulPreferenceDestroy, (Object)) \
  X(choose, cublasLtMatmulAlgoGetHeuristic, (Object, Object, Object, Object, Object, Object, Object, int, \
                                             Heuristic*, int*)) \
  X(multiply, cublasLtMatmul, (Object, Object, const void*, const void*, Object, const void*, Object, \
                               const void*, const void*, Object, void*, Object, const void*, void*, Size, \
                               Stream))
// clang-format on

/// A shared library that stays loaded.
class SharedLibrary {
 public:
  /// Opens `path` if it is given, and else the first of `names` that the loader or the toolkit has.
  SINTER_COLD SharedLibrary(const char* what, const std::string& path, std::vector<std::string> names)
      : what_(what) {
    std::string first_error;
    for (const std::string& name : path.empty() ? std::move(names) : std::vector{path}) {
      handle_ = ::dlopen(name.c_str(), RTLD_NOW | RTLD_LOCAL);
      if (handle_ != nullptr) return;
      if (const char* error = ::dlerror(); first_error.empty() && error != nullptr) first_error = error;
    }
    throw Error(gpu::fill("sinter: $0 was not found ($1)", {what, first_error}));
  }

  /// A library of the toolkit, newest first.
  SINTER_COLD static std::vector<std::string> in_toolkit(const char* stem) {
    std::vector<std::string> names;
    for (const char* folder : {"", "/usr/local/cuda/lib64/"})
      for (const char* version : {".13", ".12", ""})
        names.push_back(gpu::fill("$0$1.so$2", {folder, stem, version}));
    return names;
  }

  SINTER_COLD void* find(const char* symbol) const {
    void* const address = ::dlsym(handle_, symbol);
    if (address == nullptr)
      throw Error(gpu::fill("sinter: $0 lacks $1; CUDA 12 or later is needed", {what_, symbol}));
    return address;
  }

 private:
  const char* what_;
  void* handle_ = nullptr;
};

// NOLINTBEGIN(bugprone-macro-parentheses)
#define SINTER_BIND(name, symbol, parameters) \
  int(*name) parameters = reinterpret_cast<int(*) parameters>(library.find(#symbol));
// NOLINTEND(bugprone-macro-parentheses)

struct Driver {
  SINTER_COLD explicit Driver(const std::string& path)
      : library("the NVIDIA driver", path, {"libcuda.so.1"}) {}

  SharedLibrary library;
  SINTER_CUDA_DRIVER(SINTER_BIND)

  [[noreturn]] SINTER_COLD void fail(int status, const std::string& doing) const {
    const char* text = nullptr;
    if (error_text(status, &text) != 0 || text == nullptr) text = "an unknown error";
    if (status == constant::out_of_memory) text = "out of memory";
    throw Error(gpu::fill("sinter: CUDA could not $0: $1 (error $2)", {doing, text, status}));
  }

  void check(int status, const char* doing) const {
    if (status != 0) fail(status, doing);
  }
};

struct Nvrtc {
  SINTER_COLD explicit Nvrtc(const std::string& path)
      : library("NVRTC, the CUDA toolkit's run-time compiler,", path, SharedLibrary::in_toolkit("libnvrtc")) {
  }

  SharedLibrary library;
  SINTER_CUDA_NVRTC(SINTER_BIND)
};

struct Blas {
  SINTER_COLD explicit Blas(const std::string& path)
      : library("cuBLASLt", path, SharedLibrary::in_toolkit("libcublasLt")) {}

  SharedLibrary library;
  SINTER_CUDA_BLAS(SINTER_BIND)
};

#undef SINTER_BIND

}  // namespace sinter::cuda
