#pragma once

// The library's functions, on terms. Translators are written with these.

#include <algorithm>
#include <cmath>
#include <limits>

#include <sinter/backend/reference/evaluate.hpp>
#include <sinter/nn/nn.hpp>

#include "import/call.hpp"
#include "import/sizes.hpp"
#include "import/spelling.hpp"

namespace sinter::tool {

inline Spelling call_of(const std::string& callee, const Terms& operands, const std::string& more = "") {
  return {callee + "(" + join(std::vector<std::string>(operands.size(), "$")) + more + ")", operands};
}

inline Spelling elementwise(Spelling spelling) {
  spelling.elementwise = true;
  return spelling;
}

template <class Op>
Term emit(const Op& op, const Spelling& spelling) {
  return spelling.operands[0]->list->apply(op_info<Op>, attributes_of(op), spelling.operands, spelling);
}

/// `callee(operands...)`, which applies `op`.
template <class Op>
Term emit(const Op& op, const std::string& callee, const Terms& operands) {
  const Spelling spelling = call_of(callee, operands);
  return emit(op, kind_of<Op> == OpKind::elementwise ? elementwise(spelling) : spelling);
}

/// `callee(operands..., extents...)`, where `op` holds the extents.
template <class Op>
Term emit_sized(TermList& terms, const Op& op, const std::string& callee, const Terms& operands,
                const Shape& extents) {
  return terms.apply(op_info<Op>, attributes_of(op), operands,
                     call_with_sizes(terms, callee, operands, extents));
}

inline bool any_dynamic(const Shape& extents) { return std::ranges::any_of(extents, is_dynamic); }

/// The value of `meaning`, written as one call to a function that composes the same ops.
inline Term respelled(Term meaning, Spelling spelling) {
  return meaning->list->apply(op_info<ops::Label>, {}, {meaning}, std::move(spelling));
}

/// The operands that are not omitted.
inline Terms present(Terms operands) {
  std::erase(operands, Term());
  return operands;
}

/// The fields of an options struct that differ from their defaults, as C++.
class Options {
 public:
  explicit Options(const char* type) : type_(type) {}

  Options& add(bool differs, const char* field, const std::string& value) {
    if (differs) fields_.push_back(std::string(".") + field + " = " + value);
    return *this;
  }

  /// One value if all axes have it, else a list.
  template <class T>
  Options& add(bool differs, const char* field, const PerAxis<T>& values, bool may_shorten = true) {
    std::vector<std::string> parts;
    parts.reserve(max_spatial_axes);
    for (int i = 0; i < values.count(); ++i) parts.push_back(literal(values.values[i]));
    if (may_shorten && std::ranges::count(parts, parts.empty() ? "" : parts[0]) == std::ssize(parts))
      parts.resize(1);
    return add(differs, field, parts.size() == 1 ? parts[0] : "{" + join(parts) + "}");
  }

  static std::string literal(int value) { return spell(value); }
  static std::string literal(float value) {
    const std::string text = spell(value);
    return text.find("::") == std::string::npos ? text + "F" : "static_cast<float>(" + text + ")";
  }

  /// Nothing if all are defaults.
  std::string spelled() const { return fields_.empty() ? "" : "sn::" + type_ + "{" + join(fields_) + "}"; }

