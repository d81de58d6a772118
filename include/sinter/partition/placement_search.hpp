#pragma once

// Dynamic programming over the steps. All that the future needs to know of a partial placement is its last
// piece, how many device pieces it has used, and which live values are still missing on which side.

#include <algorithm>
#include <bit>
#include <compare>
#include <cstdint>
#include <optional>
#include <tuple>
#include <utility>
#include <vector>

#include <sinter/partition/placement_tables.hpp>

namespace sinter::placing {

/// Lower is better, member by member.
struct Score {
  std::size_t left_behind = 0;  ///< Steps on the CPU, if everything is demanded.
  Ticks cost = 0;
  std::size_t pieces = 0;
  std::size_t offloaded = 0;

  auto operator<=>(const Score&) const = default;

  Score plus(Ticks more) const { return {left_behind, cost + more, pieces, offloaded}; }
};

class Search {
 public:
  /// With no `piece_limit`, device pieces are not counted.
  Search(const PlacementProblem& problem, const Tables& tables, std::optional<std::size_t> piece_limit)
      : problem_(problem), tables_(tables), piece_limit_(piece_limit), slots_(tables.values.size(), none) {
    const std::size_t groups = piece_limit ? *piece_limit + 1 : 1;
    width_ = std::clamp<std::size_t>(65536 / (groups * (tables.steps.size() + 1)), piece_limit ? 4 : 16, 512);
  }

  /// The pieces, or nothing if the pins need more than the limit allows.
  std::optional<Placement> run() {
    frontier_.resize(1);
    for (std::size_t step = 0; step < tables_.steps.size(); ++step) {
      advance(step);
      if (frontier_.empty()) return std::nullopt;
    }
    Placement placement{.pieces = {}, .reasons = {}, .exact = exact_};
    std::size_t end = tables_.steps.size();
    const Partial& best = *std::ranges::min_element(frontier_, {}, &Partial::score);
    for (std::size_t cut = best.cut; cut != none; cut = cuts_[cut].previous) {
      placement.pieces.push_back({cuts_[cut].side, cuts_[cut].first, end});
      end = cuts_[cut].first;
    }
    std::ranges::reverse(placement.pieces);
    return placement;
  }

 private:
  /// Where a piece starts.
  struct Cut {
    Side side;
    std::size_t first;
    std::size_t previous;
  };

  struct Partial {
    Score score;
    Side side = Side::cpu;
    std::size_t reach = 0;  ///< Its last piece ends here at the latest.
    std::size_t device_pieces = 0;
    std::size_t cut = none;
    bool just_cut = false;
    std::size_t number = 0;              ///< Orders equals, so that every standard library sorts them alike.
    std::vector<std::uint64_t> missing;  ///< Two bits for each live value's slot, one for each side.
    PerSide<Ticks> owed;                 ///< What copying all of those would cost.

    auto group() const { return std::pair(device_pieces, side); }
    /// Its score if it stays on its side. In this order, nothing comes after a partial that it dominates.
    auto rank() const {
      return std::tuple(group(), score.plus(owed[side]), ~reach, owed[other(side)], number);
    }
  };

  std::size_t bit_of(std::size_t value, Side side) const {
    return (2 * slots_[value]) + static_cast<std::size_t>(side);
  }

  void mark_missing(Partial& partial, std::size_t value, Side side) const {
    const std::size_t bit = bit_of(value, side);
    partial.missing[bit / 64] |= std::uint64_t{1} << (bit % 64);
    partial.owed[side] += tables_.values[value].transfer;
  }

  /// Returns the cost of the copy, or 0 if the value was there.
  Ticks clear_missing(Partial& partial, std::size_t value, Side side) const {
    const std::size_t bit = bit_of(value, side);
    const std::uint64_t mask = std::uint64_t{1} << (bit % 64);
    if ((partial.missing[bit / 64] & mask) == 0) return 0;
    partial.missing[bit / 64] &= ~mask;
    partial.owed[side] -= tables_.values[value].transfer;
    return tables_.values[value].transfer;
  }

  void extend(Partial& partial, std::size_t step, Side side) const {
    // Cutting a run of device steps as late as possible gives the fewest pieces, and costs no transfer.
    partial.just_cut = side != partial.side || step >= partial.reach;
    if (partial.just_cut) {
      partial.side = side;
      partial.reach = side == Side::device ? tables_.steps[step].reach : none;
      ++partial.score.pieces;
      if (side == Side::device) partial.score.cost += tables_.launch;
      if (side == Side::device && piece_limit_) ++partial.device_pieces;
    }
    partial.score.cost += tables_.steps[step].cost[side];
    if (side == Side::device) ++partial.score.offloaded;
    if (side == Side::cpu && problem_.everything) ++partial.score.left_behind;

    partial.missing.resize((transfers_.size() + 31) / 32);
    for (const std::size_t id : born_) {
      const Tables::Value& value = tables_.values[id];
      const Side lacking = value.written ? other(side) : Side::device;
      mark_missing(partial, id, lacking);
      // A copy that is certain is paid for now, which makes more partials comparable.
      if (value.needed[lacking]) partial.score.cost += clear_missing(partial, id, lacking);
    }
    for (const std::size_t id : problem_.steps[step].reads)
      partial.score.cost += clear_missing(partial, id, side);
    for (const std::size_t id : touched_)
      for (const Side where : both_sides)
        if (tables_.values[id].wanted_until[where] <= step + 1) clear_missing(partial, id, where);
  }

