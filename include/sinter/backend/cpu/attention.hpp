#pragma once

// Attention with a key in each lane; see attention_lowering.hpp.

#include <sinter/backend/cpu/attention_by_queries.hpp>

namespace sinter::cpu {

template <class Isa, AttentionSpec S>
class AttentionByKeys {
 public:
  static bool run(void* const* operands, const Extent* parameters, std::byte* scratch, Extent begin,
                  Extent end) {
    Frame<0, S.counts.parameters> frame(operands, parameters, scratch);
    Extent* const at = frame.at();
    auto* const room = static_cast<float*>(frame.slots[0]);
    float* const strip = room + get<S.strip_offset>(at);
    [[maybe_unused]] const float* packed_k = nullptr;
    [[maybe_unused]] const float* packed_v = nullptr;
    [[maybe_unused]] bool finite_values = false;
    for (Extent tile = begin; tile < end; ++tile) {
      locate<S.nest>(tile, at);
      const float* k = static_cast<const float*>(operands[1]) + offset_at<S.k, rank>(at);
      const float* v = static_cast<const float*>(operands[2]) + offset_at<S.v, rank>(at);
      if constexpr (S.packs_keys) {
        if (std::exchange(packed_k, k) != k) pack<S.key_panel, S.keys>(k, room + get<S.keys_offset>(at), at);
        k = room + get<S.keys_offset>(at);
      }
      if constexpr (S.packs_values) {
        if (std::exchange(packed_v, v) != v) {
          pack<S.value_panel, S.width>(v, room + get<S.values_offset>(at), at);
          if constexpr (trims) finite_values = are_finite(room + get<S.values_offset>(at), at);
        }
        v = room + get<S.values_offset>(at);
      }
      const auto attend = [&](Extent first, int count = rows) SINTER_LAMBDA_INLINE {
        at[query] = first;
        const float* q = static_cast<const float*>(operands[0]) + offset_at<S.q, rank>(at);
        if constexpr (is_dynamic(queries)) {
          Block part = get<S.query_strip>(at);
          part.rows = count;
          copy_block<Isa>(std::exchange(q, room + get<S.queries_offset>(at)),
                          room + get<S.queries_offset>(at), part);
        }
        const MaskElement* mask = nullptr;
        if constexpr (S.mask != MaskKind::absent)
          mask = static_cast<const MaskElement*>(operands[4]) + offset_at<S.m, rank>(at);
        Pack highest[rows];
        float totals[rows];
        if constexpr (S.packs_keys) {
          score(q, k, mask, strip, highest, count, at);
        } else {
          score_by_dots(q, k, mask, strip, highest, at);
        }
        const Extent weighed = raise(strip, highest, totals, count, finite_values, at);
        mix(strip, v, totals, static_cast<float*>(operands[3]) + offset_at<S.out, rank>(at), count, weighed,
            at);
      };
      if constexpr (is_dynamic(queries)) {
        for_each_uneven_tile<rows>(at[query], block_end<S.nest, query>(at), attend);
      } else {
        for_each_tile<queries, rows>(at[query], block_end<S.nest, query>(at), at, attend);
      }
    }
    return true;
  }

 private:
  using Pack = math::Pack<Isa>;
  using MaskElement = std::conditional_t<S.mask == MaskKind::selects, bool, float>;
  static constexpr int lanes = math::lanes<Isa>;
  static constexpr int rank = S.nest.rank;
  static constexpr int query = rank - 1;
  static constexpr Extent queries = S.nest.extent[query];
  static constexpr int rows = S.values.rows;
  static constexpr Extent pitch = S.values.row_stride;
  static constexpr float scale = S.op.scale;
  static constexpr float lowest = ops::lowest_value<float>();
  static constexpr float fill = S.op.fill < lowest ? lowest : S.op.fill;
  static constexpr auto zeroed = S.op.zeroed;

