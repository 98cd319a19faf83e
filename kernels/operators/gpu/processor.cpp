// The operators' processor on a GPU, which is built as factories/cuda.so.
#include <deque>
#include <utility>

#include "operators/gpu/command_graph.hpp"

namespace ranvier::gpu_operators {
namespace {

using operators::Table;

class GpuProcessor final : public operators::Processor {
 public:
  GpuProcessor(int ordinal, const operators::SharedModules& shared)
      : queue_(kernels::GpuInfo(ordinal), shared.algebra) {}
  ~GpuProcessor() override { queue_.enter_to_free(); }

  [[nodiscard]] bool is_gpu() const override { return true; }

  // Small arrays lie end to end, so that equal operators' arrays are evenly spaced, as a cuFFT batch
  // needs.
  float* allocate(std::uint64_t words) override {
    constexpr std::uint64_t arena_words = 4 << 20, alignment = 64;
    queue_.enter();
    words = (words + alignment - 1) / alignment * alignment;
    if (words > arena_words / 8) return add_zeros(words);
    if (words > arena_.size()) arena_ = {add_zeros(arena_words), arena_words};
    return std::exchange(arena_, arena_.subspan(words)).data();
  }

  const float* upload_constant(const Table& table, std::uint64_t words) override {
    float*& copy = tables_[table];
    if (copy == nullptr) {
      queue_.enter();
      copy = add_zeros(words);
      put(copy, {table.get(), words});
    }
    return copy;
  }

  void put(float* to, std::span<const float> from) override {
    queue_.enter();
    queue_.upload(to, from.data(), from.size_bytes());
  }
  void get(std::span<float> to, const float* from) override {
    queue_.enter();
    queue_.download(to.data(), from, to.size_bytes());
  }
  void clear(float* first, std::uint64_t words) override {
    queue_.enter();
    queue_.zero(first, words * sizeof(float));
  }

  void load(const ranvier_module& module) override {
    queue_.enter();
    queue_.load(module);
  }
  std::unique_ptr<operators::CommandGraph> prepare(std::vector<operators::Loop> loops) override {
    queue_.enter();
    return make_command_graph(queue_, std::move(loops));
  }

 private:
  float* add_zeros(std::uint64_t words) {
    kernels::GpuMemory& memory = memories_.emplace_back();
    memory.reserve(words * sizeof(float));
    queue_.zero(memory.at<void>(), words * sizeof(float));
    return memory.at<float>();
  }

  CudaQueue queue_;
  std::deque<kernels::GpuMemory> memories_;
  std::span<float> arena_;
  std::map<Table, float*> tables_;
};

operators::Processor* open(const std::string& address, const operators::SharedModules& shared) {
  return new GpuProcessor(std::stoi(address), shared);
}

}  // namespace
}  // namespace ranvier::gpu_operators

extern "C" __attribute__((visibility("default")))
const ranvier::operators::ProcessorEntry ranvier_processor_entry{ranvier::operators::factory_version,
                                                                 sizeof(ranvier::operators::ProcessorEntry),
                                                                 &ranvier::gpu_operators::open};
