#pragma once

// Arrays for a model's inputs and states, and the sizes that they give its dynamic dimensions.

#include "import/header.hpp"
#include "run/data_set.hpp"

namespace sinter::tool {

/// By symbol.
using Sizes = std::map<std::string, Extent>;

/// For a dynamic axis that has no size. A batch is small, and an image large enough for five halvings.
constexpr Extent guessed_extent(std::size_t axis) { return axis == 0 ? 2 : 32; }

bool same(const Array& a, const Array& b);

/// The first input that is not as pinned, or null.
const std::string* first_misfit(const Pins& pins, const Arrays& inputs);

/// Takes from `inputs` each value, and failing that each shape, that the importer asks to have pinned. Those
/// whose shapes it took are added to `forced`.
Generated generate_for(const onnx::Model& model, const Arrays& inputs, Pins& pins,
                       std::vector<std::string>& forced);

/// Whether each input and state has an array of its element type, rank and static extents.
bool accepts(const Generated& model, const Arrays& inputs);

/// The array under a port's ONNX name. Throws if it does not fit.
const Array& array_for(const GeneratedPort& port, const Arrays& inputs);

/// Raises each symbol's maximum to its size in these arrays.
void raise_maxima(const Generated& model, const Arrays& inputs, Sizes& maxima);

/// Seeded inputs and caches, and other states of zeros, at the sizes of --size. A symbol that only states
/// have is 0 by default. Any other that has no size is an error, unless it may be guessed.
Arrays seeded_inputs(const Generated& model, const std::vector<std::string>& size_flags, bool may_guess);

}  // namespace sinter::tool
