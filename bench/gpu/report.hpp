#pragma once

// Checks a GPU policy, and prints Markdown tables of its speed. The one argument is the size of a tensor in
// MiB.

#include <chrono>
#include <cstdio>

#include <sinter/runtime/offload/conformance.hpp>

namespace bench {

namespace sn = sinter;

inline constexpr sn::Extent width = 1024;

template <auto Output, auto... Inputs>
using ModelOf = decltype(sn::model(sn::inputs(Inputs...), sn::output<"y">(Output)));

/// The least time of one call in microseconds, over several rounds that each end in `wait`.
inline double fastest(int calls, const std::function<void()>& call, const std::function<void()>& wait) {
  double best = std::numeric_limits<double>::infinity();
  for (int round = 0; round < 8; ++round) {
    const auto start = std::chrono::steady_clock::now();
    for (int i = 0; i < calls; ++i) call();
    wait();
    best = std::min(
        best,
        std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start).count() / calls);
  }
  return best;
}

inline void require(const sn::CheckReport& report, const char* subject) {
  if (!report) throw sn::Error(std::string(subject) + ": " + report.message);
}

/// Map and row kernels on tensors that stay on the device, beside the driver's own copy.
template <class Device>
class Bandwidth {
 public:
  Bandwidth(Device device, sn::Extent rows) : device_(std::move(device)), rows_(rows) {
    for (sn::DeviceMemory& buffer : buffers_) buffer = device_.allocate(bytes());
    for (std::size_t i = 0; i < 2; ++i) {
      std::vector<float> values(static_cast<std::size_t>(count()));
      inputs_.push_back(sn::random_tensor({sn::Element::f32, {rows, width}}, i));
      inputs_.back().store(values.data());
      queue_.upload({buffers_[i].get()}, values.data(), bytes());
      queue_.wait();
    }
    copy_rate_ = rate(2 * bytes(), [&] { queue_.copy({buffers_[2].get()}, {buffers_[0].get()}, bytes()); });
    std::printf(
        "\n| Kernel on %.0f MiB tensors | GB/s | Share of a copy's |\n|---|--:|--:|\n| copy | %.1f | |\n",
        static_cast<double>(bytes()) / 0x1p20, copy_rate_);
  }

  /// Its values are checked at this size too.
  template <class Model>
  void measure(const char* name, sn::Extent results) {
    constexpr std::size_t arity = Model::inputs.size();
    const sn::Weights weights = sn::random_weights(Model::source_graph(), 1);
    auto session = sn::load<sn::DeviceOnly<Model>>(weights, device_)
                       .session({{"rows", rows_}}, device_.queue(queue_.get()));
    const double speed = rate((sn::Extent{arity} * bytes()) + (results * 4), [&] {
      [&]<std::size_t... Is>(std::index_sequence<Is...>) {
        session.run(sn::on_device<const float>(buffers_[Is].get(), count())...,
                    sn::on_device<float>(buffers_[2].get(), results));
      }(std::make_index_sequence<arity>());
    });
    std::vector<float> output(static_cast<std::size_t>(results));
    queue_.download(output.data(), {buffers_[2].get()}, results * 4);
    queue_.wait();
    const sn::Tensor expected =
        sn::reference_run<Model>(weights, {inputs_.begin(), inputs_.begin() + arity})[0];
    require(sn::compare({expected.type, output.data()}, expected), name);
    std::printf("| %s | %.1f | %.0f%% |\n", name, speed, 100 * speed / copy_rate_);
  }

  sn::Extent count() const { return rows_ * width; }

 private:
  sn::Extent bytes() const { return count() * 4; }

  double rate(sn::Extent moved, const std::function<void()>& call) {
    return static_cast<double>(moved) / fastest(20, call, [&] { queue_.wait(); }) / 1000;
  }

  Device device_;
  sn::Extent rows_;
  typename Device::Queue queue_ = device_.queue();
  sn::DeviceMemory buffers_[3];
  std::vector<sn::Tensor> inputs_;
  double copy_rate_ = 0;
};

