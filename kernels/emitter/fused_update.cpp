#include "emitter/fused_update.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "emitter/microcode_printer.hpp"

namespace ranvier::kernels {
namespace {

// Such a variable may lie in another order while the host does not look.
bool has_one_user(const Program& program, std::uint32_t buffer) {
  int users = 0;
  for_all_stages(program, [&](const Stage& stage) {
    users += std::ranges::count(stage.accesses, buffer, &Access::buffer) != 0 ? 1 : 0;
  });
  return users == 1;
}

// Statements that update four lanes, whose variables are in `kept`.
std::string update_of_four(FunctionWriter& out, const Stage& stage, bool skips_checks) {
  const bool tests = !skips_checks && out.program().groups[stage.group].safe_region;
  const std::string test = tests ? "{\n" + print_region_test(out, stage) + "}\n" : "";
  const PrintedProgram code = print_microcode(out, stage, stage.code, RANVIER_UPDATE, skips_checks);
  return fmt::format(R"([&](const FourPlaces places, int place, auto& kept, const Four sums) RANVIER_BODY {{
{}Four payloads;
each_of_four([&](int j) RANVIER_BODY {{
const int i = places.lane(place) + j;
const Wide target = tile.first + i;
{}{}payloads.of[j] = {};
}});
return finish(places, place, kept, payloads);
}})",
                     code.before, test, code.body, code.result.empty() ? "0" : code.result);
}

}  // namespace

std::string emit_fused_update(FunctionWriter& out, const Stage& stage, const std::string& product,
                              const std::string& publications, const std::string& sender_rows) {
  const Program& program = out.program();
  const GroupPlan& group = program.groups[stage.group];
  const std::vector<std::uint32_t> kept = kept_variables(program, stage);
  std::string loads, stores;
  for (std::size_t k = 0; k < kept.size(); ++k) {
    const std::string lanes = out.tile_start(kept[k]);
    const bool is_written =
        std::ranges::count(stage.accesses, Access{kept[k], Mode::write, Reach::tile}) != 0;
    const bool is_turned =
        is_written && program.buffers[kept[k]].space == Space::shared && has_one_user(program, kept[k]);
    loads +=
        fmt::format("load_four({} + places.lane(place, {})), ", lanes, is_turned ? "!was_seen" : "false");
    if (is_written)
      stores += fmt::format("store_four({} + places.lane(place, {}), kept.of[{}]);\n", lanes,
                            is_turned ? "!sender.is_seen" : "false", k);
  }
  const std::uint32_t sums = program.image.connections[stage.product].accumulator;
  const std::string port = out.integer("port", stage.group);
  const std::string spikes = out.tile_start(program.image.groups[stage.group].spikes());
  const std::string setup =
      fmt::format(R"(const bool has_product = w.launch_step() != 1;
const FourSender<Sending{{{1}, {2}, {3}}}> sender(w, {{tiling, {0}, 0}}, tile, {4});
const bool was_seen = !has_product || sender.is_probed;
const auto load = [&](const FourPlaces places, int place) RANVIER_BODY {{ return Fours<{5}>{{{{{6}}}}}; }};
const auto finish = [&](const FourPlaces places, int place, const auto& kept, const Four payloads) RANVIER_BODY {{
const unsigned bytes = fired_bytes(payloads);
{7}{8}sender.store(places.lane(place), payloads);
return bytes;
}};
const auto fire = [&](const FourPlaces places, auto each_own, unsigned fired) RANVIER_BODY {{
sender.fire(w, {9}, places, each_own, fired);
}};
)",
                  port, group.is_graded, group.is_stored, group.is_queued, spikes,
                  std::max<std::size_t>(kept.size(), 1), loads, stores, publications, sender_rows);
  const std::string checked = update_of_four(out, stage, false);
  const std::string unchecked = group.safe_region ? update_of_four(out, stage, true) : "checked";
  return fmt::format(R"({}const auto checked = {};
const auto unchecked = {};
{}{}.each_four(tile, has_product, {}, {}, load, {}, checked, unchecked, fire);
)",
                     setup, checked, unchecked,
                     group.safe_region ? "watch_sums(w);\nif (w.tests_are_due) end_tests(w);\n" : "", product,
                     program.buffers[sums].is_seldom_used ? "!has_product" : "true", out.tile_start(sums),
                     group.safe_region ? "w.tests_are_due" : "true");
}

}  // namespace ranvier::kernels
