// One library that stands in for the CUDA driver, NVRTC and cuBLASLt. Its "NVRTC" is the host's compiler,
// with traps on undefined behaviour, so kernels really run. It refuses calls made in no context or in the
// wrong one.

#include "mock.hpp"

#include <unistd.h>

#include <cstring>
#include <filesystem>
#include <fstream>
#include <functional>
#include <map>
#include <mutex>
#include <sstream>
#include <utility>

#include <sinter/backend/cuda/api.hpp>

using namespace sinter::cuda;
using Work = std::function<int()>;
using Graph = std::vector<Work>;

// NOLINTBEGIN(readability-identifier-naming, performance-no-int-to-ptr, misc-use-internal-linkage)

struct CUctx_st {
  int device = 0;
};

struct CUstream_st {
  Context context = nullptr;
  Graph* capture = nullptr;
};

namespace {

constexpr int invalid_value = 1;
constexpr int invalid_image = 200;
constexpr int invalid_context = 201;
constexpr int launch_failed = 719;
constexpr int capture_unsupported = 900;

mock::State state;
CUctx_st primaries[] = {{0}, {1}};
thread_local std::vector<Context> current;
std::mutex allocating;
std::map<Pointer, Size, std::greater<>> allocations;

int run(const Graph& graph) {
  static std::mutex one_at_a_time;
  const std::scoped_lock lock(one_at_a_time);
  for (const Work& work : graph)
    if (const int status = work(); status != 0) return status;
  return 0;
}

int enqueue(Stream stream, Work work) {
  if (current.empty() || (stream != nullptr && stream->context != current.back())) return invalid_context;
  if (stream == nullptr || stream->capture == nullptr) return run({std::move(work)});
  stream->capture->push_back(std::move(work));
  return 0;
}

int copy(void* to, const void* from, Size bytes, Stream stream) {
  return enqueue(stream, [=] { return std::memcpy(to, from, bytes) == to ? 0 : invalid_value; });
}

template <class T, class Handle>
int create(Handle* handle, T value) {
  if (current.empty()) return invalid_context;
  *handle = new T(std::move(value));
  ++state.objects;
  return 0;
}

template <class T>
int destroy(void* handle) {
  if (current.empty()) return invalid_context;
  delete static_cast<T*>(handle);
  --state.objects;
  return 0;
}

template <class T, class U>
int give(T* to, U value) {
  *to = static_cast<T>(value);
  return 0;
}

std::string contents(const std::string& path) {
  std::ostringstream text;
  text << std::ifstream(path).rdbuf();
  return text.str();
}

struct Program {
  std::string source, log, binary;
};

struct Function {
  bool (*run)(unsigned, unsigned, void**);
  std::size_t arguments;
  unsigned threads;
};

/// A descriptor of cuBLASLt.
struct Description {
  std::int64_t rows = 0, columns = 0, pitch = 0;
  std::map<int, std::int64_t> attributes{};
};

Description& described(Object handle) { return *static_cast<Description*>(handle); }
int describe(Object* handle, Description description) {
  return give(handle, new Description(std::move(description)));
}
int forget(Object handle) {
  delete &described(handle);
  return 0;
}

int set(Object handle, int attribute, const void* value, Size size, bool is_wide) {
  if (size != (is_wide ? 8 : 4)) return invalid_value;
  return give(&described(handle).attributes[attribute],
              is_wide ? *static_cast<const std::int64_t*>(value) : *static_cast<const int*>(value));
}

}  // namespace

