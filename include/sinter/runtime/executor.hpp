#pragma once

// The executor policy: who runs the tiles of a large kernel. See docs/threads.md.

#include <concepts>

namespace sinter {

/// One kernel's work. It is cheap to copy, and valid until the `run` that it was given to returns.
struct Job {
  void (*function)(void* context, int worker) noexcept;
  void* context;

  void operator()(int worker) const noexcept { function(context, worker); }
};

/// `run(count, job)` calls `job(worker)` for the workers below `count`, which is at most `workers()`, and
/// returns when those calls have. They may run on any threads, together or in turn. None waits for another,
/// and one call takes over whatever the others have not started, so `run` may skip all but one.
///
/// `static constexpr double handover_microseconds`, if there is one, says what a `run` costs beyond its work.
template <class E>
concept Executor = requires(E& executor, int count, Job job) {
  { executor.workers() } -> std::convertible_to<int>;
  executor.run(count, job);
};

/// The default: everything on the calling thread.
struct Serial {
  static int workers() { return 1; }
  static void run(int /*count*/, Job job) { job(0); }
};

}  // namespace sinter
