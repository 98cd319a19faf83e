#include "operators/host_processor.hpp"

#include <algorithm>
#include <cstring>

#include "support/pages.hpp"

namespace ranvier::operators {
namespace {

class HostCommandGraph final : public CommandGraph {
 public:
  explicit HostCommandGraph(std::vector<Loop> loops) : loops_(std::move(loops)) {}

  void run(std::uint64_t steps, std::span<const Transfer> feeds, std::span<const Transfer> probes) override {
    for (std::uint64_t step = 0; step < steps; ++step) {
      for (const Transfer& feed : feeds) {
        const float* row = feed.row_of(step);
        row != nullptr ? std::copy_n(row, feed.words, feed.array) : std::fill_n(feed.array, feed.words, 0);
      }
      std::ranges::for_each(loops_, &run_loop);
      for (const Transfer& probe : probes) {
        // The rows of a recording are ints.
        if (float* row = probe.row_of(step)) std::memcpy(row, probe.array, probe.words * sizeof(float));
      }
    }
  }

 private:
  static void run_loop(const Loop& loop) {
    std::int32_t is_open = 1;
    for (std::uint32_t round = 0; round < loop.times && is_open != 0; ++round) {
      for (const Call& call : loop.calls) call.entry->on_cpu(call.geometry, call.arguments.data());
      if (loop.gate != nullptr) std::memcpy(&is_open, loop.gate, sizeof is_open);
    }
  }

  std::vector<Loop> loops_;
};

class HostProcessor final : public Processor {
 public:
  [[nodiscard]] bool is_gpu() const override { return false; }

  float* allocate(std::uint64_t words) override {
    return arrays_.emplace_back(zeroed_vector<float>(words)).data();
  }
  const float* upload_constant(const Table& table, std::uint64_t /*words*/) override {
    return tables_.emplace_back(table).get();
  }

  void put(float* to, std::span<const float> from) override { std::ranges::copy(from, to); }
  void get(std::span<float> to, const float* from) override { std::copy_n(from, to.size(), to.begin()); }
  void clear(float* first, std::uint64_t words) override { std::fill_n(first, words, 0); }

  void load(const ranvier_module& /*module*/) override {}
  std::unique_ptr<CommandGraph> prepare(std::vector<Loop> loops) override {
    return std::make_unique<HostCommandGraph>(std::move(loops));
  }

 private:
  std::vector<Words> arrays_;
  std::vector<Table> tables_;
};

}  // namespace

std::unique_ptr<Processor> make_host_processor() { return std::make_unique<HostProcessor>(); }

}  // namespace ranvier::operators
