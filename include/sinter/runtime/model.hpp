#pragma once

// A model: inputs, named outputs, and the rules to apply. It is a type; nothing is planned until something
// asks.

#include <algorithm>
#include <array>

#include <sinter/fuse/plan.hpp>
#include <sinter/rewrite/default_rules.hpp>

namespace sinter {

template <class... Exprs>
struct Inputs {};

/// The inputs, in the order in which `run` takes them.
template <Expression... Exprs>
constexpr Inputs<Exprs...> inputs(Exprs... /*exprs*/) {
  return {};
}

template <class Marked>
struct Output {};

template <Name Label, Expression X>
constexpr auto output(X /*x*/) {
  static_assert(Label.size() > 0, "sinter: an output needs a name");
  return Output<decltype(detail::make_expr<ops::Output{}, trimmed<Label>, X>())>{};
}

namespace detail {

template <class Ins, class Outs, class Updates>
struct Ends;

template <class... Ins, class... Outs, class... Updates>
struct Ends<TypeList<Ins...>, TypeList<Outs...>, TypeList<Updates...>> {
  static constexpr int input_count = sizeof...(Ins);
  static constexpr const Definition* roots[] = {definition_of<Ins>..., definition_of<Outs>...,
                                                definition_of<Updates>...};
  static constexpr std::array<Port, sizeof...(Ins)> inputs{Port{definition_of<Ins>->name, Ins::type}...};
  static constexpr std::array<Port, sizeof...(Outs)> outputs{Port{definition_of<Outs>->name, Outs::type}...};

  static constexpr Fault fault = [] {
    for (std::size_t i = 0; i < std::size(roots); ++i) {
      if (i < sizeof...(Ins) && roots[i]->op->id != op_id<ops::Input>)
        return Fault{"inputs", "each must be a sinter::input"};
      for (std::size_t j = 0; j < i; ++j)
        if (roots[i]->id == roots[j]->id) return Fault{roots[i]->name, "this is listed twice"};
    }
    return Fault{};
  }();
};

template <class Ends>
struct EndsFault {
  static constexpr Fault fault =
      Ends::fault.raised() ? Ends::fault
                           : flattened<Ends>.graph.state.fault.with(flattened<Ends>.formulas.view());
};

template <class Ends>
inline constexpr auto op_ids_of = [] {
  FixedVector<Hash, 256> ids;
  for (const Definition* definition : definitions_of<Ends>) ids.intern(definition->op->id);
  return ids;
}();

template <class Ends>
inline constexpr auto weights_of = [] {
  constexpr auto is_weight = [](const Definition* definition) {
    return definition->op->id == op_id<ops::Weight>;
  };
  std::array<Port, std::count_if(definitions_of<Ends>.begin(), definitions_of<Ends>.end(), is_weight)>
      ports{};
  std::size_t count = 0;
  for (const Definition* definition : definitions_of<Ends>)
    if (is_weight(definition)) ports[count++] = {definition->name, *definition->type};
  return ports;
}();

template <class Ends, int... Is>
auto op_types_of(Indices<Is...> /*all*/) -> TypeList<OpWithId<op_ids_of<Ends>.items[Is]>...>;

template <class R, class... Removed>
constexpr bool is_among(TypeList<Removed...> /*rules*/) {
  return (std::same_as<R, Removed> || ...);
}

template <class Removed, class... Rs>
constexpr auto rule_table(TypeList<Rs...> /*rules*/) {
  static_assert(sizeof...(Rs) <= max_rules, "sinter: a model has at most 128 rules");
  FixedVector<RuleInfo, sizeof...(Rs)> table;
  ((is_among<Rs>(Removed{}) ? 0 : table.push(rule_info<Rs>)), ...);
  return table;
}

template <class Added, class Removed, bool Fuse>
inline constexpr auto rules_for =
    rule_table<Removed>(std::conditional_t<Fuse, decltype(Added{} + DefaultRules{}), TypeList<>>{});

}  // namespace detail

/// `Ops` lists the model's op types. Hashes cannot tell apart two files' private types of one name; with the
/// types themselves in this one's name, the linker can.
template <class Ports, class Ops, class Added = TypeList<>, class Removed = TypeList<>, bool Fuse = true>
struct Model {
  /// The same model with more rules, which take precedence; and with some switched off.
  template <Rule... Rs>
  using With = Model<Ports, Ops, decltype(Added{} + TypeList<Rs...>{}), Removed, Fuse>;
  template <Switchable... Rs>
  using Without = Model<Ports, Ops, Added, decltype(Removed{} + TypeList<Rs...>{}), Fuse>;
  /// With no rules, and a kernel for each op.
  using Unfused = Model<Ports, Ops, TypeList<>, TypeList<>, false>;

