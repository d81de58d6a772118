#pragma once

// A machine's speeds, from which costs are estimated. Times are in microseconds.

#include <algorithm>

#include <sinter/partition/partition.hpp>

namespace sinter {

/// How fast a processor runs kernels.
struct Rates {
  double gflops = 1;
  double gigabytes_per_second = 1;
  double kernel_us = 0;  ///< Added to each kernel.

  constexpr double microseconds(Work work) const {
    return kernel_us + (std::max(work.operations / gflops, work.bytes / gigabytes_per_second) / 1000);
  }
};

/// What it costs to reach a device.
struct Link {
  double launch_us = 0;    ///< For each piece: starting it, and waiting for it.
  double transfer_us = 0;  ///< For each copy, in either direction.
  double us_per_byte = 0;

  constexpr double transfer(double bytes) const { return transfer_us + (bytes * us_per_byte); }
};

}  // namespace sinter
