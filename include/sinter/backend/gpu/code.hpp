#pragma once

// Device source as text. Only numbers and the emitter's own words go into it.

#include <bit>
#include <charconv>
#include <concepts>
#include <initializer_list>
#include <limits>
#include <string>
#include <string_view>

#include <sinter/core/shape.hpp>

namespace sinter::gpu {

/// An argument of `fill`. It does not own its text.
class Piece {
 public:
  Piece(const char* text) : text_(text) {}
  Piece(const std::string& text) : text_(text.c_str()) {}
  template <std::integral T>
  Piece(T number) : number_(static_cast<Extent>(number)) {}

  std::string str() const { return text_ != nullptr ? text_ : std::to_string(number_); }

 private:
  const char* text_ = nullptr;
  Extent number_ = 0;
};

using Pieces = std::initializer_list<Piece>;

/// Replaces `$0` to `$9`.
SINTER_COLD SINTER_NOINLINE inline std::string fill(std::string_view pattern, Pieces pieces) {
  std::string text;
  for (std::size_t i = 0; i < pattern.size(); ++i) {
    if (pattern[i] != '$') {
      text += pattern[i];
      continue;
    }
    const auto index = static_cast<std::size_t>(pattern[++i] - '0');
    enforce_limit(index < pieces.size(), "sinter: a pattern of device source lacks an argument");
    text += pieces.begin()[index].str();
  }
  return text;
}

/// The type of a variable, and of an element in memory.
constexpr const char* value_type(Element element) {
  constexpr const char* names[] = {"float", "int", "i64", "bool"};
  return names[static_cast<int>(element)];
}
constexpr const char* memory_type(Element element) {
  return element == Element::boolean ? "u8" : value_type(element);
}

/// Exact, whatever the locale and the host's floating-point flags.
SINTER_COLD inline std::string float_literal(float value) {
  constexpr std::uint32_t exponent = 0x7F800000U;
  const auto bits = std::bit_cast<std::uint32_t>(value);
  if ((bits & exponent) == exponent) return fill("FLOAT_BITS($0u)", {bits});
  char digits[24]{};
  std::to_chars(digits, digits + sizeof digits - 1, value, std::chars_format::scientific);
  return fill(digits[0] == '-' ? "($0f)" : "$0f", {digits});
}

SINTER_COLD inline std::string integer_literal(std::int64_t value, Element element) {
  if (element == Element::boolean) return value != 0 ? "true" : "false";
  if (value == std::numeric_limits<std::int64_t>::min()) return fill("($0 - 1)", {value + 1});
  return fill("(($0)$1)", {value_type(element), value});
}

template <ElementType T>
std::string literal(T value) {
  if constexpr (std::same_as<T, float>) {
    return float_literal(value);
  } else {
    return integer_literal(static_cast<std::int64_t>(value), element_of<T>);
  }
}

/// The statements of one function. Names are numbered as they are made, so equal kernels get equal text.
class Code {
 public:
  SINTER_COLD SINTER_NOINLINE void add(std::string_view pattern, Pieces pieces = {}) {
    text_.append(fill(pattern, pieces)).append("\n");
  }

  SINTER_COLD std::string fresh(const char* stem) { return fill("$0$1", {stem, names_++}); }

  /// Declares a constant, and returns its name.
  SINTER_COLD SINTER_NOINLINE std::string let(const char* type, std::string_view pattern,
                                              Pieces pieces = {}) {
    std::string name = fresh("t");
    add("const $0 $1 = $2;", {type, name, fill(pattern, pieces)});
    return name;
  }

  std::size_t mark() const { return text_.size(); }
  void insert(std::size_t mark, const std::string& lines) { text_.insert(mark, lines); }

  /// Indented by its braces, for whoever reads a compiler's log.
  SINTER_COLD std::string indented() const {
    std::string result;
    std::size_t depth = 1;
    for (std::size_t start = 0, end = 0; start < text_.size(); start = end + 1) {
      end = text_.find('\n', start);
      start = text_.find_first_not_of(' ', start);
      if (start == end) continue;
      if (text_[start] == '}') --depth;
      result.append(2 * depth, ' ').append(text_, start, end + 1 - start);
      if (text_[end - 1] == '{') ++depth;
    }
    return result;
  }

 private:
  std::string text_;
  int names_ = 0;
};

}  // namespace sinter::gpu
