#pragma once

#include <array>
#include <string>

namespace safety {

/// What one file's build of a model gives.
struct Build {
  using Row = std::array<float, 5>;

  std::string instruction_set;
  const void* kernel = nullptr;
  Row fused{};
  Row unfused{};
};

Build plain_build(const Build::Row& x);
Build fast_build(const Build::Row& x);
Build native_build(const Build::Row& x);

}  // namespace safety
