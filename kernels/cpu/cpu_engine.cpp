#include "cpu/cpu_engine.hpp"

#include <fmt/format.h>
#include <sched.h>
#include <sys/mman.h>

#include <algorithm>
#include <future>
#include <ranvier/error.hpp>
#include <thread>

#include "codegen/compiled_engine.hpp"
#include "codegen/generator.hpp"
#include "cpu/crew.hpp"

namespace ranvier::kernels {
namespace {

// Zeroed huge pages, since rows are read all over it.
class HostMemory final : public Memory {
 public:
  explicit HostMemory(std::uint64_t bytes)
      : length_(bytes + 2 * huge_page),
        mapping_(mmap(nullptr, length_, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)) {
    if (mapping_ == MAP_FAILED) {
      throw DeviceError(
          fmt::format("the image needs {} MiB, which this machine cannot give", (bytes >> 20) + 1));
    }
    madvise(mapping_, length_, MADV_HUGEPAGE);  // only a hint, so it may fail
  }
  ~HostMemory() override { munmap(mapping_, length_); }

  [[nodiscard]] char* start() const {
    return static_cast<char*>(mapping_) + -reinterpret_cast<std::uintptr_t>(mapping_) % huge_page;
  }

  void put(const Window& window, const void* from) override {
    for (std::uint64_t row = 0; row < window.rows; ++row) {
      std::copy_n(static_cast<const char*>(from) + row * window.bytes, window.bytes,
                  start() + window.offset + row * window.pitch);
    }
  }

  void get(const Window& window, void* to) const override {
    for (std::uint64_t row = 0; row < window.rows; ++row) {
      std::copy_n(start() + window.offset + row * window.pitch, window.bytes,
                  static_cast<char*>(to) + row * window.bytes);
    }
  }

 private:
  static constexpr std::uint64_t huge_page = 2 << 20;
  std::uint64_t length_;
  void* mapping_;
};

unsigned useful_threads(const ShardView& image) {
  constexpr std::uint64_t cost_per_thread = 400'000;  // several times what meeting the others costs
  cpu_set_t allowed;
  const int processors = sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : 1;
  return static_cast<unsigned>(std::clamp<std::uint64_t>(step_cost(image) / cost_per_thread, 1, processors));
}

class CpuEngine final : public CompiledEngine {
 public:
  CpuEngine(const ShardView& image, const NativeCompiler& compiler, unsigned threads)
      : CompiledEngine(image, {image, {.workers = threads}}), memory_(plan_.bytes) {
    auto building = std::async(std::launch::async,
                               [&] { return compiler.build(generate(image_, plan_), generated_entry); });
    fill(memory_);
    code_ = building.get();
  }

 private:
  double run_steps(const Slice& slice) override {
    const Stopwatch watch(plan_.workers == 1 && leg_ == nullptr ? CLOCK_THREAD_CPUTIME_ID : CLOCK_MONOTONIC);
    const SliceTables tables(image_, plan_, slice, leg_, true);
    for (const std::span<std::int32_t> raster : tables.rasters) std::ranges::fill(raster, 0);
    run_workers({reinterpret_cast<int*>(memory_.start()), tables.ports.data(), tables.taps.data(),
                 static_cast<int>(tables.taps.size()), static_cast<int>(slice.steps), slice.steps_done,
                 slice.steps_done, tables.leg});
    return watch.seconds();
  }

  device::Alerts& alerts() override { return alerts_; }

  void run_workers(device::Launch launch) {
    pass_on_alerts(launch);
    const auto run_steps = reinterpret_cast<void (*)(const device::Launch*, int)>(code_.get());
    if (plan_.workers == 1) return run_steps(&launch, 0);
    if (!image_.portions.empty()) return crew_.run(plan_.workers, [&](int id) { run_steps(&launch, id); });
    std::vector<std::jthread> helpers;
    // Nobody starts until all exist, or a thread that cannot be made would leave the others waiting for it.
    std::promise<bool> all_exist;
    const std::shared_future<bool> go = all_exist.get_future();
    try {
      for (std::uint32_t id = 1; id < plan_.workers; ++id) {
        helpers.emplace_back([=, &launch] {
          if (go.get()) run_steps(&launch, static_cast<int>(id));
        });
      }
    } catch (...) {
      all_exist.set_value(false);
      throw;
    }
    all_exist.set_value(true);
    run_steps(&launch, 0);
  }

  HostMemory memory_;
  std::shared_ptr<void> code_;
  device::Alerts alerts_{};
  Crew crew_;  // for the short legs of a share
};

}  // namespace

std::unique_ptr<Engine> make_cpu_engine(const ShardView& image, const NativeCompiler& compiler,
                                        unsigned threads) {
  return std::make_unique<CpuEngine>(image, compiler, threads == 0 ? useful_threads(image) : threads);
}

}  // namespace ranvier::kernels
