#include "run/config_file.hpp"

#include <sinter/io/partition_config.hpp>

namespace sinter::tool {

PartitionConfig read_config(const Path& file) {
  try {
    return partition_config(file);
  } catch (const Error& error) {
    throw ConfigError(error.what());
  }
}

void write_config(const Path& file, const PartitionConfig& config) {
  write_files(std::filesystem::absolute(file).parent_path(),
              {{file.filename(), partition_config_text(config)}});
}

}  // namespace sinter::tool
