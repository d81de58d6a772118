#pragma once

// A config names ops as ONNX does, or as Sinter does. Kernels hold only Sinter's primitive ops.

#include <string_view>

namespace sinter {

namespace detail {

struct OpNames {
  std::string_view onnx;
  std::string_view sinter;   ///< The primitive or the composition that it is, if there is one.
  std::string_view parts{};  ///< The primitives that it may also become, between spaces, apart from views.
};

// clang-format off
inline constexpr OpNames op_names[] = {
    {"Abs", "abs"}, {"Add", "add"}, {"And", "and"}, {"Cast", "cast"}, {"CastLike", "cast"}, {"Ceil", "ceil"},
    {"Cos", "cos"}, {"Div", "div"}, {"Equal", "equal"}, {"Erf", "erf"}, {"Exp", "exp"}, {"Expm1", "expm1"},
    {"Floor", "floor"}, {"Greater", "less"}, {"GreaterOrEqual", "less_equal"}, {"IsNaN", "isnan"},
    {"Less", "less"}, {"LessOrEqual", "less_equal"}, {"Log", "log"}, {"Log1p", "log1p"}, {"Max", "max", "relu"},
    {"Min", "min"}, {"Mod", "mod", "fmod"}, {"Mul", "mul"}, {"Neg", "neg"}, {"Not", "not"}, {"Or", "or"},
    {"Pow", "pow", "mul sqrt abs equal where div cast"}, {"Relu", "relu"}, {"Round", "round"}, {"Sigmoid", "sigmoid"},
    {"Sign", "sign"}, {"Sin", "sin"}, {"Sqrt", "sqrt"}, {"Sub", "sub"}, {"Sum", "add"}, {"Tanh", "tanh"},
    {"Where", "where"}, {"Xor", "not_equal"},
    {"Clip", "clamp", "min max relu"},
    {"IsInf", "", "abs equal"},
    {"Mean", "", "add div mul"},
    {"Reciprocal", "reciprocal", "div"},
    {"Tan", "", "sin cos div"},

    {"Celu", "", "relu min expm1 div mul add"},
    {"Elu", "elu", "less where expm1 mul"},
    {"Gelu", "gelu", "erf sigmoid mul add"},
    {"HardSigmoid", "hard_sigmoid", "mul add relu min"},
    {"HardSwish", "hard_swish", "mul add relu min"},
    {"LeakyRelu", "leaky_relu", "less where mul"},
    {"Mish", "mish", "relu log1p exp neg abs add tanh mul"},
    {"PRelu", "prelu", "less where mul"},
    {"Selu", "selu", "less where expm1 mul"},
    {"Softplus", "softplus", "relu log1p exp neg abs add"},
    {"Softsign", "softsign", "abs add div"},
    {"Swish", "silu", "sigmoid mul"},
    {"ThresholdedRelu", "", "less where"},

    {"MatMul", "matmul"},
    {"Gemm", "matmul", "add mul"},
    {"Attention", "attention",
     "matmul mul add sub div exp sum reduce_max tanh where equal less less_equal and cast concat"},
    {"RotaryEmbedding", "rope", "mul add sub neg gather concat"},
    {"Conv", "conv", "add"},
    {"ConvTranspose", "conv_transpose", "conv add concat"},
    {"MaxPool", "max_pool"},
    {"AveragePool", "sum_pool", "mul div"},
    {"GlobalAveragePool", "global_average_pool", "mean"},
    {"GlobalMaxPool", "global_max_pool", "reduce_max"},
    {"Resize", "resize", "resampling_table gather mul add sum where"},
    {"Upsample", "resize", "resampling_table gather mul add sum"},
    {"RNN", "rnn", "matmul add mul tanh sigmoid relu min max less where cast concat"},
    {"GRU", "gru", "matmul add sub mul tanh sigmoid relu min max less where cast concat"},
    {"LSTM", "lstm", "matmul add sub mul tanh sigmoid relu min max less where cast concat"},

    {"BatchNormalization", "batch_norm", "mul add"},
    {"GroupNormalization", "group_norm", "mean sub mul add sqrt div"},
    {"InstanceNormalization", "instance_norm", "mean sub mul add sqrt div"},
    {"LayerNormalization", "layer_norm", "mean sub mul add sqrt div"},
    {"RMSNormalization", "rms_norm", "mean mul add sqrt div"},
    {"LRN", "", "sum_pool mul add pow sqrt div concat"},
    {"LpNormalization", "", "abs mul sum sqrt equal where div"},
    {"Softmax", "softmax", "reduce_max sub exp sum div mul"},
    {"LogSoftmax", "log_softmax", "reduce_max sub exp sum log"},

    {"ArgMax", "argmax", "reduce_max reduce_min equal not_equal isnan or where cast"},
    {"ArgMin", "argmin", "reduce_max reduce_min equal not_equal isnan or where cast"},
    {"ReduceMax", "reduce_max"}, {"ReduceMean", "mean"},
    {"ReduceMin", "reduce_min"}, {"ReduceProd", "product"}, {"ReduceSum", "sum"},
    {"ReduceL1", "", "abs sum"},
    {"ReduceL2", "reduce_l2", "mul sum sqrt"},
    {"ReduceLogSum", "", "sum log"},
    {"ReduceLogSumExp", "", "reduce_max abs less where sub exp sum log add"},
    {"ReduceSumSquare", "", "mul sum"},

    {"CumSum", "cumsum", "concat"},
    {"Gather", "gather", "concat"},
    {"GatherElements", "gather_elements"},
    {"GatherND", "", "gather gather_elements mod mul add sum cast concat"},
    {"ScatterND", "scatter", "mod mul add sum cast concat"},
    {"TopK", "top_k", "top_indices gather_elements"},
    {"Trilu", "", "less less_equal add sub where"},

    {"Concat", "concat"}, {"Expand", "broadcast"}, {"Flatten", "reshape"}, {"Reshape", "reshape"},
    {"Slice", "slice"}, {"Split", "slice"}, {"Squeeze", "reshape"}, {"Transpose", "transpose"},
    {"Unsqueeze", "reshape"},
    {"DepthToSpace", "depth_to_space", "transpose"},
    {"SpaceToDepth", "space_to_depth", "transpose"},
    {"Pad", "pad", "concat"},
    {"Tile", "tile", "broadcast"},

    {"Constant", "constant"}, {"ConstantOfShape", "", "broadcast"}, {"Range", "iota", "mul add cast"},
    {"Shape", "shape_of", "concat"}, {"Size", "", "shape_of mul"}, {"Dropout", ""}, {"Identity", ""}, {"If", ""},
};
// clang-format on

constexpr bool has_word(std::string_view words, std::string_view word) {
  while (!words.empty()) {
    const std::string_view first = words.substr(0, words.find(' '));
    if (first == word) return true;
    words.remove_prefix(first.size() == words.size() ? first.size() : first.size() + 1);
  }
  return false;
}

/// The entry for an ONNX name, or else the first for a name of Sinter's. Null if there is none.
constexpr const OpNames* find_op_names(std::string_view name) {
  for (const OpNames& entry : op_names)
    if (!name.empty() && (entry.onnx == name || entry.sinter == name)) return &entry;
  return nullptr;
}

}  // namespace detail

/// Whether `name` is this very op, and not just one that has it as a part. Softmax is no "exp".
constexpr bool is_op(std::string_view name, std::string_view sinter_op) {
  const detail::OpNames* entry = detail::find_op_names(name);
  return name == sinter_op || (entry != nullptr && !sinter_op.empty() && entry->sinter == sinter_op);
}

/// Whether a device that supports `name` has to support this primitive op: it is that op, a part of it, or a
/// view that its parts need.
constexpr bool names_op(std::string_view name, std::string_view sinter_op) {
  const detail::OpNames* entry = detail::find_op_names(name);
  if (name == sinter_op || entry == nullptr || sinter_op.empty()) return name == sinter_op;
  const bool has_views = !entry->parts.empty() || entry->sinter == "matmul" || entry->sinter == "max_pool";
  return entry->sinter == sinter_op || detail::has_word(entry->parts, sinter_op) ||
         (has_views && detail::has_word("reshape transpose slice broadcast", sinter_op));
}

/// Whether a list of names covers a primitive op. Rules make an attention out of two products and a softmax,
/// so those cover it too.
template <class Names>
constexpr bool lists_op(const Names& names, std::string_view sinter_op) {
  bool product = false;
  bool softmax = false;
  for (const std::string_view name : names) {
    if (names_op(name, sinter_op)) return true;
    product = product || is_op(name, "matmul");
    softmax = softmax || is_op(name, "softmax");
  }
  return product && softmax && sinter_op == "attention";
}

/// Whether it is an ONNX op that Sinter imports, or one of the library's own.
constexpr bool is_known_op(std::string_view name) {
  for (const detail::OpNames& entry : detail::op_names)
    if (detail::has_word(entry.parts, name)) return true;
  return detail::find_op_names(name) != nullptr;
}

}  // namespace sinter
