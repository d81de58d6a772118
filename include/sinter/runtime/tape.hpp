#pragma once

// A model's formulas as a short straight-line program over integers, which runs when a symbol's value
// changes.

#include <algorithm>
#include <cmath>
#include <map>
#include <string_view>
#include <vector>

#include <sinter/graph/graph.hpp>
#include <sinter/io/weights.hpp>
#include <sinter/runtime/status.hpp>

namespace sinter {

/// A symbol's value, or the most that it may be.
struct Limit {
  std::string_view symbol;
  Extent size = 0;
};

using Limits = std::vector<Limit>;

}  // namespace sinter

namespace sinter::detail {

[[noreturn]] SINTER_COLD inline void refuse_for_lack_of_memory(const Limits& limits) {
  std::string maxima;
  for (const Limit& limit : limits)
    maxima.append(maxima.empty() ? "" : ", ")
        .append(quote(limit.symbol) + " = " + std::to_string(limit.size));
  throw Error("sinter: there is not enough memory for a session with the maxima " + maxima);
}

class Tape {
 public:
  using Slot = std::size_t;
  using Kind = Formula::Kind;

  struct Symbol {
    const Formula* formula;
    Slot slot;
    Extent most = -1;  ///< Negative until it is set.
  };

  /// `reads` lists, in order, the symbols that get their values from tensors. What depends on the nth is of
  /// stage n; what depends on none, of stage 0.
  SINTER_COLD Tape(Formulas formulas, const std::vector<Extent>& reads) : formulas_(formulas) {
    for (const Formula& formula : formulas) {
      if (formula.kind != Kind::symbol) continue;
      const auto read = std::find(reads.begin(), reads.end(), formula.result);
      const Slot slot = slots_[formula.result] =
          new_slot(0, read == reads.end() ? 0 : 1 + static_cast<int>(read - reads.begin()));
      symbols.push_back({&formula, slot, read == reads.end() ? -1 : formula.b});
    }
    for (const Formula& formula : formulas) {
      if (!formula.is_condition() && formula.kind != Kind::broadcast) continue;
      const Slot a = slot_of(formula.a);
      const Slot b = slot_of(formula.b);
      conditions_.push_back({&formula, a, b, std::max(stages_[a], stages_[b])});
    }
  }

  std::vector<Symbol> symbols;
  std::vector<Extent> values;  ///< By slot.

  Formulas formulas() const { return formulas_; }

  SINTER_COLD Limits limits() const {
    Limits all;
    for (const Symbol& symbol : symbols)
      if (symbol.formula->b == 0) all.push_back({symbol.formula->name, symbol.most});
    return all;
  }

  Symbol* find(Extent symbol) {
    for (Symbol& each : symbols)
      if (each.formula->result == symbol) return &each;
    return nullptr;
  }

  /// Where an extent's value will be. `more` has the formulas of a kernel's own extents.
  SINTER_COLD Slot slot_of(Extent x, Formulas more = {}) {
    if (const auto known = slots_.find(x); known != slots_.end()) return known->second;
    if (!is_dynamic(x)) return slots_[x] = new_slot(x, 0);
    std::vector<Formula> all(formulas_.begin(), formulas_.end());
    all.insert(all.end(), more.begin(), more.end());
    const Algebra algebra(all);
    Algebra::Factors factors;
    if (algebra.factor(x, factors) != 1)
      throw Error(
          "sinter: a dynamic extent has no single meaning: every sinter::dim must be an input's or a "
          "state's, and arithmetic on extents must go through shape_of");
    if (factors.size() == 1 && factors[0] == x) {
      const Formula& formula = algebra[algebra.find(x)];
      const Slot a = slot_of(formula.a, more);
      return slots_[x] = emit(formula.kind, a, slot_of(formula.b, more));
    }
    Slot result = slot_of(monomial(x).coefficient);
    for (const Extent factor : factors) result = multiply(result, slot_of(factor, more));
    return slots_[x] = result;
  }

