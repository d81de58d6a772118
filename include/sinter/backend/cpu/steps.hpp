#pragma once

// The straight-line vector code that every kernel runs on its elements: a map's body, a row kernel's passes,
// a product's epilogue. It is a list of step types over numbered registers, which the optimiser keeps in real
// ones. Each step's `run<N>` works on the first N lanes.

#include <bit>

#include <sinter/backend/cpu/frame.hpp>
#include <sinter/ops/leaves.hpp>
#include <sinter/ops/reduce.hpp>

namespace sinter::cpu {

/// Integers go lane by lane, which compilers vectorise where it pays.
template <class T, int Size>
struct Lanes {
  T lane[Size];
};

template <class Isa, int Reals, int Masks, int Integers>
struct Registers {
  using isa = Isa;
  math::Pack<Isa> reals[Reals + 1];
  math::Mask<Isa> masks[Masks + 1];
  Lanes<std::int32_t, math::lanes<Isa>> narrow[Integers + 1];
  Lanes<std::int64_t, math::lanes<Isa>> wide[Integers + 1];
};

template <class T, int Index>
struct Register {
  using type = T;

  template <class File>
  SINTER_INLINE static auto& in(File& file) {
    if constexpr (std::same_as<T, float>) {
      return file.reals[Index];
    } else if constexpr (std::same_as<T, bool>) {
      return file.masks[Index];
    } else if constexpr (sizeof(T) == 4) {
      return file.narrow[Index];
    } else {
      return file.wide[Index];
    }
  }
};

template <class T>
inline constexpr bool is_vector_type = std::same_as<T, float> || std::same_as<T, bool>;

/// The memory that a step reads or writes. Lanes lie `Lane` elements apart.
template <int Slot, Extent Offset, Extent Lane, Extent... Along>
struct Stream {
  static constexpr Extent lane = Lane;

  template <class T>
  SINTER_INLINE static T* address(void* const* pointers, [[maybe_unused]] const Extent* at) {
    Extent offset = get<Offset>(at);
    [[maybe_unused]] int loop = 0;
    ((offset += at[loop++] * get<Along>(at)), ...);
    return static_cast<T*>(pointers[Slot]) + offset;
  }
};

template <class To, class From>
struct Load {
  template <int N, class File>
  SINTER_INLINE static void run(File& file, void* const* pointers, const Extent* at) {
    using T = typename To::type;
    const T* from = From::template address<T>(pointers, at);
    if constexpr (is_vector_type<T>) {
      To::in(file) = load_lanes<typename File::isa, N, From::lane>(from, at);
    } else {
      if constexpr (N == some) To::in(file) = {};
      for (int i = 0; i < lane_count<N>(at); ++i) To::in(file).lane[i] = from[i * get<From::lane>(at)];
    }
  }
};

template <class From, class To>
struct Store {
  template <int N, class File>
  SINTER_INLINE static void run(File& file, void* const* pointers, const Extent* at) {
    using T = typename From::type;
    T* to = To::template address<T>(pointers, at);
    if constexpr (is_vector_type<T>) {
      store_lanes<N, To::lane>(to, From::in(file), at);
    } else {
      for (int i = 0; i < lane_count<N>(at); ++i) to[i * get<To::lane>(at)] = From::in(file).lane[i];
    }
  }
};

template <class From>
struct Prefetch {
  template <int N, class File>
  SINTER_INLINE static void run(File& /*file*/, void* const* pointers, const Extent* at) {
    math::prefetch(From::template address<float>(pointers, at));
  }
};

template <class T, class Vector>
SINTER_INLINE void fill(Vector& vector, T value) {
  if constexpr (is_vector_type<T>) {
    vector = value;
  } else {
    for (T& lane : vector.lane) lane = value;
  }
}

/// `Bits` are those of an `ops::Constant`.
template <class To, std::int64_t Bits>
struct Splat {
  template <int N, class File>
  SINTER_INLINE static void run(File& file, void* const* /*pointers*/, const Extent* /*at*/) {
    using T = typename To::type;
    if constexpr (std::same_as<T, float>) {
      To::in(file) = std::bit_cast<double>(Bits);
    } else {
      fill(To::in(file), static_cast<T>(Bits));
    }
  }
};

/// A dynamic extent as a number.
template <class To, Extent Number>
struct SplatExtent {
  template <int N, class File>
  SINTER_INLINE static void run(File& file, void* const* /*pointers*/, const Extent* at) {
    fill(To::in(file), static_cast<typename To::type>(get<Number>(at)));
  }
};

template <class T, int N, class Vector>
SINTER_INLINE auto spilled(const Vector& vector) {
  if constexpr (is_vector_type<T>) {
    Lanes<T, N> lanes;
    math::store<N>(lanes.lane, vector);
    return lanes;
  } else {
    return vector;
  }
}

template <auto Op, class To, class... From>
struct Apply {
  template <int N, class File>
  SINTER_INLINE static void run(File& file, void* const* /*pointers*/, const Extent* /*at*/) {
    if constexpr ((is_vector_type<typename To::type> && ... && is_vector_type<typename From::type>)) {
      static_assert(requires { Op(From::in(file)...); }, "sinter: an elementwise op needs `auto` operands");
      To::in(file) = op()(From::in(file)...);
    } else {
      constexpr int count = N == some ? math::lanes<typename File::isa> : N;
      by_lane<count>(file, spilled<typename From::type, count>(From::in(file))...);
    }
  }

