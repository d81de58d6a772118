#pragma once

// One register of floats, and the result of comparing two.
//
// An xsimd operation is about ten nested calls, and with -g GCC pays for each wherever it is inlined. The
// few operations that make up most of a kernel therefore use the compiler's vector types directly.

#include <concepts>
#include <cstdint>
#include <type_traits>

#include <sinter/core/attributes.hpp>
#include <sinter/math/isa.hpp>

namespace sinter::math {

template <class T>
concept Scalar = std::is_arithmetic_v<T>;

/// One truth value a lane. `&&` and `||` evaluate both sides.
template <class Isa>
struct Mask {
  using Batch = xsimd::batch_bool<float, detail::Arch<Isa>>;
  static constexpr int size = lanes<Isa>;

  typename Batch::register_type raw;

  Mask() = default;
  SINTER_INLINE Mask(const Batch& batch) : raw(batch.data) {}
  template <std::same_as<bool> Bool>
  SINTER_INLINE Mask(Bool value) : raw(Batch(value).data) {}

  [[nodiscard]] SINTER_INLINE Batch batch() const { return Batch(raw); }

  friend SINTER_INLINE Mask operator&&(Mask a, Mask b) { return a.batch() & b.batch(); }
  friend SINTER_INLINE Mask operator||(Mask a, Mask b) { return a.batch() | b.batch(); }
  friend SINTER_INLINE Mask operator!(Mask a) { return ~a.batch(); }
  friend SINTER_INLINE Mask operator!=(Mask a, Mask b) { return (a || b) && !(a && b); }
  friend SINTER_INLINE Mask operator==(Mask a, Mask b) { return (a && b) || !(a || b); }
};

/// One register of floats. Any number converts to a pack that holds it in every lane.
template <class Isa>
struct Pack {
  using Batch = xsimd::batch<float, detail::Arch<Isa>>;
  using Register = typename Batch::register_type;
  static constexpr int size = lanes<Isa>;

  Register raw;

  Pack() = default;
  SINTER_INLINE Pack(Register value) : raw(value) {}
  SINTER_INLINE Pack(const Batch& batch) : raw(batch.data) {}

  [[nodiscard]] SINTER_INLINE Batch batch() const { return Batch(raw); }

#ifdef __GNUC__
  template <Scalar T>
  SINTER_INLINE Pack(T value) : raw(static_cast<float>(value) - Register{}) {}

  friend SINTER_INLINE Pack operator+(Pack a, Pack b) { return a.raw + b.raw; }
  friend SINTER_INLINE Pack operator-(Pack a, Pack b) { return a.raw - b.raw; }
  friend SINTER_INLINE Pack operator*(Pack a, Pack b) { return a.raw * b.raw; }
  friend SINTER_INLINE Pack operator-(Pack a) { return -a.raw; }
#else
  template <Scalar T>
  SINTER_INLINE Pack(T value) : raw(Batch(static_cast<float>(value)).data) {}

  friend SINTER_INLINE Pack operator+(Pack a, Pack b) { return a.batch() + b.batch(); }
  friend SINTER_INLINE Pack operator-(Pack a, Pack b) { return a.batch() - b.batch(); }
  friend SINTER_INLINE Pack operator*(Pack a, Pack b) { return a.batch() * b.batch(); }
  friend SINTER_INLINE Pack operator-(Pack a) { return -a.batch(); }
#endif

  friend SINTER_INLINE Pack operator/(Pack a, Pack b) {
    // -ffast-math would put a reciprocal estimate here, by which x / x is not 1 and 1 / inf is NaN.
#if defined(__GNUC__) && __FINITE_MATH_ONLY__ && XSIMD_WITH_AVX
    Register quotient;
    __asm__("vdivps {%2, %1, %0|%0, %1, %2}" : "=v"(quotient) : "v"(a.raw), "v"(b.raw));
    return quotient;
#elif defined(__GNUC__) && __FINITE_MATH_ONLY__ && XSIMD_WITH_SSE2
    __asm__("divps {%1, %0|%0, %1}" : "+x"(a.raw) : "x"(b.raw));
    return a;
#elif XSIMD_WITH_NEON64
    return vdivq_f32(a.raw, b.raw);  // xsimd 8.1 always estimates
#else
    return a.batch() / b.batch();
#endif
  }

  friend SINTER_INLINE Pack& operator+=(Pack& a, Pack b) { return a = a + b; }
  friend SINTER_INLINE Pack& operator-=(Pack& a, Pack b) { return a = a - b; }
  friend SINTER_INLINE Pack& operator*=(Pack& a, Pack b) { return a = a * b; }
  friend SINTER_INLINE Pack& operator/=(Pack& a, Pack b) { return a = a / b; }

  friend SINTER_INLINE Mask<Isa> operator<(Pack a, Pack b) { return a.batch() < b.batch(); }
  friend SINTER_INLINE Mask<Isa> operator<=(Pack a, Pack b) { return a.batch() <= b.batch(); }
  friend SINTER_INLINE Mask<Isa> operator>(Pack a, Pack b) { return b.batch() < a.batch(); }
  friend SINTER_INLINE Mask<Isa> operator>=(Pack a, Pack b) { return b.batch() <= a.batch(); }
  friend SINTER_INLINE Mask<Isa> operator==(Pack a, Pack b) { return a.batch() == b.batch(); }
  // xsimd 8.1's own != is false for NaN on AVX.
  friend SINTER_INLINE Mask<Isa> operator!=(Pack a, Pack b) { return !(a == b); }
};

/// A parameter that takes a pack or a number, and leaves it to another to name the instruction set.
template <class Isa>
using PackArg = std::type_identity_t<Pack<Isa>>;

namespace detail {

/// `x`, with its origin hidden from the optimiser, so that -ffast-math cannot reassociate across it.
template <class Isa>
SINTER_INLINE Pack<Isa> opaque(Pack<Isa> x) {
#if defined(__GNUC__) && XSIMD_WITH_NEON64
  __asm__("" : "+w"(x.raw));
#elif defined(__GNUC__)
  __asm__("" : "+v"(x.raw));
#endif
  return x;
}

/// The bit patterns of a pack's lanes, as 32-bit signed integers.
#ifdef __GNUC__
template <class Isa>
using Bits = decltype(Pack<Isa>{}.raw < Pack<Isa>{}.raw);
#else
template <class Isa>
using Bits = xsimd::batch<std::int32_t, detail::Arch<Isa>>;
#endif

template <class Isa>
SINTER_INLINE Bits<Isa> to_bits(Pack<Isa> x) {
  return __builtin_bit_cast(Bits<Isa>, x.raw);
}

template <class Isa>
SINTER_INLINE Pack<Isa> from_bits(Bits<Isa> bits) {
  return __builtin_bit_cast(typename Pack<Isa>::Register, bits);
}

template <class Isa>
SINTER_INLINE Pack<Isa> to_float(Bits<Isa> integers) {
  using Integers = xsimd::batch<std::int32_t, detail::Arch<Isa>>;
  return xsimd::to_float(Integers(__builtin_bit_cast(typename Integers::register_type, integers)));
}

}  // namespace detail

}  // namespace sinter::math
