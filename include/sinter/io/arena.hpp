#pragma once

// Large blocks of memory. On Linux they ask for huge pages, since faulting small ones in would take most of
// the time of a load.

#include <cstddef>
#include <memory>
#include <new>
#include <span>

#ifdef __linux__
#include <sys/mman.h>
#endif

#include <sinter/backend/launch.hpp>

namespace sinter {

/// Uninitialised memory that starts on a cache line.
class Arena {
 public:
  Arena() = default;

  explicit Arena(Extent bytes) {
    const auto size = static_cast<std::size_t>(bytes);
    if (bytes < huge_page) {
      memory_ = {static_cast<std::byte*>(::operator new(size, line_aligned)), Free{nullptr}};
      return;
    }
    // Aligned by hand: glibc does not reuse a freed block for a request of the same size and a large
    // alignment.
    std::size_t room = size + huge_page;
    void* const block = ::operator new(room);
    void* start = block;
    memory_ = {static_cast<std::byte*>(std::align(huge_page, size, start, room)), Free{block}};
#ifdef MADV_HUGEPAGE
    ::madvise(start, size / huge_page * huge_page, MADV_HUGEPAGE);
#endif
  }

  /// For memory that exists once for a model: a last huge page is taken whole if a quarter of it is used.
  /// Small pages would fall unevenly on the sets of the L2 cache, so that weights which fit it would still
  /// miss.
  static Arena generous(Extent bytes) {
    return Arena(bytes % huge_page >= huge_page / 4 ? round_up(bytes, huge_page) : bytes);
  }

  std::byte* at(Extent offset) const { return memory_.get() + offset; }

  /// Gives the system back the whole pages in a part of an arena, whose contents are lost.
  static void release([[maybe_unused]] std::span<std::byte> part) {
#ifdef MADV_HUGEPAGE
    void* first = part.data();
    if (std::size_t size = part.size(); std::align(largest_page, largest_page, first, size) != nullptr)
      ::madvise(first, size / largest_page * largest_page, MADV_DONTNEED);
#endif
  }

  static constexpr std::size_t largest_page = std::size_t{64}
                                              << 10U;  ///< Of the small ones, on any processor.

 private:
  static constexpr Extent huge_page = Extent{2} << 20U;
  static constexpr std::align_val_t line_aligned{cache_line};

  struct Free {
    void* block;  ///< That a large arena lies in.

    void operator()(std::byte* memory) const {
      // Not a conditional expression, of which Clang 19 runs both sides when each is an operator delete.
      if (block != nullptr) return ::operator delete(block);
      ::operator delete(memory, line_aligned);
    }
  };

  std::unique_ptr<std::byte, Free> memory_;
};

}  // namespace sinter