  SINTER_COLD Slot multiply(Slot a, Slot b) {
    if (a == slot_of(1)) return b;
    const auto [entry, fresh] = products_.try_emplace({a, b});
    if (fresh) entry->second = emit(product, a, b);
    return entry->second;
  }

  /// An extent's value now, for tools: it may add to the tape.
  Extent value_of(Extent x) { return is_dynamic(x) ? values[slot_of(x)] : x; }

  /// The most that a slot can hold while each symbol is within its maximum.
  SINTER_COLD Extent most(Slot slot) {
    while (ranges_.size() <= slot) ranges_.push_back(range_of(ranges_.size()));
    constexpr double too_much = 0x1p46;
    if (ranges_[slot].high > too_much) refuse_for_lack_of_memory(limits());
    return larger(static_cast<Extent>(ranges_[slot].high), 0);
  }

  void evaluate() noexcept {
    for (const Step& step : steps_) values[step.result] = compute(step.kind, values[step.a], values[step.b]);
  }

  /// The first condition of a stage that does not hold, or null.
  // NOLINTNEXTLINE(bugprone-exception-escape): a shape of two numbers always fits.
  const Formula* failed_condition(int stage, Shape& sizes) const noexcept {
    for (const Condition& condition : conditions_) {
      const Extent a = values[condition.a];
      const Extent b = values[condition.b];
      if (condition.stage != stage || holds(condition.formula->kind, a, b)) continue;
      sizes = {a, b};
      return condition.formula;
    }
    return nullptr;
  }

 private:
  /// No step defines a symbol, so that kind is free.
  static constexpr Kind product = Kind::symbol;

  struct Step {
    Kind kind;
    Slot result, a, b;
  };

  struct Condition {
    const Formula* formula;
    Slot a, b;
    int stage;
  };

  struct Range {
    double low, high;
  };

  static Extent compute(Kind kind, Extent a, Extent b) {
    // Wrapping, since the values of a later stage's symbols may be stale.
    if (kind == product)
      return static_cast<Extent>(static_cast<std::uint64_t>(a) * static_cast<std::uint64_t>(b));
    switch (kind) {
      case Kind::sum: return a + b;
      case Kind::floor_divide: return floor_divide(a, b);
      case Kind::minimum: return smaller(a, b);
      case Kind::maximum: return larger(a, b);
      case Kind::broadcast: return a == 1 ? b : a;
      default: return a == 1 ? 0 : 1;
    }
  }

  static bool holds(Kind kind, Extent a, Extent b) {
    if (kind == Kind::at_least) return a >= b;
    if (kind == Kind::divisible) return b != 0 && a % b == 0;
    return a == b || (kind == Kind::broadcast && (a == 1 || b == 1));
  }

  Slot new_slot(Extent value, int stage) {
    values.push_back(value);
    stages_.push_back(stage);
    return values.size() - 1;
  }

  Slot emit(Kind kind, Slot a, Slot b) {
    steps_.push_back(
        {kind, new_slot(compute(kind, values[a], values[b]), std::max(stages_[a], stages_[b])), a, b});
    return steps_.back().result;
  }

  SINTER_COLD Range range_of(Slot slot) const {
    for (const Symbol& symbol : symbols)
      if (symbol.slot == slot) return {0, static_cast<double>(symbol.most)};
    const auto step =
        std::find_if(steps_.begin(), steps_.end(), [&](const Step& each) { return each.result == slot; });
    if (step == steps_.end()) return {static_cast<double>(values[slot]), static_cast<double>(values[slot])};
    const Range a = ranges_[step->a];
    const Range b = ranges_[step->b];
    switch (step->kind) {
      case product: {
        const auto corners = {a.low * b.low, a.low * b.high, a.high * b.low, a.high * b.high};
        return {std::min(corners), std::max(corners)};
      }
      case Kind::sum: return {a.low + b.low, a.high + b.high};
      case Kind::floor_divide:
        return {std::min(a.low, 0.0),
                std::floor(std::max(a.high, b.low < 0 ? -a.low : 0) / std::max(b.low, 1.0))};
      case Kind::minimum: return {std::min(a.low, b.low), std::min(a.high, b.high)};
      case Kind::moves: return {0, 1};
      default: return {std::min(a.low, b.low), std::max(a.high, b.high)};
    }
  }

