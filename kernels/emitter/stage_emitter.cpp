#include "emitter/stage_emitter.hpp"

#include <fmt/format.h>

#include <utility>

#include "emitter/microcode_printer.hpp"

namespace ranvier::kernels {

using std::uint32_t;

namespace {

std::string collective_text(const core::Collective& collective) {
  const char* join = collective.op == RANVIER_OP_BLOCK_SUM   ? "sum"
                     : collective.op == RANVIER_OP_BLOCK_MIN ? "min"
                     : collective.op == RANVIER_OP_BLOCK_MAX ? "max"
                     : collective.op == RANVIER_OP_TOP_FIRST ? "top_first"
                                                             : "top_last";
  return fmt::format("Collective{{Join::{}, {}, {}}}", join, collective.block,
                     collective.mask == none ? 0 : collective.k);
}

PrintedProgram print_input(FunctionWriter& out, const Stage& stage) {
  return {fmt::format("const int* row = input_row(w, tile, {}, tiling.size, {});\n",
                      out.integer("port", stage.group), out.program().image.groups[stage.group].every),
          "", "row == nullptr ? Wide(0) : load_some(row + tile.first + i, tile.count - i)"};
}

}  // namespace

std::string emit_update(FunctionWriter& out, const Stage& stage, const std::string& sender_rows,
                        bool skips_checks) {
  const Program& program = out.program();
  const PrintedProgram code = stage.action == Action::feed_input
                                  ? print_input(out, stage)
                                  : print_microcode(out, stage, stage.code, RANVIER_UPDATE, skips_checks);
  if (code.result.empty()) return code.before + out.each_lane("target", code.body);
  const GroupPlan& from = program.groups[stage.group];
  const std::string port = out.integer("port", stage.group),
                    thread = out.integer("first_thread", from.first_thread);
  std::string text = fmt::format(
      R"({}fire<Sending{{{}, {}, {}}}, {}>(w, {{tiling, {}, {}}}, tile, {}, {}, [&](int i, int round) RANVIER_BODY {{
const Wide target = lane_numbers(Wide{{}}, tile.first + i);
{}return as_lanes({});
}});
)",
      code.before, from.is_graded, from.is_stored, from.is_queued, out.constant_lanes(), port, thread,
      out.tile_start(program.image.groups[stage.group].spikes()), sender_rows, code.body, code.result);
  const bool has_many_draws = !stage.draw_registers.empty() && stage.code.count <= 32 &&
                              std::cmp_greater_equal(from.tiling.tile, 4 * program.threads);
  if (!has_many_draws) return text;
  return fmt::format("with_draws(w, [&]() RANVIER_BODY {{\n{}}});\n", text);
}

std::string emit_reduction(FunctionWriter& out, const Stage& stage) {
  const Program& program = out.program();
  const core::Range all = program.image.phases[stage.index].collectives;
  const std::string thread = out.integer("first_thread", program.groups[stage.group].first_thread);
  std::string fetches;
  std::string body;
  for (uint32_t place = 0; place < all.count; ++place) {
    const core::Collective& collective = program.image.collectives[all.first + place];
    const auto [method, buffer] = program.reductions[all.first + place];
    if (stage.action == Action::publish_keys && method != Reduction::Method::publish_keys) continue;
    const std::string how = collective_text(collective);
    const std::string published = buffer == none ? "" : out.wide("offset", program.buffers[buffer].offset);
    std::string arrays = out.tile_start(collective.key);
    arrays += ", " + out.tile_start(collective.mask);
    if (stage.action == Action::publish_keys) {
      body += fmt::format("publish_keys<{}>(w, tiling, tile, {}, {}, {});\n", how, thread, arrays, published);
      continue;
    }
    arrays += ", " + out.tile_start(collective.result);
    if (method == Reduction::Method::publish_keys) {
      // A top-k waits for its keys, so it is fetched first and the other loads overlap its selection.
      fetches.insert(collective.mask == none ? fetches.size() : 0,
                     fmt::format("const auto keys{} = fetch_keys<{}>(w, tiling, tile, {}, {});\n", place, how,
                                 thread, published));
      body += fmt::format("combine_keys(w, keys{}, tile, {}, {});\n", place, thread, arrays);
    } else if (method == Reduction::Method::publish_partials) {
      body +=
          fmt::format("combine_partials<{}>(w, tiling, tile, {}, {}, {});\n", how, place, arrays, published);
    } else {
      body += fmt::format("combine<{}>(w, tile, {}, {});\n", how, place, arrays);
    }
  }
  return fetches + body;
}

