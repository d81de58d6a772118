#pragma once

// Products with few rows or columns, or with little work: a team sums each result.

#include <sinter/backend/gpu/product.hpp>
#include <sinter/backend/gpu/team.hpp>

namespace sinter::gpu::detail {

/// A team sums along the depth for one result, or for four neighbours, as the larger operand lies in memory.
struct DotsShape {
  bool deep = false;
  int deep_width = 1;
  int width = 1;
  Team team;
};

SINTER_COLD inline DotsShape choose_dots(const Builder& b, const Product& product, bool narrow) {
  const Limits& limits = b.limits;
  const bool deep = narrow ? product.left_runs_deep() : product.right_runs_deep(0);
  const int deep_width =
      deep ? std::min(product.left_reading(true).width, product.right_reading(true).width) : 1;
  const Extent results = nominal(product.batches()) *
                         (is_dynamic(product.rows()) && !narrow ? 1 : nominal(product.rows())) *
                         nominal(product.columns);
  const Extent items = is_dynamic(product.depth) ? limits.threads : product.depth / deep_width;

  // One work-group can take all the steps of a scan, and does this much sooner than another launch starts.
  // The weights then stay in its cache, so teams can be adjacent, which spares them barriers.
  constexpr Extent small_step = 1 << 16;
  const int most_threads =
      power_of_two(limits.local_bytes / (Extent{8} * product.count()), 1, limits.most_threads);
  if (b.program.loops && results <= most_threads &&
      results * product.count() * nominal(product.depth) <= small_step) {
    const int count = power_of_two(results, 1, most_threads);
    const int size = power_of_two(ceil_div(items, 8), 1, most_threads / count);
    return {deep, deep_width, 1, {count * size, size, true}};
  }

  const bool room = Extent{4} * vector_width * product.count() * limits.threads <= limits.local_bytes;
  const int width = deep || !room ? 1 : width_for(product.columns);
  const Extent teams = results / width;
  if (deep)
    return {deep, deep_width, width, {limits.threads, team_size(limits, teams, items, deep_width), true}};
  // Neighbouring teams read at least one sector of 32 bytes between them.
  const int size =
      power_of_two(smaller(ceil_div(items, 4), ceil_div(limits.full() * limits.threads, larger(teams, 1))), 1,
                   limits.threads / (8 / width));
  return {deep, deep_width, width, {limits.threads, size, false}};
}

SINTER_COLD inline void emit_dots(Builder& b, Product& product, bool narrow, Extent most_rows) {
  Code& code = b.code;
  const DotsShape shape = choose_dots(b, product, narrow);
  const auto [deep, deep_width, width, team] = shape;
  team.declare(b);
  code.add(R"(const idx rows = $0, runs = DIV($1, $2), wanted = GROUP * $3 + team;
              const idx result = MIN(wanted, $4 * rows * runs - 1);
              const idx column = MOD(result, runs) * $2, row = MOD(DIV(result, runs), rows);
              float sums[$5];
              EACH(i, $5) sums[i] = 0.0f;)",
           {b.number(product.rows()), b.number(product.columns), width, team.count(),
            b.number(product.batches()), width * product.count()});
  product.enter_batch("DIV(result, runs * rows)");
  const Values early = product.read_ahead("row", "column", width);
  const std::string items = code.let("idx", "DIV($0, $1)", {b.number(product.depth), deep_width});
  // Unrolled, all its loads are in flight at once, and a scan can keep its weights in registers.
  constexpr Extent most_turns = 16;
  const Extent turns = is_dynamic(product.depth) ? 0 : ceil_div(product.depth / deep_width, team.size);
  if (turns > 0 && turns <= most_turns) {
    b.open_unrolled_loop(turns, items);
  } else {
    b.open_strided_loop("lane", items, "lanes");
  }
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
  product.finish("row", "column", width, fill("sums[$0 * $1 + $2]", {"$0", width, "$1"}), early);
  code.add("}");
  b.finish("dots", team.threads, [sizes = ProductSizes(b, product), shape, most_rows](Parameters values) {
    if (sizes.rows(values) > most_rows) return Grid{};
    return Grid{ceil_div(sizes.results(values) / shape.width, shape.team.count())};
  });
}

}  // namespace sinter::gpu::detail
