// bench and explain.

#include <algorithm>
#include <chrono>
#include <iomanip>
#include <iostream>

#include "commands/commands.hpp"
#include "host/text.hpp"
#include "run/loaded_model.hpp"

namespace sinter::tool {

namespace {

/// The first data set that fits, unless --size asks for seeded input.
DataSet input_for(const Path& path, const onnx::Graph& graph, const Generated& model,
                  const std::vector<std::string>& sizes, bool may_guess) {
  for (const Path& folder : sizes.empty() ? data_set_folders(path) : std::vector<Path>()) {
    DataSet data = read_data_set(folder, graph);
    if (accepts(model, data.inputs)) return data;
  }
  return {"seeded", seeded_inputs(model, sizes, may_guess), {}};
}

Sizes sizes_in(const Generated& model, const Arrays& inputs) {
  Sizes sizes;
  raise_maxima(model, inputs, sizes);
  return sizes;
}

/// One model, from its file to its session.
struct Subject {
  Subject(const Path& path, const PinFlags& flags, const std::vector<std::string>& size_flags, bool may_guess,
          const DeviceFlags& device, int threads = 1)
      : target(device.name, device.config),
        source(onnx::read_model(model_file(path))),
        generated(generate(translate(source, parse_pins(flags, source.graph)))),
        data(input_for(path, source.graph, generated, size_flags, may_guess)),
        sizes(sizes_in(generated, data.inputs)),
        compiler(target),
        loaded(compiler.compile(std::vector<const Generated*>{&generated})[0], generated, sizes, target,
               threads) {}

  Target target;
  onnx::Model source;
  Generated generated;
  DataSet data;
  Sizes sizes;
  Compiler compiler;
  LoadedModel loaded;
};

/// Microseconds for each of `runs` calls. A state that grows is put back before each, off the clock.
double time_runs(Subject& subject, long runs) {
  const bool grows = std::ranges::any_of(subject.generated.states, &GeneratedState::changes_shape);
  const long in_a_row = grows ? 1 : runs;
  std::chrono::duration<double, std::micro> spent{};
  for (long done = 0; done < runs; done += in_a_row) {
    if (grows) subject.loaded.restore_state(subject.data.inputs);
    const auto start = std::chrono::steady_clock::now();
    for (long i = 0; i < in_a_row; ++i) subject.loaded.serve(Action::run);
    spent += std::chrono::steady_clock::now() - start;
  }
  return spent.count() / static_cast<double>(runs);
}

struct Timing {
  long runs_in_sample = 1;
  std::vector<double> samples;  ///< In ascending order.
};

/// A sample is enough calls to dwarf the clock's own cost. The first tenth of the time only warms up.
Timing measure(Subject& model, double seconds) {
  constexpr double shortest_sample_us = 20;
  constexpr std::size_t fewest_samples = 5;
  const double budget_us = seconds * 1e6;
  Timing timing;
  for (double spent = 0; spent <= budget_us / 10;) {
    const double sample =
        time_runs(model, timing.runs_in_sample) * static_cast<double>(timing.runs_in_sample);
    if (sample < shortest_sample_us) timing.runs_in_sample *= 2;
    spent += sample;
  }
  for (double spent = 0; spent < budget_us || timing.samples.size() < fewest_samples;)
    spent += timing.samples.emplace_back(time_runs(model, timing.runs_in_sample)) *
             static_cast<double>(timing.runs_in_sample);
  std::ranges::sort(timing.samples);
  return timing;
}

void print_lines(std::string_view text) { std::cout << text << (text.ends_with('\n') ? "" : "\n"); }

}  // namespace

int bench(const BenchOptions& options) {
  Subject subject(options.model, options.pins, options.sizes, false, options.device, options.threads);
  const auto prepare = [&] {
    subject.loaded.restore_state(subject.data.inputs);
    subject.loaded.set_inputs(subject.data.inputs);
  };
  prepare();
  const auto [runs_in_sample, samples] = measure(subject, options.seconds);
  prepare();
  if (options.profile) print_lines(subject.loaded.serve(Action::profile));
  if (!subject.target.is_cpu()) std::cout << "device " << subject.loaded.serve(Action::placement) << '\n';
  std::string input = subject.data.name;
  for (const auto& [symbol, size] : subject.sizes)
    input += " " + printable(symbol) + "=" + std::to_string(size);
  std::cout << std::fixed << std::setprecision(3) << "input " << input << "\nruns "
            << runs_in_sample * std::ssize(samples) << "\nmin_us " << samples.front() << "\np90_us "
            << samples[samples.size() * 9 / 10] << "\nmedian_us " << samples[samples.size() / 2] << '\n';
  return 0;
}

int explain(const ExplainOptions& options) {
  Subject subject(options.model, options.pins, options.sizes, true, options.device);
  print_lines(subject.loaded.serve(options.dot ? Action::explain_dot : Action::explain));
  return 0;
}

}  // namespace sinter::tool
