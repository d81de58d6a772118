// driver FOLDER NAME: runs the model NAME, which is linked in, on the data sets in FOLDER. Its outputs and
// states must agree with the reference evaluator's and with ONNX Runtime's, and be the same on three workers.

#include <deque>
#include <iostream>

#include <sinter/io/safetensors.hpp>

#include "random/subject.hpp"
#include "support/guarded_buffer.hpp"

namespace trial {

std::vector<Subject>& subjects() {
  static std::vector<Subject> all;
  return all;
}

// The linker takes these optimised copies of the slowest references, where the models' own are not.
extern const sn::OpInfo* const optimised[];
const sn::OpInfo* const optimised[]{&sn::op_info<sn::ops::Conv>, &sn::op_info<sn::ops::MaxPool>,
                                    &sn::op_info<sn::ops::SumPool>, &sn::op_info<sn::ops::MatMul>};

namespace {

using Tensors = std::vector<sn::Tensor>;

constexpr sn::Tolerance tolerance{.relative = 1e-4, .of_largest = 1e-4};

/// Cuts every kernel that can be cut, and runs the last worker first.
struct Eager {
  static constexpr double handover_microseconds = -1.49;
  static int workers() { return 3; }
  static void run(int count, sn::Job job) {
    while (count > 0) job(--count);
  }
};

void require(const sn::Status& status) {
  if (!status) throw sn::Error(status.message());
}

sn::Tensor tensor_of(const sn::Weights::Array& array, sn::Element element) {
  const sn::TensorType type{element, array.shape};
  const sn::Arena aligned(type.bytes());
  array.read(aligned.at(0), element);
  return {type, aligned.at(0)};
}

class DataSets {
 public:
  explicit DataSets(const std::filesystem::path& file) : arrays_(sn::safetensors(file)) {}

  bool has(int index) const { return arrays_.find(std::to_string(index) + "/present") != nullptr; }

  /// Null if ONNX Runtime's result is no guide.
  const sn::Weights::Array* expected(int index, const std::string& name) const {
    return arrays_.find(std::to_string(index) + "/expected/" + name);
  }

  const sn::Weights::Array& given(int index, const std::string& name) const {
    return *arrays_.find(std::to_string(index) + "/given/" + name);
  }

  Tensors inputs(int index, const sn::Blueprint& model) const {
    Tensors tensors;
    for (std::size_t port = 0; port < model.inputs; ++port)
      tensors.push_back(tensor_of(given(index, model.port(port).name), model.port(port).type.element));
    return tensors;
  }

  /// The most that each symbol is in any input or state.
  sn::Limits limits(sn::Nodes graph, sn::Formulas formulas) const {
    sn::Limits most;
    for (const sn::Formula& symbol : formulas) {
      sn::Extent size = -1;
      for (const sn::Node& leaf : graph) {
        if (!leaf.is<sn::ops::Input>() && !leaf.is<sn::ops::State>()) continue;
        for (int axis = 0; axis < leaf.type.shape.rank; ++axis)
          for (int index = 0; has(index) && leaf.type.shape[axis] == symbol.result; ++index)
            size = std::max(size, given(index, leaf.name).shape[axis]);
      }
      if (symbol.kind == sn::Formula::Kind::symbol && size >= 0) most.push_back({symbol.name, size});
    }
    return most;
  }

