// The mock's driver. It refuses calls made in no context or in the wrong one.

#include <cstring>
#include <map>
#include <mutex>
#include <utility>

#include "libraries.hpp"

using namespace mock;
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

struct Function {
  bool (*run)(unsigned, unsigned, void**);
  std::size_t arguments;
  unsigned threads;
};

}  // namespace

int mock::enqueue(Stream stream, Work work) {
  if (current.empty() || (stream != nullptr && stream->context != current.back())) return invalid_context;
  if (stream == nullptr || stream->capture == nullptr) return run({std::move(work)});
  stream->capture->push_back(std::move(work));
  return 0;
}

bool mock::has_context() { return !current.empty(); }

extern "C" {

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

// NOLINTEND(readability-named-parameter, readability-inconsistent-declaration-parameter-name)

}  // extern "C"

// NOLINTEND(readability-identifier-naming, performance-no-int-to-ptr, misc-use-internal-linkage)
