// Runs the code of the manual, and holds its quotations and tables to the library. Runs at the top of the
// checkout.

#include <doctest/doctest.h>

#include "dynamic_page.hpp"
#include "models_page.hpp"
#include "readme_page.hpp"
#include "rules_page.hpp"
#include "says.hpp"

namespace sn = sinter;

namespace {

template <class... Rules>
std::vector<std::string> names_of(sn::TypeList<Rules...> /*rules*/) {
  return {Rules::name...};
}

}  // namespace

TEST_CASE("the README's program runs, and models.md shows its kernels") {
  CHECK(readme_page::main() == 0);
  for (const sn::KernelInfo& kernel : sn::kernels_of<readme_page::Digits>()) {
    CAPTURE(kernel.summary());
    CHECK(says("docs/models.md", kernel.summary() + " -> " + to_string(kernel.type)));
  }
}

TEST_CASE("models.md: the policy runs, refuses and is profiled") {
  using models_page::Policy;
  sn::Weights weights;
  weights.add("fc.weight", std::vector<float>(std::size_t{48} * 12, 0.125F), {48, 12});
  weights.add("fc.bias", std::vector<float>(12, -2.5F), {12});
  const std::vector<float> obs(48, 1);
  for (const float value : models_page::act(weights, obs)) CHECK(value == doctest::Approx(std::tanh(0.5)));

  auto session = sn::load<Policy>(weights).session();
  std::array<float, 12> action{};
  CHECK(models_page::try_to_act(session, obs, action).empty());
  const std::string refusal = models_page::try_to_act(session, std::span(obs).first(47), action);
  CHECK(says("docs/models.md", "text\n" + refusal + "\n```"));
  CHECK(models_page::time_kernels(session).find("contract(matmul add tanh)") != std::string::npos);
}

TEST_CASE("models.md: the tower has the weights and the label that it names") {
  using models_page::Tower;
  CHECK_NOTHROW(models_page::test_tower());
  const sn::Weights weights = sn::random_weights(Tower::source_graph(), 1);
  for (const char* name : {"blocks.0.up.weight", "blocks.0.up.bias", "blocks.2.gain"})
    CHECK(weights.find(name) != nullptr);
  CHECK(sn::kernels_of<Tower>().back().label == "head");
}

TEST_CASE("models.md: the filter streams through one buffer") {
  using models_page::Filter;
  const sn::Weights weights = sn::random_weights(Filter::source_graph(), 1);
  const std::vector<sn::Tensor> inputs = sn::random_inputs<Filter>();
  std::array<float, 80> samples{};
  std::array<float, 16> state{};
  std::array<float, 320> history{};
  inputs[0].store(samples.data());
  inputs[1].store(state.data());
  sn::load<Filter>(weights).session().run(samples, state, history, state);
  const sn::Tensor after(Filter::outputs[1].type, state.data());
  CHECK(sn::compare(after, sn::reference_run<Filter>(weights, inputs)[1]).message == "ok");
}

TEST_CASE("dynamic.md: the encoder runs, and refuses in the words of the table") {
  using dynamic_page::Encoder;
  const sn::Weights weights = sn::random_weights(Encoder::source_graph(), 1);
  CHECK(dynamic_page::encode(weights).size() == 6 * 16);

  const auto program = sn::load<Encoder>(weights);
  const auto refuses_as_shown = [&](const sn::Limits& limits, auto ids) {
    try {
      program.session(limits).compute(ids);
      FAIL("it was accepted");
    } catch (const sn::Error& error) {
      const std::string message = std::string(error.what()).substr(std::size("sinter:"));
      CHECK_MESSAGE(says("docs/dynamic.md", "| `" + message + "` |"), message);
    }
  };
  const std::vector<std::int64_t> ids(600);
  refuses_as_shown({}, std::span(ids));
  refuses_as_shown({{"batch", 2}, {"length", 8}}, std::span(ids));
  refuses_as_shown({{"batch", 2}, {"length", 8}}, sn::shaped(std::span(ids).first(9), {1, 9}));
  refuses_as_shown({{"batch", 2}, {"length", 600}}, sn::shaped(ids, {1, 600}));
}

TEST_CASE("dynamic.md: the shortlist, the tally, the effect and the decoder") {
  const auto reference = [](auto model, const std::vector<float>& values, int runs) {
    const sn::Weights none;
    auto session = sn::reference_session<decltype(model)>(none);
    const sn::Tensor input({sn::Element::f32, {std::ssize(values)}}, values.data());
    while (--runs > 0) session.run({input});
    return session.run({input})[0];
  };
  CHECK(reference(dynamic_page::Shortlist{}, {0, 0.7F, 0, 0, 0.9F, 0}, 1).integers ==
        std::vector<std::int64_t>{4, 1});
  CHECK(reference(dynamic_page::Tally{}, {1, 2}, 3).at(0) == 9);
  CHECK(dynamic_page::test_effect().message == "ok");
  CHECK(sn::check_at<dynamic_page::Decoder>({{"new", 3}}).message == "ok");
}

TEST_CASE("rules.md: each model agrees with the reference") {
  CHECK(sn::check<rules_page::Voice>().message == "ok");
  CHECK(sn::check<rules_page::Level>().message == "ok");
  CHECK(sn::check<rules_page::Adapted>().message == "ok");
  CHECK(sn::check<rules_page::AsWritten>().message == "ok");
}

TEST_CASE("rules.md lists every rule, and every reason for not fusing") {
  for (const std::string& name : names_of(sn::DefaultRules{})) {
    CAPTURE(name);
    CHECK(says("docs/rules.md", "| `" + name + "` |"));
  }
  for (int reason = 1; reason <= static_cast<int>(sn::Boundary::device); ++reason) {
    const std::string text = describe(static_cast<sn::Boundary>(reason));
    CAPTURE(text);
    CHECK(says("docs/rules.md", "| " + text + " |"));
  }
}

TEST_CASE("onnx.md quotes the importer's own source") {
  for (const char* line :
       {"inline Results swish(const Call& node) {\n",
        "  return node[0] * map<ops::Sigmoid>({scaled(node[0], node.real(\"alpha\", 1))});\n",
        R"({"Swish", swish, "alpha"},)"}) {
    CAPTURE(line);
    CHECK(says("docs/onnx.md", line));
    CHECK(says("tools/sinter/import/ops/activations.hpp", line));
  }
}
