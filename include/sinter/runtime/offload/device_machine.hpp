#pragma once

// A machine that shares a run between the CPU and a device. Outputs are gathered in the session's own memory,
// and reach the caller's only once the whole run has succeeded.

#include <sinter/runtime/offload/report.hpp>
#include <sinter/runtime/runner.hpp>

namespace sinter::detail {

class DeviceMachine : public Machine {
 public:
  template <class Shapes>
  SINTER_COLD DeviceMachine(std::shared_ptr<const Image> loaded, Shapes& shapes)
      : Machine(std::move(loaded), shapes),
        fallback_(device_image().fallback),
        arguments_(blueprint().ports()),
        buffers_(blueprint().ports()) {
    if (!device_image().is_open) return;
    offloader_ =
        std::make_unique<Offloader>(std::static_pointer_cast<const DeviceImage>(shared_image()), shapes);
    for (NodeId id = 0; id < std::ssize(blueprint().nodes); ++id)
      if (std::byte* exchange = offloader_->workspace.slot(id).exchange) base(id) = exchange;
  }

  const DeviceImage& device_image() const {
    return static_cast<const DeviceImage&>(image());  // NOLINT(*-static-cast-downcast): no other is given.
  }

  std::vector<KernelInfo> kernels(const Blueprint& sized) const {
    return describe_placed_kernels(device_image(), sized);
  }

  const std::string& fallback() const { return fallback_; }
  void set_fallback(std::string reason) { fallback_ = std::move(reason); }
  StateMirror* state_mirror() { return offloader_ ? &offloader_->states : nullptr; }

  void use_queue(std::shared_ptr<AnyQueue> queue) {
    if (!offloader_) return;
    device_image().device->vet(*queue);
    offloader_->channel.use_callers(std::move(queue));
  }

  void succeed(const DeviceMachine& earlier) {
    fallback_ = earlier.fallback_;
    if (offloader_) offloader_->channel.succeed(earlier.offloader_->channel);
  }

  /// Notes an argument on the device, and sets `buffer` to a token by which `bind` knows it.
  Status admit(std::size_t port, const Shape& wanted, const DeviceArgument& given, void*& buffer) {
    const Node* const node = &blueprint().port(port);
    if (!offloader_)
      return failure("sinter: a buffer is on the device, but this session has fallen back to the CPU");
    if (given.offer.has_axes && without_ones(given.offer.shape) != without_ones(wanted))
      return {Status::Cause::wrong_shape, node, given.offer.shape, wanted};
    if (given.offer.size != wanted.size())
      return {Status::Cause::wrong_size, node, {given.offer.size}, wanted};
    if (given.address.buffer == nullptr && wanted.size() > 0) return {Status::Cause::null_data, node};
    buffer = &(arguments_[port] = given);
    const Extent bytes = wanted.size() * size_of(node->type.element);
    try {
      if (bytes > 0)
        device_image().device->vet({given.address, bytes, port >= blueprint().inputs, given.is_pointer});
      return {};
    } catch (const std::exception& error) {
      report_ = blame(*device_image().device, error) + " (" + node->op->name + " " + quote(node->name) + ")";
      return failure(report_.c_str());
    }
  }

  Status bind(void* const* buffers) noexcept {
    if (!offloader_) return Machine::bind(buffers);
    crosses_ = device_image().uses_device;
    for (std::size_t port = 0; port < buffers_.size(); ++port) {
      const bool on_device = buffers[port] == &arguments_[port];
      buffers_[port] = on_device ? slot(port).exchange : buffers[port];
      on_device ? offloader_->lodge(id_of(port), arguments_[port].address)
                : offloader_->lodge(id_of(port), static_cast<std::byte*>(buffers[port]));
      crosses_ = crosses_ || on_device;
    }
    for (const DeviceStates::Buffer& state : offloader_->states.buffers()) {
      state.resident ? offloader_->lodge(state.id, state.on_device())
                     : offloader_->lodge(state.id, state.home);
      if (!is_exchanged(state)) base(state.id) = state.home;
    }
    // The caller's own buffers are checked first.
    if (const Status status = Machine::bind(buffers_.data()); !status || !crosses_) return status;
    for (std::size_t port = blueprint().inputs; port < buffers_.size(); ++port)
      buffers_[port] = slot(port).exchange;
    if (const Status status = Machine::bind(buffers_.data()); !status) return status;
    return guarded([&] { return separate(buffers); });
  }

  /// Runs stages [first, end). An observer makes the host wait after each kernel and each copy.
  template <class After>
  Status execute(std::size_t first, std::size_t end, const After& after) noexcept {
    if (!crosses_) return Machine::execute(first, end, after);
    return guarded([&]() -> Status {
      if (first == 0) begin();
      offloader_->states.catch_up();
      will_wait_ = end == stretches().size() && !offloader_->channel.is_callers();
      Status status;
      for (std::size_t stage = first; stage < end && status; ++stage) status = perform(stage, after);
      if (!status && will_wait_) offloader_->channel.drain();
      return status;
    });
  }

  Status conclude() noexcept {
    return !crosses_ ? Status{} : guarded([&] {
      Status status = perform(stretches().size(), Unobserved{});
      if (status && (offloader_->is_unchecked() || !offloader_->channel.is_callers()))
        status = offloader_->wait();
      if (status) deliver();
      return status;
    });
  }

