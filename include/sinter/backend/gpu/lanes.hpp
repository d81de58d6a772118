#pragma once

// Straight-line code for one element, or for four neighbours along one axis.

#include <sinter/backend/gpu/builder.hpp>
#include <sinter/ops/leaves.hpp>

namespace sinter::gpu {

/// Names of nodes' values.
using Values = std::vector<std::pair<NodeId, std::string>>;

/// A step along one more axis than a position has.
struct Displacement {
  std::string index;
  Extent stride = 0;
};

/// Whatever is added to the code between construction and `finish` runs once for each lane. Whole vectors are
/// loaded before that and stored after it. With four lanes, the index along `axis` is a multiple of four.
class Lanes {
 public:
  Lanes(Builder& builder, int rank, Position at, int axis = -1, int width = 1)
      : b_(builder),
        rank_(rank),
        at_(std::move(at)),
        axis_(axis),
        width_(width),
        mark_(builder.code.mark()) {}

  Values known;

  const char* lane() const { return width_ == 1 ? "0" : "j"; }

  /// Reads an operand as if it had this layout.
  SINTER_COLD std::string read(int operand, const Layout& layout, const Displacement& further = {}) {
    const Element element = b_.operand(operand).type.element;
    if (const Node& stored = b_.node(b_.binding(operand).buffer); stored.is<ops::Constant>()) {
      const auto constant = stored.as<ops::Constant>();
      if (element == Element::f32) return literal(static_cast<float>(constant.value()));
      return integer_literal(constant.bits, element);
    }
    const bool whole = is_vector(operand, layout) && in_whole_vectors(further.stride);
    std::string pointer = b_.pointer(operand, whole);
    if (further.stride != 0)
      pointer = fill("($0 + $1 * $2)", {pointer, further.index, b_.number(further.stride)});
    return load(pointer, element, layout, whole);
  }

  std::string read(int operand) { return read(operand, b_.layout(operand, rank_)); }

  /// Reads floats from scratch, at an aligned address.
  std::string read_scratch(const std::string& pointer, const Layout& layout) {
    return load(pointer, Element::f32, layout, is_vector(layout));
  }

  SINTER_COLD void write(int operand, const std::string& value) {
    const Layout layout = b_.layout(operand, rank_);
    if (!is_vector(operand, layout))
      return b_.code.add("$0[$1] = $2;", {b_.pointer(operand), offset(layout), value});
    const std::string vector = b_.code.fresh("v");
    before_ += fill("float $0[4];\n", {vector});
    b_.code.add("$0[j] = $1;", {vector, value});
    after_ += fill("STORE4($0 + ($1), $2);\n", {b_.pointer(operand, true), b_.offset(layout, at_), vector});
  }

  /// Computes or reads a node, unless it is known.
  SINTER_COLD std::string value(NodeId id) {
    for (const auto& [node, name] : known)
      if (node == id) return name;
    const Node& node = b_.node(id);
    std::string name;
    if (!b_.kernel.computes(id)) {
      name = read(b_.kernel.operand_of(id));
    } else if (node.kind == OpKind::reduce) {
      name = value(node.operands[0]);  // Over axes of extent 1.
    } else {
      std::string operands[max_operands];
      for (int i = 0; i < node.operands.size(); ++i) operands[i] = value(node.operands[i]);
      name = b_.speller(node)(b_.code, node.attributes, b_.node(node.operands.back()).type.element, operands);
    }
    known.emplace_back(id, name);
    return name;
  }

  /// Writes a member, if anything outside the kernel reads it.
  SINTER_COLD void store(NodeId id) {
    if (const int operand = b_.kernel.operand_of(id); operand >= 0) write(operand, value(id));
  }

  SINTER_COLD void store(std::span<const NodeId> members) {
    for (const NodeId id : members) store(id);
  }

  SINTER_COLD void finish() {
    if (width_ == 1) return;
    b_.code.insert(mark_, before_ + "EACH(j, 4) {\n");
    b_.code.add("}\n$0", {after_});
  }

 private:
  SINTER_COLD std::string load(const std::string& pointer, Element element, const Layout& layout,
                               bool whole) {
    if (!whole)
      return b_.code.let(value_type(element), element == Element::boolean ? "$0[$1] != 0" : "$0[$1]",
                         {pointer, offset(layout)});
    const std::string vector = b_.code.fresh("v");
    before_ += fill("float $0[4];\nLOAD4($0, $1 + ($2));\n", {vector, pointer, b_.offset(layout, at_)});
    return vector + "[j]";
  }

  SINTER_COLD std::string offset(const Layout& layout) {
    std::string first = b_.offset(layout, at_);
    if (width_ == 1 || layout.strides[axis_] == 0) return first;
    return fill("$0 + j * $1", {first, b_.number(layout.strides[axis_])});
  }

  /// Whether the lanes are adjacent, and aligned if the first element is.
  bool is_vector(const Layout& layout) const {
    if (width_ == 1 || layout.strides[axis_] != 1) return false;
    for (int axis = 0; axis < max_rank; ++axis)
      if (axis != axis_ && !at_[axis].empty() && !in_whole_vectors(layout.strides[axis])) return false;
    return true;
  }

  bool is_vector(int operand, const Layout& layout) const {
    return b_.operand(operand).type.element == Element::f32 && is_vector(layout) &&
           in_whole_vectors(b_.binding(operand).offset) && in_whole_vectors(b_.operand(operand).step);
  }

  Builder& b_;
  int rank_;
  Position at_;
  int axis_;
  int width_;
  std::size_t mark_;
  std::string before_;
  std::string after_;
};

}  // namespace sinter::gpu
