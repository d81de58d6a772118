#include "import/states.hpp"

#include <algorithm>

#include <sinter/ops/leaves.hpp>

#include "import/call.hpp"
#include "import/spelling.hpp"

namespace sinter::tool {

void pair_states(const Pins& pins, Translation& model) {
  TermList& terms = *model.terms;
  for (const auto& [from, to] : pins.states) {
    const NamedTerm input = *std::ranges::find(model.inputs, from, &NamedTerm::name);
    const NamedTerm output = *std::ranges::find(model.outputs, to, &NamedTerm::name);
    Algebra algebra = terms.algebra();
    const auto can_keep = [&](Extent now, Extent next) {
      return is_dynamic(now) || !is_dynamic(next) || !algebra.at_least_zero(algebra.plus(next, -now));
    };
    require(ops::Next::infer({{input.term.type(), output.term.type()}, 2}, algebra).ok() &&
                std::ranges::equal(input.term.shape(), output.term.shape(), can_keep),
            "--state " + printable(from) + "=" + printable(to) + ": the input is " +
                terms.describe(input.term.type()) + ", but the output is " +
                terms.describe(output.term.type()));
    model.states.push_back({input, output});
  }
  for (const StatePair& state : model.states) {
    std::erase_if(model.inputs, [&](const NamedTerm& port) { return port.name == state.input.name; });
    std::erase_if(model.outputs, [&](const NamedTerm& port) { return port.name == state.output.name; });
  }
  require(!model.outputs.empty(), "--state leaves the model no output");
}

}  // namespace sinter::tool
