// A config is refused with an Error, or else what is written for it reads back as the same.

#include <cstdint>
#include <cstdlib>

#include <sinter/io/partition_config.hpp>

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  sinter::PartitionConfig config;
  try {
    config = sinter::parse_partition_config({reinterpret_cast<const char*>(data), size});
  } catch (const sinter::Error&) {
    return 0;
  }
  const std::string text = sinter::partition_config_text(config);
  if (sinter::partition_config_text(sinter::parse_partition_config(text)) != text) std::abort();
  return 0;
}
