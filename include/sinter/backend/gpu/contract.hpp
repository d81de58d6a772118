#pragma once

// Contract kernels. Most run in tiles. Where those are few and deep, several work-groups share each tile's
// depth, and a second function adds up their parts and runs the epilogue.

#include <sinter/backend/gpu/dots.hpp>

namespace sinter::gpu {

namespace detail {

/// Up to these, most of a tile would be empty.
inline constexpr Extent few_rows = 8;
inline constexpr Extent few_columns = 4;

struct ProductTile {
  Spread rows, columns;
  int depth = 16;

  int threads() const { return rows.threads * columns.threads; }
  int floats(int siblings) const {
    return depth * (Panel::pitch_for(rows.size()) + (siblings * Panel::pitch_for(columns.size())));
  }
};

/// The most work-groups that may share a depth. A shallow product ends before a second launch could start.
constexpr Extent most_parts(Extent depth) { return depth < 192 ? 1 : smaller(depth / 64, 32); }

/// How a product is dealt to work-groups, once its sizes are known. The choices are the parts of a tile's
/// depth, and the length of each.
struct TileSchedule {
  ProductSizes sizes;
  ProductTile tile;
  Extent least_rows = 0;
  Extent enough = 0;  ///< Work-groups.

  Grid operator()(Parameters values) const {
    const Extent tiles = sizes.batches(values) * ceil_div(sizes.rows(values), tile.rows.size()) *
                         ceil_div(sizes.columns(values), tile.columns.size());
    if (sizes.rows(values) < least_rows || tiles == 0) return {};
    const Extent depth = larger(sizes.depth(values), 1);
    const Extent wanted = larger(smaller(enough / tiles, most_parts(depth)), 1);
    const Extent length = round_up(ceil_div(depth, wanted), tile.depth);
    const Extent parts = ceil_div(depth, length);
    return {tiles * parts, {parts, length}};
  }
};

/// The largest tile that fits the registers and leaves no processor idle.
SINTER_COLD inline ProductTile choose_tile(const Limits& limits, const Product& product) {
  const Extent rows = nominal(product.rows());
  const Extent columns = nominal(product.columns);
  const int across = power_of_two(ceil_div(columns, vector_width), 1, limits.threads >= 256 ? 16 : 4);
  ProductTile tile{{limits.threads / across, across >= 8 ? 8 : 2},
                   {across, columns > Extent{6} * across ? 8 : 4}};
  const Extent parts = is_dynamic(product.depth) ? 1 : most_parts(product.depth);
  const auto too_large = [&] {
    const Extent groups = nominal(product.batches()) * ceil_div(rows, tile.rows.size()) *
                          ceil_div(columns, tile.columns.size()) * parts;
    return tile.rows.each * tile.columns.each * product.count() > limits.registers || groups < limits.units;
  };
  while (tile.rows.each > 1 && !is_dynamic(product.rows()) && tile.rows.size() >= 2 * rows)
    tile.rows.each /= 2;
  if (too_large()) tile.columns.each = vector_width;
  while (too_large() && tile.rows.each > (is_dynamic(product.rows()) && product.count() == 1 ? 4 : 1))
    tile.rows.each /= 2;
  if (too_large() && tile.rows.each == 1 && tile.columns.threads == 16) tile.columns.threads /= 2;
  const bool heavy = tile.rows.each * tile.columns.each * product.count() > 32;
  tile.depth = power_of_two(nominal(product.depth), vector_width, heavy ? 8 : tile.rows.each == 1 ? 32 : 16);
  while (tile.depth > 1 && Extent{8} * tile.floats(product.count()) > limits.local_bytes) tile.depth /= 2;
  return tile;
}

/// Partial sums lie in scratch as [part][sibling][batch][row][column].
SINTER_COLD inline void emit_sum_of_parts(Builder& b, Product& product, const TileSchedule& schedule) {
  const int width = width_for(product.columns);
  const int threads = std::min(b.limits.threads, 128);
  b.code.add(
      R"(const idx rows = $0, columns = $1, results = $2 * rows * columns, at = (GROUP * $3 + THREAD) * $4;
                if (at < results) {
                const idx column = MOD(at, columns), row = MOD(DIV(at, columns), rows);)",
      {b.number(product.rows()), b.number(product.columns), b.number(product.batches()), threads, width});
  product.enter_batch("DIV(at, rows * columns)");
  const Values early = product.read_ahead("row", "column", width);
  b.code.add(R"(float sums[$0][$1];
                EACH(s, $0) EACH(j, $1) sums[s][j] = 0.0f;
                UNROLL4 for (int part = 0; part < $2; ++part) EACH(s, $0) {
                float found[$1];
                $4($3 + (part * $0 + s) * results + at$5;
                EACH(j, $1) sums[s][j] += found[j];
                })",
             {product.count(), width, b.choice(0), b.scratch(Element::f32, 0),
              width == 1 ? "found[0] = *" : "LOAD4(found, ", width == 1 ? ")" : "))"});
  product.finish("row", "column", width, "sums[$0][$1]", early);
  b.code.add("}");
  b.finish("parts", threads, [schedule, each = Extent{threads} * width](Parameters values) {
    const Extent parts = schedule(values).choices[0];
    return Grid{parts > 1 ? ceil_div(schedule.sizes.results(values), each) : 0, {parts}};
  });
}

/// Local memory holds two slices, so that the next is fetched while one is multiplied.
SINTER_COLD inline void emit_tiles(Builder& b, Product& product, Extent least_rows) {
  Code& code = b.code;
  const ProductTile tile = choose_tile(b.limits, product);
  const TileSchedule schedule{{b, product}, tile, least_rows, Extent{2} * b.limits.units};
  const bool fixed = Shape{product.batches(), product.rows(), product.columns, product.depth}.is_static();
  const Grid known = fixed ? schedule({}) : Grid{};
  const bool may_split =
      fixed ? known.choices[0] > 1 : is_dynamic(product.depth) || most_parts(product.depth) > 1;
  if (may_split) {
    const auto chosen = [&](int which) { return fixed ? b.number(known.choices[which]) : b.choice(which); };
    code.add(R"(const idx parts = $0, length = $1, part = MOD(GROUP, parts), group = DIV(GROUP, parts);
                const idx first = part * length, depth = MIN(first + length, $2);)",
             {chosen(0), chosen(1), b.number(product.depth)});
  } else {
    code.add("const idx group = GROUP;\nconst idx first = 0, depth = $0;", {b.number(product.depth)});
  }
  const int floats = tile.floats(product.count());
  const std::string local = b.local(Element::f32, Extent{2} * floats);
  code.add(
      R"(const idx rows = $0, columns = $1, results = $2 * rows * columns, across = CEIL_DIV(columns, $4), down = CEIL_DIV(rows, $3);
              const idx row0 = MOD(DIV(group, across), down) * $3, column0 = MOD(group, across) * $4;
              const int tx = (int)MOD(THREAD, $5), ty = (int)DIV(THREAD, $5);
              float sums[$6][$7];
              EACH(i, $6) EACH(j, $7) sums[i][j] = 0.0f;)",
      {b.number(product.rows()), b.number(product.columns), b.number(product.batches()), tile.rows.size(),
       tile.columns.size(), tile.columns.threads, tile.rows.each, tile.columns.each * product.count()});
  product.enter_batch("DIV(group, across * down)");

