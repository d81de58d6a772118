#include "import/pins.hpp"

#include <algorithm>
#include <charconv>

#include "host/text.hpp"

namespace sinter::tool {

namespace {

using Dimensions = std::vector<onnx::Dimension>;

/// What pins have made of the model's named dimensions.
using Symbols = std::map<std::string, onnx::Dimension>;

template <class T>
T parse_number(const std::string& text, const char* kind) {
  if constexpr (std::is_same_v<T, bool>) {
    require(text == "true" || text == "false" || text == "1" || text == "0",
            quote(text) + " is not true or false");
    return text == "true" || text == "1";
  } else {
    T number{};
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
    require(error == std::errc() && end == text.data() + text.size(), quote(text) + " is not " + kind);
    return number;
  }
}

/// Nothing if a dimension is open.
std::optional<Shape> static_shape(const Dimensions& dimensions) {
  std::vector<Extent> extents;
  for (const onnx::Dimension& dimension : dimensions) {
    if (!dimension.extent) return {};
    extents.push_back(*dimension.extent);
  }
  return checked_shape(extents);
}

/// An extent that begins with a capital letter is a symbol.
Dimensions parse_shape(const std::string& text) {
  if (text == "scalar") return {};
  Dimensions dimensions;
  std::vector<Extent> extents;
  for (const std::string& piece : split_text(text, "x")) {
    const bool is_symbol = piece[0] >= 'A' && piece[0] <= 'Z';
    extents.push_back(
        is_symbol ? 1 : parse_number<Extent>(piece, "an extent; write 1x3x17x21, or Batchx3 with a capital"));
    dimensions.push_back(is_symbol ? onnx::Dimension{{}, piece} : onnx::Dimension{extents.back(), ""});
  }
  require(std::ssize(extents) == std::ranges::count(text, 'x') + 1,
          "expected extents such as 1x576 or Batchx576, or 'scalar'");
  checked_shape(extents);
  return dimensions;
}

bool is_named(const onnx::Dimension& dimension) {
  return !dimension.extent && !dimension.symbol.empty() && dimension.symbol != "?";
}

/// One number for all elements, or one for each.
Array parse_value(const std::string& text, const onnx::ValueInfo& input, const Pins& pins) {
  const std::optional<Element> element = onnx::element_for(input.data_type);
  if (!element) throw Error("the input has the unsupported type " + onnx::name_of(input.data_type));
  const std::vector<std::string> numbers = split_text(text, ",");
  const Shape open = !input.shape && numbers.size() == 1 ? Shape{} : Shape{std::ssize(numbers)};
  const Shape shape =
      static_shape(pins.shapes.contains(input.name) ? pins.shapes.at(input.name)
                                                    : input.shape.value_or(dimensions_of(open)))
          .value_or(open);
  require(numbers.size() == 1 || std::ssize(numbers) == shape.size(),
          "expected one number, or " + std::to_string(shape.size()) + " between commas");
  std::string bytes;
  with_type(*element, [&]<class T>(T) {
    for (std::size_t i = 0; i < static_cast<std::size_t>(shape.size()); ++i) {
      const T number =
          parse_number<T>(numbers[i % numbers.size()], (std::string("of type ") + name_of(*element)).c_str());
      bytes.append(reinterpret_cast<const char*>(&number), sizeof(T));
    }
  });
  return {{*element, shape}, std::make_shared<const std::string>(std::move(bytes))};
}

/// Calls `take(input, text)` for each NAME=TEXT. A name may itself hold an equals sign.
template <class Take>
void for_each_pin(const char* flag, const std::vector<std::string>& pins, const onnx::Graph& graph,
                  Take take) {
  std::vector<std::string> names;
  names.reserve(graph.inputs.size());
  for (const onnx::ValueInfo& input : graph.inputs) names.push_back(quote(input.name));
  for (const std::string& pin : pins) {
    try {
      const std::size_t sign = pin.rfind('=');
      require(sign != std::string::npos, "expected NAME=...");
      const auto input = std::ranges::find(graph.inputs, pin.substr(0, sign), &onnx::ValueInfo::name);
      require(input != graph.inputs.end(), "the model has no such input; its inputs are " + join(names));
      take(*input, pin.substr(sign + 1));
    } catch (const Error& error) {
      throw Error(flag + printable(pin) + ": " + error.what());
    }
  }
}

/// Either name may hold an equals sign.
void add_state(const std::string& pair, const onnx::Graph& graph, Pins& pins) {
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
  outputs.reserve(graph.outputs.size());
  for (const onnx::ValueInfo& output : graph.outputs) outputs.push_back(quote(output.name));
  const std::string flag = "--state " + printable(pair) + ": ";
  for (const onnx::ValueInfo& input : graph.inputs) {
    inputs.push_back(quote(input.name));
    for (const onnx::ValueInfo& output : graph.outputs) {
      if (pair != input.name + "=" + output.name) continue;
      require(!pins.values.contains(input.name) && !pins.bounds.contains(input.name),
              flag + "--const and --bound cannot apply to a state");
      require(pins.states.emplace(input.name, output.name).second, flag + "the input is a state twice");
      return;
    }
  }
  throw Error(flag + "expected IN=OUT, with IN among " + join(inputs) + " and OUT among " + join(outputs));
}

std::optional<Dimensions> pinned_shape(const onnx::ValueInfo& input, const Pins& pins) {
  if (pins.values.contains(input.name)) return dimensions_of(pins.values.at(input.name).type.shape);
  if (pins.shapes.contains(input.name)) return pins.shapes.at(input.name);
  return {};
}

/// Axes with one name share a symbol, and an unnamed one has its own.
Shape with_symbols(const std::string& input, const Dimensions& dimensions,
                   std::map<std::string, Extent>& named, TermList& terms) {
  std::vector<Extent> extents;
  for (const onnx::Dimension& dimension : dimensions) {
    if (dimension.extent) {
      extents.push_back(checked_shape({*dimension.extent})[0]);
    } else if (is_named(dimension)) {
      if (!named.contains(dimension.symbol))
        named[dimension.symbol] = terms.add_symbol(dimension.symbol).extent;
      extents.push_back(named.at(dimension.symbol));
    } else {
      extents.push_back(terms.add_symbol(input + "_" + std::to_string(extents.size())).extent);
    }
  }
  return shape_from(extents);
}

}  // namespace

Pins parse_pins(const PinFlags& flags, const onnx::Graph& graph) {
  Pins pins{{}, {}, {flags.weights.begin(), flags.weights.end()}, {}, {}};
  for_each_pin("--shape ", flags.shapes, graph, [&](const onnx::ValueInfo& input, const std::string& text) {
    require(pins.shapes.emplace(input.name, parse_shape(text)).second, "the input's shape is fixed twice");
  });
  for_each_pin("--const ", flags.values, graph, [&](const onnx::ValueInfo& input, const std::string& text) {
    require(pins.values.emplace(input.name, parse_value(text, input, pins)).second,
            "the input is fixed twice");
  });
  for_each_pin("--bound ", flags.bounds, graph, [&](const onnx::ValueInfo& input, const std::string& text) {
    const auto bound = parse_number<std::int32_t>(text, "a 32-bit integer");
    require(bound > 0, "a bound is at least 1");
    require(!pins.values.contains(input.name) && pins.bounds.emplace(input.name, bound).second,
            "the input is fixed or bounded already");
  });
  for (const std::string& pair : flags.states) add_state(pair, graph, pins);
  return pins;
}

std::vector<onnx::Dimension> dimensions_of(const Shape& shape) {
  Dimensions dimensions;
  for (const Extent extent : shape) dimensions.push_back({extent, ""});
  return dimensions;
}

std::string text_of(const Dimensions& dimensions) {
  std::vector<std::string> parts;
  for (const onnx::Dimension& dimension : dimensions) {
    const std::string open = dimension.symbol.empty() ? "?" : printable(dimension.symbol);
    parts.push_back(dimension.extent ? std::to_string(*dimension.extent) : open);
  }
  return "[" + join(parts, ",") + "]";
}

bool bind_names(const Dimensions& declared, const Dimensions& pinned, Symbols& symbols) {
  return std::ranges::equal(declared, pinned, [&](const onnx::Dimension& open, const onnx::Dimension& pin) {
    if (is_named(open)) symbols.emplace(open.symbol, pin);
    return !open.extent || open.extent == pin.extent;
  });
}

bool fits(const Shape& shape, const std::vector<onnx::Dimension>& dimensions) {
  Symbols unused;
  return bind_names(dimensions, dimensions_of(shape), unused);
}

std::pair<std::string, Extent> parse_size(const std::string& text) {
  const std::size_t sign = text.rfind('=');
  require(sign != std::string::npos, "expected NAME=N");
  return {text.substr(0, sign), parse_number<std::uint32_t>(text.substr(sign + 1), "an extent")};
}

bool has_supported_type(const onnx::ValueInfo& info, const std::string& where, Problems& problems) {
  if (info.container.empty() && onnx::element_for(info.data_type)) return true;
  problems.add("unsupported type " +
                   (info.container.empty() ? onnx::name_of(info.data_type) : info.container) +
                   " (supported: float32, int32, int64, bool)",
               where);
  return false;
}

std::vector<std::optional<TensorType>> input_types(const onnx::Graph& graph, const Pins& pins,
                                                   TermList& terms, Problems& problems) {
  Symbols symbols;
  for (const onnx::ValueInfo& input : graph.inputs) {
    const std::optional<Dimensions> pinned = pinned_shape(input, pins);
    if (pinned && input.shape && !bind_names(*input.shape, *pinned, symbols))
      problems.add("the shape " + text_of(*pinned) + " does not fit the declared " + text_of(*input.shape),
                   "input " + quote(input.name));
  }
  std::map<std::string, Extent> named;
  std::vector<std::optional<TensorType>> types;
  for (const onnx::ValueInfo& input : graph.inputs) {
    const std::string where = "input " + quote(input.name);
    std::optional<TensorType>& type = types.emplace_back();
    try {
      std::optional<Dimensions> dimensions = pinned_shape(input, pins);
      if (!dimensions && input.shape)
        for (onnx::Dimension& dimension : dimensions.emplace(*input.shape))
          if (is_named(dimension) && symbols.contains(dimension.symbol))
            dimension = symbols.at(dimension.symbol);
      const bool supported = has_supported_type(input, where, problems);
      if (!dimensions) {
        problems.needs_shapes("its rank is unknown; give it with a flag such as", {input}, where);
      } else if (supported) {
        type = {onnx::element_for(input.data_type).value_or(Element::f32),
                with_symbols(input.name, *dimensions, named, terms)};
      }
    } catch (const Error& error) {
      problems.add(error.what(), where);
    }
  }
  return types;
}

}  // namespace sinter::tool
