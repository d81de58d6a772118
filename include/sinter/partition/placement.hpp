#pragma once

#include <sinter/partition/placement_problem.hpp>

namespace sinter {

constexpr const char* describe(PlacementReason reason);

/// Cuts the steps, in their order, into the pieces that cost least within the limits. Throws if the pins
/// cannot be kept within them.
inline Placement place(const PlacementProblem& problem);

}  // namespace sinter