  /// Whether to look for last keys that weigh nothing, as a causal mask makes them, and skip those.
  static constexpr bool trims = S.mask != MaskKind::absent && S.packs_values && S.keys > 2 * Extent{lanes};

  /// The rows of a strip that has `count`: a constant, unless the queries are dynamic.
  SINTER_INLINE static int in_use(int count) { return is_dynamic(queries) ? count : rows; }

  template <Block Panel, Extent Columns>
  SINTER_NOINLINE static void pack(const float* from, float* to, const Extent* at) {
    for (Extent first = 0; first < get<Columns>(at); first += get<Panel.columns>(at))
      copy_panel<Isa, Panel, Columns>(from + (first * get<Panel.column_stride>(at)),
                                      to + (first * get<Panel.rows>(at)), first, at);
  }

  /// Zero times an infinity is NaN, so a key with such a value cannot be skipped.
  SINTER_NOINLINE static bool are_finite(const float* packed, const Extent* at) {
    const Extent keys = get<S.keys>(at);
    constexpr Extent panel = S.value_panel.columns;
    Pack total = 0;
    for_each_panel<S.width, panel>(at, [&]<Extent Width>(Extent first) SINTER_LAMBDA_INLINE {
      for (const float* row = packed + (first * keys); row < packed + ((first + panel) * keys);
           row += panel) {
        Pack part = 0;
        for_each_lane_group<Width, S.values.vectors>(
            [&]<int N>(Extent v) SINTER_LAMBDA_INLINE { part += math::load<Isa, N>(row + (v * lanes)); });
        total += part;
      }
    });
    return !math::any(math::isnan(total * 0));
  }

  /// Calls `body.template operator()<Width>(first)` for each panel. A dynamic last one has width `some`.
  template <Extent Columns, Extent Panel, class Body>
  SINTER_INLINE static void for_each_panel(const Extent* at, const Body& body) {
    Extent first = 0;
    if constexpr (Columns >= Panel) {
      const Extent last = get<Columns>(at) - Panel;
      SINTER_NO_UNROLL
      for (; first <= last; first += Panel) body.template operator()<Panel>(first);
    }
    if constexpr (is_dynamic(Columns)) {
      if (first < get<Columns>(at)) body.template operator()<some>(first);
    } else if constexpr (Columns % Panel != 0) {
      body.template operator()<Columns % Panel>(first);
    }
  }

  /// Calls `body.template operator()<N>(v)`, unrolled, for each of a panel's `Vectors` that `Width` reaches.
  template <Extent Width, int Vectors, class Body>
  SINTER_INLINE static void for_each_lane_group(const Body& body) {
    constexpr int whole = Width == some ? Vectors : Width / lanes;
    if constexpr (whole > 0) {
      SINTER_UNROLL
      for (int v = 0; v < whole; ++v) body.template operator()<Width == some ? some : lanes>(v);
    }
    if constexpr (Width % lanes != 0) body.template operator()<Width % lanes>(whole);
  }

  /// Lanes past the last key get the lowest score, so that they weigh nothing.
  template <int N>
  SINTER_INLINE static Pack masked(Pack product, [[maybe_unused]] const MaskElement* mask,
                                   [[maybe_unused]] Extent offset, const Extent* at) {
    Pack result = product * scale;
    if constexpr (S.mask == MaskKind::added)
      result = math::fma(product, scale, load_lanes<Isa, N, S.mask_stride>(mask + offset, at));
    if constexpr (S.mask == MaskKind::selects)
      result = math::select(load_lanes<Isa, N, S.mask_stride>(mask + offset, at), result, fill);
    return or_else<N>(result, lowest, at);
  }