 private:
  sn::Weights arrays_;
};

/// Each argument touches a protected page, after it or before it.
template <class Runner>
Tensors run_guarded(Runner& runner, const Tensors& inputs, bool at_end) {
  const sn::Blueprint& model = runner.machine.blueprint();
  std::vector<sn::detail::Offer> offers;
  for (const sn::Tensor& input : inputs) offers.push_back({input.size(), true, input.shape()});
  require(runner.resolve(offers.data()));

  std::deque<support::GuardedBuffer> memory;
  std::vector<void*> buffers(model.ports());
  const auto type_of = [&](std::size_t port) {
    return sn::TensorType{model.port(port).type.element, runner.shapes.shape(port)};
  };
  for (std::size_t port = 0; port < model.inputs; ++port)
    inputs[port].store(buffers[port] = memory.emplace_back(type_of(port).bytes(), at_end).data);
  require(runner.read_extents(buffers.data(), sn::detail::Unobserved{}));
  for (std::size_t port = model.inputs; port < model.ports(); ++port)
    buffers[port] = memory.emplace_back(type_of(port).bytes(), at_end).data;
  require(runner.finish(buffers.data(), sn::detail::Unobserved{}));
  Tensors outputs;
  for (std::size_t port = model.inputs; port < model.ports(); ++port)
    outputs.emplace_back(type_of(port), buffers[port]);
  return outputs;
}

void agree(const std::string& what, const sn::Tensor& actual, const sn::Tensor& expected,
           sn::Tolerance allowed = tolerance) {
  if (const sn::CheckReport report = sn::compare(actual, expected, allowed); !report)
    throw sn::Error(what + " " + report.message);
}

#ifdef TRIAL_DEVICE
/// In a split model every third kernel outside a scan stays on the CPU, so that values cross both ways.
std::shared_ptr<const sn::detail::Image> load(const Code& code, const sn::Weights& weights) {
  sn::PartitionConfig config{.everything = true};
  const sn::Blueprint& model = *code.blueprint->cpu;
  for (std::size_t kernel = model.nodes.size() % 3; code.is_split && kernel < model.tasks.size(); kernel += 3)
    if (model.loop_of(kernel) == 0) config.pins.push_back({"#" + std::to_string(kernel), sn::Side::cpu});
  return sn::detail::load_on_device(*code.blueprint, code.open(), weights, config);
}
#else
std::shared_ptr<const sn::detail::Image> load(Code code, const sn::Weights& weights) {
  return std::make_shared<const sn::detail::Image>(*code, weights);
}
#endif

/// A word for each kernel, and for each method.
void list_kernels(const Engine& engine) {
  const sn::Blueprint& model = engine.blueprint();
#ifdef TRIAL_DEVICE
  const std::vector<sn::KernelInfo> kernels = engine.kernels(model);
#else
  const std::vector<sn::KernelInfo> kernels = sn::detail::describe_kernels(model);
#endif
  for (const sn::KernelInfo& kernel : kernels)
    std::cout << name_of(kernel.kind) << (kernel.device == "cpu" ? " " : "_on_device ");
  for (const sn::Launch& launch : model.launches)
    std::cout << (launch.winograd > 0 ? "winograd " : "") << (launch.chained > 0 ? "chain " : "");
}

template <bool Dynamic, bool Stateful>
void judge(const Subject& subject, const sn::Weights& weights, const DataSets& data) {
  using Runner = sn::detail::Runner<Dynamic, Stateful, Engine>;
  const auto image = load(subject.code, weights);
  const sn::Blueprint& model = image->blueprint;
  const auto start = [&] {
    if constexpr (Dynamic)
      return Runner(image, data.limits(subject.oracle->source, subject.oracle->source_formulas));
    else
      return Runner(image);
  };
  Runner alone = start();
  Runner shared = start();
  sn::detail::share_out(shared, std::make_shared<Eager>());
  list_kernels(alone.machine);
  sn::ReferenceSession reference(subject.oracle->source, subject.oracle->source_formulas, weights);

  std::vector<const sn::Node*> states;
  sn::Weights initial;
  for (const sn::Node& node : subject.oracle->source) {
    if (!node.is<sn::ops::State>()) continue;
    states.push_back(&node);
    initial.add(node.name, data.given(0, node.name));
  }
  alone.states.restore(initial);
  shared.states.restore(initial);
  reference.restore_state(initial);

  for (int index = 0; data.has(index); ++index) {
    const Tensors inputs = data.inputs(index, model);
    const Tensors exact = reference.run(inputs);
    // All ones is a NaN, which shows if a kernel lets what it never wrote reach a result.
    std::fill_n(alone.machine.workspace(), alone.machine.bytes(), std::byte{0xFF});
    const Tensors actual = run_guarded(alone, inputs, index % 2 == 0);
    const Tensors in_parts = run_guarded(shared, inputs, index % 2 != 0);
    const std::string where = " in data set " + std::to_string(index) + ": ";
    for (std::size_t i = 0; i < exact.size(); ++i) {
      const std::string name = model.port(model.inputs + i).name;
      const std::string place = where + name;
      if (const sn::CheckReport report = sn::compare(actual[i], exact[i], tolerance); !report)
        throw sn::Error("kernels against reference" + place + " " + report.message + "\n" +
                        sn::detail::first_departure(alone, *subject.oracle, weights, inputs, tolerance));
      if (const auto* peer = data.expected(index, name)) {
        agree("reference against peer" + place, exact[i], tensor_of(*peer, exact[i].type.element));
        agree("kernels against peer" + place, actual[i], tensor_of(*peer, exact[i].type.element));
      }
      agree("three workers against one" + place, in_parts[i], actual[i], {0, 0});
    }
    const sn::Weights saved = alone.states.save();
    for (const sn::Node* state : states)
      if (const auto* peer = data.expected(index, state->name))
        agree("state against peer" + where + state->name,
              tensor_of(*saved.find(state->name), state->type.element),
              tensor_of(*peer, state->type.element));
  }
}

void judge(const std::filesystem::path& folder, const std::string& name) {
  const auto subject = std::ranges::find(subjects(), name, &Subject::name);
  if (subject == subjects().end()) throw sn::Error("no model is called " + name);
  constexpr decltype(&judge<false, false>) judges[2][2]{{judge<false, false>, judge<false, true>},
                                                        {judge<true, false>, judge<true, true>}};
  judges[subject->is_dynamic ? 1 : 0][subject->has_state ? 1 : 0](
      *subject, sn::safetensors(folder / (name + ".safetensors")), DataSets(folder / "data.safetensors"));
}

}  // namespace
}  // namespace trial

int main(int argc, char** argv) try {
  if (argc != 3) throw sinter::Error("usage: driver FOLDER NAME");
  trial::judge(argv[1], argv[2]);
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
