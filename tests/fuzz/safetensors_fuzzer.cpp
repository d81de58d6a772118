// A file is refused with an Error, or else each array can be read, and survives being written and read again.

#include <algorithm>
#include <cstdint>
#include <cstdlib>

#include <sinter/io/safetensors.hpp>
#include <sinter/io/to_safetensors.hpp>

namespace {

void check(std::span<const std::byte> file) {
  sinter::Weights weights;
  try {
    weights = sinter::safetensors(file);
  } catch (const sinter::Error&) {
    return;
  }
  const sinter::Weights again = sinter::safetensors(sinter::to_safetensors(weights));
  for (const auto& [name, array] : weights) {
    const sinter::Weights::Array* copy = again.find(name);
    if (copy == nullptr || copy->shape != array.shape || copy->stored != array.stored ||
        !std::ranges::equal(copy->bytes, array.bytes))
      std::abort();
    if (!reads_as(array.stored, sinter::Element::f32)) continue;
    std::vector<float> elements(static_cast<std::size_t>(array.shape.size()));
    array.read(elements.data(), sinter::Element::f32);
  }
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const auto bytes = std::as_bytes(std::span(data, size));
  check(bytes);

  // Most mutations move the header's end, so the same is tried with the length put right.
  const std::size_t last_brace = sinter::detail::as_text(bytes).rfind('}');
  std::uint64_t length = 0;
  if (last_brace == std::string_view::npos || last_brace < sizeof length) return 0;
  length = last_brace + 1 - sizeof length;
  std::vector<std::byte> repaired(bytes.begin(), bytes.end());
  std::memcpy(repaired.data(), &length, sizeof length);
  check(repaired);
  return 0;
}
