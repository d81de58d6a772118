#pragma once

// Enough of CUDA C++ for the host's compiler to build emitted kernels. Each thread of a block is a fiber.
// NOLINTBEGIN: the names are CUDA's.

#include <math.h>
#include <ucontext.h>

#define __global__
#define __launch_bounds__(threads)
#define __shared__ static
#define __align__(bytes) __attribute__((aligned(bytes)))

struct alignas(16) float4 {
  float x, y, z, w;
};
inline float4 make_float4(float x, float y, float z, float w) { return {x, y, z, w}; }
inline float __fdividef(float a, float b) { return a / b; }
inline float __uint_as_float(unsigned bits) { return __builtin_bit_cast(float, bits); }

static struct {
  unsigned x;
} threadIdx, blockIdx;

namespace emulation {

constexpr unsigned most_threads = 1024;
static ucontext_t scheduler, fibers[most_threads];
static char stacks[most_threads][1 << 16];
static bool finished[most_threads];
static void (*body)();
static void** arguments;

static void start() {
  body();
  finished[threadIdx.x] = true;
}

/// False if some threads of a block end while others wait for them.
static bool run(void (*kernel)(), unsigned blocks, unsigned threads, void** given) {
  body = kernel;
  arguments = given;
  for (blockIdx.x = 0; blockIdx.x < blocks; ++blockIdx.x) {
    for (unsigned t = 0; t < threads; ++t) {
      getcontext(&fibers[t]);
      fibers[t].uc_stack = {};
      fibers[t].uc_stack.ss_sp = stacks[t];
      fibers[t].uc_stack.ss_size = sizeof stacks[t];
      fibers[t].uc_link = &scheduler;
      makecontext(&fibers[t], start, 0);
      finished[t] = false;
    }
    // Last thread first, where PoCL goes in order, so that a missing barrier shows in one or the other.
    for (unsigned done = 0; done != threads;) {
      for (threadIdx.x = threads; threadIdx.x-- > 0; done += finished[threadIdx.x])
        swapcontext(&scheduler, &fibers[threadIdx.x]);
      if (done != 0 && done != threads) return false;
    }
  }
  return true;
}

template <class... Parameters>
void call(void (*kernel)(Parameters...)) {
  struct InOrder {
    InOrder(void (*function)(Parameters...), Parameters... values) { function(values...); }
  };
  void** next = arguments;
  InOrder{kernel, *static_cast<Parameters*>(*next++)...};
}

template <class... Parameters>
constexpr size_t count(void (*)(Parameters...)) {
  static_assert(((sizeof(Parameters) == 8) && ...));
  return sizeof...(Parameters);
}

}  // namespace emulation

inline void __syncthreads() { swapcontext(&emulation::fibers[threadIdx.x], &emulation::scheduler); }

template <class T>
T __shfl_xor_sync(unsigned /*mask*/, T value, int distance) {
  static T offered[emulation::most_threads];
  if (distance <= 0 || distance >= 32) __builtin_trap();
  offered[threadIdx.x] = value;
  __syncthreads();
  value = offered[threadIdx.x ^ distance];
  __syncthreads();
  return value;
}

#define EMULATE(kernel)                                                                 \
  extern "C" bool run_##kernel(unsigned blocks, unsigned threads, void** arguments) {   \
    return emulation::run([] { emulation::call(kernel); }, blocks, threads, arguments); \
  }

// NOLINTEND
