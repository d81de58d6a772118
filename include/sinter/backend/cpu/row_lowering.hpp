#pragma once

// Cuts a row group into passes. A tile is a block of rows, at most a vector's worth. Each pass first
// computes, as one vector across the block, the values that exist once a row; then it sweeps the rows and
// accumulates the next reductions. What a later pass needs again waits in scratch, which the block's size
// keeps in L1.

#include <sinter/backend/cpu/vector_axis.hpp>

namespace sinter::cpu {

struct RowSpec {
  /// The kept axes, of which the last is cut into blocks; the row within the block; and the reduced axes.
  Nest nest;
  int row_loop = 0;
  Counts counts{};
  bool across_lanes = false;  ///< Vectors lie along a reduced axis, rather than across the block's rows.
  Extent lines = 1;           ///< The steps of the reduced axes' loops, but for the last.
};

namespace detail {

class RowLowering {
 public:
  constexpr explicit RowLowering(Lowering& kernel)
      : kernel_(kernel), group_(kernel.task.node), members_(kernel.plan.members[group_].size) {
    kernel.domain = domain_of(kernel.plan.nodes, group_);
    for (NodeId id = kernel.plan.members[group_].first; id != no_node; id = kernel.plan.members[id].next)
      members_.data[count_++] = {id, kernel.shape(id) == kernel.domain};
  }

  constexpr RowSpec lower() {
    assign_passes();
    choose_loops();
    for (int pass = 0; pass <= last_pass_; ++pass) {
      emit_row_values(pass);
      emit_sweep(pass);
    }
    RowSpec spec{walk_.nest, row_loop_, {}, across_lanes_};
    for (int loop = row_loop_ + 1; loop < spec.nest.rank - 1; ++loop)
      spec.lines = times(spec.lines, spec.nest.extent[loop]);
    kernel_.set_tiles(spec.nest.range(0, row_loop_));
    kernel_.pass(spec.nest, spec.lines);
    return spec;
  }

 private:
  struct Member {
    NodeId id = no_node;
    bool full = false;  ///< Has the domain's shape, rather than the reduced one.
    int pass = 0;       ///< That computes it.
    int last_use = -1;  ///< The last sweep that reads it.
    bool read_later = false;
    bool recomputed = false;
    Extent room = -1;   ///< Where it waits in scratch, until another takes that over.
    Extent totals = 0;  ///< A reduction's, in scratch.
  };

  constexpr const Node& node(const Member& member) const { return kernel_.node(member.id); }
  constexpr bool reduces(const Member& member) const {
    return node(member).kind == OpKind::reduce &&
           kernel_.shape(node(member).operands[0]) != kernel_.shape(member.id);
  }

  constexpr int find(NodeId id) const {
    if (kernel_.plan.members[id].leader != group_) return -1;
    int i = 0;
    while (members_.data[i].id != id) ++i;
    return i;
  }

  /// Row values are computed as early as they can be, and full ones as late.
  constexpr void assign_passes() {
    for (int i = 0; i < count_; ++i) {
      Member& member = members_.data[i];
      for (const NodeId operand : node(member).operands)
        if (const int from = find(operand); from >= 0)
          member.pass = static_cast<int>(larger(member.pass, members_.data[from].pass));
      member.pass += reduces(member) ? 1 : 0;
      last_pass_ = static_cast<int>(larger(last_pass_, member.pass));
    }
    for (int i = count_ - 1; i >= 0; --i) {
      Member& member = members_.data[i];
      const bool sweeps = member.full || reduces(member);
      const int first = reduces(member) ? member.pass - 1 : member.pass;
      member.recomputed = member.full && member.last_use > member.pass && is_recomputable(member);
      for (const NodeId operand : node(member).operands) {
        if (find(operand) < 0) continue;
        Member& from = members_.data[find(operand)];
        if (from.full) from.pass = from.last_use < 0 ? first : static_cast<int>(smaller(from.pass, first));
        if (sweeps)
          from.last_use =
              static_cast<int>(larger(from.last_use, member.recomputed ? member.last_use : first));
        from.read_later = from.read_later || sweeps || member.pass > from.pass;
      }
    }
  }

  /// Whether computing it again is no dearer than a store and a load. Never a product: fused into an add in
  /// one pass and not in another, it would have two values.
  constexpr bool is_cheap(const Member& member) const {
    if (!node(member).is<ops::Sub>() && !node(member).is<ops::Add>()) return false;
    const NodeIds& operands = node(member).operands;
    return broadcasts_to(kernel_.shape(operands[0]), kernel_.shape(group_)) ||
           broadcasts_to(kernel_.shape(operands[1]), kernel_.shape(group_));
  }

  /// Never one of a chain, which each pass would walk again from its start.
  constexpr bool is_recomputable(const Member& member) const {
    for (const NodeId operand : node(member).operands)
      if (const int from = find(operand);
          from >= 0 && members_.data[from].full && is_cheap(members_.data[from]))
        return false;
    return is_cheap(member);
  }

