#pragma once

// Maps and copies: one pass in the order of the first result, through local memory where an operand is
// transposed.

#include <sinter/backend/gpu/lanes.hpp>

namespace sinter::gpu {

/// Writes the work of the lanes that start at a position and lie along an axis.
using ElementCode = std::function<void(const Position&, int axis, int width)>;

/// A function that visits each element of a nest once.
SINTER_COLD inline void emit_elements(Builder& b, const char* name, const Nest& nest, int width,
                                      const ElementCode& visit) {
  const int threads = b.limits.threads;
  // Four turns for each thread keep more loads in flight, once there is work enough for all.
  const auto rule = [size = b.quantity(nest.size()), width, threads,
                     full = b.limits.full()](Parameters values) {
    const Extent items = size(values) / width;
    const Extent share = items >= 16 * full * threads ? 4 * Extent{threads} : threads;
    return Grid{ceil_div(items, share), {share}};
  };
  const std::string items = b.code.let("idx", "DIV($0, $1)", {b.number(nest.size()), width});
  if (!is_dynamic(nest.size()) && rule({}).choices[0] == threads) {
    b.code.add("const idx e = GROUP * $0 + THREAD;\nif (e < $1) {", {threads, items});
  } else {
    const std::string end = b.code.let("idx", "MIN((GROUP + 1) * $0, $1)", {b.choice(0), items});
    b.open_strided_loop(fill("GROUP * $0 + THREAD", {b.choice(0)}), end, threads);
  }
  Position at;
  b.unflatten(fill("e * $0", {width}), nest, at);
  visit(at, nest.inner().axis, width);
  b.code.add("}");
  b.finish(name, threads, rule);
}

namespace detail {

/// Writes a map's results. It is given the names of the operands that have been read for it, by their index.
using MapCode = std::function<void(Lanes&, const std::vector<std::string>& staged)>;

inline constexpr int transpose_side = 32;

/// Square tiles of the innermost run and `across`. The `staged` operands are read along the latter.
SINTER_COLD inline void emit_transposing(Builder& b, int rank, Nest outer, std::size_t across,
                                         const std::vector<int>& staged, const MapCode& compute) {
  Code& code = b.code;
  constexpr int side = transpose_side;
  const int threads = b.limits.threads;
  const Run x = outer.inner();
  const Run y = outer.runs[across];
  outer.runs.pop_back();
  outer.runs.erase(outer.runs.begin() + static_cast<std::ptrdiff_t>(across));
  code.add(R"(const idx width = $0, height = $1, across = CEIL_DIV(width, $2), down = CEIL_DIV(height, $2);
              const idx x0 = MOD(GROUP, across) * $2, y0 = MOD(DIV(GROUP, across), down) * $2;)",
           {b.number(x.extent), b.number(y.extent), side});
  Position at;
  b.unflatten("DIV(GROUP, across * down)", outer, at);
  at[x.axis] = "(x0 + x)";
  at[y.axis] = "(y0 + y)";
  const auto open = [&](const char* fast, const char* slow) {
    code.add(R"(UNROLL4 for (int turn = 0; turn < $0; ++turn) {
                const int $1 = (int)MOD(THREAD + turn * $3, $4), $2 = (int)DIV(THREAD + turn * $3, $4);
                if (x0 + x < width && y0 + y < height) {)",
             {side * side / threads, fast, slow, threads, side});
  };

  std::vector<std::string> names(b.kernel.operands().size());
  open("y", "x");
  for (const int operand : staged) {
    // The odd pitch puts a column's elements in different banks.
    const Element element = b.operand(operand).type.element;
    const std::string slot = fill("$0[x * $1 + y]", {b.local(element, Extent{side} * (side + 1)), side + 1});
    code.add("$0 = $1;", {slot, Lanes(b, rank, at).read(operand)});
    names[static_cast<std::size_t>(operand)] = fill("(($0)$1)", {value_type(element), slot});
  }
  code.add("}\n}\nBARRIER;");
  open("x", "y");
  Lanes lanes(b, rank, at);
  compute(lanes, names);
  code.add("}\n}");
  b.finish("transpose", threads,
           [planes = b.quantity(outer.size()), width = b.quantity(x.extent),
            height = b.quantity(y.extent)](Parameters values) {
             return Grid{planes(values) * ceil_div(width(values), side) * ceil_div(height(values), side)};
           });
}

SINTER_COLD inline void emit_pointwise(Builder& b, const Shape& shape, const std::vector<Layout>& layouts,
                                       const MapCode& compute) {
  const Nest nest(shape, memory_order(layouts[0], shape.rank), layouts);
  constexpr Extent worthwhile = 8;
  for (std::size_t run = 0; run + 1 < nest.runs.size() && nominal(nest.inner().extent) >= worthwhile; ++run) {
    std::vector<int> staged;
    Extent bytes = 0;
    for (int i = 0; i < std::ssize(b.kernel.operands()) && !b.operand(i).written; ++i) {
      const Layout layout = b.layout(i, shape.rank);
      if (layout.strides[nest.runs[run].axis] != 1 || layout.strides[nest.inner().axis] == 0) continue;
      bytes += Extent{transpose_side} * (transpose_side + 1) * size_of(b.operand(i).type.element);
      if (bytes <= b.limits.local_bytes) staged.push_back(i);
    }
    if (!staged.empty() && nominal(nest.runs[run].extent) >= worthwhile)
      return emit_transposing(b, shape.rank, nest, run, staged, compute);
  }
  const std::vector<std::string> none(b.kernel.operands().size());
  emit_elements(b, name_of(b.kernel.kind()), nest, width_for(nest.inner().extent),
                [&](const Position& at, int axis, int width) {
                  Lanes lanes(b, shape.rank, at, axis, width);
                  compute(lanes, none);
                  lanes.finish();
                });
}

}  // namespace detail

SINTER_COLD inline void emit_map(Builder& b) {
  const Shape& shape = b.leader().type.shape;
  const std::span<const NodeId> members = b.kernel.members();
  b.arrange_around(members, memory_order(b.layouts_around(members, shape.rank)[0], shape.rank));
  detail::emit_pointwise(b, shape, b.layouts_around(members, shape.rank),
                         [&](Lanes& lanes, const std::vector<std::string>& staged) {
                           for (std::size_t i = 0; i < staged.size(); ++i)
                             if (!staged[i].empty())
                               lanes.known.emplace_back(b.kernel.operands()[i].value, staged[i]);
                           lanes.store(members);
                         });
}

SINTER_COLD inline void emit_copy(Builder& b) {
  detail::emit_pointwise(b, b.operand(0).type.shape, {b.operand(1).layout, b.operand(0).layout},
                         [](Lanes& lanes, const std::vector<std::string>& staged) {
                           lanes.write(1, staged[0].empty() ? lanes.read(0) : staged[0]);
                         });
}

}  // namespace sinter::gpu
