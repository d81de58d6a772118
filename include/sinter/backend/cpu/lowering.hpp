#pragma once

// What the lowering of every kind of kernel shares: binding operands, and turning nodes into vector code.

#include <sinter/backend/cpu/copy.hpp>
#include <sinter/backend/cpu/instruction.hpp>
#include <sinter/backend/cpu/tile.hpp>
#include <sinter/fuse/plan.hpp>

namespace sinter::cpu {

/// What lowering produces besides its tables.
struct Summary {
  int instructions = 0;
  int bindings = 0;
  int segments = 0;
  Extent scratch_lines = 0;
  int tile_rows = 0;
  int tile_columns = 0;
  int winograd = 0;
  FixedVector<Extent, max_loops + 1> tile_factors;
  FixedVector<Extent, 64> parameters;
};

class Lowering {
 public:
  constexpr Lowering(PlanView view, Task work, Target machine, int capacity, Instruction* code,
                     Binding* bindings, Segment* segments, Summary& totals, Algebra formulas)
      : plan(view),
        task(work),
        target(machine),
        summary(totals),
        algebra(formulas),
        layouts(capacity),
        code_(code),
        bindings_(bindings),
        segments_(segments),
        known_(2 * capacity) {}

  const PlanView plan;
  const Task task;
  const Target target;
  Summary& summary;
  Algebra algebra;

  /// The shape that the code covers, and the order of its axes in which constants are laid out.
  Shape domain;
  Shape order;
  /// The layouts, over the domain, that loops must respect when they merge axes.
  Scratch<Layout> layouts;
  int layout_count = 0;

  constexpr const Node& node(NodeId id) const { return plan.nodes[id]; }
  constexpr const Node& leader() const { return plan.nodes[task.node]; }
  constexpr const Shape& shape(NodeId id) const { return plan.nodes[id].type.shape; }

  /// A constant without the broadcasts that would only repeat its elements.
  constexpr NodeId peeled(NodeId id) const {
    while (plan.nodes[id].constant && plan.nodes[id].op->id == op_id<ops::Broadcast>)
      id = plan.nodes[id].operands.items[0];
    return id;
  }

  /// Where a value lies, with a constant taken as row-major.
  constexpr Place place(NodeId id) const {
    return node(id).constant ? Place{id, row_major(shape(id))} : plan.places[id];
  }

  /// A value's layout over the domain.
  constexpr Layout layout(NodeId id) const {
    id = peeled(id);
    if (node(id).constant) return dense_layout(shape(id).padded(domain.rank), order);
    return broadcast_layout(plan.places[id].layout, shape(id).rank, domain.rank);
  }

  constexpr void note(const Layout& used) { layouts.data[layout_count++] = used; }

  /// Notes the layout of everything that a group's vector code reads or writes.
  constexpr void note_group(NodeId group, bool constants) {
    for (NodeId id = plan.members[group].first; id != no_node; id = plan.members[id].next) {
      if (plan.members[id].stored && !constants) note(layout(id));
      if (node(id).kind != OpKind::elementwise && node(id).kind != OpKind::reduce) continue;
      for (const NodeId operand : node(id).operands)
        if (plan.members[operand].leader != group && node(operand).constant == constants &&
            shape(operand).rank > 0)
          note(layout(operand));
    }
  }

  /// Returns the slot of a new pointer. Slot 0 is scratch.
  constexpr int bind(const Place& at) {
    Binding binding{at.buffer, at.layout.offset, at.step};
    if (node(at.buffer).constant) binding.packing = {shape(at.buffer), row_major(shape(at.buffer))};
    return bind(binding);
  }

  constexpr int bind(const Binding& binding) {
    bindings_[summary.bindings] = binding;
    return ++summary.bindings;
  }

  /// Returns the offset, in elements, of new room in scratch.
  constexpr Extent reserve(Extent count, Element element = Element::f32) {
    const Extent per_line = cache_line / size_of(element);
    const Extent offset = times(summary.scratch_lines, per_line);
    summary.scratch_lines = algebra.plus(summary.scratch_lines, algebra.divide_up(count, per_line));
    return offset;
  }

  constexpr Extent rounded_up(Extent count, Extent multiple) {
    return times(algebra.divide_up(count, multiple), multiple);
  }

  /// Replaces each dynamic field by the number of a parameter. No arithmetic can be done on it after that.
  template <class... Fields>
  constexpr void pass(Fields&... fields) {
    if (algebra.enabled()) (pass_one(fields), ...);
  }

  /// Says that the kernel's tiles are those of `nest`, and none if it has no result to compute.
  constexpr void set_tiles(const Nest& nest) {
    Extent fixed = 1;
    for (int loop = 0; loop < nest.rank; ++loop) {
      const Extent blocks =
          nest.block[loop] == Nest::uncut ? 1 : algebra.divide_up(nest.extent[loop], nest.block[loop]);
      is_dynamic(blocks) ? summary.tile_factors.push(blocks) : fixed *= blocks;
    }
    const Extent size = shape(task.is_copy() ? leader().operands[task.copied] : task.node).size();
    summary.tile_factors.push(times(fixed, algebra.minimum(size, 1)));
  }

