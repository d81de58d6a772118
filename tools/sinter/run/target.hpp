#pragma once

// Where models are to run: what --device and --config ask for.

#include <string>
#include <vector>

#include "run/device_interface.hpp"

namespace sinter::tool {

class Target {
 public:
  /// `device` is "cpu", "opencl" or "cuda". With no config, a device runs all that it supports.
  explicit Target(std::string device = "cpu", const std::string& config_file = "");
  Target(const Target&) = delete;
  Target& operator=(const Target&) = delete;

  bool is_cpu() const { return device_ == "cpu"; }

  /// A header that defines `sinter::tool::Chosen` for the harness, and for a device `sinter::tool::Policy`.
  std::string header() const;
  /// Source that does not preprocess if the device's headers are missing.
  std::string probe() const;
  std::vector<std::string> libraries() const;

  const PlainConfig* config() const { return &plain_; }

 private:
  std::string device_;
  bool has_config_;
  PartitionConfig config_;

  std::vector<Named<Side>> pins_;
  std::vector<Named<OpCost>> op_costs_;
  std::vector<const char*> names_[2];
  List<const char*> lists_[2];
  PlainConfig plain_;  ///< It points into all of those.
};

}  // namespace sinter::tool
