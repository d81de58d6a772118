#pragma once

// Writes small ONNX messages. Each function returns a message's bytes.

#include <cstdint>
#include <string>
#include <vector>

#include <protozero/pbf_writer.hpp>

namespace onnx_writer {

using Dims = std::vector<std::int64_t>;
using Messages = std::vector<std::string>;

enum DataType : int { float32 = 1, uint8 = 2, int32 = 6, int64 = 7, boolean = 9, float16 = 10, float64 = 11 };

inline std::string field(unsigned number, const std::string& bytes) {
  std::string message;
  protozero::pbf_writer(message).add_bytes(number, bytes);
  return message;
}

inline std::string field(unsigned number, std::int64_t value) {
  std::string message;
  protozero::pbf_writer(message).add_int64(number, value);
  return message;
}

inline std::string real_field(unsigned number, float value) {
  std::string message;
  protozero::pbf_writer(message).add_float(number, value);
  return message;
}

/// A repeated field, not packed.
template <class T>
std::string fields(unsigned number, const std::vector<T>& values) {
  std::string message;
  for (const T& value : values) message += field(number, value);
  return message;
}

template <class T>
std::string bytes_of(const std::vector<T>& values) {
  const auto* first = reinterpret_cast<const char*>(values.data());
  return {first, first + (values.size() * sizeof(T))};
}

/// A tensor's message up to its data.
inline std::string tensor_head(const std::string& name, const Dims& dims, DataType type = float32) {
  return fields(1, dims) + field(2, type) + field(8, name);
}

inline std::string floats(const std::string& name, const Dims& dims, const std::vector<float>& values) {
  return tensor_head(name, dims) + field(9, bytes_of(values));
}

inline std::string integers(const std::string& name, const Dims& dims, const Dims& values) {
  return tensor_head(name, dims, int64) + field(9, bytes_of(values));
}

/// Repeatable numbers of both signs, about `center` and within `reach` of it.
inline std::string seeded(const std::string& name, const Dims& dims, std::uint32_t seed = 1, float reach = 1,
                          float center = 0) {
  std::size_t count = 1;
  for (const std::int64_t extent : dims) count *= static_cast<std::size_t>(extent);
  std::vector<float> values(count);
  for (float& value : values) {
    seed = (seed * 1664525U) + 1013904223U;
    value = center + (reach * ((static_cast<float>(seed >> 16U) / 32768) - 1));
  }
  return floats(name, dims, values);
}

inline std::string external(const std::string& name, const Dims& dims, const std::string& location,
                            int offset = 0) {
  const auto entry = [](const char* key, const std::string& value) {
    return field(13, field(1, std::string(key)) + field(2, value));
  };
  return tensor_head(name, dims) + entry("location", location) + entry("offset", std::to_string(offset)) +
         field(14, 1);
}

/// An extent of -1 is the dimension named `symbol`.
inline std::string port(const std::string& name, const Dims& dims, DataType type = float32,
                        const std::string& symbol = "batch") {
  std::string shape;
  for (const std::int64_t extent : dims) shape += field(1, extent < 0 ? field(2, symbol) : field(1, extent));
  return field(1, name) + field(2, field(1, field(1, type) + field(2, shape)));
}

/// An output that declares no type.
inline std::string port(const std::string& name) { return field(1, name); }

inline std::string attribute(const std::string& name, int kind, const std::string& value) {
  return field(1, name) + value + field(20, kind);
}

inline std::string real(const std::string& name, float value) {
  return attribute(name, 1, real_field(2, value));
}
inline std::string integer(const std::string& name, std::int64_t value) {
  return attribute(name, 2, field(3, value));
}
inline std::string text(const std::string& name, const std::string& value) {
  return attribute(name, 3, field(4, value));
}
inline std::string list(const std::string& name, const Dims& values) {
  return attribute(name, 7, fields(8, values));
}

inline std::string node(const std::string& op, const Messages& inputs, const Messages& outputs,
                        const Messages& attributes = {}, const std::string& name = "") {
  return fields(1, inputs) + fields(2, outputs) + field(3, name) + field(4, op) + fields(5, attributes);
}

/// A local function from x to y, to append to a model.
inline std::string local_function(const std::string& name, const Messages& nodes) {
  return field(25, field(1, name) + fields(4, Messages{"x"}) + fields(5, Messages{"y"}) + fields(7, nodes));
}

struct Graph {
  Messages inputs{};
  Messages initializers{};
  Messages nodes{};
  Messages outputs{port("y")};

  std::string bytes() const {
    return fields(1, nodes) + field(2, std::string("test")) + fields(5, initializers) + fields(11, inputs) +
           fields(12, outputs);
  }

  std::string as(const std::string& attribute_name) const {
    return attribute(attribute_name, 5, field(6, bytes()));
  }
  std::string model(int opset = 17) const {
    return field(1, 8) + field(7, bytes()) + field(8, field(2, opset));
  }
};

}  // namespace onnx_writer
