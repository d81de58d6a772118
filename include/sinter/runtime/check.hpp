#pragma once

// Compares a compiled model with the reference evaluator, which runs the graph as it was written.
// `sinter::check<Model>()` is the one line that tests a model, a custom op or a rule.

#include <sinter/io/random.hpp>
#include <sinter/runtime/compare.hpp>
#include <sinter/runtime/program.hpp>
#include <sinter/runtime/reference.hpp>

namespace sinter {

namespace detail {

/// What a blueprint leaves out: the graphs with their reference implementations, and where values lie.
struct Oracle {
  Nodes source;
  Formulas source_formulas;
  Nodes rewritten;
  const Place* places;
};

template <class M>
inline constexpr Oracle oracle_of{M::source_graph(), M::Unfused::formulas(), M::graph(),
                                  Plan<typename M::Source>::view.places};

/// Runs a session on tensors, and calls `after(kernel)` after each kernel. Outputs start as NaN, so that an
/// element that no kernel writes shows.
template <class Runner, class After>
SINTER_COLD std::vector<Tensor> run_tensors(Runner& runner, const std::vector<Tensor>& inputs,
                                            const After& after) {
  const Blueprint& model = runner.machine.blueprint();
  const auto require = [](const Status& status) {
    if (!status) throw Error(status.message());
  };
  if (inputs.size() != model.inputs) throw Error("sinter: pass one tensor for each input");
  std::vector<Offer> offers;
  offers.reserve(inputs.size());
  for (const Tensor& input : inputs) offers.push_back({input.size(), true, input.shape()});
  require(runner.resolve(offers.data()));

  std::vector<Arena> memory;
  std::vector<void*> buffers(model.ports());
  const auto type_of = [&](std::size_t port) {
    return TensorType{model.port(port).type.element, runner.shapes.shape(port)};
  };
  for (std::size_t port = 0; port < model.inputs; ++port) {
    if (inputs[port].type != type_of(port))
      throw Error("sinter: input " + quote(model.port(port).name) + " must be a tensor of " +
                  to_string(type_of(port)));
    inputs[port].store(buffers[port] = memory.emplace_back(inputs[port].type.bytes()).at(0));
  }
  require(runner.read_extents(buffers.data(), after));
  for (std::size_t port = model.inputs; port < model.ports(); ++port) {
    const Extent bytes = type_of(port).bytes();
    buffers[port] = std::memset(memory.emplace_back(bytes).at(0), 0xFF, static_cast<std::size_t>(bytes));
  }
  require(runner.finish(buffers.data(), after));
  std::vector<Tensor> outputs;
  for (std::size_t port = model.inputs; port < model.ports(); ++port)
    outputs.emplace_back(type_of(port), buffers[port]);
  return outputs;
}

SINTER_COLD inline CheckReport compare_outputs(const Blueprint& model, const std::vector<Tensor>& actual,
                                               const std::vector<Tensor>& expected, Tolerance tolerance) {
  for (std::size_t i = 0; i < expected.size(); ++i)
    if (const CheckReport report = compare(actual[i], expected[i], tolerance); !report)
      return {false, "output " + quote(model.port(model.inputs + i).name) + " " + report.message};
  return {};
}

template <class Runner>
SINTER_COLD Tensor read_back(Runner& runner, const TensorType& type, Place place) {
  if constexpr (Runner::dynamic) {
    place.layout.offset = runner.shapes.tape().value_of(place.layout.offset);
    for (Extent& stride : place.layout.strides) stride = runner.shapes.tape().value_of(stride);
  }
  const void* base = runner.machine.contents(place.buffer);
  Tensor tensor(type);
  with_type(type.element, [&]<class T>(T) {
    const Strided<Tensor::Wide<T>> to = tensor.strided<Tensor::Wide<T>>();
    copy_strided(to.shape, static_cast<const T*>(base), place.layout, to.data, to.layout);
  });
  return tensor;
}

/// For each kernel, the values that show whether it was right. One in a scan is judged by the histories, at
/// its end.
SINTER_COLD inline std::vector<std::vector<NodeId>> results_of(const Blueprint& model) {
  std::vector<std::vector<NodeId>> results(model.tasks.size());
  for (std::size_t kernel = 0; kernel < model.tasks.size(); ++kernel) {
    const Hash loop = model.loop_of(kernel);
    for_each_member(model.members, model.tasks[kernel], [&](NodeId id) {
      if (loop == 0 && model.members[id].stored) results[kernel].push_back(id);
    });
    const bool ends_scan =
        loop != 0 && (kernel + 1 == model.tasks.size() || model.loop_of(kernel + 1) != loop);
    for (NodeId id = model.tasks[kernel].node; ends_scan && model.node(id).loop == loop; ++id)
      if (model.node(id).is<ops::Record>()) results[kernel].push_back(id);
  }
  return results;
}

/// From the initial state.
template <class Runner>
SINTER_COLD std::string first_departure(Runner& runner, const Oracle& oracle, const Weights& weights,
                                        const std::vector<Tensor>& inputs, Tolerance tolerance) {
  const Blueprint& model = runner.machine.blueprint();
  const std::vector<std::vector<NodeId>> results = results_of(model);
  std::vector<NodeId> wanted;
  for (const std::vector<NodeId>& some : results) wanted.insert(wanted.end(), some.begin(), some.end());
  ReferenceSession rewritten(oracle.rewritten, model.formulas, weights);
  const std::map<NodeId, Tensor> expected = rewritten.evaluate(inputs, wanted);
  if (!compare_outputs(model, rewritten.run(inputs),
                       ReferenceSession(oracle.source, oracle.source_formulas, weights).run(inputs),
                       tolerance))
    return "a rule changes the values; rules fired: " + describe_rules(model);

  std::vector<CheckReport> reports(model.tasks.size());
  runner.states.reset();
  run_tensors(runner, inputs, [&](std::size_t kernel) {
    reports[kernel] = {};
    for (const NodeId id : results[kernel])
      if (reports[kernel])
        reports[kernel] =
            compare(read_back(runner, expected.at(id).type, oracle.places[id]), expected.at(id), tolerance);
  });
  for (std::size_t kernel = 0; kernel < reports.size(); ++kernel) {
    if (reports[kernel]) continue;
    const KernelInfo info = describe_kernels(model)[kernel];
    return format("kernel %zu, ", kernel) + info.summary() +
           (info.label.empty() ? "" : " " + quote(info.label)) +
           ", is the first to depart from the reference: " + reports[kernel].message;
  }
  return "";
}

inline bool has_nan(const Tensor& tensor) {
  return std::any_of(tensor.reals.begin(), tensor.reals.end(), is_nan);
}

inline bool is_all_nan(const Tensor& tensor) {
  return !tensor.reals.empty() && std::all_of(tensor.reals.begin(), tensor.reals.end(), is_nan);
}

/// A later run starts from whatever the earlier ones left in the workspace and in the state.
inline constexpr int checked_runs = 3;

template <class Runner>
SINTER_COLD CheckReport check(Runner& runner, const Oracle& oracle, const Weights& weights,
                              const std::vector<Tensor>& inputs, Tolerance tolerance, bool stateful) {
  ReferenceSession reference(oracle.source, oracle.source_formulas, weights);
  std::vector<Tensor> expected;
  for (int run = 0; run < checked_runs; ++run) {
    if (run == 0 || stateful) expected = reference.run(inputs);
    if (std::none_of(inputs.begin(), inputs.end(), has_nan) &&
        std::all_of(expected.begin(), expected.end(), is_all_nan))
      return {false,
              "the reference gives nothing but NaN for these inputs, so nothing was checked: pass others"};
    const std::vector<Tensor> actual = run_tensors(runner, inputs, Unobserved{});
    if (const CheckReport report = compare_outputs(runner.machine.blueprint(), actual, expected, tolerance);
        !report) {
      const std::string cause = first_departure(runner, oracle, weights, inputs, tolerance);
      return {false, (run == 0 ? "" : format("in run %d, ", run + 1)) + report.message +
                         (cause.empty() ? "" : "\n") + cause};
    }
  }
  return {};
}

/// Room for these inputs, and for a state to grow by any of their extents in each checked run.
SINTER_COLD inline Limits limits_for(std::span<const Port> ports, Formulas formulas,
                                     const std::vector<Tensor>& inputs) {
  Limits limits;
  for (const Formula& formula : formulas) {
    if (formula.kind != Formula::Kind::symbol || formula.b != 0) continue;
    Extent own = -1;
    Extent longest = 1;
    for (std::size_t port = 0; port < std::min(ports.size(), inputs.size()); ++port) {
      for (int axis = 0; axis < inputs[port].shape().rank; ++axis) {
        longest = larger(longest, inputs[port].shape()[axis]);
        if (ports[port].type.shape[axis] == formula.result) own = larger(own, inputs[port].shape()[axis]);
      }
    }
    limits.push_back({formula.name, own >= 0 ? own : checked_runs * longest});
  }
  return limits;
}

}  // namespace detail

/// Seeded values for each of a model's inputs. A symbol that `sizes` does not name is 5.
template <class M>
std::vector<Tensor> random_inputs(std::uint64_t seed = 1, const Limits& sizes = {}) {
  constexpr Extent usual = 5;
  std::vector<Tensor> tensors;
  for (Port port : M::inputs) {
    for (int axis = 0; axis < port.type.shape.rank; ++axis) {
      const Extent symbol = port.type.shape[axis];
      if (!is_dynamic(symbol)) continue;
      port.type.shape[axis] = usual;
      for (const Limit& size : sizes)
        if (symbol_named(std::string(size.symbol).c_str()) == symbol) port.type.shape[axis] = size.size;
    }
    tensors.push_back(random_tensor(port.type, mix(seed, tensors.size())));
  }
  return tensors;
}

/// Runs a session on tensors, as `reference_session` takes and gives them. It allocates.
template <class M, class Isa>
std::vector<Tensor> run_tensors(Session<M, Isa>& session, const std::vector<Tensor>& inputs) {
  return detail::run_tensors(session.runner(), inputs, detail::Unobserved{});
}

/// Says whether a rule, or else which kernel, first departs from the reference; empty if none does.
template <class M, class Isa>
std::string first_departure(const Program<M, Isa>& program, const Weights& weights,
                            const std::vector<Tensor>& inputs, Tolerance tolerance = {}) {
  return detail::first_departure(
      program.session(detail::limits_for(M::inputs, M::formulas(), inputs)).runner(), detail::oracle_of<M>,
      weights, inputs, tolerance);
}

/// Runs the fused model and the reference on the same data, three times over. What is not given is seeded.
template <class M, class Isa = math::NativeIsa, class = math::FloatFlags>
CheckReport check(const Weights& weights = random_weights(M::source_graph(), 1),
                  const std::vector<Tensor>& inputs = random_inputs<M>(), Tolerance tolerance = {}) {
  return detail::check(
      load<M, Isa>(weights).session(detail::limits_for(M::inputs, M::formulas(), inputs)).runner(),
      detail::oracle_of<M>, weights, inputs, tolerance, M::has_state);
}

/// The same on seeded data, with the symbols at these sizes: `check_at<M>({{"batch", 3}})`.
template <class M, class Isa = math::NativeIsa, class = math::FloatFlags>
CheckReport check_at(const Limits& sizes, Tolerance tolerance = {}) {
  return check<M, Isa>(random_weights(M::source_graph(), 1), random_inputs<M>(1, sizes), tolerance);
}

}  // namespace sinter
