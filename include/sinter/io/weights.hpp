#pragma once

// Named arrays: what `load` reads, wherever they came from.

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <limits>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include <sinter/core/shape.hpp>
#include <sinter/io/argument.hpp>
#include <sinter/io/stored.hpp>

namespace sinter {

namespace detail {

/// The size of an array, or -1 if an extent is negative, the size overflows or it is not whole bytes.
constexpr Extent stored_bytes(const Shape& shape, Stored stored) {
  Extent bits = bits_of(stored);
  bool empty = false;
  for (const Extent extent : shape) {
    if (extent < 0 || extent > std::numeric_limits<Extent>::max() / bits) return -1;
    empty = empty || extent == 0;
    bits *= larger(extent, 1);
  }
  if (empty) return 0;
  return bits % 8 == 0 ? bits / 8 : -1;
}

constexpr Shape without_ones(const Shape& shape) {
  Shape kept;
  for (const Extent extent : shape)
    if (extent != 1) kept.push(extent);
  return kept;
}

/// A name in quotes, safe to print on one line whatever it holds.
SINTER_COLD inline std::string quote(std::string_view name) {
  constexpr std::size_t longest = 200;
  std::string text = "\"";
  for (const char c : name.substr(0, longest))
    text += static_cast<unsigned char>(c) < ' ' || c == 127 ? '?' : c;
  return text.append(name.size() > longest ? "...\"" : "\"");
}

}  // namespace detail

/// Row-major elements in one run of memory. Types with axes of their own may be column-major, so they are
/// not.
template <class Range>
concept FlatRange = std::ranges::contiguous_range<Range> && std::ranges::sized_range<Range> &&
                    ElementType<std::ranges::range_value_t<Range>> && !detail::HasAxes<Range>;

/// A type with axes and strides of its own, such as those of <sinter/io/eigen.hpp>.
template <class T>
concept StridedArray = requires(const T& value) { ArgumentTraits<const T>::axes(value); };

/// Copies share their arrays. `load` keeps no reference, so borrowed memory need only outlive that call.
class Weights {
 public:
  struct Array {
    Shape shape;
    Stored stored = Stored::f32;
    std::span<const std::byte> bytes;     ///< Row-major, at any alignment.
    std::shared_ptr<const void> owner{};  ///< Keeps `bytes` alive. Null if they are borrowed.

    /// The elements where they lie, or null if they have to be read.
    const float* floats() const {
      const bool aligned = std::bit_cast<std::uintptr_t>(bytes.data()) % alignof(float) == 0;
      const void* data = bytes.data();
      return stored == Stored::f32 && aligned ? static_cast<const float*>(data) : nullptr;
    }

    /// Writes the elements, row-major, as type `as`.
    void read(void* out, Element as) const {
      if (!reads_as(stored, as))
        throw Error(std::string("sinter: cannot read ") + name_of(stored) + " elements as " + name_of(as));
      if (stored == Stored::f16) {
        convert<std::uint16_t>(out, [](std::uint16_t bits) { return from_f16(bits); });
      } else if (stored == Stored::bf16) {
        convert<std::uint16_t>(out, [](std::uint16_t bits) { return from_bf16(bits); });
      } else if (stored == Stored::boolean) {
        convert<std::uint8_t>(out, [](std::uint8_t byte) { return byte != 0; });
      } else if (!bytes.empty()) {
        std::memcpy(out, bytes.data(), bytes.size());
      }
    }

   private:
    template <class From, class Function>
    void convert(void* out, Function function) const {
      const std::span<const std::byte> in = bytes;
      for (std::size_t i = 0; i < in.size() / sizeof(From); ++i) {
        From from{};
        std::memcpy(&from, in.data() + (i * sizeof from), sizeof from);
        const auto to = function(from);
        std::memcpy(static_cast<std::byte*>(out) + (i * sizeof to), &to, sizeof to);
      }
    }
  };

  using Arrays = std::map<std::string, Array, std::less<>>;

