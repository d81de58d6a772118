// expect: leave no padding

#include <sinter/sinter.hpp>

namespace sn = sinter;

struct Scale {
  static constexpr const char* name = "scale";
  bool negates;
  float factor;
  auto operator()(auto x) const { return x * (negates ? -factor : factor); }
};

constexpr auto y = tanh(sn::apply<Scale{true, 2}>(sn::input<"x", float, 4>));