template <class Device>
void report_bandwidth(const Device& device, sn::Extent rows) {
  constexpr auto a = sn::input<"a", float, sn::dim<"rows">, width>;
  constexpr auto b = sn::input<"b", float, sn::dim<"rows">, width>;
  Bandwidth table(device, rows);
  const sn::Extent all = table.count();
  table.template measure<ModelOf<sn::gelu(a + sn::weight<"bias", float, width>), a>>("map: bias and GELU",
                                                                                     all);
  table.template measure<ModelOf<sn::silu(a) * b, a, b>>("map: SwiGLU", all);
  table.template measure<ModelOf<sn::transpose(a), a>>("copy: transpose", all);
  table.template measure<ModelOf<sn::softmax(a), a>>("row: softmax", all);
  table.template measure<ModelOf<sn::layer_norm<"norm">(a + b), a, b>>("row: add and layer norm", all);
  table.template measure<ModelOf<sn::mean<0>(a * a), a>>("row: mean square of each column", width);
  table.template measure<ModelOf<sn::mean<0, 1>(a * a), a>>("row: mean square of all", 1);
}

/// The same model on one CPU thread and on the device, from host memory to host memory.
template <class Device>
void report_crossover(const Device& device, sn::Extent most) {
  constexpr auto x = sn::input<"x", float, sn::dim<"batch">, 48>;
  using Model =
      ModelOf<sn::dense<"fc3", 12>(sn::tanh(sn::dense<"fc2", 128>(sn::tanh(sn::dense<"fc1", 128>(x))))), x>;
  const sn::Weights weights = sn::random_weights(Model::source_graph(), 1);
  auto on_cpu = sn::load<Model>(weights).session({{"batch", most}});
  auto offloaded = sn::load<sn::DeviceOnly<Model>>(weights, device).session({{"batch", most}});
  std::printf("\n| Batch of mlp_policy | CPU, us | %s, us |\n|--:|--:|--:|\n", Device::name);
  sn::Extent wins_from = 0;
  for (sn::Extent batch = 1; batch <= most; batch *= 2) {
    std::vector<float> input(static_cast<std::size_t>(batch * 48));
    sn::random_tensor({sn::Element::f32, {batch, 48}}, 1).store(input.data());
    std::vector<float> ours(static_cast<std::size_t>(batch * 12));
    std::vector<float> theirs = ours;
    const double cpu = fastest(10, [&] { on_cpu.run(input, ours); }, [] {});
    const double gpu = fastest(10, [&] { offloaded.run(input, theirs); }, [] {});
    const sn::TensorType type{sn::Element::f32, {batch, 12}};
    require(sn::compare({type, theirs.data()}, {type, ours.data()}), "mlp_policy");
    std::printf("| %lld | %.1f | %.1f |\n", static_cast<long long>(batch), cpu, gpu);
    wins_from = gpu >= cpu ? 0 : wins_from == 0 ? batch : wins_from;
  }
  if (wins_from == 0) {
    std::printf("\nOffload does not win at the largest batch.\n");
  } else {
    std::printf("\nOffload wins from a batch of %lld.\n", static_cast<long long>(wins_from));
  }
}

template <class Device>
int report(Device device, int argc, char** argv) try {
  sn::Extent mebibytes = 256;
  const std::string_view text = argc > 1 ? argv[1] : "256";
  if (argc > 2 || std::from_chars(text.begin(), text.end(), mebibytes).ptr != text.end() || mebibytes < 1 ||
      mebibytes > 65536)
    throw sn::Error("the one argument is the size of a tensor in MiB, from 1 to 65536");
  std::printf("%s\n", device.open().c_str());
  const sn::CheckReport conforms = sn::conformance(device);
  require(conforms, "conformance");
  std::printf("\nConformance: %s\n", conforms.message.c_str());
  const sn::Extent rows = (mebibytes << 20) / (4 * width);
  report_bandwidth(device, rows);
  report_crossover(device, sn::smaller(rows, 16384));
  return EXIT_SUCCESS;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return EXIT_FAILURE;
}

}  // namespace bench
