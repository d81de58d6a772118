#pragma once

#include <string>

#include <sinter/graph/node.hpp>

namespace sinter {

/// The outcome of `try_run`. Making one never allocates; only `message` does.
struct [[nodiscard]] Status {
  enum class Cause : std::uint8_t {
    ok,
    wrong_count,
    wrong_size,
    wrong_shape,
    null_data,
    outputs_overlap,
    unknown_extent,      ///< The inputs' sizes do not tell a symbol's value.
    extents_disagree,    ///< Two inputs, or an input and a state, give a symbol different values.
    above_maximum,       ///< A symbol's value is negative, or more than the session has room for.
    condition_fails,     ///< An op's operands do not fit at these sizes.
    index_out_of_range,  ///< It is found while kernels run, so a CPU's outputs may be partly written.
    device_failed,
  };

  Cause cause = Cause::ok;
  const Node* node = nullptr;        ///< The port, the state or the op concerned.
  Shape given{};                     ///< An argument's shape or size; else the two sizes that do not fit.
  Shape wanted{};                    ///< A port's shape in this run.
  const Formula* formula = nullptr;  ///< The symbol or the condition concerned.
  /// Puts a dynamic model's causes into words. It is set only by those, so a static model links none of it.
  std::string (*explain_dynamic)(const Status&) = nullptr;
  Formulas formulas{};
  const Node* graph = nullptr;  ///< For naming the op's operands.
  const char* report = "";      ///< A device's own words. They last until the session's next call.

  /// True on success.
  explicit operator bool() const { return cause == Cause::ok; }

  SINTER_COLD std::string message() const {
    if (cause == Cause::ok) return "ok";
    std::string text = "sinter: ";
    if (cause == Cause::device_failed) return report;
    if (formula != nullptr) return text.append(explain_dynamic(*this));
    if (cause == Cause::wrong_count) return text.append("run needs one buffer for each input and output");
    text.append(node->op->name);
    if (cause == Cause::index_out_of_range) {
      text.append(*node->name == '\0' ? "" : " ").append(node->name).append(": an index in ");
      return text.append(named(node->operands[1]))
          .append(" is out of range for ")
          .append(named(node->operands[0]));
    }
    text.append(" \"").append(node->name).append("\" ");
    if (cause == Cause::null_data) return text.append("is a null pointer");
    if (cause == Cause::outputs_overlap) return text.append("overlaps another output");
    text.append("is ").append(explain_dynamic == nullptr ? to_string(node->type) : explain_dynamic(*this));
    if (cause == Cause::wrong_shape)
      return text.append(", but the argument's shape is ").append(to_string(given));
    if (wanted.is_static())
      text.append(", which is ").append(std::to_string(wanted.size())).append(" elements");
    return text.append(", but the argument has ")
        .append(std::to_string(given[0]))
        .append(wanted.is_static() ? "" : " elements");
  }

 private:
  /// An operand's type, after the name of whatever it is a view of.
  SINTER_COLD std::string named(NodeId id) const {
    const Node* source = graph + id;
    while (*source->name == '\0' && source->kind == OpKind::view) source = graph + source->operands[0];
    std::string text = *source->name == '\0' ? "" : std::string("\"").append(source->name).append("\" ");
    return text.append(to_string(graph[id].type));
  }
};

}  // namespace sinter
