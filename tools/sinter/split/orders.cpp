#include "split/orders.hpp"

#include <algorithm>
#include <numeric>
#include <queue>

namespace sinter::tool {

namespace {

enum Leaning : std::uint8_t { to_cpu, to_device, to_either };

Leaning leaning_of(const PlacementProblem& problem, std::size_t index) {
  const PlacementProblem::Step& step = problem.steps[index];
  if (step.pin) return step.pin == Side::cpu ? to_cpu : to_device;
  if (!step.eligible) return to_cpu;
  if (problem.everything || step.device_cost < step.cpu_cost) return to_device;
  return step.device_cost == step.cpu_cost ? to_either : to_cpu;
}

/// For each step, those that make what it reads.
std::vector<Indices> makers_of(const Flow& flow) {
  std::vector<Indices> makers(flow.steps.size());
  for (std::size_t i = 0; i < makers.size(); ++i)
    for (const std::size_t value : flow.steps[i].reads)
      if (const std::optional<std::size_t> maker = flow.values[value].maker) makers[i].push_back(*maker);
  return makers;
}

/// Stays on one side for as long as a step is ready there.
Indices side_by_side(const PlacementProblem& problem, const std::vector<Indices>& makers, Leaning side) {
  std::priority_queue<std::size_t, Indices, std::greater<>> ready[3];
  std::vector<Indices> readers(makers.size());
  Indices waiting(makers.size());
  for (std::size_t i = 0; i < makers.size(); ++i) {
    for (const std::size_t maker : makers[i]) readers[maker].push_back(i);
    waiting[i] = makers[i].size();
    if (waiting[i] == 0) ready[leaning_of(problem, i)].push(i);
  }
  Indices order;
  while (order.size() < makers.size()) {
    if (ready[side].empty() && ready[to_either].empty()) side = side == to_cpu ? to_device : to_cpu;
    const bool neutral =
        ready[side].empty() || (!ready[to_either].empty() && ready[to_either].top() < ready[side].top());
    auto& queue = ready[neutral ? to_either : side];
    order.push_back(queue.top());
    queue.pop();
    for (const std::size_t reader : readers[order.back()])
      if (--waiting[reader] == 0) ready[leaning_of(problem, reader)].push(reader);
  }
  return order;
}

/// Moves what could run on the device and reads only weights, such as their dequantisation, to just before
/// its first reader. The weights then lie in the piece that uses them.
Indices with_weights_late(const Indices& order, const PlacementProblem& problem,
                          const std::vector<Indices>& makers) {
  std::vector<bool> floats(order.size());
  for (std::size_t i = 0; i < floats.size(); ++i)
    floats[i] = leaning_of(problem, i) != to_cpu && makers[i].size() == problem.steps[i].reads.size() &&
                std::ranges::all_of(makers[i], [&](std::size_t maker) { return floats[maker]; });
  Indices result;
  std::vector<bool> placed(order.size());
  for (const bool leftovers : {false, true})
    for (const std::size_t root : order)
      for (Indices path(leftovers || !floats[root] ? 1 : 0, root); !path.empty();) {
        const std::size_t step = path.back();
        const std::size_t depth = path.size();
        if (!placed[step])
          std::copy_if(makers[step].rbegin(), makers[step].rend(), std::back_inserter(path),
                       [&](std::size_t maker) { return !placed[maker]; });
        if (path.size() > depth) continue;
        if (!placed[step]) result.push_back(step);
        placed[step] = true;
        path.pop_back();
      }
  return result;
}

}  // namespace

std::vector<Indices> candidate_orders(const Flow& flow, const PlacementProblem& problem) {
  const std::vector<Indices> makers = makers_of(flow);
  Indices as_filed(makers.size());
  std::iota(as_filed.begin(), as_filed.end(), 0);
  std::vector<Indices> orders;
  for (const Indices& order :
       {as_filed, side_by_side(problem, makers, to_device), side_by_side(problem, makers, to_cpu)}) {
    Indices candidate = with_weights_late(order, problem, makers);
    if (std::ranges::find(orders, candidate) == orders.end()) orders.push_back(std::move(candidate));
  }
  return orders;
}

}  // namespace sinter::tool
