#pragma once

// A model that has been loaded onto a CPU and a device: placed, with each device kernel prepared and its
// weights uploaded, once.

#include <sinter/runtime/offload/any_device.hpp>
#include <sinter/runtime/offload/placer.hpp>

namespace sinter::detail {

/// Devices read memory fastest from addresses that are multiples of this.
inline constexpr Extent device_alignment = 256;

/// What a launch needs besides the addresses of its buffers.
struct DeviceKernel {
  const void* prepared = nullptr;
  std::vector<Binding> bindings{};
  std::vector<Extent> packed_at{};  ///< For each binding: where a constant lies among the device's weights.
  std::vector<Extent> parameters{};
  std::vector<Formula> formulas{};
  Extent scratch_bytes = 0;
  Extent result_size = 0;  ///< It is not launched when this is 0.
  bool can_fault = false;
};

/// The device's share of a model.
class Deployment {
 public:
  /// Which sides touch a buffer.
  struct Users {
    bool cpu = false;
    bool device = false;
  };

  SINTER_COLD Deployment(const DeviceBlueprint& model, std::shared_ptr<AnyDevice> policy,
                         std::vector<Stage> placed, const Weights& weights)
      : device(std::move(policy)),
        stages(std::move(placed)),
        users(model.cpu->nodes.size()),
        kernels(model.cpu->tasks.size()),
        host_share(*model.cpu),
        host_launches_(model.cpu->launches.begin(), model.cpu->launches.end()) {
    Constants packed(host_share.nodes);
    for (const Stage& stage : stages) {
      stage.for_each_buffer([&](NodeId id) {
        Users& of = users[static_cast<std::size_t>(id)];
        (stage.side == Side::cpu ? of.cpu : of.device) = true;
      });
      for (std::size_t task = stage.kernels.first; stage.side == Side::device && task < stage.kernels.end;
           ++task)
        prepare(FusedKernel(model.plan, host_share.tasks[task]), task, packed);
    }
    host_share.launches = host_launches_;
    if (!uses_device) return;
    device->build();
    upload(packed, weights);
  }

  Deployment(const Deployment&) = delete;
  Deployment& operator=(const Deployment&) = delete;

  std::shared_ptr<AnyDevice> device;
  std::vector<Stage> stages;
  std::vector<Users> users;           ///< For each node.
  std::vector<DeviceKernel> kernels;  ///< For each task; empty where the CPU runs it.
  DeviceMemory device_weights;
  Extent device_weight_bytes = 0;
  Blueprint host_share;  ///< With no launches for the device's tasks.
  bool uses_device = false;

  /// Whether a state stays in the device's memory, since only kernels there touch it or its next value.
  SINTER_COLD bool is_resident(NodeId buffer) const {
    const Node& owner = host_share.node(buffer);
    const NodeId state = owner.is<ops::Next>() ? owner.operands[0] : buffer;
    Users both = users[static_cast<std::size_t>(state)];
    for (std::size_t id = 0; id < users.size(); ++id)
      if (const Node& next = host_share.nodes[id]; next.is<ops::Next>() && next.operands[0] == state)
        both = {both.cpu || users[id].cpu, both.device || users[id].device};
    return both.device && !both.cpu;
  }

 protected:
  ~Deployment() = default;

  std::vector<Image::Stretch> stage_stretches() const {
    std::vector<Image::Stretch> all;
    all.reserve(stages.size());
    for (const Stage& stage : stages) all.push_back(stage.kernels);
    return all;
  }

  std::vector<std::uint8_t> shared_buffers() const {
    std::vector<std::uint8_t> flags;
    flags.reserve(users.size());
    for (const Users& of : users) flags.push_back(of.cpu && of.device ? 1 : 0);
    return flags;
  }