  SINTER_NOINLINE static void score(const float* q, const float* keys, const MaskElement* mask, float* strip,
                                    Pack* highest, int count, const Extent* parameters) {
    constexpr int height = S.scores.rows;
    Frame<0, S.counts.parameters> frame(nullptr, parameters, nullptr);
    Extent* const at = frame.at();
    for (int r = 0; r < rows; ++r) highest[r] = lowest;
    for_each_panel<S.keys, S.key_panel.columns>(at, [&]<Extent Width>(Extent key) SINTER_LAMBDA_INLINE {
      const float* panel = keys + (key * get<S.key_panel.rows>(at));
      for_each_tile<rows, height>(0, in_use(count), at, [&](Extent first) SINTER_LAMBDA_INLINE {
        Pack sums[height][S.scores.vectors];
        multiply<Isa, S.scores>(q + (first * get<S.scores.row_stride>(at)), &panel, sums, at);
        SINTER_UNROLL
        for (int r = 0; r < height; ++r) {
          const Extent row = first + r;
          if (row >= in_use(count)) continue;
          // A NaN may be lost here, but it still reaches the row's sum.
          Pack best = highest[row];
          for_each_lane_group<Width, S.scores.vectors>([&]<int N>(int v) SINTER_LAMBDA_INLINE {
            const Extent column = key + (Extent{v} * lanes);
            if constexpr (N == some) {
              at[tail] = smaller(get<S.keys>(at) - column, lanes);
              if (at[tail] <= 0) return;
            }
            const Pack result = masked<N>(
                sums[r][v], mask, (row * get<S.m.along[query]>(at)) + (column * get<S.mask_stride>(at)), at);
            math::store<lanes>(strip + (row * get<pitch>(at)) + column, result);
            best = math::fast_max(best, result);
          });
          highest[row] = best;
        }
      });
    });
  }

  SINTER_NOINLINE static void score_by_dots(const float* q, const float* k, const MaskElement* mask,
                                            float* strip, Pack* highest, const Extent* parameters) {
    Frame<0, S.counts.parameters> frame(nullptr, parameters, nullptr);
    Extent* const at = frame.at();
    const Extent stride = get<S.key_panel.column_stride>(at);
    for (int r = 0; r < rows; ++r) highest[r] = lowest;
    for_each_vector<Isa, S.keys>(at, [&]<int N>(Extent first) SINTER_LAMBDA_INLINE {
      constexpr int most = N == some ? lanes : N;
      const Extent last = lane_count<N>(at) - 1;
      SINTER_NO_UNROLL
      for (int r = 0; r < rows; ++r) {
        const float* const from = q + (r * get<S.scores.row_stride>(at));
        Pack sums[most];
        unroll<most>([&](Extent key) SINTER_LAMBDA_INLINE {
          sums[key] = dot(from, k + ((first + smaller(key, last)) * stride));
        });
        const Pack result = masked<N>(math::reduce_each<most>(sums, ops::Add{}), mask,
                                      (r * get<S.m.along[query]>(at)) + (first * get<S.mask_stride>(at)), at);
        math::store<lanes>(strip + (r * get<pitch>(at)) + first, result);
        highest[r] = math::fast_max(highest[r], result);
      }
    });
  }

  /// Its lanes have yet to be added up.
  SINTER_INLINE static Pack dot(const float* a, const float* b) {
    constexpr Extent depth = S.key_panel.rows;
    Pack sum = 0;
    SINTER_UNROLL_BY(8)
    for (Extent i = 0; i + lanes <= depth; i += lanes)
      sum = math::fma(math::load<Isa>(a + i), math::load<Isa>(b + i), sum);
    if constexpr (constexpr int rest = depth % lanes; rest != 0)
      sum = math::fma(math::load<Isa, rest>(a + depth - rest), math::load<Isa, rest>(b + depth - rest), sum);
    return sum;
  }

