// Dynamic and streaming layers on the CPU kernels. What they should give comes from static models.

#include "compiled.hpp"

namespace {

namespace sn = sinter;
using nn_test::image;
using sn::constant;
using sn::dim;
using sn::Extent;
using sn::output;
using sn::Shape;

/// The model that `Build` makes of an input with these extents.
template <class Build, Extent... Dims>
using ModelOf = decltype(Build{}(image<Dims...>));

/// No kernel of the twin is compiled.
template <class Twin, class Session>
void check_against(Session& session, const sn::Weights& weights) {
  const std::vector<sn::Tensor> inputs = sn::random_inputs<Twin>();
  const std::vector<sn::Tensor> expected = sn::reference_run<Twin>(weights, inputs);
  const std::vector<sn::Tensor> actual = sn::run_tensors(session, inputs);
  for (std::size_t i = 0; i < expected.size(); ++i) {
    INFO(std::string(Twin::outputs[i].name), " for ", to_string(inputs[0].type));
    CHECK(sn::compare(actual[i], expected[i]).message == "ok");
  }
}

/// Runs one session of Dynamic at the extents of each static twin in turn.
template <class Dynamic, class... Twins>
void check_twins(const sn::Limits& limits) {
  const sn::Weights weights = sn::random_weights(Dynamic::source_graph(), 1);
  auto session = sn::load<Dynamic>(weights).session(limits);
  (check_against<Twins>(session, weights), ...);
}

struct Pyramid {
  constexpr auto operator()(auto x) const {
    const auto down = sn::conv2d<"down", 4, 3, sn::Window{.stride = 2, .pad = sn::same}>(x);
    const auto pooled = sn::average_pool<sn::Pooling{.size = 3, .stride = 2, .pad = 1, .ceil_mode = 1}>(x);
    constexpr auto linear = sn::Resize{.mode = sn::Interpolation::linear};
    return sn::model(
        sn::inputs(x), output<"twice">(sn::resize<sn::Resize{.scale = 2}>(down)),
        output<"back">(x + sn::resize<linear>(pooled, sn::shape_of<2>(x), sn::shape_of<3>(x))),
        output<"up">(sn::conv_transpose2d<"up", 2, 3, sn::TransposedWindow{.stride = 2, .pad = 1}>(down)));
  }
};

struct Sequences {
  constexpr auto operator()(auto x) const {
    const auto both =
        sn::gru<"gru", 3, sn::Recurrence{.direction = sn::Direction::both, .batch_first = true}>(x);
    const auto lengths = sn::argmax<1>(sn::at<2, 0>(x));
    const auto cut = sn::rnn(sn::transpose<1, 0, 2>(x), sn::weight<"w", float, 1, 3, 2>,
                             sn::weight<"r", float, 1, 3, 3>, sn::none, lengths, sn::slice<0, 1>(both.h));
    const auto steps = sn::shape_of<1>(x);
    return sn::model(
        sn::inputs(x), output<"sequence">(both.sequence), output<"h">(both.h), output<"cut">(cut.sequence),
        output<"cut_h">(cut.h), output<"half">(std::get<1>(sn::chunk<1, 2>(x))),
        output<"window">(sn::window_mask_for<2, 0>(steps, steps + constant<1>, sn::scalar<std::int64_t, 1>)));
  }
};

constexpr sn::Recurrence batch_first{.batch_first = true};

struct Streamed {
  constexpr auto operator()(auto x) const {
    const auto near = sn::tanh(sn::causal_conv1d<"near", 4, 3>(sn::transpose(x)));
    const auto far = sn::transpose(near + sn::causal_conv1d<"far", 4, 2, 20, 4>(near));
    const auto y = sn::streaming_gru<"gru", 3, batch_first>(sn::streaming_lstm<"lstm", 5, batch_first>(far));
    return sn::model(sn::inputs(x), output<"y">(y));
  }
};

/// The same network, without state.
struct Whole {
  constexpr auto operator()(auto x) const {
    const auto near =
        sn::tanh(sn::conv1d<"near", 4, 3, sn::Window{.pad = 2, .pad_end = 0}>(sn::transpose(x)));
    constexpr auto dilated = sn::Window{.pad = 20, .pad_end = 0, .dilation = 20, .groups = 4};
    const auto far = sn::transpose(near + sn::conv1d<"far", 4, 2, dilated>(near));
    const auto y = sn::gru<"gru", 3, batch_first>(sn::lstm<"lstm", 5, batch_first>(far).sequence).sequence;
    return sn::model(sn::inputs(x), output<"y">(y));
  }
};

struct Folds {
  constexpr auto operator()(auto x) const {
    const auto cell = [](auto digit, auto number) { return (number * constant<10>)+digit; };
    const std::tuple initial{sn::full<float, 9, 1>};
    return sn::model(
        sn::inputs(x), output<"forward">(std::get<0>(sn::fold(cell, std::tuple{x}, initial))),
        output<"reverse">(std::get<0>(sn::fold<sn::Direction::reverse>(cell, std::tuple{x}, initial))));
  }
};

/// Steps [first, first + count) of [batch, steps, features].
sn::Tensor steps_of(const sn::Tensor& all, Extent first, Extent count) {
  sn::Layout layout = row_major(all.shape());
  layout.offset = first * all.shape()[2];
  return all.gathered(all.shape().with(1, count), layout);
}

}  // namespace

