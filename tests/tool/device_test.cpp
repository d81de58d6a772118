// The tool with a device. Neither the host's compiler nor PoCL optimises, which would double the time.

#include "run/config_file.hpp"
#include "support.hpp"

namespace tool_test {

namespace {

Ran run_with(const Messages& variables, const Messages& arguments) {
  Messages command{"env", "CXXFLAGS=-O0", "POCL_EXTRA_BUILD_FLAGS=-cl-opt-disable"};
  command.insert(command.end(), variables.begin(), variables.end());
  command.emplace_back(SINTER_TOOL);
  command.insert(command.end(), arguments.begin(), arguments.end());
  return run(command);
}

/// In fact, all but those that work on shapes.
void check_all_heavy_kernels_on_opencl(const std::string& explanation) {
  std::size_t on_device = 0;
  for (const std::string& line : split_text(explanation, "\n")) {
    const auto has = [&](const char* part) { return line.find(part) != std::string::npos; };
    if (has("  on opencl: ")) ++on_device;
    if (has(" contract(") || has(" window(") || has(" attention(") || has(" row("))
      CHECK_HAS(line, "  on opencl: ");
    if (has("  on cpu: ")) CHECK_HAS(line, "the host needs it for a shape");
  }
  CHECK_MESSAGE(on_device > 0, explanation);
}

}  // namespace

TEST_CASE("a config needs a device, and calibrate replaces no file that is not a config") {
  const ScratchFolder scratch;
  const Path model = write_model(scratch.path(), dense_layer().model());
  const Path config = scratch.path() / "config.json";
  write_files(scratch.path(), {{"config.json", "{}"}});
  CHECK_HAS(run_tool({"check", model, "--config", config}).output, "add --device");
  write_files(scratch.path(), {{"config.json", "{\n\"everthing\": true}"}});
  for (const Ran& ran : {run_tool({"bench", model, "--device", "opencl", "--config", config}),
                         run_tool({"calibrate", "--device", "opencl", "-o", config})}) {
    CHECK(ran.status == 1);
    CHECK_HAS(ran.output, "line 2: unknown key \"everthing\"");
  }
  CHECK_HAS(read_file(config), "everthing");
}

TEST_CASE("a missing CUDA driver is reported before the compile") {
  const ScratchFolder scratch;
  const Path model = write_model(scratch.path(), dense_layer().model());
  write_files(scratch.path(), {{"libcuda.so.1", "It hides any real one."}});
  const Ran ran =
      run_with({"LD_LIBRARY_PATH=" + scratch.path().string()}, {"check", model, "--device", "cuda"});
  CHECK(ran.status == 1);
  CHECK(ran.output.starts_with("sinter: the NVIDIA driver was not found"));
}

TEST_CASE("a config decides what OpenCL runs, with one compile" * doctest::test_suite("opencl")) {
  const ScratchFolder scratch;
  const Path model = write_model(scratch.path(), dense_layer().model());
  std::string ops = R"("MatMul", "Relu")";
  const auto with_config = [&](const char* command, const std::string& keys, const Messages& variables = {}) {
    write_files(scratch.path(), {{"config.json", R"({"NPU_supported_ops": [)" + ops + "], " + keys + "}"}});
    return run_with(variables,
                    {command, model, "--device", "opencl", "--config", scratch.path() / "config.json"});
  };
  const std::string everything = R"("everything": true)";
  // As in an application, a config moves whole kernels.
  CHECK_HAS(with_config("explain", everything).output, "on cpu: mul is not among the config's device ops");
  ops += R"(, "Mul")";
  CHECK_HAS(with_config("explain", everything).output,
            "contract(matmul relu mul) -> float32[1,2]  \"fc.weight\"  on opencl");

  const auto check_placement = [&](const std::string& keys, const char* placement) {
    const Ran ran = with_config("check", keys);
    CHECK(ran.status == 0);
    CHECK_HAS(ran.output, placement);
    CHECK_LACKS(ran.output, "compiling");
  };
  const std::string costs = R"("performance_data": [{"name": "MatMul", "CPU_time": 5, "NPU_time": 1}])";
  check_placement(everything, "1 of 1 kernels on opencl");
  check_placement(costs, "1 of 1");
  check_placement(costs + R"(, "link": {"launch_us": 4})", "0 of 1");
  check_placement(costs + R"(, "hardware_limits": {"max_subgraphs": 0})", "0 of 1");
  check_placement(R"("link": {})", "0 of 1");
  check_placement(R"("link": {}, "cpu_rates": {"gflops": 1e-6, "gigabytes_per_second": 1})", "1 of 1");
  check_placement(R"("pins": {"fc.weight": "device"})", "1 of 1");
  CHECK_HAS(with_config("bench", everything).output, "device 1 of 1 kernels on opencl\n");

  // The loader finds no driver in an empty folder.
  std::filesystem::create_directory(scratch.path() / "drivers");
  const Messages no_driver{"OCL_ICD_VENDORS=" + (scratch.path() / "drivers").string()};
  for (const char* command : {"check", "bench", "explain"}) {
    const Ran refused = with_config(command, everything, no_driver);
    CHECK(refused.status == 1);
    CHECK_HAS(refused.output, "OpenCL");
    const Ran allowed = with_config(command, everything + R"(, "cpu_fallback": true)", no_driver);
    CHECK(allowed.status == 0);
    CHECK_HAS(allowed.output, "fell back to the CPU");
  }
}

TEST_CASE("calibrate adds its measurements to a config" * doctest::test_suite("opencl_calibrate")) {
  const ScratchFolder scratch;
  const Path file = scratch.path() / "config.json";
  write_files(scratch.path(), {{file.filename(), R"({"NPU_supported_ops": ["Conv"]})"}});
  const Ran ran = run_with({}, {"calibrate", "--device", "opencl", "-o", file});
  REQUIRE_MESSAGE(ran.status == 0, ran.output);
  const sinter::PartitionConfig config = read_config(file);
  CHECK(config.device_ops == Messages{"Conv"});
  CHECK(config.cpu_rates.value_or(sinter::Rates{0, 0}).gflops > 0);
  CHECK(config.device_rates.value_or(sinter::Rates{0, 0}).gigabytes_per_second > 0);
  CHECK(config.link.has_value());
}

TEST_CASE("the public cases and models agree on OpenCL, which runs their heavy kernels" *
          doctest::test_suite("opencl_shared")) {
  Messages plain{"check", "--device", "opencl"};
  std::vector<Messages> subjects;
  for (const char* kind : {"cases", "models"})
    for (const auto& entry :
         std::filesystem::directory_iterator(Path(environment("SINTER_SHARED_DIR")) / kind)) {
      if (!entry.is_directory()) continue;
      const Path flags = entry.path() / "flags.txt";
      Messages& subject = subjects.emplace_back(split_text(exists(flags) ? read_file(flags) : "", " \r\n"));
      if (subject.empty()) plain.push_back(entry.path());
      subject.insert(subject.begin(), {"check", "--device", "opencl", entry.path()});
    }
  REQUIRE(subjects.size() >= 20);
  std::sort(plain.begin() + 3, plain.end());  // The small cases come first, and share a compile.
  const Ran together = run_with({}, plain);
  CHECK_MESSAGE(together.status == 0, together.output);
  for (Messages& subject : subjects) {
    CAPTURE(subject[3]);
    if (subject.size() > 4) {
      const Ran alone = run_with({}, subject);
      CHECK_MESSAGE(alone.status == 0, alone.output);
    }
    subject[0] = "explain";
    check_all_heavy_kernels_on_opencl(run_with({}, subject).output);
  }
}

}  // namespace tool_test
