// Past a reader's limits, the refusal takes little time and memory.

#include <doctest/doctest.h>

#include <sinter/io/safetensors.hpp>

#include "support/capped.hpp"

namespace {

using support::repeated;

bool is_refused(const std::string& header, const char* cause) {
  const std::uint64_t length = header.size();
  const std::string file = std::string(reinterpret_cast<const char*>(&length), sizeof length) + header;
  const std::string refusal =
      support::refusal_under_caps([&] { sinter::safetensors(std::as_bytes(std::span(file))); });
  const bool names_cause = refusal.find(cause) != std::string::npos;
  if (!names_cause) MESSAGE(refusal.substr(0, 200));
  return names_cause;
}

TEST_CASE("a safetensors header past a limit is refused under caps") {
  CHECK(is_refused("{" + repeated(R"("":0,)", 10'000'000) + "}", "over 2^20 tensors"));
  CHECK(is_refused(R"({"w":)" + repeated("[", 1'000'000), "nests over 128 deep"));
  CHECK(is_refused(R"({"w":{"shape":[)" + repeated("1,", 100'000) + "1]}}", "over 8 axes"));
  CHECK(is_refused("{" + repeated(R"("w":0,)", 10'000) + R"("w":0})", "and more"));
  CHECK(is_refused(R"({"w":{"dtype":"F32","shape":[1099511627776],"data_offsets":[0,4398046511104]}})",
                   "cut short"));
}

}  // namespace
