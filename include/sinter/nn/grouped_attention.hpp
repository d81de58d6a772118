#pragma once

// Attention as ONNX defines it: several query heads may share one key and value head, scores may be capped,
// and a query that may attend to nothing gives zeros. Shared heads are a broadcast batch axis, so nothing is
// copied.

#include <sinter/nn/attention.hpp>
#include <sinter/nn/dynamic.hpp>

namespace sinter {

/// Where `grouped_attention` stops. All but `output` are [batch, heads, queries, keys].
enum class AttentionStage : Extent { output, scores, capped, masked, probabilities };

struct Attending {
  double scale = 0;    ///< 0 stands for 1 / sqrt(depth).
  double softcap = 0;  ///< If above 0, scores become softcap · tanh(score / softcap) before the mask.
  AttentionStage stage = AttentionStage::output;
};

/// As a side of `window_mask`: no limit.
inline constexpr Extent unbounded = -1;

namespace ops {

struct GroupedAttention {
  static constexpr const char* name = "grouped_attention";
  static constexpr OpKind kind = OpKind::composite;
  Attending options;

  constexpr Value expand(Value q, Value k, Value v, Value mask = {}) const {
    if (q.rank() != 4 || k.rank() != 4 || v.rank() != 4)
      return q.fail("operands need [batch, heads, length, depth]");
    const Extent heads = q.shape()[1];
    const Extent shared = k.shape()[1];
    if (is_dynamic(heads) || is_dynamic(shared) ||
        (mask.graph != nullptr && is_dynamic(mask.shape().padded(4)[1])))
      return q.fail("the numbers of heads must be static");
    if (heads < 1 || shared < 1 || heads % shared != 0 || v.shape()[1] != shared)
      return q.fail("key and value heads must be as many, and divide the query heads");
    if (mask.graph != nullptr && !sinter::detail::spreads_over(mask, q.shape().with(3, k.shape()[2])))
      return q.fail("the mask does not broadcast");

    const auto grouped = [&](Value x) {
      if (heads == shared) return x;
      const Shape shape = x.shape().padded(4);
      const Extent outer = smaller(shape[1], shared);
      return reshape(x, {shape[0], outer, shape[1] / outer, shape[2], shape[3]});
    };
    const auto merged = [&](Value x) {
      return reshape(x, {x.shape()[0], heads, x.shape()[-2], x.shape()[-1]});
    };

    const Value queries = grouped(q);
    Value y = ScaledAttention{options.scale}.scores(queries, grouped(k));
    if (options.stage == AttentionStage::scores) return merged(y);
    if (options.softcap > 0) y = tanh(y * (1 / options.softcap)) * options.softcap;
    if (options.stage == AttentionStage::capped) return merged(y);
    if (mask.graph != nullptr) y = ScaledAttention::masked(y, grouped(mask));
    if (options.stage == AttentionStage::masked) return merged(y);
    y = mask.graph != nullptr ? SoftmaxOrZeros::expand(y) : softmax(y);
    return merged(options.stage == AttentionStage::probabilities ? y : matmul(y, grouped(v)));
  }
};

struct WindowMask {
  static constexpr const char* name = "window_mask";
  static constexpr OpKind kind = OpKind::composite;
  static constexpr bool holds_extents = true;
  Extent queries = 0;
  Extent keys = 0;
  Extent behind = unbounded;
  Extent ahead = 0;

  constexpr Value expand(Value offset) const {
    if (!is_integer(offset.element())) return offset.fail("the offset must be an integer");
    if (is_dynamic(behind) || is_dynamic(ahead)) return offset.fail("the window must be static");
    const Value own = unsqueeze<1>(iota(offset, queries)) + cast(offset, Element::i64);
    const Value distance = iota(offset, keys) - own;
    if (behind < 0 && ahead < 0) return broadcast(literal(offset, true, Element::boolean), distance.shape());
    if (behind < 0) return distance <= ahead;
    const Value recent = distance >= -behind;
    return ahead < 0 ? recent : recent && distance <= ahead;
  }
};

}  // namespace ops

/// Attention of q [batch, heads, queries, depth] over k and v [batch, fewer heads, keys, depth]. The mask is
/// optional: a float one is added, and a bool one is true where a query may attend.
template <Attending Options = Attending{}, Operand Q, Operand K, Operand V, Operand... Mask>
constexpr auto grouped_attention(Q q, K k, V v, Mask... mask) {
  return apply<ops::GroupedAttention{Options}>(q, k, v, mask...);
}

/// [..., Queries, Keys]: true where key j is at most Behind before, and Ahead after, position `offset + i`.
/// The offset is an integer scalar, or a tensor such as [batch, 1, 1, 1].
template <Extent Queries, Extent Keys, Extent Behind, Extent Ahead, Operand Offset>
constexpr auto window_mask(Offset offset) {
  return apply<ops::WindowMask{Queries, Keys, Behind, Ahead}>(offset);
}

/// The same for lengths that may be dynamic.
template <Extent Behind, Extent Ahead, SizeOperand Queries, SizeOperand Keys, Expression Offset>
constexpr auto window_mask_for(Queries queries, Keys keys, Offset offset) {
  return window_mask<detail::extent_in<Queries>(), detail::extent_in<Keys>(), Behind, Ahead>(
      detail::given(offset, queries, keys));
}

}  // namespace sinter
