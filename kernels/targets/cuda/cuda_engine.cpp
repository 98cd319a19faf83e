#include "targets/cuda/cuda_engine.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <ranvier/error.hpp>
#include <utility>

#include "targets/compiled_engine.hpp"
#include "targets/cuda/device_memory.hpp"
#include "targets/cuda/traffic.hpp"

namespace ranvier::kernels {
namespace {

using std::uint32_t;
using std::uint64_t;

// Long enough to hide a launch, and short enough to share the GPU with a display.
constexpr double launch_seconds = 0.005;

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
      : CompiledEngine(load, load.members == 1 ? cuda_target_for(load.image, load.shard, limits)
                                               : cuda_batch_target(load.image, limits, load.members)),
        context_(context),
        teams_(program_.workers == 1 ? load.members
                                     : std::min(load.members, limits.multiprocessors / program_.workers)),
        memory_(context, memory_bytes()) {
    std::string machine_code;
    start(memory_, [&](const std::string& source) {
      machine_code = compile_cuda(source, "step.cu", limits.architecture);
    });
    module_ = load_module(machine_code, "load the kernel");
    memory_.use_module(module_.get());
    check(cuModuleGetFunction(&kernel_, module_.get(), generated_entry), "find the kernel");
    check(cuFuncSetAttribute(kernel_, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                             static_cast<int>(device::scratch_bytes + program_.cached_words * 4)),
          "reserve shared memory");
    // A launch of no steps, so that a GPU which cannot run the kernel fails while `auto` can still go on.
    launch_once({});
  }
  ~CudaEngine() override { context_.enter_to_free(); }

 private:
  double run_steps(std::span<const Slice> slices, const ranvier_stage_range* stages) override {
    context_.enter();
    const Slice& slice = slices[0];
    SliceTables tables(program_, traffic_.send(image_, slices), stages, !traffic_.is_mapped());
    device::StageRange& range = tables.stages;
    range.is_quiet = false;  // what registers hold must outlast the launch
    if (range.spike_count != 0)
      range.spikes = ghost_spikes_.place({range.spikes, range.spikes + range.spike_count});
    const auto probe_count = static_cast<int>(tables.probes.size() / slices.size());
    const device::Launch launch{.ports = ports_.place(std::move(tables.ports)),
                                .probes = probes_.place(std::move(tables.probes)),
                                .probe_count = probe_count,
                                .origin = slice.steps_done,
                                .steps_done = slice.steps_done,
                                .stages = range};

    const Stopwatch watch(CLOCK_MONOTONIC);
    if (!tables.rasters.empty()) {  // the probes between them are written afterwards
      const std::int32_t* first = tables.rasters.front().data();
      zero(first, 4 * (std::to_address(tables.rasters.back().end()) - first));
    }
    launch_until(launch, slice.steps_done + slice.steps);
    const double seconds = watch.seconds();
    traffic_.receive(image_, slices);
    untranspose_probes(slices, tables);
    return seconds;
  }

  device::Alerts& alerts() override { return *reinterpret_cast<device::Alerts*>(alerts_.words()); }

  void launch_once(device::Launch launch) {
    void* arguments[] = {&launch};
    const unsigned shared_bytes = device::scratch_bytes + program_.cached_words * 4;
    // Blocks wait for each other, so the driver must promise that all run at once. A cluster's always do.
    check(program_.workers == 1 || program_.is_cluster()
              ? cuLaunchKernel(kernel_, teams_ * program_.workers, 1, 1, program_.threads, 1, 1, shared_bytes,
                               nullptr, arguments, nullptr)
              : cuLaunchCooperativeKernel(kernel_, teams_ * program_.workers, 1, 1, program_.threads, 1, 1,
                                          shared_bytes, nullptr, arguments),
          "launch the kernel");
    check(cuStreamSynchronize(nullptr), "run the kernel");
  }

  void launch_until(device::Launch launch, uint64_t last_step) {
    for (; launch.steps_done < last_step; launch.steps_done += launch.steps) {
      launch.steps = static_cast<int>(std::min<uint64_t>(launch_steps_, last_step - launch.steps_done));
      const Stopwatch watch(CLOCK_MONOTONIC);
      prepare(launch, memory_.start());
      launch_once(launch);
      // Members that take turns load their state at each, so their launches are longer.
      const double fitting =
          launch.steps * std::min(8.0, (teams_ < members() || teams_ > device::most_blocks ? 8 : 1) *
                                           launch_seconds / watch.seconds());
      if (std::cmp_equal(launch.steps, launch_steps_) || fitting < launch.steps) {
        launch_steps_ = static_cast<uint64_t>(std::clamp(fitting, 1.0, double{device::most_launch_steps}));
      }
    }
  }

  const GpuContext& context_;
  uint32_t teams_;  // of blocks, each of which runs one member at a time
  DeviceMemory memory_;
  Traffic traffic_;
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
