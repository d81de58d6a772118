#pragma once

// `sinter::conformance(device)`: the test that a device policy has to pass.

#include <numeric>
#include <thread>

#include <sinter/runtime/offload/check.hpp>
#include <sinter/runtime/offload/conformance_models.hpp>

namespace sinter {

namespace detail::conformance {

class Findings {
 public:
  /// A trial throws to fail.
  void trial(const char* name, const std::function<void()>& body) {
    try {
      body();
    } catch (const std::exception& error) {
      failures_.append(failures_.empty() ? "" : "\n").append(name).append(": ").append(error.what());
    }
  }

  void rethrow() const {
    if (!failures_.empty()) throw Error(failures_);
  }

  void count(const std::vector<KernelInfo>& kernels) {
    for (const KernelInfo& kernel : kernels) {
      Tally& tally = tallies_[kernel.kind];
      ++tally.all;
      tally.offloaded += kernel.device == "cpu" ? 0 : 1;
      any_offloaded_ = any_offloaded_ || tally.offloaded > 0;
    }
  }

  CheckReport report() const {
    if (!failures_.empty()) return {false, failures_};
    if (!any_offloaded_)
      return {false, "the partition trait gives the device none of the suite's kernels, so none was checked"};
    std::string text = "ok; kernels that ran on the device:";
    for (const auto& [kind, tally] : tallies_)
      text += format(" %s %d/%d", name_of(kind), tally.offloaded, tally.all);
    return {true, text};
  }

 private:
  struct Tally {
    int offloaded = 0;
    int all = 0;
  };

  std::string failures_;
  std::map<KernelKind, Tally> tallies_;
  bool any_offloaded_ = false;
};

inline void demand(bool holds, const std::string& otherwise) {
  if (!holds) throw Error(otherwise);
}

/// Copies at odd offsets and of odd sizes, which overwrite each other's parts, with one wait at the end.
inline void move_bytes(AnyDevice& device) {
  constexpr Extent size = 1001;
  std::vector<std::uint8_t> sent(size);
  std::iota(sent.begin(), sent.end(), std::uint8_t{1});
  const DeviceMemory first = device.allocate(size);
  const DeviceMemory second = device.allocate(size);
  const DeviceMemory received = device.allocate_host(size);
  const std::shared_ptr<AnyQueue> queue = device.queue();
  queue->upload({first.get()}, sent.data(), size);
  queue->upload({first.get(), 7}, &sent[100], 33);
  queue->copy({second.get()}, {first.get()}, size);
  queue->copy({second.get(), 501}, {second.get(), 3}, 50);
  queue->submit();
  queue->download(received.get(), {second.get(), 1}, size - 1);
  queue->wait();

  std::vector<std::uint8_t> expected = sent;
  std::copy_n(&sent[100], 33, &expected[7]);
  std::copy_n(&expected[3], 50, &expected[501]);
  demand(std::memcmp(received.get(), &expected[1], size - 1) == 0,
         "uploads, copies and a download, done in order, would have given other bytes");
}

template <class M, class Device>
class Subject {
 public:
  Subject(const Device& device, Findings& findings)
      : weights(random_weights(M::source_graph(), 1)), program(load<DeviceOnly<M>>(weights, device)) {
    findings.count(program.kernels());
  }

  /// Runs one session at each of the sizes in turn, on new inputs each time.
  void agree(const std::vector<Limits>& all_sizes, const Limits& maxima = {}, std::uint64_t seed = 0) const {
    auto session = program.session(maxima);
    ReferenceSession reference = reference_session<M>(weights);
    for (const Limits& sizes : all_sizes) {
      const std::vector<Tensor> inputs = random_inputs<M>(++seed, sizes);
      const CheckReport report = compare_outputs(session.machine().blueprint(), run_tensors(session, inputs),
                                                 reference.run(inputs), {});
      if (!report) throw Error(report.message + "\n  " + first_departure(program, weights, inputs));
    }
  }

  Weights weights;
  DeviceProgram<DeviceOnly<M>, Device> program;
};

template <class M, class Device>
void run_on_two_threads(const Subject<M, Device>& subject) {
  Findings theirs;
  {
    const std::jthread other(
        [&] { theirs.trial("the second thread", [&] { subject.agree({{}, {}, {}}, {}, 10); }); });
    subject.agree({{}, {}, {}}, {}, 20);
  }
  theirs.rethrow();
}

template <class Device>
void look_up(Device& device, Findings& findings) {
  const Subject<decltype(lookup()), Device> subject(device, findings);
  auto session = subject.program.session();
  std::array<std::int64_t, 5> ids{0, 6, -1, 7, 3};
  std::array<float, 45> x{};
  std::iota(x.begin(), x.end(), -20.0F);
  std::array<float, 45> y{};
  demand(session.try_run(ids, x, y).cause == Status::Cause::index_out_of_range,
         "an index out of range went unreported");
  ids[3] = 2;
  session.run(ids, x, y);

  // The same again in the caller's memory, at an address that suits no vector.
  constexpr Extent count = 45;
  constexpr Extent bytes = sizeof x;
  const DeviceMemory memory = device.allocate(3 * bytes);
  auto queue = device.queue();
  std::array<float, 45> again{};
  queue.upload({memory.get(), sizeof(float)}, x.data(), bytes);
  queue.wait();
  session.run(ids, on_device<const float>(memory.get(), count, 1),
              on_device<float>(memory.get(), count, count + 2));
  queue.download(again.data(), {memory.get(), (count + 2) * Extent{sizeof(float)}}, bytes);
  queue.wait();
  const TensorType type{Element::f32, {count}};
  const CheckReport report = compare({type, again.data()}, {type, y.data()});
  demand(report.ok, "with arguments on the device, the output " + report.message);
}

}  // namespace detail::conformance

/// Checks a policy's memory and queue, and then each kind of kernel that its partition trait accepts, against
/// the reference evaluator. The message lists every failure; or else how many kernels of each kind the device
/// ran.
template <DevicePolicy Device>
  requires std::copyable<Device>
CheckReport conformance(Device device) {
  using namespace detail::conformance;  // NOLINT(*-using-namespace)
  Findings findings;
  findings.trial("memory", [&] {
    detail::DeviceOf<Device, TypeList<>> erased(device);
    erased.open();
    move_bytes(erased);
  });
  findings.trial("maps and rows",
                 [&] { Subject<decltype(maps_and_rows()), Device>(device, findings).agree({{}, {}}); });
  findings.trial("products, from two threads",
                 [&] { run_on_two_threads(Subject<decltype(products()), Device>(device, findings)); });
  findings.trial("convolutions and pools",
                 [&] { Subject<decltype(windows()), Device>(device, findings).agree({{}, {}}); });
  findings.trial("dynamic shapes and state", [&] {
    std::vector<Limits> sizes;
    for (const Extent steps : {4, 1, 70, 0, 33, 70, 4, 4, 4}) sizes.push_back({{"steps", steps}});
    Subject<decltype(stream()), Device>(device, findings).agree(sizes, {{"steps", 70}});
  });
  findings.trial("indices and the caller's buffers", [&] {
    if constexpr (requires { device.open(); }) device.open();
    look_up(device, findings);
  });
  return findings.report();
}

}  // namespace sinter
