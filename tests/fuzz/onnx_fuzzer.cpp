// A model is refused with an Error, or else it becomes a header. Outputs that are constant are evaluated too.

#include <cstdint>

#include "import/header.hpp"

namespace {

using namespace sinter::tool;

/// So little that a slow or large import shows work that the budget does not count.
Budget small_budget() {
  constexpr int log2_of_share = -10;
  Budget budget;
  for (Allowance* each : {&budget.parts, &budget.terms, &budget.elements, &budget.operations})
    each->scale(each == &budget.terms ? log2_of_share / 2 : log2_of_share);
  budget.algebra_steps >>= -log2_of_share;  // NOLINT(*-signed-bitwise)
  return budget;
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) try {
  static const ScratchFolder empty_folder;
  onnx::Model model = onnx::parse_model({reinterpret_cast<const char*>(data), size});
  model.folder = empty_folder.path();
  const Translation translation = translate(model, {}, small_budget());
  generate(translation);
  for (const NamedTerm& output : translation.outputs)
    if (output.term->origin != Origin::inputs) output.term.value();
  return 0;
} catch (const sinter::Error&) {
  return 0;
}
