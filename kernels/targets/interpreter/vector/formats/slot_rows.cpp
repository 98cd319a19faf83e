// Slots, as [slot][target]. Their sources change, so every visit looks at them all.
#include <algorithm>

#include "targets/interpreter/vector/formats/plane_synapses.hpp"

namespace ranvier::kernels {
namespace {

using std::uint32_t;

class SlotRows final : public PlaneSynapses {
 public:
  SlotRows(LaneContext& context, const core::Connection& connection, std::uint64_t* words)
      : PlaneSynapses(context, connection, words) {
    make_planes(image_.stored_synapses(connection));
  }

  // A pass may change a slot's source, so rows and columns are found at once.
  void visit(LaneProgram& program, const Flagged& sources, const Flagged& targets) override {
    if (sources.list.empty()) return PlaneSynapses::visit(program, sources, targets);
    targets_ = targets;
    PlaneSynapses::visit(program, sources, {});
    targets_ = {};
  }

 private:
  [[nodiscard]] std::pair<LaneAxis, uint32_t> locate(const RowPart& part) const override {
    return {{part.row * target_count_, 1}, first_target_of(part)};
  }

  // Calls use(read), where read(target) gives the source of the target's slot of one number.
  template <class Use>
  void with_sources(uint32_t row, Use use) const {
    const Plane& plane = planes_[core::source_field];
    if (plane.width == 0)
      return use(
          [source = static_cast<uint32_t>(fields_[core::source_field].min)](std::size_t) { return source; });
    plane.with_codes([&](const auto* codes) {
      use([own = codes + row * target_count_, shift = plane.shift](std::size_t target) {
        return static_cast<uint32_t>(own[target]) << shift;
      });
    });
  }

  // Runs the slots of one number, for a list of targets or else for all. A free slot's source counts as 0.
  void run_slots(uint32_t row, std::size_t count, const uint32_t* targets) {
    const uint32_t first = row * target_count_;
    with_sources(
        row, [=, size = source_count_, sources = sources_.data(), synapses = synapses_.data()](auto read) {
          const auto held = [=](uint32_t source) { return source < size ? source : 0; };
          for (std::size_t i = 0; targets == nullptr && i < count; ++i) sources[i] = held(read(i));
          for (std::size_t i = 0; targets != nullptr && i < count; ++i)
            sources[i] = held(read(targets[i])), synapses[i] = first + targets[i];
        });
    LaneBlock block{static_cast<int>(count), {.list = sources_.data()}, {0, 1}, {first, 1}, {row}};
    if (targets != nullptr) block.target = {.list = targets}, block.synapse = {.list = synapses_.data()};
    run(block);
  }

  void visit_all() override {
    for (uint32_t row = 0; row < connection_.capacity(); ++row) run_slots(row, target_count_, nullptr);
  }

  void visit_rows(const Flagged& sources) override {
    for (const uint32_t source : sources.list) is_flagged_[source] = 1;
    for (uint32_t row = 0; row < connection_.capacity(); ++row) {
      std::size_t count = 0;
      with_sources(row, [&, size = source_count_, end = target_count_, flags = is_flagged_.data(),
                         found = found_.data(), columns = targets_](auto read) {
        for (uint32_t target = 0; target < end; ++target) {
          found[count] = target;
          count += flags[std::min(read(target), size)] | (columns.has(target) ? 1 : 0);
        }
      });
      run_slots(row, count, found_.data());
    }
    for (const uint32_t source : sources.list) is_flagged_[source] = 0;
  }

  void visit_columns(const Flagged& /*sources*/, const Flagged& targets) override {
    for (uint32_t row = 0; row < connection_.capacity(); ++row)
      run_slots(row, targets.list.size(), targets.list.data());
  }

  std::vector<std::uint8_t> is_flagged_ =
      std::vector<std::uint8_t>(source_count_ + 1);  // the last is for free slots
  PaddedVector<uint32_t> found_ = PaddedVector<uint32_t>(target_count_), sources_ = found_,
                         synapses_ = found_;  // of a block
  Flagged targets_;                           // whose columns go with the rows
};

}  // namespace

std::unique_ptr<Synapses> make_slot_rows(LaneContext& context, const core::Connection& connection,
                                         std::uint64_t* words) {
  return std::make_unique<SlotRows>(context, connection, words);
}

}  // namespace ranvier::kernels
