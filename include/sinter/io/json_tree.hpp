#pragma once

// JSON that people write by hand: each value knows its key and its line, for errors.

#include <algorithm>
#include <cstddef>
#include <set>
#include <sstream>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <nlohmann/json.hpp>

#include <sinter/io/weights.hpp>

namespace sinter::detail {

struct JsonNode {
  enum class Kind : std::uint8_t { null, boolean, number, string, array, object };

  Kind kind = Kind::null;
  std::string key{};  ///< An array's elements have the array's.
  std::size_t line = 1;
  double number = 0;  ///< Also 0 or 1 for a boolean.
  std::string text{};
  std::vector<JsonNode> children{};

  [[noreturn]] void refuse(const std::string& why) const {
    throw Error("line " + std::to_string(line) + ": " + (key.empty() ? "" : quote(key) + " ") + why);
  }

  const JsonNode& expect(Kind wanted, const char* what) const {
    if (kind != wanted) refuse(std::string("must be ") + what);
    return *this;
  }
};

/// Reads events, since a parsed tree would hide both lines and repeated keys.
class JsonTreeReader final : public nlohmann::json::json_sax_t {
 public:
  static constexpr std::size_t deepest = 8;

  static JsonNode read(std::string_view text) {
    JsonTreeReader reader(text);
    if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF"))
      throw Error("line 1: the file is in UTF-16; save it as UTF-8");
    if (text.find_first_not_of("\xEF\xBB\xBF \t\r\n") == std::string_view::npos)
      throw Error("line 1: the file is empty");
    if (const std::size_t zero = text.find('\0'); zero != std::string_view::npos)  // It would end the parse.
      JsonNode{.line = reader.line_at(zero)}.refuse("not valid JSON: it holds a zero byte");
    nlohmann::json::sax_parse(reader.stream_, &reader);
    return std::move(reader.open_.at(0).children.at(0));
  }

  bool null() override { return add({Kind::null}); }
  bool boolean(bool value) override { return add({.kind = Kind::boolean, .number = value ? 1.0 : 0.0}); }
  bool number_integer(number_integer_t value) override { return add_number(static_cast<double>(value)); }
  bool number_unsigned(number_unsigned_t value) override { return add_number(static_cast<double>(value)); }
  bool number_float(double value, const std::string& /*text*/) override { return add_number(value); }
  bool string(std::string& text) override { return add({.kind = Kind::string, .text = text}); }
  bool binary(binary_t& /*value*/) override { return false; }
  bool start_object(std::size_t /*size*/) override { return open(Kind::object); }
  bool start_array(std::size_t /*size*/) override { return open(Kind::array); }
  bool end_object() override { return close(); }
  bool end_array() override { return close(); }

  bool key(std::string& text) override {
    key_ = {.key = text, .line = line()};
    if (!keys_.back().insert(text).second) key_.refuse("is given twice");
    return true;
  }

  bool parse_error(std::size_t position, const std::string& /*token*/,
                   const nlohmann::json::exception& error) override {
    // The cause follows a prefix, and is followed by a quote of any length.
    std::string_view cause = error.what();
    cause = cause.substr(0, std::min(cause.find("; last read"), cause.find(" parsing '")));
    const std::size_t dash = cause.find(" - ");
    cause.remove_prefix(dash != std::string_view::npos ? dash + 3 : cause.find("] ") + 2);
    JsonNode{.line = line_at(position - 1)}.refuse(
        "not valid JSON" + (key_.key.empty() ? "" : " after the key " + quote(key_.key)) + ": " +
        std::string(cause) + excerpt(position - 1));
  }

 private:
  using Kind = JsonNode::Kind;

  explicit JsonTreeReader(std::string_view text) : text_(text), stream_(std::string(text)) {}

  /// Positions only grow.
  std::size_t line_at(std::size_t position) {
    for (; counted_ < std::min(position, text_.size()); ++counted_)
      if (text_[counted_] == '\n') ++line_;
    return line_;
  }

  /// The line around a position, unless it is empty or too long to help.
  std::string excerpt(std::size_t position) const {
    constexpr std::size_t longest = 120;
    std::string_view line = text_.substr(text_.substr(0, position).rfind('\n') + 1);
    line.remove_prefix(std::min(line.find_first_not_of(" \t"), line.size()));
    line = line.substr(0, line.find_first_of("\r\n"));
    return line.empty() || line.size() > longest ? "" : ", in " + quote(line);
  }

  /// Of the token just read. The parser has taken at most one character beyond it.
  std::size_t line() {
    return line_at(static_cast<std::size_t>(stream_.rdbuf()->pubseekoff(0, std::ios::cur, std::ios::in)) - 1);
  }

  JsonNode located(JsonNode node) {
    const bool is_member = open_.back().kind == Kind::object;
    node.key = is_member ? key_.key : open_.back().key.substr(0, 200);
    node.line = is_member ? key_.line : line();
    return node;
  }

  bool add(JsonNode node) {
    open_.back().children.push_back(located(std::move(node)));
    return true;
  }

  bool add_number(double value) { return add({.kind = Kind::number, .number = value}); }

  bool open(Kind kind) {
    open_.push_back(located({kind}));
    keys_.emplace_back();
    if (keys_.size() > deepest) open_.back().refuse("nests more than " + std::to_string(deepest) + " deep");
    return true;
  }

  bool close() {
    open_[open_.size() - 2].children.push_back(std::move(open_.back()));
    open_.pop_back();
    keys_.pop_back();
    return true;
  }

  std::string_view text_;
  std::istringstream stream_;
  std::size_t counted_ = 0;
  std::size_t line_ = 1;
  JsonNode key_;
  std::vector<JsonNode> open_{JsonNode{}};  ///< The first only holds the root.
  std::vector<std::set<std::string>> keys_;
};

}  // namespace sinter::detail
