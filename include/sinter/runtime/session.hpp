#pragma once

#include <sinter/runtime/arguments.hpp>
#include <sinter/runtime/sharing.hpp>

namespace sinter {

/// An output that the session holds. It is valid until the session's next call.
template <class T>
struct OutputView {
  std::span<const T> elements;  ///< Row-major.
  Shape shape;
};

namespace detail {

template <class M>
struct EngineOf {
  using type = Machine;
};

}  // namespace detail

/// Owns the workspace and the state for one caller at a time. It keeps its program's weights alive.
template <class M, class Isa = math::NativeIsa>
class Session {
 public:
  template <class... Maxima>
  explicit Session(const std::shared_ptr<const detail::Image>& image, const Maxima&... limits)
      : runner_(image, limits...) {}

  /// Takes the inputs and then the outputs, in the model's order or by name with `arg`. Never allocates or
  /// locks. Throws if an argument does not fit, before anything is written.
  template <class... Args>
  void run(Args&&... arguments) {
    require(try_run(std::forward<Args>(arguments)...));
  }

  template <class... Args>
  Status try_run(Args&&... arguments) noexcept {  // NOLINT(*-missing-std-forward)
    return call<detail::Purpose::run>(arguments...);
  }

  /// Takes only the inputs, and keeps the outputs for `output`.
  template <class... Args>
  void compute(Args&&... inputs) {
    require(try_compute(std::forward<Args>(inputs)...));
  }

  template <class... Args>
  Status try_compute(Args&&... inputs) noexcept {  // NOLINT(*-missing-std-forward)
    return call<detail::Purpose::compute>(inputs...);
  }

  /// An output of the last `compute`.
  template <Name Label>
  auto output() const {
    constexpr auto index = static_cast<std::size_t>(std::ranges::find(M::outputs, Label.view(), &Port::name) -
                                                    M::outputs.begin());
    static_assert(index < M::outputs.size(), "sinter: the model has no output of this name");
    if (!holds_outputs_) throw Error("sinter: the session holds outputs only after a compute that succeeded");
    using T = TypeOf<M::outputs[index % M::outputs.size()].type.element>;
    const std::size_t port = M::inputs.size() + index;
    const Shape& shape = runner_.shapes.shape(port);
    return OutputView<T>{
        {static_cast<const T*>(runner_.machine.staging(port)), static_cast<std::size_t>(shape.size())},
        shape};
  }

  /// The shapes that the outputs would have for these inputs, in the model's order. The state stays as it is.
  template <class... Args>
  std::array<Shape, M::outputs.size()> output_shapes(Args&&... inputs) {  // NOLINT(*-missing-std-forward)
    require(call<detail::Purpose::measure>(inputs...));
    std::array<Shape, M::outputs.size()> shapes{};
    for (std::size_t i = 0; i < shapes.size(); ++i) shapes[i] = runner_.shapes.shape(M::inputs.size() + i);
    return shapes;
  }

  /// For callers that hold only pointers: row-major buffers of the right types and sizes, inputs then
  /// outputs.
  void run_buffers(std::span<void* const> buffers)
    requires(!M::is_dynamic)
  {
    require(runner_.run_buffers(buffers, detail::Unobserved{}));
  }

  /// Changes some symbols' maxima, and keeps the state. It allocates; if it throws, the session is as it was.
  void reserve(const Limits& limits)
    requires M::is_dynamic
  {
    Limits all = runner_.shapes.limits();
    for (const Limit& limit : limits) {
      std::erase_if(all, [&](const Limit& old) { return old.symbol == limit.symbol; });
      all.push_back(limit);
    }
    Runner grown(runner_.machine.shared_image(), all);
    grown.machine.succeed(runner_.machine);
    if (share_out_) share_out_(grown);
    grown.states.restore(runner_.states.save(), "the state does not fit these maxima; reset() drops it");
    runner_ = std::move(grown);
    holds_outputs_ = false;
  }

  /// Sets every state to zeros, and empties every cache. Never allocates.
  void reset() noexcept { runner_.states.reset(); }

  /// A copy of the states, as named arrays that `to_safetensors` can store.
  Weights save_state() const { return runner_.states.save(); }

  /// Takes over states that a session of the same model saved. If it throws, nothing has changed.
  void restore_state(const Weights& saved) { runner_.states.restore(saved); }

  /// What the session holds for intermediate values and for kernels' scratch.
  std::size_t workspace_bytes() const { return static_cast<std::size_t>(runner_.machine.bytes()); }

  /// For a program that names a device: why this session runs on the CPU alone, or nothing if it need not.
  const std::string& fallback() const { return runner_.machine.fallback(); }

  // For the library's own tools.
  using Runner = detail::Runner<M::is_dynamic, M::has_state, typename detail::EngineOf<M>::type>;
  Runner& runner() { return runner_; }
  auto& machine() { return runner_.machine; }

 private:
  template <class, class>
  friend class Program;
  template <class, class, class>
  friend class DeviceProgram;

  /// Refers to an executor that has a name, and keeps a temporary one.
  template <class Given>
  void use(Given&& executor) {
    using E = std::remove_reference_t<Given>;
    std::shared_ptr<E> held(std::shared_ptr<E>(), std::addressof(executor));
    if constexpr (!std::is_reference_v<Given>) held = std::make_shared<E>(std::forward<Given>(executor));
    if constexpr (M::is_dynamic) share_out_ = [held](Runner& runner) { detail::share_out(runner, held); };
    detail::share_out(runner_, held);
  }

  static void require(const Status& status) {
    if (!status) [[unlikely]]
      throw Error(status.message());
  }

  template <detail::Purpose Why, class... Args>
  Status call(Args&... arguments) noexcept {
    using Signature = detail::CallSignature<typename M::Source::Ends, Why, Args...>;
    if constexpr (Signature::fault.raised()) {
      static_assert(ErrorFor<Signature>::absent, "sinter: an argument does not fit the model");
      return {};
    } else {
      const Status status = detail::call<Signature, Why>(runner_, IndicesBelow<sizeof...(Args)>{},
                                                         detail::unnamed(arguments)...);
      holds_outputs_ = Why == detail::Purpose::compute && status;
      return status;
    }
  }

  Runner runner_;
  std::conditional_t<M::is_dynamic, std::function<void(Runner&)>, std::nullptr_t>
      share_out_{};  // For `reserve`.
  bool holds_outputs_ = false;
};

}  // namespace sinter
