#pragma once

// Computes the subgraphs of weights, and lays each constant out as its kernels want it.

#include <vector>

#include <sinter/backend/reference/evaluate.hpp>
#include <sinter/io/weights.hpp>
#include <sinter/runtime/float_folder.hpp>
#include <sinter/runtime/memory_plan.hpp>
#include <sinter/runtime/packing.hpp>

namespace sinter::detail {

/// A weight's elements in the model's type: where they lie if they can be, else converted into `spare`.
inline const void* elements_of(const Weights& weights, const Node& node, Arena& spare) {
  const Weights::Array& array = *weights.find(node.name);
  if (const float* direct = array.floats()) return direct;
  spare = Arena(node.type.bytes());
  array.read(spare.at(0), node.type.element);
  return spare.at(0);
}

inline Tensor weight_tensor(const Weights& weights, const Node& node) {
  Arena spare;
  return {node.type, elements_of(weights, node, spare)};
}

class Constants {
 public:
  explicit Constants(Nodes nodes) : nodes_(nodes), forms_(nodes.size()) {}

  /// Where a binding's constant will lie. Equal requests share one copy.
  SINTER_COLD Extent reserve(const Binding& binding) {
    std::vector<Form>& forms = forms_[static_cast<std::size_t>(binding.buffer)];
    for (const Form& form : forms)
      if (*form.packing == binding.packing) return form.offset;
    forms.push_back({&binding.packing, bytes_});
    const Element element = nodes_[static_cast<std::size_t>(binding.buffer)].type.element;
    return std::exchange(bytes_, bytes_ + round_up(binding.packing.size() * size_of(element), cache_line));
  }

  Extent bytes() const { return bytes_; }

  /// Whether a kernel reads this node.
  bool wants(std::size_t id) const { return !forms_[id].empty(); }

  void allocate() { arena = Arena::generous(bytes_); }

  /// Packs a node's row-major elements in every form that was reserved.
  void write(std::size_t id, const void* elements) const {
    for (const Form& form : forms_[id]) {
      const Element element = nodes_[id].type.element;
      void* to = arena.at(form.offset);
      if (element == Element::f32) {
        pack(static_cast<const float*>(elements), *form.packing, static_cast<float*>(to));
      } else {
        pack_bytes(static_cast<const std::byte*>(elements), size_of(element), *form.packing,
                   static_cast<std::byte*>(to));
      }
    }
  }

  /// Packs the weights that kernels read as they are, and then computes the other constants with `fold`, if
  /// there is one. Each weight is discarded after its last use, so that a model is not in memory twice.
  SINTER_COLD void fill(const Weights& weights, void (*fold)(Nodes, const Weights&, const Constants&)) const {
    std::vector<char> folded(nodes_.size());
    for (const Node& node : nodes_)
      for (const NodeId operand : node.operands)
        folded[static_cast<std::size_t>(operand)] |= node.constant ? 1 : 0;
    for (std::size_t id = 0; id < nodes_.size(); ++id) {
      if (!wants(id) || !nodes_[id].is<ops::Weight>()) continue;
      Arena spare;
      write(id, elements_of(weights, nodes_[id], spare));
      if (folded[id] == 0) weights.discard(nodes_[id].name);
    }
    if (fold != nullptr) fold(nodes_, weights, *this);
  }

  Arena arena;

 private:
  struct Form {
    const Packing* packing;
    Extent offset;
  };

  Nodes nodes_;
  std::vector<std::vector<Form>> forms_;  // For each node.
  Extent bytes_ = 0;
};

SINTER_COLD inline void fold_constants(Nodes nodes, const Weights& weights, const Constants& constants) {
  FloatFolder floats(nodes);
  const auto is_left = [&](NodeId id) {
    const auto index = static_cast<std::size_t>(id);
    return constants.wants(index) && !nodes[index].is<ops::Weight>() && !floats.computes(id);
  };
  std::vector<NodeId> evaluated;
  for (auto id = static_cast<NodeId>(nodes.size()) - 1; id >= 0; --id) {
    floats.accept(id, is_left(id));
    if (is_left(id) || floats.is_factor(id)) evaluated.push_back(id);
  }
  const auto source = [&](NodeId id) {
    const Node& weight = nodes[static_cast<std::size_t>(id)];
    Tensor value = weight_tensor(weights, weight);
    if (!floats.needs(id)) weights.discard(weight.name);
    return value;
  };
  reference::Evaluator(nodes, source).run(evaluated, [&](NodeId id, const Tensor& value) {
    if (floats.is_factor(id)) floats.set_factor(id, value);
    if (!is_left(id)) return;
    const Arena narrowed(value.type.bytes());
    value.store(narrowed.at(0));
    constants.write(static_cast<std::size_t>(id), narrowed.at(0));
  });
  floats.run(weights, [&](NodeId id, const float* elements) {
    constants.write(static_cast<std::size_t>(id), elements);
  });
}

using Folder = decltype(&fold_constants);

}  // namespace sinter::detail
