#pragma once

// Attention and rotary embeddings, as compositions. A rule finds attention however it was spelled.

#include <sinter/nn/matmul.hpp>
#include <sinter/nn/normalization.hpp>

namespace sinter {

enum class RopeStyle : Extent {
  half_split,   ///< Rotates element i with element i + half, as LLaMA and GPT-NeoX do.
  interleaved,  ///< Rotates element 2i with element 2i + 1, as GPT-J does.
};

namespace ops {

struct ScaledAttention {
  static constexpr const char* name = "attention";
  static constexpr OpKind kind = OpKind::composite;
  double scale = 0;  ///< 0 stands for 1 / sqrt(depth).

  constexpr Value expand(Value q, Value k, Value v) const { return matmul(softmax(scores(q, k)), v); }

  constexpr Value expand(Value q, Value k, Value v, Value mask) const {
    return matmul(SoftmaxOrZeros::expand(masked(scores(q, k), mask)), v);
  }

  static constexpr Value masked(Value raw, Value mask) {
    return mask.element() == Element::boolean ? where(mask, raw, -infinity) : raw + mask;
  }

  constexpr Value scores(Value q, Value k) const {
    if (q.rank() < 2 || k.rank() < 2) return q.fail("operands need at least two axes");
    if (scale == 0 && is_dynamic(q.shape()[-1])) return q.fail("a dynamic depth needs a scale");
    return matmul(q, transpose(k)) * (scale != 0 ? scale : inverse_root(static_cast<double>(q.shape()[-1])));
  }

 private:
  /// Newton's method, since std::sqrt is not constexpr.
  static constexpr double inverse_root(double x) {
    const auto improved = [x](double guess) { return (guess + (x / guess)) / 2; };
    double root = x + 1;
    while (x > 0 && improved(root) < root) root = improved(root);
    return 1 / root;
  }
};

struct Rope {
  static constexpr const char* name = "rope";
  static constexpr OpKind kind = OpKind::composite;
  RopeStyle style = RopeStyle::half_split;

  constexpr Value expand(Value x, Value cos, Value sin) const {
    if (x.rank() == 0 || cos.rank() == 0) return x.fail("operands need at least one axis");
    if (is_dynamic(x.shape()[-1]) || is_dynamic(cos.shape()[-1]))
      return x.fail("the last axis must be static");
    if (2 * cos.shape()[-1] > x.shape()[-1]) return x.fail("more angles than pairs");
    if (x.rank() == max_rank) return x.fail("the operand has over 7 axes");
    const Extent pairs = cos.shape()[-1];
    const bool halves = style == RopeStyle::half_split;
    const Value a = halves ? slice(x, -1, 0, pairs) : slice(x, -1, 0, 2 * pairs, 2);
    const Value b = halves ? slice(x, -1, pairs, 2 * pairs) : slice(x, -1, 1, 2 * pairs, 2);
    const Value first = (a * cos) - (b * sin);
    const Value second = (b * cos) + (a * sin);
    const Value rotated = halves ? concat(first, second, -1)
                                 : reshape(stack<-1>(first, second), first.shape().with(-1, 2 * pairs));
    return 2 * pairs == x.shape()[-1] ? rotated : concat(rotated, slice(x, -1, 2 * pairs), -1);
  }
};

}  // namespace ops

/// softmax(q · kᵀ · Scale + mask) · v over the last two axes. Scale defaults to 1 / sqrt(depth). The mask is
/// optional: a float one is added, and a bool one is true where a query may attend.
template <double Scale = 0.0, Operand Q, Operand K, Operand V, Operand... Mask>
constexpr auto attention(Q q, K k, V v, Mask... mask) {
  return apply<ops::ScaledAttention{Scale}>(q, k, v, mask...);
}

/// True where query i may attend to key j, with the last query seeing the last key.
template <Extent Queries, Extent Keys = Queries>
inline constexpr auto causal_mask = [] {
  static_assert(!is_dynamic(Queries) && !is_dynamic(Keys),
                "sinter: causal_mask: the lengths must be static; use causal_mask_for");
  return arange<std::int64_t, Keys> <=
         reshape<Queries, 1>(arange<std::int64_t, Queries>) + constant<Keys - Queries>;
}();

/// Rotates pairs along x's last axis. `cos` and `sin` are [..., pairs]; elements past the pairs are kept.
template <RopeStyle Style = RopeStyle::half_split, Operand X, Operand Cos, Operand Sin>
constexpr auto rope(X x, Cos cos, Sin sin) {
  return apply<ops::Rope{Style}>(x, cos, sin);
}

/// The angles [..., Depth / 2] of rotary embeddings at the given positions.
template <Extent Depth, double Base = 10000.0, Operand Positions>
constexpr auto rope_angles(Positions positions) {
  static_assert(!is_dynamic(Depth), "sinter: rope_angles: the depth must be static");
  return unsqueeze<-1>(cast<float>(positions)) *
         pow(constant<Base>, arange<float, Depth / 2> * constant<-2.0> / constant<Depth>);
}

/// [..., length, heads · depth] to [..., heads, length, depth].
template <Extent Heads, Expression X>
constexpr auto split_heads(X x) {
  constexpr int batch = X::rank - 2;
  if constexpr (!std::same_as<X, Invalid> && X::shape[-1] % Heads != 0) {
    static_assert(X::shape[-1] % Heads == 0,
                  "sinter: split_heads: the number of heads must divide the last extent");
    return Invalid{};
  } else {
    return apply<ops::Transpose{all_axes(batch) + Shape{-2, -3, -1}}>(
        apply<ops::Reshape{X::shape.range(0, batch + 1) + Shape{Heads, -1}}>(x));
  }
}

/// [..., heads, length, depth] to [..., length, heads · depth].
template <Expression X>
constexpr auto merge_heads(X x) {
  return flatten<-2>(apply<ops::Transpose{all_axes(X::rank - 3) + Shape{-2, -3, -1}}>(x));
}

}  // namespace sinter
