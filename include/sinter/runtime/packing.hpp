#pragma once

// Lays a constant out as a kernel wants it.

#include <cstring>
#include <vector>

#include <sinter/backend/launch.hpp>
#include <sinter/math/math.hpp>

namespace sinter::detail {

/// Integers and masks, which are small and never in panels.
SINTER_COLD inline void pack_bytes(const std::byte* from, Extent size, const Packing& packing,
                                   std::byte* to) {
  for_each_index(packing.shape, [&](const Shape& at) {
    std::memcpy(std::exchange(to, to + size), from + (packing.source.at(at) * size),
                static_cast<std::size_t>(size));
  });
}

/// For a source whose columns each lie in one run, as filters and PyTorch's matrices do: which row of a panel
/// each element of the run goes to. Empty for any other source.
SINTER_COLD inline std::vector<Extent> rows_of_run(const Shape& depth, const Layout& source) {
  std::vector<Extent> rows(static_cast<std::size_t>(depth.size()), -1);
  Extent row = 0;
  for_each_index(depth, [&](const Shape& at) {
    const auto position = static_cast<std::size_t>(source.at(at));
    if (position < rows.size() && rows[position] < 0) rows[position] = row++;
  });
  if (row < depth.size()) rows.clear();
  return rows;
}

/// Turns `columns` runs, which lie `stride` apart, into columns of a panel.
SINTER_NOINLINE inline void transpose_runs(const float* from, Extent stride, Extent columns,
                                           const std::vector<Extent>& rows, float* to, Extent pitch) {
  using Isa = math::BaselineIsa;
  constexpr int side = math::lanes<Isa>;
  constexpr Extent band = 128;  // Rows that stay in L1 until they are whole.
  const Extent* const row = rows.data();
  for (Extent first = 0; first < std::ssize(rows); first += band) {
    const Extent end = smaller(first + band, std::ssize(rows));
    for (Extent column = 0; column < columns; column += side) {
      const float* const runs = from + (column * stride);
      const Extent width = smaller(columns - column, side);
      Extent at = first;
      for (; width == side && at + side <= end; at += side) {
        math::Pack<Isa> square[side];
        SINTER_UNROLL
        for (int i = 0; i < side; ++i) square[i] = math::load<Isa>(runs + (i * stride) + at);
        math::transpose(square);
        SINTER_UNROLL
        for (int i = 0; i < side; ++i) math::store<side>(to + (row[at + i] * pitch) + column, square[i]);
      }
      for (; at < end; ++at)
        for (Extent i = 0; i < width; ++i) to[(row[at] * pitch) + column + i] = runs[(i * stride) + at];
    }
  }
}

/// A source whose rows are contiguous is read a few rows at a time, across all panels, and so in order.
SINTER_NOINLINE inline void copy_rows(const float* from, Extent stride, Extent rows, Extent columns,
                                      Extent panel, float* to) {
  constexpr Extent band = 16;
  for (Extent first = 0; first < rows; first += band)
    for (Extent column = 0; column < columns; column += panel)
      for (Extent row = first; row < smaller(first + band, rows); ++row)
        std::memcpy(to + (column * rows) + (row * panel), from + (row * stride) + column,
                    static_cast<std::size_t>(smaller(panel, columns - column)) * sizeof(float));
}

SINTER_COLD inline void pack(const float* from, const Packing& packing, float* to) {
  if (packing.arrange != nullptr) return packing.arrange(from, packing, to);
  if (packing.shape.size() == 0) return;
  if (packing.panel == 0)
    return copy_strided(packing.shape, from, packing.source, to, row_major(packing.shape));
  const int rank = packing.shape.rank;
  const int batch = rank - packing.depth_axes - 1;
  const Shape depth = packing.shape.range(batch, rank - 1);
  Layout source = ops::detail::without_axes(packing.source, 0, batch);
  source.offset = 0;
  const Extent columns = packing.shape[-1];
  const Extent stride = packing.source.strides[rank - 1];
  const Extent panel = packing.panel;
  const bool by_rows = stride == 1 && depth.rank == 1;
  const std::vector<Extent> rows = by_rows ? std::vector<Extent>() : rows_of_run(depth, source);
  for_each_index(packing.shape.range(0, batch), [&](const Shape& which) {
    const float* const matrix = from + packing.source.at(which);
    float* const panels = std::exchange(to, to + (depth.size() * round_up(columns, panel)));
    if (columns % panel != 0)
      std::memset(to - (depth.size() * panel), 0,
                  static_cast<std::size_t>(depth.size() * panel) * sizeof(float));
    if (by_rows) return copy_rows(matrix, source.strides[0], depth[0], columns, panel, panels);
    for (Extent column = 0; column < columns; column += panel) {
      const Extent width = smaller(panel, columns - column);
      const float* const first = matrix + (column * stride);
      float* const target = panels + (column * depth.size());
      rows.empty()
          ? copy_strided(depth + Shape{width}, first, source, target, row_major(depth + Shape{panel}))
          : transpose_runs(first, stride, width, rows, target, panel);
    }
  });
}

}  // namespace sinter::detail
