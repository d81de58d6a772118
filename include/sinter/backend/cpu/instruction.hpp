#pragma once

// Vector code as data, which lowering computes, and its translation into step types.

#include <sinter/backend/cpu/steps.hpp>
#include <sinter/backend/launch.hpp>

namespace sinter::cpu {

struct RegisterId {
  Element element = Element::f32;
  int index = -1;
};

struct Access {
  int slot = 0;
  Extent offset = 0;
  Extent lane = 0;
  Strides strides{};
};

struct Instruction {
  enum class Kind : std::uint8_t { load, store, prefetch, splat, splat_extent, apply, accumulate };

  Kind kind = Kind::load;
  RegisterId target{};  ///< What a store stores.
  Access access{};
  Hash op = 0;
  Attributes attributes{};
  int arity = 0;
  RegisterId operands[max_operands]{};
  bool across_lanes = false;
  bool may_lose_nan = false;  ///< For a maximum.
};

/// A run of instructions with registers of its own.
struct Segment {
  int first = 0;
  int count = 0;
  int totals = 0;      ///< How many of the last instructions accumulate.
  int rank = 0;        ///< Of the nest that it runs in.
  int registers[3]{};  ///< Floats, masks and integers.
  int cost = 0;
  int constants = 0;  ///< About how many registers its numbers and its ops' coefficients take.

  /// On how many vectors to run it at once. Long code has independent work of its own, and would be slow to
  /// compile.
  constexpr int abreast(int machine_registers) const {
    if (registers[2] > 0 || cost > 80) return 1;
    return machine_registers >= 32 && cost <= 48 ? 4 : 2;
  }
};

namespace detail {

template <RegisterId Id>
using RegisterFor = Register<TypeOf<Id.element>, Id.index>;

template <Access Where, int... Loops>
auto stream_for(Indices<Loops...> /*loops*/)
    -> Stream<Where.slot, Where.offset, Where.lane, Where.strides.along[Loops]...>;

template <Instruction I, int... Is>
auto apply_for(Indices<Is...> /*operands*/)
    -> Apply<op_from<OpWithId<I.op>>(I.attributes), RegisterFor<I.target>, RegisterFor<I.operands[Is]>...>;

template <Instruction I, int Rank>
constexpr auto step_for() {
  using Target = Register<TypeOf<I.target.element>, I.target.index>;
  if constexpr (I.kind == Instruction::Kind::splat) {
    return Splat<Target, op_from<ops::Constant>(I.attributes).bits>{};
  } else if constexpr (I.kind == Instruction::Kind::splat_extent) {
    return SplatExtent<Target, I.access.offset>{};
  } else if constexpr (I.kind == Instruction::Kind::apply) {
    return decltype(apply_for<I>(IndicesBelow<I.arity>{})){};
  } else {
    using Memory = decltype(stream_for<I.access>(IndicesBelow<Rank>{}));
    if constexpr (I.kind == Instruction::Kind::load) {
      return Load<Target, Memory>{};
    } else if constexpr (I.kind == Instruction::Kind::store) {
      return Store<Target, Memory>{};
    } else if constexpr (I.kind == Instruction::Kind::prefetch) {
      return Prefetch<Memory>{};
    } else {
      using From = Register<TypeOf<I.target.element>, I.operands[0].index>;
      return Accumulate<OpWithId<I.op>::how, Target, From, Memory, I.across_lanes, I.may_lose_nan>{};
    }
  }
}

template <class Isa, class Lowered, int Number, int Skip, class Sequence>
struct CodeFor;

template <class Isa, class Lowered, int Number, int Skip, int... Is>
struct CodeFor<Isa, Lowered, Number, Skip, Indices<Is...>> {
  static constexpr Segment segment = Lowered::value.segments[Number];
  // Rounded up, so that kernels share their instantiations of the steps.
  using File = Registers<Isa, round_up(segment.registers[0], 8), round_up(segment.registers[1], 4),
                         segment.registers[2]>;
  using type =
      Code<File, decltype(step_for<Lowered::value.code[segment.first + Skip + Is], segment.rank>())...>;
};

}  // namespace detail

/// The type of one segment of `Lowered::value`. It names the ops but not the model, so equal kernels are one
/// type.
template <class Isa, class Lowered, int Number>
using CodeOf = typename detail::CodeFor<Isa, Lowered, Number, 0,
                                        IndicesBelow<Lowered::value.segments[Number].count>>::type;

/// Only the accumulating steps of that segment.
template <class Isa, class Lowered, int Number>
using TotalsOf =
    typename detail::CodeFor<Isa, Lowered, Number,
                             Lowered::value.segments[Number].count - Lowered::value.segments[Number].totals,
                             IndicesBelow<Lowered::value.segments[Number].totals>>::type;

}  // namespace sinter::cpu
