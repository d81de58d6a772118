#pragma once

// Layers for a signal that arrives in blocks. Each keeps what it needs of the past in the session, so the
// output does not depend on where the signal is cut. Weights are those of the PyTorch modules.

#include <sinter/nn/conv_layers.hpp>
#include <sinter/nn/dynamic.hpp>
#include <sinter/nn/recurrent_layers.hpp>

namespace sinter {

/// A Conv1d over [batch, channels, time] whose input is padded at the start only, by (Size - 1) · Dilation.
/// The session keeps that much input, as the state `Prefix.history`.
template <Name Prefix, Extent Outputs, std::int32_t Size, std::int32_t Dilation = 1, std::int32_t Groups = 1,
          Bias Biased = Bias::on, Expression X>
constexpr auto causal_conv1d(X x) {
  static_assert(Size >= 1 && Dilation >= 1, "sinter: causal_conv1d: the size or the dilation is below 1");
  constexpr auto window = Window{.dilation = Dilation, .groups = Groups};
  if constexpr (Size <= 1 || Dilation < 1) {
    return conv1d<Prefix, Outputs, Size, window, Biased>(x);
  } else {
    return conv1d<Prefix, Outputs, Size, window, Biased>(
        with_history<Prefix / "history", Extent{Size - 1} * Dilation>(x));
  }
}

namespace detail {

template <int Gates, Name Prefix, Extent Hidden, Recurrence Options, unsigned Layer, Bias Biased, class X>
constexpr auto streaming_module(X x) {
  static_assert(Options.direction == Direction::forward, "sinter: a streaming layer runs forward only");
  constexpr Extent batch = extent<(Options.batch_first ? 0 : 1)>(X{});
  constexpr auto h = state<Prefix / "h_l" + (Name("") / Layer).text, float, 1, batch, Hidden>;
  if constexpr (Gates == 4) {
    constexpr auto c = state<Prefix / "c_l" + (Name("") / Layer).text, float, 1, batch, Hidden>;
    const auto result = recurrent_module<Gates, Prefix, Hidden, Options, Layer, Biased>(x, h, c);
    return updating(result.sequence, next(h, result.h), next(c, result.c));
  } else {
    const auto result = recurrent_module<Gates, Prefix, Hidden, Options, Layer, Biased>(x, h);
    return updating(result.sequence, next(h, result.h));
  }
}

}  // namespace detail

// As `rnn`, `gru` and `lstm` with a prefix, but the result is only the sequence. The session keeps the
// states, [1, batch, Hidden], as `Prefix.h_l0` and `Prefix.c_l0`.

template <Name Prefix, Extent Hidden, Recurrence Options = Recurrence{}, unsigned Layer = 0,
          Bias Biased = Bias::on, Expression X>
constexpr auto streaming_rnn(X x) {
  return detail::streaming_module<1, Prefix, Hidden, Options, Layer, Biased>(x);
}

template <Name Prefix, Extent Hidden, Recurrence Options = Recurrence{}, unsigned Layer = 0,
          Bias Biased = Bias::on, Expression X>
constexpr auto streaming_gru(X x) {
  return detail::streaming_module<3, Prefix, Hidden, Options, Layer, Biased>(x);
}

template <Name Prefix, Extent Hidden, Recurrence Options = Recurrence{}, unsigned Layer = 0,
          Bias Biased = Bias::on, Expression X>
constexpr auto streaming_lstm(X x) {
  return detail::streaming_module<4, Prefix, Hidden, Options, Layer, Biased>(x);
}

}  // namespace sinter
