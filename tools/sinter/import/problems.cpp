#include "import/problems.hpp"

#include <algorithm>

#include "import/call.hpp"

namespace sinter::tool {

namespace {

constexpr int most_reports = 5000;

template <class T>
void add_once(std::vector<T>& list, const T& item) {
  if (std::ranges::find(list, item) == list.end()) list.push_back(item);
}

/// Why an op with this list of attributes cannot take this one; empty if it can.
std::string refusal(const onnx::Attribute& attribute, const char* understood) {
  // A hint for in-place execution in the first opsets, and annotations that tools leave behind.
  if (attribute.name == "consumed_inputs" || attribute.name.starts_with('_')) return "";
  for (const std::string& entry : split_text(understood, " ")) {
    std::vector<std::string> values = split_text(entry, "=|");
    if (values[0] != attribute.name) continue;
    values.erase(values.begin());
    std::vector<std::string> given = attribute.texts;
    for (const Extent number : attribute.integers)
      given.push_back(attribute.name == "to" ? name_of(static_cast<onnx::DataType>(number))
                                             : std::to_string(number));
    for (const std::string& value : given) {
      if (values.empty() || std::ranges::find(values, value) != values.end()) continue;
      return (attribute.name == "to" ? "unsupported type "
                                     : "unsupported attribute " + attribute.name + "=") +
             printable(value) + " (supported: " + join(values) + ")";
    }
    return "";
  }
  return "unsupported attribute " + quote(attribute.name);
}

}  // namespace

void Problems::add(const std::string& what, const std::string& where) {
  if (reports_ == most_reports) raise();  // Again, since a caller took it for one more problem.
  auto entry = std::ranges::find_if(found_, [&](const auto& found) { return found.first == what; });
  if (entry == found_.end()) entry = found_.insert(entry, {what, {}});
  add_once(entry->second, where);
  if (++reports_ < most_reports) return;
  found_.push_back({"the search for problems stopped after " + std::to_string(most_reports) + " places", {}});
  raise();
}

void Problems::needs_values(const std::vector<std::string>& inputs, const std::string& where) {
  for (const std::string& input : inputs) {
    add_once(inputs_to_pin_, input);
    add("the value of input " + quote(input) +
            " decides a shape, an attribute or a branch; fix it with --const " + printable(input) +
            "=VALUE, or if it holds only sizes, give their maximum with --bound " + printable(input) + "=N",
        where);
  }
}

void Problems::needs_shapes(const std::string& what, const std::vector<onnx::ValueInfo>& inputs,
                            const std::string& where) {
  std::string flags;
  for (const onnx::ValueInfo& input : inputs) {
    add_once(shapes_to_pin_, input.name);
    std::vector<std::string> parts;
    for (const onnx::Dimension& dimension : input.shape.value_or(std::vector<onnx::Dimension>(2)))
      parts.push_back(dimension.extent ? std::to_string(*dimension.extent) : "N");
    flags += " --shape " + printable(input.name) + "=" + join(parts, "x");
  }
  add(what + flags + ", with numbers for N", where);
}

void Problems::raise() const {
  if (found_.empty()) return;
  constexpr std::size_t most_places = 20;
  std::string message = "cannot import the model (" + counted(found_.size(), "problem") + "):";
  for (const auto& [what, places] : found_) {
    message += "\n  " + what;
    for (std::size_t i = 0; i < std::min(places.size(), most_places); ++i) message += "\n    at " + places[i];
    if (places.size() > most_places)
      message += "\n    and " + std::to_string(places.size() - most_places) + " more";
  }
  throw ImportError(message, inputs_to_pin_, shapes_to_pin_);
}

std::string describe(const onnx::Node& node) {
  const auto start_of = [](std::string_view name) { return name.substr(0, 1000); };
  const std::string kind = printable(start_of(node.op_type)) + " node ";
  return node.name.empty() && !node.outputs.empty() ? kind + "with output " + quote(start_of(node.outputs[0]))
                                                    : kind + quote(start_of(node.name));
}

bool is_supported(const onnx::Node& node, Problems& problems) {
  const auto op = std::ranges::find(operators(), node.op_type, &Operator::name);
  if (op == operators().end() || !node.domain.empty()) {
    problems.add(
        "unsupported op " + printable(node.domain.empty() ? node.op_type : node.domain + "." + node.op_type),
        describe(node));
    return false;
  }
  bool supported = true;
  for (const onnx::Attribute& attribute : node.attributes) {
    const std::string reason = refusal(attribute, op->attributes);
    if (!reason.empty()) problems.add(reason, describe(node));
    supported = supported && reason.empty();
  }
  return supported;
}

}  // namespace sinter::tool
