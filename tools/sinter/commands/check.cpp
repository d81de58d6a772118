#include <algorithm>
#include <cmath>
#include <iostream>
#include <list>

#include <sinter/runtime/check.hpp>

#include "commands/commands.hpp"
#include "host/process.hpp"
#include "host/text.hpp"
#include "run/loaded_model.hpp"

namespace sinter::tool {

namespace {

/// Consecutive data sets that one compiled model serves. With none, it is checked against the reference.
struct Variant {
  Pins pins;
  Generated generated;
  std::vector<DataSet> data_sets;
  std::vector<std::string> forced{};  ///< Inputs whose shapes could not stay dynamic.
  Arrays seeded{};
  Sizes maxima{};
};

struct Subject {
  std::string label;
  std::vector<Variant> variants;
  std::string error;
};

Variant variant_for(const onnx::Model& model, Pins pins, const DataSet& data) {
  if (const std::string* name = first_misfit(pins, data.inputs))
    throw Error(data.name + ": input " + quote(*name) + ", a " + to_string(data.inputs.at(*name).type) +
                ", is not what --shape or --const fixes it to");
  Variant variant{std::move(pins), {}, {}};
  variant.generated = generate_for(model, data.inputs, variant.pins, variant.forced);
  return variant;
}

/// When the data cannot be read because of its type, the importer's full list of problems says more.
void refuse_unsupported_types(const onnx::Model& model, const Pins& pins) {
  const auto unsupported = [](const onnx::ValueInfo& port) { return !onnx::element_for(port.data_type); };
  if (std::ranges::any_of(model.graph.inputs, unsupported) ||
      std::ranges::any_of(model.graph.outputs, unsupported))
    translate(model, pins);
}

std::vector<Variant> variants_of(const Path& path, const CheckOptions& options) {
  const onnx::Model model = onnx::read_model(model_file(path));
  const Pins pins = parse_pins(options.pins, model.graph);
  std::vector<Variant> variants;
  for (const Path& folder : data_set_folders(path)) {
    DataSet data;
    try {
      data = read_data_set(folder, model.graph);
    } catch (const Error&) {
      refuse_unsupported_types(model, pins);
      throw;
    }
    if (variants.empty() || first_misfit(variants.back().pins, data.inputs) != nullptr)
      variants.push_back(variant_for(model, pins, data));
    try {
      raise_maxima(variants.back().generated, data.inputs, variants.back().maxima);
    } catch (const Error& error) {
      throw Error(data.name + ": " + error.what());
    }
    variants.back().data_sets.push_back(std::move(data));
  }
  if (variants.empty()) {
    Variant& only = variants.emplace_back(Variant{pins, generate(translate(model, pins)), {}});
    only.seeded = seeded_inputs(only.generated, options.sizes, true);
    raise_maxima(only.generated, only.seeded, only.maxima);
  }
  return variants;
}

/// The largest difference between finite elements, over the largest expected one.
double relative_error(const Tensor& actual, const Tensor& expected) {
  double error = 0;
  double largest = 0;
  for (std::size_t i = 0; i < expected.reals.size(); ++i) {
    if (!std::isfinite(expected.reals[i])) continue;
    error = std::max(error, std::abs(actual.reals[i] - expected.reals[i]));
    largest = std::max(largest, std::abs(expected.reals[i]));
  }
  return largest == 0 ? error : error / largest;
}

struct Agreement {
  double error = 0;         ///< The largest relative_error.
  std::size_t carried = 0;  ///< Runs that began from the state that the one before left in the session.
  std::vector<std::string> placements;  ///< Each different one, if there is a device.
};

class Checker {
 public:
  Checker(const Variant& variant, const Compiled& compiled, const CheckOptions& options, const Target& target)
      : variant_(&variant),
        model_(&variant.generated),
        options_(&options),
        loaded_(compiled, *model_, variant.maxima, target, options.threads) {}

  /// Throws at the first disagreement.
  void run(Agreement& agreement) {
    const std::string placement = loaded_.serve(Action::placement);
    if (!placement.empty() && std::ranges::count(agreement.placements, placement) == 0)
      agreement.placements.push_back(placement);
    if (variant_->data_sets.empty()) {
      loaded_.restore_state(variant_->seeded);
      loaded_.set_inputs(variant_->seeded);
      loaded_.serve(Action::reference);
      run_against("seeded input", loaded_.outputs(), agreement);
    }
    const DataSet* previous = nullptr;
    for (const DataSet& data : variant_->data_sets) {
      const bool carries = previous != nullptr && !model_->states.empty() && continues(*previous, data);
      try {
        if (!carries) loaded_.restore_state(data.inputs);
        loaded_.set_inputs(data.inputs);
      } catch (const Error& error) {
        throw Error(data.name + ": " + error.what());
      }
      std::vector<Tensor> expected;
      const auto expect = [&](const Array& array) { expected.emplace_back(array.type, array.data()); };
      for (const GeneratedPort& port : model_->outputs) expect(data.outputs.at(port.onnx_name));
      for (const GeneratedState& state : model_->states) expect(data.outputs.at(state.next_name));
      run_against(data.name, expected, agreement);
      agreement.carried += carries ? 1 : 0;
      previous = &data;
    }
  }

