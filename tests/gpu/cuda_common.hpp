#pragma once

// Checks that CUDA must pass on the mock libraries and on the real ones.

#include <sinter/backend/cuda/cuda.hpp>

#include "gpu/common.hpp"

namespace gpu_test {

/// Adds one to each of `count` numbers, twice, by way of another buffer.
class Counting {
 public:
  explicit Counting(sn::Cuda& device) : queue(device.queue()), prepared_(device.prepare(kernel_, AllOps{})) {
    for (sn::DeviceMemory& buffer : buffers_) buffer = device.allocate(bytes);
    queue.upload({buffers_[0].get()}, numbers_.data(), bytes);
    queue.wait();
  }

  void step(sn::Cuda::Queue& on, sn::Extent count = 1, std::size_t by_way_of = 1) {
    const sn::DeviceAddress there[] = {{buffers_[0].get()}, {}, {buffers_[by_way_of].get()}};
    const sn::DeviceAddress back[] = {there[2], {}, there[0]};
    const std::vector<sn::Extent> parameters(kernel_.parameters().size(), count);
    on.launch(prepared_, {there, parameters, {}, {}});
    on.launch(prepared_, {back, parameters, {}, {}});
    on.submit();
  }

  float first() {
    queue.download(numbers_.data(), {buffers_[0].get()}, bytes);
    queue.wait();
    return numbers_[0];
  }

  sn::Cuda::Queue queue;

 private:
  static constexpr sn::Extent bytes = 1024;
  Drawn graph_{{"", "", [](Draft& g) { g.out(g.in({n}) + 1); }}};
  sn::FusedKernel kernel_{graph_.view, graph_.tasks[0]};
  sn::Cuda::Prepared prepared_;
  std::vector<float> numbers_ = std::vector<float>(bytes / 4);
  sn::DeviceMemory buffers_[3];
};

/// Copies of awkward sizes between pinned and device memory, some of which depend on the ones before.
inline void check_small_copies(sn::Cuda& device) {
  constexpr sn::Extent bytes = 200000;
  const sn::DeviceMemory pinned = device.allocate_host(2 * bytes);
  const sn::DeviceMemory memory = device.allocate(bytes);
  auto* const sent = static_cast<unsigned char*>(pinned.get());
  unsigned char* const received = sent + bytes;
  sn::Cuda::Queue queue = device.queue();
  for (int run = 0; run < 3; ++run) {
    for (sn::Extent i = 0; i < bytes; ++i) sent[i] = static_cast<unsigned char>((i + run) % 251);
    std::vector<unsigned char> expected(sent, sent + bytes);
    queue.upload({memory.get()}, sent, bytes);
    sn::Extent at = 0;
    for (const sn::Extent size : {4096, 16, 1, 15, 17, 4097, 3, 65536, 5, 65537, 0, 7}) {
      queue.upload({memory.get(), at}, sent + 32, size);
      std::copy_n(sent + 32, size, expected.begin() + at);
      at += size;
    }
    for (sn::Extent to = at; to < at + 300; to += 100) {
      queue.copy({memory.get(), to}, {memory.get(), to - 100}, 100);
      std::copy_n(expected.begin() + to - 100, 100, expected.begin() + to);
    }
    for (at = bytes; at > 0; at -= 50000)
      queue.download(received + at - 50000, {memory.get(), at - 50000}, 50000);
    queue.wait();
    CHECK(std::equal(expected.begin(), expected.end(), received));
  }
}

inline void check_callers_buffers(sn::Cuda& device) {
  const sn::DeviceMemory memory = device.allocate(1024);
  float on_host[4]{};
  CHECK_NOTHROW(device.vet({{memory.get(), 1000}, 24}));
  CHECK_ERROR(device.vet({{on_host}, sizeof on_host}), "is not CUDA's memory");
  CHECK_ERROR(device.vet({{memory.get()}, sn::Extent{1} << 44}), "runs past the end");
}

}  // namespace gpu_test
