#pragma once

// A kernel's loops, outermost first, and how they are cut into tiles.
//
// Kernels take these types as template arguments, and two compiler faults decide how they are written and
// read. GCC 12 tells such arguments apart by only the array elements that were written, without their
// positions, so that {_, 1, _} is {_, _, 1} to it: an array must be written without gaps. Clang 19 reads
// their members at wrong offsets at run time: kernels read them only in constant expressions, or from a copy.

#include <sinter/core/layout.hpp>

namespace sinter::cpu {

inline constexpr int max_loops = max_rank + 3;

/// An element's distance from a pointer, for one step of each loop.
struct Strides {
  Extent along[max_loops]{};

  constexpr Strides() {
    for (Extent& stride : along) stride = 0;
  }
};

struct Nest {
  /// The block of a dynamic loop that is never cut.
  static constexpr Extent uncut = Extent{1} << 40;

  int rank = 0;
  Extent extent[max_loops]{};
  Extent block[max_loops]{};  ///< How much of the loop one tile covers.

  constexpr Nest() {
    for (int loop = 0; loop < max_loops; ++loop) extent[loop] = block[loop] = 1;
  }

  constexpr int push(Extent count) {
    extent[rank] = count;
    block[rank] = 1;
    return rank++;
  }

  /// Makes a tile cover all of a loop.
  constexpr void cover(int loop) { block[loop] = is_dynamic(extent[loop]) ? uncut : larger(extent[loop], 1); }

  /// Makes a tile cover about `most` steps of a loop, in whole multiples and as evenly as it can. What is
  /// left for the last is no less than a multiple, so that no register tile reaches into another's block.
  constexpr void cut(int loop, Extent most, Extent multiple = 1) {
    const Extent count = is_dynamic(extent[loop]) ? larger(most, 1) : larger(extent[loop], 1);
    block[loop] = round_up(ceil_div(count, ceil_div(count, larger(most, multiple))), multiple);
    while (!is_dynamic(extent[loop]) && block[loop] < count && ((count - 1) % block[loop]) + 1 < multiple)
      block[loop] += multiple;
  }

  /// About how much of a loop one tile covers.
  constexpr Extent covered(int loop) const { return smaller(block[loop], nominal(extent[loop])); }

  /// Loops [first, last), as a nest of their own.
  constexpr Nest range(int first, int last) const {
    Nest part;
    for (int loop = first; loop < last; ++loop) part.block[part.push(extent[loop])] = block[loop];
    return part;
  }
};

/// A nest, and how its loops walk the axes of the shape that a kernel covers.
struct Traversal {
  Nest nest;
  int axis[max_loops]{};  ///< -1 for a loop that walks none.
  Extent scale[max_loops]{};

  constexpr int push(int walked, Extent count, Extent step = 1) {
    axis[nest.rank] = walked;
    scale[nest.rank] = step;
    return nest.push(count);
  }

  /// Adds loops over `axes`, at least `fewest` of them. Axes along which all the layouts advance evenly share
  /// one.
  constexpr void push_merged(const Shape& shape, const Shape& axes, const Layout* layouts, int layout_count,
                             int fewest) {
    Shape walked;
    Shape counts;
    for (const Extent next : axes) {
      if (shape.dims[next] == 1) continue;
      bool even = walked.rank > 0;
      for (int i = 0; even && i < layout_count; ++i)
        even = layouts[i].strides[walked[-1]] == times(layouts[i].strides[next], shape.dims[next]);
      if (!even) {
        walked.push(next);
        counts.push(1);
      }
      walked[-1] = next;
      counts[-1] = times(counts[-1], shape.dims[next]);
    }
    for (int i = walked.rank; i < fewest; ++i) push(-1, 1);
    for (int i = 0; i < walked.rank; ++i) push(static_cast<int>(walked[i]), counts[i]);
  }

  constexpr Strides strides(const Layout& layout) const {
    Strides result;
    for (int loop = 0; loop < nest.rank; ++loop)
      if (axis[loop] >= 0 && nest.extent[loop] != 1)
        result.along[loop] = times(layout.strides[axis[loop]], scale[loop]);
    return result;
  }
};

/// `order` with one axis moved to the end.
constexpr Shape with_innermost(const Shape& order, Extent axis) {
  Shape moved;
  for (const Extent other : order)
    if (other != axis) moved.push(other);
  moved.push(axis);
  return moved;
}

}  // namespace sinter::cpu
