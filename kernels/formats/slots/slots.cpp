// The slots format: a fixed number of slots for each target, each of which names its source. Rewiring then
// changes only a field. In return, each step looks at every slot.
#include <fmt/format.h>

#include <numeric>

#include "formats/formats.hpp"
#include "formats/row_storage.hpp"

namespace ranvier::kernels {
namespace {

class SlotStorage final : public RowStorage {
 public:
  SlotStorage(Program& program, std::uint32_t connection) : RowStorage(program, connection) {}

  Refusals lay_out() override {
    add_planes({{"slot", connection_.capacity()}, {"target", target_count()}});
    return {};
  }

  std::vector<Stage> expand(const Stage& stage, std::uint32_t entry) override {
    Stage own = RowStorage::expand(stage, entry)[0];
    own.accesses.push_back(
        {program_.connections[index_].planes[core::source_field], Mode::read, Reach::tile});
    if (own.takes_spikes) own.accesses.push_back({source_spikes(), Mode::read, Reach::all_lanes});
    own.takes_spikes = own.ends_with_barrier = false;
    return {own};
  }

  [[nodiscard]] std::string device_file() const override { return "slot_rows"; }
  void load(Memory& memory) override { load_planes(memory); }

 private:
  [[nodiscard]] std::uint32_t target_count() const { return image_.groups[connection_.target].size; }
  [[nodiscard]] std::uint32_t source_spikes() const { return image_.groups[connection_.source].spikes(); }

  void locate(const RowPart& part, std::span<std::uint64_t> indices) const override {
    const core::Segment& segment = image_.segments[connection_.segments.first + part.segment];
    std::iota(
        indices.begin(), indices.end(),
        std::uint64_t{part.row} * target_count() + image_.cores[segment.core].neurons.first + part.first);
  }

  std::string declare_rows(FunctionWriter& out, const Stage& /*stage*/) const override {
    return fmt::format("const SlotRows rows{{{}, tiling.size}};\n",
                       out.integer("capacity", connection_.capacity()));
  }

  // The statements have `is_free`, and `source`, which is 0 in a free slot.
  std::string for_slots(FunctionWriter& out, const std::string& statements) const {
    const std::string held = field_value(out, index_, core::source_field);
    return fmt::format(R"(rows.for_slots(tile, [&](int target, int i, U64 at) RANVIER_BODY {{
const int held = {};
const bool is_free = static_cast<unsigned>(held) >= static_cast<unsigned>({});
const int source = is_free ? 0 : held;
{}}});
)",
                       held, out.integer("sources", source_count()), statements);
  }

  std::string emit_delivery(FunctionWriter& out, const Delivery& delivery) const override {
    const std::string spikes = out.group_start(source_spikes());
    return for_slots(
        out, fmt::format("const int payload = {}[source];\nif (payload == 0 || is_free) return;\n{}", spikes,
                         emit_term(out, delivery)));
  }

  std::string emit_visits(FunctionWriter& out, const core::Pass& pass) const override {
    std::string is_visited = pass.source_flag == none && pass.target_flag == none ? "true" : "false";
    if (pass.source_flag != none)
      is_visited += fmt::format(" || (!is_free && {}[source] != 0)", out.group_start(pass.source_flag));
    if (pass.target_flag != none)
      is_visited += fmt::format(" || {}[i] != 0", out.tile_start(pass.target_flag));
    return for_slots(out, fmt::format("if ({}) body(source, target, i, at);\n", is_visited));
  }
};

}  // namespace

const Format slots_format{"slots", "its synapses are removed and made", RANVIER_SLOTS,
                          [](const Program& program, const core::Connection& connection) {
                            return stage_cost +
                                   4 * static_cast<double>(program.image.stored_synapses(connection));
                          },
                          [](Program& program, std::uint32_t connection) -> Offer {
                            return {std::make_unique<SlotStorage>(program, connection)};
                          }};

}  // namespace ranvier::kernels
