#include "import/header.hpp"

#include <algorithm>

#include "host/text.hpp"
#include "import/spelling.hpp"

namespace sinter::tool {

namespace {

constexpr std::size_t line_width = 110;

struct Code {
  std::string text;
  Binding binding = Binding::call;
};

/// Breaks a statement, outside string literals, after commas and the equals sign and before operators.
std::string wrapped(std::string statement) {
  const std::string indent = "    ";
  std::string lines;
  for (std::size_t start = 0; statement.size() > line_width; start = indent.size()) {
    std::size_t best = 0;
    int best_cost = 0;
    int depth = 0;
    bool quoted = false;
    for (std::size_t i = start; i < statement.size() && (i <= line_width || best == 0); ++i) {
      const char c = statement[i];
      if (c == '\\') ++i;
      if (c == '"') quoted = !quoted;
      if (quoted) continue;
      const bool spaced = i > 0 && statement[i - 1] == ' ';
      if (c == '(' || c == '{' || (c == '<' && !spaced)) ++depth;
      if (c == ')' || c == '}' || (c == '>' && !spaced)) --depth;
      const bool may_break =
          c == ' ' && std::string_view(",=+-*/").find(statement[i - 1]) != std::string_view::npos;
      if (!may_break || (statement[i - 1] == '=' && depth > 0)) continue;
      const int cost =
          statement[i - 1] == '=' && statement.size() - i + indent.size() <= line_width ? -1 : depth;
      if (best != 0 && cost > best_cost) continue;
      best = i;
      best_cost = cost;
    }
    if (best == 0) break;
    lines += statement.substr(0, best) + "\n";
    statement.replace(0, best + 1, indent);
  }
  return lines + statement + "\n";
}

/// A constant written out, if that is short; else nothing.
std::string spelled_out(Term term) {
  constexpr Extent longest_table = 6;
  const Shape& shape = term.shape();
  if (term.is_empty()) return function("full", term.element(), 0, shape);
  const Tensor* value = term.known();
  if (value == nullptr) return "";
  if (is_uniform(*value))
    return function(shape.rank == 0 ? "scalar" : "full", term.element(), spell_element(*value, 0), shape);
  Extent counted_up = 0;
  while (counted_up < term.size() && value->at(counted_up) == static_cast<double>(counted_up)) ++counted_up;
  std::string flat;
  if (counted_up == term.size() && term.element() != Element::boolean) {
    flat = function("arange", term.element(), term.size());
  } else if (term.size() <= longest_table) {
    std::vector<std::string> numbers;
    numbers.reserve(longest_table);
    for (Extent i = 0; i < term.size(); ++i) numbers.push_back(spell_element(*value, i));
    flat = function("table", term.element(), join(numbers));
  }
  return flat.empty() || shape.rank == 1 ? flat : function("reshape", shape) + "(" + flat + ")";
}

/// Whether an operand of an elementwise call can be a bare `sn::constant`: another operand gives it its type,
/// and the others give the result its shape.
bool can_be_bare(Term call, Term operand) {
  const auto is_number = [](Term term) { return term.known() != nullptr && is_uniform(*term.known()); };
  if (!call->spelling.elementwise || !is_number(operand)) return false;
  const Terms& operands = call->spelling.operands;
  const bool selects = operands[0].element() == Element::boolean && operands.size() == 3;
  if (selects && operand == operands[0]) return false;
  Shape shape;
  bool typed = false;
  for (std::size_t i = 0; i < operands.size(); ++i) {
    if (is_number(operands[i])) continue;
    broadcast_with(shape, operands[i].shape());
    typed = typed || !selects || i > 0 || operand.element() == Element::f32;
  }
  return typed && shape == call.shape();
}

class Writer {
 public:
  explicit Writer(const Translation& translation)
      : translation_(&translation),
        terms_(translation.terms.get()),
        uses_(terms_->size()),
        codes_(terms_->size()) {}

