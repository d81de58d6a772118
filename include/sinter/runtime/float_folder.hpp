#pragma once

// Most folded constants are weights that have been cut, joined or scaled once. Those are computed in float32,
// and copied only where they must be. The results are the reference evaluator's bit for bit, in a tenth of
// its time.

#include <vector>

#include <sinter/backend/reference/evaluate.hpp>
#include <sinter/io/arena.hpp>
#include <sinter/io/weights.hpp>

namespace sinter::detail {

class FloatFolder {
 public:
  SINTER_COLD explicit FloatFolder(Nodes nodes) : nodes_(nodes), entries_(nodes.size()) {
    for (NodeId id = 0; id < std::ssize(nodes); ++id) classify(node(id), entry(id));
  }

  /// Takes a node on, if it can compute it. Readers come before what they read.
  SINTER_COLD void accept(NodeId id, bool wanted) {
    Entry& own = entry(id);
    own.wanted = wanted && own.way != Way::none;
    if (!needs(id)) return;
    for (int side = 0; side < node(id).operands.size(); ++side) {
      Entry& operand = entry(node(id).operands[side]);
      ++(side == own.factor_side ? operand.factor_readers : operand.readers);
    }
  }

  bool needs(NodeId id) const { return entry(id).wanted || entry(id).readers > 0; }
  bool computes(NodeId id) const { return entry(id).wanted; }

  /// A factor keeps its double precision, so it comes from the evaluator.
  bool is_factor(NodeId id) const { return entry(id).factor_readers > 0; }
  void set_factor(NodeId id, const Tensor& value) { entry(id).factor = value; }

  /// Calls `take(id, row-major elements)` for each wanted node.
  template <class Take>
  SINTER_COLD void run(const Weights& weights, const Take& take) {
    for (NodeId id = 0; id < std::ssize(nodes_); ++id) {
      if (!needs(id)) continue;
      const Node& at = node(id);
      Entry& own = entry(id);
      own.value = at.is<ops::Weight>() ? stored(at, weights) : computed(at, own.factor_side);
      if (own.wanted) take(id, dense(own.value, at.type).first());
      for (int side = 0; side < at.operands.size(); ++side)
        if (Entry& operand = entry(at.operands[side]); side != own.factor_side && --operand.readers == 0)
          operand.value = {};
      if (own.readers == 0) own.value = {};
    }
  }

 private:
  enum class Way : std::uint8_t { none, rounded, exact };

  struct Floats {
    const float* data = nullptr;
    Layout layout{};
    std::shared_ptr<const void> owner{};

    const float* first() const { return data + layout.offset; }
  };

  struct Entry {
    Way way = Way::none;
    bool wanted = false;
    int factor_side = -1;
    int readers = 0;
    int factor_readers = 0;
    Floats value;
    Tensor factor;
  };

  const Node& node(NodeId id) const { return nodes_[static_cast<std::size_t>(id)]; }
  Entry& entry(NodeId id) { return entries_[static_cast<std::size_t>(id)]; }
  const Entry& entry(NodeId id) const { return entries_[static_cast<std::size_t>(id)]; }

  SINTER_COLD void classify(const Node& at, Entry& own) const {
    if (!at.constant || at.loop != 0 || at.type.element != Element::f32 || at.type.shape.size() == 0) return;
    if (at.is<ops::Weight>() || at.kind == OpKind::view || at.kind == OpKind::concat) {
      own.way = Way::exact;
      for (const NodeId operand : at.operands) own.way = std::min(own.way, entry(operand).way);
    }
    for (int side = 0; at.is<ops::Mul>() && own.way == Way::none && side < 2; ++side) {
      if (entry(at.operands[side]).way != Way::exact || node(at.operands[side]).type != at.type) continue;
      own.way = Way::rounded;
      own.factor_side = 1 - side;
    }
  }

  /// Row-major room for a value.
  SINTER_COLD static float* allocate(const TensorType& type, Floats& value) {
    const auto room = std::make_shared<Arena>(type.bytes());
    auto* const data = reinterpret_cast<float*>(room->at(0));
    value = {data, row_major(type.shape), room};
    return data;
  }

  SINTER_COLD static Floats dense(const Floats& value, const TensorType& type) {
    Layout in_order = row_major(type.shape);
    in_order.offset = value.layout.offset;
    if (value.layout == in_order) return value;
    Floats copy;
    float* const to = allocate(type, copy);
    copy_strided(type.shape, value.data, value.layout, to, copy.layout);
    return copy;
  }

  SINTER_COLD static Floats stored(const Node& weight, const Weights& weights) {
    const Weights::Array& array = *weights.find(weight.name);
    Floats value{array.floats(), row_major(weight.type.shape), array.owner};
    if (value.data == nullptr) array.read(allocate(weight.type, value), Element::f32);
    weights.discard(weight.name);
    return value;
  }

  SINTER_COLD Floats computed(const Node& at, int factor_side) const {
    const auto type = [&](int side) { return node(at.operands[side]).type; };
    const auto operand = [&](int side) { return entry(at.operands[side]).value; };
    Floats value;
    if (at.kind == OpKind::view) {
      Algebra numbers;
      value = operand(0);
      if (at.op->view(at.attributes, type(0).shape, at.type.shape, value.layout, numbers)) return value;
      value = dense(operand(0), type(0));
      at.op->view(at.attributes, type(0).shape, at.type.shape, value.layout, numbers);
    } else if (float* const to = allocate(at.type, value); at.kind == OpKind::concat) {
      for (int side = 0; side < 2; ++side)
        copy_strided(type(side).shape, operand(side).data, operand(side).layout, to,
                     at.as<ops::Concat>().region(side, type(side).shape, at.type.shape, value.layout));
    } else {
      scale(dense(operand(1 - factor_side), at.type).first(), entry(at.operands[factor_side]).factor,
            at.type.shape, to);
    }
    return value;
  }

  static void scale(const float* from, const Tensor& factor, const Shape& shape, float* to) {
    const auto row = [&](Extent offset, Extent step, Extent at, Extent count) {
      const double* const factors = factor.reals.data() + offset;
      for (Extent i = 0; i < count; ++i) to[at + i] = static_cast<float>(from[at + i] * factors[i * step]);
    };
    ops::detail::for_each_row(
        {{&factor}, 1}, shape,
        [](const void* context, const Extent* offsets, const Extent* steps, Extent at, Extent count) {
          (*static_cast<decltype(&row)>(context))(offsets[0], steps[0], at, count);
        },
        &row);
  }

  Nodes nodes_;
  std::vector<Entry> entries_;  // For each node.
};

}  // namespace sinter::detail
