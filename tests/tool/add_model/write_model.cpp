// Writes the ONNX files that this project imports.

#include <fstream>

#include "onnx_writer.hpp"

namespace {

using namespace onnx_writer;

/// y = relu(x · w) · 0.5, with w's last element as given.
Graph layer(float last) {
  return {{port("x", {-1, 2})},
          {floats("fc.weight", {2, 2}, {1, 2, 3, last}), floats("scale", {}, {0.5})},
          {node("MatMul", {"x", "fc.weight"}, {"m"}), node("Relu", {"m"}, {"a"}),
           node("Mul", {"a", "scale"}, {"y"})}};
}

/// y = x + total, and the next total has the sum of x added.
Graph summing() {
  return {{port("x", {-1}), port("total", {1})},
          {},
          {node("Add", {"x", "total"}, {"y"}), node("ReduceSum", {"x"}, {"sum"}),
           node("Add", {"sum", "total"}, {"next"})},
          {port("y"), port("next")}};
}

/// The shape of the manual's policy.
Graph policy() {
  return {{port("obs", {1, 48})},
          {floats("w", {48, 12}, std::vector<float>(std::size_t{48} * 12, 1))},
          {node("MatMul", {"obs", "w"}, {"action"})},
          {port("action")}};
}

}  // namespace

int main(int argc, char** argv) {
  if (argc < 2) return 2;
  Graph graph = std::string_view(argv[1]) == "policy.onnx" ? policy() : summing();
  if (argc > 2) graph = layer(std::stof(argv[2]));
  std::ofstream file(argv[1], std::ios::binary);
  return (file << graph.model()).flush() ? 0 : 1;
}
