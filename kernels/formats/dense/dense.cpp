// The dense format: a full matrix in strips of a few targets, whose rows are added as SIMD vectors.
#include <fmt/format.h>

#include <bit>

#include "formats/formats.hpp"
#include "formats/row_storage.hpp"
#include "ir/microcode.hpp"

namespace ranvier::kernels {
namespace {

class DenseStorage final : public RowStorage {
 public:
  DenseStorage(Program& program, std::uint32_t connection) : RowStorage(program, connection) {}

  [[nodiscard]] Traits traits() const override {
    const bool has_threads = program_.target.has_threads();
    const bool visits_all =
        std::ranges::any_of(core::slice(image_.passes, connection_.passes), [](const core::Pass& pass) {
          return pass.hook == RANVIER_SYNAPSE_PASS && pass.source_flag == none && pass.target_flag == none &&
                 pass.period < 8;
        });
    return {.can_pass_over_list = true,
            .takes_narrow_tiles = has_threads,
            .wants_narrow_tiles = has_threads && visits_all};
  }

  Refusals lay_out() override {
    // Learning by column wants narrow strips, and delivery wide ones.
    const bool is_long = connection_.passes.count == 0 && target_tiling().size >= 256;
    strip_ = visits_columns() ? (program_.target.has_threads() ? 8 : 16) : is_long ? 64 : 32;
    if (is_narrow()) strip_ = 8;
    // Strips a power of two apart would put a whole row into one set of a cache.
    strip_rows_ = source_count() + (source_count() % 64 == 0 ? 8 : 0);
    const std::uint64_t lanes = static_cast<std::uint64_t>(target_tiling().tiles) * target_tiling().tile;
    add_planes({{"strip", round_up(lanes, strip_) / strip_}, {"source", strip_rows_}, {"target", strip_}});
    return {};
  }

  [[nodiscard]] std::string device_file() const override { return "dense_rows"; }
  void load(Memory& memory) override { load_planes(memory); }

 private:
  [[nodiscard]] bool is_narrow() const { return target_tiling().tile % 32 != 0; }

  void locate(const RowPart& part, std::span<std::uint64_t> indices) const override {
    const core::Segment& segment = image_.segments[connection_.segments.first + part.segment];
    const int strip_bits = std::countr_zero(strip_);
    std::uint64_t target = image_.cores[segment.core].neurons.first + part.first;
    for (std::uint64_t& index : indices) {
      index = ((target >> strip_bits) * strip_rows_ + part.axon.source) * strip_ + (target & (strip_ - 1));
      ++target;
    }
  }

  std::string declare_rows(FunctionWriter& out, const Stage& /*stage*/) const override {
    std::uint32_t widest = none, bytes = 0;
    for (const std::uint32_t plane : program_.connections[index_].planes) {
      if (plane != none && program_.buffers[plane].bytes > bytes)
        bytes = program_.buffers[widest = plane].bytes;
    }
    return fmt::format(
        "const DenseRows<{}, {}, {}, {}, {}> rows{{reinterpret_cast<const char*>({}), {}}};\n",
        source_count(), strip_, strip_rows_, is_narrow() ? target_tiling().tile : out.constant_lanes(),
        target_tiling().tile % 64 == 0 ? 64 : 32, widest == none ? "state" : out.array(widest), bytes);
  }

  // A row's body takes a run of synapses. A GPU's thread copies each field's run to registers and back, since
  // its compiler does not join the accesses of several planes.
  std::string declare_bodies(FunctionWriter& out, const Stage& stage,
                             const std::string& statements) const override {
    std::string loads, aliases, stores;
    for (const std::uint32_t plane : program_.connections[index_].planes) {
      if (!program_.target.has_threads() || std::ranges::count(stage.accesses, plane, &Access::buffer) == 0)
        continue;
      const std::string array = out.array(plane);
      loads += fmt::format("auto run_of_{0} = *run_at({0}, first_at);\n", array);
      aliases += fmt::format("auto* const {0} = run_of_{0}.codes;\n", array);
      if (std::ranges::count(stage.accesses, Access{plane, Mode::write, Reach::tile}) != 0)
        stores += fmt::format("*run_at({0}, first_at) = run_of_{0};\n", array);
    }
    return fmt::format(R"(const auto body = {0};
const auto row_body = [&](int source, int first, U64 first_at) RANVIER_BODY {{
{1}rows.for_run(tile, source, first, {2}, {3});
{4}}};
)",
                       synapse_lambda(statements), loads, program_.target.has_threads() ? "0" : "first_at",
                       aliases.empty() ? "body" : synapse_lambda(aliases + statements), stores);
  }

  // With one delay, all rows add to the same sums, so their total is made in registers.
  std::string emit_delivery(FunctionWriter& out, const Delivery& delivery) const override {
    if (!has_one_delay()) return RowStorage::emit_delivery(out, delivery);
    const bool is_local = program_.groups[connection_.source].is_local;
    const std::string weight =
        synapse_lambda(fmt::format("{}return {};\n", delivery.weight.body, delivery.weight.result));
    const std::uint32_t carries = image_.carries_of(connection_.accumulator);
    if (carries == none) {
      return fmt::format("rows.template deliver<{}, {}>(tile, spikes, {}, {}, {});\n", is_local,
                         delivery.is_graded, delivery.first_id, delivery.sums, weight);
    }
    return fmt::format("rows.template deliver_exactly<{}, {}>(w, tile, spikes, {}, {}, {}, {}, {}, {});\n",
                       is_local, delivery.is_graded, delivery.first_id, delivery.sums,
                       out.due(carries, delivery.delay), delivery.carry_factor,
                       out.wide("greatest_weight", greatest_weight()), weight);
  }

  // The greatest size of what a synapse delivers for a payload of 1.
  [[nodiscard]] std::int64_t greatest_weight() const {
    const Code code = core::slice(image_.code, connection_.weight);
    const std::vector<core::Known> known = intervals_of(code, [&](std::uint32_t i) {
      return code[i].op == RANVIER_OP_LOAD_FIELD
                 ? core::bits_of(image_.fields[connection_.fields.first + code[i].imm])
                 : core::Interval{};
    });
    return known[std::ranges::find(code, RANVIER_OP_EMIT, &core::Instruction::op)->a].values.magnitude();
  }

  std::uint32_t strip_ = 0;
  std::uint32_t strip_rows_ = 0;  // from one strip to the next
};

}  // namespace

const Format dense_format{
    "dense", "it is a full matrix, whose rows add as vectors", RANVIER_DENSE_ROWS,
    [](const Program& program, const core::Connection& connection) {
      const auto lanes = static_cast<double>(round_up(program.image.groups[connection.target].size, 32));
      const core::Group& source = program.image.groups[connection.source];
      // With few spikes, a GPU's block mostly waits: for their list, and then for their rows.
      const bool waits = program.target.has_threads() && expected_activity(source) == assumed_activity;
      return (waits ? 8000 : stage_cost) + assumed_activity * source.size * (16 + lanes / 4);
    },
    [](Program& program, std::uint32_t connection) -> Offer {
      return {std::make_unique<DenseStorage>(program, connection)};
    }};

}  // namespace ranvier::kernels
