// Audio callbacks and fibers have small stacks.

#include <pthread.h>

#include <sinter/io/safetensors.hpp>
#include <sinter/io/to_safetensors.hpp>

#include "support/checks.hpp"
#include "support/guarded_buffer.hpp"

namespace support {
namespace {

/// The most that a thread's stack held. It is measured, since a large frame could step over a protected page.
template <class Function>
std::size_t stack_used_by(Function function) {
  constexpr std::size_t size = std::size_t{4} << 20;
  const GuardedBuffer stack(size, true);
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  REQUIRE(pthread_attr_setstack(&attributes, stack.data, size) == 0);
  const auto start = [](void* body) -> void* {
    (*static_cast<Function*>(body))();
    return nullptr;
  };
  pthread_t thread{};
  REQUIRE(pthread_create(&thread, &attributes, start, &function) == 0);
  pthread_join(thread, nullptr);
  pthread_attr_destroy(&attributes);
  const std::span bytes(static_cast<const unsigned char*>(stack.data), size);
  return static_cast<std::size_t>(bytes.end() -
                                  std::ranges::find_if(bytes, [](int byte) { return byte != 0xFF; }));
}

template <sn::Name Prefix>
constexpr auto encoder_layer(auto x) {
  const auto heads = [&]<sn::Name Part>() { return sn::split_heads<4>(sn::dense<Prefix / Part, 256>(x)); };
  const auto mixed = sn::attention(heads.template operator()<"q">(), heads.template operator()<"k">(),
                                   heads.template operator()<"v">());
  const auto h = sn::layer_norm<Prefix / "norm">(x + sn::merge_heads(mixed));
  return h + sn::dense<Prefix / "down", 256>(sn::gelu(sn::dense<Prefix / "up", 1024>(h)));
}

constexpr sn::Window same{.pad = 1};
constexpr auto image = in<"image", 1, 3, 96, 96>;
constexpr auto stem = relu(sn::batch_norm<"bn">(sn::conv2d<"stem", 32, 3, same>(image)));
constexpr auto pooled = sn::max_pool<sn::Pooling{.size = 3, .stride = 2, .pad = 1}>(stem);
constexpr auto deep =
    sn::conv2d<"patches", 256, 4, sn::Window{.stride = 4}>(sn::conv2d<"deep", 64, 3, same>(pooled));
constexpr auto tokens = sn::repeat<8>(sn::transpose<0, 2, 1>(sn::flatten<2>(deep)), [](auto x, auto i) {
  return encoder_layer<sn::Name("layers") / i>(x);
});
constexpr auto summary = sn::lstm<"lstm", 256, sn::Recurrence{.batch_first = true}>(tokens).h;
using Large = decltype(model_of(sn::inputs(image),
                                sn::top_k<5>(sn::softmax(sn::dense<"head", 30000>(summary))).values));

TEST_CASE("a model of 14 million weights is read, loaded and run on a stack of 64 KB") {
  const std::vector<std::byte> file = sn::to_safetensors(sn::random_weights(Large::source_graph(), 1));
  CHECK(file.size() > 14'000'000 * sizeof(float));
  const std::vector<float> pixels(static_cast<std::size_t>(Large::inputs[0].type.shape.size()), 0.5F);
  std::array<float, 5> best{};
  const std::size_t used =
      stack_used_by([&] { sn::load<Large>(sn::safetensors(std::span(file))).session().run(pixels, best); });
  CAPTURE(used);
  CHECK(used < 64 * 1024);
  CHECK(best[0] > 1.0F / 30000);
}

}  // namespace
}  // namespace support
