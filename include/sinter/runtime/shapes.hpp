#pragma once

// Works out a run's sizes. When a symbol's value has changed, one pass over the tape gives every extent,
// stride and offset, and they are written straight into the machine's tables. No node updates another's
// shape.

#include <sinter/runtime/blueprint.hpp>
#include <sinter/runtime/tape.hpp>

namespace sinter::detail {

/// What an argument says of its shape.
struct Offer {
  Extent size = 0;
  bool has_axes = false;
  Shape shape{};
};

/// The sizes of a model that has no dynamic extents.
class StaticShapes {
 public:
  explicit StaticShapes(const Blueprint& model) : model_(&model) {}

  static Extent most(Extent x, Formulas /*more*/ = {}) { return x; }

  static void follow(Extent& field, std::span<const Extent> factors, Extent scale = 1, Extent base = 0,
                     Formulas /*more*/ = {}) {
    for (const Extent factor : factors) scale *= factor;
    field = base + scale;
  }

  const Shape& shape(std::size_t port) const { return model_->port(port).type.shape; }
  static Status explained(const Status& status) { return status; }

 private:
  const Blueprint* model_;
};

class DynamicShapes {
 public:
  /// Throws unless every symbol that no tensor bounds has a maximum.
  SINTER_COLD DynamicShapes(const Blueprint& model, const Limits& limits)
      : model_(&model),
        tape_(model.formulas, reads_of(model.nodes)),
        shapes_(model.ports()),
        offered_(tape_.symbols.size()) {
    set_limits(limits);
    for (std::size_t port = 0; port < model.ports(); ++port) {
      const Shape& declared = model.port(port).type.shape;
      follow(shapes_[port], declared);
      Shape& indices = input_symbols_.emplace_back(Shape::filled(declared.rank, -1));
      for (int axis = 0; port < model.inputs && axis < declared.rank; ++axis)
        if (is_dynamic(declared[axis])) indices[axis] = index_of(declared[axis]);
    }
  }

  Tape& tape() { return tape_; }
  const Shape& shape(std::size_t port) const { return shapes_[port]; }

  Limits limits() const { return tape_.limits(); }

  Extent most(Extent x, Formulas more = {}) { return is_dynamic(x) ? tape_.most(tape_.slot_of(x, more)) : x; }

  /// Keeps `field` at base + scale · the product of the factors. The field must stay where it is.
  SINTER_COLD void follow(Extent& field, std::span<const Extent> factors, Extent scale = 1, Extent base = 0,
                          Formulas more = {}) {
    if (std::none_of(factors.begin(), factors.end(), is_dynamic))
      return StaticShapes::follow(field, factors, scale, base);
    Tape::Slot product = tape_.slot_of(1);
    for (const Extent factor : factors) product = tape_.multiply(product, tape_.slot_of(factor, more));
    followers_.push_back({&field, product, scale, base});
    field = base;
  }

  SINTER_COLD void follow(Shape& shape, const Shape& declared) {
    shape = declared;
    for (int axis = 0; axis < shape.rank; ++axis) follow(shape.dims[axis], {&declared.dims[axis], 1});
  }

  Extent index_of(Extent symbol) { return tape_.find(symbol) - tape_.symbols.data(); }

  /// Starts to collect the symbols' values for a run.
  void begin() noexcept { std::fill(offered_.begin(), offered_.end(), -1); }

  /// What has been offered for a symbol, or -1.
  Extent offered(Extent index) const noexcept { return offered_[static_cast<std::size_t>(index)]; }

  // NOLINTNEXTLINE(bugprone-exception-escape): a shape of two numbers always fits.
  Status offer(Extent index, Extent value, const Node& by) noexcept {
    const Extent before = std::exchange(offered_[static_cast<std::size_t>(index)], value);
    if (before >= 0 && before != value)
      return refusal(Status::Cause::extents_disagree, index, &by, {before, value});
    return check_maximum(index, value);
  }

  /// Takes values from the inputs that have axes, and then from those whose size leaves one symbol open.
  Status offer(const Offer* inputs) noexcept {
    for (std::size_t port = 0; port < model_->inputs; ++port) {
      if (!inputs[port].has_axes || inputs[port].shape.rank != input_symbols_[port].rank) continue;
      if (const Status status = offer_axes(port, inputs[port].shape); !status) return status;
    }
    Status stuck;
    for (bool progress = true; progress;) {
      progress = false;
      stuck = {};
      for (std::size_t port = 0; port < model_->inputs; ++port)
        if (const Status status = deduce(port, inputs[port].size, progress);
            status.cause == Status::Cause::unknown_extent) {
          stuck = status;
        } else if (!status) {
          return status;
        }
    }
    for (std::size_t port = 0; !stuck && port < model_->inputs; ++port) {
      const Node& input = model_->port(port);
      if (inputs[port].has_axes && inputs[port].shape.rank != input.type.shape.rank)
        return explained({Status::Cause::wrong_shape, &input, inputs[port].shape, input.type.shape});
    }
    return stuck;
  }

  /// Adopts what was offered, and checks the conditions that need no tensor's value.
  Status settle() noexcept {
    for (std::size_t index = 0; index < offered_.size(); ++index)
      if (offered_[index] >= 0) set(index, offered_[index]);
    return check(0);
  }