  /// Starts a segment that computes members of `group` in the loops of `walk`, with lanes along one of them.
  constexpr void begin(NodeId group, const Traversal& walk, int vector_loop) {
    group_ = group;
    walk_ = &walk;
    vector_loop_ = vector_loop;
    segments_[summary.segments++] = {summary.instructions, 0, 0, walk.nest.rank};
  }

  constexpr Segment& segment() { return segments_[summary.segments - 1]; }

  constexpr RegisterId new_register(Element element) {
    const int file = element == Element::f32 ? 0 : 1 + static_cast<int>(element != Element::boolean);
    return {element, segment().registers[file]++};
  }

  /// Says that a node's value is in a register, for this segment.
  constexpr void define(NodeId id, RegisterId in) {
    Known& entry = known(id);
    entry.in = in;
    entry.segment = summary.segments;
  }

  /// Says that a member's value is in scratch from now on.
  constexpr void spill(NodeId id, Extent offset, const Strides& strides) {
    Known& entry = known(id);
    entry.spilled = true;
    entry.access = {0, offset, 0, strides};
  }

  constexpr Access access(int slot, const Strides& strides, Extent offset = 0) const {
    return {slot, offset, strides.along[vector_loop_], strides};
  }

  constexpr RegisterId load(Element element, const Access& from) {
    return emit(Instruction{Instruction::Kind::load, new_register(element), from}, 1);
  }

  constexpr void store(RegisterId from, const Access& to) {
    emit(Instruction{Instruction::Kind::store, from, to}, 1);
  }

  constexpr void store(NodeId id) {
    const RegisterId from = value(id);
    store(from, access(bind(plan.places[id]), walk_->strides(layout(id))));
  }

  /// Asks early for the elements of a value that lie `ahead` steps further along a loop, if the value is a
  /// stream of floats too long for the L2 cache to keep beside the others.
  constexpr void prefetch(NodeId id, int loop, Extent ahead) {
    if (node(id).constant || node(id).type != TensorType{Element::f32, domain} ||
        node(id).type.bytes() < Target::l2_bytes / 2)
      return;
    const Strides strides = walk_->strides(layout(id));
    Known& entry = known(id);
    if (strides.along[vector_loop_] != 1 || std::exchange(entry.prefetched, true)) return;
    if (entry.access.slot == 0) entry.access.slot = bind(plan.places[id]);
    emit(Instruction{Instruction::Kind::prefetch,
                     {Element::f32, 0},
                     access(entry.access.slot, strides, times(ahead, strides.along[loop]))},
         0);
  }

  /// Stores each of the group's members that is read outside it.
  constexpr void store_results() {
    for (NodeId id = plan.members[group_].first; id != no_node; id = plan.members[id].next)
      if (plan.members[id].stored) store(id);
  }

  constexpr RegisterId splat(ops::Constant number) {
    return emit(
        Instruction{Instruction::Kind::splat, new_register(number.element), {}, 0, attributes_of(number)}, 0);
  }

  constexpr RegisterId splat(Extent extent, Element element) {
    if (!is_dynamic(extent)) return splat(ops::Constant::of(extent, element));
    return emit(Instruction{Instruction::Kind::splat_extent, new_register(element), Access{0, extent}}, 0);
  }

  template <class Op, class... Ids>
  constexpr RegisterId apply(RegisterId first, Ids... rest) {
    return emit(Instruction{Instruction::Kind::apply,
                            new_register(first.element),
                            {},
                            op_id<Op>,
                            {},
                            1 + sizeof...(Ids),
                            {first, rest...}},
                1);
  }

  constexpr RegisterId emit(Instruction instruction, int cost) {
    pass(instruction.access.offset, instruction.access.lane, instruction.access.strides);
    code_[summary.instructions++] = instruction;
    ++segment().count;
    segment().cost += cost;
    constexpr int polynomial = 10;
    if (instruction.kind == Instruction::Kind::splat) ++segment().constants;
    if (cost >= polynomial) segment().constants += polynomial;
    return instruction.target;
  }

  /// The register that holds a node's value, after whatever instructions that takes.
  constexpr RegisterId value(NodeId id) {
    id = peeled(id);
    Known& entry = known(id);
    if (entry.segment != summary.segments) {
      const bool member = group_ != no_node && plan.members[id].leader == group_;
      entry.in = member && !entry.spilled ? compute(id) : fetch(entry);
      entry.segment = summary.segments;
    }
    return entry.in;
  }

 private:
  struct Known {
    NodeId id = no_node;
    int segment = 0;
    RegisterId in{};
    bool spilled = false;
    bool prefetched = false;
    Access access{};
  };

