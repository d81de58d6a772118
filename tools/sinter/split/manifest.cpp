#include "split/manifest.hpp"

#include <nlohmann/json.hpp>

#include <sinter/partition/placement.hpp>

namespace sinter::tool {

namespace {

using Json = nlohmann::ordered_json;

Json whole(std::optional<double> bytes) { return bytes ? Json(static_cast<std::int64_t>(*bytes)) : Json(); }

Json ports(const std::vector<std::string>& names, const ValueTypes& types) {
  Json list = Json::array();
  for (const std::string& name : names) {
    const onnx::ValueInfo& type = types.at(name);
    Json shape;
    if (type.shape) {
      shape = Json::array();
      for (const auto& [extent, symbol] : *type.shape)
        shape.push_back(extent ? Json(*extent) : symbol.empty() ? Json() : Json(symbol));
    }
    list.push_back({{"name", name},
                    {"type", type.container.empty() ? onnx::name_of(type.data_type) : type.container},
                    {"shape", shape}});
  }
  return list;
}

std::vector<std::string> names_of(const std::vector<onnx::ValueInfo>& infos) {
  std::vector<std::string> names;
  names.reserve(infos.size());
  for (const onnx::ValueInfo& info : infos) names.push_back(info.name);
  return names;
}

Json piece_entry(const Flow& flow, const ValueTypes& types, const Cutting& cutting, std::size_t order) {
  const Piece& piece = cutting.pieces[order];
  Json weights = Json::array();
  double weight_bytes = 0;
  for (const std::size_t id : piece.weights) {
    weights.push_back({{"name", flow.weights[id].name}, {"bytes", whole(flow.weights[id].bytes)}});
    weight_bytes += flow.weights[id].bytes;
  }
  Json nodes = Json::array();
  for (std::size_t i = 0; i < piece.steps.size(); ++i) {
    const onnx::Node& node = *flow.steps[piece.steps[i]].node;
    nodes.push_back({{"name", node.name},
                     {"op", node.op_type},
                     {"outputs", node.outputs},
                     {"reason", describe(piece.reasons[i])}});
  }
  return {{"name", piece.name},
          {"file", piece.name + ".onnx"},
          {"device", device_name(piece.side)},
          {"order", order},
          {"fragment", cutting.pieces.size() > 1},
          {"inputs", ports(piece.inputs, types)},
          {"outputs", ports(piece.outputs, types)},
          {"weight_bytes", whole(weight_bytes)},
          {"weights", std::move(weights)},
          {"nodes", std::move(nodes)}};
}

/// A null piece is the caller, on the host. A value is copied along the first edge that takes it across.
Json edges(const Flow& flow, const ValueTypes& types, const Cutting& cutting) {
  Json list = Json::array();
  std::map<std::string, const Piece*> makers;
  std::set<std::string> crossed;
  const auto add = [&](const std::string& value, const Piece* to) {
    const Piece* from = makers[value];
    const auto side = [](const Piece* piece) { return piece == nullptr ? Side::cpu : piece->side; };
    const auto name = [](const Piece* piece) { return piece == nullptr ? Json() : Json(piece->name); };
    list.push_back({{"value", value},
                    {"from", name(from)},
                    {"to", name(to)},
                    {"bytes", whole(bytes_of(types.at(value)))},
                    {"copied", side(from) != side(to) && crossed.insert(value).second}});
  };
  for (const Piece& piece : cutting.pieces) {
    for (const std::string& value : piece.inputs) add(value, &piece);
    for (const std::string& value : piece.outputs) makers[value] = &piece;
  }
  for (const onnx::ValueInfo& output : flow.model->graph.outputs) add(output.name, nullptr);
  return list;
}

}  // namespace

std::string manifest_text(const Flow& flow, const ValueTypes& types, const Cutting& cutting,
                          const std::set<std::string>& unlisted_ops) {
  Json pieces = Json::array();
  for (std::size_t order = 0; order < cutting.pieces.size(); ++order)
    pieces.push_back(piece_entry(flow, types, cutting, order));
  const Json manifest{{"format", manifest_format},
                      {"inputs", ports(names_of(flow.model->graph.inputs), types)},
                      {"outputs", ports(names_of(flow.model->graph.outputs), types)},
                      {"unlisted_ops", unlisted_ops},
                      {"exact", cutting.exact},
                      {"pieces", std::move(pieces)},
                      {"edges", edges(flow, types, cutting)}};
  return manifest.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

}  // namespace sinter::tool
