#include "split/value_types.hpp"

#include <algorithm>
#include <cmath>

#include "host/text.hpp"
#include "import/importer.hpp"
#include "split/op_types.hpp"

namespace sinter::tool {

namespace {

using onnx::DataType;
using Dimensions = std::vector<onnx::Dimension>;

DataType data_type_of(Element element) {
  for (const DataType type : {DataType::int32, DataType::int64, DataType::boolean})
    if (onnx::element_for(type) == element) return type;
  return DataType::float32;
}

/// Shapes do not depend on element types, so one that the importer lacks can be traced as a wider one.
Element stand_in_for(DataType type) { return onnx::widened_element_for(type).value_or(Element::f32); }

/// The inputs with their pinned shapes, which also fix their named dimensions in the other inputs.
std::vector<onnx::ValueInfo> pinned_inputs(std::vector<onnx::ValueInfo> inputs, const Pins& pins) {
  std::map<std::string, onnx::Dimension> named;
  for (onnx::ValueInfo& input : inputs) {
    if (!pins.shapes.contains(input.name)) continue;
    const Dimensions& pinned = pins.shapes.at(input.name);
    if (input.shape && !bind_names(*input.shape, pinned, named))
      throw Error("--shape: " + text_of(pinned) + " does not fit the declared " + text_of(*input.shape) +
                  " of the input " + quote(input.name));
    input.shape = pinned;
  }
  for (onnx::ValueInfo& input : inputs)
    if (input.shape && !pins.shapes.contains(input.name))
      for (onnx::Dimension& dimension : *input.shape)
        if (named.contains(dimension.symbol)) dimension = named.at(dimension.symbol);
  return inputs;
}

class Inference {
 public:
  Inference(const onnx::Model& model, const Pins& pins) : original_(&model), widened_(model) {
    for (const auto* infos : {&model.graph.value_infos, &model.graph.outputs})
      for (const onnx::ValueInfo& info : *infos)
        if (has_type(info)) declared_[info.name] = &info;
    for (const onnx::StoredTensor& tensor : model.graph.initializers) {
      Dimensions shape;
      for (const Extent extent : tensor.dims) shape.push_back({extent, ""});
      types_[tensor.name] = {tensor.name, tensor.data_type, "", shape};
      if (tensor.is_sparse) types_[tensor.name].shape.reset();
    }
    widened_.graph.inputs = pinned_inputs(model.graph.inputs, pins);
    for (onnx::ValueInfo& input : widened_.graph.inputs) {
      types_[input.name] = input;
      input.data_type = data_type_of(stand_in_for(input.data_type));
    }
    for (onnx::Node& node : widened_.graph.nodes)
      for (onnx::Attribute& attribute : node.attributes)
        if (node.op_type == "Cast" && attribute.name == "to")
          for (Extent& to : attribute.integers)
            to = static_cast<Extent>(data_type_of(stand_in_for(static_cast<DataType>(to))));
  }

  ValueTypes run() && {
    trace(widened_, {}, [&](const onnx::Node& node, const Terms& inputs, Terms& outputs, TermList& terms) {
      visit(original_->graph.nodes[static_cast<std::size_t>(&node - widened_.graph.nodes.data())], inputs,
            outputs, terms);
    });
    for (const onnx::ValueInfo& output : original_->graph.outputs) keep_names(output);
    return std::move(types_);
  }

 private:
  /// An output's dimension that no input names keeps the name that the model gives it.
  void keep_names(const onnx::ValueInfo& output) {
    std::optional<Dimensions>& shape = types_[output.name].shape;
    if (!shape || !output.shape || shape->size() != output.shape->size()) return;
    for (std::size_t axis = 0; axis < shape->size(); ++axis)
      if (onnx::Dimension& own = (*shape)[axis]; !own.extent && own.symbol.empty())
        own.symbol = (*output.shape)[axis].symbol;
  }

