#pragma once

// What a translator sees of an ONNX node, and the table of translators.

#include <span>

#include "host/text.hpp"
#include "import/term.hpp"

namespace sinter::tool {

using Extents = std::vector<Extent>;

/// A node, with terms for its inputs.
class Call {
 public:
  Call(const onnx::Node& node, Extent opset, Terms inputs, TermList& terms, const Path& folder)
      : node_(&node), opset_(opset), inputs_(std::move(inputs)), terms_(&terms), folder_(&folder) {}

  const onnx::Node& node() const { return *node_; }
  Extent opset() const { return opset_; }
  TermList& terms() const { return *terms_; }

  /// Throws if the input is omitted.
  Term operator[](std::size_t input) const;
  /// Empty if the input is omitted.
  Term optional(std::size_t input) const { return input < inputs_.size() ? inputs_[input] : Term(); }
  /// At least one, and none omitted.
  Terms all() const;

  std::size_t outputs() const { return node_->outputs.size(); }
  bool wants(std::size_t output) const { return output < outputs() && !node_->outputs[output].empty(); }

  // Attributes. One that has no fallback is required.
  bool has(std::string_view name) const { return node_->find(name) != nullptr; }
  Extent integer(std::string_view name, std::optional<Extent> fallback = {}) const;
  bool flag(std::string_view name, bool fallback = false) const {
    return integer(name, fallback ? 1 : 0) != 0;
  }
  float real(std::string_view name, std::optional<float> fallback = {}) const;
  std::string text(std::string_view name, const std::string& fallback) const;
  /// Of one element.
  Array tensor(std::string_view name) const;
  /// Its lists are empty if it is absent.
  const onnx::Attribute& attribute(std::string_view name) const;

  /// A list that is an attribute in early opsets and an input in later ones. Empty if it is neither.
  Extents list(std::string_view name, std::size_t input) const;

 private:
  const onnx::Node* node_;
  Extent opset_;
  Terms inputs_;
  TermList* terms_;
  const Path* folder_;
};

/// The elements of an integer term, which must be constant; none for an empty handle.
Extents integers_of(Term term);
Extent integer_of(Term term);

/// A node's outputs. Those that nothing wants may be left off the end.
struct Results {
  Results(Term only) : terms{only} {}                    // NOLINT(*-explicit-*)
  Results(Terms several) : terms(std::move(several)) {}  // NOLINT(*-explicit-*)
  Terms terms;
};

struct Operator {
  const char* name;
  Results (*translate)(const Call&);
  /// The attributes that it understands, between spaces. `mode=a|b` lists all the values that it does.
  const char* attributes = "";
};

inline constexpr Extent newest_opset = 29;

/// Every op of ONNX's own domain that imports, by name. The importer itself translates Constant and If.
std::span<const Operator> operators();

}  // namespace sinter::tool
