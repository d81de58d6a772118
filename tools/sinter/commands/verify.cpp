// Runs the pieces of a split one after another, and compares the result with the whole model's.

#include <algorithm>
#include <iostream>

#include <sinter/runtime/compare.hpp>

#include "commands/commands.hpp"
#include "host/text.hpp"
#include "import/structure.hpp"
#include "run/loaded_model.hpp"
#include "split/listing.hpp"

namespace sinter::tool {

namespace {

class Evaluator {
 public:
  /// By the reference evaluator if the importer can fold every op, and else compiled.
  Arrays run(const onnx::Model& model, const Arrays& values) {
    Arrays inputs;
    for (const onnx::ValueInfo& input : model.graph.inputs) {
      const auto found = values.find(input.name);
      require(found != values.end(), "nothing before it gives its input " + quote(input.name));
      require(onnx::element_for(input.data_type) == found->second.type.element,
              "its input " + quote(input.name) + " is declared " + onnx::name_of(input.data_type) +
                  " but is " + to_string(found->second.type));
      inputs.insert(*found);
    }
    try {
      const Translation folded = translate(model, {{}, inputs, {}, {}, {}}, Budget::for_evaluation());
      Arrays outputs;
      for (const auto& [name, term] : folded.outputs) outputs[name] = to_array(term.value());
      return outputs;
    } catch (const NotFolded&) {
      return run_compiled(model, inputs);
    }
  }

 private:
  Arrays run_compiled(const onnx::Model& model, const Arrays& inputs) {
    Pins pins;
    for (const auto& [name, array] : inputs) pins.shapes[name] = dimensions_of(array.type.shape);
    std::vector<std::string> forced;
    const Generated generated = generate_for(model, inputs, pins, forced);
    Compiler& compiler = compiler_ ? *compiler_ : compiler_.emplace(cpu_);
    LoadedModel loaded(compiler.compile(std::vector{&generated})[0], generated, {}, cpu_);
    loaded.set_inputs(inputs);
    loaded.spoil_outputs();
    loaded.serve(Action::run);
    const std::vector<Tensor> results = loaded.outputs();
    Arrays outputs;
    for (std::size_t i = 0; i < results.size(); ++i)
      outputs[generated.outputs[i].onnx_name] = to_array(results[i]);
    return outputs;
  }

  Target cpu_;
  std::optional<Compiler> compiler_;
};

/// The data sets that fit the pins, unless --size asks for seeded input.
std::vector<DataSet> trials_for(const onnx::Model& model, const VerifyOptions& options) {
  const Pins pins = parse_pins(options.pins, model.graph);
  std::vector<DataSet> trials;
  for (const Path& folder : options.sizes.empty() ? data_set_folders(options.model) : std::vector<Path>()) {
    DataSet data = read_data_set(folder, model.graph);
    if (first_misfit(pins, data.inputs) == nullptr) trials.push_back(std::move(data));
  }
  if (trials.empty()) {
    Arrays inputs = seeded_inputs(generate(translate(model, pins)), options.sizes, true);
    inputs.insert(pins.values.begin(), pins.values.end());
    trials.push_back({"seeded input", inputs, {}});
  }
  return trials;
}

void run_piece(const Path& folder, const ListedPiece& piece, Evaluator& evaluator, Arrays& values,
               Arrays& results) {
  const onnx::Model model = onnx::read_model(folder / (piece.name + ".onnx"));
  std::vector<std::string> inputs;
  inputs.reserve(model.graph.inputs.size());
  for (const onnx::ValueInfo& input : model.graph.inputs) inputs.push_back(input.name);
  require(std::ranges::is_permutation(inputs, piece.inputs) &&
              std::ranges::is_permutation(output_names(model.graph), piece.outputs),
          std::string("its inputs and outputs are not those in ") + listing_file);
  for (const auto& [name, array] : evaluator.run(model, values)) results[name] = values[name] = array;
}

Tensor tensor_of(const Array& array) { return {array.type, array.data()}; }

}  // namespace

int verify(const VerifyOptions& options) {
  const Path folder = options.folder;
  const std::vector<ListedPiece> pieces = parse_listing(read_file(folder / listing_file));
  const onnx::Model model = onnx::read_model(model_file(options.model));
  Evaluator evaluator;
  std::vector<DataSet> trials;
  try {
    trials = trials_for(model, options);
    for (DataSet& trial : trials) trial.outputs = evaluator.run(model, trial.inputs);
  } catch (const Error& error) {
    throw Error(std::string("the pieces cannot be verified, since the whole model does not run: ") +
                error.what());
  }
  const auto fail = [&](const DataSet& trial, const std::string& cause) {
    std::cout << "FAILED  " << printable(options.folder) << ": " << trial.name << ": " << cause << '\n';
    return 1;
  };
  for (const DataSet& trial : trials) {
    Arrays values = trial.inputs;
    Arrays results;
    for (const ListedPiece& piece : pieces) {
      try {
        run_piece(folder, piece, evaluator, values, results);
      } catch (const Error& error) {
        return fail(trial, piece.name + ".onnx: " + error.what());
      }
    }
    for (const auto& [name, expected] : trial.outputs) {
      if (!results.contains(name)) return fail(trial, "no piece gives the output " + quote(name));
      const CheckReport report =
          compare(tensor_of(results.at(name)), tensor_of(expected), {options.relative, options.of_largest});
      if (!report) return fail(trial, "output " + quote(name) + " " + report.message);
    }
  }
  std::cout << "ok      " << printable(options.folder) << ": the whole model agrees with "
            << counted(pieces.size(), "piece") << " on "
            << (trials.size() == 1 ? trials[0].name : counted(trials.size(), "data set")) << '\n';
  return 0;
}

}  // namespace sinter::tool
