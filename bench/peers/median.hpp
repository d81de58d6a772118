#pragma once

#include <algorithm>
#include <chrono>
#include <functional>
#include <vector>

namespace peers {

/// A sample is enough calls to dwarf the clock's own cost. A tenth more time first warms up.
inline double median_microseconds(const std::function<void()>& run, double seconds) {
  constexpr double shortest_sample_us = 20;
  constexpr std::size_t fewest_samples = 5;
  const double budget_us = seconds * 1e6;
  int runs = 1;
  const auto sample = [&] {
    const auto start = std::chrono::steady_clock::now();
    for (int i = 0; i < runs; ++i) run();
    return std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start).count();
  };
  for (double spent = 0; spent <= budget_us / 10;) {
    const double taken = sample();
    if (taken < shortest_sample_us) runs *= 2;
    spent += taken;
  }
  std::vector<double> samples;
  for (double spent = 0; spent < budget_us || samples.size() < fewest_samples;)
    spent += samples.emplace_back(sample());
  std::ranges::sort(samples);
  return samples[samples.size() / 2] / runs;
}

}  // namespace peers
