// Decodes ONNX's protobuf messages. The field numbers are those of onnx.proto.

#include <algorithm>
#include <set>

#include "host/text.hpp"
#include "onnx/field.hpp"
#include "onnx/model.hpp"

namespace sinter::tool::onnx {

namespace {

template <class T>
void append_bytes(std::string& bytes, const std::vector<T>& values, std::size_t width = sizeof(T)) {
  for (const T& value : values) bytes.append(reinterpret_cast<const char*>(&value), width);
}

std::pair<std::string, std::string> parse_entry(std::string_view message) {
  std::pair<std::string, std::string> entry;
  for (Field field(message); field.next();) {
    if (field.number() == 1) entry.first = field.text();
    if (field.number() == 2) entry.second = field.text();
  }
  return entry;
}

/// Only far enough to name it in a message.
StoredTensor parse_sparse_tensor(std::string_view message) {
  StoredTensor tensor;
  for (Field field(message); field.next();)
    if (field.number() == 1) tensor = parse_tensor(field.bytes());
  tensor.is_sparse = true;
  return tensor;
}

Dimension parse_dimension(std::string_view message) {
  Dimension dimension;
  for (Field field(message); field.next();) {
    if (field.number() == 1) dimension.extent = field.integer();
    if (field.number() == 2) dimension.symbol = field.text();
  }
  if (dimension.extent.value_or(0) < 0) dimension.extent.reset();  // Some exporters write -1 for unknown.
  return dimension;
}

void parse_tensor_type(std::string_view message, ValueInfo& info) {
  for (Field field(message); field.next();) {
    if (field.number() == 1) info.data_type = static_cast<DataType>(field.integer());
    if (field.number() != 2) continue;
    std::vector<Dimension>& shape = info.shape.emplace();
    for (Field dimension(field.bytes()); dimension.next();)
      if (dimension.number() == 1) shape.push_back(parse_dimension(dimension.bytes()));
  }
}

Graph parse_graph(std::string_view message);

Attribute parse_attribute(std::string_view message) {
  Attribute attribute;
  Extent kind = 0;
  for (Field field(message); field.next();) {
    switch (field.number()) {
      case 1: attribute.name = field.text(); break;
      case 2:
      case 7: field.append(attribute.reals); break;
      case 3:
      case 8: field.append(attribute.integers); break;
      case 4:
      case 9: attribute.texts.push_back(field.text()); break;
      case 5: attribute.tensor = parse_tensor(field.bytes()); break;
      case 6: attribute.graph = std::make_shared<const Graph>(parse_graph(field.bytes())); break;
      case 20: kind = field.integer(); break;
      case 21: attribute.reference = field.text(); break;
      case 22: attribute.tensor = parse_sparse_tensor(field.bytes()); break;
      default: break;
    }
  }
  // A proto3 writer leaves out a value that is zero or empty.
  if (kind == 1) attribute.reals.resize(1);
  if (kind == 2) attribute.integers.resize(1);
  if (kind == 3) attribute.texts.resize(1);
  return attribute;
}

std::string domain_of(std::string_view written) { return std::string(written == "ai.onnx" ? "" : written); }

Node parse_node(std::string_view message) {
  Node node;
  for (Field field(message); field.next();) {
    switch (field.number()) {
      case 1: node.inputs.push_back(field.text()); break;
      case 2: node.outputs.push_back(field.text()); break;
      case 3: node.name = field.text(); break;
      case 4: node.op_type = field.text(); break;
      case 5: node.attributes.push_back(parse_attribute(field.bytes())); break;
      case 7: node.domain = domain_of(field.bytes()); break;
      case 8: node.overload = field.text(); break;
      default: break;
    }
  }
  return node;
}

Graph parse_graph(std::string_view message) {
  Graph graph;
  for (Field field(message); field.next();) {
    switch (field.number()) {
      case 1: graph.nodes.push_back(parse_node(field.bytes())); break;
      case 5: graph.initializers.push_back(parse_tensor(field.bytes())); break;
      case 11: graph.inputs.push_back(parse_value_info(field.bytes())); break;
      case 12: graph.outputs.push_back(parse_value_info(field.bytes())); break;
      case 13: graph.value_infos.push_back(parse_value_info(field.bytes())); break;
      case 15: graph.initializers.push_back(parse_sparse_tensor(field.bytes())); break;
      default: break;
    }
  }
  std::set<std::string_view> stored;
  for (const StoredTensor& tensor : graph.initializers) stored.insert(tensor.name);
  std::erase_if(graph.inputs, [&](const ValueInfo& input) { return stored.contains(input.name); });
  return graph;
}

/// Sets `opset` if this entry is for ONNX's own ops.
void parse_opset(std::string_view message, Extent& opset) {
  std::string domain;
  Extent version = 0;
  for (Field field(message); field.next();) {
    if (field.number() == 1) domain = domain_of(field.bytes());
    if (field.number() == 2) version = field.integer();
  }
  if (domain.empty()) opset = version;
}

Function parse_function(std::string_view message) {
  Function function;
  Node& signature = function.signature;
  for (Field field(message); field.next();) {
    switch (field.number()) {
      case 1: signature.op_type = field.text(); break;
      case 4: signature.inputs.push_back(field.text()); break;
      case 5: signature.outputs.push_back(field.text()); break;
      case 7: function.nodes.push_back(parse_node(field.bytes())); break;
      case 9: parse_opset(field.bytes(), function.opset); break;
      case 10: signature.domain = domain_of(field.bytes()); break;
      case 11: signature.attributes.push_back(parse_attribute(field.bytes())); break;
      case 13: signature.overload = field.text(); break;
      default: break;
    }
  }
  return function;
}

Model parse_model_fields(std::string_view message) {
  check_size_of_model(message);
  Model model;
  bool has_graph = false;
  bool has_opsets = false;
  for (Field field(message); field.next();) {
    has_graph = has_graph || field.number() == 7;
    has_opsets = has_opsets || field.number() == 8;
    if (field.number() == 1) field.integer();
    if (field.number() == 7) model.graph = parse_graph(field.bytes());
    if (field.number() == 8) parse_opset(field.bytes(), model.opset);
    if (field.number() == 25) model.functions.push_back(parse_function(field.bytes()));
  }
  require(has_graph, "the file has no graph: it is cut short, or is not an ONNX model");
  require(has_opsets, "the file names no opset: it is cut short, or is not an ONNX model");
  return model;
}

template <class Parse>
auto decode(std::string_view bytes, const std::string& what, Parse parse) {
  require(!bytes.empty(), "the file is empty");
  refuse_placeholder(bytes);
  try {
    return parse(bytes);
  } catch (const protozero::end_of_buffer_exception&) {
    throw Error("the file ends in the middle of a field, after " + counted(bytes.size(), "byte") +
                ": it is cut short (an unfinished download?), or is not " + what);
  } catch (const protozero::exception&) {
    throw Error("the file is not " + what + ", or is damaged: its bytes are not a valid protobuf message");
  }
}

std::string read_message(const Path& file) {
  constexpr std::uintmax_t largest = std::uintmax_t{1} << 31U;
  std::error_code unreadable;
  require(
      std::filesystem::file_size(file, unreadable) < largest || unreadable,
      "the file has 2 GiB or more, which is protobuf's limit; a model keeps more than that as external data");
  return read_file(file);
}

void refuse_other_formats(std::string_view bytes) {
  require(!bytes.starts_with("PK\x03\x04"),
          "the file is a zip archive, not an ONNX model; export a PyTorch checkpoint with torch.onnx.export");
  require(!bytes.starts_with("\x1F\x8B"), "the file is a gzip archive, not an ONNX model; unpack it");
  require(bytes.size() < 10 || bytes.substr(4, 6) != std::string_view("\0\0\0\0{\"", 6),
          "the file is in safetensors format, which holds weights but no graph; pass the ONNX model");
}

}  // namespace

StoredTensor parse_tensor(std::string_view message) {
  StoredTensor tensor;
  std::string bytes;
  std::vector<float> floats;
  std::vector<double> doubles;
  std::vector<Extent> integers;
  for (Field field(message); field.next();) {
    switch (field.number()) {
      case 1: field.append(tensor.dims); break;
      case 2: tensor.data_type = static_cast<DataType>(field.integer()); break;
      case 4: field.append(floats); break;
      case 5:
      case 7: field.append(integers); break;
      case 8: tensor.name = field.text(); break;
      case 9: bytes = field.text(); break;
      case 10: field.append(doubles); break;
      case 13: tensor.external.insert(parse_entry(field.bytes())); break;
      case 14: tensor.is_external = field.integer() == 1; break;
      default: break;
    }
  }
  append_bytes(bytes, floats);
  append_bytes(bytes, doubles);
  append_bytes(bytes, integers,
               std::min(sizeof(Extent), static_cast<std::size_t>(stored_width(tensor.data_type))));
  tensor.bytes = std::make_shared<const std::string>(std::move(bytes));
  return tensor;
}

ValueInfo parse_value_info(std::string_view message) {
  ValueInfo info;
  for (Field field(message); field.next();) {
    if (field.number() == 1) info.name = field.text();
    if (field.number() != 2) continue;
    for (Field type(field.bytes()); type.next();) {
      switch (type.number()) {
        case 1: parse_tensor_type(type.bytes(), info); break;
        case 4: info.container = "sequence"; break;
        case 5: info.container = "map"; break;
        case 8: info.container = "sparse tensor"; break;
        case 9: info.container = "optional"; break;
        default: break;
      }
    }
  }
  return info;
}

void refuse_placeholder(std::string_view bytes) {
  require(!bytes.starts_with("version https://git-lfs"),
          "the file is a Git LFS pointer, not the data that it stands for; run 'git lfs pull'");
  std::string start(bytes.substr(std::min(bytes.find_first_not_of(" \t\r\n\xEF\xBB\xBF"), bytes.size()), 9));
  for (char& letter : start) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  for (const char* tag : {"<!doctype", "<html", "<head", "<?xml"})
    require(!start.starts_with(tag),
            "the file is a web page (HTML); download the raw file, not the page about it");
}

const Attribute* Node::find(std::string_view attribute) const {
  const auto found = std::ranges::find(attributes, attribute, &Attribute::name);
  return found == attributes.end() ? nullptr : &*found;
}

Model parse_model(std::string_view bytes) {
  refuse_other_formats(bytes);
  return decode(bytes, "an ONNX model", parse_model_fields);
}

Model read_model(const Path& file) {
  Model model = parse_model(read_message(file));
  model.folder = std::filesystem::absolute(file).parent_path();
  return model;
}

StoredTensor read_tensor(const Path& file) {
  return decode(read_message(file), "an ONNX tensor", parse_tensor);
}

}  // namespace sinter::tool::onnx
