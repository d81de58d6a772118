// The CUDA policy on the mock libraries.

#include "gpu/cuda_common.hpp"
#include "gpu/mock/device.hpp"

namespace gpu_test {
namespace {

static_assert(sn::DevicePolicy<sn::Cuda> && std::is_nothrow_default_constructible_v<sn::Cuda>);

/// Fails a test that leaves anything allocated, or a context current.
struct Tidy {
  Tidy() = default;
  Tidy(const Tidy&) = delete;
  Tidy& operator=(const Tidy&) = delete;

  ~Tidy() {  // NOLINT(bugprone-exception-escape): the mock has been loaded by now.
    int current = 0;
    CHECK(mock::driver().current_device(&current) != 0);
    CHECK(state.objects == objects);
    state.refuse_source = state.refuse_graphs = state.refuse_products = state.fail_launches = false;
  }

  mock::State& state = mock::state();
  int objects = state.objects;
  sn::Cuda device{{.cache = "", .limits = eager_limits}, mock::paths()};
};

TEST_CASE_FIXTURE(Tidy, "CUDA: every form of kernel agrees with the reference") { check_kernels(device); }

TEST_CASE_FIXTURE(Tidy, "CUDA: large products go to cuBLASLt, if it is there and takes them") {
  const Drawn gated(library_examples()[0]);
  const Trial trial(device, gated);
  const int before = state.products;
  CHECK(trial.functions() == library_examples()[0].functions);
  CHECK(trial.run({7}) == "ok");
  CHECK(state.products == before);
  CHECK(trial.run({253}) == "ok");
  CHECK(state.products == before + 2);

  const Drawn batched(library_examples()[1]);
  const int launches = state.launches;
  CHECK(Trial(device, batched).run() == "ok");
  CHECK(state.products == before + 3);
  CHECK(state.launches == launches);

  state.refuse_products = true;
  CHECK(Trial(device, batched).run() == "ok");
  CHECK(state.products == before + 3);

  sn::Cuda without({.cache = "", .limits = eager_limits},
                   {MOCK_LIBRARY, MOCK_LIBRARY, "/nowhere/libcublasLt.so"});
  CHECK(Trial(without, gated).functions() == "dots matmul parts");
}

struct Counter : Tidy, Counting {
  Counter() : Counting(device) {}