  /// For an observer: what a buffer holds after the kernel that has just run.
  SINTER_COLD const void* contents(NodeId buffer) {
    if (!crosses_ || last_side_ == Side::cpu) return base(buffer);
    const Extent bytes = offloader_->workspace.slot(buffer).bytes();
    inspected_ = Arena(bytes);
    offloader_->channel.download(inspected_.at(0), offloader_->address(buffer), bytes);
    offloader_->channel.wait();
    return inspected_.at(0);
  }

 private:
  NodeId id_of(std::size_t port) const { return blueprint().port_id(port); }
  const DeviceWorkspace::Slot& slot(std::size_t port) const {
    return offloader_->workspace.slot(id_of(port));
  }

  bool is_exchanged(const DeviceStates::Buffer& state) const {
    return offloader_->workspace.slot(state.id).exchange != nullptr;
  }

  static Status failure(const char* text) {
    Status status{Status::Cause::device_failed};
    status.report = text;
    return status;
  }

  template <class Work>
  Status guarded(
      const Work& work) noexcept {  // NOLINT(bugprone-exception-escape): only if the message cannot be.
    try {
      return work();
    } catch (const std::exception& error) {
      offloader_->abandon();
      report_ = blame(*device_image().device, error);
      return failure(report_.c_str());
    }
  }

  /// An input on the device that shares memory with an output there is copied aside.
  Status separate(void* const* buffers) {
    const std::size_t inputs = blueprint().inputs;
    for (std::size_t port = buffers_.size(); port-- > 0;) {
      if (buffers[port] != &arguments_[port]) continue;
      for (std::size_t output = std::max(inputs, port + 1); output < buffers_.size(); ++output) {
        if (buffers[output] != &arguments_[output] ||
            !arguments_[port].overlaps(slot(port).bytes(), arguments_[output], slot(output).bytes()))
          continue;
        if (port >= inputs) return {Status::Cause::outputs_overlap, &blueprint().port(port)};
        // If no kernel there reads it, it is downloaded before any runs.
        if (slot(port).on_device.buffer == nullptr) break;
        offloader_->channel.copy(slot(port).on_device, arguments_[port].address, slot(port).bytes());
        offloader_->lodge(id_of(port), slot(port).on_device);
        break;
      }
    }
    offloader_->choose_itinerary();
    return {};
  }

  void begin() {
    offloader_->begin();
    for (const DeviceStates::Buffer& state : offloader_->states.buffers())
      if (is_exchanged(state) && blueprint().node(state.id).is<ops::State>())
        Offloader::copy_bytes(base(state.id), state.home, offloader_->workspace.slot(state.id).bytes());
  }

  void deliver() {
    const auto bring_home = [&](NodeId id) {
      const DeviceWorkspace::Slot& from = offloader_->workspace.slot(id);
      if (std::byte* home = offloader_->host_home(id))
        Offloader::copy_bytes(home, from.exchange, from.bytes());
    };
    for (std::size_t port = blueprint().inputs; port < buffers_.size(); ++port) bring_home(id_of(port));
    for (const DeviceStates::Buffer& state : offloader_->states.buffers())
      if (is_exchanged(state) && state.is_written) bring_home(state.id);
  }

  template <class After>
  Status perform(std::size_t stage, const After& after) {
    for (const Action& action : offloader_->itinerary().around(stage)) {
      Status status;
      switch (action.kind) {
        case Action::Kind::run: status = run_stage(stage, after); break;
        case Action::Kind::submit: offloader_->channel.submit(); break;
        case Action::Kind::wait: status = offloader_->wait(); break;
        default: status = copy(action, after);
      }
      if (!status) return status;
    }
    return {};
  }

  template <class After>
  Status copy(const Action& action, const After& after) {
    offloader_->copy(action, will_wait_);
    if constexpr (requires { After::times_copies; }) {
      const Status status = offloader_->wait();
      after.copied([&] { return copy_summary(device_image(), action); },
                   offloader_->workspace.slot(action.buffer).bytes());
      return status;
    } else {
      return {};
    }
  }

  template <class After>
  Status run_stage(std::size_t stage, const After& after) {
    last_side_ = device_image().stages[stage].side;
    if (last_side_ == Side::cpu) return Machine::execute(stage, stage + 1, after);
    const Image::Stretch& stretch = stretches()[stage];
    const bool may_loop =
        std::same_as<After, Unobserved> && stretch.steps > 1 && stretch.end == stretch.first + 1;
    const Extent at_once = may_loop ? offloader_->most_steps(stretch.first) : 1;
    for (Extent step = 0; step < stretch.steps; step += at_once) {
      for (std::size_t kernel = stretch.first; kernel < stretch.end; ++kernel) {
        offloader_->launch(kernel, step, smaller(at_once, stretch.steps - step));
        if constexpr (!std::same_as<After, Unobserved>) {
          if (const Status status = offloader_->wait(); !status) return status;
          after(kernel);
        }
      }
    }
    return {};
  }

  std::unique_ptr<Offloader> offloader_;  // Null after a fallback.
  std::string fallback_;
  std::string report_;
  std::vector<DeviceArgument> arguments_;  // These two are for each port.
  std::vector<void*> buffers_;             // As the host's kernels see them.
  Arena inspected_;
  Side last_side_ = Side::cpu;
  bool will_wait_ = false;  // Before it returns, so the device may read the caller's memory.
  bool crosses_ = false;    // Whether the present run involves the device.
};

}  // namespace sinter::detail
