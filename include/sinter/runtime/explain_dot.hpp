#pragma once

// What a model compiled to, as a Graphviz graph.

#include <sinter/runtime/explain.hpp>

namespace sinter::detail {

/// Text inside a Graphviz string, where it must stay text.
SINTER_COLD inline std::string dot_escaped(std::string_view text) {
  std::string escaped;
  for (const char c : text) {
    if (c == '"' || c == '\\') escaped += '\\';
    escaped += static_cast<unsigned char>(c) < ' ' ? '?' : c;
    if (c == '&') escaped += "amp;";
  }
  return escaped;
}

class DotWriter {
 public:
  DotWriter(const Image& image, const Remarks& remarks)
      : image_(image), model_(image.blueprint), remarks_(remarks), kernel_of_(kernel_of_nodes(model_)) {}

  SINTER_COLD std::string write() {
    dot_ =
        "digraph model {\n  node [shape=box, fontname=\"sans-serif\"];\n  edge [fontsize=9];\n  "
        "label=\"rules fired: ";
    dot_.append(dot_escaped(describe_rules(model_)))
        .append("\\n")
        .append(describe_memory(image_))
        .append("\";\n");
    for (std::size_t port = 0; port < model_.ports(); ++port) {
      const NodeId id = model_.port_id(port);
      begin_reader(format("p%d", id), nullptr);
      dot_.append(" [shape=ellipse, label=\"").append(dot_escaped(model_.port(port).name)).append("\"];\n");
      if (port >= model_.inputs) add_edges(id);
    }
    for (std::size_t index = 0; index < remarks_.kernels.size(); ++index) add_kernel(index);
    return dot_ + "}\n";
  }

 private:
  void begin_reader(std::string name, const KernelInfo* kernel) {
    reader_ = std::move(name);
    info_ = kernel;
    seen_.clear();
    dot_.append("  ").append(reader_);
  }

  SINTER_COLD void add_kernel(std::size_t index) {
    const KernelInfo& kernel = remarks_.kernels[index];
    const Task task = model_.tasks[index];
    begin_reader(format("k%zu", index), &kernel);
    dot_.append(format(" [label=\"%zu: ", index)).append(dot_escaped(kernel.summary()));
    if (!kernel.label.empty()) dot_.append("\\n").append(dot_escaped(kernel.label));
    if (!kernel.reason.empty())
      dot_.append("\\non ").append(dot_escaped(kernel.device + ": " + kernel.reason));
    dot_ += kernel.device == "cpu" ? "\"];\n" : "\", style=filled, fillcolor=lightblue];\n";
    if (task.is_copy()) add_edges(model_.node(task.node).operands[task.copied]);
    for_each_member(model_.members, task, [&](NodeId id) {
      for (const NodeId operand : model_.node(id).operands) add_edges(operand);
    });
  }

  /// From whatever computes the elements that `id` shows.
  SINTER_COLD void add_edges(NodeId id) {
    const Node& node = model_.node(id);
    if (node.constant || std::find(seen_.begin(), seen_.end(), id) != seen_.end()) return;
    seen_.push_back(id);
    const std::size_t kernel = kernel_of_[static_cast<std::size_t>(id)];
    if (kernel < model_.tasks.size() || node.is<ops::Input>()) return add_edge(id, kernel);
    for (int side = 0; side < node.operands.size(); ++side) {
      std::size_t copy = 0;
      while (copy < model_.tasks.size() &&
             (model_.tasks[copy].node != id || model_.tasks[copy].copied != side))
        ++copy;
      copy < model_.tasks.size() ? add_edge(id, copy) : add_edges(node.operands[side]);
    }
  }

  SINTER_COLD void add_edge(NodeId id, std::size_t from) {
    const Node& node = model_.node(id);
    const std::string source = node.is<ops::Input>() ? format("p%d", id) : format("k%zu", from);
    if (source == reader_) return;
    dot_.append("  ").append(source).append(" -> ").append(reader_).append(" [label=\"");
    dot_ += dot_escaped(to_string(node.type, model_.formulas));
    for (std::size_t i = 0; info_ != nullptr && i < info_->unfused.size(); ++i)
      if (info_->unfused[i].kernel == from) dot_.append("\\n").append(describe(info_->unfused[i].reason));
    const std::string_view maker = node.is<ops::Input>() ? "cpu" : remarks_.kernels[from].device.c_str();
    if (maker == (info_ == nullptr ? "cpu" : info_->device.c_str())) {
      dot_ += "\"];\n";
    } else {
      dot_.append("\\ncopy of ")
          .append(dot_escaped(remarks_.copied_bytes(id)))
          .append("\", color=red, penwidth=2];\n");
    }
  }

  const Image& image_;
  const Blueprint& model_;
  const Remarks& remarks_;
  std::vector<std::size_t> kernel_of_;
  std::string dot_;
  std::string reader_;  // Into which edges are being drawn.
  const KernelInfo* info_ = nullptr;
  std::vector<NodeId> seen_;
};

}  // namespace sinter::detail
