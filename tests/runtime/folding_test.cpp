#include <filesystem>
#include <fstream>

#include <unistd.h>

#include <sinter/io/safetensors.hpp>
#include <sinter/io/to_safetensors.hpp>

#include "support/checks.hpp"

namespace {

using support::param;

// Large enough for its pages to be given back, and read both by the evaluator and in float32.
constexpr auto wide = param<"wide", 3, 400'000>;
constexpr auto w = param<"w", 6, 4>;
constexpr auto factor = sn::sqrt(sn::abs(param<"s", 4>));
constexpr auto x = support::in<"x", 1>;
using Folded = decltype(support::model_of(
    sn::inputs(x), x, w, sn::reshape<3, 8>(sn::transpose(w)), sn::concat<0>(factor* w, sn::flip<0>(w)),
    w* w* factor, sn::slice<1, -7, sn::to_end, 2>(wide), sn::exp(sn::slice<1, 200'000, 200'002>(wide)),
    param<"kept", 40'000>));

/// Whether each constant output is the reference's, rounded once.
bool agrees(const sn::Program<Folded>& program, const sn::Weights& weights) {
  auto session = program.session();
  const std::vector<sn::Tensor> inputs = sn::random_inputs<Folded>();
  std::vector<sn::Tensor> expected = sn::reference_run<Folded>(weights, inputs);
  const std::vector<sn::Tensor> actual = sn::run_tensors(session, inputs);
  for (std::size_t i = 0; i < actual.size(); ++i) {
    for (double& value : expected[i].reals) value = static_cast<float>(value);
    if (actual[i].reals != expected[i].reals) return false;
  }
  return true;
}

}  // namespace

TEST_CASE("load folds to the reference's bits, and frees only weights that nobody else holds") {
  const sn::Weights weights = sn::random_weights(Folded::source_graph(), 1);
  const auto path = std::filesystem::temp_directory_path() / ("sinter-folding-" + std::to_string(getpid()));
  const std::vector<std::byte> bytes = sn::to_safetensors(weights);
  std::ofstream(path, std::ios::binary).write(reinterpret_cast<const char*>(bytes.data()), std::ssize(bytes));

  CHECK(agrees(sn::load<Folded>(sn::safetensors(path)), weights));
  sn::Weights named = sn::safetensors(path);
  std::filesystem::remove(path);
  CHECK(agrees(sn::load<Folded>(named), weights));
  CHECK(sn::to_safetensors(named) == bytes);

  const sn::Weights::Array kept = *named.find("kept");
  CHECK(agrees(sn::load<Folded>(std::move(named)), weights));
  CHECK(std::ranges::equal(kept.bytes, weights.find("kept")->bytes));
}
