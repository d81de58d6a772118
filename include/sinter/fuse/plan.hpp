#pragma once

// Runs grouping and addressing on a model at compile time. Each step is a constant of its own, which keeps it
// inside the compilers' default limits on constant evaluation.

#include <sinter/fuse/addressing.hpp>
#include <sinter/fuse/grouping.hpp>
#include <sinter/rewrite/rewrite.hpp>

namespace sinter {

namespace detail {

template <class T, int Count>
struct Table {
  // With `{}`, GCC lets a write to the middle of one table zero the rest of every later one.
  T items[Count > 0 ? Count : 1];
};

template <class Source>
struct Planning {
  static constexpr Nodes nodes = finished_graph<Source>();
  static constexpr int size = static_cast<int>(nodes.size());

  struct Addressed {
    Table<Place, size> places{};
    FormulaTable<formula_capacity<typename Source::Ends>> formulas{};
  };

  struct Settled {
    Addressed addressed;
    FixedVector<Task, 2 * size> tasks;
  };

  static constexpr auto group() {
    Table<Membership, size> result;
    const bool* offloadable = nullptr;
    if constexpr (requires { Source::offloadable; }) offloadable = Source::offloadable.data();
    group_nodes(nodes, result.items, Source::fuse, offloadable);
    return result;
  }
  static constexpr Table<Membership, size> members = group();

  static constexpr Addressed step(void (*function)(Nodes, const Membership*, Place*, Algebra),
                                  Addressed state) {
    function(nodes, members.items, state.places.items, state.formulas.edit());
    return state;
  }
  static constexpr Addressed natural =
      step(natural_places, Addressed{Table<Place, size>{}, rewritten<Source>.formulas});
  static constexpr Addressed requested = step(request_places, natural);

  static constexpr Settled settle() {
    Settled result{requested, {}};
    Addressed& state = result.addressed;
    result.tasks.count =
        settle_places(nodes, members.items, state.places.items, result.tasks.items, state.formulas.edit());
    return result;
  }
  static constexpr Settled settled = settle();
};

}  // namespace detail

/// A model's graph, grouped and addressed.
struct PlanView {
  const Node* nodes;
  const Membership* members;
  const Place* places;
  Formulas formulas;
};

template <class Source>
struct Plan {
  static constexpr Nodes nodes = detail::Planning<Source>::nodes;
  static constexpr const Membership* members = detail::Planning<Source>::members.items;
  static constexpr const Task* tasks = detail::Planning<Source>::settled.tasks.items;
  static constexpr int task_count = detail::Planning<Source>::settled.tasks.count;
  static constexpr PlanView view{nodes.data(), members,
                                 detail::Planning<Source>::settled.addressed.places.items,
                                 detail::Planning<Source>::settled.addressed.formulas.view()};
};

}  // namespace sinter
