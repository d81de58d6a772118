// The three forms of the attention kernel, and the keys that it may skip.

#include <limits>

#include "support/sizes.hpp"

namespace support {
namespace {

using sn::constant;

constexpr double infinity = std::numeric_limits<double>::infinity();

TEST_CASE("attention with a query in each lane takes strided operands and masks of keys") {
  constexpr auto q = data<2, (3 * lanes) - 1, 3>;
  constexpr auto k = data<13, 2 * 3>;
  constexpr auto v = data<2, 13, 13>;
  constexpr auto keep = typed<bool, 1, 2, 1, 13>;
  constexpr auto heads = sn::split_heads<2>(k);
  constexpr auto weights =
      softmax(where(keep, matmul(q * constant<2>, transpose(heads)), constant<-sn::infinity>));
  constexpr auto model = model_of(sn::inputs(q, k, v, keep), attention(q, heads, v, keep),
                                  matmul(where(isnan(weights), constant<0>, weights), transpose(v)));
  CHECK(kernels<decltype(model)>() == "attention(attention) attention(attention)");
  std::vector<sn::Tensor> inputs = sn::random_inputs<decltype(model)>();
  CHECK(guarded(model, inputs) == "ok");
  std::fill_n(inputs[3].integers.begin(), 13, 0);  // The first head has nothing to attend to.
  inputs[0].reals.back() = std::numeric_limits<double>::quiet_NaN();
  CHECK(guarded(model, inputs) == "ok");
}

TEST_CASE("a few queries read any number of keys where they lie") {
  constexpr auto q = data<3, lanes + 2>;
  constexpr auto k = in<"k", sn::dim<"keys">, lanes + 2>;
  constexpr auto mask = in<"mask", 3, sn::dim<"keys">>;
  CHECK(at_sizes(model_of(sn::inputs(q, k, mask), attention(q, k, k, mask)), {{"keys", 70}},
                 {{{"keys", 70}}, {{"keys", 1}}, {{"keys", 0}}, {{"keys", lanes}}}) == "ok");
}

TEST_CASE("attention skips masked keys only where that changes nothing") {
  constexpr sn::Extent length = (3 * lanes) + 21;
  constexpr auto k = data<length, 3>;
  constexpr auto v = data<length, lanes + 1>;
  constexpr auto mask = data<length, length>;
  constexpr auto model = model_of(sn::inputs(k, v, mask), attention(k, k, v, mask));
  std::vector<sn::Tensor> causal = sn::random_inputs<decltype(model)>();
  for (std::size_t i = 0; i < causal[2].reals.size(); ++i)
    causal[2].reals[i] = i % length > i / length ? -1e4 : 0;
  CHECK(guarded(model, causal) == "ok");
  const auto with = [&](std::size_t input, sn::Extent position, double value) {
    std::vector<sn::Tensor> inputs = causal;
    inputs[input].reals[static_cast<std::size_t>(position)] = value;
    return guarded(model, inputs);
  };
  CHECK(with(2, (2 * length) - 1, 0) == "ok");
  CHECK(with(2, (2 * length) - 1, std::numeric_limits<double>::quiet_NaN()) == "ok");
  CHECK(with(1, (length * (lanes + 1)) - 1, infinity) == "ok");
}

}  // namespace
}  // namespace support
