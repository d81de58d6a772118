#pragma once

#include <numeric>

#include "offload/lazy_device.hpp"

namespace support {

using Floats = std::vector<float>;

inline const sn::PartitionConfig everything{.everything = true};

template <class M>
sn::Weights weights_for(M /*model*/ = {}) {
  return sn::random_weights(M::source_graph(), 1);
}

/// Such as "lazy cpu lazy".
template <class Parts>
std::string devices(const Parts& parts) {
  std::string text;
  for (const auto& part : parts) text.append(text.empty() ? "" : " ").append(part.device);
  return text;
}

/// "ok" if the session's next run agrees with the reference's, on new seeded inputs.
template <class M, class Session>
std::string next_run(Session& session, sn::ReferenceSession& reference, const sn::Limits& sizes = {}) {
  static std::uint64_t seed = 0;
  const std::vector<sn::Tensor> inputs = sn::random_inputs<M>(++seed, sizes);
  return sn::detail::compare_outputs(session.machine().blueprint(), sn::run_tensors(session, inputs),
                                     reference.run(inputs), {})
      .message;
}

/// The same for a new session.
template <class M, class Program>
std::string first_run(const Program& program) {
  auto session = program.session();
  sn::ReferenceSession reference = sn::reference_session<M>(weights_for<M>());
  return next_run<M>(session, reference);
}

/// A product on the device, an op that only the host has, and another product.
inline constexpr auto sandwich_input = in<"x", 4, 16>;
using Sandwich = decltype(sn::model(
    sn::inputs(sandwich_input),
    sn::output<"y">(sn::matmul(
        sn::apply<HostOnly{}>(sn::label<"first">(sn::matmul(sandwich_input, param<"a.weight", 16, 8>))),
        param<"b.weight", 8, 32>))));

}  // namespace support
