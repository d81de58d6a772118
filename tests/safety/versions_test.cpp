#include <doctest/doctest.h>

#include "version.hpp"

TEST_CASE("shared libraries that import different models under one name each run their own") {
  CHECK(safety::first_version(1) == (1 + 3) * 2);
  CHECK(safety::rescaled_version(1) == (1 + 3) * 5);
  CHECK(safety::retrained_version(1) == (1 + 7) * 2);
}
