#include "split/pieces.hpp"

#include <algorithm>
#include <exception>
#include <tuple>

#include <sinter/partition/placement.hpp>

#include "split/orders.hpp"

namespace sinter::tool {

namespace {

struct Attempt {
  Indices order;
  Placement placement;

  std::ptrdiff_t on_cpu() const { return std::ranges::count(sides_of(placement), Side::cpu); }
};

/// As `place` ranks them. Costs that were summed in another order may differ by rounding.
bool is_better(const Attempt& a, const Attempt& b, bool everything) {
  if (everything && a.on_cpu() != b.on_cpu()) return a.on_cpu() < b.on_cpu();
  const double saved = b.placement.cost - a.placement.cost;
  if (std::abs(saved) > 1e-11 * b.placement.cost) return saved > 0;
  return std::pair(a.placement.pieces.size(), -a.on_cpu()) <
         std::pair(b.placement.pieces.size(), -b.on_cpu());
}

Attempt best_attempt(const Flow& flow, const PlacementProblem& problem) {
  std::optional<Attempt> best;
  std::exception_ptr refusal;
  PlacementProblem reordered = problem;
  for (const Indices& order : candidate_orders(flow, problem)) {
    for (std::size_t i = 0; i < order.size(); ++i) reordered.steps[i] = problem.steps[order[i]];
    try {
      Attempt attempt{order, place(reordered)};
      if (!best || is_better(attempt, *best, problem.everything)) best = std::move(attempt);
    } catch (const Error&) {
      refusal = std::current_exception();  // Another order may keep the pins in fewer pieces.
    }
  }
  if (!best) std::rethrow_exception(refusal);
  return std::move(*best);
}

std::vector<Piece> fill_pieces(const Flow& flow, const Attempt& attempt, double cpu_weight_limit) {
  std::vector<Piece> pieces;
  for (const auto& [side, first, end] : attempt.placement.pieces) {
    double held = 0;
    for (std::size_t i = first; i < end; ++i) {
      const Flow::Step& step = flow.steps[attempt.order[i]];
      double own = 0;
      double added = 0;
      for (const std::size_t weight : std::set(step.weights.begin(), step.weights.end())) {
        own += flow.weights[weight].bytes;
        if (i > first && !pieces.back().weights.contains(weight)) added += flow.weights[weight].bytes;
      }
      held += added;
      if (i == first || (side == Side::cpu && added > 0 && held > added && held > cpu_weight_limit)) {
        pieces.push_back({"", side});
        held = own;
      }
      pieces.back().steps.push_back(attempt.order[i]);
      pieces.back().reasons.push_back(attempt.placement.reasons[i]);
      pieces.back().weights.insert(step.weights.begin(), step.weights.end());
    }
  }
  if (pieces.empty()) pieces.emplace_back();
  return pieces;
}

void connect(const Flow& flow, std::vector<Piece>& pieces) {
  Indices piece_of(flow.steps.size());
  for (std::size_t i = 0; i < pieces.size(); ++i)
    for (const std::size_t step : pieces[i].steps) piece_of[step] = i;
  Indices last_entered(flow.values.size(), pieces.size());
  const auto enter = [&](std::size_t value, std::size_t piece) {
    if (std::exchange(last_entered[value], piece) != piece)
      pieces[piece].inputs.push_back(flow.values[value].name);
  };
  for (std::size_t i = 0; i < pieces.size(); ++i)
    for (const std::size_t step : pieces[i].steps)
      for (const std::size_t value : flow.steps[step].reads)
        if (const std::optional<std::size_t> maker = flow.values[value].maker;
            !maker || piece_of[*maker] != i)
          enter(value, i);

  // An output that no step makes, being an input or a weight, passes through the last piece.
  std::set<std::string> listed;
  for (const onnx::ValueInfo& output : flow.model->graph.outputs) listed.insert(output.name);
  for (std::size_t value = 0; value < flow.values.size(); ++value) {
    const auto& [name, maker, is_output] = flow.values[value];
    if (!maker && is_output) enter(value, pieces.size() - 1);
    if (is_output || (maker && last_entered[value] < pieces.size()))
      pieces[maker ? piece_of[*maker] : pieces.size() - 1].outputs.push_back(name);
  }
  for (const std::size_t weight : flow.outputs.weights) {
    pieces.back().weights.insert(weight);
    if (listed.erase(flow.weights[weight].name) != 0)
      pieces.back().outputs.push_back(flow.weights[weight].name);
  }

  // The model's own ports come first and keep their order, so that a whole model in one piece is unchanged.
  const auto sort_ports = [&](const std::vector<onnx::ValueInfo>& own,
                              std::vector<std::string> Piece::* ports) {
    std::map<std::string_view, std::size_t> places;
    for (const onnx::ValueInfo& port : own) places.emplace(port.name, places.size());
    for (Piece& piece : pieces) {
      std::multimap<std::size_t, std::string> sorted;
      for (const std::string& name : piece.*ports)
        sorted.emplace(places.contains(name) ? places.at(name) : own.size(), name);
      (piece.*ports).clear();
      for (const auto& [place, name] : sorted) (piece.*ports).push_back(name);
    }
  };
  sort_ports(flow.model->graph.inputs, &Piece::inputs);
  sort_ports(flow.model->graph.outputs, &Piece::outputs);
}

}  // namespace

Cutting cut(const Flow& flow, const PlacementProblem& problem, bool bound_cpu) {
  const Attempt attempt = best_attempt(flow, problem);
  std::vector<Piece> pieces =
      fill_pieces(flow, attempt, (bound_cpu ? problem.limits : PieceLimits{}).weight_bytes);
  // Outputs that are weights go to the last piece, and must not take a device piece past its limit.
  if (!flow.outputs.weights.empty() && pieces.back().side == Side::device) pieces.emplace_back();
  placing::PerSide<int> counts;
  for (Piece& piece : pieces)
    piece.name = device_name(piece.side) + ("subgraph" + std::to_string(counts[piece.side]++));
  connect(flow, pieces);
  return {std::move(pieces), attempt.placement.exact};
}

}  // namespace sinter::tool
