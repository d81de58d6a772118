#include "import/stored_tensors.hpp"

#include <algorithm>

#include "host/text.hpp"

namespace sinter::tool {

namespace {

template <class T>
onnx::StoredTensor list_tensor(const std::vector<T>& values, onnx::DataType type, bool is_scalar) {
  onnx::StoredTensor tensor;
  tensor.data_type = type;
  if (!is_scalar) tensor.dims = {std::ssize(values)};
  const auto* first = reinterpret_cast<const char*>(values.data());
  tensor.bytes = std::make_shared<const std::string>(first, first + (values.size() * sizeof(T)));
  return tensor;
}

}  // namespace

onnx::StoredTensor tensor_of_constant(const onnx::Node& node) {
  require(node.attributes.size() == 1 && node.outputs.size() == 1, "expected one attribute and one output");
  const onnx::Attribute& value = node.attributes[0];
  if (value.tensor) return *value.tensor;
  const bool is_scalar = !value.name.ends_with('s');
  return value.name.starts_with("value_float")
             ? list_tensor(value.reals, onnx::DataType::float32, is_scalar)
             : list_tensor(value.integers, onnx::DataType::int64, is_scalar);
}

StoredTensors::StoredTensors(const onnx::Model& model, const Pins& pins)
    : pins_(&pins), loader_(model.folder) {
  add_readers(model.graph.nodes, readers_);
  for (const onnx::Function& function : model.functions) add_readers(function.nodes, readers_);
  for (const onnx::ValueInfo& output : model.graph.outputs) readers_[output.name].insert("output");
}

bool StoredTensors::read_only_by(const std::string& name, const std::set<std::string>& ops) {
  return std::ranges::includes(ops, readers_[name]);
}

/// Floats are weights, but for single numbers that training is unlikely to have touched.
bool StoredTensors::is_learned(const std::string& name, const TensorType& type) {
  if (pins_->weights.contains(name)) return true;
  if (type.element != Element::f32) return false;
  if (type.shape.size() != 1 || names_a_parameter(name)) return true;
  return type.shape.rank > 0 &&
         !read_only_by(name, {"Clip", "Div", "Expand", "Mul", "Pad", "Pow", "Sqrt", "Where"});
}

Term StoredTensors::load(const onnx::StoredTensor& tensor, const std::string& name, TermList& terms,
                         bool any_type) {
  // Widening is sound only where no arithmetic is done in the stored type.
  require(onnx::element_for(tensor.data_type) || read_only_by(name, {"Cast"}) || any_type,
          "unsupported type " + name_of(tensor.data_type) + " (supported: float32, int32, int64, bool)");
  const Array& array = loader_.load(tensor);
  const bool is_quantized = !onnx::element_for(tensor.data_type) && array.type.shape.size() > 1;
  const Term term = terms.stored(
      array, is_quantized || is_learned(name, array.type) ? Origin::weights : Origin::architecture);
  term->name = name;
  term->variable = plain_name(name);
  loaded_.insert(name);
  return term;
}

}  // namespace sinter::tool
