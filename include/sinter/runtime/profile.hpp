#pragma once

#include <chrono>

#include <sinter/runtime/program.hpp>

namespace sinter {

namespace detail {

/// The times of one run's kernels, and of its copies to and from a device.
struct Laps {
  using Clock = std::chrono::steady_clock;

  struct Copy {
    std::size_t before_kernel;
    double microseconds;
    Extent bytes;
    std::string summary;
  };

  std::vector<double> kernels;
  std::vector<Copy> copies{};
  std::size_t next_kernel = 0;
  Clock::time_point start = Clock::now();

  double lap() {
    const Clock::time_point now = Clock::now();
    return std::chrono::duration<double, std::micro>(now - std::exchange(start, now)).count();
  }

  void keep_least(const Laps& other) {
    for (std::size_t i = 0; i < kernels.size(); ++i) kernels[i] = std::min(kernels[i], other.kernels[i]);
    for (std::size_t i = 0; i < copies.size(); ++i)
      copies[i].microseconds = std::min(copies[i].microseconds, other.copies[i].microseconds);
  }
};

struct Stopwatch {
  static constexpr bool times_copies = true;
  Laps* laps;

  void operator()(std::size_t kernel) const {
    laps->kernels[kernel] += laps->lap();
    laps->next_kernel = kernel + 1;
  }

  void copied(const auto& summary, Extent bytes) const {
    const double microseconds = laps->lap();
    laps->copies.push_back({laps->next_kernel, microseconds, bytes, summary()});
    laps->lap();
  }
};

SINTER_COLD inline std::string tabulate(const Laps& laps, const Blueprint& model,
                                        const std::vector<KernelInfo>& kernels,
                                        std::span<const Image::Stretch> stretches) {
  double total = 0;
  for (const double time : laps.kernels) total += time;
  for (const Laps::Copy& copy : laps.copies) total += copy.microseconds;
  std::string text = "kernel        us   share  GFLOP/s     GB/s\n";
  auto copy = laps.copies.begin();
  const auto add_copies_before = [&](std::size_t kernel) {
    for (; copy != laps.copies.end() && copy->before_kernel <= kernel; ++copy)
      text += format("       %9.2f %6.1f%% %17.1f  ", copy->microseconds, 100 * copy->microseconds / total,
                     static_cast<double>(copy->bytes) / (copy->microseconds * 1000)) +
              copy->summary + format(": %lld bytes\n", static_cast<long long>(copy->bytes));
  };
  for (const Image::Stretch& stretch : stretches) {
    add_copies_before(stretch.first);
    for (std::size_t index = stretch.first; index < stretch.end; ++index) {
      const KernelInfo& kernel = kernels[index];
      const double time = laps.kernels[index];
      const double per_nanosecond = static_cast<double>(stretch.steps) / (time * 1000);
      text += format("%6zu %9.2f %6.1f%% %8.1f %8.1f  ", index, time, 100 * time / total,
                     kernel.work.operations * per_nanosecond, kernel.work.bytes * per_nanosecond);
      text.append(kernel.summary()).append(" -> ").append(to_string(kernel.type));
      text.append(describe_method(model.launches[index]))
          .append(kernel.reason.empty() ? "" : "  on " + kernel.device);
      text += '\n';
    }
  }
  add_copies_before(kernels.size());
  return text + format(" total %9.2f\n", total);
}

/// A dynamic model runs at the sizes that it was last resolved for. A model with state runs from the same
/// state each time, and is left with it.
template <class Runner>
Laps least_laps(Runner& runner, std::span<void* const> buffers, int runs) {
  const Weights saved = runner.states.save();
  const std::vector<double> zeros(runner.machine.blueprint().tasks.size());
  Laps least{zeros};
  for (int run = 0; run < runs; ++run) {
    Laps laps{zeros};
    const Status status = runner.run_buffers(buffers, Stopwatch{&laps});
    if (!status) throw Error(status.message());
    runner.states.restore(saved);
    run == 0 ? static_cast<void>(least = laps) : least.keep_least(laps);
  }
  return least;
}

template <class Runner>
std::string profile(Runner& runner, std::span<void* const> buffers, int runs) {
  const Laps laps = least_laps(runner, buffers, runs);
  Blueprint model = runner.machine.blueprint();
  std::vector<Node> sized;
  if constexpr (Runner::dynamic) model.nodes = sized = specialised(model.nodes, runner.shapes.tape());
  if constexpr (requires { runner.machine.kernels(model); }) {
    return tabulate(laps, model, runner.machine.kernels(model), runner.machine.stretches());
  } else {
    return tabulate(laps, model, describe_kernels(model), runner.machine.stretches());
  }
}

}  // namespace detail

/// Each kernel's least time over some runs, as a table. Reading the clock adds some 20 ns to each kernel.
/// With a device, the table has the copies too, and each line includes a wait for it.
template <class M, class Isa>
std::string profile(Session<M, Isa>& session, std::span<void* const> buffers, int runs = 20) {
  return detail::profile(session.runner(), buffers, runs);
}

}  // namespace sinter
