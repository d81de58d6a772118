#pragma once

// Products of tiles: operands pass through local memory, and each thread keeps a block of the result in
// registers.

#include <sinter/backend/gpu/builder.hpp>

namespace sinter::gpu {

/// How threads share one axis of a tile. Each has runs of up to four elements, so that it reads them at once.
struct Spread {
  int threads = 1;
  int each = 1;

  int size() const { return threads * each; }

  /// Where a thread's element lies in the tile.
  SINTER_COLD std::string at(const char* thread, const char* element) const {
    const int run = std::min(each, vector_width);
    return fill("($1 / $2 * $3 + $0 * $2 + $1 % $2)", {thread, element, run, run * threads});
  }
};

/// Which way the lanes that read an operand lie, and how many there are.
struct Reading {
  bool along_depth = false;
  int width = 1;
};

/// Writes the statements that put the lanes at (outer, k) into `target`, an array of zeros.
using Fetch = std::function<void(const char* outer, const char* k, const std::string& target)>;

/// A slice of an operand on its way to local memory, where it lies as [depth][outer].
struct Panel {
  int threads = 1;
  int outer = 1;
  int depth = 1;
  Reading reading;
  std::string registers{};

  /// Padding spreads a transposing store over the banks, and keeps rows aligned.
  static constexpr int pitch_for(int outer) { return outer < vector_width ? outer : outer + vector_width; }
  int pitch() const { return pitch_for(outer); }
  int floats() const { return depth * pitch(); }

  SINTER_COLD void declare(Code& code) {
    if ((reading.along_depth ? depth : outer) < reading.width) reading.width = 1;
    registers = code.fresh("fetched");
    code.add("float $0[$1][$2];", {registers, turns(), reading.width});
  }

  /// Reads into registers. What lies beyond either end is zero.
  SINTER_COLD void fetch(Code& code, Piece outer_first, Piece outer_end, Piece k_first, Piece k_end,
                         const Fetch& read) const {
    open(code);
    code.add(R"(const idx outer = $0 + o, k = $2 + d;
                EACH(j, $5) $4[turn][j] = 0.0f;
                if (outer < $1 && k < $3) {)",
             {outer_first, outer_end, k_first, k_end, registers, reading.width});
    read("outer", "k", registers + "[turn]");
    code.add("}\n}");
  }

  SINTER_COLD void stash(Code& code, Piece local, Piece first) const {
    open(code);
    code.add("EACH(j, $0) $1[$2 + d * $3 + o + j * $4] = $5[turn][j];\n}",
             {reading.width, local, first, pitch(), reading.along_depth ? pitch() : 1, registers});
  }

 private:
  int items() const { return outer * depth / reading.width; }
  int turns() const { return static_cast<int>(ceil_div(items(), threads)); }

  SINTER_COLD void open(Code& code) const {
    code.add(R"(EACH(turn, $0) $1{
                const int $3 = (int)MOD(THREAD + turn * $2, $5) * $6, $4 = (int)DIV(THREAD + turn * $2, $5);)",
             {turns(), items() < threads ? fill("if (THREAD < $0) ", {items()}) : "", threads,
              reading.along_depth ? "d" : "o", reading.along_depth ? "o" : "d",
              (reading.along_depth ? depth : outer) / reading.width, reading.width});
  }
};

/// Where a panel lies in local memory.
struct Stashed {
  std::string local;
  std::string first = "0";
};

/// Adds the products of one left panel and some right ones to `sums[row][right panel * columns.each +
/// column]`. The threads' coordinates are `ty` and `tx`.
SINTER_COLD inline void multiply_panels(Code& code, const char* sums, Spread rows, Spread columns, int depth,
                                        const Stashed& left, const std::vector<Stashed>& rights) {
  const int count = static_cast<int>(rights.size()) * columns.each;
  code.add(R"($0 for (int d = 0; d < $1; ++d) {
              float left[$2], right[$3];
              EACH(i, $2) left[i] = $4[$5 + d * $6 + $7];)",
           {depth <= 16 ? "UNROLL" : "UNROLL4", depth, rows.each, count, left.local, left.first,
            Panel::pitch_for(rows.size()), rows.at("ty", "i")});
  int first = 0;
  for (const Stashed& right : rights) {
    code.add("EACH(j, $0) right[$1 + j] = $2[$3 + d * $4 + $5];",
             {columns.each, first, right.local, right.first, Panel::pitch_for(columns.size()),
              columns.at("tx", "j")});
    first += columns.each;
  }
  code.add("EACH(i, $1) EACH(j, $2) $0[i][j] = fma(left[i], right[j], $0[i][j]);\n}",
           {sums, rows.each, count});
}

}  // namespace sinter::gpu
