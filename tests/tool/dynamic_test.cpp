// Dynamic dimensions and state.

#include "support.hpp"

namespace tool_test {
namespace {

/// An input whose dimensions are written as in "batch 3 ?", where "?" has no name.
std::string open_port(const std::string& name, const std::string& dimensions, DataType type = float32) {
  std::string shape;
  for (const std::string& word : split_text(dimensions, " ")) {
    const bool is_number = word[0] >= '0' && word[0] <= '9';
    const std::string named = word == "?" ? "" : field(2, word);
    shape += field(1, is_number ? field(1, std::stoll(word)) : named);
  }
  return field(1, name) + field(2, field(1, field(1, type) + field(2, shape)));
}

/// Integer constants, named after their values: "2" is a scalar and "[2]" a vector.
Messages numbers() {
  Messages all{integers("[max]", {1}, {INT32_MAX}), integers("[min]", {1}, {INT64_MIN})};
  for (std::int64_t value = -3; value <= 4; ++value) {
    all.push_back(integers(std::to_string(value), {}, {value}));
    all.push_back(integers("[" + std::to_string(value) + "]", {1}, {value}));
  }
  return all;
}

/// A graph over x [n, 2, t] that has its shape as "s", and n and t as scalars and as vectors.
Graph over_x(const Messages& nodes, const Messages& outputs = {"y"}, const Messages& initializers = {}) {
  Graph graph{
      {open_port("x", "n 2 t")},
      numbers(),
      {node("Shape", {"x"}, {"s"}), node("Gather", {"s", "0"}, {"n"}), node("Gather", {"s", "-1"}, {"t"}),
       node("Unsqueeze", {"n", "[0]"}, {"[n]"}), node("Slice", {"s", "[2]", "[max]"}, {"[t]"})},
      {}};
  graph.nodes.insert(graph.nodes.end(), nodes.begin(), nodes.end());
  graph.initializers.insert(graph.initializers.end(), initializers.begin(), initializers.end());
  for (const std::string& name : outputs) graph.outputs.push_back(port(name));
  return graph;
}

std::string join_node(const Messages& parts, const std::string& output, std::int64_t axis = 0) {
  return node("Concat", parts, {output}, {integer("axis", axis)});
}

/// Writes the graph with data sets for several shapes of x. What they expect comes from the graph with x as a
/// constant, which is static and is folded by the reference evaluator.
Path with_data_sets(const Path& folder, const Graph& graph, int opset = 17) {
  write_model(folder, graph.model(opset));
  int number = 0;
  for (const Dims& dims : {Dims{2, 2, 6}, Dims{1, 2, 2}, Dims{3, 2, 18}, Dims{6, 2, 2}}) {
    Graph fixed = graph;
    fixed.inputs.clear();
    fixed.initializers.push_back(seeded("x", dims));
    const Translation translation = translated(fixed.model(opset));
    Messages outputs;
    for (const auto& [name, term] : translation.outputs) {
      const Dims shape(term.shape().begin(), term.shape().end());
      const DataType type = term.element() == sinter::Element::f32 ? float32 : int64;
      outputs.push_back(tensor_head(name, shape, type) + field(9, *to_array(term.value()).bytes));
    }
    write_data_set(folder, number++, {seeded("x", dims)}, outputs);
  }
  return folder;
}

TEST_CASE("dimensions stay dynamic unless they are fixed") {
  const Graph graph{
      {open_port("x", "batch ? 2"), open_port("z", "batch ? 1")}, {}, {node("Add", {"x", "z"}, {"y"})}};
  CHECK_HAS(definitions(graph), R"(sn::input<"x", float, sn::dim<"batch">, sn::dim<"x_1">, 2>)");
  CHECK_HAS(definitions(graph), R"(sn::input<"z", float, sn::dim<"batch">, sn::dim<"z_1">, 1>)");
  CHECK_HAS(definitions(graph, 17, {{"x=3x4x2"}}), R"(sn::input<"z", float, 3, sn::dim<"z_1">, 1>)");
  CHECK_HAS(definitions(graph, 17, {{"x=3xTx2", "z=3xTx1"}}), "x + z;  // [3,T,2]");
  const Graph hostile{{open_port("x", "a\"$\nb")}, {}, {node("Relu", {"x"}, {"y"})}};
  CHECK_HAS(definitions(hostile), R"(sn::dim<"a\"\044\012b">)");
  CHECK_LACKS(definitions(hostile), "\nb");
}

TEST_CASE("a Reshape that fixes a dynamic dimension is named in a warning") {
  const auto warnings = [](const Dims& target) {
    Graph graph = over_x({node("Reshape", {"x", "target"}, {"y"}, {}, "/att/Reshape")});
    graph.initializers.push_back(integers("target", {2}, target));
    return join(translated(graph.model()).terms->warnings);
  };
  CHECK_HAS(warnings({6, 5}), "/att/Reshape");
  CHECK_HAS(warnings({6, 5}), "makes float32[6,5] of float32[n,2,t]");
  CHECK(warnings({-1, 2}).empty());
}

TEST_CASE("shape tensors are folded, and spelled as sizes") {
  CHECK(
      definitions(over_x({node("Mul", {"[t]", "[2]"}, {"wide"}), join_node({"[n]", "[1]", "wide"}, "target"),
                          node("Reshape", {"x", "target"}, {"y"})})) ==
      "constexpr auto x = sn::input<\"x\", float, sn::dim<\"n\">, 2, sn::dim<\"t\">>;\n\n"
      "constexpr auto n = sn::shape_of<0>(x);\n"
      "constexpr auto t = sn::shape_of<2>(x);\n"
      "constexpr auto y = sn::reshape(x, n, sn::constant<1>, t * sn::constant<2>);  // [n,1,2*t]\n\n"
      "using Model = sn::Strict<decltype(sn::model(sn::inputs(x), sn::output<\"y\">(y)))>;\n");
  CHECK_HAS(definitions(over_x({node("Slice", {"x", "[1]", "[max]", "[2]"}, {"y"})})),
            "sn::slice<2, 1, sn::to_end>(x)");
}

TEST_CASE("what cannot stay dynamic names its node and the flag that helps") {
  const Graph branch{{}, {}, {node("Relu", {"x"}, {"r"})}, {port("r")}};
  const Graph branching =
      over_x({node("Equal", {"t", "1"}, {"short"}),
              node("If", {"short"}, {"y"}, {branch.as("then_branch"), branch.as("else_branch")}, "here")});
  for (const Graph& graph : {branching, over_x({node("Squeeze", {"x"}, {"y"}, {}, "here")}),
                             over_x({node("TopK", {"x", "[n]"}, {"y", "i"}, {}, "here")}),
                             over_x({node("Tile", {"x", "s"}, {"y"}, {}, "here")})}) {
    CHECK_HAS(refusal(graph.model()), "fix it with --shape x=Nx2xN");
    CHECK_HAS(refusal(graph.model()), "node 'here'");
    CHECK(refusal(graph.model(), {{"x=1x2x3"}}) == "it imports");
  }
}

TEST_CASE("a state must fit its next value") {
  const Graph graph{{port("x", {1, 2}), port("h", {1, 2})},
                    {},
                    {node("Add", {"x", "h"}, {"g"}), join_node({"x", "h"}, "y")},
                    {port("y"), port("g")}};
  CHECK_HAS(definitions(graph, 17, {.states = {"h=g"}}), R"(sn::state<"h", float, 1, 2>)");
  CHECK_HAS(definitions(graph, 17, {.states = {"h=g"}}),
            R"(sn::inputs(x), sn::output<"y">(y), sn::next(h, g))");
  CHECK_HAS(refusal(graph.model(), {.states = {"h=y"}}), "is float32[1,2], but the output is float32[2,2]");
  CHECK_HAS(refusal(graph.model(), {.states = {"g=h"}}), "IN among 'x', 'h' and OUT among 'y', 'g'");
  CHECK_HAS(refusal(graph.model(), {.states = {"h=g", "h=g"}}), "a state twice");
  CHECK_HAS(refusal(graph.model(), {.values = {"h=0"}, .states = {"h=g"}}), "cannot apply to a state");
}

TEST_CASE("check does not pin a state's value") {
  const ScratchFolder scratch;
  const Graph graph{{port("x", {2}), port("shape", {1}, int64)},
                    {},
                    {node("Reshape", {"x", "shape"}, {"y"}), node("Abs", {"shape"}, {"next"})},
                    {port("y"), port("next")}};
  const Path model = write_model(scratch.path(), graph.model());
  const Messages arrays{floats("", {2}, {1, 2}), integers("", {1}, {2})};
  write_data_set(model, 0, arrays, arrays);
  CHECK_HAS(run_tool({"check", model, "--state", "shape=next"}).output, "the value of input 'shape' decides");
}

TEST_CASE("a cache that is fixed to one length is refused") {
  const Graph graph{{open_port("x", "t"), open_port("past", "p")},
                    {},
                    {join_node({"past", "x"}, "present"), node("Relu", {"present"}, {"y"})},
                    {port("y"), port("present")}};
  CHECK_HAS(definitions(graph, 17, {.states = {"past=present"}}), "sn::next(past, present)");
  CHECK_HAS(refusal(graph.model(), {.shapes = {"past=4"}, .states = {"past=present"}}),
            "is float32[4], but the output is");
}

TEST_SUITE_BEGIN("compiled_dynamic");

TEST_CASE("one session runs each dynamic graph at every size") {
  const ScratchFolder scratch;
  const Graph shapes = over_x(
      {// Expand, as PyTorch writes it.
       join_node({"[n]", "[-1]", "[t]"}, "wanted"), node("Equal", {"wanted", "-1"}, {"keep"}),
       node("Where", {"keep", "1", "wanted"}, {"target"}), node("Expand", {"column", "target"}, {"expanded"}),
       node("ReduceProd", {"s"}, {"all"}), node("Div", {"all", "[2]"}, {"half"}),
       join_node({"half", "[2]"}, "pairs"), node("Reshape", {"x", "pairs"}, {"paired"}),
       node("Flatten", {"x"}, {"flat"}), node("Add", {"t", "n"}, {"end"}),
       node("Range", {"n", "end", "2"}, {"range"}), node("Max", {"[n]", "[t]"}, {"longer"}),
       node("ConstantOfShape", {"longer"}, {"zeros"}),
       node("Cast", {"t"}, {"real"}, {integer("to", float32)}), node("Sqrt", {"real"}, {"root"}),
       node("Div", {"x", "root"}, {"scaled"})},
      {"expanded", "paired", "flat", "range", "zeros", "scaled", "s"}, {seeded("column", {2, 1})});
  const Graph slices = over_x(
      {node("Slice", {"x", "[0]", "[4]", "[2]"}, {"first"}),
       node("Slice", {"x", "[-3]", "[max]", "[2]"}, {"last"}),
       node("Slice", {"x", "[-1]", "[min]", "[2]", "[-2]"}, {"back"}), node("Gather", {"x", "-1"}, {"final"}),
       node("Sub", {"[t]", "[1]"}, {"stop"}), node("Slice", {"table", "[0]", "stop"}, {"rows"}),
       node("Div", {"[n]", "[3]"}, {"third"}), node("Mul", {"third", "[-1]"}, {"or_zero"}),
       node("Slice", {"x", "or_zero", "[max]", "[2]"}, {"tail"}),
       node("Slice", {"x", "[0]", "or_zero", "[2]"}, {"head"}),
       node("Split", {"x"}, {"left", "right"}, {integer("axis", 2)})},
      {"first", "last", "back", "final", "rows", "tail", "head", "right"}, {seeded("table", {20, 3})});
  const Graph resized =
      over_x({node("Resize", {"x", "", "scales"}, {"doubled"}), node("Add", {"[t]", "[3]"}, {"length"}),
              join_node({"[n]", "[2]", "length"}, "sizes"),
              node("Resize", {"x", "", "", "sizes"}, {"stretched"}, {text("mode", "linear")})},
             {"doubled", "stretched"}, {floats("scales", {3}, {1, 1, 2})});
  const Graph attending =
      over_x({node("Transpose", {"x"}, {"tokens"}, {list("perm", {0, 2, 1})}),
              node("Attention", {"tokens", "tokens", "tokens"}, {"y"},
                   {integer("is_causal", 1), integer("q_num_heads", 1), integer("kv_num_heads", 1)})});
  const Path& folder = scratch.path();
  const Ran ran = run_tool(
      {"check", with_data_sets(folder / "shapes", shapes), with_data_sets(folder / "slices", slices),
       with_data_sets(folder / "resized", resized), with_data_sets(folder / "attending", attending, 23)});
  for (const std::string name : {"shapes", "slices", "resized", "attending"})
    CHECK_HAS(ran.output, name + ": agrees with 4 data sets, with 2 dynamic dimensions (");

  const Path file = folder / "slices/model.onnx";
  CHECK_HAS(run_tool({"bench", folder / "slices", "--seconds", "0.01"}).output,
            "input test_data_set_0 n=2 t=6");
  CHECK_HAS(
      run_tool({"bench", file, "--seconds", "0.01", "--profile", "--size", "n=3", "--size", "t=8"}).output,
      "input seeded n=3 t=8");
  CHECK_HAS(run_tool({"bench", file, "--size", "m=3"}).output, "the dynamic dimensions are 'n', 't'");
  CHECK_HAS(run_tool({"explain", file}).output, "kernel");
  CHECK(run_tool({"check", file, "--size", "t=8"}).status == 0);
  CHECK(run_tool({"check", file, "--size", "t=22"}).status == 1);  // Beyond the table.
}

TEST_CASE("a bounded input gives sizes at run time") {
  const ScratchFolder scratch;
  const Graph graph{
      {port("x", {4}), port("shape", {2}, int64)}, {}, {node("Reshape", {"x", "shape"}, {"y"})}};
  const Path model = write_model(scratch.path(), graph.model());
  const std::vector<float> x{1, 2, 3, 4};
  int number = 0;
  for (const Dims& shape : {Dims{2, 2}, Dims{1, 4}, Dims{4, 1}})
    write_data_set(model, number++, {floats("x", {4}, x), integers("shape", {2}, shape)},
                   {floats("y", shape, x)});
  CHECK_HAS(run_tool({"check", model, "--bound", "shape=4"}).output, "agrees with 3 data sets (");
  write_data_set(model, 3, {floats("x", {4}, x), integers("shape", {2}, {5, 1})}, {floats("y", {4}, x)});
  CHECK_HAS(run_tool({"check", model, "--bound", "shape=4"}).output, "test_data_set_3: sinter: ");
  CHECK_HAS(refusal(graph.model(), {.bounds = {"x=4"}}), "--bound takes an input of 1 to 8 integers");
}

TEST_CASE("a cache stays in the session, and is restored where a data set starts elsewhere") {
  const ScratchFolder scratch;
  const Graph graph{{open_port("x", "t"), open_port("past", "p")},
                    {},
                    {join_node({"past", "x"}, "present"), node("ReduceSum", {"present"}, {"y"})},
                    {port("y"), port("present")}};
  const Path model = write_model(scratch.path(), graph.model());
  const auto step = [&](int number, const std::vector<float>& past, const std::vector<float>& x, float sum,
                        const std::vector<float>& present) {
    const auto vector = [](const char* name, const std::vector<float>& all) {
      return floats(name, {std::ssize(all)}, all);
    };
    write_data_set(model, number, {vector("x", x), vector("past", past)},
                   {vector("y", {sum}), vector("present", present)});
  };
  step(0, {}, {1, 2}, 3, {1, 2});
  step(1, {1, 2}, {3}, 6, {1, 2, 3});
  step(2, {10}, {4, 5}, 19, {10, 4, 5});
  step(3, {10, 4, 5}, {6}, 25, {10, 4, 5, 6});
  CHECK_HAS(run_tool({"check", model, "--state", "past=present"}).output,
            "agrees with 4 data sets, with 2 dynamic dimensions, carrying the state over 2 times");
  CHECK_HAS(run_tool({"bench", model, "--state", "past=present", "--seconds", "0.01", "--size", "t=1",
                      "--size", "p=9"})
                .output,
            "median_us");
  step(3, {10, 4, 5}, {6}, 25, {10, 4, 5, 7});
  CHECK_HAS(run_tool({"check", model, "--state", "past=present"}).output,
            "output 'present' element [3] is 6, expected 7");
  CHECK_HAS(run_tool({"check", model / "model.onnx", "--state", "past=present", "--size", "p=9"}).output,
            "agrees with the reference evaluator");
}

TEST_SUITE_END();

}  // namespace
}  // namespace tool_test
