#pragma once

// Carries out a session's runs on a device, by its itinerary.

#include <map>

#include <sinter/runtime/offload/device_span.hpp>
#include <sinter/runtime/offload/device_states.hpp>
#include <sinter/runtime/offload/device_workspace.hpp>
#include <sinter/runtime/offload/itinerary.hpp>

namespace sinter::detail {

/// With every argument in host memory.
SINTER_COLD inline std::vector<Home> usual_homes(const DeviceImage& image) {
  const Blueprint& model = image.blueprint;
  std::vector<Home> homes(model.nodes.size());
  for (NodeId id = 0; id < std::ssize(homes); ++id) {
    Home& home = homes[static_cast<std::size_t>(id)];
    if (model.port_of(id) < model.ports()) home = Home::host;
    if (is_state_buffer(model.node(id))) home = image.is_resident(id) ? Home::device : Home::host;
  }
  return homes;
}

class Offloader {
 public:
  template <class Shapes>
  SINTER_COLD Offloader(std::shared_ptr<const DeviceImage> loaded, Shapes& shapes)
      : image(std::move(loaded)),
        channel(image->device->queue()),
        workspace(*image, shapes),
        states(*image, channel),
        homes_(usual_homes(*image)),
        addresses_(homes_.size()),
        host_homes_(homes_.size()),
        launches_(image->kernels.size()) {
    workspace.follow(*image, shapes);
    for (NodeId id = 0; id < std::ssize(addresses_); ++id)
      address(id) =
          image->is_packed(id) ? DeviceAddress{image->device_weights.get()} : workspace.slot(id).on_device;
    for (std::size_t task = 0; task < launches_.size(); ++task)
      prepare(image->kernels[task], launches_[task], shapes);
    choose_itinerary();
  }

  Offloader(const Offloader&) = delete;
  Offloader& operator=(const Offloader&) = delete;
  ~Offloader() { channel.drain(); }

  const std::shared_ptr<const DeviceImage>
      image;  ///< Its kernels and weights last until the queue is drained.
  Channel channel;
  DeviceWorkspace workspace;
  DeviceStates states;

  DeviceAddress& address(NodeId buffer) { return addresses_[static_cast<std::size_t>(buffer)]; }
  const Itinerary& itinerary() const { return *itinerary_; }

  /// Says where a port or a state lies in this run.
  void lodge(NodeId buffer, std::byte* on_host) {
    host_homes_[static_cast<std::size_t>(buffer)] = on_host;
    set_home(buffer, Home::host, workspace.slot(buffer).on_device);
  }

  void lodge(NodeId buffer, DeviceAddress on_device) {
    host_homes_[static_cast<std::size_t>(buffer)] = nullptr;
    set_home(buffer, Home::device, on_device);
  }

  std::byte* host_home(NodeId buffer) const { return host_homes_[static_cast<std::size_t>(buffer)]; }

  /// After `lodge`. An itinerary is made once for each way in which arguments lie.
  void choose_itinerary() {
    if (itinerary_ == nullptr)
      itinerary_ = &itineraries_.try_emplace(homes_, image->blueprint, image->stages, homes_).first->second;
  }

  /// Before the first kernel of a run.
  void begin() {
    if (channel.is_transferring() || unchecked_) channel.wait();
    if (std::exchange(unchecked_, false)) fault_is_clear_ = false;
  }

  /// `may_lend` says that the run will wait for the device before it returns.
  void copy(const Action& action, bool may_lend) {
    const DeviceWorkspace::Slot& slot = workspace.slot(action.buffer);
    if (action.kind == Action::Kind::download)
      return channel.download(slot.exchange, address(action.buffer), slot.bytes());
    // A driver takes a large input sooner from where it lies, and a small one from the policy's own host
    // memory.
    constexpr Extent large = Extent{256} << 10;
    const std::byte* from = slot.exchange;
    if (image->blueprint.node(action.buffer).is<ops::Input>()) {
      if (may_lend && slot.bytes() >= large) {
        from = host_home(action.buffer);
      } else {
        copy_bytes(slot.exchange, host_home(action.buffer), slot.bytes());
      }
    }
    channel.upload(address(action.buffer), from, slot.bytes());
  }

