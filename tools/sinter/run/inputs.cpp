#include "run/inputs.hpp"

#include <algorithm>

#include <sinter/io/random.hpp>

#include "host/text.hpp"

namespace sinter::tool {

namespace {

std::vector<GeneratedPort> inputs_and_states(const Generated& model) {
  std::vector<GeneratedPort> ports = model.inputs;
  ports.insert(ports.end(), model.states.begin(), model.states.end());
  return ports;
}

bool can_take(const TensorType& port, const TensorType& given) {
  return port.element == given.element && std::ranges::equal(port.shape, given.shape, [](Extent a, Extent b) {
           return is_dynamic(a) || a == b;
         });
}

Sizes parse_sizes(const Generated& model, const std::vector<std::string>& flags) {
  std::vector<std::string> known;
  known.reserve(model.symbols.size());
  for (const auto& [extent, symbol] : model.symbols) known.push_back(quote(symbol));
  std::ranges::sort(known);
  Sizes sizes;
  for (const std::string& flag : flags) {
    try {
      const auto [symbol, size] = parse_size(flag);
      require(
          std::ranges::binary_search(known, quote(symbol)),
          known.empty() ? "the model has no dynamic dimension" : "the dynamic dimensions are " + join(known));
      require(sizes.emplace(symbol, size).second, "the size is given twice");
    } catch (const Error& error) {
      throw Error("--size " + printable(flag) + ": " + error.what());
    }
  }
  return sizes;
}

}  // namespace

bool same(const Array& a, const Array& b) { return a.type == b.type && *a.bytes == *b.bytes; }

const std::string* first_misfit(const Pins& pins, const Arrays& inputs) {
  for (const auto& [name, array] : inputs) {
    if (pins.shapes.contains(name) && !fits(array.type.shape, pins.shapes.at(name))) return &name;
    if (pins.values.contains(name) && !same(pins.values.at(name), array)) return &name;
  }
  return nullptr;
}

Generated generate_for(const onnx::Model& model, const Arrays& inputs, Pins& pins,
                       std::vector<std::string>& forced) {
  for (;;) {
    try {
      return generate(translate(model, pins));
    } catch (const ImportError& error) {
      for (const std::string& name : error.inputs_to_pin) {
        if (pins.states.contains(name)) throw;
        pins.values[name] = inputs.at(name);
      }
      if (!error.inputs_to_pin.empty()) continue;
      if (error.shapes_to_pin.empty()) throw;
      for (const std::string& name : error.shapes_to_pin) {
        pins.shapes[name] = dimensions_of(inputs.at(name).type.shape);
        forced.push_back(name);
      }
    }
  }
}

bool accepts(const Generated& model, const Arrays& inputs) {
  return std::ranges::all_of(inputs_and_states(model), [&](const GeneratedPort& port) {
    return can_take(port.type, inputs.at(port.onnx_name).type);
  });
}

const Array& array_for(const GeneratedPort& port, const Arrays& inputs) {
  const Array& array = inputs.at(port.onnx_name);
  if (!can_take(port.type, array.type))
    throw Error("input " + quote(port.onnx_name) + " is " + to_string(array.type) + ", but the model takes " +
                port.description);
  return array;
}

void raise_maxima(const Generated& model, const Arrays& inputs, Sizes& maxima) {
  for (const GeneratedPort& port : inputs_and_states(model)) {
    const Shape& given = array_for(port, inputs).type.shape;
    for (int axis = 0; axis < given.rank; ++axis) {
      if (!is_dynamic(port.type.shape[axis])) continue;
      Extent& most = maxima[model.symbols.at(port.type.shape[axis])];
      most = larger(most, given[axis]);
    }
  }
}

Arrays seeded_inputs(const Generated& model, const std::vector<std::string>& size_flags, bool may_guess) {
  Sizes sizes = parse_sizes(model, size_flags);
  std::string missing;
  Arrays arrays;
  for (const GeneratedPort& port : inputs_and_states(model)) {
    const bool is_state = arrays.size() >= model.inputs.size();
    std::vector<Extent> extents(port.type.shape.begin(), port.type.shape.end());
    for (Extent& extent : extents) {
      if (!is_dynamic(extent)) continue;
      const Extent guess = guessed_extent(static_cast<std::size_t>(&extent - extents.data()));
      const auto [entry, is_new] = sizes.emplace(model.symbols.at(extent), is_state ? 0 : guess);
      if (is_new && !is_state) missing += " --size " + printable(entry->first) + "=N";
      extent = entry->second;
    }
    TensorType type{port.type.element, {}};
    try {
      type.shape = checked_shape(extents);
    } catch (const Error& error) {
      throw Error("input " + quote(port.onnx_name) + " at this --size: " + error.what());
    }
    // Any value suits a cache, but another state may be a count or a variance.
    const bool zeros = is_state && !model.states[arrays.size() - model.inputs.size()].changes_shape;
    const Array array = to_array(zeros ? Tensor(type) : random_tensor(type, arrays.size() + 1));
    arrays[port.onnx_name] = array;
  }
  require(may_guess || missing.empty(),
          "no data set gives the dynamic dimensions their sizes; pass" + missing);
  return arrays;
}

}  // namespace sinter::tool
