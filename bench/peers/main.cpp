// `sinter bench` for another engine: the same data set, alignment and sampling. It fails unless the engine's
// outputs pass the default bound of `sinter check`.

#include <algorithm>
#include <cstring>
#include <iostream>

#include <sinter/runtime/check.hpp>

#include "median.hpp"
#include "peer.hpp"
#include "run/data_set.hpp"

namespace peers {
namespace {

using sinter::Error;
namespace tool = sinter::tool;

/// Copies of the arrays, each starting on a cache line.
Buffers copy_arrays(const tool::Arrays& arrays, std::vector<sinter::Arena>& memory) {
  Buffers buffers;
  for (const auto& [name, array] : arrays) {
    if (array.type.element != sinter::Element::f32) throw Error(name + " is not float32");
    void* data = memory.emplace_back(array.type.bytes()).at(0);
    std::memcpy(data, array.data(), array.bytes->size());
    buffers.push_back({name, array.type.shape, static_cast<float*>(data)});
  }
  return buffers;
}

void verify(const std::function<void()>& run, const Buffers& outputs, const tool::Arrays& expected) {
  for (const Buffer& output : outputs)
    std::fill_n(output.data, output.shape.size(), std::numeric_limits<float>::quiet_NaN());
  run();
  for (const Buffer& output : outputs) {
    const tool::Array& wanted = expected.at(output.name);
    const sinter::CheckReport report =
        sinter::compare({wanted.type, output.data}, {wanted.type, wanted.data()}, {1e-3, 1e-4});
    if (!report) throw Error("output " + output.name + " " + report.message);
  }
}

void bench(const tool::Path& model, double seconds, int threads) {
  const tool::Path file = tool::model_file(model);
  const std::vector<tool::Path> folders = tool::data_set_folders(model);
  if (folders.empty()) throw Error("there is no test_data_set_N");
  const tool::DataSet data = tool::read_data_set(folders[0], tool::onnx::read_model(file).graph);
  std::vector<sinter::Arena> memory;
  const Buffers inputs = copy_arrays(data.inputs, memory);
  const Buffers outputs = copy_arrays(data.outputs, memory);
  const std::function<void()> run = load_engine(file, inputs, outputs, threads);
  verify(run, outputs, data.outputs);
  std::cout << "median_us " << median_microseconds(run, seconds) << '\n';
}

}  // namespace
}  // namespace peers

int main(int argc, char** argv) try {
  const std::vector<std::string> arguments(argv + 1, argv + argc);
  if (arguments.size() == 1 && arguments[0] == "--version") {
    std::cout << peers::engine_version() << '\n';
  } else if (arguments.size() == 5 && arguments[1] == "--seconds" && arguments[3] == "--threads") {
    peers::bench(arguments[0], std::stod(arguments[2]), std::stoi(arguments[4]));
  } else {
    throw sinter::Error("the arguments are: MODEL --seconds SECONDS --threads N, or --version");
  }
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
