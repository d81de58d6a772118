#pragma once

// A contract kernel as batches of [rows, depth] by [depth, columns], whether it is a matmul or a convolution.

#include <sinter/backend/gpu/lanes.hpp>
#include <sinter/backend/gpu/tile.hpp>

namespace sinter::gpu {

/// Declares the input position that a tap of a window reads, and returns the condition that it is no padding.
SINTER_COLD inline std::string locate_tap(Builder& b, const ops::Sweep& sweep, Extent extent,
                                          const std::string& output, const std::string& tap,
                                          std::string& source) {
  source = b.code.let(
      "idx", "$0 * $1 + $2 * $3 - $4",
      {output.empty() ? "0" : output, sweep.stride, tap.empty() ? "0" : tap, sweep.dilation, sweep.before});
  return fill("(uidx)$0 < (uidx)$1", {source, b.number(extent)});
}

class Product {
 public:
  SINTER_COLD explicit Product(Builder& builder)
      : b_(builder),
        result_(builder.leader().type.shape),
        rank_(result_.rank),
        left_(builder.leader().operands[0]) {
    // The prologue comes first among the members, and ends with the left operand.
    const std::span<const NodeId> members = b_.kernel.members();
    const auto end = std::ranges::find(members, left_);
    prologue_ = members.first(end == members.end() ? 0 : static_cast<std::size_t>(end - members.begin()) + 1);
    epilogue = members.subspan(prologue_.size());
    for (const NodeId id : epilogue)
      if (b_.node(id).kind == b_.leader().kind) siblings.push_back(id);
    is_conv() ? describe_conv() : describe_matmul();
  }

  std::vector<NodeId> siblings;
  std::span<const NodeId> epilogue;  ///< With the products themselves.
  Nest batch_nest, row_nest;
  Extent columns = 1;
  Extent depth = 1;

  bool is_conv() const { return b_.leader().kind == OpKind::conv; }
  bool has_prologue() const { return !prologue_.empty(); }
  int count() const { return static_cast<int>(siblings.size()); }
  Extent batches() const { return is_conv() ? conv().groups : batch_nest.size(); }
  Extent rows() const { return row_nest.size(); }
  const Node& sibling(int which) const { return b_.node(siblings[static_cast<std::size_t>(which)]); }

  /// A matmul's operand as [batch..., rows, depth] or [batch..., depth, columns].
  Layout matrix(int side, int which) const {
    const Node& product = sibling(which);
    return product.as<ops::MatMul>().matrix_layout(side, b_.layout_of(product.operands[side], rank_), rank_,
                                                   rank_);
  }

  /// The widest way to read in a direction.
  SINTER_COLD Reading left_reading(bool along_depth) const {
    if (is_conv())
      return {along_depth, along_depth && taps_.inner().axis == 1 ? width_for(taps_.inner().extent) : 1};
    return {along_depth, width_for(along_depth ? depth : row_nest.inner().extent)};
  }
  SINTER_COLD Reading right_reading(bool along_depth) const {
    return {along_depth, width_for(!along_depth ? columns : is_conv() ? filter_taps_.inner().extent : depth)};
  }

  /// Whether neighbours in memory lie along the depth.
  bool left_runs_deep() const { return left_runs_deep_; }
  SINTER_COLD bool right_runs_deep(int which) const {
    if (is_conv()) return b_.layout_of(b_.leader().operands[1], rank_).strides[0] != 1;
    return matrix(1, which).strides[rank_ - 1] != 1;
  }

  /// Says which batch the code that follows is for.
  SINTER_COLD void enter_batch(Piece flat) {
    batch_ = {};
    b_.unflatten(flat, batch_nest, batch_);
    if (is_conv()) group_ = b_.code.let("idx", "$0", {conv().groups == 1 ? Piece(0) : flat});
  }

  SINTER_COLD void fetch_left(const char* row, const char* k, Reading reading, const std::string& target) {
    Position at = batch_;
    b_.unflatten(row, row_nest, at);
    int axis = reading.along_depth ? rank_ - 1 : row_nest.inner().axis;
    if (is_conv()) {
      Position tap;
      b_.unflatten(k, taps_, tap);
      const Shape& x = b_.shape(left_);
      const std::string in_height = locate_tap(b_, conv().sweeps[0], x[2], std::string(at[2]), tap[2], at[2]);
      const std::string in_width = locate_tap(b_, conv().sweeps[1], x[3], std::string(at[3]), tap[3], at[3]);
      at[1] = fill("($0 * $1 + $2)", {group_, x[1] / conv().groups, tap[1].empty() ? "0" : tap[1]});
      b_.code.add("if ($0 && $1) {", {in_height, in_width});
      axis = 1;
    } else {
      at[rank_ - 1] = k;
    }
    Lanes lanes(b_, rank_, at, axis, reading.width);
    const bool plain = !is_conv() && !has_prologue();
    b_.code.add("$0[$1] = $2;",
                {target, lanes.lane(),
                 plain ? lanes.read(b_.kernel.operand_of(left_), matrix(0, 0)) : lanes.value(left_)});
    lanes.finish();
    if (is_conv()) b_.code.add("}");
  }

  SINTER_COLD void fetch_right(int which, const char* column, const char* k, Reading reading,
                               const std::string& target) {
    const int operand = b_.kernel.operand_of(sibling(which).operands[1]);
    Position at = batch_;
    int axis = reading.along_depth ? rank_ - 2 : rank_ - 1;
    if (is_conv()) {
      b_.unflatten(k, filter_taps_, at);
      at[0] = channel(column);
      axis = reading.along_depth ? filter_taps_.inner().axis : 0;
    } else {
      at[rank_ - 2] = k;
      at[rank_ - 1] = column;
    }
    Lanes lanes(b_, rank_, at, axis, reading.width);
    b_.code.add("$0[$1] = $2;",
                {target, lanes.lane(),
                 lanes.read(operand, is_conv() ? b_.layout(operand, rank_) : matrix(1, which))});
    lanes.finish();
  }