  constexpr void pass_one(Extent& field) {
    if (is_dynamic(field)) field = parameter_number(summary.parameters.intern(field));
  }

  template <std::size_t Count>
  constexpr void pass_one(Extent (&fields)[Count]) {
    for (Extent& field : fields) pass_one(field);
  }

  constexpr void pass_one(Strides& strides) { pass_one(strides.along); }
  constexpr void pass_one(Nest& nest) { pass_one(nest.extent); }
  constexpr void pass_one(Block& block) {
    pass(block.rows, block.columns, block.row_stride, block.column_stride, block.pitch);
  }
  constexpr void pass_one(Tile& tile) { pass(tile.row_stride, tile.depth, tile.depth_stride, tile.b_stride); }

  constexpr Known& known(NodeId id) {
    for (int i = 0; i < known_count_; ++i)
      if (known_.data[i].id == id) return known_.data[i];
    known_.data[known_count_].id = id;
    return known_.data[known_count_++];
  }

  constexpr RegisterId fetch(Known& entry) {
    const Node& from = node(entry.id);
    if (entry.spilled) return load(from.type.element, access(0, entry.access.strides, entry.access.offset));
    if (from.is<ops::Constant>()) return splat(from.as<ops::Constant>());
    if (from.constant) {
      const Shape wide = from.type.shape.padded(domain.rank);
      entry.access.slot =
          bind(Binding{entry.id, 0, 0, {permuted(wide, order), permuted_layout(row_major(wide), order)}});
    } else if (entry.access.slot == 0) {
      entry.access.slot = bind(plan.places[entry.id]);
    }
    return load(from.type.element, access(entry.access.slot, walk_->strides(layout(entry.id))));
  }

  constexpr RegisterId compute(NodeId id) {
    const Node& member = node(id);
    if (member.kind == OpKind::reduce) return value(member.operands[0]);  // Over axes of extent 1.
    const bool subtracts = member.is<ops::Sub>();
    for (int side = 0; side < 2 && (subtracts || member.is<ops::Add>()); ++side) {
      const NodeId product = member.operands[side];
      if (!fuses(product, id)) continue;
      const RegisterId a = value(node(product).operands[0]);
      const RegisterId b = value(node(product).operands[1]);
      const RegisterId c = value(member.operands[1 - side]);
      if (!subtracts) return apply<MulAdd<false, false>>(a, b, c);
      return side == 0 ? apply<MulAdd<false, true>>(a, b, c) : apply<MulAdd<true, false>>(a, b, c);
    }
    Instruction instruction{Instruction::Kind::apply, {}, {}, member.op->id, member.attributes};
    for (const NodeId operand : member.operands) instruction.operands[instruction.arity++] = value(operand);
    instruction.target = new_register(member.type.element);
    return emit(instruction, member.op->cost);
  }

  /// Compilers differ in whether they contract a multiply and an add, so the code says which to.
  constexpr bool fuses(NodeId product, NodeId sum) {
    const Node& factor = node(product);
    return target.fused_multiply_add && factor.is<ops::Mul>() && factor.uses == 1 &&
           factor.type == TensorType{Element::f32, shape(sum)} && plan.members[product].leader == group_ &&
           !known(product).spilled;
  }

  Instruction* code_;
  Binding* bindings_;
  Segment* segments_;
  Scratch<Known> known_;
  int known_count_ = 0;
  NodeId group_ = no_node;
  const Traversal* walk_ = nullptr;
  int vector_loop_ = 0;
};

/// A kernel's description, in a form that a constant can hold.
template <class Spec, int Capacity, int FormulaCapacity>
struct Lowered {
  Spec spec{};
  Summary summary;
  FormulaTable<FormulaCapacity> formulas;
  Instruction code[4 * Capacity]{};
  Binding bindings[2 * Capacity]{};
  Segment segments[Capacity]{};
};

/// Lowers a kernel with `Function`, which returns what the kernel's loops need to know.
template <class Kernel, class Isa, auto Function>
struct LoweredBy {
  static constexpr auto lower() {
    constexpr PlanView plan = Kernel::plan::view;
    constexpr Membership group = plan.members[Kernel::task.node];
    constexpr int capacity =
        Kernel::task.is_copy()
            ? 2
            : 2 + group.size + (group.prologue == no_node ? 0 : plan.members[group.prologue].size);
    Lowered<decltype(Function(std::declval<Lowering&>())),
            capacity + (Kernel::kind == KernelKind::row ? capacity : 0), plan.formulas.empty() ? 0 : 48>
        result;
    Lowering lowering(plan, Kernel::task, target_for<Isa>, 2 * capacity, result.code, result.bindings,
                      result.segments, result.summary, result.formulas.edit(plan.formulas));
    result.spec = Function(lowering);
    result.spec.counts = {result.summary.bindings, result.summary.parameters.count};
    return result;
  }

  static constexpr auto value = lower();
};

}  // namespace sinter::cpu
