#include "support.hpp"

namespace nn_test {
namespace {

Shape spatial(const Shape& shape) { return shape.range(2, shape.rank); }

template <class Options>
Extent pads(const Options& window, int axis) {
  return window.pad[axis] + (window.pad_end.empty() ? window.pad : window.pad_end)[axis];
}

/// Where `tap` of the window at `position` lies.
template <class Options>
Shape reach(const Options& window, Shape position, const Shape& tap) {
  for (int i = 0; i < position.rank; ++i)
    position[i] = (position[i] * window.stride[i]) + (tap[i] * window.dilation[i]) - window.pad[i];
  return position;
}

Tensor naive_conv(const sn::Window& window, const Tensor& x, const Tensor& w, const Tensor& b) {
  Shape out{x.shape()[0], w.shape()[0]};
  for (int i = 0; i < x.shape().rank - 2; ++i) {
    const Extent span = ((w.shape()[2 + i] - 1) * window.dilation[i]) + 1;
    out.push(((x.shape()[2 + i] + pads(window, i) - span) / window.stride[i]) + 1);
  }
  return tabulate(out, [&](const Shape& o) {
    double total = b.at(o[1]);
    const Extent first_channel = o[1] / (out[1] / window.groups) * w.shape()[1];
    sn::for_each_index(w.shape().with(0, 1), [&](const Shape& tap) {
      const Shape i = Shape{o[0], first_channel + tap[1]} + reach(window, spatial(o), spatial(tap));
      if (within(i, x.shape())) total += at(x, i) * at(w, tap.with(0, o[1]));
    });
    return total;
  });
}

/// By the definition: each input adds a copy of the filter to the output.
Tensor naive_conv_transpose(const sn::TransposedWindow& window, const Tensor& x, const Tensor& w,
                            const Tensor& b) {
  Shape out{x.shape()[0], b.size()};
  for (int i = 0; i < x.shape().rank - 2; ++i) {
    const Extent span = ((w.shape()[2 + i] - 1) * window.dilation[i]) + 1;
    out.push(((x.shape()[2 + i] - 1) * window.stride[i]) + span + window.output_pad[i] - pads(window, i));
  }
  Tensor y = tabulate(out, [&](const Shape& o) { return b.at(o[1]); });
  sn::for_each_index(x.shape(), [&](const Shape& i) {
    const Extent first_channel = i[1] / (x.shape()[1] / window.groups) * w.shape()[1];
    sn::for_each_index(w.shape().with(0, 1), [&](const Shape& tap) {
      const Shape o = Shape{i[0], first_channel + tap[1]} + reach(window, spatial(i), spatial(tap));
      if (within(o, out)) y.strided<double>()[o] += at(x, i) * at(w, tap.with(0, i[1]));
    });
  });
  return y;
}

TEST_CASE("conv matches a naive loop in 1 to 3 dimensions") {
  Random random(1);
  for (int trial = 0; trial < 90; ++trial) {
    CAPTURE(trial);
    const int axes = 1 + (trial % 3);
    const sn::Window window{random.per_axis(axes, 1, 3), random.per_axis(axes, 0, 2),
                            random.per_axis(axes, 0, 2), random.per_axis(axes, 1, 2), random.between(1, 3)};
    const Shape each = random.shape(3, 1, 2);
    const Tensor x = random.reals(Shape{each[0], each[1] * window.groups} + random.shape(axes, 5, 6));
    const Tensor w = random.reals(Shape{each[2] * window.groups, each[1]} + random.shape(axes, 1, 3));
    const Tensor b = random.reals({w.shape()[0]});
    CHECK_TENSOR(run(ops::Convolution{window}, x, w, b), naive_conv(window, x, w, b));
  }
}

TEST_CASE("conv_transpose matches a naive loop in 1 to 3 dimensions") {
  Random random(2);
  for (int trial = 0; trial < 240; ++trial) {
    CAPTURE(trial);
    const int axes = trial % 12 == 0 ? 3 : 1 + (trial % 2);
    const sn::TransposedWindow window{random.per_axis(axes, 1, 3),  random.per_axis(axes, -1, 2),
                                      random.per_axis(axes, -1, 1), random.per_axis(axes, 1, 3),
                                      random.between(1, 2),         random.per_axis(axes, 0, 2)};
    const Shape each = random.shape(3, 1, 2);
    const Tensor x = random.reals(Shape{each[0], each[1] * window.groups} + random.shape(axes, 4, 5));
    const Tensor w = random.reals(Shape{x.shape()[1], each[2]} + random.shape(axes, 1, 4));
    const Tensor b = random.reals({each[2] * window.groups});
    CHECK_TENSOR(run(ops::TransposedConvolution{window}, x, w, b), naive_conv_transpose(window, x, w, b));
  }
}

TEST_CASE("an infinity reaches only the outputs that conv_transpose's taps lead to") {
  Random random(3);
  for (int trial = 0; trial < 200; ++trial) {
    CAPTURE(trial);
    const int axes = trial % 10 == 0 ? 3 : 1 + (trial % 2);
    const sn::TransposedWindow window{random.per_axis(axes, 1,
                                                      axes == 3   ? 3
                                                      : axes == 2 ? 6
                                                                  : 20),
                                      random.per_axis(axes, -1, 2),
                                      random.per_axis(axes, -1, 1),
                                      random.per_axis(axes, 1, axes == 3 ? 2 : 3),
                                      random.between(1, 2),
                                      random.per_axis(axes, 0, 2)};
    Tensor x = random.reals(Shape{1, window.groups} + random.shape(axes, 4, 5));
    x.reals[static_cast<std::size_t>(trial) % x.reals.size()] = std::numeric_limits<double>::infinity();
    const Tensor w = random.reals(Shape{window.groups, 2} + random.shape(axes, 1,
                                                                         axes == 3   ? 4
                                                                         : axes == 2 ? 7
                                                                                     : 17));
    const Tensor b = random.reals({Extent{2} * window.groups});
    CHECK_TENSOR(run(ops::TransposedConvolution{window}, x, w, b), naive_conv_transpose(window, x, w, b));
  }
}

TEST_CASE("conv_transpose fits in a composition however many of its phases differ") {
  Random random(4);
  for (int trial = 0; trial < 3000; ++trial) {
    CAPTURE(trial);
    const int axes = 1 + (trial % 3);
    const sn::TransposedWindow window{random.per_axis(axes, 1, axes == 1 ? 20 : 4),
                                      random.per_axis(axes, -3, 5), random.per_axis(axes, -3, 5),
                                      random.per_axis(axes, 1, 3), 2};
    const Shape x = Shape{2, 4} + Shape::filled(axes, 20);
    REQUIRE(refusal(ops::TransposedConvolution{window},
                    {x, Shape{4, 3} + random.shape(axes, 1, axes == 3 ? 6 : 17), {6}}) == "");
  }
}

TEST_CASE("same padding puts its odd element at the end, and same_lower at the start") {
  const Tensor x = tensor({1, 1, 3}, {1, 2, 3});
  const Tensor w = tensor({1, 1, 2}, {1, 10});
  CHECK_TENSOR(run(ops::Convolution{{.pad = sn::same}}, x, w), tensor({1, 1, 3}, {21, 32, 3}));
  CHECK_TENSOR(run(ops::Convolution{{.pad = sn::same_lower}}, x, w), tensor({1, 1, 3}, {10, 21, 32}));
  CHECK_TENSOR(run(ops::Convolution{{.stride = 2, .pad = sn::same}}, x, w), tensor({1, 1, 2}, {21, 3}));
  CHECK_TENSOR(run(ops::TransposedConvolution{{.pad = sn::same}}, x, w), tensor({1, 1, 3}, {1, 12, 23}));
  CHECK_TENSOR(run(ops::TransposedConvolution{{.pad = sn::same_lower}}, x, w),
               tensor({1, 1, 3}, {12, 23, 30}));
}

TEST_CASE("a strided conv_transpose convolves its input as it is") {
  sn::reference::DynamicGraph built(sn::max_expansion);
  const sn::Value x = built.input({Element::f32, {1, 8, 5, 6}});
  const sn::Value w = built.weight({Element::f32, {8, 3, 2, 2}}, "w");
  const sn::Value y = sn::conv_transpose<sn::TransposedWindow{.stride = 2}>(x, w);
  CHECK(y.shape() == Shape{1, 3, 10, 12});
  std::string computed;
  for (const sn::Node& node : built.view())
    if (!node.constant) computed += std::string(node.op->name) + " ";
  CHECK(computed == "input conv reshape transpose reshape ");
}

TEST_CASE("a 3-D filter may be 40 deep, and a far deeper one is refused") {
  const ops::Convolution conv{{.pad = 1}};
  CHECK(refusal(conv, {{2, 2, 99, 3, 3}, {3, 2, 40, 1, 1}, {3}}).empty());
  CHECK(refusal(conv, {{2, 2, 99, 3, 3}, {3, 2, 90, 1, 1}, {3}}) == "makes too many nodes");
}

TEST_CASE("convolutions refuse operands that do not fit") {
  const Shape x{1, 4, 5, 5};
  const Shape w{6, 4, 3, 3};
  using Conv = ops::Convolution;
  CHECK(refusal(Conv{}, {x, {6, 3, 3, 3}}) == "channel counts differ");
  CHECK(refusal(Conv{}, {x, {6, 4, 3}}) == "the filter's rank is not the input's");
  CHECK(refusal(Conv{}, {x, {6, 4, 6, 3}}) == "the window exceeds the input");
  CHECK(refusal(Conv{}, {{1, 4, 2, 5, 5}, {6, 4, 3, 3, 3}}) == "the window exceeds the input");
  CHECK(refusal(Conv{}, {x, w, {4}}) == "the bias needs one element for each filter");
  CHECK(refusal(Conv{}, {{1, 4}, {6, 4}}) == "the input needs 1 to 3 spatial axes after [batch, channels]");
  CHECK(refusal(Conv{{.groups = 4}}, {x, {6, 1, 3, 3}}) == "groups must divide the filters");
  CHECK(refusal(Conv{{.stride = 0, .pad = sn::same}}, {x, w}) == "a stride or dilation is below 1");
  CHECK(refusal(Conv{{.pad = -1}}, {x, w}) == "bad size, stride, dilation or pad");
  CHECK(refusal(Conv{{.pad = sn::same, .pad_end = 1}}, {x, w}) == "pad_end goes with a numeric pad");
  CHECK(refusal(Conv{{.stride = {1, 1, 1}}}, {x, w}) ==
        "an option's length is not the number of spatial axes");

  using Transposed = ops::TransposedConvolution;
  CHECK(refusal(Transposed{}, {x, w}) == "channel counts differ");
  CHECK(refusal(Transposed{{.groups = 3}}, {x, {4, 2, 3, 3}}) == "groups must divide the channels");
  CHECK(refusal(Transposed{{.pad = 4}}, {x, {4, 2, 3, 3}}) == "the padding leaves no output");
  CHECK(refusal(Transposed{{.output_pad = -1}}, {x, {4, 2, 3, 3}}) == "the output padding is negative");
  CHECK(refusal(Transposed{}, {x, {4, 2, 3, 3}, {4}}) ==
        "the bias needs one element for each output channel");
}

TEST_CASE("convolution layers declare PyTorch's weights") {
  Random random(3);
  constexpr auto x = sn::input<"x", float, 2, 4, 5, 6>;
  const Named given{{"x", random.reals({2, 4, 5, 6})},
                    {"down.weight", random.reals({6, 2, 3, 2})},
                    {"down.bias", random.reals({6})},
                    {"up.weight", random.reals({4, 3, 2, 2})}};
  constexpr sn::Window down{.stride = 2, .pad = {1, 0}, .groups = 2};
  CHECK_TENSOR(value_of(sn::conv2d<"down", 6, {3, 2}, down>(x), given),
               naive_conv(down, given.at("x"), given.at("down.weight"), given.at("down.bias")));
  constexpr sn::TransposedWindow up{.stride = 2, .groups = 2};
  CHECK_TENSOR(value_of(sn::conv_transpose2d<"up", 6, 2, up, sn::Bias::off>(x), given),
               naive_conv_transpose(up, given.at("x"), given.at("up.weight"), Tensor({Element::f32, {6}})));
}

}  // namespace
}  // namespace nn_test
