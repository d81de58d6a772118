#include <core/session/onnxruntime_cxx_api.h>

#include <memory>

#include "peer.hpp"

namespace peers {

namespace {

Ort::Env& environment() {
  static Ort::Env only(ORT_LOGGING_LEVEL_ERROR);
  return only;
}

Ort::SessionOptions options(int threads) {
  Ort::SessionOptions chosen;
  chosen.SetIntraOpNumThreads(threads).SetInterOpNumThreads(1).SetExecutionMode(ORT_SEQUENTIAL);
  chosen.SetGraphOptimizationLevel(ORT_ENABLE_ALL);
  return chosen;
}

Ort::Value borrow(const Buffer& buffer) {
  const auto memory = Ort::MemoryInfo::CreateCpu(OrtArenaAllocator, OrtMemTypeDefault);
  const std::vector<std::int64_t> shape(buffer.shape.begin(), buffer.shape.end());
  return Ort::Value::CreateTensor(memory, buffer.data, static_cast<std::size_t>(buffer.shape.size()),
                                  shape.data(), shape.size());
}

struct Engine {
  Engine(const std::string& file, int threads) : session(environment(), file.c_str(), options(threads)) {}

  Ort::Session session;
  Ort::IoBinding binding{session};
  Ort::RunOptions run_options;
};

}  // namespace

std::string engine_version() { return Ort::GetVersionString(); }

void start_engine() { environment(); }

std::function<void()> load_engine(const std::string& file, const Buffers& inputs, const Buffers& outputs,
                                  int threads) {
  const auto engine = std::make_shared<Engine>(file, threads);
  for (const Buffer& input : inputs) engine->binding.BindInput(input.name.c_str(), borrow(input));
  for (const Buffer& output : outputs) engine->binding.BindOutput(output.name.c_str(), borrow(output));
  return [engine] { engine->session.Run(engine->run_options, engine->binding); };
}

}  // namespace peers
