#pragma once

// Arithmetic on extents beyond products. A result that is no product becomes a new unknown, whose formula
// goes in a table; so does each condition that cannot be proved at compile time. A session evaluates the
// table when shapes change. On numbers, every function here is plain arithmetic and needs no table.

#include <numeric>
#include <span>
#include <utility>

#include <sinter/core/fixed_vector.hpp>
#include <sinter/core/name.hpp>
#include <sinter/core/shape.hpp>

namespace sinter {

struct Formula {
  enum class Kind : std::uint8_t {
    symbol,  ///< Given by an input, a state or, with a bound in `b`, a tensor's value.
    sum,
    floor_divide,
    minimum,
    maximum,
    broadcast,  ///< Whichever is not 1. It is also a condition: they are equal, or one is 1.
    moves,      ///< 0 if `a` is 1, else 1: the factor on the stride of an axis that may be broadcast.
    // Conditions, which define nothing.
    equal,
    at_least,
    divisible,
  };

  Kind kind = Kind::symbol;
  Extent result = 0;  ///< An unknown; for a condition, only an identifier.
  Extent a = 0;
  Extent b = 0;
  const char* name = "";   ///< The symbol's; else that of the op that first needed it.
  const char* label = "";  ///< The name of that op's node, or of one before it.

  constexpr bool is_condition() const { return kind >= Kind::equal; }
};

using Formulas = std::span<const Formula>;

constexpr Extent symbol_named(const char* name) { return unknown(mix(hash_text(name), 0)); }

constexpr Extent floor_divide(Extent a, Extent b) {
  return b == 0 ? 0 : (a / b) - (a % b != 0 && (a < 0) != (b < 0) ? 1 : 0);
}

/// Adds to a table that someone else owns, on top of one that is finished.
class Algebra {
 public:
  using Kind = Formula::Kind;
  using Factors = FixedVector<Extent, Monomial::max_degree>;

  constexpr Algebra() = default;
  constexpr Algebra(Formula* storage, int room, int& count, Formulas base = {})
      : items_(storage), capacity_(room), count_(&count), base_(base) {}
  constexpr explicit Algebra(Formulas finished) : base_(finished) {}

  /// Who the formulas that follow are for.
  const char* subject = "";
  const char* label = "";
  /// If set, it bounds the searches through the table. A compiler has bounds of its own; an importer has not.
  Extent* steps_left = nullptr;

  /// False for a static model's.
  constexpr bool enabled() const { return capacity_ > 0; }

  constexpr int size() const { return static_cast<int>(base_.size()) + (capacity_ > 0 ? *count_ : 0); }
  constexpr const Formula& operator[](int i) const {
    const int inherited = static_cast<int>(base_.size());
    return i < inherited ? base_[static_cast<std::size_t>(i)] : items_[i - inherited];
  }

  /// The index of an unknown's formula, or -1.
  constexpr int find(Extent result) const {
    if (steps_left != nullptr) pay_for_search();
    for (int i = 0, count = size(); i < count; ++i)
      if ((*this)[i].result == result) return i;
    return -1;
  }

  constexpr Extent enter(const Formula& formula) {
    if (const int at = find(formula.result); at >= 0) {
      const Formula& known = (*this)[at];
      enforce_limit(
          known.kind == formula.kind && known.a == formula.a && known.b == formula.b &&
              (known.kind != Kind::symbol || same_text(known.name, formula.name)),
          "sinter: a symbol has two meanings, or two dynamic extents have one hash: rename a symbol");
      return formula.result;
    }
    enforce_limit(capacity_ > 0 && *count_ < capacity_, "sinter: too many formulas over dynamic extents");
    items_[(*count_)++] = formula;
    return formula.result;
  }

  constexpr Extent plus(Extent a, Extent b) {
    if (!is_dynamic(a) && !is_dynamic(b)) return a + b;
    Terms terms;
    gather(a, 1, terms);
    gather(b, 1, terms);
    return total(terms);
  }

  constexpr Extent minus(Extent a, Extent b) { return plus(a, -b); }

  /// Rounds down.
  constexpr Extent divide(Extent a, Extent b) {
    if (!is_dynamic(a) && !is_dynamic(b)) return floor_divide(a, b);
    if (Extent quotient = 0; divides(b, a, quotient)) return quotient;
    if (is_dynamic(b) || b <= 0) return define(Kind::floor_divide, a, b);
    // Whole multiples come out, so that equal quotients have one form.
    Terms terms;
    gather(a, 1, terms);
    Terms whole;
    Terms rest;
    for (Monomial term : terms) {
      const Extent out =
          term.degree == 0 || term.coefficient % b == 0 ? floor_divide(term.coefficient, b) : 0;
      whole.push({out, term.degree, term.key});
      term.coefficient -= out * b;
      rest.push(term);
    }
    const Extent remainder = total(rest);
    return plus(total(whole), is_dynamic(remainder) ? define(Kind::floor_divide, remainder, b) : 0);
  }

