#pragma once

// What a compiled model shows the tool. Only plain data crosses, since another compiler may have built it.

#include <cstddef>

#include <sinter/core/shape.hpp>
#include <sinter/runtime/executor.hpp>

namespace sinter::tool {

/// A weight or a state.
struct WeightView {
  const char* name;
  TensorType type;
  const void* data;
};

struct SymbolMaximum {
  const char* symbol;
  Extent size;
};

/// The tool's thread pool, as an executor.
struct Threads {
  static constexpr double handover_microseconds = 1;

  void* pool;
  int count;
  void (*run_on)(void* pool, int workers, Job job);

  int workers() const { return count; }
  void run(int workers, Job job) const { run_on(pool, workers, job); }
};

enum class Action : int {
  run,
  reference,
  explain,
  explain_dot,
  profile,
  first_departure,
  placement,   ///< How many kernels run on the device, or why none does. Empty for the CPU alone.
  measure,     ///< Fills in the outputs' shapes. Only for a dynamic model.
  save_state,  ///< Fills in the types and data of the named states. The data last until it is asked again.
  restore_state,
};

struct Request {
  Action action = Action::run;
  void* const* buffers = nullptr;  ///< Dense and row-major: the inputs, then the outputs.
  TensorType* types = nullptr;     ///< Of the buffers.
  WeightView* states = nullptr;
  std::size_t state_count = 0;
  double relative = 0;
  double of_largest = 0;
};

/// Its text, an answer or else the cause of a failure, lasts until the next call.
struct Reply {
  bool ok;
  const char* text;
};

struct PlainConfig;

struct Interface {
  Reply (*load)(const WeightView* weights, std::size_t count, const SymbolMaximum* maxima,
                std::size_t symbols, Threads threads, const PlainConfig* config, void** instance);
  Reply (*serve)(void* instance, const Request& request);
  void (*unload)(void* instance);
};

}  // namespace sinter::tool
