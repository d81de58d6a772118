#pragma once

#include <set>
#include <string>

#include "split/pieces.hpp"
#include "split/value_types.hpp"

namespace sinter::tool {

inline constexpr const char* manifest_file = "manifest.json";
inline constexpr const char* manifest_format = "sinter-split-1";

/// JSON that depends on nothing but the model and the config.
std::string manifest_text(const Flow& flow, const ValueTypes& types, const Cutting& cutting,
                          const std::set<std::string>& unlisted_ops);

}  // namespace sinter::tool