std::string emit_add(FunctionWriter& out, uint32_t connection, const std::string& sums,
                     const std::string& delay, const std::string& term, const std::string& carry_factor) {
  const core::ImageView& image = out.program().image;
  const uint32_t carries = image.carries_of(image.connections[connection].accumulator);
  if (carries == none) return fmt::format("accumulate(target, {} + i, {});\n", sums, term);
  return fmt::format("accumulate_exactly(w, target, {} + i, {} + i, {}, {});\n", sums,
                     out.due(carries, delay), term, carry_factor);
}

std::string emit_rounds(const core::Pass& pass, const std::string& body) {
  return fmt::format("for (int iter = 0; iter < {}; ++iter) {{\n{}}}\n", pass.repeat, body);
}

std::string emit_neuron_pass(FunctionWriter& out, const Stage& stage, bool ignores_carries) {
  const core::ImageView& image = out.program().image;
  const core::Pass& pass = image.passes[stage.index];
  PrintedProgram code = print_microcode(out, stage, pass.code, pass.hook);
  if (!code.result.empty()) {
    const uint32_t accumulator = image.connections[stage.connection].accumulator;
    const uint32_t carries = ignores_carries ? none : image.carries_of(accumulator);
    // A CPU's compiler would find the slots again after each store.
    code.before += fmt::format("int* const due = {};\n", out.due(accumulator, "0"));
    if (carries != none) code.before += fmt::format("int* const carries = {};\n", out.due(carries, "0"));
    code.body +=
        carries == none
            ? fmt::format("accumulate(target, due + i, {});\n", code.result)
            : fmt::format("accumulate_exactly(w, target, due + i, carries + i, {}, 1);\n", code.result);
  }
  return emit_rounds(
      pass, code.before + out.each_lane(pass.hook == RANVIER_SOURCE_PASS ? "source" : "target", code.body));
}

std::string emit_finish(FunctionWriter& out, const Stage& stage) {
  const Program& program = out.program();
  const core::Connection& connection = program.image.connections[stage.connection];
  const PrintedProgram code = print_microcode(out, stage, connection.finish, RANVIER_FINISH);
  const core::DelayRange delays = program.image.delays(connection);
  const uint32_t sums = program.connections[stage.connection].sums;
  const std::string first = out.integer("delay", delays.min), last = out.integer("delay", delays.max);
  const std::string start = out.tile_start(sums), stride = out.stride(sums);
  const std::string due = out.due(connection.accumulator, "delay");
  const std::string body = fmt::format(
      "const Wide sum = take(target, {} + (delay - {}) * {} + i);\n{}{}", start, first, stride, code.body,
      emit_add(out, stage.connection, due, "delay", fmt::format("select(sum, {}, 0)", code.result)));
  return fmt::format("{}for (int delay = {}; delay <= {}; ++delay) {{\n{}}}\n", code.before, first, last,
                     out.each_lane("target", body));
}

std::string emit_register_move(FunctionWriter& out, const Stage& stage) {
  std::string body;
  for (const Access& access : stage.accesses) {
    const std::string own =
        fmt::format("w.registers[{} + round]", out.program().buffers[access.buffer].local);
    const std::string stored = out.tile_start(access.buffer) + "[i]";
    body += stage.action == Action::load_registers ? fmt::format("{} = {};\n", own, stored)
                                                   : fmt::format("{} = {};\n", stored, own);
  }
  if (stage.action == Action::load_registers) return out.each_lane("target", body);
  const std::string port = out.integer("port", stage.group);
  return fmt::format("if (!w.is_last && w.launch.ports[{}].is_probed == 0) return;\n", port) +
         out.each_lane("target", body);
}

}  // namespace ranvier::kernels