  /// The value of the nth symbol that comes from a tensor, from 1.
  Status read(int nth, Extent symbol, Extent value) noexcept {
    const Extent index = index_of(symbol);
    if (const Status status = check_maximum(index, value); !status) return status;
    set(static_cast<std::size_t>(index), value);
    return check(nth);
  }

  Status explained(Status status) const noexcept {
    status.explain_dynamic = explain_dynamic;
    status.formulas = model_->formulas;
    return status;
  }

 private:
  struct Follower {
    Extent* field;
    Tape::Slot slot;
    Extent scale;
    Extent base;
  };

  SINTER_COLD void set_limits(const Limits& limits) {
    std::string names;
    std::string missing;
    for (Tape::Symbol& symbol : tape_.symbols) {
      if (symbol.formula->b != 0) continue;
      for (const Limit& limit : limits)
        if (limit.symbol == symbol.formula->name) symbol.most = limit.size;
      names.append(names.empty() ? "" : ", ").append(quote(symbol.formula->name));
      if (symbol.most < 0)
        missing.append(missing.empty() ? "{" : ", {").append(quote(symbol.formula->name)).append(", 64}");
    }
    for (const Limit& limit : limits) {
      const auto matches = [&](const Tape::Symbol& symbol) {
        return limit.symbol == symbol.formula->name && symbol.formula->b == 0;
      };
      if (std::none_of(tape_.symbols.begin(), tape_.symbols.end(), matches))
        throw Error("sinter: " + quote(limit.symbol) +
                    " is not among the symbols that take a maximum: " + names);
      if (limit.size < 0) throw Error("sinter: the maximum of " + quote(limit.symbol) + " is negative");
    }
    if (!missing.empty())
      throw Error("sinter: a session needs each symbol's maximum, as in session({" + missing + "})");
  }

  Status refusal(Status::Cause cause, Extent index, const Node* node, const Shape& sizes) const noexcept {
    return explained({cause, node, sizes, {}, tape_.symbols[static_cast<std::size_t>(index)].formula});
  }

  // NOLINTNEXTLINE(bugprone-exception-escape): a shape of two numbers always fits.
  Status check_maximum(Extent index, Extent value) const noexcept {
    const Extent most = tape_.symbols[static_cast<std::size_t>(index)].most;
    return value >= 0 && value <= most ? Status{}
                                       : refusal(Status::Cause::above_maximum, index, nullptr, {value, most});
  }

  /// Static axes are checked first, so that a transposed shape is not blamed on a symbol. Those of 1 may
  /// move.
  Status offer_axes(std::size_t port, const Shape& given) noexcept {
    const Node& input = model_->port(port);
    const Shape& symbols = input_symbols_[port];
    const Shape& declared = input.type.shape;
    for (int axis = 0; axis < given.rank; ++axis)
      if (symbols[axis] < 0 && given[axis] != declared[axis] && given[axis] != 1 && declared[axis] != 1)
        return explained({Status::Cause::wrong_shape, &input, given, declared});
    for (int axis = 0; axis < given.rank; ++axis) {
      if (symbols[axis] < 0) continue;
      if (const Status status = offer(symbols[axis], given[axis], input); !status) return status;
    }
    return {};
  }

  // NOLINTNEXTLINE(bugprone-exception-escape): a shape of two numbers always fits.
  Status deduce(std::size_t port, Extent size, bool& progress) noexcept {
    const Node& input = model_->port(port);
    Extent known = 1;
    Extent open = -1;
    int open_count = 0;
    for (int axis = 0; axis < input.type.shape.rank; ++axis) {
      const Extent index = input_symbols_[port][axis];
      const Extent value = index < 0 ? input.type.shape[axis] : offered(index);
      if (value >= 0) {
        known *= value;
      } else {
        open = index;
        ++open_count;
      }
    }
    if (open_count == 0) return {};
    if (open_count > 1 || known == 0) return refusal(Status::Cause::unknown_extent, open, &input, {});
    if (size % known != 0) return explained({Status::Cause::wrong_size, &input, {size}, input.type.shape});
    progress = true;
    return offer(open, size / known, input);
  }

  void set(std::size_t index, Extent value) noexcept {
    if (std::exchange(tape_.values[tape_.symbols[index].slot], value) != value) stale_ = true;
  }

  Status check(int stage) noexcept {
    if (std::exchange(stale_, false)) {
      tape_.evaluate();
      for (const Follower& follower : followers_)
        *follower.field = follower.base + (follower.scale * tape_.values[follower.slot]);
      checked_ = 0;
    }
    if (stage < checked_) return {};
    Shape sizes;
    if (const Formula* failed = tape_.failed_condition(stage, sizes))
      return explained({Status::Cause::condition_fails, nullptr, sizes, {}, failed});
    checked_ = stage + 1;
    return {};
  }

  const Blueprint* model_;
  Tape tape_;
  std::vector<Shape> shapes_;         // Of the ports, in the present run.
  std::vector<Shape> input_symbols_;  // For each port's axis: the index of its symbol, or -1.
  std::vector<Extent> offered_;
  std::vector<Follower> followers_;
  bool stale_ = true;
  int checked_ = 0;  // Stages whose conditions hold for the present values.
};

}  // namespace sinter::detail
