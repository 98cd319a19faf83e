// The csr format: compressed sparse rows, cut at the target's tiles, with an index of columns if a rule needs
// one. It holds any indexed connection, and is the one for sparse synapses that learn.
#include <fmt/format.h>

#include <numeric>

#include "formats/arrival.hpp"
#include "formats/formats.hpp"
#include "formats/row_storage.hpp"
#include "ir/microcode.hpp"

namespace ranvier::kernels {
namespace {

class CsrStorage final : public RowStorage {
 public:
  CsrStorage(Program& program, std::uint32_t connection) : RowStorage(program, connection) {}

  [[nodiscard]] Traits traits() const override {
    return {.can_pass_over_list = true, .reads_few_sources = true};
  }

  Refusals lay_out() override {
    const Tiling& tiling = target_tiling();
    const std::vector<Axis> synapses{{"synapse", image_.stored_synapses(connection_)}};
    row_ptr_ =
        add_array("row_ptr", 4, {{"source and tile", std::uint64_t{source_count()} * tiling.tiles + 1}});
    targets_ = add_array("targets", tiling.tile <= 65536 ? 2 : 4, synapses);
    if (visits_columns()) {
      column_ptr_ = add_array("column_ptr", 4, {{"target", static_cast<std::uint64_t>(tiling.size) + 1}});
      columns_ = add_array("columns", 8, synapses);
    }
    for (const std::uint32_t index : {row_ptr_, targets_, column_ptr_, columns_}) {
      if (index != none) program_.buffers[index].is_constant = true;
    }
    add_planes({{"synapse", synapses[0].size + 16}});  // with room for a vector load at the end
    return {};
  }

  [[nodiscard]] std::string device_file() const override {
    return fmt::format("csr_{}", program_.target.name);
  }

  void load(Memory& memory) override {
    order_ = SourceOrder(image_, connection_);
    program_.buffers[targets_].bytes == 2 ? load_index<std::uint16_t>(memory)
                                          : load_index<std::uint32_t>(memory);
    load_planes(memory);
  }

 private:
  void locate(const RowPart& part, std::span<std::uint64_t> indices) const override {
    std::iota(indices.begin(), indices.end(), std::uint64_t{order_.start_of(part)});
  }

  [[nodiscard]] bool columns_end_with_barrier() const override { return true; }

  template <class Lane>
  void load_index(Memory& memory) const {
    const std::uint64_t tiles = target_tiling().tiles;
    const std::uint32_t tile = target_tiling().tile;
    std::vector<std::uint32_t> row_ptr(program_.buffers[row_ptr_].elements());
    std::vector<Lane> targets(program_.buffers[targets_].elements());
    order_.for_each_synapse(image_, connection_,
                            [&](std::uint32_t source, std::uint32_t target, std::uint32_t at) {
                              ++row_ptr[source * tiles + target / tile + 1];
                              targets[at] = static_cast<Lane>(target % tile);
                            });
    std::partial_sum(row_ptr.begin(), row_ptr.end(), row_ptr.begin());
    memory.fill(program_.buffers[row_ptr_], row_ptr);
    memory.fill(program_.buffers[targets_], targets);
    if (columns_ == none) return;

    const auto for_each = [&](auto visit) {
      for (std::uint64_t part = 0; part + 1 < row_ptr.size(); ++part) {
        const std::uint64_t source = part / tiles, first_target = part % tiles * tile;
        for (std::uint32_t at = row_ptr[part]; at != row_ptr[part + 1]; ++at)
          visit(source, first_target + targets[at], at);
      }
    };
    std::vector<std::uint32_t> next(program_.buffers[column_ptr_].elements());
    for_each([&](std::uint64_t, std::uint64_t target, std::uint32_t) { ++next[target + 1]; });
    std::partial_sum(next.begin(), next.end(), next.begin());
    memory.fill(program_.buffers[column_ptr_], next);
    std::vector<std::uint64_t> columns(targets.size());
    for_each([&](std::uint64_t source, std::uint64_t target, std::uint32_t at) {
      columns[next[target]++] = source << 32 | at;
    });
    memory.fill(program_.buffers[columns_], columns);
  }

