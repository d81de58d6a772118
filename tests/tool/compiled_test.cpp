// The commands that compile a model.

#include <algorithm>
#include <cmath>

#include "support.hpp"

namespace tool_test {
namespace {

/// A graph for a kind of fault that fusing engines are prone to, with values worked out on paper.
struct Case {
  const char* name;
  Graph graph;
  Messages inputs;
  Messages outputs;
  int opset = 17;
};

std::vector<Case> cases() {
  const std::string square = floats("x", {2, 2}, {1, 2, 3, 4});
  const std::string unit = floats("w", {2, 2}, {1, 0, 0, 1});
  const std::string product = node("MatMul", {"x", "w"}, {"m"});
  const auto normalizing = [](std::int64_t axis) {
    const Messages over{list("axes", {axis})};
    return Messages{node("ReduceMean", {"x"}, {"m"}, over), node("Sub", {"x", "m"}, {"d"}),
                    node("Mul", {"d", "d"}, {"q"}),         node("ReduceMean", {"q"}, {"v"}, over),
                    node("Add", {"v", "eps"}, {"e"}),       node("Sqrt", {"e"}, {"s"}),
                    node("Div", {"d", "s"}, {"y"})};
  };
  const std::string epsilon = floats("eps", {}, {1e-5F});
  return {
      {"add_larger_than_conv",
       {{port("x", {1, 1, 1, 1}), port("r", {1, 1, 2, 2})},
        {floats("w", {1, 1, 1, 1}, {3})},
        {node("Conv", {"x", "w"}, {"c"}), node("Add", {"c", "r"}, {"y"})}},
       {floats("x", {1, 1, 1, 1}, {2}), floats("r", {1, 1, 2, 2}, {1, 2, 3, 4})},
       {floats("y", {1, 1, 2, 2}, {7, 8, 9, 10})}},
      {"bias_per_row",
       {{port("x", {2, 2})},
        {unit, floats("b", {2, 1}, {10, 20})},
        {product, node("Add", {"m", "b"}, {"y"})}},
       {square},
       {floats("y", {2, 2}, {11, 12, 23, 24})}},
      {"identity_transpose",
       {{port("x", {2, 2})},
        {unit},
        {node("Transpose", {"x"}, {"t"}, {list("perm", {0, 1})}), node("MatMul", {"t", "w"}, {"y"})}},
       {square},
       {square}},
      {"inner_value_is_output",
       {{port("x", {2, 2})},
        {unit, floats("b", {2}, {1, -3})},
        {product, node("Add", {"m", "b"}, {"a"}), node("Relu", {"a"}, {"y"})},
        {port("m"), port("y")}},
       {square},
       {square, floats("y", {2, 2}, {2, 0, 4, 1})}},
      {"negative_scale_after_relu",
       {{port("x", {1, 2})},
        {unit, floats("s", {}, {-2})},
        {product, node("Relu", {"m"}, {"a"}), node("Mul", {"a", "s"}, {"y"})}},
       {floats("x", {1, 2}, {1, -1})},
       {floats("y", {1, 2}, {-2, 0})}},
      {"norm_over_first_axis",
       {{port("x", {2, 2})}, {epsilon}, normalizing(0)},
       {floats("x", {2, 2}, {1, 2, 3, 6})},
       {floats("y", {2, 2}, {-1, -1, 1, 1})}},
      {"variance_with_large_mean",
       {{port("x", {1, 4})}, {epsilon}, normalizing(1)},
       {floats("x", {1, 4}, {10000, 10002, 10000, 10002})},
       {floats("y", {1, 4}, {-1, 1, -1, 1})}},
      {"scale_with_bias_before_matmul",
       {{port("x", {1, 2}), port("w", {2, 1})},
        {floats("s", {}, {2}), floats("o", {}, {1})},
        {node("Mul", {"x", "s"}, {"a"}), node("Add", {"a", "o"}, {"b"}), node("MatMul", {"b", "w"}, {"y"})}},
       {floats("x", {1, 2}, {1, 2}), floats("w", {2, 1}, {3, 4})},
       {floats("y", {1, 1}, {29})}},
      {"softmax_before_opset_13",
       {{port("x", {1, 2, 2})}, {}, {node("Softmax", {"x"}, {"y"})}},
       {floats("x", {1, 2, 2}, {0, 0, 0, 0})},
       {floats("y", {1, 2, 2}, {0.25, 0.25, 0.25, 0.25})},
       11},
      {"tail_lanes_in_reductions",
       {{port("x", {3})},
        {},
        {node("ReduceMax", {"x"}, {"y"}), node("Sub", {"x", "x"}, {"d"}), node("Exp", {"d"}, {"e"}),
         node("ReduceSum", {"e"}, {"z"})},
        {port("y"), port("z")}},
       {floats("x", {3}, {-3, -2, -1})},
       {floats("y", {1}, {-1}), floats("z", {1}, {3})}},
      {"tanh_extremes",
       {{port("x", {5})}, {}, {node("Tanh", {"x"}, {"y"})}},
       {floats("x", {5}, {-100, -45, 0, 45, 100})},
       {floats("y", {5}, {-1, -1, 0, 1, 1})}},
      {"tiny_scale_before_matmul",
       {{port("x", {1, 1}), port("w", {1, 1})},
        {floats("s", {}, {1e-30F})},
        {node("Mul", {"x", "s"}, {"a"}), node("MatMul", {"a", "w"}, {"y"})}},
       {floats("x", {1, 1}, {1e30F}), floats("w", {1, 1}, {1e30F})},
       {floats("y", {1, 1}, {1e30F})}},
      {"zero_pad_then_maxpool",
       {{port("x", {1, 1, 2, 2})},
        {integers("pads", {8}, {0, 0, 1, 1, 0, 0, 1, 1})},
        {node("Pad", {"x", "pads"}, {"p"}),
         node("MaxPool", {"p"}, {"y"}, {list("kernel_shape", {2, 2}), list("strides", {2, 2})})}},
       {floats("x", {1, 1, 2, 2}, {-1, -2, -3, -4})},
       {floats("y", {1, 1, 2, 2}, {0, 0, 0, 0})}},
      {"nan_behind_a_mask",
       {{port("q", {1, 1, 2, 1}), port("k", {1, 1, 2, 1}), port("m", {2, 2})},
        {floats("v", {1, 1, 2, 1}, {1, 2})},
        {node("Cast", {"m"}, {"visible"}, {integer("to", 9)}),
         node("Attention", {"q", "k", "v", "visible"}, {"y"}), node("Log", {"m"}, {"bias"}),
         node("Attention", {"q", "k", "v", "bias"}, {"z"})},
        {port("y"), port("z")}},
       {floats("q", {1, 1, 2, 1}, {1, 1}), floats("k", {1, 1, 2, 1}, {1, NAN}),
        floats("m", {2, 2}, {1, 0, 0, 0})},
       {floats("y", {1, 1, 2, 1}, {NAN, 0}), floats("z", {1, 1, 2, 1}, {NAN, 0})},
       23},
  };
}

/// A chain of additions in which every name would do harm if it became code.
Graph with_hostile_names() {
  const Messages names{"a\">;\n#error injected\n",
                       "back\\",
                       R"(??/)",
                       "*/ //",
                       "class",
                       "sn",
                       "Model",
                       "errno",
                       "EOF",
                       "$",
                       "%s%n",
                       "../../up",
                       "名前",
                       std::string{'\xE2', '\x80', '\xAE'},
                       "\xFF\xFE",
                       std::string("nul\0a", 5),
                       std::string("nul\0b", 5),
                       "__metadata__",
                       "a.b",
                       "a_b",
                       "0",
                       std::string(3000, 'w')};
  Graph graph{{port(names[0], {3})}};
  std::string last = names[0];
  for (std::size_t i = 1; i < names.size(); ++i) {
    graph.initializers.push_back(seeded(names[i], {3}, static_cast<std::uint32_t>(i)));
    graph.nodes.push_back(node("Add", {last, names[i]}, {names[i] + "\\"}, {}, names[i]));
    last = names[i] + "\\";
  }
  graph.outputs = {port(last), port(names[1] + "\\")};
  return graph;
}

TEST_CASE("check passes graphs that trip fusing engines") {
  const ScratchFolder scratch;
  std::vector<std::string> arguments{"check"};
  for (const Case& one : cases()) {
    arguments.push_back(write_model(scratch.path() / one.name, one.graph.model(one.opset)));
    write_data_set(arguments.back(), 0, one.inputs, one.outputs);
  }
  const Ran ran = run_tool(arguments);
  CHECK(ran.status == 0);
  CHECK_HAS(ran.output, "14 of 14 models agree");
}

TEST_CASE("options and numbers that the node tests leave out compile") {
  const ScratchFolder scratch;
  const Messages recurrence{
      text("direction", "bidirectional"), real("clip", 0.5), integer("linear_before_reset", 1),
      attribute("activations", 8, fields(9, Messages{"HardSigmoid", "Relu", "Sigmoid", "LeakyRelu"})),
      attribute("activation_alpha", 6, real_field(7, 0.25) + real_field(7, 0.125))};
  const Messages cropping{text("coordinate_transformation_mode", "tf_crop_and_resize"),
                          real("extrapolation_value", -INFINITY)};
  const Graph graph{
      {port("x", {3, 1, 2}), port("i", {2}, int64)},
      {seeded("w", {2, 6, 2}), seeded("r", {2, 6, 2}, 2), floats("roi", {6}, {0, 0, 0, 1, 1, 2}),
       integers("sizes", {3}, {3, 1, 4}), integers("lowest", {}, {INT64_MIN}), floats("nan", {}, {NAN})},
      {node("GRU", {"x", "w", "r"}, {"y"}, recurrence),
       node("Resize", {"x", "roi", "", "sizes"}, {"cropped"}, cropping),
       node("Max", {"i", "lowest"}, {"same"}), node("Add", {"x", "nan"}, {"undefined"})},
      {port("y"), port("cropped"), port("same"), port("undefined")}};
  CHECK_HAS(definitions(graph), "{sn::Nonlinearity::hard_sigmoid, 0.25F, 0.5F}");
  CHECK_HAS(definitions(graph), "{sn::Nonlinearity::leaky_relu, 0.125F}");
  CHECK_HAS(run_tool({"check", write_model(scratch.path(), graph.model())}).output,
            "agrees with the reference evaluator");
}

TEST_CASE("names stay text") {
  const ScratchFolder scratch;
  const Path model = write_model(scratch.path() / "a b;$(c)\\", with_hostile_names().model());
  CHECK_HAS(run_tool({"check", model}).output, "agrees with the reference evaluator");

  const Path out = scratch.path() / "out";
  REQUIRE(run_tool({"import", model, "-o", out}).status == 0);
  const std::string header = read_file(out / "a_b_c.hpp");
  CHECK_LACKS(header, "\n#error");
  CHECK_LACKS(header, "\\\n");
  CHECK(std::ranges::all_of(header, [](char c) { return c == '\n' || (c >= ' ' && c <= '~'); }));
}

TEST_CASE("check pins deciding values from each data set") {
  const ScratchFolder scratch;
  const Path model = write_model(
      scratch.path(),
      Graph{{port("x", {-1}), port("shape", {2}, int64)}, {}, {node("Reshape", {"x", "shape"}, {"y"})}}
          .model());
  write_data_set(model, 2, {floats("x", {2}, {1, 2}), integers("shape", {2}, {2, 1})},
                 {floats("y", {2, 1}, {1, 2})});
  write_data_set(model, 3, {integers("shape", {2}, {2, 1}), floats("x", {2}, {3, 4})},
                 {floats("y", {2, 1}, {3, 4})});
  write_data_set(model, 10, {floats("x", {3}, {1, 2, 3}), integers("shape", {2}, {1, 3})},
                 {floats("y", {1, 3}, {1, 2, 3})});
  CHECK_HAS(run_tool({"check", model}).output,
            "3 data sets, compiled for 2 sets of shapes, with 1 dynamic dimension, with 'shape' fixed");
  CHECK_HAS(run_tool({"check", model, "--shape", "x=2"}).output, "test_data_set_10: input 'x'");
}

TEST_CASE("check, bench and explain share one compile") {
  const ScratchFolder scratch;
  const Path model = write_model(scratch.path(), dense_layer().model());
  const std::string input = floats("x", {1, 2}, {1, -1});
  write_data_set(model, 0, {input}, {floats("y", {1, 2}, {0, 3})});
  const Ran first = run_tool({"check", model});
  CHECK_MESSAGE(first.status == 0, first.output);

  const Ran bench = run_tool({"bench", model, "--seconds", "0.01", "--profile", "--threads", "2"});
  CHECK_LACKS(bench.output, "compiling");
  CHECK_HAS(bench.output, "matmul");
  const std::string last = split_text(bench.output, "\n").back();
  REQUIRE(last.starts_with("median_us "));
  CHECK(std::stod(last.substr(10)) > 0);
  CHECK_HAS(run_tool({"explain", model}).output, "matmul");
  CHECK(run_tool({"explain", model, "--dot"}).output.starts_with("digraph"));

  // This data set is within the usual tolerance, but not within a tighter one.
  write_data_set(model, 1, {input}, {floats("y", {1, 2}, {0, 3.001F})});
  CHECK(run_tool({"check", model}).status == 0);
  const Ran tight = run_tool({"check", model, "--rtol", "1e-5", "--mtol", "0"});
  CHECK(tight.status == 1);
  CHECK_HAS(tight.output, "test_data_set_1: output 'y' element [0,1] is 3, expected 3.00");
  CHECK_HAS(tight.output, "every kernel agrees with the reference");

  write_data_set(model, 1, {input}, {floats("y", {2}, {0, 3})});
  CHECK_HAS(run_tool({"check", model}).output, "is float32[1,2], not float32[2]");
}

}  // namespace
}  // namespace tool_test
