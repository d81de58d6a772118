#pragma once

// Inlining and unrolling hints. Kernels keep arrays of packs in registers only when every call
// inside them is inlined and every loop over those arrays is unrolled, whatever the -O level.

#if defined(__GNUC__) || defined(__clang__)

#if __cplusplus < 202002L
#error "sinter: the library needs C++20; compile with -std=c++20"
#include <a missing file, which stops the thousands of errors that would follow>
#endif

#define SINTER_PRAGMA(text) _Pragma(#text)

/// Goes before a function's return type.
#define SINTER_INLINE inline __attribute__((always_inline))
/// Goes after a lambda's parameter list.
#define SINTER_LAMBDA_INLINE __attribute__((always_inline))
#define SINTER_NOINLINE __attribute__((noinline))
/// For set-up and error paths: small code, which is also quicker to compile.
#define SINTER_COLD __attribute__((cold))

// SINTER_UNROLL fully unrolls the next loop, whose trip count is a constant up to 64.
// SINTER_UNROLL_BY takes a literal.
#ifdef __clang__
#define SINTER_UNROLL_BY(n) SINTER_PRAGMA(unroll n)
#define SINTER_UNROLL SINTER_PRAGMA(unroll)
#define SINTER_NO_UNROLL SINTER_PRAGMA(nounroll)
#else
#define SINTER_UNROLL_BY(n) SINTER_PRAGMA(GCC unroll n)
#define SINTER_UNROLL SINTER_UNROLL_BY(64)
#define SINTER_NO_UNROLL SINTER_UNROLL_BY(1)
#endif

#else

#ifdef _MSC_VER
#define SINTER_INLINE __forceinline
#define SINTER_NOINLINE __declspec(noinline)
#else
#define SINTER_INLINE inline
#define SINTER_NOINLINE
#endif
#define SINTER_LAMBDA_INLINE
#define SINTER_COLD
#define SINTER_UNROLL_BY(n)
#define SINTER_UNROLL
#define SINTER_NO_UNROLL

#endif
