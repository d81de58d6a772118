// The field numbers are those of onnx.proto.

#include "split/piece_writer.hpp"

#include <protozero/pbf_writer.hpp>

#include "host/text.hpp"
#include "onnx/field.hpp"

namespace sinter::tool {

namespace {

using onnx::Field;

enum ModelField : std::uint8_t { graph_field = 7, training_field = 20, function_field = 25 };

enum GraphField : std::uint8_t {
  node_field = 1,
  name_field = 2,
  initializer_field = 5,
  input_field = 11,
  output_field = 12,
  value_info_field = 13,
  annotation_field = 14,
  sparse_initializer_field = 15,
};

std::string field(unsigned number, std::string_view bytes) {
  require(bytes.size() < (std::size_t{1} << 31U),
          "a piece would exceed the 2 GiB that an ONNX file can hold");
  std::string message;
  protozero::pbf_writer(message).add_bytes(number, bytes.data(), bytes.size());
  return message;
}

std::string field(unsigned number, std::int64_t value) {
  std::string message;
  protozero::pbf_writer(message).add_int64(number, value);
  return message;
}

/// A value's, or that of the tensor that an annotation is about.
std::string name_in(std::string_view message) {
  std::string name;
  for (Field part(message); part.next();)
    if (part.number() == 1) name = part.text();
  return name;
}

std::string encode(const onnx::ValueInfo& info) {
  std::string tensor = field(1, static_cast<std::int64_t>(info.data_type));
  if (info.shape) {
    std::string shape;
    for (const auto& [extent, symbol] : *info.shape)
      shape += field(1, extent ? field(1, *extent) : symbol.empty() ? "" : field(2, symbol));
    tensor += field(2, shape);
  }
  return field(1, info.name) + field(2, field(1, tensor));
}

/// Moves external tensors, wherever they are nested, into the piece's own data file.
class Relocator {
 public:
  enum class Message : std::uint8_t { model, function, graph, node, attribute, sparse, tensor, other };

  Relocator(Path folder, std::string location, PieceFiles& files)
      : folder_(std::move(folder)), location_(std::move(location)), files_(&files) {}

  std::string relocated(Message kind, std::string_view message) {
    if (kind == Message::tensor) return relocated_tensor(message);
    std::string result;
    for (Field part(message); part.next();) {
      const unsigned number = part.number();
      const Message inner = kind_of(kind, number);
      result += inner == Message::other ? part.encoded() : field(number, relocated(inner, part.bytes()));
    }
    return result;
  }

 private:
  static Message kind_of(Message parent, unsigned number) {
    using enum Message;
    require(parent != attribute || number != 11, "an attribute that is a list of graphs is not supported");
    constexpr std::tuple<Message, unsigned, Message> children[] = {
        {model, 7, graph},       {model, 25, function},   {function, 7, node},   {function, 11, attribute},
        {graph, 1, node},        {graph, 5, tensor},      {graph, 15, sparse},   {node, 5, attribute},
        {attribute, 5, tensor},  {attribute, 10, tensor}, {attribute, 6, graph}, {attribute, 22, sparse},
        {attribute, 23, sparse}, {sparse, 1, tensor},     {sparse, 2, tensor}};
    for (const auto& [outer, at, inner] : children)
      if (outer == parent && at == number) return inner;
    return other;
  }

  std::string relocated_tensor(std::string_view message) {
    constexpr unsigned external_field = 13;
    const onnx::StoredTensor tensor = onnx::parse_tensor(message);
    if (!tensor.is_external) return std::string(message);
    std::string bytes;
    try {
      bytes = tensor.read_external(folder_);
    } catch (const Error& error) {
      throw Error("the tensor " + quote(tensor.name) + ": " + error.what());
    }
    files_->sources.insert(tensor.external.at("location"));
    std::string& data = files_->data;
    const std::size_t alignment = bytes.size() < 4096 ? 64 : 4096;  // So that a runtime can map a large one.
    data.resize((data.size() + alignment - 1) / alignment * alignment);
    std::string result;
    for (Field part(message); part.next();)
      if (part.number() != external_field) result += part.encoded();
    result += field(external_field, field(1, "location") + field(2, location_));
    result += field(external_field, field(1, "offset") + field(2, std::to_string(data.size())));
    result += field(external_field, field(1, "length") + field(2, std::to_string(bytes.size())));
    data += bytes;
    return result;
  }