 private:
  SINTER_COLD void prepare(FusedKernel fused, std::size_t task, Constants& packed) {
    const auto copy = [](auto items) { return std::vector(items.begin(), items.end()); };
    DeviceKernel& kernel = kernels[task];
    kernel.prepared = device->prepare(fused);
    kernel.bindings = copy(fused.bindings());
    kernel.parameters = copy(fused.parameters());
    kernel.formulas = copy(fused.formulas());
    kernel.scratch_bytes = fused.scratch_bytes();
    kernel.result_size =
        (fused.kind() == KernelKind::copy ? fused.operands()[0].type : fused.node(fused.leader()).type)
            .shape.size();
    kernel.can_fault = fused.can_fault();
    for (const Binding& binding : kernel.bindings) {
      const Node& owner = host_share.node(binding.buffer);
      kernel.packed_at.push_back(owner.is_folded() ? packed.reserve(binding) : 0);
    }
    host_launches_[task] = {};
    uses_device = true;
  }

  SINTER_COLD void upload(Constants& packed, const Weights& weights) {
    device_weight_bytes = packed.bytes();
    if (device_weight_bytes == 0) return;
    device_weights = device->allocate(device_weight_bytes);
    packed.allocate();
    packed.fill(weights, fold_constants);
    const std::shared_ptr<AnyQueue> queue = device->queue();
    queue->upload({device_weights.get()}, packed.arena.at(0), device_weight_bytes);
    queue->wait();
  }

  std::vector<Launch> host_launches_;
};

class DeviceImage : public Deployment, public Image {
 public:
  SINTER_COLD DeviceImage(const DeviceBlueprint& model, std::shared_ptr<AnyDevice> policy,
                          std::vector<Stage> placed, const Weights& weights)
      : Deployment(model, std::move(policy), std::move(placed), weights),
        Image(host_share, weights, stage_stretches(), shared_buffers()),
        places(model.plan.places) {}

  const Place* places;
  bool is_open = false;
  std::string description;            ///< The device's own.
  std::string fallback;               ///< Why the device is not used, if it failed.
  std::set<std::string> unknown_ops;  ///< Among those that the user has named.
  /// The same model on the CPU alone, for a session that finds the device's memory full.
  std::shared_ptr<const DeviceImage> spare;
};

/// An error with the device's name in it.
SINTER_COLD inline std::string blame(const AnyDevice& device, const std::exception& error) {
  const std::string text = error.what();
  return text.starts_with("sinter: ") ? text : std::string("sinter: ") + device.name() + ": " + text;
}

SINTER_COLD inline std::shared_ptr<const DeviceImage> load_on_device(const DeviceBlueprint& model,
                                                                     const std::shared_ptr<AnyDevice>& device,
                                                                     const Weights& weights,
                                                                     const PartitionConfig& config) {
  // The user's own mistakes come first, and are never a reason to fall back.
  check_weights(model.cpu->nodes, weights);
  std::vector<Stage> stages = stages_of(*model.cpu, model.plan);
  Placer placer(model, config, device->name(), device->link());
  placer.assign(stages);

  std::shared_ptr<DeviceImage> on_cpu;
  if (config.cpu_fallback) {
    if (std::ranges::any_of(model.cpu->launches,
                            [](const Launch& launch) { return launch.function == nullptr; }))
      throw Error("sinter: a DeviceOnly model cannot fall back to the CPU");
    std::vector<Stage> all = stages_of(*model.cpu, model.plan);
    for (Stage& stage : all) stage.reason = "the device failed";
    if (!all.empty()) all.back().ends_piece = true;
    on_cpu = std::make_shared<DeviceImage>(model, device, std::move(all), weights);
  }
  try {
    std::string description = device->open();
    const auto image = std::make_shared<DeviceImage>(model, device, std::move(stages), weights);
    image->is_open = true;
    image->description = std::move(description);
    image->unknown_ops = placer.unknown_ops();
    image->spare = on_cpu;
    return image;
  } catch (const std::exception& error) {
    if (!on_cpu) throw Error(blame(*device, error));
    on_cpu->fallback = blame(*device, error);
    return on_cpu;
  }
}

}  // namespace sinter::detail
