#pragma once

// One arena for all intermediate values, in which buffers that are never live together share memory.

#include <algorithm>
#include <cstddef>
#include <vector>

#include <sinter/io/arena.hpp>

namespace sinter {

/// A buffer that kernels `first` to `last` use, both included.
struct Lifetime {
  std::size_t first = 0;
  std::size_t last = 0;
  Extent bytes = 0;
  Extent offset = 0;  ///< Set by `plan_memory`.
};

/// Places the largest buffers first, each in the lowest gap that fits. Returns the arena's size.
SINTER_COLD inline Extent plan_memory(std::span<Lifetime> buffers) {
  std::vector<Lifetime*> by_size;
  for (Lifetime& buffer : buffers)
    if (buffer.bytes > 0) by_size.push_back(&buffer);
  std::sort(by_size.begin(), by_size.end(), [](const Lifetime* a, const Lifetime* b) {
    return a->bytes != b->bytes ? a->bytes > b->bytes : a < b;
  });

  std::vector<Lifetime*> by_offset;
  Extent size = 0;
  for (Lifetime* buffer : by_size) {
    buffer->offset = 0;
    auto next = by_offset.begin();
    for (; next != by_offset.end() && (*next)->offset < buffer->offset + buffer->bytes; ++next)
      if ((*next)->first <= buffer->last && buffer->first <= (*next)->last)
        buffer->offset = larger(buffer->offset, round_up((*next)->offset + (*next)->bytes, cache_line));
    while (next != by_offset.begin() && next[-1]->offset > buffer->offset) --next;
    by_offset.insert(next, buffer);
    size = larger(size, round_up(buffer->offset + buffer->bytes, cache_line));
  }
  return size;
}

}  // namespace sinter
