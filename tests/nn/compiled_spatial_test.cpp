#include "compiled.hpp"

namespace nn_test {
namespace {

using sn::Interpolation;
using sn::Pooling;
using sn::Resize;

TEST_CASE("compiled max_pool and its indices, with an overhanging window") {
  constexpr auto x = image<2, 17, 8, 7>;
  constexpr auto pool =
      Pooling{.size = {3, 2}, .stride = 2, .pad = {1, 0}, .dilation = {1, 2}, .ceil_mode = 1};
  check_model(sn::model(sn::inputs(x), sn::output<"y">(sn::max_pool<pool>(x)),
                        sn::output<"where">(sn::max_pool_indices<pool>(x))));
}

TEST_CASE("compiled average pools in 1 to 3 dimensions") {
  check_layers<1, 3, 21>(
      [](auto x) { return sn::average_pool<Pooling{.size = 4, .stride = 3, .pad = 2}>(x); });
  check_layers<2, 3, 4, 5, 6>(
      [](auto x) { return sn::average_pool<Pooling{.size = 2, .stride = {1, 2, 2}, .ceil_mode = 1}>(x); });
  check_layers<2, 3, 6, 5>([](auto x) {
    const auto y = sn::average_pool<Pooling{.size = 3, .pad = 1}>(sn::conv2d<"a", 19, 1>(x));
    return sn::global_average_pool(y) + sn::global_max_pool(y);
  });
}

TEST_CASE("compiled nearest resize, joined to a finer map as detectors do") {
  check_layers<1, 3, 6, 10>([](auto x) {
    const auto fine = sn::conv2d<"a", 5, 1>(x);
    const auto coarse = sn::resize<Resize{.scale = 2}>(sn::conv2d<"b", 5, 2, sn::Window{.stride = 2}>(fine));
    return sn::conv2d<"c", 4, 3>(sn::concat<1>(coarse, fine)) + sn::conv2d<"d", 4, 3>(coarse + fine);
  });
}

TEST_CASE("compiled resize with taps") {
  check_layers<2, 3, 4, 5>([](auto x) {
    return sn::resize<Resize{.size = {7, 9}, .mode = Interpolation::linear}>(sn::conv2d<"a", 5, 1>(x));
  });
  check_layers<1, 2, 11, 4>([](auto x) {
    return sn::resize<Resize{.size = {4, 7}, .mode = Interpolation::cubic, .antialias = true}>(x);
  });
  check_layers<1, 2, 5, 6>([](auto x) {
    return sn::resize<Resize{
        .size = 4, .coordinates = sn::Coordinates::tf_crop_and_resize, .crop_end = 1.5F, .extrapolation = 3}>(
        x);
  });
}

TEST_CASE("resize keeps a convolution's channels last") {
  constexpr auto x = image<1, 3, 4, 5>;
  constexpr auto y = sn::resize<Resize{.scale = 2, .mode = Interpolation::linear}>(sn::conv2d<"a", 5, 1>(x));
  using Model = decltype(sn::model(sn::inputs(x), sn::output<"y">(y)));
  const sn::Place* place = sn::Plan<Model::Source>::view.places;
  std::vector<int> innermost;
  for (const sn::Node& node : Model::graph()) {
    if (node.is<sn::ops::Gather>()) innermost.push_back(sn::contiguous_axis(place->layout, 4));
    ++place;
  }
  CHECK(innermost == std::vector{1, 1, 1, 1});
}

TEST_CASE("compiled scatter into a convolution's output") {
  check_layers<2, 3, 4, 5>([](auto x) {
    constexpr auto places = sn::reshape<3, 2>(sn::table<std::int64_t, 1, 4, 0, -1, 1, 4>);
    return sn::scatter<sn::ScatterMode::add>(sn::conv2d<"a", 7, 1>(x), places, sn::at<0, 1>(x));
  });
  check_layers<3, 17>([](auto x) { return sn::scatter(x, sn::table<int, -1>, sn::tanh(sn::at<0, 0>(x))); });
}

TEST_CASE("compiled top_k, cumsum, triu, tile and depth_to_space") {
  constexpr auto x = image<1, 8, 3, 5>;
  constexpr auto best = sn::top_k<3, 1>(x);
  check_model(
      sn::model(sn::inputs(x), sn::output<"values">(best.values), sn::output<"indices">(best.indices),
                sn::output<"totals">(sn::cumsum<2, sn::Accumulation{.exclusive = 1, .reverse = 1}>(x)),
                sn::output<"tiled">(sn::tile<2, 1, 1, 3>(sn::triu<1>(x))),
                sn::output<"spread">(sn::depth_to_space<2>(x))));
}

}  // namespace
}  // namespace nn_test
