#pragma once

// Checks that both policies must pass.

#include <atomic>
#include <filesystem>
#include <thread>

#include <doctest/doctest.h>

#include "gpu/trial.hpp"

namespace gpu_test {

/// The message of the `Error` that a call throws.
inline std::string error_of(const std::function<void()>& call) {
  try {
    call();
  } catch (const sn::Error& error) {
    return error.what();
  }
  return "nothing was thrown";
}

#define CHECK_ERROR(call, part)                                      \
  do {                                                               \
    const std::string message = error_of([&] { (void)(call); });     \
    CHECK_MESSAGE(message.find(part) != std::string::npos, message); \
  } while (false)

/// Builds the named examples together, or all of them, and then runs each at all its sizes.
template <class Device>
void run_examples(Device& device, const std::vector<const char*>& names,
                  const std::function<void(const Example&, Trial<Device>&)>& before) {
  std::vector<const Example*> chosen;
  for (const Example& each : examples())
    if (names.empty()) chosen.push_back(&each);
  for (const char* name : names) chosen.push_back(&example(name));
  std::deque<Drawn> graphs;
  std::deque<Trial<Device>> trials;
  for (const Example* each : chosen) trials.emplace_back(device, graphs.emplace_back(*each));
  device.build();
  for (std::size_t i = 0; i < chosen.size(); ++i) {
    INFO(std::string(chosen[i]->name));
    before(*chosen[i], trials[i]);
    for (const Sizes sizes : chosen[i]->sizes) {
      INFO("n = ", sizes.n, ", m = ", sizes.m);
      CHECK(trials[i].run(sizes) == "ok");
    }
  }
}

/// Every form of kernel is reached, and no size needs another compilation.
template <class Device>
void check_every_example(Device& device) {
  int compiled = 0;
  run_examples<Device>(device, {}, [&](const Example& each, Trial<Device>& trial) {
    CHECK_MESSAGE(trial.functions().starts_with(each.functions), trial.functions());
    if (compiled == 0) compiled = device.compile_counts().compiled;
  });
  CHECK(device.compile_counts().compiled == compiled);
}

template <class Device>
void check_misaligned(Device& device) {
  run_examples<Device>(device, {"user's op", "layer norm"},
                       [](const Example&, Trial<Device>& trial) { trial.skew = 1; });
}

template <class Device>
void check_faults(Device& device) {
  for (const char* name : {"gather", "gather elements", "scatter"}) {
    for (const std::int64_t wrong :
         {std::int64_t{9}, std::int64_t{-10}, std::int64_t{std::numeric_limits<std::int32_t>::min()}}) {
      const Drawn graph(example(name));
      Trial trial(device, graph);
      trial.tamper = [&](const sn::KernelOperand& operand, sn::Tensor& value) {
        if (is_integer(operand.type.element)) value.integers.back() = wrong;
      };
      CHECK(trial.run() == "kernel 0 (index): fault 7");
    }
  }
}

template <class Device>
void check_threads(Device& device) {
  const Drawn graph(example("dynamic map"));
  const Trial trial(device, graph);
  std::atomic<int> right = 0;
  {
    std::vector<std::jthread> threads;
    for (sn::Extent size = 1; size <= 4; ++size)
      threads.emplace_back([&, size] {
        for (int turn = 0; turn < 20; ++turn) right += trial.run({size, 10 * size}) == "ok" ? 1 : 0;
      });
  }
  CHECK(right == 80);
}

template <class Device>
void check_kernels(Device& device) {
  check_every_example(device);
  check_misaligned(device);
  check_faults(device);
  check_threads(device);
}

class TemporaryFolder {
 public:
  TemporaryFolder() {
    std::string name = (std::filesystem::temp_directory_path() / "sinter-gpu-XXXXXX").string();
    if (::mkdtemp(name.data()) == nullptr) throw sn::Error("no temporary folder");
    path = name;
  }
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder() { std::filesystem::remove_all(path); }

  std::filesystem::path path;
};

}  // namespace gpu_test
