#pragma once

// A device that is as late and as hostile as the policy concept allows. It does nothing until it is waited
// on, its memory starts poisoned, a download's target is poisoned until it arrives, and it notices when the
// host changes memory that an upload has yet to read. It computes with the reference ops.

#include <functional>
#include <map>
#include <mutex>
#include <set>

#include <sinter/device.hpp>
#include <sinter/runtime/offload/check.hpp>

#include "support/checks.hpp"

namespace support {

inline constexpr int poison = 0xFF;

/// A kernel as reference ops over strided memory.
class Interpreted {
 public:
  Interpreted(sn::FusedKernel& kernel, const std::map<sn::Hash, const sn::OpInfo*>& ops)
      : operands_(kernel.operands().begin(), kernel.operands().end()) {
    for (const sn::NodeId id : kernel.members()) {
      sn::Node& node = members_[id] = kernel.node(id);
      if (node.op->evaluate == nullptr) node.op = ops.at(node.op->id);
      if (node.kind == sn::OpKind::index) kernel.may_fault();
    }
    each_extent([&](sn::Extent extent) { parameter_of_[extent] = kernel.parameter(extent); });
  }

  /// Such as "matmul add", or "copy".
  std::string summary() const {
    std::string text;
    for (const auto& [id, node] : members_) text.append(text.empty() ? "" : " ").append(node.op->name);
    return text.empty() ? "copy" : text;
  }

  /// False if an index is out of range.
  bool run(std::span<std::byte* const> memory, std::span<const sn::Extent> parameters) const {
    Interpreted sized = *this;
    sized.each_extent(
        [&](sn::Extent& extent) { extent = parameters[static_cast<std::size_t>(parameter_of_.at(extent))]; });
    std::map<sn::NodeId, sn::Tensor> values;
    // A real kernel may write before it has read everything.
    for (const bool written : {true, false})
      for (std::size_t i = 0; i < memory.size(); ++i)
        if (const sn::KernelOperand& operand = sized.operands_[i]; operand.written == written)
          written ? spoil(operand, memory[i])
                  : read(operand, memory[i], values[operand.value] = sn::Tensor(operand.type));
    try {
      for (const auto& [id, node] : sized.members_) {
        sn::Tensors in;
        for (const sn::NodeId operand : node.operands) in.push(&values.at(operand));
        node.op->evaluate(node.attributes, in, values[id] = sn::Tensor(node.type));
      }
    } catch (const sn::Error&) {
      return false;
    }
    for (std::size_t i = 0; i < memory.size(); ++i)
      if (const sn::KernelOperand& operand = sized.operands_[i]; operand.written)
        write(operand, memory[i], values.at(operand.value));
    return true;
  }

 private:
  void each_extent(const std::function<void(sn::Extent&)>& visit) {
    const auto if_dynamic = [&](sn::Extent& extent) {
      if (sn::is_dynamic(extent)) visit(extent);
    };
    for (sn::KernelOperand& operand : operands_) {
      std::ranges::for_each(operand.type.shape.dims, if_dynamic);
      std::ranges::for_each(operand.layout.strides, if_dynamic);
    }
    for (auto& [id, node] : members_) {
      std::ranges::for_each(node.type.shape.dims, if_dynamic);
      if (node.op->holds_extents)
        for (std::uint64_t& word : node.attributes.words) if_dynamic(reinterpret_cast<sn::Extent&>(word));
    }
  }

  static void spoil(const sn::KernelOperand& operand, std::byte* memory) {
    const int size = size_of(operand.type.element);
    sn::for_each_index(operand.type.shape, [&](const sn::Shape& at) {
      std::memset(memory + (operand.layout.at(at) * size), poison, static_cast<std::size_t>(size));
    });
  }

  static void read(const sn::KernelOperand& operand, const std::byte* memory, sn::Tensor& value) {
    with_type(operand.type.element, [&]<class T>(T) {
      const auto to = value.strided<sn::Tensor::Wide<T>>();
      sn::copy_strided(to.shape, reinterpret_cast<const T*>(memory), operand.layout, to.data, to.layout);
    });
  }

  static void write(const sn::KernelOperand& operand, std::byte* memory, const sn::Tensor& value) {
    with_type(operand.type.element, [&]<class T>(T) {
      const auto from = value.strided<sn::Tensor::Wide<T>>();
      sn::copy_strided(from.shape, from.data, from.layout, reinterpret_cast<T*>(memory), operand.layout);
    });
  }

  std::vector<sn::KernelOperand> operands_;
  std::map<sn::NodeId, sn::Node> members_;
  std::map<sn::Extent, int> parameter_of_;
};

enum class Flaw : std::uint8_t { none, copies_at_once, ignores_offsets, hides_faults };

/// What a LazyDevice has been asked to do, and how it is to fail.
struct Logbook {
  int prepared = 0;
  int waits = 0;
  std::vector<sn::Extent> uploads;  ///< Their sizes.
  std::vector<sn::Extent> downloads;
  std::vector<std::string> launches;
  std::string complaints;

  std::string fails_in;  ///< "open", "build", "allocate", "launch" or "wait".
  Flaw flaw = Flaw::none;
  std::mutex mutex;

