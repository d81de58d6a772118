#pragma once

// Shares the tiles of large kernels out among an executor's workers. What a tile computes does not depend on
// who runs it, so neither do the results.

#include <atomic>
#include <memory>

#include <sinter/math/float_mode.hpp>
#include <sinter/runtime/executor.hpp>
#include <sinter/runtime/machine.hpp>

namespace sinter::detail {

/// One worker's tiles. It takes them from the front, so that from kernel to kernel it stays on the same part
/// of the data. A worker that has run out takes from the back.
class alignas(2 * cache_line) TileQueue {
 public:
  struct alignas(std::uint64_t) Range {
    std::int32_t begin = 0;
    std::int32_t end = 0;
  };

  void fill(Range tiles) { left_.store(tiles, std::memory_order_relaxed); }

  /// Takes half of what is left, or `fewest` if that is more. Each call of a kernel may stage its operands
  /// anew, so few large pieces are better than many small ones.
  Range take(bool from_front, std::int32_t fewest) {
    Range left = left_.load(std::memory_order_relaxed);
    while (left.begin < left.end) {
      const std::int32_t size = left.end - left.begin;
      const auto count = static_cast<std::int32_t>(smaller(size, larger(size / 2, fewest)));
      const std::int32_t cut = from_front ? left.begin + count : left.end - count;
      const Range front{left.begin, cut};
      const Range back{cut, left.end};
      if (left_.compare_exchange_weak(left, from_front ? back : front, std::memory_order_relaxed))
        return from_front ? front : back;
    }
    return {};
  }

 private:
  std::atomic<Range> left_{Range{}};
};

/// One call of a kernel, as its workers see it.
struct SharedCall {
  KernelCall call;
  TileQueue* queues;
  int workers;
  std::int32_t fewest_tiles;
  std::byte* first_scratch;
  std::byte* other_scratch;
  Extent scratch_bytes;
  math::FloatMode mode = math::FloatMode::current();
  std::atomic<bool> succeeded = true;

  static void work(void* context, int worker) noexcept {
    auto& self = *static_cast<SharedCall*>(context);
    const math::ScopedFloatMode callers(self.mode);
    std::byte* const scratch =
        worker == 0 ? self.first_scratch : self.other_scratch + ((worker - 1) * self.scratch_bytes);
    for (int turn = 0; turn < self.workers; ++turn) {
      TileQueue& queue = self.queues[(worker + turn) % self.workers];
      for (TileQueue::Range tiles; tiles = queue.take(turn == 0, self.fewest_tiles), tiles.begin < tiles.end;)
        if (!self.call.run(scratch, tiles.begin, tiles.end))
          self.succeeded.store(false, std::memory_order_relaxed);
    }
  }
};

/// Two extents whose product a kernel's time follows when shapes change.
SINTER_COLD inline std::array<Extent, 2> measures_of(const Blueprint& model, Task task) {
  const Node& node = model.node(task.node);
  const auto operand = [&](int i) { return model.node(node.operands[i]).type.shape; };
  if (task.is_copy()) return {operand(task.copied).size(), 1};
  if (node.kind == OpKind::reduce) return {operand(0).size(), 1};
  if (node.kind == OpKind::attention) return {node.type.shape.size(), operand(1)[-2]};
  return {node.type.shape.size(),
          node.kind == OpKind::matmul ? operand(0)[node.as<ops::MatMul>().inner_axis(0)] : 1};
}

template <class E>
class Sharing final : public Delegate {
 public:
  template <class Shapes>
  SINTER_COLD Sharing(std::shared_ptr<E> executor, int workers, Machine& machine, Shapes& shapes)
      : executor_(std::move(executor)),
        queues_(static_cast<std::size_t>(workers)),
        costs_(machine.blueprint().tasks.size()),
        scratch_bytes_(machine.plan().scratch_bytes),
        scratch_(extra_bytes()) {
    std::memset(scratch_.at(0), 0, static_cast<std::size_t>(extra_bytes()));
    const Blueprint& model = machine.blueprint();
    for (std::size_t kernel = 0; kernel < costs_.size(); ++kernel) {
      const auto measures = measures_of(model, model.tasks[kernel]);
      const auto chained = static_cast<std::size_t>(model.launches[kernel].chained);
      Cost& cost = costs_[kernel];
      for (std::size_t task = kernel - chained; task <= kernel; ++task)
        cost.microseconds_each +=
            model.microseconds(task, work_of(model.nodes, model.members, model.tasks[task]));
      cost.microseconds_each /= static_cast<double>(larger(nominal(measures[0]) * nominal(measures[1]), 1));
      cost.overlaps = chained > 0;
      shapes.follow(cost.amount, measures);
      if (is_dynamic(measures[0]) || is_dynamic(measures[1]) || cost.microseconds() >= 2 * least_share)
        machine.delegate(kernel, *this);
    }
  }

  Extent extra_bytes() const override { return (std::ssize(queues_) - 1) * scratch_bytes_; }

  bool run(std::size_t kernel, const KernelCall& call, std::byte* scratch) noexcept override {
    const double microseconds = costs_[kernel].microseconds();
    const Extent workers =
        smaller(smaller(std::ssize(queues_), call.tiles), static_cast<Extent>(microseconds / least_share));
    if (workers < 2 || call.tiles > INT32_MAX) return call.run(scratch, 0, call.tiles);

    const auto boundary = [&](Extent worker) {
      return static_cast<std::int32_t>(ceil_div(call.tiles * worker, workers));
    };
    for (Extent worker = 0; worker < workers; ++worker)
      queues_[static_cast<std::size_t>(worker)].fill({boundary(worker), boundary(worker + 1)});
    const std::int32_t fewest =
        costs_[kernel].overlaps
            ? boundary(1)
            : 1 + static_cast<std::int32_t>(static_cast<double>(call.tiles) * least_piece / microseconds);
    SharedCall shared{call,           queues_.data(), static_cast<int>(workers), fewest, scratch,
                      scratch_.at(0), scratch_bytes_};
    executor_->run(shared.workers, Job{SharedCall::work, &shared});
    return shared.succeeded.load(std::memory_order_relaxed);
  }

 private:
  struct Cost {
    Extent amount = 0;
    double microseconds_each = 0;
    bool overlaps =
        false;  ///< Each piece repeats some of its neighbour's work, so a share is not cut further.

    double microseconds() const { return static_cast<double>(amount) * microseconds_each; }
  };

  /// The least work, in microseconds, that is taken from a queue at once.
  static constexpr double least_piece = 3;

  /// The least that repays a worker's start, and moving its operands between caches. An executor that names
  /// no cost is taken to wake sleeping threads.
  static constexpr double least_share = [] {
    if constexpr (requires { E::handover_microseconds; }) {
      return least_piece + (2 * E::handover_microseconds);
    } else {
      return 50;
    }
  }();

  std::shared_ptr<E> executor_;
  std::vector<TileQueue> queues_;
  std::vector<Cost> costs_;  // For each kernel.
  Extent scratch_bytes_;
  Arena scratch_;  // For the workers after the first.
};

/// Lets a runner's large kernels use an executor.
template <class E, class Runner>
SINTER_COLD void share_out(Runner& runner, const std::shared_ptr<E>& executor) {
  if (const int workers = executor->workers(); workers > 1)
    runner.machine.adopt(std::make_unique<Sharing<E>>(executor, workers, runner.machine, runner.shapes));
}

}  // namespace sinter::detail
