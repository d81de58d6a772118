#pragma once

// Small copies, made by a kernel that reaches pinned host memory directly. One launch takes several, and lies
// in the run's graph, where each copy of the driver's would wait its turn at a copy engine.

#include <sinter/backend/cuda/device.hpp>

namespace sinter::cuda {

class Transfers {
 public:
  static constexpr Extent most_bytes = Extent{64} << 10;
  static constexpr int threads = 256;

  SINTER_COLD static gpu::Step step() {
    std::string parameters;
    std::string search;
    for (std::size_t i = 0; i < capacity; ++i) {
      parameters += gpu::fill("$0u8* to$1, const u8* from$1, i64 bytes$1", {i == 0 ? "" : ", ", i});
      search += gpu::fill(
          "  if (at >= 0) to = to$0 + at, from = from$0 + at, left = bytes$0 - at;\n"
          "  at -= (bytes$0 + $1 - 1) / $1 * $1;\n",
          {i, group_bytes});
    }
    return {"transfer",
            gpu::fill(R"(KERNEL($0) transfer_$1($2) {
  i64 at = ((i64)GROUP * $0 + THREAD) * 16, left = 0;
  u8* to = 0;
  const u8* from = 0;
$3  if (left >= 16 && ((u64)to | (u64)from) % 16 == 0) {
    *(float4*)to = *(const float4*)from;
  } else {
    u8 held[16];
    EACH(i, 16) held[i] = i < left ? from[i] : 0;
    EACH(i, 16) if (i < left) to[i] = held[i];
  }
}
)",
                      {threads, "$0", parameters, search}),
            threads,
            {},
            {}};
  }

  /// False if there is no room, or if the copy has to come after one of the others.
  bool add(Pointer to, Pointer from, Extent bytes) {
    const Copy added{to, from, static_cast<Pointer>(bytes)};
    for (const Copy& each : std::span(copies_.data(), count_)) {
      const auto meet = [&](Pointer theirs, Pointer ours) {
        return theirs < ours + added.bytes && ours < theirs + each.bytes;
      };
      if (meet(each.to, to) || meet(each.to, from) || meet(each.from, to)) return false;
    }
    if (count_ == capacity) return false;
    copies_[count_++] = added;
    groups_ += ceil_div(bytes, group_bytes);
    return true;
  }

  Extent groups() const { return groups_; }
  auto arguments() const { return std::bit_cast<std::array<std::uint64_t, 3 * capacity>>(copies_); }

 private:
  static constexpr std::size_t capacity = 8;
  static constexpr Extent group_bytes = Extent{16} * threads;

  struct Copy {
    Pointer to = 0, from = 0, bytes = 0;
  };

  std::array<Copy, capacity> copies_{};
  std::size_t count_ = 0;
  Extent groups_ = 0;
};

}  // namespace sinter::cuda
