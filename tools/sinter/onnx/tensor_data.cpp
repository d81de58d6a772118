// From a stored tensor to elements of one of the library's types.

#include <algorithm>
#include <bit>
#include <charconv>
#include <cmath>
#include <cstring>

#include <sinter/io/stored.hpp>

#include "host/text.hpp"
#include "onnx/model.hpp"

namespace sinter::tool {

static_assert(std::endian::native == std::endian::little, "ONNX and safetensors files are little-endian");

Shape checked_shape(const std::vector<Extent>& extents) {
  constexpr Extent most_elements = Extent{1} << 40U;
  require(extents.size() <= max_rank,
          "a tensor has " + std::to_string(extents.size()) + " axes, and 8 is the limit");
  Shape shape;
  Extent size = 1;
  for (const Extent extent : extents) {
    require(extent >= 0, "a tensor has the negative extent " + std::to_string(extent));
    require(extent <= most_elements / size, "a tensor has more than 2^40 elements");
    size *= larger(extent, 1);
    shape.push(extent);
  }
  return shape;
}

namespace onnx {

namespace {

namespace fs = std::filesystem;

std::optional<std::uint64_t> external_number(const StoredTensor& tensor, const std::string& key) {
  const auto found = tensor.external.find(key);
  if (found == tensor.external.end()) return {};
  const std::string& text = found->second;
  std::uint64_t number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  require(error == std::errc() && end == text.data() + text.size(),
          "its external data has the " + key + " " + quote(text));
  return number;
}

Path external_file(const StoredTensor& tensor, const Path& folder) {
  require(tensor.external.contains("location"), "its external data has no location");
  const std::string& location = tensor.external.at("location");
  std::error_code error;
  const Path root = fs::weakly_canonical(folder, error);
  const Path file = fs::weakly_canonical(root / location, error);  // Follows links, so that none leads out.
  require(!error, "its external data " + quote(location) + " cannot be found: " + error.message());
  const Path inside = file.lexically_relative(root);
  require(Path(location).is_relative() && location.find('\0') == std::string::npos && !inside.empty() &&
              *inside.begin() != "..",
          "its external data " + quote(location) +
              " lies outside the model's folder, or is a link that leads out of it");
  require(fs::is_regular_file(file, error), "its external data file " + quote(location) + " is missing");
  return file;
}

template <class From, class To>
To numeric(From value) {
  return static_cast<To>(value);
}

template <class From, class To>
std::string converted(const std::string& bytes, To (*convert)(From)) {
  std::string result(bytes.size() / sizeof(From) * sizeof(To), '\0');
  for (std::size_t i = 0; i < bytes.size() / sizeof(From); ++i) {
    From from{};
    std::memcpy(&from, &bytes[i * sizeof(From)], sizeof(From));
    const To to = convert(from);
    std::memcpy(&result[i * sizeof(To)], &to, sizeof(To));
  }
  return result;
}

std::string widened(DataType type, const std::string& bytes) {
  switch (type) {
    case DataType::uint8: return converted(bytes, numeric<std::uint8_t, std::int32_t>);
    case DataType::int8: return converted(bytes, numeric<std::int8_t, std::int32_t>);
    case DataType::uint16: return converted(bytes, numeric<std::uint16_t, std::int32_t>);
    case DataType::int16: return converted(bytes, numeric<std::int16_t, std::int32_t>);
    case DataType::float16: return converted(bytes, from_f16);
    case DataType::bfloat16: return converted(bytes, from_bf16);
    case DataType::float64: return converted(bytes, numeric<double, float>);
    default: return converted(bytes, numeric<std::uint8_t, bool>);
  }
}

}  // namespace

Extent stored_bits(DataType type) {
  static constexpr Extent bits[] = {0,  32,  8,  8, 16, 16, 32, 64, 0, 8, 16, 64, 32, 64,
                                    64, 128, 16, 8, 8,  8,  8,  4,  4, 4, 8,  2,  2};
  const auto number = static_cast<std::uint32_t>(type);
  return number < std::size(bits) ? bits[number] : 0;
}

std::string name_of(DataType type) {
  static const std::vector<std::string> names = split_text(
      "undefined float32 uint8 int8 uint16 int16 int32 int64 string bool float16 float64 uint32 uint64 "
      "complex64 complex128 bfloat16 float8e4m3fn float8e4m3fnuz float8e5m2 float8e5m2fnuz uint4 int4 "
      "float4e2m1 float8e8m0 uint2 int2",
      " ");
  const auto number = static_cast<std::uint32_t>(type);
  return number < names.size() ? names[number] : "number " + std::to_string(number);
}

std::optional<Element> element_for(DataType type) {
  switch (type) {
    case DataType::float32: return Element::f32;
    case DataType::int32: return Element::i32;
    case DataType::int64: return Element::i64;
    case DataType::boolean: return Element::boolean;
    default: return {};
  }
}

std::optional<Element> widened_element_for(DataType type) {
  if (type == DataType::float16 || type == DataType::bfloat16 || type == DataType::float64)
    return Element::f32;
  if (type >= DataType::uint8 && type <= DataType::int16) return Element::i32;
  return element_for(type);
}

double StoredTensor::stored_bytes() const {
  auto bits = static_cast<double>(stored_bits(data_type));
  for (const Extent extent : dims) bits *= static_cast<double>(extent);
  require(bits >= 0 && bits < 0x1p53, "the tensor " + quote(name) + " has impossible extents");
  return std::ceil(bits / 8);
}

std::string StoredTensor::read_external(const Path& folder) const {
  const Path file = external_file(*this, folder);
  const std::string& location = external.at("location");
  constexpr std::uint64_t telling = 64;
  try {
    refuse_placeholder(read_file(file, 0, std::min<std::uint64_t>(fs::file_size(file), telling)));
  } catch (const Error& error) {
    throw Error("its external data " + quote(location) + ": " + error.what());
  }
  return read_file(file, external_number(*this, "offset").value_or(0),
                   external_number(*this, "length").value_or(static_cast<std::uint64_t>(stored_bytes())));
}

Array StoredTensor::load(const Path& folder) const {
  require(!is_sparse, "sparse tensors are not supported");
  const std::optional<Element> element = widened_element_for(data_type);
  if (!element) throw Error("unsupported type " + name_of(data_type));
  Array array{{*element, checked_shape(dims)}, bytes};
  const auto expected = static_cast<std::size_t>(array.type.shape.size() * stored_width(data_type));
  // Before any external data is read, so that a wrong length costs nothing.
  const std::uint64_t length =
      is_external ? external_number(*this, "length").value_or(expected) : bytes->size();
  require(length == expected, "it holds " + counted(length, "byte") + ", but " + name_of(data_type) +
                                  to_string(array.type.shape) + " takes " + std::to_string(expected));
  if (is_external) array.bytes = std::make_shared<const std::string>(read_external(folder));
  if (!element_for(data_type) || data_type == DataType::boolean)
    array.bytes = std::make_shared<const std::string>(widened(data_type, *array.bytes));
  return array;
}

const Array& TensorLoader::load(const StoredTensor& tensor) {
  if (const auto found = loaded_.find(tensor.bytes); found != loaded_.end()) return found->second;
  if (!tensor.is_external) return loaded_.emplace(tensor.bytes, tensor.load(folder_)).first->second;
  constexpr std::uint64_t most_times = 4;
  constexpr std::uint64_t small = 1U << 20U;
  const Path file = external_file(tensor, folder_);
  std::uint64_t& bytes = bytes_read_[file];
  require(bytes <= (most_times * fs::file_size(file)) + small,
          "tensors take more than 4 times the size of their external data file, which is the limit");
  const Array& array = loaded_.emplace(tensor.bytes, tensor.load(folder_)).first->second;
  bytes += static_cast<std::uint64_t>(tensor.stored_bytes());
  return array;
}

}  // namespace onnx

}  // namespace sinter::tool
