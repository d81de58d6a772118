#include "run/loaded_model.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <cstring>

#include <sinter/runtime/thread_pool.hpp>

#include "host/text.hpp"

namespace sinter::tool {

Library::Library(const Compiled& compiled, const Target& target) {
  require(compiled.error.empty(), compiled.error);
  // A driver's threads may outlive what started them, so its code has to stay.
  void* library =
      dlopen(compiled.library.c_str(), RTLD_NOW | RTLD_LOCAL | (target.is_cpu() ? 0 : RTLD_NODELETE));
  if (library == nullptr) throw Error(std::string("cannot load the compiled model: ") + dlerror());
  handle.reset(library, dlclose);
  entry = dlsym(library, compiled.symbol.c_str());
  if (entry == nullptr) throw Error(quote(compiled.library.string()) + " does not hold the model; delete it");
}

LoadedModel::LoadedModel(const Compiled& compiled, const Generated& model, const Sizes& maxima,
                         const Target& target, int threads)
    : model_(&model),
      pool_(std::make_shared<ThreadPool>(threads)),
      library_(compiled, target),
      interface_(static_cast<const Interface*>(library_.entry)) {
  std::vector<WeightView> weights;
  weights.reserve(model.weights.size());
  for (const auto& [name, array] : model.weights) weights.push_back({name.c_str(), array.type, array.data()});
  std::vector<SymbolMaximum> limits;
  for (const auto& [symbol, size] : maxima) limits.push_back({symbol.c_str(), size});
  static_assert(Threads::handover_microseconds == ThreadPool::handover_microseconds);
  const Threads executor{pool_.get(), threads, [](void* pool, int workers, Job job) {
                           static_cast<ThreadPool*>(pool)->run(workers, job);
                         }};
  void* instance = nullptr;
  const Reply reply = interface_->load(weights.data(), weights.size(), limits.data(), limits.size(), executor,
                                       target.config(), &instance);
  require(reply.ok, reply.text);
  instance_.reset(instance, interface_->unload);

  for (const auto* ports : {&model.inputs, &model.outputs})
    for (const GeneratedPort& port : *ports) types_.push_back(port.type);
  buffers_.resize(types_.size());
  pointers_.resize(types_.size());
  for (const GeneratedState& state : model.states)
    states_.push_back({state.name.c_str(), state.type, nullptr});
}

void LoadedModel::allocate(std::size_t port) {
  buffers_[port].resize((static_cast<std::size_t>(types_[port].bytes()) / sizeof(CacheLine)) + 1);
  pointers_[port] = buffers_[port].data();
}

void LoadedModel::set_inputs(const Arrays& inputs) {
  for (std::size_t i = 0; i < model_->inputs.size(); ++i) {
    const Array& array = array_for(model_->inputs[i], inputs);
    types_[i] = array.type;
    allocate(i);
    std::memcpy(pointers_[i], array.data(), array.bytes->size());
  }
  serve(Action::measure);
  for (std::size_t port = model_->inputs.size(); port < types_.size(); ++port) allocate(port);
}

void LoadedModel::restore_state(const Arrays& inputs) {
  for (std::size_t i = 0; i < states_.size(); ++i) {
    const Array& array = array_for(model_->states[i], inputs);
    states_[i].type = array.type;
    states_[i].data = array.data();
  }
  serve(Action::restore_state);
}

std::vector<Tensor> LoadedModel::states() {
  serve(Action::save_state);
  std::vector<Tensor> tensors;
  tensors.reserve(states_.size());
  for (const WeightView& state : states_) tensors.emplace_back(state.type, state.data);
  return tensors;
}

void LoadedModel::spoil_outputs() {
  constexpr int pattern = 0x7E;  // Huge as a float or an integer.
  for (std::size_t i = 0; i < model_->outputs.size(); ++i) {
    const TensorType& type = types_[model_->inputs.size() + i];
    std::memset(pointers_[model_->inputs.size() + i], type.element == Element::boolean ? 1 : pattern,
                static_cast<std::size_t>(type.bytes()));
  }
}

std::vector<Tensor> LoadedModel::outputs() const {
  std::vector<Tensor> tensors;
  for (std::size_t port = model_->inputs.size(); port < types_.size(); ++port)
    tensors.emplace_back(types_[port], pointers_[port]);
  return tensors;
}

}  // namespace sinter::tool
