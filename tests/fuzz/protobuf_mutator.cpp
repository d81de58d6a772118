// Changes one field of an ONNX model, and keeps the lengths around it right. Changing bytes at random seldom
// gets past the decoder.

#include <algorithm>
#include <cstdint>
#include <limits>
#include <random>

#include "import/call.hpp"
#include "onnx/field.hpp"
#include "onnx_writer.hpp"

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" std::size_t LLVMFuzzerMutate(std::uint8_t* data, std::size_t size, std::size_t capacity);

namespace {

using onnx_writer::field;
using Wire = protozero::pbf_wire_type;

struct Part {
  unsigned number;
  Wire wire;
  std::string whole;
};

/// Empty if the bytes are no message.
std::vector<Part> parts_of(const std::string& message) try {
  std::vector<Part> parts;
  for (protozero::pbf_reader reader(message); reader;) {
    const char* start = reader.data().data();
    reader.next();
    Part& part = parts.emplace_back(Part{reader.tag(), reader.wire_type(), {}});
    reader.skip();
    part.whole.assign(start, reader.data().data());
  }
  return parts;
} catch (const protozero::exception&) {
  return {};
}

std::string payload_of(const Part& part) {
  sinter::tool::onnx::Field reader(part.whole);
  reader.next();
  return reader.text();
}

/// The message with another in place of each that equals `from` at the end of a path of field numbers.
std::string replaced(const std::string& message, std::span<const unsigned> path, const std::string& from,
                     const std::string& to) {
  if (path.empty()) return message == from ? to : message;
  std::string joined;
  for (const Part& part : parts_of(message))
    joined += part.number == path[0] && part.wire == Wire::length_delimited
                  ? field(part.number, replaced(payload_of(part), path.subspan(1), from, to))
                  : part.whole;
  return joined;
}

class Mutator {
 public:
  explicit Mutator(unsigned seed) : random_(seed) {}

  /// Changes one extent in all inputs at once, so that their shapes still agree.
  std::string resized(std::string model) {
    constexpr unsigned to_dimensions[] = {7, 11, 2, 1, 2, 1};
    for (int extent = 1; extent <= 8; ++extent)
      if (one_in(3))
        model = replaced(model, to_dimensions, field(1, extent), one_in(4) ? symbol() : field(1, number()));
    return model;
  }

  /// Path holds the numbers of the fields around the message.
  std::string mutated(const std::string& message, const std::string& path = "") {
    if (path.ends_with("/1/4")) return pick(sinter::tool::operators()).name;
    const bool is_data = path.ends_with("/5/9") && message.size() >= sizeof(std::int64_t);
    if (is_data && !one_in(4)) return with_number(message);
    std::vector<Part> parts = is_data ? std::vector<Part>() : parts_of(message);
    if (parts.empty() || one_in(40)) return mutated_bytes(message);

    Part* part = &pick(parts);
    for (int tries = 0; tries < 3 && part->whole.size() < message.size() / parts.size(); ++tries)
      part = &pick(parts);
    if (one_in(25)) {
      part->whole = one_in(2) ? "" : part->whole + pick(parts).whole;
    } else if (path.ends_with("/2/1/2/1") && one_in(2)) {
      part->whole = symbol();
    } else if (path.ends_with("/1") && part->wire == Wire::length_delimited && one_in(5)) {
      part->whole += field(5, new_attribute(parts));
    } else if (part->wire == Wire::varint) {
      part->whole = field(part->number, number());
    } else if (part->wire == Wire::fixed32) {
      part->whole = onnx_writer::real_field(part->number, real());
    } else if (part->wire == Wire::length_delimited) {
      part->whole =
          field(part->number, mutated(payload_of(*part), path + "/" + std::to_string(part->number)));
    }
    std::string joined;
    for (const Part& each : parts) joined += each.whole;
    return joined;
  }

 private:
  bool one_in(unsigned count) { return random_() % count == 0; }

  template <class Range>
  auto pick(Range&& range) -> decltype(range[0]) {  // NOLINT(*-missing-std-forward)
    return range[random_() % std::size(range)];
  }

  /// A dynamic dimension.
  std::string symbol() { return field(2, std::string(1, pick(std::string_view("nmk")))); }

  /// Small, or beside a power of two.
  std::int64_t number() {
    if (!one_in(3)) return static_cast<std::int64_t>(random_() % 12) - 3;
    constexpr unsigned powers[] = {8, 10, 14, 20, 27, 28, 30, 31, 32, 39, 40, 62, 63};
    const std::uint64_t size = (std::uint64_t{1} << pick(powers)) + (random_() % 3) - 1;
    return static_cast<std::int64_t>(one_in(4) ? -size : size);
  }

  float real() {
    using Limits = std::numeric_limits<float>;
    constexpr float special[] = {0.5F, 1e-30F, Limits::max(), Limits::infinity(), Limits::quiet_NaN()};
    return one_in(2) ? static_cast<float>(number()) : pick(special) * (one_in(4) ? -1.0F : 1.0F);
  }

  std::string with_number(std::string data) {
    const std::string bytes =
        one_in(2) ? onnx_writer::bytes_of<std::int64_t>({number()}) : onnx_writer::bytes_of<float>({real()});
    return data.replace(random_() % (data.size() / bytes.size()) * bytes.size(), bytes.size(), bytes);
  }

  /// One that the node's op knows.
  std::string new_attribute(const std::vector<Part>& node) {
    using namespace sinter::tool;
    const auto type = std::ranges::find_if(
        node, [](const Part& part) { return part.number == 4 && part.wire == Wire::length_delimited; });
    const auto op =
        std::ranges::find(operators(), type == node.end() ? "" : payload_of(*type), &Operator::name);
    if (op == operators().end() || *op->attributes == '\0') return "";
    const std::vector<std::string> words = split_text(pick(split_text(op->attributes, " ")), "=|");
    if (words.size() > 1 && words[1].size() > 1) return onnx_writer::text(words[0], pick(words));
    if (one_in(6)) return onnx_writer::real(words[0], real());
    onnx_writer::Dims values(one_in(2) ? 1 : random_() % 5);
    std::ranges::generate(values, [&] { return number(); });
    return onnx_writer::list(words[0], values);
  }

  static std::string mutated_bytes(std::string bytes) {
    const std::size_t size = bytes.size();
    bytes.resize(size + 16);
    bytes.resize(LLVMFuzzerMutate(reinterpret_cast<std::uint8_t*>(bytes.data()), size, bytes.size()));
    return bytes;
  }

  std::minstd_rand random_;
};

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" std::size_t LLVMFuzzerCustomMutator(std::uint8_t* data, std::size_t size, std::size_t capacity,
                                               unsigned seed) {
  const std::string before(reinterpret_cast<const char*>(data), size);
  const std::string model = seed % 4 == 0 ? Mutator(seed).resized(before) : Mutator(seed).mutated(before);
  if (model.size() > capacity) return LLVMFuzzerMutate(data, size, capacity);
  std::ranges::copy(model, data);
  return model.size();
}
