#pragma once

// The calling thread's floating-point controls, and the hint for a loop that waits.

#include <cstdint>

#if defined(__SSE2__) || defined(_M_X64)
#include <emmintrin.h>
#endif

namespace sinter::math {

/// The rounding mode and the treatment of subnormal numbers, as the processor encodes them.
struct FloatMode {
  std::uint64_t bits = 0;

  friend constexpr bool operator==(FloatMode, FloatMode) = default;

#if defined(__SSE2__) || defined(_M_X64)
  static FloatMode current() { return {_mm_getcsr() & ~raised_flags}; }
  void install() const { _mm_setcsr(static_cast<unsigned>(bits) | (_mm_getcsr() & raised_flags)); }
  constexpr FloatMode flushing() const { return {bits | flush_results | flush_operands}; }

 private:
  static constexpr unsigned raised_flags = 0x3F;
  static constexpr unsigned flush_operands = 0x40;
  static constexpr unsigned flush_results = 0x8000;
#else
  static FloatMode current() {
    FloatMode mode;
    asm volatile("mrs %0, fpcr" : "=r"(mode.bits));
    return mode;
  }
  void install() const { asm volatile("msr fpcr, %0" : : "r"(bits) : "memory"); }
  constexpr FloatMode flushing() const { return {bits | flush_both}; }

 private:
  static constexpr unsigned flush_both = 0x100'0000;
#endif
};

/// Gives the calling thread a mode until the end of a scope.
class ScopedFloatMode {
 public:
  explicit ScopedFloatMode(FloatMode wanted) : changed_(wanted != before_) {
    if (changed_) wanted.install();
  }
  ScopedFloatMode(const ScopedFloatMode&) = delete;
  ScopedFloatMode& operator=(const ScopedFloatMode&) = delete;
  ~ScopedFloatMode() {
    if (changed_) before_.install();
  }

 private:
  FloatMode before_ = FloatMode::current();
  bool changed_;
};

inline void relax_processor() {
#if defined(__SSE2__) || defined(_M_X64)
  _mm_pause();
#else
  asm volatile("yield");
#endif
}

}  // namespace sinter::math

namespace sinter {

/// While one lives, its thread takes subnormal numbers for zero, as do the workers of the runs that it makes.
class FlushSubnormals {
  math::ScopedFloatMode mode_{math::FloatMode::current().flushing()};
};

}  // namespace sinter
