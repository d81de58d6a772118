#include "run/compiler.hpp"

#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <iomanip>
#include <iostream>
#include <map>
#include <sstream>

#include <sinter/core/hash.hpp>

#include "configuration.hpp"
#include "host/process.hpp"
#include "host/text.hpp"

namespace sinter::tool {

namespace fs = std::filesystem;

namespace {

// Each expression in a translation unit slows the later ones, and each unit pays for the library's headers.
constexpr std::size_t most_models_in_unit = 64;
constexpr std::size_t most_calls_in_unit = 500;
constexpr std::size_t units_worth_precompiling = 4;
constexpr std::chrono::days cache_lifetime{30};

std::string digest(std::string_view text) {
  Hash halves[] = {1, 2};
  for (const char byte : text)
    for (Hash& half : halves) half = mix(half, static_cast<unsigned char>(byte));
  std::ostringstream digits;
  for (const Hash half : halves) digits << std::hex << std::setfill('0') << std::setw(16) << half;
  return digits.str();
}

/// Beside an installed tool, or else in the source tree that it was built from.
Path library_folder() {
  std::error_code error;
  const Path installed =
      fs::read_symlink("/proc/self/exe", error).parent_path() / configuration::include_from_bin;
  for (const Path& folder : {installed, Path(configuration::source_include)})
    if (fs::exists(folder / "sinter/sinter.hpp", error)) return fs::canonical(folder);
  throw Error("cannot find the library's headers in " + quote(installed.lexically_normal().string()) +
              " or " + quote(configuration::source_include));
}

std::string contents_of(const Path& folder) {
  std::vector<Path> files{fs::recursive_directory_iterator(folder), fs::recursive_directory_iterator()};
  std::ranges::sort(files);
  std::string contents;
  for (const Path& file : files)
    if (file.extension() == ".hpp") contents += read_file(file);
  return contents;
}

Path cache_root() {
  if (!environment("SINTER_CACHE_DIR").empty()) return environment("SINTER_CACHE_DIR");
  if (!environment("XDG_CACHE_HOME").empty()) return Path(environment("XDG_CACHE_HOME")) / "sinter";
  return environment("HOME").empty() ? Path() : Path(environment("HOME")) / ".cache/sinter";
}

std::vector<std::string> with(std::vector<std::string> command, const std::vector<std::string>& more) {
  command.insert(command.end(), more.begin(), more.end());
  return command;
}

/// The log's first errors, or else its first lines.
std::string first_errors(const Path& log) {
  constexpr std::size_t most_lines = 4;
  constexpr std::size_t longest_line = 400;
  const std::vector<std::string> lines = split_text(read_file(log), "\n");
  const auto is_error = [](const std::string& line) { return line.find("error") != std::string::npos; };
  const bool has_errors = std::ranges::any_of(lines, is_error);
  std::vector<std::string> shown;
  for (const std::string& line : lines)
    if (shown.size() < most_lines && (is_error(line) || !has_errors))
      shown.push_back("\n  " + printable(line.substr(0, longest_line)));
  return join(shown, "");
}

Finished run_with_progress(const std::vector<std::string>& command, const Path& log,
                           const std::string& what) {
  const bool is_terminal = isatty(STDERR_FILENO) != 0;
  std::cerr << what << " ..." << (is_terminal ? "" : "\n");
  const Finished finished = run_program(command, log, [&](int seconds) {
    if (is_terminal) std::cerr << '\r' << what << " ... " << seconds << " s";
    if (!is_terminal && seconds % 15 == 0) std::cerr << what << " ... " << seconds << " s\n";
  });
  std::cerr << (is_terminal ? "\r" : "") << what << (finished.status == 0 ? " took " : " failed after ")
            << std::fixed << std::setprecision(1) << finished.seconds << " s and " << finished.peak_megabytes
            << " MB\n";
  return finished;
}

}  // namespace

Compiler::Compiler(const Target& target)
    : command_(split_text(environment("CXX"), " \t")), libraries_(target.libraries()) {
  if (command_.empty()) command_ = {"c++"};
  if (fs::exists(environment("CXX"))) command_ = {environment("CXX")};  // A path may hold spaces.
  const Path library = library_folder();
  command_ = with(command_, {"-std=c++20", "-O2", "-march=native", "-fPIC", "-fvisibility=hidden"});
  command_ = with(command_, split_text(environment("CXXFLAGS"), " \t"));
  command_.push_back("-I" + library.string());
  for (const std::string& folder : split_text(configuration::dependency_includes, ";"))
    command_.push_back("-I" + folder);

  // The predefined macros tell the compiler's version, what "native" means here, and the version of xsimd.
  const Path log = scratch_.path() / "macros.txt";
  const std::string probe =
      "#include <version>\n#if __has_include(<xsimd/xsimd.hpp>)\n#include "
      "<xsimd/config/xsimd_config.hpp>\n#endif\n";
  write_files(scratch_.path(), {{"probe.cpp", probe}});
  try {
    if (run_program(with(command_, {"-dM", "-E", scratch_.path() / "probe.cpp"}), log).status != 0)
      throw Error(quote(join(command_, " ")) + " does not work:" + first_errors(log));
  } catch (const Error& error) {
    throw Error(std::string(error.what()) + "\nSet CXX to a C++20 compiler: GCC 12, Clang 19 or later.");
  }
  require(
      read_file(log).find("XSIMD_VERSION_MAJOR") != std::string::npos,
      "the compiler cannot find xsimd. Install it (on Debian or Ubuntu: sudo apt-get install libxsimd-dev), "
      "or name its folder with -I in CXXFLAGS");
  if (const std::string needs = target.probe(); !needs.empty()) {
    const Path device_log = scratch_.path() / "device.txt";
    write_files(scratch_.path(), {{"device.cpp", needs}});
    if (run_program(with(command_, {"-E", scratch_.path() / "device.cpp"}), device_log).status != 0)
      throw Error("cannot compile for the device:" + first_errors(device_log));
  }
  std::vector<std::string> macros = split_text(read_file(log), "\n");
  std::ranges::sort(macros);
  const std::string target_text = target.header();
  const std::vector<FileContent> harness{{"interface.hpp", configuration::interface_text},
                                         {"harness.hpp", configuration::harness_text},
                                         {"device_interface.hpp", configuration::device_interface_text},
                                         {"device_harness.hpp", configuration::device_harness_text},
                                         {"target.hpp", target_text}};
  std::string key = join(command_) + join(macros) + contents_of(library / "sinter");
  for (const FileContent& file : harness) key += file.bytes;
  open_cache(digest(key));
  write_files(cache_, harness);
  command_ = with(command_, {"-I" + cache_.string()});
}

/// The cache has a folder for each combination of compiler, flags and library.
void Compiler::open_cache(const std::string& key) {
  const Path root = cache_root();
  std::error_code error;
  if (!root.empty()) cache_ = fs::absolute(root) / ("build-" + key);
  fs::create_directories(cache_, error);
  if (access(cache_.c_str(), W_OK) != 0) {
    std::cerr << "sinter: nothing will be cached; set SINTER_CACHE_DIR to a folder that can be written\n";
    cache_ = scratch_.path() / "cache";
    return;
  }
  const auto expiry = fs::file_time_type::clock::now() - cache_lifetime;
  for (const fs::directory_entry& entry : fs::directory_iterator(root, error)) {
    const bool is_ours = entry.path().filename().string().starts_with("build-") &&
                         fs::exists(entry.path() / "harness.hpp", error);
    if (is_ours && entry.path().filename() != cache_.filename() && entry.last_write_time(error) < expiry &&
        !error)
      fs::remove_all(entry, error);
  }
}

void Compiler::precompile_harness() {
  const Path header = scratch_.path() / "prefix.hpp";
  write_files(scratch_.path(), {{header.filename(), "#include \"target.hpp\"\n"}});
  const Finished finished =
      run_with_progress(with(command_, {"-x", "c++-header", header, "-o", header.string() + ".gch"}),
                        scratch_.path() / "prefix.log", "precompiling the library");
  if (finished.status == 0) command_ = with(command_, {"-include", header});
}

std::vector<Compiled> Compiler::compile(std::span<const Generated* const> models) {
  std::vector<std::string> keys;
  std::map<std::string, Compiled> distinct;
  std::vector<Unit> units;
  std::size_t calls = 0;
  for (const Generated* model : models) {
    const std::string& key = keys.emplace_back("model_" + digest(model->definitions));
    const auto [entry, is_new] =
        distinct.try_emplace(key, Compiled{cache_ / (key + ".hpp"), cache_ / (key + ".so"), key, ""});
    if (!is_new || fs::exists(entry->second.library)) continue;
    write_files(cache_,
                {{key + ".hpp", header_text(*model, key, {}) + "SINTER_EXPORT_MODEL(" + key + ")\n"}});
    calls += model->calls;
    if (units.empty() || units.back().size() == most_models_in_unit || calls > most_calls_in_unit) {
      units.emplace_back();
      calls = model->calls;
    }
    units.back().push_back(&entry->second);
  }
  if (units.size() >= units_worth_precompiling) precompile_harness();
  for (std::size_t i = 0; i < units.size(); ++i)
    compile_unit(units[i], units.size() == 1
                               ? ""
                               : "[" + std::to_string(i + 1) + "/" + std::to_string(units.size()) + "] ");
  std::vector<Compiled> compiled;
  compiled.reserve(keys.size());
  for (const std::string& key : keys) compiled.push_back(distinct.at(key));
  return compiled;
}

Compiled Compiler::compile_source(const std::string& symbol, const std::string& source) {
  const std::string key = symbol + "_" + digest(source);
  Compiled compiled{cache_ / (key + ".hpp"), cache_ / (key + ".so"), symbol, ""};
  if (fs::exists(compiled.library)) return compiled;
  write_files(cache_, {{key + ".hpp", source}});
  compile_unit({&compiled}, "");
  return compiled;
}

void Compiler::compile_unit(const Unit& unit, const std::string& progress) {
  std::string source = "#include \"target.hpp\"\n";
  for (const Compiled* model : unit) source += "#include \"" + model->header.filename().string() + "\"\n";
  const ScratchFolder work(cache_);
  write_files(work.path(), {{"unit.cpp", source}});
  const Path library = work.path() / "unit.so";
  const Path log = work.path() / "unit.log";
  const Finished finished = run_with_progress(
      with(with(command_, {"-shared", work.path() / "unit.cpp", "-o", library}), libraries_), log,
      progress + "compiling " + counted(unit.size(), "model"));
  if (finished.status == 0) {
    for (const Compiled* model : unit) {
      const Path staged = work.path() / model->library.filename();
      std::error_code cannot_link;
      fs::create_hard_link(library, staged, cannot_link);
      if (cannot_link) fs::copy_file(library, staged);
      fs::rename(staged, model->library);
    }
  } else if (unit.size() > 1) {  // Halving finds the models that are at fault.
    const auto middle = unit.begin() + (std::ssize(unit) / 2);
    compile_unit({unit.begin(), middle}, progress);
    compile_unit({middle, unit.end()}, progress);
  } else {
    const Path kept = Path(unit[0]->header).replace_extension(".log");
    fs::rename(log, kept);
    unit[0]->error = "the compiler failed with status " + std::to_string(finished.status) + " on " +
                     printable(unit[0]->header.string()) + first_errors(kept) +
                     "\n  all of its output: " + printable(kept.string());
  }
}

}  // namespace sinter::tool
