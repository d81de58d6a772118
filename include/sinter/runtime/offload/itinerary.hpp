#pragma once

// Orders a run's kernels, copies and waits.
//
// A piece's uploads come before its first kernel and its downloads after its last, so that its launches
// follow each other, as a CUDA graph needs. A buffer stays valid on the device until the host changes it. The
// host waits only when it is about to touch a buffer that is still on its way, so it works while the device
// does.

#include <sinter/runtime/offload/stages.hpp>

namespace sinter::detail {

struct Action {
  enum class Kind : std::uint8_t { run, upload, download, submit, wait };

  Kind kind = Kind::run;
  NodeId buffer = no_node;  ///< Of a copy.
};

/// Where the caller, or the session, keeps a buffer between runs.
enum class Home : std::uint8_t { none, host, device };

class Itinerary {
 public:
  /// `homes` has an entry for each node.
  SINTER_COLD Itinerary(const Blueprint& model, std::span<const Stage> stages, const std::vector<Home>& homes)
      : buffers_(homes.size()), actions_(stages.size() + 1) {
    for (const Stage& stage : stages)
      stage.for_each_buffer([&](NodeId id) { buffer(id).users.push_back(&stage); });
    for (NodeId id = 0; id < std::ssize(homes); ++id) {
      Buffer& each = buffer(id);
      each.home = homes[static_cast<std::size_t>(id)];
      if (model.node(id).kind != OpKind::leaf) continue;
      each.on_host = each.home == Home::host;
      each.on_device = each.home == Home::device;
      if (each.on_device) fetch_if_needed(id, actions_[0]);
    }
    for_each_piece(stages, [&](std::size_t first, std::span<const Stage> piece) {
      const std::span actions = std::span(actions_).subspan(first, piece.size());
      if (piece[0].side == Side::device) return on_device(piece, actions);
      for (std::size_t index = 0; index < piece.size(); ++index) on_host(piece[index], actions[index]);
    });
    bool awaited = false;
    for (NodeId id = 0; id < std::ssize(homes); ++id) {
      if (buffer(id).home == Home::device) send_if_needed(id, actions_.back());
      awaited = awaited || (buffer(id).home == Home::host && is_arriving(id));
    }
    actions_.back().push_back({awaited ? Action::Kind::wait : Action::Kind::submit});
    buffers_ = {};
  }

  /// The actions up to and just after a stage. One past the last stage gives those that end the run.
  std::span<const Action> around(std::size_t stage) const { return actions_[stage]; }

 private:
  struct Buffer {
    std::vector<const Stage*> users;
    std::size_t done = 0;  // Users that have run.
    Home home = Home::none;
    bool on_host = false;
    bool on_device = false;
    int downloaded = -1;  // How many waits came before its last download, and its last upload.
    int uploaded = -1;
  };

  Buffer& buffer(NodeId id) { return buffers_[static_cast<std::size_t>(id)]; }
  bool is_arriving(NodeId id) { return buffer(id).downloaded == waits_; }

  void on_host(const Stage& stage, std::vector<Action>& actions) {
    bool blocked = false;
    stage.for_each_buffer([&](NodeId id) { blocked = blocked || is_arriving(id); });
    for (const NodeId id : stage.writes) blocked = blocked || buffer(id).uploaded == waits_;
    actions.push_back({blocked ? Action::Kind::wait : Action::Kind::submit});
    waits_ += blocked ? 1 : 0;
    run(stage, actions);
  }

  void on_device(std::span<const Stage> piece, std::span<std::vector<Action>> actions) {
    for (const Stage& stage : piece)
      stage.for_each_buffer([&](NodeId id) { send_if_needed(id, actions.front()); });
    for (std::size_t index = 0; index < piece.size(); ++index) run(piece[index], actions[index]);
    for (const Stage& stage : piece)
      for (const NodeId id : stage.writes) fetch_if_needed(id, actions.back());
    actions.back().push_back({Action::Kind::submit});
  }

  void run(const Stage& stage, std::vector<Action>& actions) {
    actions.push_back({Action::Kind::run});
    stage.for_each_buffer([&](NodeId id) { ++buffer(id).done; });
    for (const NodeId id : stage.writes) {
      buffer(id).on_host = stage.side == Side::cpu;
      buffer(id).on_device = stage.side == Side::device;
    }
  }

  void send_if_needed(NodeId id, std::vector<Action>& actions) {
    Buffer& sent = buffer(id);
    if (sent.on_device || !sent.on_host) return;
    actions.push_back({Action::Kind::upload, id});
    sent.on_device = true;
    sent.uploaded = waits_;
  }

  void fetch_if_needed(NodeId id, std::vector<Action>& actions) {
    Buffer& fetched = buffer(id);
    if (fetched.on_host) return;
    const auto next = std::ranges::find_if(
        fetched.users.begin() + static_cast<std::ptrdiff_t>(fetched.done), fetched.users.end(),
        [&](const Stage* user) { return user->side == Side::cpu || user->writes_to(id); });
    if (next == fetched.users.end() ? fetched.home != Home::host : (*next)->side != Side::cpu) return;
    actions.push_back({Action::Kind::download, id});
    fetched.on_host = true;
    fetched.downloaded = waits_;
  }

  std::vector<Buffer> buffers_;  // Only while it is made.
  int waits_ = 0;
  std::vector<std::vector<Action>> actions_;
};

}  // namespace sinter::detail
