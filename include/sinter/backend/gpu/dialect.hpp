#pragma once

// Kernels are written in what OpenCL C 1.2 and CUDA C++ have in common, and these macros.

#include <sinter/backend/gpu/code.hpp>
#include <sinter/backend/gpu/program.hpp>

namespace sinter::gpu {

/// A buffer cannot be offset on the host, so it comes with its offset in bytes.
inline constexpr const char* opencl_dialect = R"(#pragma OPENCL FP_CONTRACT OFF
typedef uchar u8;
typedef uint u32;
typedef long i64;
typedef ulong u64;
#define KERNEL(threads) __kernel __attribute__((reqd_work_group_size(threads, 1, 1))) void
#define GLOBAL __global
#define LOCAL __local __attribute__((aligned(16)))
#define RESTRICT restrict
#define BUFFER(T, qualifier, p) __global T* qualifier p, i64 p##_at
#define BIND(T, p) p = (__global T*)((__global const u8*)p + p##_at)
#define THREAD ((int)get_local_id(0))
#define GROUP ((idx)get_group_id(0))
#define BARRIER barrier(CLK_LOCAL_MEM_FENCE)
#define GLOBAL_BARRIER barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)
#define FLOAT_BITS as_float
#define FLOAT4 (float4)
#define RECIPROCAL(x) (1.0f / (x))
)";

/// RECIPROCAL is for numbers from 1. It is within 2 ULP, and lacks the branch by which exact division keeps a
/// thread's sigmoids from overlapping.
inline constexpr const char* cuda_dialect = R"(typedef unsigned char u8;
typedef unsigned u32;
typedef long long i64;
typedef unsigned long long u64;
#define KERNEL(threads) extern "C" __global__ void __launch_bounds__(threads)
#define GLOBAL
#define LOCAL __shared__ __align__(16)
#define RESTRICT __restrict__
#define BUFFER(T, qualifier, p) T* qualifier p
#define BIND(T, p)
#define THREAD ((int)threadIdx.x)
#define GROUP ((idx)blockIdx.x)
#define BARRIER __syncthreads()
#define GLOBAL_BARRIER __syncthreads()
#define FLOAT_BITS __uint_as_float
#define FLOAT4 make_float4
#define RECIPROCAL(x) __fdividef(1.0f, x)
#define EXCHANGE(x, distance) __shfl_xor_sync(0xFFFFFFFFu, x, distance)
)";

/// What follows a dialect and comes before the functions. Arrays stay in registers only if the loops over
/// them are unrolled. PoCL 3.1 needs that too: it puts barriers into a loop of fixed length, even within one
/// that diverges.
SINTER_COLD inline std::string prelude(Variant variant) {
  constexpr const char* aligned = R"(
#define LOAD4(v, p) { const float4 q = *(GLOBAL const float4*)(p); v[0] = q.x; v[1] = q.y; v[2] = q.z; v[3] = q.w; }
#define STORE4(p, v) *(GLOBAL float4*)(p) = FLOAT4(v[0], v[1], v[2], v[3])
)";
  constexpr const char* misaligned = R"(
#define LOAD4(v, p) EACH(q, 4) v[q] = (p)[q]
#define STORE4(p, v) EACH(q, 4) (p)[q] = v[q]
)";
  return fill(R"(typedef $0 idx;
typedef $1 uidx;
#define DIV(a, b) ((idx)((uidx)(a) / (uidx)(b)))
#define MOD(a, b) ((idx)((uidx)(a) % (uidx)(b)))
#define CEIL_DIV(a, b) DIV((a) + (b) - 1, b)
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define UNROLL _Pragma("unroll")
#define UNROLL4 _Pragma("unroll 4")
#define EACH(i, n) UNROLL for (int i = 0; i < (n); ++i)$2)",
              {variant.wide ? "i64" : "int", variant.wide ? "u64" : "u32",
               variant.misaligned ? misaligned : aligned});
}

}  // namespace sinter::gpu