  constexpr Extent divide_up(Extent a, Extent b) { return divide(plus(a, b - 1), b); }

  constexpr Extent minimum(Extent a, Extent b) {
    return a == b || !(is_dynamic(a) || is_dynamic(b)) ? smaller(a, b)
                                                       : define(Kind::minimum, smaller(a, b), larger(a, b));
  }

  constexpr Extent maximum(Extent a, Extent b) {
    return a == b || !(is_dynamic(a) || is_dynamic(b)) ? larger(a, b)
                                                       : define(Kind::maximum, smaller(a, b), larger(a, b));
  }

  constexpr Extent moves(Extent extent) { return define(Kind::moves, extent, 0); }

  /// Widens `a` to its NumPy broadcast with `b`. False if there can be none.
  constexpr bool broadcast(Extent& a, Extent b) {
    if (a == b || b == 1 || covers(a, b)) return true;
    if (a == 1 || covers(b, a)) {
      a = b;
      return true;
    }
    if (!is_dynamic(a) && !is_dynamic(b)) return false;
    const Extent both = define(Kind::broadcast, smaller(a, b), larger(a, b));
    a = is_dynamic(a) && is_dynamic(b) ? both : smaller(a, b);
    return true;
  }

  constexpr bool broadcast(Shape& shape, const Shape& other) {
    if (other.rank > shape.rank) shape = shape.padded(other.rank);
    for (int i = 0, at = shape.rank - other.rank; i < other.rank; ++i, ++at)
      if (shape.dims[at] != other.dims[i] && other.dims[i] != 1 && !broadcast(shape.dims[at], other.dims[i]))
        return false;
    return true;
  }

  /// Whether an extent is surely not negative.
  constexpr bool at_least_zero(Extent x) const {
    Factors factors;
    if (x < 0 || factor(x, factors) == 0) return false;
    for (const Extent each : factors) {
      const Formula& formula = (*this)[find(each)];
      const bool sure = formula.kind == Kind::maximum ? at_least_zero(formula.a) || at_least_zero(formula.b)
                                                      : at_least_zero(formula.a) && at_least_zero(formula.b);
      if (!sure) return false;
    }
    return true;
  }

  // Each of these is false if its condition cannot hold. If it cannot be proved either, run time will check
  // it.

  constexpr bool agree(Extent a, Extent b) {
    if (a == b || (!is_dynamic(a) && !is_dynamic(b))) return a == b;
    define(Kind::equal, a, b);
    return true;
  }

  constexpr bool agree(const Shape& a, const Shape& b) {
    bool possible = a.rank == b.rank;
    for (int i = 0; possible && i < a.rank; ++i) possible = agree(a.dims[i], b.dims[i]);
    return possible;
  }

  constexpr bool at_least(Extent a, Extent b) {
    const Extent excess = minus(a, b);
    if (!is_dynamic(excess) || at_least_zero(excess)) return excess >= 0;
    define(Kind::at_least, a, b);
    return true;
  }

  constexpr bool divide_exactly(Extent a, Extent b, Extent& quotient) {
    if (divides(b, a, quotient)) return true;
    if (!is_dynamic(a) && !is_dynamic(b)) return false;
    define(Kind::divisible, a, b);
    quotient = divide(a, b);
    return true;
  }

  /// Finds the unknowns whose product, times its coefficient, is `x`. Returns how many such lists there are:
  /// 1, unless `x` was not made by these functions or two hashes collide.
  constexpr int factor(Extent x, Factors& factors) const {
    const Monomial m = monomial(x);
    Factors trial;
    return m.degree == 0 ? 1 : search(m.key, m.degree, 0, trial, factors);
  }

 private:
  using Terms = FixedVector<Monomial, 16>;

  constexpr void pay_for_search() const {
    *steps_left -= size() + 1;
    enforce_limit(*steps_left >= 0,
                  "sinter: the arithmetic on dynamic extents takes more steps than the limit");
  }

  constexpr Extent define(Kind kind, Extent a, Extent b) {
    const Hash hash = mix(mix(static_cast<Hash>(kind), static_cast<Hash>(a)), static_cast<Hash>(b));
    return enter({kind, unknown(hash), a, b, subject, label});
  }

  /// Whether `wide` is already the broadcast of `part` with something.
  constexpr bool covers(Extent wide, Extent part) const {
    const int at = is_dynamic(wide) ? find(wide) : -1;
    if (at < 0 || (*this)[at].kind != Kind::broadcast) return false;
    const Formula& both = (*this)[at];
    return both.a == part || both.b == part || covers(both.a, part) || covers(both.b, part);
  }

  /// Adds `scale · x` to a polynomial, opening sums up.
  constexpr void gather(Extent x, Extent scale, Terms& terms) const {
    Monomial m = monomial(x);
    m.coefficient *= scale;
    const int at = m.degree == 1 ? find(Monomial{1, 1, m.key}.packed()) : -1;
    if (at >= 0 && (*this)[at].kind == Kind::sum) {
      gather((*this)[at].a, m.coefficient, terms);
      gather((*this)[at].b, m.coefficient, terms);
      return;
    }
    int i = 0;
    while (i < terms.count && (terms[i].degree != m.degree || terms[i].key != m.key)) ++i;
    if (i == terms.count) terms.push({0, m.degree, m.key});
    terms[i].coefficient += m.coefficient;
  }

