#pragma once

// The types of a graph's values, also where Sinter cannot import it.

#include <map>
#include <optional>
#include <string>

#include "import/pins.hpp"

namespace sinter::tool {

/// Every value of the main graph by name, with as much of its type as is known.
using ValueTypes = std::map<std::string, onnx::ValueInfo>;

/// The importer's shape rules come first, then what the file declares, and then what ONNX says of the op.
/// Only the pins' shapes count.
ValueTypes infer_types(const onnx::Model& model, const Pins& pins);

inline bool has_type(const onnx::ValueInfo& info) {
  return info.data_type != onnx::DataType::undefined || !info.container.empty();
}

/// Nothing unless the element's size and all extents are known.
std::optional<double> bytes_of(const onnx::ValueInfo& info);

}  // namespace sinter::tool
