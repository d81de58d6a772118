#pragma once

// What a running kernel keeps in locals, and the loops that all kernels are made of.
//
// In a kernel's spec, a dynamic extent or stride has been replaced by the number of a parameter. `get<X>(at)`
// is X itself, or that parameter's value, so one source serves both and static ones still fold into the code.

#include <sinter/backend/cpu/nest.hpp>
#include <sinter/core/type_list.hpp>
#include <sinter/math/math.hpp>

namespace sinter::cpu {

struct Counts {
  int slots = 0;
  int parameters = 0;
};

/// A kernel's pointers, parameters and loop indices. As locals, the compiler knows that no store changes
/// them.
template <int Slots, int Parameters>
class Frame {
 public:
  SINTER_INLINE Frame(void* const* operands, const Extent* parameters, void* scratch)
      : Frame(operands, parameters, scratch, IndicesBelow<Slots>{}, IndicesBelow<Parameters>{}) {}

  void* slots[Slots + 1];  ///< Scratch, then the operands.

  /// The loop indices. The parameters lie before them, and the lane count of a dynamic tail after.
  SINTER_INLINE Extent* at() { return numbers_ + Parameters; }

 private:
  template <int... Is, int... Ps>
  SINTER_INLINE Frame([[maybe_unused]] void* const* operands, [[maybe_unused]] const Extent* parameters,
                      void* scratch, Indices<Is...> /*slots*/, Indices<Ps...> /*parameters*/)
      : slots{scratch, operands[Is]...}, numbers_{parameters[Ps - Parameters]...} {}

