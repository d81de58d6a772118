// Run under the thread sanitizer too: a race that happens to give the right values shows only there.

#include <latch>
#include <thread>

#include <sinter/runtime/thread_pool.hpp>

#include "support/checks.hpp"

namespace support {
namespace {

constexpr int thread_count = 8;
constexpr int runs = 3;

/// Each thread makes a session from a copy of the program, and gets what one thread alone got.
template <class M, class Start>
void check_threads(const Start& start) {
  const auto work = [&](int thread) {
    auto session = start();
    std::vector<double> results;
    for (int run = 0; run < runs; ++run) {
      const auto inputs =
          sn::random_inputs<M>(static_cast<std::uint64_t>(thread), {{"length", 20 + (thread * run)}});
      for (const sn::Tensor& output : sn::run_tensors(session, inputs))
        results.insert(results.end(), output.reals.begin(), output.reals.end());
    }
    return results;
  };
  // The threads come first, so that they also meet whatever is set up at its first use.
  std::array<std::vector<double>, thread_count> results;
  std::latch ready(thread_count);
  std::array<std::thread, thread_count> threads;
  for (int i = 0; i < thread_count; ++i)
    threads.at(i) = std::thread([&, i] {
      ready.arrive_and_wait();
      results.at(i) = work(i);
    });
  for (std::thread& thread : threads) thread.join();
  CHECK(results[0] != results[1]);
  for (int i = 0; i < thread_count; ++i) CHECK(results.at(i) == work(i));
}

constexpr auto ids = sn::input<"ids", std::int64_t, sn::dim<"length">>;
constexpr auto words = sn::layer_norm<"norm">(sn::embedding<"words", 500, 67>(ids));
constexpr auto keys = sn::with_cache<"keys", "past", 0>(sn::dense<"key", 67>(words));
constexpr auto mixed = sn::unsqueeze<1>(tanh(sn::attention(words, keys, keys)));
using Decoder =
    decltype(model_of(sn::inputs(ids), sn::streaming_gru<"gru", 9>(mixed), sn::top_k<3>(words).values));

TEST_CASE("threads share a dynamic program with state, with and without a common pool") {
  const auto program = sn::load<Decoder>(sn::random_weights(Decoder::source_graph(), 1));
  const sn::Limits limits{{"length", 40}, {"past", 120}};
  check_threads<Decoder>([&] { return sn::Program(program).session(limits); });
  sn::ThreadPool pool(3);
  check_threads<Decoder>([&] { return program.session(limits, pool); });
}

constexpr auto image = in<"image", 1, 2, 139, 141>;
constexpr auto wide = relu(sn::conv2d<"wide", 29, 1>(image));
constexpr auto small = sn::max_pool<sn::Pooling{.size = 3, .stride = 9}>(wide);
using Vision = decltype(model_of(sn::inputs(image), sn::conv2d<"deep", 33, 3, sn::Window{.pad = 1}>(small)));

TEST_CASE("workers write apart in chained and Winograd kernels") {
  const auto program = sn::load<Vision>(sn::random_weights(Vision::source_graph(), 1));
  CHECK(mentions(program.explain(), "chained"));
  CHECK(mentions(program.explain(), "Winograd"));
  sn::ThreadPool pool(3);
  check_threads<Vision>([&] { return program.session(pool); });
}

}  // namespace
}  // namespace support
