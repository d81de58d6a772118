#include <algorithm>
#include <optional>
#include <random>
#include <set>
#include <tuple>
#include <vector>

#include <doctest/doctest.h>

#include <sinter/partition/placement.hpp>

namespace {

using sinter::Placement;
using sinter::PlacementProblem;
using sinter::Side;
using enum sinter::PlacementReason;
using Slices = std::vector<Placement::Slice>;

/// Steps left on the CPU against a demand, cost, pieces, and steps on the device.
using Merit = std::tuple<std::size_t, double, std::size_t, std::size_t>;

double weight_bytes(const PlacementProblem& problem, std::size_t first, std::size_t end) {
  std::set<std::size_t> weights;
  for (std::size_t i = first; i < end; ++i)
    weights.insert(problem.steps[i].weights.begin(), problem.steps[i].weights.end());
  double bytes = 0;
  for (const std::size_t weight : weights) bytes += problem.weight_bytes[weight];
  return bytes;
}

/// From the definition, sharing nothing with the solver. Empty if the pieces break a rule.
std::optional<Merit> merit_of(const PlacementProblem& problem, const Slices& pieces) {
  double cost = 0;
  std::size_t done = 0;
  std::size_t launches = 0;
  std::size_t offloaded = 0;
  std::vector<unsigned> sides(problem.values.size());  // Bit 0 is the host, and bit 1 the device.
  std::vector<bool> written(problem.values.size());
  for (const auto& [side, first, end] : pieces) {
    const bool on_device = side == Side::device;
    if (first != done || end <= first) return std::nullopt;
    if (on_device && weight_bytes(problem, first, end) > problem.limits.weight_bytes) return std::nullopt;
    launches += on_device ? 1 : 0;
    for (; done < end; ++done) {
      const PlacementProblem::Step& step = problem.steps[done];
      if (step.pin.value_or(side) != side || (on_device && !step.eligible)) return std::nullopt;
      cost += on_device ? step.device_cost : step.cpu_cost;
      offloaded += on_device ? 1 : 0;
      for (const std::size_t value : step.reads) sides[value] |= on_device ? 2 : 1;
      for (const std::size_t value : step.writes) sides[value] |= on_device ? 2 : 1;
      for (const std::size_t value : step.writes) written[value] = true;
    }
  }
  if (done != problem.steps.size() || launches > problem.limits.device_pieces) return std::nullopt;
  for (std::size_t i = 0; i < sides.size(); ++i)
    if ((sides[i] | (!written[i] || problem.values[i].is_output ? 1U : 0U)) == 3)
      cost += problem.link.transfer_us + (problem.values[i].bytes * problem.link.us_per_byte);
  return Merit{problem.everything ? done - offloaded : 0,
               cost + (problem.link.launch_us * static_cast<double>(launches)), pieces.size(), offloaded};
}

/// Tries every way to go on from `pieces`.
void exhaust(const PlacementProblem& problem, Slices& pieces, std::optional<Merit>& best) {
  const std::size_t first = pieces.empty() ? 0 : pieces.back().end;
  if (first == problem.steps.size()) {
    const std::optional<Merit> merit = merit_of(problem, pieces);
    if (merit && (!best || *merit < *best)) best = merit;
  }
  for (const Side side : {Side::cpu, Side::device}) {
    if (side == Side::cpu && !pieces.empty() && pieces.back().side == side) continue;
    for (std::size_t end = first + 1; end <= problem.steps.size(); ++end) {
      if (side == Side::device && !problem.steps[end - 1].eligible) break;
      pieces.push_back({side, first, end});
      exhaust(problem, pieces, best);
      pieces.pop_back();
    }
  }
}

/// Costs are small whole numbers, so that sums are exact and ties are common.
PlacementProblem random_problem(std::mt19937& random, std::size_t steps, std::size_t look_back) {
  const auto below = [&](std::size_t n) -> std::size_t { return random() % n; };
  const auto amount = [&](std::size_t n) { return static_cast<double>(below(n)); };
  PlacementProblem problem;
  problem.link = {amount(3), amount(2), amount(2)};
  problem.values = {{amount(4), below(8) == 0}, {amount(4), false}};
  problem.weight_bytes = {1 + amount(4), 1 + amount(4), 1 + amount(4), 1 + amount(4)};
  for (std::size_t i = 0; i < steps; ++i) {
    PlacementProblem::Step step{amount(10), amount(6), below(6) != 0};
    for (std::size_t n = below(4); n > 0; --n)
      step.reads.push_back(problem.values.size() - 1 - below(std::min(look_back, problem.values.size())));
    for (std::size_t n = 1 + (below(4) / 3); n > 0; --n) {
      step.writes.push_back(problem.values.size());
      problem.values.push_back({amount(5), below(5) == 0});
    }
    for (std::size_t n = below(3); n > 0; --n) step.weights.push_back(below(4));
    problem.steps.push_back(step);
  }
  return problem;
}

/// Each step reads what the one before it wrote.
PlacementProblem chain(const std::vector<PlacementProblem::Step>& steps) {
  PlacementProblem problem;
  problem.steps = steps;
  problem.values.resize(steps.size() + 1, {1});
  problem.values.back().is_output = true;
  for (std::size_t i = 0; i < steps.size(); ++i) {
    problem.steps[i].reads = {i};
    problem.steps[i].writes = {i + 1};
  }
  return problem;
}

bool is_true(const PlacementProblem& problem, const Placement& placement, std::size_t i) {
  const PlacementProblem::Step& step = problem.steps[i];
  const bool on_device = sides_of(placement)[i] == Side::device;
  const double gain = step.cpu_cost - step.device_cost;
  const sinter::Link& link = problem.link;
  PlacementProblem unlimited = problem;
  unlimited.limits.device_pieces = problem.steps.size();
  switch (placement.reasons[i]) {
    case ineligible: return !on_device && !step.eligible;
    case pinned: return step.pin.has_value();
    case demanded: return on_device && problem.everything;
    case cheaper: return on_device ? gain > 0 : gain < 0;
    case tie: return !on_device && gain == 0;
    case with_neighbours: return on_device && gain <= 0;
    case link_too_costly: return !on_device && gain > 0 && link.launch_us + link.transfer(1) > 0;
    case weights_too_large:
      return !on_device && weight_bytes(problem, i, i + 1) > problem.limits.weight_bytes;
    case too_many_pieces: return !on_device && sides_of(place(unlimited))[i] == Side::device;
  }
  return false;
}

}  // namespace

