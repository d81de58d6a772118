#pragma once

#include <set>

#include "import/pins.hpp"
#include "import/structure.hpp"
#include "import/term.hpp"

namespace sinter::tool {

/// Loads a model's initialisers and constants, and decides which are weights and which are architecture.
class StoredTensors {
 public:
  StoredTensors(const onnx::Model& model, const Pins& pins);

  /// With `any_type`, a type that Sinter lacks is widened even where the model computes in it.
  Term load(const onnx::StoredTensor& tensor, const std::string& name, TermList& terms, bool any_type);
  bool has_loaded(const std::string& name) const { return loaded_.contains(name); }

 private:
  bool read_only_by(const std::string& name, const std::set<std::string>& ops);
  bool is_learned(const std::string& name, const TensorType& type);

  const Pins* pins_;
  onnx::TensorLoader loader_;
  Readers readers_;
  std::set<std::string> loaded_;
};

/// What a Constant node holds.
onnx::StoredTensor tensor_of_constant(const onnx::Node& node);

}  // namespace sinter::tool
