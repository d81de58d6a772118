// expect: obs: the argument needs
// expect: element type
// expect: float32[2,3]

#include <sinter/sinter.hpp>

namespace sn = sinter;

constexpr auto x = sn::input<"obs", float, 2, 3>;
using Model = decltype(sn::model(sn::inputs(x), sn::output<"action">(-x)));

void use(sn::Session<Model>& session, double (&in)[6], float (&out)[6]) { session.run(in, out); }
