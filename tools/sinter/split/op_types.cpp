#include "split/op_types.hpp"

#include <algorithm>

#include <sinter/partition/op_names.hpp>

namespace sinter::tool {

namespace {

using detail::has_word;
using onnx::DataType;
using Dimensions = std::vector<onnx::Dimension>;

constexpr std::string_view keep_shape =
    "Abs Acos Acosh Asin Asinh Atan Atanh BatchNormalization Bernoulli BitwiseNot Cast CastLike Ceil Celu "
    "Clip Cos Cosh CumProd CumSum DequantizeLinear Dropout DynamicQuantizeLinear Elu Erf Exp EyeLike "
    "Floor Gelu GroupNormalization HardSigmoid HardSwish Hardmax Identity InstanceNormalization IsInf "
    "IsNaN LRN LayerNormalization LeakyRelu Log LogSoftmax LpNormalization MeanVarianceNormalization Mish "
    "Neg Not PRelu QuantizeLinear RMSNormalization RandomNormalLike RandomUniformLike Reciprocal Relu "
    "ReverseSequence Round Scatter ScatterElements ScatterND Selu Shrink Sigmoid Sign Sin Sinh Softmax "
    "Softplus Softsign Sqrt Swish Tan Tanh TensorScatter ThresholdedRelu Trilu";
constexpr std::string_view keep_rank =
    "AveragePool CenterCropPad Concat Conv ConvInteger ConvTranspose DeformConv DepthToSpace GatherElements "
    "GlobalAveragePool GlobalLpPool GlobalMaxPool GridSample LpPool MaxPool MaxRoiPool MaxUnpool Pad "
    "QLinearConv Resize RoiAlign Slice SpaceToDepth Split Tile TopK Transpose Upsample";
constexpr std::string_view broadcasting =
    "Add And BitShift BitwiseAnd BitwiseOr BitwiseXor Div Equal Greater GreaterOrEqual Less LessOrEqual Max "
    "Mean Min Mod Mul Or Pow Sub Sum Where Xor";
constexpr std::string_view windows = "BlackmanWindow HammingWindow HannWindow";
constexpr std::string_view products = "MatMul MatMulInteger QLinearMatMul";

class Rules {
 public:
  Rules(const onnx::Node& node, const std::vector<onnx::ValueInfo>& inputs, std::size_t output)
      : node_(&node), inputs_(&inputs), output_(output) {}

  DataType element() const {
    if (is("If")) return nested("then_branch", output_).data_type;
    if (is("Loop")) return nested("body", output_ + 1).data_type;
    if (is("Scan")) return nested("body", output_).data_type;
    if (is("And Equal Greater GreaterOrEqual IsInf IsNaN Less LessOrEqual Not Or Xor"))
      return DataType::boolean;
    if (is("ArgMax ArgMin NonMaxSuppression NonZero Shape Size")) return DataType::int64;
    if (is("MaxPool TopK Unique") && output_ > 0) return DataType::int64;
    if (is("Dropout") && output_ > 0) return DataType::boolean;
    if (is("LayerNormalization") && output_ > 0) return named("stash_type", DataType::float32);
    if (is("ConvInteger MatMulInteger")) return DataType::int32;
    if (is("Cast")) return named("to", DataType::undefined);
    if (is("CastLike RMSNormalization Where")) return input(1).data_type;
    if (is("OneHot")) return input(2).data_type;
    if (is("QLinearConv QLinearMatMul")) return input(7).data_type;
    if (is("DynamicQuantizeLinear")) return output_ == 1 ? DataType::float32 : DataType::uint8;
    if (is("DequantizeLinear")) return named("output_dtype", input(1).data_type);
    if (is("QuantizeLinear")) return given(2) ? input(2).data_type : named("output_dtype", DataType::uint8);
    if (is("RandomNormal RandomUniform")) return named("dtype", DataType::float32);
    if (is(windows) || is("MelWeightMatrix")) return named("output_datatype", DataType::float32);
    if (is("Constant ConstantOfShape")) return stored_element();
    const bool as_first = is_known_op(node_->op_type) || is(keep_shape) || is(keep_rank) ||
                          is(broadcasting) || is("AffineGrid Col2Im Compress DFT Det Einsum STFT Unique");
    return as_first ? named("dtype", input(0).data_type) : DataType::undefined;
  }

  std::optional<Dimensions> shape() const {
    if (is("DynamicQuantizeLinear") && output_ > 0) return Dimensions();
    if (is(keep_shape) && (output_ == 0 || is("Dropout"))) return input(0).shape;
    if (is(broadcasting)) return broadcast();
    constexpr Extent most_axes = 64;
    const Extent axes = rank();
    return axes < 0 || axes > most_axes ? std::nullopt
                                        : std::optional(Dimensions(static_cast<std::size_t>(axes)));
  }

 private:
  static constexpr Extent unknown = -1000;  ///< It stays negative when ranks are added to it.

  bool is(std::string_view ops) const { return has_word(ops, node_->op_type); }
  bool given(std::size_t i) const { return i < node_->inputs.size() && !node_->inputs[i].empty(); }
  onnx::ValueInfo input(std::size_t i) const { return given(i) ? (*inputs_)[i] : onnx::ValueInfo(); }
  static Extent rank_of(const onnx::ValueInfo& info) {
    return info.shape ? std::ssize(*info.shape) : unknown;
  }
  Extent rank(std::size_t i) const { return rank_of(input(i)); }

