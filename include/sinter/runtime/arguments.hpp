#pragma once

// Checks `run`'s arguments against a model's ports: at compile time what their types show, the rest at run
// time.

#include <tuple>

#include <sinter/io/argument.hpp>
#include <sinter/runtime/runner.hpp>

namespace sinter::detail {

/// What a call is for. The last two take only the inputs.
enum class Purpose : std::uint8_t { run, compute, measure };

template <class T>
concept Argument = requires { typename ArgumentTraits<T>::element; };

template <class T>
inline constexpr const char* name_given = "";
template <Name Label, class T>
inline constexpr const char* name_given<NamedArgument<Label, T>> = Label.text;

template <class T>
T& unnamed(T& value) {
  return value;  // NOLINT(bugprone-return-const-ref-from-parameter): it lives until the call ends.
}
template <Name Label, class T>
T& unnamed(NamedArgument<Label, T>& named) {
  return named.value;
}
template <Name Label, class T>
T& unnamed(const NamedArgument<Label, T>& named) {
  return named.value;
}

/// Whether extents, of which -1 matches any, can equal a port's apart from those of 1.
constexpr bool can_match(const Shape& given, int from, const Shape& wanted, int to) {
  if (from == given.rank) return to == wanted.rank;
  const Extent extent = given[from];
  if ((extent == 1 || extent < 0) && can_match(given, from + 1, wanted, to)) return true;
  return to < wanted.rank && (extent < 0 || extent == wanted[to]) &&
         can_match(given, from + 1, wanted, to + 1);
}

template <class T>
constexpr Fault argument_fault(const Port& port, bool is_output) {
  const auto refuse = [&](const char* reason) { return Fault{port.name, reason, {{port.type}, 1}}; };
  if constexpr (!Argument<T>) {
    return refuse("pass a span, an array, a vector or, with <sinter/io/eigen.hpp>, an Eigen object");
  } else {
    using Traits = ArgumentTraits<T>;
    using Plain = std::remove_const_t<typename Traits::element>;
    if constexpr (requires { Traits::refusal; }) {
      return refuse(Traits::refusal);
    } else if constexpr (!ElementType<Plain>) {
      return refuse("the argument needs this element type");
    } else {
      const auto mismatch = [&](const char* reason, const Shape& given) {
        return Fault{port.name, reason, {{port.type, {element_of<Plain>, given}}, 2}};
      };
      if (element_of<Plain> != port.type.element) return refuse("the argument needs this element type");
      if (is_output && std::is_const_v<typename Traits::element>) return refuse("an output cannot be const");
      if (!port.type.shape.is_static()) return {};
      if constexpr (requires { Traits::shape; })
        if (!can_match(Traits::shape, 0, without_ones(port.type.shape), 0))
          return mismatch("the argument has another shape", Traits::shape);
      if (Traits::size >= 0 && Traits::size != port.type.shape.size())
        return mismatch("the argument has another size", {Traits::size});
      return {};
    }
  }
}

/// Matches arguments to ports. Those with no name take the first ports, in order.
template <class Ends, Purpose Why, class... Args>
struct CallSignature {
  static constexpr std::size_t inputs = Ends::inputs.size();
  static constexpr std::size_t all = inputs + Ends::outputs.size();
  static constexpr std::size_t count = Why == Purpose::run ? all : inputs;

  static constexpr const Port& port(std::size_t index) {
    return index < inputs ? Ends::inputs[index] : Ends::outputs[index - inputs];
  }

  static constexpr std::size_t port_for(const char* name, std::size_t position) {
    for (std::size_t index = 0; *name != '\0' && index < count; ++index)
      if (same_text(port(index).name, name)) return index;
    return *name == '\0' ? position : count;
  }

  static constexpr std::array<std::size_t, sizeof...(Args)> ports = [] {
    [[maybe_unused]] std::size_t position = 0;
    return std::array<std::size_t, sizeof...(Args)>{
        port_for(name_given<std::remove_const_t<Args>>, position++)...};
  }();