  void visit(const onnx::Node& node, const Terms& input_terms, Terms& outputs, TermList& terms) {
    std::vector<onnx::ValueInfo> inputs;
    bool widened = false;
    for (std::size_t i = 0; i < node.inputs.size(); ++i) {
      const onnx::ValueInfo& input = inputs.emplace_back(types_[node.inputs[i]]);
      widened = widened || (!node.inputs[i].empty() && !onnx::element_for(input.data_type));
      if (input_terms[i] && input_terms[i]->is_input()) learn_names(input, input_terms[i].shape());
    }
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      const std::string& name = node.outputs[i];
      if (name.empty()) continue;
      onnx::ValueInfo type = output_type(node, inputs, i);
      if (declared_.contains(name)) type = merged(*declared_.at(name), type);
      if (outputs[i]) {
        // A declared shape is often left over from before the inputs were resized.
        type.shape = dimensions(outputs[i].shape());
        if (!has_type(type) && !widened) type.data_type = data_type_of(outputs[i].element());
      } else {
        outputs[i] = stand_in(type, terms);
      }
      type.name = name;
      types_[name] = type;
    }
  }

  static onnx::ValueInfo merged(onnx::ValueInfo declared, const onnx::ValueInfo& derived) {
    if (!declared.container.empty() || !derived.shape) return declared;
    if (!declared.shape || declared.shape->size() != derived.shape->size()) declared.shape = derived.shape;
    for (std::size_t axis = 0; axis < derived.shape->size(); ++axis) {
      const onnx::Dimension& known = (*derived.shape)[axis];
      if (known.extent || !known.symbol.empty()) (*declared.shape)[axis] = known;
    }
    return declared;
  }

  void learn_names(const onnx::ValueInfo& input, const Shape& shape) {
    if (!input.shape || std::ssize(*input.shape) != shape.rank) return;
    for (int axis = 0; axis < shape.rank; ++axis) {
      const std::string& symbol = (*input.shape)[static_cast<std::size_t>(axis)].symbol;
      if (!is_dynamic(shape[axis]) || symbol.empty() || symbol == "?") continue;
      names_.emplace(shape[axis], symbol);
      extents_.emplace(symbol, shape[axis]);
    }
  }

  Dimensions dimensions(const Shape& shape) const {
    Dimensions result = dimensions_of(shape);
    for (int axis = 0; axis < shape.rank; ++axis)
      if (is_dynamic(shape[axis]))
        result[static_cast<std::size_t>(axis)] = {{},
                                                  names_.contains(shape[axis]) ? names_.at(shape[axis]) : ""};
    return result;
  }

  /// A term of this shape, so that the importer can go on with the nodes that read it.
  Term stand_in(const onnx::ValueInfo& type, TermList& terms) const {
    if (!type.shape || !type.container.empty()) return {};
    try {
      std::vector<Extent> extents;
      for (const onnx::Dimension& dimension : *type.shape) {
        if (dimension.extent) {
          extents.push_back(checked_shape({*dimension.extent})[0]);
        } else {
          const auto named = extents_.find(dimension.symbol);
          extents.push_back(named != extents_.end() ? named->second
                                                    : terms.add_symbol(std::to_string(terms.size())).extent);
        }
      }
      return terms.input("", {stand_in_for(type.data_type), shape_from(extents)});
    } catch (const Error&) {
      return {};  // It has more axes, elements or symbols than the importer can hold.
    }
  }

  const onnx::Model* original_;
  onnx::Model widened_;
  std::map<std::string, const onnx::ValueInfo*> declared_;
  ValueTypes types_;
  std::map<Extent, std::string> names_;  ///< Of the dynamic extents that the file names.
  std::map<std::string, Extent> extents_;
};

}  // namespace

ValueTypes infer_types(const onnx::Model& model, const Pins& pins) { return Inference(model, pins).run(); }

std::optional<double> bytes_of(const onnx::ValueInfo& info) {
  auto bits = static_cast<double>(onnx::stored_bits(info.data_type));
  if (!info.shape || !info.container.empty() || bits == 0) return std::nullopt;
  for (const onnx::Dimension& dimension : *info.shape) {
    if (!dimension.extent) return std::nullopt;
    bits *= static_cast<double>(*dimension.extent);
  }
  return bits < 0x1p53 ? std::optional(std::ceil(bits / 8)) : std::nullopt;
}

}  // namespace sinter::tool
