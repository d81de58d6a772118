// Compiled once for each import, with VERSION as the name of its function.

#include "version.hpp"

#include <net.hpp>

float safety::VERSION(float x) {
  std::array<float, 2> y{};
  sinter::load<models::net::Model>(models::net::weights()).session().run(std::array{x, x}, y);
  return y[0];
}
