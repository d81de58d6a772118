#pragma once

// A model under translation: a list of terms, each a call to the library's public API. A term has a spelling,
// for the header, and a meaning, which is a library op: that gives its type and, on demand, its value.

#include <deque>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include <sinter/graph/node.hpp>

#include "import/budget.hpp"
#include "import/spelling.hpp"
#include "onnx/model.hpp"

namespace sinter::tool {

/// The most changeable thing that a value depends on.
enum class Origin : std::uint8_t {
  architecture,  ///< Shapes and constants. The header may spell the value out.
  weights,       ///< The header computes it, so that other weights can be loaded.
  inputs,
};

/// How tightly a spelling binds.
enum class Binding : std::uint8_t { loose, sum, product, call };

class TermList;
struct TermData;

/// A handle on a term. An empty one stands for an omitted input or output.
class Term {
 public:
  Term() = default;
  explicit Term(TermData* data) : data_(data) {}

  explicit operator bool() const { return data_ != nullptr; }
  TermData* operator->() const { return data_; }
  friend bool operator==(Term, Term) = default;

  const TensorType& type() const;
  const Shape& shape() const { return type().shape; }
  Element element() const { return type().element; }
  int rank() const { return shape().rank; }
  Extent size() const { return shape().size(); }
  /// Static, and without elements: so it depends on nothing.
  bool is_empty() const { return size() == 0 && shape().is_static(); }

  /// These throw if there is no such axis. A negative one counts from the end.
  int axis(Extent which) const;
  Extent extent(Extent which) const { return shape()[axis(which)]; }

  /// The elements. Throws NeedsValue if they depend on an input, and NeedsShape if on a dynamic extent.
  const Tensor& value() const;

  /// The elements, if they belong to the architecture and are cheap to compute.
  const Tensor* known() const;

  /// Whether `known()` gives this number everywhere.
  bool is_all(double number) const;

 private:
  TermData* data_ = nullptr;
};

using Terms = std::vector<Term>;

struct Spelling {
  std::string pattern;  ///< C++ in which each `$` stands for the next operand.
  Terms operands;
  Binding binding = Binding::call;
  bool elementwise = false;  ///< So an operand that is one number can be a `sn::constant`.
};

struct TermData {
  TermList* list = nullptr;
  std::size_t id = 0;
  TensorType type;
  Origin origin = Origin::architecture;
  Spelling spelling;

  // The meaning: stored elements, or an op over operands. With neither, it is an input or cannot be folded.
  std::optional<Array> stored;
  const OpInfo* op = nullptr;
  Attributes attributes;
  Terms operands;
  bool computable = true;
  std::optional<Tensor> cached;
  std::vector<Extent> extents;  ///< Its elements, if it is a shape tensor that holds a dynamic extent.

  std::string name;      ///< In the ONNX model, if it has one there.
  std::string variable;  ///< What the header should call it. Empty if it may be written in place.

  bool is_input() const { return origin == Origin::inputs && operands.empty(); }
};

/// A rank, an attribute or a branch depends on these inputs.
struct NeedsValue : Error {
  explicit NeedsValue(std::vector<std::string> names)
      : Error("a value is not constant"), inputs(std::move(names)) {}
  std::vector<std::string> inputs;
};

/// Something must be static that depends on these extents.
struct NeedsShape : Error {
  explicit NeedsShape(std::vector<Extent> dynamic)
      : Error("an extent is not static"), extents(std::move(dynamic)) {}
  std::vector<Extent> extents;
};

/// A value comes from a term that has a spelling, but no op to compute it.
struct NotFolded : Error {
  using Error::Error;
};

/// A `sn::dim`, or with a bound, a `sn::extent_from`.
struct Symbol {
  std::string name;
  Extent extent = 0;
  std::string value_of;  ///< The input that holds it, if it has a bound.
};

/// Owns terms, each after its operands, and the formulas of their dynamic extents.
class TermList {
 public:
  Budget budget;
  std::vector<std::string> warnings;

  Algebra algebra();
  Formulas formulas() const { return formulas_.view(); }

  /// A new symbol, with a name like the wanted one.
  const Symbol& add_symbol(const std::string& wanted, Extent bound = 0, const std::string& value_of = "");
  const Symbol* find_symbol(Extent extent) const;
  /// The symbols that an extent is computed from.
  std::set<Extent> symbols_in(Extent extent);

  /// With dynamic extents by their names.
  std::string describe(const TensorType& type);

  /// The terms that spell dynamic extents.
  std::map<Extent, Term> sizes;

  Term input(const std::string& name, const TensorType& type);
  Term stored(const Array& array, Origin origin);
  Term constant(const Tensor& value);

  /// Applies an op. Throws if its shape rule refuses the operands.
  Term apply(const OpInfo& op, const Attributes& attributes, const Terms& operands, Spelling spelling);

  /// A call that has the given type and is never folded.
  Term opaque(const TensorType& type, Spelling spelling);

  std::size_t size() const { return terms_.size(); }
  Term operator[](std::size_t id) { return Term(&terms_[id]); }

 private:
  Term add(const TensorType& type, Origin origin);
  Term add(const TensorType& type, const Terms& operands, Spelling spelling);

  std::deque<TermData> terms_;
  FormulaTable<16 * max_formulas> formulas_;  // It holds those of unused terms too.
  std::deque<Symbol> symbols_;
  UniqueNames symbol_names_;
};

/// As checked_shape, but it lets dynamic extents through.
Shape shape_from(const std::vector<Extent>& extents);

Array to_array(const Tensor& tensor);

/// Whether there are elements, all with the same bits.
bool is_uniform(const Tensor& tensor);

}  // namespace sinter::tool
