#include "import/call.hpp"

namespace sinter::tool {

namespace {

template <class T>
T single(const Call& call, std::string_view name, const std::vector<T>& values,
         const std::optional<T>& fallback) {
  if (!call.has(name) && fallback) return *fallback;
  require(call.has(name), "the attribute " + quote(name) + " is missing");
  require(values.size() == 1, "the attribute " + quote(name) + " has the wrong type");
  return values[0];
}

/// Arithmetic on these cannot overflow, and none has the bits of a dynamic extent.
Extent moderate(Extent number) {
  constexpr Extent largest = Extent{1} << 40U;
  if (number < -largest || number > largest) throw Error("the number " + spell(number) + " is out of range");
  return number;
}

}  // namespace

Term Call::operator[](std::size_t input) const {
  if (!optional(input)) throw Error("input " + std::to_string(input) + " is missing");
  return inputs_[input];
}

Terms Call::all() const {
  Terms given{(*this)[0]};
  while (given.size() < inputs_.size()) given.push_back((*this)[given.size()]);
  return given;
}

const onnx::Attribute& Call::attribute(std::string_view name) const {
  static const onnx::Attribute absent;
  const onnx::Attribute* found = node_->find(name);
  return found != nullptr ? *found : absent;
}

Extent Call::integer(std::string_view name, std::optional<Extent> fallback) const {
  return moderate(single(*this, name, attribute(name).integers, fallback));
}

float Call::real(std::string_view name, std::optional<float> fallback) const {
  return single(*this, name, attribute(name).reals, fallback);
}

std::string Call::text(std::string_view name, const std::string& fallback) const {
  return single<std::string>(*this, name, attribute(name).texts, fallback);
}

Array Call::tensor(std::string_view name) const {
  const std::optional<onnx::StoredTensor>& stored = attribute(name).tensor;
  if (!stored) throw Error("the attribute " + quote(name) + " is not a tensor");
  require(onnx::element_for(stored->data_type).has_value(),
          "unsupported type " + onnx::name_of(stored->data_type));
  require(checked_shape(stored->dims).size() == 1, "the attribute " + quote(name) + " must have one element");
  return stored->load(*folder_);
}

Extents Call::list(std::string_view name, std::size_t input) const {
  return has(name) ? attribute(name).integers : integers_of(optional(input));
}

Extents integers_of(Term term) {
  if (!term) return {};
  require(is_integer(term.element()), "expected integers, not " + to_string(term.type()));
  return term.value().integers;
}

Extent integer_of(Term term) {
  const Extents all = integers_of(term);
  require(all.size() == 1, "expected one integer, not " + to_string(term.type()));
  return moderate(all[0]);
}

}  // namespace sinter::tool
