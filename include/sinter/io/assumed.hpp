#pragma once

// What an imported model assumes of a weights file: that the scalars which it has as compile-time constants,
// such as epsilons, are unchanged, and that the file holds nothing else.

#include <array>
#include <charconv>
#include <span>
#include <string>

#include <sinter/graph/node.hpp>
#include <sinter/io/problems.hpp>
#include <sinter/io/weights.hpp>

namespace sinter {

/// `load` checks the weights against a model's `static constexpr Assumed assumed[]`, if it has one.
struct Assumed {
  const char* name;
  double value;
};

/// Throws if the weights hold another value under any of these names. They need not hold them at all.
inline void check_assumed(std::span<const Assumed> scalars, const Weights& weights) {
  const auto spell = [](float number) {
    std::array<char, 32> digits{};
    return std::string(digits.data(),
                       std::to_chars(digits.data(), digits.data() + digits.size(), number).ptr);
  };
  detail::Problems problems;
  for (const Assumed& scalar : scalars) {
    const Weights::Array* array = weights.find(scalar.name);
    // A narrower type cannot hold the value exactly, so it says nothing about a change.
    if (array == nullptr || array->stored != Stored::f32 || array->shape.size() != 1) continue;
    float found = 0;
    array->read(&found, Element::f32);
    const std::string built_in = spell(static_cast<float>(scalar.value));
    if (spell(found) == built_in) continue;
    problems.add(detail::quote(scalar.name) + " is " + spell(found) + ", but the model has the constant " +
                 built_in + "; import it again, with --weight if this value is learned");
  }
  problems.throw_if_any("the weights do not fit the model");
}

/// Throws if the weights hold anything but these, and the counter that PyTorch saves with a batch norm.
SINTER_COLD inline void check_none_unused(std::span<const Port> used, std::span<const Assumed> scalars,
                                          const Weights& weights) {
  std::map<std::string_view, bool> known;
  for (const Port& weight : used) known[weight.name] = true;
  for (const Assumed& scalar : scalars) known[scalar.name] = true;
  detail::Problems problems;
  for (const auto& entry : weights)
    if (!known.contains(entry.first) && !entry.first.ends_with("num_batches_tracked"))
      problems.add(detail::quote(entry.first).append(" is not used by the model"));
  problems.throw_if_any(
      "the weights seem to be another model's; if this one was imported, import theirs and build with its "
      "header");
}

}  // namespace sinter