  Formulas formulas_;
  std::vector<Step> steps_;
  std::vector<Condition> conditions_;
  std::vector<int> stages_;
  std::vector<Range> ranges_;
  std::map<Extent, Slot> slots_;
  std::map<std::pair<Slot, Slot>, Slot> products_;
};

/// The symbols that a graph reads from tensors, in running order.
inline std::vector<Extent> reads_of(Nodes graph) {
  std::vector<Extent> symbols;
  for (const Node& node : graph)
    if (node.is<ops::ReadExtent>()) symbols.push_back(node.as<ops::ReadExtent>().symbol);
  return symbols;
}

SINTER_COLD inline std::string spelled(Extent x, Formulas formulas) {
  std::string text;
  spell(x, Algebra(formulas), [&](const char* piece) { text += piece; });
  return text;
}

/// The whole message if the status has a formula; else its port's type.
SINTER_COLD inline std::string explain_dynamic(const Status& status) {
  using Cause = Status::Cause;
  if (status.formula == nullptr) {
    const std::string type = to_string(status.node->type, status.formulas);
    return status.wanted.is_static() && !status.node->type.shape.is_static()
               ? type + ", now " + to_string(status.wanted)
               : type;
  }
  const Formula& formula = *status.formula;
  const std::string first = std::to_string(status.given.dims[0]);
  const std::string second = std::to_string(status.given.dims[1]);
  const std::string holder =
      status.node == nullptr ? "" : std::string(status.node->op->name) + " \"" + status.node->name + "\"";
  std::string text =
      status.cause == Cause::condition_fails ? formula.name : std::string("\"") + formula.name + "\"";
  if (status.cause == Cause::unknown_extent)
    return text + " cannot be told from the size of " + holder + ": pass sinter::shaped(elements, {extents})";
  if (status.cause == Cause::extents_disagree)
    return text + " is " + first + ", but " + holder + " has " + second +
           (status.node->is<ops::State>() ? "; reset() drops it" : "");
  if (status.cause == Cause::above_maximum)
    return text + " is " + first + ", but must be from 0 to its maximum, " + second;

  if (*formula.label != '\0') text.append(" near \"").append(formula.label).append("\"");
  const auto side = [&](Extent x, const std::string& value) {
    return is_dynamic(x) ? spelled(x, status.formulas) + " = " + value : value;
  };
  const char* relation = formula.kind == Formula::Kind::broadcast  ? " does not broadcast with "
                         : formula.kind == Formula::Kind::equal    ? " must equal "
                         : formula.kind == Formula::Kind::at_least ? " must be at least "
                                                                   : " must be a multiple of ";
  text.append(": ").append(side(formula.a, first)).append(relation).append(side(formula.b, second));
  const bool is_fixed =
      formula.kind == Formula::Kind::equal && is_dynamic(formula.a) != is_dynamic(formula.b);
  return is_fixed ? text + "; the model, or its exporter, has fixed that size" : text;
}

/// A graph with each dynamic extent replaced by its present value.
SINTER_COLD inline std::vector<Node> specialised(Nodes graph, Tape& tape) {
  std::vector<Node> nodes(graph.begin(), graph.end());
  for (Node& node : nodes) {
    for (int axis = 0; axis < node.type.shape.rank; ++axis)
      node.type.shape[axis] = tape.value_of(node.type.shape[axis]);
    if (!node.op->holds_extents) continue;
    for (std::uint64_t& word : node.attributes.words)
      word = static_cast<std::uint64_t>(tape.value_of(static_cast<Extent>(word)));
  }
  return nodes;
}

}  // namespace sinter::detail
