#pragma once

// Runs a chain; see chain_plan.hpp. Its tiles are the rows of its last kernel, and each kernel asks the one
// before it for rows as it needs them.

#include <array>

#include <sinter/backend/cpu/chain_plan.hpp>

namespace sinter::cpu {

/// A kernel of a chain. Its tiles are the rows of each image in turn, and its first pointer is its operand.
struct Stage {
  KernelFunction function = nullptr;
  ChainLink link{};
  int first_slot = 0;  ///< Among the pointers of all the stages.
  int result_slot = 0;
  Extent ring = 0;  ///< Where its result's rows lie, in bytes of scratch.
};

class ChainRun {
 public:
  /// `slots` has each pointer that is not to a ring.
  ChainRun(std::span<const Stage> stages, void** slots, Extent* done, std::byte* scratch)
      : stages_(stages), slots_(slots), done_(done), scratch_(scratch) {}

  void run(Extent begin, Extent end) {
    const Extent height = stages_.back().link.height;
    for (image_ = begin / height; image_ * height < end; ++image_) {
      for (std::size_t i = 0; i < stages_.size(); ++i) done_[i] = 0;
      produce(stages_.size() - 1, larger(begin - (image_ * height), 0),
              smaller(end - (image_ * height), height));
    }
  }

 private:
  /// Computes those of a stage's rows [first, last) that it has not yet.
  void produce(std::size_t index, Extent first, Extent last) {
    const Stage& stage = stages_[index];
    const ChainLink& link = stage.link;
    for (Extent row = larger(first, done_[index]), stop = 0; row < last; done_[index] = row = stop) {
      stop = smaller(row + link.piece, last);
      if (link.feeds_next) point_at_ring(stage.result_slot, index, row, stop);
      if (index > 0) {
        point_at_ring(stage.first_slot, index - 1, link.wraps ? -1 : row, stop);
        produce(
            index - 1, larger((row * link.stride) - link.before, 0),
            smaller(((stop - 1) * link.stride) + link.span - link.before, stages_[index - 1].link.height));
      }
      stage.function(slots_ + stage.first_slot, nullptr, scratch_, (image_ * link.height) + row,
                     (image_ * link.height) + stop);
    }
  }

  /// Kernels address whole tensors. This gives one the start that its tensor would have if `row` lay at its
  /// place in a stage's ring, and lowers `stop` to where the ring ends. Row -1 is for one that wraps by
  /// itself.
  void point_at_ring(int slot, std::size_t owner, Extent row, Extent& stop) const {
    const ChainLink& link = stages_[owner].link;
    const Extent rows = stages_[owner + 1].link.ring();
    const Extent passed = row < 0 ? 0 : row - (row % rows);
    if (row >= 0) stop = smaller(stop, passed + rows);
    const auto back =
        static_cast<std::uintptr_t>(((image_ * link.height) + passed) * link.pitch * float_bytes);
    const auto ring = reinterpret_cast<std::uintptr_t>(scratch_ + stages_[owner].ring);
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the address lies outside scratch until an offset is added.
    slots_[slot] = reinterpret_cast<void*>(ring - back);
  }

  std::span<const Stage> stages_;
  void** slots_;
  Extent* done_;
  std::byte* scratch_;
  Extent image_ = 0;
};

/// One launch for a chain. `Parts` has an array of each kernel's `launches`, their `links` and their
/// first `operands`, and the number of `images`.
template <class Parts>
class Chain {
  static constexpr std::size_t count = Parts::launches.size();
  static constexpr std::size_t slot_count = [] {
    std::size_t slots = 0;
    for (const Launch& part : Parts::launches) slots += part.bindings.size();
    return slots;
  }();
  static constexpr std::size_t outer_count = slot_count - (2 * (count - 1));

  struct Joined {
    std::array<Stage, count> stages{};
    std::array<Binding, outer_count> bindings{};
    std::array<int, outer_count> slots{};  ///< Where each of those goes among the stages' pointers.
    Extent scratch_lines = 0;
  };

  static constexpr Joined joined = [] {
    Joined all;
    for (const Launch& part : Parts::launches)
      all.scratch_lines = larger(all.scratch_lines, part.scratch_lines);
    std::size_t outer = 0;
    int slot = 0;
    for (std::size_t i = 0; i < count; ++i) {
      Stage& stage = all.stages[i] = {Parts::launches[i].function, Parts::links[i], slot, 0,
                                      all.scratch_lines * cache_line};
      if (i + 1 < count)
        all.scratch_lines +=
            ceil_div(Parts::links[i + 1].ring() * stage.link.pitch * float_bytes, cache_line);
      for (const Binding& binding : Parts::launches[i].bindings) {
        if (i + 1 < count && binding.buffer == Parts::operands[i + 1]) {
          stage.result_slot = slot;
        } else if (i == 0 || slot != stage.first_slot) {
          all.bindings[outer] = binding;
          all.slots[outer++] = slot;
        }
        ++slot;
      }
    }
    return all;
  }();

  static constexpr Extent tiles[] = {Parts::images * Parts::links[count - 1].height};

  static bool run(void* const* operands, const Extent* /*parameters*/, std::byte* scratch, Extent begin,
                  Extent end) {
    void* slots[slot_count];
    Extent done[count];
    for (std::size_t i = 0; i < outer_count; ++i) slots[joined.slots[i]] = operands[i];
    ChainRun(joined.stages, slots, done, scratch).run(begin, end);
    return true;
  }

 public:
  static constexpr Launch launch() {
    Launch whole = Parts::launches.back();
    whole.function = run;
    whole.bindings = joined.bindings;
    whole.tile_factors = tiles;
    whole.scratch_lines = joined.scratch_lines;
    whole.chained = count - 1;
    return whole;
  }
};

/// What stands for each kernel of a chain but the last.
struct Absorbed {
  static constexpr Extent tiles[] = {0};

  static bool run(void* const* /*operands*/, const Extent* /*parameters*/, std::byte* /*scratch*/,
                  Extent /*begin*/, Extent /*end*/) {
    return true;
  }
};

}  // namespace sinter::cpu
