#include "accuracy.hpp"

#include <cfenv>
#include <cmath>
#include <cstddef>
#include <limits>
#include <string>
#include <vector>

#include <doctest/doctest.h>

namespace sinter::test {
namespace {

void check_bound(const Claim& claim, Worst worst) {
  INFO(std::string(claim.name), " at ", doctest::toString(worst.at));
  CHECK(worst.ulps <= claim.bound());
}

/// The function's value, from an argument that the compiler cannot fold.
float at(Pack (*function)(Pack), float x) {
  const volatile float hidden = x;
  return to_lanes(function(Pack(hidden)))[0];
}

}  // namespace

TEST_CASE("math: the error measure counts spacings and rejects the wrong kind of result") {
  CHECK(ulps(1 + 0x1p-22F, 1.0) == 2);
  CHECK(ulps(1, 1 - 0x1p-24) == 1);
  CHECK(ulps(from_bits(0x7fc00000), 1.0) == wrong);
  CHECK(ulps(from_bits(0x7f800000), 1.0) == wrong);
}

TEST_CASE("math: error bounds hold across all floats") {
  for (const Claim& claim : claims) check_bound(claim, sweep(claim, 32749));
}

TEST_CASE("math: error bounds hold densely where activations live") {
  for (const Claim& claim : claims) {
    check_bound(claim, sweep(claim, 1021, to_bits(0x1p-6F), to_bits(128)));
    check_bound(claim, sweep(claim, 1021, to_bits(-0x1p-6F), to_bits(-128)));
  }
}

TEST_CASE("math: error bounds hold on each side of every threshold") {
  const float thresholds[] = {smallest, 0x1p-25F, 0.5F,     0.70710678F, 1,       1.5F,
                              2.5F,     3.875F,   3.9365F,  8.5F,        9.25F,   86.99F,
                              87.33F,   87.3365F, 88.3763F, 88.72284F,   88.875F, 0x1p13F,
                              0x1p17F,  0x1p22F,  0x1p23F,  0x1p24F,     0x1p31F, largest};
  for (const Claim& claim : claims) {
    for (const float threshold : thresholds) {
      for (const float x : {threshold, -threshold})
        check_bound(claim, sweep(claim, 1, to_bits(x) - 64, to_bits(x) + 64));
    }
  }
}

TEST_CASE("math: sin and cos keep relative accuracy at their zeros") {
  for (const Claim& claim : claims) {
    if (claim.name != std::string("sin") && claim.name != std::string("cos")) continue;
    Worst worst;
    for (int k = 1; k < 90000; ++k) {
      const auto x = static_cast<float>(k * 1.5707963267948966);
      const double error = claim.error(x, at(claim.function, x));
      if (error > worst.ulps) worst = {.ulps = error, .at = x};
    }
    check_bound(claim, worst);
  }
}

TEST_CASE("math: activations saturate exactly") {
  for (const float x : {18.0F, 45.0F, 89.0F, 1e4F, 1e19F, 1e30F, largest}) {
    CAPTURE(x);
    CHECK(identical(at(math::tanh, x), 1));
    CHECK(identical(at(math::tanh, -x), -1));
    CHECK(identical(at(math::erf, x), 1));
    CHECK(identical(at(math::erf, -x), -1));
    CHECK(identical(at(math::sigmoid, x), 1));
    CHECK(identical(at(math::expm1, -x), -1));
    if (x < 89) continue;
    CHECK(identical(at(math::sigmoid, -x), 0));
    CHECK(identical(at(math::exp, -x), 0));
  }
  CHECK(identical(at(math::tanh, 9.25F), 1));
  CHECK(identical(at(math::erf, 4), 1));
  CHECK(identical(at(math::exp, 0), 1));
  CHECK(identical(at(math::sigmoid, 0), 0.5F));
  CHECK(identical(at(math::log, 1), 0));
}

TEST_CASE("math: exp computes no subnormal, however negative its argument") {
  std::feclearexcept(FE_UNDERFLOW);
  for (int i = 0; i < 4000; ++i) CHECK(at(math::exp, -80 - (0.01F * static_cast<float>(i))) < 1e-34F);
  for (const float x : {-1e4F, -1e9F, -largest}) CHECK(at(math::exp, x) == 0);
  CHECK(std::fetestexcept(FE_UNDERFLOW) == 0);
}

#if !__FINITE_MATH_ONLY__
TEST_CASE("math: zeros, infinities and NaN give what C gives") {
  constexpr float infinity = std::numeric_limits<float>::infinity();
  for (const Claim& claim : claims) {
    for (const float x : {0.0F, -0.0F, infinity, -infinity, from_bits(0x7fc00000), from_bits(0xffc12345)}) {
      INFO(std::string(claim.name), " at ", x);
      if (claim.name == std::string("relu") && x == 0) continue;  // either zero will do
      CHECK(identical(at(claim.function, x), static_cast<float>(claim.reference(x))));
    }
  }
  CHECK(at(math::log1p, -1) == -infinity);
  CHECK(identical(at(math::ceil, -0.25F), -0.0F));
  CHECK(identical(at(math::round, -0.5F), -0.0F));
  CHECK(identical(at(math::trunc, -0.75F), -0.0F));
}
#endif

TEST_CASE("math: pow keeps its bound over the range of results, and exact powers are exact") {
  double worst = 0;
  for (std::uint32_t bits = ieee ? 1 : to_bits(smallest); bits < to_bits(largest); bits += 99'991) {
    for (const float base : {from_bits(bits), from_bits(to_bits(1) - 2000 + (bits % 4001))}) {
      if (base == 1) continue;
      // The results go from 2^-reach to 2^reach.
      const double reach = (ieee ? 160 : 120) * (1 + (bits % 13)) / 13.0;
      Lanes exponents{};
      for (int i = 0; i < lanes; ++i)
        exponents[i] = static_cast<float>(reach * ((2.0 * i / (lanes - 1)) - 1) / std::log2(double{base}));
      const Lanes powers = to_lanes(math::pow(base, math::load<Isa>(exponents.data())));
      for (int i = 0; i < lanes; ++i)
        worst = std::max(worst, ulps(powers[i], std::pow(double{base}, double{exponents[i]})));
    }
  }
  CHECK(worst <= 1.5);

  for (int root = 2; root <= 4096; ++root) {
    const auto x = static_cast<float>(root);
    REQUIRE(to_lanes(math::pow(Pack(x * x), 0.5F))[0] == x);
    for (int n = 1, power = -root; std::abs(power) <= 1 << 18; ++n, power *= -root)
      REQUIRE(to_lanes(math::pow(Pack(-x), n))[0] == static_cast<float>(power));
  }
}

TEST_CASE("math: pow and fmod follow C") {
  std::vector<float> values = {0.3F, 0.5F, 1, 2, 3, 4, 7.25F, 11, -0.5F, -1, -2, -3, -7.25F};
  if (ieee) {
    const float infinity = from_bits(0x7f800000);
    values.insert(values.end(), {0.0F, -0.0F, 1e30F, -1e30F, infinity, -infinity, from_bits(0x7fc00000)});
  }
  for (const float a : values) {
    for (std::size_t first = 0; first < values.size(); ++first) {
      Lanes b{};
      for (int i = 0; i < lanes; ++i) b[i] = values[(first + i) % values.size()];
      const Lanes powers = to_lanes(math::pow(a, math::load<Isa>(b.data())));
      const Lanes rests = to_lanes(math::fmod(a, math::load<Isa>(b.data())));
      INFO(a, " and ", b[0]);
      CHECK(identical(to_lanes(math::pow(Pack(a), b[0]))[0], powers[0]));
      for (int i = 0; i < lanes; ++i) {
        CAPTURE(b[i]);
        CHECK(identical(rests[i], static_cast<float>(std::fmod(double{a}, double{b[i]}))));
        if (!ieee && a < 0 && b[i] != std::floor(b[i])) continue;
        const double exact = std::pow(double{a}, double{b[i]});
        CHECK(ulps(powers[i], exact) <= 1.5);
        if (exact == 0) CHECK(identical(powers[i], static_cast<float>(exact)));
      }
    }
  }
}

}  // namespace sinter::test
