#pragma once

// Index kernels. An index out of range raises the fault flag, and is not followed.

#include <sinter/backend/gpu/map.hpp>
#include <sinter/backend/gpu/team.hpp>

namespace sinter::gpu {

namespace detail {

/// Wraps a negative index into `position`, and returns the condition that it is then in range.
SINTER_COLD inline std::string resolve(Builder& b, const std::string& index, Extent extent,
                                       std::string& position) {
  const std::string wrapped = b.code.let("i64", "$0 < 0 ? $0 + $1 : $0", {index, b.wide_number(extent)});
  position = fill("(idx)$0", {wrapped});
  return fill("(u64)$0 < (u64)$1", {wrapped, b.wide_number(extent)});
}

inline int operand_at(const Builder& b, int side) { return b.kernel.operand_of(b.leader().operands[side]); }
inline int result_of(const Builder& b) { return b.kernel.operand_of(b.kernel.leader()); }

SINTER_COLD inline void emit_gather(Builder& b) {
  const Node& node = b.leader();
  const Shape& shape = node.type.shape;
  const KernelOperand& x = b.operand(operand_at(b, 0));
  const int indexed = x.type.shape.index(node.as<ops::Gather>().axis);
  Layout from = x.layout;
  Layout indices = b.operand(operand_at(b, 1)).layout;
  from.strides[indexed] = 0;
  if (node.is<ops::Gather>()) {
    const int added = b.shape(node.operands[1]).rank;
    for (int i = indexed; i < max_rank; ++i)
      from.strides[i] = i < indexed + added || i >= shape.rank ? 0 : x.layout.strides[i - added + 1];
    indices = broadcast_layout(indices, added, indexed + added);
  }
  const Layout out = b.operand(result_of(b)).layout;
  const Nest nest(shape, memory_order(out, shape.rank), {out, from, indices});
  const bool one_index = !nest.runs.empty() && indices.strides[nest.inner().axis] == 0;
  emit_elements(b, "gather", nest, one_index ? width_for(nest.inner().extent) : 1,
                [&](const Position& at, int axis, int width) {
                  std::string position;
                  const std::string index = Lanes(b, shape.rank, at).read(operand_at(b, 1), indices);
                  b.code.add("if ($0) {", {resolve(b, index, x.type.shape[indexed], position)});
                  Lanes lanes(b, shape.rank, at, axis, width);
                  lanes.write(result_of(b),
                              lanes.read(operand_at(b, 0), from, {position, x.layout.strides[indexed]}));
                  lanes.finish();
                  b.code.add("} else {\n$0\n}", {b.fault()});
                });
}

/// Iota, shape_of and extent_from.
SINTER_COLD inline void emit_count(Builder& b) {
  const Node& node = b.leader();
  const Shape& shape = node.type.shape;
  emit_elements(b, "count", Nest(shape, all_axes(shape.rank), {}), 1,
                [&](const Position& at, int /*axis*/, int /*width*/) {
                  Lanes lanes(b, shape.rank, at);
                  lanes.write(result_of(b), node.is<ops::Iota>()   ? "e"
                                            : node.is<ops::Size>() ? b.wide_number(node.as<ops::Size>().value)
                                                                   : lanes.read(operand_at(b, 0), {}));
                });
}

/// Each thread owns some of the result and goes through the updates in order, so that repeated indices give
/// what they give on the CPU.
SINTER_COLD inline void emit_scatter(Builder& b) {
  Code& code = b.code;
  const Node& node = b.leader();
  const Shape& shape = node.type.shape;
  const Layout out = b.operand(result_of(b)).layout;
  const Nest whole(shape, memory_order(out, shape.rank), {out, b.operand(operand_at(b, 0)).layout});
  emit_elements(b, "copy", whole, width_for(whole.inner().extent),
                [&](const Position& at, int axis, int width) {
                  Lanes lanes(b, shape.rank, at, axis, width);
                  lanes.write(result_of(b), lanes.read(operand_at(b, 0)));
                  lanes.finish();
                });

  const KernelOperand& indices = b.operand(operand_at(b, 1));
  const KernelOperand& updates = b.operand(operand_at(b, 2));
  const int lead = indices.type.shape.rank - 1;
  const auto depth = static_cast<int>(indices.type.shape[-1]);
  const Nest list(indices.type.shape, all_axes(lead), {indices.layout, updates.layout});
  const int owners = depth == 0 ? 1 : power_of_two(nominal(list.size()), 1, 32);
  const Layout source = ops::detail::without_axes(updates.layout, 0, lead);
  const Layout target = ops::detail::without_axes(out, 0, depth);
  const Nest block(shape.range(depth, shape.rank), all_axes(shape.rank - depth), {source, target});
  const int threads = b.limits.threads;
  code.add("const idx e = GROUP * $0 + THREAD, size = $1;\nif (e >= size * $2) return;",
           {threads, b.number(block.size()), owners});
  Position within;
  b.unflatten("MOD(e, size)", block, within);
  code.add("for (idx update = 0; update < $0; ++update) {", {b.number(list.size())});
  Position which;
  b.unflatten("update", list, which);
  Position to;
  std::string owner = "0";
  for (int axis = 0; axis < depth; ++axis) {
    const std::string index =
        Lanes(b, lead, which)
            .read(operand_at(b, 1), indices.layout, {std::to_string(axis), indices.layout.strides[lead]});
    code.add("if (!($0)) {\n$1\nreturn;\n}", {resolve(b, index, shape[axis], to[axis]), b.fault()});
    owner += " + " + to[axis];
  }
  code.add("if (MOD($0, $1) != DIV(e, size)) continue;", {owner, owners});
  std::string value =
      Lanes(b, lead, which)
          .read(operand_at(b, 2), updates.layout, {fill("($0)", {b.offset(source, within)}), 1});
  const std::string element =
      fill("$0[$1 + $2]", {b.pointer(result_of(b)), b.offset(out, to), b.offset(target, within)});
  constexpr Speller merges[] = {nullptr, spell<ops::Add>, spell<ops::Mul>, spell<ops::Max>, spell<ops::Min>};
  if (const Speller merge = merges[static_cast<int>(node.as<ops::Scatter>().mode)])
    value = apply(merge, code, node.type.element, element, value);
  code.add("$0 = $1;\n}", {element, value});
  b.finish("scatter", threads, [size = b.quantity(block.size()), owners, threads](Parameters values) {
    return Grid{ceil_div(size(values) * owners, threads)};
  });
}

/// The lines of an operand along one axis, with a team for each.
class Lines {
 public:
  SINTER_COLD Lines(Builder& builder, int axis) : b_(builder), axis_(axis) {
    const KernelOperand& x = b_.operand(operand_at(b_, 0));
    const Shape& shape = x.type.shape;
    const Nest lines(shape.with(axis, 1), memory_order(x.layout, shape.rank),
                     {x.layout, b_.operand(result_of(b_)).layout});
    const int threads = b_.limits.threads;
    const bool adjacent = x.layout.strides[axis] == 1 || lines.size() == 1;
    const int most = adjacent ? threads : threads / static_cast<int>(smaller(threads, 32));
    team = {threads,
            is_dynamic(shape[axis]) ? std::min(most, 64) : power_of_two(ceil_div(shape[axis], 8), 1, most),
            adjacent};
    count_ = b_.quantity(lines.size());
    team.declare(b_);
    b_.code.add("const idx length = $0, wanted = GROUP * $1 + team, line = MIN(wanted, $2 - 1);",
                {b_.number(shape[axis]), team.count(), b_.number(lines.size())});
    b_.unflatten("line", lines, at_);
  }

