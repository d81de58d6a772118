#pragma once

// One shared library stands in for the CUDA driver, NVRTC and cuBLASLt. This is what its three parts share.

#include <functional>

#include <sinter/backend/cuda/api.hpp>

#include "mock.hpp"

using namespace sinter::cuda;  // NOLINT(*-using-namespace, *-global-names-in-headers)

namespace mock {

inline constexpr int invalid_value = 1;
inline constexpr int invalid_image = 200;
inline constexpr int invalid_context = 201;
inline constexpr int launch_failed = 719;
inline constexpr int capture_unsupported = 900;

inline State state;

using Work = std::function<int()>;

bool has_context();
/// Runs the work at once, unless the stream is being captured.
int enqueue(Stream stream, Work work);

template <class T, class U>
int give(T* to, U value) {
  *to = static_cast<T>(value);
  return 0;
}

}  // namespace mock

// A definition that departs from the library's own table does not compile.
extern "C" {
#define DECLARE(name, symbol, parameters) int symbol parameters;  // NOLINT(bugprone-macro-parentheses)
SINTER_CUDA_DRIVER(DECLARE)
SINTER_CUDA_NVRTC(DECLARE)
SINTER_CUDA_BLAS(DECLARE)
#undef DECLARE
}
