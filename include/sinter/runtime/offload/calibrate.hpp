#pragma once

// `sinter::calibrate(device)` measures this machine's CPU and a device, for placement.

#include <sinter/io/random.hpp>
#include <sinter/nn/nn.hpp>
#include <sinter/runtime/offload/device_program.hpp>
#include <sinter/runtime/profile.hpp>

namespace sinter {

namespace detail::calibration {

inline constexpr int most_runs = 50;
inline constexpr double microseconds_allowed = 2e5;  // For each model.
inline constexpr int small_kernels = 16;

/// Bound by arithmetic.
constexpr auto product() {
  constexpr auto x = input<"x", float, 512, 1024>;
  return model(inputs(x), output<"y">(matmul(x, weight<"w", float, 1024, 1024>)));
}

/// Bound by memory.
constexpr auto stream() {
  constexpr auto x = input<"x", float, Extent{1} << 23>;
  return model(inputs(x), output<"y">(x * x));
}

/// Likewise, for a device that runs no maps.
constexpr auto vector_product() {
  constexpr auto x = input<"x", float, 1, 4096>;
  return model(inputs(x), output<"y">(matmul(x, weight<"w", float, 4096, 4096>)));
}

/// Next to no work.
template <int Kernels>
constexpr auto trifles() {
  constexpr auto x = input<"x", float, 1, 16>;
  return model(inputs(x), output<"y">(repeat<Kernels>(x, [](auto h, auto /*layer*/) {
                 return matmul(h, weight<"w", float, 16, 16>);
               })));
}

/// Least times, in microseconds.
struct Timing {
  double run = 0;      ///< Of a whole run, with its arguments in host memory.
  double kernels = 0;  ///< Of the kernels, each with a wait.
  double copied_bytes = 0;
  Work work{};
};

template <class M, class Device>
Timing time_on(const Device& device, Side side) {
  PartitionConfig config{.everything = true};
  if (side == Side::cpu) config.limits.device_pieces = 0;
  const auto program = load<M>(random_weights(M::source_graph(), 1), device, config);
  auto session = program.session();
  std::vector<float> x(static_cast<std::size_t>(M::inputs[0].type.shape.size()), 0.5F);
  std::vector<float> y(static_cast<std::size_t>(M::outputs[0].type.shape.size()));
  const std::array<void*, 2> buffers{x.data(), y.data()};

  Timing timing{std::numeric_limits<double>::max()};
  // The first run may compile. A slow processor gets fewer runs.
  int runs = 0;
  session.run_buffers(buffers);
  for (double spent = 0; runs < most_runs && spent < microseconds_allowed; ++runs) {
    Laps clock;
    session.run_buffers(buffers);
    const double time = clock.lap();
    spent += time;
    timing.run = std::min(timing.run, time);
  }
  const Laps laps = least_laps(session.runner(), buffers, runs);
  for (const double time : laps.kernels) timing.kernels += time;
  for (const Laps::Copy& copy : laps.copies) timing.copied_bytes += static_cast<double>(copy.bytes);
  timing.work = program.kernels()[0].work;

  return timing;
}

/// No measured time counts as less than this.
inline double positive(double microseconds) { return std::max(microseconds, 1e-3); }

struct Measured {
  Rates rates;
  Link link;
};

template <class Device>
Measured measure(const Device& device, Side side) {
  const Timing one = time_on<decltype(trifles<1>())>(device, side);
  const Timing many = time_on<decltype(trifles<1 + small_kernels>())>(device, side);
  const Timing arithmetic = time_on<decltype(product())>(device, side);
  Timing memory = time_on<decltype(stream())>(device, side);
  if (side == Side::device && arithmetic.copied_bytes == 0)
    throw Error(std::string("sinter: calibration times matrix products, which ") + Device::name +
                " does not support");
  const Timing bulk = memory.copied_bytes > 0 ? memory : arithmetic;
  if (side == Side::device && memory.copied_bytes == 0)
    memory = time_on<decltype(vector_product())>(device, side);

  const auto per_nanosecond = [&](double amount, const Timing& timing) {
    return amount / (1000 * positive(timing.kernels - one.kernels));
  };
  const Rates rates{per_nanosecond(arithmetic.work.operations, arithmetic),
                    per_nanosecond(memory.work.bytes, memory),
                    positive((many.run - one.run) / small_kernels)};
  // A small run is a launch, two copies and a kernel. What is queued costs about the same, whatever it is.

  return {rates,
          {positive(one.run - (3 * rates.kernel_us)), rates.kernel_us,
           positive(bulk.run - bulk.kernels - one.run) / std::max(bulk.copied_bytes, 1.0)}};
}

}  // namespace detail::calibration

/// A config with the measured rates of both sides and of the link between them. An optimised build takes a
/// few seconds, in which the machine should be otherwise idle.
template <DevicePolicy Device>
  requires std::copyable<Device>
PartitionConfig calibrate(const Device& device) {
  const auto [rates, link] = detail::calibration::measure(device, Side::device);
  return {.cpu_rates = detail::calibration::measure(device, Side::cpu).rates,
          .device_rates = rates,
          .link = link};
}

}  // namespace sinter
