#include "run/target.hpp"

#include <sinter/backend/cuda/api.hpp>

#include "host/text.hpp"
#include "run/config_file.hpp"

namespace sinter::tool {

namespace {

template <class T>
List<T> list_of(const std::vector<T>& items) {
  return {items.data(), items.size()};
}

template <class T>
List<T> list_of(const std::optional<T>& item) {
  return item ? List<T>{&*item, 1} : List<T>{};
}

/// So that a machine without one is told so before the compile.
void require_cuda_driver() try { const cuda::Driver driver(""); } catch (const Error& error) {
  throw ConfigError(error.what());
}

}  // namespace

Target::Target(std::string device, const std::string& config_file)
    : device_(std::move(device)),
      has_config_(!config_file.empty()),
      config_(has_config_ ? read_config(config_file) : PartitionConfig{.everything = true}) {
  if (has_config_ && is_cpu())
    throw ConfigError(
        "--config shares a model out between the CPU and a device; add --device opencl or cuda");
  if (device_ == "cuda" && !config_.cpu_fallback) require_cuda_driver();
  for (const Pin& pin : config_.pins) pins_.push_back({pin.op.c_str(), pin.side});
  for (const auto& [name, cost] : config_.op_costs) op_costs_.push_back({name.c_str(), cost});
  const auto op_list = [&](int which,
                           const std::optional<std::vector<std::string>>& ops) -> List<List<const char*>> {
    if (!ops) return {};
    for (const std::string& name : *ops) names_[which].push_back(name.c_str());
    lists_[which] = list_of(names_[which]);
    return {&lists_[which], 1};
  };
  plain_ = {config_.everything,
            config_.cpu_fallback,
            list_of(pins_),
            op_list(0, config_.device_ops),
            op_list(1, config_.cpu_ops),
            config_.limits,
            list_of(op_costs_),
            list_of(config_.cpu_rates),
            list_of(config_.device_rates),
            list_of(config_.link)};
}

std::string Target::header() const {
  if (is_cpu())
    return "#pragma once\n#include \"harness.hpp\"\nnamespace sinter::tool { using Chosen = OnCpu; }\n";
  const std::string policy = device_ == "cuda" ? "Cuda" : "OpenCl";
  return "#pragma once\n#include <sinter/" + device_ + ".hpp>\n#include \"device_harness.hpp\"\n" +
         "namespace sinter::tool {\nusing Policy = " + policy + ";\nusing Chosen = OnDevice<Policy, " +
         (has_config_ ? "false" : "true") + ">;\n}\n";
}

std::string Target::probe() const {
  if (device_ != "opencl") return "";
  return "#if !__has_include(<CL/opencl.hpp>)\n"
         "#error \"--device opencl needs OpenCL's C++ headers and loader (on Debian or Ubuntu: "
         "opencl-clhpp-headers and ocl-icd-opencl-dev)\"\n"
         "#endif\n";
}

std::vector<std::string> Target::libraries() const {
  if (is_cpu()) return {};
  return {device_ == "cuda" ? "-ldl" : "-lOpenCL"};
}

}  // namespace sinter::tool
