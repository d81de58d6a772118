#pragma once

// A PartitionConfig as JSON: the config.json of Samsung ONE's onnx-subgraph, with further keys of our own.

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <fstream>
#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

#include <nlohmann/json.hpp>

#include <sinter/io/json_tree.hpp>
#include <sinter/partition/config.hpp>

namespace sinter {

inline constexpr std::size_t max_partition_config_bytes = std::size_t{1} << 20U;

namespace detail::config_file {

using Kind = JsonNode::Kind;

inline constexpr double largest_number = 1e15;
inline constexpr double kibibyte = 1024;

inline bool flag(const JsonNode& node) { return node.expect(Kind::boolean, "true or false").number != 0; }

inline double amount(const JsonNode& node) {
  if (node.expect(Kind::number, "a number").number < 0) node.refuse("must not be negative");
  if (node.number > largest_number) node.refuse("must not exceed 1e15");
  return node.number;
}

inline double speed(const JsonNode& node) {
  if (amount(node) < 1 / largest_number) node.refuse("must be more than 0");
  return node.number;
}

inline std::size_t count(const JsonNode& node) {
  if (amount(node) != std::floor(node.number)) node.refuse("must be a whole number");
  return static_cast<std::size_t>(node.number);
}

/// An object that has no keys but the known ones.
class Members {
 public:
  Members(const JsonNode& object, std::initializer_list<std::string_view> known,
          const char* what = "an object")
      : object_(&object.expect(Kind::object, what)) {
    for (const JsonNode& member : object.children) {
      if (std::ranges::find(known, member.key) != known.end()) continue;
      std::string keys;
      for (const std::string_view key : known) keys.append(keys.empty() ? "" : ", ").append(key);
      JsonNode{.line = member.line}.refuse("unknown key " + quote(member.key) + "; the keys here are " +
                                           keys);
    }
  }

  const JsonNode* find(std::string_view key) const {
    const auto found = std::ranges::find(object_->children, key, &JsonNode::key);
    return found == object_->children.end() ? nullptr : &*found;
  }

  const JsonNode& operator[](std::string_view key) const {
    const JsonNode* member = find(key);
    if (member == nullptr) object_->refuse("lacks the key " + quote(key));
    return *member;
  }

  /// Leaves `into` as it is if the key is absent.
  template <class T, class Read>
  void read(std::string_view key, T& into, Read convert) const {
    if (const JsonNode* member = find(key)) into = convert(*member);
  }

