// Sessions of models with dynamic extents.

#include <sinter/io/eigen.hpp>

#include "runtime/allocations.hpp"
#include "support/sizes.hpp"

namespace {

using namespace support;
using sn::constant;
using sn::dim;
using Floats = std::vector<float>;

constexpr auto x = in<"x", dim<"M">, 8>;
constexpr auto r = in<"r", dim<"R">, 16>;
constexpr auto s = in<"s", dim<"S">, 16>;
using Residual = decltype(sn::model(sn::inputs(x, r), sn::output<"y">(sn::dense<"fc", 16>(x) + r)));

auto residual_session() {
  return sn::load<Residual>(sn::random_weights(Residual::graph(), 1)).session({{"M", 6}, {"R", 6}});
}

TEST_CASE("a fused kernel's shape follows its epilogue's operand") {
  CHECK(kernels<Residual>() == "contract(matmul add add)");
  CHECK(Residual::fired<sn::rules::StretchIntoProducer>() == 2);
  const std::vector<sn::Limits> sizes{{{"M", 4}, {"R", 4}},
                                      {{"M", 4}, {"R", 1}},
                                      {{"M", 1}, {"R", 4}},
                                      {{"M", 4}, {"R", 4}},
                                      {{"M", 0}, {"R", 1}}};
  CHECK(at_sizes(Residual{}, {{"M", 4}, {"R", 4}}, sizes) == "ok");
  CHECK(residual_session().output_shapes(Floats(8), Floats(64))[0] == sn::Shape{4, 16});

  using Unstretched = Residual::Without<sn::rules::StretchIntoProducer>;
  CHECK(kernels<Unstretched>() == "contract(matmul add) map(add)");
  CHECK(at_sizes(Unstretched{}, {{"M", 4}, {"R", 4}}, sizes) == "ok");
}

TEST_CASE("a value that is read elsewhere is not stretched") {
  constexpr auto product = sn::dense<"fc", 16>(x);
  CHECK(kernels<decltype(model_of(sn::inputs(x, r), product + r, product))>() ==
        "contract(matmul add) map(add)");
}

TEST_CASE("operands that are computed after the product keep no stale shape") {
  const auto model = model_of(sn::inputs(x, r, s), (sn::dense<"fc", 16>(x) + sn::relu(r)) * sn::tanh(s));
  CHECK(kernels<decltype(model)>() == "contract(matmul add relu add tanh mul)");
  std::vector<sn::Limits> sizes;
  for (const sn::Extent length : {7, 1, 9, 1}) sizes.push_back({{"M", length}, {"R", length}, {"S", length}});
  for (const sn::Extent length : {5, 1, 9}) sizes.push_back({{"M", 1}, {"R", 1}, {"S", length}});
  CHECK(at_sizes(model, {{"M", 9}, {"R", 9}, {"S", 9}}, sizes) == "ok");
}

TEST_CASE("sizes that do not fit are refused before anything is written, and the session goes on") {
  auto session = residual_session();
  Floats y(64, 7);
  const auto refusal = [&](std::size_t x_size, std::size_t r_size, Floats& out) {
    return session.try_run(Floats(x_size), Floats(r_size), out).message();
  };
  CHECK(refusal(32, 48, y) == "sinter: add near \"r\": M = 4 does not broadcast with R = 3");
  CHECK(refusal(32, 48, y) == "sinter: add near \"r\": M = 4 does not broadcast with R = 3");
  CHECK(refusal(56, 16, y) == "sinter: \"M\" is 7, but must be from 0 to its maximum, 6");
  CHECK(refusal(33, 16, y) == "sinter: input \"x\" is float32[M,8], but the argument has 33 elements");
  CHECK(refusal(24, 16, y) ==
        "sinter: output \"y\" is float32[broadcast(M,R),16], now [3,16], which is 48 elements, but the "
        "argument has 64");
  CHECK(session.try_run(sn::shaped(Floats(32), {8, 4}), Floats(16), y).message() ==
        "sinter: input \"x\" is float32[M,8], but the argument's shape is [8,4]");
  CHECK(y == Floats(64, 7));
  CHECK(refusal(32, 16, y) == "ok");
  CHECK(y != Floats(64, 7));
  Floats nothing;
  CHECK(refusal(0, 16, nothing) == "ok");

  session.reserve({{"M", 7}});
  y.resize(7UL * 16);
  CHECK(refusal(56, 16, y) == "ok");
}

TEST_CASE("a session needs each symbol's maximum") {
  const auto program = sn::load<Residual>(sn::random_weights(Residual::graph(), 1));
  CHECK_THROWS_WITH(program.session({{"M", 4}}),
                    "sinter: a session needs each symbol's maximum, as in session({{\"R\", 64}})");
  CHECK_THROWS_WITH(program.session({{"M", 4}, {"R", 4}, {"batch", 4}}),
                    "sinter: \"batch\" is not among the symbols that take a maximum: \"M\", \"R\"");
  CHECK_THROWS_WITH(program.session({{"M", -1}, {"R", 4}}), "sinter: the maximum of \"M\" is negative");
  CHECK_THROWS_WITH(program.session({{"M", sn::Extent{1} << 60}, {"R", 4}}),
                    doctest::Contains("\"M\" = 1152921504606846976"));
  CHECK(mentions(program.explain(), "float32[broadcast(M,R),16]"));
}

TEST_CASE("a condition of a composition is reported under its name") {
  using M = decltype(sn::model(sn::inputs(x), sn::output<"y">(sn::argmax<0>(sn::relu(x)))));
  CHECK(sn::load<M>().session({{"M", 2}}).try_compute(Floats()).message() ==
        "sinter: argmax near \"x\": M = 0 must be at least 1");
}

TEST_CASE("a strict model refuses weights that it does not use") {
  sn::Weights weights = sn::random_weights(Residual::graph(), 1);
  weights.add("bn.num_batches_tracked", std::vector<std::int64_t>{3}, {1});
  CHECK_NOTHROW(sn::load<sn::Strict<Residual>>(weights));
  weights.add("norm.bias", Floats(16), {16});
  CHECK_NOTHROW(sn::load<Residual>(weights));
  CHECK_THROWS_WITH(sn::load<sn::Strict<Residual>>(weights), doctest::Contains("\"norm.bias\" is not used"));
}

TEST_CASE("symbols get their values from axes, or from sizes where those tell") {
  constexpr auto ids = in<"ids", dim<"batch">, dim<"length">>;
  constexpr auto mask = in<"mask", dim<"batch">, dim<"length">>;
  using M = decltype(sn::model(sn::inputs(ids, mask), sn::output<"y">(sn::sum<1>(ids * mask))));
  auto session = sn::load<M>().session({{"batch", 4}, {"length", 4}});
  const Floats six{1, 2, 3, 4, 5, 6};
  CHECK(mentions(session.try_compute(six, six).message(), "cannot be told from the size of input"));
  CHECK(session.try_compute(sn::shaped(six, {6}), six).message() ==
        "sinter: input \"ids\" is float32[batch,length], but the argument's shape is [6]");
  CHECK_THROWS_AS(session.output<"y">(), sn::Error);
  CHECK(session.try_compute(sn::shaped(six, {2, 3}), sn::shaped(six, {3, 2})).message() ==
        "sinter: \"batch\" is 2, but input \"mask\" has 3");
  CHECK(session.try_compute(sn::shaped(six, {2, 4}), six).cause == sn::Status::Cause::wrong_size);

  const Eigen::MatrixXf by_columns =
      Eigen::Map<const Eigen::Matrix<float, 3, 2, Eigen::RowMajor>>(six.data());
  const long before = allocations();
  session.compute(sn::shaped(six, {2, 3}), six);
  const auto two = session.output<"y">();
  const bool two_right = two.shape == sn::Shape{2} && two.elements[0] == 14 && two.elements[1] == 77;
  session.compute(sn::arg<"mask">(six), sn::arg<"ids">(by_columns));
  CHECK(allocations() == before);
  CHECK(two_right);
  CHECK(std::ranges::equal(session.output<"y">().elements, Floats{5, 25, 61}));
}

TEST_CASE("a reshape and a slice follow a tensor's values") {
  constexpr auto data = in<"data", 12>;
  constexpr auto target = sn::input<"target", std::int64_t, 2>;
  constexpr auto rows = sn::extent_from<"rows", 12>(sn::at<0, 0>(target));
  constexpr auto columns = sn::extent_from<"columns", 12>(sn::abs(sn::at<0, 1>(target)));
  constexpr auto table = sn::reshape(data, rows, columns);
  using M = decltype(sn::model(sn::inputs(data, target), sn::output<"sums">(sn::sum<1>(table)),
                               sn::output<"tail">(sn::slice<0>(data, rows + columns))));
  auto session = sn::load<M>().session();
  const Floats counting{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11};
  using Target = std::array<std::int64_t, 2>;
  session.compute(counting, Target{2, 6});
  CHECK(std::ranges::equal(session.output<"sums">().elements, Floats{15, 51}));
  CHECK(std::ranges::equal(session.output<"tail">().elements, Floats{8, 9, 10, 11}));
  CHECK(session.output_shapes(counting, Target{3, -4})[0] == sn::Shape{3});

  Floats sums(3, -1);
  Floats rest(5, -1);
  CHECK(mentions(session.try_run(counting, Target{5, 5}, sums, rest).message(),
                 "12 must equal rows*columns = 25"));
  CHECK(mentions(session.try_run(counting, Target{13, 1}, sums, rest).message(), "\"rows\" is 13"));
  CHECK(session.try_run(counting, Target{2, 6}, sums, rest).cause == sn::Status::Cause::wrong_size);
  CHECK(sums == Floats(3, -1));
  session.run(counting, Target{3, 4}, sums, rest);
  CHECK(sums == Floats{6, 22, 38});
  CHECK(rest == Floats{7, 8, 9, 10, 11});
}

TEST_CASE("an index is checked against the present extent, not the maximum") {
  constexpr auto at = sn::input<"at", std::int32_t, 1>;
  using M = decltype(sn::model(sn::inputs(x, at), sn::output<"y">(sn::gather<0>(x, at))));
  auto session = sn::load<M>().session({{"M", 9}});
  CHECK(session.try_compute(Floats(24), std::array{2}).message() == "ok");
  CHECK(session.try_compute(Floats(16), std::array{2}).cause == sn::Status::Cause::index_out_of_range);
}

}  // namespace
