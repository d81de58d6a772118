#pragma once

// A placement problem, checked and put in the form that the search reads.

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <string>
#include <vector>

#include <sinter/core/error.hpp>
#include <sinter/partition/placement_problem.hpp>

namespace sinter::placing {

inline constexpr std::size_t none = static_cast<std::size_t>(-1);
inline constexpr std::array both_sides{Side::cpu, Side::device};

constexpr Side other(Side side) { return side == Side::cpu ? Side::device : Side::cpu; }

template <class T>
struct PerSide {
  T cpu{};
  T device{};

  constexpr T& operator[](Side side) { return side == Side::cpu ? cpu : device; }
  constexpr const T& operator[](Side side) const { return side == Side::cpu ? cpu : device; }
};

/// Costs are whole multiples of a power of ten, so that sums are exact and 0.1 + 0.2 ties with 0.3.
using Ticks = std::int64_t;

struct Tables {
  struct Step {
    PerSide<Ticks> cost{};
    PerSide<bool> allowed{};
    bool too_large = false;  ///< Its own weights exceed the limit.
    std::size_t reach = 0;   ///< A device piece that starts here ends here at the latest.
  };

  struct Value {
    Ticks transfer = 0;
    std::size_t first = none;  ///< The step that writes it, or else the first that reads it.
    bool written = false;
    PerSide<std::size_t> wanted_until;  ///< One past the last step that may read it on that side.
    PerSide<bool> needed;               ///< There, in every placement.
  };

  std::vector<Step> steps;
  std::vector<Value> values;
  Ticks launch = 0;

  explicit Tables(const PlacementProblem& problem)
      : steps(problem.steps.size()), values(problem.values.size()) {
    find_sides(problem);
    find_uses(problem);
    count_costs(problem);
  }

 private:
  [[noreturn]] static void refuse(const PlacementProblem& problem, std::size_t step, const char* why) {
    const std::string& name = problem.steps[step].name;
    throw Error((name.empty() ? "step " + std::to_string(step) : name) + ' ' + why);
  }

  /// Slides a window of steps whose weights fit in one piece.
  void find_sides(const PlacementProblem& problem) {
    std::vector<std::size_t> readers(problem.weight_bytes.size());
    double held = 0;
    const auto add = [&](std::size_t step) {
      for (const std::size_t weight : problem.steps[step].weights)
        if (readers.at(weight)++ == 0) held += problem.weight_bytes[weight];
    };
    const auto remove = [&](std::size_t step) {
      for (const std::size_t weight : problem.steps[step].weights)
        if (--readers[weight] == 0) held -= problem.weight_bytes[weight];
    };
    for (std::size_t i = 0; i < steps.size(); ++i) {
      const PlacementProblem::Step& step = problem.steps[i];
      add(i);
      steps[i].too_large = held > problem.limits.weight_bytes;
      remove(i);
      if (step.pin == Side::device && !step.eligible)
        refuse(problem, i, "is pinned to the device, which cannot run it");
      if (step.pin == Side::device && steps[i].too_large)
        refuse(problem, i, "is pinned to the device, but its weights exceed the limit for one piece");
      steps[i].allowed = {step.pin != Side::device,
                          step.pin != Side::cpu && step.eligible && !steps[i].too_large};
    }
    std::size_t first = 0;
    for (std::size_t i = 0; i < steps.size(); ++i) {
      add(i);
      while (first <= i && (!steps[i].allowed.device || held > problem.limits.weight_bytes)) {
        steps[first].reach = i;
        remove(first++);
      }
    }
    for (; first < steps.size(); ++first) steps[first].reach = steps.size();
  }

  void find_uses(const PlacementProblem& problem) {
    for (std::size_t i = 0; i < steps.size(); ++i) {
      for (const std::size_t id : problem.steps[i].writes) {
        Value& value = values.at(id);
        if (value.first != none && value.first != i)
          refuse(problem, i, "writes a value that an earlier step reads or writes");
        value.first = i;
        value.written = true;
        value.needed.cpu = problem.values[id].is_output;
      }
      for (const std::size_t id : problem.steps[i].reads) {
        Value& value = values.at(id);
        value.first = std::min(value.first, i);
        for (const Side side : both_sides) {
          if (steps[i].allowed[side]) value.wanted_until[side] = i + 1;
          if (!steps[i].allowed[other(side)]) value.needed[side] = true;
        }
      }
    }
  }

  void count_costs(const PlacementProblem& problem) {
    const auto for_each_cost = [&](auto&& visit) {
      visit(problem.link.launch_us, launch);
      for (std::size_t i = 0; i < steps.size(); ++i) {
        if (steps[i].allowed.cpu) visit(problem.steps[i].cpu_cost, steps[i].cost.cpu);
        if (steps[i].allowed.device) visit(problem.steps[i].device_cost, steps[i].cost.device);
      }
      for (std::size_t i = 0; i < values.size(); ++i)
        visit(problem.link.transfer(problem.values[i].bytes), values[i].transfer);
    };
    double largest = 1e-100;
    double total = problem.link.launch_us * static_cast<double>(steps.size());
    for_each_cost([&](double cost, Ticks&) {
      largest = std::max(largest, cost);
      total += cost;
      if (cost < 0 || !std::isfinite(total))
        throw Error("a placement cost is negative, too large or not a number");
    });
    // One cost keeps fewer digits than a double has, and the sum of all fits in 62 bits.
    const double scale = std::pow(10.0, std::floor(std::log10(1e15 / std::max(largest, total / 1e3))));
    for_each_cost([&](double cost, Ticks& ticks) { ticks = std::llround(cost * scale); });
  }
};

}  // namespace sinter::placing