  Extent numbers_[Parameters + max_loops + 1];
};

constexpr Extent parameter_number(int index) { return Monomial{1, 1, index}.packed(); }

/// `at` is a frame's, or the parameters as the kernel got them.
template <Extent X>
SINTER_INLINE Extent get([[maybe_unused]] const Extent* at) {
  if constexpr (is_dynamic(X)) {
    constexpr Extent index = monomial(X).key;
    return at[-1 - index];
  } else {
    return X;
  }
}

/// A pointer whose origin the optimiser cannot see, so that what lies near it is addressed by a displacement.
/// GCC otherwise keeps a pointer for each row of a register tile, and spills them.
template <class T>
SINTER_INLINE T* pinned(T* pointer) {
#ifdef __GNUC__
  __asm__("" : "+r"(pointer));
#endif
  return pointer;
}

/// As a count of lanes: the one in `at[tail]`.
inline constexpr int some = 0;
inline constexpr int tail = max_loops;

template <int N>
SINTER_INLINE int lane_count([[maybe_unused]] const Extent* at) {
  return N == some ? static_cast<int>(at[tail]) : N;
}

template <class Isa, int N, Extent Stride, class T>
SINTER_INLINE auto load_lanes(const T* from, [[maybe_unused]] const Extent* at) {
  if constexpr (Stride == 0 || (N != some && !is_dynamic(Stride))) {
    return math::load < Isa, Stride == 0 ? 1 : N, Stride > (from);
  } else {
    return math::load<Isa>(from, lane_count<N>(at), get<Stride>(at));
  }
}

template <int N, Extent Stride, class T, class Vector>
SINTER_INLINE void store_lanes(T* to, Vector value, [[maybe_unused]] const Extent* at) {
  if constexpr (N != some && !is_dynamic(Stride)) {
    math::store<N, Stride>(to, value);
  } else {
    math::store(to, value, lane_count<N>(at), get<Stride>(at));
  }
}

/// `value` in the first N lanes, and `rest` in the others.
template <int N, class Isa>
SINTER_INLINE math::Pack<Isa> or_else(math::Pack<Isa> value, float rest, [[maybe_unused]] const Extent* at) {
  if constexpr (N == math::lanes<Isa>) {
    return value;
  } else if constexpr (N == some) {
    return math::select(math::first_lanes<Isa>(lane_count<N>(at)), value, rest);
  } else {
    return math::select(math::first_lanes<Isa, N>(), value, rest);
  }
}

namespace detail {

template <class Body, int... Is>
SINTER_INLINE void unroll([[maybe_unused]] const Body& body, Indices<Is...> /*all*/) {
  (body(Is), ...);
}

template <Extent Count, Extent Block, bool Outermost>
SINTER_INLINE Extent take_block([[maybe_unused]] std::uint64_t& rest, [[maybe_unused]] const Extent* at) {
  if constexpr (Block == Nest::uncut || Count <= Block) {
    return 0;
  } else if constexpr (Outermost) {
    return static_cast<Extent>(rest) * Block;
  } else {
    const auto blocks = static_cast<std::uint64_t>(get<Count>(at) + Block - 1) / Block;
    const auto first = static_cast<Extent>(rest % blocks) * Block;
    rest /= blocks;
    return first;
  }
}

template <Nest Loops, int... Is>
SINTER_INLINE void locate([[maybe_unused]] std::uint64_t rest, [[maybe_unused]] Extent* indices,
                          [[maybe_unused]] const Extent* at, Indices<Is...> /*loops*/) {
  [[maybe_unused]] constexpr int last = Loops.rank - 1;
  ((indices[last - Is] = take_block < Loops.extent[last - Is], Loops.block[last - Is],
    Is == last > (rest, at)),
   ...);
}

template <Strides By, int... Is>
SINTER_INLINE Extent offset_at([[maybe_unused]] const Extent* at, Indices<Is...> /*loops*/) {
  return (Extent{0} + ... + (at[Is] * get<By.along[Is]>(at)));
}

}  // namespace detail

/// Calls `body(i)` for i below Count. For a loop directly inside another: GCC may merge the two before it
/// heeds a pragma, and then arrays that the index selects from stay in memory.
template <int Count, class Body>
SINTER_INLINE void unroll(const Body& body) {
  detail::unroll(body, IndicesBelow<Count>{});
}

/// Sets the indices from `First` on to where a tile starts.
template <Nest Loops, int First = 0>
SINTER_INLINE void locate(Extent tile, Extent* at) {
  detail::locate<Loops>(static_cast<std::uint64_t>(tile), at + First, at, IndicesBelow<Loops.rank>{});
}

template <Strides By, int Rank>
SINTER_INLINE Extent offset_at(const Extent* at) {
  return detail::offset_at<By>(at, IndicesBelow<Rank>{});
}

/// Where the current tile ends along a loop, whose index stands at its start.
template <Nest Loops, int Loop>
SINTER_INLINE Extent block_end(const Extent* at) {
  constexpr Extent count = Loops.extent[Loop];
  constexpr Extent block = Loops.block[Loop];
  if constexpr (block == Nest::uncut || count <= block) {
    return get<count>(at);
  } else if constexpr (block == 1 || (!is_dynamic(count) && count % block == 0)) {
    return at[Loop] + block;
  } else {
    return smaller(at[Loop] + block, get<count>(at));
  }
}

/// Calls `body.template operator()<N>(position)` for what is left of a run after its whole vectors, if
/// anything.
template <int Lanes, Extent Count, class Body>
SINTER_INLINE void for_tail([[maybe_unused]] Extent* at, [[maybe_unused]] const Body& body) {
  if constexpr (is_dynamic(Count)) {
    at[tail] = get<Count>(at) & (Lanes - 1);  // NOLINT(*-signed-bitwise)
    if (at[tail] != 0) body.template operator()<some>(get<Count>(at) - at[tail]);
  } else if constexpr (Count % Lanes != 0) {
    body.template operator()<Count % Lanes>(Count - (Count % Lanes));
  }
}

/// The same for each vector of the run. `at` may be null if the count is static.
template <class Isa, Extent Count, class Body>
SINTER_INLINE void for_each_vector(Extent* at, const Body& body) {
  constexpr int lanes = math::lanes<Isa>;
  if constexpr (Count >= lanes)
    for (Extent i = 0, last = get<Count>(at) - lanes; i <= last; i += lanes)
      body.template operator()<lanes>(i);
  for_tail<lanes, Count>(at, body);
}

/// Calls `body(first)` for tiles of `Size` that cover [begin, end) within [0, Count), which is at least one
/// tile. A last tile that would be short overlaps its neighbour instead.
template <Extent Count, Extent Size, class Body>
SINTER_INLINE void for_each_tile(Extent begin, Extent end, const Extent* at, const Body& body) {
  constexpr bool even = !is_dynamic(Count) && Count % Size == 0;
  SINTER_NO_UNROLL
  for (Extent first = begin; first < end; first += Size)
    body(even ? first : smaller(first, get<Count>(at) - Size));
}

}  // namespace sinter::cpu
