#include "reference/hosted.hpp"

#include <algorithm>
#include <vector>

#include "reference/machine.hpp"

namespace ranvier::kernels {
namespace {

class ReferenceEngine final : public Engine {
 public:
  explicit ReferenceEngine(const core::ImageView& image)
      : image_(image),
        memory_(reference::Machine::memory_words(image)),
        synmem_(image.synmem.size()),
        machine_(image, memory_, synmem_) {}

  double run(const Slice& slice) override {
    const Stopwatch watch(CLOCK_THREAD_CPUTIME_ID);
    for (std::uint32_t i = 0; i < slice.steps; ++i) {
      present_inputs(slice);
      machine_.step();
      for (const ranvier_tap& tap : slice.taps) record(slice, tap);
    }
    return watch.seconds();
  }

  void read_variable(std::uint32_t variable, std::int32_t* values) override {
    std::ranges::copy(machine_.values(variable), values);
  }

  void write_variable(std::uint32_t variable, const std::int32_t* values) override {
    const std::span<std::int32_t> own = machine_.values(variable);
    std::copy_n(values, own.size(), own.data());
  }

  void read_synmem(std::uint32_t connection, std::uint64_t* words) override {
    std::ranges::copy(machine_.words(image_.connections[connection]), words);
  }

  void write_synmem(std::uint32_t connection, const std::uint64_t* words) override {
    const std::span<std::uint64_t> own = machine_.words(image_.connections[connection]);
    std::copy_n(words, own.size(), own.data());
  }

 private:
  void present_inputs(const Slice& slice) {
    for (const core::Group& group : image_.groups) {
      if (group.is_input()) std::ranges::fill(machine_.values(group.spikes()), 0);
    }
    const std::uint64_t done = machine_.steps_done();
    for (const ranvier_feed& feed : slice.feeds) {
      const core::Group& group = image_.groups[feed.group];
      const std::uint64_t row = done / group.every - core::rows_due(group.every, slice.steps_done);
      if (done % group.every == 0 && row < feed.rows)
        write_variable(group.spikes(), feed.values + row * group.size);
    }
  }

  void record(const Slice& slice, const ranvier_tap& tap) {
    const std::uint64_t step = machine_.steps_done();
    if (step % tap.every != 0) return;
    const core::Variable& variable = image_.variables[tap.variable];
    const std::uint64_t words = row_words(variable, tap);
    std::int32_t* row = tap.rows + (step / tap.every - slice.steps_done / tap.every - 1) * words;
    if (tap.as_bits == 0) {
      read_variable(tap.variable, row);
      return;
    }
    std::fill_n(row, words, 0);
    const std::span<const std::int32_t> values = machine_.values(tap.variable);
    for (std::uint32_t lane = 0; lane < variable.lanes; ++lane) {
      if (values[lane] != 0) row[lane / 32] |= core::shl(1, static_cast<int>(lane % 32));
    }
  }

  const core::ImageView& image_;
  std::vector<std::int32_t> memory_;
  std::vector<std::uint64_t> synmem_;
  reference::Machine machine_;
};

}  // namespace

std::unique_ptr<Engine> make_reference_engine(const core::ImageView& image) {
  return std::make_unique<ReferenceEngine>(image);
}

}  // namespace ranvier::kernels
