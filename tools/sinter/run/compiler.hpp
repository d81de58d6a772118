#pragma once

// Compiles generated models into shared objects with the user's compiler, and caches them by content.

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "host/files.hpp"
#include "import/header.hpp"
#include "run/target.hpp"

namespace sinter::tool {

struct Compiled {
  Path header;
  Path library;
  std::string symbol;  ///< Of what it exports: for a model, its Interface.
  std::string error;   ///< Why there is no library, if there is none.
};

class Compiler {
 public:
  /// Takes CXX, CXXFLAGS and the cache's place from the environment.
  explicit Compiler(const Target& target);

  /// Small models share a translation unit, and equal ones are compiled once.
  std::vector<Compiled> compile(std::span<const Generated* const> models);

  /// Source that follows the target's header, and exports `symbol`.
  Compiled compile_source(const std::string& symbol, const std::string& source);

 private:
  using Unit = std::vector<Compiled*>;

  void open_cache(const std::string& key);
  void precompile_harness();
  void compile_unit(const Unit& unit, const std::string& progress);

  ScratchFolder scratch_;
  std::vector<std::string> command_;
  std::vector<std::string> libraries_;
  Path cache_;
};

}  // namespace sinter::tool