  void pass(const char* step) const {
    if (fails_in == step) throw sn::Error(fails_in + " went wrong");
  }

  /// Forgets the traffic so far.
  void turn_page() {
    waits = 0;
    uploads = downloads = {};
    launches = {};
  }
};

class LazyDevice {
 public:
  static constexpr const char* name = "lazy";
  static constexpr sn::Link link{};
  using Prepared = Interpreted;

  /// Its handles are no addresses, so the host cannot reach its memory by mistake.
  using Block = std::vector<std::byte>;

  class Queue {
   public:
    explicit Queue(std::shared_ptr<Logbook> log) : log_(std::move(log)) {}

    void upload(sn::DeviceAddress to, const void* from, sn::Extent bytes) {
      const auto* first = static_cast<const std::byte*>(from);
      note(log_->uploads, bytes);
      state_->sources.insert(from);
      state_->work.emplace_back([=, log = log_, given = Block(first, first + bytes)] {
        if (!std::ranges::equal(given, std::span(first, given.size())))
          log->complaints += "an upload's source changed; ";
        std::copy_n(first, bytes, reach(to, bytes));
      });
    }

    void download(void* to, sn::DeviceAddress from, sn::Extent bytes) {
      note(log_->downloads, bytes);
      // An earlier upload may have yet to read this memory.
      if (!state_->sources.contains(to)) std::memset(to, poison, static_cast<std::size_t>(bytes));
      state_->work.emplace_back([=] { std::copy_n(reach(from, bytes), bytes, static_cast<std::byte*>(to)); });
    }

    void copy(sn::DeviceAddress to, sn::DeviceAddress from, sn::Extent bytes) {
      if (to.buffer == from.buffer && std::abs(to.bytes - from.bytes) < bytes)
        log_->complaints += "a copy overlaps; ";
      const std::function<void()> work = [=] { std::copy_n(reach(from, bytes), bytes, reach(to, bytes)); };
      log_->flaw == Flaw::copies_at_once ? work() : state_->work.push_back(work);
    }

    void launch(const Interpreted& kernel, const sn::DeviceCall& call) {
      log_->pass("launch");
      note(log_->launches, kernel.summary());
      std::vector<std::byte*> memory;
      for (sn::DeviceAddress operand : call.operands) {
        if (log_->flaw == Flaw::ignores_offsets) operand.bytes -= operand.bytes % 256;
        memory.push_back(operand.buffer == nullptr ? nullptr : reach(operand, 0));
      }
      state_->work.emplace_back(
          [&kernel, memory, parameters = std::vector(call.parameters.begin(), call.parameters.end()),
           fault = call.fault, code = log_->flaw == Flaw::hides_faults ? 0 : call.fault_code] {
            if (!kernel.run(memory, parameters)) std::memcpy(reach(fault, sizeof code), &code, sizeof code);
          });
    }

    void wait() {
      const auto work = std::exchange(*state_, {}).work;
      log_->pass("wait");
      for (const auto& each : work) each();
      const std::scoped_lock lock(log_->mutex);
      ++log_->waits;
    }

   private:
    struct State {
      std::vector<std::function<void()>> work;
      std::set<const void*> sources;  // Of uploads.
    };

    template <class T>
    void note(std::vector<T>& list, T entry) {
      const std::scoped_lock lock(log_->mutex);
      list.push_back(std::move(entry));
    }

    std::shared_ptr<Logbook> log_;
    // Copies of a queue are one queue, as handles to a stream are.
    std::shared_ptr<State> state_ = std::make_shared<State>();
  };

  std::shared_ptr<Logbook> log = std::make_shared<Logbook>();

  std::string open() const {
    log->pass("open");
    return "for tests";
  }

  void build() const { log->pass("build"); }
  Queue queue() const { return Queue(log); }

  sn::DeviceMemory allocate(sn::Extent bytes) const {
    log->pass("allocate");
    return std::make_shared<Block>(static_cast<std::size_t>(bytes), std::byte{poison});
  }

  template <class... Ops>
  Interpreted prepare(sn::FusedKernel& kernel, sn::TypeList<Ops...> /*ops*/) const {
    ++log->prepared;
    return {kernel, {{sn::op_id<Ops>, &sn::op_info<Ops>}...}};
  }

  static std::byte* reach(sn::DeviceAddress address, sn::Extent bytes) {
    Block& block = *static_cast<Block*>(address.buffer);
    if (bytes > 0 && (address.bytes < 0 || address.bytes + bytes > std::ssize(block)))
      throw sn::Error("a copy strays from its buffer");
    return block.data() + address.bytes;
  }
};

/// An elementwise op that no device has.
struct HostOnly {
  static constexpr const char* name = "host_only";
  auto operator()(auto x) const { return sn::math::tanh(x); }
};

}  // namespace support

/// Any work is a thousand times faster there than on the CPU.
template <class Kernel>
struct sinter::partition<support::LazyDevice, Kernel> {
  static constexpr bool supported = !Kernel::template contains<support::HostOnly>();
  static constexpr double microseconds(Work work) { return Rates{1e5, 1e5}.microseconds(work); }
};
