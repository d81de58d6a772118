#include "host/files.hpp"

#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <fstream>
#include <system_error>

#include "host/text.hpp"

namespace sinter::tool {

namespace fs = std::filesystem;

namespace {

[[noreturn]] void fail(const char* action, const Path& path,
                       std::error_code cause = {errno, std::generic_category()}) {
  throw Error(std::string("cannot ") + action + " " + quote(path.string()) + ": " + cause.message());
}

/// Holds back the signals that end a program, until this goes out of scope.
class Uninterrupted {
 public:
  Uninterrupted() {
    sigset_t ending;
    sigemptyset(&ending);
    for (const int signal : {SIGINT, SIGTERM, SIGHUP}) sigaddset(&ending, signal);
    sigprocmask(SIG_BLOCK, &ending, &before_);
  }
  Uninterrupted(const Uninterrupted&) = delete;
  Uninterrupted& operator=(const Uninterrupted&) = delete;
  ~Uninterrupted() { sigprocmask(SIG_SETMASK, &before_, nullptr); }

 private:
  sigset_t before_{};
};

void write_staged(const Path& folder, const std::vector<FileContent>& files) {
  const ScratchFolder stage(folder);
  for (const FileContent& file : files) {
    const Path target = folder / file.name;
    if (fs::is_directory(target)) fail("write", target, std::make_error_code(std::errc::is_a_directory));
    std::ofstream stream(stage.path() / file.name, std::ios::binary);
    stream.write(file.bytes.data(), static_cast<std::streamsize>(file.bytes.size()));
    stream.close();
    if (!stream) fail("write", target);
  }
  for (const FileContent& file : files) fs::rename(stage.path() / file.name, folder / file.name);
}

}  // namespace

std::string read_file(const Path& path, std::uint64_t offset, std::optional<std::uint64_t> length) {
  std::error_code error;
  const std::uint64_t size = fs::file_size(path, error);
  if (error) fail("read", path, error);
  require(offset <= size && length.value_or(0) <= size - offset,
          quote(path.string()) + " is cut short: it has " + counted(size, "byte") + ", and the model wants " +
              std::to_string(length.value_or(0)) + " from offset " + std::to_string(offset));
  std::string bytes(length.value_or(size - offset), '\0');
  std::ifstream stream(path, std::ios::binary);
  stream.seekg(static_cast<std::streamoff>(offset));
  if (!stream.read(bytes.data(), static_cast<std::streamsize>(bytes.size()))) fail("read", path);
  return bytes;
}

void write_files(const Path& folder, const std::vector<FileContent>& files,
                 const std::vector<Path>& obsolete) {
  const Uninterrupted until_done;
  std::error_code error;
  std::vector<Path> created;
  for (Path at = fs::absolute(folder); at.has_relative_path() && !fs::exists(fs::symlink_status(at, error));
       at = at.parent_path())
    created.push_back(at);
  try {
    fs::create_directories(folder, error);
    if (error) fail("create the folder", folder, error);
    write_staged(folder, files);
  } catch (...) {
    for (const Path& path : created) fs::remove(path, error);
    throw;
  }
  for (const Path& name : obsolete)
    if (!fs::remove(folder / name, error) && error) fail("remove", folder / name, error);
}

ScratchFolder::ScratchFolder(const Path& parent) {
  std::string pattern = (parent / ".sinter-XXXXXX").string();
  if (mkdtemp(pattern.data()) == nullptr) fail("write in", parent);
  path_ = pattern;
}

ScratchFolder::~ScratchFolder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

}  // namespace sinter::tool
