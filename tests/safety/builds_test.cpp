// The linker keeps one function of each name, so builds that differ must not share a name.

#include <limits>

#include <doctest/doctest.h>

#include "build.hpp"

namespace safety {
namespace {

TEST_CASE("a file built with -ffast-math shares no kernel with one that is not") {
  const Build::Row x{1, -2, std::numeric_limits<float>::quiet_NaN(), 4, 5};
  const Build plain = plain_build(x);
  CHECK(plain.fused == Build::Row{1, 0, -1, 4, 5});
  CHECK(plain.unfused == plain.fused);

  const Build fast = fast_build({1, -2, 3, 4, 5});
  CHECK(fast.fused == Build::Row{1, 0, 3, 4, 5});
  CHECK(fast.instruction_set == plain.instruction_set);
  CHECK(fast.kernel != plain.kernel);
}

TEST_CASE("files share kernels only if they are built for one instruction set") {
  const Build::Row x{1, -2, 3, 4, 5};
  const Build plain = plain_build(x);
  const Build native = native_build(x);
  CHECK(native.fused == plain.fused);
  CHECK(native.unfused == plain.fused);
  CHECK((native.kernel == plain.kernel) == (native.instruction_set == plain.instruction_set));
}

}  // namespace
}  // namespace safety
