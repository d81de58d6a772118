#pragma once

// The library's config reader, compiled once for the whole tool.

#include <string>

#include <sinter/partition/config.hpp>

#include "host/files.hpp"

namespace sinter::tool {

/// Not an Error, so that it is never reported as a fault of the model.
struct ConfigError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

PartitionConfig read_config(const Path& file);

/// Replaces the file as a whole, or not at all.
void write_config(const Path& file, const PartitionConfig& config);

}  // namespace sinter::tool
