#pragma once

#include <sinter/backend/cuda/cuda.hpp>

#include "gpu/trial.hpp"

namespace gpu_test {

/// Adds one to each of `count` numbers, twice, by way of another buffer.
class Counting {
 public:
  explicit Counting(sn::Cuda& device)
      : queue(device.queue()),
        prepared_(device.prepare(kernel_, AllOps{})),
        buffers_{device.allocate(bytes), device.allocate(bytes), device.allocate(bytes)} {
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

}  // namespace gpu_test
