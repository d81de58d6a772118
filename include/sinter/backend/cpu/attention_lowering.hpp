#pragma once

// Attention, a strip of queries at a time: their scores are computed, raised and multiplied by V while they
// are in cache, so the score matrix never exists. The division by each row's sum waits until the output.

#include <sinter/backend/cpu/lowering.hpp>

namespace sinter::cpu {

enum class MaskKind : std::uint8_t { absent, added, selects };

/// What the lanes of a vector of scores hold.
enum class AttentionForm : std::uint8_t {
  keys,     ///< Suits any mask. K is transposed once for all queries.
  dots,     ///< Keys too, for so few queries that K is read where it lies, and each score is summed across
            ///< lanes.
  queries,  ///< Then no width and no number of keys leaves lanes idle, and softmax never crosses lanes.
};

struct AttentionSpec {
  Nest nest;  ///< Batch axes, then queries.
  ops::Attention op{};
  AttentionForm form = AttentionForm::keys;
  MaskKind mask = MaskKind::absent;
  Extent keys = 0;
  Extent width = 0;
  Tile scores{};  ///< Q times the packed Kᵀ; or with queries in lanes, K times the packed Qᵀ.
  Tile values{};  ///< A strip's probabilities times V; or Vᵀ times those.
  Strides q{}, k{}, v{}, m{}, out{};
  Extent mask_stride = 0;  ///< Along keys.
  Extent out_stride = 0;   ///< Along the width.
  Block key_panel{};
  Block value_panel{};
  bool packs_keys = false;
  bool packs_values = false;
  Extent keys_offset = 0, values_offset = 0, strip_offset = 0;

  /// Staged with queries in lanes; and where their number is dynamic, so that a short strip can be read
  /// whole.
  Block query_strip{};
  Extent queries_offset = 0;
  Counts counts{};
};

namespace detail {

/// One head's Q, K or V.
struct Matrix {
  Extent rows;
  Extent columns;
  Extent row_stride;
  Extent column_stride;

