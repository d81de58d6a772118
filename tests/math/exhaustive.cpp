// Checks the error bounds on all 2^32 floats, which takes a minute or two for each function.
//
//   exhaustive [STEP [FUNCTION]]    every STEP-th bit pattern; one function only

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <string_view>

#include "accuracy.hpp"

int main(int argc, char** argv) {
  namespace test = sinter::test;
  const auto step = static_cast<std::uint32_t>(argc > 1 ? std::strtoul(argv[1], nullptr, 10) : 1);
  int checked = 0;
  int failed = 0;
  for (const test::Claim& claim : test::claims) {
    if (step == 0 || (argc > 2 && std::string_view(argv[2]) != claim.name)) continue;
    const test::Worst worst = test::sweep(claim, step);
    const bool holds = worst.ulps <= claim.bound();
    std::printf("%-10s %-8s %8.3g ULP at %-15.9g bound %.1f%s\n", sinter::math::isa_name<test::Isa>,
                claim.name, worst.ulps, worst.at, claim.bound(), holds ? "" : "  EXCEEDED");
    std::fflush(stdout);
    ++checked;
    failed += holds ? 0 : 1;
  }
  if (checked == 0)
    std::fputs("usage: exhaustive [STEP [FUNCTION]], with STEP > 0 and a known function\n", stderr);
  return checked > 0 && failed == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