  /// The polynomial as a chain of sums in a fixed order, with the terms' common factor outside.
  constexpr Extent total(Terms terms) {
    Extent common = 0;
    for (const Monomial& term : terms) common = std::gcd(common, term.coefficient);
    Extent sum = 0;
    while (common != 0 && terms.count > 0) {
      int next = 0;
      for (int i = 1; i < terms.count; ++i)
        if ((terms[i].degree * Monomial::keys) + terms[i].key >
            (terms[next].degree * Monomial::keys) + terms[next].key)
          next = i;
      terms[next].coefficient /= common;
      const Extent term = terms[next].packed();
      terms[next] = terms.pop();
      if (term != 0) sum = sum == 0 ? term : define(Kind::sum, sum, term);
    }
    return times(sum, common);
  }

  constexpr bool divides(Extent divisor, Extent x, Extent& quotient) const {
    const Monomial top = monomial(x);
    const Monomial bottom = monomial(divisor);
    if (bottom.coefficient == 0 || top.coefficient % bottom.coefficient != 0 || top.degree < bottom.degree)
      return false;
    const Monomial rest{top.coefficient / bottom.coefficient, top.degree - bottom.degree,
                        (top.key + Monomial::keys - bottom.key) % Monomial::keys};
    if (Factors factors;
        bottom.degree > 0 && (rest.degree == 0 ? rest.key != 0 : factor(rest.packed(), factors) == 0))
      return false;
    quotient = rest.packed();
    return true;
  }

  constexpr int search(Extent key, Extent degree, int first, Factors& trial, Factors& found) const {
    if (steps_left != nullptr) pay_for_search();
    int ways = 0;
    for (int i = first, count = size(); i < count; ++i) {
      const Formula& formula = (*this)[i];
      const Extent rest = (key + Monomial::keys - (formula.result % Monomial::keys)) % Monomial::keys;
      if ((degree == 1 && rest != 0) || formula.is_condition()) continue;
      trial.push(formula.result);
      if (degree == 1) found = trial;
      ways += degree == 1 ? 1 : search(rest, degree - 1, i, trial, found);
      trial.pop();
    }
    return ways;
  }

  Formula* items_ = nullptr;
  int capacity_ = 0;
  int* count_ = nullptr;
  Formulas base_;
};

/// A table of formulas, in a form that a constant can hold.
template <int Capacity>
struct FormulaTable : FixedVector<Formula, Capacity> {
  constexpr Algebra edit(Formulas base = {}) { return {this->items, Capacity, this->count, base}; }
  constexpr Formulas view() const { return {this->items, static_cast<std::size_t>(this->count)}; }
};

/// The most formulas that a model may have.
inline constexpr int max_formulas = 256;

/// Passes `write` the pieces of an extent's text, such as "2*batch*(frames+3)".
template <class Write>
constexpr void spell(Extent x, const Algebra& algebra, const Write& write) {
  const Extent coefficient = monomial(x).coefficient;
  Algebra::Factors factors;
  if (algebra.factor(x, factors) == 0) return write("?");
  bool first = true;
  if (coefficient != 1 || factors.empty()) {
    char digits[22]{};
    int at = 21;
    for (Extent rest = coefficient; rest != 0 || at == 21; rest /= 10)
      digits[--at] = static_cast<char>('0' + larger(rest % 10, -(rest % 10)));
    if (coefficient < 0) digits[--at] = '-';
    write(digits + at);
    first = false;
  }
  for (const Extent factor : factors) {
    const Formula& formula = algebra[algebra.find(factor)];
    write(std::exchange(first, false) ? "" : "*");
    if (formula.kind == Formula::Kind::symbol) {
      write(formula.name);
      continue;
    }
    constexpr const char* openings[] = {"", "(", "(", "min(", "max(", "broadcast(", "moves("};
    constexpr const char* joints[] = {"", "+", "/", ",", ",", ",", ","};
    write(openings[static_cast<int>(formula.kind)]);
    spell(formula.a, algebra, write);
    if (formula.kind != Formula::Kind::sum || formula.b > 0) write(joints[static_cast<int>(formula.kind)]);
    spell(formula.b, algebra, write);
    write(")");
  }
}

/// With dynamic extents by their names.
SINTER_COLD inline std::string to_string(const TensorType& type, Formulas formulas) {
  std::string text = std::string(name_of(type.element)).append("[");
  for (int axis = 0; axis < type.shape.rank; ++axis) {
    if (axis > 0) text += ',';
    spell(type.shape[axis], Algebra(formulas), [&](const char* piece) { text += piece; });
  }
  return text.append("]");
}

}  // namespace sinter
