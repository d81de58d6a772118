#pragma once

// Convolution and pooling.

#include "import/ops/emit.hpp"

namespace sinter::tool::translators {

inline std::int32_t narrow(Extent value) {
  constexpr Extent largest = ops::Sweep::longest;
  require(value >= -largest && value <= largest, "the option " + spell(value) + " is out of range");
  return static_cast<std::int32_t>(value);
}

inline int spatial_axes(const Call& node) {
  const int axes = node[0].rank() - 2;
  require(axes >= 1 && axes <= max_spatial_axes,
          "expected 1 to 3 spatial axes, not " + to_string(node[0].type()));
  return axes;
}

/// Part `nth` of an attribute that has `parts` values for each spatial axis.
inline PerAxis<> spatial(const Call& node, const char* name, Extent fallback, int nth = 0, int parts = 1) {
  const int axes = spatial_axes(node);
  const Extents& given = node.attribute(name).integers;
  require(given.empty() || std::ssize(given) == Extent{parts} * axes, quote(name) + " has the wrong length");
  PerAxis<> values;
  for (int axis = 0; axis < axes; ++axis)
    values.values[axis] = narrow(given.empty() ? fallback : given.begin()[(nth * axes) + axis]);
  return values;
}

inline bool differs_from(const PerAxis<>& values, std::int32_t usual) {
  return std::count(values.values, values.values + values.count(), usual) != values.count();
}

/// What the options of all windows have in common.
template <class Geometry>
Geometry geometry_of(const Call& node) {
  Geometry window;
  window.stride = spatial(node, "strides", 1);
  window.dilation = spatial(node, "dilations", 1);
  const std::string padding = node.text("auto_pad", "NOTSET");
  if (padding == "SAME_UPPER") window.pad = same;
  if (padding == "SAME_LOWER") window.pad = same_lower;
  if (padding == "NOTSET") {
    window.pad = spatial(node, "pads", 0, 0, 2);
    window.pad_end = spatial(node, "pads", 0, 1, 2);
  }
  return window;
}

template <class Geometry>
Options& add_geometry(Options& options, const Geometry& window) {
  options.add(differs_from(window.stride, 1), "stride", window.stride);
  options.add(window.pad[0] >= same_lower, "pad", window.pad[0] == same ? "sn::same" : "sn::same_lower");
  options.add(window.pad[0] < same_lower && differs_from(window.pad, 0), "pad", window.pad);
  options.add(!window.pad_end.empty() && window.pad_end != window.pad, "pad_end", window.pad_end);
  return options.add(differs_from(window.dilation, 1), "dilation", window.dilation);
}

/// The input, the filter and any bias.
inline Terms conv_operands(const Call& node) {
  const Shape filter = node[1].shape();
  require(filter.rank == node[0].rank(), "the filter's rank is not the input's");
  require(!node.has("kernel_shape") ||
              per_axis_list(node.attribute("kernel_shape").integers) == filter.range(2, filter.rank),
          "kernel_shape is not the shape of the filter " + to_string(filter));
  return present({node[0], node[1], node.optional(2)});
}

inline Results conv(const Call& node) {
  auto window = geometry_of<Window>(node);
  window.groups = narrow(node.integer("group", 1));
  Options options("Window");
  add_geometry(options, window).add(window.groups != 1, "groups", spell(window.groups));
  return emit(ops::Convolution{window}, function("conv", options.spelled()), conv_operands(node));
}

/// Sets the padding that gives the node's `output_shape`.
inline void pad_to_output_shape(const Call& node, TransposedWindow& window) {
  const int axes = spatial_axes(node);
  const Extents& wanted =
      node.attribute("output_shape").integers;  // May begin with the batch and the channels.
  require(std::ssize(wanted) >= axes, "'output_shape' has the wrong length");
  const bool upper = node.text("auto_pad", "NOTSET") == "SAME_UPPER";
  window.pad = window.pad_end = {};
  for (int axis = 0; axis < axes; ++axis) {
    const Extent inputs = narrow(fixed(node[0].extent(2 + axis)));
    const Extent taps = narrow(fixed(node[1].extent(2 + axis)));
    const Extent full = (window.stride[axis] * (inputs - 1)) + window.output_pad[axis] +
                        ((taps - 1) * window.dilation[axis]) + 1;
    const std::int32_t total = narrow(full - narrow(wanted.end()[axis - axes]));
    const std::int32_t before = upper ? total / 2 : total - (total / 2);
    window.pad.values[axis] = total < 0 ? 0 : before;  // A longer output grows at its end.
    window.pad_end.values[axis] = total - window.pad.values[axis];
  }
}

inline Results conv_transpose(const Call& node) {
  auto window = geometry_of<TransposedWindow>(node);
  window.groups = narrow(node.integer("group", 1));
  window.output_pad = spatial(node, "output_padding", 0);
  if (node.has("output_shape")) pad_to_output_shape(node, window);
  Options options("TransposedWindow");
  add_geometry(options, window).add(window.groups != 1, "groups", spell(window.groups));
  options.add(differs_from(window.output_pad, 0), "output_pad", window.output_pad);
  return emit(ops::TransposedConvolution{window}, function("conv_transpose", options.spelled()),
              conv_operands(node));
}

inline Pooling pooling_of(const Call& node) {
  require(node.has("kernel_shape"), "the attribute 'kernel_shape' is missing");
  auto window = geometry_of<Pooling>(node);
  window.size = spatial(node, "kernel_shape", 1);
  window.ceil_mode = node.flag("ceil_mode") ? 1 : 0;
  window.count_include_pad = node.flag("count_include_pad") ? 1 : 0;
  return window;
}

inline std::string spell_pooling(const Pooling& window) {
  Options options("Pooling");
  return add_geometry(options.add(true, "size", window.size), window)
      .add(window.ceil_mode != 0, "ceil_mode", "true")
      .add(window.count_include_pad != 0, "count_include_pad", "true")
      .spelled();
}

inline Term average_pool_of(Term x, const Pooling& window) {
  return emit(ops::AveragePooling{window}, function("average_pool", spell_pooling(window)), {x});
}

inline Results average_pool(const Call& node) { return average_pool_of(node[0], pooling_of(node)); }

inline Results max_pool(const Call& node) {
  const Pooling window = pooling_of(node);
  const std::string options = spell_pooling(window);
  const Term y = emit(ops::MaxPooling{window}, function("max_pool", options), {node[0]});
  if (!node.wants(1)) return y;
  const bool by_column = node.flag("storage_order");
  return Terms{
      y, emit(ops::MaxPoolIndices{window, by_column ? StorageOrder::column_major : StorageOrder::row_major},
              function("max_pool_indices", options, by_column ? "sn::StorageOrder::column_major" : ""),
              {node[0]})};
}

template <class Op>
Results global_pool(const Call& node) {
  return emit(Op{}, function(Op::name), {node[0]});
}

#define SINTER_WINDOW_ATTRIBUTES \
  "auto_pad=NOTSET|SAME_UPPER|SAME_LOWER|VALID dilations kernel_shape pads strides "

inline constexpr Operator window_operators[] = {
    {"AveragePool", average_pool, SINTER_WINDOW_ATTRIBUTES "ceil_mode count_include_pad"},
    {"Conv", conv, SINTER_WINDOW_ATTRIBUTES "group"},
    {"ConvTranspose", conv_transpose, SINTER_WINDOW_ATTRIBUTES "group output_padding output_shape"},
    {"GlobalAveragePool", global_pool<ops::GlobalAveragePool>},
    {"GlobalMaxPool", global_pool<ops::GlobalMaxPool>},
    {"MaxPool", max_pool, SINTER_WINDOW_ATTRIBUTES "ceil_mode storage_order"},
};

#undef SINTER_WINDOW_ATTRIBUTES

}  // namespace sinter::tool::translators