  [[nodiscard]] std::optional<std::uint32_t> arrival_test(const core::Pass& pass) const {
    const bool is_wanted = !program_.target.has_threads() && program_.options.is_on("skip_idle_synapses");
    return is_wanted ? find_arrival_test(image_, connection_, pass) : std::nullopt;
  }

  // Rows leave out the synapses at which no spike arrives, and leave those of flagged targets to the columns.
  std::string emit_visits(FunctionWriter& out, const core::Pass& pass) const override {
    const std::optional<std::uint32_t> test = arrival_test(pass);
    if (!test) return RowStorage::emit_visits(out, pass);
    const Stage stage{.kind = StageKind::learn,
                      .action = Action::pass_over_synapses,
                      .group = connection_.target,
                      .connection = index_,
                      .code = pass.code};
    const PrintedProgram code = print_value(out, stage, pass.hook, *test);
    const std::string sources = out.integer("sources", source_count()),
                      flags = out.tile_start(pass.target_flag);
    const std::string rows =
        fmt::format(R"(const auto arrives = [&](int source, I64 at) RANVIER_BODY {{
const Wide target;
{}return Wide({});
}};
with_flagged(w, {}, {}, [&](const auto& list) {{ rows.for_arrivals(tile, list, arrives, {}, body); }});
)",
                    code.body, code.result, out.group_start(pass.source_flag), sources, flags);
    return pass.target_flag == none
               ? rows
               : rows + fmt::format("rows.for_columns(w, tile, nullptr, {}, body);\n", flags);
  }

  std::string declare_rows(FunctionWriter& out, const Stage& stage) const override {
    const char* lane = element_type(program_.buffers[targets_].bytes);
    const std::string index =
        fmt::format("{{{}, tiling.tiles, {}, {}, {}, {}}}", out.integer("sources", source_count()),
                    out.array(row_ptr_), out.array(targets_), out.array(column_ptr_), out.array(columns_));
    if (program_.target.has_threads()) return fmt::format("const CsrRows<{}> rows{{{}}};\n", lane, index);

    std::string prefetched;
    int count = 0;
    for (const std::uint32_t plane : program_.connections[index_].planes) {
      if (std::ranges::count(stage.accesses, plane, &Access::buffer) == 0 ||
          !program_.options.is_on("prefetch"))
        continue;
      prefetched += fmt::format("{{reinterpret_cast<const char*>({}), {}}}, ", out.array(plane),
                                program_.buffers[plane].bytes);
      ++count;
    }
    constexpr std::uint64_t gather_cost = 32;  // below it, a rule is faster one synapse at a time
    const Code code = core::slice(image_.code, stage.code);
    // A short vector repeats a synapse, which a sum would count twice.
    const bool may_gather = std::ranges::none_of(code, core::is_reduction, &core::Instruction::op);
    const bool is_costly = lane_cost(code) >= gather_cost;
    const std::uint64_t column_length = image_.stored_synapses(connection_) / target_tiling().size;
    // The fields of a long row need no gathers, and a vector has the synapses of only one column.
    return fmt::format("const CsrRows<{}, {}, {}, {}> rows{{{}, {{{}}}}};\n", lane, count,
                       may_gather && (is_costly || row_length() >= 128),
                       may_gather && column_length >= (is_costly ? 6 : 64), index, prefetched);
  }

  std::uint32_t row_ptr_ = none;  // these four are buffers: see csr_index.hpp
  std::uint32_t targets_ = none;
  std::uint32_t column_ptr_ = none;
  std::uint32_t columns_ = none;
  SourceOrder order_;
};

}  // namespace

const Format csr_format{"csr", "it is sparse", RANVIER_INDEXED_ROWS,
                        [](const Program& program, const core::Connection& connection) {
                          const auto synapses =
                              static_cast<double>(program.image.stored_synapses(connection));
                          return stage_cost + assumed_activity * synapses * 6;
                        },
                        [](Program& program, std::uint32_t connection) -> Offer {
                          if (program.target.has_threads() &&
                              has_column_pass(program.image, program.image.connections[connection]))
                            return {nullptr, "its rule visits columns"};
                          return {std::make_unique<CsrStorage>(program, connection)};
                        }};

}  // namespace ranvier::kernels
