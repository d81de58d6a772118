// write_seeds FOLDER writes the fuzzers' first inputs, in a folder for each reader.

#include <filesystem>
#include <fstream>
#include <iostream>
#include <sstream>

#include <protozero/pbf_reader.hpp>

#include "onnx_writer.hpp"

namespace {

namespace fs = std::filesystem;
using namespace onnx_writer;

constexpr std::size_t largest_seed = 4096;

void write(const fs::path& file, const std::string& bytes) {
  fs::create_directories(file.parent_path());
  if (bytes.size() <= largest_seed) std::ofstream(file, std::ios::binary) << bytes;
}

std::string read(const fs::path& file) {
  return (std::ostringstream() << std::ifstream(file, std::ios::binary).rdbuf()).str();
}

/// The model with its inputs from the `first` on as initialisers, so that they are folded.
std::string with_constants(const fs::path& test, int first) {
  std::string tensors;
  const auto input = [&](int i) { return test / "test_data_set_0" / ("input_" + std::to_string(i) + ".pb"); };
  for (int i = first; fs::exists(input(i)); ++i) tensors += field(5, read(input(i)));
  const std::string model = read(test / "model.onnx");
  std::string graph;
  std::string opsets;
  for (protozero::pbf_reader reader(model); reader.next();) {
    if (reader.tag() == 7) {
      graph = field(7, reader.get_bytes() + tensors);
    } else if (reader.tag() == 8) {
      opsets += field(8, reader.get_bytes());
    } else {
      reader.skip();
    }
  }
  return graph + opsets;
}

/// What ONNX's node tests lack: arithmetic on shapes, functions, external data and newer ops.
Messages written_models() {
  const Graph shapes{
      {port("x", {-1, 2, 6})},
      {integers("zero", {1}, {0}), integers("rest", {2}, {-1, 3}), integers("two", {1}, {2})},
      {node("Shape", {"x"}, {"s"}), node("Gather", {"s", "zero"}, {"n"}), node("Mul", {"n", "two"}, {"m"}),
       node("Concat", {"m", "rest"}, {"t"}, {integer("axis", 0)}), node("Reshape", {"x", "t"}, {"r"}),
       node("Slice", {"r", "two", "n", "zero"}, {"y"})}};
  const Graph calling{{port("x", {2})}, {}, {node("F", {"x"}, {"y"}, {real("slope", 0.5F)})}};
  const std::string slope = field(1, std::string("alpha")) + field(21, std::string("slope"));
  const Graph outside{{}, {external("w", {2}, "w.bin")}, {node("Relu", {"w"}, {"y"})}};
  const Messages qkv{port("q", {1, 4, 2, 4}), port("k", {1, 2, 3, 4}), port("v", {1, 2, 3, 4})};
  const Graph attending{qkv, {}, {node("Attention", {"q", "k", "v"}, {"y"}, {integer("is_causal", 1)})}};
  const Graph rotating{{qkv[0]}, {seeded("c", {1, 2, 2})}, {node("RotaryEmbedding", {"q", "c", "c"}, {"y"})}};
  const Graph grouping{{qkv[0]},
                       {seeded("g", {4})},
                       {node("GroupNormalization", {"q", "g", "g"}, {"n"}, {integer("num_groups", 2)}),
                        node("RMSNormalization", {"n", "g"}, {"y"})}};
  return {shapes.model(),     calling.model() + local_function("F", {node("Elu", {"x"}, {"y"}, {slope})}),
          outside.model(),    attending.model(24),
          rotating.model(24), grouping.model(24)};
}

std::string safetensors(const std::string& header, std::size_t data_bytes) {
  return bytes_of<std::uint64_t>({header.size()}) + header + std::string(data_bytes, '\x3C');
}

constexpr const char* full_config = R"({"NPU_supported_ops": ["Conv", "Relu"], "CPU_supported_ops": ["Add"],
  "performance_data": [{"name": "Conv", "CPU_time": 1.5, "NPU_time": 2e-1}], "everything": false,
  "hardware_limits": {"max_subgraph_size": 10240.0, "max_subgraphs": 5}, "cpu_fallback": true,
  "pins": {"fc\u00e9": "cpu", "Softmax": "device"}, "cpu_rates": {"gflops": 90, "gigabytes_per_second": 20},
  "device_rates": {"gflops": 900, "gigabytes_per_second": 200, "kernel_us": 3},
  "link": {"launch_us": 5, "transfer_us": 9, "us_per_byte": 0.0001}})";

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 2) return 2;
  const fs::path folder = argv[1];
  for (const fs::directory_entry& test : fs::directory_iterator(SINTER_NODE_TESTS))
    for (const int first : {0, 1, 9})
      write(folder / "onnx" / (test.path().filename().string() + std::to_string(first)),
            with_constants(test.path(), first));
  int number = 0;
  for (const std::string& model : written_models()) write(folder / "onnx" / std::to_string(++number), model);

  for (const std::string type : {"F32", "I32"})
    write(folder / "safetensors" / type,
          safetensors(R"({"w":{"dtype":")" + type + R"(","shape":[2,1],"data_offsets":[0,8]}})", 8));
  write(folder / "safetensors/several",
        safetensors(R"({"__metadata__":{"a":"b"},"h":{"dtype":"F16","shape":[3],"data_offsets":[0,6]},)"
                    R"("e":{"dtype":"BF16","shape":[0,9],"data_offsets":[6,6]},)"
                    R"("\u00e9":{"dtype":"BOOL","shape":[],"data_offsets":[6,7]}})",
                    7));

  write(folder / "config/full", full_config);
  write(folder / "config/marked", "\xEF\xBB\xBF{\r\n\"pins\": {\"a\": \"NPU\"}}\r\n");
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
