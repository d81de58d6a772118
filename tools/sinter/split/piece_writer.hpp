#pragma once

// Writes a piece as an ONNX model. It copies the source's own bytes, so it keeps what the reader passes over.

#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "split/pieces.hpp"
#include "split/value_types.hpp"

namespace sinter::tool {

struct PieceFiles {
  std::string model;
  std::string data;               ///< For NAME.onnx.data: its tensors that were external in the source.
  std::set<std::string> sources;  ///< The files that those came from.
};

class PieceWriter {
 public:
  /// `bytes` are those that the flow's model was parsed from. If its inputs are `resized`, what it declares
  /// of other values' shapes gives way to what is inferred.
  PieceWriter(std::string_view bytes, const Flow& flow, const ValueTypes& types, bool resized);

  /// Throws if an input or an output has no known type.
  PieceFiles write(const Piece& piece) const;

 private:
  using ByName = std::map<std::string, std::string_view>;

  void index_graph(std::string_view graph);
  std::string port(const std::string& name, const ByName& declared) const;
  std::string graph_of(const Piece& piece) const;

  const Flow* flow_;
  const ValueTypes* types_;
  bool resized_;

  // Whole fields, with their tags.
  std::string model_rest_;
  std::string graph_rest_;
  std::vector<std::string_view> functions_;
  std::vector<std::string_view> nodes_;
  std::vector<std::string_view> initializers_;

  // Messages.
  ByName inputs_;
  ByName outputs_;
  ByName value_infos_;
  ByName annotations_;
};

}  // namespace sinter::tool
