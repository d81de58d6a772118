// When the host waits, and what stays on the device.

#include "offload/support.hpp"

namespace {

using namespace support;
using sn::constant;
using sn::dim;
using Sizes = std::vector<sn::Extent>;

Floats counting(std::size_t count) {
  Floats values(count);
  std::iota(values.begin(), values.end(), 1.0F);
  return values;
}

/// Floats in a LazyDevice's memory.
struct Remote {
  explicit Remote(const Floats& values) : block(values.size() * sizeof(float)) {
    std::memcpy(block.data(), values.data(), block.size());
  }

  sn::DeviceSpan<float> span(sn::Extent count, sn::Extent first = 0) {
    return sn::on_device<float>(&block, count, first);
  }

  Floats values() const {
    Floats all(block.size() / sizeof(float));
    std::memcpy(all.data(), block.data(), block.size());
    return all;
  }

  LazyDevice::Block block;
};

TEST_CASE("V4: a shape that comes from shape_of never waits for the device") {
  constexpr auto x = in<"x", dim<"b">, dim<"t">, 8>;
  constexpr auto h = sn::tanh(sn::matmul(x, param<"w", 8, 8>));
  constexpr auto flat = sn::reshape(h, sn::shape_of<0>(h) * sn::shape_of<1>(h), constant<8>);
  // This one is computed as a tensor, and read back.
  constexpr auto half =
      sn::extent_from<"half", 9>(sn::cast<std::int64_t>(sn::cast<float>(sn::shape_of<1>(h)) * constant<0.5>));
  using M = decltype(model_of(sn::inputs(x), sn::softmax<0>(flat) / sn::cast<float>(sn::shape_of<0>(flat)),
                              sn::exp(sn::slice<1>(h, constant<0>, half))));
  const LazyDevice device;
  auto session = sn::load<M>(weights_for<M>(), device, everything).session({{"b", 3}, {"t", 9}});
  sn::ReferenceSession reference = sn::reference_session<M>(weights_for<M>());
  for (const sn::Extent length : {5, 9, 2, 5}) {
    device.log->turn_page();
    CHECK(next_run<M>(session, reference, {{"b", 1 + (length % 3)}, {"t", length}}) == "ok");
    CHECK(device.log->waits == 1);
    CHECK(device.log->downloads.size() == 2);
    CHECK(device.log->launches.at(0) == "matmul tanh");
  }
}

TEST_CASE("V5, V6: a shape that needs a value waits once, and only if the device made that value") {
  constexpr auto x = in<"x", 12>;
  constexpr auto halves = in<"halves", 1>;
  constexpr auto rows =
      sn::extent_from<"rows", 12>(sn::label<"target">(sn::cast<std::int64_t>(halves * constant<0.5>)));
  using M = decltype(sn::model(sn::inputs(x, halves),
                               sn::output<"y">(sn::sum<1>(sn::reshape(x, rows, constant<-1>)))));
  for (const sn::Side side : {sn::Side::device, sn::Side::cpu}) {
    const LazyDevice device;
    auto session = sn::load<M>({}, device, {.everything = true, .pins = {{"target", side}}}).session();
    for (const auto& [twice, sums] : {std::pair{4.0F, Floats{21, 57}}, {6.0F, Floats{10, 26, 42}}}) {
      device.log->turn_page();
      session.compute(counting(12), std::array{twice});
      const auto y = session.output<"y">().elements;
      CHECK(Floats(y.begin(), y.end()) == sums);
      // The last wait is for the output.
      CHECK(device.log->waits == (side == sn::Side::device ? 2 : 1));
    }
    CHECK(session.output_shapes(counting(12), std::array{8.0F})[0] == sn::Shape{4});
    CHECK(session.try_compute(counting(12), std::array{10.0F}).cause == sn::Status::Cause::condition_fails);
    session.compute(counting(12), std::array{2.0F});
    CHECK(session.output<"y">().elements[0] == 78);
    CHECK(device.log->complaints == "");
  }
}

constexpr auto square = in<"x", 2, 2>;
using Twice = decltype(model_of(sn::inputs(square), sn::matmul(square, square), sn::transpose(square)));

TEST_CASE("with the caller's buffers and queue, a run copies nothing and does not wait") {
  const LazyDevice device;
  const auto program = sn::load<Twice>({}, device, everything);
  LazyDevice::Queue queue = device.queue();
  auto session = program.session(queue);
  Remote x(counting(4));
  Remote both(Floats(9));
  device.log->turn_page();
  session.run(x.span(4), both.span(4, 1), both.span(4, 5));
  CHECK(device.log->waits == 0);
  CHECK(device.log->uploads.size() + device.log->downloads.size() == 0);
  queue.wait();
  CHECK(both.values() == Floats{0, 7, 10, 15, 22, 1, 3, 2, 4});

  // The caller may change a host input as soon as the run returns.
  Remote later(Floats(8));
  Floats input = counting(4);
  session.run(input, later.span(4), later.span(4, 4));
  input = {1, 0, 0, 2};
  session.run(input, both.span(4), both.span(4, 4));
  input = {};
  queue.wait();
  CHECK(later.values() == Floats{7, 10, 15, 22, 1, 3, 2, 4});
  CHECK(both.values() == Floats{1, 0, 0, 4, 1, 0, 0, 2, 4});
  CHECK(device.log->complaints == "");

  CHECK(session.try_run(x.span(3), both.span(4), both.span(4, 4)).cause == sn::Status::Cause::wrong_size);
  CHECK(session.try_run(x.span(4), both.span(4), both.span(4, 3)).cause ==
        sn::Status::Cause::outputs_overlap);
  CHECK(session.try_run(sn::on_device<float>(static_cast<void*>(nullptr), 4), both.span(4), both.span(4, 4))
            .cause == sn::Status::Cause::null_data);
}

TEST_CASE("arguments may lie on either side and may alias, wherever the kernels run") {
  for (const sn::PartitionConfig& config :
       {everything, sn::PartitionConfig{.link = sn::Link{1000}},
        sn::PartitionConfig{.everything = true, .pins = {{"matmul", sn::Side::cpu}}}}) {
    auto session = sn::load<Twice>({}, LazyDevice{}, config).session();
    Remote x(counting(4));
    Floats transposed(4);
    session.run(x.span(4), x.span(4), transposed);
    CHECK(x.values() == Floats{7, 10, 15, 22});
    CHECK(transposed == Floats{1, 3, 2, 4});
    session.run(transposed, transposed, x.span(4));
    CHECK(transposed == Floats{7, 15, 10, 22});
    CHECK(x.values() == counting(4));
  }
  const LazyDevice absent;
  absent.log->fails_in = "open";
  Remote x(counting(4));
  Floats y(4);
  Floats z(4);
  CHECK_THROWS_WITH(sn::load<Twice>({}, absent, {.cpu_fallback = true}).session().run(x.span(4), y, z),
                    doctest::Contains("has fallen back to the CPU"));
}

constexpr auto block = in<"block", dim<"t">, 4>;
constexpr auto total = sn::state<"total", float, 4>;
constexpr auto past = sn::state<"past", float, 3, 4>;
constexpr auto cache = sn::state<"cache", float, dim<"held">, 4>;
constexpr auto fresh = sn::label<"fresh">(sn::tanh(block + total));
constexpr auto delayed = sn::concat<0>(past, fresh);
constexpr auto cached = sn::concat<0>(cache, sn::exp(fresh* constant<0.5>));
using Stream =
    decltype(sn::model(sn::inputs(block), sn::output<"recent">(sn::sum<0>(delayed)),
                       sn::output<"all">(sn::sum<0>(cached)), sn::next(total, sn::sum<0>(fresh)),
                       sn::next(past, sn::slice<0>(delayed, constant<-3>)), sn::next(cache, cached)));

TEST_CASE("the device never reads a large input after the run has returned") {
  constexpr sn::Extent count = 70000;
  constexpr auto x = sn::input<"x", float, count>;
  constexpr auto at = sn::input<"at", std::int64_t, 1>;
  using Model =
      decltype(sn::model(sn::inputs(x, at), sn::output<"y">(-x), sn::output<"z">(sn::gather<0>(x, at))));
  LazyDevice device;
  const auto program = sn::load<Model>({}, device, {.everything = true, .pins = {{"z", sn::Side::cpu}}});
  REQUIRE(devices(program.kernels()) == "lazy cpu");
  Floats input = counting(count);
  Floats z(1);
  Remote y(input);

  auto session = program.session();
  CHECK_FALSE(session.try_run(input, std::array<std::int64_t, 1>{count}, y.span(count), z));
  input[0] = 5;
  session.run(input, std::array<std::int64_t, 1>{}, y.span(count), z);
  CHECK(y.values()[0] == -5);

  LazyDevice::Queue queue = device.queue();
  auto on_own_queue = program.session(queue);
  input[0] = 6;
  on_own_queue.run(input, std::array<std::int64_t, 1>{}, y.span(count), z);
  input[0] = 7;
  queue.wait();
  CHECK(y.values()[0] == -6);
  CHECK(device.log->complaints.empty());
}

TEST_CASE("states are right on either side and across both, through saves, resets, growth and failures") {
  const std::size_t kernel_count = sn::kernels_of<Stream>().size();
  for (std::size_t on_cpu = 0; on_cpu < (std::size_t{1} << kernel_count); ++on_cpu) {
    CAPTURE(on_cpu);
    sn::PartitionConfig config = everything;
    for (std::size_t kernel = 0; kernel < kernel_count; ++kernel)
      if (((on_cpu >> kernel) & 1U) != 0)
        config.pins.push_back({"#" + std::to_string(kernel), sn::Side::cpu});
    const LazyDevice device;
    const auto program = sn::load<Stream>({}, device, config);
    auto session = program.session({{"t", 5}, {"held", 30}});
    sn::ReferenceSession reference = sn::reference_session<Stream>({});
    const auto run_blocks = [&] {
      for (const sn::Extent length : {2, 5, 0, 5, 1, 4, 5})
        REQUIRE(next_run<Stream>(session, reference, {{"t", length}}) == "ok");
    };
    run_blocks();
    const sn::Weights saved = session.save_state();
    session.reserve({{"held", 99}});
    run_blocks();
    device.log->fails_in = "wait";
    CHECK(session.try_compute(counting(8)).cause ==
          (device.log->launches.empty() ? sn::Status::Cause::ok : sn::Status::Cause::device_failed));
    device.log->fails_in = "";
    if (!device.log->launches.empty()) run_blocks();
    session.restore_state(saved);
    reference.restore_state(saved);
    run_blocks();
    session.reset();
    reference = sn::reference_session<Stream>({});
    run_blocks();
    CHECK(device.log->complaints == "");
  }
}

TEST_CASE("a state's name pins the kernels that read it") {
  const auto program =
      sn::load<Stream>({}, LazyDevice{}, {.everything = true, .pins = {{"total", sn::Side::cpu}}});
  for (const sn::KernelInfo& kernel : program.kernels())
    CHECK((kernel.device == "cpu") == mentions(kernel.summary(), "tanh"));
}

TEST_CASE("a state that only the device touches is never copied") {
  const LazyDevice device;
  auto session = sn::load<Stream>({}, device, everything).session({{"t", 5}, {"held", 50}});
  session.compute(counting(20));
  for (int run = 0; run < 8; ++run) {
    device.log->turn_page();
    session.compute(counting(20));
    CHECK(device.log->uploads == Sizes{80});
    CHECK(device.log->downloads == Sizes{16, 16});
  }
}

}  // namespace