 private:
  /// A copy, since Clang cannot link two files that each refer to the parameter of a private op of one name.
  SINTER_INLINE static auto op() {
    constexpr auto copy = Op;
    return copy;
  }

  template <int N, class File, class... Arrays>
  SINTER_INLINE static void by_lane(File& file, const Arrays&... operands) {
    using T = typename To::type;
    if constexpr (is_vector_type<T>) {
      T results[N];
      for (int i = 0; i < N; ++i) results[i] = static_cast<T>(op()(operands.lane[i]...));
      To::in(file) = math::load<typename File::isa, N>(results);
    } else {
      for (int i = 0; i < N; ++i) To::in(file).lane[i] = static_cast<T>(op()(operands.lane[i]...));
    }
  }
};

struct FastMax {
  SINTER_INLINE auto operator()(auto a, auto b) const { return math::fast_max(a, b); }
};

/// Takes a vector into the running total of a reduction. `Result` is where the totals of a block of rows go.
template <ops::Reduction How, class Total, class From, class Result, bool AcrossLanes, bool MayLoseNan>
struct Accumulate {
  using T = typename Total::type;
  using Combine = std::conditional_t<MayLoseNan, FastMax, typename ops::Reduce<How>::Combine>;
  static constexpr T identity = ops::Reduce<How>::template identity<T>();

  template <class File>
  SINTER_INLINE static void start(File& file) {
    fill(Total::in(file), identity);
  }

  template <int N, class File>
  SINTER_INLINE static void run(File& file, [[maybe_unused]] void* const* pointers, const Extent* at) {
    if constexpr (AcrossLanes && is_vector_type<T>) {
      Total::in(file) = Combine{}(Total::in(file), or_else<N>(From::in(file), identity, at));
    } else if constexpr (!is_vector_type<T>) {
      for (int i = 0; i < lane_count<N>(at); ++i)
        Total::in(file).lane[i] = Combine{}(Total::in(file).lane[i], From::in(file).lane[i]);
    } else {
      Apply<Combine{}, Total, Total, From>::template run<N>(file, pointers, at);
    }
  }

  template <class File>
  SINTER_INLINE static void merge(File& file, File& other) {
    From::in(file) = Total::in(other);
    Apply<Combine{}, Total, Total, From>::template run<math::lanes<typename File::isa>>(file, nullptr,
                                                                                        nullptr);
  }

  /// Ends a row. In a block of enough rows, its lanes wait in scratch until `finish_block` combines all rows'
  /// at once.
  template <int N, int Rows, class File>
  SINTER_INLINE static void finish(File& file, void* const* pointers, const Extent* at,
                                   [[maybe_unused]] Extent row) {
    constexpr int lanes = math::lanes<typename File::isa>;
    if constexpr (waits<Rows>) {
      math::store<lanes>(Result::template address<T>(pointers, at) - row + ((row + 1) * lanes),
                         Total::in(file));
    } else if constexpr (AcrossLanes) {
      *Result::template address<T>(pointers, at) = across(Total::in(file));
    } else {
      Store<Total, Result>::template run<N>(file, pointers, at);
    }
  }

