#pragma once

// Arithmetic, logic and casts.

#include "import/ops/emit.hpp"

namespace sinter::tool::translators {

template <class Op>
Results mapped(const Call& node) {
  return map<Op>(node.all());
}

template <class Op, Name Sign, Binding Binds = Binding::loose>
Results binary(const Call& node) {
  return infix(Op{}, Sign.text, node[0], node[1], Binds);
}

/// The library has `>` and `>=` as `<` and `<=` with the operands swapped.
template <class Op, Name Sign>
Results mirrored(const Call& node) {
  return respelled(infix(Op{}, "", node[1], node[0]),
                   {std::string("$ ") + Sign.text + " $", {node[0], node[1]}, Binding::loose, true});
}

template <class Op, Name Sign>
Results prefix(const Call& node) {
  return emit(Op{}, {std::string(Sign.text) + "$", {node[0]}, Binding::loose});
}

template <Term (*Combine)(Term, Term)>
Results variadic(const Call& node) {
  Term result;
  for (const Term operand : node.all()) result = result ? Combine(result, operand) : operand;
  return result;
}

inline Results mean(const Call& node) {
  return variadic<&operator+ >(node).terms[0] / number(node[0], node.all().size());
}

inline Results power(const Call& node) {
  // The exponent may have a type of its own; the result has the base's.
  const Element common = node[1].element() == Element::f32 ? Element::f32 : node[0].element();
  return cast(map<ops::Pow>({cast(node[0], common), cast(node[1], common)}), node[0].element());
}

inline Results modulo(const Call& node) {
  return node.flag("fmod") ? map<ops::Fmod>({node[0], node[1]}) : map<ops::Mod>({node[0], node[1]});
}

inline Results reciprocal(const Call& node) {
  return respelled(number(node[0], 1) / node[0], call_of("sn::reciprocal", {node[0]}));
}

inline Results tangent(const Call& node) { return map<ops::Sin>({node[0]}) / map<ops::Cos>({node[0]}); }

inline Results is_inf(const Call& node) {
  const Term x = node[0];
  const bool positive = node.flag("detect_positive", true);
  const bool negative = node.flag("detect_negative", true);
  if (!positive && !negative) return broadcast(scalar_of(node.terms(), Element::boolean, false), x.shape());
  return equal(positive && negative ? map<ops::Abs>({x}) : x, number(x, positive ? infinity : -infinity));
}

inline Results clip(const Call& node) {
  const Term x = node[0];
  const auto bound = [&](const char* name, std::size_t input) {
    if (node.has(name)) return number(x, node.real(name));
    return node.optional(input) ? reshape(node[input], {}) : Term();
  };
  const Term low = bound("min", 1);
  const Term high = bound("max", 2);
  const Term raised = low ? maximum(x, low) : x;
  if (!high) return raised;
  const Term y = minimum(raised, high);
  if (!low || x.known() != nullptr) return y;
  const bool is_relu6 = low.is_all(0) && high.is_all(6);
  return respelled(y,
                   is_relu6 ? call_of("sn::relu6", {x}) : elementwise(call_of("sn::clamp", {x, low, high})));
}

inline Results select(const Call& node) { return where(node[0], node[1], node[2]); }

inline Results cast_to(const Call& node) {
  return cast(node[0],
              onnx::element_for(static_cast<onnx::DataType>(node.integer("to"))).value_or(Element::f32));
}

inline Results cast_like(const Call& node) { return cast(node[0], node[1].element()); }

inline Results identity(const Call& node) { return node[0]; }

inline Results dropout(const Call& node) {
  const auto nonzero = [&](std::size_t input) {
    return node[input].size() != 1 || node[input].value().at(0) != 0;
  };
  require(!node.optional(2) || !nonzero(2) || (node.optional(1) && !nonzero(1)),
          "training mode is not supported; export the model in evaluation mode");
  const Element mask = node.opset() < 10 ? node[0].element() : Element::boolean;
  return Terms{node[0], broadcast(scalar_of(node.terms(), mask, 1), node[0].shape())};
}

inline constexpr Operator elementwise_operators[] = {
    {"Abs", mapped<ops::Abs>},
    {"Add", binary<ops::Add, "+", Binding::sum>},
    {"And", binary<ops::And, "&&">},
    {"Cast", cast_to, "to=float32|int32|int64|bool saturate round_mode"},
    {"CastLike", cast_like, "saturate round_mode"},
    {"Ceil", mapped<ops::Ceil>},
    {"Clip", clip, "min max"},
    {"Cos", mapped<ops::Cos>},
    {"Div", binary<ops::Div, "/", Binding::product>},
    {"Dropout", dropout, "ratio seed is_test=1"},
    {"Equal", binary<ops::Equal, "==">},
    {"Erf", mapped<ops::Erf>},
    {"Exp", mapped<ops::Exp>},
    {"Expm1", mapped<ops::Expm1>},
    {"Floor", mapped<ops::Floor>},
    {"Greater", mirrored<ops::Less, ">">},
    {"GreaterOrEqual", mirrored<ops::LessEqual, ">=">},
    {"Identity", identity},
    {"IsInf", is_inf, "detect_negative detect_positive"},
    {"IsNaN", mapped<ops::IsNan>},
    {"Less", binary<ops::Less, "<">},
    {"LessOrEqual", binary<ops::LessEqual, "<=">},
    {"Log", mapped<ops::Log>},
    {"Log1p", mapped<ops::Log1p>},
    {"Max", variadic<maximum>},
    {"Mean", mean},
    {"Min", variadic<minimum>},
    {"Mod", modulo, "fmod=0|1"},
    {"Mul", binary<ops::Mul, "*", Binding::product>},
    {"Neg", prefix<ops::Neg, "-">},
    {"Not", prefix<ops::Not, "!">},
    {"Or", binary<ops::Or, "||">},
    {"Pow", power},
    {"Reciprocal", reciprocal},
    {"Round", mapped<ops::Round>},
    {"Sign", mapped<ops::Sign>},
    {"Sin", mapped<ops::Sin>},
    {"Sqrt", mapped<ops::Sqrt>},
    {"Sub", binary<ops::Sub, "-", Binding::sum>},
    {"Sum", variadic<&operator+ >},
    {"Tan", tangent},
    {"Where", select},
    {"Xor", binary<ops::NotEqual, "!=">},
};

}  // namespace sinter::tool::translators
