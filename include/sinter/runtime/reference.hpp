#pragma once

// Runs a whole model on the reference evaluator, with its dynamic extents and its state.

#include <map>

#include <sinter/io/check_weights.hpp>
#include <sinter/runtime/constants.hpp>
#include <sinter/runtime/saved_state.hpp>
#include <sinter/runtime/tape.hpp>

namespace sinter {

class ReferenceSession {
 public:
  /// Memory that the weights only borrow must outlive the session.
  SINTER_COLD ReferenceSession(Nodes graph, Formulas formulas, Weights weights)
      : graph_(graph), weights_(std::move(weights)), tape_(formulas, detail::reads_of(graph)) {
    check_weights(graph, weights_);
  }

  /// Throws if the inputs do not fit.
  SINTER_COLD std::vector<Tensor> run(const std::vector<Tensor>& inputs) {
    std::vector<NodeId> wanted;
    for (std::size_t id = 0; id < graph_.size(); ++id)
      if (graph_[id].is<ops::Output>() || graph_[id].is<ops::Next>())
        wanted.push_back(static_cast<NodeId>(id));
    std::vector<Tensor> outputs;
    for (auto& [id, value] : evaluate(inputs, wanted)) {
      const Node& node = graph_[static_cast<std::size_t>(id)];
      (node.is<ops::Output>() ? outputs.emplace_back() : states_[node.operands[0]]) = std::move(value);
    }
    return outputs;
  }

  /// Goes on from what a real session's `save_state` gave.
  SINTER_COLD void restore_state(const Weights& saved) {
    std::map<NodeId, Tensor> states;
    for (std::size_t id = 0; id < graph_.size(); ++id) {
      if (!graph_[id].is<ops::State>()) continue;
      Node held = graph_[id];
      const Weights::Array* array = saved.find(held.name);
      if (array == nullptr) throw Error("sinter: the saved state lacks " + detail::quote(held.name));
      if (detail::is_unfixed(held.type.shape, array->shape)) continue;
      held.type.shape = array->shape;
      states[static_cast<NodeId>(id)] = detail::weight_tensor(saved, held);
    }
    states_ = std::move(states);
  }

  /// The values of any nodes. The state stays as it is.
  SINTER_COLD std::map<NodeId, Tensor> evaluate(const std::vector<Tensor>& inputs,
                                                const std::vector<NodeId>& wanted) {
    bind(inputs);
    int stage = 0;
    require_conditions(stage);
    for (std::size_t id = 0; id < graph_.size(); ++id) {
      if (!graph_[id].is<ops::ReadExtent>()) continue;
      const auto read = graph_[id].as<ops::ReadExtent>();
      const Extent value = compute(inputs, {static_cast<NodeId>(id)}).begin()->second.integers[0];
      const detail::Tape::Symbol& symbol = *tape_.find(read.symbol);
      if (value < 0 || value > read.bound)
        refuse({Status::Cause::above_maximum, nullptr, {value, read.bound}, {}, symbol.formula});
      tape_.values[symbol.slot] = value;
      require_conditions(++stage);
    }
    return compute(inputs, wanted);
  }

 private:
  [[noreturn]] void refuse(Status status) const {
    status.explain_dynamic = detail::explain_dynamic;
    status.formulas = tape_.formulas();
    throw Error(status.message());
  }

  SINTER_COLD void require_conditions(int stage) {
    tape_.evaluate();
    Shape sizes;
    if (const Formula* failed = tape_.failed_condition(stage, sizes))
      refuse({Status::Cause::condition_fails, nullptr, sizes, {}, failed});
  }

  /// Null for a state that no run has set, and for what is neither a state nor an input.
  const Tensor* given(std::size_t id, const std::vector<Tensor>& inputs) const {
    if (graph_[id].is<ops::Input>()) return id < inputs.size() ? &inputs[id] : nullptr;
    const auto state = states_.find(static_cast<NodeId>(id));
    return state == states_.end() ? nullptr : &state->second;
  }

  SINTER_COLD void bind(const std::vector<Tensor>& inputs) {
    std::map<Extent, Extent> values;
    for (std::size_t id = 0; id < graph_.size(); ++id) {
      const Node& node = graph_[id];
      const Tensor* tensor = given(id, inputs);
      if (tensor == nullptr && !node.is<ops::Input>()) continue;
      TensorType expected = node.type;
      for (int axis = 0; tensor != nullptr && axis < smaller(expected.shape.rank, tensor->shape().rank);
           ++axis)
        if (Extent& extent = expected.shape[axis]; is_dynamic(extent))
          extent = values.emplace(extent, tensor->shape()[axis]).first->second;
      if (tensor == nullptr || tensor->type != expected)
        throw Error(std::string("sinter: ") + node.op->name + " " + detail::quote(node.name) +
                    " must be a tensor of " + to_string(expected));
    }
    for (const detail::Tape::Symbol& symbol : tape_.symbols)
      tape_.values[symbol.slot] = values[symbol.formula->result];
  }

  SINTER_COLD std::map<NodeId, Tensor> compute(const std::vector<Tensor>& inputs,
                                               const std::vector<NodeId>& wanted) {
    const std::vector<Node> nodes = detail::specialised(graph_, tape_);
    const auto source = [&](NodeId id) {
      const Node& leaf = nodes[static_cast<std::size_t>(id)];
      if (leaf.is<ops::Weight>()) return detail::weight_tensor(weights_, leaf);
      const Tensor* tensor = given(static_cast<std::size_t>(id), inputs);
      return tensor != nullptr ? *tensor : Tensor(leaf.type);
    };
    std::map<NodeId, Tensor> values;
    reference::Evaluator(nodes, source).run(wanted, [&](NodeId id, const Tensor& value) {
      values[id] = value;
    });
    return values;
  }

  Nodes graph_;
  Weights weights_;
  detail::Tape tape_;
  std::map<NodeId, Tensor> states_;
};

/// Evaluates a model as it was written: no rules, no fusion, in double precision.
template <class M>
ReferenceSession reference_session(const Weights& weights) {
  return {M::source_graph(), M::Unfused::formulas(), weights};
}

/// The outputs of one run, from the initial state.
template <class M>
std::vector<Tensor> reference_run(const Weights& weights, const std::vector<Tensor>& inputs) {
  return reference_session<M>(weights).run(inputs);
}

}  // namespace sinter
