#pragma once

// Compiled with each model, by the user's compiler. Every line here is paid for on each compile.

#include <exception>
#include <string>
#include <vector>

#include <sinter/runtime/check.hpp>
#include <sinter/runtime/profile.hpp>
#include <sinter/sinter.hpp>

#include "interface.hpp"

namespace sinter::tool {

inline Reply reply(bool ok, std::string text) {
  static std::string kept;
  kept = std::move(text);
  return {ok, kept.c_str()};
}

SINTER_NOINLINE inline Weights weights_from(std::span<const WeightView> views) {
  Weights weights;
  for (const auto& [name, type, data] : views) {
    const std::span bytes(static_cast<const std::byte*>(data), static_cast<std::size_t>(type.bytes()));
    weights.add(name, {type.shape, stored_as(type.element), bytes});
  }
  return weights;
}

SINTER_NOINLINE inline std::vector<Tensor> read_inputs(std::size_t count, const Request& request) {
  std::vector<Tensor> tensors;
  for (std::size_t i = 0; i < count; ++i) tensors.emplace_back(request.types[i], request.buffers[i]);
  return tensors;
}

inline void require_success(const Status& status) {
  if (!status) throw Error(status.message());
}

SINTER_NOINLINE inline void write_outputs(const std::vector<Tensor>& tensors, void* const* buffers) {
  for (const Tensor& tensor : tensors) tensor.store(*buffers++);
}

struct OnCpu {
  template <class M>
  static Program<M> load(const Weights& weights, const PlainConfig* /*config*/) {
    return sinter::load<M>(weights);
  }

  static std::string placement(const auto& /*program*/, const auto& /*session*/) { return ""; }
};

template <class M, class On>
struct Instance {
  Weights weights;
  std::span<const SymbolMaximum> maxima;  // Only until the session is made.
  Threads threads;
  const PlainConfig* config;
  decltype(On::template load<M>(weights, config)) program = On::template load<M>(weights, config);
  decltype(program.session(Limits{}, threads)) session = make_session();
  std::conditional_t<M::has_state, Weights, bool> saved{};

  decltype(session) make_session() const {
    Limits limits;
    for (const auto& [symbol, size] : maxima) limits.push_back({symbol, size});
    return program.session(limits, threads);
  }

  /// The first step of a dynamic model's `run`.
  void resolve(const Request& request) {
    std::array<detail::Offer, M::inputs.size()> offers;
    for (std::size_t i = 0; i < offers.size(); ++i)
      offers[i] = {request.types[i].shape.size(), true, request.types[i].shape};
    require_success(session.runner().resolve(offers.data()));
  }

  void measure(const Request& request, std::span<void* const> buffers) {
    resolve(request);
    std::vector<void*> early(buffers.begin(), buffers.end());
    require_success(session.runner().read_extents(early.data(), detail::Unobserved{}));
    for (std::size_t port = M::inputs.size(); port < buffers.size(); ++port)
      request.types[port].shape = session.runner().shapes.shape(port);
  }

  void save(std::span<WeightView> states) {
    saved = session.save_state();
    for (WeightView& state : states) {
      const Weights::Array* array = saved.find(state.name);
      state.type.shape = array->shape;
      state.data = array->bytes.data();
    }
  }

  std::string answer(const Request& request, std::span<void* const> buffers) {
    switch (request.action) {
      case Action::measure:
        if constexpr (M::is_dynamic) measure(request, buffers);
        return "";
      case Action::save_state:
        if constexpr (M::has_state) save({request.states, request.state_count});
        return "";
      case Action::restore_state:
        if constexpr (M::has_state)
          session.restore_state(weights_from({request.states, request.state_count}));
        return "";
      case Action::explain: return program.explain();
      case Action::explain_dot: return program.explain_dot();
      case Action::placement: return On::placement(program, session);
      case Action::profile: return profile(session, buffers);
      case Action::first_departure:
        return first_departure(program, weights, read_inputs(M::inputs.size(), request),
                               {request.relative, request.of_largest});
      default: {
        ReferenceSession reference = reference_session<M>(weights);
        if constexpr (M::has_state) reference.restore_state(session.save_state());
        write_outputs(reference.run(read_inputs(M::inputs.size(), request)),
                      request.buffers + M::inputs.size());
        return "";
      }
    }
  }

  static Reply load(const WeightView* views, std::size_t count, const SymbolMaximum* maxima,
                    std::size_t symbols, Threads threads, const PlainConfig* config, void** instance) try {
    *instance = new Instance{weights_from({views, count}), {maxima, symbols}, threads, config};
    return {true, ""};
  } catch (const std::exception& error) {
    return reply(false, error.what());
  }

  static Reply serve(void* instance, const Request& request) try {
    auto& self = *static_cast<Instance*>(instance);
    const std::span buffers(request.buffers, M::inputs.size() + M::outputs.size());
    if (request.action != Action::run) return reply(true, self.answer(request, buffers));
    if constexpr (M::is_dynamic) {
      self.resolve(request);
      require_success(self.session.runner().run_buffers(buffers, detail::Unobserved{}));
    } else {
      self.session.run_buffers(buffers);
    }
    return {true, ""};
  } catch (const std::exception& error) {
    return reply(false, error.what());
  }

  static void unload(void* instance) { delete static_cast<Instance*>(instance); }

  static constexpr Interface interface{load, serve, unload};
};

}  // namespace sinter::tool

#define SINTER_EXPORT_MODEL(name)                                                        \
  extern "C" __attribute__((visibility("default"))) const sinter::tool::Interface name = \
      sinter::tool::Instance<models::name::Model, sinter::tool::Chosen>::interface;
