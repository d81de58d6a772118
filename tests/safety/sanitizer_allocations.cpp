// Takes the place of runtime/allocations_test.cpp under a sanitizer, whose own operator new has to stay.

#include <atomic>
#include <cstddef>

#include "runtime/allocations.hpp"

namespace {

std::atomic<long> count = 0;

}  // namespace

long support::allocations() { return count.load(std::memory_order_relaxed); }

// NOLINTNEXTLINE(*-reserved-identifier,*-identifier-naming,cert-dcl*): the sanitizers call it by this name.
extern "C" void __sanitizer_malloc_hook(const volatile void* /*memory*/, std::size_t /*bytes*/) {
  count.fetch_add(1, std::memory_order_relaxed);  // Any stronger order could hide a race.
}
