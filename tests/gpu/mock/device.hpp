#pragma once

#include <sinter/backend/cuda/cuda.hpp>

#include "gpu/mock/mock.hpp"

namespace mock {

inline sinter::Cuda::Paths paths() { return {MOCK_LIBRARY, MOCK_LIBRARY, MOCK_LIBRARY}; }
inline sinter::Cuda device(int index = 0) { return sinter::Cuda({.index = index, .cache = ""}, paths()); }
inline const sinter::cuda::Driver& driver() { return *sinter::cuda::start_driver(MOCK_LIBRARY); }

inline State& state() {
  return *reinterpret_cast<decltype(&mock_state)>(driver().library.find("mock_state"))();
}

}  // namespace mock
