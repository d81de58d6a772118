#pragma once

// Placement as a problem over plain numbers, so that kernels and ONNX nodes share one solver.

#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <vector>

#include <sinter/partition/rates.hpp>

namespace sinter {

enum class Side : std::uint8_t { cpu, device };

struct PieceLimits {
  double weight_bytes = std::numeric_limits<double>::max();  ///< In one device piece.
  std::size_t device_pieces = std::numeric_limits<std::size_t>::max();
};

struct PlacementProblem {
  /// It is copied at most once to the side that did not make it. One that no step writes starts on the host.
  struct Value {
    double bytes = 0;
    bool is_output = false;  ///< It must end on the host.
  };

  /// A kernel, a whole scan, or an ONNX node. Each comes after those that write what it reads.
  struct Step {
    double cpu_cost = 0;
    double device_cost = 0;
    bool eligible = false;  ///< The device can run it.
    std::optional<Side> pin{};
    std::vector<std::size_t> reads{};
    std::vector<std::size_t> writes{};   ///< No value is written twice.
    std::vector<std::size_t> weights{};  ///< A piece counts each once.
    std::string name{};                  ///< For errors.
  };

  std::vector<Value> values;
  std::vector<double> weight_bytes;
  std::vector<Step> steps;
  Link link;
  PieceLimits limits;
  bool everything = false;  ///< Offload as many steps as the limits allow; costs only break ties.
};

/// Why a step is where it is.
enum class PlacementReason : std::uint8_t {
  ineligible,
  pinned,
  demanded,         ///< `everything`.
  cheaper,          ///< It is faster on its side.
  tie,              ///< It is as fast on either side, and stays on the CPU.
  with_neighbours,  ///< No faster on the device, but it saves transfers or pieces there.
  link_too_costly,  ///< Faster on the device, but not by more than the launch and transfers would cost.
  weights_too_large,
  too_many_pieces,  ///< It would be on the device, but for the limit on pieces.
};

struct Placement {
  /// Steps [first, end).
  struct Slice {
    Side side = Side::cpu;
    std::size_t first = 0;
    std::size_t end = 0;
  };

  std::vector<Slice> pieces;             ///< In running order. They cover the steps.
  std::vector<PlacementReason> reasons;  ///< For each step.
  double cost = 0;
  bool exact = true;  ///< The search dropped no candidate that might have been better.
};

}  // namespace sinter
