#include <limits>

#include "support/sizes.hpp"

namespace support {
namespace {

using sn::Window;

constexpr Window same{.pad = 1};

constexpr auto channels_last(auto x) { return sn::transpose<0, 3, 1, 2>(x); }

/// The side of each Winograd kernel's square.
template <class M>
std::string squares(M /*model*/) {
  std::string sides;
  for (const sn::Launch& launch : launches_of<M>)
    if (launch.winograd != 0) sides += std::to_string(launch.winograd);
  return sides;
}

TEST_CASE("Winograd covers partial squares, channel tails, groups and any padding") {
  constexpr auto last = data<2, 15, 11, 49>;
  constexpr auto planar = data<1, 64, 15, 13>;
  constexpr auto small = data<7, 2, 2, 64>;
  constexpr auto model =
      model_of(sn::inputs(last, planar, small, data<15, 11>),
               relu(sn::conv2d<"a", 83, 3, same>(channels_last(last)) + data<15, 11>),
               sn::conv2d<"b", 128, 3, Window{.pad = {0, 4}, .pad_end = {2, 1}, .groups = 2}>(planar),
               sn::conv2d<"c", 64, 3, same>(channels_last(small)));
  CHECK(squares(model) == "442");
  CHECK(guarded(model) == "ok");
}

TEST_CASE("Winograd takes dilated filters, and filters along one axis") {
  constexpr auto planar = data<1, 64, 11, 47>;
  constexpr auto signal = data<2, 96, 151>;
  constexpr auto tall = data<1, 24, 3, 80>;
  constexpr auto model =
      model_of(sn::inputs(planar, signal, tall),
               sn::conv2d<"a", 61, 3, Window{.pad = {3, 1}, .dilation = {3, 2}}>(planar),
               sn::conv1d<"b", 96, 3, Window{.pad = 10, .pad_end = 0, .dilation = 5}>(signal),
               sn::conv2d<"c", 96, {3, 1}, Window{.pad = {1, 0}}>(channels_last(tall)));
  CHECK(squares(model) == "444");
  CHECK(guarded(model) == "ok");
}

TEST_CASE("the larger square is accurate enough at the most channels that it is used for") {
  constexpr auto x = data<1, 28, 28, 512>;
  constexpr auto model = model_of(sn::inputs(x), sn::conv2d<"a", 32, 3, same>(channels_last(x)));
  REQUIRE(squares(model) == "4");
  CHECK(verdict(model) == "ok");
}

TEST_CASE("Winograd takes dynamic images") {
  constexpr auto x = in<"x", sn::dim<"n">, 32, sn::dim<"h">, sn::dim<"w">>;
  constexpr auto model =
      model_of(sn::inputs(x), sn::conv2d<"b", 32, 3, same>(relu(sn::conv2d<"a", 48, 3, same>(x))) + x);
  CHECK(squares(model) == "44");
  const auto size = [](sn::Extent n, sn::Extent h, sn::Extent w) {
    return sn::Limits{{"n", n}, {"h", h}, {"w", w}};
  };
  CHECK(at_sizes(model, size(3, 17, 21),
                 {size(2, 17, 21), size(1, 1, 1), size(0, 4, 4), size(1, 0, 4), size(3, 8, 3)}) == "ok");
}

TEST_CASE("Winograd keeps infinities, NaN and overflow where a direct convolution has them") {
  constexpr auto large = data<1, 48, 12, 16>;
  constexpr auto small = data<7, 64, 2, 2>;
  constexpr auto model = model_of(sn::inputs(large, small), relu(sn::conv2d<"a", 64, 3, same>(large)),
                                  sn::conv2d<"b", 64, 3, same>(small));
  REQUIRE(squares(model) == "42");
  constexpr double infinity = std::numeric_limits<double>::infinity();
  for (const double odd : {infinity, -infinity, std::numeric_limits<double>::quiet_NaN(), 0x1.fp127}) {
    std::vector<sn::Tensor> inputs = sn::random_inputs<decltype(model)>();
    for (sn::Tensor& input : inputs) input.reals[19] = input.reals.back() = odd;
    CAPTURE(odd);
    CHECK(guarded(model, inputs) == "ok");
  }
}

TEST_CASE("an infinity times a tap of zero is NaN under Winograd too") {
  constexpr sn::Extent channels = 48;
  constexpr auto x = data<1, channels, 12, 16>;
  constexpr auto model = model_of(
      sn::inputs(x), relu(sn::conv<same>(x, matrix<64, channels, 3, 3> * relu(matrix<channels, 3, 3>))));
  REQUIRE(squares(model) == "4");
  std::vector<sn::Tensor> inputs = sn::random_inputs<decltype(model)>();
  for (std::size_t i = 0; i < inputs[0].reals.size(); i += 1021)
    inputs[0].reals[i] = std::numeric_limits<double>::infinity();
  CHECK(guarded(model, inputs) == "ok");
}

TEST_CASE("Winograd is chosen from the shapes, and can be switched off") {
  const auto size_for = []<sn::Extent Channels, sn::Extent Side, Window Options = same>() {
    constexpr auto x = data<1, Channels, Side, Side>;
    using M = decltype(model_of(sn::inputs(x), sn::conv2d<"a", Channels, 3, Options>(x)));
    using Plan = sn::Plan<typename M::Source>;
    return sn::cpu::choose_winograd(Plan::view, Plan::nodes[Plan::tasks[0].node], {16, 32, true}).size;
  };
  CHECK(size_for.operator()<64, 56>() == 4);
  CHECK(size_for.operator()<512, 7>() == 2);    // The larger weights would take longer to fetch.
  CHECK(size_for.operator()<1024, 56>() == 2);  // The larger square would round too much.
  CHECK(size_for.operator()<512, 2>() == 0);
  CHECK(size_for.operator()<3, 56>() == 0);
  CHECK(size_for.operator()<64, 56, Window{.stride = 2}>() == 0);

  constexpr auto x = data<1, 48, 12, 16>;
  using M = decltype(model_of(sn::inputs(x), sn::conv2d<"a", 64, 3, same>(x)));
  static_assert(
      sn::cpu::detail::winograd_size<sn::PlannedKernel<sn::Plan<M::Source>, 0>, sn::math::NativeIsa>() == 4);
  using Direct = M::Without<sn::rules::Winograd>;
  static_assert(
      sn::cpu::detail::winograd_size<sn::PlannedKernel<sn::Plan<Direct::Source>, 0>, sn::math::NativeIsa>() ==
      0);
}

}  // namespace
}  // namespace support