  Panel left{tile.threads(), tile.rows.size(), tile.depth, product.left_reading(product.left_runs_deep())};
  left.declare(code);
  std::vector<Panel> rights;
  std::vector<Stashed> stashed;
  for (int which = 0; which < product.count(); ++which) {
    rights.push_back({tile.threads(), tile.columns.size(), tile.depth,
                      product.right_reading(product.right_runs_deep(which))});
    rights.back().declare(code);
    stashed.push_back(
        {local, fill("side * $0 + $1", {floats, left.floats() + (which * rights.back().floats())})});
  }

  code.add("for (idx k0 = first; k0 < depth + $0; k0 += $0) {\nif (k0 < depth) {", {tile.depth});
  left.fetch(code, "row0", "rows", "k0", "depth",
             [&](const char* row, const char* k, const std::string& target) {
               product.fetch_left(row, k, left.reading, target);
             });
  for (std::size_t i = 0; i < rights.size(); ++i)
    rights[i].fetch(code, "column0", "columns", "k0", "depth",
                    [&](const char* column, const char* k, const std::string& target) {
                      product.fetch_right(static_cast<int>(i), column, k, rights[i].reading, target);
                    });
  const Stashed left_stashed{local, fill("side * $0", {floats})};
  code.add("}\nif (k0 > first) {\nconst int side = 1 - (int)(DIV(k0, $0) & 1);", {tile.depth});
  multiply_panels(code, "sums", tile.rows, tile.columns, tile.depth, left_stashed, stashed);
  code.add("}\nif (k0 < depth) {\nconst int side = (int)(DIV(k0, $0) & 1);", {tile.depth});
  left.stash(code, local, left_stashed.first);
  for (std::size_t i = 0; i < rights.size(); ++i) rights[i].stash(code, local, stashed[i].first);
  code.add("}\nBARRIER;\n}");

