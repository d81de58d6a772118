#pragma once

// What ONNX's own ops give, as far as that follows from the types of their inputs alone.

#include <cstddef>
#include <vector>

#include "onnx/model.hpp"

namespace sinter::tool {

/// The element type and the shape of one output, each only if it is known.
onnx::ValueInfo output_type(const onnx::Node& node, const std::vector<onnx::ValueInfo>& inputs,
                            std::size_t output);

}  // namespace sinter::tool
