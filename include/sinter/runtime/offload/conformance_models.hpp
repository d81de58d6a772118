#pragma once

// The models that the conformance suite runs. Their extents are odd, and larger than a usual tile.

#include <sinter/nn/nn.hpp>
#include <sinter/runtime/model.hpp>

namespace sinter::detail::conformance {

template <Name Label, Extent... Dims>
inline constexpr auto real = input<Label, float, Dims...>;

template <Name Label, Extent... Dims>
inline constexpr auto stored = weight<Label, float, Dims...>;

constexpr auto maps_and_rows() {
  constexpr auto x = real<"x", 3, 37, 70>;
  constexpr auto column = real<"column", 37, 1>;
  constexpr auto scaled = (x * column) + stored<"shift", 70>;
  constexpr auto whole = input<"whole", std::int32_t, 5, 7>;
  // A device that has few ops gets only the kernels of one op.
  return model(
      inputs(x, column, whole), output<"one op, backwards">(flip<1>(x) + column),
      output<"one op, integers">(whole + flip<0>(whole)),
      output<"one op, strided">(slice<2, 1, 70, 2>(x) * column), output<"broadcast">(scaled),
      output<"two results">(gelu(scaled)),
      output<"integers">(where(x > column, cast<std::int64_t>(x * constant<8>), scalar<std::int64_t, -3>)),
      output<"transposed">(transpose<2, 0, 1>(x)),
      output<"joined">(concat<1>(slice<1, 1, 30, 3>(x), exp(flip<2>(x)))), output<"softmax">(softmax(x)),
      output<"inner axis">(mean<1>(x)), output<"all axes">(reduce_max(x)));
}

constexpr auto products() {
  constexpr auto x = real<"x", 2, 67, 45>;
  constexpr auto row = real<"row", 1, 45>;
  constexpr auto keys = real<"keys", 2, 35, 45>;
  return model(
      inputs(x, row, keys), output<"epilogue">(relu(dense<"fc", 71>(x))),
      output<"prologue">(matmul(tanh(row), stored<"w", 45, 130>)),
      output<"siblings">(swiglu(matmul(keys, stored<"gate", 45, 19>), matmul(keys, stored<"up", 45, 19>))),
      output<"two inputs">(matmul(x * constant<0.5>, transpose(keys))),
      output<"backwards">(matmul(flip<1>(x), stored<"back", 45, 3>)),
      output<"attention">(attention(x, keys, sigmoid(keys), causal_mask<67, 35>)));
}

constexpr auto windows() {
  constexpr auto image = real<"image", 2, 6, 13, 19>;
  constexpr auto features = relu(conv2d<"dense", 18, 3, Window{.stride = {2, 1}, .pad = 1}>(image));
  return model(inputs(image), output<"convolution">(features),
               output<"depthwise">(
                   conv2d<"depthwise", 18, 3, Window{.pad = 2, .dilation = 2, .groups = 18}>(features)),
               output<"pool">(max_pool<Pooling{.size = 3, .stride = 2, .pad = 1}>(image)));
}

/// Dynamic extents, a scan, a state that is replaced and one that slides.
constexpr auto stream() {
  constexpr auto x = real<"x", dim<"steps">, 12>;
  constexpr auto h = state<"h", float, 12>;
  constexpr auto past = state<"past", float, 3, 12>;
  constexpr auto cell = [](auto step, auto before) {
    return tanh(step + matmul(before, stored<"mix", 12, 12>));
  };
  constexpr auto driven = dense<"fc", 12>(x);
  constexpr auto joined = concat<0>(past, driven);
  return model(inputs(x), output<"history">(std::get<0>(scan(cell, std::tuple{driven}, std::tuple{h}))),
               output<"norm">(rms_norm(joined)),
               next(h, std::get<0>(fold(cell, std::tuple{driven}, std::tuple{h}))),
               next(past, slice<0>(joined, constant<-3>)));
}

constexpr auto lookup() {
  constexpr auto ids = input<"ids", std::int64_t, 5>;
  constexpr auto x = real<"x", 5, 9>;
  return model(inputs(ids, x), output<"y">(matmul(embedding<"table", 7, 9>(ids) + x, stored<"w", 9, 9>)));
}

}  // namespace sinter::detail::conformance
