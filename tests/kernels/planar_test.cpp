#include "support/sizes.hpp"

namespace support {
namespace {

using sn::Pooling;
using sn::Window;

template <class M>
int planar_kernels(M /*model*/) {
  using Plan = sn::Plan<typename M::Source>;
  static constexpr int count = [] {
    int planar = 0;
    for (int task = 0; task < Plan::task_count; ++task)
      planar += sn::cpu::is_planar(Plan::view, Plan::tasks[task]) ? 1 : 0;
    return planar;
  }();
  return count;
}

TEST_CASE("images with few channels stay planar, and stay inside their operand") {
  constexpr auto x = data<2, 3, 7, 157>;
  constexpr auto model = model_of(
      sn::inputs(x, data<6, 1, 2, 3>),
      relu(sn::conv2d<"a", 5, 3,
                      Window{.stride = {3, 2}, .pad = {0, 4}, .pad_end = {2, 1}, .dilation = {2, 3}}>(x)),
      sn::conv<Window{.groups = 3}>(x, data<6, 1, 2, 3>), sn::conv2d<"b", 3, {1, 9}, Window{.groups = 3}>(x),
      sn::max_pool<Pooling{.size = 3, .stride = 2, .pad = 1}>(x),
      sn::max_pool<Pooling{.size = 2, .stride = 2}>(x));
  CHECK(planar_kernels(model) == 5);
  CHECK(kernels<decltype(model)>().find("copy") == std::string::npos);
  CHECK(guarded(model) == "ok");
}

TEST_CASE("planar kernels take dynamic images") {
  constexpr auto x = in<"x", 2, 2, sn::dim<"h">, sn::dim<"w">>;
  constexpr auto model = model_of(sn::inputs(x), sn::conv2d<"a", 3, 3, Window{.stride = 2, .pad = 1}>(x),
                                  sn::average_pool<Pooling{.size = 3, .stride = 1, .pad = 1}>(x));
  CHECK(planar_kernels(model) == 2);
  CHECK(at_sizes(model, {{"h", 40}, {"w", 140}}, pairs("h", {40, 1, 0, 2}, "w", {140, 1, 0, 16, 33})) ==
        "ok");
}

}  // namespace
}  // namespace support
