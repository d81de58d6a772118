#include <bit>
#include <cmath>
#include <limits>

#include "import/spelling.hpp"
#include "support.hpp"

namespace tool_test {
namespace {

TEST_CASE("the header uses the public API and the model's own names") {
  CHECK(definitions(dense_layer()) == R"(constexpr auto x = sn::input<"x", float, 1, 2>;

constexpr auto fc_weight = sn::weight<"fc.weight", float, 2, 2>;
constexpr auto product = sn::matmul(x, fc_weight);  // [1,2]
constexpr auto active = sn::relu(product);  // [1,2]
constexpr auto y = active * sn::constant<0.5>;  // [1,2]

template <class Graph>
struct Assuming : Graph {
  // These stored scalars are constants above, so load refuses weights in which they differ.
  static constexpr sn::Assumed assumed[] = {
      {"scale", 0.5},
  };
};

using Model = Assuming<sn::Strict<decltype(sn::model(sn::inputs(x), sn::output<"y">(y)))>>;
)");
}

TEST_CASE("other weights give the same header, even if they are all zero") {
  CHECK(definitions(dense_layer({0, 0, 0, 0})) == definitions(dense_layer()));
}

TEST_CASE("a single number is a weight if it may have been learned") {
  const auto is_weight = [](const std::string& name, const Dims& dims, const std::string& op,
                            const PinFlags& flags = {}) {
    const Graph graph{{port("x", {3})}, {floats(name, dims, {0.25})}, {node(op, {"x", name}, {"y"})}};
    return definitions(graph, 17, flags).find("sn::constant<0.25>") == std::string::npos;
  };
  CHECK_FALSE(is_weight("eps", {}, "Add"));
  CHECK_FALSE(is_weight("val_23", {1}, "Mul"));
  CHECK_FALSE(is_weight("/layer.0/Constant_output_0", {}, "Mul"));
  CHECK(is_weight("val_23", {1}, "Add"));
  CHECK(is_weight("onnx::PRelu_7", {1}, "PRelu"));
  CHECK(is_weight("blocks.0.alpha", {}, "Mul"));
  CHECK(is_weight("logit_scale", {}, "Mul"));
  CHECK(is_weight("eps", {}, "Add", {{}, {}, {"eps"}}));
}

TEST_CASE("a constant is bare only where it changes neither shape nor type") {
  const Graph widening{{port("x", {3})}, {floats("c", {1, 1}, {2})}, {node("Mul", {"x", "c"}, {"y"})}};
  CHECK_HAS(definitions(widening), "x * sn::full<float, 2.0, 1, 1>");
  const Graph choosing{{port("x", {3}, boolean)},
                       {integers("a", {}, {1}), integers("b", {}, {2})},
                       {node("Where", {"x", "a", "b"}, {"y"})}};
  CHECK_HAS(definitions(choosing), "sn::where(x, sn::scalar<std::int64_t, 1>, sn::scalar<std::int64_t, 2>)");
}

TEST_CASE("operators keep their order of evaluation") {
  const Graph graph{{port("a", {3}), port("b", {3})}, {}, {node("Mean", {"a", "b", "a"}, {"y"})}};
  CHECK_HAS(definitions(graph), "(a + b + a) / sn::constant<3.0>");
}

TEST_CASE("floats are spelled exactly") {
  CHECK(spell(1e-5F) == "1e-05");
  CHECK(spell(-0.0F) == "-0.0");
  CHECK(spell(-std::numeric_limits<float>::infinity()) == "-sn::infinity");
  const auto round_trips = [](float number) {
    const double parsed = std::strtod(spell(number).c_str(), nullptr);
    return parsed <= std::numeric_limits<float>::max() && static_cast<float>(parsed) == number;
  };
  CHECK(round_trips(std::numeric_limits<float>::max()));
  CHECK(round_trips(7.038531e-26F));  // Its shortest digits round wrongly by way of a double.
  int wrong = 0;
  for (std::uint32_t bits = 1; bits < 0x7F800000; bits += 9973)
    wrong += round_trips(std::bit_cast<float>(bits)) ? 0 : 1;
  CHECK(wrong == 0);
}

TEST_CASE("names become identifiers and literals") {
  CHECK(identifier("/encoder/layer.0/MatMul", "v") == "encoder_layer_0_mat_mul");
  CHECK(identifier("12", "v") == "v_12");
  CHECK(identifier("名前", "v") == "v");
  CHECK(identifier("class", "v") == "class_");
  CHECK(identifier("__FILE__", "v") == "file");
  CHECK(string_literal("a\"b\\\n?\x01"
                       "7") == R"("a\"b\\\012\?\0017")");
  CHECK(public_name(std::string("a\0b\xFF名", 7)) == "a_b_名");
  UniqueNames names;
  CHECK(names.claim("a_2") == "a_2");
  CHECK(names.claim("a") == "a");
  CHECK(names.claim("a") == "a_3");
}

TEST_CASE("a prefix that most names share is dropped, but not a number's noun") {
  std::vector<std::string> names{"output"};
  for (int i = 0; i < 12; ++i) names.push_back("net_0_body_layer_" + std::to_string(i) + "_conv");
  CHECK(common_prefix(names) == "net_0_body_");
}

TEST_CASE("an output that is named as an input, or twice, gets a name of its own") {
  const Generated model =
      generate(translated(Graph{{port("x", {2})}, {}, {}, {port("x"), port("x")}}.model()));
  CHECK_HAS(model.definitions, R"(sn::inputs(x), sn::output<"x_2">(x), sn::output<"x_3">(x))");
  CHECK(model.outputs[1].onnx_name == "x");
}

}  // namespace
}  // namespace tool_test