  /// How many keys there are up to the last vector in which any row has a weight.
  SINTER_INLINE static Extent weighed_keys(const float* strip, const float* highest, int used,
                                           const Extent* at) {
    const Extent keys = get<S.keys>(at);
    for (Extent first = round_up(keys, lanes) - lanes; first > 0; first -= lanes) {
      math::Mask<Isa> nothing = true;
      for (int r = 0; r < used; ++r)
        nothing = nothing &&
                  math::load<Isa>(strip + (r * get<pitch>(at)) + first) - highest[r] < math::exp_vanishes;
      if (math::any(!nothing)) return smaller(first + lanes, keys);
    }
    return smaller(lanes, keys);
  }

  /// Returns how many keys it has given weights.
  SINTER_NOINLINE static Extent raise(float* strip, const Pack* highest, float* totals, int count,
                                      bool may_trim, const Extent* at) {
    const int used = in_use(count);
    for (int r = 0; r < used; ++r) totals[r] = math::reduce_max(highest[r]);
    const Extent keys = trims && may_trim ? weighed_keys(strip, totals, used, at) : get<S.keys>(at);
    SINTER_NO_UNROLL
    for (int r = 0; r < used; ++r, strip += get<pitch>(at)) {
      // Against 0, a row that is masked throughout comes out as zeros, and a NaN in it still shows.
      const bool empty = zeroed == ops::Attention::Zeroed::fully_masked && totals[r] <= lowest;
      const Pack shift = empty ? 0 : totals[r];
      Pack total = 0;
      SINTER_UNROLL_BY(4)
      for (Extent key = 0; key < keys; key += lanes) {
        const Pack raised = math::bounded_exp(math::load<Isa>(strip + key) - shift);
        math::store<lanes>(strip + key, raised);
        total += raised;
      }
      totals[r] = math::reduce_add(total) + (empty || keys == 0 ? 1.0F : 0.0F);
      if (zeroed == ops::Attention::Zeroed::all_undefined && math::isnan(totals[r])) {
        fill_run<Isa>(strip, keys, 0);
        totals[r] = 1;
      }
    }
    return keys;
  }

  /// Its parameters are the keys to sum over, the strip's pitch and V's, where those are not constants.
  static constexpr Tile mixing_tile() {
    Tile tile = S.values;
    if (trims || is_dynamic(S.keys)) tile.depth[2] = parameter_number(0);
    if (is_dynamic(pitch)) tile.row_stride = parameter_number(1);
    if (is_dynamic(tile.b_stride)) tile.b_stride = parameter_number(2);
    return tile;
  }

  SINTER_NOINLINE static void mix(const float* strip, const float* values, const float* totals, float* out,
                                  int count, [[maybe_unused]] Extent keys, const Extent* at) {
    const Extent sizes[] = {get<S.values.b_stride>(at), get<pitch>(at), keys};
    float factors[rows] = {};
    for (int r = 0; r < in_use(count); ++r) factors[r] = 1 / totals[r];
    for_each_panel<S.width, S.value_panel.columns>(at, [&]<Extent Width>(Extent first) SINTER_LAMBDA_INLINE {
      const float* panel = values + (first * get<S.packs_values ? S.keys : 1>(at));
      Pack sums[rows][S.values.vectors];
      multiply<Isa, mixing_tile()>(strip, &panel, sums, std::end(sizes));
      SINTER_UNROLL
      for (int r = 0; r < rows; ++r) {
        if (r >= in_use(count)) continue;
        for_each_lane_group<Width, S.values.vectors>([&]<int N>(int v) SINTER_LAMBDA_INLINE {
          const Extent offset =
              (r * get<S.out.along[query]>(at)) + ((first + (Extent{v} * lanes)) * get<S.out_stride>(at));
          store_lanes<N, S.out_stride>(out + offset, sums[r][v] * factors[r], at);
        });
      }
    });
  }
};

template <class Isa, AttentionSpec S>
struct AttentionKernel : AttentionByKeys<Isa, S> {};

template <class Isa, AttentionSpec S>
  requires(S.form == AttentionForm::queries)
struct AttentionKernel<Isa, S> : AttentionByQueries<Isa, S> {};

}  // namespace sinter::cpu
