#pragma once

// subgraphs_ios.txt, in the format of Samsung ONE's onnx-subgraph:
//   NPUsubgraph0: order0--input-name a;b;--output-name c;

#include <string>
#include <string_view>
#include <vector>

namespace sinter::tool {

inline constexpr const char* listing_file = "subgraphs_ios.txt";

struct ListedPiece {
  std::string name;
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
};

/// Takes the pieces in running order. Throws if the format cannot hold a value's name.
std::string listing_text(const std::vector<ListedPiece>& pieces);

/// Gives the pieces in running order, whatever the order of the lines.
std::vector<ListedPiece> parse_listing(std::string_view text);

/// Whether it is a name such as "CPUsubgraph12".
bool is_piece_name(std::string_view name);

}  // namespace sinter::tool
