#pragma once

// What the emitters of all kinds share: a function's arguments, and the arithmetic of indices.

#include <array>

#include <sinter/backend/gpu/program.hpp>
#include <sinter/backend/gpu/symbol.hpp>

namespace sinter::gpu {

inline constexpr int vector_width = 4;

/// Whether an extent is a whole number of vectors at every launch.
constexpr bool in_whole_vectors(Extent extent) { return monomial(extent).coefficient % vector_width == 0; }
constexpr int width_for(Extent extent) { return in_whole_vectors(extent) ? vector_width : 1; }

/// An expression for the index along each axis. Empty stands for 0.
struct Position {
  std::array<std::string, max_rank> indices;

  std::string& operator[](int axis) { return indices[static_cast<std::size_t>(axis)]; }
  const std::string& operator[](int axis) const { return indices[static_cast<std::size_t>(axis)]; }
};

/// Axes that every layout walks as one. The innermost takes the whole index.
struct Run {
  Extent extent = 1;
  int axis = -1;
};

/// Nested loops over some axes of a shape, outermost first.
struct Nest {
  std::vector<Run> runs;

  Nest() = default;

  SINTER_COLD Nest(const Shape& shape, const Shape& axes, const std::vector<Layout>& layouts) {
    for (const Extent axis : axes) {
      const Extent extent = shape[axis];
      if (extent == 1) continue;
      bool merges = !runs.empty();
      for (const Layout& layout : layouts)
        merges = merges && layout.strides[runs.back().axis] == times(layout.strides[axis], extent);
      if (!merges) runs.emplace_back();
      runs.back() = {times(runs.back().extent, extent), static_cast<int>(axis)};
    }
  }

  Run inner() const { return runs.empty() ? Run{} : runs.back(); }

  Extent size() const {
    Extent product = 1;
    for (const Run& run : runs) product = times(product, run.extent);
    return product;
  }
};

class Builder {
 public:
  Builder(FusedKernel& fused, const Limits& device, Spellings spellings)
      : kernel(fused), limits(device), spellings_(spellings) {}

  FusedKernel& kernel;
  const Limits limits;
  Program program;
  Code code;

  const Node& node(NodeId id) const { return kernel.node(id); }
  const Node& leader() const { return node(kernel.leader()); }
  const Shape& shape(NodeId id) const { return node(id).type.shape; }
  const KernelOperand& operand(int index) const { return kernel.operands()[static_cast<std::size_t>(index)]; }
  const Binding& binding(int index) const { return kernel.bindings()[static_cast<std::size_t>(index)]; }

  /// An operand's layout, broadcast to `rank` axes.
  Layout layout(int index, int rank) const {
    return broadcast_layout(operand(index).layout, operand(index).type.shape.rank, rank);
  }
  Layout layout_of(NodeId id, int rank) const { return layout(kernel.operand_of(id), rank); }

  /// The layouts of what some members write, and of what the elementwise ones and the reductions read.
  SINTER_COLD std::vector<Layout> layouts_around(std::span<const NodeId> members, int rank) const {
    std::vector<Layout> layouts;
    for (const NodeId id : members)
      if (kernel.operand_of(id) >= 0) layouts.push_back(layout_of(id, rank));
    for (const NodeId id : members)
      for (const NodeId read : node(id).operands)
        if (is_pointwise(id) && !kernel.computes(read)) layouts.push_back(layout_of(read, rank));
    return layouts;
  }

  /// Has the constants that some members read at full size laid out in the order that they are walked in.
  SINTER_COLD void arrange_around(std::span<const NodeId> members, const Shape& order) {
    for (const NodeId id : members)
      for (const NodeId read : node(id).operands)
        if (is_pointwise(id) && shape(read).rank == order.rank) arrange(read, order);
  }

  SINTER_COLD void arrange(NodeId id, const Shape& order) {
    if (node(id).constant) kernel.arrange(kernel.operand_of(id), order);
  }

  SINTER_COLD Speller speller(const Node& of) const {
    for (const Spelling& spelling : spellings_)
      if (spelling.op == of.op->id) return spelling.speller;
    throw Error(fill("sinter: the op $0 was not among those given to prepare", {of.op->name}));
  }

  Quantity quantity(Extent x) { return is_dynamic(x) ? Quantity{0, kernel.parameter(x)} : Quantity{x}; }

  // Each of these gives an expression, and makes what it names an argument of the function.

  SINTER_COLD std::string number(Extent x) {
    constexpr Extent small = 1 << 20;  // Times a lane or a tap, it still fits an int.
    if (!is_dynamic(x)) return fill(x >= 0 && x < small ? "$0" : "(idx)$0", {x});
    return fill("(idx)$0", {wide_number(x)});
  }
  SINTER_COLD std::string wide_number(Extent x) {
    if (!is_dynamic(x)) return literal(x);
    return argument({Argument::Kind::parameter, kernel.parameter(x)});
  }
  SINTER_COLD std::string choice(int index) {
    return fill("(int)$0", {argument({Argument::Kind::choice, index})});
  }
  SINTER_COLD std::string pointer(int index, bool in_vectors = false) {
    return argument({Argument::Kind::operand, index, in_vectors});
  }
  SINTER_COLD std::string scratch(Element element, Piece bytes) {
    return fill("((GLOBAL $0*)($1 + $2))",
                {memory_type(element), argument({Argument::Kind::scratch}), bytes});
  }

  /// The statement that reports an index out of range.
  SINTER_COLD std::string fault() {
    kernel.may_fault();
    return fill("*$0 = (int)$1;",
                {argument({Argument::Kind::fault}), argument({Argument::Kind::fault_code})});
  }

