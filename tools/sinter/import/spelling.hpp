#pragma once

// How numbers, types and a model's names are written in C++.

#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include <sinter/core/tensor.hpp>

namespace sinter::tool {

/// The shortest literal that gives exactly this float.
std::string spell(float number);
std::string spell(Extent number);
inline std::string spell(int number) { return spell(Extent{number}); }
std::string spell(Element element);
std::string spell(const std::vector<Extent>& numbers);
inline std::string spell(const Shape& shape) { return spell(std::vector(shape.begin(), shape.end())); }
inline std::string spell(const std::string& code) { return code; }
inline std::string spell(const char* code) { return code; }
std::string spell_element(const Tensor& tensor, Extent position);

/// `sn::name<arguments...>`, without any arguments that are spelled as nothing.
template <class... Arguments>
std::string function(std::string_view name, const Arguments&... arguments) {
  std::string list;
  for (const std::string& argument : std::vector<std::string>{spell(arguments)...})
    if (!argument.empty()) list.append(list.empty() ? "" : ", ").append(argument);
  return std::string("sn::").append(name).append(list.empty() ? "" : "<" + list + ">");
}

/// A string literal of plain ASCII that stands for any bytes.
std::string string_literal(std::string_view text);

/// The name's ASCII words and numbers in lower case, between underscores.
std::string snake_case(std::string_view name);

/// The leading words that most of these snake_case names have, such as "model_encoder_".
std::string common_prefix(const std::vector<std::string>& names);

/// The name in snake_case, or `fallback` if nothing is left of it. It is no keyword and no common macro.
std::string identifier(std::string_view name, std::string_view fallback);

/// Whether the name can be declared as it is.
bool is_identifier(const std::string& name);

/// The name as an input, output or weight can bear it: well-formed UTF-8 without NUL.
std::string public_name(std::string_view name);

/// Hands out each name once, adding a number where one is taken.
class UniqueNames {
 public:
  std::string claim(const std::string& wanted);

 private:
  std::set<std::string> taken_;
  std::map<std::string, int> last_number_;
};

}  // namespace sinter::tool
