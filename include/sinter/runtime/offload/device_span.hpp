#pragma once

// An argument of `run` that lies in a device's memory.

#include <sinter/backend/policy.hpp>
#include <sinter/io/argument.hpp>
#include <sinter/runtime/shapes.hpp>

namespace sinter {

namespace detail {

struct DeviceArgument {
  DeviceAddress address;
  Offer offer;
  bool is_pointer = false;  ///< Its handle is an address, so it may overlap an argument with another handle.

  bool overlaps(Extent bytes, const DeviceArgument& other, Extent other_bytes) const {
    Extent distance = other.address.bytes - address.bytes;
    if (is_pointer && other.is_pointer) {
      distance += reinterpret_cast<std::intptr_t>(other.address.buffer) -
                  reinterpret_cast<std::intptr_t>(address.buffer);
    } else if (address.buffer != other.address.buffer) {
      return false;
    }
    return bytes > 0 && other_bytes > 0 && distance < bytes && -distance < other_bytes;
  }
};

}  // namespace detail

/// Row-major elements on a device; see `on_device`.
template <class T>
struct DeviceSpan {
  using device_element = T;
  detail::DeviceArgument argument;

  /// With its extents, for an input whose size alone does not tell them.
  DeviceSpan shaped(const Shape& shape) const {
    DeviceSpan with = *this;
    with.argument.offer = {argument.offer.size, true, shape};
    return with;
  }
};

/// `count` elements at a device pointer, as CUDA has them.
template <class T>
  requires ElementType<std::remove_const_t<T>>
DeviceSpan<T> on_device(T* pointer, Extent count) {
  return {{{const_cast<std::remove_const_t<T>*>(pointer)}, {count}, true}};  // NOLINT(*-const-cast)
}

/// `count` elements of a buffer that has a handle, such as a `cl_mem`, from element `first` on.
template <class T>
DeviceSpan<T> on_device(void* handle, Extent count, Extent first = 0) {
  return {{{handle, first * Extent{sizeof(T)}}, {count}}};
}

template <class Span>
  requires std::same_as<std::remove_const_t<Span>, DeviceSpan<typename Span::device_element>>
struct ArgumentTraits<Span> {
  using element = typename Span::device_element;
  static constexpr Extent size = -1;
  static const detail::DeviceArgument& on_device(Span& span) { return span.argument; }
};

}  // namespace sinter
