#include "run/config_file.hpp"

#include <iostream>

#include <sinter/io/partition_config.hpp>
#include <sinter/io/problems.hpp>
#include <sinter/partition/op_names.hpp>

namespace sinter::tool {

namespace {

/// No error, since `split` also places ops that Sinter lacks.
void warn_of_unknown_ops(const PartitionConfig& config) {
  std::string unknown;
  for (const std::string& name : config.named_ops())
    if (!is_known_op(name)) unknown.append(unknown.empty() ? "" : ", ").append(detail::quote(name));
  if (!unknown.empty())
    std::cerr << "sinter: the config names ops that Sinter does not know, so check their spelling: "
              << unknown << '\n';
}

}  // namespace

PartitionConfig read_config(const Path& file) {
  try {
    PartitionConfig config = partition_config(file);
    warn_of_unknown_ops(config);
    return config;
  } catch (const Error& error) {
    throw ConfigError(error.what());
  }
}

void write_config(const Path& file, const PartitionConfig& config) {
  write_files(std::filesystem::absolute(file).parent_path(),
              {{file.filename(), partition_config_text(config)}});
}

}  // namespace sinter::tool
