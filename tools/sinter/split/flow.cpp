#include "split/flow.hpp"

#include <algorithm>

#include "host/text.hpp"
#include "import/structure.hpp"

namespace sinter::tool {

namespace {

using Kind = Flow::Weight::Kind;

double bytes_stored_in(const onnx::Node& node) {
  double bytes = 0;
  for (const onnx::Attribute& attribute : node.attributes) {
    if (attribute.tensor) bytes += attribute.tensor->stored_bytes();
    if (node.op_type == "Constant")
      bytes += static_cast<double>((4 * attribute.reals.size()) + (8 * attribute.integers.size()));
    if (!attribute.graph) continue;
    for (const onnx::StoredTensor& tensor : attribute.graph->initializers) bytes += tensor.stored_bytes();
    for (const onnx::Node& nested : attribute.graph->nodes) bytes += bytes_stored_in(nested);
  }
  return bytes;
}

class FlowBuilder {
 public:
  explicit FlowBuilder(Flow& flow) : flow_(&flow), graph_(&flow.model->graph) {}

  void build() {
    const std::vector<std::string> outputs = output_names(*graph_);
    if (outputs.empty()) problems_.add("the graph has no outputs", "the model");
    const std::vector<const onnx::Node*> order = running_order(graph_->nodes, outputs, problems_);
    problems_.raise();
    for (const onnx::Function& function : flow_->model->functions) {
      double bytes = 0;
      for (const onnx::Node& node : function.nodes) bytes += bytes_stored_in(node);
      flow_->weights.push_back({Kind::nested, 0, function.signature.op_type, bytes});
    }
    for (std::size_t i = 0; i < graph_->initializers.size(); ++i)
      add_weight(
          {Kind::initializer, i, graph_->initializers[i].name, graph_->initializers[i].stored_bytes()});
    for (const onnx::ValueInfo& input : graph_->inputs) add_value({input.name});
    for (const onnx::Node* node : order) add_node(*node);
    for (const std::string& name : outputs) read(name, flow_->outputs, "the model's outputs");
    for (const std::size_t value : flow_->outputs.reads) flow_->values[value].is_output = true;
    problems_.raise();
  }

 private:
  struct Meaning {
    bool is_weight;
    std::size_t index;
  };

  void define(const std::string& name, Meaning meaning) {
    if (!names_.emplace(name, meaning).second)
      problems_.add("the value " + quote(name) + " is defined twice", "the graph");
  }

  void add_weight(const Flow::Weight& weight) {
    define(weight.name, {true, flow_->weights.size()});
    flow_->weights.push_back(weight);
  }

  void add_value(const Flow::Value& value) {
    define(value.name, {false, flow_->values.size()});
    flow_->values.push_back(value);
  }

  void read(const std::string& name, Flow::Step& step, const std::string& where) {
    const auto found = names_.find(name);
    if (found == names_.end()) return problems_.add("nothing defines the value " + quote(name), where);
    const auto [is_weight, index] = found->second;
    if (!is_weight) return step.reads.push_back(index);
    if (const std::optional<std::size_t> source = flow_->weights[index].source)
      step.weights.push_back(*source);
    step.weights.push_back(index);
  }

  void add_node(const onnx::Node& node) {
    Flow::Step step{&node};
    std::set<std::string> unread = names_read_by(node);
    unread.erase("");
    const std::string where = describe(node);
    for (const std::string& name : node.inputs)
      if (unread.erase(name) != 0) read(name, step, where);
    for (const std::string& captured : unread) read(captured, step, where);

    const double stored = bytes_stored_in(node);
    const auto index = static_cast<std::size_t>(&node - graph_->nodes.data());
    if (node.domain.empty() && node.outputs.size() == 1) {
      if (node.op_type == "Constant") return add_weight({Kind::node, index, node.outputs[0], stored});
      // Exporters name each further use of a shared weight with an Identity.
      if (node.op_type == "Identity" && step.reads.empty() && step.weights.size() == 1)
        return add_weight({Kind::node, index, node.outputs[0], 0, step.weights[0]});
    }
    if (stored > 0) {
      step.weights.push_back(flow_->weights.size());
      flow_->weights.push_back({Kind::nested, index, where, stored});
    }
    std::set<std::size_t> functions;
    flow_->functions.add_needed(node, functions);
    for (const std::size_t function : functions)
      if (flow_->weights[function].bytes > 0) step.weights.push_back(function);
    for (const std::string& name : node.outputs) {
      if (name.empty()) continue;
      step.writes.push_back(flow_->values.size());
      add_value({name, flow_->steps.size()});
    }
    flow_->steps.push_back(std::move(step));
  }

  Flow* flow_;
  const onnx::Graph* graph_;
  Problems problems_;
  std::map<std::string, Meaning> names_;
};

}  // namespace

Functions::Functions(const onnx::Model& model) : model_(&model) {
  for (std::size_t i = 0; i < model.functions.size(); ++i) {
    const onnx::Node& head = model.functions[i].signature;
    indices_.emplace(std::tuple(head.op_type, head.domain, head.overload), i);
  }
}

std::optional<std::size_t> Functions::called_by(const onnx::Node& node) const {
  const auto found = indices_.find({node.op_type, node.domain, node.overload});
  return found == indices_.end() ? std::nullopt : std::optional(found->second);
}

void Functions::add_needed(const onnx::Node& node, std::set<std::size_t>& needed) const {
  for (std::vector pending{&node}; !pending.empty();) {
    const onnx::Node& next = *pending.back();
    pending.pop_back();
    for (const onnx::Attribute& attribute : next.attributes)
      if (attribute.graph)
        for (const onnx::Node& nested : attribute.graph->nodes) pending.push_back(&nested);
    if (const std::optional<std::size_t> function = called_by(next);
        function && needed.insert(*function).second)
      for (const onnx::Node& nested : model_->functions[*function].nodes) pending.push_back(&nested);
  }
}

Flow::Flow(const onnx::Model& source) : model(&source), functions(source) { FlowBuilder(*this).build(); }

}  // namespace sinter::tool
