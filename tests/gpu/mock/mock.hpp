#pragma once

// What tests can see and set of the mock CUDA libraries.

#include <atomic>

namespace mock {

struct State {
  int devices = 2;
  bool refuse_source = false;
  bool refuse_graphs = false;
  bool refuse_products = false;
  bool fail_launches = false;

  std::atomic<int> launches = 0;  ///< Made directly, outside any capture.
  std::atomic<int> products = 0;
  std::atomic<int> instantiations = 0;
  std::atomic<int> replays = 0;
  std::atomic<int> waits = 0;
  std::atomic<int> objects = 0;  ///< Allocations, streams and graphs that have not been freed.
};

}  // namespace mock

extern "C" mock::State* mock_state();
