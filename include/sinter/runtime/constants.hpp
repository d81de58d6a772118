#pragma once

// Computes the subgraphs of weights, and lays each constant out as its kernels want it.

#include <cstring>
#include <vector>

#include <sinter/backend/reference/evaluate.hpp>
#include <sinter/io/weights.hpp>
#include <sinter/runtime/memory_plan.hpp>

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

/// Integers and masks, which are small and never in panels.
SINTER_COLD inline void pack_bytes(const std::byte* from, Extent size, const Packing& packing,
                                   std::byte* to) {
  for_each_index(packing.shape, [&](const Shape& at) {
    std::memcpy(std::exchange(to, to + size), from + (packing.source.at(at) * size),
                static_cast<std::size_t>(size));
  });
}

inline void pack(const float* from, const Packing& packing, float* to) {
  if (packing.arrange != nullptr) return packing.arrange(from, packing, to);
  if (packing.panel == 0)
    return copy_strided(packing.shape, from, packing.source, to, row_major(packing.shape));
  const int rank = packing.shape.rank;
  const int batch = rank - packing.depth_axes - 1;
  const Shape whole = packing.shape.range(batch, rank).with(-1, packing.panel);
  const Layout source = ops::detail::without_axes(packing.source, 0, batch);
  for_each_index(packing.shape.range(0, batch), [&](const Shape& which) {
    for (Extent column = 0; column < packing.shape[-1]; column += packing.panel, to += whole.size()) {
      const Extent width = smaller(packing.panel, packing.shape[-1] - column);
      if (width < packing.panel) std::memset(to, 0, static_cast<std::size_t>(whole.size()) * sizeof(float));
      copy_strided(whole.with(-1, width),
                   from + packing.source.at(which) + (column * packing.source.strides[rank - 1]), source, to,
                   row_major(whole));
    }
  });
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

  void allocate() { arena = Arena(bytes_); }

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
  std::vector<NodeId> wanted;
  for (std::size_t id = 0; id < nodes.size(); ++id)
    if (constants.wants(id) && !nodes[id].is<ops::Weight>()) wanted.push_back(static_cast<NodeId>(id));
  const auto source = [&](NodeId id) { return weight_tensor(weights, nodes[static_cast<std::size_t>(id)]); };
  reference::Evaluator(nodes, source).run(wanted, [&](NodeId id, const Tensor& value) {
    const Arena narrowed(value.type.bytes());
    value.store(narrowed.at(0));
    constants.write(static_cast<std::size_t>(id), narrowed.at(0));
  });
}

using Folder = decltype(&fold_constants);

}  // namespace sinter::detail
