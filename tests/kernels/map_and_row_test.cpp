#include <cstdint>
#include <limits>

#include "kernels/guarded.hpp"

namespace support {
namespace {

using sn::constant;

TEST_CASE("a power of a half is no bare root at -0 and -infinity") {
  constexpr auto x = in<"x", 4>;
  constexpr float endless = std::numeric_limits<float>::infinity();
  using M = decltype(model_of(sn::inputs(x), pow(x, sn::constant<0.5>), pow(x, sn::constant<-0.5>)));
  const auto outputs = run<M>({floats({4}, {-endless, -0.0F, 4, endless})});
  CHECK(against(outputs[0], {endless, 0, 2, endless}) == "ok");
  CHECK(against(outputs[1], {0, endless, 0.5, 0}) == "ok");
}

TEST_CASE("a map covers extents around the vector width") {
  CHECK(guarded_each([](auto x) { return (x * x) - x; }, data<>, data<1>, data<lanes - 1>, data<lanes>,
                     data<lanes + 1>, data<(5 * lanes) - 1>, data<3, 3001>) == "ok");
}

TEST_CASE("a map reads strided and broadcast operands") {
  constexpr auto x = data<3, 5, lanes + 3>;
  constexpr auto square = data<lanes + 1, lanes + 1>;
  constexpr auto even = data<2, 2 * lanes>;
  CHECK(guarded(model_of(sn::inputs(x, square, even, data<3, 1, 1>, data<5, 1>, data<>),
                         (x + data<3, 1, 1>)*data<5, 1> - matrix<lanes + 3> * data<>,
                         square - transpose(square), abs(sn::flip<2>(sn::flip<0>(x))),
                         sn::slice<1, 0, sn::to_end, 2>(even) - sn::slice<1, 1, sn::to_end, 2>(even),
                         relu(sn::slice<2, -1, sn::to_end, -3>(x)), data<5, 1> * matrix<7>)) == "ok");
}

TEST_CASE("a large map runs vectors abreast, and turns an operand that lies across the others") {
  constexpr auto x = data<2, 35, 133>;
  constexpr auto y = data<2, 133, 35>;
  CHECK(guarded(model_of(sn::inputs(x, y), tanh(x) * x, transpose(y) - x, exp(transpose(x) * y))) == "ok");
}

TEST_CASE("copies rearrange, repeat and join") {
  constexpr auto x = data<3, lanes + 2, (2 * lanes) + 1>;
  constexpr auto small = data<3, 5>;
  CHECK(guarded(model_of(sn::inputs(x, small), transpose(x), sn::transpose<2, 0, 1>(x),
                         sn::flatten(transpose(small)), sn::broadcast<2, 3, 5>(small),
                         sn::concat<1>(small, matrix<3, 2>, exp(small)),
                         sn::pad<1, 2, 3, sn::PadMode::reflect>(small))) == "ok");
}

TEST_CASE("integers and bools compute, mix with floats and move") {
  constexpr auto x = data<2, lanes + 3>;
  constexpr auto flags = typed<bool, 1, 2, lanes + 3>;
  constexpr auto narrow = sn::cast<std::int32_t>(x * constant<1024>);
  constexpr auto wide = sn::cast<std::int64_t>(narrow) * constant<std::int64_t{1} << 33> + constant<1>;
  constexpr auto counts = typed<std::int64_t, 2, 2, lanes + 3>;
  CHECK(
      guarded(model_of(sn::inputs(x, flags, counts), narrow / constant<7>, mod(narrow, constant<-5>), wide,
                       (x < constant<0>) != flags, where(flags && narrow > constant<3>, x, -x),
                       sn::cast<float>(counts) + sn::cast<float>(!flags), transpose(flags), transpose(counts),
                       sn::reduce_max<1>(wide - counts), sn::sum<0>(abs(narrow)), sn::argmax<1>(x))) == "ok");
}

TEST_CASE("a row kernel covers widths around the vector width, and part of a block of rows") {
  CHECK(guarded_each([](auto x) { return softmax(x); }, data<3, 1>, data<lanes + 1, lanes - 1>,
                     data<lanes, lanes>, data<1, lanes + 1>, data<5, 3001>) == "ok");
}

TEST_CASE("reductions run over any axes") {
  constexpr auto x = data<3, 5, lanes + 2>;
  constexpr auto cube = data<4, 4, 4>;
  CHECK(guarded(model_of(
            sn::inputs(x, cube), sn::sum<0>(x), sn::mean<1>(x), sn::reduce_max<2>(x - constant<2>),
            sn::reduce_min<0, 2>(x + constant<2>), sn::sum<0, 1>(x), sn::mean(x), sn::product<2>(cube),
            sn::softmax<1>(cube), sn::log_softmax<0, 2>(x), sn::layer_norm(transpose(x)),
            sn::sum<1>(sn::flip<1>(cube)), sn::sum<0>(sn::broadcast<3, 4, 4, 4>(cube)))) == "ok");
}

TEST_CASE("a row kernel may be full of passes") {
  constexpr auto x = data<2, 3>;
  constexpr auto pass = [](auto h, auto /*i*/) { return sn::reduce_max<1>(h, sn::keepdims) - h; };
  constexpr auto model = model_of(sn::inputs(x), sn::repeat<sn::max_group_size / 3>(x, pass));
  CHECK(decltype(model)::kernel_count == 1);
  CHECK(guarded(model) == "ok");
}

TEST_CASE("a NaN reaches exactly the results that depend on it") {
  constexpr auto x = data<3, lanes + 1>;
  constexpr auto model = model_of(
      sn::inputs(x), relu(x), minimum(constant<0.5>, x), tanh(x), isnan(x), sn::reduce_max<1>(x),
      sn::reduce_min<0>(x), softmax(x), sn::log_softmax<0>(x), exp(-x - sn::reduce_max<1>(-x, sn::keepdims)),
      sn::argmin<1>(x), matmul(x, matrix<lanes + 1, 3>), attention(x, matrix<2, lanes + 1>, matrix<2, 3>));
  for (const sn::Extent position : {sn::Extent{0}, lanes, lanes + 2}) {
    CAPTURE(position);
    std::vector<sn::Tensor> inputs = sn::random_inputs<decltype(model)>();
    inputs[0].reals[static_cast<std::size_t>(position)] = std::numeric_limits<double>::quiet_NaN();
    CHECK(guarded(model, inputs) == "ok");
  }
}

TEST_CASE("extents may be zero") {
  constexpr auto hollow = data<3, 0>;
  constexpr auto empty = data<0, 3>;
  constexpr auto x = data<3, 2>;
  CHECK(guarded(model_of(sn::inputs(hollow, empty, x), exp(hollow), softmax(empty), sn::sum<1>(hollow),
                         sn::reduce_max<0>(empty), sn::concat<1>(hollow, x), matmul(empty, x),
                         matmul(hollow, empty) + constant<1>, matmul(hollow, matrix<0, 5>),
                         sn::slice<0, 2, 2>(x))) == "ok");
}

TEST_CASE("index kernels read strided operands") {
  constexpr auto x = data<3, lanes + 1>;
  constexpr auto ids = typed<std::int32_t, 1, 2, 3>;
  constexpr auto from_end = -ids - constant<1>;
  CHECK(guarded(model_of(sn::inputs(x, ids), sn::embedding<"table", 4, lanes + 1>(ids),
                         sn::gather<1>(x, from_end), sn::gather<0>(transpose(x), ids),
                         sn::gather_elements<1>(x, ids), sn::cumsum<1>(sn::flip<1>(x)),
                         sn::scatter<sn::ScatterMode::add>(x, sn::reshape<3, 2>(ids), matrix<3>))) == "ok");
}

}  // namespace
}  // namespace support
