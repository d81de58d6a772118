// Sinter declares what it needs of NVIDIA's libraries. This compares each declaration with NVIDIA's own.

#include <cublasLt.h>
#include <cuda.h>
#include <nvrtc.h>

#include <cstddef>
#include <string_view>

#include <doctest/doctest.h>

#include <sinter/backend/cuda/api.hpp>

namespace sinter::cuda {
namespace {

/// Ours may be an int for an enumeration, and void for a structure that is only pointed at.
template <class Ours, class Theirs>
constexpr bool stands_for() {
  if constexpr (std::is_pointer_v<Ours> && std::is_pointer_v<Theirs>) {
    using Our = std::remove_pointer_t<Ours>;
    using Their = std::remove_pointer_t<Theirs>;
    return std::is_const_v<Our> == std::is_const_v<Their> &&
           stands_for<std::remove_const_t<Our>, std::remove_const_t<Their>>();
  } else if constexpr (std::is_enum_v<Theirs>) {
    return std::is_same_v<Ours, int> && sizeof(Theirs) == sizeof(int);
  } else if constexpr (std::is_same_v<Theirs, cublasLtMatmulHeuristicResult_t>) {
    return std::is_same_v<Ours, Heuristic>;
  } else {
    return std::is_same_v<Ours, Theirs> || (std::is_void_v<Ours> && std::is_class_v<Theirs>);
  }
}

template <class... Ours, class Status, class... Theirs>
constexpr bool matches(int (* /*ours*/)(Ours...), Status (* /*theirs*/)(Theirs...)) {
  return stands_for<int, Status>() && (stands_for<Ours, Theirs>() && ...);
}

static_assert(!stands_for<int*, Size*>() && !stands_for<Object, Object*>() && !stands_for<Object*, Object>());

// NOLINTBEGIN(bugprone-macro-parentheses)
#define SAME_VALUE(name, theirs, value) static_assert(constant::name == static_cast<int>(theirs));
#define SAME_SIGNATURE(name, symbol, parameters) \
  static_assert(matches(static_cast<int(*) parameters>(nullptr), decltype(&symbol){}));
// The headers rename a function that has a newer version, by a macro.
#define EXPANDED(symbol) #symbol
#define IS_NEWEST(name, symbol, parameters) static_assert(std::string_view(#symbol) == EXPANDED(symbol));
#define IS_EXPORTED(name, symbol, parameters) CHECK(library.find(#symbol) != nullptr);
// NOLINTEND(bugprone-macro-parentheses)

SINTER_CUDA_CONSTANTS(SAME_VALUE)
SINTER_CUDA_DRIVER(SAME_SIGNATURE)
SINTER_CUDA_DRIVER(IS_NEWEST)
SINTER_CUDA_NVRTC(SAME_SIGNATURE)
SINTER_CUDA_BLAS(SAME_SIGNATURE)

using Result = cublasLtMatmulHeuristicResult_t;
static_assert(sizeof(Heuristic) == sizeof(Result) && sizeof(Heuristic::algorithm) == sizeof(Result::algo));
static_assert(offsetof(Heuristic, workspace_bytes) == offsetof(Result, workspaceSize));
static_assert(offsetof(Heuristic, status) == offsetof(Result, state));
static_assert(std::is_same_v<Context, CUcontext> && std::is_same_v<Stream, CUstream>);
static_assert(std::is_same_v<Stream, cudaStream_t>);

TEST_CASE("NVIDIA's libraries export every symbol that Sinter opens") {
  {
    const SharedLibrary library("the driver's stub", SINTER_TEST_DRIVER_STUB, {});
    SINTER_CUDA_DRIVER(IS_EXPORTED)
  }
  const SharedLibrary library("cuBLASLt", SINTER_TEST_CUBLAS_LT, {});
  SINTER_CUDA_BLAS(IS_EXPORTED)
}

}  // namespace
}  // namespace sinter::cuda
