#include "formats/row_storage.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "emitter/range_test.hpp"
#include "emitter/stage_emitter.hpp"

namespace ranvier::kernels {

using std::uint32_t;
using std::uint64_t;

std::string synapse_lambda(const std::string& statements) {
  return fmt::format("[&](auto source, auto target, auto i, auto at) RANVIER_BODY {{\n{}}}", statements);
}

bool has_column_pass(const core::ImageView& image, const core::Connection& connection) {
  return std::ranges::any_of(core::slice(image.passes, connection.passes),
                             [](const core::Pass& pass) { return pass.target_flag != none; });
}

uint64_t RowStorage::row_length() const {
  return image_.stored_synapses(connection_) * 3 / 2 / (uint64_t{source_count()} * target_tiling().tiles) + 1;
}

// A team has enough threads for most rows to take one round.
uint64_t RowStorage::row_team() const {
  return program_.target.has_threads() ? std::bit_ceil(std::min<uint64_t>(row_length(), 32)) : 1;
}

// Each delivery to a group starts at another thread, so that short ones run side by side. Those of merged_csr
// start at 0.
uint32_t RowStorage::first_row_thread() const {
  uint32_t thread = program_.threads * 7 / 32;
  for (uint32_t i = index_ - std::min(index_, 8U); i < index_; ++i) {
    if (image_.connections[i].target == connection_.target &&
        program_.connections[i].format == program_.connections[index_].format)
      thread += 384;
  }
  return thread / 32 * 32 % program_.threads;
}

std::vector<Stage> RowStorage::expand(const Stage& stage, uint32_t /*entry*/) {
  Stage own = stage;
  add_plane_accesses(own, stage.code);
  if (stage.action == Action::deliver_spikes && !has_one_delay()) {
    own.accesses.push_back(
        {program_.connections[index_].planes[connection_.delay_field], Mode::read, Reach::tile});
  }
  if (stage.action == Action::pass_over_synapses) {
    const core::Pass& pass = image_.passes[stage.index];
    own.ends_with_barrier = pass.target_flag != none ? columns_end_with_barrier() : pass.source_flag != none;
  }
  return {own};
}

std::string RowStorage::emit(FunctionWriter& out, const Stage& stage) const {
  if (stage.action == Action::pass_over_synapses) {
    const core::Pass& pass = image_.passes[stage.index];
    const auto rounds = [&](bool skips_checks) {
      const PrintedProgram code = print_microcode(out, stage, pass.code, pass.hook, skips_checks);
      const std::string rows = declare_rows(out, stage);
      const std::string bodies = declare_bodies(out, stage, code.body);
      return emit_rounds(pass, code.before + rows + bodies +
                                   (stage.takes_spikes ? emit_listed_visits(out) : emit_visits(out, pass)));
    };
    // A CPU walks a full column one synapse at a time, but can test all its neurons' variables in vectors.
    const bool walks_full_columns = !program_.target.has_threads() &&
                                    connection_.addressing == RANVIER_DENSE_ROWS &&
                                    pass.target_flag != none && pass.source_flag == none;
    const std::string is_safe =
        walks_full_columns && program_.options.is_on("pace_checks") ? emit_range_test(out, stage) : "";
    if (is_safe.empty()) return rounds(false);
    const std::string flags = out.tile_start(pass.target_flag), unchecked = rounds(true);
    return fmt::format("if (all_fit({}, tile.count, 0)) return;\nif ({}) {{\n{}}} else {{\n{}}}\n", flags,
                       is_safe, unchecked, rounds(false));
  }
  const GroupPlan& from = program_.groups[connection_.source];
  const core::DelayRange delays = image_.delays(connection_);
  const uint32_t sums = program_.connections[index_].sums;
  Delivery delivery{
      .weight = print_microcode(out, stage, connection_.weight, RANVIER_WEIGHT),
      .first_id = from.is_local ? "0" : out.integer("first_id", from.tiling.first_id),
      .delay = !has_one_delay()  ? field_value(out, index_, connection_.delay_field)
               : delays.min == 0 ? "0"
                                 : out.integer("delay", delays.min),
      .carry_factor = sums == none ? "1" : out.integer("carry_factor", connection_.finish_carry_factor()),
      .is_graded = connection_.graded != 0 && from.is_graded};
  if (sums == none) {
    delivery.sums = out.due(connection_.accumulator, delivery.delay);
  } else if (has_one_delay()) {
    delivery.sums = out.tile_start(sums);
  } else {
    delivery.sums = fmt::format("{} + ({} - {}) * {}", out.tile_start(sums), delivery.delay,
                                out.integer("delay", delays.min), out.stride(sums));
  }
  const std::string rows = declare_rows(out, stage);
  return delivery.weight.before + rows + emit_delivery(out, delivery);
}

std::string RowStorage::declare_bodies(FunctionWriter& /*out*/, const Stage& /*stage*/,
                                       const std::string& statements) const {
  return fmt::format("const auto body = {};\nconst auto& row_body = body;\n", synapse_lambda(statements));
}

std::string RowStorage::emit_term(FunctionWriter& out, const Delivery& delivery) const {
  const bool is_exact = image_.carries_of(connection_.accumulator) != none;
  const std::string term = !delivery.is_graded
                               ? delivery.weight.result
                               : fmt::format("{}{}, payload)", is_exact ? "exact_product(target, " : "mul(",
                                             delivery.weight.result);
  return delivery.weight.body +
         emit_add(out, index_, delivery.sums, delivery.delay, term, delivery.carry_factor);
}

std::string RowStorage::emit_delivery(FunctionWriter& out, const Delivery& delivery) const {
  const std::string add = emit_term(out, delivery);
  return fmt::format(R"(parallel_for<{0}>(spikes.count, {1}, [&](int k, auto team) {{
rows.prefetch_rows(tile, spikes, k, {2});
const int from = spikes.id(k) - {2};
if (static_cast<unsigned>(from) >= {3}) return;
const int payload = spikes.payload(k);
rows.for_row(team, tile, from, {4});
}});
)",
                     row_team(), out.integer("first_thread", first_row_thread()), delivery.first_id,
                     out.integer("sources", source_count()), synapse_lambda(add));
}

std::string RowStorage::emit_listed_visits(FunctionWriter& out) const {
  const GroupPlan& from = program_.groups[connection_.source];
  if (from.is_local) return "rows.for_rows(tile, spikes, row_body);\n";
  const std::string first_id = out.integer("first_id", from.tiling.first_id);
  return fmt::format("rows.for_rows(tile, spikes_of(spikes, {}, {}), row_body);\n", first_id,
                     out.integer("sources", source_count()));
}

// Visits each synapse that has either flag set, once; with no flags, every synapse.
std::string RowStorage::emit_visits(FunctionWriter& out, const core::Pass& pass) const {
  const std::string sources = out.integer("sources", source_count());
  std::string text;
  if (pass.source_flag != none) {
    text += fmt::format(
        "with_flagged(w, {}, {}, [&](const auto& list) {{ rows.for_rows(tile, list, row_body); }});\n",
        out.group_start(pass.source_flag), sources);
  }
  if (pass.target_flag != none) {
    text += fmt::format("rows.for_columns(w, tile, {}, {}, body);\n", out.group_start(pass.source_flag),
                        out.tile_start(pass.target_flag));
  }
  if (pass.source_flag == none && pass.target_flag == none)
    text += fmt::format("rows.for_rows(tile, AllSources{{{}}}, row_body);\n", sources);
  return text;
}

}  // namespace ranvier::kernels
