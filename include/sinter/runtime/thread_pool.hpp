#pragma once

// An executor with threads of its own. Link with the platform's thread library.

#include <atomic>
#include <chrono>
#include <string>
#include <thread>
#include <vector>

#include <sinter/core/error.hpp>
#include <sinter/math/float_mode.hpp>
#include <sinter/runtime/executor.hpp>

namespace sinter {

/// Any number of sessions may use one pool at once: each takes the threads that are free. A run never
/// allocates or locks, and never waits for a thread that has not yet started on its job.
class ThreadPool {
 public:
  static constexpr double handover_microseconds = 1;

  /// `threads` counts the caller of `run`. The others spin for `patience` after each job, and then sleep.
  explicit ThreadPool(int threads, std::chrono::microseconds patience = std::chrono::milliseconds(1)) {
    if (threads < 1) throw Error("sinter: a pool needs at least 1 thread, not " + std::to_string(threads));
    helpers_ = std::vector<Helper>(static_cast<std::size_t>(threads - 1));
    for (Helper& helper : helpers_) helper.start(patience);
  }

  ThreadPool(ThreadPool&&) = default;
  ThreadPool& operator=(ThreadPool&&) = default;

  int workers() const { return static_cast<int>(helpers_.size()) + 1; }

  void run(int count, Job job) noexcept {
    int worker = 1;
    auto end = helpers_.begin();
    for (; worker < count && end != helpers_.end(); ++end)
      if (end->offer(job, worker)) ++worker;
    job(0);
    for (auto helper = helpers_.begin(); helper != end; ++helper) helper->release(job);
  }

 private:
  class alignas(128) Helper {
   public:
    ~Helper() {
      post(State::dismissed);
      if (thread_.joinable()) thread_.join();
    }

    void start(std::chrono::microseconds patience) {
      thread_ = std::thread([this, patience] { serve(patience); });
    }

    /// False if another caller has this thread.
    bool offer(const Job& job, int worker) {
      if (const Job* vacant = nullptr; !job_.compare_exchange_strong(vacant, &job)) return false;
      worker_ = worker;
      post(State::offered);
      return true;
    }

    /// Takes an offer back, or else waits for the job's end.
    void release(const Job& job) {
      if (job_.load(std::memory_order_relaxed) != &job) return;
      if (!take(State::idle))
        for (int spins = 0; state_.load(std::memory_order_acquire) != State::idle;
             spins += spins < long_spin ? 1 : 0)
          spins < long_spin ? math::relax_processor() : std::this_thread::yield();
      job_.store(nullptr, std::memory_order_release);
    }

   private:
    enum class State : int { idle, offered, working, dismissed };

    /// After so many turns, a thread that waits lets others have its core.
    static constexpr int long_spin = 1024;

    void post(State state) {
      state_.store(state);
      state_.notify_one();
    }

    bool take(State next) {
      State offered = State::offered;
      return state_.compare_exchange_strong(offered, next);
    }

    void serve(std::chrono::microseconds patience) {
      while (await(patience) != State::dismissed) {
        if (!take(State::working)) continue;
        (*job_.load(std::memory_order_relaxed))(worker_);
        state_.store(State::idle, std::memory_order_release);
      }
    }

    State await(std::chrono::microseconds patience) {
      const auto bedtime = std::chrono::steady_clock::now() + patience;
      while (std::chrono::steady_clock::now() < bedtime) {
        for (int spins = 0; spins < long_spin; ++spins) {
          if (const State state = state_.load(std::memory_order_relaxed); state != State::idle) return state;
          math::relax_processor();
        }
        std::this_thread::yield();
      }
      state_.wait(State::idle);
      return state_.load();
    }

    std::atomic<State> state_ = State::idle;
    std::atomic<const Job*> job_ = nullptr;  // Whoever sets it has this thread.
    int worker_ = 0;
    std::thread thread_;
  };

  std::vector<Helper> helpers_;
};

}  // namespace sinter
