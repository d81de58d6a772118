// Graphs that between them reach every form of every kind of kernel. Extents are awkward on purpose.

#include <sinter/nn/nn.hpp>

#include "gpu/trial.hpp"

namespace gpu_test {
namespace {

using sn::Element;
using sn::Shape;
using sn::Value;
using Zeroed = ops::Attention::Zeroed;

constexpr float infinity = std::numeric_limits<float>::infinity();
constexpr float nan = std::numeric_limits<float>::quiet_NaN();

template <class... Ops, class... Values>
void out_each(Draft& g, Values... operands) {
  (g.out(apply(Ops{}, operands...)), ...);
}

/// Every op on every pair of these.
template <class T>
void binary_ops(Draft& g, const std::vector<T>& values) {
  const Value a = g.in({std::ssize(values), 1}, values);
  const Value b = g.in({std::ssize(values)}, values);
  // A shared operand makes them one kernel.
  const Value x = apply(ops::Where{}, apply(ops::Less{}, a, b), a, a);
  for (const Value result : std::vector{apply(ops::Add{}, x, b),
                                        apply(ops::Sub{}, x, b),
                                        apply(ops::Mul{}, x, b),
                                        apply(ops::Div{}, x, b),
                                        apply(ops::Fmod{}, x, b),
                                        apply(ops::Mod{}, x, b),
                                        apply(ops::Pow{}, x, b),
                                        apply(ops::Min{}, x, b),
                                        apply(ops::Max{}, x, b),
                                        apply(ops::Equal{}, x, b),
                                        apply(ops::NotEqual{}, x, b),
                                        apply(ops::LessEqual{}, x, b),
                                        apply(ops::Neg{}, x),
                                        apply(ops::Abs{}, x),
                                        apply(ops::Sign{}, x),
                                        apply(ops::Relu{}, x),
                                        apply(ops::Cast<float>{}, x),
                                        apply(ops::Cast<bool>{}, x),
                                        apply(ops::Cast<std::int32_t>{}, x),
                                        apply(ops::Cast<std::int64_t>{}, x)})
    g.out(result);
}

template <class T>
void integer_ops(Draft& g) {
  using Range = std::numeric_limits<T>;
  binary_ops<T>(g, {0, 1, -1, 2, -3, 7, 41, Range::min(), Range::max()});
}

Value reduced(Value x, const Shape& axes) { return apply(ops::Sum{axes}, x); }

Value softened(Value x, const Shape& axes) {
  const Value raised = exp(x - apply(ops::ReduceMax{axes}, x));
  return raised / reduced(raised, axes);
}

Value convolved(Draft& g, Value x, const Shape& filter, ops::Sweep down, ops::Sweep across, int groups = 1) {
  return relu(apply(ops::Conv{{down, across}, groups}, x, g.weight(filter)) + g.weight({filter[0], 1, 1}));
}

Value channels_last(Draft& g, const Shape& shape) {
  return apply(ops::Transpose{{0, 3, 1, 2}}, g.in({shape[0], shape[2], shape[3], shape[1]}));
}

std::vector<Example> pointwise() {
  return {
      {"special floats", "map",
       [](Draft& g) { binary_ops<float>(g, {0, -0.0F, 1, -1, 2.5F, -3, infinity, -infinity, nan}); }},
      {"int32", "map", integer_ops<std::int32_t>},
      {"int64", "map", integer_ops<std::int64_t>},
      {"functions", "map map",
       [](Draft& g) {
         const Value x =
             -g.in<float>({12}, {0, 0.5F, -0.5F, 1.5F, -2.5F, 1, -1e-3F, 9, 200, infinity, -infinity, nan});
         out_each<ops::Floor, ops::Ceil, ops::Round, ops::IsNan, ops::Sqrt, ops::Exp, ops::Expm1, ops::Log,
                  ops::Log1p, ops::Tanh, ops::Sigmoid, ops::Erf, ops::Sin, ops::Cos>(g, x);
         const Value large =
             -g.in<float>({7}, {0x1p31F, -0x1p31F, 3e9F, -3e9F, 0x1p63F, -1e19F, 0x1.fffffep30F});
         out_each<ops::Cast<std::int32_t>, ops::Cast<std::int64_t>>(g, large);
       }},
      {"logic", "map",
       [](Draft& g) {
         const Value a = g.in({5, 7}, Element::boolean);
         const Value b = apply(ops::Not{}, g.in({5, 7}, Element::boolean));
         out_each<ops::And, ops::Or, ops::Equal>(g, a, b);
         g.out(apply(ops::Cast<float>{}, apply(ops::Where{}, a, b, g.in({7}, Element::boolean))));
       }},
      {"user's op", "map",
       [](Draft& g) { g.out(apply(Ripple{2.5F}, g.in({3, 5, 24}), g.weight({24})) * g.in({5, 1})); }},
      {"dynamic map",
       "map",
       [](Draft& g) { g.out(tanh(g.in({n, m}) + g.in({m}))); },
       {{3, 5}, {0, 4}, {700, 301}}},
      {"transposes",
       "transpose transpose copy",
       [](Draft& g) {
         g.out(transpose(g.in({3, n, 37})));
         g.out(g.in({33, 40}) + transpose(g.in({40, 33})));
         g.out(apply(ops::Slice{0, -1, -100, -2}, g.in({9, 8}, Element::i64)));
       },
       {{70}, {1}, {0}}},
  };
}

std::vector<Example> rows() {
  return {
      {"layer norm", "row",
       [](Draft& g) {
         const Value x = g.in({37, 72}) + g.in({37, 72});
         const Value centred = x - apply(ops::Mean{{-1}}, x);
         const Value variance = apply(ops::Mean{{-1}}, centred * centred);
         g.out(centred / sqrt(variance + 0.1) * g.weight({72}));
         g.out(x);
         g.out(variance);
       }},
      {"long row in registers", "row", [](Draft& g) { g.out(softened(g.in({2, 9001}), {-1})); }},
      {"inner axis", "row", [](Draft& g) { g.out(softened(g.in({3, 21, 35}), {1})); }},
      {"whole tensor", "row_part row_part",
       [](Draft& g) { g.out(sqrt(apply(ops::Mean{}, abs(g.in({300, 404}))))); }},
      {"long columns", "row_part row_part",
       [](Draft& g) { g.out(apply(ops::ReduceMin{{0}}, g.in({9000, 5}))); }},
      {"dynamic rows",
       "row row_part row_part row_part",
       [](Draft& g) { g.out(softened(g.in({n, m}), {-1})); },
       {{5, 3}, {300, 70}, {2, 30001}, {0, 3}, {3, 0}}},
      {"integer rows", "row",
       [](Draft& g) {
         const Value x = -g.in<std::int64_t>({4, 3, 5}, {3, -7, 1 << 30, 11, -2, 9, 1});
         g.out(apply(ops::Mean{{0, 2}}, x));
         g.out(apply(ops::Product{{0, 2}}, x));
       }},
      {"special rows", "row row",
       [](Draft& g) {
         g.out(apply(ops::ReduceMax{{1}},
                     g.in<float>({3, 3}, {1, nan, 2, -infinity, -infinity, -infinity, 1, infinity, 0})));
         g.out(apply(ops::Mean{{1}}, g.in({3, 0})));
       }},
  };
}

std::vector<Example> products() {
  return {
      {"gated", "matmul",
       [](Draft& g) {
         const Value x = tanh(g.in({2, 35, 44}) * g.weight({44}));
         const Value gate = apply(ops::MatMul{0.5F, {0, 1}}, x, g.weight({68, 44}));
         g.out(tanh(gate) * (apply(ops::MatMul{}, x, g.weight({44, 68})) + g.weight({68})));
       }},
      {"batched", "matmul",
       [](Draft& g) { g.out(apply(ops::MatMul{2, {1, 1}}, g.in({2, 1, 19, 21}), g.in({3, 13, 19}))); }},
      {"large", "matmul",
       [](Draft& g) { g.out(apply(ops::MatMul{}, g.in({1540, 12}), g.weight({12, 1412}))); }},
      {"deep",
       "matmul parts matmul parts conv parts",
       [](Draft& g) {
         const Value x = g.in({3, 11, 410});
         g.out(tanh(apply(ops::MatMul{}, x, g.weight({410, 20}))) *
                   apply(ops::MatMul{}, x, g.weight({410, 20})) +
               g.in({11, 1}));
         g.out(apply(ops::MatMul{2}, g.in({2, 13, m}), g.in({2, m, 7})));
         g.out(apply(ops::Transpose{{0, 2, 3, 1}}, convolved(g, channels_last(g, {1, 48, 4, 5}),
                                                             {16, 24, 3, 3}, {1, 1, 1, 1}, {1, 1, 1, 1}, 2)));
       },
       {{0, 777}, {0, 30}, {0, 0}}},
      {"vectors", "dots dots dots",
       [](Draft& g) {
         const Value x = relu(g.in({2, 301}));
         g.out(tanh(apply(ops::MatMul{}, x, g.weight({301, 44}))) *
               apply(ops::MatMul{}, x, g.weight({301, 44})));
         g.out(apply(ops::MatMul{1, {0, 1}}, g.in({1, 200}), g.in({7, 200})));
         g.out(apply(ops::MatMul{}, g.in({50, 33}), g.weight({33, 3})));
       }},
      {"dynamic product",
       "dots matmul parts",
       [](Draft& g) { g.out(apply(ops::MatMul{}, g.in({n, m}), g.in({m, 10})) + g.weight({10})); },
       {{1, 5}, {8, 40}, {9, 40}, {150, 17}, {0, 3}, {20, 0}, {2, 0}}},
      {"convolution",
       "conv",
       [](Draft& g) { g.out(convolved(g, g.in({2, 3, n, 14}), {10, 3, 3, 2}, {2, 1, 1, 1}, {1, 2, 0, 2})); },
       {{13}, {4}}},
      {"grouped convolution", "conv dots",
       [](Draft& g) {
         const ops::Transpose back{{0, 2, 3, 1}};
         g.out(apply(back, convolved(g, channels_last(g, {1, 16, 9, 11}), {24, 8, 3, 3}, {1, 1, 1, 1},
                                     {1, 1, 1, 1}, 2)));
         g.out(apply(back, convolved(g, channels_last(g, {1, 8, 2, 3}), {12, 8, 2, 2}, {}, {1, 1, 1, 0})));
       }},
      {"windows",
       "window window window",
       [](Draft& g) {
         const ops::Transpose back{{0, 2, 3, 1}};
         g.out(apply(back, convolved(g, channels_last(g, {2, 8, 23, 27}), {8, 1, 3, 3}, {1, 1, 1, 1},
                                     {2, 1, 1, 1}, 8)));
         g.out(apply(back, apply(ops::MaxPool{{{2, 1, 1, 0}, {1, 2, 1, 2}}, {2, 3}}, g.in({1, 3, 7, n}))));
         g.out(apply(back, apply(ops::SumPool{{{}, {3, 1, 2, 2}}, {1, 9}}, g.in({1, 4, 2, 20}))));
       },
       {{6}}},
  };
}

std::vector<Example> attentions() {
  return {
      {"attention",
       "attention",
       [](Draft& g) {
         g.out(apply(ops::Attention{0.3F}, g.in({2, 3, n, 40}), g.in({2, 1, m, 40}), g.in({3, m, 20}),
                     g.in({n, m})));
       },
       {{70, 131}, {1, 1}, {3, 0}, {0, 3}}},
      {"decoding", "attention",
       [](Draft& g) {
         g.out(
             apply(ops::Attention{0.5F}, g.in({4, 1, 6}), transpose(g.in({4, 6, 150})), g.in({4, 150, 133})));
       }},
      {"masked out", "attention attention",
       [](Draft& g) {
         // One query sees nothing, and one nothing until its last key.
         std::vector<bool> keep(std::size_t{5} * 70, true);
         std::fill_n(keep.begin(), 139, false);
         const Value q = g.in({5, 8});
         const Value k = g.in({70, 8});
         g.out(apply(ops::Attention{1, -infinity, Zeroed::fully_masked}, q, k, k, g.in({5, 70}, keep)));
         const Value mask = g.in<float>({5, 1}, {0, nan, -infinity, infinity, 1});
         g.out(apply(ops::Attention{1, 0, Zeroed::all_undefined}, q, k, k, mask));
       }},
  };
}

std::vector<Example> indexing() {
  return {
      {"gather", "gather",
       [](Draft& g) {
         g.out(apply(ops::Gather{0}, g.weight({9, 12}), g.in<std::int64_t>({2, 3}, {8, -9, 0, -1, 3})));
       }},
      {"gather elements", "gather",
       [](Draft& g) {
         g.out(apply(ops::GatherElements{1}, g.in({4, 5, 3}, Element::boolean),
                     g.in<std::int32_t>({3, 7, 3}, {4, -5, 2, 1})));
       }},
      {"counts",
       "count count",
       [](Draft& g) {
         const Value x = g.in({n, m});
         g.out(iota(x, n));
         g.out(size_value(x, sn::times(n, m)));
       },
       {{300, 2}, {0, 1}}},
      {"scatter", "copy scatter copy scatter",
       [](Draft& g) {
         g.out(
             apply(ops::Scatter{}, g.in({6, 8}), g.in<std::int64_t>({5, 1}, {2, -1, 2, 0, 5}), g.in({5, 8})));
         g.out(apply(ops::Scatter{ops::ScatterMode::add}, g.in({3, 4}),
                     g.in<std::int32_t>({2, 9, 2}, {1, 3, -3, 0, 2, -1}), g.in({2, 9})));
       }},
      {"cumsum",
       "cumsum cumsum",
       [](Draft& g) {
         g.out(apply(ops::CumSum{1}, g.in({3, n})));
         g.out(apply(ops::CumSum{0}, g.in({45, 7}, Element::i32)));
       },
       {{1000}, {1}, {0}}},
      {"top indices", "top_indices top_indices",
       [](Draft& g) {
         g.out(apply(ops::TopIndices{9}, g.in({3, 700})));
         g.out(
             apply(ops::TopIndices{7, 0}, g.in<float>({2, 7}, {1, nan, -infinity, 1, 0, nan, infinity, 3})));
       }},
  };
}

}  // namespace

const std::vector<Example>& examples() {
  static const std::vector<Example> all = [] {
    std::vector<Example> joined;
    for (const auto& part : {pointwise(), rows(), products(), attentions(), indexing()})
      joined.insert(joined.end(), part.begin(), part.end());
    return joined;
  }();
  return all;
}

const std::vector<Example>& library_examples() {
  static const std::vector<Example> all{
      {"gated",
       "dots matmul parts epilogue",
       [](Draft& g) {
         const Value x = g.in({2, n, 512});
         g.out(tanh(apply(ops::MatMul{0.5F, {0, 1}}, x, g.weight({260, 512}))) *
               apply(ops::MatMul{}, x, g.weight({512, 260})));
       },
       {{7}, {253}}},
      {"batched", "matmul parts",
       [](Draft& g) { g.out(apply(ops::MatMul{2, {1, 1}}, g.in({257, 255}), g.in({4, 258, 257}))); }},
  };
  return all;
}

}  // namespace gpu_test
