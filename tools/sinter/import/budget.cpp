#include "import/budget.hpp"

#include <cmath>

#include <sinter/backend/reference/evaluate.hpp>
#include <sinter/ops/matmul.hpp>
#include <sinter/ops/window.hpp>

namespace sinter::tool {

namespace {

/// An empty axis counts as one, since loops still run over the others.
double elements_in(const Shape& shape) {
  double elements = 1;
  for (const Extent extent : shape) elements *= static_cast<double>(larger(extent, 1));
  return elements;
}

double operations_for_each_element(const Node& node, Nodes graph) {
  const auto operand = [&](int i) { return graph[static_cast<std::size_t>(node.operands[i])].type.shape; };
  switch (node.kind) {
    case OpKind::matmul: return elements_in({operand(0)[node.as<ops::MatMul>().inner_axis(0)]});
    case OpKind::conv: return elements_in(operand(1).range(1, 4));
    case OpKind::pool: return elements_in({node.as<ops::MaxPool>().taps[0], node.as<ops::MaxPool>().taps[1]});
    default: return 1;
  }
}

constexpr double bytes_in_part = 64;

using tool::parts_in;
double parts_in(const std::string& text) { return 1 + (static_cast<double>(text.size()) / bytes_in_part); }
double parts_in(const onnx::ValueInfo& value) { return parts_in(value.name); }

double parts_in(const onnx::StoredTensor& tensor) {
  double parts = parts_in(tensor.name) + static_cast<double>(tensor.dims.size());
  for (const auto& [key, value] : tensor.external) parts += parts_in(key) + parts_in(value);
  return parts;
}

template <class T>
double parts_in_all(const std::vector<T>& items) {
  double parts = 0;
  for (const T& item : items) parts += parts_in(item);
  return parts;
}

}  // namespace

void Allowance::spend(double amount) {
  spent_ += amount;
  if (spent_ <= std::ldexp(1.0, log2_of_limit_)) return;
  std::string text = excess_;
  throw PastLimit(text.replace(text.find('$'), 1, "2^" + std::to_string(log2_of_limit_)) +
                  ", which is the limit");
}

bool Allowance::can_spare(double amount) const { return spent_ + amount <= std::ldexp(0.5, log2_of_limit_); }

FoldingCost folding_cost(const OpInfo& op, const Attributes& attributes, const Types& operands) {
  reference::DynamicGraph built(op.kind == OpKind::composite ? max_expansion : 2 * max_operands);
  NodeIds ids;
  for (const TensorType& type : operands) ids.push(built.input(type).id);
  built.graph().add(&op, attributes, ids);
  FoldingCost cost;
  for (const Node& node : built.view()) {
    const double elements = elements_in(node.type.shape);
    if (!node.is<ops::Input>()) cost.elements += elements;
    cost.operations += elements * operations_for_each_element(node, built.view());
  }
  return cost;
}

double parts_in(const onnx::Attribute& attribute) {
  const std::size_t bytes =
      (attribute.integers.size() * sizeof(Extent)) + (attribute.reals.size() * sizeof(float));
  double parts = parts_in(attribute.name) + parts_in(attribute.reference) + parts_in_all(attribute.texts) +
                 (static_cast<double>(bytes) / bytes_in_part);
  if (attribute.tensor) parts += parts_in(*attribute.tensor);
  if (const auto& graph = attribute.graph)
    parts += parts_in_all(graph->nodes) + parts_in_all(graph->initializers) + parts_in_all(graph->inputs) +
             parts_in_all(graph->outputs);
  return parts;
}

double parts_in(const onnx::Node& node) {
  return parts_in(node.name) + parts_in(node.op_type) + parts_in(node.domain) + parts_in(node.overload) +
         parts_in_all(node.inputs) + parts_in_all(node.outputs) + parts_in_all(node.attributes);
}

}  // namespace sinter::tool
