#pragma once

// A session's memory, and the loop that calls its kernels. Every pointer is worked out in advance, so a run
// only fills in those that move.

#include <functional>

#include <sinter/runtime/image.hpp>

namespace sinter::detail {

/// A kernel with its arguments for the present run.
struct KernelCall {
  KernelFunction function = nullptr;
  void* const* operands = nullptr;
  const Extent* parameters = nullptr;
  Extent tiles = 0;

  bool run(std::byte* scratch, Extent begin, Extent end) const {
    return function(operands, parameters, scratch, begin, end);
  }
};

/// Runs some of a machine's kernels in its stead.
class Delegate {
 public:
  virtual ~Delegate() = default;
  virtual bool run(std::size_t kernel, const KernelCall& call, std::byte* scratch) noexcept = 0;
  /// What it adds to the session's workspace.
  virtual Extent extra_bytes() const = 0;
};

inline Status bad_index(const Blueprint& model, std::size_t kernel) {
  Status refusal{Status::Cause::index_out_of_range, &model.node(model.tasks[kernel].node)};
  refusal.graph = model.nodes.data();
  return refusal;
}

/// Keeps a device's copies of the states in step with what the host does to them between runs.
class StateMirror {
 public:
  /// Told of the memory that a state's two buffers lie in. Returns where to keep a buffer's present address.
  virtual std::byte** adopt(NodeId buffer, std::span<std::byte> memory, bool is_written) = 0;
  virtual void before_reading() = 0;
  virtual void before_overwriting() noexcept = 0;
  virtual void before_moving(const std::byte* to, const std::byte* from, Extent bytes) noexcept = 0;

 protected:
  ~StateMirror() = default;
};

class Machine {
 public:
  template <class Shapes>
  SINTER_COLD Machine(std::shared_ptr<const Image> loaded, Shapes& shapes)
      : image_(std::move(loaded)),
        stretches_(image_->stretches),
        bases_(blueprint().nodes.size()),
        ports_(blueprint().ports()),
        calls_(blueprint().launches.size()),
        pointers_(image_->packed_at.size()) {
    image_->plan(shapes, plan_);
    memory_ = Arena(plan_.workspace_bytes + plan_.scratch_bytes);
    // Touching every page now keeps page faults out of the first run.
    std::memset(memory_.at(0), 0, static_cast<std::size_t>(plan_.workspace_bytes + plan_.scratch_bytes));
    for (std::size_t i = 0; i < stretches_.size(); ++i)
      shapes.follow(stretches_[i].steps, one(image_->stretches[i].steps));
    prepare_ports(shapes);
    prepare_calls(shapes);
  }

  const Image& image() const { return *image_; }
  const std::shared_ptr<const Image>& shared_image() const { return image_; }
  const Blueprint& blueprint() const { return image_->blueprint; }
  const MemoryPlan& plan() const { return plan_; }
  std::span<const Image::Stretch> stretches() const { return stretches_; }
  std::byte* workspace() const { return memory_.at(0); }

  /// The workspace and all scratch.
  Extent bytes() const {
    return plan_.workspace_bytes + plan_.scratch_bytes + (delegate_ ? delegate_->extra_bytes() : 0);
  }

  void delegate(std::size_t kernel, Delegate& to) { calls_[kernel].delegate = &to; }
  void adopt(std::unique_ptr<Delegate> delegate) { delegate_ = std::move(delegate); }

  /// The session's own room for a port: for an output that it keeps, or a copy of an argument.
  void* staging(std::size_t port) const { return staging_.at(ports_[port].staging); }

  /// Where a buffer starts. A state's is set by whoever keeps it.
  std::byte*& base(NodeId buffer) { return bases_[static_cast<std::size_t>(buffer)]; }

  // What a machine with a device does otherwise.
  static StateMirror* state_mirror() { return nullptr; }
  static Status conclude() noexcept { return {}; }
  static void succeed(Machine& /*earlier*/) {}
  const void* contents(NodeId buffer) { return base(buffer); }

  /// Takes one row-major buffer for each port. An input that shares memory with an output is copied aside
  /// first, so aliasing is always safe.
  Status bind(void* const* buffers) noexcept {
    const std::size_t inputs = blueprint().inputs;
    for (std::size_t index = ports_.size(); index-- > 0;) {
      const PortState& port = ports_[index];
      std::byte*& data = *port.base = static_cast<std::byte*>(buffers[index]);
      if (data == nullptr && port.bytes > 0) return {Status::Cause::null_data, &blueprint().port(index)};
      for (std::size_t output = std::max(inputs, index + 1); output < ports_.size(); ++output) {
        if (!overlap(port, ports_[output])) continue;
        if (index >= inputs) return {Status::Cause::outputs_overlap, &blueprint().port(index)};
        data =
            static_cast<std::byte*>(std::memcpy(staging(index), data, static_cast<std::size_t>(port.bytes)));
      }
    }
    for (const Moving& pointer : moving_) *pointer.slot = *pointer.base + pointer.bytes;
    return {};
  }

