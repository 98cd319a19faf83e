#include "cpu/cpu_engine.hpp"

#include <sched.h>

#include <algorithm>
#include <boost/align/aligned_allocator.hpp>
#include <future>
#include <thread>

#include "codegen/arrangement.hpp"
#include "codegen/generator.hpp"

namespace ranvier::kernels {
namespace {

template <class T>
using Aligned = std::vector<T, boost::alignment::aligned_allocator<T, 128>>;

unsigned useful_threads(const core::ImageView& image) {
  constexpr std::uint64_t cost_per_thread = 400'000;  // several times what meeting the others costs
  cpu_set_t allowed;
  const int processors = sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : 1;
  return static_cast<unsigned>(std::clamp<std::uint64_t>(step_cost(image) / cost_per_thread, 1, processors));
}

class CpuEngine final : public Engine {
 public:
  CpuEngine(const core::ImageView& image, const NativeCompiler& compiler, unsigned threads)
      : image_(image),
        plan_(image, {.workers = threads}),
        state_(plan_.state_words),
        synapses_(plan_.synapse_bytes),
        mail_(plan_.mail_words()) {
    auto building = std::async(std::launch::async, [&] {
      return compiler.build(generate(image_, plan_, Dialect::cpu), generated_entry);
    });
    arrangement_.fill_state(state_.data());
    arrangement_.fill_synapses(synapses_.data());
    code_ = building.get();
  }

  double run(const Slice& slice) override {
    const Stopwatch watch(plan_.workers == 1 ? CLOCK_THREAD_CPUTIME_ID : CLOCK_MONOTONIC);
    const SliceTables tables(image_, plan_, slice);
    for (const std::span<std::int32_t> raster : tables.rasters) std::ranges::fill(raster, 0);
    const device::Launch launch{state_.data(),
                                synapses_.data(),
                                mail_.data(),
                                barrier_.data(),
                                tables.ports.data(),
                                tables.taps.data(),
                                tables.group_taps,
                                static_cast<int>(tables.taps.size()),
                                slice.steps_done,
                                slice.steps_done,
                                static_cast<int>(slice.steps)};
    run_workers(launch);
    return watch.seconds();
  }

  void seek(std::uint64_t /*steps_done*/) override {}

  void read_variable(std::uint32_t variable, std::int32_t* values) override {
    std::copy_n(&state_[plan_.homes[variable].offset], image_.variables[variable].words(), values);
  }

  void write_variable(std::uint32_t variable, const std::int32_t* values) override {
    std::copy_n(values, image_.variables[variable].words(), &state_[plan_.homes[variable].offset]);
  }

  void read_synmem(std::uint32_t connection, std::uint64_t first, std::uint64_t count,
                   std::uint64_t* words) override {
    std::vector<std::uint64_t> all(image_.connections[connection].words);
    arrangement_.pack(connection, planes(connection), all.data());
    std::copy_n(all.data() + first, count, words);
  }

  void write_synmem(std::uint32_t connection, const std::uint64_t* words) override {
    arrangement_.unpack(connection, words, planes(connection));
  }

 private:
  unsigned char* planes(std::uint32_t connection) {
    return synapses_.data() + plan_.connections[connection].fields_offset;
  }

  void run_workers(const device::Launch& launch) const {
    const auto run_steps = reinterpret_cast<void (*)(const device::Launch*, int)>(code_.get());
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

  const core::ImageView& image_;
  Plan plan_;
  Arrangement arrangement_{image_, plan_};
  Aligned<std::int32_t> state_;
  Aligned<unsigned char> synapses_;
  Aligned<device::U64> mail_;
  Aligned<unsigned> barrier_ = Aligned<unsigned>(device::barrier_words);
  std::shared_ptr<void> code_;
};

}  // namespace

std::unique_ptr<Engine> make_cpu_engine(const core::ImageView& image, const NativeCompiler& compiler,
                                        unsigned threads) {
  return std::make_unique<CpuEngine>(image, compiler, threads == 0 ? useful_threads(image) : threads);
}

}  // namespace ranvier::kernels
