#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include <doctest/doctest.h>

#include <sinter/io/partition_config.hpp>
#include <sinter/partition/op_names.hpp>

namespace sn = sinter;

namespace {

constexpr std::string_view every_key = R"({
  "NPU_supported_ops": ["Conv", "Mul"],
  "CPU_supported_ops": [],
  "performance_data": [{"name": "Conv", "CPU_time": 0.4, "NPU_time": 0.1}],
  "hardware_limits": {"max_subgraph_size": 0.5, "max_subgraphs": 5.0},
  "everything": true,
  "cpu_fallback": true,
  "pins": {"stem \"1\"": "device", "Softmax": "cpu"},
  "cpu_rates": {"gflops": 90, "gigabytes_per_second": 12},
  "device_rates": {"gflops": 4e4, "gigabytes_per_second": 2000, "kernel_us": 1.5},
  "link": {"launch_us": 9, "transfer_us": 4, "us_per_byte": 4.1e-5}
})";

void check_every_key(const sn::PartitionConfig& config) {
  CHECK(config.device_ops == std::vector<std::string>{"Conv", "Mul"});
  CHECK(config.cpu_ops == std::vector<std::string>{});
  CHECK((config.op_costs.at("Conv").cpu == 0.4 && config.op_costs.at("Conv").device == 0.1));
  CHECK((config.limits.weight_bytes == 512 && config.limits.device_pieces == 5));
  CHECK((config.everything && config.cpu_fallback));
  REQUIRE(config.pins.size() == 2);
  CHECK((config.pins[0].op == "stem \"1\"" && config.pins[0].side == sn::Side::device));
  CHECK((config.pins[1].op == "Softmax" && config.pins[1].side == sn::Side::cpu));
  const sn::Rates cpu = config.cpu_rates.value_or(sn::Rates{});
  const sn::Rates device = config.device_rates.value_or(sn::Rates{});
  const sn::Link link = config.link.value_or(sn::Link{});
  CHECK((cpu.gflops == 90 && cpu.gigabytes_per_second == 12 && cpu.kernel_us == 0));
  CHECK((device.gflops == 4e4 && device.gigabytes_per_second == 2000 && device.kernel_us == 1.5));
  CHECK((link.launch_us == 9 && link.transfer_us == 4 && link.us_per_byte == 4.1e-5));
}

std::string from_windows(std::string_view text) {
  std::string saved = "\xEF\xBB\xBF";
  for (const char letter : text) saved += letter == '\n' ? "\r\n" : std::string(1, letter);
  return saved;
}

}  // namespace

TEST_CASE("a config's keys are read, whatever the line ends, and survive being written") {
  check_every_key(sn::parse_partition_config(every_key));
  check_every_key(sn::parse_partition_config(from_windows(every_key)));
  check_every_key(sn::parse_partition_config(partition_config_text(sn::parse_partition_config(every_key))));
  CHECK(partition_config_text(sn::parse_partition_config("{}")) == "{}\n");
  CHECK_THROWS_WITH(sn::partition_config_text({.link = sn::Link{-1}}), doctest::Contains("launch_us"));
}

