#include "cuda/cuda_engine.hpp"

#include <algorithm>
#include <future>
#include <utility>

#include "codegen/arrangement.hpp"
#include "codegen/generator.hpp"

namespace ranvier::kernels {
namespace {

using std::uint32_t;
using std::uint64_t;

// Long enough to hide a launch, and short enough to share the GPU with a display.
constexpr double launch_seconds = 0.005;
constexpr int tag_era_bits = 30;  // mailboxes are cleared once an era, which is before a tag repeats

class CudaEngine final : public Engine {
 public:
  CudaEngine(const core::ImageView& image, const GpuContext& context, const GpuLimits& limits)
      : image_(image), context_(context), plan_(plan_for_gpu(image, limits)) {
    auto building =
        std::async(std::launch::async, [&] { return compile_for_gpu(image_, plan_, limits.architecture); });
    context_.enter();
    fill_memory();
    CUmodule module = nullptr;
    check(cuModuleLoadData(&module, building.get().data()), "load the kernel");
    module_.reset(module);
    check(cuModuleGetFunction(&kernel_, module, generated_entry), "find the kernel");
    check(cuFuncSetAttribute(kernel_, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                             static_cast<int>(plan_.resident_words * 4)),
          "reserve shared memory");
  }

  double run(const Slice& slice) override {
    context_.enter();
    std::vector<ranvier_feed> feeds(slice.feeds.begin(), slice.feeds.end());
    std::vector<ranvier_tap> taps(slice.taps.begin(), slice.taps.end());
    stage(slice, feeds, taps);
    const SliceTables tables(image_, plan_, {slice.steps_done, slice.steps, feeds, taps});
    const device::Launch launch{state_.at<int>(),
                                synapses_.at<unsigned char>(),
                                mail_.at<device::U64>(),
                                barrier_.at<unsigned>(),
                                place(ports_, tables.ports),
                                place(taps_, tables.taps),
                                tables.group_taps,
                                static_cast<int>(tables.taps.size()),
                                slice.steps_done,
                                slice.steps_done,
                                0};

    const Stopwatch watch(CLOCK_MONOTONIC);
    for (const std::span<std::int32_t> raster : tables.rasters) zero(raster.data(), raster.size_bytes());
    launch_until(launch, slice.steps_done + slice.steps);
    const double seconds = watch.seconds();
    for (std::size_t i = 0; i < taps.size(); ++i) {
      download(slice.taps[i].rows, taps[i].rows, core::tap_words(image_, slice, taps[i]) * 4);
    }
    return seconds;
  }

  void seek(uint64_t /*steps_done*/) override {
    context_.enter();
    mail_.clear();
  }

  void read_variable(uint32_t variable, std::int32_t* values) override {
    context_.enter();
    download(values, state_.at<int>() + plan_.homes[variable].offset, image_.variables[variable].words() * 4);
  }

  void write_variable(uint32_t variable, const std::int32_t* values) override {
    context_.enter();
    upload(state_.at<int>() + plan_.homes[variable].offset, values, image_.variables[variable].words() * 4);
  }

  void read_synmem(uint32_t connection, uint64_t first, uint64_t count, uint64_t* words) override {
    context_.enter();
    const RowsPlan& rows = plan_.connections[connection];
    std::vector<unsigned char> planes(rows.fields_bytes);
    download(planes.data(), synapses_.at<void>(rows.fields_offset), planes.size());
    std::vector<uint64_t> all(image_.connections[connection].words);
    arrangement_.pack(connection, planes.data(), all.data());
    std::copy_n(all.data() + first, count, words);
  }

  void write_synmem(uint32_t connection, const uint64_t* words) override {
    context_.enter();
    const RowsPlan& rows = plan_.connections[connection];
    std::vector<unsigned char> planes(rows.fields_bytes);
    arrangement_.unpack(connection, words, planes.data());
    upload(synapses_.at<void>(rows.fields_offset), planes.data(), planes.size());
  }

 private:
  template <class T>
  static const T* place(GpuMemory& memory, const std::vector<T>& values) {
    memory.reserve(values.size() * sizeof(T));
    upload(memory.at<T>(), values.data(), values.size() * sizeof(T));
    return memory.at<T>();
  }

  void fill_memory() {
    mail_.reserve(plan_.mail_words() * 8);
    mail_.clear();
    barrier_.reserve(sizeof(unsigned) * device::barrier_words);
    barrier_.clear();
    std::vector<std::int32_t> state(plan_.state_words);
    arrangement_.fill_state(state.data());
    place(state_, state);
    synapses_.reserve(plan_.synapse_bytes);
    std::vector<unsigned char> synapses(plan_.synapse_bytes);
    arrangement_.fill_synapses(synapses.data());
    place(synapses_, synapses);
  }

  // Points feeds and taps at room on the device, and fills the feeds'.
  void stage(const Slice& slice, std::span<ranvier_feed> feeds, std::span<ranvier_tap> taps) {
    const auto feed_words = [&](const ranvier_feed& feed) {
      return uint64_t{feed.rows} * image_.groups[feed.group].size;
    };
    uint64_t words = 0;
    for (const ranvier_feed& feed : feeds) words += feed_words(feed);
    for (const ranvier_tap& tap : taps) words += core::tap_words(image_, slice, tap);
    traffic_.reserve(words * 4);
    auto* next = traffic_.at<std::int32_t>();
    for (ranvier_feed& feed : feeds) {
      upload(next, feed.values, feed_words(feed) * 4);
      feed.values = std::exchange(next, next + feed_words(feed));
    }
    for (ranvier_tap& tap : taps) tap.rows = std::exchange(next, next + core::tap_words(image_, slice, tap));
  }

  void launch_until(device::Launch launch, uint64_t last_step) {
    for (; launch.steps_done < last_step; launch.steps_done += launch.steps) {
      if (const uint64_t era = launch.steps_done >> tag_era_bits; std::exchange(era_, era) != era) {
        mail_.clear();
      }
      launch.steps = static_cast<int>(std::min<uint64_t>(launch_steps_, last_step - launch.steps_done));
      const Stopwatch watch(CLOCK_MONOTONIC);
      void* arguments[] = {&launch};
      check(cuLaunchCooperativeKernel(kernel_, plan_.workers, 1, 1, device::block_threads, 1, 1,
                                      plan_.resident_words * 4, nullptr, arguments),
            "launch the kernel");
      check(cuStreamSynchronize(nullptr), "run the kernel");
      const double fitting = launch.steps * std::min(8.0, launch_seconds / watch.seconds());
      if (std::cmp_equal(launch.steps, launch_steps_) || fitting < launch.steps) {
        launch_steps_ = static_cast<uint64_t>(std::clamp(fitting, 1.0, 1e6));
      }
    }
  }

  const core::ImageView& image_;
  const GpuContext& context_;
  Plan plan_;
  Arrangement arrangement_{image_, plan_};
  GpuMemory state_, synapses_, mail_, barrier_, ports_, taps_, traffic_;
  std::unique_ptr<CUmod_st, CUresult (*)(CUmodule)> module_{nullptr, &cuModuleUnload};
  CUfunction kernel_ = nullptr;
  uint64_t launch_steps_ = 16;
  uint64_t era_ = 0;
};

}  // namespace

std::unique_ptr<Engine> make_cuda_engine(const core::ImageView& image, const GpuContext& context,
                                         const GpuLimits& limits) {
  return std::make_unique<CudaEngine>(image, context, limits);
}

}  // namespace ranvier::kernels
