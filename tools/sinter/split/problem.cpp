#include "split/problem.hpp"

#include <algorithm>

#include <sinter/partition/op_names.hpp>

#include "host/text.hpp"

namespace sinter::tool {

namespace {

/// Sinter's name for a node's op, or else ONNX's.
std::string sinter_name(const onnx::Node& node) {
  const detail::OpNames* names = detail::find_op_names(node.op_type);
  return names == nullptr || names->sinter.empty() ? node.op_type : std::string(names->sinter);
}

/// One of a config's lists of ops.
class OpList {
 public:
  OpList(const Flow& flow, const std::vector<std::string>& names)
      : flow_(&flow), names_(names.begin(), names.end()) {}

  /// Its op is listed, or it calls a function that has only listed ops; and so it is in its nested graphs.
  bool covers(const onnx::Node& node, int depth = 0) {
    for (const onnx::Attribute& attribute : node.attributes)
      if (attribute.graph && !covers(attribute.graph->nodes, depth)) return false;
    if (node.op_type == "Constant" || names_.contains(node.op_type) || names_.contains(sinter_name(node)))
      return true;
    constexpr int deepest_call = 64;
    const std::optional<std::size_t> function = flow_->functions.called_by(node);
    if (!function || depth > deepest_call) return false;
    const auto [entry, is_new] = functions_.try_emplace(*function, false);
    if (is_new) entry->second = covers(flow_->model->functions[*function].nodes, depth);
    return entry->second;
  }

 private:
  bool covers(const std::vector<onnx::Node>& nodes, int depth) {
    return std::ranges::all_of(nodes, [&](const onnx::Node& node) { return covers(node, depth + 1); });
  }

  const Flow* flow_;
  std::set<std::string> names_;
  std::map<std::size_t, bool> functions_;
};

/// A pin on a node, one of its outputs or one of its weights overrides one on its op type.
void add_pins(const Flow& flow, const std::vector<Pin>& pins, PlacementProblem& problem) {
  std::map<std::string, Side> sides;
  for (const Pin& pin : pins) sides[pin.op] = pin.side;
  std::map<std::string, Side> unused = sides;
  for (std::size_t i = 0; i < flow.steps.size(); ++i) {
    const onnx::Node& node = *flow.steps[i].node;
    std::vector<std::string> own = node.outputs;
    own.push_back(node.name);
    for (const std::size_t weight : flow.steps[i].weights) own.push_back(flow.weights[weight].name);
    for (const std::vector<std::string>& names : {{sinter_name(node)}, {node.op_type}, own}) {
      std::optional<Side> side;
      for (const std::string& name : names) {
        if (!sides.contains(name)) continue;
        require(!side || side == sides.at(name), describe(node) + " is pinned to both sides");
        problem.steps[i].pin = side = sides.at(name);
        unused.erase(name);
      }
    }
  }
  if (!unused.empty())
    throw Error("the pin " + quote(unused.begin()->first) +
                " names no node, output, weight or op type of the model");
}

/// Counts unknown extents as seeded input would have them.
class Estimates {
 public:
  Estimates(const ValueTypes& types, const Sizes& sizes) : types_(&types), sizes_(&sizes) {}

  double bytes(const std::string& name) const {
    const auto found = types_->find(name);
    const Extent bits = found == types_->end() ? 0 : onnx::stored_bits(found->second.data_type);
    return elements(name) * static_cast<double>(bits) / 8;
  }