  /// Reads the epilogue's other operands before the sums are made, so that both wait for memory together.
  SINTER_COLD Values read_ahead(const char* row, const char* column, int width) {
    constexpr int most_registers = 16;
    Values early;
    for (const NodeId id : epilogue) {
      if (b_.node(id).kind != OpKind::elementwise) continue;
      for (const NodeId read : b_.node(id).operands) {
        if (b_.kernel.computes(read) || std::ranges::count(early, read, &Values::value_type::first) > 0 ||
            (std::ssize(early) + 1) * width > most_registers)
          continue;
        const std::string array = b_.code.fresh("early");
        b_.code.add("$0 $1[$2];", {value_type(b_.node(read).type.element), array, width});
        Lanes lanes = result_lanes(row, column, width);
        early.emplace_back(read, fill("$0[$1]", {array, lanes.lane()}));
        b_.code.add("$0 = $1;", {early.back().second, lanes.value(read)});
        lanes.finish();
      }
    }
    return early;
  }

  /// Runs the epilogue on `width` columns. `sum` is a pattern of the sibling and the lane.
  SINTER_COLD void finish(const char* row, const char* column, int width, const std::string& sum,
                          const Values& early = {}) {
    Lanes lanes = result_lanes(row, column, width);
    lanes.known = early;
    for (int which = 0; which < count(); ++which) {
      std::string value = fill(sum, {which, lanes.lane()});
      if (const float alpha = is_conv() ? 1 : sibling(which).as<ops::MatMul>().alpha; alpha != 1)
        value = b_.code.let("float", "$0 * $1", {value, literal(alpha)});
      lanes.known.emplace_back(siblings[static_cast<std::size_t>(which)], value);
    }
    lanes.store(epilogue);
    lanes.finish();
  }

 private:
  ops::Conv conv() const { return b_.leader().as<ops::Conv>(); }
  std::string channel(const char* column) const { return fill("($0 * $1 + $2)", {group_, columns, column}); }

  SINTER_COLD Lanes result_lanes(const char* row, const char* column, int width) {
    Position at = batch_;
    b_.unflatten(row, row_nest, at);
    const int axis = is_conv() ? 1 : rank_ - 1;
    at[axis] = is_conv() ? channel(column) : column;
    return {b_, rank_, at, axis, width};
  }

  /// Batch axes along which the right operands stay the same count as rows.
  SINTER_COLD void describe_matmul() {
    for (int which = 0; which < count(); ++which) {
      const NodeId right = sibling(which).operands[1];
      Shape order = all_axes(b_.shape(right).rank);
      if (sibling(which).as<ops::MatMul>().transposed[1] != 0) std::swap(order[-1], order[-2]);
      b_.arrange(right, order);
    }
    const std::vector<Layout> lefts =
        has_prologue() ? b_.layouts_around(prologue_, rank_) : std::vector{matrix(0, 0)};
    std::vector<Layout> layouts = b_.layouts_around(epilogue, rank_);
    layouts.insert(layouts.end(), lefts.begin(), lefts.end());
    Shape batch_axes;
    Shape row_axes;
    for (int axis = 0; axis < rank_ - 2; ++axis) {
      bool moves = false;
      for (int which = 0; which < count(); ++which) moves = moves || matrix(1, which).strides[axis] != 0;
      (moves ? batch_axes : row_axes).push(axis);
    }
    row_nest = Nest(result_, row_axes + Shape{rank_ - 2}, layouts);
    for (int which = 0; which < count(); ++which) layouts.push_back(matrix(1, which));
    batch_nest = Nest(result_, batch_axes, layouts);
    columns = result_[-1];
    depth = b_.shape(left_)[b_.leader().as<ops::MatMul>().inner_axis(0)];
    for (const Layout& layout : lefts)
      if (rows() != 1 && layout.strides[row_nest.inner().axis] == 1 && layout.strides[rank_ - 1] != 0)
        left_runs_deep_ = false;
  }

  /// The depth runs through the taps in the order that the input lies in.
  SINTER_COLD void describe_conv() {
    const NodeId filter = b_.leader().operands[1];
    const Shape& taps = b_.shape(filter);
    left_runs_deep_ = b_.layout_of(left_, rank_).strides[1] == 1;
    const Shape order = left_runs_deep_ ? Shape{2, 3, 1} : Shape{1, 2, 3};
    b_.arrange(filter, order + Shape{0});
    filter_taps_ = Nest(taps, order, {b_.layout_of(filter, rank_)});
    for (const Extent axis : order)
      if (taps[axis] != 1) taps_.runs.push_back({taps[axis], static_cast<int>(axis)});
    for (const int axis : {0, 2, 3})
      if (result_[axis] != 1) row_nest.runs.push_back({result_[axis], axis});
    columns = taps[0] / conv().groups;
    depth = taps_.size();
  }

  Builder& b_;
  Shape result_;
  int rank_;
  NodeId left_;
  std::span<const NodeId> prologue_;
  bool left_runs_deep_ = true;
  Nest taps_, filter_taps_;  // The latter has its axes merged.
  Position batch_;
  std::string group_;
};

struct ProductSizes {
  Quantity batches, rows, columns, depth;

  ProductSizes(Builder& b, const Product& product)
      : batches(b.quantity(product.batches())),
        rows(b.quantity(product.rows())),
        columns(b.quantity(product.columns)),
        depth(b.quantity(product.depth)) {}

  Extent results(Parameters values) const { return batches(values) * rows(values) * columns(values); }
};

}  // namespace sinter::gpu
