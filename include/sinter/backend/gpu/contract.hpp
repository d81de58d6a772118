#pragma once

// Contract kernels: tiles for most products, and a team for each result where there are few rows or columns.

#include <sinter/backend/gpu/product.hpp>
#include <sinter/backend/gpu/team.hpp>

namespace sinter::gpu {

namespace detail {

/// Up to these, most of a tile would be empty.
inline constexpr Extent few_rows = 8;
inline constexpr Extent few_columns = 4;

struct ProductSizes {
  Quantity batches, rows, columns;

  ProductSizes(Builder& b, const Product& product)
      : batches(b.quantity(product.batches())),
        rows(b.quantity(product.rows())),
        columns(b.quantity(product.columns)) {}
};

struct ProductTile {
  Spread rows, columns;
  int depth = 16;

  int threads() const { return rows.threads * columns.threads; }
  int floats(int siblings) const {
    return depth * (Panel::pitch_for(rows.size()) + (siblings * Panel::pitch_for(columns.size())));
  }
};

/// The largest tile that fits the registers and leaves no processor idle.
SINTER_COLD inline ProductTile choose_tile(const Limits& limits, const Product& product) {
  const Extent rows = nominal(product.rows());
  const Extent columns = nominal(product.columns);
  const int across = power_of_two(ceil_div(columns, vector_width), 1, limits.threads >= 256 ? 16 : 4);
  ProductTile tile{{limits.threads / across, across >= 8 ? 8 : 2},
                   {across, columns > Extent{6} * across ? 8 : 4}};
  const auto too_large = [&] {
    const Extent groups = nominal(product.batches()) * ceil_div(rows, tile.rows.size()) *
                          ceil_div(columns, tile.columns.size());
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

/// Local memory holds two slices, so that the next is fetched while one is multiplied.
SINTER_COLD inline void emit_tiles(Builder& b, Product& product, Extent least_rows) {
  Code& code = b.code;
  const ProductTile tile = choose_tile(b.limits, product);
  const int floats = tile.floats(product.count());
  const std::string local = b.local(Element::f32, Extent{2} * floats);
  code.add(
      R"(const idx rows = $0, columns = $1, depth = $2, across = CEIL_DIV(columns, $4), down = CEIL_DIV(rows, $3);
              const idx row0 = MOD(DIV(GROUP, across), down) * $3, column0 = MOD(GROUP, across) * $4;
              const int tx = (int)MOD(THREAD, $5), ty = (int)DIV(THREAD, $5);
              float sums[$6][$7];
              EACH(i, $6) EACH(j, $7) sums[i][j] = 0.0f;)",
      {b.number(product.rows()), b.number(product.columns), b.number(product.depth), tile.rows.size(),
       tile.columns.size(), tile.columns.threads, tile.rows.each, tile.columns.each * product.count()});
  product.enter_batch("DIV(GROUP, across * down)");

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

  code.add("for (idx k0 = 0; k0 < depth + $0; k0 += $0) {\nif (k0 < depth) {", {tile.depth});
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
  code.add("}\nif (k0 > 0) {\nconst int side = 1 - (int)(DIV(k0, $0) & 1);", {tile.depth});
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
  product.finish("row", "column", width, fill("sums[i][$0 * $1 + c + $2]", {"$0", tile.columns.each, "$1"}));
  code.add("}\n}");
  b.finish(product.is_conv() ? "conv" : "matmul", tile.threads(),
           [sizes = ProductSizes(b, product), tile, least_rows](Parameters values) {
             if (sizes.rows(values) < least_rows) return Grid{};
             return Grid{sizes.batches(values) * ceil_div(sizes.rows(values), tile.rows.size()) *
                         ceil_div(sizes.columns(values), tile.columns.size())};
           });
}

/// A team sums along the depth for one result, or for four neighbours, as the larger operand lies in memory.
SINTER_COLD inline void emit_dots(Builder& b, Product& product, bool narrow, Extent most_rows) {
  Code& code = b.code;
  const Limits& limits = b.limits;
  const bool deep = narrow ? product.left_runs_deep() : product.right_runs_deep(0);
  const int deep_width =
      deep ? std::min(product.left_reading(true).width, product.right_reading(true).width) : 1;
  const bool room = Extent{4} * vector_width * product.count() * limits.threads <= limits.local_bytes;
  const Extent results = nominal(product.batches()) *
                         (is_dynamic(product.rows()) && !narrow ? 1 : nominal(product.rows())) *
                         nominal(product.columns);
  // One work-group can take all the steps of a scan, and does so much work sooner than another launch starts.
  constexpr Extent small_step = 1 << 16;
  const int most_threads = power_of_two(limits.local_bytes / (8 * product.count()), 1, limits.most_threads);
  const bool alone = b.program.loops && results <= most_threads &&
                     results * product.count() * nominal(product.depth) <= small_step;
  const int width = deep || !room || alone ? 1 : width_for(product.columns);
  const Extent teams = results / width;
  const Extent items = is_dynamic(product.depth) ? limits.threads : product.depth / deep_width;
  Team team{limits.threads, team_size(limits, teams, items, deep_width), deep};
  if (alone) {
    const int count = power_of_two(teams, 1, most_threads);
    team.size = power_of_two(ceil_div(items, 8), 1, most_threads / count);
    team.threads = count * team.size;
  } else if (!deep) {
    // Neighbouring teams read at least one sector of 32 bytes between them.
    const int most = limits.threads / (8 / width);
    team.size = power_of_two(
        smaller(ceil_div(items, 4), ceil_div(limits.full() * limits.threads, larger(teams, 1))), 1, most);
  }

  team.declare(b);
  code.add(R"(const idx rows = $0, runs = DIV($1, $2), wanted = GROUP * $3 + team;
              const idx result = MIN(wanted, $4 * rows * runs - 1);
              const idx column = MOD(result, runs) * $2, row = MOD(DIV(result, runs), rows);
              float sums[$5];
              EACH(i, $5) sums[i] = 0.0f;)",
           {b.number(product.rows()), b.number(product.columns), width, team.count(),
            b.number(product.batches()), width * product.count()});
  product.enter_batch("DIV(result, runs * rows)");
  b.open_strided_loop("lane", code.let("idx", "DIV($0, $1)", {b.number(product.depth), deep_width}), "lanes");
  code.add("const idx k = e * $0;\nfloat left[$0], right[$1];\nEACH(j, $0) left[j] = 0.0f;",
           {deep_width, deep_width * width});
  product.fetch_left("row", "k", {true, deep_width}, "left");
  for (int which = 0; which < product.count(); ++which) {
    product.fetch_right(which, "column", "k", {deep, deep_width * width}, "right");
    code.add(deep ? "EACH(j, $0) sums[$1] = fma(left[j], right[j], sums[$1]);"
                  : "EACH(j, $0) sums[$1 + j] = fma(left[0], right[j], sums[$1 + j]);",
             {deep_width * width, which * width});
  }
  code.add("}");
  team.reduce(b, Element::f32, "sums", width * product.count(),
              fold_with(spell<ops::Add>, code, Element::f32));
  code.add("if (wanted == result && lane == 0) {");
  product.finish("row", "column", width, fill("sums[$0 * $1 + $2]", {"$0", width, "$1"}));
  code.add("}");
  b.finish("dots", team.threads,
           [sizes = ProductSizes(b, product), team, width, most_rows](Parameters values) {
             if (sizes.rows(values) > most_rows) return Grid{};
             return Grid{ceil_div(
                 sizes.batches(values) * sizes.rows(values) * (sizes.columns(values) / width), team.count())};
           });
}

}  // namespace detail

/// With a dynamic number of rows there may be both forms, and each launch takes one.
SINTER_COLD inline void emit_contract(Builder& b, Product& product) {
  using detail::few_rows;
  if (!is_dynamic(product.columns) && product.columns <= detail::few_columns)
    return detail::emit_dots(b, product, true, std::numeric_limits<Extent>::max());
  const bool may_be_few = monomial(product.rows()).coefficient <= few_rows;
  if (may_be_few) detail::emit_dots(b, product, false, few_rows);
  if (!may_be_few || is_dynamic(product.rows()))
    detail::emit_tiles(b, product, may_be_few ? few_rows + 1 : 0);
}

}  // namespace sinter::gpu
