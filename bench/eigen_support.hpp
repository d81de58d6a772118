#pragma once

#include <numbers>

#include <Eigen/Core>
#include <unsupported/Eigen/SpecialFunctions>

namespace bench::eigen {

/// `x` is read twice, so it should be cheap.
template <class X>
auto gelu(const X& x) {
  return x * (((x * (1 / std::numbers::sqrt2_v<float>)).erf() * 0.5F) + 0.5F);
}

/// Which is faster depends on Eigen's version and on the processor.
enum class Sigmoid { logistic, exp };

template <Sigmoid How, class X>
auto silu(const X& x) {
  if constexpr (How == Sigmoid::logistic) {
    return x * x.logistic();
  } else {
    return x / (1 + (-x).exp());
  }
}

}  // namespace bench::eigen