  Team team;

  std::string read(const std::string& index) { return lanes(index).read(operand_at(b_, 0)); }
  void write(const std::string& index, const std::string& value) { lanes(index).write(result_of(b_), value); }

  void finish(const char* name) {
    b_.finish(name, team.threads, [count = count_, each = team.count()](Parameters values) {
      return Grid{ceil_div(count(values), each)};
    });
  }

 private:
  Lanes lanes(const std::string& index) {
    at_[axis_] = index;
    return {b_, b_.leader().type.shape.rank, at_};
  }

  Builder& b_;
  int axis_;
  Quantity count_;
  Position at_;
};

/// Each thread sums a stretch, and then goes through it again from the total of those before it.
SINTER_COLD inline void emit_cumsum(Builder& b) {
  Code& code = b.code;
  const Element element = b.leader().type.element;
  Lines lines(b, b.leader().type.shape.index(b.leader().as<ops::CumSum>().axis));
  const auto add = [&](const std::string& value) {
    code.add("total = $0;", {apply(spell<ops::Add>, code, element, "total", value)});
  };
  const std::string totals = b.local(element, lines.team.threads);
  code.add(
      R"(const idx share = CEIL_DIV(length, lanes), first = lane * share, end = MIN(first + share, length);
              $0 total = 0;
              for (idx e = first; e < end && lane + 1 < lanes; ++e) {)",
      {value_type(element)});
  add(lines.read("e"));
  code.add("}\n$0[THREAD] = total;\nBARRIER;\ntotal = 0;\nfor (int l = 0; l < lane; ++l) {", {totals});
  add(fill("$0[THREAD + (l - lane) * $1]", {totals, lines.team.step()}));
  code.add("}\nfor (idx e = first; e < end && wanted == line; ++e) {");
  add(lines.read("e"));
  lines.write("e", "total");
  code.add("}");
  lines.finish("cumsum");
}

/// Each round finds the best of the elements that are worse than the last one found.
SINTER_COLD inline void emit_top_indices(Builder& b) {
  Code& code = b.code;
  const auto op = b.leader().as<ops::TopIndices>();
  Lines lines(b, b.leader().type.shape.rank - 1);
  const auto precedes = [&](const std::string& i, const std::string& j) {
    std::string x = lines.read(fill("(idx)($0 < 0 ? 0 : $0)", {i}));
    std::string y = lines.read(fill("(idx)($0 < 0 ? 0 : $0)", {j}));
    if (op.largest == 0) std::swap(x, y);
    constexpr const char* above = "($0 > $1 || ($0 != $0 && $1 == $1))";
    return code.let("bool", "$0 || (!$1 && $2 < $3)", {fill(above, {x, y}), fill(above, {y, x}), i, j});
  };
  // -1 stands for none.
  const Fold better = [&](const std::string& i, const std::string& j) {
    return code.let("i64", "$1 < 0 || ($0 >= 0 && $2) ? $0 : $1", {i, j, precedes(i, j)});
  };
  code.add(R"(i64 last = -1;
              for (idx place = 0; place < $0; ++place) {
              i64 best[1] = {-1};
              for (idx e = lane; e < length; e += lanes) {)",
           {op.k});
  const std::string candidate = code.let("i64", "last < 0 || $0 ? e : -1", {precedes("last", "e")});
  code.add("best[0] = $0;\n}", {better("best[0]", candidate)});
  lines.team.reduce(b, Element::i64, "best", 1, better);
  code.add("last = best[0];\nif (wanted == line && lane == 0) {");
  lines.write("place", "last");
  code.add("}\n}");
  lines.finish("top_indices");
}

}  // namespace detail

constexpr bool is_built_in_index(const Node& node) {
  return node.is<ops::Gather>() || node.is<ops::GatherElements>() || node.is<ops::Scatter>() ||
         node.is<ops::CumSum>() || node.is<ops::TopIndices>() || node.is<ops::Iota>() ||
         node.is<ops::Size>() || node.is<ops::ReadExtent>();
}

SINTER_COLD inline void emit_index(Builder& b) {
  const Node& node = b.leader();
  if (!is_built_in_index(node)) throw Error(fill("sinter: the op $0 has no GPU kernel", {node.op->name}));
  if (node.is<ops::Gather>() || node.is<ops::GatherElements>()) return detail::emit_gather(b);
  if (node.is<ops::Scatter>()) return detail::emit_scatter(b);
  if (node.is<ops::CumSum>()) return detail::emit_cumsum(b);
  node.is<ops::TopIndices>() ? detail::emit_top_indices(b) : detail::emit_count(b);
}

}  // namespace sinter::gpu
