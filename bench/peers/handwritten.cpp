// Some of the models of workloads.py, written in the C++ API, to be timed beside their imported twins.
//
//   bench-handwritten NAME SECONDS     (with no arguments, it lists the names)

#include <iostream>
#include <map>

#include <sinter/io/random.hpp>

#include "../encoder.hpp"
#include "median.hpp"

namespace {

namespace sn = sinter;

template <auto Output, auto... Inputs>
using ModelOf = decltype(sn::model(sn::inputs(Inputs...), sn::output<"y">(Output)));

template <class Model>
double microseconds(double seconds) {
  auto session = sn::load<Model>(sn::random_weights(Model::source_graph(), 1)).session();
  std::vector<sn::Arena> memory;
  std::vector<void*> buffers;
  for (const auto ports :
       {std::span<const sn::Port>(Model::inputs), std::span<const sn::Port>(Model::outputs)})
    for (const sn::Port& port : ports)
      sn::random_tensor(port.type, buffers.size())
          .store(buffers.emplace_back(memory.emplace_back(port.type.bytes()).at(0)));
  return peers::median_microseconds([&] { session.run_buffers(buffers); }, seconds);
}

constexpr auto observation = sn::input<"observation", float, 1, 48>;
constexpr auto action =
    sn::dense<"fc3", 12>(sn::tanh(sn::dense<"fc2", 128>(sn::tanh(sn::dense<"fc1", 128>(observation)))));

constexpr auto samples = sn::input<"samples", float, 128, 1, 1>;
constexpr auto hidden = sn::input<"hidden", float, 1, 1, 32>;
constexpr auto cell = sn::input<"cell", float, 1, 1, 32>;
constexpr auto recurred = sn::lstm<"lstm", 32>(samples, hidden, cell);
using Amplifier = decltype(sn::model(sn::inputs(samples, hidden, cell),
                                     sn::output<"y">(sn::dense<"head", 1>(recurred.sequence)),
                                     sn::output<"h">(recurred.h), sn::output<"c">(recurred.c)));

constexpr auto scores = sn::input<"scores", float, 12, 128, 128>;
constexpr auto mask = sn::input<"mask", float, 128, 128>;
constexpr auto probabilities = sn::softmax(scores * sn::constant<0.125> + mask);

template <sn::Name Prefix, sn::PerAxis<> Size, sn::Window Options>
constexpr auto conv_block(auto x) {
  return sn::relu(sn::batch_norm<Prefix / "norm">(sn::conv2d<Prefix, 64, Size, Options, sn::Bias::off>(x)));
}

constexpr auto spectrum = sn::input<"spectrum", float, 1, 1, 49, 10>;
constexpr auto features =
    sn::repeat<4>(conv_block<"stem", {10, 4}, {.stride = 2, .pad = {5, 1}}>(spectrum), [](auto x, auto i) {
      return conv_block<sn::Name("mix") / i, 1, {}>(
          conv_block<sn::Name("spread") / i, 3, {.pad = 1, .groups = 64}>(x));
    });
constexpr auto keywords = sn::dense<"head", 12>(sn::flatten<1>(sn::global_average_pool(features)));

constexpr auto few_tokens = sn::input<"few_tokens", float, 1, 32, 64>;
constexpr auto tokens = sn::input<"tokens", float, 1, 128, 384>;

}  // namespace

int main(int argc, char** argv) try {
  const std::map<std::string, double (*)(double)> models{
      {"mlp_policy", microseconds<ModelOf<action, observation>>},
      {"lstm_amp", microseconds<Amplifier>},
      {"masked_softmax", microseconds<ModelOf<probabilities, scores, mask>>},
      {"kws_dscnn", microseconds<ModelOf<keywords, spectrum>>},
      {"tiny_transformer", microseconds<ModelOf<bench::encoder<2, 4>(few_tokens), few_tokens>>},
      {"bert_minilm", microseconds<ModelOf<bench::encoder<6>(sn::layer_norm<"norm">(tokens)), tokens>>},
  };
  if (argc == 1) {
    for (const auto& entry : models) std::cout << entry.first << '\n';
    return 0;
  }
  if (argc != 3 || !models.contains(argv[1]))
    throw sn::Error("the arguments are: NAME SECONDS, or none for the names");
  std::cout << "median_us " << models.at(argv[1])(std::stod(argv[2])) << '\n';
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
