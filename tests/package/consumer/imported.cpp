// Prints the instruction set if the imported model's result is right.

#include <array>
#include <cstdio>

#include <embedded.hpp>

int main() try {
  const auto program = sinter::load<models::embedded::Model>(models::embedded::weights());
  std::array<float, 2> y{};
  program.session().run(std::array{1.0F, -1.0F}, y);
  if (y != std::array{0.0F, 3.0F}) return 1;
  std::puts(program.instruction_set());
} catch (const std::exception& error) {
  std::puts(error.what());
  return 1;
}
