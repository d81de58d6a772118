#pragma once

// Ops that reshape, reorder, cut, join or make tensors.

#include <cmath>
#include <numeric>

#include "import/ops/emit.hpp"
#include "import/problems.hpp"

namespace sinter::tool::translators {

/// As Call::list, but the elements may be dynamic.
inline Extents extent_list(const Call& node, std::string_view name, std::size_t input) {
  if (!node.has(name)) return extents_of(node.optional(input));
  const Extents& numbers = node.attribute(name).integers;
  return extents_of(node.terms().constant(Tensor({Element::i64, {std::ssize(numbers)}}, numbers.data())));
}

inline Extent divide_up(TermList& terms, Extent a, Extent b) {
  return b == 1 ? a : compute(terms, compute(terms, a, Arithmetic::add, b - 1), Arithmetic::divide, b);
}

inline Results shape_of(const Call& node) {
  const Shape shape = node[0].shape();
  const auto clamped = [&](const char* name, Extent fallback) {
    const Extents& given = node.attribute(name).integers;  // Any number is valid, however large.
    const Extent axis = given.size() == 1 ? given[0] : node.integer(name, fallback);
    return std::clamp<Extent>(axis < 0 ? axis + shape.rank : axis, 0, shape.rank);
  };
  const Extent first = clamped("start", 0);
  const Extent count = larger(clamped("end", shape.rank) - first, 0);
  return tensor_of(node.terms(), {Element::i64, {count}},
                   {shape.begin() + first, shape.begin() + first + count});
}

inline Results size_of(const Call& node) {
  return size_term(node.terms(), product(node.terms(), node[0].shape()));
}

inline Results constant_of_shape(const Call& node) {
  const Term value = node.has("value") ? node.terms().stored(node.tensor("value"), Origin::architecture)
                                       : scalar_of(node.terms(), Element::f32, 0);
  return broadcast(reshape(value, {}), shape_from(extents_of(node[0])));
}

inline Extent range_length(Term span, Term delta) {
  const double step = delta.value().at(0);
  if (!span->extents.empty() && step != 0 && std::abs(step) < 0x1p24 && step == std::floor(step)) {
    TermList& terms = *span->list;
    const Extent distance = compute(terms, span->extents[0], Arithmetic::multiply, step < 0 ? -1 : 1);
    return divide_up(terms, distance, static_cast<Extent>(std::abs(step)));
  }
  const double count = std::ceil(span.value().at(0) / step);
  require(std::isfinite(count) && count < 0x1p40, "the range has no end");
  return static_cast<Extent>(std::max(count, 0.0));
}

inline Results range(const Call& node) {
  const Term start = reshape(node[0], {});
  const Term delta = reshape(node[2], {});
  Term y = cast(counting(node.terms(), range_length(reshape(node[1], {}) - start, delta)), start.element());
  if (!delta.is_all(1)) y = y * delta;
  return start.is_all(0) ? y : y + start;
}

inline Results reshape_to(const Call& node) {
  require(node.has("shape") || node.optional(1), "the shape is missing");
  const Extents wanted = extent_list(node, "shape", 1);
  Extents numbers = wanted;
  std::ranges::replace_if(numbers, is_dynamic, 1);
  Shape shape = per_axis_list(numbers);
  std::ranges::copy(wanted, shape.dims);
  for (int axis = 0; axis < shape.rank && !node.flag("allowzero"); ++axis)
    if (shape[axis] == 0) shape[axis] = node[0].extent(axis);
  const Term result = reshape(node[0], shape);
  if (!node[0].shape().is_static() && result.shape().is_static())
    node.terms().warnings.push_back(describe(node.node()) + " makes " + to_string(result.type()) + " of " +
                                    node.terms().describe(node[0].type()) +
                                    ", so the model runs at that size only; the exporter may have fixed it");
  return result;
}

/// [before the axis, from the axis on]. The axis may be one past the last.
inline Term as_matrix(Term x, Extent axis) {
  const int cut = axis == x.rank() ? x.rank() : x.axis(axis);
  return reshape(
      x, {product(*x->list, x.shape().range(0, cut)), product(*x->list, x.shape().range(cut, x.rank()))});
}

inline Results flatten(const Call& node) { return as_matrix(node[0], node.integer("axis", 1)); }

inline Results squeeze_axes(const Call& node) {
  Shape axes = per_axis_list(node.list("axes", 1));
  for (int axis = 0; axis < node[0].rank() && !node.has("axes") && !node.optional(1); ++axis)
    if (fixed(node[0].extent(axis)) == 1) axes.push(axis);
  return squeeze(node[0], axes);
}

inline Results unsqueeze_axes(const Call& node) {
  return unsqueeze(node[0], per_axis_list(node.list("axes", 1)));
}

inline Results permute(const Call& node) {
  Shape order = per_axis_list(node.attribute("perm").integers);
  while (!node.has("perm") && order.rank < node[0].rank()) order.push(node[0].rank() - 1 - order.rank);
  require(order.rank == node[0].rank(), "perm must name every axis of " + to_string(node[0].type()));
  return transpose(node[0], order);
}

inline Results expand(const Call& node) { return broadcast(node[0], shape_from(extents_of(node[1]))); }

inline Results tile(const Call& node) {
  Term x = node[0];
  Shape counts = shape_from(extents_of(node[1]));
  for (int axis = 0; axis < counts.rank && counts.rank == x.rank(); ++axis)
    if (is_dynamic(counts[axis]) && x.extent(axis) == 1)
      x = broadcast(x, x.shape().with(axis, std::exchange(counts[axis], 1)));
  for (const Extent count : counts) fixed(count);
  return counts == Shape::filled(x.rank(), 1) ? x : emit(ops::Tile{counts}, function("tile", counts), {x});
}

/// The axes that a list names, or else the first `count`.
inline Extents axes_or_first(Extents axes, std::size_t count) {
  require(std::max(axes.size(), count) <= max_rank, "a list has more than 8 axes");
  if (!axes.empty()) return axes;
  axes.resize(count);
  std::iota(axes.begin(), axes.end(), 0);
  return axes;
}

/// The library does not clamp the ends of a dynamic slice, so that extents stay simple: one out of range is
/// an error at run time. Only `[:n]` and `[-n:]`, which are written to mean "at most n", are clamped here.
inline Term dynamic_slice(Term x, Extent axis, Extent start, Extent stop, Extent step) {
  constexpr Extent endless = std::numeric_limits<std::int32_t>::max();
  TermList& terms = *x->list;
  const Extent extent = x.extent(axis);
  const Extent reach = is_dynamic(extent) ? endless : extent;
  if (!is_dynamic(start) && start <= -reach) start = 0;
  if (!is_dynamic(start) && start >= reach && step < 0) start = -1;
  const bool runs_out =
      step > 0 ? stop >= reach : stop < -reach + (is_dynamic(extent) ? 1 : 0) || stop == to_end;
  if (!is_dynamic(stop) && runs_out) stop = to_end;
  if (step > 0 && !any_dynamic({start, stop})) {
    if (start == 0 && stop > 1 && stop != to_end && !surely_at_least(terms, extent, stop))
      stop = compute(terms, extent, Arithmetic::minimum, stop);
    if (stop == to_end && start < -1 && !surely_at_least(terms, extent, -start))
      start = compute(terms, compute(terms, extent, Arithmetic::add, start), Arithmetic::maximum, 0);
  }
  // The library counts any negated extent from the end, but to ONNX one that is 0 is the start.
  for (Extent* end : {&start, &stop}) {
    if (!is_dynamic(*end) || *end > 0 || surely_at_least(terms, -*end, 1)) continue;
    const Extent back = compute(terms, 0, Arithmetic::subtract, *end);
    const Extent wraps = compute(terms, compute(terms, back, Arithmetic::maximum, 0), Arithmetic::minimum, 1);
    *end = compute(terms, compute(terms, extent, Arithmetic::multiply, wraps), Arithmetic::add, *end);
  }
  for (const Extent end : {start, stop})
    require(is_dynamic(end) || end == to_end || (end > -endless && end < endless),
            "the slice is out of range");
  return slice(x, axis, start, stop, std::clamp(step, -endless, endless));
}

inline Results slice_axes(const Call& node) {
  const Extents starts = extent_list(node, "starts", 1);
  const Extents ends = extent_list(node, "ends", 2);
  const Extents axes = axes_or_first(node.list("axes", 3), starts.size());
  const Extents steps = node.optional(4) ? integers_of(node[4]) : Extents(starts.size(), 1);
  require(ends.size() == starts.size() && axes.size() == starts.size() && steps.size() == starts.size(),
          "starts, ends, axes and steps differ in length");
  Term x = node[0];
  for (std::size_t i = 0; i < starts.size(); ++i) {
    if (any_dynamic({x.extent(axes[i]), starts[i], ends[i]})) {
      x = dynamic_slice(x, axes[i], starts[i], ends[i], steps[i]);
      continue;
    }
    // Going backwards, ONNX clamps a start before the first element onto it, where Python finds nothing.
    // The largest end means "all the way" in either direction, as it does to ONNX Runtime.
    const Extent extent = x.extent(axes[i]);
    const Extent stop = steps[i] < 0 && ends[i] == to_end ? to_end : smaller(ends[i], extent);
    x = slice(x, axes[i], larger(starts[i], -extent), stop, std::clamp(steps[i], -extent - 1, extent + 1));
  }
  return x;
}

inline Results split(const Call& node) {
  const Extent axis = node.integer("axis", 0);
  const Extent extent = node[0].extent(axis);
  const auto count = static_cast<Extent>(node.outputs());
  TermList& terms = node.terms();
  Extents sizes = extent_list(node, "split", 1);
  for (Extent left = extent; !node.has("split") && !node.optional(1) && std::ssize(sizes) < count;
       left = compute(terms, left, Arithmetic::subtract, sizes.back())) {
    // Before opset 18 the pieces are equal; since then the last may be shorter.
    const Extent each = is_dynamic(extent) && !node.has("num_outputs")
                            ? compute(terms, extent, Arithmetic::divide, count)
                            : divide_up(terms, extent, count);
    const bool takes_rest =
        is_dynamic(extent) ? node.has("num_outputs") && std::ssize(sizes) + 1 == count : left < each;
    sizes.push_back(takes_rest ? left : each);
  }
  require(std::ssize(sizes) <= count, "the number of outputs is wrong");
  const auto shown_extent = [](Extent size) { return is_dynamic(size) ? "?" : spell(size); };
  std::vector<std::string> texts;
  std::ranges::transform(sizes, std::back_inserter(texts), shown_extent);
  const std::string shown = "the sizes [" + join(texts) + "]";
  Terms pieces;
  Extent start = 0;
  for (const Extent size : sizes) {
    const bool in_range = is_dynamic(size) || (size >= 0 && size <= std::numeric_limits<std::int32_t>::max());
    const Extent stop = in_range ? compute(terms, start, Arithmetic::add, size) : 0;
    if (!in_range || (!any_dynamic({stop, extent}) && stop > extent))
      throw Error(shown + " do not fit " + shown_extent(extent));
    pieces.push_back(slice(node[0], axis, std::exchange(start, stop), stop));
  }
  require(terms.algebra().agree(start, extent), shown + " do not add up to " + shown_extent(extent));
  require(std::ssize(sizes) == count && node.integer("num_outputs", count) == count,
          "the number of outputs is wrong");
  return pieces;
}

inline Results concatenate(const Call& node) { return concat(node.all(), node.integer("axis")); }

inline Results pad_axes(const Call& node) {
  Term x = node[0];
  const Extents pads = node.list("pads", 1);
  const Extents axes = axes_or_first(integers_of(node.optional(3)), static_cast<std::size_t>(x.rank()));
  require(pads.size() == 2 * axes.size(), "expected two pads for each axis");
  const std::string name = node.text("mode", "constant");
  const auto mode = enumerator<PadMode>(name, "constant edge reflect wrap");
  const bool has_fill = node.optional(2) && node[2].size() > 0;
  const Term fill = has_fill ? reshape(node[2], {}) : number(x, node.real("value", 0));
  for (std::size_t i = 0; i < axes.size(); ++i) {
    const Shape sides = per_axis_list({pads[i]}) + per_axis_list({pads[i + axes.size()]});
    if (sides == Shape{0, 0}) continue;
    x = mode == PadMode::constant
            ? pad(x, axes[i], sides[0], sides[1], fill)
            : respelled(emit(ops::Pad{axes[i], sides[0], sides[1], mode}, "", {x, number(x, 0)}),
                        call_of(function("pad", axes[i], sides, "sn::PadMode::" + name), {x}));
  }
  return x;
}

inline Extent block_size(const Call& node) {
  const Extent block = node.integer("blocksize");
  require(block > 0 && block <= 1024 && node[0].rank() == 4,
          "expected four axes and a blocksize of 1 to 1024");
  return block;
}

inline Results depth_to_space(const Call& node) {
  const bool crd = node.text("mode", "DCR") == "CRD";
  return emit(ops::DepthToSpace{block_size(node), crd ? BlockOrder::crd : BlockOrder::dcr},
              function("depth_to_space", block_size(node), crd ? "sn::BlockOrder::crd" : ""), {node[0]});
}

inline Results space_to_depth(const Call& node) {
  const Extent block = block_size(node);
  const Shape in = node[0].shape();
  const Extent rows = compute(node.terms(), in[2], Arithmetic::divide, block);
  const Extent columns = compute(node.terms(), in[3], Arithmetic::divide, block);
  const Term blocks = reshape(node[0], {in[0], in[1], rows, block, columns, block});
  const Shape order = node.text("mode", "DCR") == "CRD" ? Shape{0, 1, 3, 5, 2, 4} : Shape{0, 3, 5, 1, 2, 4};
  return reshape(transpose(blocks, order),
                 {in[0], product(node.terms(), {in[1], block, block}), rows, columns});
}

inline constexpr Operator view_operators[] = {
    {"Concat", concatenate, "axis"},
    {"ConstantOfShape", constant_of_shape, "value"},
    {"DepthToSpace", depth_to_space, "blocksize mode=DCR|CRD"},
    {"Expand", expand},
    {"Flatten", flatten, "axis"},
    {"Pad", pad_axes, "mode=constant|edge|reflect|wrap pads value"},
    {"Range", range, "stash_type"},
    {"Reshape", reshape_to, "allowzero shape"},
    {"Shape", shape_of, "start end"},
    {"Size", size_of},
    {"Slice", slice_axes, "starts ends axes"},
    {"SpaceToDepth", space_to_depth, "blocksize mode=DCR|CRD"},
    {"Split", split, "axis split num_outputs"},
    {"Squeeze", squeeze_axes, "axes"},
    {"Tile", tile},
    {"Transpose", permute, "perm"},
    {"Unsqueeze", unsqueeze_axes, "axes"},
};

}  // namespace sinter::tool::translators
