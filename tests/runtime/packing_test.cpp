#include <numeric>
#include <vector>

#include <doctest/doctest.h>

#include <sinter/runtime/packing.hpp>

namespace sn = sinter;

namespace {

/// Packs the numbers from 1 up, and compares each element with the definition of a `Packing`.
bool packs_as_defined(const sn::Shape& shape, const sn::Layout& source, sn::Extent panel, int depth_axes) {
  std::vector<float> from(65536);
  std::iota(from.begin(), from.end(), 1.0F);
  const sn::Packing packing{shape, source, panel, depth_axes};
  std::vector<float> expected(static_cast<std::size_t>(packing.size()));
  const int batch = shape.rank - depth_axes - 1;
  const sn::Shape packed = shape.range(0, batch) + sn::Shape{sn::ceil_div(shape[-1], panel)} +
                           shape.range(batch, shape.rank).with(-1, panel);
  sn::for_each_index(shape, [&](const sn::Shape& at) {
    const sn::Shape place =
        at.range(0, batch) + sn::Shape{at[-1] / panel} + at.range(batch, at.rank).with(-1, at[-1] % panel);
    expected.at(static_cast<std::size_t>(sn::row_major(packed).at(place))) =
        from.at(static_cast<std::size_t>(source.at(at)));
  });
  std::vector<float> actual(expected.size(), -1);
  sn::detail::pack(from.data(), packing, actual.data());
  return actual == expected;
}

}  // namespace

TEST_CASE("panels are packed alike from every layout") {
  for (const sn::Extent panel : {4, 16, 48}) {
    for (const sn::Extent columns : {1, 7, 48, 53}) {
      for (const sn::Extent depth : {1, 3, 16, 131}) {
        INFO(panel, " ", columns, " ", depth);
        const sn::Extent size = depth * columns;
        CHECK(packs_as_defined({2, depth, columns}, {5, {size, columns, 1}}, panel, 1));
        CHECK(packs_as_defined({2, depth, columns}, {5, {size, 1, depth}}, panel, 1));
        CHECK(packs_as_defined({depth, columns}, {0, {2, 2 * depth}}, panel, 1));
        CHECK(packs_as_defined({depth, columns}, {0, {0, 1}}, panel, 1));
        CHECK(packs_as_defined({1, 3, 2, depth, columns}, {0, {0, 2, 1, 6, 6 * depth}}, panel, 3));
      }
    }
  }
}
