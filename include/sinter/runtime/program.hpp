#pragma once

#include <sinter/backend/cpu/cpu.hpp>
#include <sinter/io/assumed.hpp>
#include <sinter/runtime/explain_dot.hpp>
#include <sinter/runtime/session.hpp>

namespace sinter {

namespace detail {

template <class M, class Isa>
Session<M, Isa> start_session(const std::shared_ptr<const Image>& image, const Limits& limits) {
  if constexpr (M::is_dynamic) {
    return Session<M, Isa>(image, limits);
  } else {
    if (!limits.empty()) throw Error("sinter: the model has no symbol " + quote(limits[0].symbol));
    return Session<M, Isa>(image);
  }
}

/// A dispatched model's kernels are in other files.
template <class M, class Isa, class = math::FloatFlags>
const Blueprint& blueprint_for() {
  if constexpr (requires { M::chosen_blueprint(); }) {
    return M::chosen_blueprint();
  } else {
    return Compiled<typename M::Source, Cpu<Isa>>::blueprint;
  }
}

/// What a model demands of weights, besides those that its graph reads.
template <class M>
void check_other_weights([[maybe_unused]] const Weights& weights) {
  [[maybe_unused]] std::span<const Assumed> scalars;
  if constexpr (requires { M::assumed; }) check_assumed(scalars = M::assumed, weights);
  if constexpr (requires { M::refuses_unused_weights; }) check_none_unused(M::weights(), scalars, weights);
}

}  // namespace detail

/// A model with its weights. It is immutable, so threads share it, and cheap to copy.
template <class M, class Isa = math::NativeIsa>
class Program {
 public:
  template <class = math::FloatFlags>
  explicit Program(const Weights& weights)
      : image_(std::make_shared<const detail::Image>(detail::blueprint_for<M, Isa>(), weights)) {}

  Session<M, Isa> session() const { return session(Limits{}); }

  /// A session with room for each symbol's maximum: `session({{"batch", 8}, {"length", 256}})`.
  Session<M, Isa> session(const Limits& limits) const {
    return detail::start_session<M, Isa>(image_, limits);
  }

  /// A session whose large kernels run on an executor's workers. It refers to an executor that has a name,
  /// which must outlive it, and keeps a temporary one.
  template <Executor E>
  Session<M, Isa> session(E&& executor) const {
    return session(Limits{}, std::forward<E>(executor));
  }

  template <Executor E>
  Session<M, Isa> session(const Limits& limits, E&& executor) const {
    Session<M, Isa> made = session(limits);
    made.use(std::forward<E>(executor));
    return made;
  }

  /// The kernels, why each is not part of the one before, the rules that fired, and the memory.
  std::string explain() const { return detail::explain(*image_, detail::cpu_remarks(image_->blueprint)); }
  /// The same as a Graphviz graph.
  std::string explain_dot() const {
    return detail::DotWriter(*image_, detail::cpu_remarks(image_->blueprint)).write();
  }
  std::vector<KernelInfo> kernels() const { return detail::describe_kernels(image_->blueprint); }
  /// What the kernels were compiled for, as xsimd names it: "sse2", "fma3+avx2", "avx512bw".
  const char* instruction_set() const { return image_->blueprint.device; }

  /// What a session holds for intermediate values and for kernels' scratch. For a dynamic model, ask the
  /// session.
  std::size_t workspace_bytes() const
    requires(!M::is_dynamic)
  {
    return static_cast<std::size_t>(image_->workspace_bytes + image_->scratch_bytes);
  }

 private:
  std::shared_ptr<const detail::Image> image_;
};

/// Checks, folds and packs the weights. Throws an error that lists every problem; a model never loads in
/// part.
template <class M, class Isa = math::NativeIsa, class = math::FloatFlags>
auto load(Weights weights = {}) {
  if constexpr (std::derived_from<M, InvalidModel>) {
    return InvalidModel{};
  } else {
    // Asked for here, a faulty rule's error has a short backtrace.
    [[maybe_unused]] constexpr Nodes graph = finished_graph<typename M::Source>();
    weights.make_expendable();
    Program<M, Isa> program(weights);
    detail::check_other_weights<M>(weights);
    return program;
  }
}

}  // namespace sinter
