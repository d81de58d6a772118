#include "support.hpp"

namespace nn_test {
namespace {

using sn::AttentionStage;

/// Takes scores [batch, heads, queries, keys] through softmax and onto the values.
Tensor attend(const Tensor& scores, const Tensor& v) {
  const Extent sharing = scores.shape()[1] / v.shape()[1];
  return tabulate(scores.shape().with(3, v.shape()[3]), [&](const Shape& i) {
    double weighted = 0;
    double total = 0;
    for (Extent key = 0; key < v.shape()[2]; ++key) {
      const double raised = std::exp(at(scores, i.with(3, key)));
      weighted += raised * at(v, {i[0], i[1] / sharing, key, i[3]});
      total += raised;
    }
    return total == 0 ? 0 : weighted / total;
  });
}

Tensor products(const Tensor& q, const Tensor& k, double scale) {
  const Extent sharing = q.shape()[1] / k.shape()[1];
  return tabulate(q.shape().with(3, k.shape()[2]), [&](const Shape& i) {
    double total = 0;
    for (Extent d = 0; d < q.shape()[3]; ++d)
      total += at(q, i.with(3, d)) * at(k, {i[0], i[1] / sharing, i[3], d});
    return total * scale;
  });
}

TEST_CASE("attention scales by the root of the depth, and adds a float mask") {
  Random random(8);
  const Tensor q = random.reals({2, 2, 3, 7});
  const Tensor k = random.reals({2, 2, 5, 7});
  const Tensor v = random.reals({2, 2, 5, 4});
  const Tensor mask = random.reals({3, 5});
  const Tensor scores = products(q, k, 1 / std::sqrt(7));
  CHECK_TENSOR(run(ops::ScaledAttention{}, q, k, v), attend(scores, v));
  CHECK_TENSOR(run(ops::ScaledAttention{}, q, k, v, mask), attend(run(ops::Add{}, scores, mask), v));
}

TEST_CASE("grouped attention shares heads, caps before it masks, and zeroes a query with no keys") {
  Random random(9);
  const Tensor q = random.reals({2, 6, 3, 7});
  const Tensor k = random.reals({2, 2, 5, 7});
  const Tensor v = random.reals({2, 2, 5, 4});
  const Tensor scores = products(q, k, 0.75);
  const Tensor capped =
      tabulate(scores.shape(), [&](const Shape& i) { return std::tanh(at(scores, i) * 2) / 2; });
  for (const Extent mask_heads : {1, 6}) {
    const Tensor allowed =
        tabulate({mask_heads, 3, 5}, [&](const Shape& i) { return i[1] == 1 ? 0 : random.between(0, 1); });
    const Tensor masked = tabulate(scores.shape(), [&](const Shape& i) {
      return at(allowed, i.range(1, 4)) != 0 ? at(capped, i) : -sn::infinity;
    });
    const auto stage = [&](AttentionStage last) {
      return run(ops::GroupedAttention{{0.75, 0.5, last}}, q, k, v, bools(allowed.shape(), allowed.reals));
    };
    CHECK_TENSOR(stage(AttentionStage::scores), scores);
    CHECK_TENSOR(stage(AttentionStage::capped), capped);
    CHECK_TENSOR(stage(AttentionStage::masked), masked);
    CHECK_TENSOR(stage(AttentionStage::probabilities),
                 attend(masked, tabulate({2, 1, 5, 5}, [](const Shape& i) { return i[2] == i[3] ? 1 : 0; })));
    CHECK_TENSOR(stage(AttentionStage::output), attend(masked, v));
  }
  for (const Extent heads : {5, 0})
    CHECK(refusal(ops::GroupedAttention{}, {{2, heads, 3, 7}, k.shape(), v.shape()}) ==
          "key and value heads must be as many, and divide the query heads");
  CHECK(refusal(ops::GroupedAttention{}, {q.shape(), k.shape(), v.shape(), {2, 3, 5}}) ==
        "the mask does not broadcast");
}

TEST_CASE("causal and window masks") {
  CHECK_TENSOR(value_of(sn::causal_mask<2, 3>), bools({2, 3}, {1, 1, 0, 1, 1, 1}));
  CHECK_TENSOR(run(ops::WindowMask{2, 3, sn::unbounded, 0}, integers({}, {0})),
               bools({2, 3}, {1, 0, 0, 1, 1, 0}));
  CHECK_TENSOR(run(ops::WindowMask{2, 3, 0, sn::unbounded}, integers({}, {1})),
               bools({2, 3}, {0, 1, 1, 0, 0, 1}));
  CHECK_TENSOR(run(ops::WindowMask{1, 4, 1, 1}, integers({2, 1, 1}, {0, 2})),
               bools({2, 1, 4}, {1, 1, 0, 0, 0, 1, 1, 1}));
}

TEST_CASE("rope rotates pairs in either style, and keeps what is past them") {
  const Tensor x = tensor({1, 5}, {1, 2, 3, 4, 5});
  const Tensor cos = tensor({2}, {0, -1});  // A quarter turn, and a half turn.
  const Tensor sin = tensor({2}, {1, 0});
  CHECK_TENSOR(run(ops::Rope{sn::RopeStyle::half_split}, x, cos, sin), tensor({1, 5}, {-3, -2, 1, -4, 5}));
  CHECK_TENSOR(run(ops::Rope{sn::RopeStyle::interleaved}, x, cos, sin), tensor({1, 5}, {-2, 1, -3, -4, 5}));
  CHECK_TENSOR(value_of(sn::rope_angles<4, 100.0>(sn::arange<int, 3>)),
               tensor({3, 2}, {0, 0, 1, 0.1, 2, 0.2}));
  CHECK(refusal(ops::Rope{}, {{1, 5}, {3}, {3}}) == "more angles than pairs");
}

TEST_CASE("split_heads and merge_heads undo each other") {
  constexpr auto x = sn::reshape<1, 2, 4>(sn::arange<float, 8>);
  CHECK_TENSOR(value_of(sn::split_heads<2>(x)), tensor({1, 2, 2, 2}, {0, 1, 4, 5, 2, 3, 6, 7}));
  CHECK_TENSOR(value_of(sn::merge_heads(sn::split_heads<2>(x))), counting({1, 2, 4}));
}

TEST_CASE("matmul broadcasts batches and takes vectors") {
  const ops::VectorMatMul matmul;
  const Tensor vector = tensor({2}, {1, 10});
  CHECK_TENSOR(run(matmul, counting({2, 1, 2}), counting({2, 2})), tensor({2, 1, 2}, {2, 3, 6, 11}));
  CHECK_TENSOR(run(matmul, vector, counting({2, 3})), tensor({3}, {30, 41, 52}));
  CHECK_TENSOR(run(matmul, counting({3, 2}), vector), tensor({3}, {10, 32, 54}));
  CHECK_TENSOR(run(matmul, vector, vector), tensor({}, {101}));
  CHECK_TENSOR(run(ops::Linear{}, vector, counting({3, 2}), counting({3})), tensor({3}, {10, 33, 56}));
  CHECK(refusal(matmul, {{2, 3}, {2, 3}}) == "inner extents differ");
  CHECK(refusal(matmul, {{2, 1, 3}, {3, 3, 1}}) == "batch axes do not broadcast");
}

}  // namespace
}  // namespace nn_test
