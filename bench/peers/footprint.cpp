// The smallest application of an engine: it loads a model and runs it on zeros. It prints how long loading
// took the first time and at best, and the process's peak resident memory with one model loaded.
//
//   footprint-ENGINE FILE in|out NAME 1x48 ...

#include <algorithm>
#include <chrono>
#include <fstream>
#include <iostream>
#include <sstream>

#include "peer.hpp"

namespace {

sinter::Shape parse_shape(const std::string& text) {
  sinter::Shape shape;
  std::istringstream extents(text);
  for (std::string extent; std::getline(extents, extent, 'x');) shape.push(std::stol(extent));
  return shape;
}

/// getrusage would also count the parent's memory before exec.
long peak_kilobytes() {
  std::ifstream status("/proc/self/status");
  for (std::string word; status >> word;)
    if (long size = 0; word == "VmHWM:" && status >> size) return size;
  throw std::runtime_error("cannot read VmHWM from /proc/self/status");
}

}  // namespace

int main(int argc, char** argv) try {
  const std::vector<std::string> arguments(argv + 1, argv + argc);
  if (arguments.size() % 3 != 1) throw std::runtime_error("the arguments are: FILE in|out NAME 1x48 ...");
  std::vector<std::vector<float>> memory;
  peers::Buffers inputs;
  peers::Buffers outputs;
  for (std::size_t i = 1; i < arguments.size(); i += 3) {
    const sinter::Shape shape = parse_shape(arguments[i + 2]);
    float* data = memory.emplace_back(static_cast<std::size_t>(shape.size())).data();
    (arguments[i] == "in" ? inputs : outputs).push_back({arguments[i + 1], shape, data});
  }

  peers::start_engine();
  const auto load_and_run = [&] {
    const auto start = std::chrono::steady_clock::now();
    const std::function<void()> run = peers::load_engine(arguments[0], inputs, outputs, 1);
    const std::chrono::duration<double, std::milli> taken = std::chrono::steady_clock::now() - start;
    run();
    run();
    return taken.count();
  };
  const double first = load_and_run();
  const long peak = peak_kilobytes();
  std::cout << "first_load_ms " << first << "\nbest_load_ms "
            << std::min({first, load_and_run(), load_and_run()}) << "\npeak_mb "
            << static_cast<double>(peak) * 1024 / 1e6 << '\n';
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
