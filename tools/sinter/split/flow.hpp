#pragma once

// An ONNX graph as steps that read values and weights.

#include <cstddef>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <tuple>
#include <vector>

#include "onnx/model.hpp"

namespace sinter::tool {

using Indices = std::vector<std::size_t>;

/// Finds the local functions that nodes call.
class Functions {
 public:
  explicit Functions(const onnx::Model& model);

  std::optional<std::size_t> called_by(const onnx::Node& node) const;
  /// Adds those that a node needs, through nested graphs and other functions too.
  void add_needed(const onnx::Node& node, std::set<std::size_t>& needed) const;

 private:
  const onnx::Model* model_;
  std::map<std::tuple<std::string, std::string, std::string>, std::size_t> indices_;
};

struct Flow {
  /// What does not flow between pieces: each piece that reads it holds a copy.
  struct Weight {
    enum class Kind : std::uint8_t {
      initializer,
      node,    ///< A Constant, or an Identity of a weight.
      nested,  ///< All that is stored in a node's attributes, or in a function's body.
    };

    Kind kind;
    std::size_t index;  ///< Among the graph's initializers or nodes.
    std::string name;
    double bytes;
    std::optional<std::size_t> source{};  ///< The weight that an Identity reads.
  };

  struct Value {
    std::string name;
    std::optional<std::size_t> maker{};  ///< A step. With none, it is an input of the model.
    bool is_output = false;
  };

  struct Step {
    const onnx::Node* node = nullptr;
    Indices reads{};  ///< With what its nested graphs capture.
    Indices writes{};
    Indices weights{};
  };

  /// Throws if the graph has a cycle, or a value that is defined twice or never.
  explicit Flow(const onnx::Model& source);

  const onnx::Model* model;
  Functions functions;
  std::vector<Weight> weights;
  std::vector<Value> values;
  std::vector<Step> steps;  ///< In a running order, without the nodes that no output needs.
  Step outputs;             ///< It has no node, and reads the model's outputs.
};

}  // namespace sinter::tool
