#pragma once

// A session's memory on a device, and the host memory through which copies pass.
//
// Buffers on the device share memory as the CPU's do, since a queue works in order. Those in the exchange
// area never do, so no kernel on the host can overwrite what a transfer is still reading.

#include <sinter/runtime/offload/device_image.hpp>

namespace sinter::detail {

class DeviceWorkspace {
 public:
  /// One buffer. It has no address on a side that it never reaches.
  struct Slot {
    DeviceAddress on_device{};
    std::byte* exchange = nullptr;
    Extent parts[2]{};  ///< Their sum is its size in the present run.

    Extent bytes() const { return larger(parts[0] + parts[1], 0); }
  };

  template <class Shapes>
  SINTER_COLD DeviceWorkspace(const DeviceImage& image, Shapes& shapes) : slots_(image.users.size()) {
    const Blueprint& model = image.blueprint;
    std::vector<Lifetime> lives = lifetimes(image);
    std::vector<Extent> exchange_at(slots_.size(), -1);
    Extent exchanged = device_alignment;  // The fault word comes first, on both sides.
    for (NodeId id = 0; id < std::ssize(slots_); ++id) {
      const auto index = static_cast<std::size_t>(id);
      const Deployment::Users users = image.users[index];
      const bool is_port = model.port_of(id) < model.ports();
      const bool is_state = is_state_buffer(model.node(id));
      if (!is_port && (!users.device || (is_state && image.is_resident(id)))) continue;
      const auto [first, second] = buffer_elements(model, id);
      const Extent most =
          round_up(larger(shapes.most(first) + shapes.most(second), 1) * size_of(model.node(id).type.element),
                   device_alignment);
      if (users.device) lives[index].bytes = most;
      if (users.cpu || is_port || is_state) exchange_at[index] = std::exchange(exchanged, exchanged + most);
    }
    const Extent scratch_at = device_alignment + plan_memory(lives);
    bytes_ = scratch_at;
    for (const DeviceKernel& kernel : image.kernels)
      bytes_ = larger(bytes_, scratch_at + round_up(shapes.most(kernel.scratch_bytes, kernel.formulas),
                                                    device_alignment));

    memory_ = image.device->allocate(bytes_);
    exchange_ = image.device->allocate_host(exchanged);
    scratch_ = {memory_.get(), scratch_at};
    for (std::size_t index = 0; index < slots_.size(); ++index) {
      if (lives[index].bytes > 0)
        slots_[index].on_device = {memory_.get(), device_alignment + lives[index].offset};
      if (exchange_at[index] >= 0)
        slots_[index].exchange = static_cast<std::byte*>(exchange_.get()) + exchange_at[index];
    }
  }

  /// Keeps the buffers' sizes up to date from now on.
  template <class Shapes>
  SINTER_COLD void follow(const DeviceImage& image, Shapes& shapes) {
    for (NodeId id = 0; id < std::ssize(slots_); ++id) {
      if (slot(id).exchange == nullptr && !image.users[static_cast<std::size_t>(id)].device) continue;
      const std::array<Extent, 2> elements = buffer_elements(image.blueprint, id);
      for (std::size_t part = 0; part < elements.size(); ++part)
        shapes.follow(slot(id).parts[part], {&elements[part], 1},
                      size_of(image.blueprint.node(id).type.element));
    }
  }

  Slot& slot(NodeId buffer) { return slots_[static_cast<std::size_t>(buffer)]; }
  Extent bytes() const { return bytes_; }
  DeviceAddress scratch() const { return scratch_; }
  DeviceAddress fault() const { return {memory_.get()}; }
  std::int32_t* fault_on_host() const { return static_cast<std::int32_t*>(exchange_.get()); }

 private:
  /// In stages. A buffer that is copied lasts through its pieces, and a port's through the whole run.
  SINTER_COLD static std::vector<Lifetime> lifetimes(const DeviceImage& image) {
    const Blueprint& model = image.blueprint;
    const std::size_t count = image.stages.size();
    std::vector<Lifetime> lives(image.users.size(), Lifetime{count});
    for_each_piece(image.stages, [&](std::size_t first, std::span<const Stage> piece) {
      for (std::size_t index = first; piece[0].side == Side::device && index < first + piece.size();
           ++index) {
        image.stages[index].for_each_buffer([&](NodeId id) {
          Lifetime use{index, index};
          if (image.users[static_cast<std::size_t>(id)].cpu || is_state_buffer(model.node(id)))
            use = {first, first + piece.size() - 1};
          if (model.port_of(id) < model.ports()) use = {0, count};
          Lifetime& life = lives[static_cast<std::size_t>(id)];
          life = {std::min(life.first, use.first), use.last};
        });
      }
    });
    return lives;
  }

  std::vector<Slot> slots_;  // For each node.
  DeviceMemory memory_;
  DeviceMemory exchange_;
  DeviceAddress scratch_;
  Extent bytes_ = 0;
};

}  // namespace sinter::detail