  /// Declares an array in local memory.
  SINTER_COLD std::string local(Element element, Extent count) {
    std::string name = code.fresh("shared");
    locals_ += fill("  LOCAL $0 $1[$2];\n", {memory_type(element), name, count});
    local_bytes_ += round_up(count * size_of(element), 16);
    return name;
  }

  /// An array in local memory that its users leave free for each other.
  SINTER_COLD std::string exchange_area(Element element, Extent count) {
    Area& area = areas_[static_cast<int>(element)];
    if (area.count < count) area = {local(element, count), count};
    return area.name;
  }

  SINTER_COLD std::string offset(const Layout& layout, const Position& at) {
    std::string sum;
    for (int axis = 0; axis < max_rank; ++axis) {
      if (at[axis].empty() || layout.strides[axis] == 0) continue;
      sum += fill(layout.strides[axis] == 1 ? "$0$1" : "$0$1 * $2",
                  {sum.empty() ? "" : " + ", at[axis], number(layout.strides[axis])});
    }
    return sum.empty() ? "0" : sum;
  }

  /// Splits a row-major index over a nest.
  SINTER_COLD void unflatten(Piece flat, const Nest& nest, Position& at) {
    if (nest.runs.empty()) return;
    std::string rest = code.let("idx", "$0", {flat});
    for (std::size_t i = nest.runs.size() - 1; i > 0; --i) {
      const std::string extent = number(nest.runs[i].extent == 0 ? 1 : nest.runs[i].extent);
      at[nest.runs[i].axis] = code.let("idx", "MOD($0, $1)", {rest, extent});
      rest = code.let("idx", "DIV($0, $1)", {rest, extent});
    }
    at[nest.runs[0].axis] = rest;
  }

  /// Opens a loop of `e` over [first, end). Its count is explicit, so that the compiler can batch its loads.
  SINTER_COLD void open_strided_loop(Piece first, Piece end, Piece stride) {
    const std::string start = code.let("idx", "$0", {first});
    const std::string count = code.let("idx", "$0 < $1 ? CEIL_DIV($1 - $0, $2) : 0", {start, end, stride});
    code.add("UNROLL4 for (idx turn = 0; turn < $0; ++turn) {\nconst idx e = $1 + turn * $2;",
             {count, start, stride});
  }

  /// The same for a team's `lane`, with a number of turns that is known.
  SINTER_COLD void open_unrolled_loop(Extent turns, Piece end) {
    code.add("EACH(turn, $0) if (lane + turn * lanes < $1) {\nconst idx e = lane + turn * lanes;",
             {turns, end});
  }

  /// Ends the function, and starts the next.
  SINTER_COLD void finish(const char* name, int threads, GridRule grid) {
    enforce_limit(local_bytes_ <= limits.local_bytes, "sinter: the device has too little local memory");
    if (program.loops) loop_over_steps();
    std::string list;
    std::string binds;
    for (std::size_t i = 0; i < arguments_.size(); ++i) {
      const Argument& each = arguments_[i];
      const std::string type = type_of(each);
      // A step reads through one operand what the step before wrote through another.
      const bool aliases =
          program.loops && each.kind == Argument::Kind::operand && !operand(each.index).constant;
      list += fill(each.is_buffer() ? "$0BUFFER($1, $3, a$2)" : "$0$1 a$2",
                   {i == 0 ? "" : ", ", type, i, aliases ? "" : "RESTRICT"});
      if (each.is_buffer()) binds += fill("  BIND($0, a$1);\n", {type, i});
    }
    program.steps.push_back({name,
                             fill("KERNEL($0) $1_$2($3) {\n$4$5$6}\n",
                                  {threads, name, "$0", list, locals_, binds, code.indented()}),
                             threads, std::exchange(arguments_, {}), std::move(grid)});
    code = {};
    locals_.clear();
    local_bytes_ = 0;
    for (Area& area : areas_) area = {};
  }

 private:
  struct Area {
    std::string name;
    Extent count = 0;
  };

  bool is_pointwise(NodeId id) const {
    return node(id).kind == OpKind::elementwise || node(id).kind == OpKind::reduce;
  }

  SINTER_COLD void loop_over_steps() {
    code.insert(0,
                fill("for (int step = 0; step < (int)$0; ++step) {\n", {argument({Argument::Kind::steps})}));
    for (const Argument& each : std::vector(arguments_))
      if (each.kind == Argument::Kind::operand && operand(each.index).step != 0)
        code.add("$0 += $1;", {pointer(each.index), wide_number(operand(each.index).step)});
    code.add("GLOBAL_BARRIER;\n}");
  }

  SINTER_COLD std::string argument(Argument wanted) {
    std::size_t i = 0;
    while (i < arguments_.size() &&
           (arguments_[i].kind != wanted.kind || arguments_[i].index != wanted.index))
      ++i;
    if (i == arguments_.size()) arguments_.push_back(wanted);
    arguments_[i].in_vectors = arguments_[i].in_vectors || wanted.in_vectors;
    return fill("a$0", {i});
  }

  SINTER_COLD std::string type_of(const Argument& each) const {
    if (each.kind == Argument::Kind::scratch) return "u8";
    if (each.kind != Argument::Kind::operand) return each.is_buffer() ? "int" : "i64";
    const KernelOperand& tensor = operand(each.index);
    return fill(tensor.written ? "$0" : "const $0", {memory_type(tensor.type.element)});
  }

  Spellings spellings_;
  std::vector<Argument> arguments_;
  std::string locals_;
  Extent local_bytes_ = 0;
  Area areas_[4];
};

}  // namespace sinter::gpu
