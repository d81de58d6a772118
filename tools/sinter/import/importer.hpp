#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "import/pins.hpp"
#include "import/term.hpp"

namespace sinter::tool {

struct NamedTerm {
  std::string name;
  Term term;
};

/// An input, and the output that becomes its value in the next run.
struct StatePair {
  NamedTerm input;
  NamedTerm output;
};

/// An ONNX model as terms.
struct Translation {
  std::unique_ptr<TermList> terms = std::make_unique<TermList>();
  std::vector<NamedTerm> inputs;  ///< Without those whose value is pinned, and without states.
  std::vector<NamedTerm> outputs;
  std::vector<StatePair> states;
  std::vector<NamedTerm> scalars;  ///< Float initialisers that became constants of the architecture.
};

/// Throws an ImportError that lists everything in the way, or PastLimit.
Translation translate(const onnx::Model& model, const Pins& pins, const Budget& budget = {});

/// Sees each node of the main graph in running order, with a term for each input and output. Those that could
/// not be translated are empty, and it may put terms of its own in `outputs` for later nodes to read.
using Tracer =
    std::function<void(const onnx::Node& node, const Terms& inputs, Terms& outputs, TermList& terms)>;

/// Translates as much as it can, for the sake of the shapes. Stored tensors of any type are widened.
void trace(const onnx::Model& model, const Pins& pins, const Tracer& tracer);

}  // namespace sinter::tool
