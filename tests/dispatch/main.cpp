// Runs the model, and prints the instruction set if the result is right.

#include <algorithm>
#include <cmath>
#include <cstdio>

#include "model.hpp"

namespace {

using dispatch_test::width;
using Floats = std::vector<float>;

Floats waves(std::size_t count) {
  Floats values(count);
  for (std::size_t i = 0; i < count; ++i) values[i] = std::sin(static_cast<float>(i));
  return values;
}

Floats expected_row(const float* input, const Floats& weights) {
  Floats row(width);
  for (std::size_t i = 0; i < weights.size(); ++i)
    row[i % width] += input[i / width] * weights[i] * weights[i];
  for (float& value : row) value = std::exp(0.75F * value);
  const float total = dispatch_test::sum(row);
  for (float& value : row) value /= total;
  return row;
}

}  // namespace

int main() try {
  constexpr int batch = 3;
  const Floats weights = waves(std::size_t{width} * width);
  const Floats input = waves(std::size_t{batch} * width);
  const auto program =
      sinter::load<dispatch_test::Model>(sinter::Weights().add("w", weights, {width, width}));
  Floats output(input.size());
  program.session({{"batch", batch}}).run(input, output);

  const auto close = [](float wanted, float found) { return std::abs(wanted - found) <= 1e-6F; };
  for (std::size_t first = 0; first < input.size(); first += width) {
    const Floats row = expected_row(&input[first], weights);
    if (!std::equal(row.begin(), row.end(), &output[first], close))
      throw sinter::Error("the result is wrong");
  }
  std::puts(program.instruction_set());
} catch (const std::exception& error) {
  std::puts(error.what());
  return 1;
}