  /// `at` stands at the block's first row. Rows that a last block lacks give lanes that nobody reads.
  template <class Isa, int Rows>
  SINTER_INLINE static void finish_block([[maybe_unused]] void* const* pointers,
                                         [[maybe_unused]] const Extent* at) {
    if constexpr (waits<Rows>) {
      constexpr int lanes = math::lanes<Isa>;
      auto* const totals = Result::template address<T>(pointers, at);
      math::Pack<Isa> rows[Rows];
      unroll<Rows>([&](Extent row)
                       SINTER_LAMBDA_INLINE { rows[row] = math::load<Isa>(totals + ((row + 1) * lanes)); });
      math::store<lanes>(totals, math::reduce_each<Rows>(rows, Combine{}));
    }
  }

 private:
  template <int Rows>
  static constexpr bool waits = AcrossLanes && std::same_as<T, float> && Rows >= 4;

  template <class Vector>
  SINTER_INLINE static T across(const Vector& totals) {
    if constexpr (!is_vector_type<T>) {
      T total = identity;
      for (const T lane : totals.lane) total = Combine{}(total, lane);
      return total;
    } else if constexpr (How == ops::Reduction::max) {
      return math::reduce_max(totals);
    } else if constexpr (How == ops::Reduction::min) {
      return math::reduce_min(totals);
    } else if constexpr (How == ops::Reduction::product) {
      return math::reduce_mul(totals);
    } else {
      return math::reduce_add(totals);
    }
  }
};

template <class File, class... Steps>
struct Code {
  using Registers = File;
  static constexpr bool empty = sizeof...(Steps) == 0;

  template <int N>
  SINTER_INLINE static void run([[maybe_unused]] File& file, [[maybe_unused]] void* const* pointers,
                                [[maybe_unused]] const Extent* at) {
    (Steps::template run<N>(file, pointers, at), ...);
  }

  /// For code that keeps nothing in registers between runs.
  template <int N>
  SINTER_INLINE static void run([[maybe_unused]] void* const* pointers, [[maybe_unused]] const Extent* at) {
    [[maybe_unused]] File file;
    (Steps::template run<N>(file, pointers, at), ...);
  }

  /// Runs at `Count` places that lie `Stride` apart along a loop, a step at a time for all of them, and moves
  /// past them. A core's scheduler holds too few long chains to find that much independent work by itself.
  template <int N, int Loop, Extent Stride, int Count>
  SINTER_INLINE static void run_abreast([[maybe_unused]] File (&files)[Count],
                                        [[maybe_unused]] void* const* pointers, Extent* at) {
    (step_abreast<Steps, N, Loop, Stride>(files, pointers, at, IndicesBelow<Count>{}), ...);
    at[Loop] += Count * Stride;
  }

 private:
  template <class Step, int N, int Loop, Extent Stride, int... Is>
  SINTER_INLINE static void step_abreast(File* files, void* const* pointers, Extent* at,
                                         Indices<Is...> /*places*/) {
    const Extent first = at[Loop];
    ((at[Loop] = first + (Is * Stride), Step::template run<N>(files[Is], pointers, at)), ...);
    at[Loop] = first;
  }
};

/// The exponential of an element less the largest of its row.
struct ShiftedExp {
  static constexpr const char* name = "exp";
  SINTER_INLINE auto operator()(auto x) const { return math::bounded_exp(x); }
};

/// a · b + c, and its two signed forms.
template <bool NegateProduct, bool NegateAddend>
struct MulAdd {
  static constexpr const char* name = "fma";
  SINTER_INLINE auto operator()(auto a, auto b, auto c) const {
    return math::fma(NegateProduct ? -a : a, b, NegateAddend ? -c : c);
  }
};

}  // namespace sinter::cpu
