#pragma once

// What the emitter makes of a fused kernel: device functions, and how to launch them.

#include <bit>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include <sinter/backend/policy.hpp>

namespace sinter::gpu {

/// What kernels are shaped to fit. The defaults are an H100's.
struct Limits {
  int threads = 256;        ///< In an ordinary work-group. A power of two, from 16.
  int most_threads = 1024;  ///< In one that holds a long row.
  int units = 132;          ///< Work-groups that can each have a processor to themselves.
  int registers = 64;       ///< Floats that one thread may keep.
  Extent local_bytes = 48 * 1024;
  int warp = 32;  ///< Threads that can exchange registers, or 1.
  // These two are multiply-adds for each processor.
  Extent small_product = 1 << 15;  ///< Up to this, tiles cost more time than they save.
  Extent large_product = 1 << 21;  ///< From this, a vendor's library repays a second launch for the epilogue.

  /// Enough work-groups to hide the latency of memory.
  constexpr Extent full() const { return Extent{8} * units; }

  constexpr Limits checked() const {
    const auto is_size = [](int count) {
      return count >= 16 && std::has_single_bit(static_cast<unsigned>(count));
    };
    enforce_limit(
        is_size(threads) && is_size(most_threads) && most_threads >= threads && units > 0 &&
            registers >= 16 && local_bytes >= Extent{32} * threads && (warp == 1 || warp == 32),
        "sinter: in GPU limits, threads are powers of two from 16, units are from 1, registers are from 16, "
        "local memory has 32 bytes for each thread, and a warp is 1 or 32");
    return *this;
  }
};

using Parameters = std::span<const Extent>;

/// An extent or a stride, as a launch finds it.
struct Quantity {
  Extent fixed = 0;
  int parameter = -1;

  Extent operator()(Parameters values) const {
    return parameter < 0 ? fixed : values[static_cast<std::size_t>(parameter)];
  }
};

/// One launch of a function. With no groups it is left out.
struct Grid {
  Extent groups = 0;
  Extent choices[2]{};  ///< What the function leaves to be tuned when the sizes are known.
};

using GridRule = std::function<Grid(Parameters)>;

/// A buffer, or else an int64.
struct Argument {
  enum class Kind : std::uint8_t { operand, scratch, fault, parameter, choice, fault_code, steps };

  Kind kind = Kind::operand;
  int index = 0;
  bool in_vectors = false;  ///< Read or written 16 bytes at a time.

  constexpr bool is_buffer() const { return kind <= Kind::fault; }

  DeviceAddress address(const DeviceCall& call) const {
    if (kind == Kind::operand) return call.operands[static_cast<std::size_t>(index)];
    return kind == Kind::scratch ? call.scratch : call.fault;
  }

  Extent number(const DeviceCall& call, const Grid& grid) const {
    if (kind == Kind::parameter) return call.parameters[static_cast<std::size_t>(index)];
    if (kind == Kind::steps) return call.steps;
    return kind == Kind::choice ? grid.choices[index] : call.fault_code;
  }
};

/// One device function, on a grid of one dimension.
struct Step {
  std::string name;
  std::string source;  ///< It defines `name_$0`, where `$0` is to make that unique.
  int threads = 1;
  std::vector<Argument> arguments;
  GridRule grid;
};

/// One source compiles four ways. The first, with both false, serves nearly every launch.
struct Variant {
  static constexpr int count = 4;
  bool misaligned = false;
  bool wide = false;  ///< Indices have 64 bits.

  constexpr int index() const { return (misaligned ? 1 : 0) + (wide ? 2 : 0); }
};

/// A matrix for a vendor's library. Strides are in elements.
struct PlainMatrix {
  Argument buffer;
  Quantity first;  ///< Elements from the buffer's address.
  Quantity batch_stride, row_stride, column_stride;
};

/// Another way to run a contract kernel: products that a library computes, and then a map if there is one.
struct PlainProducts {
  struct Each {
    PlainMatrix right, result;
    float alpha = 1;
  };

  Extent least_work = 0;
  Quantity batches, rows, columns, depth;
  PlainMatrix left;
  std::vector<Each> products;
  std::optional<std::size_t>
      epilogue;  ///< Its place in `Program::steps`, after all that do without the library.

  static bool is_large(Extent least, Extent count, Extent height, Extent width, Extent length) {
    constexpr Extent least_side = 32;
    return smaller(smaller(height, width), length) >= least_side &&
           static_cast<double>(count * height) * static_cast<double>(width * length) >=
               static_cast<double>(least);
  }

  bool is_large(Parameters values) const {
    return is_large(least_work, batches(values), rows(values), columns(values), depth(values));
  }
};

struct Program {
  struct Reach {
    Quantity extent, stride;
  };

  std::vector<Step> steps;
  bool loops = false;  ///< Whether its functions can take several steps of a scan.
  std::optional<PlainProducts> plain;
  std::vector<std::vector<Reach>> reaches;  ///< Each sum of products bounds some index.

  std::size_t own_steps() const { return plain && plain->epilogue ? *plain->epilogue : steps.size(); }

  /// Indices get a bit to spare, since tiles overhang.
  bool needs_wide_indices(Parameters values) const {
    for (const std::vector<Reach>& terms : reaches) {
      Extent sum = 0;
      for (const Reach& term : terms) sum += term.extent(values) * std::abs(term.stride(values));
      if (sum >= Extent{1} << 30) return true;
    }
    return false;
  }
};

/// The least power of two that is at least `x`, within bounds that are powers of two.
constexpr int power_of_two(Extent x, Extent least, Extent most) {
  Extent power = least;
  while (power < x && power < most) power *= 2;
  return static_cast<int>(smaller(power, most));
}

}  // namespace sinter::gpu
