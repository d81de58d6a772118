#pragma once

// LSTM, GRU and RNN, with ONNX's operands in ONNX's order. For D directions, G gates and H hidden units:
//
//   x [steps, batch, inputs]   w [D, G·H, inputs]   r [D, G·H, H]   b [D, 2·G·H]
//   lengths [batch]            h, c [D, batch, H]   peepholes [D, 3·H]
//
// All after r are optional: leave them off, or pass `none`. The sequence that results is [steps, D, batch,
// H]. With `batch_first`, the batch axis comes first in x, in the states and in the results.

#include <sinter/nn/recurrent_cells.hpp>
#include <sinter/nn/scan.hpp>

namespace sinter {

/// Stands for an operand that is left out.
struct None {};
inline constexpr None none;

template <class T>
concept OptionalExpression = Expression<T> || std::same_as<T, None>;

struct Recurrence {
  Direction direction = Direction::forward;
  bool batch_first = false;
  GateOrder gate_order = GateOrder::onnx;
  bool linear_before_reset = false;  ///< GRU: the reset gate scales the state's product, as in PyTorch.
  bool input_forget = false;         ///< LSTM: the forget gate is 1 - the input gate.
  float clip = 0;                    ///< If above 0, gates are clamped to ±clip before their activations.
  /// One for an RNN, two for a GRU and three for an LSTM; then as many again for a second direction.
  Activation activations[6]{};
};

/// A recurrent layer's output at every step, and its states after the last. Only an LSTM has a `c`.
template <class Sequence, class H, class C = None>
struct Recurred {
  Sequence sequence;
  H h;
  C c;
};

namespace ops {

/// One direction's [batch, hidden] of a layer's initial state.
struct InitialState {
  static constexpr const char* name = "initial state";
  static constexpr OpKind kind = OpKind::composite;
  static constexpr bool holds_extents = true;
  Extent side = 0;
  Extent axis = 0;  ///< Of the directions.
  Extent directions = 1;
  Extent batch = 1;
  Extent hidden = 1;

  constexpr Value expand(Value state) const {
    if (axis == 0 && !state.algebra().agree(state.shape(), {directions, batch, hidden}))
      return state.fail("it is not [directions, batch, hidden]");
    if (axis == 1 && !state.algebra().agree(state.shape(), {batch, directions, hidden}))
      return state.fail("it is not [batch, directions, hidden]");
    return reshape(directions == 1 ? state : slice(state, axis, side, side + 1), {batch, hidden});
  }
};

/// [steps, batch, 1]: whether each step is within its sequence's length.
struct WithinLength {
  static constexpr const char* name = "sequence lengths";
  static constexpr OpKind kind = OpKind::composite;
  static constexpr bool holds_extents = true;
  Extent steps = 0;
  Extent batch = 0;

  constexpr Value expand(Value lengths) const {
    if (!is_integer(lengths.element()) || !lengths.algebra().agree(lengths.shape(), {batch}))
      return lengths.fail("they are not one integer for each sequence");
    const Value positions = reshape(iota(lengths, steps), {steps, 1, 1});
    return positions < reshape(cast(lengths, Element::i64), {batch, 1});
  }
};

/// Joins the directions' histories [steps, batch, hidden] into a layer's sequence, or their final states
/// [batch, hidden] into its own.
struct JoinDirections {
  static constexpr const char* name = "join directions";
  static constexpr OpKind kind = OpKind::composite;
  std::int32_t batch_first = 0;

  constexpr Value expand(Value only) const { return ordered(unsqueeze<-2>(only)); }

  /// Directions sit next to the hidden axis in memory, where the next layer wants them.
  constexpr Value expand(Value forward, Value backward) const {
    const Value first = unsqueeze<-2>(forward);
    return ordered(concat(first, unsqueeze<-2>(backward), -2));
  }

 private:
  constexpr Value ordered(Value joined) const {
    if (joined.rank() == 3) return batch_first != 0 ? joined : transpose(joined, {1, 0, 2});
    return transpose(joined, batch_first != 0 ? Shape{1, 0, 2, 3} : Shape{0, 2, 1, 3});
  }
};

}  // namespace ops

namespace detail {

/// Applies Op to the expressions, and to `last` unless it is `none`. Going through `apply` would lengthen
/// errors.
template <auto Op, class Last, class... Xs>
constexpr auto apply_with_optional(Last /*last*/, Xs... /*xs*/) {
  if constexpr (std::same_as<Last, None>) {
    return make_expr<Op, "", Xs...>();
  } else {
    return make_expr<Op, "", Xs..., Last>();
  }
}

/// A `scan` and its `fold`, as a pair. A single step needs no loop.
template <Direction Along, class Cell, class First, class... Rest, class... States>
constexpr auto scan_or_step(Cell cell, std::tuple<First, Rest...> sequences, std::tuple<States...> initial) {
  if constexpr (First::shape[0] == 1) {
    return []<class... Next>(std::tuple<Next...> next) {
      return std::pair{std::tuple{unsqueeze<0>(Next{})...}, next};
    }(decltype(cell(squeeze<0>(First{}), squeeze<0>(Rest{})..., States{}...)){});
  } else {
    return std::pair{scan<Along>(cell, sequences, initial), fold<Along>(cell, sequences, initial)};
  }
}

/// A layer of 1, 3 or 4 gates: an RNN, a GRU or an LSTM.
template <int Gates, Recurrence Options, class X, class W, class R, class B, class Lengths, class Peepholes>
class RecurrentLayer {
 public:
  template <class... States>
  static constexpr auto run(States... initial) {
    using Checked = decltype(apply_with_optional<projection(0)>(B{}, X{}, W{}, R{}));
    if constexpr (std::same_as<Checked, Invalid>) {
      return Recurred<Invalid, Invalid, Invalid>{};
    } else if constexpr (directions == 1) {
      return join(pass<0>(start<0>(initial)...));
    } else {
      return join(pass<0>(start<0>(initial)...), pass<1>(start<1>(initial)...));
    }
  }