  static constexpr bool is_cached(const Member& member) {
    return member.full && member.last_use > member.pass && !member.recomputed;
  }

  constexpr void choose_loops() {
    const Shape& domain = kernel_.domain;
    const Shape& reduced = kernel_.shape(group_);
    const Extent lanes = kernel_.target.lanes;
    kernel_.note_group(group_, false);
    const Shape order = memory_order(kernel_.layout(kernel_.leader().operands[0]), domain.rank);
    constexpr Extent horizontal_cost = 12;
    const Extent axis = cheapest_axis(kernel_, order, [&](Extent candidate) {
      return reduced[candidate] != domain[candidate] ? horizontal_cost * last_pass_ : 0;
    });
    across_lanes_ = reduced[axis] != domain[axis];
    Shape kept;
    Shape summed;
    for (const Extent each : with_innermost(order, axis))
      (reduced[each] == domain[each] ? kept : summed).push(each);
    kernel_.order = across_lanes_ ? kept + summed : summed + kept;
    kernel_.note_group(group_, true);

    walk_.push_merged(domain, kept, kernel_.layouts.data, kernel_.layout_count, 1);
    const int block_loop = walk_.nest.rank - 1;
    Extent streams = 1;
    for (int i = 0; i < count_; ++i) streams += is_cached(members_.data[i]) ? 1 : 0;
    const Extent row_bytes = larger(nominal(row_size()), 1) * float_bytes * streams;
    const Extent rows =
        across_lanes_ && last_pass_ > 0 ? smaller(lanes, larger(Target::l1_bytes / 2 / row_bytes, 1)) : lanes;
    walk_.nest.block[block_loop] = smaller(
        static_cast<Extent>(std::bit_floor(static_cast<std::uint64_t>(rows))), walk_.nest.extent[block_loop]);
    row_loop_ = walk_.push(walk_.axis[block_loop], walk_.nest.block[block_loop]);
    walk_.push_merged(domain, summed, kernel_.layouts.data, kernel_.layout_count, 1);
  }

  constexpr Extent row_size() const {
    Extent size = 1;
    for (int axis = 0; axis < kernel_.domain.rank; ++axis)
      if (kernel_.shape(group_)[axis] != kernel_.domain[axis]) size = times(size, kernel_.domain[axis]);
    return size;
  }

  constexpr Strides row_value_strides() const {
    Strides strides;
    strides.along[row_loop_] = 1;
    return strides;
  }

  /// The room of a full value that this sweep reads for the last time, or -1. Reusing it spares L1.
  constexpr Extent vacated_room(const Member& member) {
    for (int i = 0; member.full && i < count_; ++i) {
      Member& other = members_.data[i];
      if (!other.full || other.room < 0 || other.last_use > member.pass ||
          node(other).type.element != node(member).type.element)
        continue;
      if (other.last_use == member.pass) kernel_.value(other.id);
      return std::exchange(other.room, -1);
    }
    return -1;
  }

  constexpr void keep(Member& member) {
    const Nest& nest = walk_.nest;
    Strides strides = row_value_strides();
    Extent size = across_lanes_ && member.full ? 1 : kernel_.target.lanes;
    for (int loop = nest.rank - 1; member.full && loop >= row_loop_ + (across_lanes_ ? 0 : 1); --loop) {
      strides.along[loop] = size;
      size = kernel_.rounded_up(times(size, nest.extent[loop]), kernel_.target.lanes);
    }
    const RegisterId value = kernel_.value(member.id);
    member.room = vacated_room(member);
    if (member.room < 0) member.room = kernel_.reserve(size, node(member).type.element);
    kernel_.store(value, kernel_.access(0, strides, member.room));
    kernel_.spill(member.id, member.room, strides);
  }

  /// Whether it is exp(x - max(x)).
  constexpr bool is_shifted_exp(const Member& member) const {
    if (!node(member).is<ops::Exp>()) return false;
    const Node& shifted = kernel_.node(node(member).operands[0]);
    if (!shifted.is<ops::Sub>() || find(shifted.operands[1]) < 0) return false;
    const Node& largest = kernel_.node(shifted.operands[1]);
    return largest.is<ops::ReduceMax>() && largest.operands[0] == shifted.operands[0];
  }

