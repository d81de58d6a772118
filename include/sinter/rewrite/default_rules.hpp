#pragma once

#include <sinter/rewrite/rules/algebra.hpp>
#include <sinter/rewrite/rules/attention.hpp>
#include <sinter/rewrite/rules/conv.hpp>
#include <sinter/rewrite/rules/matmul.hpp>
#include <sinter/rewrite/rules/views.hpp>

namespace sinter {

/// A way to run kernels that changes no graph, and that `Model::Without` switches off as it does a rule.
struct Method {};

namespace rules {

/// Convolutions of three taps with fewer multiplications, and other rounding, where that is faster.
struct Winograd : Method {};

/// Consecutive convolutions and pools run together a few rows at a time, so what lies between stays in cache.
struct Chains : Method {};

}  // namespace rules

template <class T>
concept Switchable = Rule<T> || std::derived_from<T, Method>;

/// Where several rules match one node, the first listed wins. A user's rules come before these.
using DefaultRules = decltype(rules::AlgebraRules{} + rules::AttentionRules{} + rules::MatMulRules{} +
                              rules::ConvRules{} + rules::ViewRules{});

}  // namespace sinter
