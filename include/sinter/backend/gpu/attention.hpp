#pragma once

// Attention. A work-group takes a block of queries through the keys, a block at a time, and rescales what it
// has summed whenever a query's highest score rises. Scores never leave the chip.

#include <sinter/backend/gpu/lanes.hpp>
#include <sinter/backend/gpu/team.hpp>
#include <sinter/backend/gpu/tile.hpp>

namespace sinter::gpu {

class AttentionEmitter {
 public:
  SINTER_COLD explicit AttentionEmitter(Builder& builder)
      : b_(builder),
        code_(builder.code),
        node_(builder.leader()),
        op_(node_.as<ops::Attention>()),
        out_(node_.type.shape),
        rank_(out_.rank),
        depth_(builder.shape(node_.operands[0])[-1]),
        keys_(builder.shape(node_.operands[1])[-2]) {
    choose_tile();
  }

  SINTER_COLD void emit() {
    std::vector<Layout> layouts;
    for (int i = 0; i < std::ssize(b_.kernel.operands()); ++i) layouts.push_back(b_.layout(i, rank_));
    const Nest batches(out_, all_axes(rank_ - 2), layouts);
    team_.declare(b_);
    code_.add(R"(const int tx = lane, ty = team;
                 const idx queries = $0, keys = $1, depth = $2, columns = $3;
                 const idx across = CEIL_DIV(columns, $5), down = CEIL_DIV(queries, $4);
                 const idx query0 = MOD(DIV(GROUP, across), down) * $4, column0 = MOD(GROUP, across) * $5;
                 const float lowest = -FLOAT_BITS(0x7F800000u);
                 float highest[$6], total[$6], sums[$6][$7];
                 EACH(i, $6) {
                 highest[i] = lowest;
                 total[i] = 0.0f;
                 EACH(j, $7) sums[i][j] = 0.0f;
                 })",
              {b_.number(out_[-2]), b_.number(keys_), b_.number(depth_), b_.number(out_[-1]), queries_.size(),
               columns_.size(), queries_.each, columns_.each});
    b_.unflatten("DIV(GROUP, across * down)", batches, batch_);

    const Stashed queries{b_.local(Element::f32, query_floats())};
    const Stashed keys_or_values{b_.local(Element::f32, key_floats())};
    const Stashed weights{b_.local(Element::f32, weight_floats())};
    code_.add("for (idx key0 = 0; key0 < keys; key0 += $0) {", {block_.size()});
    score(queries, keys_or_values);
    mask();
    weigh(weights);
    stage(2, false, columns_.size(), block_.size(), "column0", "columns", "key0", "keys", keys_or_values);
    code_.add("BARRIER;");
    multiply_panels(code_, "sums", queries_, columns_, block_.size(), weights, {keys_or_values});
    code_.add("BARRIER;\n}");
    store();
    b_.finish(
        "attention", team_.threads,
        [count = b_.quantity(batches.size()), rows = b_.quantity(out_[-2]), width = b_.quantity(out_[-1]),
         down = queries_.size(), across = columns_.size()](Parameters values) {
          return Grid{count(values) * ceil_div(rows(values), down) * ceil_div(width(values), across)};
        });
  }

 private:
  Extent query_floats() const { return Extent{slice_} * Panel::pitch_for(queries_.size()); }
  Extent weight_floats() const { return Extent{block_.size()} * Panel::pitch_for(queries_.size()); }
  Extent key_floats() const {
    return larger(Extent{slice_} * Panel::pitch_for(block_.size()),
                  Extent{block_.size()} * Panel::pitch_for(columns_.size()));
  }

  /// With few queries, as in decoding, more threads share each one.
  SINTER_COLD void choose_tile() {
    const Limits& limits = b_.limits;
    const Extent queries = nominal(out_[-2]);
    const int across = static_cast<int>(queries <= 4            ? smaller(64, limits.threads)
                                        : limits.threads >= 128 ? 16
                                                                : 4);
    const int down = power_of_two(queries, 1, limits.threads / across);
    team_ = {across * down, across};
    queries_ = {down, power_of_two(ceil_div(queries, down), 1, limits.registers >= 64 ? 4 : 2)};
    block_ = {across, power_of_two(ceil_div(nominal(keys_), across), 1, across > 16 ? 1 : 4)};
    columns_ = {across, power_of_two(ceil_div(nominal(out_[-1]), across), 1, across > 16 ? 2 : 8)};
    slice_ = power_of_two(nominal(depth_), vector_width, 32);
    const Extent batches = nominal(out_.range(0, rank_ - 2).size());
    while (queries_.each > 1 && out_.is_static() &&
           batches * ceil_div(queries, queries_.size()) < limits.units)
      queries_.each /= 2;
    const auto fits = [&] {
      return (4 * (query_floats() + key_floats() + weight_floats())) + (team_.bytes(limits) * queries_.each) +
                 64 <=
             limits.local_bytes;
    };
    for (int* shrinking : {&block_.each, &queries_.each, &columns_.each, &slice_})
      while (*shrinking > 1 && !fits()) *shrinking /= 2;
    while (team_.size > 1 && !fits()) {
      team_ = {team_.threads / 2, team_.size / 2};
      block_.threads = columns_.threads = team_.size;
    }
  }

