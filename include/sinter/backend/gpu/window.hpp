#pragma once

// Depthwise convolutions and pools. A thread takes a vector of channels for a strip of neighbouring outputs,
// which share their loads.

#include <sinter/backend/gpu/product.hpp>
#include <sinter/backend/gpu/team.hpp>

namespace sinter::gpu {

SINTER_COLD inline void emit_window(Builder& b) {
  constexpr int rank = 4;
  Code& code = b.code;
  const Node& node = b.leader();
  const Shape& out = node.type.shape;
  const Shape& in = b.shape(node.operands[0]);
  const bool is_conv = node.kind == OpKind::conv;
  const auto pool = node.as<ops::MaxPool>();  // A convolution's sweeps lie in the same place.
  const Shape taps = is_conv ? b.shape(node.operands[1]).range(2, rank) : Shape{pool.taps[0], pool.taps[1]};
  const ops::Sweep& across = pool.sweeps[1];
  if (is_conv) b.arrange(node.operands[1], {1, 2, 3, 0});
  const Reducer reducer = Reducer::of(node);

  const int width = width_for(out[1]);
  const int threads = b.limits.threads;
  const bool short_rows = taps[1] <= 7;
  const bool overlaps = short_rows && across.dilation == 1 && across.stride < taps[1];
  const bool plenty = nominal(out.size()) / width >= Extent{4} * b.limits.units * threads;
  const int strip = overlaps && plenty && nominal(out[3]) >= 4 ? 4 : 1;

  code.add(R"(const idx runs = $0, strips = CEIL_DIV($1, $2), height = $3, e = GROUP * $4 + THREAD;
              if (e >= $5 * height * strips * runs) return;
              const idx channel = MOD(e, runs) * $6, x0 = MOD(DIV(e, runs), strips) * $2;
              const idx y = MOD(DIV(e, runs * strips), height), image = DIV(e, runs * strips * height);
              float totals[$2][$6];
              EACH(o, $2) EACH(j, $6) totals[o][j] = $7;
              for (int ty = 0; ty < $8; ++ty) {)",
           {out[1] / width, b.number(out[3]), strip, b.number(out[2]), threads, b.number(out[0]), width,
            reducer.identity, taps[0]});
  Position from{{"image", "channel"}};
  code.add("if ($0) $1 for (int u = 0; u < $2; ++u) {",
           {locate_tap(b, pool.sweeps[0], in[2], "y", "ty", from[2]), short_rows ? "UNROLL" : "",
            (Extent{strip - 1} * across.stride) + taps[1]});
  const std::string inside = locate_tap(b, across, in[3], "x0", "u", from[3]);
  code.add("float input[$0];\nEACH(j, $0) input[j] = $1;\nif ($2) {", {width, reducer.identity, inside});
  Lanes input(b, rank, from, 1, width);
  code.add("input[$0] = $1;", {input.lane(), input.value(node.operands[0])});
  input.finish();
  code.add("}\nEACH(o, $0) {\nconst int tx = u - o * $1;\nif (tx >= 0 && tx < $2) {",
           {strip, across.stride, taps[1]});

  Lanes tap(b, rank, {{"channel", "", "ty", "tx"}}, 0, width);
  const std::string total = fill("totals[o][$0]", {tap.lane()});
  const std::string element = fill("input[$0]", {tap.lane()});
  code.add("$0 = $1;",
           {total, is_conv ? fill("fma($0, $1, $2)", {element, tap.value(node.operands[1]), total})
                           : apply(reducer.combine, code, Element::f32, total, element)});
  tap.finish();
  code.add("}\n}\n}\n}\nEACH(o, $0) if (x0 + o < $1) {", {strip, b.number(out[3])});

  Lanes result(b, rank, {{"image", "channel", "y", "(x0 + o)"}}, 1, width);
  result.known.emplace_back(b.kernel.leader(), total);
  result.store(b.kernel.members());
  result.finish();
  code.add("}");
  b.finish("window", threads,
           [lines = b.quantity(times(times(out[0], out[2]), out[1] / width)), length = b.quantity(out[3]),
            strip, threads](Parameters values) {
             return Grid{ceil_div(lines(values) * ceil_div(length(values), strip), threads)};
           });
}

}  // namespace sinter::gpu
