// `sinter split` and `sinter verify`.

#include <nlohmann/json.hpp>

#include <sinter/partition/op_names.hpp>

#include "import/call.hpp"
#include "support.hpp"

namespace tool_test {

namespace {

namespace fs = std::filesystem;
using nlohmann::json;

constexpr const char* usual_config = R"({
  "NPU_supported_ops": ["Add", "Conv", "MatMul", "Mul", "Relu", "Reshape"],
  "CPU_supported_ops": ["Add", "Conv", "Gemm", "MatMul", "MaxPool", "Mul", "Relu", "Reshape", "Softmax", "Tanh"],
  "performance_data": [{"name": "Conv", "CPU_time": 0.4, "NPU_time": 0.1},
                       {"name": "Mul", "CPU_time": 0.05, "NPU_time": 0.03}],
  "hardware_limits": {"max_subgraph_size": 4096.0, "max_subgraphs": 5}
})";

class Split {
 public:
  explicit Split(const Graph& graph) { write_model(root(), graph.model()); }

  const Path& root() const { return scratch_.path(); }
  Path out() const { return root() / "out"; }

  Ran attempt(const std::string& config, const Messages& flags = {}) const {
    write_files(root(), {{"config.json", config}});
    Messages arguments{"split", root(), "--config", root() / "config.json", "-o", out()};
    arguments.insert(arguments.end(), flags.begin(), flags.end());
    return run_tool(arguments);
  }

  /// Each piece's device and ops, once the pieces have been verified.
  std::string layout(const std::string& config) const {
    const Ran ran = attempt(config, {"--verify"});
    REQUIRE_MESSAGE(ran.status == 0, ran.output);
    CHECK_HAS(ran.output, "the whole model agrees");
    Messages pieces;
    for (const json& piece : list("pieces")) {
      pieces.push_back(piece["device"]);
      for (const json& node : piece["nodes"]) pieces.back() += " " + node["op"].get<std::string>();
    }
    return join(pieces);
  }

  json list(const char* key) const { return json::parse(read_file(out() / "manifest.json"))[key]; }
  Ran verify() const { return run_tool({"verify", root(), out()}); }

  std::map<std::string, std::string> files() const {
    std::map<std::string, std::string> contents;
    for (const auto& file : fs::directory_iterator(out())) contents[file.path().filename()] = read_file(file);
    return contents;
  }

 private:
  ScratchFolder scratch_;
};

Graph small_convnet() {
  return {{port("x", {1, 2, 8, 8})},
          {seeded("w1", {3, 2, 3, 3}), seeded("w2", {4, 3, 1, 1}, 2), floats("k", {}, {1.5F}),
           seeded("w3", {36, 5}, 3)},
          {node("Conv", {"x", "w1"}, {"a"}, {}, "stem"), node("Mul", {"a", "k"}, {"b"}),
           node("MaxPool", {"b"}, {"c"}, {list("kernel_shape", {2, 2}), list("strides", {2, 2})}),
           node("Conv", {"c", "w2"}, {"d"}), node("Mul", {"d", "k"}, {"e"}), node("Flatten", {"e"}, {"f"}),
           node("Gemm", {"f", "w3"}, {"y"})}};
}

/// Each has 256 KiB of weights.
Graph matmuls(unsigned count) {
  Graph graph{{port("v0", {1, 256})}, {}, {}, {port("v" + std::to_string(count))}};
  for (unsigned i = 0; i < count; ++i) {
    const std::string n = std::to_string(i);
    graph.initializers.push_back(seeded("w" + n, {256, 256}, i, 0.1F));
    graph.nodes.push_back(node("MatMul", {"v" + n, "w" + n}, {"v" + std::to_string(i + 1)}));
  }
  return graph;
}

std::string matmul_config(const std::string& ops, int kibibytes) {
  return R"({"NPU_supported_ops": )" + ops +
         R"(, "performance_data": [{"name": "MatMul", "CPU_time": 2, "NPU_time": 1}],
            "hardware_limits": {"max_subgraph_size": )" +
         std::to_string(kibibytes) + "}}";
}

}  // namespace

