#include "import/sizes.hpp"

#include <algorithm>
#include <cmath>

#include <sinter/backend/reference/evaluate.hpp>
#include <sinter/ops/arithmetic.hpp>
#include <sinter/ops/logic.hpp>
#include <sinter/ops/reduce.hpp>
#include <sinter/ops/views.hpp>

#include "import/spelling.hpp"

namespace sinter::tool {

namespace {

/// A longer tensor is data, not a shape.
constexpr Extent most_extents = 64;

/// A number that has the bits of a dynamic extent is as good as endless.
Extent plain(Extent number) {
  constexpr Extent endless = std::numeric_limits<Extent>::max();
  if (!is_dynamic(number)) return number;
  return number > 0 ? endless : -endless;
}

Term remembered(Term term, Extent extent, std::string variable) {
  term->extents = {extent};
  term->variable = std::move(variable);
  return term->list->sizes[extent] = term;
}

/// Spells a multiple or a sum from its parts.
Term composed(TermList& terms, Extent extent) {
  const auto [coefficient, degree, key] = monomial(extent);
  const Algebra algebra = terms.algebra();
  if (coefficient != 1) {
    compute(terms, Monomial{1, degree, key}.packed(), Arithmetic::multiply, coefficient);
  } else if (const int at = algebra.find(extent); at >= 0 && algebra[at].kind == Formula::Kind::sum) {
    compute(terms, algebra[at].a, Arithmetic::add, algebra[at].b);
  }
  if (!terms.sizes.contains(extent)) throw NeedsShape({extent});
  return terms.sizes.at(extent);
}

/// The first of the model's own values that has an axis of this extent.
Term measured(TermList& terms, Extent extent) {
  terms.budget.operations.spend(static_cast<double>(terms.size()));
  for (std::size_t id = 0; id < terms.size(); ++id) {
    const Term x = terms[id];
    const Extent axis = std::ranges::find(x.shape(), extent) - x.shape().begin();
    if (axis == x.rank() || x->name.empty()) continue;
    const Term size = terms.opaque({Element::i64, {}}, {function("shape_of", axis) + "($)", {x}});
    const Symbol* symbol = terms.find_symbol(extent);
    return remembered(size, extent, symbol != nullptr ? snake_case(symbol->name) : "extent");
  }
  return composed(terms, extent);
}

/// A term's elements, if they are extents or whole constants that arithmetic on extents can take.
std::optional<Extents> elements_of(Term term) {
  if (!term->extents.empty()) return term->extents;
  if (term.size() > most_extents || term.known() == nullptr) return {};
  Extents whole;
  for (Extent i = 0; i < term.size(); ++i) {
    const double number = term.known()->at(i);
    if (term.element() != Element::f32) {
      whole.push_back(plain(term.known()->integers.begin()[i]));
    } else if (std::abs(number) < 0x1p24 && number == std::floor(number)) {
      whole.push_back(static_cast<Extent>(number));
    } else {
      return {};
    }
  }
  return whole;
}

bool is_one_of(std::string_view name, std::initializer_list<std::string_view> names) {
  return std::ranges::find(names, name) != names.end();
}

/// For ops that only move elements, the reference evaluator moves dynamic extents as well as numbers.
Tensor moved(const OpInfo& op, const Attributes& attributes, const std::vector<Tensor>& operands) {
  Tensors pointers;
  for (const Tensor& operand : operands) pointers.push(&operand);
  return reference::evaluate(op, attributes, pointers);
}

std::optional<Extent> compared(TermList& terms, std::string_view op, Extent a, Extent b) {
  const auto below = [&](Extent x, Extent y) {
    return surely_at_least(terms, y, terms.algebra().plus(x, 1));
  };
  if (op == ops::Less::name || op == ops::LessEqual::name) {
    const bool strict = op == ops::Less::name;
    if (strict ? below(a, b) : surely_at_least(terms, b, a)) return 1;
    if (strict ? surely_at_least(terms, a, b) : below(b, a)) return 0;
  } else if (a == b || below(a, b) || below(b, a)) {
    return (a == b) == (op == ops::Equal::name) ? 1 : 0;
  }
  return {};
}

/// One element of an elementwise op.
std::optional<Extent> one_element(Term term, const Extents& x) {
  TermList& terms = *term->list;
  const std::string_view op = term->op->name;
  const bool is_real = term.element() == Element::f32;
  if (op == ops::Where::name) return x[0] != 0 ? x[1] : x[2];
  if (op == ops::Cast<bool>::name && term.element() == Element::boolean)
    return compared(terms, ops::NotEqual::name, x[0], 0);
  if (is_one_of(op, {ops::Cast<float>::name, ops::Floor::name, ops::Ceil::name})) return x[0];

  constexpr Extent huge = Extent{1} << 27U;
  if (std::ranges::any_of(x, [](Extent e) { return !is_dynamic(e) && (e <= -huge || e >= huge); })) return {};
  if (op == ops::Neg::name) return compute(terms, 0, Arithmetic::subtract, x[0]);
  if (is_one_of(op, {ops::Less::name, ops::LessEqual::name, ops::Equal::name, ops::NotEqual::name}))
    return compared(terms, op, x[0], x[1]);
  if (op == ops::Add::name) return compute(terms, x[0], Arithmetic::add, x[1]);
  if (op == ops::Sub::name) return compute(terms, x[0], Arithmetic::subtract, x[1]);
  if (op == ops::Mul::name) return compute(terms, x[0], Arithmetic::multiply, x[1]);
  if (op == ops::Min::name) return compute(terms, x[0], Arithmetic::minimum, x[1]);
  if (op == ops::Max::name) return compute(terms, x[0], Arithmetic::maximum, x[1]);
  if (is_one_of(op, {ops::Div::name, ops::Mod::name}) && !is_real && x[1] > 0)
    return compute(terms, x[0], op == ops::Div::name ? Arithmetic::divide : Arithmetic::remainder, x[1]);
  return {};
}

std::optional<Extents> mapped(Term term, std::vector<Tensor> operands) {
  for (Tensor& operand : operands)
    operand = moved(op_info<ops::Broadcast>, attributes_of(ops::Broadcast{term.shape()}), {operand});
  Extents result;
  for (std::size_t i = 0; i < static_cast<std::size_t>(term.size()); ++i) {
    Extents arguments;
    for (const Tensor& operand : operands) arguments.push_back(operand.integers[i]);
    const std::optional<Extent> element = one_element(term, arguments);
    if (!element) return {};
    result.push_back(*element);
  }
  return result;
}

std::optional<Extents> evaluated(Term term) {
  std::vector<Tensor> operands;
  for (const Term operand : term->operands) {
    const std::optional<Extents> elements = elements_of(operand);
    if (!elements) return {};
    operands.emplace_back(TensorType{Element::i64, operand.shape()}).integers = *elements;
  }
  const OpInfo& op = *term->op;
  if (op.kind == OpKind::elementwise) return mapped(term, operands);
  if (is_one_of(op.name, {ops::Product::name, ops::Sum::name}) && term.size() == 1) {
    const bool adds = op.id == op_id<ops::Sum>;
    Extent total = adds ? 0 : 1;
    for (const Extent each : operands[0].integers)
      total = compute(*term->list, total, adds ? Arithmetic::add : Arithmetic::multiply, each);
    return Extents{total};
  }
  const bool moves = op.kind == OpKind::view || op.kind == OpKind::concat ||
                     is_one_of(op.name, {"label", "squeeze", "unsqueeze", "tile"}) ||
                     (op.id == op_id<ops::Gather> && term->operands[1]->extents.empty());
  if (!moves) return {};
  return moved(op, term->attributes, operands).integers;
}

}  // namespace

Extents extents_of(Term term) {
  if (term && is_integer(term.element()) && !term->extents.empty()) return term->extents;
  Extents numbers = integers_of(term);
  std::ranges::transform(numbers, numbers.begin(), plain);
  return numbers;
}

Extent fixed(Extent extent) {
  if (is_dynamic(extent)) throw NeedsShape({extent});
  return extent;
}

Term size_term(TermList& terms, Extent extent) {
  if (!is_dynamic(extent)) return terms.constant(Tensor({Element::i64, {}}, &extent));
  return terms.sizes.contains(extent) ? terms.sizes.at(extent) : measured(terms, extent);
}

Term tensor_of(TermList& terms, const TensorType& type, const Extents& extents) {
  if (std::ranges::none_of(extents, is_dynamic)) {
    Tensor numbers(type);
    numbers.visit([&](auto& all) { all.assign(extents.begin(), extents.end()); });
    return terms.constant(numbers);
  }
  if (type == TensorType{Element::i64, {}}) return size_term(terms, extents[0]);
  Spelling spelling{join(std::vector<std::string>(extents.size(), "$")), {}};
  for (const Extent extent : extents) spelling.operands.push_back(size_term(terms, extent));
  const auto wrap = [&](const std::string& callee) {
    spelling.pattern = callee + "(" + spelling.pattern + ")";
  };
  if (type.shape.rank > 0) wrap("sn::stack<0>");
  if (type.shape.rank > 1) wrap(function("reshape", type.shape));
  if (type.element != Element::i64) wrap(function("cast", type.element));
  const Term tensor = terms.opaque(type, spelling);
  tensor->extents = extents;
  return tensor;
}

Extent compute(TermList& terms, Extent a, Arithmetic operation, Extent b) {
  ops::Size size{a, operation, b};
  Algebra algebra = terms.algebra();
  size.infer(Types(), algebra);
  if (!is_dynamic(size.value) || terms.sizes.contains(size.value)) return size.value;
  constexpr std::pair<const char*, Binding> forms[] = {{"", Binding::call},
                                                       {"$ + $", Binding::sum},
                                                       {"$ - $", Binding::sum},
                                                       {"$ * $", Binding::product},
                                                       {"$ / $", Binding::product},
                                                       {"sn::mod($, $)", Binding::call},
                                                       {"sn::minimum($, $)", Binding::call},
                                                       {"sn::maximum($, $)", Binding::call}};
  const auto [pattern, binding] = forms[static_cast<int>(operation)];
  const Terms operands{size_term(terms, a), size_term(terms, b)};
  if (!terms.sizes.contains(size.value))  // It may be one of the operands.
    remembered(terms.opaque({Element::i64, {}}, {pattern, operands, binding, true}), size.value, "");
  return size.value;
}

Extent product(TermList& terms, const Shape& factors) {
  Extent all = 1;
  for (const Extent factor : factors) all = compute(terms, all, Arithmetic::multiply, factor);
  return all;
}

bool surely_at_least(TermList& terms, Extent a, Extent b) {
  if (!is_dynamic(a) && !is_dynamic(b)) return a >= b;
  if (terms.algebra().at_least_zero(terms.algebra().minus(a, b))) return true;
  terms.budget.operations.spend(static_cast<double>(terms.size()));
  // No axis is shorter than 0, whatever its formula.
  for (std::size_t id = 0; !is_dynamic(b) && b <= 0 && id < terms.size(); ++id)
    if (!terms[id]->name.empty() && std::ranges::count(terms[id].shape(), a) > 0) return true;
  return false;
}

Term bounded_extents(Term input, Extent bound) {
  require(is_integer(input.element()) && input.size() >= 1 && input.size() <= max_rank,
          "--bound takes an input of 1 to 8 integers, not " + to_string(input.type()));
  TermList& terms = *input->list;
  Extents extents;
  for (Extent i = 0; i < input.size(); ++i) {
    const Symbol& symbol =
        terms.add_symbol(input->name + (input.size() == 1 ? "" : "_" + spell(i)), bound, input->name);
    const std::string element =
        input.size() == 1 ? "$" : function("at", 0, i) + (input.rank() == 1 ? "($)" : "(sn::flatten($))");
    std::string pattern = function("extent_from", string_literal(symbol.name), bound);
    pattern.append("(").append(element).append(")");
    remembered(terms.opaque({Element::i64, {}}, {pattern, {input}}), symbol.extent, snake_case(symbol.name));
    extents.push_back(symbol.extent);
  }
  return tensor_of(terms, input.type(), extents);
}

Spelling call_with_sizes(TermList& terms, const std::string& callee, Terms operands, const Shape& extents) {
  std::vector<std::string> slots(operands.size(), "$");
  for (const Extent extent : extents) {
    slots.push_back(is_dynamic(extent) ? "$" : function("constant", extent));
    if (is_dynamic(extent)) operands.push_back(size_term(terms, extent));
  }
  return {callee + "(" + join(slots) + ")", operands};
}

Term folded(Term term) {
  const auto has_extents = [](Term operand) { return !operand->extents.empty(); };
  if (term.size() > most_extents || std::ranges::none_of(term->operands, has_extents)) return term;
  const std::optional<Extents> extents = evaluated(term);
  return extents ? tensor_of(*term->list, term.type(), *extents) : term;
}

}  // namespace sinter::tool
