#pragma once

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include <sinter/core/error.hpp>
#include <sinter/partition/placement_problem.hpp>
#include <sinter/partition/placement_search.hpp>

namespace sinter {

constexpr const char* describe(PlacementReason reason) {
  switch (reason) {
    case PlacementReason::ineligible: return "the device does not support it";
    case PlacementReason::pinned: return "pinned";
    case PlacementReason::demanded: return "the device takes all that it supports";
    case PlacementReason::cheaper: return "faster here";
    case PlacementReason::tie: return "a tie stays on the CPU";
    case PlacementReason::with_neighbours: return "no faster here, but it saves transfers or pieces";
    case PlacementReason::link_too_costly: return "the device would not repay the launch and transfers";
    case PlacementReason::weights_too_large: return "its weights exceed the limit for one piece";
    case PlacementReason::too_many_pieces: return "the limit on device pieces is reached";
  }
  return "";
}

/// The side of each step.
inline std::vector<Side> sides_of(const Placement& placement) {
  std::vector<Side> sides;
  for (const Placement::Slice& piece : placement.pieces) sides.resize(piece.end, piece.side);
  return sides;
}

namespace placing {

inline std::size_t device_pieces(const Placement& placement) {
  return static_cast<std::size_t>(
      std::ranges::count(placement.pieces, Side::device, &Placement::Slice::side));
}

inline double cost_of(const PlacementProblem& problem, const Placement& placement) {
  const std::vector<Side> sides = sides_of(placement);
  double cost = problem.link.launch_us * static_cast<double>(device_pieces(placement));
  std::vector<PerSide<bool>> present(problem.values.size(), {true, false});
  const auto fetch = [&](std::size_t value, Side side) {
    if (!std::exchange(present[value][side], true))
      cost += problem.link.transfer(problem.values[value].bytes);
  };
  for (std::size_t i = 0; i < sides.size(); ++i) {
    const PlacementProblem::Step& step = problem.steps[i];
    cost += sides[i] == Side::cpu ? step.cpu_cost : step.device_cost;
    for (const std::size_t value : step.writes) {
      present[value] = {sides[i] == Side::cpu, sides[i] == Side::device};
      if (problem.values[value].is_output) fetch(value, Side::cpu);
    }
    for (const std::size_t value : step.reads) fetch(value, sides[i]);
  }
  return cost;
}

/// `wish` is the step's side if there were no limit on pieces.
inline PlacementReason reason_for(const PlacementProblem& problem, const Tables& tables, std::size_t step,
                                  Side side, Side wish) {
  using enum PlacementReason;
  const PerSide<Ticks> cost = tables.steps[step].cost;
  if (problem.steps[step].pin) return pinned;
  if (!problem.steps[step].eligible) return ineligible;
  if (tables.steps[step].too_large) return weights_too_large;
  if (side == Side::device) {
    if (problem.everything) return demanded;
    return cost.device < cost.cpu ? cheaper : with_neighbours;
  }
  if (wish == Side::device) return too_many_pieces;
  if (cost.cpu == cost.device) return tie;
  return cost.cpu < cost.device ? cheaper : link_too_costly;
}

}  // namespace placing

/// Cuts the steps, in their order, into the pieces that cost least within the limits. Among equals it takes
/// the fewest pieces, and then the fewest steps on the device. Throws Error if the pins cannot
/// be kept within the limits.
///
/// For each side, and each count of device pieces if their limit binds, the search keeps between 4 and 512
/// partial placements, fewer as the problem grows. `exact` says whether that was enough. If it was not, the
/// result still keeps the pins and limits, and costs no more than leaving every step on the CPU would.
inline Placement place(const PlacementProblem& problem) {
  const placing::Tables tables(problem);
  Placement placement = placing::Search(problem, tables, std::nullopt).run().value_or(Placement{});
  const std::vector<Side> wishes = sides_of(placement);
  if (const std::size_t limit = problem.limits.device_pieces; placing::device_pieces(placement) > limit) {
    std::optional<Placement> limited = placing::Search(problem, tables, limit).run();
    if (!limited)
      throw Error("what is pinned to the device needs more pieces than the limit of " +
                  std::to_string(limit));
    placement = std::move(*limited);
  }
  const std::vector<Side> sides = sides_of(placement);
  for (std::size_t i = 0; i < sides.size(); ++i)
    placement.reasons.push_back(placing::reason_for(problem, tables, i, sides[i], wishes[i]));
  placement.cost = placing::cost_of(problem, placement);
  return placement;
}

}  // namespace sinter