TEST_CASE("O1: a convnet alternates between the device and the CPU, and its pieces agree with it") {
  const Split split(small_convnet());
  CHECK(split.layout(usual_config) == "NPU Conv Mul, CPU MaxPool, NPU Conv Mul, CPU Flatten Gemm");
  CHECK(split.files().at("subgraphs_ios.txt") ==
        "NPUsubgraph0: order0--input-name x;--output-name b;\n"
        "CPUsubgraph0: order1--input-name b;--output-name c;\n"
        "NPUsubgraph1: order2--input-name c;--output-name e;\n"
        "CPUsubgraph1: order3--input-name e;--output-name y;\n");
  const json piece = split.list("pieces")[2];
  CHECK((piece["order"] == 2 && piece["fragment"] == true && piece["weight_bytes"] == 52));
  CHECK(piece["inputs"] == json::parse(R"([{"name": "c", "type": "float32", "shape": [1, 3, 3, 3]}])"));
  CHECK(split.list("edges")[1] == json::parse(R"({"value": "b", "from": "NPUsubgraph0", "to": "CPUsubgraph0",
                                                  "bytes": 432, "copied": true})"));
  CHECK(split.list("unlisted_ops") == json::array({"Flatten"}));
  CHECK_HAS(split.attempt(usual_config).output, "Flatten is in neither list");
}

TEST_CASE("O2: ops that are no faster on the device stay in one CPU piece") {
  const Split split({{port("x", {2, 3})},
                     {seeded("b", {3}), integers("shape", {2}, {3, 2})},
                     {node("Softmax", {"x"}, {"p"}), node("Add", {"p", "b"}, {"q"}),
                      node("Reshape", {"q", "shape"}, {"r"}), node("Softmax", {"r"}, {"y"})}});
  CHECK(split.layout(usual_config) == "CPU Softmax Add Reshape Softmax");
  CHECK(split.list("pieces")[0]["fragment"] == false);
  CHECK(split.list("pieces")[0]["nodes"][1]["reason"] == "a tie stays on the CPU");
}

TEST_CASE("O3: the limit on weights cuts a run of device ops, with no copies between its pieces") {
  const Split split(matmuls(4));
  CHECK(split.layout(matmul_config(R"(["MatMul"])", 512)) == "NPU MatMul MatMul, NPU MatMul MatMul");
  CHECK(split.list("edges")[1]["copied"] == false);
  CHECK(split.layout(matmul_config(R"(["MatMul"])", 300)) ==
        "NPU MatMul, NPU MatMul, NPU MatMul, NPU MatMul");
}

TEST_CASE("O4: with no device ops the limit cuts the CPU's pieces, and a larger weight stays on the CPU") {
  const Split split(matmuls(3));
  CHECK(split.layout(matmul_config("[]", 512)) == "CPU MatMul MatMul, CPU MatMul");
  CHECK(split.layout(matmul_config(R"(["MatMul"])", 255)) == "CPU MatMul MatMul MatMul");
  CHECK(split.list("pieces")[0]["nodes"][0]["reason"] == "its weights exceed the limit for one piece");
}

TEST_CASE("O5: device ops around a host op are never merged, and their value stays on the device") {
  const Split split(
      {{port("x", {4})},
       {},
       {node("Mul", {"x", "x"}, {"a"}), node("Tanh", {"a"}, {"b"}), node("Mul", {"a", "b"}, {"y"})}});
  CHECK(split.layout(usual_config) == "NPU Mul, CPU Tanh, NPU Mul");
  CHECK(split.list("edges")[2] == json::parse(R"({"value": "a", "from": "NPUsubgraph0", "to": "NPUsubgraph1",
                                                  "bytes": 16, "copied": false})"));
}