  /// Runs stretches [first, end), and calls `after(kernel)` after each kernel.
  template <class After>
  // NOLINTNEXTLINE(bugprone-exception-escape): only an observer can throw, and only if memory runs out.
  Status execute(std::size_t first, std::size_t end, const After& after) noexcept {
    std::byte* const scratch = memory_.at(plan_.workspace_bytes);
    for (const Image::Stretch& stretch : stretches().subspan(first, end - first)) {
      for (Extent step = 0; step < stretch.steps; ++step) {
        if (step > 0) advance(stretch, 1);
        for (std::size_t kernel = stretch.first; kernel < stretch.end; ++kernel) {
          const Call& call = calls_[kernel];
          const bool succeeded = call.delegate == nullptr ? call.run(scratch, 0, call.tiles)
                                                          : call.delegate->run(kernel, call, scratch);
          if (!succeeded) [[unlikely]] {
            advance(stretch, -step);
            return bad_index(blueprint(), kernel);
          }
          after(kernel);
        }
      }
      if (stretch.steps > 1) advance(stretch, 1 - stretch.steps);
    }
    return {};
  }

  Status run(void* const* buffers) noexcept {
    const Status bound = bind(buffers);
    return bound ? execute(0, stretches_.size(), [](std::size_t /*kernel*/) {}) : bound;
  }

 private:
  struct Call : KernelCall {
    Delegate* delegate = nullptr;
    std::size_t first_stepped = 0;
    std::size_t end_stepped = 0;
  };

  struct PortState {
    std::byte** base = nullptr;
    Extent bytes = 0;
    Extent staging = 0;
  };

  /// A pointer that is set at each run, or moved at each step of a scan.
  struct Moving {
    void** slot;
    std::byte* const* base;
    Extent bytes;
  };

  static std::span<const Extent> one(const Extent& x) { return {&x, 1}; }

  template <class Shapes>
  SINTER_COLD void prepare_ports(Shapes& shapes) {
    Extent staged = 0;
    for (std::size_t index = 0; index < ports_.size(); ++index) {
      const Node& node = blueprint().port(index);
      ports_[index] = {&base(blueprint().port_id(index)), 0, staged};
      shapes.follow(ports_[index].bytes, one(node.type.shape.size()), size_of(node.type.element));
      staged += round_up(shapes.most(node.type.shape.size()) * size_of(node.type.element), cache_line);
    }
    staging_ = Arena(staged);
  }

  template <class Shapes>
  SINTER_COLD void prepare_calls(Shapes& shapes) {
    std::size_t parameter_count = 0;
    for (const Launch& launch : blueprint().launches) parameter_count += launch.parameters.size();
    parameters_.resize(parameter_count);
    // Fields that follow a shape must not move.
    moving_.reserve(pointers_.size());
    stepped_.reserve(pointers_.size());
    Extent* parameters = parameters_.data();
    std::size_t slot = 0;
    Call* call = calls_.data();
    for (const Launch& launch : blueprint().launches) {
      parameters += launch.parameters.size();
      *call = {{launch.function, pointers_.data() + slot, parameters}, nullptr, stepped_.size()};
      shapes.follow(call->tiles, launch.tile_factors, 1, 0, launch.formulas);
      Extent* field = parameters;
      for (const Extent parameter : launch.parameters)
        shapes.follow(*--field, one(parameter), 1, 0, launch.formulas);
      for (const Binding& binding : launch.bindings)
        prepare_pointer(shapes, binding, slot++, launch.formulas);
      call++->end_stepped = stepped_.size();
    }
  }

  template <class Shapes>
  SINTER_COLD void prepare_pointer(Shapes& shapes, const Binding& binding, std::size_t slot,
                                   Formulas formulas) {
    const Extent size = size_of(blueprint().node(binding.buffer).type.element);
    std::byte*& start = base(binding.buffer);
    if (image_->is_packed(binding.buffer)) start = image_->constants.at(0);
    if (image_->in_workspace(binding.buffer))
      start = memory_.at(plan_.buffers[static_cast<std::size_t>(binding.buffer)].offset);
    if (start != nullptr && !is_dynamic(binding.offset)) {
      pointers_[slot] = start + image_->packed_at[slot] + (binding.offset * size);
    } else {
      moving_.push_back({&pointers_[slot], &start, 0});
      shapes.follow(moving_.back().bytes, one(binding.offset), size, image_->packed_at[slot], formulas);
    }
    if (binding.step == 0) return;
    stepped_.push_back({&pointers_[slot], nullptr, 0});
    shapes.follow(stepped_.back().bytes, one(binding.step), size, 0, formulas);
  }

  static bool overlap(const PortState& a, const PortState& b) {
    const std::less<> before;
    return a.bytes > 0 && b.bytes > 0 && before(*a.base, *b.base + b.bytes) &&
           before(*b.base, *a.base + a.bytes);
  }

  void advance(const Image::Stretch& stretch, Extent steps) {
    for (std::size_t i = calls_[stretch.first].first_stepped; i < calls_[stretch.end - 1].end_stepped; ++i)
      *stepped_[i].slot = static_cast<std::byte*>(*stepped_[i].slot) + (steps * stepped_[i].bytes);
  }

  std::shared_ptr<const Image> image_;
  std::vector<Image::Stretch> stretches_;
  std::vector<std::byte*> bases_;  // For each node.
  std::vector<PortState> ports_;
  std::vector<Call> calls_;
  std::vector<void*> pointers_;
  std::vector<Extent> parameters_;
  std::vector<Moving> moving_;
  std::vector<Moving> stepped_;
  MemoryPlan plan_;
  Arena memory_;  // The workspace, then scratch.
  Arena staging_;
  std::unique_ptr<Delegate> delegate_;
};

}  // namespace sinter::detail
