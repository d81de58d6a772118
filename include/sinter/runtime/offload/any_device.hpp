#pragma once

// A device policy with its type erased, so that the code that drives it is compiled once.

#include <deque>

#include <sinter/backend/policy.hpp>
#include <sinter/runtime/memory_plan.hpp>

namespace sinter::detail {

class Polymorphic {
 public:
  Polymorphic() = default;
  Polymorphic(const Polymorphic&) = delete;
  Polymorphic& operator=(const Polymorphic&) = delete;
  virtual ~Polymorphic() = default;
};

class AnyQueue : public Polymorphic {
 public:
  virtual void upload(DeviceAddress to, const void* from, Extent bytes) = 0;
  virtual void download(void* to, DeviceAddress from, Extent bytes) = 0;
  virtual void copy(DeviceAddress to, DeviceAddress from, Extent bytes) = 0;
  virtual void launch(const void* prepared, const DeviceCall& call) = 0;
  virtual void submit() = 0;
  virtual void wait() = 0;
};

class AnyDevice : public Polymorphic {
 public:
  virtual const char* name() const = 0;
  virtual Link link() const = 0;
  virtual std::string open() = 0;
  virtual DeviceMemory allocate(Extent bytes) = 0;
  virtual DeviceMemory allocate_host(Extent bytes) = 0;
  /// The result lasts as long as this object.
  virtual const void* prepare(FusedKernel& kernel) = 0;
  virtual Extent most_steps(const void* prepared, std::span<const Extent> parameters) const = 0;
  virtual void build() = 0;
  virtual std::shared_ptr<AnyQueue> queue() = 0;
  virtual void vet(const CallersBuffer& buffer) = 0;
  /// Takes a queue of the same policy.
  virtual void vet(const AnyQueue& queue) = 0;
};

template <class Device>
class QueueOf final : public AnyQueue {
 public:
  explicit QueueOf(typename Device::Queue queue) : queue_(std::move(queue)) {}

  void upload(DeviceAddress to, const void* from, Extent bytes) override { queue_.upload(to, from, bytes); }
  void download(void* to, DeviceAddress from, Extent bytes) override { queue_.download(to, from, bytes); }
  void copy(DeviceAddress to, DeviceAddress from, Extent bytes) override { queue_.copy(to, from, bytes); }
  void wait() override { queue_.wait(); }
  const typename Device::Queue& get() const { return queue_; }

  void launch(const void* prepared, const DeviceCall& call) override {
    queue_.launch(*static_cast<const typename Device::Prepared*>(prepared), call);
  }

  void submit() override {
    if constexpr (requires { queue_.submit(); }) queue_.submit();
  }

 private:
  typename Device::Queue queue_;
};

template <class Device, class Ops>
class DeviceOf final : public AnyDevice {
 public:
  explicit DeviceOf(Device device) : device_(std::move(device)) {}

  const char* name() const override { return Device::name; }
  DeviceMemory allocate(Extent bytes) override { return device_.allocate(bytes); }
  std::shared_ptr<AnyQueue> queue() override { return std::make_shared<QueueOf<Device>>(device_.queue()); }

  Link link() const override {
    if constexpr (requires { Device::link; }) return Device::link;
    return usual_link;
  }

  std::string open() override {
    if constexpr (requires { device_.open(); }) return device_.open();
    return "";
  }

  DeviceMemory allocate_host(Extent bytes) override {
    if constexpr (requires { device_.allocate_host(bytes); }) {
      return device_.allocate_host(bytes);
    } else {
      const auto arena = std::make_shared<Arena>(bytes);
      return {arena, arena->at(0)};
    }
  }

  const void* prepare(FusedKernel& kernel) override {
    if constexpr (PreparesWithOps<Device, Ops>) {
      return &prepared_.emplace_back(device_.prepare(kernel, Ops{}));
    } else {
      return &prepared_.emplace_back(device_.prepare(kernel));
    }
  }

  Extent most_steps(const void* prepared,
                    [[maybe_unused]] std::span<const Extent> parameters) const override {
    [[maybe_unused]] const auto& kernel = *static_cast<const typename Device::Prepared*>(prepared);
    if constexpr (requires { kernel.most_steps(parameters); }) return kernel.most_steps(parameters);
    return 1;
  }

  void vet([[maybe_unused]] const CallersBuffer& buffer) override {
    if constexpr (requires { device_.vet(buffer); }) device_.vet(buffer);
  }

  void vet(const AnyQueue& queue) override {
    [[maybe_unused]] const auto& own = static_cast<const QueueOf<Device>&>(queue).get();
    if constexpr (requires { device_.vet(own); }) device_.vet(own);
  }

  void build() override {
    if constexpr (requires { device_.build(); }) device_.build();
  }

 private:
  /// A card on a PCIe bus: 10 µs to start and finish, 5 µs a copy, and 10 GB/s.
  static constexpr Link usual_link{10, 5, 1e-4};

  Device device_;
  std::deque<typename Device::Prepared> prepared_;
};

}  // namespace sinter::detail
