#include <atomic>
#include <cfenv>
#include <thread>

#include <sinter/runtime/thread_pool.hpp>
#ifdef _OPENMP
#include <sinter/runtime/openmp.hpp>
#endif

#include "runtime/allocations.hpp"
#include "support/checks.hpp"

namespace {

using support::in;
using support::param;

constexpr auto ids = sn::input<"ids", std::int32_t, sn::dim<"length">>;
constexpr auto rows = sn::gather<0>(param<"table", 50, 136>, ids);
constexpr auto mixed = sn::softmax<-1>(sn::dense<"fc", 200>(rows));
using Text = decltype(support::model_of(sn::inputs(ids), mixed));

constexpr auto image = in<"image", 2, 24, 61, 45>;
constexpr auto queries = in<"queries", 3, 262, 32>;
using Vision = decltype(support::model_of(sn::inputs(image, queries),
                                          sn::conv2d<"conv", 72, 3, sn::Window{.pad = 1}>(image),
                                          sn::attention(queries, queries, queries)));

constexpr auto few = in<"few", 1, 64>;
constexpr auto many = in<"many", 1 << 19>;
using Small = decltype(support::model_of(sn::inputs(few), sn::dense<"fc", 200>(few)));
using Halve = decltype(support::model_of(sn::inputs(many), many* sn::constant<0.5>));

template <class M>
const sn::Program<M>& program() {
  static const auto loaded = sn::load<M>(sn::random_weights(M::source_graph(), 1));
  return loaded;
}

std::vector<std::int32_t> some_ids(std::size_t length) {
  std::vector<std::int32_t> all(length);
  for (std::size_t i = 0; i < length; ++i) all[i] = static_cast<std::int32_t>(i * 7 % 50);
  return all;
}

template <class Session>
std::vector<float> run_text(Session& session, std::size_t length) {
  std::vector<float> result(length * 200, -1);
  session.run(some_ids(length), result);
  return result;
}

std::vector<double> run_vision(sn::Session<Vision> session) {
  const std::vector<sn::Tensor> outputs = sn::run_tensors(session, sn::random_inputs<Vision>());
  std::vector<double> all(outputs[0].reals.begin(), outputs[0].reals.end());
  all.insert(all.end(), outputs[1].reals.begin(), outputs[1].reals.end());
  return all;
}

/// Gives only the last worker a turn, on a new thread that starts with the default floating-point mode.
struct Elsewhere {
  static constexpr double handover_microseconds = 0;
  int* runs;

  static int workers() { return 5; }

  void run(int count, sn::Job job) const {
    ++*runs;
    std::thread([=] {
      std::fesetenv(FE_DFL_ENV);
      job(count - 1);
    }).join();
  }
};

static_assert(sn::Executor<sn::Serial> && sn::Executor<sn::ThreadPool> && sn::Executor<Elsewhere>);
static_assert(!sn::Executor<sn::Limits>);

}  // namespace

TEST_CASE("results are the same bits with any executor") {
  const sn::Limits limits{{"length", 1700}};
  auto serial = program<Text>().session(limits, sn::Serial{});
  const std::vector<double> expected = run_vision(program<Vision>().session());
  const auto compare = [&](auto&& executor) {
    CHECK(run_vision(program<Vision>().session(executor)) == expected);
    auto session = program<Text>().session(limits, executor);
    for (const std::size_t length : {1700U, 0U, 1U, 771U})
      CHECK(run_text(session, length) == run_text(serial, length));
  };
  for (const int threads : {1, 2, 3, 8}) compare(sn::ThreadPool(threads));
  compare(sn::ThreadPool(3, std::chrono::microseconds(0)));
  int runs = 0;
  compare(Elsewhere{&runs});
  CHECK(runs >= 6);
#ifdef _OPENMP
  compare(sn::OpenMp{3});
#endif
}

TEST_CASE("small kernels stay on the calling thread, at each size and after reserve") {
  int runs = 0;
  auto small = program<Small>().session(Elsewhere{&runs});
  sn::run_tensors(small, sn::random_inputs<Small>());
  auto session = program<Text>().session({{"length", 2}}, Elsewhere{&runs});
  session.reserve({{"length", 2000}});
  run_text(session, 2);
  CHECK(runs == 0);
  run_text(session, 2000);
  CHECK(runs == 3);
  CHECK(session.workspace_bytes() > program<Text>().session({{"length", 2000}}).workspace_bytes());
}

TEST_CASE("a session keeps a temporary pool, also through reserve and a move") {
  auto first = program<Text>().session({{"length", 2}}, sn::ThreadPool(3));
  auto session = std::move(first);
  session.reserve({{"length", 2000}});
  auto serial = program<Text>().session({{"length", 2000}});
  CHECK(run_text(session, 2000) == run_text(serial, 2000));
  CHECK(session.workspace_bytes() > serial.workspace_bytes());
  CHECK(run_vision(program<Vision>().session(sn::ThreadPool(2))) == run_vision(program<Vision>().session()));
}

TEST_CASE("a run on a pool does not allocate, and reports an index that any worker refuses") {
  sn::ThreadPool pool(3);
  auto session = program<Text>().session({{"length", 2000}}, pool);
  std::vector<std::int32_t> chosen = some_ids(2000);
  std::vector<float> result(chosen.size() * 200);
  const long before = support::allocations();
  session.run(chosen, result);
  CHECK(support::allocations() == before);
  chosen.back() = 50;
  CHECK(session.try_run(chosen, result).cause == sn::Status::Cause::index_out_of_range);
}

TEST_CASE("sessions on several threads share one pool") {
  const sn::Limits limits{{"length", 900}};
  auto serial = program<Text>().session(limits);
  const std::vector<float> expected = run_text(serial, 900);
  sn::ThreadPool pool(3);
  std::atomic<int> agreed = 0;
  std::vector<std::thread> callers(3);
  for (std::thread& caller : callers) {
    caller = std::thread([&] {
      auto session = program<Text>().session(limits, pool);
      for (int run = 0; run < 20; ++run) agreed += run_text(session, 900) == expected ? 1 : 0;
    });
  }
  for (std::thread& caller : callers) caller.join();
  CHECK(agreed == 60);
  CHECK_THROWS_WITH(sn::ThreadPool(0), "sinter: a pool needs at least 1 thread, not 0");
}

TEST_CASE("workers treat subnormal numbers as the caller does") {
  int runs = 0;
  auto session = program<Halve>().session(Elsewhere{&runs});
  const std::vector<float> tiny(1U << 19U, 0x1p-130F);
  std::vector<float> result(tiny.size(), 1);
  {
    const sn::FlushSubnormals flush;
    session.run(tiny, result);
  }
  CHECK(result == std::vector<float>(tiny.size(), 0));
  session.run(tiny, result);
  CHECK(result == std::vector<float>(tiny.size(), 0x1p-131F));
  CHECK(runs == 2);
}
