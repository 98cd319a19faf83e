#include "targets/cpu/cpu_engine.hpp"

#include <fmt/format.h>
#include <sys/mman.h>

#include <algorithm>
#include <ranvier/error.hpp>

#include "support/float_mode.hpp"
#include "support/thread_pool.hpp"
#include "targets/compiled_engine.hpp"
#include "targets/cpu/description.hpp"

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

  void scatter(const Buffer& array, std::span<const std::uint64_t> indices, const void* from) override {
    for (std::size_t i = 0; i < indices.size(); ++i)
      std::copy_n(static_cast<const char*>(from) + i * array.bytes, array.bytes,
                  start() + array.offset + indices[i] * array.bytes);
  }

  void gather(const Buffer& array, std::span<const std::uint64_t> indices, void* to) const override {
    for (std::size_t i = 0; i < indices.size(); ++i)
      std::copy_n(start() + array.offset + indices[i] * array.bytes, array.bytes,
                  static_cast<char*>(to) + i * array.bytes);
  }

 private:
  static constexpr std::uint64_t huge_page = 2 << 20;
  std::uint64_t length_;
  void* mapping_;
};

class CpuEngine final : public CompiledEngine {
 public:
  // A batch whose members have one worker each runs on `teams` threads.
  CpuEngine(const Load& load, const NativeCompiler& compiler, unsigned workers, unsigned teams)
      : CompiledEngine(load, cpu_target(workers)), teams_(teams), memory_(memory_bytes()) {
    start(memory_, [&](const std::string& source) {
      entry_ = compiler.build(source, generated_entry, load.image.has_floats());
    });
  }

 private:
  double run_steps(std::span<const Slice> slices, const ranvier_stage_range* stages) override {
    const Slice& slice = slices[0];
    const unsigned threads = program_.workers * teams_;
    const Stopwatch watch(threads == 1 && stages == nullptr ? CLOCK_THREAD_CPUTIME_ID : CLOCK_MONOTONIC);
    const SliceTables tables(program_, slices, stages, true);
    for (const std::span<std::int32_t> raster : tables.rasters) std::ranges::fill(raster, 0);
    device::Launch launch{.ports = tables.ports.data(),
                          .probes = tables.probes.data(),
                          .probe_count = static_cast<int>(tables.probes.size() / slices.size()),
                          .steps = static_cast<int>(slice.steps),
                          .origin = slice.steps_done,
                          .steps_done = slice.steps_done,
                          .stages = tables.stages};
    prepare(launch, memory_.start());
    const auto run_worker = reinterpret_cast<void (*)(const device::Launch*, int)>(entry_.get());
    std::atomic<int> next_member = 0;
    const auto work = [&](int id) {
      const DefaultFloatMode mode(has_floats_);
      if (launch.members == 1) return run_worker(&launch, id);
      for (int turn = 0, member = 0; (member = teams_ == 1 ? turn : next_member++) < launch.members; ++turn) {
        const device::Launch own = launch.of_member(member);
        run_worker(&own, teams_ == 1 ? id : 0);
      }
    };
    threads == 1 ? work(0) : pool_.run(threads, work);
    const double seconds = watch.seconds();
    untranspose_probes(slices, tables);
    return seconds;
  }

  device::Alerts& alerts() override { return alerts_; }

  bool has_floats_ = program_.image.has_floats();
  unsigned teams_;
  HostMemory memory_;
  std::shared_ptr<void> entry_;
  device::Alerts alerts_{};
  ThreadPool pool_;
};

}  // namespace

std::unique_ptr<Engine> make_cpu_engine(const Load& load, const NativeCompiler& compiler, unsigned threads) {
  const unsigned most = threads != 0 ? threads : usable_processors();
  const unsigned workers = threads != 0 ? threads : useful_threads(load.image, load.shard);
  // Members on threads of their own exchange nothing, so they gain more than one member's workers do.
  if (const unsigned teams = std::min(load.members, most); teams > 1 && 2 * teams > workers)
    return std::make_unique<CpuEngine>(load, compiler, 1, teams);
  return std::make_unique<CpuEngine>(load, compiler, workers, 1);
}

}  // namespace ranvier::kernels
