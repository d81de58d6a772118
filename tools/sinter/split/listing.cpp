#include "split/listing.hpp"

#include <charconv>
#include <map>

#include "host/text.hpp"

namespace sinter::tool {

namespace {

constexpr std::string_view order_mark = ": order";
constexpr std::string_view inputs_mark = "--input-name";
constexpr std::string_view outputs_mark = "--output-name";

std::string names_text(std::string_view mark, const std::vector<std::string>& names) {
  for (const std::string& name : names) {
    const auto has = [&](std::string_view part) { return name.find(part) != std::string::npos; };
    require(!has(";") && !has(inputs_mark) && !has(outputs_mark) && printable(name) == name,
            "the model is to be cut at " + quote(name) + ", but a name in " + listing_file +
                " cannot hold ';', '--input-name', '--output-name', a control character or a byte that is "
                "not UTF-8; rename the value");
  }
  return std::string(mark) + ' ' + join(names, ";") + ';';
}

/// Removes the text up to and with `mark`, and gives what came before it.
std::string_view take_until(std::string_view& text, std::string_view mark) {
  const std::size_t at = text.find(mark);
  require(at != std::string_view::npos, "expected " + quote(mark));
  const std::string_view before = text.substr(0, at);
  text.remove_prefix(at + mark.size());
  return before;
}

std::pair<std::size_t, ListedPiece> parse_line(std::string_view line) {
  const std::string_view name = take_until(line, order_mark);
  require(is_piece_name(name), quote(name) + " is no name for a piece");
  const std::string_view digits = take_until(line, std::string(inputs_mark) + ' ');
  std::size_t order = 0;
  const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), order);
  require(error == std::errc() && end == digits.data() + digits.size(), quote(digits) + " is not a number");
  const std::string_view inputs = take_until(line, std::string(outputs_mark) + ' ');
  return {order, {std::string(name), split_text(inputs, ";"), split_text(line, ";")}};
}

}  // namespace

std::string listing_text(const std::vector<ListedPiece>& pieces) {
  std::string text;
  for (std::size_t order = 0; order < pieces.size(); ++order) {
    const auto& [name, inputs, outputs] = pieces[order];
    text.append(name).append(order_mark).append(std::to_string(order));
    text.append(names_text(inputs_mark, inputs)).append(names_text(outputs_mark, outputs)).append("\n");
  }
  return text;
}

std::vector<ListedPiece> parse_listing(std::string_view text) {
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
  std::map<std::size_t, ListedPiece> by_order;
  for (const std::string& line : split_text(text, "\r\n")) {
    try {
      require(by_order.insert(parse_line(line)).second, "another piece has the same order");
    } catch (const Error& error) {
      throw Error(std::string(listing_file) + ", at " + quote(line.substr(0, 40)) + ": " + error.what());
    }
  }
  std::vector<ListedPiece> pieces;
  pieces.reserve(by_order.size());
  for (auto& [order, piece] : by_order) pieces.push_back(std::move(piece));
  return pieces;
}

bool is_piece_name(std::string_view name) {
  constexpr std::size_t prefix = std::string_view("CPUsubgraph").size();
  return (name.starts_with("CPUsubgraph") || name.starts_with("NPUsubgraph")) && name.size() > prefix &&
         name.find_first_not_of("0123456789", prefix) == std::string_view::npos;
}

}  // namespace sinter::tool
