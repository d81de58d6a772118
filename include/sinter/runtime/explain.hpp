#pragma once

// What a model compiled to, as data, as text and as Graphviz.

#include <cstdio>
#include <functional>
#include <string>
#include <vector>

#include <sinter/runtime/image.hpp>

namespace sinter {

struct KernelInfo {
  /// An edge from another kernel, and why the two are not one.
  struct Unfused {
    std::size_t kernel;
    std::string op;
    Boundary reason;
  };

  KernelKind kind = KernelKind::map;
  std::vector<std::string> ops;
  std::string label;  ///< The user's, else the name of a weight that it reads.
  TensorType type;
  Work work;
  std::vector<Unfused> unfused;
  std::string device = "cpu";
  std::string reason;  ///< Why it runs there, if the program names a device.

  /// Such as "contract(matmul add relu)".
  std::string summary() const {
    std::string text = name_of(kind);
    for (std::size_t i = 0; i < ops.size(); ++i) text.append(i == 0 ? "(" : " ").append(ops[i]);
    return text + ")";
  }
};

namespace detail {

/// For each node, the kernel that computes it.
SINTER_COLD inline std::vector<std::size_t> kernel_of_nodes(const Blueprint& model) {
  std::vector<std::size_t> kernel_of(model.nodes.size(), model.tasks.size());
  for (std::size_t kernel = 0; kernel < model.tasks.size(); ++kernel)
    for_each_member(model.members, model.tasks[kernel],
                    [&](NodeId id) { kernel_of[static_cast<std::size_t>(id)] = kernel; });
  return kernel_of;
}

/// The name of a weight from which the last constant among a node's operands is computed.
SINTER_COLD inline const char* weight_name_under(const Blueprint& model, const Node& reader, int reach = 14) {
  for (int side = reader.operands.size() - 1; reach > 0 && side >= 0; --side) {
    const Node& operand =
        model.node(reader.operands[reader.constant ? reader.operands.size() - 1 - side : side]);
    if (operand.is<ops::Weight>()) return operand.name;
    if (const char* name = operand.constant ? weight_name_under(model, operand, reach - 1) : "";
        *name != '\0')
      return name;
  }
  return "";
}

SINTER_COLD inline std::vector<KernelInfo> describe_kernels(const Blueprint& model) {
  const std::vector<std::size_t> kernel_of = kernel_of_nodes(model);
  std::vector<KernelInfo> kernels(model.tasks.size());
  for (std::size_t index = 0; index < kernels.size(); ++index) {
    KernelInfo& kernel = kernels[index];
    const Task task = model.tasks[index];
    const Node& leader = model.node(task.node);
    kernel.kind = task.is_copy() ? KernelKind::copy : model.members[task.node].kind;
    kernel.type =
        model.node(task.is_copy() ? leader.operands[task.copied] : model.members[task.node].last).type;
    kernel.work = work_of(model.nodes, model.members, task);
    kernel.label = task.is_copy() ? leader.name : weight_name_under(model, leader);
    if (task.is_copy()) kernel.ops.emplace_back(leader.op->name);
    for_each_member(model.members, task, [&](NodeId id) {
      const Node& node = model.node(id);
      kernel.ops.emplace_back(node.op->name);
      if (*node.name != '\0') kernel.label = node.name;
      if (kernel.label.empty()) kernel.label = weight_name_under(model, node);
      const Membership& member = model.members[id];
      if (member.boundary == Boundary::absent) return;
      const std::size_t other = kernel_of[static_cast<std::size_t>(member.boundary_with)];
      bool known = other >= index;
      for (const KernelInfo::Unfused& edge : kernel.unfused) known = known || edge.kernel == other;
      if (!known) kernel.unfused.push_back({other, node.op->name, member.boundary});
    });
  }
  return kernels;
}

template <class... Values>
std::string format(const char* pattern, Values... values) {
  char text[160];
  static_cast<void>(std::snprintf(text, sizeof text, pattern, values...));  // NOLINT(*-vararg)
  return text;
}

SINTER_COLD inline std::string describe_memory(const Image& image) {
  if (!image.blueprint.formulas.empty())
    return format("workspace by the session's maxima, weights %lld bytes",
                  static_cast<long long>(image.constant_bytes));
  return format("workspace %lld bytes, scratch %lld bytes, weights %lld bytes",
                static_cast<long long>(image.workspace_bytes), static_cast<long long>(image.scratch_bytes),
                static_cast<long long>(image.constant_bytes));
}

SINTER_COLD inline std::string describe_rules(const Blueprint& model) {
  std::string text;
  for (const FiredRule& rule : model.rules)
    if (rule.count > 0)
      text.append(text.empty() ? "" : ", ").append(rule.name).append(format(" x%d", rule.count));
  return text.empty() ? "none" : text;
}

/// What an explanation says besides what a model's image holds.
struct Remarks {
  std::vector<KernelInfo> kernels;
  std::vector<std::string> before;  ///< Lines before each kernel, and after the last.
  std::string heading{};
  std::string memory{};
  std::function<std::string(NodeId)> copied_bytes{};  ///< For a value that crosses to another device.
};

SINTER_COLD inline Remarks cpu_remarks(const Blueprint& model) {
  const std::size_t count = model.tasks.size();
  return {describe_kernels(model), std::vector<std::string>(count + 1),
          format("%zu kernel%s on the CPU (%s)", count, count == 1 ? "" : "s", model.device)};
}

/// How the CPU runs a kernel.
SINTER_COLD inline std::string describe_method(const Launch& launch) {
  std::string text =
      launch.tile_rows > 0 ? format("  tile %dx%d", launch.tile_rows, launch.tile_columns) : "";
  if (launch.winograd > 0) text += format("  Winograd %dx%d", launch.winograd, launch.winograd);
  if (launch.chained > 0) text += format("  chained with the %d before", launch.chained);
  return text;
}

SINTER_COLD inline std::string explain(const Image& image, const Remarks& remarks) {
  const Blueprint& model = image.blueprint;
  std::string text = remarks.heading + "\n";
  for (const Image::Stretch& stretch : image.stretches) {
    for (std::size_t index = stretch.first; index < stretch.end; ++index) {
      text += remarks.before[index];
      if (stretch.steps > 1 && index == stretch.first)
        text += format("      scan: kernels %zu to %zu run ", stretch.first, stretch.end - 1) +
                spelled(stretch.steps, model.formulas) + " times\n";
      const KernelInfo& kernel = remarks.kernels[index];
      text.append(format("%4zu  ", index))
          .append(kernel.summary())
          .append(" -> ")
          .append(to_string(kernel.type, model.formulas));
      if (!kernel.label.empty()) text.append("  ").append(quote(kernel.label));
      text += describe_method(model.launches[index]);
      if (!kernel.reason.empty()) {
        text.append("  on ").append(kernel.device).append(": ").append(kernel.reason);
      } else if (kernel.type.shape.is_static()) {
        const double time = model.microseconds(index, kernel.work);
        text += format(time < 10 ? "  about %.2g us" : "  about %.0f us", time);
      }
      text += '\n';
      for (const KernelInfo::Unfused& edge : kernel.unfused) {
        text.append("        ")
            .append(edge.op)
            .append(format(" is not fused with kernel %zu: ", edge.kernel));
        text.append(describe(edge.reason)).append("\n");
      }
    }
  }
  return text.append(remarks.before.back())
      .append("rules fired: ")
      .append(describe_rules(model))
      .append("\n")
      .append(describe_memory(image))
      .append(remarks.memory)
      .append("\n");
}

}  // namespace detail

/// A model's kernels, without compiling them.
template <class M>
std::vector<KernelInfo> kernels_of() {
  return detail::describe_kernels(detail::outline_of<typename M::Source>);
}

}  // namespace sinter