  constexpr Block copied(Extent pitch) const { return {rows, columns, row_stride, column_stride, pitch}; }
  constexpr bool is_dense() const { return column_stride == 1 && row_stride == columns; }
};

constexpr AttentionForm choose_form(const AttentionSpec& spec, const Matrix& q, const Matrix& k,
                                    Extent lanes) {
  constexpr Extent few = 4;
  if (q.rows <= few && !is_dynamic(k.columns) && q.column_stride == 1 && k.column_stride == 1 &&
      k.rows >= lanes / 2)
    return AttentionForm::dots;
  const int rows = spec.nest.rank - 1;
  if (spec.m.along[rows] != 0 || is_dynamic(spec.width) || is_dynamic(k.columns) || k.columns == 0 ||
      k.rows == 0)
    return AttentionForm::keys;
  if (is_dynamic(q.rows)) return AttentionForm::queries;
  // The vectors that each way takes for a head. With keys in lanes, each query also costs two sums across
  // them.
  const Extent keys = nominal(k.rows);
  const Extent by_keys =
      q.rows * ((ceil_div(keys, lanes) * k.columns) + (keys * ceil_div(spec.width, lanes)) + 64);
  return ceil_div(q.rows, lanes) * keys * (k.columns + spec.width) <= by_keys ? AttentionForm::queries
                                                                              : AttentionForm::keys;
}

constexpr void plan_keys_in_lanes(Lowering& kernel, AttentionSpec& spec, const Matrix& q, const Matrix& k,
                                  const Matrix& v) {
  const Extent lanes = kernel.target.lanes;
  const Extent depth = q.columns;
  spec.values.depth[2] = spec.keys;
  spec.values.depth_stride[2] = spec.values.row_stride = 1;
  spec.values = choose_tile(spec.values, q.rows, spec.width, kernel.target);
  spec.scores.depth[2] = depth;
  spec.scores.depth_stride[2] = q.column_stride;
  spec.scores.row_stride = q.row_stride;
  if (is_dynamic(q.rows)) {
    spec.query_strip = {spec.values.rows, depth, q.row_stride, q.column_stride, depth};
    spec.queries_offset = kernel.reserve(spec.values.rows * depth);
    spec.scores.row_stride = depth;
    spec.scores.depth_stride[2] = 1;
  }
  spec.packs_keys = spec.form == AttentionForm::keys;
  if (spec.packs_keys) spec.scores = choose_tile(spec.scores, spec.values.rows, spec.keys, kernel.target);
  const Extent key_panel = spec.scores.b_stride = spec.scores.vectors * lanes;
  const Extent value_panel = spec.values.b_stride = spec.values.vectors * lanes;
  // One more vector keeps the strip's rows out of one another's cache sets.
  spec.values.row_stride = kernel.algebra.plus(kernel.rounded_up(spec.keys, key_panel), lanes);

  spec.key_panel = {depth, key_panel, k.column_stride, k.row_stride, key_panel};
  spec.value_panel = {spec.keys, value_panel, v.row_stride, v.column_stride, value_panel};
  const bool reused = q.rows > 2 * Extent{spec.values.rows};
  const bool whole_panels =
      spec.width % value_panel == 0 || (spec.width < value_panel && spec.width > value_panel - lanes);
  spec.packs_values = reused || v.column_stride != 1 || !whole_panels;
  if (!spec.packs_values) {
    spec.values.b_stride = v.row_stride;
    spec.values.last_lanes = static_cast<int>(spec.width % lanes);
  }
  spec.keys_offset =
      kernel.reserve(spec.packs_keys ? times(depth, kernel.rounded_up(spec.keys, key_panel)) : 0);
  spec.values_offset =
      kernel.reserve(spec.packs_values ? times(spec.keys, round_up(spec.width, value_panel)) : 0);
  spec.strip_offset = kernel.reserve(times(spec.values.rows, spec.values.row_stride));
  spec.nest.cut(spec.nest.rank - 1, 256, spec.values.rows);
}

/// A tile that is two vectors wide, with the height that covers `count` rows in the fewest steps.
constexpr Tile two_vectors_by(Extent count, const Target& target) {
  Tile tile;
  tile.vectors = 2;
  tile.b_stride = 2 * Extent{target.lanes};
  const int most = target.registers >= 32 ? 12 : 6;
  if (is_dynamic(count)) return tile.with_rows(most * 2 / 3);
  const auto steps = [&](int rows) {
    return ceil_div(count, rows) * ((larger(2 * Extent{rows}, 5) * 4) + 3);
  };
  for (int rows = 2; rows <= smaller(most, count); ++rows)
    if (steps(rows) <= steps(tile.rows)) tile.rows = rows;
  return tile;
}

constexpr void plan_queries_in_lanes(Lowering& kernel, AttentionSpec& spec, const Matrix& q, const Matrix& k,
                                     const Matrix& v) {
  const Extent strip = 2 * Extent{kernel.target.lanes};
  spec.scores = two_vectors_by(k.rows, kernel.target);
  spec.scores.depth[2] = spec.scores.row_stride = k.columns;
  spec.values = two_vectors_by(v.columns, kernel.target);
  spec.values.row_stride = 1;
  spec.values.depth[2] = v.rows;
  spec.values.depth_stride[2] = v.columns;
  // Rows that lie apart would crowd a few sets of the cache. A dynamic number of them may not fill a tile.
  spec.packs_keys = !k.is_dense() || is_dynamic(k.rows);
  spec.packs_values = !v.is_dense();
  spec.key_panel = k.copied(k.columns);
  spec.value_panel = v.copied(v.columns);
  spec.query_strip = {q.columns, strip, q.column_stride, q.row_stride, strip};
  const Extent keys = kernel.rounded_up(k.rows, spec.scores.rows);
  spec.keys_offset = kernel.reserve(spec.packs_keys ? times(keys, k.columns) : 0);
  spec.values_offset = kernel.reserve(spec.packs_values ? times(v.rows, v.columns) : 0);
  spec.queries_offset = kernel.reserve(larger(q.columns, v.columns) * strip);
  spec.strip_offset = kernel.reserve(times(keys, strip));
  spec.nest.cut(spec.nest.rank - 1, 256, strip);
}

}  // namespace detail

constexpr AttentionSpec lower_attention(Lowering& kernel) {
  const Node& node = kernel.leader();
  const int rank = node.type.shape.rank;
  kernel.domain = node.type.shape;
  AttentionSpec spec;
  spec.op = node.as<ops::Attention>();
  spec.keys = kernel.shape(node.operands[1])[-2];
  spec.width = kernel.domain[-1];
  const Extent depth = kernel.shape(node.operands[0])[-1];

  Layout stored[5];  // Q, K, V, the output and the mask.
  for (int i = 0; i <= node.operands.size(); ++i) {
    const NodeId id = i == 3 ? kernel.task.node : kernel.peeled(node.operands[i < 3 ? i : 3]);
    stored[i] = broadcast_layout(kernel.place(id).layout, kernel.shape(id).rank, rank);
    kernel.bind(kernel.place(id));
    kernel.note(stored[i]);
    if (i == 1 || i == 2) kernel.layouts.data[i].strides[rank - 2] = 0;
    if (i == 4)
      spec.mask = kernel.node(id).type.element == Element::boolean ? MaskKind::selects : MaskKind::added;
  }
  // Heads that share their keys and values become more queries, where strides allow.
  int shared = rank - 2;
  while (shared > 0 && stored[1].strides[shared - 1] == 0 && stored[2].strides[shared - 1] == 0) --shared;
  Traversal walk;
  walk.push_merged(kernel.domain, all_axes(shared), kernel.layouts.data, kernel.layout_count, 0);
  walk.push_merged(kernel.domain, all_axes(rank).range(shared, rank - 1), kernel.layouts.data,
                   kernel.layout_count, 1);
  const int rows = walk.nest.rank - 1;
  Strides* const strides[] = {&spec.q, &spec.k, &spec.v, &spec.out, &spec.m};
  for (int i = 0; i < kernel.layout_count; ++i) *strides[i] = walk.strides(kernel.layouts.data[i]);
  spec.mask_stride = stored[4].strides[rank - 1];
  spec.out_stride = stored[3].strides[rank - 1];

  spec.nest = walk.nest;
  const auto matrix = [&](int i, Extent count, Extent columns) {
    return detail::Matrix{count, columns, i == 0 ? spec.q.along[rows] : stored[i].strides[rank - 2],
                          stored[i].strides[rank - 1]};
  };
  const detail::Matrix q = matrix(0, walk.nest.extent[rows], depth);
  const detail::Matrix k = matrix(1, spec.keys, depth);
  const detail::Matrix v = matrix(2, spec.keys, spec.width);
  spec.form = detail::choose_form(spec, q, k, kernel.target.lanes);
  spec.form == AttentionForm::queries ? detail::plan_queries_in_lanes(kernel, spec, q, k, v)
                                      : detail::plan_keys_in_lanes(kernel, spec, q, k, v);
  kernel.set_tiles(spec.nest);
  kernel.pass(spec.nest, spec.keys, spec.scores, spec.values, spec.q, spec.k, spec.v, spec.m, spec.out,
              spec.mask_stride, spec.out_stride, spec.key_panel, spec.value_panel, spec.query_strip,
              spec.keys_offset, spec.values_offset, spec.strip_offset, spec.queries_offset);
  kernel.summary.tile_rows = spec.scores.rows;
  kernel.summary.tile_columns = spec.scores.vectors * kernel.target.lanes;
  return spec;
}

}  // namespace sinter::cpu
