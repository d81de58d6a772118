#pragma once

// Loads and stores of N elements that lie `Stride` apart. None needs alignment. A store writes those
// elements only; a load reads nothing before the lowest of them or after the highest.

#include <cstdint>
#include <cstring>
#include <utility>

#include <sinter/core/attributes.hpp>
#include <sinter/math/basic.hpp>
#include <sinter/math/pack.hpp>
#include <sinter/math/partial.hpp>
#include <sinter/math/shuffle.hpp>

namespace sinter::math {

namespace detail {

#ifdef __GNUC__
template <class Isa>
struct __attribute__((packed, may_alias)) Unaligned {
  typename Pack<Isa>::Register raw;
};
#endif

template <class Isa, int N, int... Lane>
SINTER_INLINE Mask<Isa> first_lanes(std::integer_sequence<int, Lane...> /*lanes*/) {
  using Batch = typename Mask<Isa>::Batch;
  if constexpr (is_avx512<Isa>) {
    return Batch(static_cast<typename Batch::register_type>((1U << N) - 1));
  } else {
    return Batch{(Lane < N)...};
  }
}

template <class Isa, int N, std::int64_t Stride, int... Lane>
SINTER_INLINE Pack<Isa> gather(const float* from, std::integer_sequence<int, Lane...> /*lanes*/) {
  return typename Pack<Isa>::Register{(Lane < N ? from[Lane * Stride] : 0.0F)...};
}

/// Where the elements of a strided access lie, when one or two registers cover them all.
template <int Lanes, int N, std::int64_t Stride>
struct Window {
  static constexpr std::int64_t lowest = Stride < 0 ? (N - 1) * Stride : 0;
  static constexpr std::int64_t length = ((N - 1) * (Stride < 0 ? -Stride : Stride)) + 1;

