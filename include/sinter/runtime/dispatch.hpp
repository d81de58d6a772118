#pragma once

// One binary for every x86-64 CPU: a model's kernels are compiled for SSE2, AVX2 and AVX-512, each in a file
// of its own, and `load` picks the widest that runs here. docs/install.md says how those files are built.

#include <sinter/runtime/blueprint.hpp>

namespace sinter {

namespace detail {

/// A level of the x86-64 ABI: 1 has SSE2, 3 has AVX2 and FMA, and 4 has AVX-512 F, BW, CD, DQ and VL.
template <int Level>
struct X86Level {};

// All that a file of kernels exports. The name is for whoever reads the linker's error when one is missing.
template <class Source>
const Blueprint& kernels_from_sinter_dispatch(X86Level<1> /*level*/);
template <class Source>
const Blueprint& kernels_from_sinter_dispatch(X86Level<3> /*level*/);
template <class Source>
const Blueprint& kernels_from_sinter_dispatch(X86Level<4> /*level*/);

}  // namespace detail

/// A model whose instruction set is chosen when it is loaded. Build its kernels with CMake's
/// `sinter_dispatch`. Other processors have one instruction set, and there this changes nothing.
template <class M>
struct Dispatched : M {
#ifdef __x86_64__
  /// The compiler's check also asks whether the operating system saves the wide registers. xsimd 8's does
  /// not.
  static const Blueprint& chosen_blueprint() {
    using detail::kernels_from_sinter_dispatch;
    using detail::X86Level;
    __builtin_cpu_init();  // A static initialiser may come here before the one that would do this.
    if (__builtin_cpu_supports("x86-64-v4"))
      return kernels_from_sinter_dispatch<typename M::Source>(X86Level<4>{});
    if (__builtin_cpu_supports("x86-64-v3"))
      return kernels_from_sinter_dispatch<typename M::Source>(X86Level<3>{});
    return kernels_from_sinter_dispatch<typename M::Source>(X86Level<1>{});
  }
#endif
};

}  // namespace sinter
