#include "import/structure.hpp"

#include <algorithm>

#include "host/text.hpp"
#include "import/spelling.hpp"

namespace sinter::tool {

std::set<std::string> names_read_by(const onnx::Node& node) {
  std::set<std::string> names(node.inputs.begin(), node.inputs.end());
  for (const onnx::Attribute& attribute : node.attributes) {
    if (!attribute.graph) continue;
    const onnx::Graph& graph = *attribute.graph;
    std::set<std::string> inner;
    for (const onnx::ValueInfo& output : graph.outputs) inner.insert(output.name);
    for (const onnx::Node& nested : graph.nodes) inner.merge(names_read_by(nested));
    for (const onnx::Node& nested : graph.nodes)
      for (const std::string& output : nested.outputs) inner.erase(output);
    for (const onnx::StoredTensor& tensor : graph.initializers) inner.erase(tensor.name);
    for (const onnx::ValueInfo& input : graph.inputs) inner.erase(input.name);
    names.merge(inner);
  }
  return names;
}

namespace {

using Ids = std::vector<std::size_t>;

/// For each node, the nodes that it reads; and last, those that make the outputs.
std::vector<Ids> dependencies(const std::vector<onnx::Node>& nodes, const std::vector<std::string>& outputs,
                              Problems& problems) {
  std::map<std::string, std::size_t> makers;
  for (std::size_t id = 0; id < nodes.size(); ++id)
    for (const std::string& name : nodes[id].outputs)
      if (!name.empty() && !makers.emplace(name, id).second)
        problems.add("the value " + quote(name) + " is defined twice", describe(nodes[id]));
  std::vector<Ids> reads(nodes.size() + 1);
  for (std::size_t id = 0; id < reads.size(); ++id) {
    const auto names =
        id < nodes.size() ? names_read_by(nodes[id]) : std::set(outputs.begin(), outputs.end());
    for (const std::string& name : names)
      if (makers.contains(name)) reads[id].push_back(makers.at(name));
  }
  return reads;
}

std::vector<bool> reached_from_last(const std::vector<Ids>& reads) {
  std::vector<bool> reached(reads.size());
  for (Ids stack = reads.back(); !stack.empty();) {
    const std::size_t id = stack.back();
    stack.pop_back();
    if (!reached[id]) stack.insert(stack.end(), reads[id].begin(), reads[id].end());
    reached[id] = true;
  }
  return reached;
}

bool is_made_up(const std::string& name) {
  const std::string stem = name.substr(0, name.find_last_not_of("0123456789_.") + 1);
  return stem.empty() || stem == "val" || stem == "input" || stem.starts_with("onnx::");
}

}  // namespace

std::vector<const onnx::Node*> running_order(const std::vector<onnx::Node>& nodes,
                                             const std::vector<std::string>& outputs, Problems& problems) {
  enum class Mark : std::uint8_t { unseen, open, done };
  std::vector<Ids> reads = dependencies(nodes, outputs, problems);
  const std::vector<bool> needed = reached_from_last(reads);
  std::vector<Mark> marks(nodes.size(), Mark::unseen);
  std::vector<const onnx::Node*> order;
  for (std::size_t root = 0; root < nodes.size(); ++root) {
    for (Ids path(marks[root] == Mark::unseen ? 1 : 0, root); !path.empty();) {
      const std::size_t id = path.back();
      marks[id] = reads[id].empty() ? Mark::done : Mark::open;
      if (marks[id] == Mark::done) {
        if (needed[id]) order.push_back(&nodes[id]);
        path.pop_back();
        continue;
      }
      const std::size_t next = reads[id].back();
      reads[id].pop_back();
      if (marks[next] == Mark::unseen) path.push_back(next);
      if (marks[next] != Mark::open) continue;
      for (auto member = std::ranges::find(path, next); member != path.end(); ++member)
        problems.add("the graph has a cycle", describe(nodes[*member]));
    }
  }
  return order;
}

void add_readers(const std::vector<onnx::Node>& nodes, Readers& readers) {
  for (const onnx::Node& node : nodes) {
    for (const std::string& input : node.inputs) readers[input].insert(node.op_type);
    for (const onnx::Attribute& attribute : node.attributes)
      if (attribute.graph) add_readers(attribute.graph->nodes, readers);
  }
}

bool names_a_parameter(const std::string& name) {
  const std::size_t dot = name.rfind('.');
  const bool is_path = dot != std::string::npos && name.find_first_of("/:", dot) == std::string::npos &&
                       name.find_first_not_of("0123456789_", dot + 1) != std::string::npos;
  const std::vector<std::string> words = split_text(snake_case(name), "_");
  for (const char* word : {"weight", "bias", "gamma", "kernel", "gain", "logit", "temperature"})
    if (std::ranges::find(words, word) != words.end()) return true;
  return is_path;
}

std::string plain_name(std::string name) {
  for (const std::string_view suffix : {"_output_0", "_Output_0", ":0", "/ReadVariableOp"})
    if (name.ends_with(suffix)) name.erase(name.size() - suffix.size());
  return snake_case(name.starts_with("onnx::") ? name.substr(name.rfind(':')) : name);
}

std::string variable_for(const onnx::Node& node, const std::string& output) {
  return is_made_up(output) || plain_name(output).empty() ? snake_case(node.op_type) : plain_name(output);
}

std::vector<std::string> output_names(const onnx::Graph& graph) {
  std::vector<std::string> names;
  names.reserve(graph.outputs.size());
  for (const onnx::ValueInfo& output : graph.outputs) names.push_back(output.name);
  return names;
}

}  // namespace sinter::tool