  const int width = width_for(product.columns);
  code.add(R"(EACH(i, $0) UNROLL for (int c = 0; c < $1; c += $2) {
              const idx row = row0 + $3, column = column0 + $4;
              if (row < rows && column < columns) {)",
           {tile.rows.each, tile.columns.each, width, tile.rows.at("ty", "i"), tile.columns.at("tx", "c")});
  if (may_split) {
    code.add(R"(if (parts > 1) {
                EACH(s, $0) {
                GLOBAL float* to = $1 + (part * $0 + s) * results + (DIV(group, across * down) * rows + row) * columns + column;
                const float* from = sums[i] + s * $2 + c;
                $3;
                }
                } else {)",
             {product.count(), b.scratch(Element::f32, 0), tile.columns.each,
              width == 1 ? "*to = *from" : "STORE4(to, from)"});
  }
  product.finish("row", "column", width, fill("sums[i][$0 * $1 + c + $2]", {"$0", tile.columns.each, "$1"}));
  code.add(may_split ? "}\n}\n}" : "}\n}");
  b.finish(product.is_conv() ? "conv" : "matmul", tile.threads(), schedule);
  if (!may_split) return;
  const Extent sums = fixed ? known.choices[0] * schedule.sizes.results({})
                            : schedule.enough * tile.rows.size() * tile.columns.size();
  b.kernel.request_scratch(4 * sums * product.count());
  emit_sum_of_parts(b, product, schedule);
}

}  // namespace detail

/// With a dynamic number of rows there may be both forms, and each launch takes one.
SINTER_COLD inline void emit_contract(Builder& b, Product& product) {
  if (!is_dynamic(product.columns) && product.columns <= detail::few_columns)
    return detail::emit_dots(b, product, true, std::numeric_limits<Extent>::max());
  Extent few = detail::few_rows;
  if (Shape{product.batches(), product.columns, product.depth}.is_static())
    few = larger(few, b.limits.small_product * b.limits.units /
                          larger(product.batches() * product.columns * product.depth * product.count(), 1));
  const bool may_be_few = monomial(product.rows()).coefficient <= few;
  if (may_be_few) detail::emit_dots(b, product, false, few);
  if (!may_be_few || is_dynamic(product.rows())) detail::emit_tiles(b, product, may_be_few ? few + 1 : 0);
}

}  // namespace sinter::gpu
