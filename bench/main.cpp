// Checks every implementation against the reference evaluator, times them in interleaved rounds, and prints
// a Markdown table.
//
//   sinter-bench [WORKLOAD...] [--benchmark_repetitions=ROUNDS] [other Google Benchmark flags]

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <limits>
#include <span>
#include <string>
#include <vector>

#include <benchmark/benchmark.h>

#include <sinter/runtime/check.hpp>

#include "machine.hpp"
#include "times.hpp"
#include "workload.hpp"

namespace bench {
namespace {

/// The floor prices an exp, tanh, sigmoid or erf at 14 fused multiply-adds.
constexpr double flops_per_exp = 28;

void verify(const Workload& workload, const Variant& variant, const sinter::Tensor& expected) {
  Buffer& output = workload.problem->output;
  std::ranges::fill(output, std::numeric_limits<float>::quiet_NaN());
  variant.run();
  const sinter::CheckReport report = sinter::compare({expected.type, output.data()}, expected);
  if (!report) throw sinter::Error(workload.name + ", " + variant.name + ": " + report.message);
}

void enlist(const Workload& workload) {
  const sinter::Tensor expected = workload.reference();
  Variants variants = workload.eigen;
  variants.insert(variants.end(), {workload.sinter, workload.unfused});
  for (const Variant& variant : variants) {
    verify(workload, variant, expected);
    Times::enlist(workload.name, variant);
  }
  // Where its pages fall decides how much of a block stays in L2, so the floor tries several.
  for (int copy = 0; copy < 4; ++copy) Times::enlist(workload.name, traffic(*workload.problem));
}

/// Returns the speed-up over Eigen.
double print_row(const Workload& workload, const Times& times, double peak_gflops) {
  const auto time = [&](const Variant& variant) { return times.microseconds(workload.name, variant); };
  const Variant& best_eigen = *std::ranges::min_element(workload.eigen, {}, time);
  const double ours = time(workload.sinter);
  const double arithmetic =
      (workload.matrix_flops + (flops_per_exp * workload.exp_like_calls)) / peak_gflops / 1e3;
  const double memory = time({"traffic", {}});
  const double floor = std::max(arithmetic, memory);
  std::printf("| %s%s | %zu | %.4g | %.4g | %.4g (%s) | %.4g (%s) | %.2f | %.2f | %.0f%% |",
              workload.name.c_str(), workload.in_mean ? "" : " †", workload.kernel_count, ours,
              time(workload.unfused), time(best_eigen), best_eigen.name.c_str(), floor,
              arithmetic > memory ? "FMA" : "traffic", time(best_eigen) / ours, time(workload.unfused) / ours,
              100 * floor / ours);
  if (workload.matrix_flops > 0)
    std::printf(" %.0f%%", 100 * workload.matrix_flops / ours / 1e3 / peak_gflops);
  std::printf(" |\n");
  return time(best_eigen) / ours;
}

void print_table(const std::vector<Workload>& workloads, const Times& times, double peak_gflops) {
  std::printf(
      "| Workload | Kernels | Sinter µs | Unfused µs | Eigen µs | Floor µs | × Eigen | × unfused | "
      "Floor / Sinter | Of FMA peak |\n|---|--:|--:|--:|--:|--:|--:|--:|--:|--:|\n");
  double log_sum = 0;
  int count = 0;
  for (const Workload& workload : workloads) {
    const double speed_up = print_row(workload, times, peak_gflops);
    if (!workload.in_mean) continue;
    log_sum += std::log(speed_up);
    ++count;
  }
  if (count > 0)
    std::printf("\nGeometric mean of the %d without †: %.2f× Eigen.\n", count, std::exp(log_sum / count));
}

std::vector<Workload> chosen_workloads(std::span<char* const> names) {
  std::vector<Workload> all = row_workloads();
  for (Workload& workload : dense_workloads()) all.push_back(std::move(workload));
  if (names.empty()) return all;
  std::vector<Workload> chosen;
  for (const std::string name : names) {
    const auto found = std::ranges::find(all, name, &Workload::name);
    if (found == all.end()) {
      std::string message = name + " is not a flag or a workload. The workloads are:";
      for (const Workload& workload : all) message += " " + workload.name;
      throw sinter::Error(message);
    }
    chosen.push_back(*found);
  }
  return chosen;
}

void run(std::span<char* const> names) {
  const std::vector<Workload> workloads = chosen_workloads(names);
  for (const Workload& workload : workloads) enlist(workload);
  const Probe peak = fma_peak();
  const std::vector<Probe> bandwidths = read_bandwidths();
  Times::enlist("machine", peak.loop);
  for (const Probe& probe : bandwidths) Times::enlist("machine", probe.loop);

  Times times;
  benchmark::RunSpecifiedBenchmarks(&times);
  if (times.empty()) return;
  std::printf("%s, %s. FMA peak %.0f GFLOP/s; reads in GB/s:", isa_name(), SINTER_BENCH_BUILD,
              times.billions_a_second(peak));
  for (const Probe& probe : bandwidths)
    std::printf(" %s %.0f%s", probe.loop.name.c_str(), times.billions_a_second(probe),
                &probe == &bandwidths.back() ? ".\n\n" : ",");
  print_table(workloads, times, times.billions_a_second(peak));
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) { return bench::run_interleaved(argc, argv, bench::run); }
