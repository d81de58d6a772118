// Small files that ask for endless work, or hold absurd numbers. Each ends with a clear error, under caps on
// time and memory.

#include <filesystem>

#include "support.hpp"
#include "support/capped.hpp"

namespace tool_test {
namespace {

using support::repeated;

constexpr std::int64_t million = 1 << 20;

std::string outcome(const std::string& model) {
  return support::refusal_under_caps([&] { generate(translated(model)); });
}

std::string outcome_of_file(const Path& file) {
  return support::refusal_under_caps([&] { translate(onnx::read_model(file), {}); });
}

std::string numbered(const char* stem, int number) { return stem + std::to_string(number); }

/// Makes the value `name` a tensor of zeros.
void add_zeros(Graph& graph, const std::string& name, const Dims& shape) {
  graph.initializers.push_back(integers(name + "_shape", {std::ssize(shape)}, shape));
  graph.nodes.push_back(node("ConstantOfShape", {name + "_shape"}, {name}));
}

/// A model that cannot import without the value `needed`.
std::string needing(Graph graph) {
  graph.nodes.push_back(node("ReduceMax", {"needed"}, {"most"}));
  graph.nodes.push_back(node("If", {"most"}, {"y"}));
  return graph.model();
}

/// Each function calls the one before it, `calls` times.
std::string nested_calls(int depth, int calls, const std::string& innermost) {
  std::string model = Graph{{port("x", {1})}, {}, {node(numbered("F", depth), {"x"}, {"y"})}}.model() +
                      local_function("F0", {node(innermost, {"x"}, {"y"})});
  for (int i = 1; i <= depth; ++i) {
    const std::string callee = numbered("F", i - 1);
    model += local_function(numbered("F", i),
                            calls == 1 ? Messages{node(callee, {"x"}, {"y"})}
                                       : Messages{node(callee, {"x"}, {"z"}), node(callee, {"z"}, {"y"})});
  }
  return model;
}

TEST_CASE("a file past the reader's limits is refused") {
  const std::string opset = field(8, field(2, 17));
  CHECK_HAS(outcome(field(7, repeated(field(1, std::string()), 20'000'000)) + opset), "more than 2^22 nodes");
  CHECK_HAS(outcome(field(7, field(1, repeated(field(5, std::string()), 257))) + opset),
            "more than 256 attributes");

  std::string graph;
  for (int depth = 0; depth < 5000; ++depth) graph = field(1, field(5, field(6, graph)));
  CHECK_HAS(outcome(field(7, graph) + opset), "nest more than 64 deep");

  const ScratchFolder scratch;
  const Path file = write_model(scratch.path(), "") / "model.onnx";
  std::filesystem::resize_file(file, std::uintmax_t{1} << 31U);
  CHECK_HAS(outcome_of_file(file), "protobuf's limit");
}

TEST_CASE("external data cannot stand for more memory than its file") {
  const ScratchFolder scratch;
  const Path file = scratch.path() / "model.onnx";
  write_files(scratch.path(), {{"w.bin", ""}, {"large.bin", ""}});
  std::filesystem::resize_file(scratch.path() / "w.bin", 4 * million);
  std::filesystem::resize_file(scratch.path() / "large.bin", 4096 * million);
  const auto with_tensors = [&](const Messages& tensors) {
    Messages names;
    while (names.size() < tensors.size()) names.push_back(numbered("w", static_cast<int>(names.size())));
    write_model(scratch.path(), Graph{{}, tensors, {node("Sum", names, {"y"})}}.model());
    return outcome_of_file(file);
  };

  Messages overlapping;
  for (int i = 0; i < 1000; ++i)
    overlapping.push_back(
        external(numbered("w", i), {million}, repeated("./", overlapping.size()) + "w.bin"));
  CHECK_HAS(with_tensors(overlapping), "more than 4 times the size");
  overlapping.resize(4);
  CHECK_HAS(with_tensors(overlapping), "it is accepted");
  CHECK_HAS(with_tensors({external("w0", {million, million}, "w.bin")}), "cut short");
  const std::string length =
      field(13, field(1, std::string("length")) + field(2, std::to_string(4096 * million)));
  CHECK_HAS(with_tensors({external("w0", {1}, "large.bin") + length}), "but float32[1] takes 4");
  CHECK_HAS(with_tensors({external("w0", {1}, repeated("long", 2000))}), "cannot be found");
}

TEST_CASE("functions that multiply are refused") {
  CHECK_HAS(outcome(nested_calls(12, 2, "Relu")), "it is accepted");
  CHECK_HAS(outcome(nested_calls(60, 2, "Identity")), "with its functions inlined");
  CHECK_HAS(outcome(nested_calls(60, 2, "Tan")), "more than 2^18 calls");
  CHECK_HAS(outcome(nested_calls(100'000, 1, "Relu")), "nest too deep");
}

TEST_CASE("a constant that is needed, and too costly to fold, is refused") {
  Graph large;
  add_zeros(large, "needed", {million, million});
  CHECK_HAS(outcome(needing(large)), "more than 2^26 elements, which is the limit, at If node");

  Graph product;
  add_zeros(product, "a", {2048, 2048});
  product.nodes.push_back(node("MatMul", {"a", "a"}, {"needed"}));
  CHECK_HAS(outcome(needing(product)), "more than 2^29 operations");

  Graph pool;
  add_zeros(pool, "a", {1, 1, 1, 1});
  pool.nodes.push_back(node("MaxPool", {"a"}, {"needed"},
                            {list("kernel_shape", {million, million}), list("pads", Dims(4, million / 2))}));
  CHECK_HAS(outcome(needing(pool)), "more than 2^29 operations");

  Graph within;  // Only its scores are large.
  add_zeros(within, "a", {1, 1, million / 4, 1});
  within.nodes.push_back(node("Attention", {"a", "a", "a"}, {"needed"}));
  CHECK_HAS(outcome(needing(within)), "more than 2^26 elements");
}

TEST_CASE("constants that are not needed are left for load, once they are many") {
  Graph chain{{port("x", {1})}};
  add_zeros(chain, "v0", {million});
  for (int i = 0; i < 300; ++i)
    chain.nodes.push_back(node("Neg", {numbered("v", i)}, {numbered("v", i + 1)}));
  chain.nodes.push_back(node("Add", {"x", "v300"}, {"y"}));
  CHECK_HAS(outcome(chain.model()), "it is accepted");
}

TEST_CASE("endless arithmetic on dynamic extents is refused") {
  Graph graph{{},
              {integers("row", {2}, {1, -1})},
              {node("Flatten", {"x"}, {"flat"}), node("Add", {"flat", "x0"}, {"sum"}),
               node("Relu", {"sum", "row"}, {"y"})}};
  const auto unnamed = [](const std::string& name, std::size_t rank) {
    return field(1, name) +
           field(2, field(1, field(1, float32) + field(2, repeated(field(1, std::string()), rank))));
  };
  graph.inputs.push_back(unnamed("x", 6));
  for (int i = 0; i < 500; ++i) graph.inputs.push_back(unnamed(numbered("x", i), 1));
  CHECK_HAS(outcome(graph.model()), "more steps than the limit");
}

TEST_CASE("absurd numbers are refused") {
  const auto applying = [](const char* op, DataType type, const Messages& attributes) {
    return refusal(Graph{{port("x", {2, 3}, type)}, {}, {node(op, {"x"}, {"y"}, attributes)}}.model());
  };
  constexpr std::int64_t lowest = std::numeric_limits<std::int64_t>::min();
  CHECK_HAS(applying("ReduceLogSumExp", int64, {}), "which is no int64");
  CHECK_HAS(applying("Clip", int32, {real("max", 1e30F)}), "which is no int32");
  CHECK_HAS(applying("ArgMax", float32, {integer("axis", lowest)}), "out of range");
  CHECK_HAS(applying("Shape", float32, {integer("start", lowest)}), "it imports");
}

TEST_CASE("a window too long for 32 bits is refused") {
  const auto applying = [](const char* op, std::int64_t taps, const Messages& attributes) {
    return outcome(Graph{{port("x", {1, 1, 4096 * million}), port("w", {1, 1, taps})},
                         {},
                         {node(op, op[0] == 'C' ? Messages{"x", "w"} : Messages{"x"}, {"y"}, attributes)}}
                       .model());
  };
  const Messages wide{list("dilations", {256 * million}), text("auto_pad", "SAME_UPPER"),
                      list("kernel_shape", {17})};
  for (const char* op : {"Conv", "MaxPool", "AveragePool"})
    CHECK_HAS(applying(op, 17, wide), "more than 2^28");
  CHECK_HAS(applying("ConvTranspose", 17, wide), "more than 2^20");
  CHECK_HAS(applying("ConvTranspose", (2048 * million) + 1, {}), "more than 2^20");
  CHECK_HAS(applying("ConvTranspose", 1, {list("strides", {2 * million})}), "more than 2^20");
  CHECK_HAS(applying("ConvTranspose", 1, {list("output_shape", {1})}), "out of range");
}

TEST_CASE("a report of problems has an end") {
  Graph graph;
  Messages names;
  for (int i = 0; i < 100'000; ++i)
    graph.nodes.push_back(node(numbered("Op", i), {}, {names.emplace_back(numbered("v", i))}));
  graph.nodes.push_back(node("Sum", names, {"y"}));
  CHECK_HAS(outcome(graph.model()), "stopped after 5000 places");
}

}  // namespace
}  // namespace tool_test