  /// Of a list that is an attribute in early opsets, and an input in later ones.
  Extent length(const char* attribute, std::size_t i) const {
    if (const onnx::Attribute* list = node_->find(attribute)) return std::ssize(list->integers);
    const Dimensions dimensions = input(i).shape.value_or(Dimensions());
    return dimensions.size() == 1 ? dimensions[0].extent.value_or(unknown) : unknown;
  }

  Extent integer(const char* name, Extent otherwise) const {
    const onnx::Attribute* attribute = node_->find(name);
    return attribute == nullptr || attribute->integers.empty() ? otherwise : attribute->integers[0];
  }

  DataType named(const char* attribute, DataType otherwise) const {
    return integer(attribute, 0) == 0 ? otherwise : static_cast<DataType>(integer(attribute, 0));
  }

  DataType stored_element() const {
    for (const onnx::Attribute& value : node_->attributes) {
      if (value.tensor) return value.tensor->data_type;
      if (value.name.starts_with("value_int")) return DataType::int64;
      if (value.name.starts_with("value_string")) return DataType::string;
    }
    return DataType::float32;
  }

  onnx::ValueInfo nested(const char* name, std::size_t output) const {
    const onnx::Attribute* attribute = node_->find(name);
    const bool found = attribute != nullptr && attribute->graph && output < attribute->graph->outputs.size();
    return found ? attribute->graph->outputs[output] : onnx::ValueInfo();
  }

  std::optional<Dimensions> broadcast() const {
    Dimensions result;
    for (const onnx::ValueInfo& operand : *inputs_) {
      if (!operand.shape) return std::nullopt;
      if (operand.shape->size() > result.size())
        result.insert(result.begin(), operand.shape->size() - result.size(), {1, ""});
      auto into = result.end() - std::ssize(*operand.shape);
      for (const onnx::Dimension& from : *operand.shape) {
        onnx::Dimension& to = *into++;
        if (to.extent == 1 || from.extent.value_or(1) != 1) to = from;
        if (!to.extent && !from.extent && to.symbol != from.symbol) to.symbol.clear();
      }
    }
    return result;
  }

  Extent einsum_rank() const {
    const onnx::Attribute* equation = node_->find("equation");
    const std::string text = equation == nullptr || equation->texts.empty() ? "" : equation->texts[0];
    const std::size_t arrow = text.find("->");
    if (arrow == std::string::npos || text.find('.') != std::string::npos) return unknown;
    return std::ranges::count_if(text.substr(arrow + 2), [](char letter) { return letter != ' '; });
  }

  /// Loop and Scan give their states, and then stacks of what each turn gave.
  Extent loop_rank(std::size_t body_output, Extent states) const {
    return rank_of(nested("body", body_output)) + (static_cast<Extent>(output_) < states ? 0 : 1);
  }

  Extent rank() const {
    const Extent inputs = std::ssize(node_->inputs);
    if (is(keep_rank) || is("LayerNormalization")) return rank(0);
    if (is("Flatten Gemm MelWeightMatrix NonMaxSuppression NonZero")) return 2;
    if (is("Range Shape") || is(windows)) return 1;
    if (is("Size")) return 0;
    if (is("STFT")) return 4;
    if (is("DFT")) return rank(0);
    if (is("GRU LSTM RNN")) return output_ == 0 ? 4 : 3;
    if (is("OneHot")) return rank(0) + 1;
    if (is("Det")) return rank(0) - 2;
    if (is("Gather")) return rank(0) + rank(1) - 1;
    if (is("Reshape")) return length("shape", 1);
    if (is("ConstantOfShape RandomNormal RandomUniform")) return length("shape", 0);
    if (is("Squeeze")) return length("axes", 1) > 0 ? rank(0) - length("axes", 1) : unknown;
    if (is("Unsqueeze")) return rank(0) + length("axes", 1);
    if (is("Compress Unique")) return output_ == 0 && node_->find("axis") != nullptr ? rank(0) : 1;
    if (is("Einsum")) return einsum_rank();
    if (is("Loop")) return loop_rank(output_ + 1, inputs - 2);
    if (is("Scan")) {
      // In opset 8 it has one input more than its body, and a batch axis.
      const onnx::Attribute* body = node_->find("body");
      const Extent batch = body != nullptr && body->graph && std::ssize(body->graph->inputs) < inputs ? 1 : 0;
      return loop_rank(output_, inputs - batch - integer("num_scan_inputs", 0)) + batch;
    }
    if (is("If")) {
      const Extent axes = rank_of(nested("then_branch", output_));
      return axes == rank_of(nested("else_branch", output_)) ? axes : unknown;
    }
    if (is("Expand") || is(products)) {
      const Extent second = is("Expand") ? length("", 1) : rank(is("QLinearMatMul") ? 3 : 1);
      const auto [low, high] = std::minmax({rank(0), second});
      return low < 0 ? unknown : high - (low == 1 && is(products) ? 1 : 0);
    }
    if (is("ArgMax ArgMin") || node_->op_type.starts_with("Reduce")) {
      if (integer("keepdims", 1) != 0) return rank(0);
      const Extent axes = is("ArgMax ArgMin") ? 1 : length("axes", 1);
      return axes > 0 ? rank(0) - axes : unknown;
    }
    return unknown;
  }

  const onnx::Node* node_;
  const std::vector<onnx::ValueInfo>* inputs_;
  std::size_t output_;
};

}  // namespace

onnx::ValueInfo output_type(const onnx::Node& node, const std::vector<onnx::ValueInfo>& inputs,
                            std::size_t output) {
  if (!node.domain.empty()) return {};
  const Rules rules(node, inputs, output);
  return {"", rules.element(), "", rules.shape()};
}

}  // namespace sinter::tool