  Extent most_steps(std::size_t task) const {
    return image->device->most_steps(image->kernels[task].prepared, launches_[task].parameters);
  }

  /// Takes `steps` steps of a scan, from `step` on.
  void launch(std::size_t task, Extent step, Extent steps) {
    const DeviceKernel& kernel = image->kernels[task];
    Arguments& arguments = launches_[task];
    if (arguments.result_size == 0) return;
    for (std::size_t i = 0; i < arguments.operands.size(); ++i) {
      arguments.operands[i] = address(kernel.bindings[i].buffer);
      arguments.operands[i].bytes += arguments.offsets[i] + (step * arguments.steps[i]);
    }
    if (kernel.can_fault) {
      static constexpr std::int32_t clear = 0;
      if (!std::exchange(fault_is_clear_, true)) channel.upload(workspace.fault(), &clear, sizeof clear);
      unchecked_ = true;
    }
    channel.launch(kernel.prepared, {arguments.operands, arguments.parameters, workspace.scratch(),
                                     workspace.fault(), static_cast<std::int32_t>(task) + 1, steps});
  }

  /// Whether a kernel has run whose verdict on its indices the host has yet to see.
  bool is_unchecked() const { return unchecked_; }

  Status wait() {
    std::int32_t* const code = workspace.fault_on_host();
    if (unchecked_) channel.download(code, workspace.fault(), sizeof *code);
    channel.wait();
    if (!std::exchange(unchecked_, false) || *code == 0) return {};
    fault_is_clear_ = false;
    if (*code < 0 || *code > std::ssize(launches_))
      throw Error("a kernel reported a fault with a code that is not its own");
    return bad_index(image->blueprint, static_cast<std::size_t>(*code - 1));
  }

  /// After the device has thrown, nothing is known of what it did.
  void abandon() noexcept {
    channel.drain();
    unchecked_ = fault_is_clear_ = false;
  }

  static void copy_bytes(std::byte* to, const std::byte* from, Extent bytes) {
    if (bytes > 0) std::memcpy(to, from, static_cast<std::size_t>(bytes));
  }

 private:
  /// These follow the present run's shapes.
  struct Arguments {
    std::vector<DeviceAddress> operands;
    std::vector<Extent> offsets;
    std::vector<Extent> steps;
    std::vector<Extent> parameters;
    Extent result_size = 0;
  };

  void set_home(NodeId buffer, Home home, DeviceAddress at) {
    address(buffer) = at;
    if (std::exchange(homes_[static_cast<std::size_t>(buffer)], home) != home) itinerary_ = nullptr;
  }

  template <class Shapes>
  SINTER_COLD void prepare(const DeviceKernel& kernel, Arguments& arguments, Shapes& shapes) {
    const auto follow = [&](Extent& field, Extent x, Extent scale = 1, Extent base = 0) {
      shapes.follow(field, {&x, 1}, scale, base, kernel.formulas);
    };
    const std::size_t count = kernel.bindings.size();
    arguments = {std::vector<DeviceAddress>(count), std::vector<Extent>(count), std::vector<Extent>(count),
                 kernel.parameters};
    for (std::size_t i = 0; i < count; ++i) {
      const Binding& binding = kernel.bindings[i];
      const Extent size = size_of(image->blueprint.node(binding.buffer).type.element);
      follow(arguments.offsets[i], binding.offset, size, kernel.packed_at[i]);
      follow(arguments.steps[i], binding.step, size);
    }
    for (Extent& parameter : arguments.parameters) follow(parameter, parameter);
    follow(arguments.result_size, kernel.result_size);
  }

  std::vector<Home> homes_;  // These three are for each node.
  std::vector<DeviceAddress> addresses_;
  std::vector<std::byte*> host_homes_;
  std::vector<Arguments> launches_;  // For each task.
  std::map<std::vector<Home>, Itinerary> itineraries_;
  const Itinerary* itinerary_ = nullptr;
  bool unchecked_ = false;
  bool fault_is_clear_ = false;
};

}  // namespace sinter::detail