  Generated run(bool dispatched) && {
    count_uses();
    shorten_variables();
    std::vector<std::string> inputs;
    for (const auto& [name, term] : translation_->inputs) {
      const GeneratedPort& port = result_.inputs.emplace_back(port_for(name, term));
      declare(term, identifier(name, "input"), leaf("input", port.name, term), false);
      inputs.push_back(code(term).text);
    }
    for (const auto& [now, next] : translation_->states) {
      const GeneratedPort port = port_for(now.name, now.term);
      result_.states.push_back({port, next.name, next.term.shape() != now.term.shape()});
      declare(now.term, identifier(now.name, "state"), leaf("state", port.name, now.term), false);
      if (!next.term->stored) next.term->variable = identifier(next.name, "next");
    }
    if (!result_.definitions.empty()) result_.definitions += "\n";
    for (const auto& [name, term] : translation_->outputs) {
      result_.outputs.push_back(port_for(name, term));
      if (!term->stored) term->variable = identifier(name, "output");
    }
    for (std::size_t id = 0; id < terms_->size(); ++id)
      if (uses_[id] > 0 && codes_[id].text.empty() && !(*terms_)[id]->stored) define((*terms_)[id]);

    std::vector<std::string> parts{"sn::inputs(" + join(inputs) + ")"};
    for (std::size_t i = 0; i < result_.outputs.size(); ++i)
      parts.push_back(function("output", string_literal(result_.outputs[i].name)) + "(" +
                      code(translation_->outputs[i].term).text + ")");
    for (const auto& [now, next] : translation_->states)
      parts.push_back("sn::next(" + code(now.term).text + ", " + code(next.term).text + ")");
    const std::string type = "sn::Strict<decltype(sn::model(" + join(parts) + "))>";
    result_.definitions += "\n" + model_definition(dispatched ? "sn::Dispatched<" + type + ">" : type);
    return std::move(result_);
  }

 private:
  GeneratedPort port_for(const std::string& name, Term term) {
    return {port_names_.claim(public_name(name)), name, term.type(), terms_->describe(term.type())};
  }

  std::string leaf(const char* kind, const std::string& name, Term term) {
    std::vector<std::string> extents;
    for (const Extent extent : term.shape()) {
      const Symbol* symbol = terms_->find_symbol(extent);
      if (symbol != nullptr) result_.symbols[extent] = symbol->name;
      extents.push_back(symbol != nullptr ? function("dim", string_literal(symbol->name)) : spell(extent));
    }
    return function(kind, string_literal(name), term.element(), join(extents));
  }

  /// Finds what the outputs need, and spells out the constants among that.
  void count_uses() {
    for (const NamedTerm& output : translation_->outputs) ++uses_[output.term->id];
    for (const StatePair& state : translation_->states) ++uses_[state.output.term->id];
    for (std::size_t id = terms_->size(); id-- > 0;) {
      const Term term = (*terms_)[id];
      if (uses_[id] == 0) continue;
      codes_[id].text = spelled_out(term);
      if (!codes_[id].text.empty()) continue;
      for (const Term operand : term->spelling.operands) ++uses_[operand->id];
    }
  }

  void shorten_variables() {
    std::vector<std::string> names;
    for (std::size_t id = 0; id < terms_->size(); ++id)
      if (uses_[id] > 0 && codes_[id].text.empty() && !(*terms_)[id]->variable.empty())
        names.push_back((*terms_)[id]->variable);
    const std::string prefix = common_prefix(names);
    for (std::size_t id = 0; id < terms_->size(); ++id)
      if ((*terms_)[id]->variable.starts_with(prefix)) (*terms_)[id]->variable.erase(0, prefix.size());
  }

  std::string add_weight(Term term, const std::string& name) {
    const std::string unique = weight_names_.claim(public_name(name));
    result_.weights.push_back({unique, term->stored.value_or(Array())});
    return unique;
  }

