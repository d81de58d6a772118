#pragma once

// What the measuring programs need of an inference engine.

#include <functional>
#include <string>
#include <vector>

#include <sinter/core/shape.hpp>

namespace peers {

/// An input or an output of float32, in memory that outlives the engine.
struct Buffer {
  std::string name;
  sinter::Shape shape;
  float* data;
};

using Buffers = std::vector<Buffer>;

std::string engine_version();

/// Does what a process needs only once, whatever models it loads.
void start_engine();

/// Loads a model in float32 and with every optimisation, and binds the buffers to it. The result runs it
/// once.
std::function<void()> load_engine(const std::string& file, const Buffers& inputs, const Buffers& outputs,
                                  int threads);

}  // namespace peers
