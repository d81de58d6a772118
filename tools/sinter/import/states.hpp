#pragma once

#include "import/importer.hpp"

namespace sinter::tool {

/// Takes the inputs and outputs that --state names out of their lists.
void pair_states(const Pins& pins, Translation& model);

}  // namespace sinter::tool
