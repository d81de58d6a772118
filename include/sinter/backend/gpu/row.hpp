#pragma once

// Row kernels. A team of threads takes each row through one pass for each level of reductions.
//
// A row of static length stays in registers if it fits, and is otherwise read again. Where a few long rows
// would leave the device idle, each pass is a function of its own, in which several work-groups share a row
// and leave their partial totals in scratch.

#include <map>

#include <sinter/backend/gpu/lanes.hpp>
#include <sinter/backend/gpu/team.hpp>

namespace sinter::gpu {

/// How rows are dealt to work-groups, once their number and length are known.
struct RowSchedule {
  Limits limits;
  Team team;
  int width = 1;
  Quantity rows, length;
  bool may_split = true;

  /// The choices are the team's size, and the work-groups that share a row.
  Grid operator()(Parameters values) const {
    constexpr Extent worth_sharing = 16;
    const Extent items = length(values) / width;
    const int size = team.by_launch ? team_size(limits, rows(values), items, width) : team.size;
    const Extent groups = ceil_div(rows(values), team.threads / size);
    const Extent wanted = groups == 0 || !may_split ? 1 : limits.full() / groups;
    const Extent parts = smaller(smaller(wanted, items / (worth_sharing * size)), Extent{64} * size);
    return {groups, {size, larger(parts, 1)}};
  }
};

class RowEmitter {
 public:
  SINTER_COLD explicit RowEmitter(Builder& builder)
      : b_(builder), code_(builder.code), domain_(builder.shape(builder.leader().operands[0])) {
    assign_passes();
    choose_loops();
    choose_team();
  }

  SINTER_COLD void emit() {
    const bool fixed = !is_dynamic(rows_.size()) && !is_dynamic(along_.size());
    const bool splits = schedule_.may_split && (!fixed || schedule_({}).choices[1] > 1);
    if (!splits || !fixed) emit_whole();
    if (!splits) return;
    b_.kernel.request_scratch(std::ssize(reductions_) * partials_bytes());
    for (int pass = 0; pass <= last_pass_; ++pass) emit_shared(pass);
  }

 private:
  bool reduces(NodeId id) const {
    return b_.kernel.computes(id) && b_.node(id).kind == OpKind::reduce &&
           b_.shape(id) != b_.shape(b_.node(id).operands[0]);
  }
  bool is_wide(NodeId id) const { return b_.shape(id) == domain_; }

  /// A value is computed in the first pass that has its operands. A reduction is summed in the pass before
  /// its own.
  SINTER_COLD void assign_passes() {
    for (const NodeId id : b_.kernel.members()) {
      int pass = 0;
      for (const NodeId operand : b_.node(id).operands)
        if (b_.kernel.computes(operand)) pass = std::max(pass, pass_[operand]);
      pass_[id] = pass + (reduces(id) ? 1 : 0);
      last_pass_ = std::max(last_pass_, pass_[id]);
      if (reduces(id)) reductions_.push_back(id);
    }
    std::map<NodeId, int> last_use;
    for (const NodeId id : b_.kernel.members()) {
      if (!is_wide(id) && !reduces(id)) continue;
      const int pass = pass_[id] - (reduces(id) ? 1 : 0);
      for (const NodeId operand : b_.node(id).operands) {
        if (!is_wide(operand)) continue;
        int& first = pass_.emplace(operand, pass).first->second;
        first = std::min(first, pass);
        last_use[operand] = std::max(last_use[operand], pass);
      }
    }
    for (const auto& [id, last] : last_use)
      if (last > pass_[id]) kept_.emplace_back(id, "");
  }

  SINTER_COLD void choose_loops() {
    const int rank = domain_.rank;
    Layout widest = row_major(domain_);
    for (int i = static_cast<int>(b_.kernel.operands().size()) - 1; i >= 0; --i)
      if (b_.operand(i).type.shape == domain_ && !b_.operand(i).constant &&
          contiguous_axis(b_.layout(i, rank), rank) >= 0)
        widest = b_.layout(i, rank);
    const Shape order = memory_order(widest, rank);
    b_.arrange_around(b_.kernel.members(), order);
    Shape kept;
    Shape reduced;
    bool innermost_is_reduced = true;
    for (const Extent axis : order) {
      const bool is_reduced = b_.leader().type.shape[axis] != domain_[axis];
      (is_reduced ? reduced : kept).push(axis);
      if (widest.strides[axis] != 0) innermost_is_reduced = is_reduced;
    }
    const std::vector<Layout> layouts = b_.layouts_around(b_.kernel.members(), rank);
    rows_ = Nest(domain_, kept, layouts);
    along_ = Nest(domain_, reduced, layouts);
    const int width = innermost_is_reduced ? width_for(along_.inner().extent) : 1;
    schedule_ = {b_.limits,
                 {b_.limits.threads, b_.limits.threads, innermost_is_reduced},
                 width,
                 b_.quantity(rows_.size()),
                 b_.quantity(along_.size())};
  }

