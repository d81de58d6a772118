#pragma once

// The register tile at the heart of matmul, convolution and attention, and the choice of its size.

#include <sinter/backend/cpu/folded_tile.hpp>
#include <sinter/backend/cpu/target.hpp>
#include <sinter/backend/launch.hpp>

namespace sinter::cpu {

/// `rows` rows of A times `vectors` vectors of each of `siblings` right operands. A is read one element at a
/// time, so it may have any strides; B's rows are contiguous.
struct Tile {
  static constexpr int latency = 4;  ///< Of an FMA, of which two start each cycle.

  int rows = 1;
  int vectors = 1;
  int siblings = 1;
  int last_lanes = 0;  ///< Of B's last vector, if it may not be read whole.
  int fold = 1;        ///< Lanes for each column; see folded_tile.hpp.
  int spread = 0;      ///< The vectors that a row then takes until it is summed.
  Extent row_stride = 0;
  Extent depth[3]{1, 1, 1};  ///< The sum's loops, and A's stride along each.
  Extent depth_stride[3]{1, 1, 1};
  Extent b_stride = 0;

  constexpr Extent total_depth() const { return times(depth[0] * depth[1], depth[2]); }
  constexpr int wide() const { return siblings * vectors; }

  /// A small tile splits the sum into this many, so that FMAs do not wait for one another.
  constexpr int chains() const {
    return static_cast<int>(larger(smaller(2 * latency / (rows * wide()), depth[2] / 4), 1));
  }

  /// Its sums, the shorter side's operands, and one of the other's.
  constexpr int registers(const Target& target) const {
    const int across = fold > 1 ? spread : wide();
    return (rows * across) + (rows < across ? rows : across) + (target.fused_multiply_add ? 1 : 2);
  }

  constexpr Tile narrowed(Extent count, Extent lanes_of_last) const {
    Tile other = *this;
    other.vectors = static_cast<int>(count);
    other.last_lanes = static_cast<int>(lanes_of_last);
    return other;
  }

