// What this core can do at best: its time for 10^9 operations in fused multiply-adds, and its time to read
// some arrays of floats and write another.
//
//   bench-floor SECONDS FLOATS_WRITTEN FLOATS_READ...

#include <iostream>
#include <string>

#include "../machine.hpp"
#include "median.hpp"

int main(int argc, char** argv) try {
  const std::vector<std::string> arguments(argv + 1, argv + argc);
  if (arguments.size() < 2) throw sinter::Error("the arguments are: SECONDS FLOATS_WRITTEN FLOATS_READ...");
  const double seconds = std::stod(arguments[0]);
  bench::Problem problem;
  problem.output.resize(std::stoul(arguments[1]));
  for (std::size_t i = 2; i < arguments.size(); ++i) problem.inputs.emplace_back(std::stoul(arguments[i]), 1);
  const bench::Probe peak = bench::fma_peak();
  std::cout << "gigaflop_us " << peers::median_microseconds(peak.loop.run, seconds / 4) * 1e9 / peak.amount
            << "\ntraffic_us " << peers::median_microseconds(bench::traffic(problem).run, seconds) << '\n';
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