TEST_CASE("placement matches exhaustive search on small random graphs") {
  std::mt19937 random(5);
  std::set<sinter::PlacementReason> reasons;
  int refused = 0;
  for (int trial = 0; trial < 4000; ++trial) {
    CAPTURE(trial);
    PlacementProblem problem = random_problem(random, random() % 10, 2 + (random() % 8));
    problem.everything = random() % 5 == 0;
    if (random() % 2 == 0) problem.limits.weight_bytes = static_cast<double>(2 + (random() % 7));
    if (random() % 2 == 0) problem.limits.device_pieces = random() % 4;
    for (PlacementProblem::Step& step : problem.steps)
      if (random() % 12 == 0) step.pin = random() % 2 == 0 ? Side::cpu : Side::device;

    Slices pieces;
    std::optional<Merit> best;
    exhaust(problem, pieces, best);
    if (!best) {
      ++refused;
      CHECK_THROWS_AS(place(problem), sinter::Error);
      continue;
    }
    const Placement placement = place(problem);
    REQUIRE(merit_of(problem, placement.pieces) == best);
    REQUIRE(placement.cost == std::get<1>(*best));
    REQUIRE(placement.exact);
    for (std::size_t i = 0; i < problem.steps.size(); ++i) REQUIRE(is_true(problem, placement, i));
    reasons.insert(placement.reasons.begin(), placement.reasons.end());
  }
  CHECK(refused > 100);
  CHECK(reasons.size() == 9);
}

TEST_CASE("thousands of steps with hundreds of live values keep the rules, and beat either side alone") {
  std::mt19937 random(7);
  PlacementProblem problem = random_problem(random, 3000, 600);
  problem.link = {2, 1, 1};
  for (PlacementProblem::Step& step : problem.steps) step.eligible = true;
  const Placement free = place(problem);
  CHECK(!free.exact);
  CHECK(merit_of(problem, free.pieces).has_value());
  CHECK(merit_of(problem, free.pieces) < merit_of(problem, {{Side::cpu, 0, 3000}}));
  CHECK(merit_of(problem, free.pieces) < merit_of(problem, {{Side::device, 0, 3000}}));

  // Only one long piece can hold both pins, however bad it looks on the way.
  problem.limits.device_pieces = 1;
  problem.steps[100].pin = problem.steps[2900].pin = Side::device;
  problem.steps[1500].device_cost = 1e6;
  CHECK(merit_of(problem, place(problem).pieces).has_value());
}

TEST_CASE("a value that several device pieces read is copied once") {
  PlacementProblem problem = chain({{6, 0, true}, {0, 0, false}, {6, 0, true}});
  problem.values = {{10}, {0}, {0}, {0, true}};
  problem.steps[2].reads.push_back(0);
  problem.link.us_per_byte = 1;
  CHECK(sides_of(place(problem)) == std::vector{Side::device, Side::cpu, Side::device});
  CHECK(place(problem).cost == 10);
}

TEST_CASE("decimal costs that are equal on paper tie, and the tie stays on the CPU") {
  PlacementProblem problem = chain({{0.4, 0.1, true}, {0.4, 0.1, true}});
  problem.link = {0.4, 0.1, 0};
  CHECK(place(problem).reasons == std::vector{link_too_costly, link_too_costly});
  problem.link.launch_us = 0.399999;
  CHECK(place(problem).reasons == std::vector{cheaper, cheaper});
}

TEST_CASE("a step that ties joins its neighbours, rather than cut their piece") {
  const Placement placement = place(chain({{2, 1, true}, {1, 1, true}, {2, 1, true}}));
  CHECK(placement.pieces.size() == 1);
  CHECK(placement.reasons == std::vector{cheaper, with_neighbours, cheaper});
}

TEST_CASE("a pin that cannot be kept, a bad order or a bad cost is an error") {
  PlacementProblem problem = chain({{1, 1, true, Side::device}, {1, 1, false}, {1, 1, true, Side::device}});
  problem.steps[0].name = "fc1";
  SUBCASE("pieces") {
    problem.limits.device_pieces = 1;
    CHECK_THROWS_WITH(place(problem), "what is pinned to the device needs more pieces than the limit of 1");
  }
  SUBCASE("support") {
    problem.steps[0].eligible = false;
    CHECK_THROWS_WITH(place(problem), "fc1 is pinned to the device, which cannot run it");
  }
  SUBCASE("weights") {
    problem.weight_bytes = {8};
    problem.steps[2].weights = {0};
    problem.limits.weight_bytes = 7;
    CHECK_THROWS_WITH(place(problem), doctest::Contains("step 2 is pinned to the device, but its weights"));
  }
  SUBCASE("order") {
    problem.steps[0].reads = {2};
    CHECK_THROWS_WITH(place(problem), doctest::Contains("step 1 writes a value that an earlier step"));
  }
  SUBCASE("cost") {
    problem.steps[1].cpu_cost = -1;
    CHECK_THROWS_WITH(place(problem), doctest::Contains("negative"));
  }
}
