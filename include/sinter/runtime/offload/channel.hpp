#pragma once

// A session's queue. It knows what is outstanding, so it never submits or waits for nothing.

#include <sinter/runtime/offload/any_device.hpp>

namespace sinter::detail {

class Channel {
 public:
  explicit Channel(std::shared_ptr<AnyQueue> queue) : queue_(std::move(queue)) {}

  /// Work on a caller's queue may go on after a run has returned.
  bool is_callers() const { return is_callers_; }
  /// Whether the device may be reading or writing host memory.
  bool is_transferring() const { return transferring_; }

  void use_callers(std::shared_ptr<AnyQueue> queue) {
    wait();
    queue_ = std::move(queue);
    is_callers_ = true;
  }

  void succeed(const Channel& earlier) {
    if (earlier.is_callers_) use_callers(earlier.queue_);
  }

  void upload(DeviceAddress to, const void* from, Extent bytes) {
    if (bytes > 0) given(true).upload(to, from, bytes);
  }

  void download(void* to, DeviceAddress from, Extent bytes) {
    if (bytes > 0) given(true).download(to, from, bytes);
  }

  void copy(DeviceAddress to, DeviceAddress from, Extent bytes) {
    if (bytes > 0) given(false).copy(to, from, bytes);
  }

  void launch(const void* prepared, const DeviceCall& call) { given(false).launch(prepared, call); }

  void submit() {
    if (std::exchange(unsubmitted_, false)) queue_->submit();
  }

  void wait() {
    if (!busy_) return;
    queue_->wait();
    busy_ = transferring_ = unsubmitted_ = false;
  }

  /// Before memory is freed or reused whatever has happened. A device that fails here has stopped anyway.
  void drain() noexcept {
    try {
      wait();
    } catch (const std::exception&) {
      busy_ = transferring_ = unsubmitted_ = false;
    }
  }

 private:
  AnyQueue& given(bool transfer) {
    busy_ = unsubmitted_ = true;
    transferring_ = transferring_ || transfer;
    return *queue_;
  }

  std::shared_ptr<AnyQueue> queue_;
  bool is_callers_ = false;
  bool busy_ = false;
  bool unsubmitted_ = false;
  bool transferring_ = false;
};

}  // namespace sinter::detail
