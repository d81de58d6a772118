#pragma once

// The parts of an ONNX file that inference needs, as plain structs.

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <sinter/core/shape.hpp>

#include "host/files.hpp"

namespace sinter::tool {

/// Row-major elements in their own type. Copies share the bytes.
struct Array {
  TensorType type;
  std::shared_ptr<const std::string> bytes;

  const void* data() const { return bytes->data(); }
};

/// Throws unless a tensor of these extents could exist.
Shape checked_shape(const std::vector<Extent>& extents);

namespace onnx {

/// TensorProto.DataType. Other values occur too.
enum class DataType : std::int32_t {
  undefined = 0,
  float32 = 1,
  uint8 = 2,
  int8 = 3,
  uint16 = 4,
  int16 = 5,
  int32 = 6,
  int64 = 7,
  string = 8,
  boolean = 9,
  float16 = 10,
  float64 = 11,
  bfloat16 = 16,
};

std::string name_of(DataType type);

/// Bits for each element in a file, or 0 if that varies or is not known.
Extent stored_bits(DataType type);

inline Extent stored_width(DataType type) { return stored_bits(type) / 8; }

/// The library's element type, if it has this one.
std::optional<Element> element_for(DataType type);

/// The element type that a stored tensor is converted to on reading, if there is one.
std::optional<Element> widened_element_for(DataType type);

struct StoredTensor {
  std::string name;
  DataType data_type = DataType::undefined;
  std::vector<Extent> dims;
  std::shared_ptr<const std::string> bytes;  ///< Little-endian, whichever field they came from.
  bool is_external = false;
  bool is_sparse = false;
  std::map<std::string, std::string> external;

  /// The elements, with any external data read from `folder`.
  Array load(const Path& folder) const;

  /// What its elements take in a file, whatever their type.
  double stored_bytes() const;
  /// Its external data, as they are.
  std::string read_external(const Path& folder) const;
};

/// Loads a model's tensors, each once. However many of them name one external file, it bounds what they take.
class TensorLoader {
 public:
  explicit TensorLoader(Path folder) : folder_(std::move(folder)) {}

  const Array& load(const StoredTensor& tensor);

 private:
  Path folder_;
  std::map<std::shared_ptr<const std::string>, Array> loaded_;  // Copies of a tensor share that key.
  std::map<Path, std::uint64_t> bytes_read_;
};

struct Graph;

/// A single number or string is held as a list of one.
struct Attribute {
  std::string name;
  std::string reference;  ///< In a function's body: the attribute of the call that gives the value.
  std::vector<Extent> integers;
  std::vector<float> reals;
  std::vector<std::string> texts;
  std::optional<StoredTensor> tensor;
  std::shared_ptr<const Graph> graph;
};

struct Node {
  std::string name;
  std::string op_type;
  std::string domain;  ///< Empty for ONNX's own ops.
  std::string overload;
  std::vector<std::string> inputs;  ///< An empty name is an omitted input or output.
  std::vector<std::string> outputs;
  std::vector<Attribute> attributes;

  const Attribute* find(std::string_view attribute) const;
};

struct Dimension {
  std::optional<Extent> extent;
  std::string symbol;
};

struct ValueInfo {
  std::string name;
  DataType data_type = DataType::undefined;
  std::string container;  ///< "sequence", "map" and so on; empty for a tensor.
  std::optional<std::vector<Dimension>> shape;
};

struct Graph {
  std::vector<Node> nodes;
  std::vector<StoredTensor> initializers;
  std::vector<ValueInfo> inputs;  ///< Without those that are also initialisers.
  std::vector<ValueInfo> outputs;
  std::vector<ValueInfo> value_infos;  ///< What the file claims of other values.
};

struct Function {
  Node signature;  ///< Its attributes are the defaults.
  std::vector<Node> nodes;
  Extent opset = 0;
};

struct Model {
  Graph graph;
  std::vector<Function> functions;
  Extent opset = 0;  ///< Of ONNX's own ops.
  Path folder;       ///< Holds any external data.
};

/// Each throws an Error that says what the bytes are instead, or what is wrong with them.
Model parse_model(std::string_view bytes);
Model read_model(const Path& file);
StoredTensor read_tensor(const Path& file);

/// For messages from inside a model.
StoredTensor parse_tensor(std::string_view message);
ValueInfo parse_value_info(std::string_view message);

/// Throws if a model has too many fields, or nests too deep, to be decoded.
void check_size_of_model(std::string_view bytes);

/// Throws if the bytes are a file that is often downloaded in place of the real one.
void refuse_placeholder(std::string_view bytes);

}  // namespace onnx

}  // namespace sinter::tool
