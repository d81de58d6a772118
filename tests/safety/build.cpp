// Compiled once for each set of flags, with BUILD as the name of its function.

#include "build.hpp"

#include <sinter/sinter.hpp>

namespace safety {

namespace sn = sinter;

constexpr auto row = sn::input<"x", float, 5>;
using Model = decltype(sn::model(
    sn::inputs(row), sn::output<"y">(sn::where(sn::isnan(row), sn::constant<-1>, sn::relu(row)))));

Build BUILD(const Build::Row& x) {
  auto session = sn::load<Model>().session();
  const sn::Blueprint& blueprint = session.machine().blueprint();
  Build build{blueprint.device, reinterpret_cast<const void*>(blueprint.launches[0].function)};
  session.run(x, build.fused);
  sn::load<Model::Unfused>().session().run(x, build.unfused);
  return build;
}

}  // namespace safety
