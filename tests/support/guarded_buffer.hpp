#pragma once

// Memory that touches a protected page, so that any access past one of its ends is a crash.

#include <sys/mman.h>
#include <unistd.h>

#include <cstddef>
#include <cstring>

#include <sinter/core/error.hpp>

namespace support {

class GuardedBuffer {
 public:
  /// Against the page after it, a buffer is aligned only as far as its size happens to be.
  GuardedBuffer(std::size_t bytes, bool at_end)
      : page_(static_cast<std::size_t>(sysconf(_SC_PAGESIZE))),
        usable_(((bytes / page_) + 1) * page_),
        mapping_(mmap(nullptr, usable_ + (2 * page_), PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)) {
    if (mapping_ == MAP_FAILED) throw sinter::Error("mmap failed");
    std::byte* first = static_cast<std::byte*>(mapping_) + page_;
    if (mprotect(first, usable_, PROT_READ | PROT_WRITE) != 0) throw sinter::Error("mprotect failed");
    std::memset(first, 0xFF, usable_);
    data = at_end ? first + usable_ - bytes : first;
  }
  GuardedBuffer(const GuardedBuffer&) = delete;
  GuardedBuffer& operator=(const GuardedBuffer&) = delete;
  ~GuardedBuffer() { munmap(mapping_, usable_ + (2 * page_)); }

  void* data = nullptr;

 private:
  std::size_t page_;
  std::size_t usable_;
  void* mapping_;
};

}  // namespace support