  /// A weight is declared just before its first use.
  const Code& code(Term term) {
    if (codes_[term->id].text.empty())
      declare(term, identifier(term->variable, "weight"), leaf("weight", add_weight(term, term->name), term),
              false);
    return codes_[term->id];
  }

  void declare(Term term, const std::string& wanted, const std::string& value, bool show_type) {
    const std::string variable = variables_.claim(wanted);
    std::string lines = wrapped("constexpr auto " + variable + " = " + value + ";");
    const std::string type = terms_->describe(term.type());
    const std::string note = "  // " + type.substr(term.element() == Element::f32 ? type.find('[') : 0);
    const std::size_t last_line = lines.size() - (lines.rfind('\n', lines.size() - 2) + 1);
    if (show_type && last_line + note.size() <= line_width) lines.insert(lines.size() - 1, note);
    result_.definitions += lines;
    codes_[term->id] = {variable};
  }

  std::string operand_text(Term call, std::size_t position) {
    const Spelling& spelling = call->spelling;
    const Term operand = spelling.operands[position];
    if (can_be_bare(call, operand)) return function("constant", spell_element(operand.value(), 0));
    const Code& inner = code(operand);
    const bool binds_tighter = spelling.binding == Binding::loose ? inner.binding == Binding::call
                                                                  : inner.binding > spelling.binding;
    const bool chains = position == 0 && inner.binding == spelling.binding && inner.binding != Binding::loose;
    return spelling.binding == Binding::call || binds_tighter || chains ? inner.text : "(" + inner.text + ")";
  }

  void define(Term term) {
    std::string text;
    std::size_t position = 0;
    for (const char c : term->spelling.pattern)
      text += c == '$' ? operand_text(term, position++) : std::string(1, c);
    ++result_.calls;
    constexpr std::size_t longest_inline = 160;
    if (term->variable.empty() && uses_[term->id] == 1 && text.size() <= longest_inline) {
      codes_[term->id] = {text, term->spelling.binding};
    } else {
      // A call that gives a struct of results has a placeholder type.
      const bool has_shape = term.rank() > 0 || (!term->name.empty() && term->extents.empty());
      declare(term, identifier(term->variable, term->extents.empty() ? "part" : "extent"), text, has_shape);
    }
  }

  /// Stored scalars that the header spells out go into the file too, where `load` can see that they still
  /// agree.
  std::string model_definition(const std::string& type) {
    std::string assumed;
    for (const auto& [name, term] : translation_->scalars)
      assumed +=
          "      {" + string_literal(add_weight(term, name)) + ", " + spell_element(term.value(), 0) + "},\n";
    if (assumed.empty()) return wrapped("using Model = " + type + ";");
    // As a template it has the graph in its name, so the linker tells it from another version's.
    return "template <class Graph>\nstruct Assuming : Graph {\n"
           "  // These stored scalars are constants above, so load refuses weights in which they differ.\n"
           "  static constexpr sn::Assumed assumed[] = {\n" +
           assumed + "  };\n};\n\n" + wrapped("using Model = Assuming<" + type + ">;");
  }

  const Translation* translation_;
  TermList* terms_;
  std::vector<int> uses_;
  std::vector<Code> codes_;
  UniqueNames variables_;
  UniqueNames port_names_;
  UniqueNames weight_names_;
  Generated result_;
};

}  // namespace

Generated generate(const Translation& translation, bool dispatched) {
  return Writer(translation).run(dispatched);
}

std::string header_text(const Generated& model, const std::string& name,
                        const std::vector<std::string>& comment) {
  std::string text;
  for (const std::string& line : comment) text += "//" + (line.empty() ? "" : " " + line) + "\n";
  return text + (comment.empty() ? "" : "\n") + "#pragma once\n\n" + model.includes +
         "\nnamespace models::" + name + " {\n\nnamespace sn = ::sinter;\n\n" + model.definitions +
         "\n}  // namespace models::" + name + "\n";
}

}  // namespace sinter::tool
