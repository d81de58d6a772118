#pragma once

// What the user, or a data set, fixes about a model's inputs.

#include <map>
#include <set>
#include <string>
#include <vector>

#include "import/problems.hpp"
#include "import/term.hpp"
#include "onnx/model.hpp"

namespace sinter::tool {

struct Pins {
  std::map<std::string, std::vector<onnx::Dimension>> shapes;
  std::map<std::string, Array> values;
  std::set<std::string> weights;  ///< Stored scalars that must stay weights.
  std::map<std::string, Extent> bounds;
  std::map<std::string, std::string> states;  ///< For an input, the output that holds its next value.
};

/// The arguments of --shape, --const, --weight, --bound and --state, as typed.
struct PinFlags {
  std::vector<std::string> shapes{};
  std::vector<std::string> values{};
  std::vector<std::string> weights{};
  std::vector<std::string> bounds{};
  std::vector<std::string> states{};
};

/// Throws if a flag is malformed or names no input.
Pins parse_pins(const PinFlags& flags, const onnx::Graph& graph);

std::vector<onnx::Dimension> dimensions_of(const Shape& shape);

/// As in "[batch,2]".
std::string text_of(const std::vector<onnx::Dimension>& dimensions);

/// Whether a pinned shape fits a declared one. It adds what the declared names stand for to `symbols`.
bool bind_names(const std::vector<onnx::Dimension>& declared, const std::vector<onnx::Dimension>& pinned,
                std::map<std::string, onnx::Dimension>& symbols);

/// Whether a shape has the rank and the numbers of these dimensions.
bool fits(const Shape& shape, const std::vector<onnx::Dimension>& dimensions);

/// Splits NAME=N, where N is not negative.
std::pair<std::string, Extent> parse_size(const std::string& text);

/// The type of each input, or nothing where that is a problem. Pinning one use of a named dimension pins all.
/// Those left open become symbols of `terms`.
std::vector<std::optional<TensorType>> input_types(const onnx::Graph& graph, const Pins& pins,
                                                   TermList& terms, Problems& problems);

/// Reports a declared type that the library lacks. False if it did.
bool has_supported_type(const onnx::ValueInfo& info, const std::string& where, Problems& problems);

}  // namespace sinter::tool
