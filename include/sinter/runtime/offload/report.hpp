#pragma once

// Where a model's kernels run and what is copied between them, as data, as text and as Graphviz.

#include <set>

#include <sinter/runtime/offload/offloader.hpp>

namespace sinter {

/// An input, an output or a state by its own name; any other tensor by its label, or its op and number.
struct NamedValue {
  std::string name;
  TensorType type;
};

/// Kernels that run one after another on one side.
struct Piece {
  std::size_t order = 0;
  std::string device;
  std::size_t first_kernel = 0;
  std::size_t end_kernel = 0;
  bool is_fragment = false;  ///< The model has other pieces.
  Extent weight_bytes = 0;
  std::vector<NamedValue> inputs{};
  std::vector<NamedValue> outputs{};
};

/// A transfer that each run makes, when its arguments are in host memory.
struct Copy {
  NamedValue value;
  Side to = Side::device;
  Extent bytes = 0;               ///< With dynamic extents at typical values.
  std::size_t before_kernel = 0;  ///< It is queued before this kernel runs.
};

namespace detail {

SINTER_COLD inline NamedValue named_value(const Blueprint& model, NodeId buffer) {
  const Node& node = model.node(buffer);
  if (node.is<ops::Next>()) return {std::string("next ") + model.node(node.operands[0]).name, node.type};
  return {*node.name != '\0' ? node.name : node.op->name + format("_%d", buffer), node.type};
}

inline const char* name_of(const DeviceImage& image, Side side) {
  return side == Side::cpu ? "cpu" : image.device->name();
}

SINTER_COLD inline std::vector<KernelInfo> describe_placed_kernels(const DeviceImage& image,
                                                                   const Blueprint& model) {
  std::vector<KernelInfo> kernels = describe_kernels(model);
  for (const Stage& stage : image.stages) {
    for (std::size_t kernel = stage.kernels.first; kernel < stage.kernels.end; ++kernel) {
      kernels[kernel].device = name_of(image, stage.side);
      kernels[kernel].reason = stage.reason;
    }
  }
  return kernels;
}

SINTER_COLD inline std::vector<Piece> describe_pieces(const DeviceImage& image) {
  const Blueprint& model = image.blueprint;
  std::map<NodeId, const Stage*> last_user;
  for (const Stage& stage : image.stages) stage.for_each_buffer([&](NodeId id) { last_user[id] = &stage; });

  std::vector<Piece> pieces;
  std::set<NodeId> filled;  // By earlier pieces.
  for_each_piece(image.stages, [&](std::size_t /*first*/, std::span<const Stage> stages) {
    std::set<NodeId> read;
    std::set<NodeId> written;
    std::set<NodeId> constants;
    for (const Stage& stage : stages) {
      read.insert(stage.reads.begin(), stage.reads.end());
      written.insert(stage.writes.begin(), stage.writes.end());
      constants.insert(stage.constants.begin(), stage.constants.end());
    }
    const Stage& last = stages.back();
    Piece piece{pieces.size(), name_of(image, last.side), stages[0].kernels.first, last.kernels.end};
    piece.is_fragment = piece.end_kernel - piece.first_kernel < model.tasks.size();
    for (const NodeId id : constants) piece.weight_bytes += weight_bytes_of(model.node(id));
    read.insert(written.begin(), written.end());
    for (const NodeId id : read) {
      const bool is_state = is_state_buffer(model.node(id));
      if (!written.contains(id) || filled.contains(id) || model.node(id).is<ops::State>())
        piece.inputs.push_back(named_value(model, id));
      if (written.contains(id) && (last_user[id] > &last || is_state || model.node(id).is<ops::Output>()))
        piece.outputs.push_back(named_value(model, id));
    }
    pieces.push_back(std::move(piece));
    filled.insert(written.begin(), written.end());
  });
  return pieces;
}

/// Calls `visit(action, kernel)` for each copy and wait, with the kernel that it comes before.
template <class Visit>
SINTER_COLD void for_each_errand(const DeviceImage& image, Visit&& visit) {
  const Itinerary itinerary(image.blueprint, image.stages, usual_homes(image));
  std::size_t kernel = 0;
  for (std::size_t stage = 0; stage <= image.stages.size(); ++stage) {
    for (const Action& action : itinerary.around(stage)) {
      if (action.kind == Action::Kind::run) kernel = image.stages[stage].kernels.end;
      if (action.kind != Action::Kind::run && action.kind != Action::Kind::submit) visit(action, kernel);
    }
  }
}

SINTER_COLD inline Copy describe_copy(const Blueprint& model, const Action& action, std::size_t kernel) {
  return {named_value(model, action.buffer), action.kind == Action::Kind::upload ? Side::device : Side::cpu,
          typical_bytes(model, action.buffer), kernel};
}

SINTER_COLD inline std::vector<Copy> describe_copies(const DeviceImage& image) {
  std::vector<Copy> copies;
  for_each_errand(image, [&](const Action& action, std::size_t kernel) {
    if (action.kind != Action::Kind::wait) copies.push_back(describe_copy(image.blueprint, action, kernel));
  });
  return copies;
}

/// Such as "512 bytes", or "64*batch bytes".
SINTER_COLD inline std::string spelled_bytes(const Blueprint& model, NodeId buffer) {
  const Extent size = size_of(model.node(buffer).type.element);
  const auto [first, second] = buffer_elements(model, buffer);
  if (!is_dynamic(first) && !is_dynamic(second)) return std::to_string((first + second) * size) + " bytes";
  return spelled(times(first, size), model.formulas) +
         (second == 0 ? "" : "+" + spelled(times(second, size), model.formulas)) + " bytes";
}

SINTER_COLD inline std::string copy_summary(const DeviceImage& image, const Action& action) {
  const Copy copy = describe_copy(image.blueprint, action, 0);
  return "copy " + quote(copy.value.name) + " to " + name_of(image, copy.to);
}

SINTER_COLD inline std::string listed(const std::vector<NamedValue>& values) {
  std::string text;
  for (const NamedValue& value : values) text.append(text.empty() ? "" : ", ").append(quote(value.name));
  return text.empty() ? "nothing" : text;
}

SINTER_COLD inline Remarks remarks_on(const DeviceImage& image) {
  const Blueprint& model = image.blueprint;
  const std::vector<Piece> pieces = describe_pieces(image);
  Remarks remarks{describe_placed_kernels(image, model), std::vector<std::string>(model.tasks.size() + 1)};
  const auto offloaded = std::ranges::count(remarks.kernels, image.device->name(), &KernelInfo::device);
  remarks.heading =
      format("%zu kernel%s in %zu piece%s: %td on ", model.tasks.size(), model.tasks.size() == 1 ? "" : "s",
             pieces.size(), pieces.size() == 1 ? "" : "s", offloaded) +
      image.device->name() + (image.description.empty() ? "" : " (" + image.description + ")") +
      format(", %td on the CPU (%s)", std::ssize(model.tasks) - offloaded, model.device);
  if (!image.fallback.empty()) remarks.heading += "\nfell back to the CPU: " + image.fallback;
  for (const std::string& op : image.unknown_ops)
    remarks.heading += "\nthe op " + quote(op) + " is unknown; check its spelling";
  if (image.uses_device)
    remarks.memory =
        format("; weights on the device %lld bytes", static_cast<long long>(image.device_weight_bytes));

  auto next = pieces.begin();
  const auto start_pieces_up_to = [&](std::size_t kernel) {
    for (; next != pieces.end() && next->first_kernel <= kernel; ++next)
      remarks.before[next->first_kernel] += format("piece %zu on ", next->order) + next->device +
                                            (next->is_fragment ? ", a fragment" : ", the whole model") +
                                            ": reads " + listed(next->inputs) + "; writes " +
                                            listed(next->outputs) + "\n";
  };
  for_each_errand(image, [&](const Action& action, std::size_t kernel) {
    // A download belongs to the piece that made the value.
    start_pieces_up_to(action.kind == Action::Kind::download ? kernel - 1 : kernel);
    remarks.before[kernel] +=
        action.kind == Action::Kind::wait
            ? std::string("      wait for ") + image.device->name() + "\n"
            : "      " + copy_summary(image, action) + ": " + spelled_bytes(model, action.buffer) + "\n";
  });
  start_pieces_up_to(model.tasks.size());
  remarks.copied_bytes = [&image](NodeId id) {
    return spelled_bytes(image.blueprint, image.places[id].buffer);
  };
  return remarks;
}

}  // namespace detail

}  // namespace sinter
