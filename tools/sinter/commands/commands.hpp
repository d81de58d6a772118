#pragma once

// The commands. Each prints its results, returns the exit code, and throws what keeps it from starting.

#include <string>
#include <vector>

#include "import/header.hpp"
#include "import/pins.hpp"

namespace sinter::tool {

struct ImportOptions {
  std::string model;
  PinFlags pins;
  std::string folder;
  std::string name;  ///< By default, from the model's path.
  bool embed = false;
  bool dispatch = false;
  bool depfile = false;
  bool force = false;
};

struct DeviceFlags {
  std::string name = "cpu";
  std::string config;
};

struct CheckOptions {
  std::vector<std::string> models;
  PinFlags pins;
  std::vector<std::string> sizes;
  double relative = 1e-3;
  double of_largest = 1e-4;
  int threads = 1;
  DeviceFlags device{};
};

struct BenchOptions {
  std::string model;
  PinFlags pins;
  std::vector<std::string> sizes;
  double seconds = 1;
  int threads = 1;
  bool profile = false;
  DeviceFlags device{};
};

struct ExplainOptions {
  std::string model;
  PinFlags pins;
  std::vector<std::string> sizes;
  bool dot = false;
  DeviceFlags device{};
};

struct CalibrateOptions {
  std::string device;
  std::string file;
};

struct VerifyOptions {
  std::string model;
  std::string folder;
  PinFlags pins;
  std::vector<std::string> sizes;
  double relative = 1e-3;
  double of_largest = 1e-4;
};

struct SplitOptions : VerifyOptions {
  std::string config;
  bool verify = false;
};

int import_model(const ImportOptions& options);
int check_models(const CheckOptions& options);
int bench(const BenchOptions& options);
int explain(const ExplainOptions& options);
int calibrate(const CalibrateOptions& options);
int split(const SplitOptions& options);
int verify(const VerifyOptions& options);

}  // namespace sinter::tool
