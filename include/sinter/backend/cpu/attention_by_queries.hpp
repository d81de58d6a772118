#pragma once

// Attention with a query in each lane, for masks that treat all queries alike. A strip holds the scores
// transposed, as [keys, queries], and the elements of K and V are broadcast.

#include <sinter/backend/cpu/attention_lowering.hpp>

namespace sinter::cpu {

template <class Isa, AttentionSpec S>
class AttentionByQueries {
 public:
  static bool run(void* const* operands, const Extent* parameters, std::byte* scratch, Extent begin,
                  Extent end) {
    Frame<0, S.counts.parameters> frame(operands, parameters, scratch);
    Extent* const at = frame.at();
    auto* const room = static_cast<float*>(frame.slots[0]);
    const float* packed_k = nullptr;
    const float* packed_v = nullptr;
    for (Extent tile = begin; tile < end; ++tile) {
      locate<S.nest>(tile, at);
      Head head{
          packed<S.packs_keys, S.key_panel>(static_cast<const float*>(operands[1]) + offset_at<S.k, rank>(at),
                                            packed_k, room + get<S.keys_offset>(at), at),
          packed<S.packs_values, S.value_panel>(
              static_cast<const float*>(operands[2]) + offset_at<S.v, rank>(at), packed_v,
              room + get<S.values_offset>(at), at),
          nullptr, room + get<S.queries_offset>(at), room + get<S.strip_offset>(at)};
      if constexpr (S.mask != MaskKind::absent)
        head.mask = static_cast<const MaskElement*>(operands[4]) + offset_at<S.m, rank>(at);
      for (const Extent last = block_end<S.nest, query>(at); at[query] < last; at[query] += pitch) {
        const Extent count = smaller(last - at[query], pitch);
        take_queries(static_cast<const float*>(operands[0]) + offset_at<S.q, rank>(at), head.turned, count,
                     at);
        if constexpr (has_narrow_strip)
          if (count <= lanes) attend<1>(head, parameters);
        if constexpr (queries > lanes)
          if (count > lanes) attend<2>(head, parameters);
        give_results(head.turned, static_cast<float*>(operands[3]) + offset_at<S.out, rank>(at), count, at);
      }
    }
    return true;
  }

 private:
  using Pack = math::Pack<Isa>;
  using MaskElement = std::conditional_t<S.mask == MaskKind::selects, bool, float>;
  using Zeroed = ops::Attention::Zeroed;
  static constexpr int lanes = math::lanes<Isa>;
  static constexpr int rank = S.nest.rank;
  static constexpr int query = rank - 1;
  static constexpr Extent queries = S.nest.extent[query];
  static constexpr Extent width = S.width;
  static constexpr Extent pitch = 2 * Extent{lanes};
  static constexpr bool has_narrow_strip = is_dynamic(queries) || (queries - 1) % pitch < lanes;
  static constexpr float scale = S.op.scale;
  static constexpr float lowest = ops::lowest_value<float>();
  static constexpr float fill = S.op.fill < lowest ? lowest : S.op.fill;
  static constexpr Zeroed zeroed = S.op.zeroed;

  struct Head {
    const float* keys;
    const float* values;
    const MaskElement* mask;
    float* turned;  ///< A strip's queries, and then its results.
    float* strip;
  };

  static constexpr Tile narrowed(Tile tile, int vectors) {
    tile.vectors = vectors;
    return tile;
  }

  template <bool Packs, Block Matrix>
  SINTER_INLINE static const float* packed(const float* from, [[maybe_unused]] const float*& last,
                                           [[maybe_unused]] float* to, [[maybe_unused]] const Extent* at) {
    if constexpr (Packs) {
      if (std::exchange(last, from) != from) copy_block<Isa, Matrix>(from, to, at);
      return to;
    } else {
      return from;
    }
  }

  /// Lanes without a query get zeros, since what scratch held before might be slow to compute with.
  SINTER_INLINE static void take_queries(const float* q, float* turned, Extent count, const Extent* at) {
    if (count == pitch) return copy_block<Isa, S.query_strip>(q, turned, at);
    Block part = get<S.query_strip>(at);
    part.columns = count;
    if (count % lanes != 0) fill_run<Isa>(turned, part.rows * pitch, 0);
    copy_block<Isa>(q, turned, part);
  }

  SINTER_INLINE static void give_results(const float* turned, float* out, Extent count, const Extent* at) {
    if constexpr (S.out_stride == 1) {
      if (count == pitch)
        return copy_block<Isa, Block{pitch, width, 1, pitch, S.out.along[query]}>(turned, out, at);
      copy_block<Isa>(turned, out, {count, width, 1, pitch, get<S.out.along[query]>(at)});
    } else {
      const Extent stride = get<S.out.along[query]>(at);
      for (Extent column = 0; column < width; ++column, out += get<S.out_stride>(at), turned += pitch)
        for (Extent first = 0; first < count; first += lanes)
          math::store(out + (first * stride), math::load<Isa>(turned + first),
                      static_cast<int>(smaller(count - first, lanes)), stride);
    }
  }