 private:
  /// Whether a data set's states are what the one before it ended with.
  bool continues(const DataSet& previous, const DataSet& data) const {
    return std::ranges::all_of(model_->states, [&](const GeneratedState& state) {
      return same(data.inputs.at(state.onnx_name), previous.outputs.at(state.next_name));
    });
  }

  /// `expected` has the outputs, and then possibly the states.
  void run_against(const std::string& source, const std::vector<Tensor>& expected, Agreement& agreement) {
    loaded_.spoil_outputs();
    loaded_.serve(Action::run);
    std::vector<Tensor> actual = loaded_.outputs();
    std::ranges::move(loaded_.states(), std::back_inserter(actual));
    for (std::size_t i = 0; i < expected.size(); ++i) {
      const CheckReport report = compare(actual[i], expected[i], {options_->relative, options_->of_largest});
      if (report) {
        agreement.error = std::max(agreement.error, relative_error(actual[i], expected[i]));
        continue;
      }
      const std::size_t outputs = model_->outputs.size();
      const std::string& name =
          i < outputs ? model_->outputs[i].onnx_name : model_->states[i - outputs].next_name;
      throw Error(source + ": output " + quote(name) + " " + report.message + "\n  " + culprit());
    }
  }

  std::string culprit() {
    std::cerr << "looking for the first kernel that departs from the reference evaluator ...\n";
    try {
      const std::string found =
          loaded_.serve(Action::first_departure, options_->relative, options_->of_largest);
      if (!found.empty()) return found;
    } catch (const Error& error) {
      return std::string("the reference evaluator cannot say which kernel is at fault: ") + error.what();
    }
    return model_->states.empty() ? "every kernel agrees with the reference evaluator, so the expected data "
                                    "or the import is at fault"
                                  : "every kernel agrees with the reference evaluator from the initial state";
  }

  const Variant* variant_;
  const Generated* model_;
  const CheckOptions* options_;
  LoadedModel loaded_;
};

std::string what_agreed(const Subject& subject, const Agreement& agreement) {
  std::size_t data_sets = 0;
  for (const Variant& variant : subject.variants) data_sets += variant.data_sets.size();
  std::string text =
      data_sets == 0 ? "the reference evaluator on seeded input" : counted(data_sets, "data set");
  if (subject.variants.size() > 1)
    text += ", compiled for " + counted(subject.variants.size(), "set") + " of shapes";
  const Variant& first = subject.variants[0];
  if (!first.generated.symbols.empty())
    text += ", with " + counted(first.generated.symbols.size(), "dynamic dimension");
  if (agreement.carried > 0) text += ", carrying the state over " + counted(agreement.carried, "time");
  std::vector<std::string> pinned;
  pinned.reserve(first.forced.size() + first.pins.values.size());
  for (const std::string& name : first.forced) pinned.push_back("the shape of " + quote(name));
  pinned.reserve(subject.variants[0].pins.values.size());
  for (const auto& [name, value] : first.pins.values) pinned.push_back(quote(name));
  return pinned.empty() ? text : text + ", with " + join(pinned) + " fixed";
}

void report_failure(const Subject& subject, const std::string& cause) {
  std::cout << "FAILED  " << subject.label << ": " << cause << '\n';
}

bool passes(const Subject& subject, std::span<const Compiled> compiled, const CheckOptions& options,
            const Target& target) {
  if (!subject.error.empty()) {
    report_failure(subject, subject.error);
    return false;
  }
  const int status = run_isolated([&] {
    try {
      Agreement agreement;
      for (std::size_t i = 0; i < compiled.size(); ++i)
        Checker(subject.variants[i], compiled[i], options, target).run(agreement);
      std::cout.precision(2);
      std::cout << "ok      " << subject.label << ": agrees with " << what_agreed(subject, agreement)
                << " (error " << agreement.error << ")";
      for (const std::string& placement : agreement.placements) std::cout << "; " << placement;
      std::cout << '\n';
      return 0;
    } catch (const std::exception& error) {
      report_failure(subject, error.what());
      return 1;
    }
  });
  if (status > 1) report_failure(subject, "the compiled model crashed with status " + std::to_string(status));
  return status == 0;
}

}  // namespace

int check_models(const CheckOptions& options) {
  const Target target(options.device.name, options.device.config);
  std::list<Subject> subjects;
  std::vector<const Generated*> models;
  for (const std::string& path : options.models) {
    Subject& subject = subjects.emplace_back(Subject{printable(path), {}, ""});
    try {
      subject.variants = variants_of(path, options);
    } catch (const std::exception& error) {
      subject.error = error.what();
    }
    for (const Variant& variant : subject.variants) models.push_back(&variant.generated);
  }

  std::optional<Compiler> compiler;
  const std::vector<Compiled> compiled =
      models.empty() ? std::vector<Compiled>() : compiler.emplace(target).compile(models);
  std::span<const Compiled> rest = compiled;
  std::size_t passed = 0;
  for (const Subject& subject : subjects) {
    if (passes(subject, rest.first(subject.variants.size()), options, target)) ++passed;
    rest = rest.subspan(subject.variants.size());
  }
  if (subjects.size() > 1) std::cout << passed << " of " << subjects.size() << " models agree\n";
  return passed == subjects.size() ? 0 : 1;
}

}  // namespace sinter::tool