 private:
  const JsonNode* object_;
};

inline std::vector<std::string> op_list(const JsonNode& node) {
  std::vector<std::string> names;
  for (const JsonNode& name : node.expect(Kind::array, "a list of op names").children)
    names.push_back(name.expect(Kind::string, "a list of op names").text);
  return names;
}

inline decltype(PartitionConfig::op_costs) op_costs(const JsonNode& node) {
  decltype(PartitionConfig::op_costs) costs;
  for (const JsonNode& item : node.expect(Kind::array, "a list of objects").children) {
    const Members entry(item, {"name", "CPU_time", "NPU_time"}, "a list of objects");
    const JsonNode& name = entry["name"].expect(Kind::string, "an op's name");
    if (!costs.emplace(name.text, OpCost{amount(entry["CPU_time"]), amount(entry["NPU_time"])}).second)
      name.refuse("repeats " + quote(name.text) + " in \"performance_data\"");
  }
  return costs;
}

inline PieceLimits limits(const JsonNode& node) {
  const Members members(node, {"max_subgraph_size", "max_subgraphs"});
  PieceLimits result;
  members.read("max_subgraph_size", result.weight_bytes,
               [](const JsonNode& size) { return amount(size) * kibibyte; });
  members.read("max_subgraphs", result.device_pieces, count);
  return result;
}

inline std::vector<Pin> pins(const JsonNode& node) {
  std::vector<Pin> result;
  for (const JsonNode& pin : node.expect(Kind::object, R"(an object, such as {"Conv": "device"})").children) {
    const bool on_cpu = pin.text == "cpu" || pin.text == "CPU";
    if (pin.key.empty()) pin.refuse("a pin needs a name");
    if (!on_cpu && pin.text != "device" && pin.text != "NPU") pin.refuse(R"(must be "cpu" or "device")");
    result.push_back({pin.key, on_cpu ? Side::cpu : Side::device});
  }
  return result;
}

inline Rates rates(const JsonNode& node) {
  const Members members(node, {"gflops", "gigabytes_per_second", "kernel_us"});
  Rates result{speed(members["gflops"]), speed(members["gigabytes_per_second"])};
  members.read("kernel_us", result.kernel_us, amount);
  return result;
}

inline Link link(const JsonNode& node) {
  const Members members(node, {"launch_us", "transfer_us", "us_per_byte"});
  Link result;
  members.read("launch_us", result.launch_us, amount);
  members.read("transfer_us", result.transfer_us, amount);
  members.read("us_per_byte", result.us_per_byte, amount);
  return result;
}

inline PartitionConfig parse(std::string_view text, const std::string& source) try {
  if (text.size() > max_partition_config_bytes) throw Error("size: a config holds at most 1 MiB");
  const JsonNode root = JsonTreeReader::read(text);
  if (root.kind != Kind::object) root.refuse("a config must be a JSON object");
  const Members members(
      root, {"NPU_supported_ops", "CPU_supported_ops", "performance_data", "hardware_limits", "everything",
             "cpu_fallback", "pins", "cpu_rates", "device_rates", "link"});
  PartitionConfig config;
  members.read("NPU_supported_ops", config.device_ops, op_list);
  members.read("CPU_supported_ops", config.cpu_ops, op_list);
  members.read("performance_data", config.op_costs, op_costs);
  members.read("hardware_limits", config.limits, limits);
  members.read("everything", config.everything, flag);
  members.read("cpu_fallback", config.cpu_fallback, flag);
  members.read("pins", config.pins, pins);
  members.read("cpu_rates", config.cpu_rates, rates);
  members.read("device_rates", config.device_rates, rates);
  members.read("link", config.link, link);
  return config;
} catch (const Error& error) {
  throw Error("sinter: " + source + ", " + error.what());
}

}  // namespace detail::config_file

/// From a config file's text. An error names the line and the key.
inline PartitionConfig parse_partition_config(std::string_view text) {
  return detail::config_file::parse(text, "the config");
}

/// Reads a config file. An error names the file, the line and the key.
inline PartitionConfig partition_config(const std::filesystem::path& path) {
  const std::string source = detail::quote(path.string());
  std::ifstream file(path, std::ios::binary);
  std::string text(max_partition_config_bytes + 1, '\0');
  if (file) file.read(text.data(), static_cast<std::streamsize>(text.size()));
  if (!file.is_open() || file.bad())
    throw Error("sinter: cannot read " + source + ": " + std::generic_category().message(errno));
  text.resize(static_cast<std::size_t>(file.gcount()));
  return detail::config_file::parse(text, source);
}

/// The text of a file that reads back as this config. It leaves out what is at its default, and throws if the
/// config holds what no file may, such as a negative cost.
inline std::string partition_config_text(const PartitionConfig& config) {
  auto file = nlohmann::ordered_json::object();
  if (config.device_ops) file["NPU_supported_ops"] = *config.device_ops;
  if (config.cpu_ops) file["CPU_supported_ops"] = *config.cpu_ops;
  for (const auto& [name, cost] : config.op_costs)
    file["performance_data"].push_back({{"name", name}, {"CPU_time", cost.cpu}, {"NPU_time", cost.device}});
  if (config.limits.weight_bytes < PieceLimits{}.weight_bytes)
    file["hardware_limits"]["max_subgraph_size"] = config.limits.weight_bytes / detail::config_file::kibibyte;
  if (config.limits.device_pieces < PieceLimits{}.device_pieces)
    file["hardware_limits"]["max_subgraphs"] = config.limits.device_pieces;
  if (config.everything) file["everything"] = true;
  if (config.cpu_fallback) file["cpu_fallback"] = true;
  for (const Pin& pin : config.pins) {
    if (file["pins"].contains(pin.op)) throw Error("sinter: " + detail::quote(pin.op) + " is pinned twice");
    file["pins"][pin.op] = pin.side == Side::cpu ? "cpu" : "device";
  }
  const auto add_rates = [&](const char* key, const Rates& rates) {
    file[key] = {{"gflops", rates.gflops},
                 {"gigabytes_per_second", rates.gigabytes_per_second},
                 {"kernel_us", rates.kernel_us}};
  };
  if (config.cpu_rates) add_rates("cpu_rates", *config.cpu_rates);
  if (config.device_rates) add_rates("device_rates", *config.device_rates);
  if (config.link)
    file["link"] = {{"launch_us", config.link->launch_us},
                    {"transfer_us", config.link->transfer_us},
                    {"us_per_byte", config.link->us_per_byte}};
  std::string text = file.dump(2) + '\n';
  detail::config_file::parse(text, "the config to be written");
  return text;
}

}  // namespace sinter
