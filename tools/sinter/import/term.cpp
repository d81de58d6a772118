#include "import/term.hpp"

#include <algorithm>
#include <bit>
#include <set>

#include <sinter/backend/reference/evaluate.hpp>

#include "host/text.hpp"
#include "import/sizes.hpp"

namespace sinter::tool {

namespace {

/// Folding more elements than this is left to `load`, unless the value is needed.
constexpr Extent most_folded = Extent{1} << 20U;

/// The terms that must be computed for `root`, in order.
Terms pending_for(Term root) {
  std::set<std::size_t> seen{root->id};
  for (Terms stack{root}; !stack.empty();) {
    const Term term = stack.back();
    stack.pop_back();
    if (term.is_empty() || !term->extents.empty()) continue;
    for (const Term operand : term->operands)
      if (!operand->cached && seen.insert(operand->id).second) stack.push_back(operand);
  }
  constexpr double operations_for_each_term = 64;
  root->list->budget.operations.spend(operations_for_each_term * static_cast<double>(seen.size()));
  Terms pending;
  for (const std::size_t id : seen) pending.push_back((*root->list)[id]);
  return pending;
}

FoldingCost cost_of(const Terms& pending) {
  FoldingCost total;
  for (const Term term : pending) {
    Types operands;
    if (term->op != nullptr)
      for (const Term operand : term->operands) operands.push(operand.type());
    const auto size = static_cast<double>(term.size());
    const FoldingCost cost = term->op == nullptr || term.is_empty()
                                 ? FoldingCost{size, size}
                                 : folding_cost(*term->op, term->attributes, operands);
    total = {total.elements + cost.elements, total.operations + cost.operations};
  }
  return total;
}

/// Large constants that nothing needs now may take only a part of the budget. The rest are left to `load`.
bool is_worth_folding(Term term) {
  constexpr double trifling = 4096;
  const Budget& budget = term->list->budget;
  const FoldingCost cost = cost_of(pending_for(term));
  return cost.operations <= trifling ||
         (budget.elements.can_spare(cost.elements) && budget.operations.can_spare(cost.operations));
}

Tensor compute(Term term) {
  if (term.is_empty()) return Tensor(term.type());
  if (const std::optional<Array>& stored = term->stored) return {term.type(), stored->data()};
  if (term->op == nullptr)
    throw NotFolded("a value that must be constant comes from " +
                    term->spelling.pattern.substr(0, term->spelling.pattern.find('(')) +
                    ", which is not folded");
  Tensors operands;
  for (const Term operand : term->operands) operands.push(&operand.value());
  Tensor result = reference::evaluate(*term->op, term->attributes, operands);
  for (double& real : result.reals) real = static_cast<float>(real);
  return result;
}

}  // namespace

const TensorType& Term::type() const { return data_->type; }

int Term::axis(Extent which) const {
  if (!shape().has_axis(which)) throw Error(to_string(type()) + " has no axis " + std::to_string(which));
  return shape().index(which);
}

const Tensor& Term::value() const {
  std::optional<Tensor>& cached = data_->cached;
  Budget& budget = data_->list->budget;
  if (cached) {
    constexpr double reads_in_operation = 16;
    budget.operations.spend(static_cast<double>(size()) / reads_in_operation);
    return *cached;
  }
  const Terms pending = pending_for(*this);
  std::vector<std::string> inputs;
  std::vector<Extent> dynamic;
  for (const Term term : pending) {
    if (term->is_input() && !term.is_empty()) inputs.push_back(term->name);
    std::ranges::copy_if(term->extents, std::back_inserter(dynamic), is_dynamic);
    std::ranges::copy_if(term.shape(), std::back_inserter(dynamic), is_dynamic);
  }
  if (!inputs.empty()) throw NeedsValue(inputs);
  if (!dynamic.empty()) throw NeedsShape(dynamic);
  const FoldingCost cost = cost_of(pending);
  budget.elements.spend(cost.elements);
  budget.operations.spend(cost.operations);
  for (const Term term : pending)
    if (term != *this) term->cached = compute(term);
  return cached.emplace(compute(*this));
}

const Tensor* Term::known() const {
  if (data_->origin != Origin::architecture || !data_->computable) return nullptr;
  data_->computable = data_->cached || is_worth_folding(*this);
  return data_->computable ? &value() : nullptr;
}

Algebra TermList::algebra() {
  Algebra table = formulas_.edit();
  table.steps_left = &budget.algebra_steps;
  return table;
}

bool Term::is_all(double number) const {
  const Tensor* tensor = known();
  return tensor != nullptr && is_uniform(*tensor) && tensor->at(0) == number;
}

const Symbol& TermList::add_symbol(const std::string& wanted, Extent bound, const std::string& value_of) {
  const std::string name = symbol_names_.claim(public_name(wanted));
  const Symbol& symbol = symbols_.emplace_back(Symbol{name, symbol_named(name.c_str()), value_of});
  algebra().enter({Formula::Kind::symbol, symbol.extent, 0, bound, symbol.name.c_str()});
  return symbol;
}

const Symbol* TermList::find_symbol(Extent extent) const {
  const auto found = std::ranges::find(symbols_, extent, &Symbol::extent);
  return found == symbols_.end() ? nullptr : &*found;
}

std::set<Extent> TermList::symbols_in(Extent extent) {
  const Algebra table = algebra();
  std::set<Extent> seen;
  for (std::vector stack{extent}; !stack.empty();) {
    Algebra::Factors factors;
    table.factor(stack.back(), factors);
    stack.pop_back();
    for (const Extent factor : factors)
      if (seen.insert(factor).second)
        stack.insert(stack.end(), {table[table.find(factor)].a, table[table.find(factor)].b});
  }
  std::erase_if(seen, [&](Extent unknown) { return find_symbol(unknown) == nullptr; });
  return seen;
}

std::string TermList::describe(const TensorType& type) {
  // Formulas share their parts, so the text can be of any length. It is paid for before it is made.
  for (const Extent extent : type.shape)
    if (is_dynamic(extent))
      sinter::spell(extent, algebra(), [&](std::string_view piece) {
        constexpr double operations_for_each_letter = 16;
        budget.operations.spend(operations_for_each_letter * static_cast<double>(piece.size()));
      });
  return printable(to_string(type, formulas()));
}

Term TermList::add(const TensorType& type, Origin origin) {
  shape_from({type.shape.begin(), type.shape.end()});
  budget.terms.spend(1);
  TermData& data = terms_.emplace_back();
  data.list = this;
  data.id = terms_.size() - 1;
  data.type = type;
  data.origin = origin;
  data.computable = type.shape.is_static() && type.shape.size() <= most_folded;
  return Term(&data);
}

Term TermList::add(const TensorType& type, const Terms& operands, Spelling spelling) {
  const Term term = add(type, Origin::architecture);
  term->spelling = std::move(spelling);
  if (term.is_empty()) return term;
  term->operands = operands;
  for (const Term operand : operands) {
    if (operand.is_empty()) continue;
    term->origin = std::max(term->origin, operand->origin);
    term->computable = term->computable && operand->computable;
  }
  return term;
}

Term TermList::input(const std::string& name, const TensorType& type) {
  const Term term = add(type, Origin::inputs);
  term->name = name;
  return term;
}

Term TermList::stored(const Array& array, Origin origin) {
  const Term term = add(array.type, array.type.shape.size() == 0 ? Origin::architecture : origin);
  term->stored = array;
  return term;
}

Term TermList::constant(const Tensor& value) { return stored(to_array(value), Origin::architecture); }

Term TermList::apply(const OpInfo& op, const Attributes& attributes, const Terms& operands,
                     Spelling spelling) {
  Types types;
  for (const Term operand : operands) types.push(operand.type());
  Attributes canonical = attributes;
  Algebra table = algebra();
  const Inferred result = op.infer(canonical, types, table);
  if (!result.ok()) {
    std::vector<std::string> shown;
    for (const TensorType& type : types) shown.push_back(describe(type));
    throw Error(std::string(op.name) + ": " + result.error + ": " + join(shown, " and "));
  }
  const Term term = add(result.type, operands, std::move(spelling));
  term->op = &op;
  term->attributes = attributes;
  return folded(term);
}

Term TermList::opaque(const TensorType& type, Spelling spelling) {
  const Terms operands = spelling.operands;
  const Term term = add(type, operands, std::move(spelling));
  term->computable = term.is_empty();
  return term;
}

Shape shape_from(const std::vector<Extent>& extents) {
  std::vector<Extent> numbers = extents;
  std::ranges::replace_if(numbers, [](Extent extent) { return extent > 0 && is_dynamic(extent); }, 1);
  Shape shape = checked_shape(numbers);
  std::ranges::copy(extents, shape.dims);
  return shape;
}

Array to_array(const Tensor& tensor) {
  std::string bytes(static_cast<std::size_t>(tensor.type.bytes()), '\0');
  tensor.store(bytes.data());
  return {tensor.type, std::make_shared<const std::string>(std::move(bytes))};
}

bool is_uniform(const Tensor& tensor) {
  const auto same_real = [&](double real) {
    return std::bit_cast<Hash>(real) == std::bit_cast<Hash>(tensor.reals[0]);
  };
  const auto same_integer = [&](Extent integer) { return integer == tensor.integers[0]; };
  return tensor.size() > 0 && std::ranges::all_of(tensor.reals, same_real) &&
         std::ranges::all_of(tensor.integers, same_integer);
}

}  // namespace sinter::tool
