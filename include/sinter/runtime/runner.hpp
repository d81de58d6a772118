#pragma once

// The steps of one run, for any model of a kind. Its shapes and its state cost a model nothing unless it has
// them.

#include <new>

#include <sinter/runtime/states.hpp>

namespace sinter::detail {

template <bool Dynamic, bool Stateful, class Engine = Machine>
class Runner {
 public:
  using Shapes = std::conditional_t<Dynamic, DynamicShapes, StaticShapes>;
  static constexpr bool dynamic = Dynamic;

  template <class... Maxima>
  SINTER_COLD explicit Runner(const std::shared_ptr<const Image>& image, const Maxima&... limits) try
      : shapes(image->blueprint, limits...),
        machine(image, shapes),
        states(machine, shapes, machine.state_mirror()) {
    if constexpr (Dynamic) {
      for (std::size_t index = 0; index < machine.stretches().size(); ++index)
        if (last_node(index).template is<ops::ReadExtent>()) reading_ = index + 1;
    }
  } catch (const std::bad_alloc&) {
    if constexpr (Dynamic) refuse_for_lack_of_memory(limits...);
  }

  Shapes shapes;
  Engine machine;
  std::conditional_t<Stateful, States<Shapes>, NoStates> states;

  /// 1. Gives the symbols their values from the inputs' and the states' shapes.
  Status resolve([[maybe_unused]] const Offer* inputs) noexcept {
    if constexpr (Dynamic) {
      shapes.begin();
      if (const Status status = shapes.offer(inputs); !status) return status;
      if (const Status status = states.offer(shapes); !status) return status;
      return shapes.settle();
    } else {
      return {};
    }
  }

  /// 2. Runs the kernels, if any, that give symbols their values from tensors. They write no output.
  /// `buffers` has the inputs; the outputs' entries are set to the session's own memory. After this every
  /// shape is known.
  template <class After>
  Status read_extents(void** buffers, [[maybe_unused]] const After& after) noexcept {
    const Blueprint& model = machine.blueprint();
    for (std::size_t port = model.inputs; port < model.ports(); ++port) buffers[port] = machine.staging(port);
    if constexpr (Dynamic) {
      for (std::size_t first = 0, index = 0, nth = 1; index < reading_; ++index) {
        const Node& read = last_node(index);
        if (!read.is<ops::ReadExtent>()) continue;
        if (const Status status = run(buffers, std::exchange(first, index + 1), index + 1, after); !status)
          return status;
        std::int64_t value = 0;
        std::memcpy(&value, machine.base(static_cast<NodeId>(&read - model.nodes.data())), sizeof value);
        if (const Status status =
                shapes.read(static_cast<int>(nth++), read.as<ops::ReadExtent>().symbol, value);
            !status)
          return status;
      }
    }
    return {};
  }

  /// 3. Runs the rest, and moves the states on.
  template <class After>
  Status finish(void* const* buffers, const After& after) noexcept {
    if (const Status status = run(buffers, reading_, machine.stretches().size(), after); !status)
      return status;
    if (const Status status = machine.conclude(); !status) return status;
    states.commit();
    return {};
  }

  /// Steps 2 and 3, for row-major buffers that are known to be large enough.
  template <class After>
  Status run_buffers(std::span<void* const> buffers, const After& after) noexcept {
    if (buffers.size() != machine.blueprint().ports()) return {Status::Cause::wrong_count};
    if constexpr (Dynamic) {
      std::copy(buffers.begin(), buffers.end(), early_.begin());
      if (const Status status = read_extents(early_.data(), after); !status) return status;
    }
    return finish(buffers.data(), after);
  }

 private:
  const Node& last_node(std::size_t stretch) const {
    return machine.blueprint().node(machine.blueprint().tasks[machine.stretches()[stretch].end - 1].node);
  }

  template <class After>
  Status run(void* const* buffers, std::size_t first, std::size_t end, const After& after) noexcept {
    states.make_room();
    const Status bound = machine.bind(buffers);
    return bound ? machine.execute(first, end, after) : bound;
  }

  std::size_t reading_ = 0;  // Stretches that run before every shape is known.
  std::vector<void*> early_ = std::vector<void*>(Dynamic ? machine.blueprint().ports() : 0);
};

/// For a run that nobody watches.
struct Unobserved {
  void operator()(std::size_t /*kernel*/) const {}
};

}  // namespace sinter::detail
