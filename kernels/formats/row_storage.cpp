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

bool RowStorage::visits_columns() const {
  return std::ranges::any_of(core::slice(image_.passes, connection_.passes),
                             [](const core::Pass& pass) { return pass.target_flag != none; });
}

uint64_t RowStorage::row_length() const {
  return image_.stored_synapses(connection_) * 3 / 2 / (uint64_t{source_count()} * target_tiling().tiles) + 1;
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
  // A team has enough threads for most rows to take one round. Each connection's teams start at another
  // thread, so that short deliveries run side by side.
  const uint64_t team =
      program_.target.has_threads() ? std::bit_ceil(std::min<uint64_t>(row_length(), 32)) : 1;
  return fmt::format(R"(parallel_for<{0}>(spikes.count, {1}, [&](int k, auto team) {{
rows.prefetch_rows(tile, spikes, k, {2});
const int from = spikes.id(k) - {2};
if (static_cast<unsigned>(from) >= {3}) return;
const int payload = spikes.payload(k);
rows.for_row(team, tile, from, {4});
}});
)",
                     team, out.integer("first_thread", index_ * 384 % program_.threads), delivery.first_id,
                     out.integer("sources", source_count()), synapse_lambda(add));
}

std::string RowStorage::emit_listed_visits(FunctionWriter& out) const {
  const GroupPlan& from = program_.groups[connection_.source];
  if (from.is_local) return "rows.for_rows(tile, spikes, row_body);\n";
  const std::string first_id = out.integer("first_id", from.tiling.first_id);
  return fmt::format("rows.for_rows(tile, SpikesOf<List>{{spikes, {}, {}}}, row_body);\n", first_id,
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
