#pragma once

#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <fstream>
#include <functional>
#include <string>

#include <sinter/core/error.hpp>

namespace support {

/// Runs `work` in a child process with 1 GiB of further memory and 60 s of CPU time. Gives the text of the
/// sinter::Error that it throws, or says how else it ended.
inline std::string refusal_under_caps(const std::function<void()>& work) {
  int ends[2];
  if (pipe(&ends[0]) != 0) return "there is no pipe";
  const pid_t child = fork();
  if (child == 0) {
    rlim_t pages = 0;
    std::ifstream("/proc/self/statm") >> pages;
    const rlim_t bytes = (pages * static_cast<rlim_t>(getpagesize())) + (rlim_t{1} << 30U);
    const rlimit memory{bytes, bytes};
    const rlimit seconds{60, 60};
    std::string outcome = "it is accepted";
    try {
      if (setrlimit(RLIMIT_AS, &memory) != 0 || setrlimit(RLIMIT_CPU, &seconds) != 0) _exit(1);
      work();
    } catch (const sinter::Error& error) {
      outcome = error.what();
    } catch (...) {
      outcome = "it throws something other than an Error";
    }
    _exit(write(ends[1], outcome.data(), outcome.size()) < 0 ? 1 : 0);
  }
  close(ends[1]);
  std::string outcome;
  char piece[4096];
  for (ssize_t count = 0; (count = read(ends[0], &piece[0], sizeof piece)) > 0;)
    outcome.append(&piece[0], static_cast<std::size_t>(count));
  close(ends[0]);
  int status = -1;
  waitpid(child, &status, 0);
  return status == 0 ? outcome : "it dies with the status " + std::to_string(status);
}

inline std::string repeated(const std::string& piece, std::size_t times) {
  std::string whole;
  whole.reserve(piece.size() * times);
  for (std::size_t i = 0; i < times; ++i) whole += piece;
  return whole;
}

}  // namespace support