  /// Whether `a` does as well as `b` in every future, even after copying all that `b` has and it lacks.
  bool dominates(const Partial& a, const Partial& b) const {
    if (a.reach < b.reach) return false;
    if (a.score.left_behind != b.score.left_behind) return a.score.left_behind < b.score.left_behind;
    const Side far = other(a.side);
    if (a.score.cost + a.owed[far] > b.score.cost + b.owed[far]) return false;
    Score worst = a.score;
    for (std::size_t word = 0; word < a.missing.size(); ++word)
      for (std::uint64_t bits = a.missing[word] & ~b.missing[word]; bits != 0; bits &= bits - 1) {
        worst.cost += transfers_[(32 * word) + static_cast<std::size_t>(std::countr_zero(bits) / 2)];
        if (worst.cost > b.score.cost) return false;
      }
    return worst <= b.score;
  }

  /// Keeps the best `width_` of each group that nothing dominates. Beyond those it keeps one only if its
  /// piece can go on for longer than any of theirs, so that a way to keep the pins is never lost.
  void prune(std::vector<Partial>& candidates) {
    for (std::size_t i = 0; i < candidates.size(); ++i) candidates[i].number = i;
    std::ranges::sort(candidates, {}, &Partial::rank);
    frontier_.clear();
    std::size_t group = 0;
    std::size_t furthest = 0;
    for (Partial& candidate : candidates) {
      if (!frontier_.empty() && frontier_.back().group() != candidate.group()) {
        group = frontier_.size();
        furthest = 0;
      }
      const std::size_t kept = frontier_.size() - group;
      const bool no_room = kept >= width_ && candidate.reach <= furthest;
      if (no_room && !exact_) continue;
      if (std::any_of(frontier_.end() - static_cast<std::ptrdiff_t>(kept), frontier_.end(),
                      [&](const Partial& better) { return dominates(better, candidate); }))
        continue;
      if (no_room || kept > width_) exact_ = false;
      if (no_room) continue;
      if (kept > width_) frontier_.pop_back();
      furthest = std::max(furthest, candidate.reach);
      frontier_.push_back(std::move(candidate));
    }
  }

  void give_slots(std::size_t step) {
    const PlacementProblem::Step& given = problem_.steps[step];
    touched_ = given.writes;
    touched_.insert(touched_.end(), given.reads.begin(), given.reads.end());
    born_.clear();
    for (const std::size_t id : touched_) {
      if (slots_[id] != none) continue;
      if (free_slots_.empty()) {
        free_slots_.push_back(transfers_.size());
        transfers_.push_back(0);
      }
      slots_[id] = free_slots_.back();
      free_slots_.pop_back();
      transfers_[slots_[id]] = tables_.values[id].transfer;
      born_.push_back(id);
    }
  }

  void free_slots(std::size_t step) {
    for (const std::size_t id : touched_) {
      const PerSide<std::size_t>& until = tables_.values[id].wanted_until;
      if (slots_[id] != none && std::max(until.cpu, until.device) <= step + 1)
        free_slots_.push_back(std::exchange(slots_[id], none));
    }
  }

  void advance(std::size_t step) {
    give_slots(step);
    std::vector<Partial> candidates;
    candidates.reserve(2 * frontier_.size());
    for (const Partial& partial : frontier_)
      for (const Side side : both_sides) {
        if (!tables_.steps[step].allowed[side]) continue;
        extend(candidates.emplace_back(partial), step, side);
        if (candidates.back().device_pieces > piece_limit_.value_or(0)) candidates.pop_back();
      }
    prune(candidates);
    for (Partial& partial : frontier_) {
      if (!partial.just_cut) continue;
      cuts_.push_back({partial.side, step, partial.cut});
      partial.cut = cuts_.size() - 1;
    }
    free_slots(step);
  }

  const PlacementProblem& problem_;
  const Tables& tables_;
  std::optional<std::size_t> piece_limit_;
  std::size_t width_;
  bool exact_ = true;
  std::vector<Partial> frontier_;
  std::vector<Cut> cuts_;

  std::vector<std::size_t> slots_;  ///< For each live value.
  std::vector<Ticks> transfers_;    ///< For each slot.
  std::vector<std::size_t> free_slots_;
  std::vector<std::size_t> touched_;  ///< The values that the current step reads or writes.
  std::vector<std::size_t> born_;     ///< Those of them that no earlier step does.
};

}  // namespace sinter::placing
