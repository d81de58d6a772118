// Counts a model's fields before any is decoded, since two bytes of a file can stand for hundreds in memory.

#include <algorithm>

#include "host/text.hpp"
#include "onnx/field.hpp"
#include "onnx/model.hpp"

namespace sinter::tool::onnx {

namespace {

constexpr int most_fields = 1 << 22;
constexpr int most_attributes = 256;
constexpr int deepest_graph = 64;

enum class Message : std::uint8_t {
  model,
  function,
  graph,
  node,
  attribute,
  value,
  type,
  tensor_type,
  shape
};

struct Nesting {
  Message outer;
  unsigned field;
  Message inner;
};

using enum Message;
constexpr Nesting nestings[] = {{model, 7, graph},         {model, 25, function}, {function, 7, node},
                                {function, 11, attribute}, {graph, 1, node},      {graph, 11, value},
                                {graph, 12, value},        {graph, 13, value},    {node, 5, attribute},
                                {attribute, 6, graph},     {value, 2, type},      {type, 1, tensor_type},
                                {tensor_type, 2, shape}};

void count_fields(std::string_view bytes, Message kind, int depth, int& fields) {
  if (depth > deepest_graph)
    throw Error("its graphs nest more than " + std::to_string(deepest_graph) + " deep");
  int attributes = 0;
  for (Field field(bytes); field.next();) {
    const bool is_number = kind == attribute && (field.number() == 7 || field.number() == 8);
    if (!is_number && ++fields > most_fields)
      throw Error("the model has more than 2^22 nodes, names and other fields, which is the limit");
    const auto* found = std::ranges::find_if(
        nestings, [&](const Nesting& each) { return each.outer == kind && each.field == field.number(); });
    if (found == std::end(nestings)) continue;
    if (found->inner == attribute && ++attributes > most_attributes)
      throw Error("a node has more than " + std::to_string(most_attributes) +
                  " attributes, which is the limit");
    count_fields(field.bytes(), found->inner, kind == attribute ? depth + 1 : depth, fields);
  }
}

}  // namespace

void check_size_of_model(std::string_view bytes) {
  int fields = 0;
  count_fields(bytes, model, 0, fields);
}

}  // namespace sinter::tool::onnx
