#pragma once

// What a user can say about placement, in code or in a file.

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include <sinter/partition/placement.hpp>

namespace sinter {

/// Sends the kernel that computes an op to one side.
struct Pin {
  std::string op;  ///< A label, the name of a weight that the op reads, or an op type.
  Side side = Side::cpu;
};

/// The cost of one node of an op type, in any unit.
struct OpCost {
  double cpu = 0;
  double device = 0;
};

struct PartitionConfig {
  bool everything = false;    ///< The device runs all that it supports, whatever the cost.
  bool cpu_fallback = false;  ///< If the device fails at load, the CPU runs the model, and `explain` says so.
  std::vector<Pin> pins{};

  std::optional<std::vector<std::string>> device_ops{};  ///< If given, no other op goes to the device.
  std::optional<std::vector<std::string>> cpu_ops{};     ///< If given, an op in neither list is reported.
  PieceLimits limits{};

  /// If there are any, they replace all estimates: an op with no entry costs the same on both sides, and the
  /// link is free unless it is given.
  std::map<std::string, OpCost, std::less<>> op_costs{};
  std::optional<Rates> cpu_rates{};     ///< In place of the partition trait's estimates.
  std::optional<Rates> device_rates{};  ///< Likewise.
  std::optional<Link> link{};           ///< In place of the policy's.

  /// Those in its lists and its costs.
  std::set<std::string> named_ops() const {
    std::set<std::string> names;
    for (const auto* list : {&device_ops, &cpu_ops})
      if (*list) names.insert((*list)->begin(), (*list)->end());
    for (const auto& entry : op_costs) names.insert(entry.first);
    return names;
  }
};

}  // namespace sinter
