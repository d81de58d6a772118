#pragma once

// Reads safetensors: a little-endian 64-bit length, a JSON header of that length, and then the tensors'
// bytes, with no gaps or overlaps. Needs nlohmann/json.

#include <bit>
#include <cerrno>
#include <cstddef>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include <sinter/io/arena.hpp>
#include <sinter/io/foreign_file.hpp>
#include <sinter/io/safetensors_header.hpp>
#include <sinter/io/weights.hpp>

namespace sinter {

static_assert(std::endian::native == std::endian::little,
              "sinter: safetensors needs a little-endian machine");

namespace detail {

inline constexpr std::size_t length_bytes = sizeof(std::uint64_t);

SINTER_COLD inline std::string_view as_text(std::span<const std::byte> bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

/// The header's length, from the first bytes of a file of `size` bytes. Throws if they are not safetensors'.
SINTER_COLD inline std::size_t header_length(std::string_view start, std::size_t size,
                                             std::string_view source) {
  const auto refuse = [&](std::string_view reason, std::string_view more = {}) {
    return Error(std::string("sinter: ").append(source).append(reason).append(more));
  };
  if (size == 0) throw refuse(" is empty");
  std::uint64_t length = 0;
  std::memcpy(&length, start.data(), start.size() < length_bytes ? start.size() : length_bytes);
  const std::size_t opening = start.find_first_not_of(" \t\r\n", length_bytes);
  const bool braced = opening != std::string_view::npos && start[opening] == '{';
  if (length > max_header_bytes || (opening != std::string_view::npos && !braced)) {
    if (braced && length <= size) throw refuse(" has a header over the format's limit of 100 MB");
    const char* what = foreign_file(start);
    if (what == nullptr)
      throw refuse(" is not a safetensors file: it does not open with a length and a JSON object");
    throw refuse(" is not a safetensors file: it looks like ", what);
  }
  if (size < length_bytes + length)
    throw refuse(" is cut short: it ends inside its header, at byte ", std::to_string(size));
  if (!braced && start.size() >= length_bytes + length)
    throw refuse(" is not a safetensors file: its header is blank");
  return static_cast<std::size_t>(length);
}

/// Checks a header's entries against the bytes that follow it.
class TensorTable {
 public:
  /// `arena` is the owner, if that is one.
  TensorTable(std::span<const std::byte> data, std::shared_ptr<const void> owner, const Arena* arena,
              Problems& problems)
      : data_(data), owner_(std::move(owner)), arena_(arena), problems_(&problems) {}

  SINTER_COLD Weights read(const std::vector<HeaderEntry>& entries) {
    Weights weights;
    std::map<std::string_view, int> seen;
    for (const HeaderEntry& entry : entries) {
      const int times = ++seen[entry.name];
      if (times == 2) report(entry, " appears more than once");
      Weights::Array array{{}, {}, {}, owner_};
      const bool typed = read_dtype(entry, array.stored);
      const bool shaped = read_shape(entry, array.shape);
      if (!claim_range(entry) || !typed || !shaped || !sizes_agree(entry, array)) continue;
      const auto begin = static_cast<std::size_t>(entry.offsets.value[0]);
      const auto end = static_cast<std::size_t>(entry.offsets.value[1]);
      if (times > 1 || end > data_.size()) continue;
      array.bytes = data_.subspan(begin, end - begin);
      if (arena_ != nullptr && data_.size() >= worth_releasing && array.bytes.size() > Arena::largest_page)
        array.owner = own_apart(array.bytes);
      weights.add(entry.name, std::move(array));
    }
    if (ranges_.size() == entries.size()) check_coverage();
    return weights;
  }

 private:
  static constexpr std::size_t worth_releasing = std::size_t{4} << 20U;

  /// An owner that gives a large tensor's pages back when the tensor is dropped, though others live on.
  SINTER_COLD std::shared_ptr<const void> own_apart(std::span<const std::byte> bytes) const {
    const std::span part(arena_->at(bytes.data() - arena_->at(0)), bytes.size());
    return {part.data(), [part, all = owner_](const void* /*start*/) {
              if (all.use_count() > 1) Arena::release(part);
            }};
  }

  SINTER_COLD bool report(const HeaderEntry& entry, std::string_view problem, std::string_view more = {}) {
    problems_->add(quote(entry.name).append(problem).append(more));
    return false;
  }

  SINTER_COLD bool read_dtype(const HeaderEntry& entry, Stored& stored) {
    if (!entry.dtype.usable()) return report(entry, " needs one \"dtype\", a string");
    for (std::size_t i = 0; i < std::size(stored_types); ++i) {
      stored = static_cast<Stored>(i);
      if (entry.dtype.value == name_of(stored)) return true;
    }
    return report(entry, " has the unknown dtype ", quote(entry.dtype.value));
  }

  SINTER_COLD bool read_shape(const HeaderEntry& entry, Shape& shape) {
    if (!entry.shape.usable())
      return report(entry, " needs one \"shape\", a list of integers from 0 to 2^63 - 1");
    if (entry.shape.value.size() > max_rank)
      return report(entry, " has over 8 axes, which is Sinter's limit");
    for (const Extent extent : entry.shape.value) shape.push(extent);
    return true;
  }

  SINTER_COLD bool claim_range(const HeaderEntry& entry) {
    const std::vector<Extent>& offsets = entry.offsets.value;
    if (!entry.offsets.usable() || offsets.size() != 2 || offsets[0] > offsets[1])
      return report(entry, " needs one \"data_offsets\", [begin, end] with 0 <= begin <= end < 2^63");
    ranges_.emplace(std::pair(offsets[0], offsets[1]), &entry);
    return true;
  }

  SINTER_COLD bool sizes_agree(const HeaderEntry& entry, const Weights::Array& array) {
    const Extent needed = stored_bytes(array.shape, array.stored);
    const Extent given = entry.offsets.value[1] - entry.offsets.value[0];
    if (needed == given) return true;
    std::string problem = " is ";
    problem.append(name_of(array.stored)).append(to_string(array.shape));
    if (needed < 0) return report(entry, problem, ", whose size overflows or is not whole bytes");
    problem.append(", which takes ").append(std::to_string(needed)).append(" bytes, but its offsets span ");
    return report(entry, problem, std::to_string(given));
  }

  SINTER_COLD void check_coverage() {
    const auto report_gap = [&](Extent from, Extent to) {
      std::string problem = "no tensor owns bytes ";
      problems_->add(problem.append(std::to_string(from))
                         .append(" to ")
                         .append(std::to_string(to))
                         .append(" of the data"));
    };
    const Extent size = std::ssize(data_);
    Extent covered = 0;
    const HeaderEntry* last = nullptr;
    for (const auto& [range, entry] : ranges_) {
      if (range.first > covered) report_gap(covered, range.first);
      if (last != nullptr && range.first < covered) report(*entry, " overlaps ", quote(last->name));
      if (range.second > covered) last = entry;
      covered = larger(covered, range.second);
    }
    if (covered < size) report_gap(covered, size);
    if (covered <= size) return;
    std::string problem = "it is cut short: the header describes ";
    problem.append(std::to_string(covered)).append(" bytes of data, but there are ");
    problems_->add(problem.append(std::to_string(size)));
  }

  std::span<const std::byte> data_;
  std::shared_ptr<const void> owner_;
  const Arena* arena_;
  Problems* problems_;
  std::multimap<std::pair<Extent, Extent>, const HeaderEntry*> ranges_;
};

SINTER_COLD inline Weights read_safetensors(std::span<const std::byte> bytes,
                                            std::shared_ptr<const void> owner, std::string_view source,
                                            const Arena* arena = nullptr) {
  const std::size_t length = header_length(as_text(bytes), bytes.size(), source);
  const std::string headline = std::string(source).append(" is not valid safetensors");
  Problems problems;
  std::vector<HeaderEntry> entries;
  if (!HeaderReader::read(as_text(bytes.subspan(length_bytes, length)), entries, problems))
    problems.throw_if_any(headline);
  Weights weights =
      TensorTable(bytes.subspan(length_bytes + length), std::move(owner), arena, problems).read(entries);
  problems.throw_if_any(headline);
  return weights;
}

}  // namespace detail

/// Borrows `bytes`, which need no alignment. Throws one error that lists everything wrong with them.
SINTER_COLD inline Weights safetensors(std::span<const std::byte> bytes) {
  return detail::read_safetensors(bytes, nullptr, "the buffer");
}

/// Takes the bytes over, so that the result cannot outlive them.
SINTER_COLD inline Weights safetensors(std::vector<std::byte>&& bytes) {
  const auto owner = std::make_shared<std::vector<std::byte>>(std::move(bytes));
  return detail::read_safetensors(*owner, owner, "the buffer");
}

/// Reads the whole file into memory.
SINTER_COLD inline Weights safetensors(const std::filesystem::path& path) {
  const std::string source = detail::quote(path.string());
  const auto unreadable = [&](std::string_view reason) {
    return Error(std::string("sinter: cannot read ").append(source).append(": ").append(reason));
  };
  std::error_code error;
  const auto size = static_cast<std::size_t>(std::filesystem::file_size(path, error));
  if (error) throw unreadable(error.message());
  std::ifstream file(path, std::ios::binary);
  if (!file) throw unreadable(std::generic_category().message(errno));
  const auto read_from_start = [&](char* into, std::size_t count) {
    if (!file.seekg(0).read(into, static_cast<std::streamsize>(count))) throw unreadable("it ended early");
    return std::span(into, count);
  };

  // A foreign file is refused before memory is found for all of it.
  char start[256];
  const std::span<char> opening =
      read_from_start(std::data(start), size < sizeof start ? size : sizeof start);
  detail::header_length({opening.data(), opening.size()}, size, source);

  const auto contents = std::make_shared<Arena>(static_cast<Extent>(size));
  const auto bytes = std::as_bytes(read_from_start(reinterpret_cast<char*>(contents->at(0)), size));
  return detail::read_safetensors(bytes, contents, source, contents.get());
}

}  // namespace sinter
