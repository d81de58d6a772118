#pragma once

#include <memory>
#include <string>
#include <vector>

#include <sinter/core/tensor.hpp>

#include "run/compiler.hpp"
#include "run/data_set.hpp"
#include "run/inputs.hpp"
#include "run/interface.hpp"

namespace sinter::tool {

/// A compiled library that has been opened, and the one thing that it exports.
struct Library {
  Library(const Compiled& compiled, const Target& target);

  std::shared_ptr<void> handle;
  void* entry = nullptr;
};

/// A compiled model with its weights loaded, one session, and a buffer for each input and output.
class LoadedModel {
 public:
  LoadedModel(const Compiled& compiled, const Generated& model, const Sizes& maxima, const Target& target,
              int threads = 1);

  /// Takes each input by its ONNX name, and makes room for the outputs. Throws if one does not fit.
  void set_inputs(const Arrays& inputs);

  /// Takes each state by the name of its ONNX input.
  void restore_state(const Arrays& inputs);
  /// In the order of the model's states.
  std::vector<Tensor> states();

  /// Fills the outputs with a pattern that no check accepts.
  void spoil_outputs();
  std::vector<Tensor> outputs() const;

  /// Throws if it fails.
  const char* serve(Action action, double relative = 0, double of_largest = 0) {
    const Reply reply = interface_->serve(
        instance_.get(),
        {action, pointers_.data(), types_.data(), states_.data(), states_.size(), relative, of_largest});
    if (!reply.ok) throw Error(reply.text);
    return reply.text;
  }

 private:
  struct alignas(64) CacheLine {
    std::byte bytes[64];
  };

  void allocate(std::size_t port);

  const Generated* model_;
  std::shared_ptr<void> pool_;
  Library library_;
  const Interface* interface_;
  std::shared_ptr<void> instance_;
  std::vector<std::vector<CacheLine>> buffers_;
  std::vector<void*> pointers_;
  std::vector<TensorType> types_;
  std::vector<WeightView> states_;
};

}  // namespace sinter::tool
