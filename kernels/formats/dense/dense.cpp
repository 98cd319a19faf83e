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
    const bool may_be_narrow = std::ranges::any_of(image_.connections, [&](const core::Connection& other) {
      return other.target == connection_.target && visits_all(other);
    });
    return {.can_pass_over_list = true,
            .keeps_row_threads = has_threads && has_one_delay() && !may_be_narrow,
            .takes_narrow_tiles = has_threads,
            .wants_narrow_tiles = has_threads && visits_all(connection_)};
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
    if (program_.target.has_threads() && image_.learns(connection_) && has_one_delay() &&
        program_.shard.is_whole() && !program_.options.is_batched)
      add_cache();
    return {};
  }

  [[nodiscard]] std::string device_file() const override { return keeps_rows() ? "kept_rows" : "dense_rows"; }

  std::string emit(FunctionWriter& out, const Stage& stage) const override {
    if (stage.action != Action::format_specific) return RowStorage::emit(out, stage);
    if (!keeps_rows()) return "return;\n";
    const bool is_inward = stage.kind == StageKind::update;
    std::string text = declare_kept(out) + (is_inward ? "" : "if (!w.is_last) return;\nsync_worker();\n");
    each_plane(out, [&](const std::string& array, std::uint32_t earlier_bytes) {
      text += fmt::format("kept.move<{}>({}, {}, {});\n", strip_rows_, array, earlier_bytes, is_inward);
    });
    return text;
  }

  void load(Memory& memory) override { load_planes(memory); }

 private:
  // Whether a pass visits every synapse, and often.
  [[nodiscard]] bool visits_all(const core::Connection& connection) const {
    return std::ranges::any_of(core::slice(image_.passes, connection.passes), [](const core::Pass& pass) {
      return pass.hook == RANVIER_SYNAPSE_PASS && pass.source_flag == none && pass.target_flag == none &&
             pass.period < 8;
    });
  }
  [[nodiscard]] bool is_narrow() const { return target_tiling().tile % 32 != 0; }

  // A GPU's own cache serves columns badly, so a block keeps as many rows as fit: see kept_rows.cuh.
  void add_cache() {
    std::uint64_t bytes = 0;
    for (const std::uint32_t plane : program_.connections[index_].planes)
      bytes += plane == none ? 0 : program_.buffers[plane].bytes;
    if (bytes == 0) return;
    cache_ =
        add_array("kept_rows", 4,
                  {{"source", round_up(source_count(), 8) + 2}, {"word", bytes * target_tiling().tile / 4}});
    program_.buffers[cache_].cache_of = connection_.target;
    program_.buffers[cache_].may_be_cut = true;
    const auto copy = [&](StageKind kind, std::string_view part, Mode mode) {
      return Stage{.kind = kind,
                   .action = Action::format_specific,
                   .part = part,
                   .group = connection_.target,
                   .connection = index_,
                   .accesses = {{cache_, mode, Reach::tile}}};
    };
    program_.prologue.push_back(copy(StageKind::update, "keep the rows of", Mode::write));
    program_.epilogue[0].body.push_back(copy(StageKind::record, "store the kept rows of", Mode::read));
  }

  [[nodiscard]] bool keeps_rows() const {
    return cache_ != none && program_.buffers[cache_].space == Space::shared &&
           program_.buffers[cache_].width() >= 10;
  }

  // Calls visit(a plane's name, the bytes of a synapse in the planes before it).
  template <class Visit>
  void each_plane(FunctionWriter& out, Visit visit) const {
    std::uint32_t bytes = 0;
    for (const std::uint32_t plane : program_.connections[index_].planes) {
      if (plane != none) visit(out.array(plane), std::exchange(bytes, bytes + program_.buffers[plane].bytes));
    }
  }

  std::string declare_kept(FunctionWriter& out) const {
    if (!keeps_rows()) return "const NoKeptRows kept{};\n";
    // With such a pitch, the strips of a row lie in different banks.
    const std::uint64_t pitch = (program_.buffers[cache_].width() - 2) / 8 * 8 + 2;
    std::string text = fmt::format("const KeptRows<{}, {}, {}, {}> kept(w, tile, {});\n", source_count(),
                                   strip_, pitch, target_tiling().tile, out.array(cache_));
    each_plane(out, [&](const std::string& array, std::uint32_t) {
      text += fmt::format("const auto stored_{0} = {0};\n", array);
    });
    return text;
  }

  // Statements after which the planes' names stand for the memory that has the row of `source`.
  std::string find_row(FunctionWriter& out) const {
    std::string text;
    if (!keeps_rows()) return text;
    each_plane(out, [&](const std::string& array, std::uint32_t earlier_bytes) {
      text += fmt::format("const auto {0} = kept.plane(source, stored_{0}, {1});\n", array, earlier_bytes);
    });
    return text;
  }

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
    const std::string kept = declare_kept(out);
    return kept +
           fmt::format(
               "const DenseRows<{}, {}, {}, {}, {}, decltype(kept)> rows{{reinterpret_cast<const char*>({}), "
               "{}, kept}};\n",
               source_count(), strip_, strip_rows_, is_narrow() ? target_tiling().tile : out.constant_lanes(),
               target_tiling().tile % 64 == 0 ? 64 : 32, widest == none ? "state" : out.array(widest), bytes);
  }

  // A row's body takes a run of synapses. A GPU's thread copies each field's run to registers and back, since
  // its compiler does not join the accesses of several planes.
  std::string declare_bodies(FunctionWriter& out, const Stage& stage,
                             const std::string& statements) const override {
    const std::string row = find_row(out);
    std::string loads = row, aliases, stores;
    for (const std::uint32_t plane : program_.connections[index_].planes) {
      if (!program_.target.has_threads() || std::ranges::count(stage.accesses, plane, &Access::buffer) == 0)
        continue;
      const std::string array = out.array(plane);
      loads += fmt::format("auto run_of_{0} = *run_at({0}, first_at);\n", array);
      aliases += fmt::format("auto* const {0} = run_of_{0}.codes;\n", array);
      const auto writes = [&](const Access& own) { return own.buffer == plane && own.mode == Mode::write; };
      if (std::ranges::any_of(stage.accesses, writes))
        stores += fmt::format("*run_at({0}, first_at) = run_of_{0};\n", array);
    }
    return fmt::format(R"(const auto body = {0};
const auto row_body = [&](int source, int first, U64 first_at) RANVIER_BODY {{
{1}rows.for_run(tile, source, first, {2}, {3});
{4}}};
)",
                       synapse_lambda(row + statements), loads,
                       program_.target.has_threads() ? "0" : "first_at",
                       aliases.empty() ? "body" : synapse_lambda(aliases + statements), stores);
  }

  // With one delay, all rows add to the same sums, so their total is made in registers.
  std::string emit_delivery(FunctionWriter& out, const Delivery& delivery) const override {
    if (!has_one_delay()) return RowStorage::emit_delivery(out, delivery);
    const bool is_local = program_.groups[connection_.source].is_local;
    const std::string weight = synapse_lambda(
        fmt::format("{}{}return {};\n", find_row(out), delivery.weight.body, delivery.weight.result));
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

  std::uint32_t cache_ = none;  // a buffer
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