  template <int Vectors>
  SINTER_INLINE static void attend(const Head& head, const Extent* parameters) {
    Pack numbers[Vectors];  // Each query's highest score, and then the inverse of its sum.
    score(head, numbers, parameters);
    raise(head.strip, numbers, parameters);
    mix(head, numbers, parameters);
  }

  SINTER_INLINE static Pack masked(Pack product, [[maybe_unused]] const MaskElement* mask,
                                   [[maybe_unused]] Extent offset) {
    if constexpr (S.mask == MaskKind::added) return math::fma(product, scale, mask[offset]);
    if constexpr (S.mask == MaskKind::selects)
      return math::select(math::load<Isa, 1, 0>(mask + offset), product * scale, fill);
    return product * scale;
  }

  template <int Vectors>
  SINTER_NOINLINE static void score(Head head, Pack (&highest)[Vectors], const Extent* at) {
    constexpr int rows = S.scores.rows;
    constexpr Extent depth = S.scores.row_stride;
    const Extent keys = get<S.keys>(at);
    const float* const turned = head.turned;
    Pack best[Vectors];
    for (Pack& each : best) each = lowest;
    SINTER_NO_UNROLL
    for (Extent next = 0; next < keys; next += rows) {
      const Extent first = is_dynamic(S.keys) ? next : smaller(next, keys - rows);
      Pack sums[rows][Vectors];
      multiply<Isa, narrowed(S.scores, Vectors)>(head.keys + (first * depth), &turned, sums, at);
      SINTER_UNROLL
      for (int r = 0; r < rows; ++r) {
        if (is_dynamic(S.keys) && first + r >= keys) continue;
        unroll<Vectors>([&](Extent v) SINTER_LAMBDA_INLINE {
          const Pack result = masked(sums[r][v], head.mask, (first + r) * get<S.mask_stride>(at));
          math::store<lanes>(head.strip + ((first + r) * pitch) + (v * lanes), result);
          best[v] = math::fast_max(best[v], result);  // A NaN may be lost here, but it still reaches the sum.
        });
      }
    }
    for (int v = 0; v < Vectors; ++v) highest[v] = best[v];
  }

  template <int Vectors>
  SINTER_NOINLINE static void raise(float* strip, Pack (&numbers)[Vectors], const Extent* at) {
    const Extent keys = get<S.keys>(at);
    for (int v = 0; v < Vectors; ++v, strip += lanes) {
      // Against 0, a query that is masked throughout comes out as zeros, and a NaN in it still shows.
      const math::Mask<Isa> empty = numbers[v] <= lowest && zeroed == Zeroed::fully_masked;
      const Pack shift = math::select(empty, 0, numbers[v]);
      const auto raised = [&](Extent key) SINTER_LAMBDA_INLINE {
        const Pack power = math::bounded_exp(math::load<Isa>(strip + (key * pitch)) - shift);
        math::store<lanes>(strip + (key * pitch), power);
        return power;
      };
      // Sums of short runs keep the error of a long row small.
      constexpr Extent run = 32;
      Pack total = math::select(empty || keys == 0, 1, 0);
      for (Extent first = 0; first < keys; first += run) {
        Pack part = 0;
        const Extent last = smaller(first + run, keys);
        SINTER_UNROLL_BY(4)
        for (Extent key = first; key < last; ++key) part += raised(key);
        total += part;
      }
      if (const math::Mask<Isa> undefined = math::isnan(total);
          zeroed == Zeroed::all_undefined && math::any(undefined)) {
        for (float* row = strip; row < strip + (keys * pitch); row += pitch)
          math::store<lanes>(row, math::select(undefined, 0, math::load<Isa>(row)));
        total = math::select(undefined, 1, total);
      }
      numbers[v] = 1 / total;
    }
  }

  template <int Vectors>
  SINTER_NOINLINE static void mix(Head head, const Pack (&factors)[Vectors], const Extent* at) {
    constexpr int rows = S.values.rows;
    const float* const strip = head.strip;
    for_each_tile<width, rows>(0, width, at, [&](Extent first) SINTER_LAMBDA_INLINE {
      Pack sums[rows][Vectors];
      multiply<Isa, narrowed(S.values, Vectors)>(head.values + first, &strip, sums, at);
      SINTER_UNROLL
      for (int r = 0; r < rows; ++r)
        unroll<Vectors>([&](Extent v) SINTER_LAMBDA_INLINE {
          math::store<lanes>(head.turned + ((first + r) * pitch) + (v * lanes), sums[r][v] * factors[v]);
        });
    });
  }
};

}  // namespace sinter::cpu
