#include "import/spelling.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <limits>
#include <map>

#include "host/text.hpp"

namespace sinter::tool {

namespace {

template <class Real>
std::string shortest(Real number) {
  std::array<char, 32> digits{};
  const std::string text(digits.data(),
                         std::to_chars(digits.data(), digits.data() + digits.size(), number).ptr);
  return text.find_first_of(".e") == std::string::npos ? text + ".0" : text;
}

bool is_lower(char c) { return c >= 'a' && c <= 'z'; }
bool is_upper(char c) { return c >= 'A' && c <= 'Z'; }
bool is_digit(char c) { return c >= '0' && c <= '9'; }

bool is_reserved(const std::string& word) {
  static const std::vector<std::string> words = split_text(
      "alignas alignof and and_eq asm auto bitand bitor bool break case catch char char8_t char16_t "
      "char32_t class co_await co_return co_yield compl concept const const_cast consteval constexpr "
      "constinit continue contract_assert decltype default delete do double dynamic_cast else enum "
      "explicit export extern false float for friend goto if inline int long mutable namespace new "
      "noexcept not not_eq nullptr operator or or_eq private protected public register reinterpret_cast "
      "requires return short signed sizeof static static_assert static_cast struct switch template this "
      "thread_local throw true try typedef typeid typename typeof union unsigned using virtual void "
      "volatile wchar_t while xor xor_eq "
      // Lower-case macros of common platforms, and the names that a header itself uses.
      "errno stdin stdout stderr linux unix i386 math_errhandling sched_priority near far small interface "
      "sn sinter std weights weight_bytes",
      " ");
  // POSIX may define the members of its structs as macros.
  for (const char* prefix : {"sa_", "si_", "st_", "sigev_"})
    if (word.starts_with(prefix)) return true;
  return std::ranges::find(words, word) != words.end();
}

}  // namespace

std::string spell(float number) {
  if (std::isnan(number)) return "std::numeric_limits<double>::quiet_NaN()";
  if (std::isinf(number)) return number < 0 ? "-sn::infinity" : "sn::infinity";
  // The literal is a double, so it is rounded twice on its way to float.
  const std::string text = shortest(number);
  double parsed = 0;
  std::from_chars(text.data(), text.data() + text.size(), parsed);
  const bool exact =
      std::abs(parsed) <= std::numeric_limits<float>::max() && static_cast<float>(parsed) == number;
  return exact ? text : shortest(double{number});
}

std::string spell(Extent number) {
  return number == std::numeric_limits<Extent>::min() ? "INT64_MIN" : std::to_string(number);
}

std::string spell(Element element) {
  constexpr const char* names[] = {"float", "std::int32_t", "std::int64_t", "bool"};
  return names[static_cast<int>(element)];
}

std::string spell(const std::vector<Extent>& numbers) {
  std::string list;
  for (const Extent number : numbers) list.append(list.empty() ? "" : ", ").append(spell(number));
  return list;
}

std::string spell_element(const Tensor& tensor, Extent position) {
  if (tensor.is_real()) return spell(static_cast<float>(tensor.at(position)));
  const Extent value = tensor.integers[static_cast<std::size_t>(position)];
  if (tensor.type.element == Element::boolean) return value != 0 ? "true" : "false";
  return spell(value);
}

std::string string_literal(std::string_view text) {
  std::string literal = "\"";
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    const auto octal = [](int digit) { return static_cast<char>('0' + (digit % 8)); };
    if (c == '"' || c == '\\' || c == '?') {  // Question marks could form a trigraph.
      literal += {'\\', c};
    } else if (byte < ' ' || byte > '~' || c == '$') {  // A spelling's operands take the place of `$`.
      literal += {'\\', octal(byte / 64), octal(byte / 8), octal(byte)};
    } else {
      literal += c;
    }
  }
  return literal + '"';
}

std::string snake_case(std::string_view name) {
  std::string words;
  char previous = '_';
  for (const char c : name) {
    const bool kept = is_lower(c) || is_upper(c) || is_digit(c);
    const bool after_gap = !is_lower(previous) && !is_upper(previous) && !is_digit(previous);
    if (kept && !words.empty() && (after_gap || (is_upper(c) && is_lower(previous)))) words += '_';
    if (kept) words += is_upper(c) ? static_cast<char>(c - 'A' + 'a') : c;
    previous = c;
  }
  return words;
}

std::string identifier(std::string_view name, std::string_view fallback) {
  constexpr std::size_t longest = 60;
  std::string word = snake_case(name);
  if (word.size() > longest) {  // The end of a long path says the most.
    const std::size_t gap = word.find('_', word.size() - longest);
    word.erase(0, gap == std::string::npos ? word.size() - longest : gap + 1);
  }
  if (word.empty()) return std::string(fallback);
  if (is_digit(word[0])) return std::string(fallback) + "_" + word;
  return is_reserved(word) ? word + "_" : word;
}

std::string common_prefix(const std::vector<std::string>& names) {
  constexpr std::size_t fewest_names = 10;
  constexpr std::size_t longest = 200;
  std::string best;
  for (std::string prefix; names.size() >= fewest_names && prefix.size() <= longest;) {
    std::map<std::string, std::size_t> longer;
    bool splits_a_number = false;
    for (const std::string& name : names) {
      if (!name.starts_with(prefix)) continue;
      splits_a_number = splits_a_number || is_digit(name[prefix.size()]);
      const std::size_t gap = name.find('_', prefix.size());
      if (gap != std::string::npos) ++longer[name.substr(0, gap + 1)];
    }
    if (!splits_a_number) best = prefix;
    const auto shared =
        std::ranges::find_if(longer, [&](const auto& entry) { return entry.second >= names.size() * 4 / 5; });
    if (shared == longer.end()) break;
    prefix = shared->first;
  }
  return best;
}

bool is_identifier(const std::string& name) {
  const auto allowed = [](char c) { return is_lower(c) || is_upper(c) || is_digit(c) || c == '_'; };
  return !name.empty() && !is_digit(name[0]) && std::ranges::all_of(name, allowed) && !is_reserved(name);
}

std::string public_name(std::string_view name) {
  constexpr std::size_t longest = 1000;  // Compilers limit the steps of constant evaluation.
  if (name.empty() || name == "__metadata__") return "unnamed";  // safetensors keeps the latter for itself.
  std::string clean;
  while (!name.empty() && clean.size() < longest) {
    const std::size_t length = name[0] == '\0' ? 0 : character_length(name);
    clean += length == 0 ? "_" : name.substr(0, length);
    name.remove_prefix(std::max<std::size_t>(length, 1));
  }
  return clean;
}

std::string UniqueNames::claim(const std::string& wanted) {
  std::string name = wanted;
  for (int& last = last_number_.try_emplace(wanted, 1).first->second; !taken_.insert(name).second;)
    name = wanted + (wanted.ends_with('_') ? "" : "_") + std::to_string(++last);
  return name;
}

}  // namespace sinter::tool