  int instantiations = state.instantiations;
  int replays = state.replays;
};

TEST_CASE_FIXTURE(Counter, "CUDA: launches that repeat are replayed, even where they alternate") {
  const int launches = state.launches;
  for (std::size_t run = 0; run < 10; ++run) step(queue, 5, 1 + (run % 2));
  CHECK(first() == 20);
  CHECK(state.launches == launches + 4);
  CHECK(state.instantiations == instantiations + 2);
  CHECK(state.replays == replays + 8);
}

TEST_CASE_FIXTURE(Counter, "CUDA: shapes that keep changing are not captured again and again") {
  for (sn::Extent count = 1; count <= 100; ++count) step(queue, count);
  CHECK(state.instantiations == instantiations);
  for (int run = 0; run < 200; ++run) step(queue, 101 + (run % 40));
  CHECK(state.instantiations == instantiations + static_cast<int>(sn::cuda::Replays::capacity));
  CHECK(first() == 600);
}

TEST_CASE("CUDA: a graph that is no longer used gives way") {
  sn::cuda::Replays replays;
  int captures = 0;
  const auto find = [&](std::uint64_t word) {
    return replays.find({word}, [&] { return std::make_shared<int>(++captures); });
  };
  for (std::uint64_t word = 0; word < 2 * sn::cuda::Replays::capacity; ++word) find(word / 2);
  for (std::uint64_t run = 0; run < sn::cuda::Replays::patience; ++run) find(1000);
  CHECK(find(1000) != nullptr);
  CHECK(captures == sn::cuda::Replays::capacity + 1);
}

TEST_CASE_FIXTURE(Counter, "CUDA: a graph that cannot be made is tried once") {
  state.refuse_graphs = true;
  for (int run = 0; run < 5; ++run) step(queue);
  CHECK(first() == 10);
  CHECK(state.instantiations == instantiations + 1);
}

TEST_CASE_FIXTURE(Counter, "CUDA: the caller's stream may be the default one, or be captured") {
  sn::Cuda::Queue on_default = device.queue(nullptr);
  for (int run = 0; run < 3; ++run) step(on_default);
  CHECK(state.replays == replays + 2);

  const sn::cuda::Driver& driver = mock::driver();
  const sn::cuda::Entered entered({&driver, device.context()});
  sn::Cuda::Queue own = device.queue(queue.get());
  for (int run = 0; run < 2; ++run) step(own);
  REQUIRE(driver.begin_capture(own.get(), 0) == 0);
  step(own);
  CHECK_ERROR(own.wait(), "is being captured");
  sn::cuda::Object captured = nullptr;
  REQUIRE(driver.end_capture(own.get(), &captured) == 0);
  CHECK(first() == 10);
  CHECK(driver.replay(captured, own.get()) == 0);
  CHECK(first() == 12);
  driver.destroy_graph(captured);
}

TEST_CASE_FIXTURE(Counter, "CUDA: launches that failed are not made later") {
  state.fail_launches = true;
  CHECK_ERROR(step(queue), "could not launch a kernel: the mock's refusal (error 719)");
  state.fail_launches = false;
  step(queue, 2);
  CHECK(first() == 2);
}

TEST_CASE_FIXTURE(Tidy, "CUDA: small copies keep their order, and are replayed") {
  const int replays = state.replays;
  check_small_copies(device);
  CHECK(state.replays > replays);
}

TEST_CASE_FIXTURE(Tidy, "CUDA: a caller's buffer must be the device's") { check_callers_buffers(device); }

TEST_CASE_FIXTURE(Tidy, "CUDA: devices and contexts") {
  CHECK(device.open() == "Mock A (sm_90, 132 multiprocessors, 1024 MiB)");
  sn::Cuda second({.name = "B", .cache = ""}, mock::paths());
  CHECK(second.context() == mock::device(1).context());
  sn::Cuda adopted(second.context(), {.cache = ""}, mock::paths());
  CHECK(adopted.open().starts_with("Mock B"));
  const sn::Cuda::Queue theirs = second.queue();
  CHECK(adopted.queue(theirs.get()).get() == theirs.get());
  CHECK_ERROR(device.queue(theirs.get()), "another context");
}

TEST_CASE_FIXTURE(Tidy, "CUDA: faults name their causes") {
  CHECK_ERROR(sn::Cuda({}, {.driver = "/nowhere/libcuda.so.1"}).open(), "the NVIDIA driver was not found");
  CHECK_ERROR(sn::Cuda({}, {.driver = "libm.so.6"}).open(), "lacks cuInit");
  CHECK_ERROR(sn::Cuda({}, {MOCK_LIBRARY, "/nowhere/libnvrtc.so"}).open(),
              "run-time compiler, was not found");
  CHECK_ERROR(mock::device(2).open(), "no device number 2; its devices are 0: Mock A, 1: Mock B");
  const int devices = std::exchange(state.devices, 0);
  CHECK_ERROR(mock::device().open(), "a driver but no device");
  state.devices = devices;
  CHECK_ERROR(device.allocate(sn::Extent{1} << 31), "allocate 2147483648 bytes: out of memory");
  CHECK_ERROR(device.allocate_host(sn::Extent{1} << 31), "out of memory");

  const Drawn graph({"", "", [](Draft& g) { g.out(-g.in({123})); }});
  const Trial trial(device, graph);
  state.refuse_source = true;
  CHECK_ERROR(device.build(), "#error the mock refuses");
}

// The emitter and the cache, which need no device.

sn::gpu::Program emitted(const Drawn& graph) {
  sn::FusedKernel kernel(graph.view, graph.tasks[0]);
  return sn::gpu::emit(kernel, {}, sn::gpu::spellings_of(AllOps{}));
}

TEST_CASE("indices are narrow only where that is safe") {
  CHECK_FALSE(
      emitted(Drawn({"", "", [](Draft& g) { g.out(-g.in({1 << 15, 1 << 14})); }})).needs_wide_indices({}));
  CHECK(emitted(Drawn({"", "", [](Draft& g) { g.out(g.in({1 << 16, 1}) + g.in({1 << 15})); }}))
            .needs_wide_indices({}));
  const sn::gpu::Program strided =
      emitted(Drawn({"", "", [](Draft& g) { g.out(-slice(g.in({4, 1 << 30}), 1, 0, 2)); }}));
  CHECK(strided.needs_wide_indices({}));
  const sn::gpu::Program dynamic = emitted(Drawn({"", "", [](Draft& g) { g.out(-g.in({n})); }}));
  CHECK_FALSE(dynamic.needs_wide_indices(std::vector<sn::Extent>{1000}));
  CHECK(dynamic.needs_wide_indices(std::vector<sn::Extent>{sn::Extent{1} << 31}));
}

TEST_CASE("a product with little work has no tiles") {
  CHECK(emitted(Drawn(example("gated"))).steps[0].name == "dots");
  CHECK(emitted(Drawn(example("large"))).steps[0].name == "matmul");
}

TEST_CASE("no name reaches the source") {
  const std::string source = emitted(Drawn(example("user's op"))).steps[0].source;
  CHECK(source.find("2.5e+00f") != std::string::npos);
  CHECK(source.find("ripple") == std::string::npos);
  CHECK(source.find("name") == std::string::npos);
}

TEST_CASE("the disk cache is private, and gives back only what was stored") {
  namespace fs = std::filesystem;
  const TemporaryFolder folder;
  const fs::path place = folder.path / "below" / "kernels";
  const sn::gpu::DiskCache cache(place);
  CHECK(fs::status(place).permissions() == fs::perms::owner_all);
  const std::string binary("a\0b\n", 4);
  cache.store("key", binary);
  CHECK(cache.find("key") == binary);
  CHECK_FALSE(cache.find("other"));

  const fs::path entry = *fs::directory_iterator(place);
  std::fstream(entry).seekp(-2, std::ios::end).put('c');
  CHECK_FALSE(cache.find("key"));

  fs::last_write_time(entry, fs::last_write_time(entry) - std::chrono::days(31));
  cache.store("other", binary);
  CHECK(std::distance(fs::directory_iterator(place), {}) == 1);

  fs::permissions(place, fs::perms::others_write, fs::perm_options::add);
  CHECK_FALSE(sn::gpu::DiskCache(place).find("other"));
  CHECK_FALSE(sn::gpu::DiskCache("").enabled());
}

#ifdef SINTER_TEST_NVRTC
TEST_CASE("NVRTC compiles every form of kernel for sm_90, without spills") {
  std::string functions;
  std::string some;
  int count = 0;
  for (const Example& each : examples()) {
    const Drawn graph(each);
    for (const sn::Task task : graph.tasks) {
      sn::FusedKernel kernel(graph.view, task);
      for (const sn::gpu::Step& step :
           sn::gpu::emit(kernel, eager_limits, sn::gpu::spellings_of(AllOps{})).steps) {
        functions += sn::gpu::fill(step.source, {count++});
        if (some.find(") " + step.name + "_") == std::string::npos) some += sn::gpu::fill(step.source, {0});
      }
    }
  }
  std::string report;
  const sn::cuda::SourceCompiler compiler(SINTER_TEST_NVRTC, 90);
  CHECK(compiler.compile(sn::gpu::cuda_dialect + sn::gpu::prelude({}) + functions, &report)
            .starts_with("\177ELF"));
  for (std::size_t at = 0; (at = report.find(" 0 bytes spill stores", at + 1)) != std::string::npos;) --count;
  CHECK_MESSAGE(count == 0, report);

  // One of each, in the other variant, and for a GPU that NVRTC does not know.
  const std::string general = sn::gpu::cuda_dialect + sn::gpu::prelude({true, true}) + some;
  CHECK(sn::cuda::SourceCompiler(SINTER_TEST_NVRTC, 95).compile(general).find(".target sm_90") !=
        std::string::npos);
  CHECK_ERROR(compiler.compile("undeclared_name x;"), "undeclared_name");
  CHECK_ERROR(sn::cuda::SourceCompiler(SINTER_TEST_NVRTC, 20), "too new for a GPU of compute capability 2.0");
}
#endif

}  // namespace
}  // namespace gpu_test
