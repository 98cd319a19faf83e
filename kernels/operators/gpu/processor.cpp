// The kernel factory for CUDA.
#include <deque>
#include <utility>

#include "factory/gpu/routine.hpp"

namespace ranvier::factory {
namespace {

using operators::Table;

class GpuProcessor final : public operators::Processor {
 public:
  GpuProcessor(int ordinal, const operators::SharedModules& shared)
      : workshop_(kernels::GpuInfo(ordinal), shared.algebra) {}
  ~GpuProcessor() override { workshop_.enter_to_free(); }

  [[nodiscard]] bool is_gpu() const override { return true; }

  // Small arrays lie end to end, so that those of equal operators are evenly apart and can be transformed
  // together.
  float* allocate(std::uint64_t words) override {
    constexpr std::uint64_t shelf_words = 4 << 20, alignment = 64;
    workshop_.enter();
    words = (words + alignment - 1) / alignment * alignment;
    if (words > shelf_words / 8) return add_zeros(words);
    if (words > shelf_.size()) shelf_ = {add_zeros(shelf_words), shelf_words};
    return std::exchange(shelf_, shelf_.subspan(words)).data();
  }

  const float* share(const Table& table, std::uint64_t words) override {
    float*& copy = tables_[table];
    if (copy == nullptr) {
      workshop_.enter();
      copy = add_zeros(words);
      put(copy, {table.get(), words});
    }
    return copy;
  }

  void put(float* to, std::span<const float> from) override {
    workshop_.enter();
    workshop_.upload(to, from.data(), from.size_bytes());
  }
  void get(std::span<float> to, const float* from) override {
    workshop_.enter();
    workshop_.download(to.data(), from, to.size_bytes());
  }
  void clear(float* first, std::uint64_t words) override {
    workshop_.enter();
    workshop_.zero(first, words * sizeof(float));
  }

  void load(const ranvier_module& module) override {
    workshop_.enter();
    workshop_.load(module);
  }
  std::unique_ptr<operators::Routine> prepare(std::vector<operators::Passage> passages) override {
    workshop_.enter();
    return make_routine(workshop_, std::move(passages));
  }

 private:
  float* add_zeros(std::uint64_t words) {
    kernels::GpuMemory& memory = memories_.emplace_back();
    memory.reserve(words * sizeof(float));
    workshop_.zero(memory.at<void>(), words * sizeof(float));
    return memory.at<float>();
  }

  Workshop workshop_;
  std::deque<kernels::GpuMemory> memories_;
  std::span<float> shelf_;
  std::map<Table, float*> tables_;
};

operators::Processor* open(const std::string& address, const operators::SharedModules& shared) {
  return new GpuProcessor(std::stoi(address), shared);
}

}  // namespace
}  // namespace ranvier::factory

extern "C" __attribute__((visibility("default")))
const ranvier::operators::ProcessorEntry ranvier_processor_entry{
    ranvier::operators::factory_version, sizeof(ranvier::operators::ProcessorEntry), &ranvier::factory::open};
