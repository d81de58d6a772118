#include "support.hpp"

namespace nn_test {
namespace {

using enum sn::Coordinates;
using enum sn::Interpolation;

/// Resizes one row. The expected values are ONNX Runtime's.
void check(const sn::Resize& options, const std::vector<double>& expected) {
  CHECK_TENSOR(run(ops::Resizing{options}, tensor({1, 1, 5}, {1, 4, 2, 8, 5})),
               tensor({1, 1, static_cast<Extent>(expected.size())}, expected));
}

TEST_CASE("nearest resize rounds in each of four ways") {
  check({.size = 17, .coordinates = align_corners, .rounding = sn::Rounding::round_prefer_floor},
        {1, 1, 1, 4, 4, 4, 4, 2, 2, 2, 2, 8, 8, 8, 8, 5, 5});
  check({.size = 17, .coordinates = align_corners, .rounding = sn::Rounding::round_prefer_ceil},
        {1, 1, 4, 4, 4, 4, 2, 2, 2, 2, 8, 8, 8, 8, 5, 5, 5});
  check({.size = 17, .coordinates = align_corners, .rounding = sn::Rounding::floor},
        {1, 1, 1, 1, 4, 4, 4, 4, 2, 2, 2, 2, 8, 8, 8, 8, 5});
  check({.size = 17, .coordinates = align_corners, .rounding = sn::Rounding::ceil},
        {1, 4, 4, 4, 4, 2, 2, 2, 2, 8, 8, 8, 8, 5, 5, 5, 5});
}

TEST_CASE("linear resize maps coordinates in each way") {
  check({.scale = 0.75F, .mode = linear, .coordinates = half_pixel}, {1.5, 3, 7});
  check({.scale = 0.75F, .mode = linear, .coordinates = half_pixel_symmetric}, {3, 2, 7});
  check({.scale = 0.75F, .mode = linear, .coordinates = pytorch_half_pixel}, {1.5, 3, 7});
  check({.scale = 0.75F, .mode = linear, .coordinates = align_corners}, {1, 2, 5});
  check({.scale = 0.75F, .mode = linear, .coordinates = asymmetric}, {1, 3.333333, 6});
  check({.size = 1, .mode = linear, .coordinates = half_pixel}, {2});
  check({.size = 1, .mode = linear, .coordinates = pytorch_half_pixel}, {1});
}

TEST_CASE("resize with cubics, antialiasing and a crop") {
  check({.size = 7, .mode = cubic}, {0.7638474, 2.950438, 3.537905, 2, 6.657436, 7.370263, 4.763846});
  check({.size = 7, .mode = cubic, .exclude_outside = true, .cubic_a = -0.5F},
        {0.8252429, 2.811635, 3.559766, 2, 6.708456, 7.077562, 4.825243});
  check({.size = 2, .mode = linear, .antialias = true}, {2.56, 5.44});
  check({.size = 3, .mode = cubic, .antialias = true}, {1.99759, 4.047619, 6.344579});
  check({.size = 3, .mode = linear, .antialias = true, .exclude_outside = true},
        {2.285714, 3.777778, 6.285715});
  check({.size = 4,
         .mode = linear,
         .coordinates = tf_crop_and_resize,
         .crop_start = 0.4F,
         .crop_end = 1.2F,
         .extrapolation = -7},
        {2.8, 6, 5.799999, -7});
}

TEST_CASE("linear resize with aligned corners reproduces a plane on any axes") {
  const Tensor x = tabulate({3, 2, 4, 5}, [](const Shape& i) {
    return static_cast<double>((7 * i[0]) + i[1] - (3 * i[2]) + (2 * i[3]));
  });
  const sn::Resize options{
      .size = {5, 13, 3}, .axes = {0, 2, -1}, .mode = linear, .coordinates = align_corners};
  CHECK_TENSOR(run(ops::Resizing{options}, x), tabulate({5, 2, 13, 3}, [](const Shape& i) {
                 return static_cast<double>((14 * i[0]) + (4 * i[1]) - (3 * i[2]) + (16 * i[3])) / 4;
               }));
}

TEST_CASE("nearest resize by whole factors is one broadcast") {
  const Tensor x = counting({1, 2, 3, 2});
  CHECK_TENSOR(run(ops::Resizing{{.scale = {2, 3}}}, x),
               tabulate({1, 2, 6, 6}, [&](const Shape& i) { return at(x, {0, i[1], i[2] / 2, i[3] / 3}); }));

  sn::reference::DynamicGraph built(sn::max_expansion);
  sn::resize<sn::Resize{.scale = 2, .coordinates = asymmetric, .rounding = sn::Rounding::floor}>(
      built.input(x.type));
  std::string computed;
  for (const sn::Node& node : built.view()) computed += std::string(node.op->name) + " ";
  CHECK(computed == "input reshape broadcast reshape ");
}

TEST_CASE("a whole factor is no plain repeat when the positions are shifted") {
  check({.scale = 2, .coordinates = asymmetric, .rounding = sn::Rounding::ceil},
        {1, 4, 4, 2, 2, 8, 8, 5, 5, 5});
  check({.scale = 1, .coordinates = tf_half_pixel_for_nn, .rounding = sn::Rounding::ceil}, {4, 2, 8, 5, 5});
  check({.scale = 1, .mode = linear, .coordinates = tf_crop_and_resize, .crop_start = 1, .crop_end = 0},
        {5, 8, 2, 4, 1});
}

TEST_CASE("resize refuses options that do not fit") {
  const Shape x{1, 1, 4, 4};
  // A conversion that overflowed would be no constant.
  constexpr ops::Resampling far_out{
      4, 3, 0, 0, 1e30F, 0, sn::Interpolation::linear, sn::Coordinates::tf_crop_and_resize};
  static_assert(far_out.index(2, 1) == 3 && !far_out.inside(2));
  CHECK(refusal(ops::Resizing{}, {x}) == "it needs a size or a scale");
  CHECK(refusal(ops::Resizing{{.scale = 2}}, {{4}}) == "it takes 1 to 3 axes");
  CHECK(refusal(ops::Resizing{{.scale = -1}}, {x}) == "a scale is out of range");
  CHECK(refusal(ops::Resizing{{.scale = 0.1F}}, {x}) == "an axis would be empty");
  CHECK(refusal(ops::Resizing{{.size = {2, 2, 2}}}, {x}) == "an option's length is not the number of axes");
  CHECK(refusal(ops::Resizing{{.size = 2, .axes = {3, -1}}}, {x}) == "an axis is out of range or repeated");
  CHECK(refusal_for(ops::Resizing{{.size = 2, .mode = linear}}, {{Element::i32, x}}) ==
        "operands must be float32");
}

}  // namespace
}  // namespace nn_test
