#include <cstdint>
#include <filesystem>
#include <fstream>
#include <random>
#include <string>
#include <vector>

#include <sinter/io/to_safetensors.hpp>

#include "support.hpp"

namespace sinter::test {
namespace {

using namespace std::string_view_literals;
using Bytes = std::vector<std::byte>;

Bytes bytes_of(std::string_view text) {
  const auto bytes = std::as_bytes(std::span(text));
  return {bytes.begin(), bytes.end()};
}

std::string file_of(std::string_view header, std::size_t data_bytes) {
  std::string file;
  for (unsigned shift = 0; shift < 64; shift += 8)
    file += static_cast<char>(std::uint64_t{header.size()} >> shift);
  return file.append(header).append(data_bytes, '\0');
}

std::string refusal(std::string_view file) {
  return error_of([&] { safetensors(bytes_of(file)); });
}

std::string refusal(std::string_view header, std::size_t data_bytes) {
  return refusal(file_of(header, data_bytes));
}

/// As the Python package, version 0.8, writes it.
constexpr std::string_view from_python =
    "\xE0\0\0\0\0\0\0\0"
    R"({"i":{"dtype":"I64","shape":[],"data_offsets":[0,8]},"w":{"dtype":"F32","shape":[2,3],"data_offsets":[8,32]},)"
    R"("h":{"dtype":"F16","shape":[2],"data_offsets":[32,36]},"m":{"dtype":"BOOL","shape":[3],"data_offsets":[36,39]}}    )"
    "\xF9\xFF\xFF\xFF\xFF\xFF\xFF\xFF"
    "\0\0\x80\x3F\0\0\0\xC0\0\0\0\x3F\0\0\x40\x40\0\0\x80\x40\0\0\x80\xBE"
    "\0\x3E\xFF\xFB"
    "\1\0\1"sv;

void check_sample(const Weights& weights) {
  REQUIRE(weights.size() == 4);
  CHECK(weights.find("w")->shape == Shape{2, 3});
  CHECK(elements_of(weights, "w") == std::vector<float>{1, -2, 0.5F, 3, 4, -0.25F});
  CHECK(elements_of(weights, "h") == std::vector<float>{1.5F, -65504});
  CHECK(weights.find("i")->shape.rank == 0);
  CHECK(elements_of<std::int64_t>(weights, "i") == std::vector<std::int64_t>{-7});
  CHECK(weights.find("m")->stored == Stored::boolean);
}

TEST_CASE("safetensors reads and writes what the Python package does") {
  const Weights weights = safetensors(bytes_of(from_python));
  check_sample(weights);
  CHECK(weights.find("w")->floats() != nullptr);
  CHECK(to_safetensors(weights) == bytes_of(from_python));
}

TEST_CASE("safetensors borrows bytes at any alignment") {
  const Bytes shifted = bytes_of(std::string("x").append(from_python));
  const Weights weights = safetensors(std::span(shifted).subspan(1));
  check_sample(weights);
  CHECK(weights.find("m")->bytes.data() == &shifted[shifted.size() - 3]);
}

TEST_CASE("safetensors reads a path, and names one that it cannot read") {
  const auto folder =
      std::filesystem::temp_directory_path() / ("sinter_io_" + std::to_string(std::random_device()()));
  REQUIRE(std::filesystem::create_directory(folder));
  const auto path = folder / "model.safetensors";
  std::ofstream(path, std::ios::binary) << from_python;
  const Weights weights = safetensors(path.string());
  std::filesystem::resize_file(path, from_python.size() - 1);
  check_mentions(error_of([&] { safetensors(path); }), {"model.safetensors", "cut short"});
  std::filesystem::resize_file(path, 0);
  check_mentions(error_of([&] { safetensors(path); }), {"model.safetensors", "is empty"});
  check_mentions(error_of([&] { safetensors(folder); }), {"cannot read", "directory"});
  std::filesystem::remove_all(folder);
  check_mentions(error_of([] { safetensors("absent.safetensors"); }),
                 {"\"absent.safetensors\"", "No such file"});
  check_sample(weights);
}

TEST_CASE("safetensors accepts all that the format allows") {
  CHECK(safetensors(bytes_of(file_of("{}", 0))).empty());
  CHECK(safetensors(bytes_of(file_of(R"( {"__metadata__":null}   )", 0))).empty());
  const Weights weights = safetensors(bytes_of(file_of(
      R"({"__metadata__":{"shape":"pt"}, "late":{"data_offsets":[2,6],"shape":[1],"dtype":"I32","note":{"shape":[-1]}},
          "none":{"dtype":"F32","shape":[3,0],"data_offsets":[2,2]},
          "\u00e9\"":{"dtype":"F4","shape":[4],"data_offsets":[0,2]}})",
      6)));
  CHECK(weights.size() == 3);
  CHECK(weights.find("late")->shape == Shape{1});
  CHECK(elements_of(weights, "none").empty());
  CHECK(weights.find("\xC3\xA9\"") != nullptr);
}

TEST_CASE("a file cut at any byte is refused as cut") {
  for (std::size_t size = 1; size < from_python.size(); ++size)
    check_mentions(refusal(from_python.substr(0, size)), {"cut short"});
}

