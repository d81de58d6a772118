#pragma once

// States beside a device. One that only the device touches has a twin there and stays on it; the host's copy
// catches up only when it is saved. Any other is at home on the host, and crosses as an input and an output
// do.

#include <sinter/runtime/machine.hpp>
#include <sinter/runtime/offload/channel.hpp>
#include <sinter/runtime/offload/device_image.hpp>

namespace sinter::detail {

class DeviceStates final : public StateMirror {
 public:
  /// A state's buffer, or that of its next value.
  struct Buffer {
    NodeId id = no_node;
    std::byte* home = nullptr;
    bool resident = false;
    bool is_written = false;  ///< By a run.
    std::span<std::byte> memory{};
    void* twin = nullptr;

    DeviceAddress on_device() const { return {twin, home - memory.data()}; }
  };

  DeviceStates(const DeviceImage& image, Channel& channel) : image_(image), channel_(channel) {}

  const std::deque<Buffer>& buffers() const { return buffers_; }

  std::byte** adopt(NodeId buffer, std::span<std::byte> memory, bool is_written) override {
    Buffer& adopted =
        buffers_.emplace_back(Buffer{buffer, nullptr, image_.is_resident(buffer), is_written, memory});
    if (!adopted.resident) return &adopted.home;
    const Extent bytes = larger(std::ssize(memory), 1);
    if (twins_.empty() || twins_.back().host.data() != memory.data())
      twins_.push_back({memory, image_.device->allocate(bytes), image_.device->allocate_host(bytes)});
    adopted.twin = twins_.back().device.get();
    return &adopted.home;
  }

  void before_reading() override {
    if (host_is_newer_ || twins_.empty()) return;
    catch_up();
    for (const Twin& twin : twins_)
      channel_.download(twin.exchange.get(), {twin.device.get()}, std::ssize(twin.host));
    channel_.wait();
    for (const Twin& twin : twins_) std::memcpy(twin.host.data(), twin.exchange.get(), twin.host.size());
  }

  void before_overwriting() noexcept override {
    host_is_newer_ = true;
    for (Twin& twin : twins_) twin.moved = 0;
  }

  void before_moving(const std::byte* to, const std::byte* from, Extent bytes) noexcept override {
    for (Twin& twin : twins_) {
      if (twin.host.data() != to || host_is_newer_) continue;
      twin.moved = bytes;
      twin.moved_from = from - to;
    }
  }

  /// Repeats on the device what the host has done. No earlier upload may be outstanding.
  void catch_up() {
    for (Twin& twin : twins_) {
      const DeviceAddress start{twin.device.get()};
      if (host_is_newer_)
        channel_.upload(start, std::memcpy(twin.exchange.get(), twin.host.data(), twin.host.size()),
                        std::ssize(twin.host));
      // A window is moved only from the far half of its memory, so the two never overlap.
      channel_.copy(start, {start.buffer, twin.moved_from}, std::exchange(twin.moved, 0));
    }
    host_is_newer_ = false;
  }

 private:
  struct Twin {
    std::span<std::byte> host;
    DeviceMemory device;
    DeviceMemory exchange;
    Extent moved = 0;
    Extent moved_from = 0;
  };

  const DeviceImage& image_;
  Channel& channel_;
  std::deque<Buffer> buffers_;  // Their `home`s must not move.
  std::vector<Twin> twins_;
  bool host_is_newer_ = true;
};

}  // namespace sinter::detail
