#include "kernels/guarded.hpp"

namespace support {
namespace {

using sn::constant;

TEST_CASE("products with weights cover partial tiles in every direction") {
  constexpr auto deep = data<13, 37>;
  CHECK(guarded(model_of(sn::inputs(data<1, 1>, data<1, 7>, data<lanes, lanes>, deep, data<801, 3>),
                         matmul(data<1, 1>, matrix<1, 1>), matmul(data<1, 7>, matrix<7, (9 * lanes) + 1>),
                         matmul(data<lanes, lanes>, matrix<lanes, lanes>),
                         matmul(deep, matrix<37, lanes - 1>), matmul(deep, matrix<37, (5 * lanes) + 1>),
                         matmul(data<801, 3>, matrix<3, 2>))) == "ok");
}

TEST_CASE("a right operand may arrive at run time, in any layout") {
  constexpr auto a = data<7, 5>;
  constexpr auto square = data<6, 6>;
  CHECK(guarded(
            model_of(sn::inputs(a, square, data<5, lanes - 1>, data<5, (4 * lanes) + 1>, data<lanes + 1, 5>),
                     matmul(a, data<5, lanes - 1>), matmul(a, data<5, (4 * lanes) + 1>),
                     matmul(a, transpose(data<lanes + 1, 5>)), matmul(transpose(square), square),
                     matmul(sn::flip<0>(square), sn::flip<1>(square)),
                     matmul(matrix<3, 5>, data<5, (4 * lanes) + 1>))) == "ok");
}

TEST_CASE("batch axes broadcast, and epilogues read operands of any layout") {
  constexpr auto a = data<2, 1, 3, 5>;
  constexpr auto b = data<4, 5, 7>;
  constexpr auto square = data<6, 6>;
  constexpr auto product = matmul(square, matrix<6, 6>);
  CHECK(guarded(model_of(sn::inputs(a, b, square, data<3, 1>, data<5>), matmul(a, b) + data<3, 1>,
                         matmul(a, matrix<4, 5, 2>) * matrix<4, 1, 2>, matmul(data<5>, b),
                         product - transpose(square), product < constant<0>)) == "ok");
}

TEST_CASE("prologues and sibling products cover partial tiles") {
  constexpr auto x = data<2, 7, lanes + 1>;
  constexpr auto h = abs(x - data<7, 1>);
  constexpr auto tall = data<401, 3>;
  constexpr auto y = data<5, 6>;
  constexpr auto model = model_of(
      sn::inputs(x, data<7, 1>, tall, y), relu(sn::dense<"a", lanes + 2>(h)) * sn::dense<"b", lanes + 2>(h),
      matmul(relu(transpose(y)), y), matmul(relu(tall), matrix<3, 5>),
      sn::dense<"c", 3>(y) * sn::dense<"d", 3>(y) + matmul(y * constant<3>, matrix<6, 3>));
  CHECK(kernels<decltype(model)>() ==
        "contract(sub abs matmul add relu matmul add mul) contract(relu matmul) contract(relu matmul) "
        "contract(matmul add matmul add mul matmul add)");
  CHECK(guarded(model) == "ok");
}

TEST_CASE("attention covers partial tiles and several blocks of keys") {
  CHECK(guarded(model_of(sn::inputs(data<1, 1>, data<2, 7, 5>, data<2, lanes + 1, 5>, data<lanes + 1, 3>,
                                    data<301, 3>, data<301, lanes + 1>),
                         attention(data<1, 1>, data<1, 1>, data<1, 1>),
                         attention(data<2, 7, 5>, data<2, lanes + 1, 5>, data<lanes + 1, 3>),
                         sn::attention<8.0>(data<lanes + 1, 3>, data<301, 3>, data<301, lanes + 1>))) ==
        "ok");
}

TEST_CASE("attention takes each kind of mask") {
  constexpr auto q = data<2, 6, 3>;
  constexpr auto k = data<2, lanes + 1, 3>;
  constexpr auto keep = typed<bool, 1, 6, lanes + 1>;
  constexpr auto rows = typed<bool, 1, 2, 6, 1>;  // Leaves some queries nothing to attend to.
  constexpr auto padding = data<2, 1, lanes + 1>;
  constexpr auto weights =
      softmax(where(rows, matmul(q * constant<2>, transpose(k)), constant<-sn::infinity>));
  constexpr auto model = model_of(
      sn::inputs(q, k, keep, rows, padding), attention(q, k, k, padding), sn::attention<0.25>(q, k, k, rows),
      sn::attention<0.75>(q, k, k, sn::causal_mask<6, lanes + 1>),
      matmul(softmax(where(keep, constant<-2>, matmul(q * constant<3>, transpose(k)))), k),
      matmul(where(isnan(weights), constant<0>, weights), k));
  CHECK(kernels<decltype(model)>() ==
        "attention(attention) attention(attention) attention(attention) map(not) attention(attention) "
        "attention(attention)");
  CHECK(guarded(model) == "ok");
}

TEST_CASE("windows stay inside their operand at its borders") {
  constexpr auto x = data<2, 3, 5, 7>;
  constexpr auto last = data<1, 4, 5, lanes + 1>;
  constexpr auto channels_last = sn::transpose<0, 3, 1, 2>(last);
  CHECK(guarded(model_of(
            sn::inputs(x, last, data<2, 3, 2, 3>),
            sn::conv<sn::Window{.stride = 2, .pad = 1}>(x, matrix<4, 3, 3, 2>), conv(x, data<2, 3, 2, 3>),
            conv(channels_last, matrix<3, lanes + 1, 2, 2>),
            sn::conv<sn::Window{.pad = 1, .groups = lanes + 1}>(channels_last, matrix<lanes + 1, 1, 3, 3>),
            sn::max_pool<sn::Pooling{.size = 3, .stride = 2, .pad = 1}>(x))) == "ok");
}

TEST_CASE("windows read channels-last images in place, whatever their padding") {
  using sn::Window;
  constexpr sn::Extent c = lanes + 3;
  constexpr auto last = data<2, 9, 17, c>;
  constexpr auto x = sn::transpose<0, 3, 1, 2>(last);
  constexpr auto signal = data<1, 1, 1003, c>;
  CHECK(guarded(model_of(
            sn::inputs(last, signal),
            sn::conv2d<"a", c, 5, Window{.pad = {6, 1}, .pad_end = {0, 7}, .groups = c}>(x),
            sn::conv2d<"b", c, {2, 3}, Window{.stride = {3, 2}, .pad = 1, .groups = c}>(x),
            sn::conv2d<"c", c, 3, Window{.pad = 4, .dilation = {2, 5}, .groups = c}>(x),
            sn::conv2d<"d", c, {1, 9}, Window{.pad = {0, 4}, .groups = c}>(sn::transpose<0, 3, 1, 2>(signal)),
            sn::max_pool<sn::Pooling{.size = 2, .stride = 3, .pad = 1}>(x))) == "ok");
}

TEST_CASE("windows take many channels a chunk at a time") {
  constexpr auto last = data<1, 18, 5, 403>;
  CHECK(guarded(model_of(sn::inputs(last), sn::conv2d<"a", 403, 3, sn::Window{.pad = 1, .groups = 403}>(
                                               sn::transpose<0, 3, 1, 2>(last)))) == "ok");
}

TEST_CASE("windows stage a small planar image with many channels") {
  constexpr auto x = data<2, 35, 5, 3>;
  CHECK(guarded(model_of(sn::inputs(x), sn::conv2d<"a", 35, 3, sn::Window{.pad = 1, .groups = 35}>(x),
                         sn::max_pool<sn::Pooling{.size = 3, .stride = 2, .pad = 1}>(x))) == "ok");
}

/// For each kernel, whether its weights are packed for a folded tile.
template <class M>
std::string folds(M /*model*/) {
  std::string text;
  for (const sn::Launch& launch : launches_of<M>)
    for (const sn::Binding& binding : launch.bindings)
      if (binding.packing.panel != 0) text += binding.packing.fold > 1 ? "y" : "n";
  return text;
}

TEST_CASE("narrow products fold their depth into the lanes") {
  constexpr auto x = data<2, 11, 67>;
  constexpr auto last = data<1, 6, 9, 42>;
  constexpr auto model =
      model_of(sn::inputs(x, last), matmul(x, matrix<67, 2>) + matrix<2>, matmul(x, matrix<2, 67, lanes / 2>),
               tanh(matmul(abs(x), matrix<67, 3 * lanes / 2>)), matmul(x, matrix<67, lanes>),
               sn::conv2d<"a", lanes / 2, 3, sn::Window{.stride = 2, .pad = 1, .groups = 2}>(
                   sn::transpose<0, 3, 1, 2>(last)));
  CHECK(folds(model) == "yyyny");
  CHECK(guarded(model) == "ok");
}

}  // namespace
}  // namespace support
