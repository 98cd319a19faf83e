#include "targets/cuda/cuda_engine.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <ranvier/error.hpp>
#include <utility>

#include "targets/compiled_engine.hpp"
#include "targets/cuda/device_memory.hpp"

namespace ranvier::kernels {
namespace {

using std::uint32_t;
using std::uint64_t;

// Long enough to hide a launch, and short enough to share the GPU with a display.
constexpr double launch_seconds = 0.005;
// Up to here, the kernel reaches over the bus for feeds and probes sooner than copies could be started.
constexpr uint64_t most_mapped_bytes = 32768;

// A table on the GPU. Calls that follow each other mostly have the same rows, so it uploads only a change.
template <class Row>
class GpuTable {
 public:
  const Row* place(std::vector<Row> rows) {
    if (rows != placed_) {
      placed_.clear();
      memory_.reserve(rows.size() * sizeof(Row));
      upload(memory_.at<Row>(), rows.data(), rows.size() * sizeof(Row));
      placed_ = std::move(rows);
    }
    return memory_.at<Row>();
  }

 private:
  GpuMemory memory_;
  std::vector<Row> placed_;
};

class CudaEngine final : public CompiledEngine {
 public:
  CudaEngine(const Load& load, const GpuContext& context, const GpuLimits& limits)
      : CompiledEngine(load, cuda_target_for(load.image, load.shard, limits)),
        context_(context),
        memory_(context, memory_bytes()) {
    std::string machine_code;
    start(memory_, [&](const std::string& source) {
      machine_code = compile_cuda(source, "step.cu", limits.architecture);
    });
    module_ = load_module(machine_code, "load the kernel");
    memory_.use_module(module_.get());
    check(cuModuleGetFunction(&kernel_, module_.get(), generated_entry), "find the kernel");
    check(cuFuncSetAttribute(kernel_, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                             static_cast<int>(device::scratch_bytes + program_.shared_words * 4)),
          "reserve shared memory");
    // A launch of no steps, so that a GPU which cannot run the kernel fails while `auto` can still go on.
    launch_once({});
  }
  ~CudaEngine() override { context_.enter_to_free(); }

 private:
  double run_steps(const Slice& slice, const ranvier_stage_range* stages) override {
    context_.enter();
    std::vector<ranvier_feed> feeds(slice.feeds.begin(), slice.feeds.end());
    std::vector<ranvier_tap> taps(slice.taps.begin(), slice.taps.end());
    const bool is_mapped = stage(slice, feeds, taps);
    SliceTables tables(program_, {slice.steps_done, slice.steps, feeds, taps}, stages, !is_mapped);
    device::StageRange& range = tables.stages;
    range.is_quiet = false;  // what registers hold must outlast the launch
    if (range.spike_count != 0)
      range.spikes = ghost_spikes_.place({range.spikes, range.spikes + range.spike_count});
    const auto probe_count = static_cast<int>(tables.probes.size());
    const device::Launch launch{.ports = ports_.place(std::move(tables.ports)),
                                .probes = probes_.place(std::move(tables.probes)),
                                .probe_count = probe_count,
                                .origin = slice.steps_done,
                                .steps_done = slice.steps_done,
                                .stages = range};

    const Stopwatch watch(CLOCK_MONOTONIC);
    for (const std::span<std::int32_t> raster : tables.rasters) zero(raster.data(), raster.size_bytes());
    launch_until(launch, slice.steps_done + slice.steps);
    const double seconds = watch.seconds();
    for (std::size_t i = 0; i < taps.size(); ++i) {
      const uint64_t words = core::tap_words(image_, slice, taps[i]);
      if (is_mapped) std::copy_n(taps[i].rows, words, slice.taps[i].rows);
      if (!is_mapped) download(slice.taps[i].rows, taps[i].rows, words * 4);
    }
    return seconds;
  }

  device::Alerts& alerts() override { return *reinterpret_cast<device::Alerts*>(alerts_.words()); }

  // Points feeds and probes at room that the kernel can reach, and copies the feeds there. Says whether that
  // room is the host's memory.
  bool stage(const Slice& slice, std::span<ranvier_feed> feeds, std::span<ranvier_tap> taps) {
    const auto feed_words = [&](const ranvier_feed& feed) {
      return uint64_t{feed.rows} * image_.groups[feed.group].size;
    };
    uint64_t words = 0;
    for (const ranvier_feed& feed : feeds) words += feed_words(feed);
    for (const ranvier_tap& tap : taps) words += core::tap_words(image_, slice, tap);
    // The host's memory is slower for a long slice, but serves when the GPU's is full.
    const bool is_mapped =
        (words * 4 <= most_mapped_bytes && slice.steps <= 8) || !traffic_.try_reserve(words * 4);
    if (is_mapped) mapped_.reserve(words * 4);
    std::int32_t* next = is_mapped ? mapped_.words() : traffic_.at<std::int32_t>();
    for (ranvier_feed& feed : feeds) {
      if (is_mapped) std::copy_n(feed.values, feed_words(feed), next);
      if (!is_mapped) upload(next, feed.values, feed_words(feed) * 4);
      feed.values = std::exchange(next, next + feed_words(feed));
    }
    for (ranvier_tap& tap : taps) tap.rows = std::exchange(next, next + core::tap_words(image_, slice, tap));
    return is_mapped;
  }

  void launch_once(device::Launch launch) {
    void* arguments[] = {&launch};
    const unsigned shared_bytes = device::scratch_bytes + program_.shared_words * 4;
    // Blocks wait for each other, so the driver must promise that all run at once.
    check(program_.workers == 1 ? cuLaunchKernel(kernel_, 1, 1, 1, program_.threads, 1, 1, shared_bytes,
                                                 nullptr, arguments, nullptr)
                                : cuLaunchCooperativeKernel(kernel_, program_.workers, 1, 1, program_.threads,
                                                            1, 1, shared_bytes, nullptr, arguments),
          "launch the kernel");
    check(cuStreamSynchronize(nullptr), "run the kernel");
  }

  void launch_until(device::Launch launch, uint64_t last_step) {
    for (; launch.steps_done < last_step; launch.steps_done += launch.steps) {
      launch.steps = static_cast<int>(std::min<uint64_t>(launch_steps_, last_step - launch.steps_done));
      const Stopwatch watch(CLOCK_MONOTONIC);
      prepare(launch, memory_.start());
      launch_once(launch);
      const double fitting = launch.steps * std::min(8.0, launch_seconds / watch.seconds());
      if (std::cmp_equal(launch.steps, launch_steps_) || fitting < launch.steps) {
        launch_steps_ = static_cast<uint64_t>(std::clamp(fitting, 1.0, double{device::most_launch_steps}));
      }
    }
  }

  const GpuContext& context_;
  DeviceMemory memory_;
  GpuMemory traffic_;
  MappedMemory mapped_{most_mapped_bytes};
  MappedMemory alerts_{sizeof(device::Alerts)};
  GpuTable<device::Port> ports_;
  GpuTable<device::Probe> probes_;
  GpuTable<device::GhostSpike> ghost_spikes_;
  GpuModule module_{nullptr, &cuModuleUnload};
  CUfunction kernel_ = nullptr;
  uint64_t launch_steps_ = 16;
};

}  // namespace

std::unique_ptr<Engine> make_cuda_engine(const Load& load, const GpuContext& context,
                                         const GpuLimits& limits) {
  return std::make_unique<CudaEngine>(load, context, limits);
}

}  // namespace ranvier::kernels
