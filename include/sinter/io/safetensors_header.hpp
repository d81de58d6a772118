#pragma once

// The JSON header of a safetensors file. It is read as a stream of events, because a parsed tree would hide
// a repeated name, and takes longer to compile.

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <nlohmann/json.hpp>

#include <sinter/io/problems.hpp>
#include <sinter/io/weights.hpp>

namespace sinter::detail {

inline constexpr std::string_view metadata_key = "__metadata__";

/// The format's own limit.
inline constexpr std::uint64_t max_header_bytes = 100'000'000;

inline constexpr std::size_t max_tensors = std::size_t{1} << 20U;
inline constexpr int max_header_depth = 128;

/// A tensor as the header describes it.
struct HeaderEntry {
  template <class T>
  struct Field {
    T value{};
    int given = 0;
    bool malformed = false;

    bool usable() const { return given == 1 && !malformed; }
  };

  std::string name;
  Field<std::string> dtype;
  Field<std::vector<Extent>> shape;
  Field<std::vector<Extent>> offsets;
};

class HeaderReader {
 public:
  /// False if the text is not JSON, or is past a limit.
  SINTER_COLD static bool read(std::string_view text, std::vector<HeaderEntry>& entries, Problems& problems) {
    if (text.find('\0') != std::string_view::npos) {  // The parser would take it for the end.
      problems.add("the header is not valid JSON: it holds a zero byte");
      return false;
    }
    HeaderReader reader(problems);
    // The text half of json::sax_parse, which would also compile five binary formats into every caller.
    auto input = nlohmann::detail::input_adapter(text.data(), text.data() + text.size());
    nlohmann::detail::parser<nlohmann::json, decltype(input)> parser(
        std::move(input));  // NOLINT(*-const-arg)
    const bool parsed = parser.sax_parse(&reader);
    entries = std::move(reader.entries_);
    return parsed;
  }

  // nlohmann/json's SAX interface.
  SINTER_COLD bool null() { return value(Kind::null); }
  SINTER_COLD bool boolean(bool /*value*/) { return value(Kind::other); }
  SINTER_COLD bool number_integer(std::int64_t /*negative*/) { return value(Kind::other); }
  SINTER_COLD bool number_float(double /*value*/, const std::string& /*text*/) { return value(Kind::other); }
  SINTER_COLD bool binary(nlohmann::json::binary_t& /*value*/) { return value(Kind::other); }
  SINTER_COLD bool string(std::string& text) { return value(Kind::text, text); }
  SINTER_COLD bool start_object(std::size_t /*size*/) { return value(Kind::object); }
  SINTER_COLD bool start_array(std::size_t /*size*/) { return value(Kind::array); }
  SINTER_COLD bool end_object() { return --depth_ >= 0; }
  SINTER_COLD bool end_array() { return --depth_ >= 0; }

  SINTER_COLD bool number_unsigned(std::uint64_t number) {
    return value(std::in_range<Extent>(number) ? Kind::count : Kind::other, {}, static_cast<Extent>(number));
  }

  SINTER_COLD bool key(std::string& text) {
    if (depth_ == 1) name_ = text;
    if (depth_ == 2) field_ = text;
    return true;
  }

  SINTER_COLD bool parse_error(std::size_t position, const std::string& /*token*/,
                               const std::exception& error) {
    // After "[json.exception...] parse error at ...: " comes the cause, and after that a quote of any length.
    std::string_view cause = error.what();
    cause = cause.substr(0, cause.find("; last read"));
    cause.remove_prefix(cause.find(": ") == std::string_view::npos ? 0 : cause.find(": ") + 2);
    problems_->add("the header is not valid JSON at its byte " + std::to_string(position) + ": " +
                   quote(cause));
    return false;
  }

 private:
  enum class Kind : std::uint8_t { object, array, text, count, null, other };

  explicit HeaderReader(Problems& problems) : problems_(&problems) {}

  SINTER_COLD bool value(Kind kind, std::string_view text = {}, Extent count = 0) {
    if (depth_ > 0 && name_ == metadata_key) {
      metadata_value(kind);
    } else if (depth_ == 1) {
      if (entries_.size() == max_tensors) return refuse("it has over 2^20 tensors, which is Sinter's limit");
      entries_.emplace_back().name = name_;
      field_.clear();
    } else if (depth_ == 2 && field_ == "dtype") {
      auto& dtype = entries_.back().dtype;
      dtype = {std::string(text), dtype.given + 1, kind != Kind::text};
    } else if (depth_ > 1 && (field_ == "shape" || field_ == "data_offsets")) {
      auto& list = field_ == "shape" ? entries_.back().shape : entries_.back().offsets;
      list.malformed = list.malformed || kind != (depth_ == 2 ? Kind::array : Kind::count);
      if (depth_ == 2) ++list.given;
      if (depth_ == 3 && list.value.size() <= max_rank) list.value.push_back(count);
    }
    if (kind == Kind::object || kind == Kind::array) ++depth_;
    return depth_ <= max_header_depth || refuse("its header nests over 128 deep, which is Sinter's limit");
  }

  SINTER_COLD bool refuse(const char* problem) {
    problems_->add(problem);
    return false;
  }

  SINTER_COLD void metadata_value(Kind kind) {
    const bool fits = depth_ == 1 ? kind == Kind::object || kind == Kind::null : kind == Kind::text;
    if (depth_ == 1 && ++metadata_count_ == 2) problems_->add("\"__metadata__\" appears more than once");
    if (!fits && !std::exchange(metadata_refused_, true))
      problems_->add("\"__metadata__\" must map strings to strings");
  }

  Problems* problems_;
  std::vector<HeaderEntry> entries_;
  int depth_ = 0;
  std::string name_;
  std::string field_;
  int metadata_count_ = 0;
  bool metadata_refused_ = false;
};

}  // namespace sinter::detail