TEST_CASE("a pyramid of dynamic size") {
  check_twins<ModelOf<Pyramid, dim<"n">, 3, dim<"h">, dim<"w">>, ModelOf<Pyramid, 2, 3, 5, 8>,
              ModelOf<Pyramid, 1, 3, 18, 1>>({{"n", 2}, {"h", 18}, {"w", 8}});
}

TEST_CASE("recurrent layers of dynamic batch and length") {
  check_twins<ModelOf<Sequences, dim<"n">, dim<"t">, 2>, ModelOf<Sequences, 3, 6, 2>,
              ModelOf<Sequences, 1, 2, 2>>({{"n", 3}, {"t", 6}});
}

TEST_CASE("a fold gives the last state, or the initial one for no steps") {
  using Model = ModelOf<Folds, dim<"t">, 1>;
  auto session = sn::load<Model>().session({{"t", 3}});
  std::array<float, 1> forward{};
  std::array<float, 1> reverse{};
  session.run(std::vector<float>{1, 2, 3}, forward, reverse);
  CHECK(forward[0] == 9123);
  CHECK(reverse[0] == 9321);
  session.run(std::vector<float>{}, forward, reverse);
  CHECK(forward[0] == 9);
  CHECK(reverse[0] == 9);
  for (const Extent steps : {0, 1, 3}) CHECK(sn::check_at<Model>({{"t", steps}}).message == "ok");
}

TEST_CASE("a signal in blocks gives what it gives whole") {
  constexpr Extent length = 700;
  using Twin = ModelOf<Whole, 2, length, 2>;
  const sn::Weights weights = sn::random_weights(Twin::source_graph(), 1);
  const sn::Tensor signal = sn::random_inputs<Twin>()[0];
  const sn::Tensor expected = sn::reference_run<Twin>(weights, {signal})[0];

  auto session = sn::load<ModelOf<Streamed, dim<"n">, dim<"t">, 2>>(weights).session({{"n", 3}, {"t", 334}});
  for (const Shape& blocks : {Shape{1}, Shape{7}, Shape{64}, Shape{334}, Shape{0, 7, 0, 0, 1, 334, 64}}) {
    session.reset();
    for (Extent done = 0, nth = 0; done < length; ++nth) {
      const Extent count = sn::smaller(blocks[nth % blocks.rank], length - done);
      INFO(count, " from ", done, " in blocks of ", to_string(blocks));
      const sn::Tensor actual = sn::run_tensors(session, {steps_of(signal, done, count)})[0];
      REQUIRE(sn::compare(actual, steps_of(expected, done, count)).message == "ok");
      done += count;
    }
  }
  const sn::Weights saved = session.save_state();
  for (const char* name : {"near.history", "far.history", "lstm.h_l0", "lstm.c_l0", "gru.h_l0"})
    CHECK(saved.find(name) != nullptr);
}
