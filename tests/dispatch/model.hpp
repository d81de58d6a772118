#pragma once

// A model whose header has what could leak wide instructions: inline functions and static initialisers.

#include <numeric>
#include <vector>

#include <sinter/sinter.hpp>

namespace dispatch_test {

namespace sn = sinter;

inline constexpr int width = 19;

SINTER_NOINLINE inline float sum(const std::vector<float>& terms) {
  return std::accumulate(terms.begin(), terms.end(), 0.0F);
}

inline const float gain = sum({0.25F, 0.5F});

struct Amplify {
  static constexpr const char* name = "amplify";
  auto operator()(auto value) const { return value * gain; }
};

constexpr auto x = sn::input<"x", float, sn::dim<"batch">, width>;
constexpr auto w = sn::weight<"w", float, width, width>;
constexpr auto y = sn::softmax(sn::apply<Amplify{}>(sn::matmul(x, w* w)));  // `load` folds w * w.

using Model = sn::Dispatched<decltype(sn::model(sn::inputs(x), sn::output<"y">(y)))>;

}  // namespace dispatch_test
