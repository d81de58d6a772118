#include <array>
#include <cstdlib>

#include <sinter/sinter.hpp>

namespace sn = sinter;

int main() try {
  constexpr auto x = sn::input<"x", float, 2>;
  const auto program = sn::load<decltype(sn::model(sn::inputs(x), sn::output<"y">(sn::relu(x))))>();
  auto session = program.session();
  std::array<float, 2> y{};
  session.run(std::array{-1.0F, 2.0F}, y);
  return y == std::array{0.0F, 2.0F} ? EXIT_SUCCESS : EXIT_FAILURE;
} catch (...) {
  return EXIT_FAILURE;
}