TEST_CASE("O6: of six profitable islands, the best five are offloaded") {
  Graph graph{{port("v0", {4})}, {floats("k", {}, {1.25F})}, {}, {}};
  for (const std::string& op :
       split_text("Mul Mul Tanh Mul Mul Tanh Mul Tanh Mul Mul Tanh Mul Mul Tanh Mul Mul", " ")) {
    Messages inputs{"v" + std::to_string(graph.nodes.size()), "k"};
    inputs.resize(op == "Mul" ? 2 : 1);
    graph.nodes.push_back(node(op, inputs, {"v" + std::to_string(graph.nodes.size() + 1)}));
  }
  graph.outputs = {port("v16")};
  const Split split(graph);
  CHECK(
      split.layout(usual_config) ==
      "NPU Mul Mul, CPU Tanh, NPU Mul Mul, CPU Tanh Mul Tanh, NPU Mul Mul, CPU Tanh, NPU Mul Mul, CPU Tanh, "
      "NPU Mul Mul");
  CHECK(split.list("pieces")[3]["nodes"][1]["reason"] == "the limit on device pieces is reached");
}

TEST_CASE("O7: a bad config is named, with a failing exit code and no files") {
  const Split split(small_convnet());
  for (const auto& [config, error] : std::map<std::string, std::string>{
           {"{\n\"NPU_supported_ops\": [\"Conv\"\n}", "config.json\", line 3: not valid JSON"},
           {R"({"NPU_suported_ops": []})", R"(line 1: unknown key "NPU_suported_ops")"},
           {R"({"hardware_limits": {"max_subgraphs": -5}})", R"("max_subgraphs" must not be negative)"},
           {R"({"pins": {"stme": "cpu"}})", "the pin 'stme' names no node"},
           {R"({"NPU_supported_ops": [], "pins": {"stem": "device"}})",
            "Conv node 'stem' is pinned to the dev"}}) {
    const Ran ran = split.attempt(config);
    CHECK(ran.status == 1);
    CHECK_HAS(ran.output, error);
    CHECK(!fs::exists(split.out()));
  }
}

TEST_CASE("a misspelt op is named, and so is each reason that leaves the device nothing") {
  const Split split(small_convnet());
  CHECK_HAS(split.attempt(R"({"performance_data": [{"name": "Cnov", "CPU_time": 2, "NPU_time": 1}]})").output,
            "check their spelling: \"Cnov\"\n");
  CHECK_HAS(split
                .attempt(R"({"performance_data": [{"name": "Conv", "CPU_time": 2, "NPU_time": 1}],
                              "hardware_limits": {"max_subgraphs": 0}})")
                .output,
            R"(7 nodes: the limit on device pieces is reached; see "hardware_limits")");
  CHECK_HAS(
      split
          .attempt(
              R"({"NPU_supported_ops": ["Conv", "Gemm"], "hardware_limits": {"max_subgraph_size": 0.5}})")
          .output,
      R"(the CPU keeps every node
  4 nodes: the device does not support it; see "NPU_supported_ops"
  2 nodes: a tie stays on the CPU; see "performance_data" and "everything"
  1 node: its weights exceed the limit for one piece; see "hardware_limits"
)");
}

TEST_CASE("without a list of its own, the device supports every op, so none is unlisted") {
  const Split split(small_convnet());
  CHECK(split.layout(R"({"CPU_supported_ops": ["Gemm"], "everything": true})") ==
        "NPU Conv Mul MaxPool Conv Mul Flatten Gemm");
  CHECK(split.list("unlisted_ops").empty());
}

TEST_CASE("an output keeps the name of a dimension, and a flag that does not fit is shown what would") {
  const Split split({{port("x", {-1, 3})},
                     {},
                     {node("Concat", {"x", "x"}, {"y"}, {integer("axis", 0)})},
                     {port("y", {-1, 3}, float32, "rows")}});
  REQUIRE(split.attempt("{}").status == 0);
  CHECK(split.list("outputs")[0]["shape"] == json::array({"rows", 3}));
  CHECK_HAS(split.attempt("{}", {"--size", "Batch=4"}).output, "no such dimension; it has 'batch'");
  CHECK_HAS(split.attempt("{}", {"--shape", "x=2x4"}).output, "[2,4] does not fit the declared [batch,3]");
}

