#pragma once

// Limits on the work of an import. A small file can ask for any amount: functions multiply when they are
// inlined, and constants when they are folded.

#include <string>

#include <sinter/graph/node.hpp>

#include "onnx/model.hpp"

namespace sinter::tool {

/// Ends an import at once, where another error is one problem among several.
struct PastLimit : Error {
  using Error::Error;
};

class Allowance {
 public:
  /// `excess` has a `$` where the limit goes.
  Allowance(int log2_of_limit, const char* excess) : log2_of_limit_(log2_of_limit), excess_(excess) {}

  /// Throws PastLimit unless that much is left.
  void spend(double amount);
  /// Whether a half would still be left.
  bool can_spare(double amount) const;
  /// Multiplies the limit by 2^`log2_of_factor`.
  void scale(int log2_of_factor) { log2_of_limit_ += log2_of_factor; }

 private:
  int log2_of_limit_;
  const char* excess_;
  double spent_ = 0;
};

/// What the reference evaluator needs for an op.
struct FoldingCost {
  double elements = 0;
  double operations = 0;
};

struct Budget {
  Allowance parts{22, "with its functions inlined, the model has more than $ nodes, names and attributes"};
  Allowance terms{18, "the model becomes more than $ calls"};
  Allowance elements{26,
                     "the constants that decide shapes, attributes and branches take more than $ elements"};
  Allowance operations{29, "folding the model's constants takes more than $ operations"};
  Extent algebra_steps = Extent{1} << 30U;

  /// For a caller that means to evaluate a whole model by folding it.
  static Budget for_evaluation() {
    constexpr int endless = 100;
    Budget budget;
    budget.elements.scale(endless);
    budget.operations.scale(endless);
    return budget;
  }
};

/// Compositions cost what they expand to.
FoldingCost folding_cost(const OpInfo& op, const Attributes& attributes, const Types& operands);

/// The work of copying or walking something, with its nested graphs but without its tensors' elements.
double parts_in(const onnx::Attribute& attribute);
double parts_in(const onnx::Node& node);

}  // namespace sinter::tool
