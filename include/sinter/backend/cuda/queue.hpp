#pragma once

#include <cstring>

#include <sinter/backend/cuda/products.hpp>
#include <sinter/backend/cuda/replays.hpp>
#include <sinter/backend/cuda/transfers.hpp>

namespace sinter::cuda {

/// A stream. Launches and small copies are collected until a large copy, `submit` or `wait`, and then go as
/// one CUDA graph if the same ones have come before. A graph is replayed only when all its addresses have
/// just been given again, so it never uses memory that has been freed.
class Queue {
 public:
  Queue(Site site, std::shared_ptr<CUstream_st> stream, std::shared_ptr<gpu::Library> library,
        gpu::Library::Entry* transfer, std::shared_ptr<const Multiplier> multiplier)
      : site_(site),
        library_(std::move(library)),
        transfer_(transfer),
        stream_(std::move(stream)),
        plans_(std::move(multiplier)) {}

  Stream get() const { return stream_.get(); }
  Context context() const { return site_.context; }

  void upload(DeviceAddress to, const void* from, Extent bytes) {
    if (!collect(pointer_to(to), pinned(from, bytes), bytes))
      transfer(site_->upload, pointer_to(to), from, bytes, "copy to the device");
  }
  void download(void* to, DeviceAddress from, Extent bytes) {
    if (!collect(pinned(to, bytes), pointer_to(from), bytes))
      transfer(site_->download, to, pointer_to(from), bytes, "copy from the device");
  }
  void copy(DeviceAddress to, DeviceAddress from, Extent bytes) {
    if (!collect(pointer_to(to), pointer_to(from), bytes))
      transfer(site_->copy, pointer_to(to), pointer_to(from), bytes, "copy on the device");
  }

  void launch(const gpu::Prepared& prepared, const DeviceCall& call) {
    record_transfers();
    const gpu::Program& program = prepared.program();
    const bool by_library = program.plain && call.steps == 1 && record_products(*program.plain, call);
    const auto aligned = [](DeviceAddress address) { return pointer_to(address) % 16 == 0; };
    prepared.for_each_launch(call, by_library ? program.own_steps() : 0,
                             by_library ? program.steps.size() : program.own_steps(), aligned,
                             [&](const gpu::Step& step, void* function, const gpu::Grid& grid) {
                               record(step, function, call, grid);
                             });
    if (commands_ >= most_commands) submit();
  }

  void submit() {
    if (commands_ == 0 && transfers_.groups() == 0) return;
    const Entered entered(site_);
    flush();
  }

  void wait() {
    const Entered entered(site_);
    flush();
    if (is_captured())
      throw Error(
          "sinter: the CUDA stream is being captured, so it cannot be waited for; pass only device buffers, "
          "and keep every kernel on the device");
    site_->check(site_->wait(get()), "finish its work");
  }

 private:
  /// A long scan starts before all of it has been collected.
  static constexpr int most_commands = 4096;
  static constexpr std::size_t product_words = sizeof(ProductCall) / sizeof(std::uint64_t);

  // A launch is its function, groups, threads, number of arguments, and those. A product is 0 and a
  // ProductCall.

  void record_launch(void* function, Extent groups, int threads, std::size_t arguments) {
    enforce_limit(groups <= std::numeric_limits<std::int32_t>::max(),
                  "sinter: a kernel needs more blocks than CUDA allows");
    recording_.insert(recording_.end(),
                      {reinterpret_cast<std::uintptr_t>(function), static_cast<std::uint64_t>(groups),
                       static_cast<std::uint64_t>(threads), arguments});
    ++commands_;
  }

  void record(const gpu::Step& step, void* function, const DeviceCall& call, const gpu::Grid& grid) {
    record_launch(function, grid.groups, step.threads, step.arguments.size());
    for (const gpu::Argument& argument : step.arguments)
      recording_.push_back(argument.is_buffer() ? pointer_to(argument.address(call))
                                                : static_cast<std::uint64_t>(argument.number(call, grid)));
  }

  /// Host memory as a kernel reaches it, or 0 if the copy is the driver's to make.
  Pointer pinned(const void* memory, Extent bytes) const {
    if (bytes > Transfers::most_bytes) return 0;
    const Entered entered(site_);
    return site_.reachable(reinterpret_cast<std::uintptr_t>(memory));
  }