  constexpr Tile with_rows(int count) const {
    Tile other = *this;
    other.rows = count;
    return other;
  }
};

/// Fills in the sizes that cover `rows` by `columns` in the fewest cycles, on a core that starts two FMAs and
/// two loads a cycle. If B is weights, `passes` says how often they are used once they have been fetched.
constexpr Tile choose_tile(Tile best, Extent rows, Extent columns, const Target& target, Extent passes = 0) {
  constexpr Extent most_rows = 14;
  // Dynamic rows may be few, and then a tall tile reads B fewer times than a wide one.
  const int most_vectors = is_dynamic(rows) && best.siblings == 1 ? 3 : 8;

  constexpr Extent page_floats = 1024;
  // Dynamic rows need a tile of each height up to the one chosen. And rows a page apart share a set of the L1
  // cache.
  const bool few = is_dynamic(rows) || (!is_dynamic(best.row_stride) && best.row_stride % page_floats == 0);
  const Extent row_limit = smaller(rows, few ? 8 : most_rows);
  constexpr Extent multiple_of_all_heights = 840;
  if (is_dynamic(rows)) rows = multiple_of_all_heights;
  const Extent vectors = is_dynamic(columns) ? 4 : ceil_div(columns, target.lanes);
  const Extent depth = nominal(best.total_depth());
  double least = -1;
  Tile tile = best;
  for (tile.vectors = 1; tile.vectors <= smaller(vectors, larger(most_vectors / tile.siblings, 1));
       ++tile.vectors) {
    const int wide = tile.wide();
    const Extent panel_bytes = depth * wide * target.lanes * float_bytes;
    const bool in_l1 = panel_bytes <= Target::l1_bytes && rows > most_rows;
    const bool in_l2 = panel_bytes <= Target::l2_bytes || rows <= most_rows;
    const double fetching = wide * (in_l1 ? 0.5 : (in_l2 ? 0.1 : 0.2) * target.lanes);
    // The first panel has to be waited for. The others arrive while the one before is in use.
    constexpr Extent bytes_per_cycle = 12;
    const double waiting = passes > 0 && rows > 2 * most_rows && panel_bytes > Target::l1_bytes
                               ? static_cast<double>(panel_bytes - Target::l1_bytes) /
                                     static_cast<double>(bytes_per_cycle * passes)
                               : 0;
    for (tile.rows = 1; tile.rows <= row_limit && tile.registers(target) <= target.registers; ++tile.rows) {
      const int sums = tile.rows * wide;
      double step =
          static_cast<double>(larger(larger(sums, tile.rows + wide), 2 * Tile::latency / tile.chains())) / 2;
      // With just enough sums to cover an FMA's latency, any delay shows.
      if (sums <= 2 * Tile::latency && rows > 2 * Tile::latency) step *= 1.15;
      step = (step < fetching ? fetching : step) + 0.2 + (0.06 * (tile.rows + wide));
      const auto tiles = static_cast<double>(ceil_div(rows, tile.rows) * ceil_div(vectors, tile.vectors));
      const double cost = waiting + (tiles * ((static_cast<double>(depth) * step) + sums + 10));
      if (least >= 0 && cost >= least) continue;
      least = cost;
      best = tile;
    }
  }
  return best;
}

/// `plain` or a folded tile, whichever takes fewer cycles. Only constant weights can be arranged for one.
constexpr Tile choose_folding(const Tile& plain, Extent rows, Extent columns, const Target& target) {
  constexpr Extent most_vectors = 6;
  const Extent run = plain.depth[2];
  if (plain.siblings > 1 || plain.depth_stride[2] != 1 || is_dynamic(run) || rows < Tile::latency)
    return plain;
  const Extent runs = plain.depth[0] * plain.depth[1];
  const Extent vectors = ceil_div(columns, target.lanes);
  // In halves of a cycle for each row. A lone FMA waits for its load.
  const auto step = [](Extent count) { return count == 1 ? 1.15 : static_cast<double>(count); };
  double least = 0.9 * static_cast<double>(runs * run) * step(vectors);
  Tile best = plain;
  for (int fold = 2; fold <= target.lanes; fold *= 2) {
    const Extent spread = ceil_div(columns * fold, target.lanes);
    double cost =
        static_cast<double>(runs * (ceil_div(run, fold) + (run % fold == 0 ? 0 : 1))) * step(spread);
    for (Extent left = spread, lanes = fold; lanes > 1; lanes /= 2)
      cost += 2 * static_cast<double>(left = ceil_div(left, 2));
    if (spread > smaller(most_vectors, target.registers / 5) || cost >= least) continue;
    least = cost;
    best.fold = fold;
    best.spread = static_cast<int>(spread);
  }
  if (best.fold == 1) return plain;
  best.vectors = static_cast<int>(vectors);
  const Extent most_rows = smaller((target.registers - 2 - best.spread) / best.spread, 8);
  best.rows = static_cast<int>(is_dynamic(rows) ? most_rows : smaller(most_rows, rows));
  for (int fewer = best.rows - 1; !is_dynamic(rows) && fewer * best.spread >= (2 * Tile::latency) - 1;
       --fewer)
    if (ceil_div(rows, fewer) * ((2 * fewer) + 1) < ceil_div(rows, best.rows) * ((2 * best.rows) + 1))
      best.rows = fewer;
  return best;
}

namespace detail {

/// Keeps GCC from loading a value again for each FMA that uses it.
template <bool Reused, class Isa>
SINTER_INLINE math::Pack<Isa> shared(math::Pack<Isa> value) {
  return Reused ? math::detail::opaque(value) : value;
}

template <class Isa, int Rows, int Vectors, int Siblings, int LastLanes>
SINTER_INLINE void multiply_step(const float* a, Extent row_stride, const float* const* b, Extent b_offset,
                                 math::Pack<Isa> (&sums)[Rows][Siblings * Vectors]) {
  constexpr int lanes = math::lanes<Isa>;
  constexpr int wide = Siblings * Vectors;
  const auto right = [&](int v) SINTER_LAMBDA_INLINE {
    const float* from = b[v / Vectors] + b_offset + (Extent{v % Vectors} * lanes);
    if constexpr (LastLanes != 0)
      if (v % Vectors == Vectors - 1) return math::load<Isa, LastLanes>(from);
    return math::load<Isa>(from);
  };
  // Whichever side needs fewer registers stays in them.
  if constexpr (wide <= Rows) {
    math::Pack<Isa> columns[wide];
    SINTER_UNROLL
    for (int v = 0; v < wide; ++v) columns[v] = right(v);
    SINTER_UNROLL
    for (int r = 0; r < Rows; ++r) {
      const math::Pack<Isa> left = shared<(wide > 1), Isa>(a[r * row_stride]);
      SINTER_UNROLL
      for (int v = 0; v < wide; ++v) sums[r][v] = math::fma(left, columns[v], sums[r][v]);
    }
  } else {
    math::Pack<Isa> left[Rows];
    SINTER_UNROLL
    for (int r = 0; r < Rows; ++r) left[r] = a[r * row_stride];
    SINTER_UNROLL
    for (int v = 0; v < wide; ++v) {
      const math::Pack<Isa> column = shared<(Rows > 1)>(right(v));
      SINTER_UNROLL
      for (int r = 0; r < Rows; ++r) sums[r][v] = math::fma(left[r], column, sums[r][v]);
    }
  }
}

}  // namespace detail

/// Computes a tile. If `Prefetch`, each step also asks for one cache line, from `ahead` on.
template <class Isa, Tile T, bool Prefetch = false>
  requires(T.fold == 1)
SINTER_INLINE void multiply(const float* a, const float* const* b, math::Pack<Isa> (*sums)[T.wide()],
                            const Extent* at, [[maybe_unused]] const float* ahead = nullptr) {
  constexpr int rows = T.rows;
  constexpr int wide = T.wide();
  constexpr int chains = T.chains();
  math::Pack<Isa> parts[chains][rows][wide];
  SINTER_UNROLL
  for (int i = 0; i < chains * rows * wide; ++i) parts[i / (rows * wide)][i / wide % rows][i % wide] = 0;

  const Extent depth = get<T.depth[2]>(at);
  const Extent stride = get<T.depth_stride[2]>(at);
  const Extent row_stride = get<T.row_stride>(at);
  const Extent b_stride = get<T.b_stride>(at);
  const Extent outer_depth = get<T.depth[0]>(at);
  const Extent middle_depth = get<T.depth[1]>(at);
  Extent b_offset = 0;
  const auto step = [&](const float* left, int chain) SINTER_LAMBDA_INLINE {
    detail::multiply_step<Isa, rows, T.vectors, T.siblings, T.last_lanes>(left, row_stride, b, b_offset,
                                                                          parts[chain]);
    b_offset += b_stride;
    if constexpr (Prefetch) math::prefetch(std::exchange(ahead, ahead + (cache_line / float_bytes)));
  };
  SINTER_NO_UNROLL
  for (Extent outer = 0; outer < outer_depth; ++outer) {
    SINTER_NO_UNROLL
    for (Extent middle = 0; middle < middle_depth; ++middle) {
      const float* line =
          pinned(a + (outer * get<T.depth_stride[0]>(at)) + (middle * get<T.depth_stride[1]>(at)));
      // Compilers keep what the steps share of A in registers, which a large, wide tile cannot spare.
      if constexpr (T.depth[2] == 1 || (T.depth[2] <= 3 && (wide == 1 || rows * wide <= 8))) {
        unroll<T.depth[2]>([&](int k) SINTER_LAMBDA_INLINE { step(line + (k * stride), 0); });
      } else {
        Extent k = 0;
        SINTER_NO_UNROLL
        for (; k <= depth - chains; k += chains)
          unroll<chains>([&](int chain) SINTER_LAMBDA_INLINE { step(line + ((k + chain) * stride), chain); });
        if constexpr (!is_dynamic(T.depth[2])) {
          unroll<T.depth[2] % chains>(
              [&](int chain) SINTER_LAMBDA_INLINE { step(line + ((k + chain) * stride), chain); });
        } else if constexpr (chains > 1) {
          for (; k < depth; ++k) step(line + (k * stride), 0);
        }
      }
    }
  }

  SINTER_UNROLL
  for (int i = 0; i < rows * wide; ++i) {
    SINTER_UNROLL
    for (int chain = chains - 1; chain > 0; --chain)
      parts[(chain - 1) / 2][i / wide][i % wide] += parts[chain][i / wide][i % wide];
    sums[i / wide][i % wide] = parts[0][i / wide][i % wide];
  }
}

template <class Isa, Tile T, bool Prefetch = false>
  requires(T.fold > 1)
SINTER_INLINE void multiply(const float* a, const float* const* b, math::Pack<Isa> (*sums)[T.wide()],
                            const Extent* at, const float* /*ahead*/ = nullptr) {
  multiply_folded<Isa, T>(a, b[0], sums, at);
}

/// The same out of line, with the sums left in memory. Inline, a long epilogue's constants would be hoisted
/// above the product and push its sums out of the registers.
template <class Isa, Tile T, bool Prefetch>
SINTER_NOINLINE void multiply_apart(const float* a, const float* const* b, math::Pack<Isa> (*sums)[T.wide()],
                                    const Extent* parameters, const float* ahead) {
  multiply<Isa, T, Prefetch>(a, b, sums, parameters, ahead);
}

/// `multiply_apart` for each height from 1 up to a tile's.
template <class Isa, Tile T, bool Prefetch, class Heights = IndicesBelow<T.rows>>
struct AnyHeight;

template <class Isa, Tile T, bool Prefetch, int... Is>
struct AnyHeight<Isa, T, Prefetch, Indices<Is...>> {
  static constexpr decltype(&multiply_apart<Isa, T, Prefetch>) multiply[] = {
      multiply_apart<Isa, T.with_rows(Is + 1), Prefetch>...};
};

/// Calls `body(first, count)` for tiles of at most `Size` that cover [begin, end). The last two share what is
/// left evenly, since a very short tile waits on memory.
template <int Size, class Body>
SINTER_INLINE void for_each_uneven_tile(Extent begin, Extent end, const Body& body) {
  SINTER_NO_UNROLL
  while (begin < end) {
    const Extent left = end - begin;
    const auto count = static_cast<int>(left / 2 >= Size ? Size : (left > Size ? (left + 1) / 2 : left));
    body(begin, count);
    begin += count;
  }
}

}  // namespace sinter::cpu