  SINTER_COLD void choose_team() {
    const Limits& limits = b_.limits;
    Team& team = schedule_.team;
    const int width = schedule_.width;
    const Extent items = nominal(along_.size()) / width;
    if (!team.adjacent) {
      // Neighbouring rows are neighbours in memory, so a work-group takes at least a cache line of them.
      const int most = team.threads / power_of_two(nominal(rows_.size()), 1, smaller(32, team.threads));
      team.size = is_dynamic(along_.size()) ? most : power_of_two(ceil_div(items, 8), 1, most);
    } else if (is_dynamic(along_.size())) {
      team.by_launch = true;
    } else {
      // Speed matters most when there are many rows.
      const Extent many = limits.full() * limits.threads;
      team.size = team_size(limits, is_dynamic(rows_.size()) ? many : rows_.size(), items, width);
    }
    if (is_dynamic(along_.size())) return;

    // A larger work-group leaves each thread fewer registers.
    Extent floats = 0;
    for (const auto& [id, name] : kept_)
      floats += Extent{width} * ceil_div(size_of(b_.node(id).type.element), 4);
    const int most =
        team.adjacent && team.size == team.threads && !kept_.empty() ? limits.most_threads : team.size;
    for (int size = team.size; size <= most; size *= 2) {
      const Extent turns = ceil_div(items, size);
      if (turns * larger(floats, Extent{2} * width) > (size > 512 ? limits.registers / 2 : limits.registers))
        continue;
      team = {std::max(team.threads, size), size, team.adjacent};
      turns_ = static_cast<int>(larger(turns, 1));
      schedule_.may_split = false;
      return;
    }
  }

  Extent partials_bytes() const { return b_.limits.full() * b_.limits.threads * 8; }

  /// A thread beyond the last row takes that row too, since all must reach the barriers, but stores nothing.
  SINTER_COLD void locate_row(const char* block) {
    schedule_.team.declare(b_);
    code_.add(
        R"(const idx items = DIV($0, $1), wanted = $2 * DIV($3, lanes) + team, row = MIN(wanted, $4 - 1);
                 const bool live = wanted == row;)",
        {b_.number(along_.size()), schedule_.width, block, schedule_.team.threads, b_.number(rows_.size())});
    at_ = {};
    b_.unflatten("row", rows_, at_);
    per_row_.clear();
  }

  SINTER_COLD void emit_whole() {
    locate_row("GROUP");
    if (turns_ > 0) {
      for (auto& [id, name] : kept_) {
        name = code_.fresh("kept");
        code_.add("$0 $1[$2];", {value_type(b_.node(id).type.element), name, turns_ * schedule_.width});
      }
    }
    for (int pass = 0; pass <= last_pass_; ++pass) {
      compute_per_row(pass, "live && lane == 0");
      for (const auto& [id, total] : sweep(pass, "lane", "lanes")) conclude(id, total);
    }
    b_.finish("row", schedule_.team.threads, [schedule = schedule_](Parameters values) {
      const Grid grid = schedule(values);
      return grid.choices[1] == 1 ? grid : Grid{};
    });
  }

  SINTER_COLD void emit_shared(int pass) {
    const bool sweeps = has_sweep(pass);
    code_.add("const idx parts = $0, part = $1;", {b_.choice(1), sweeps ? "MOD(GROUP, parts)" : "0"});
    locate_row(sweeps ? "DIV(GROUP, parts)" : "GROUP");
    for (int earlier = 0; earlier <= pass; ++earlier) {
      for (const NodeId id : reductions_) {
        if (pass_[id] != earlier) continue;
        const std::string total = start_total(id);
        code_.add("for (idx e = lane; e < parts; e += lanes) {");
        accumulate(id, total, code_.let(value_type(b_.node(id).type.element), "$0", {partial(id, "e")}));
        code_.add("}");
        conclude(id, total);
      }
      compute_per_row(earlier, pass == last_pass_ ? "live && lane == 0 && part == 0" : nullptr);
    }
    for (const auto& [id, total] : sweep(pass, "part * lanes + lane", "(parts * lanes)")) {
      reduce(id, total);
      code_.add("if (live && lane == 0) $0 = $1[0];", {partial(id, "part"), total});
    }
    b_.finish("row_part", schedule_.team.threads, [schedule = schedule_, sweeps](Parameters values) {
      Grid grid = schedule(values);
      grid.groups *= grid.choices[1] == 1 ? 0 : sweeps ? grid.choices[1] : 1;
      return grid;
    });
  }