  Work work(const onnx::Node& node) const {
    Work work;
    for (const auto* names : {&node.inputs, &node.outputs})
      for (const std::string& name : *names) {
        work.bytes += bytes(name);
        work.operations = std::max(work.operations, elements(name));
      }
    if (node.inputs.size() < 2 || node.outputs.empty()) return work;
    const std::string& op = node.op_type;
    const std::string& second = node.inputs[op.starts_with("QLinear") && node.inputs.size() > 3 ? 3 : 1];
    const double per_filter = elements(second) / std::max(1.0, extents(second).front());
    const double results = elements(node.outputs[0]);
    if (detail::has_word("Conv ConvInteger QLinearConv", op)) work.operations = 2 * results * per_filter;
    if (op == "ConvTranspose") work.operations = 2 * elements(node.inputs[0]) * per_filter;
    if (op == "Gemm") work.operations = 2 * elements(second) * extents(node.outputs[0]).front();
    if (detail::has_word("MatMul MatMulInteger QLinearMatMul", op))
      work.operations = 2 * results * extents(node.inputs[0]).back();
    if (op == "Attention")
      work.operations = 4 * results * extents(second).rbegin()[extents(second).size() > 1 ? 1 : 0];
    if (detail::has_word("GRU LSTM RNN", op) && node.inputs.size() > 2)
      work.operations = 2 * (elements(second) + elements(node.inputs[2])) * elements(node.inputs[0]) /
                        std::max(1.0, extents(node.inputs[0]).back());
    return work;
  }

 private:
  /// Never empty.
  std::vector<double> extents(const std::string& name) const {
    std::vector<double> result;
    if (const auto found = types_->find(name); found != types_->end())
      for (const onnx::Dimension& dimension : found->second.shape.value_or(std::vector<onnx::Dimension>())) {
        const Extent guess =
            sizes_->contains(dimension.symbol) ? sizes_->at(dimension.symbol) : guessed_extent(result.size());
        result.push_back(static_cast<double>(dimension.extent.value_or(guess)));
      }
    return result.empty() ? std::vector{1.0} : result;
  }

  double elements(const std::string& name) const {
    double count = 1;
    for (const double extent : extents(name)) count *= extent;
    return count;
  }

  const ValueTypes* types_;
  const Sizes* sizes_;
};

OpCost cost_of(const onnx::Node& node, const PartitionConfig& config, const Estimates& estimates) {
  for (const std::string& name : {node.op_type, sinter_name(node)})
    if (config.op_costs.contains(name)) return config.op_costs.at(name);
  if (!config.op_costs.empty() || (!config.cpu_rates && !config.device_rates)) return {};
  if (!config.cpu_rates || !config.device_rates)
    throw Error(R"(to split by rates, the config needs both "cpu_rates" and "device_rates")");
  const Work work = estimates.work(node);
  return {config.cpu_rates->microseconds(work), config.device_rates->microseconds(work)};
}

}  // namespace

PlacementProblem placement_problem(const Flow& flow, const ValueTypes& types, const PartitionConfig& config,
                                   const Sizes& sizes) {
  PlacementProblem problem{{}, {}, {}, config.link.value_or(Link{}), config.limits, config.everything};
  const Estimates estimates(types, sizes);
  OpList device_ops(flow, config.device_ops.value_or(std::vector<std::string>()));
  for (const Flow::Value& value : flow.values)
    problem.values.push_back({estimates.bytes(value.name), value.is_output});
  for (const Flow::Weight& weight : flow.weights) problem.weight_bytes.push_back(weight.bytes);
  for (const Flow::Step& step : flow.steps) {
    const OpCost cost = cost_of(*step.node, config, estimates);
    problem.steps.push_back({cost.cpu, cost.device, !config.device_ops || device_ops.covers(*step.node),
                             std::nullopt, step.reads, step.writes, step.weights, describe(*step.node)});
  }
  add_pins(flow, config.pins, problem);
  return problem;
}

std::set<std::string> unlisted_ops(const Flow& flow, const PartitionConfig& config) {
  if (!config.cpu_ops || !config.device_ops) return {};
  std::vector<std::string> both = *config.device_ops;
  both.insert(both.end(), config.cpu_ops->begin(), config.cpu_ops->end());
  OpList listed(flow, both);
  std::set<std::string> unlisted;
  for (const Flow::Step& step : flow.steps)
    if (!listed.covers(*step.node)) unlisted.insert(step.node->op_type);
  return unlisted;
}

}  // namespace sinter::tool
