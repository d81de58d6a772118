#pragma once

#include <string>
#include <utility>
#include <vector>

#include <sinter/core/error.hpp>

#include "onnx/model.hpp"

namespace sinter::tool {

/// Everything that keeps a model from importing.
struct ImportError : Error {
  ImportError(const std::string& message, std::vector<std::string> inputs, std::vector<std::string> shapes)
      : Error(message), inputs_to_pin(std::move(inputs)), shapes_to_pin(std::move(shapes)) {}

  /// Inputs whose values decide a rank, an attribute or a branch.
  std::vector<std::string> inputs_to_pin;
  /// Inputs whose dynamic extents are, or may be, in the way.
  std::vector<std::string> shapes_to_pin;
};

/// Gathers problems, so that one run reports them all, each once with the places where it occurs.
class Problems {
 public:
  /// Raises them all once there are thousands.
  void add(const std::string& what, const std::string& where);
  void needs_values(const std::vector<std::string>& inputs, const std::string& where);
  /// Adds `what`, followed by the flags that pin these inputs' shapes.
  void needs_shapes(const std::string& what, const std::vector<onnx::ValueInfo>& inputs,
                    const std::string& where);

  /// Throws an ImportError if there are any.
  void raise() const;

 private:
  std::vector<std::pair<std::string, std::vector<std::string>>> found_;
  std::vector<std::string> inputs_to_pin_;
  std::vector<std::string> shapes_to_pin_;
  int reports_ = 0;
};

/// "Conv node 'stem'", or by its first output if it has no name.
std::string describe(const onnx::Node& node);

/// Reports what can be seen without shapes: an unknown op, attribute or attribute value. False if it did.
bool is_supported(const onnx::Node& node, Problems& problems);

}  // namespace sinter::tool
