#pragma once

// What a device has to offer. docs/devices.md explains each member.

#include <concepts>
#include <memory>
#include <string>

#include <sinter/backend/fused_kernel.hpp>
#include <sinter/partition/rates.hpp>

namespace sinter {

/// Owns memory on a device. `get()` is the policy's own handle: a `cl_mem`, a device pointer, anything.
using DeviceMemory = std::shared_ptr<void>;

struct DeviceAddress {
  void* buffer = nullptr;  ///< A handle from `allocate`, or the caller's own.
  Extent bytes = 0;        ///< From its start.

  friend bool operator==(const DeviceAddress&, const DeviceAddress&) = default;
};

/// An argument that the caller says is on the device.
struct CallersBuffer {
  DeviceAddress address;
  Extent bytes = 0;
  bool written = false;
  bool is_pointer = false;  ///< It was given as a pointer to elements, and not as a handle.
};

/// The arguments of one launch. They last only until `launch` returns.
struct DeviceCall {
  /// As `FusedKernel::operands`. An address is only sure to be aligned to its element's size. An operand with
  /// no elements may have a null buffer.
  std::span<const DeviceAddress> operands;
  std::span<const Extent> parameters;  ///< As `FusedKernel::parameter` numbered them.
  DeviceAddress scratch;
  DeviceAddress fault;  ///< An int32.
  std::int32_t fault_code = 0;
  /// Of a scan. More than one only where `Prepared::most_steps` allows; the addresses are the first step's.
  Extent steps = 1;
};

/// Does its work in the order given, now or at any time before `wait` returns. One thread uses it at a time.
/// Host memory that it is given stays as it is until then. Any member may throw `Error`.
///
/// Optional: `void submit()` starts what has been given so far. It is called at the end of each piece that no
/// `wait` follows.
template <class Queue, class Prepared>
concept DeviceQueue =
    std::movable<Queue> && requires(Queue queue, const Prepared& prepared, const DeviceCall& call,
                                    DeviceAddress address, void* host, Extent bytes) {
      queue.upload(address, static_cast<const void*>(host), bytes);
      queue.download(host, address, bytes);
      queue.copy(address, address, bytes);  // To, from. They do not overlap.
      queue.launch(prepared, call);
      queue.wait();
    };

/// The ops of the kernels that a device supports, for a policy that needs their types.
template <class Device, class Ops>
concept PreparesWithOps = requires(Device device, FusedKernel& kernel) { device.prepare(kernel, Ops{}); };

/// After `load`, many threads may call `allocate` and `queue` at once.
///
/// `prepare` may take a `TypeList<Ops...>` too. Optional:
///   `std::string open()`             called first: finds the device and describes it, or throws
///   `void build()`                   called after the last `prepare` of a load, to compile them together
///   `DeviceMemory allocate_host(n)`  host memory that the device copies quickly; `get()` points at it
///   `void vet(x)`                    throws if a `CallersBuffer`, or a caller's `Queue`, will not do
///   `static constexpr Link link`     default costs of launches and transfers
///   `Extent Prepared::most_steps(parameters)`  how many steps a launch of a scan's only kernel can take
template <class Device>
concept DevicePolicy =
    std::movable<Device> && DeviceQueue<typename Device::Queue, typename Device::Prepared> &&
    requires(Device device, Extent bytes) {
      { Device::name } -> std::convertible_to<const char*>;
      { device.allocate(bytes) } -> std::same_as<DeviceMemory>;
      { device.queue() } -> std::same_as<typename Device::Queue>;
    } && (PreparesWithOps<Device, TypeList<>> || requires(Device device, FusedKernel& kernel) {
      { device.prepare(kernel) } -> std::same_as<typename Device::Prepared>;
    });

}  // namespace sinter
