#pragma once

#include <sinter/backend/opencl/device.hpp>

namespace sinter::opencl {

/// An in-order command queue.
class Queue {
 public:
  explicit Queue(cl::CommandQueue queue) : queue_(std::move(queue)) {}

  cl_command_queue get() const { return queue_(); }

  void upload(DeviceAddress to, const void* from, Extent bytes) const {
    if (bytes == 0) return;
    check(clEnqueueWriteBuffer(get(), buffer(to), CL_FALSE, size(to.bytes), size(bytes), from, 0, nullptr,
                               nullptr),
          "copy to the device");
  }

  void download(void* to, DeviceAddress from, Extent bytes) const {
    if (bytes == 0) return;
    check(clEnqueueReadBuffer(get(), buffer(from), CL_FALSE, size(from.bytes), size(bytes), to, 0, nullptr,
                              nullptr),
          "copy from the device");
  }

  void copy(DeviceAddress to, DeviceAddress from, Extent bytes) const {
    if (bytes == 0) return;
    check(clEnqueueCopyBuffer(get(), buffer(from), buffer(to), size(from.bytes), size(to.bytes), size(bytes),
                              0, nullptr, nullptr),
          "copy on the device");
  }

  void launch(const gpu::Prepared& prepared, const DeviceCall& call) const {
    const auto aligned = [](DeviceAddress address) { return address.bytes % 16 == 0; };
    prepared.for_each_launch(call, 0, prepared.program().own_steps(), aligned,
                             [&](const gpu::Step& step, void* function, const gpu::Grid& grid) {
                               enqueue(step, *static_cast<Function*>(function), call, grid);
                             });
  }

  void submit() const { check(clFlush(get()), "start its work"); }
  void wait() const { check(clFinish(get()), "finish its work"); }

 private:
  static cl_mem buffer(DeviceAddress address) { return static_cast<cl_mem>(address.buffer); }
  static std::size_t size(Extent bytes) { return static_cast<std::size_t>(bytes); }

  void enqueue(const gpu::Step& step, Function& function, const DeviceCall& call,
               const gpu::Grid& grid) const {
    const std::scoped_lock lock(function.mutex);
    cl_uint next = 0;
    const auto pass = [&]<class T>(T value) {
      // NOLINTNEXTLINE(bugprone-sizeof-expression): a buffer is passed as its handle.
      check(clSetKernelArg(function.kernel(), next++, sizeof(T), static_cast<const void*>(&value)),
            "pass an argument");
    };
    for (const gpu::Argument& argument : step.arguments) {
      if (argument.is_buffer()) pass(buffer(argument.address(call)));
      pass(cl_long{argument.is_buffer() ? argument.address(call).bytes : argument.number(call, grid)});
    }
    const std::size_t local = size(step.threads);
    const std::size_t global = size(grid.groups) * local;
    check(clEnqueueNDRangeKernel(get(), function.kernel(), 1, nullptr, &global, &local, 0, nullptr, nullptr),
          "launch a kernel");
  }

  cl::CommandQueue queue_;
};

}  // namespace sinter::opencl
