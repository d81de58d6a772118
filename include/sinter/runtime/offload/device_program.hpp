#pragma once

#include <sinter/runtime/offload/device_machine.hpp>

#include <sinter/runtime/program.hpp>

namespace sinter {

namespace detail {

/// A model as it is compiled to run beside a device.
template <class M, class Device>
struct Offloaded : M {
  using Source = Regrouped<typename M::Source, WithinDevice<typename M::Source, Device>>;
};

template <class M, class Device>
struct EngineOf<Offloaded<M, Device>> {
  using type = DeviceMachine;
};

/// What a session can be given besides its maxima.
template <class T, class Device>
concept SessionOption = std::same_as<std::remove_cvref_t<T>, typename Device::Queue> || Executor<T>;

}  // namespace detail

template <class M, class Device, class Isa = math::NativeIsa>
using DeviceSession = Session<detail::Offloaded<M, Device>, Isa>;

/// A model with its weights, shared out between the CPU and a device. It is immutable, so threads share it.
template <class M, class Device, class Isa = math::NativeIsa>
class DeviceProgram {
 public:
  template <class = math::FloatFlags>
  DeviceProgram(const Weights& weights, Device device, const PartitionConfig& config)
      : image_(detail::load_on_device(
            detail::device_blueprint_of<Source, Host, Device>,
            std::make_shared<detail::DeviceOf<Device, detail::DeviceOps<Source, Device>>>(std::move(device)),
            weights, config)) {}

  /// Takes a dynamic model's maxima, and then perhaps the caller's own queue, and an executor for the CPU's
  /// share.
  template <detail::SessionOption<Device>... Options>
  DeviceSession<M, Device, Isa> session(const Limits& limits, Options&&... options) const {
    DeviceSession<M, Device, Isa> made = start(limits);
    (give(made, std::forward<Options>(options)), ...);
    return made;
  }

  template <detail::SessionOption<Device>... Options>
  DeviceSession<M, Device, Isa> session(Options&&... options) const {
    return session(Limits{}, std::forward<Options>(options)...);
  }

  /// As `Program`'s, with each kernel's device and the reason for it, and with the copies and waits.
  std::string explain() const { return detail::explain(*image_, detail::remarks_on(*image_)); }
  std::string explain_dot() const { return detail::DotWriter(*image_, detail::remarks_on(*image_)).write(); }
  std::vector<KernelInfo> kernels() const {
    return detail::describe_placed_kernels(*image_, image_->blueprint);
  }
  std::vector<Piece> pieces() const { return detail::describe_pieces(*image_); }
  std::vector<Copy> copies() const { return detail::describe_copies(*image_); }

  /// Why the CPU runs everything, if the device failed at load and the config allowed that; else nothing.
  const std::string& fallback() const { return image_->fallback; }

 private:
  using Source = typename detail::Offloaded<M, Device>::Source;
  using Host = std::conditional_t<requires { M::device_only; }, detail::CpuBeside<Isa, Device>, Cpu<Isa>>;

  DeviceSession<M, Device, Isa> start(const Limits& limits) const {
    try {
      return detail::start_session<detail::Offloaded<M, Device>, Isa>(image_, limits);
    } catch (const std::exception& error) {
      if (!image_->spare) throw Error(detail::blame(*image_->device, error));
      auto on_cpu = detail::start_session<detail::Offloaded<M, Device>, Isa>(image_->spare, limits);
      on_cpu.machine().set_fallback(detail::blame(*image_->device, error));
      return on_cpu;
    }
  }

  template <class Option>
  static void give(DeviceSession<M, Device, Isa>& made, Option&& option) {
    if constexpr (Executor<Option>) {
      made.use(std::forward<Option>(option));
    } else {
      made.machine().use_queue(std::make_shared<detail::QueueOf<Device>>(std::forward<Option>(option)));
    }
  }

  std::shared_ptr<const detail::DeviceImage> image_;
};

/// Loads a model onto the CPU and a device. Each kernel goes where the config, or else the costs, send it.
template <class M, class Isa = math::NativeIsa, class Device, class = math::FloatFlags>
auto load(const Weights& weights, Device device, const PartitionConfig& config = {}) {
  static_assert(DevicePolicy<Device>,
                "sinter: load's second argument is no device policy; see docs/devices.md");
  if constexpr (std::derived_from<M, InvalidModel> || !DevicePolicy<Device>) {
    return InvalidModel{};
  } else {
    [[maybe_unused]] constexpr Nodes graph = finished_graph<typename M::Source>();
    DeviceProgram<M, Device, Isa> program(weights, std::move(device), config);
    detail::check_other_weights<M>(weights);
    return program;
  }
}

}  // namespace sinter
