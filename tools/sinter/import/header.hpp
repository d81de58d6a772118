#pragma once

// From terms to C++.

#include <string>
#include <vector>

#include "import/importer.hpp"

namespace sinter::tool {

struct NamedArray {
  std::string name;
  Array array;
};

struct GeneratedPort {
  std::string name;  ///< In the header.
  std::string onnx_name;
  TensorType type;
  std::string description;  ///< Its type, with dynamic extents by their names.
};

struct GeneratedState : GeneratedPort {
  std::string next_name;  ///< Of the ONNX output that it takes its next value from.
  bool changes_shape = false;
};

/// A model as C++, and the tensors that it loads.
struct Generated {
  std::string includes = "#include <sinter/sinter.hpp>\n";
  std::string definitions;  ///< Ends with `Model`.
  std::vector<NamedArray> weights;
  std::vector<GeneratedPort> inputs;
  std::vector<GeneratedPort> outputs;
  std::vector<GeneratedState> states;
  std::map<Extent, std::string> symbols;  ///< Those in the shapes of the inputs and the states.
  std::size_t calls = 0;                  ///< A measure of its size.
};

/// A dispatched model picks its instruction set at run time.
Generated generate(const Translation& translation, bool dispatched = false);

/// A whole header that has the definitions in `models::NAME`. The comment's lines must be printable.
std::string header_text(const Generated& model, const std::string& name,
                        const std::vector<std::string>& comment);

}  // namespace sinter::tool