 private:
  static constexpr int directions = Options.direction == Direction::both ? 2 : 1;
  static constexpr int batch_axis = Options.batch_first ? 0 : 1;
  static constexpr Extent batch = X::shape.dims[batch_axis];
  static constexpr Extent hidden = R::shape.dims[2];

  static constexpr ops::CellOptions cell_options(int side) {
    constexpr int count = Gates == 1 ? 1 : Gates - 1;
    ops::CellOptions cell{{},
                          Options.clip,
                          side,
                          Options.gate_order,
                          Gates == 3 && Options.linear_before_reset ? 1 : 0,
                          Options.input_forget ? 1 : 0};
    for (int i = 0; i < count; ++i) cell.activations[i] = Options.activations[(side * count) + i];
    return cell;
  }

  static constexpr ops::InputProjection projection(int side) {
    return {cell_options(side), Gates, directions, 1 - batch_axis};
  }

  template <int Side, class State>
  static constexpr auto start([[maybe_unused]] State state) {
    if constexpr (std::same_as<State, None>) {
      return zeros<batch, hidden>;
    } else {
      return apply<ops::InitialState{Side, 1 - batch_axis, directions, batch, hidden}>(state);
    }
  }

  static constexpr auto within_length() {
    return apply<ops::WithinLength{X::shape.dims[1 - batch_axis], batch}>(Lengths{});
  }

  template <int Side, class Step, class H>
  static constexpr auto advance(Step step, H h) {
    if constexpr (Gates == 1) {
      return std::tuple{apply<ops::RnnCell{cell_options(Side)}>(step, h, R{})};
    } else {
      return std::tuple{apply_with_optional<ops::GruCell{cell_options(Side)}>(B{}, step, h, R{})};
    }
  }

  template <int Side, class Step, class H, class C>
  static constexpr auto advance(Step step, H h, C c) {
    const auto next_c =
        apply_with_optional<ops::LstmCell<false>{cell_options(Side)}>(Peepholes{}, step, h, c, R{});
    return std::tuple{
        apply_with_optional<ops::LstmCell<true>{cell_options(Side)}>(Peepholes{}, step, h, next_c, R{}),
        next_c};
  }

  /// The states' histories and final values in one direction. Past a sequence's length, its states stand
  /// still.
  template <int Side, class... States>
  static constexpr auto pass(States... initial) {
    const auto projected = apply_with_optional<projection(Side)>(B{}, X{}, W{}, R{});
    constexpr Direction along =
        Side == 1 || Options.direction == Direction::reverse ? Direction::reverse : Direction::forward;
    if constexpr (std::same_as<Lengths, None>) {
      const auto cell = [](auto step, auto... states) { return advance<Side>(step, states...); };
      return scan_or_step<along>(cell, std::tuple{projected}, std::tuple{initial...});
    } else {
      const auto cell = [](auto step, auto live, auto... states) {
        return hold(live, advance<Side>(step, states...), states...);
      };
      return scan_or_step<along>(cell, std::tuple{projected, within_length()}, std::tuple{initial...});
    }
  }

  template <class Live, class... Next, class... States>
  static constexpr auto hold(Live live, std::tuple<Next...> /*next*/, States... states) {
    return std::tuple{where(live, Next{}, states)...};
  }

  template <class History>
  static constexpr auto emitted(History history) {
    if constexpr (std::same_as<Lengths, None>) {
      return history;
    } else {
      return where(within_length(), history, constant<0>);
    }
  }

  template <class... Passes>
  static constexpr auto join(Passes... passes) {
    constexpr ops::JoinDirections joining{1 - batch_axis};
    using Sequence = decltype(apply<joining>(emitted(std::get<0>(passes.first))...));
    using H = decltype(apply<joining>(std::get<0>(passes.second)...));
    if constexpr (Gates == 4) {
      return Recurred<Sequence, H, decltype(apply<joining>(std::get<1>(passes.second)...))>{};
    } else {
      return Recurred<Sequence, H>{};
    }
  }
};

}  // namespace detail

template <Recurrence Options = Recurrence{}, Expression X, Expression W, Expression R,
          OptionalExpression B = None, OptionalExpression Lengths = None, OptionalExpression H = None>
constexpr auto rnn(X /*x*/, W /*w*/, R /*r*/, B /*b*/ = {}, Lengths /*lengths*/ = {}, H h = {}) {
  return detail::RecurrentLayer<1, Options, X, W, R, B, Lengths, None>::run(h);
}

template <Recurrence Options = Recurrence{}, Expression X, Expression W, Expression R,
          OptionalExpression B = None, OptionalExpression Lengths = None, OptionalExpression H = None>
constexpr auto gru(X /*x*/, W /*w*/, R /*r*/, B /*b*/ = {}, Lengths /*lengths*/ = {}, H h = {}) {
  return detail::RecurrentLayer<3, Options, X, W, R, B, Lengths, None>::run(h);
}

template <Recurrence Options = Recurrence{}, Expression X, Expression W, Expression R,
          OptionalExpression B = None, OptionalExpression Lengths = None, OptionalExpression H = None,
          OptionalExpression C = None, OptionalExpression Peepholes = None>
constexpr auto lstm(X /*x*/, W /*w*/, R /*r*/, B /*b*/ = {}, Lengths /*lengths*/ = {}, H h = {}, C c = {},
                    Peepholes /*peepholes*/ = {}) {
  return detail::RecurrentLayer<4, Options, X, W, R, B, Lengths, Peepholes>::run(h, c);
}

}  // namespace sinter
