#pragma once

#include <set>
#include <string>

#include <sinter/partition/config.hpp>

#include "run/inputs.hpp"
#include "split/flow.hpp"
#include "split/value_types.hpp"

namespace sinter::tool {

/// With the flow's own numbering of steps, values and weights. `sizes` stand for named dimensions in costs.
/// Throws if a pin matches no node.
PlacementProblem placement_problem(const Flow& flow, const ValueTypes& types, const PartitionConfig& config,
                                   const Sizes& sizes);

/// The op types that are in neither of the config's lists, if it has both.
std::set<std::string> unlisted_ops(const Flow& flow, const PartitionConfig& config);

}  // namespace sinter::tool
