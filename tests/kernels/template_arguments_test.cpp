// Kernels take their loops and strides as template arguments, which GCC 12 and Clang 19 each get wrong for
// some arrays. nest.hpp says how.

#include <doctest/doctest.h>

#include <sinter/backend/cpu/tile.hpp>
#include <sinter/fuse/plan.hpp>

namespace {

namespace cpu = sinter::cpu;

template <auto Argument>
auto received() {
  return Argument;
}

constexpr cpu::Strides strides_along(int loop) {
  cpu::Strides strides;
  strides.along[loop] = 7;
  return strides;
}

constexpr cpu::Tile tile_along(int loop) {
  cpu::Tile tile;
  tile.depth_stride[loop] = 7;
  return tile;
}

TEST_CASE("template arguments that differ only in where a stride lies stay apart") {
  CHECK(received<strides_along(1)>().along[1] == 7);
  CHECK(received<strides_along(2)>().along[2] == 7);
  CHECK(received<tile_along(0)>().depth_stride[0] == 7);
  CHECK(received<tile_along(2)>().depth_stride[2] == 7);
}

constexpr cpu::Nest two_loops() {
  cpu::Nest nest;
  nest.push(3);
  nest.block[nest.push(5)] = 4;
  return nest;
}

template <cpu::Nest Loops>
sinter::Extent digits(int loop) {
  return (Loops.extent[loop] * 10) + Loops.block[loop];
}

TEST_CASE("a short nest reads right at run time") {
  CHECK(digits<two_loops()>(0) == 31);
  CHECK(digits<two_loops()>(1) == 54);
}

struct Marked {
  int owner = -1;
  bool mark = false;
};

template <int Where>
constexpr auto table_marked() {
  sinter::detail::Table<Marked, 8> table;
  table.items[Where].mark = true;
  return table;
}

TEST_CASE("a write to the middle of one table leaves the next table's defaults alone") {
  constexpr auto first = table_marked<3>();
  constexpr auto second = table_marked<4>();
  CHECK(first.items[7].owner == -1);
  CHECK(second.items[7].owner == -1);
}

}  // namespace
