#pragma once

// What a model that is compiled for a device takes and gives besides. It is plain data too.

#include <cstddef>

#include <sinter/partition/config.hpp>

#include "interface.hpp"

namespace sinter::tool {

/// An optional is a list of at most one.
template <class T>
struct List {
  const T* first = nullptr;
  std::size_t count = 0;

  const T* begin() const { return first; }
  const T* end() const { return first + count; }
};

template <class T>
struct Named {
  const char* name;
  T value;
};

/// A PartitionConfig.
struct PlainConfig {
  bool everything = false;
  bool cpu_fallback = false;
  List<Named<Side>> pins;
  List<List<const char*>> device_ops;
  List<List<const char*>> cpu_ops;
  PieceLimits limits;
  List<Named<OpCost>> op_costs;
  List<Rates> cpu_rates;
  List<Rates> device_rates;
  List<Link> link;
};

struct Calibration {
  Rates cpu;
  Rates device;
  Link link;
};

/// Its reply describes the device.
using Calibrate = Reply(Calibration* measured);

}  // namespace sinter::tool
