// write_version FILE WEIGHT SCALE: writes y = (x + weight) · scale. The scale will be a constant in the
// header.

#include <fstream>

#include "tool/onnx_writer.hpp"

int main(int argc, char** argv) {
  using namespace onnx_writer;
  if (argc != 4) return 2;
  const Graph graph{
      {port("x", {2})},
      {floats("fc.bias", {2}, {std::stof(argv[2]), 0}), floats("scale", {}, {std::stof(argv[3])})},
      {node("Add", {"x", "fc.bias"}, {"sum"}), node("Mul", {"sum", "scale"}, {"y"})}};
  std::ofstream file(argv[1], std::ios::binary);
  return (file << graph.model()).flush() ? 0 : 1;
}