  bool collect(Pointer to, Pointer from, Extent bytes) {
    if (bytes == 0) return true;
    if (to == 0 || from == 0 || bytes > Transfers::most_bytes) return false;
    if (transfers_.add(to, from, bytes)) return true;
    record_transfers();
    return transfers_.add(to, from, bytes);
  }

  void record_transfers() {
    if (transfers_.groups() == 0) return;
    const Transfers collected = std::exchange(transfers_, {});
    const auto arguments = collected.arguments();
    record_launch(library_->function(*transfer_, {}), collected.groups(), Transfers::threads,
                  arguments.size());
    recording_.insert(recording_.end(), arguments.begin(), arguments.end());
  }

  /// Records all the products of a kernel, or none.
  bool record_products(const gpu::PlainProducts& plain, const DeviceCall& call) {
    if (plans_.multiplier().blas() == nullptr || !plain.is_large(call.parameters)) return false;
    const Entered entered(site_);
    FixedVector<ProductCall, max_siblings> products;
    for (const gpu::PlainProducts::Each& each : plain.products) {
      const std::optional<ProductCall> product = ProductCall::of(plain, each, call);
      if (!product || !plans_.can_run(*product)) return false;
      products.push(*product);
    }
    for (const ProductCall& product : products) {
      const auto words = std::bit_cast<std::array<std::uint64_t, product_words>>(product);
      recording_.push_back(0);
      recording_.insert(recording_.end(), words.begin(), words.end());
      ++commands_;
    }
    return true;
  }

  template <class To, class From>
  void transfer(int (*start)(To, From, Size, Stream), To to, From from, Extent bytes, const char* doing) {
    const Entered entered(site_);
    flush();
    site_->check(start(to, from, static_cast<Size>(bytes), get()), doing);
  }

  bool is_captured() const {
    int status = constant::not_capturing;
    site_->check(site_->capture_status(get(), &status), "query the stream");
    return status != constant::not_capturing;
  }

  /// The collected launches are gone afterwards, even if it throws.
  void flush() {
    record_transfers();
    const int commands = std::exchange(commands_, 0);
    issuing_.clear();
    issuing_.swap(recording_);
    void* const graph =
        commands < 2 || is_captured() ? nullptr : replays_.find(issuing_, [&] { return capture(); });
    graph != nullptr ? site_->check(site_->replay(graph, get()), "launch a graph") : issue(get());
  }

  void issue(Stream stream) {
    for (std::size_t at = 0; at < issuing_.size();) {
      std::uint64_t* const words = &issuing_[at];
      if (words[0] == 0) {
        ProductCall product;
        std::memcpy(static_cast<void*>(&product), words + 1, sizeof product);
        plans_.run(product, stream);
        at += 1 + product_words;
        continue;
      }
      arguments_.clear();
      for (std::uint64_t& argument : std::span(words + 4, words[3])) arguments_.push_back(&argument);
      site_->check(
          site_->launch(as_pointer(words[0]), static_cast<unsigned>(words[1]), 1, 1,
                        static_cast<unsigned>(words[2]), 1, 1, 0, stream, arguments_.data(), nullptr),
          "launch a kernel");
      at += 4 + words[3];
    }
  }

  /// On a stream of its own, since the caller's may be one that cannot be captured. Null if anything fails:
  /// launching directly then either works or reports the fault.
  SINTER_COLD gpu::Handle capture() {
    Stream side = nullptr;
    if (site_->create_stream(&side, constant::non_blocking) != 0) return {};
    const auto side_owner = site_.own(side, site_->destroy_stream);
    if (site_->begin_capture(side, constant::relaxed_capture) != 0) return {};
    bool whole = true;
    try {
      issue(side);
    } catch (const std::exception&) {
      whole = false;
    }
    Object graph = nullptr;
    if (site_->end_capture(side, &graph) != 0) return {};
    const auto graph_owner = site_.own(graph, site_->destroy_graph);
    Object instance = nullptr;
    if (!whole || site_->instantiate(&instance, graph, 0) != 0) return {};
    return site_.own(instance, site_->destroy_instance);
  }

  Site site_;
  std::shared_ptr<gpu::Library> library_;  // Keeps the graphs' functions loaded.
  gpu::Library::Entry* transfer_;
  std::shared_ptr<CUstream_st> stream_;
  ProductPlans plans_;
  Replays replays_;
  Transfers transfers_;  // They come after all that is recorded.
  Recording recording_, issuing_;
  int commands_ = 0;
  std::vector<void*> arguments_;
};

}  // namespace sinter::cuda