  Path folder_;
  std::string location_;
  PieceFiles* files_;
};

}  // namespace

PieceWriter::PieceWriter(std::string_view bytes, const Flow& flow, const ValueTypes& types, bool resized)
    : flow_(&flow), types_(&types), resized_(resized) {
  std::string_view graph;
  for (Field part(bytes); part.next();) {
    switch (part.number()) {
      case graph_field: graph = part.bytes(); break;
      case function_field: functions_.push_back(part.encoded()); break;
      case training_field: break;
      default: model_rest_ += part.encoded();
    }
  }
  index_graph(graph);
}

void PieceWriter::index_graph(std::string_view graph) {
  for (Field part(graph); part.next();) {
    const auto add_to = [&](ByName& messages) {
      const std::string_view message = part.bytes();
      messages[name_in(message)] = message;
    };
    switch (part.number()) {
      case node_field: nodes_.push_back(part.encoded()); break;
      case initializer_field:
      case sparse_initializer_field: initializers_.push_back(part.encoded()); break;
      case input_field: add_to(inputs_); break;
      case output_field: add_to(outputs_); break;
      case value_info_field: add_to(value_infos_); break;
      case annotation_field: add_to(annotations_); break;
      case name_field: break;
      default: graph_rest_ += part.encoded();
    }
  }
}

/// The model's own ports keep their declarations, where those are whole.
std::string PieceWriter::port(const std::string& name, const ByName& declared) const {
  const onnx::ValueInfo& type = types_->at(name);
  if (!has_type(type))
    throw Error("the type of " + quote(name) +
                ", where the model is to be cut, is not known: declare it in the graph's value_info (as "
                "onnx.shape_inference does), or pin the nodes around it to one side");
  if (!resized_ && declared.contains(name) && onnx::parse_value_info(declared.at(name)).shape)
    return std::string(declared.at(name));
  for (const ByName* messages : {&inputs_, &outputs_, &value_infos_})
    if (!type.container.empty() && messages->contains(name)) return std::string(messages->at(name));
  return encode(type);
}

std::string PieceWriter::graph_of(const Piece& piece) const {
  std::string graph;
  std::string weight_inputs;
  std::set<std::string> names;
  for (const std::size_t id : piece.weights) {
    const Flow::Weight& weight = flow_->weights[id];
    if (weight.kind == Flow::Weight::Kind::nested) continue;
    graph += (weight.kind == Flow::Weight::Kind::node ? nodes_ : initializers_)[weight.index];
    names.insert(weight.name);
    // Before IR version 4, every initializer had to be an input too.
    if (inputs_.contains(weight.name)) weight_inputs += field(input_field, inputs_.at(weight.name));
  }
  for (const std::size_t step : piece.steps) {
    const onnx::Node* node = flow_->steps[step].node;
    graph += nodes_[static_cast<std::size_t>(node - flow_->model->graph.nodes.data())];
    names.insert(node->outputs.begin(), node->outputs.end());
  }
  graph += field(name_field, piece.name);
  for (const std::string& name : piece.inputs) graph += field(input_field, port(name, inputs_));
  graph += weight_inputs;
  for (const std::string& name : piece.outputs) graph += field(output_field, port(name, outputs_));

  std::set<std::string> ports(piece.inputs.begin(), piece.inputs.end());
  ports.insert(piece.outputs.begin(), piece.outputs.end());
  names.insert(ports.begin(), ports.end());
  names.erase("");
  for (const std::string& name : names) {
    // A runtime may need a declared type where it has no rule for the op.
    if (value_infos_.contains(name) && !ports.contains(name) && has_type(types_->at(name)))
      graph += field(value_info_field, port(name, value_infos_));
    if (annotations_.contains(name)) graph += field(annotation_field, annotations_.at(name));
  }
  return graph += graph_rest_;
}

PieceFiles PieceWriter::write(const Piece& piece) const {
  std::string model = model_rest_ + field(graph_field, graph_of(piece));
  std::set<std::size_t> functions;
  for (const std::size_t step : piece.steps) flow_->functions.add_needed(*flow_->steps[step].node, functions);
  for (const std::size_t function : functions) model += functions_[function];
  PieceFiles files;
  files.model = Relocator(flow_->model->folder, piece.name + ".onnx.data", files)
                    .relocated(Relocator::Message::model, model);
  return files;
}

}  // namespace sinter::tool