 private:
  std::string type_;
  std::vector<std::string> fields_;
};

/// A list of axes, counts or extents.
inline Shape per_axis_list(const Extents& values) {
  constexpr Extent largest = Extent{1} << 40U;
  Extent product = 1;
  Shape list;
  for (const Extent value : values) {
    require(value >= -largest && value <= largest && std::abs(value) <= largest / product,
            "the list [" + spell(values) + "] is out of range");
    product *= larger(std::abs(value), 1);
    list.push(value);
  }
  return list;
}

/// The position of `value` in a list of names between spaces, as an enumerator.
template <class Enum>
Enum enumerator(const std::string& value, const char* names) {
  const std::vector<std::string> all = split_text(names, " ");
  const auto found = std::ranges::find(all, value);
  require(found != all.end(), quote(value) + " is none of " + join(all));
  return static_cast<Enum>(found - all.begin());
}

// Constants.

template <class T>
Term scalar_of(TermList& terms, Element element, T value) {
  if constexpr (std::is_floating_point_v<T>)
    if (is_integer(element) && !(std::abs(value) < 0x1p63))
      throw Error("the op needs the number " + std::to_string(value) + ", which is no " + name_of(element));
  return terms.constant(reference::evaluate(ops::Constant::of(value, element), {}));
}

/// A scalar of the same element type as `beside`.
template <class T>
Term number(Term beside, T value) {
  return scalar_of(*beside->list, beside.element(), value);
}

inline Term counting(TermList& terms, Extent count) {
  if (is_dynamic(count))
    return emit_sized(terms, ops::Iota{count}, function("count_to", Element::i64), {}, {count});
  return terms.apply(op_info<ops::Iota>, attributes_of(ops::Iota{count}), {},
                     {function("arange", Element::i64, count), {}});
}

// Arithmetic.

template <class Op>
Term infix(const Op& op, const std::string& sign, Term a, Term b, Binding binding = Binding::loose) {
  return emit(op, {"$ " + sign + " $", {a, b}, binding, true});
}

inline Term operator+(Term a, Term b) { return infix(ops::Add{}, "+", a, b, Binding::sum); }
inline Term operator-(Term a, Term b) { return infix(ops::Sub{}, "-", a, b, Binding::sum); }
inline Term operator*(Term a, Term b) { return infix(ops::Mul{}, "*", a, b, Binding::product); }
inline Term operator/(Term a, Term b) { return infix(ops::Div{}, "/", a, b, Binding::product); }
inline Term less(Term a, Term b) { return infix(ops::Less{}, "<", a, b); }
inline Term equal(Term a, Term b) { return infix(ops::Equal{}, "==", a, b); }
inline Term both(Term a, Term b) { return infix(ops::And{}, "&&", a, b); }
inline Term minimum(Term a, Term b) { return emit(ops::Min{}, "sn::minimum", {a, b}); }
inline Term maximum(Term a, Term b) { return emit(ops::Max{}, "sn::maximum", {a, b}); }
inline Term where(Term condition, Term a, Term b) {
  return emit(ops::Where{}, "sn::where", {condition, a, b});
}

/// An elementwise function that has its op's name.
template <class Op>
Term map(const Terms& operands) {
  return emit(Op{}, function(Op::name), operands);
}

inline Term scaled(Term x, float factor) { return factor == 1 ? x : x * number(x, factor); }

inline Term cast(Term x, Element to) {
  if (x.element() == to) return x;
  return with_type(to, [&]<class T>(T) { return emit(ops::Cast<T>{}, function("cast", to), {x}); });
}

// Views. Each gives back its operand where it would change nothing.

template <class Op>
Term view_as(Term x, const Shape& shape) {
  if (shape == x.shape()) return x;
  const Term y = any_dynamic(shape) ? emit_sized(*x->list, Op{shape}, function(Op::name), {x}, shape)
                                    : emit(Op{shape}, function(Op::name, shape), {x});
  return y.shape() == x.shape() ? x : y;
}

inline Term reshape(Term x, const Shape& shape) { return view_as<ops::Reshape>(x, shape); }

inline Term transpose(Term x, const Shape& order) {
  return order == all_axes(x.rank()) ? x : emit(ops::Transpose{order}, function("transpose", order), {x});
}

/// Swaps the last two axes.
inline Term transpose(Term x) { return emit(ops::Transpose{}, "sn::transpose", {x}); }

inline Term broadcast(Term x, const Shape& shape) { return view_as<ops::Broadcast>(x, shape); }

inline Term squeeze(Term x, const Shape& axes) {
  return axes.rank == 0 ? x : emit(ops::Squeeze{axes}, function("squeeze", axes), {x});
}

inline Term unsqueeze(Term x, const Shape& axes) {
  return axes.rank == 0 ? x : emit(ops::Unsqueeze{axes}, function("unsqueeze", axes), {x});
}

inline Term slice(Term x, Extent axis, Extent start, Extent stop, Extent step = 1) {
  ops::Slice cut{axis, start, is_dynamic(stop) && stop == x.extent(axis) && step > 0 ? to_end : stop, step};
  Algebra algebra = x->list->algebra();
  const Inferred result =
      cut.infer({{x.type()}, 1}, algebra);  // Clamps the ends, and counts them from the front.
  if (result.ok() && result.type == x.type() && cut.step == 1) return x;
  if (any_dynamic({cut.start, cut.stop}))
    return emit_sized(*x->list, cut, function("slice", axis, step == 1 ? "" : spell(step)), {x},
                      cut.stop == to_end ? Shape{cut.start} : Shape{cut.start, cut.stop});
  const std::string end = cut.stop == to_end ? "sn::to_end" : spell(cut.stop);
  return emit(cut, function("slice", axis, cut.start, end, cut.step == 1 ? "" : spell(cut.step)), {x});
}

inline Term at(Term x, Extent axis, Extent position) {
  return respelled(squeeze(slice(x, axis, position, position == -1 ? to_end : position + 1), {axis}),
                   call_of(function("at", axis, position), {x}));
}

inline Term concat(Terms parts, Extent axis) {
  const Term first = parts[0];
  std::erase_if(parts,
                [&](Term part) { return part.size() == 0 && (part.rank() == 1 || part.extent(axis) == 0); });
  if (parts.empty()) return first;
  constexpr std::size_t longest_call = 16;  // The library's concat recurses once for each operand.
  while (parts.size() > 1) {
    Terms joined;
    for (auto from = parts.begin(); from != parts.end();) {
      const Terms group(from, from + std::min<std::ptrdiff_t>(longest_call, parts.end() - from));
      Term all = group[0];
      for (std::size_t i = 1; i < group.size(); ++i) all = emit(ops::Concat{axis}, "", {all, group[i]});
      joined.push_back(group.size() == 1 ? all : respelled(all, call_of(function("concat", axis), group)));
      from += std::ssize(group);
    }
    parts = joined;
  }
  return parts[0];
}

/// Pads one axis with a scalar.
inline Term pad(Term x, Extent axis, Extent before, Extent after, Term fill) {
  const Extent extent = x.extent(axis);
  if (!is_dynamic(extent) && smaller(before, after) < -extent &&
      extent + before + after >= 0)  // The crop reaches into the padding.
    return broadcast(fill, x.shape().with(axis, extent + before + after));
  const std::string callee = function("pad", axis, before, after);
  const Term y = emit(ops::Pad{axis, before, after}, callee, {x, fill});
  return fill.is_all(0) ? respelled(y, call_of(callee, {x})) : y;
}

}  // namespace sinter::tool