  /// Borrows an lvalue or a span, and takes over any other rvalue.
  template <FlatRange Range>
  Weights& add(std::string_view name, Range&& elements, const Shape& shape) {
    const auto describe = [&](auto& range) {
      return Array{shape, stored_as(element_of<std::ranges::range_value_t<Range>>),
                   std::as_bytes(std::span(std::ranges::data(range), std::ranges::size(range)))};
    };
    if constexpr (std::ranges::borrowed_range<Range>) {
      return add(name, describe(elements));
    } else {
      check_addition(name, describe(elements));  // A refusal leaves the caller its elements.
      auto owned = std::make_shared<std::remove_cv_t<Range>>(std::forward<Range>(elements));
      Array array = describe(*owned);
      array.owner = std::move(owned);
      return add(name, std::move(array));
    }
  }

  /// Copies by index, so element (i, j) stays element (i, j) whatever the storage order.
  template <StridedArray T>
  Weights& add(std::string_view name, const T& value) {
    return add(name, value, ArgumentTraits<const T>::axes(value).shape);
  }

  /// `shape` may only add or drop axes of extent 1: any other change would have to guess an order.
  template <StridedArray T>
  Weights& add(std::string_view name, const T& value, const Shape& shape) {
    static_assert(
        !requires { ArgumentTraits<const T>::refusal; },
        "sinter: this expression is not in memory: pass its .eval()");
    const auto from = ArgumentTraits<const T>::axes(value);
    if (detail::without_ones(from.shape) != detail::without_ones(shape))
      throw Error("sinter: weight " + detail::quote(name) + " has shape " + to_string(from.shape) + ", not " +
                  to_string(shape));
    using Scalar = std::remove_cvref_t<decltype(*from.data)>;
    const auto count = static_cast<std::size_t>(shape.size());
    const auto copy = std::make_shared<Scalar[]>(count);
    copy_strided(from.shape, from.data, from.layout, copy.get(), row_major(from.shape));
    return add(name,
               {shape, stored_as(element_of<Scalar>), std::as_bytes(std::span(copy.get(), count)), copy});
  }

  /// Throws, and changes nothing, if the name is taken or the bytes do not fill the shape.
  Weights& add(std::string_view name, Array array) {
    check_addition(name, array);
    if (arrays_.use_count() != 1) arrays_ = std::make_shared<Arrays>(arrays());
    arrays_->emplace(name, std::move(array));
    return *this;
  }

  /// Null if there is none. The pointer is valid until the next `add`.
  const Array* find(std::string_view name) const {
    const auto found = arrays().find(name);
    return found == end() ? nullptr : &found->second;
  }

  /// For `load`, when it has the only copy: from now on `discard` takes effect.
  void make_expendable() { expendable_ = true; }

  /// Lets go of the elements of an array that `load` has finished with. Scalars stay, for its later checks.
  void discard(std::string_view name) const {
    if (!expendable_ || arrays_.use_count() != 1) return;
    if (Array& array = arrays_->find(name)->second; array.shape.size() > 1)
      array = {array.shape, array.stored, {}};
  }

  std::size_t size() const { return arrays().size(); }
  bool empty() const { return arrays().empty(); }

  /// (name, array) pairs, sorted by name.
  Arrays::const_iterator begin() const { return arrays().begin(); }
  Arrays::const_iterator end() const { return arrays().end(); }

 private:
  const Arrays& arrays() const {
    static const Arrays nothing;
    return arrays_ ? *arrays_ : nothing;
  }

  SINTER_COLD void check_addition(std::string_view name, const Array& array) const {
    if (find(name) != nullptr) throw Error("sinter: there is already a weight named " + detail::quote(name));
    if (std::cmp_equal(array.bytes.size(), detail::stored_bytes(array.shape, array.stored))) return;
    const std::size_t count = array.bytes.size() * 8 / static_cast<std::size_t>(bits_of(array.stored));
    throw Error("sinter: weight " + detail::quote(name) + " has " + std::to_string(count) + " elements in " +
                std::to_string(array.bytes.size()) + " bytes, which do not make shape " +
                to_string(array.shape));
  }

  std::shared_ptr<Arrays> arrays_;
  bool expendable_ = false;
};

}  // namespace sinter
