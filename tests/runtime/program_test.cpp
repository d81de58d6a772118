#include <array>

#include <sinter/runtime/profile.hpp>

#include "support/capped.hpp"
#include "support/checks.hpp"

namespace support {
namespace {

/// A device that takes only products without a tanh.
struct Accelerator {};

}  // namespace
}  // namespace support

template <class Kernel>
  requires(Kernel::kind == sn::KernelKind::contract && !Kernel::template contains<sn::ops::Tanh>())
struct sinter::partition<support::Accelerator, Kernel> {
  static constexpr bool supported = true;
  static constexpr double microseconds(Work work) { return work.operations / 1000; }
};

namespace support {
namespace {

using sn::constant;
using Values = std::vector<float>;

constexpr auto x = in<"x", 2, 3>;
constexpr auto hidden = tanh(sn::dense<"fc1", 4>(x * constant<0.5>));
using Mlp = decltype(sn::model(sn::inputs(x), sn::output<"y">(softmax(sn::dense<"fc2", 5>(hidden)))));

template <class M>
sn::Program<M> seeded() {
  return sn::load<M>(sn::random_weights(M::source_graph(), 1));
}

TEST_CASE("one error lists every weight that is wrong") {
  sn::Weights weights;
  weights.add("fc1.weight", Values(12), {3, 4}).add("fc1.bias", std::vector<std::int32_t>(4), {4});
  weights.add("fc2.weigth", Values(20), {5, 4}).add("fc2.bias", Values(5), {5});
  std::string message;
  try {
    sn::load<Mlp>(weights);
  } catch (const sn::Error& error) {
    message = error.what();
  }
  CAPTURE(message);
  for (const char* part : {"fc1.weight", "transposed", "fc1.bias", "fc2.weight", "fc2.weigth"})
    CHECK_MESSAGE(mentions(message, part), std::string(part));
  CHECK_FALSE(mentions(message, "fc2.bias"));
}

TEST_CASE("a program keeps its own copy of the weights, and computes what needs no input at load") {
  constexpr auto w = param<"w", 3>;
  using M = decltype(model_of(sn::inputs(x), x + (w * w - constant<1>), x * w));
  Values elements{1, 2, 3};
  auto session = sn::load<M>(sn::Weights().add("w", elements, {3})).session();
  elements.assign(3, 0);
  Values sum(6);
  Values product(6);
  session.run(Values{1, 1, 1, 2, 2, 2}, sum, product);
  CHECK(kernels<M>() == "map(add) map(mul)");
  CHECK(sum == Values{1, 4, 9, 2, 5, 10});
  CHECK(product == Values{1, 2, 3, 2, 4, 6});
}

TEST_CASE("outputs may be inputs, constants or one value twice, and an input may go unused") {
  constexpr auto w = param<"w", 2, 3>;
  using M = decltype(model_of(sn::inputs(in<"unused", 7>, x), x, x, w, transpose(w),
                              sn::scalar<std::int64_t, 7>, exp(x), exp(x), sn::reshape<6>(exp(x))));
  CHECK(M::inputs.size() == 2);
  CHECK(verdict<M>() == "ok");
}

TEST_CASE("a model may have no inputs") {
  using M = decltype(model_of(sn::inputs(), sn::arange<float, 3> * constant<2>));
  Values result(3);
  sn::load<M>().session().run(result);
  CHECK(result == Values{0, 2, 4});
}

TEST_CASE("a deep stack takes turns in two buffers, and its layers share one kernel") {
  constexpr auto h = in<"h", 4, 16>;
  constexpr auto layer = [](auto value, auto i) { return sn::dense<sn::Name("layer") / i, 16>(value); };
  using M = decltype(model_of(sn::inputs(h), sn::repeat<8>(h, layer)));
  auto session = seeded<M>().session();
  const sn::detail::Image& image = session.machine().image();
  CHECK(image.workspace_bytes == 2 * h.type.bytes());
  REQUIRE(image.blueprint.launches.size() == 8);
  for (const sn::Launch& launch : image.blueprint.launches)
    CHECK((launch.function == image.blueprint.launches[0].function));
  CHECK(verdict<M>() == "ok");
}

TEST_CASE("explain gives the kernels, why they are apart, the rules and the memory") {
  const std::string text = seeded<Mlp>().explain();
  CAPTURE(text);
  for (const char* part :
       {"3 kernels on the CPU", "0  contract(matmul add tanh) -> float32[2,4]  \"fc1.weight\"",
        "2  row(reduce_max sub exp sum div mul) -> float32[2,5]",
        "reduce_max is not fused with kernel 1: a reduction needs whole rows",
        "rules fired: scale_into_matmul x1, transpose_into_matmul x2\n", "workspace 128 bytes"})
    CHECK_MESSAGE(mentions(text, part), std::string(part));
}

TEST_CASE("the Graphviz file has an edge for each value that passes between kernels") {
  const std::string dot = seeded<Mlp>().explain_dot();
  CAPTURE(dot);
  CHECK(dot.starts_with("digraph model {\n"));
  for (const char* part : {"p0 -> k0 [label=\"float32[2,3]", "k0 -> k1 [label=\"float32[2,4]",
                           "k1 -> k2 [label=\"float32[2,5]\\na reduction needs", "k2 -> p"})
    CHECK_MESSAGE(mentions(dot, part), std::string(part));
  CHECK(std::count(dot.begin(), dot.end(), '>') == 4);
}

TEST_CASE("names stay text") {
  constexpr auto odd = in<"a\"]; b [\\N\n&lt;", 2, 3>;
  using M = decltype(sn::model(sn::inputs(odd), sn::output<"%s%n">(sn::label<"\"}\n%d">(exp(odd)))));
  const std::string dot = seeded<M>().explain_dot();
  CAPTURE(dot);
  CHECK(mentions(dot, R"(label="a\"]; b [\\N?&amp;lt;"];)"));
  CHECK(mentions(dot, R"(label="%s%n"];)"));
  CHECK(mentions(dot, R"(label="0: map(exp)\n\"}?%d"];)"));
  const std::string text = seeded<M>().explain();
  CAPTURE(text);
  CHECK(mentions(text, "%d"));
  CHECK(std::count(text.begin(), text.end(), '\n') == 4);
}

TEST_CASE("a profile has a line for each kernel") {
  auto session = seeded<Mlp>().session();
  Values input(6);
  Values output(10);
  void* const buffers[] = {input.data(), output.data()};
  const std::string table = sn::profile(session, buffers, 2);
  for (const sn::KernelInfo& kernel : sn::kernels_of<Mlp>()) CHECK(mentions(table, kernel.summary().c_str()));
}

template <int Index>
using KernelOfMlp = sn::PlannedKernel<sn::Plan<Mlp::Source>, Index>;

TEST_CASE("the partition trait says which device can run a kernel, and at what cost") {
  CHECK_FALSE(sn::partition<Accelerator, KernelOfMlp<0>>::supported);
  CHECK(sn::partition<Accelerator, KernelOfMlp<1>>::supported);
  CHECK_FALSE(sn::partition<Accelerator, KernelOfMlp<2>>::supported);
  CHECK(sn::partition<sn::Cpu<>, KernelOfMlp<2>>::supported);

  constexpr sn::Work work = KernelOfMlp<1>::work();
  CHECK(work.operations == (2 * 2 * 4 * 5) + (2 * 5));
  CHECK(work.bytes == 4 * ((2 * 4) + (4 * 5) + 5 + (2 * 5)));
  CHECK(sn::partition<Accelerator, KernelOfMlp<1>>::microseconds(work) == doctest::Approx(0.09));
  CHECK(sn::partition<sn::Cpu<>, KernelOfMlp<1>>::microseconds(work) > 0);
}

#if XSIMD_WITH_SSE3
TEST_CASE("two instruction sets of one model share no kernel") {
  static_assert(!std::is_same_v<sn::Program<Mlp, xsimd::sse2>, sn::Program<Mlp>>);
  const sn::Weights weights = sn::random_weights(Mlp::source_graph(), 1);
  auto oldest = sn::load<Mlp, xsimd::sse2>(weights).session();
  auto native = sn::load<Mlp>(weights).session();
  for (std::size_t i = 0; i < Mlp::kernel_count; ++i)
    CHECK((oldest.machine().blueprint().launches[i].function !=
           native.machine().blueprint().launches[i].function));
  CHECK(sn::check<Mlp, xsimd::sse2>().message == "ok");
  CHECK(verdict<Mlp>() == "ok");
}
#endif

TEST_CASE("compare names the first element that differs, and holds NaN and infinity apart") {
  constexpr float nan = std::numeric_limits<float>::quiet_NaN();
  constexpr float infinity = std::numeric_limits<float>::infinity();
  const auto agrees = [](float y, float reference) {
    return sn::compare(floats({}, {y}), floats({}, {reference})).ok;
  };
  CHECK(sn::compare(floats({2, 2}, {1, 2, 5, 6}), floats({2, 2}, {1, 2, 3, 4})).message ==
        "element [1,0] is 5, expected 3");
  CHECK(agrees(nan, nan));
  CHECK(agrees(1.00005F, 1));
  CHECK_FALSE(agrees(1.0002F, 1));
  CHECK_FALSE(agrees(nan, 1));
  CHECK_FALSE(agrees(1, nan));
  CHECK_FALSE(agrees(-infinity, infinity));
  CHECK_FALSE(agrees(3e38F, infinity));
}

/// Doubles a double, as the reference sees it, and triples a vector.
struct TwoFaced {
  static constexpr const char* name = "two_faced";
  template <class T>
  T operator()(T value) const {
    return std::is_same_v<T, double> ? value + value : value + value + value;
  }
};

TEST_CASE("check names the first kernel that departs from the reference") {
  using M = decltype(model_of(sn::inputs(x), sn::cumsum<1>(sn::apply<TwoFaced{}>(sn::cumsum<0>(x)))));
  CHECK(mentions(verdict<M>(), "kernel 1, map(two_faced), is the first to depart"));
}

TEST_CASE("maxima that memory cannot hold are named") {
  constexpr auto rows = in<"rows", sn::dim<"n">, 8>;
  auto session = sn::load<decltype(model_of(sn::inputs(rows), -rows))>().session({{"n", 1}});
  CHECK(refusal_under_caps([&] { session.reserve({{"n", 1'000'000'000'000}}); }) ==
        "sinter: there is not enough memory for a session with the maxima \"n\" = 1000000000000");
}

}  // namespace
}  // namespace support
