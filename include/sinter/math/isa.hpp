#pragma once

// Instruction sets. An `Isa` is an xsimd architecture tag.

#include <concepts>

#include <xsimd/xsimd.hpp>

#if XSIMD_WITH_SSE2
#include <immintrin.h>
#elif !XSIMD_WITH_NEON64
#error "Sinter's CPU kernels need x86 with SSE2 or later, or 64-bit Arm"
#endif

// GCC 12 takes the deliberately undefined operand inside its own AVX-512 intrinsics for a mistake, wherever
// they are inlined. These bracket each file that can reach one.
#if defined(__GNUC__) && !defined(__clang__) && __GNUC__ < 13
#define SINTER_INTRINSICS_BEGIN                                                        \
  _Pragma("GCC diagnostic push") _Pragma("GCC diagnostic ignored \"-Wuninitialized\"") \
      _Pragma("GCC diagnostic ignored \"-Wmaybe-uninitialized\"")
#define SINTER_INTRINSICS_END _Pragma("GCC diagnostic pop")
#else
#define SINTER_INTRINSICS_BEGIN
#define SINTER_INTRINSICS_END
#endif

namespace sinter::math {

namespace detail {

template <class Isa, class... Others>
constexpr auto first_supported() {
  if constexpr (Isa::supported()) {
    return Isa{};
  } else {
    return first_supported<Others...>();
  }
}

template <class Isa>
inline constexpr bool is_avx512 = std::derived_from<Isa, xsimd::avx512f>;

template <class Isa>
inline constexpr bool is_neon = std::derived_from<Isa, xsimd::neon64>;

}  // namespace detail

/// The best instruction set that the compiler's flags allow. The list is ours, so that the choice
/// does not depend on xsimd's version.
using NativeIsa =
    decltype(detail::first_supported<xsimd::avx512bw, xsimd::avx512f, xsimd::fma3<xsimd::avx2>, xsimd::avx2,
                                     xsimd::fma3<xsimd::avx>, xsimd::avx, xsimd::sse4_2, xsimd::sse4_1,
                                     xsimd::ssse3, xsimd::sse3, xsimd::sse2, xsimd::neon64>());

/// What every processor of this kind has.
using BaselineIsa = decltype(detail::first_supported<xsimd::sse2, xsimd::neon64>());

/// An instruction set as a file built with -ffast-math uses it. The linker keeps one function of each name,
/// and such a file must never supply the kernels of one that needs NaN and infinity.
template <class Isa>
struct FastMath : Isa {};

/// Which kind of file this is. Each template on the way to a kernel has it for a last, defaulted argument.
#if defined(__FAST_MATH__) || defined(__ASSOCIATIVE_MATH__) || \
    (defined(__FINITE_MATH_ONLY__) && __FINITE_MATH_ONLY__)
using FloatFlags = std::true_type;
#else
using FloatFlags = std::false_type;
#endif

namespace detail {

template <class Isa>
struct Plain {
  using type = Isa;
};

template <class Isa>
struct Plain<FastMath<Isa>> : Plain<Isa> {};

/// As xsimd knows it.
template <class Isa>
using Arch = typename Plain<Isa>::type;

}  // namespace detail

/// Floats in one register.
template <class Isa>
inline constexpr int lanes = static_cast<int>(xsimd::batch<float, detail::Arch<Isa>>::size);

template <class Isa>
inline constexpr int vector_registers = detail::is_avx512<Isa> || detail::is_neon<Isa> ? 32 : 16;

template <class Isa>
inline constexpr const char* isa_name = Isa::name();

/// Whether `fma` is one instruction with one rounding.
template <class Isa>
inline constexpr bool has_fma =
    detail::is_avx512<Isa> || detail::is_neon<Isa> || std::derived_from<Isa, xsimd::fma3<xsimd::avx2>> ||
    std::derived_from<Isa, xsimd::fma3<xsimd::avx>>;

}  // namespace sinter::math
