// Sinter as an engine, for one imported model with static shapes. Its file is the model's safetensors.

#include <memory>

#include <sinter/io/safetensors.hpp>

#include "peer.hpp"
#include "subject.hpp"

namespace peers {

void start_engine() {}

std::function<void()> load_engine(const std::string& file, const Buffers& inputs, const Buffers& outputs,
                                  int /*threads*/) {
  using Model = models::subject::Model;
  const auto session =
      std::make_shared<sinter::Session<Model>>(sinter::load<Model>(sinter::safetensors(file)).session());
  std::vector<void*> buffers;
  for (const Buffers* side : {&inputs, &outputs})
    for (const Buffer& buffer : *side) buffers.push_back(buffer.data);
  return [session, buffers] { session->run_buffers(buffers); };
}

}  // namespace peers
