#pragma once

// What can be told of an ONNX graph from its names alone.

#include <map>
#include <set>
#include <string>
#include <vector>

#include "import/problems.hpp"
#include "onnx/model.hpp"

namespace sinter::tool {

/// A node's inputs, and whatever its nested graphs take from outside.
std::set<std::string> names_read_by(const onnx::Node& node);

/// The nodes that the outputs depend on, each after those it reads, and otherwise in the file's order.
/// Reports cycles and values that are defined twice.
std::vector<const onnx::Node*> running_order(const std::vector<onnx::Node>& nodes,
                                             const std::vector<std::string>& outputs, Problems& problems);

/// For each value, the types of the ops that read it, in nested graphs too.
using Readers = std::map<std::string, std::set<std::string>>;
void add_readers(const std::vector<onnx::Node>& nodes, Readers& readers);

/// Whether a name is one that people give to a learned parameter.
bool names_a_parameter(const std::string& name);

/// The name in snake_case, without what exporters add to every name.
std::string plain_name(std::string name);

/// What a header should call a node's output: its own name, unless an exporter made that up.
std::string variable_for(const onnx::Node& node, const std::string& output);

std::vector<std::string> output_names(const onnx::Graph& graph);

}  // namespace sinter::tool
