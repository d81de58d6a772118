// Each rule three ways: it fires, it declines a near miss, and the values stay right.

#include "support/sketch.hpp"

namespace support {
namespace {

using namespace sn::rules;
using sn::constant;
using sn::Value;
using S = Sketch&;

/// The graph's values must also survive whichever other rules fire.
std::string declines(const char* rule, Value (*build)(Sketch&)) {
  Sketch sketch;
  sketch.output(build(sketch));
  const Planned planned(sketch);
  return planned.fired(rule) > 0 ? "it fires" : compare_with_source(sketch, planned);
}

template <class Rule>
std::string declines(Value (*build)(Sketch&)) {
  return declines(Rule::name, build);
}

/// Makes a value an output as well.
Value kept(Sketch& sketch, Value value) {
  sketch.output(value);
  return value;
}

TEST_CASE("algebraic rules fire") {
  constexpr auto x = in<"x", 3, 19>;
  constexpr auto row = in<"row", 3, 1>;
  constexpr auto raised = exp(x - sn::reduce_max<-1>(x, sn::keepdims));
  constexpr auto positive = abs(x) + constant<1>;
  using M = decltype(model_of(
      sn::inputs(x, row), tanh(constant<1> * x), sigmoid((constant<0> + x) - constant<0>), erf(-(-x)),
      maximum(constant<0>, x), (constant<3> * x) * constant<-0.3>, x / constant<-8>, x / sqrt(exp(row)),
      raised / sn::sum<-1>(raised, sn::keepdims),
      pow(x, constant<1>) + pow(x, constant<2>) + pow(x, constant<3>),
      pow(positive, constant<0.5>) + pow(positive, constant<-0.5>) + pow(positive, constant<-1>)));
  CHECK(M::fired<MultiplyByOne>() == 1);
  CHECK(M::fired<AddZero>() == 1);
  CHECK(M::fired<SubtractZero>() == 1);
  CHECK(M::fired<DoubleNegation>() == 1);
  CHECK(M::fired<MaximumWithZero>() == 1);
  CHECK(M::fired<MergeScales>() == 1);
  CHECK(M::fired<DivideByPowerOfTwo>() == 1);
  CHECK(M::fired<DivideByRoot>() == 1);
  CHECK(M::fired<SoftmaxDivision>() == 1);
  CHECK(M::fired<SmallPower>() == 6);
  CHECK(kernels<M>() ==
        "map(tanh) map(sigmoid) map(erf) map(relu) map(mul) map(mul) map(exp sqrt div) map(mul) "
        "row(reduce_max sub exp sum div mul) map(mul add mul add) map(abs add equal where sqrt abs div add "
        "div add)");
  CHECK(verdict<M>() == "ok");
}

TEST_CASE("algebraic rules decline near misses") {
  CHECK(declines<MultiplyByOne>([](S s) { return s.in({5}) * 1.0000001; }) == "ok");
  CHECK(declines<MultiplyByOne>([](S s) { return s.in({5}) * s.param({}); }) == "ok");
  CHECK(declines<AddZero>([](S s) { return s.in({5}) + 1e-30; }) == "ok");
  CHECK(declines<AddZero>([](S s) {
          const Value x = s.in({5});
          return x + broadcast(literal(x, 0, x.element()), {2, 5});
        }) == "ok");
  CHECK(declines<SubtractZero>([](S s) { return 0 - s.in({5}); }) == "ok");
  CHECK(declines<DoubleNegation>([](S s) { return -abs(-s.in({5})); }) == "ok");
  CHECK(declines<MaximumWithZero>([](S s) { return maximum(s.in({5}), 0.25); }) == "ok");
  CHECK(declines<MaximumWithZero>([](S s) { return minimum(s.in({5}), 0); }) == "ok");
  CHECK(declines<MergeScales>([](S s) { return (s.in({5}) * 1e30) * 1e-30; }) == "ok");
  CHECK(declines<MergeScales>([](S s) { return (s.in({5}) * 1e6) * 1e6; }) == "ok");
  CHECK(declines<MergeScales>([](S s) { return kept(s, s.in({5}) * 2) * 3; }) == "ok");
  CHECK(declines<DivideByPowerOfTwo>([](S s) { return s.in({5}) / 49; }) == "ok");
  CHECK(declines<DivideByPowerOfTwo>([](S s) { return s.in({5}, sn::Element::i32) / 2; }) == "ok");
  CHECK(declines<DivideByRoot>([](S s) { return s.in({5}) / sqrt(exp(s.in({5}))); }) == "ok");
  CHECK(declines<DivideByRoot>([](S s) { return s.in({1}) / sqrt(s.in({0})); }) == "ok");
  CHECK(declines<SoftmaxDivision>([](S s) {
          const Value x = s.in({4, 4});
          const Value raised = exp(x - sn::reduce_max<0>(x, sn::keepdims));
          return raised / sn::sum<1>(raised, sn::keepdims);
        }) == "ok");
  CHECK(declines<SmallPower>([](S s) { return pow(abs(s.in({5})), 2.5); }) == "ok");
  CHECK(declines<SmallPower>([](S s) { return pow(2, s.in({5})); }) == "ok");
}

TEST_CASE("view rules fire") {
  constexpr auto x = in<"x", 2, 3, 5>;
  constexpr auto square = in<"square", 4, 4>;
  constexpr auto joined = sn::concat<1>(x, x * x);
  using M = decltype(model_of(
      sn::inputs(x, square), tanh(sn::transpose<0, 1, 2>(x)), erf(sn::reshape<6, 5>(sn::reshape<30>(x))),
      exp(sn::transpose<1, 2, 0>(sn::transpose<1, 0, 2>(x))), abs(sn::slice<2, 1, 4, 2>(sn::flip<2>(x))),
      relu(sn::slice<1, 1, 3>(joined)), sigmoid(sn::concat<2>(sn::slice<2, 1, 2>(x), sn::slice<2, 2, 5>(x))),
      sn::transpose(sin(square)) + param<"bias", 4>, sn::sum<1>(sn::reshape<2, 15>(cos(x)), sn::keepdims)));
  CHECK(M::fired<DropIdentityView>() == 1);
  CHECK(M::fired<MergeReshapes>() == 1);
  CHECK(M::fired<MergeTransposes>() == 1);
  CHECK(M::fired<MergeSlices>() == 1);
  CHECK(M::fired<SliceOfConcat>() == 1);
  CHECK(M::fired<ConcatOfSlices>() == 1);
  CHECK(M::fired<ElementwiseThroughView>() == 1);
  CHECK(M::fired<ReduceThroughView>() == 1);
  CHECK(kernels<M>() ==
        "map(tanh) map(erf) map(exp) map(abs) map(relu) map(sigmoid) map(sin add) row(cos sum) copy(output)");
  CHECK(verdict<M>() == "ok");
}

TEST_CASE("view rules decline near misses") {
  CHECK(declines<DropIdentityView>([](S s) { return transpose(s.in({4, 4})); }) == "ok");
  CHECK(declines<DropIdentityView>([](S s) { return flip(s.in({4}), 0); }) == "ok");
  CHECK(declines<MergeReshapes>([](S s) { return reshape(transpose(reshape(s.in({6}), {2, 3})), {6}); }) ==
        "ok");
  CHECK(declines<MergeTransposes>([](S s) { return transpose(reshape(transpose(s.in({2, 3})), {2, 3})); }) ==
        "ok");
  CHECK(declines<MergeSlices>([](S s) { return slice(slice(s.in({4, 4}), 0, 1), 1, 1); }) == "ok");
  CHECK(declines<SliceOfConcat>([](S s) { return slice(concat(s.in({3}), s.in({3}), 0), 0, 2, 4); }) == "ok");
  CHECK(declines<SliceOfConcat>([](S s) { return slice(concat(s.in({3, 3}), s.in({3, 3}), 0), 1, 0, 2); }) ==
        "ok");
  CHECK(declines<ConcatOfSlices>([](S s) {
          const Value x = s.in({6});
          return concat(slice(x, 0, 3), slice(x, 0, 0, 3), 0);
        }) == "ok");
  CHECK(declines<ConcatOfSlices>(
            [](S s) { return concat(slice(s.in({6}), 0, 0, 3), slice(s.in({6}), 0, 3), 0); }) == "ok");
  CHECK(declines<ElementwiseThroughView>(
            [](S s) { return reshape(exp(s.in({2, 3})), {3, 2}) + s.param({2}); }) == "ok");
  CHECK(declines<ReduceThroughView>([](S s) { return sn::sum<1>(reshape(exp(s.in({2, 3})), {3, 2})); }) ==
        "ok");
}

TEST_CASE("matmul rules fire") {
  constexpr auto a = in<"a", 3, 7>;
  constexpr auto b = in<"b", 7, 3>;
  constexpr auto wide = in<"wide", 3, 21>;
  constexpr auto w = param<"w", 7, 5>;
  using M = decltype(model_of(sn::inputs(a, b, wide), matmul(-a, b / constant<3>),
                              matmul(a, w) * constant<-0.3>, matmul(transpose(b), transpose(a)),
                              matmul(param<"tall", 9, 7>, b), matmul(wide, param<"column", 21, 1>)));
  CHECK(M::fired<ScaleIntoMatMul>() == 2);
  CHECK(M::fired<ScaleAfterMatMul>() == 1);
  CHECK(M::fired<TransposeIntoMatMul>() == 1);
  CHECK(M::fired<WeightToTheRight>() == 1);
  CHECK(M::fired<MatMulToDot>() == 1);
  CHECK(kernels<M>() ==
        "contract(matmul) contract(matmul) contract(matmul) contract(matmul) row(mul sum) copy(output)");
  CHECK(verdict<M>() == "ok");
}

TEST_CASE("sibling products merge, and gates cut from one product part") {
  constexpr auto a = in<"a", 3, 7>;
  constexpr auto b = in<"b", 3, 7>;
  constexpr auto c = in<"c", 3, 7>;
  constexpr auto gates = sn::chunk<-1, 2>(sn::dense<"gates", 10>(c));
  using M = decltype(model_of(sn::inputs(a, b, c),
                              matmul(matmul(a, param<"p", 7, 5>), transpose(matmul(a, param<"q", 7, 5>))),
                              matmul(transpose(sn::dense<"k", 4>(b)), sn::dense<"v", 6>(b)),
                              sn::glu(std::get<0>(gates), std::get<1>(gates))));
  CHECK(M::fired<MergeSiblingMatMuls>() == 1);
  CHECK(M::fired<MergeSiblingLinears>() == 1);
  CHECK(M::fired<SliceIntoMatMul>() == 2);
  CHECK(kernels<M>() ==
        "contract(matmul) contract(matmul) contract(matmul add) contract(matmul) "
        "contract(matmul add sigmoid matmul add mul)");
  CHECK(verdict<M>() == "ok");
}

TEST_CASE("matmul rules decline near misses") {
  CHECK(declines<ScaleIntoMatMul>([](S s) { return matmul(s.in({4, 4}) * s.param({4}), s.in({4, 4})); }) ==
        "ok");
  CHECK(declines<ScaleIntoMatMul>([](S s) { return matmul(s.in({4, 4}) * 1e-30, s.in({4, 4})); }) == "ok");
  CHECK(declines<ScaleIntoMatMul>([](S s) { return matmul(2 / s.in({4, 4}), s.in({4, 4})); }) == "ok");
  CHECK(declines<ScaleAfterMatMul>([](S s) { return kept(s, matmul(s.in({4, 4}), s.in({4, 4}))) * 3; }) ==
        "ok");
  CHECK(declines<ScaleAfterMatMul>([](S s) { return matmul(s.in({4, 4}), s.in({4, 4})) * s.param({4}); }) ==
        "ok");
  CHECK(declines<TransposeIntoMatMul>(
            [](S s) { return matmul(transpose(s.in({4, 4, 4}), {1, 0, 2}), s.in({4, 4})); }) == "ok");
  CHECK(declines<WeightToTheRight>([](S s) { return matmul(s.param({32, 4}), s.in({4, 16})); }) == "ok");
  CHECK(declines<WeightToTheRight>([](S s) { return matmul(s.in({32, 4}), s.in({4, 2})); }) == "ok");
  CHECK(declines<MatMulToDot>([](S s) { return matmul(s.in({4, 21}), s.param({21, 2})); }) == "ok");
  CHECK(declines<MatMulToDot>([](S s) { return matmul(transpose(s.in({21, 21})), s.param({21, 1})); }) ==
        "ok");
  CHECK(declines<MergeSiblingMatMuls>([](S s) {
          return matmul(matmul(s.in({4, 4}), s.param({4, 4})), matmul(s.in({4, 4}), s.param({4, 4})));
        }) == "ok");
  CHECK(declines<MergeSiblingMatMuls>([](S s) {
          const Value x = s.in({4, 4});
          return matmul(matmul(x, s.param({4, 4})), matmul(x, s.in({4, 4})));
        }) == "ok");
  CHECK(declines<MergeSiblingLinears>([](S s) {
          const Value x = s.in({4, 4});
          return matmul(matmul(x, s.param({4, 4})) + s.param({4}),
                        matmul(x, s.param({4, 4})) + s.param({4, 1}));
        }) == "ok");
  CHECK(declines<SliceIntoMatMul>([](S s) {
          const Value y = kept(s, matmul(s.in({4, 4}), s.param({4, 4})));
          return slice(y, 1, 0, 2) * slice(y, 1, 2);
        }) == "ok");
  CHECK(declines<SliceIntoMatMul>([](S s) {
          const Value y = matmul(s.in({4, 4}), s.param({4, 4}));
          return slice(y, 0, 0, 2) * slice(y, 0, 2);
        }) == "ok");
}

TEST_CASE("a rule that fires once for each of many parts is not taken for one that loops") {
  constexpr int parts = 60;
  Sketch sketch;
  const Value x = sketch.in({2, 3});
  Value joined = x;
  Value shuffled = x;
  for (int i = 0; i < parts; ++i) {
    joined = concat(joined, x, 0);
    shuffled = tanh(reshape(transpose(shuffled), {2, 3}));
    sketch.output(sn::cumsum<0>(matmul(x, sketch.param({3, 2})) + sketch.param({2})));
  }
  sketch.output(slice(joined, 0, 0, 1));
  sketch.output(shuffled);
  const Planned planned(sketch);
  CHECK(planned.fired(MergeSiblingLinears::name) == parts - 1);
  CHECK_FALSE(mentions(planned.kernels(), "concat"));
  CHECK(compare_with_source(sketch, planned) == "ok");
}

TEST_CASE("attention is recognised however it is spelled") {
  constexpr auto q = in<"q", 2, 5, 7>;
  constexpr auto k = in<"k", 2, 7, 6>;
  constexpr auto v = in<"v", 2, 6, 3>;
  constexpr auto raised = exp(matmul(q, k) - sn::reduce_max<-1>(matmul(q, k), sn::keepdims));
  constexpr auto weights = softmax(matmul(q * constant<0.5>, k) + in<"bias", 5, 6>);
  using M = decltype(model_of(sn::inputs(q, k, v, in<"bias", 5, 6>),
                              matmul(raised / sn::sum<-1>(raised, sn::keepdims), v),
                              matmul(where(isnan(weights), constant<0>, weights), v)));
  CHECK(M::fired<RecogniseAttention>() == 1);
  CHECK(M::fired<RecogniseSafeAttention>() == 1);
  CHECK(kernels<M>() == "attention(attention) attention(attention)");
  CHECK(verdict<M>() == "ok");
}

TEST_CASE("a query that may attend to nothing gives zeros, and a NaN still shows") {
  constexpr auto q = in<"q", 3, 1>;
  constexpr auto k = in<"k", 2, 1>;
  constexpr auto mask = sn::input<"mask", bool, 3, 2>;
  using M = decltype(model_of(sn::inputs(q, k, mask), sn::attention(q, k, k, mask)));
  CHECK(M::fired<RecogniseMaskedAttention>() == 1);
  CHECK(kernels<M>() == "attention(attention)");
  const bool allowed[] = {false, false, false, true, true, true};
  const std::vector inputs{floats({3, 1}, {1, 1, NAN}), floats({2, 1}, {3, -4}),
                           sn::Tensor(decltype(mask)::type, allowed)};
  CHECK(against(run<M>(inputs)[0], {0, -4, NAN}) == "ok");
  CHECK(against(sn::reference_run<M>({}, inputs)[0], {0, -4, NAN}) == "ok");
}

TEST_CASE("a check that compares nothing but NaN does not pass") {
  constexpr auto x = in<"x", 4>;
  CHECK(mentions(verdict(model_of(sn::inputs(x), sqrt(x - constant<9>))), "nothing was checked"));
}

Value scores(Sketch& s) { return matmul(s.in({4, 4}), s.in({4, 4})); }

TEST_CASE("attention rules decline near misses") {
  using Plain = RecogniseAttention;
  CHECK(declines<Plain>([](S s) { return matmul(softmax(scores(s)), s.in({4, 4})); }) == "it fires");
  CHECK(declines<Plain>([](S s) { return matmul(sn::softmax<0>(scores(s)), s.in({4, 4})); }) == "ok");
  CHECK(declines<Plain>([](S s) { return matmul(transpose(softmax(scores(s))), s.in({4, 4})); }) == "ok");
  CHECK(declines<Plain>([](S s) { return matmul(s.in({4, 4}), softmax(scores(s))); }) == "ok");
  CHECK(declines<Plain>([](S s) { return matmul(softmax(tanh(scores(s))), s.in({4, 4})); }) == "ok");
  CHECK(declines<Plain>([](S s) { return matmul(kept(s, softmax(scores(s))), s.in({4, 4})); }) == "ok");
  CHECK(declines<Plain>([](S s) { return matmul(softmax(kept(s, scores(s))), s.in({4, 4})); }) == "ok");
  CHECK(declines<Plain>([](S s) { return matmul(softmax(scores(s) + s.in({2, 4, 4})), s.in({4, 4})); }) ==
        "ok");
  CHECK(declines<RecogniseMaskedAttention>([](S s) {
          const Value raw = scores(s);
          return matmul(where(sn::reduce_max<-1>(raw, sn::keepdims) == 0, 0, softmax(raw)), s.in({4, 4}));
        }) == "ok");
  CHECK(declines<RecogniseSafeAttention>([](S s) {
          const Value weights = softmax(scores(s));
          return matmul(where(isnan(weights), 1, weights), s.in({4, 4}));
        }) == "ok");
}

TEST_CASE("convolution rules fire") {
  constexpr auto x = in<"x", 1, 3, 5, 6>;
  constexpr auto line = in<"line", 2, 3, 9>;
  using M = decltype(model_of(
      sn::inputs(x, line), conv(x * constant<-0.3>, param<"a", 4, 3, 2, 3>) * param<"scale", 4, 1, 1>,
      sn::batch_norm<"norm">(sn::conv2d<"b", 5, 2>(sn::pad<2, 1, 0>(sn::pad<3, 2, 1>(x)))),
      conv(sn::pad<2, 2, 0>(line), param<"c", 4, 3, 3>)));
  CHECK(M::fired<ScaleIntoConv>() == 1);
  CHECK(M::fired<ScaleAfterConv>() == 1);
  CHECK(M::fired<BatchNormIntoConv>() == 1);
  CHECK(M::fired<BiasIntoConv>() == 1);
  CHECK(M::fired<PadIntoConv>() == 4);
  // The copy turns a channels-last result into the caller's layout. The other two stay planar.
  CHECK(kernels<M>() == "contract(conv) contract(conv add) contract(conv) copy(output)");
  CHECK(verdict<M>() == "ok");
}

Value image(Sketch& s) { return s.in({1, 4, 4, 4}); }
Value convolved(Sketch& s, Value x) { return conv(x, s.param({4, x.shape()[1], 1, 1})); }
Value convolved(Sketch& s) { return convolved(s, image(s)); }
Value per_channel(Sketch& s) { return s.param({4, 1, 1}); }

TEST_CASE("convolution rules decline near misses") {
  CHECK(declines<ScaleAfterConv>([](S s) { return convolved(s) * s.param({4}); }) == "ok");
  CHECK(declines<ScaleAfterConv>([](S s) { return convolved(s) * s.in({4, 1, 1}); }) == "ok");
  CHECK(declines<ScaleAfterConv>([](S s) { return convolved(s) * 1e30; }) == "ok");
  CHECK(declines<ScaleAfterConv>([](S s) { return convolved(s) * s.param({1, 1, 4, 1, 1}); }) == "ok");
  CHECK(declines<ScaleAfterConv>([](S s) { return kept(s, convolved(s)) * per_channel(s); }) == "ok");
  CHECK(declines<ScaleIntoConv>([](S s) { return convolved(s, (image(s) * 2) + 1); }) == "ok");
  CHECK(declines<ScaleIntoConv>([](S s) { return conv(image(s) * 2, s.in({4, 4, 1, 1})); }) == "ok");
  CHECK(declines<BatchNormIntoConv>(
            [](S s) { return relu(convolved(s) + per_channel(s)) * per_channel(s); }) == "ok");
  CHECK(declines<BatchNormIntoConv>([](S s) { return (convolved(s) + image(s)) * per_channel(s); }) == "ok");
  CHECK(declines<BiasIntoConv>([](S s) { return convolved(s) + image(s) + per_channel(s); }) == "ok");
  CHECK(declines<BiasIntoConv>([](S s) { return kept(s, convolved(s) + per_channel(s)) + per_channel(s); }) ==
        "ok");
  CHECK(declines<PadIntoConv>([](S s) { return convolved(s, sn::pad<2, 1, 1>(image(s), 1)); }) == "ok");
  CHECK(declines<PadIntoConv>([](S s) { return convolved(s, pad(image(s), 1, 1, 1)); }) == "ok");
  CHECK(declines<PadIntoConv>(
            [](S s) { return convolved(s, sn::pad<3, 1, 1, sn::PadMode::reflect>(image(s))); }) == "ok");
}

}  // namespace
}  // namespace support