TEST_CASE("O7: a bad config's error names the line and the key") {
  const std::pair<std::string, const char*> cases[] = {
      {"", "line 1: the file is empty"},
      {"[]", "line 1: a config must be a JSON object"},
      {"{\n\"pins\": {}\n\"link\": {}}", R"(line 3: not valid JSON after the key "pins": unexpected string)"},
      {"{\"everything\": true,\n}", "line 2: not valid JSON"},
      {"{}\n{}", "line 2: not valid JSON"},
      {"{\r\n  // mine\r\n}", R"(line 2: not valid JSON: invalid literal, in "// mine")"},
      {std::string("{}\n\0x", 5), "line 2: not valid JSON: it holds a zero byte"},
      {"\xFF\xFE{", "UTF-16"},
      {"{\n\"NPU_suported_ops\": []}",
       R"(line 2: unknown key "NPU_suported_ops"; the keys here are NPU_sup)"},
      {"{\"link\": {\n\"launch\": 1}}", R"(line 2: unknown key "launch")"},
      {"{\"link\": {},\n\n\"link\": {}}", R"(line 3: "link" is given twice)"},
      {"{\"hardware_limits\": {\n\"max_subgraphs\": -1\n}}",
       R"(line 2: "max_subgraphs" must not be negative)"},
      {R"({"hardware_limits": {"max_subgraph_size": -0.5}})", R"("max_subgraph_size" must not be negative)"},
      {R"({"hardware_limits": {"max_subgraphs": 2.5}})", R"("max_subgraphs" must be a whole number)"},
      {R"({"hardware_limits": {"max_subgraphs": "5"}})", R"("max_subgraphs" must be a number)"},
      {R"({"hardware_limits": {"max_subgraphs": 1e300}})", R"("max_subgraphs" must not exceed)"},
      {R"({"link": {"launch_us": 1e999}})", R"(after the key "launch_us": number overflow)"},
      {"{\"NPU_supported_ops\": [\"Add\",\n3\n]}",
       R"(line 2: "NPU_supported_ops" must be a list of op names)"},
      {R"({"everything": 1})", R"("everything" must be true or false)"},
      {R"({"pins": {"fc": "gpu"}})", R"("fc" must be "cpu" or "device")"},
      {R"({"cpu_rates": {"gflops": 0, "gigabytes_per_second": 1}})", R"("gflops" must be more than 0)"},
      {"{\"performance_data\": [\n{\"name\": \"Add\", \"CPU_time\": 1}]}",
       R"(line 2: "performance_data" lacks the key "NPU_time")"},
      {R"({"performance_data": [{"name": "Add", "CPU_time": 1, "NPU_time": 1},
                                {"name": "Add", "CPU_time": 1, "NPU_time": 2}]})",
       R"(line 2: "name" repeats "Add")"},
      {"{\"pins\": " + std::string(100000, '['), R"("pins" nests more than 8 deep)"},
  };
  for (const auto& [text, error] : cases) {
    CHECK_THROWS_WITH_AS(sn::parse_partition_config(text), doctest::Contains(error), sn::Error);
    if (!text.starts_with('\xFF'))
      CHECK_THROWS_WITH(sn::parse_partition_config(from_windows(text)), doctest::Contains(error));
  }
  CHECK_THROWS_WITH(sn::parse_partition_config("{}" + std::string(1U << 20U, ' ')),
                    doctest::Contains("1 MiB"));
  CHECK_THROWS_WITH(sn::partition_config("no/such.json"), doctest::Contains("such.json\": No such file"));
  CHECK_THROWS_WITH(sn::partition_config(std::filesystem::current_path()), doctest::Contains("directory"));
}

TEST_CASE("an ONNX name covers the primitive ops that it becomes") {
  static_assert(sn::names_op("Gemm", "matmul") && sn::names_op("MatMul", "matmul"));
  CHECK((sn::names_op("matmul", "matmul") && sn::names_op("my_op", "my_op")));
  CHECK(
      (sn::names_op("Softmax", "exp") && sn::names_op("layer_norm", "mean") && sn::names_op("LSTM", "tanh")));
  CHECK(!(sn::names_op("MatMul", "add") || sn::names_op("Add", "reshape") || sn::names_op("Softmax", "ex")));
  CHECK((sn::is_op("Gemm", "matmul") && !sn::is_op("Gemm", "add") && !sn::is_op("Softmax", "exp")));
  CHECK(sn::lists_op(std::vector<std::string>{"MatMul", "Softmax"}, "attention"));
  CHECK(!sn::lists_op(std::vector<std::string>{"MatMul", "Add"}, "attention"));
  CHECK((sn::is_known_op("Conv") && sn::is_known_op("fmod") && sn::is_known_op("Identity")));
  CHECK(!(sn::is_known_op("Convv") || sn::is_known_op("")));
}
