// The command line.

#include <csignal>
#include <iostream>

#include <CLI/CLI.hpp>

#include "commands/commands.hpp"
#include "configuration.hpp"
#include "host/text.hpp"

namespace sinter::tool {

namespace {

constexpr const char* model_help = "An .onnx file, or a folder with model.onnx and test_data_set_N";

void add_repeatable(CLI::App& command, const char* flag, std::vector<std::string>& values, const char* form,
                    const char* help) {
  command.add_option(flag, values, help)->type_name(form)->allow_extra_args(false);
}

void add_shape_flags(CLI::App& command, PinFlags& pins) {
  add_repeatable(command, "--shape", pins.shapes, "NAME=1x576",
                 "Fixes an input's shape. A capitalised name, as in Batchx576, stays dynamic");
  add_repeatable(command, "--const", pins.values, "NAME=16000",
                 "Fixes an input's value: one number, or all between commas");
}

void add_shared_flags(CLI::App& command, PinFlags& pins) {
  add_shape_flags(command, pins);
  add_repeatable(command, "--weight", pins.weights, "NAME",
                 "Keeps a stored scalar as a weight, not a constant");
  add_repeatable(command, "--bound", pins.bounds, "NAME=512",
                 "Lets an integer input's values be sizes, up to this maximum");
  add_repeatable(command, "--state", pins.states, "IN=OUT",
                 "Keeps an input in the session, with an output as its next value");
}

void add_device_flags(CLI::App& command, DeviceFlags& device) {
  command.add_option("--device", device.name, "With no --config, it runs all that it supports")
      ->check(CLI::IsMember({"cpu", "opencl", "cuda"}))
      ->capture_default_str();
  command
      .add_option("--config", device.config, "Ops, costs, limits and pins that decide what the device runs")
      ->type_name("FILE")
      ->check(CLI::ExistingFile);
}

void add_size_flag(CLI::App& command, std::vector<std::string>& sizes) {
  command.add_option("--size", sizes, "A dynamic dimension's size in seeded input; it stays dynamic")
      ->type_name("SYMBOL=2")
      ->allow_extra_args(false);
}

void add_threads_flag(CLI::App& command, int& threads) {
  command.add_option("--threads", threads, "How many threads share the large kernels")
      ->check(CLI::Range(1, 1024))
      ->capture_default_str();
}

void add_tolerance_flags(CLI::App& command, double& relative, double& of_largest) {
  command.add_option("--rtol", relative, "The error allowed, relative to the expected element")
      ->check(CLI::Range(0.0, 1.0))
      ->capture_default_str();
  command
      .add_option("--mtol", of_largest, "The further error allowed, relative to the output's largest element")
      ->check(CLI::Range(0.0, 1.0))
      ->capture_default_str();
}

void add_verify_flags(CLI::App& command, VerifyOptions& options) {
  add_shape_flags(command, options.pins);
  add_size_flag(command, options.sizes);
  add_tolerance_flags(command, options.relative, options.of_largest);
}

/// Without the prefix that the library gives its messages.
std::string cause_of(const std::exception& error) {
  constexpr std::string_view prefix = "sinter: ";
  const std::string text = error.what();
  return text.substr(text.starts_with(prefix) ? prefix.size() : 0);
}

int run(int argc, char** argv) {
  CLI::App app("Compiles ONNX models into C++ applications.", "sinter");
  app.set_version_flag("--version", std::string("sinter ") + configuration::version);
  app.require_subcommand(1);

  ImportOptions importing;
  CLI::App& import_command =
      *app.add_subcommand("import", "Writes a model as a C++ header and a safetensors file");
  import_command.add_option("MODEL", importing.model, model_help)->required();
  import_command.add_option("-o,--output", importing.folder, "The folder to write to")
      ->type_name("DIR")
      ->required();
  import_command.add_option("--name", importing.name,
                            "Names the files and the namespace; by default, as the model is named");
  import_command.add_flag("--embed", importing.embed, "Also writes the weights as a C++ source file");
  import_command.add_flag(
      "--dispatch", importing.dispatch,
      "Has the model pick its instruction set at run time; build it with sinter_dispatch");
  import_command.add_flag("--depfile", importing.depfile,
                          "Also writes NAME.d, which lists the model's files for a build system");
  import_command.add_flag("--force", importing.force, "Replaces a header that has been edited");
  add_shared_flags(import_command, importing.pins);
  import_command.add_option("--device", "It changes nothing: a header serves every device")
      ->check(CLI::IsMember({"cpu", "opencl", "cuda"}));

  CheckOptions checking;
  CLI::App& check_command =
      *app.add_subcommand("check", "Compiles models, and compares their results with the expected ones");
  check_command.add_option("MODEL", checking.models, model_help)->required();
  add_tolerance_flags(check_command, checking.relative, checking.of_largest);
  add_threads_flag(check_command, checking.threads);
  add_shared_flags(check_command, checking.pins);
  add_device_flags(check_command, checking.device);
  add_size_flag(check_command, checking.sizes);

  BenchOptions benching;
  CLI::App& bench_command = *app.add_subcommand("bench", "Compiles a model, and times it");
  bench_command.add_option("MODEL", benching.model, model_help)->required();
  bench_command.add_option("--seconds", benching.seconds, "How long to measure")
      ->check(CLI::Range(0.001, 3600.0))
      ->capture_default_str();
  bench_command.add_flag("--profile", benching.profile, "Also prints the time of each kernel");
  add_threads_flag(bench_command, benching.threads);
  add_shared_flags(bench_command, benching.pins);
  add_device_flags(bench_command, benching.device);
  add_size_flag(bench_command, benching.sizes);

  ExplainOptions explaining;
  CLI::App& explain_command =
      *app.add_subcommand("explain", "Compiles a model, and prints its kernels, fusions and memory");
  explain_command.add_option("MODEL", explaining.model, model_help)->required();
  explain_command.add_flag("--dot", explaining.dot, "Prints a Graphviz graph");
  add_shared_flags(explain_command, explaining.pins);
  add_device_flags(explain_command, explaining.device);
  add_size_flag(explain_command, explaining.sizes);

  SplitOptions splitting;
  CLI::App& split_command =
      *app.add_subcommand("split", "Cuts a model into ONNX models for the CPU and for a device");
  split_command.add_option("MODEL", splitting.model, model_help)->required();
  split_command.add_option("--config", splitting.config, "The device's ops, costs and limits, in JSON")
      ->type_name("FILE")
      ->required();
  split_command.add_option("-o,--output", splitting.folder, "The folder to write to")
      ->type_name("DIR")
      ->required();
  split_command.add_flag("--verify", splitting.verify, "Then runs the pieces against the whole model");
  add_verify_flags(split_command, splitting);

  CLI::App& verify_command =
      *app.add_subcommand("verify", "Runs the pieces of a split against the whole model");
  verify_command.add_option("MODEL", splitting.model, model_help)->required();
  verify_command.add_option("DIR", splitting.folder, "The folder with the pieces")->required();
  add_verify_flags(verify_command, splitting);

  CalibrateOptions calibrating;
  CLI::App& calibrate_command = *app.add_subcommand(
      "calibrate", "Measures this machine's CPU and a device, and writes the rates as a config");
  calibrate_command.add_option("--device", calibrating.device, "The device to measure")
      ->check(CLI::IsMember({"opencl", "cuda"}))
      ->required();
  calibrate_command
      .add_option("-o,--output", calibrating.file, "The config to write; its other keys are kept")
      ->type_name("FILE")
      ->required();

  CLI11_PARSE(app, argc, argv);
  if (calibrate_command.parsed()) return calibrate(calibrating);
  if (check_command.parsed()) return check_models(checking);
  try {
    if (import_command.parsed()) return import_model(importing);
    if (split_command.parsed()) return split(splitting);
    if (verify_command.parsed()) return verify(splitting);
    return bench_command.parsed() ? bench(benching) : explain(explaining);
  } catch (const Error& error) {
    throw Error(printable(importing.model + benching.model + explaining.model + splitting.model) + ": " +
                cause_of(error));
  }
}

}  // namespace

}  // namespace sinter::tool

int main(int argc, char** argv) {
  std::signal(SIGXFSZ, SIG_IGN);  // A write that is too large then fails with a message.
  try {
    const int status = sinter::tool::run(argc, argv);
    sinter::tool::require(!std::cout.flush().fail(), "cannot write to standard output");
    return status;
  } catch (const std::bad_alloc&) {
    std::cerr << "sinter: out of memory\n";
  } catch (const std::exception& error) {
    std::cerr << "sinter: " << sinter::tool::cause_of(error) << '\n';
  }
  return 1;
}