  /// The first register starts at the lowest element, and the second ends at the highest.
  static constexpr int source(int lane) {
    if (lane >= N) return Lanes;
    const std::int64_t offset = (lane * Stride) - lowest;
    return static_cast<int>(offset < Lanes ? offset : offset + (2 * std::int64_t{Lanes}) - length);
  }
};

}  // namespace detail

/// True in the first N lanes.
template <class Isa, int N>
SINTER_INLINE Mask<Isa> first_lanes() {
  static_assert(0 <= N && N <= lanes<Isa>);
  return detail::first_lanes<Isa, N>(detail::EachLane<Isa>{});
}

/// Lane i is from[i * Stride] for i < N and zero beyond, except that stride 0 fills every lane.
template <class Isa, int N = lanes<Isa>, std::int64_t Stride = 1>
SINTER_INLINE Pack<Isa> load(const float* from) {
  constexpr int size = lanes<Isa>;
  static_assert(0 < N && N <= size);
  using Window = detail::Window<size, N, Stride>;
  if constexpr (Stride == 0) {
    return *from;
  } else if constexpr (Stride == 1 && N == size) {
#ifdef __GNUC__
    return reinterpret_cast<const detail::Unaligned<Isa>*>(from)->raw;
#else
    return Pack<Isa>::Batch::load_unaligned(from);
#endif
  } else if constexpr (Stride == 1 || N == 1) {
    return detail::load_first<N, Isa>(from);
  } else if constexpr (Window::length <= size) {
    const Pack<Isa> all = load<Isa, Window::length>(from + Window::lowest);
    return detail::shuffle<Window::source>(all, Pack<Isa>(0), detail::EachLane<Isa>{});
  } else if constexpr (Window::length <= 2 * size && N > 2) {
    const float* lowest = from + Window::lowest;
    const Pack<Isa> picked = detail::shuffle<Window::source>(
        load<Isa>(lowest), load<Isa>(lowest + Window::length - size), detail::EachLane<Isa>{});
    return N == size ? picked : select(first_lanes<Isa, N>(), picked, 0);
  } else {
    return detail::gather<Isa, N, Stride>(from, detail::EachLane<Isa>{});
  }
}

/// Writes lane i to to[i * Stride] for i < N.
template <int N, std::int64_t Stride = 1, class Isa>
SINTER_INLINE void store(float* to, Pack<Isa> x) {
  constexpr int size = lanes<Isa>;
  static_assert(0 < N && N <= size);
  if constexpr (Stride == 1 && N == size) {
#ifdef __GNUC__
    reinterpret_cast<detail::Unaligned<Isa>*>(to)->raw = x.raw;
#else
    x.batch().store_unaligned(to);
#endif
  } else if constexpr (Stride == 1 || N == 1) {
    detail::store_first<N>(to, x);
  } else if constexpr (Stride == -1) {
    using Window = detail::Window<size, N, -1>;
    store<N>(to + Window::lowest, detail::shuffle<Window::source>(x, x, detail::EachLane<Isa>{}));
  } else {
    float values[size];
    store<size>(values, x);
    SINTER_UNROLL
    for (int i = 0; i < N; ++i) to[i * Stride] = values[i];
  }
}

/// As for floats. Any byte but zero is true.
template <class Isa, int N = lanes<Isa>, std::int64_t Stride = 1>
SINTER_INLINE Mask<Isa> load(const bool* from) {
  static_assert(0 < N && N <= lanes<Isa>);
  const auto* source = reinterpret_cast<const std::uint8_t*>(from);
  if constexpr (Stride == 0) {
    return *source != 0;
  } else {
    detail::Bytes bytes = {};
    if constexpr (Stride == 1 && detail::has_plain_move<N>) {
      std::memcpy(bytes, source, N);
    } else {
      SINTER_UNROLL
      for (int i = 0; i < N; ++i) bytes[i / 8] |= std::uint64_t{source[i * Stride]} << (i % 8 * 8);
    }
    return detail::mask_from_bytes<Isa>(bytes);
  }
}

template <int N, std::int64_t Stride = 1, class Isa>
SINTER_INLINE void store(bool* to, Mask<Isa> mask) {
  static_assert(0 < N && N <= lanes<Isa>);
  std::uint8_t bytes[16];
  detail::mask_to_bytes(bytes, mask);
  if constexpr (Stride == 1) {
    std::memcpy(to, bytes, N);
  } else {
    SINTER_UNROLL
    for (int i = 0; i < N; ++i) std::memcpy(to + (i * Stride), bytes + i, 1);
  }
}

// The same with a count, from 0 to the number of lanes, and a stride that only run time knows.

template <class Isa>
SINTER_INLINE Mask<Isa> first_lanes(int count) {
  if constexpr (detail::is_avx512<Isa>) {
    using Batch = typename Mask<Isa>::Batch;
    return Batch(static_cast<typename Batch::register_type>((1U << static_cast<unsigned>(count)) - 1));
  } else {
    static constexpr float positions[] = {0, 1, 2, 3, 4, 5, 6, 7};
    return load<Isa>(positions) < count;
  }
}

template <class Isa, class T>
SINTER_INLINE auto load(const T* from, int count, std::int64_t stride) {
#if XSIMD_WITH_AVX
  if constexpr (std::same_as<T, float> && lanes<Isa> > 4)
    if (stride == 1) return detail::load_masked(from, first_lanes<Isa>(count));
#endif
  T values[lanes<Isa>] = {};
  for (int i = 0; i < lanes<Isa> && i < count; ++i) values[i] = from[i * stride];
  return load<Isa>(values);
}

template <class T, template <class> class Vector, class Isa>
SINTER_INLINE void store(T* to, Vector<Isa> x, int count, std::int64_t stride) {
#if XSIMD_WITH_AVX512F
  if constexpr (std::same_as<T, float> && detail::is_avx512<Isa>)
    if (stride == 1) return detail::store_masked(to, x, first_lanes<Isa>(count));
#endif
  T values[lanes<Isa>];
  store<lanes<Isa>>(values, x);
  for (int i = 0; i < lanes<Isa> && i < count; ++i) to[i * stride] = values[i];
}

/// Starts to bring a line into every level of cache. Any address will do: it never faults.
SINTER_INLINE void prefetch([[maybe_unused]] const void* address) {
#ifdef __GNUC__
  __builtin_prefetch(address);
#elif XSIMD_WITH_SSE2
  _mm_prefetch(static_cast<const char*>(address), _MM_HINT_T0);
#endif
}

}  // namespace sinter::math
