#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <protozero/pbf_reader.hpp>

namespace sinter::tool::onnx {

/// A message's current field. protozero only asserts wire types, so they are checked here.
class Field {
 public:
  explicit Field(std::string_view message) : reader_(message.data(), message.size()) {}

  bool next() {
    if (pending_) reader_.skip();
    start_ = reader_.data().data();
    pending_ = reader_.next();
    return pending_;
  }

  unsigned number() const { return reader_.tag(); }
  std::int64_t integer() { return take(Wire::varint).get_int64(); }
  std::string text() { return std::string(bytes()); }

  std::string_view bytes() {
    const protozero::data_view view = take(Wire::length_delimited).get_view();
    return {view.data(), view.size()};
  }

  /// The whole field as it is encoded, with its tag.
  std::string_view encoded() {
    if (std::exchange(pending_, false)) reader_.skip();
    return {start_, reader_.data().data()};
  }

  /// A repeated number may be packed or not.
  void append(std::vector<std::int64_t>& to) {
    if (!packed()) {
      to.push_back(integer());
      return;
    }
    for (const std::int64_t value : take(Wire::length_delimited).get_packed_int64()) to.push_back(value);
  }

  void append(std::vector<float>& to) {
    if (!packed()) {
      to.push_back(take(Wire::fixed32).get_float());
      return;
    }
    for (const float value : take(Wire::length_delimited).get_packed_float()) to.push_back(value);
  }

  void append(std::vector<double>& to) {
    if (!packed()) {
      to.push_back(take(Wire::fixed64).get_double());
      return;
    }
    for (const double value : take(Wire::length_delimited).get_packed_double()) to.push_back(value);
  }

 private:
  using Wire = protozero::pbf_wire_type;

  bool packed() const { return reader_.wire_type() == Wire::length_delimited; }

  protozero::pbf_reader& take(Wire expected) {
    if (reader_.wire_type() != expected) throw protozero::unknown_pbf_wire_type_exception();
    pending_ = false;
    return reader_;
  }

  protozero::pbf_reader reader_;
  const char* start_ = nullptr;
  bool pending_ = false;
};

}  // namespace sinter::tool::onnx