TEST_CASE("a damaged byte gives an error or arrays inside the file") {
  int refused = 0;
  for (std::size_t at = 0; at < from_python.size(); ++at) {
    for (const char damage : "\xFF\"9-[]{},"sv) {
      Bytes file = bytes_of(from_python);
      file[at] = static_cast<std::byte>(damage);
      std::size_t total = 39;
      const auto read = [&] {
        total = 0;
        for (const auto& entry : safetensors(file)) total += entry.second.bytes.size();
      };
      if (error_of(read) != "no error") {
        ++refused;
      } else {
        CHECK(total == 39);
      }
    }
  }
  CHECK(refused > 1500);
}

TEST_CASE("a foreign file is named") {
  check_mentions(refusal(""), {"is empty"});
  check_mentions(refusal("version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 1\n"),
                 {"git lfs pull"});
  check_mentions(refusal("PK\3\4\0\0\x08\x08\0\0\0\0"sv), {"zip archive"});
  check_mentions(refusal("\x80\2\x8A\nl\xFC\x9C\x46\xF9 j"), {"pickle"});
  check_mentions(refusal("\x08\x09\x12\x07pytorch"), {"ONNX", "sinter import"});
  check_mentions(refusal("\xEF\xBB\xBF\r\n<!DOCTYPE html>"), {"web page"});
  check_mentions(refusal("{\n  \"a\": {\"total_size\": 1}}"), {"JSON text"});
  check_mentions(refusal("GGUF\3\0\0\0\1\0\0\0"sv), {"GGUF"});
  check_mentions(refusal("Entry not found"), {"not a safetensors file"});
  check_mentions(refusal(std::string(64, '\0')), {"not a safetensors file"});
  check_mentions(refusal("[1,2,34]", 0), {"does not open with"});
  check_mentions(refusal("  ", 0), {"blank"});
}

TEST_CASE("one error lists every fault of a header") {
  CHECK(refusal(R"({"a":{"dtype":"F32","shape":[2],"data_offsets":[0,8]},
                    "b":{"dtype":"F32","shape":[2],"data_offsets":[4,12]},
                    "a":{"dtype":"F33","shape":[1],"data_offsets":[16,20]},
                    "c":{"dtype":"I64","shape":[2],"data_offsets":[20,28]},
                    "d":{"dtype":"F32","shape":[4294967296,4294967296],"data_offsets":[28,28]},
                    "e\n":{"dtype":"U8","shape":[1,1,1,1,1,1,1,1,1],"data_offsets":[28,29]},
                    "__metadata__":{"epoch":3}})",
                32) == R"(sinter: the buffer is not valid safetensors (9 problems):
  "__metadata__" must map strings to strings
  "a" appears more than once
  "a" has the unknown dtype "F33"
  "c" is I64[2], which takes 16 bytes, but its offsets span 8
  "d" is F32[4294967296,4294967296], whose size overflows or is not whole bytes
  "e?" has over 8 axes, which is Sinter's limit
  "b" overlaps "a"
  no tensor owns bytes 12 to 16 of the data
  no tensor owns bytes 29 to 32 of the data)");
}

TEST_CASE("a malformed field is named") {
  const auto entry = [](std::string_view fields) {
    return refusal(std::string(R"({"t":{)").append(fields).append("}}"), 4);
  };
  for (const char* shape :
       {"[-1]", "[1.0]", "[[1]]", "1", R"({"n":1})", "[9223372036854775808]", R"([1],"shape":[1])"})
    check_mentions(entry(std::string(R"("dtype":"F32","data_offsets":[0,4],"shape":)") + shape),
                   {"1 problem", "\"shape\""});
  for (const char* offsets : {"[4,0]", "[0]", "[0,4,4]", "null", "[0,18446744073709551615]"})
    check_mentions(entry(std::string(R"("dtype":"F32","shape":[1],"data_offsets":)") + offsets),
                   {"1 problem", "data_offsets"});
  check_mentions(entry(R"("dtype":["F32"],"shape":[1],"data_offsets":[0,4])"), {"1 problem", "dtype"});
  check_mentions(entry(R"("dtype":"F4","shape":[7],"data_offsets":[0,4])"), {"whole bytes"});
  check_mentions(refusal(R"({"t":[[1]]})", 0), {"3 problems"});
}

TEST_CASE("a header that is not JSON is refused") {
  for (const std::string_view header :
       {R"({"a":)"sv, "{} x"sv, "{}\0x"sv, "{\"\xFF\":1}"sv, R"({"a":1e999})"sv})
    check_mentions(refusal(header, 0), {"1 problem", "not valid JSON"});
  check_mentions(refusal(std::string("{\"a\":").append(100, '['), 0), {"not valid JSON"});
  check_mentions(refusal(std::string("{\"a\":").append(100000, '['), 0), {"nests over 128 deep"});
}

TEST_CASE("the writer keeps any UTF-8 name, and refuses the others") {
  const std::vector<float> one = {-1};
  const std::string_view name = "a\"\\\n\0\xC3\xA9"sv;
  CHECK(elements_of(safetensors(to_safetensors(Weights().add(name, one, {1}))), name) == one);
  CHECK(safetensors(to_safetensors({})).empty());
  check_mentions(error_of([&] { to_safetensors(Weights().add("\xFF", one, {1})); }), {"UTF-8"});
  check_mentions(error_of([&] { to_safetensors(Weights().add("__metadata__", one, {1})); }), {"reserves"});
}

}  // namespace
}  // namespace sinter::test
