#pragma once

// Large blocks of memory. On Linux they ask for huge pages, since faulting small ones in would take most of the
// time of a load.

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

  explicit Arena(Extent bytes) : memory_(nullptr, Free{std::align_val_t(bytes < huge_page ? cache_line : huge_page)}) {
    memory_.reset(static_cast<std::byte*>(::operator new(static_cast<std::size_t>(bytes), memory_.get_deleter().alignment)));
#ifdef MADV_HUGEPAGE
    if (bytes >= huge_page) ::madvise(at(0), static_cast<std::size_t>(bytes / huge_page * huge_page), MADV_HUGEPAGE);
#endif
  }

  /// For memory that exists once for a model: a last huge page is taken whole if a quarter of it is used.
  /// Small pages would fall unevenly on the sets of the L2 cache, so that weights which fit it would still miss.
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

  static constexpr std::size_t largest_page = std::size_t{64} << 10U;  ///< Of the small ones, on any processor.

 private:
  static constexpr Extent huge_page = Extent{2} << 20U;

  struct Free {
    std::align_val_t alignment;

    void operator()(std::byte* memory) const { ::operator delete(memory, alignment); }
  };

  std::unique_ptr<std::byte, Free> memory_;
};

}  // namespace sinter
