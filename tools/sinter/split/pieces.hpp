#pragma once

// A model cut into pieces.

#include <set>
#include <string>
#include <vector>

#include <sinter/partition/placement_problem.hpp>

#include "split/flow.hpp"

namespace sinter::tool {

struct Piece {
  std::string name;  ///< "NPUsubgraph0".
  Side side = Side::cpu;
  Indices steps{};                         ///< Of the flow, in running order.
  std::vector<PlacementReason> reasons{};  ///< For each of those.
  std::set<std::size_t> weights{};
  std::vector<std::string> inputs{};
  std::vector<std::string> outputs{};
};

struct Cutting {
  std::vector<Piece> pieces;  ///< In running order. There is at least one.
  bool exact = true;
};

/// Places the steps in each of a few orders, and takes the best. With `bound_cpu`, the limit on weights also
/// cuts the CPU's pieces.
Cutting cut(const Flow& flow, const PlacementProblem& problem, bool bound_cpu);

/// What ONE calls a side.
constexpr const char* device_name(Side side) { return side == Side::cpu ? "CPU" : "NPU"; }

}  // namespace sinter::tool
