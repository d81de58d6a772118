#pragma once

#include <vector>

#include <sinter/partition/placement_problem.hpp>

#include "split/flow.hpp"

namespace sinter::tool {

/// Running orders of the steps that are worth cutting: the file's own, and then those that keep the steps of
/// one side together across parallel branches. No two are the same.
std::vector<Indices> candidate_orders(const Flow& flow, const PlacementProblem& problem);

}  // namespace sinter::tool
