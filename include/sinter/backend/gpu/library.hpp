#pragma once

// The functions that one context has compiled. Equal sources are compiled once.

#include <atomic>
#include <map>
#include <memory>
#include <mutex>

#include <sinter/backend/gpu/dialect.hpp>
#include <sinter/backend/gpu/disk_cache.hpp>

namespace sinter::gpu {

using Handle = std::shared_ptr<void>;

/// A driver's part in compiling. Each function throws `Error` if it fails.
class Compiler {
 public:
  Compiler() = default;
  Compiler(const Compiler&) = delete;
  Compiler& operator=(const Compiler&) = delete;
  virtual ~Compiler() = default;

  /// All that a binary depends on, besides its source.
  virtual std::string identity() const = 0;
  virtual std::string dialect() const = 0;
  /// Returns a module, and gives its binary if that is wanted.
  virtual Handle compile(const std::string& source, std::string* binary) const = 0;
  virtual Handle load(const std::string& binary) const = 0;
  /// The result keeps the module alive.
  virtual Handle function(const Handle& module, const std::string& name) const = 0;
};

struct CompileCounts {
  int compiled = 0;  ///< Functions.
  int from_disk = 0;
};

/// Any thread may call any member.
class Library {
 public:
  struct Entry {
    std::string name, source;
    std::atomic<void*> functions[Variant::count]{};
  };

  Library(std::unique_ptr<Compiler> compiler, const std::filesystem::path& cache)
      : compiler_(std::move(compiler)), disk_(cache) {}

  /// Has the step compiled by the next `build`, unless it has been already.
  SINTER_COLD Entry* add(const Step& step) {
    const std::scoped_lock lock(mutex_);
    Entry& entry = entries_[step.source];
    if (entry.source.empty()) {
      entry.name = step.name;
      entry.source = step.source;
    }
    if (entry.functions[0] == nullptr && std::ranges::find(pending_, &entry) == pending_.end())
      pending_.push_back(&entry);
    return &entry;
  }

  SINTER_COLD void build() {
    const std::scoped_lock lock(mutex_);
    compile(std::exchange(pending_, {}), {});
  }

  /// Compiles a variant when it is first needed.
  void* function(Entry& entry, Variant variant) {
    std::atomic<void*>& slot = entry.functions[variant.index()];
    if (slot == nullptr) {
      const std::scoped_lock lock(mutex_);
      compile({&entry}, variant);
    }
    return slot;
  }

  CompileCounts counts() {
    const std::scoped_lock lock(mutex_);
    return counts_;
  }

 private:
  SINTER_COLD void compile(std::vector<Entry*> entries, Variant variant) {
    std::erase_if(entries, [&](const Entry* entry) { return entry->functions[variant.index()] != nullptr; });
    if (entries.empty()) return;
    std::string source = compiler_->dialect() + prelude(variant);
    for (std::size_t i = 0; i < entries.size(); ++i) source += "\n" + fill(entries[i]->source, {i});
    const auto adopt = [&](const Handle& module) {
      for (std::size_t i = 0; i < entries.size(); ++i)
        entries[i]->functions[variant.index()] =
            functions_.emplace_back(compiler_->function(module, fill("$0_$1", {entries[i]->name, i}))).get();
    };

    const std::string key = compiler_->identity() + "\n" + source;
    if (const std::optional<std::string> stored = disk_.find(key)) {
      try {
        adopt(compiler_->load(*stored));
        counts_.from_disk += static_cast<int>(entries.size());
        return;
      } catch (const Error&) {  // NOLINT(bugprone-empty-catch): a binary that the driver refuses is replaced.
      }
    }
    std::string binary;
    adopt(compiler_->compile(source, disk_.enabled() ? &binary : nullptr));
    counts_.compiled += static_cast<int>(entries.size());
    disk_.store(key, binary);
  }

