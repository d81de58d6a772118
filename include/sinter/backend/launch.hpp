#pragma once

// What a backend makes of a kernel: a function, and the memory that it works on.

#include <cstddef>
#include <span>

#include <sinter/partition/partition.hpp>

namespace sinter {

/// How `load` arranges a constant for a kernel: the elements at `source` in the row-major constant are
/// written out in the row-major order of `shape`.
struct Packing {
  Shape shape{};
  Layout source{};
  /// If not 0, the last axis is cut into zero-padded panels of this width, and each panel is written whole
  /// before the next: [..., depth axes, columns] becomes [..., panel, depth axes, width].
  Extent panel = 0;
  int depth_axes = 0;
  /// If set, it computes the `size()` floats from the row-major constant, in place of that copy.
  void (*arrange)(const float* from, const Packing& packing, float* to) = nullptr;
  /// For such a function: the depth is made of runs, each of which is padded to a multiple of `fold`.
  Extent run = 1;
  Extent fold = 1;

  constexpr Extent size() const {
    return panel == 0 ? shape.size()
                      : shape.with(-1, round_up(shape[-1], panel)).size() / run * round_up(run, fold);
  }

  friend constexpr bool operator==(const Packing&, const Packing&) = default;
};

/// One pointer that a kernel takes. Offsets are in elements. They are no part of a kernel's type, so repeated
/// layers share their code.
struct Binding {
  NodeId buffer = no_node;
  Extent offset = 0;
  Extent step = 0;
  Packing packing{};  ///< For a constant.
};

/// Runs tiles [begin, end) of a kernel. Tiles are independent, and each worker brings scratch of its own,
/// aligned to a cache line. False if an index was out of range.
/// The value of parameter i is `parameters[-1 - i]`.
using KernelFunction = bool (*)(void* const* operands, const Extent* parameters, std::byte* scratch,
                                Extent begin, Extent end);

/// Offsets, counts and sizes here may be dynamic.
struct Launch {
  KernelFunction function = nullptr;
  std::span<const Binding> bindings{};
  std::span<const Extent> tile_factors{};  ///< Their product is the number of tiles.
  Extent scratch_lines = 0;
  int tile_rows = 0;  ///< The register tile of a product, for `explain`; else 0.
  int tile_columns = 0;
  std::span<const Extent> parameters{};  ///< The dynamic extents and strides that the kernel reads.
  Formulas formulas{};                   ///< Those that the model's table lacks.
  int chained = 0;  ///< How many of the tasks before this one it also runs. Their own launches have no tiles.
  int winograd = 0;  ///< The side of a convolution's Winograd tile, for `explain`; else 0.
};

inline constexpr Extent cache_line = 64;

}  // namespace sinter