extern "C" {

// A definition that departs from the library's own table does not compile.
#define DECLARE(name, symbol, parameters) int symbol parameters;  // NOLINT(bugprone-macro-parentheses)
SINTER_CUDA_DRIVER(DECLARE)
SINTER_CUDA_NVRTC(DECLARE)
SINTER_CUDA_BLAS(DECLARE)

mock::State* mock_state() { return &state; }

// NOLINTBEGIN(readability-named-parameter, readability-inconsistent-declaration-parameter-name)

int cuInit(unsigned) { return 0; }
int cuDriverGetVersion(int* version) { return give(version, 13000); }
int cuGetErrorString(int, const char** text) { return give(text, "the mock's refusal"); }
int cuDeviceGetCount(int* count) { return give(count, state.devices); }
int cuDeviceGet(int* device, int ordinal) { return give(device, ordinal); }
int cuDeviceGetName(char* name, int size, int device) {
  return std::snprintf(name, size, "Mock %c", 'A' + device) < 0 ? 1 : 0;
}
int cuDeviceTotalMem_v2(Size* bytes, int) { return give(bytes, 1 << 30); }

int cuDeviceGetAttribute(int* value, int attribute, int) {
  static const std::map<int, int> h100{{constant::most_threads, 1024},
                                       {constant::shared_bytes, 49152},
                                       {constant::processors, 132},
                                       {constant::major_capability, 9},
                                       {constant::minor_capability, 0}};
  return give(value, h100.at(attribute));
}

int cuDevicePrimaryCtxRetain(Context* context, int device) { return give(context, &primaries[device]); }
int cuCtxGetDevice(int* device) {
  return current.empty() ? invalid_context : give(device, current.back()->device);
}
int cuCtxPushCurrent_v2(Context context) { return give(&current.emplace_back(), context); }
int cuCtxPopCurrent_v2(Context* context) {
  if (current.empty()) return invalid_context;
  *context = current.back();
  current.pop_back();
  return 0;
}

int cuMemAllocHost_v2(void** memory, Size bytes) {
  if (current.empty() || bytes == 0) return invalid_context;
  if (bytes > Size{1} << 30U) return constant::out_of_memory;
  ++state.objects;
  const int status = ::posix_memalign(memory, 256, bytes);
  const std::scoped_lock lock(allocating);
  allocations[reinterpret_cast<Pointer>(*memory)] = bytes;
  return status;
}
int cuPointerGetAttribute(void* value, int attribute, Pointer pointer) {
  if (current.empty()) return invalid_context;
  const std::scoped_lock lock(allocating);
  const auto below = allocations.lower_bound(pointer);
  const bool is_known = below != allocations.end() && pointer < below->first + below->second;
  return is_known && attribute == constant::device_pointer ? give(static_cast<Pointer*>(value), pointer)
                                                           : invalid_value;
}
int cuMemFreeHost(void* memory) {
  const std::scoped_lock lock(allocating);
  allocations.erase(reinterpret_cast<Pointer>(memory));
  std::free(memory);
  return destroy<int>(nullptr);
}
int cuMemAlloc_v2(Pointer* pointer, Size bytes) {
  void* memory = nullptr;
  const int status = cuMemAllocHost_v2(&memory, bytes);
  *pointer = reinterpret_cast<Pointer>(memory);
  return status;
}
int cuMemFree_v2(Pointer pointer) { return cuMemFreeHost(reinterpret_cast<void*>(pointer)); }

int cuMemcpyHtoDAsync_v2(Pointer to, const void* from, Size bytes, Stream stream) {
  return copy(reinterpret_cast<void*>(to), from, bytes, stream);
}
int cuMemcpyDtoHAsync_v2(void* to, Pointer from, Size bytes, Stream stream) {
  return copy(to, reinterpret_cast<void*>(from), bytes, stream);
}
int cuMemcpyDtoDAsync_v2(Pointer to, Pointer from, Size bytes, Stream stream) {
  return cuMemcpyDtoHAsync_v2(reinterpret_cast<void*>(to), from, bytes, stream);
}

int cuStreamCreate(Stream* stream, unsigned) {
  return current.empty() ? invalid_context : create(stream, CUstream_st{current.back()});
}
int cuStreamDestroy_v2(Stream stream) { return destroy<CUstream_st>(stream); }
int cuStreamGetCtx(Stream stream, Context* context) {
  return give(context, stream != nullptr ? stream->context : current.back());
}
int cuStreamIsCapturing(Stream stream, int* status) {
  return give(status, stream != nullptr && stream->capture != nullptr);
}
int cuStreamBeginCapture_v2(Stream stream, int) {
  return stream == nullptr ? capture_unsupported : create(&stream->capture, Graph());
}
int cuStreamEndCapture(Stream stream, Object* graph) {
  return give(graph, std::exchange(stream->capture, nullptr));
}
int cuStreamSynchronize(Stream stream) {
  ++state.waits;
  return stream != nullptr && stream->capture != nullptr ? capture_unsupported
                                                         : enqueue(stream, [] { return 0; });
}

int cuGraphInstantiateWithFlags(Object* instance, Object graph, unsigned long long) {
  ++state.instantiations;
  return state.refuse_graphs ? constant::out_of_memory : create(instance, *static_cast<Graph*>(graph));
}
int cuGraphDestroy(Object graph) { return destroy<Graph>(graph); }
int cuGraphExecDestroy(Object instance) { return destroy<Graph>(instance); }
int cuGraphLaunch(Object instance, Stream stream) {
  if (stream != nullptr && stream->capture != nullptr) return capture_unsupported;
  ++state.replays;
  return current.empty() ? invalid_context : run(*static_cast<Graph*>(instance));
}

/// A binary is the path of a shared library, which stays loaded.
int cuModuleLoadData(Object* module, const void* image) {
  if (current.empty()) return invalid_context;
  *module = ::dlopen(static_cast<const char*>(image), RTLD_NOW | RTLD_LOCAL);
  return *module != nullptr ? 0 : invalid_image;
}
int cuModuleUnload(Object) { return current.empty() ? invalid_context : 0; }
int cuModuleGetFunction(Object* function, Object module, const char* name) {
  *function = ::dlsym(module, (std::string("about_") + name).c_str());
  return *function != nullptr ? 0 : invalid_value;
}

int cuLaunchKernel(Object handle, unsigned blocks, unsigned y, unsigned z, unsigned threads, unsigned ty,
                   unsigned tz, unsigned shared, Stream stream, void** arguments, void** extra) {
  const Function function = *static_cast<Function*>(handle);
  if (blocks == 0 || threads != function.threads || y * z * ty * tz != 1 || shared != 0 || extra != nullptr)
    return invalid_value;
  if (state.fail_launches) return launch_failed;
  if (stream == nullptr || stream->capture == nullptr) ++state.launches;
  std::vector<std::uint64_t> values(function.arguments);
  for (std::size_t i = 0; i < values.size(); ++i) std::memcpy(&values[i], arguments[i], sizeof values[i]);
  return enqueue(stream, [=]() mutable {
    std::vector<void*> addresses;
    addresses.reserve(values.size());
    for (std::uint64_t& value : values) addresses.push_back(&value);
    return function.run(blocks, threads, addresses.data()) ? 0 : launch_failed;
  });
}

int nvrtcVersion(int* major, int* minor) { return give(major, 13) + give(minor, 0); }
int nvrtcGetNumSupportedArchs(int* count) { return give(count, 1); }
int nvrtcGetSupportedArchs(int* architectures) { return give(architectures, 90); }
int nvrtcCreateProgram(Object* program, const char* source, const char*, int, const char* const*,
                       const char* const*) {
  return give(program, new Program{source, "", ""});
}
int nvrtcDestroyProgram(Object* program) {
  delete static_cast<Program*>(*program);
  return 0;
}

int nvrtcCompileProgram(Object handle, int, const char* const*) {
  Program& program = *static_cast<Program*>(handle);
  std::string source = state.refuse_source ? "#error the mock refuses\n" : program.source;
  source +=
      "struct About { bool (*run)(unsigned, unsigned, void**); size_t arguments; unsigned threads; };\n";
  std::istringstream lines(program.source);
  for (std::string line; std::getline(lines, line);) {
    if (!line.starts_with("KERNEL(")) continue;
    const std::size_t start = line.find(' ') + 1;
    source +=
        sinter::gpu::fill("EMULATE($0) About about_$0{run_$0, emulation::count($0), $1};\n",
                          {line.substr(start, line.find('(', start) - start), std::stoi(line.substr(7))});
  }
  // Whatever it leaves is in the build folder, named by its source.
  const std::string stem = sinter::gpu::fill(
      "$0/$1", {MOCK_FOLDER, std::hash<std::string>{}(source + contents(MOCK_EMULATION)) >> 1U});
  program.binary = stem + ".so";
  if (std::filesystem::exists(program.binary)) return 0;
  std::filesystem::create_directories(MOCK_FOLDER);
  std::ofstream(stem + ".cpp") << source;
  const std::string command = sinter::gpu::fill(
      "'$0' -std=c++17 -w -shared -fPIC "
      "-fsanitize=alignment,bounds,signed-integer-overflow,integer-divide-by-zero,float-cast-overflow "
      "-fsanitize-undefined-trap-on-error -include '$1' '$2.cpp' -o '$2.$3' > '$2.log' 2>&1 && mv '$2.$3' "
      "'$2.so'",
      {MOCK_COMPILER, MOCK_EMULATION, stem, ::getpid()});
  const int status = std::system(command.c_str());  // NOLINT(bugprone-command-processor)
  program.log = contents(stem + ".log");
  return status == 0 ? 0 : 6;
}

int nvrtcGetProgramLogSize(Object program, Size* size) {
  return give(size, static_cast<Program*>(program)->log.size() + 1);
}
int nvrtcGetProgramLog(Object program, char* log) {
  return give(log + static_cast<Program*>(program)->log.copy(log, std::string::npos), 0);
}
int nvrtcGetCUBINSize(Object program, Size* size) {
  return give(size, static_cast<Program*>(program)->binary.size() + 1);
}
int nvrtcGetCUBIN(Object program, char* to) {
  return give(to + static_cast<Program*>(program)->binary.copy(to, std::string::npos), 0);
}
int nvrtcGetPTXSize(Object, Size*) { return invalid_value; }
int nvrtcGetPTX(Object, char*) { return invalid_value; }

int cublasLtCreate(Object* handle) { return current.empty() ? invalid_context : describe(handle, {}); }
int cublasLtMatmulDescCreate(Object* handle, int compute, int) {
  return compute == constant::compute32 ? describe(handle, {}) : invalid_value;
}
int cublasLtMatmulPreferenceCreate(Object* handle) { return describe(handle, {}); }
int cublasLtMatrixLayoutCreate(Object* handle, int, std::uint64_t rows, std::uint64_t columns,
                               std::int64_t pitch) {
  return describe(handle, {static_cast<std::int64_t>(rows), static_cast<std::int64_t>(columns), pitch});
}
int cublasLtDestroy(Object handle) { return forget(handle); }
int cublasLtMatmulDescDestroy(Object handle) { return forget(handle); }
int cublasLtMatmulPreferenceDestroy(Object handle) { return forget(handle); }
int cublasLtMatrixLayoutDestroy(Object handle) { return forget(handle); }
int cublasLtMatmulDescSetAttribute(Object handle, int which, const void* value, Size size) {
  return set(handle, which, value, size, false);
}
int cublasLtMatmulPreferenceSetAttribute(Object handle, int which, const void* value, Size size) {
  return set(handle, which, value, size, which == constant::most_workspace);
}
int cublasLtMatrixLayoutSetAttribute(Object handle, int which, const void* value, Size size) {
  return set(handle, which, value, size, which == constant::batch_stride);
}
int cublasLtMatmulAlgoGetHeuristic(Object, Object, Object, Object, Object, Object, Object, int, Heuristic*,
                                   int* count) {
  return give(count, !state.refuse_products);
}

/// Column-major: D = alpha · op(A) · op(B).
int cublasLtMatmul(Object, Object operation, const void* alpha, const void* a, Object a_layout, const void* b,
                   Object b_layout, const void* beta, const void*, Object, void* d, Object d_layout,
                   const void*, void* workspace, Size workspace_bytes, Stream stream) {
  struct View {
    std::int64_t rows, columns, down, across, batch;
  };
  const auto view = [&](Object layout, int which) {
    Description& of = described(layout);
    const std::int64_t batch = of.attributes[constant::batch_stride];
    return described(operation).attributes[which] == constant::transposed
               ? View{of.columns, of.rows, of.pitch, 1, batch}
               : View{of.rows, of.columns, 1, of.pitch, batch};
  };
  const View x = view(a_layout, constant::operation_on_a);
  const View y = view(b_layout, constant::operation_on_b);
  const View z = view(d_layout, -1);
  if (x.columns != y.rows || x.rows != z.rows || y.columns != z.columns ||
      *static_cast<const float*>(beta) != 0 || reinterpret_cast<Pointer>(workspace) % 256 != 0)
    return invalid_value;
  ++state.products;
  return enqueue(stream, [=, batches = described(d_layout).attributes[constant::batch_count],
                          scale = *static_cast<const float*>(alpha)] {
    std::memset(workspace, 0xFF, workspace_bytes);
    for (std::int64_t n = 0; n < batches; ++n)
      for (std::int64_t j = 0; j < z.columns; ++j)
        for (std::int64_t i = 0; i < z.rows; ++i) {
          float sum = 0;
          for (std::int64_t k = 0; k < x.columns; ++k)
            sum += static_cast<const float*>(a)[(n * x.batch) + (i * x.down) + (k * x.across)] *
                   static_cast<const float*>(b)[(n * y.batch) + (k * y.down) + (j * y.across)];
          static_cast<float*>(d)[(n * z.batch) + i + (j * z.across)] = scale * sum;
        }
    return 0;
  });
}

// NOLINTEND(readability-named-parameter, readability-inconsistent-declaration-parameter-name)

}  // extern "C"

// NOLINTEND(readability-identifier-naming, performance-no-int-to-ptr, misc-use-internal-linkage)