  /// Copies a slice of Q, K or V to local memory. `deep` says that the summed axis is the operand's last.
  SINTER_COLD void stage(int side, bool deep, int outer, int depth, const char* outer_first,
                         const char* outer_end, const char* k_first, const char* k_end, const Stashed& to) {
    const NodeId id = node_.operands[side];
    const bool along_last = b_.layout_of(id, rank_).strides[rank_ - 2] != 1;
    Panel panel{
        team_.threads, outer, depth, {along_last == deep, width_for(b_.shape(id)[along_last ? -1 : -2])}};
    panel.declare(code_);
    panel.fetch(code_, outer_first, outer_end, k_first, k_end,
                [&](const char* o, const char* k, const std::string& target) {
                  Lanes lanes(b_, rank_, at(deep ? o : k, deep ? k : o), along_last ? rank_ - 1 : rank_ - 2,
                              panel.reading.width);
                  code_.add("$0[$1] = $2;", {target, lanes.lane(), lanes.value(id)});
                  lanes.finish();
                });
    panel.stash(code_, to.local, to.first);
  }

  Position at(const char* row, const char* column) const {
    Position position = batch_;
    position[rank_ - 2] = row;
    position[rank_ - 1] = column;
    return position;
  }

  /// Queries that are one slice deep stay in local memory.
  SINTER_COLD void score(const Stashed& queries, const Stashed& keys) {
    code_.add(R"(float scores[$0][$1];
                 EACH(i, $0) EACH(j, $1) scores[i][j] = 0.0f;
                 for (idx d0 = 0; d0 < depth; d0 += $2) {
                 if (key0 == 0 || depth > $2) {)",
              {queries_.each, block_.each, slice_});
    stage(0, true, queries_.size(), slice_, "query0", "queries", "d0", "depth", queries);
    code_.add("}");
    stage(1, true, block_.size(), slice_, "key0", "keys", "d0", "depth", keys);
    code_.add("BARRIER;");
    multiply_panels(code_, "scores", queries_, block_, slice_, queries, {keys});
    code_.add("BARRIER;\n}");
  }

  SINTER_COLD void mask() {
    code_.add(R"(EACH(i, $0) EACH(c, $1) {
                 const idx query = query0 + $2, key = key0 + $3;
                 float score = lowest;
                 if (query < queries && key < keys) {
                 score = scores[i][c] * $4;)",
              {queries_.each, block_.each, queries_.at("ty", "i"), block_.at("tx", "c"), literal(op_.scale)});
    if (node_.operands.size() > 3) {
      const NodeId id = node_.operands[3];
      code_.add(b_.node(id).type.element == Element::boolean ? "score = $0 ? score : $1;" : "score += $0;",
                {Lanes(b_, rank_, at("query", "key")).value(id), literal(op_.fill)});
    }
    code_.add("}\nscores[i][c] = score;\n}");
  }

  /// While all of a query's scores are -infinity, its weights are zero. Each thread keeps its own part of a
  /// total.
  SINTER_COLD void weigh(const Stashed& weights) {
    const Fold higher = fold_with(spell<ops::Max>, code_, Element::f32);
    code_.add("float top[$0];\nEACH(i, $0) top[i] = highest[i];\nEACH(i, $0) EACH(c, $1) {",
              {queries_.each, block_.each});
    code_.add("top[i] = $0;\n}", {higher("top[i]", "scores[i][c]")});
    team_.reduce(b_, Element::f32, "top", queries_.each, higher);
    code_.add(R"(EACH(i, $0) {
                 const float shift = top[i] == lowest ? 0.0f : top[i], decay = exp(highest[i] - shift);
                 highest[i] = top[i];
                 total[i] *= decay;
                 EACH(j, $2) sums[i][j] *= decay;
                 EACH(c, $1) {
                 const float weight = exp(scores[i][c] - shift);
                 total[i] += weight;
                 $3[$4 * $5 + $6] = weight;
                 }
                 })",
              {queries_.each, block_.each, columns_.each, weights.local, block_.at("tx", "c"),
               Panel::pitch_for(queries_.size()), queries_.at("ty", "i")});
  }

  SINTER_COLD void store() {
    using Zeroed = ops::Attention::Zeroed;
    team_.reduce(b_, Element::f32, "total", queries_.each, fold_with(spell<ops::Add>, code_, Element::f32));
    const int width = columns_.each >= vector_width ? width_for(out_[-1]) : 1;
    const std::string zeroed = op_.zeroed == Zeroed::all_undefined ? "!(total[i] > 0.0f)"
                               : op_.zeroed == Zeroed::fully_masked
                                   ? "highest[i] <= " + literal(ops::lowest_value<float>())
                                   : "keys == 0";
    code_.add(R"(EACH(i, $0) UNROLL for (int c = 0; c < $1; c += $2) {
                 const idx query = query0 + $3, column = column0 + $4;
                 if (query < queries && column < columns) {)",
              {queries_.each, columns_.each, width, queries_.at("ty", "i"), columns_.at("tx", "c")});
    Lanes lanes(b_, rank_, at("query", "column"), rank_ - 1, width);
    lanes.write(b_.kernel.operand_of(b_.kernel.leader()),
                code_.let("float", "$0 ? 0.0f : sums[i][c + $1] / total[i]", {zeroed, lanes.lane()}));
    lanes.finish();
    code_.add("}\n}");
  }

  Builder& b_;
  Code& code_;
  const Node& node_;
  ops::Attention op_;
  Shape out_;
  int rank_;
  Extent depth_, keys_;
  Team team_;
  Spread queries_, block_, columns_;  // The block is of keys.
  int slice_ = 1;                     // Of the depth.
  Position batch_;
};

}  // namespace sinter::gpu
