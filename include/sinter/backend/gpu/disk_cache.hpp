#pragma once

// Compiled kernels on disk. A cache that cannot be used is no error: the kernels are compiled again.

#include <sys/stat.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <optional>
#include <sstream>

#include <sinter/backend/gpu/code.hpp>

namespace sinter::gpu {

/// Empty if the environment names no place for it.
SINTER_COLD inline std::filesystem::path default_cache_folder() {
  constexpr const char* places[][2] = {{"SINTER_CACHE_DIR", "kernels"},
                                       {"XDG_CACHE_HOME", "sinter/kernels"},
                                       {"HOME", ".cache/sinter/kernels"}};
  for (const auto& [variable, below] : places)
    if (const char* root = std::getenv(variable); root != nullptr && *root != '\0')
      return std::filesystem::path(root) / below;
  return {};
}

/// An entry holds a checksum, its whole key, and the binary.
class DiskCache {
 public:
  /// The binaries are run, so a folder that anyone else can write to is left alone.
  SINTER_COLD explicit DiskCache(const std::filesystem::path& folder) {
    if (folder.empty()) return;
    std::error_code ignored;
    std::filesystem::path whole = std::filesystem::absolute(folder, ignored);
    if (!whole.has_filename()) whole = whole.parent_path();
    std::filesystem::create_directories(whole.parent_path(), ignored);
    ::mkdir(whole.c_str(), S_IRWXU);
    struct stat status{};
    if (::stat(whole.c_str(), &status) == 0 && S_ISDIR(status.st_mode) && status.st_uid == ::geteuid() &&
        (status.st_mode & (S_IWGRP | S_IWOTH)) == 0)
      folder_ = whole;
  }

  bool enabled() const { return !folder_.empty(); }

  SINTER_COLD std::optional<std::string> find(const std::string& key) const {
    if (!enabled()) return {};
    std::ostringstream contents;
    contents << std::ifstream(path_of(key), std::ios::binary).rdbuf();
    const std::string entry = std::move(contents).str();
    const std::size_t start = entry_for(key, "").size();
    if (entry.size() <= start || entry != entry_for(key, entry.substr(start))) return {};
    std::error_code ignored;
    std::filesystem::last_write_time(path_of(key), Clock::now(), ignored);
    return entry.substr(start);
  }

  /// Other processes see the whole entry or none.
  SINTER_COLD void store(const std::string& key, const std::string& binary) const {
    if (!enabled() || binary.empty()) return;
    drop_unused();
    std::string temporary = path_of(key).string() + ".XXXXXX";
    const int descriptor = ::mkstemp(temporary.data());
    if (descriptor < 0) return;
    ::close(descriptor);
    std::ofstream file(temporary, std::ios::binary);
    file << entry_for(key, binary);
    file.close();
    std::error_code error;
    if (file) std::filesystem::rename(temporary, path_of(key), error);
    if (!file || error) std::filesystem::remove(temporary, error);
  }

 private:
  using Clock = std::filesystem::file_time_type::clock;
  static constexpr const char* extension = ".sinter-kernels";

  /// Always 16 digits.
  SINTER_COLD static std::string digest(const std::string& bytes) {
    Hash hash = bytes.size();
    for (const char byte : bytes) hash = mix(hash, static_cast<unsigned char>(byte));
    std::string digits;
    for (; digits.size() < 16; hash >>= 4U) digits += "0123456789abcdef"[hash & 15U];
    return digits;
  }

  SINTER_COLD static std::string entry_for(const std::string& key, const std::string& binary) {
    return fill("$0 $1\n$2\n", {digest(binary), key.size(), key}) + binary;
  }

  std::filesystem::path path_of(const std::string& key) const { return folder_ / (digest(key) + extension); }

  SINTER_COLD void drop_unused() const {
    const auto expiry = Clock::now() - std::chrono::days(30);
    std::error_code error;
    for (std::filesystem::directory_iterator file(folder_, error), end; !error && file != end;
         file.increment(error)) {
      std::error_code gone;
      if (file->path().extension() == extension && file->last_write_time(gone) < expiry && !gone)
        std::filesystem::remove(file->path(), gone);
    }
  }

  std::filesystem::path folder_;
};

}  // namespace sinter::gpu
