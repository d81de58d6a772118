#pragma once

// For the file that is compiled once for each instruction set. Its object must be isolated before it is
// linked (cmake/SinterDispatch.cmake): it holds wide copies of inline functions, which a linker would
// otherwise be free to use for the whole program.

#include <utility>

#include <sinter/backend/cpu/cpu.hpp>
#include <sinter/runtime/dispatch.hpp>

/// This file's static initialisers, ending with null. Isolation takes them away from the program's start and
/// defines this, so an object that has not been isolated does not link.
extern "C" void (*const sinter_isolated_initializers[])();

namespace sinter::detail {

#ifdef __AVX512F__
using CompiledLevel = X86Level<4>;
#elif defined(__AVX2__)
using CompiledLevel = X86Level<3>;
#else
using CompiledLevel = X86Level<1>;
#endif

// It goes before the list. A section has the type of its first part, and some linkers run all of the wrong
// type.
[[gnu::used, gnu::section(".sinter_plain_data")]] static void* plain_data = static_cast<void*>(&plain_data);

inline void run_isolated_initializers() {
  thread_local bool entered = false;  // One of them may load the model.
  if (std::exchange(entered, true)) return;
  [[maybe_unused]] static const bool done = [] {
    for (const auto* next = &sinter_isolated_initializers[0]; *next != nullptr; ++next) (*next)();
    return true;
  }();
}

template <class Source>
const Blueprint& kernels_from_sinter_dispatch(CompiledLevel /*level*/) {
  run_isolated_initializers();
  return Compiled<Source, Cpu<>>::blueprint;
}

}  // namespace sinter::detail

/// Compiles a model's kernels for this file's instruction set. Write it at global scope.
#define SINTER_DISPATCH_KERNELS(...)                                                                     \
  template const ::sinter::Blueprint& sinter::detail::kernels_from_sinter_dispatch<__VA_ARGS__::Source>( \
      ::sinter::detail::CompiledLevel)
