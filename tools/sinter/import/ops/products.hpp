#pragma once

// Matrix products, attention and rotary embeddings.

#include "import/ops/indexing.hpp"
#include "import/ops/reductions.hpp"

namespace sinter::tool::translators {

inline Term product_of(Term a, Term b) { return emit(ops::VectorMatMul{}, "sn::matmul", {a, b}); }

inline Results matmul(const Call& node) { return product_of(node[0], node[1]); }

inline Results gemm(const Call& node) {
  require(node[1].rank() == 2 && (node[0].rank() == 2 || node.opset() >= 29), "the operands need two axes");
  const Term a = node.flag("transA") && node[0].rank() > 1 ? transpose(node[0]) : node[0];
  const float alpha = node.real("alpha", 1);
  const float beta = node.real("beta", 1);
  const Term bias = node.optional(2) && beta != 0 ? scaled(node[2], beta) : Term();
  const Term y =
      node.flag("transB") ? emit(ops::Linear{}, "sn::linear", {a, node[1]}) : product_of(a, node[1]);
  if (!bias) return scaled(y, alpha);
  require(broadcasts_to(bias.shape(), y.shape()) ||
              (bias.rank() <= y.rank() && any_dynamic(bias.shape() + y.shape())),
          "C does not broadcast to " + to_string(y.type()));
  return node.flag("transB") && alpha == 1 ? emit(ops::Linear{}, "sn::linear", {a, node[1], bias})
                                           : scaled(y, alpha) + bias;
}

/// [batch, length, heads · depth] to [batch, heads, length, depth]. Four axes are already that.
inline Term split_heads(const Call& node, Term x, const char* attribute) {
  if (x.rank() == 4) return x;
  const Extent heads = node.integer(attribute);
  require(x.rank() == 3 && heads > 0 && heads <= fixed(x.extent(2)),
          "cannot split " + to_string(x.type()) + " into heads");
  return respelled(
      transpose(emit(ops::Reshape{{x.extent(0), x.extent(1), heads, -1}}, "", {x}), {0, 2, 1, 3}),
      call_of(function("split_heads", heads), {x}));
}

inline Term merge_heads(Term x) {
  return respelled(emit(ops::Reshape{{x.extent(0), x.extent(2), times(x.extent(1), x.extent(3))}}, "",
                        {transpose(x, {0, 2, 1, 3})}),
                   call_of("sn::merge_heads", {x}));
}

/// Where queries may attend by their position alone; empty if everywhere.
inline Term positional_mask(const Call& node, Extent queries, Extent keys) {
  const Term lengths = node.optional(6) ? reshape(node[6], {-1, 1, 1, 1}) : Term();
  Term allowed = lengths ? less(counting(node.terms(), keys), lengths) : Term();
  const Extent behind = node.integer("left_window_size", unbounded);
  const Extent ahead = node.flag("is_causal") ? 0 : node.integer("right_window_size", unbounded);
  require(behind >= unbounded && ahead >= unbounded, "a window size is below -1");
  if (behind == unbounded && ahead == unbounded) return allowed;
  const Term offset = lengths ? lengths - size_term(node.terms(), queries)
                              : size_term(node.terms(), node.optional(4) ? node[4].extent(2) : 0);
  if (any_dynamic({queries, keys})) {
    const Term own = unsqueeze(counting(node.terms(), queries), {1}) + offset;
    const Term distance = counting(node.terms(), keys) - own;
    const auto limit = [&](Term low, Term high) {
      const Term within = infix(ops::LessEqual{}, "<=", low, high);
      allowed = allowed ? both(allowed, within) : within;
    };
    if (ahead != unbounded) limit(distance, number(distance, ahead));
    if (behind != unbounded) limit(number(distance, -behind), distance);
    return allowed;
  }
  const auto side = [](Extent limit) { return limit == unbounded ? "sn::unbounded" : spell(limit); };
  const Term window = emit(ops::WindowMask{queries, keys, behind, ahead},
                           function("window_mask", queries, keys, side(behind), side(ahead)), {offset});
  return allowed ? both(allowed, window) : window;
}

inline Term attention_mask(const Call& node, Extent queries, Extent keys) {
  const Term allowed = positional_mask(node, queries, keys);
  if (!node.optional(3)) return allowed;
  const bool is_bool = node[3].element() == Element::boolean;
  Term mask = is_bool ? node[3] : cast(node[3], Element::f32);
  const Term barred = is_bool ? number(mask, false) : number(mask, -infinity);
  // From opset 24, a short mask bars the keys that it leaves out; before, it could only broadcast.
  const Extent given = mask.rank() > 0 ? mask.extent(-1) : keys;
  if (is_dynamic(given)) {
    mask = reshape(mask, mask.shape().with(-1, keys));  // Two symbols for one length must agree at run time.
  } else if (given < keys && (node.opset() >= 24 || given > 1)) {
    mask = pad(mask, -1, 0, fixed(keys) - given, barred);
  }
  if (!allowed) return mask;
  return is_bool ? both(allowed, mask) : where(allowed, mask, barred);
}

inline Results attention(const Call& node) {
  Term q = split_heads(node, node[0], "q_num_heads");
  Term k = split_heads(node, node[1], "kv_num_heads");
  Term v = split_heads(node, node[2], "kv_num_heads");
  if (node.optional(4) || node.optional(5)) {
    k = concat({node[4], k}, 2);
    v = concat({node[5], v}, 2);
  }
  const float scale = node.real("scale", 0);
  if (node.has("scale") && scale == 0)
    q = q * number(q, 0);  // To the library, a scale of 0 means the default.
  const float softcap = node.real("softcap", 0);
  // ONNX adds even a bool mask, so a NaN score shows through it, except where a query has no key at all.
  Term bias = attention_mask(node, q.extent(2), k.extent(2));
  if (bias && bias.element() == Element::boolean) bias = where(bias, number(q, 0), number(q, -infinity));
  const bool sees_first_key = !node.optional(3) && !node.optional(6) && !node.has("left_window_size");
  const auto zero_if_barred = [&](Term y) {
    if (!bias || sees_first_key) return y;
    const Term highest = bias.rank() == 0 ? bias : reduce_over<ops::ReduceMax>(bias, {-1});
    return where(infix(ops::Equal{}, "==", highest, number(q, -infinity)), number(q, 0), y);
  };
  const Terms operands = present({q, k, v, bias});
  const auto up_to = [&](Extent stage) {
    const std::vector<std::string> stages{"output", "scores", "capped", "masked", "probabilities"};
    Options options("Attending");
    options.add(scale != 0, "scale", spell(scale)).add(softcap > 0, "softcap", spell(softcap));
    options.add(stage != 0, "stage", "sn::AttentionStage::" + stages.begin()[stage]);
    return emit(ops::GroupedAttention{{scale, softcap, static_cast<AttentionStage>(stage)}},
                function("grouped_attention", options.spelled()), operands);
  };
  const Term y = zero_if_barred(up_to(0));
  const Extent mode = node.integer("qk_matmul_output_mode", 0);
  return Terms{node[0].rank() == 3 ? merge_heads(y) : y, k, v,
               mode == 3 ? zero_if_barred(up_to(4)) : up_to(1 + mode)};
}

inline Results rotary_embedding(const Call& node) {
  const Term x = split_heads(node, node[0], "num_heads");
  const Extent rotated = node.integer("rotary_embedding_dim", 0);
  const Extent pairs = (rotated == 0 ? fixed(x.extent(-1)) : rotated) / 2;
  const auto table = [&](Term cache) {
    require(cache.extent(-1) >= pairs, "the caches hold fewer than " + spell(pairs) + " angles");
    return unsqueeze(slice(node.optional(3) ? take(cache, node[3], 0) : cache, -1, 0, pairs), {-3});
  };
  const bool interleaved = node.flag("interleaved");
  const Term y = emit(ops::Rope{interleaved ? RopeStyle::interleaved : RopeStyle::half_split},
                      function("rope", interleaved ? "sn::RopeStyle::interleaved" : ""),
                      {x, table(node[1]), table(node[2])});
  return node[0].rank() == 3 ? merge_heads(y) : y;
}

inline constexpr Operator product_operators[] = {
    {"Attention", attention,
     "is_causal kv_num_heads q_num_heads qk_matmul_output_mode=0|1|2|3 scale softcap softmax_precision "
     "left_window_size right_window_size"},
    {"Gemm", gemm, "alpha beta transA transB broadcast"},
    {"MatMul", matmul},
    {"RotaryEmbedding", rotary_embedding, "interleaved num_heads rotary_embedding_dim"},
};

}  // namespace sinter::tool::translators