  struct Source {
    using Ends = Ports;
    static constexpr bool fuse = Fuse;
    static constexpr bool winograd = Fuse && !detail::is_among<sinter::rules::Winograd>(Removed{});
    static constexpr bool chains = Fuse && !detail::is_among<sinter::rules::Chains>(Removed{});
    static constexpr Rules rules{detail::rules_for<Added, Removed, Fuse>.items,
                                 static_cast<std::size_t>(detail::rules_for<Added, Removed, Fuse>.count)};
  };

  static constexpr const auto& inputs = Ports::inputs;
  static constexpr const auto& outputs = Ports::outputs;
  static constexpr bool is_dynamic = formula_capacity<Ports> > 0;
  static constexpr bool has_state = detail::is_among<ops::State>(Ops{});
  static constexpr int kernel_count = Plan<Source>::task_count;

  /// The weights that the model declares, as an array of Port.
  static constexpr const auto& weights() { return detail::weights_of<Ports>; }

  /// The graph once the rules have run.
  static constexpr Nodes graph() { return Plan<Source>::nodes; }
  /// The graph as it was written, with compositions expanded.
  static constexpr Nodes source_graph() { return finished_graph<typename Unfused::Source>(); }

  /// What defines the dynamic extents of `graph()`, its symbols among them, and the conditions on them.
  static constexpr Formulas formulas() { return rewritten<Source>.formulas.view(); }

  /// How many times a rule fired.
  template <Rule R>
  static constexpr int fired() {
    for (std::size_t i = 0; i < Source::rules.size(); ++i)
      if (same_text(Source::rules[i].name, R::name)) return rewritten<Source>.progress.fired[i];
    return 0;
  }
};

/// A model for which `load` also refuses weights that it does not use. An exporter may drop a bias that is
/// all zeros, or merge equal tensors; weights from a later export then have more, and ignoring those would
/// give wrong results.
template <class M>
struct Strict : M {
  static constexpr bool refuses_unused_weights = true;
};

/// What a refused model becomes. It accepts whatever is done with it, so that one mistake gives one error.
struct InvalidModel {
  static constexpr int kernel_count = 1;
  InvalidModel session(auto&&... /*limits*/) const { return {}; }
  void run(auto&&... /*arguments*/) const {}
};

namespace detail {

template <template <class> class Wanted, class Part>
inline constexpr TypeList<> marked_as{};
template <template <class> class Wanted, class Marked>
inline constexpr TypeList<Marked> marked_as<Wanted, Wanted<Marked>>{};

template <class... Ins, class... Outs, class... Updates>
constexpr auto make_model(TypeList<Ins...> ins, TypeList<Outs...> outs, TypeList<Updates...> updates) {
  static_assert(sizeof...(Outs) > 0, "sinter: a model needs an output");
  using Ports = Ends<decltype(ins), decltype(outs), decltype(updates)>;
  if constexpr (is_among<Invalid>(TypeList<Ins..., Outs..., Updates...>{}) || sizeof...(Outs) == 0) {
    return InvalidModel{};
  } else if constexpr (EndsFault<Ports>::fault.raised()) {
    static_assert(ErrorFor<EndsFault<Ports>>::absent, "sinter: the model's names do not fit together");
    return InvalidModel{};
  } else {
    return Model<Ports, decltype(op_types_of<Ports>(IndicesBelow<op_ids_of<Ports>.count>{}))>{};
  }
}

}  // namespace detail

/// Takes the inputs, and then any number of `output`s and of states' `next` values.
template <class... Ins, class... Parts>
constexpr auto model(Inputs<Ins...> /*inputs*/, Parts... /*parts*/) {
  constexpr auto outputs = (TypeList<>{} + ... + detail::marked_as<Output, Parts>);
  constexpr auto updates = (TypeList<>{} + ... + detail::marked_as<Update, Parts>);
  static_assert(
      outputs.size + updates.size == sizeof...(Parts),
      "sinter: model: after the inputs, pass sinter::output<\"name\">(value) or sinter::next(state, value)");
  return detail::make_model(TypeList<Ins...>{}, outputs, updates);
}

}  // namespace sinter
