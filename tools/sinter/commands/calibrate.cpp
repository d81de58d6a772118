#include <iostream>

#include "commands/commands.hpp"
#include "host/text.hpp"
#include "run/config_file.hpp"
#include "run/loaded_model.hpp"

namespace sinter::tool {

namespace {

constexpr const char* measuring = R"(#include <sinter/runtime/offload/calibrate.hpp>

extern "C" __attribute__((visibility("default"))) sinter::tool::Reply calibration(
    sinter::tool::Calibration* measured) try {
  sinter::tool::Policy device;
  const std::string description = device.open();
  const sinter::PartitionConfig config = sinter::calibrate(device);
  *measured = {*config.cpu_rates, *config.device_rates, *config.link};
  return sinter::tool::reply(true, description);
} catch (const std::exception& error) {
  return sinter::tool::reply(false, error.what());
}
)";

void print(const std::string& side, const Rates& rates) {
  std::cout << side << ": " << rates.gflops << " GFLOP/s, " << rates.gigabytes_per_second << " GB/s, "
            << rates.kernel_us << " us a kernel\n";
}

}  // namespace

int calibrate(const CalibrateOptions& options) {
  // What else an existing config says is kept, and a file that is no config is not replaced.
  PartitionConfig config =
      std::filesystem::exists(options.file) ? read_config(options.file) : PartitionConfig{};
  const Target target(options.device);
  Compiler compiler(target);
  const Library library(compiler.compile_source("calibration", measuring), target);
  Calibration measured;
  const Reply reply = reinterpret_cast<Calibrate*>(library.entry)(&measured);
  require(reply.ok, reply.text);

  config.cpu_rates = measured.cpu;
  config.device_rates = measured.device;
  config.link = measured.link;
  write_config(options.file, config);
  std::cout.precision(4);
  print("cpu", measured.cpu);
  print(options.device + " (" + printable(reply.text) + ")", measured.device);
  std::cout << "link: " << measured.link.launch_us << " us a piece, " << measured.link.transfer_us
            << " us a copy, " << 1e-3 / measured.link.us_per_byte << " GB/s\n";
  if (!config.op_costs.empty())
    std::cerr << "sinter: the file's \"performance_data\" overrides these rates\n";
  return 0;
}

}  // namespace sinter::tool
