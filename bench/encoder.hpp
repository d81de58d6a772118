#pragma once

#include <sinter/sinter.hpp>

namespace bench {

namespace sn = sinter;

/// A layer of a post-norm transformer encoder.
template <sn::Name Prefix, sn::Extent Heads>
constexpr auto encoder_layer(auto x) {
  constexpr sn::Extent width = sn::extent<-1>(decltype(x){});
  const auto q = sn::split_heads<Heads>(sn::dense<Prefix / "q", width>(x));
  const auto k = sn::split_heads<Heads>(sn::dense<Prefix / "k", width>(x));
  const auto v = sn::split_heads<Heads>(sn::dense<Prefix / "v", width>(x));
  const auto mixed = sn::dense<Prefix / "out", width>(sn::merge_heads(sn::attention(q, k, v)));
  const auto h = sn::layer_norm<Prefix / "norm1">(x + mixed);
  const auto fed = sn::dense<Prefix / "down", width>(sn::gelu(sn::dense<Prefix / "up", 4 * width>(h)));
  return sn::layer_norm<Prefix / "norm2">(h + fed);
}

/// MiniLM has 12 heads.
template <unsigned Layers, sn::Extent Heads = 12>
constexpr auto encoder(auto tokens) {
  return sn::repeat<Layers>(tokens,
                            [](auto x, auto i) { return encoder_layer<sn::Name("layers") / i, Heads>(x); });
}

}  // namespace bench
