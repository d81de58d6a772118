#pragma once

// The elementwise ops that follow a product or a window, applied to a register tile before it is stored.

#include <sinter/backend/cpu/steps.hpp>

namespace sinter::cpu {

namespace detail {

template <class Step>
struct StreamOf {
  static constexpr int slot = 0;
  SINTER_INLINE static void advance(void** /*to*/, void* const* /*pointers*/, const Extent* /*at*/) {}
};

template <class T, int Slot, Extent Lane, Extent... Along>
struct Advancing {
  static constexpr int slot = Slot;
  SINTER_INLINE static void advance(void** to, void* const* pointers, const Extent* at) {
    to[Slot] = pinned(Stream<Slot, 0, Lane, Along...>::template address<T>(pointers, at));
  }
};

template <class To, int Slot, Extent Offset, Extent Lane, Extent... Along>
struct StreamOf<Load<To, Stream<Slot, Offset, Lane, Along...>>>
    : Advancing<typename To::type, Slot, Lane, Along...> {};

template <class From, int Slot, Extent Offset, Extent Lane, Extent... Along>
struct StreamOf<Store<From, Stream<Slot, Offset, Lane, Along...>>>
    : Advancing<typename From::type, Slot, Lane, Along...> {};

/// The memory that an epilogue reads and writes. Each slot has one set of strides.
template <class Epilogue>
struct Streams;

template <class File, class... Steps>
struct Streams<Code<File, Steps...>> {
  static constexpr Extent slots = [] {
    Extent last = 0;
    ((last = larger(last, StreamOf<Steps>::slot)), ...);
    return last + 1;
  }();

  /// Moves each pointer to the element at `at`.
  SINTER_INLINE static void advance([[maybe_unused]] void** to, [[maybe_unused]] void* const* pointers,
                                    [[maybe_unused]] const Extent* at) {
    (StreamOf<Steps>::advance(to, pointers, at), ...);
  }
};

}  // namespace detail

/// Runs an epilogue on a tile's sums, from the element at `at`. The tile has `Rows` rows and `Width` columns;
/// where either is `some`, the argument says how many.
template <class Isa, class Epilogue, int RowLoop, int Siblings, int Rows, Extent Width, int Wide>
SINTER_INLINE void finish_tile(math::Pack<Isa> (*sums)[Wide], void* const* pointers, Extent* at,
                               [[maybe_unused]] int rows = Rows, [[maybe_unused]] Extent width = Width) {
  constexpr int lanes = math::lanes<Isa>;
  void* corner[detail::Streams<Epilogue>::slots];
  detail::Streams<Epilogue>::advance(corner, pointers, at);
  Extent saved[RowLoop + 2];
  unroll<RowLoop + 2>([&](int loop) SINTER_LAMBDA_INLINE { saved[loop] = std::exchange(at[loop], 0); });
  const auto finish = [&]<int N>(Extent r, Extent v) SINTER_LAMBDA_INLINE {
    typename Epilogue::Registers file;
    SINTER_UNROLL
    for (int sibling = 0; sibling < Siblings; ++sibling)
      file.reals[sibling] = sums[r][(Extent{sibling} * (Wide / Siblings)) + v];
    at[RowLoop + 1] = v * lanes;
    Epilogue::template run<N>(file, corner, at);
  };
  const auto finish_row = [&](int r) SINTER_LAMBDA_INLINE {
    at[RowLoop] = r;
    if constexpr (Width == some) {
      for (Extent v = 0; v < width / lanes; ++v) finish.template operator()<lanes>(r, v);
      at[tail] = width % lanes;
      if (at[tail] != 0) finish.template operator()<some>(r, width / lanes);
    } else {
      if constexpr (Width >= lanes) {
        SINTER_UNROLL
        for (int v = 0; v < Width / lanes; ++v) finish.template operator()<lanes>(r, v);
      }
      if constexpr (Width % lanes != 0) finish.template operator()<Width % lanes>(r, Width / lanes);
    }
  };
  if constexpr (Rows == some) {
    SINTER_NO_UNROLL
    for (int r = 0; r < rows; ++r) finish_row(r);
  } else {
    SINTER_UNROLL
    for (int r = 0; r < Rows; ++r) finish_row(r);
  }
  unroll<RowLoop + 2>([&](int loop) SINTER_LAMBDA_INLINE { at[loop] = saved[loop]; });
}

}  // namespace sinter::cpu