  static constexpr Fault fault = [] {
    if (sizeof...(Args) != count)
      return Why == Purpose::run ? Fault{"run", "pass one argument for each input, then for each output"}
                                 : Fault{Why == Purpose::compute ? "compute" : "output_shapes",
                                         "pass one argument for each input"};
    const std::array<const char*, sizeof...(Args)> names{name_given<std::remove_const_t<Args>>...};
    const std::array<Fault (*)(const Port&, bool), sizeof...(Args)> checks{
        argument_fault<std::remove_reference_t<decltype(unnamed(std::declval<Args&>()))>>...};
    for (std::size_t i = 0; i < sizeof...(Args); ++i) {
      if (ports[i] == count) return Fault{names[i], "the model has no input or output of this name"};
      for (std::size_t j = 0; j < i; ++j)
        if (ports[i] == ports[j]) return Fault{port(ports[i]).name, "this is passed twice"};
      if (const Fault found = checks[i](port(ports[i]), ports[i] >= inputs); found.raised()) return found;
    }
    return Fault{};
  }();
};

template <class T>
void* writable(T* data) {
  return const_cast<std::remove_const_t<T>*>(data);  // NOLINT(*-const-cast): kernels only read an input.
}

template <class T>
concept HasFlatForm = requires(T& value) { ArgumentTraits<T>::flat(value); };

template <class T>
concept HasStridedForm = requires(T& value) { ArgumentTraits<T>::axes(value); };

/// An argument in a device's memory.
template <class T>
concept HasDeviceForm = requires(T& value) { ArgumentTraits<T>::on_device(value); };

template <class T>
Offer offer_of(T& value) {
  if constexpr (HasDeviceForm<T>) {
    return ArgumentTraits<T>::on_device(value).offer;
  } else if constexpr (HasStridedForm<T>) {
    const Shape shape = ArgumentTraits<T>::axes(value).shape;
    return {shape.size(), true, shape};
  } else {
    return {static_cast<Extent>(ArgumentTraits<T>::flat(value).size())};
  }
}

/// Finds the row-major memory for one argument. One with other strides gets the port's staging buffer.
template <class Engine, class T>
Status admit(Engine& machine, std::size_t port, const Shape& wanted, T& value, void*& buffer) {
  [[maybe_unused]] const Blueprint& blueprint = machine.blueprint();
  if constexpr (HasDeviceForm<T>) {
    static_assert(!std::same_as<Engine, Machine>,
                  "sinter: a buffer on a device needs a program that was loaded with that device");
    if constexpr (!std::same_as<Engine, Machine>)
      return machine.admit(port, wanted, ArgumentTraits<T>::on_device(value), buffer);
  }
  if constexpr (HasStridedForm<T>) {
    const auto given = ArgumentTraits<T>::axes(value);
    if (without_ones(given.shape) != without_ones(wanted))
      return {Status::Cause::wrong_shape, &blueprint.port(port), given.shape, wanted};
    const Layout dense = row_major(given.shape);
    bool direct = true;
    for (int axis = 0; axis < given.shape.rank; ++axis)
      direct = direct && (given.shape[axis] == 1 || given.layout.strides[axis] == dense.strides[axis]);
    buffer =
        direct || given.data == nullptr ? writable(given.data + given.layout.offset) : machine.staging(port);
    using Plain = std::remove_const_t<typename ArgumentTraits<T>::element>;
    if (!direct && given.data != nullptr && port < blueprint.inputs)
      copy_strided(given.shape, given.data, given.layout, static_cast<Plain*>(buffer), dense);
  }
  if constexpr (HasFlatForm<T>) {
    const auto elements = ArgumentTraits<T>::flat(value);
    const auto size = static_cast<Extent>(elements.size());
    if (size != wanted.size()) return {Status::Cause::wrong_size, &blueprint.port(port), {size}, wanted};
    buffer = writable(elements.data());
  }
  return {};
}

/// Copies a staged output to the caller.
template <class T>
void deliver([[maybe_unused]] Machine& machine, [[maybe_unused]] std::size_t port, [[maybe_unused]] T& value,
             [[maybe_unused]] const void* buffer) {
  using Stored = typename ArgumentTraits<T>::element;
  if constexpr (!std::is_const_v<Stored> && !HasFlatForm<T> && !HasDeviceForm<T>) {
    if (port < machine.blueprint().inputs || buffer != machine.staging(port)) return;
    const auto given = ArgumentTraits<T>::axes(value);
    copy_strided(given.shape, static_cast<const Stored*>(buffer), row_major(given.shape), given.data,
                 given.layout);
  }
}

template <class Signature, Purpose Why, class Runner, int... Is, class... Ts>
// NOLINTNEXTLINE(bugprone-exception-escape): no shape here can outgrow its limits.
Status call(Runner& runner, Indices<Is...> /*all*/, Ts&... values) noexcept {
  Status status;
  if constexpr (Runner::dynamic) {
    Offer offers[Signature::all];
    ((offers[Signature::ports[Is]] = offer_of(values)), ...);
    status = runner.resolve(offers);
  }
  void* buffers[Signature::all] = {};
  const auto admit_all = [&]([[maybe_unused]] bool outputs) {
    [[maybe_unused]] const auto admit_one = [&](std::size_t port, auto& value) {
      if (!status || std::cmp_greater_equal(port, Signature::inputs) != outputs) return;
      if (const Status refusal = admit(runner.machine, port, runner.shapes.shape(port), value, buffers[port]);
          !refusal) [[unlikely]]
        status = runner.shapes.explained(refusal);
    };
    (admit_one(Signature::ports[Is], values), ...);
  };
  admit_all(false);
  if (status && (Runner::dynamic || Why == Purpose::compute))
    status = runner.read_extents(buffers, Unobserved{});
  admit_all(true);
  if (!status || Why == Purpose::measure) return status;
  status = runner.finish(buffers, Unobserved{});
  if (status) (deliver(runner.machine, Signature::ports[Is], values, buffers[Signature::ports[Is]]), ...);
  return status;
}

}  // namespace sinter::detail
