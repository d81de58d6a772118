#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace sinter::tool {

using Path = std::filesystem::path;

/// A whole file, or `length` bytes of it from `offset`.
std::string read_file(const Path& path, std::uint64_t offset = 0, std::optional<std::uint64_t> length = {});

struct FileContent {
  Path name;
  std::string_view bytes;
};

/// Writes all the files into a folder, which it creates if need be, or leaves everything as it was. Once
/// they are written, it removes the `obsolete` ones.
void write_files(const Path& folder, const std::vector<FileContent>& files,
                 const std::vector<Path>& obsolete = {});

/// A new folder inside `parent`, removed with its contents when this goes out of scope.
class ScratchFolder {
 public:
  explicit ScratchFolder(const Path& parent = std::filesystem::temp_directory_path());
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ScratchFolder(ScratchFolder&&) = delete;
  ScratchFolder& operator=(ScratchFolder&&) = delete;
  ~ScratchFolder();

  const Path& path() const { return path_; }

 private:
  Path path_;
};

}  // namespace sinter::tool