  SINTER_COLD std::string partial(NodeId id, const char* part) {
    const auto nth = std::ranges::find(reductions_, id) - reductions_.begin();
    return fill("$0[row * parts + $1]", {b_.scratch(b_.node(id).type.element, nth * partials_bytes()), part});
  }

  /// What exists once a row. Every thread computes it, and those that meet `storing` store it.
  SINTER_COLD void compute_per_row(int pass, const char* storing) {
    Lanes lanes(b_, domain_.rank, at_);
    lanes.known = per_row_;
    for (const NodeId id : b_.kernel.members()) {
      if (is_wide(id) || pass_[id] != pass) continue;
      lanes.value(id);
      if (storing == nullptr || b_.kernel.operand_of(id) < 0) continue;
      code_.add("if ($0) {", {storing});
      lanes.store(id);
      code_.add("}");
    }
    per_row_ = lanes.known;
  }

  bool has_sweep(int pass) {
    return pass < last_pass_ ||
           std::ranges::any_of(
               b_.kernel.members(), [&](NodeId id) { return is_wide(id) && pass_[id] == pass; });
  }

  /// One pass along the row. Returns this thread's totals.
  SINTER_COLD Values sweep(int pass, const char* first, const char* stride) {
    Values totals;
    if (!has_sweep(pass)) return totals;
    for (const NodeId id : reductions_)
      if (pass_[id] == pass + 1) totals.emplace_back(id, start_total(id));
    code_.add("if (live) {");
    if (turns_ > 0) {
      b_.open_unrolled_loop(turns_, "items");
    } else {
      b_.open_strided_loop(first, "items", stride);
    }
    Position at = at_;
    b_.unflatten(fill("e * $0", {schedule_.width}), along_, at);
    Lanes lanes(b_, domain_.rank, at, along_.inner().axis, schedule_.width);
    lanes.known = per_row_;
    const auto slot = [&](const std::string& array) {
      return fill("$0[turn * $1 + $2]", {array, schedule_.width, lanes.lane()});
    };
    for (const auto& [id, array] : kept_)
      if (turns_ > 0 && pass_[id] < pass) lanes.known.emplace_back(id, slot(array));
    for (const NodeId id : b_.kernel.members())
      if (is_wide(id) && pass_[id] == pass) lanes.store(id);
    for (const auto& [id, total] : totals) accumulate(id, total, lanes.value(b_.node(id).operands[0]));
    for (const auto& [id, array] : kept_)
      if (turns_ > 0 && pass_[id] == pass) code_.add("$0 = $1;", {slot(array), lanes.value(id)});
    lanes.finish();
    code_.add("}\n}");
    return totals;
  }

  SINTER_COLD std::string start_total(NodeId id) {
    std::string total = code_.fresh("total");
    code_.add("$0 $1[1] = {$2};",
              {value_type(b_.node(id).type.element), total, Reducer::of(b_.node(id)).identity});
    return total;
  }

  Fold fold(NodeId id) {
    return fold_with(Reducer::of(b_.node(id)).combine, code_, b_.node(id).type.element);
  }

  SINTER_COLD void accumulate(NodeId id, const std::string& total, const std::string& value) {
    code_.add("$0[0] = $1;", {total, fold(id)(total + "[0]", value)});
  }

  void reduce(NodeId id, const std::string& total) {
    schedule_.team.reduce(b_, b_.node(id).type.element, total, 1, fold(id));
  }

  SINTER_COLD void conclude(NodeId id, const std::string& total) {
    reduce(id, total);
    const Element element = b_.node(id).type.element;
    std::string result = total + "[0]";
    if (b_.node(id).is<ops::Mean>())
      result = apply(
          spell<ops::Div>, code_, element, result,
          code_.let(value_type(element), "($0)$1", {value_type(element), b_.wide_number(along_.size())}));
    per_row_.emplace_back(id, result);
  }

  Builder& b_;
  Code& code_;
  Shape domain_;
  std::map<NodeId, int> pass_;
  int last_pass_ = 0;
  std::vector<NodeId> reductions_;
  Values kept_;  // What a later pass needs again, and the array that holds it.
  Nest rows_, along_;
  RowSchedule schedule_;
  int turns_ = 0;  // Of each thread along a row that stays in registers; else 0.
  Position at_;
  Values per_row_;
};

}  // namespace sinter::gpu
