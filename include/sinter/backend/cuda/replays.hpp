#pragma once

// Decides which runs of launches are worth a CUDA graph, and keeps those graphs.

#include <algorithm>
#include <array>
#include <vector>

#include <sinter/backend/gpu/library.hpp>

namespace sinter::cuda {

/// Launches with all their arguments. Equal words do equal work.
using Recording = std::vector<std::uint64_t>;

class Replays {
 public:
  static constexpr std::size_t capacity = 32;
  /// A graph gives way only after this many runs without it, so shapes that keep changing seldom cause a
  /// capture.
  static constexpr std::uint64_t patience = 1024;

  /// The graph for a recording, or null. `capture()` makes one, the second time that the recording is seen.
  template <class Capture>
  void* find(const Recording& recording, const Capture& capture) {
    ++now_;
    Hash hash = 0;
    for (const std::uint64_t word : recording) hash = (hash + word + (hash >> 32U)) * 0x9E3779B97F4A7C15U;
    Graph* stalest = graphs_.data();
    for (Graph& graph : graphs_) {
      if (graph.hash == hash && graph.recording == recording) {
        graph.used = now_;
        return graph.instance.get();
      }
      if (graph.used < stalest->used) stalest = &graph;
    }
    if (std::ranges::find(seen_, hash) == seen_.end()) {
      seen_[next_seen_++ % seen_.size()] = hash;
      return nullptr;
    }
    if (now_ - stalest->used < patience) return nullptr;
    // A failed capture is remembered too, as a graph with no instance.
    *stalest = {hash, recording, capture(), now_};
    return stalest->instance.get();
  }

 private:
  struct Graph {
    Hash hash = 0;
    Recording recording;
    gpu::Handle instance;
    std::uint64_t used = 0;
  };

  std::vector<Graph> graphs_ = std::vector<Graph>(capacity);
  std::array<Hash, 2 * capacity> seen_{};
  std::size_t next_seen_ = 0;
  std::uint64_t now_ = patience;
};

}  // namespace sinter::cuda