  std::unique_ptr<Compiler> compiler_;
  DiskCache disk_;
  std::mutex mutex_;
  std::map<std::string, Entry> entries_;
  std::vector<Entry*> pending_;
  std::vector<Handle> functions_;
  CompileCounts counts_;
};

/// A fused kernel, ready to launch. Threads may share it.
class Prepared {
 public:
  Prepared() = default;

  SINTER_COLD Prepared(Program emitted, std::shared_ptr<Library> library)
      : program_(std::move(emitted)), library_(std::move(library)) {
    for (const Step& step : program_.steps) entries_.push_back(library_->add(step));
  }

  const Program& program() const { return program_; }

  /// Only the threads of one work-group can wait for each other. A launch stays short for a display's sake.
  Extent most_steps(Parameters values) const {
    Extent groups = 0;
    for (std::size_t i = 0; i < program_.own_steps(); ++i) groups += program_.steps[i].grid(values).groups;
    return program_.loops && groups == 1 ? 4096 : 1;
  }

  /// Calls `launch(step, function, grid)` for those of steps [first, end) that have work to do. `aligned`
  /// says whether an address is a multiple of 16.
  template <class Launch>
  void for_each_launch(const DeviceCall& call, std::size_t first, std::size_t end,
                       bool (*aligned)(DeviceAddress), const Launch& launch) const {
    for (std::size_t i = first; i < end; ++i) {
      const Step& step = program_.steps[i];
      const Grid grid = step.grid(call.parameters);
      if (grid.groups == 0) continue;
      Variant variant{false, program_.needs_wide_indices(call.parameters)};
      for (const Argument& argument : step.arguments)
        variant.misaligned = variant.misaligned || (argument.in_vectors && !aligned(argument.address(call)));
      launch(step, library_->function(*entries_[i], variant), grid);
    }
  }

 private:
  Program program_;
  std::shared_ptr<Library> library_;
  std::vector<Library::Entry*> entries_;
};

/// What both GPU policies can be told.
struct Options {
  int index = -1;      ///< Of the device, among those that `name` allows. The default is the first.
  std::string name{};  ///< A part of the device's name.
  /// The folder for compiled kernels. An empty path turns that cache off.
  std::optional<std::filesystem::path> cache{};
  std::optional<Limits> limits{};  ///< In place of those that the device reports.

  /// Throws if no device fits.
  SINTER_COLD std::size_t choose(const char* api, const std::vector<std::string>& names) const {
    std::string all;
    int skip = std::max(index, 0);
    for (std::size_t i = 0; i < names.size(); ++i) {
      if (names[i].find(name) != std::string::npos && skip-- == 0) return i;
      all += fill(i == 0 ? "$0: $1" : ", $0: $1", {i, names[i]});
    }
    if (names.empty()) throw Error(fill("sinter: $0 has a driver but no device", {api}));
    throw Error(fill("sinter: $0 has no device$1$2; its devices are $3",
                     {api, index < 0 ? "" : fill(" number $0", {index}),
                      name.empty() ? "" : fill(" with '$0' in its name", {name}), all}));
  }
};

/// One object for each key, for as long as anything holds it. One that `lasts` is never destroyed, since
/// drivers may unload before static destructors run.
template <class T, class Key, class Make>
SINTER_COLD std::shared_ptr<T> shared_for(const Key& key, bool lasts, const Make& make) {
  struct Registry {
    std::mutex mutex;
    std::map<Key, std::weak_ptr<T>> all;
    std::vector<std::shared_ptr<T>> lasting;
  };
  static auto* const registry = new Registry;
  const std::scoped_lock lock(registry->mutex);
  std::erase_if(registry->all, [](const auto& entry) { return entry.second.expired(); });
  std::shared_ptr<T> found = registry->all[key].lock();
  if (found) return found;
  registry->all[key] = found = make();
  if (lasts) registry->lasting.push_back(found);
  return found;
}

}  // namespace sinter::gpu