  /// Whether a maximum may ignore a NaN in its row, which halves its cost. In a softmax it may: the NaN
  /// reaches the sum of the exponentials anyway, and through that every result that the maximum has a part
  /// in.
  constexpr bool may_lose_nan(const Member& largest) const {
    if (!node(largest).is<ops::ReduceMax>() || node(largest).type.element != Element::f32) return false;
    enum class Effect : std::uint8_t { unchanged, changed, nan };
    const Scratch<Effect> effects(count_);
    for (int i = 0; i < count_; ++i) {
      const Member& member = members_.data[i];
      const Node& op = node(member);
      const bool passes_nan =
          op.is<ops::Sub>() || op.is<ops::Mul>() || op.is<ops::Div>() || op.is<ops::Log>();
      Effect& effect = effects.data[i] = member.id == largest.id ? Effect::changed : Effect::unchanged;
      for (const NodeId operand : op.operands) {
        const int from = find(operand);
        if (from < 0) continue;
        if (effects.data[from] > effect && (passes_nan || effects.data[from] != Effect::nan))
          effect = effects.data[from];
        if (op.is<ops::Sum>() && reduces(member) && is_shifted_exp(members_.data[from]) &&
            kernel_.node(kernel_.node(operand).operands[0]).operands[1] == largest.id)
          effect = Effect::nan;
      }
      if (effect == Effect::changed && kernel_.plan.members[member.id].stored) return false;
    }
    return true;
  }

  constexpr void emit_shifted_exp(const Member& member) {
    const RegisterId shifted = kernel_.value(node(member).operands[0]);
    kernel_.define(member.id, kernel_.emit({Instruction::Kind::apply,
                                            kernel_.new_register(Element::f32),
                                            {},
                                            op_id<ShiftedExp>,
                                            {},
                                            1,
                                            {shifted}},
                                           node(member).op->cost));
  }

  constexpr void emit_row_values(int pass) {
    kernel_.begin(group_, walk_, row_loop_);
    for (int i = 0; i < count_; ++i) {
      Member& member = members_.data[i];
      if (member.full || member.pass != pass) continue;
      const Element element = node(member).type.element;
      if (node(member).is<ops::Mean>() && reduces(member)) {
        const RegisterId total = kernel_.load(element, kernel_.access(0, row_value_strides(), member.totals));

        kernel_.define(member.id, kernel_.apply<ops::Div>(total, kernel_.splat(row_size(), element)));
      } else if (reduces(member)) {
        kernel_.spill(member.id, member.totals, row_value_strides());
      }
      if (kernel_.plan.members[member.id].stored) kernel_.store(member.id);
      if (member.read_later && (!reduces(member) || node(member).is<ops::Mean>())) keep(member);
    }
  }

  /// Memory would idle during the second sweep, so that fetches what later sweeps and the next block will
  /// touch.
  constexpr void emit_prefetches() {
    for (int i = 0; i < count_; ++i) {
      const Member& member = members_.data[i];
      const int sweep = reduces(member) ? member.pass - 1 : member.pass;
      if (sweep == 1) continue;
      const Extent ahead = sweep == 0 ? walk_.nest.extent[row_loop_] : 0;
      if (kernel_.plan.members[member.id].stored && !is_cached(member))
        kernel_.prefetch(member.id, row_loop_, ahead);
      for (const NodeId operand : node(member).operands)
        if (find(operand) < 0) kernel_.prefetch(operand, row_loop_, ahead);
    }
  }

  constexpr void emit_sweep(int pass) {
    kernel_.begin(group_, walk_, across_lanes_ ? walk_.nest.rank - 1 : row_loop_);
    if (pass == 1 && across_lanes_) emit_prefetches();
    for (int i = 0; i < count_; ++i) {
      Member& member = members_.data[i];
      if (reduces(member) && member.pass == pass + 1) kernel_.value(node(member).operands[0]);
      if (!member.full || member.pass != pass) continue;
      if (is_shifted_exp(member)) emit_shifted_exp(member);
      if (kernel_.plan.members[member.id].stored) kernel_.store(member.id);
      if (is_cached(member)) keep(member);
    }
    for (int i = 0; i < count_; ++i) {
      Member& member = members_.data[i];
      if (!reduces(member) || member.pass != pass + 1) continue;
      const Element element = node(member).type.element;
      member.totals = kernel_.reserve(
          (1 + (across_lanes_ ? walk_.nest.extent[row_loop_] : 0)) * kernel_.target.lanes, element);
      kernel_.emit(Instruction{Instruction::Kind::accumulate,
                               kernel_.new_register(element),
                               {0, member.totals, 1, row_value_strides()},
                               node(member).op->id,
                               {},
                               1,
                               {kernel_.value(node(member).operands[0])},
                               across_lanes_,
                               may_lose_nan(member)},
                   1);
      ++kernel_.segment().totals;
    }
  }

  Lowering& kernel_;
  NodeId group_;
  Scratch<Member> members_;
  int count_ = 0;
  int last_pass_ = 0;
  Traversal walk_;
  int row_loop_ = 0;
  bool across_lanes_ = false;
};

}  // namespace detail

constexpr RowSpec lower_row(Lowering& kernel) { return detail::RowLowering(kernel).lower(); }

}  // namespace sinter::cpu
