#pragma once

// A work-group is divided into teams, whose threads share one reduction.

#include <sinter/backend/gpu/builder.hpp>
#include <sinter/ops/reduce.hpp>

namespace sinter::gpu {

/// Writes the statements that combine two values, and returns the result's name.
using Fold = std::function<std::string(const std::string&, const std::string&)>;

SINTER_COLD inline Fold fold_with(Speller op, Code& code, Element element) {
  return [=, &code](const std::string& a, const std::string& b) { return apply(op, code, element, a, b); };
}

/// A reduction's op as device source.
struct Reducer {
  Speller combine = nullptr;
  std::string identity;

  template <ops::Reduction How>
  SINTER_COLD static Reducer of(Element element) {
    using Op = ops::Reduce<How>;
    return {spell<typename Op::Combine>, element == Element::f32 ? literal(Op::template identity<float>())
                                         : element == Element::i32
                                             ? literal(Op::template identity<std::int32_t>())
                                             : literal(Op::template identity<std::int64_t>())};
  }

  SINTER_COLD static Reducer of(const Node& node) {
    using ops::Reduction;
    const Element element = node.type.element;
    if (node.is<ops::ReduceMax>() || node.is<ops::MaxPool>()) return of<Reduction::max>(element);
    if (node.is<ops::ReduceMin>()) return of<Reduction::min>(element);
    return node.is<ops::Product>() ? of<Reduction::product>(element) : of<Reduction::sum>(element);
  }
};

struct Team {
  int threads = 1;         ///< Of the work-group.
  int size = 1;            ///< A power of two. The most, if the launch chooses.
  bool adjacent = true;    ///< Whether neighbouring threads are of one team, or of neighbouring teams.
  bool by_launch = false;  ///< The size is the grid's first choice. Only for adjacent threads.

  int count() const { return threads / size; }
  int step() const { return adjacent ? 1 : count(); }

  /// Declares `lanes` (the size), `lane` and `team`.
  SINTER_COLD void declare(Builder& b) const {
    b.code.add("const int lanes = $0;", {by_launch ? b.choice(0) : std::to_string(size)});
    b.code.add(adjacent ? "const int lane = THREAD & (lanes - 1), team = (int)DIV(THREAD, lanes);"
                        : "const int lane = (int)DIV(THREAD, $0), team = (int)MOD(THREAD, $0);",
               {count()});
  }

  /// Local memory that `reduce` needs for each float.
  Extent bytes(const Limits& limits) const { return size > in_warp(limits) ? Extent{4} * threads : 0; }

  /// Leaves the team's totals in each thread's array. Every thread of the work-group must get here.
  SINTER_COLD void reduce(Builder& b, Element element, const std::string& array, int length,
                          const Fold& fold) const {
    Code& code = b.code;
    const char* type = value_type(element);
    const std::string own = array + "[i]";
    const int done = in_warp(b.limits);
    if (done > 1 && size > 1) {
      code.add("UNROLL for (int s = 1; s < $0; s *= 2) if (s < lanes) EACH(i, $1) {", {done, length});
      code.add("$0 = $1;\n}", {own, fold(own, code.let(type, "EXCHANGE($0, s * $1)", {own, step()}))});
    }
    if (size <= done) return;

    // Two rounds in local memory, where a tree would need a barrier for each level.
    constexpr int leaders = 8;
    const std::string area = b.exchange_area(element, Extent{length} * threads);
    const auto slot = [&](const char* of) {
      return fill("$0[i * $1 + THREAD + ($2 - lane) * $3]", {area, threads, of, step()});
    };
    const auto gather = [&](const char* first, Piece end, int stride) {
      code.add("$0 = $1;\nfor (int l = $2 + $4; l < $3; l += $4) {", {own, slot(first), first, end, stride});
      code.add("$0 = $1;\n}", {own, fold(own, code.let(type, "$0", {slot("l")}))});
    };
    code.add("EACH(i, $0) $1[i * $2 + THREAD] = $3;\nBARRIER;", {length, area, threads, own});
    if (size > leaders * done) {
      code.add("if (lane < $0 && lane * $1 < lanes) EACH(i, $2) {\nconst int start = lane * $1;",
               {leaders, done, length});
      gather("start", "lanes", leaders * done);
      code.add("$0 = $1;\n}\nBARRIER;", {slot("start"), own});
    }
    code.add("EACH(i, $0) {", {length});
    gather("0", fill("MIN(lanes, $0)", {leaders * done}), done);
    code.add("}\nBARRIER;");
  }

 private:
  int in_warp(const Limits& limits) const {
    return threads < limits.warp ? 1 : static_cast<int>(larger(limits.warp / step(), 1));
  }
};

/// The size of adjacent teams that each read `items` runs of `width` floats: enough threads to read whole
/// cache lines, few enough for each to have several loads in flight, and more if that leaves the device idle.
constexpr int team_size(const Limits& limits, Extent teams, Extent items, int width) {
  const int useful = power_of_two(items, 1, limits.threads);
  int size = power_of_two(ceil_div(items, width == 1 ? 8 : 4), smaller(useful, 32 / width), useful);
  while (size < useful && teams * size < Extent{limits.units} * limits.threads) size *= 2;
  return size;
}

}  // namespace sinter::gpu
