#include "compiled.hpp"

namespace nn_test {
namespace {

using sn::TransposedWindow;
using sn::Window;

TEST_CASE("compiled conv, strided and dilated with uneven padding") {
  check_layers<2, 3, 9, 7>([](auto x) {
    constexpr auto window = Window{.stride = {2, 1}, .pad = {0, 3}, .pad_end = {2, 1}, .dilation = {1, 2}};
    return sn::relu(sn::conv2d<"a", 17, {3, 2}, window>(x));
  });
}

TEST_CASE("compiled conv, grouped, depthwise and with a channel multiplier") {
  check_layers<1, 6, 5, 7>([](auto x) {
    const auto grouped = sn::conv2d<"a", 18, 3, Window{.pad = 1, .groups = 3}>(x);
    const auto depthwise = sn::conv2d<"b", 18, 5, Window{.pad = 2, .groups = 18}>(grouped) + grouped;
    return sn::conv2d<"c", 36, 3, Window{.stride = 2, .pad = sn::same, .groups = 18}>(depthwise);
  });
}

TEST_CASE("compiled conv in 1 and 3 dimensions") {
  check_layers<2, 5, 19>(
      [](auto x) { return sn::conv1d<"a", 7, 3, Window{.pad = 4, .pad_end = 0, .dilation = 2}>(x); });
  check_layers<2, 3, 4, 5, 3>(
      [](auto x) { return sn::conv3d<"a", 5, {2, 3, 1}, Window{.stride = {2, 1, 1}, .pad = 1}>(x); });
}

TEST_CASE("compiled conv_transpose whose phases fill the output") {
  check_layers<1, 5, 3, 4>([](auto x) {
    constexpr auto window = TransposedWindow{.stride = 2, .pad = 1, .output_pad = 1};
    return sn::relu(sn::conv_transpose2d<"a", 7, 3, window>(x));
  });
}

TEST_CASE("compiled conv_transpose, grouped and cropped") {
  check_layers<2, 6, 4, 9>([](auto x) {
    constexpr auto window =
        TransposedWindow{.stride = {1, 2}, .pad = {1, 2}, .dilation = {2, 1}, .groups = 2};
    return sn::tanh(sn::conv_transpose2d<"a", 10, {2, 5}, window>(x));
  });
}

TEST_CASE("compiled conv_transpose in 1 and 3 dimensions") {
  check_layers<1, 17, 6>(
      [](auto x) { return sn::conv_transpose1d<"a", 3, 8, TransposedWindow{.stride = 4, .pad = 2}>(x); });
  check_layers<1, 2, 2, 3, 2>(
      [](auto x) { return sn::conv_transpose3d<"a", 3, {3, 2, 2}, TransposedWindow{.stride = 2}>(x); });
}

TEST_CASE("compiled group_norm and instance_norm between convolutions") {
  check_layers<2, 3, 5, 7>([](auto x) {
    const auto first = sn::silu(sn::group_norm<"g", 3>(sn::conv2d<"a", 6, 1>(x)));
    return sn::instance_norm<"i">(sn::conv2d<"b", 5, 3>(first));
  });
}

}  // namespace
}  // namespace nn_test
