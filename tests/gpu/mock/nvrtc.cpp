// The mock's NVRTC is the host's compiler, with traps on undefined behaviour, so kernels really run.

#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <sstream>

#include "libraries.hpp"

using namespace mock;

namespace {

std::string contents(const std::string& path) {
  std::ostringstream text;
  text << std::ifstream(path).rdbuf();
  return text.str();
}

struct Program {
  std::string source, log, binary;
};

}  // namespace

// NOLINTBEGIN(readability-identifier-naming, readability-named-parameter, misc-use-internal-linkage)
// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
extern "C" {

int nvrtcVersion(int* major, int* minor) { return give(major, 13) + give(minor, 0); }
int nvrtcGetNumSupportedArchs(int* count) { return give(count, 1); }
int nvrtcGetSupportedArchs(int* architectures) { return give(architectures, 90); }
int nvrtcCreateProgram(Object* program, const char* source, const char*, int, const char* const*,
                       const char* const*) {
  return give(program, new Program{source, "", ""});
}
int nvrtcDestroyProgram(Object* program) {
  delete static_cast<Program*>(*program);
  return 0;
}

int nvrtcCompileProgram(Object handle, int, const char* const*) {
  Program& program = *static_cast<Program*>(handle);
  std::string source = state.refuse_source ? "#error the mock refuses\n" : program.source;
  source +=
      "struct About { bool (*run)(unsigned, unsigned, void**); size_t arguments; unsigned threads; };\n";
  std::istringstream lines(program.source);
  for (std::string line; std::getline(lines, line);) {
    if (!line.starts_with("KERNEL(")) continue;
    const std::size_t start = line.find(' ') + 1;
    source +=
        sinter::gpu::fill("EMULATE($0) About about_$0{run_$0, emulation::count($0), $1};\n",
                          {line.substr(start, line.find('(', start) - start), std::stoi(line.substr(7))});
  }
  // Whatever it leaves is in the build folder, named by its source.
  const std::string stem = sinter::gpu::fill(
      "$0/$1", {MOCK_FOLDER, std::hash<std::string>{}(source + contents(MOCK_EMULATION)) >> 1U});
  program.binary = stem + ".so";
  if (std::filesystem::exists(program.binary)) return 0;
  std::filesystem::create_directories(MOCK_FOLDER);
  std::ofstream(stem + ".cpp") << source;
  const std::string command = sinter::gpu::fill(
      "'$0' -std=c++17 -w -shared -fPIC "
      "-fsanitize=alignment,bounds,signed-integer-overflow,integer-divide-by-zero,float-cast-overflow "
      "-fsanitize-undefined-trap-on-error -include '$1' '$2.cpp' -o '$2.$3' > '$2.log' 2>&1 && mv '$2.$3' "
      "'$2.so'",
      {MOCK_COMPILER, MOCK_EMULATION, stem, ::getpid()});
  const int status = std::system(command.c_str());  // NOLINT(bugprone-command-processor)
  program.log = contents(stem + ".log");
  return status == 0 ? 0 : 6;
}

int nvrtcGetProgramLogSize(Object program, Size* size) {
  return give(size, static_cast<Program*>(program)->log.size() + 1);
}
int nvrtcGetProgramLog(Object program, char* log) {
  return give(log + static_cast<Program*>(program)->log.copy(log, std::string::npos), 0);
}
int nvrtcGetCUBINSize(Object program, Size* size) {
  return give(size, static_cast<Program*>(program)->binary.size() + 1);
}
int nvrtcGetCUBIN(Object program, char* to) {
  return give(to + static_cast<Program*>(program)->binary.copy(to, std::string::npos), 0);
}
int nvrtcGetPTXSize(Object, Size*) { return invalid_value; }
int nvrtcGetPTX(Object, char*) { return invalid_value; }

}  // extern "C"
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
// NOLINTEND(readability-identifier-naming, readability-named-parameter, misc-use-internal-linkage)