TEST_CASE("--shape fixes a named dimension in the other inputs, but \"?\" is no name") {
  const auto other_input = [](const std::string& symbol) {
    const Split split({{port("x", {-1}, float32, symbol), port("z", {-1}, float32, symbol)},
                       {},
                       {node("Concat", {"x", "z"}, {"y"}, {integer("axis", 0)})}});
    REQUIRE(split.attempt("{}", {"--shape", "x=4"}).status == 0);
    return split.list("inputs")[1]["shape"][0].dump();
  };
  CHECK(other_input("n") == "4");
  CHECK(other_input("?") == R"("?")");
}

TEST_CASE("O8: a split is deterministic and replays, and a corrupted piece fails the check") {
  const Split split(small_convnet());
  const Split again(small_convnet());
  REQUIRE(split.attempt(usual_config).status + again.attempt(usual_config).status == 0);
  CHECK(split.files() == again.files());
  CHECK(split.verify().status == 0);

  std::string piece = split.files().at("NPUsubgraph1.onnx");
  std::string error;
  SUBCASE("a weight") {
    piece.replace(piece.find(bytes_of<float>({1.5F})), 4, bytes_of<float>({1.51F}));
    error = "output 'y'";
  }
  SUBCASE("an op") {
    piece.replace(piece.find("Mul"), 3, "Add");
    error = "output 'y'";
  }
  SUBCASE("cut short") {
    piece.resize(piece.size() / 2);
    error = "NPUsubgraph1.onnx: the file ends";
  }
  SUBCASE("another piece") {
    piece = split.files().at("NPUsubgraph0.onnx");
    error = "not those in subgraphs_ios.txt";
  }
  write_files(split.out(), {{"NPUsubgraph1.onnx", piece}});
  CHECK(split.verify().status == 1);
  CHECK_HAS(split.verify().output, error);
}

TEST_CASE("verify compiles what the importer cannot fold" * doctest::test_suite("compiled_split")) {
  const Split split({{port("x", {2, 3})}, {}, {node("Neg", {"x"}, {"n"}), node("Softsign", {"n"}, {"y"})}});
  REQUIRE(split.attempt(R"({"NPU_supported_ops": ["Softsign"], "everything": true})").status == 0);
  // An earlier run's cache would spare it the compile.
  const Ran ran = run({"env", "SINTER_CACHE_DIR=" + (split.root() / "cache").string(), SINTER_TOOL, "verify",
                       split.root(), split.out()});
  CHECK_HAS(ran.output, "compiling 1 model");
  CHECK_HAS(ran.output, "the whole model agrees with 2 pieces");

  std::string piece = split.files().at("CPUsubgraph0.onnx");
  write_files(split.out(), {{"CPUsubgraph0.onnx", piece.replace(piece.find("Neg"), 3, "Abs")}});
  CHECK_HAS(split.verify().output, "FAILED");
}

TEST_CASE("verify takes a listing in ONE's order of lines, and misses no piece") {
  const Split split(small_convnet());
  split.attempt(usual_config);
  const Messages lines = split_text(split.files().at("subgraphs_ios.txt"), "\n");
  const auto verify_with = [&](const Messages& kept) {
    write_files(split.out(), {{"subgraphs_ios.txt", "\xEF\xBB\xBF" + join(kept, "\r\n")}});
    return split.verify();
  };
  CHECK(verify_with({lines[0], lines[2], lines[1], lines[3]}).status == 0);
  CHECK_HAS(verify_with({lines[0], lines[2], lines[3]}).output, "nothing before it gives its input 'c'");
  CHECK_HAS(verify_with({lines[0], lines[1], lines[2]}).output, "no piece gives the output 'y'");
  CHECK_HAS(verify_with({"../" + lines[0]}).output, "is no name for a piece");
}

