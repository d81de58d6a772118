#include "kernels/guarded.hpp"

namespace support {
namespace {

using sn::Window;

/// How many kernels each chain has.
template <class M>
std::string chains(M /*model*/) {
  std::string lengths;
  for (const sn::Launch& launch : launches_of<M>)
    if (launch.chained != 0) lengths += std::to_string(launch.chained + 1);
  return lengths;
}

/// Runs each kernel's tiles a few at a time, last first, as threads might.
struct InPieces final : sn::detail::Delegate {
  sn::Extent extra_bytes() const override { return 0; }

  bool run(std::size_t /*kernel*/, const sn::detail::KernelCall& call, std::byte* scratch) noexcept override {
    constexpr sn::Extent piece = 7;
    for (sn::Extent end = call.tiles; end > 0; end -= piece)
      call.run(scratch, sn::larger(end - piece, 0), end);
    return true;
  }
};

TEST_CASE("chains give the same results however their rows are shared out") {
  constexpr auto x = data<10, 2, 203, 61>;
  constexpr auto stem = relu(sn::conv2d<"a", 19, 3, Window{.stride = {1, 2}, .pad = 1}>(x));
  constexpr auto spread =
      sn::conv2d<"b", 19, {5, 2}, Window{.pad = {3, 0}, .pad_end = {1, 1}, .groups = 19}>(stem);
  constexpr auto wide = sn::conv2d<"c", 35, 1>(spread);
  constexpr auto pooled = sn::max_pool<sn::Pooling{.size = 3, .stride = 2, .pad = 1}>(wide);
  // Its stride skips rows, and its operand is stored, since two kernels read it.
  constexpr auto skipping =
      sn::conv2d<"d", 35, 2, Window{.stride = 3, .groups = 35}>(sn::conv2d<"e", 35, 1>(pooled));
  constexpr auto model = model_of(sn::inputs(x), skipping, sn::mean<2, 3>(pooled));
  using M = decltype(model);
  CHECK(chains(model) == "42");

  const sn::Weights weights = sn::random_weights(M::source_graph(), 1);
  const std::vector<sn::Tensor> inputs = sn::random_inputs<M>();
  auto session = sn::load<M>(weights).session();
  CHECK(run_guarded(session.machine(), inputs, sn::reference_run<M>(weights, inputs)) == "ok");
  const std::vector<sn::Tensor> whole = sn::run_tensors(session, inputs);
  InPieces pieces;
  for (std::size_t kernel = 0; kernel < M::kernel_count; ++kernel) session.machine().delegate(kernel, pieces);
  CHECK(run_guarded(session.machine(), inputs, whole) == "ok");
  CHECK(sn::run_tensors(session, inputs)[0].reals == whole[0].reals);
}

template <class M>
constexpr int linked_kernels() {
  int count = 0;
  for (const auto& link : sn::cpu::detail::links_of<sn::Plan<typename M::Source>, sn::math::NativeIsa>)
    count += link.is_linked() ? 1 : 0;
  return count;
}

TEST_CASE("only large images that nothing else reads are passed along a chain") {
  constexpr auto x = data<1, 16, 256, 256>;
  constexpr auto mixed = sn::conv2d<"a", 16, 1>(x);
  constexpr auto pool = [](auto image) { return sn::max_pool<sn::Pooling{.size = 2}>(image); };
  using Chained = decltype(model_of(sn::inputs(x), pool(mixed)));
  CHECK(linked_kernels<Chained>() == 2);
  CHECK(linked_kernels<Chained::Without<sn::rules::Chains>>() == 0);
  CHECK(linked_kernels<decltype(model_of(sn::inputs(x), pool(mixed), mixed))>() == 0);
  CHECK(linked_kernels<decltype(model_of(sn::inputs(x), pool(relu(mixed)), mixed))>() == 0);
  constexpr auto small = data<1, 16, 8, 8>;
  CHECK(linked_kernels<decltype(model_of(sn::inputs(small), pool(sn::conv2d<"a", 16, 1>(small))))>() == 0);
}

}  // namespace
}  // namespace support
