#pragma once

// What a compiled model shows the driver. It is only tables, so that the runtime is compiled once for all.

#include <sinter/runtime/check.hpp>
#include <sinter/sinter.hpp>

namespace trial {

struct Subject {
  std::string_view name;
  const sinter::Blueprint* blueprint;
  const sinter::detail::Oracle* oracle;
  bool is_dynamic;
  bool has_state;
};

std::vector<Subject>& subjects();

template <class M>
bool enlist(std::string_view name) {
  using Compiled = sinter::detail::Compiled<typename M::Source, sinter::Cpu<sinter::math::NativeIsa>>;
  subjects().push_back(
      {name, &Compiled::blueprint, &sinter::detail::oracle_of<M>, M::is_dynamic, M::has_state});
  return true;
}

}  // namespace trial