TEST_CASE("a split replaces the one before it, and nothing else") {
  const Split split(small_convnet());
  split.attempt(usual_config);
  write_files(split.out(), {{"notes.txt", "mine"}, {"NPUsubgraph7.onnx.data", "old"}});
  const auto before = split.files();
  const Ran in_place = run_tool({"split", split.out() / "NPUsubgraph1.onnx", "--config",
                                 split.root() / "config.json", "-o", split.out()});
  CHECK_HAS(in_place.output, "would be lost");
  CHECK(split.attempt("{").status == 1);
  CHECK(split.files() == before);

  split.layout("{}");
  Messages names;
  for (const auto& [name, bytes] : split.files()) names.push_back(name);
  CHECK(join(names) == "CPUsubgraph0.onnx, manifest.json, notes.txt, subgraphs_ios.txt");
  write_files(split.out(), {{"manifest.json", "{}"}});
  CHECK_HAS(split.attempt("{}").output, "is not from a split");
}

TEST_CASE("a name that the listing cannot hold is refused, but only at a cut") {
  for (const std::string name : {"a;b", "a\nb", "a--output-name b", "\xFF"}) {
    const Split split({{port("x", {4})}, {}, {node("Mul", {"x", "x"}, {name}), node("Tanh", {name}, {"y"})}});
    CHECK_HAS(split.attempt(usual_config).output, "rename the value");
    CHECK(!fs::exists(split.out()));
    CHECK(split.layout("{}") == "CPU Mul Tanh");
  }
}

TEST_CASE("parallel branches are reordered to share pieces") {
  const Split split(
      {{port("x", {4})},
       {},
       {node("Mul", {"x", "x"}, {"a"}), node("Tanh", {"a"}, {"y"}), node("Mul", {"a", "x"}, {"b"}),
        node("Tanh", {"b"}, {"z"}), node("Mul", {"y", "z"}, {"unused"})},
       {port("y"), port("z")}});
  CHECK(split.layout(usual_config) == "NPU Mul Mul, CPU Tanh Tanh");
}

TEST_CASE("pins, rates and the link decide too") {
  const Split split(small_convnet());
  CHECK(split.layout(R"({"everything": true, "pins": {"Conv": "cpu", "w2": "device", "y": "cpu"}})") ==
        "CPU Conv, NPU Mul MaxPool Conv Mul Flatten, CPU Gemm");
  // The first convolution has 3888 operations, and the rest about 900.
  const std::string rates =
      R"({"NPU_supported_ops": ["conv"], "cpu_rates": {"gflops": 1, "gigabytes_per_second": 1e3},
      "device_rates": {"gflops": 1e3, "gigabytes_per_second": 1e3}, "link": {"launch_us": )";
  CHECK(split.layout(rates + "3.8}}") == "NPU Conv, CPU Mul MaxPool Conv Mul Flatten Gemm");
  CHECK(split.layout(rates + "3.9}}") == "CPU Conv Mul MaxPool Conv Mul Flatten Gemm");
}

TEST_CASE("a config can name every op that imports") {
  for (const Operator& op : operators()) CHECK_MESSAGE(sinter::is_known_op(op.name), op.name);
}

TEST_CASE("a cut needs a type, and a graph must be whole") {
  const std::string mystery = node("Mystery", {"x"}, {"a"}) + field(7, std::string("vendor"));
  const Messages x{port("x", {4})};
  CHECK_HAS(Split({x, {}, {mystery, node("Mul", {"a", "a"}, {"y"})}}).attempt(usual_config).output,
            "the type of 'a', where the model is to be cut, is not known");
  CHECK_HAS(Split({x, {}, {node("Mul", {"x", "z"}, {"y"})}}).attempt("{}").output,
            "nothing defines the value 'z'");
  CHECK_HAS(Split({x, {}, {node("Mul", {"x", "y"}, {"y"})}}).attempt("{}").output, "cycle");
  const Ran unverified = Split({x, {}, {mystery}, {port("a", {4})}}).attempt("{}", {"--verify"});
  CHECK(unverified.status == 1);
  CHECK_HAS(unverified.output, "cannot be verified");
}

}  // namespace tool_test
