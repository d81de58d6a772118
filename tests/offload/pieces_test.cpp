// Where kernels go, and what is said about it.

#include <regex>

#include <sinter/runtime/profile.hpp>

#include "offload/support.hpp"

namespace {

using namespace support;
using Sizes = std::vector<sn::Extent>;
using Texts = std::vector<std::string>;

/// The first group of each match.
std::string all_matches(const std::string& text, const char* pattern) {
  const std::regex wanted(pattern);
  std::string found;
  for (std::sregex_iterator match(text.begin(), text.end(), wanted); match != std::sregex_iterator(); ++match)
    found.append(found.empty() ? "" : " ").append((*match)[1]);
  return found;
}

auto sandwich(const sn::PartitionConfig& config, const LazyDevice& device = {}) {
  return sn::load<Sandwich>(weights_for<Sandwich>(), device, config);
}

constexpr auto counts = sn::input<"counts", std::int32_t, 4>;
using Mixed =
    decltype(model_of(sn::inputs(sandwich_input, counts), -sandwich_input, sn::cast<float>(counts)));
static_assert(sn::PlannedKernel<sn::Plan<Mixed::Source>, 0>::is_float32() !=
              sn::PlannedKernel<sn::Plan<Mixed::Source>, 1>::is_float32());

TEST_CASE("G6: a host op between two products gives three fragments, prepared and uploaded once") {
  CHECK(kernels<Sandwich>() == "contract(matmul host_only) contract(matmul)");
  const LazyDevice device;
  const auto program = sandwich(everything, device);
  CHECK(listed(program.kernels()) == "contract(matmul) map(host_only) contract(matmul)");
  CHECK(program.kernels()[1].unfused.at(0).reason == sn::Boundary::device);
  const std::vector<sn::Piece> pieces = program.pieces();
  REQUIRE(devices(pieces) == "lazy cpu lazy");
  for (std::size_t i = 0; i < pieces.size(); ++i) {
    CHECK(pieces[i].order == i);
    CHECK(pieces[i].is_fragment);
    REQUIRE(pieces[i].inputs.size() == 1);
    REQUIRE(pieces[i].outputs.size() == 1);
    CHECK(pieces[i].inputs[0].name == (i == 0 ? "x" : pieces[i - 1].outputs[0].name));
  }
  CHECK(pieces[0].outputs[0].name == "first");
  CHECK(pieces[2].outputs[0].name == "y");
  CHECK(pieces[2].weight_bytes == 8 * 32 * 4);
  CHECK(device.log->uploads == Sizes{(16 * 8 * 4) + (8 * 32 * 4)});

  auto session = program.session();
  sn::ReferenceSession reference = sn::reference_session<Sandwich>(weights_for<Sandwich>());
  for (int run = 0; run < 100; ++run) {
    device.log->turn_page();
    REQUIRE(next_run<Sandwich>(session, reference) == "ok");
    REQUIRE(device.log->uploads == Sizes{256, 128});
    REQUIRE(device.log->downloads == Sizes{128, 512});
    REQUIRE(device.log->waits == 2);
  }
  CHECK(device.log->prepared == 2);
  CHECK(device.log->complaints == "");
}

TEST_CASE_TEMPLATE("G6, G7: a chain is one piece and no fragment, whatever its length", Length,
                   sn::Indices<1>, sn::Indices<19>, sn::Indices<20>, sn::Indices<21>) {
  constexpr int length = []<int N>(sn::Indices<N>) { return N; }(Length{});
  constexpr auto x = in<"x", 4, 16>;
  using M = decltype(model_of(sn::inputs(x), sn::repeat<length>(x, [](auto h, auto /*i*/) {
                                return sn::matmul(h, param<"w", 16, 16>);
                              })));
  const LazyDevice device;
  const auto program = sn::load<sn::DeviceOnly<M>>(weights_for<M>(), device);
  REQUIRE(devices(program.pieces()) == "lazy");
  CHECK_FALSE(program.pieces()[0].is_fragment);
  device.log->turn_page();
  CHECK(first_run<M>(program) == "ok");
  CHECK(first_run<M>(program) == "ok");
  CHECK(device.log->prepared == length);
  CHECK(device.log->uploads == Sizes{256, 256});
  CHECK(device.log->waits == 2);
}

TEST_CASE("G7, O5: a host tensor that two pieces read is uploaded once, and a device's value stays there") {
  constexpr auto x = in<"x", 4, 16>;
  constexpr auto a = sn::label<"a">(sn::matmul(x, param<"first", 16, 8>));
  constexpr auto b = sn::label<"b">(sn::apply<HostOnly{}>(a));
  using M = decltype(sn::model(sn::inputs(x), sn::output<"c">(sn::matmul(sn::transpose(x), a + b))));
  const LazyDevice device;
  const auto program = sn::load<M>(weights_for<M>(), device, everything);
  CHECK(devices(program.pieces()) == "lazy cpu lazy");
  Texts copies;
  for (const sn::Copy& copy : program.copies())
    copies.push_back(copy.value.name + (copy.to == sn::Side::device ? " up " : " down ") +
                     std::to_string(copy.bytes));
  CHECK(copies == Texts{"x up 256", "a down 128", "b up 128", "c down 512"});
  device.log->turn_page();
  CHECK(first_run<M>(program) == "ok");
  CHECK(device.log->uploads == Sizes{256, 128});
}

TEST_CASE("costs come from the trait, from rates or from a table, and transfers count") {
  CHECK(devices(sandwich({}).kernels()) == "lazy cpu lazy");
  CHECK(devices(sandwich({.device_rates = sn::Rates{0.001, 0.001}}).kernels()) == "cpu cpu cpu");
  CHECK(devices(sandwich({.link = sn::Link{.launch_us = 1}}).kernels()) == "cpu cpu cpu");
  CHECK(devices(sandwich({.cpu_rates = sn::Rates{0.001, 1}, .link = sn::Link{.launch_us = 1}}).kernels()) ==
        "lazy cpu lazy");
  // The first product moves 384 bytes, and the second 640.
  const auto priced =
      sandwich({.op_costs = {{"MatMul", {.cpu = 501, .device = 1}}}, .link = sn::Link{.us_per_byte = 1}});
  CHECK(devices(priced.kernels()) == "lazy cpu cpu");
  CHECK(first_run<Sandwich>(priced) == "ok");
}

TEST_CASE("a config's list of ops and its limits hold, and the reason is given") {
  const auto unlisted = sandwich({.everything = true, .device_ops = {{"Conv"}}, .cpu_ops = {{"Relu"}}});
  CHECK(devices(unlisted.kernels()) == "cpu cpu cpu");
  CHECK(unlisted.kernels()[0].reason == "matmul is in neither of the config's lists of ops");
  CHECK(first_run<Sandwich>(unlisted) == "ok");
  const auto light = sandwich({.everything = true, .limits = {.weight_bytes = 512}});
  CHECK(devices(light.kernels()) == "lazy cpu cpu");
  CHECK(light.kernels()[2].reason == describe(sn::PlacementReason::weights_too_large));
  CHECK(devices(sandwich({.limits = {.device_pieces = 1}}).kernels()) == "cpu cpu lazy");
}

TEST_CASE("a misspelt op is reported, and a copy alone does not go to a device that has a list of ops") {
  constexpr auto x = sn::input<"x", float, 4, 6>;
  using Turned = decltype(sn::model(sn::inputs(x), sn::output<"y">(sn::transpose(x))));
  const auto program = sn::load<Turned>(sn::Weights(), support::LazyDevice(),
                                        {.everything = true, .device_ops = {{"Conv2d", "Relu"}}});
  CHECK(devices(program.kernels()) == "cpu");
  CHECK(program.explain().find("\nthe op \"Conv2d\" is unknown; check its spelling\npiece") !=
        std::string::npos);
}

TEST_CASE("V7: one op is pinned, and the rest is placed by its costs") {
  for (const char* name : {"first", "a", "a.weight", "#0"}) {
    CAPTURE(name);
    const auto program = sandwich({.pins = {{name, sn::Side::cpu}}});
    CHECK(devices(program.kernels()) == "cpu cpu lazy");
    CHECK(first_run<Sandwich>(program) == "ok");
  }
  CHECK(devices(sandwich({.pins = {{"y", sn::Side::device}}, .link = sn::Link{1000}}).kernels()) ==
        "cpu cpu lazy");
  CHECK(devices(sandwich({.pins = {{"MatMul", sn::Side::cpu}}}).kernels()) == "cpu cpu cpu");
  CHECK_THROWS_WITH(
      sandwich({.cpu_fallback = true, .pins = {{"host_only", sn::Side::device}}}),
      "sinter: the pin of \"host_only\" to lazy cannot be kept: lazy does not support map(host_only)");
  CHECK_THROWS_WITH(sandwich({.pins = {{"frist", sn::Side::cpu}}}),
                    doctest::Contains("\"frist\" matches no kernel"));
  CHECK_THROWS_WITH(sandwich({.pins = {{"a", sn::Side::cpu}, {"first", sn::Side::device}}}),
                    doctest::Contains("\"first\" conflicts with that of \"a\""));
}

TEST_CASE("V8: the text, the graph, the profile and the device's own log agree") {
  for (const auto& [config, expected, launched] :
       {std::tuple{everything, "lazy cpu lazy", 2}, {{.pins = {{"a", sn::Side::cpu}}}, "cpu cpu lazy", 1}}) {
    const LazyDevice device;
    const auto program = sandwich(config, device);
    CHECK(all_matches(program.explain(), R"(\]  .*on (\w+): \w)") == expected);
    CHECK(all_matches(program.explain_dot(), R"(\\non (\w+): \w)") == expected);

    Floats x(64);
    Floats y(128);
    auto session = program.session();
    device.log->turn_page();
    const std::string profile = sn::profile(session, std::array<void*, 2>{x.data(), y.data()}, 1);
    CHECK(all_matches(profile, R"(  on (\w+))") == expected);
    CHECK(device.log->launches == Texts(static_cast<std::size_t>(launched), "matmul"));

    const char* const bytes = launched == 2 ? "256 128 128 512" : "128 512";
    CHECK(all_matches(program.explain(), R"(copy .*: (\d+) bytes)") == bytes);
    CHECK(all_matches(profile, R"(copy .*: (\d+) bytes)") == bytes);
    // The graph lists the ports' edges first.
    CHECK(all_matches(program.explain_dot(), R"(copy of (\d+) bytes)") ==
          (launched == 2 ? "512 256 128 128" : "512 128"));
  }
}

TEST_CASE("a device that fails at load gives an error, or the CPU where that is allowed") {
  for (const char* step : {"open", "build", "allocate", "wait"}) {
    CAPTURE(step);
    const LazyDevice device;
    device.log->fails_in = step;
    const std::string error = std::string("sinter: lazy: ") + step + " went wrong";
    CHECK_THROWS_WITH(sandwich(everything, device), error.c_str());
    const auto program = sandwich({.everything = true, .cpu_fallback = true}, device);
    CHECK(program.fallback() == error);
    CHECK(program.session().fallback() == error);
    CHECK(mentions(program.explain(), ("fell back to the CPU: " + error).c_str()));
    CHECK(devices(program.pieces()) == "cpu");
    CHECK(first_run<Sandwich>(program) == "ok");
  }
  CHECK_THROWS_WITH(sn::load<Sandwich>({}, LazyDevice{}, {.cpu_fallback = true}),
                    doctest::Contains("no weights were given"));
}

TEST_CASE("so does a session for which the device has no room") {
  const LazyDevice device;
  const auto strict = sandwich(everything, device);
  const auto lenient = sandwich({.everything = true, .cpu_fallback = true}, device);
  CHECK(lenient.session().fallback() == "");
  device.log->fails_in = "allocate";
  CHECK_THROWS_WITH(strict.session(), "sinter: lazy: allocate went wrong");
  CHECK(lenient.session().fallback() == "sinter: lazy: allocate went wrong");
  device.log->turn_page();
  CHECK(first_run<Sandwich>(lenient) == "ok");
  CHECK(device.log->launches.empty());
}

TEST_CASE("a device that fails in a run leaves the outputs untouched") {
  constexpr auto x = in<"x", 4, 16>;
  constexpr auto early = sn::apply<HostOnly{}>(x);
  using M = decltype(model_of(sn::inputs(x), early, sn::matmul(early, param<"w", 16, 8>)));
  const LazyDevice device;
  auto session = sn::load<M>(weights_for<M>(), device, everything).session();
  for (const char* step : {"launch", "wait"}) {
    device.log->fails_in = step;
    Floats first(64, 7);
    Floats second(32, 7);
    const sn::Status status = session.try_run(Floats(64, 1), first, second);
    CHECK(status.cause == sn::Status::Cause::device_failed);
    CHECK(status.message() == std::string("sinter: lazy: ") + step + " went wrong");
    CHECK(first == Floats(64, 7));
    CHECK(second == Floats(32, 7));
  }
  device.log->fails_in = "";
  sn::ReferenceSession reference = sn::reference_session<M>(weights_for<M>());
  CHECK(next_run<M>(session, reference) == "ok");
}

}  // namespace
