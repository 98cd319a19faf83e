#include "codegen/generator.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <sstream>

#include "codegen/printer.hpp"

namespace ranvier::kernels {
namespace {

using core::none;
using core::slice;
using fmt::format;
using std::uint32_t;

constexpr std::pair<std::string_view, std::string_view> embedded_files[] = {
#include "device_files.inc"
};

// A file's text, without the lines that would look for other files.
std::string embedded(std::string_view stem) {
  const auto* file =
      std::ranges::find(embedded_files, stem, &std::pair<std::string_view, std::string_view>::first);
  std::istringstream lines{std::string(file->second)};
  std::string text;
  for (std::string line; std::getline(lines, line);) {
    if (!line.starts_with("#include") && line != "#pragma once") text += line + '\n';
  }
  return text;
}

std::string braces(const device::Tiling& t) {
  return format("{{{}, {}, {}, {}, {}}}", t.size, t.tile, t.first_worker, t.tiles, t.first_id);
}

std::string braces(const core::KernelAxis& axis) {
  return format("{{{}}}", fmt::join(std::bit_cast<std::array<int, 8>>(axis), ", "));
}

class Generator {
 public:
  Generator(const core::ImageView& image, const Plan& plan)
      : image_(image), plan_(plan), print_(image, plan), incoming_(image.groups.size()) {
    for (const core::Connection& connection : image.connections) {
      if (image.stored_synapses(connection) != 0) incoming_[connection.target].push_back(&connection);
    }
  }

  std::string run() {
    std::string step;
    for (uint32_t group = 0; group < image_.groups.size(); ++group) step += update(group);
    if (const std::string early = passes(true); !early.empty()) step += "sync_worker();\n" + early;
    step += exchange();
    step += passes(false);
    return format(
        "namespace ranvier::device {{\nusing namespace core;\n{}{}void step(Worker& w) {{\n{}}}\n}}\n",
        functions_, residents(), step);
  }

 private:
  // Defines a function that works on this worker's tile of a group, and returns a call of it.
  std::string on_tile(uint32_t group, const std::string& body, bool takes_spikes = false) {
    const std::string name = format("stage_{}", function_count_++);
    functions_ +=
        format(R"(static void {}(Worker& w{}) {{
constexpr Tiling tiling{};
const Tile tile = tile_of(w, tiling);
if (tile.count == 0) return;
int* const state = w.launch.state;
unsigned char* const synapses = w.launch.synapses;
const U64 step = w.step;
{}}}
)",
               name, takes_spikes ? ", const Spikes spikes" : "", braces(plan_.groups[group]), body);
    return format("{}(w{});\n", name, takes_spikes ? ", spikes" : "");
  }

  [[nodiscard]] std::string tile_array(uint32_t home) const {
    return home == none ? "nullptr" : "&" + print_.word(home, "0", "tile.first");
  }

  [[nodiscard]] std::string each_lane(uint32_t group, const char* lane, const std::string& body) const {
    return format("whole_worker({}).each(tile.count, [&](int i) {{\nconst int {} = tile.first + i;\n{}}});\n",
                  plan_.slots_before[group], lane, body);
  }

  std::string update(uint32_t index) {
    const core::Group& group = image_.groups[index];
    const auto fire = [&](const PrintedProgram& code) {
      return on_tile(
          index,
          format("{}fire(w, tiling, tile, {}, {}, {}, [&](int target) -> int {{\n{}return {}{};\n}});\n",
                 code.before, index, plan_.slots_before[index], tile_array(group.spikes()), code.body,
                 code.result, group.graded != 0 ? "" : " != 0"));
    };
    if (group.is_input()) {
      return fire({format("const int* row = input_row(w, {}, {}, {});\n", index, group.size, group.every), "",
                   "(row == nullptr ? 0 : row[target])"});
    }
    std::string calls;
    for (const core::Phase& phase : slice(image_.phases, group.phases)) {
      const PrintedProgram code = print_.program(phase.code, RANVIER_UPDATE, group.stream);
      if (!code.result.empty()) return calls + fire(code);
      calls += on_tile(index, code.before + each_lane(index, "target", code.body) + "sync_worker();\n");
      calls += collectives(index, phase);
    }
    return calls;
  }

  std::string collectives(uint32_t group, const core::Phase& phase) {
    std::string body;
    bool all_local = true;
    for (const core::Collective& collective : slice(image_.collectives, phase.collectives)) {
      all_local = all_local && is_local(collective, plan_.groups[group]);
      body +=
          format("combine(tile, {{Join{{{}}}, {}, {}}}, {}, {}, {});\n", collective.op - RANVIER_OP_BLOCK_SUM,
                 collective.block, collective.mask == none ? 0 : collective.k, tile_array(collective.key),
                 tile_array(collective.mask), tile_array(collective.result));
    }
    return (all_local ? "" : "sync_all_workers(w);\n") + on_tile(group, body + "sync_worker();\n");
  }

  [[nodiscard]] std::string declare_rows(const core::Connection& connection) const {
    const device::Tiling& tiling = plan_.groups[connection.target];
    const RowsPlan& rows = print_.rows_of(connection);
    if (connection.addressing == RANVIER_DENSE_ROWS) {
      return format("const DenseRows rows{{{}}};\n", tiling.size);
    }
    if (connection.addressing == RANVIER_INDEXED_ROWS) {
      return format(
          "const IndexedRows<{0}> rows{{reinterpret_cast<unsigned*>(synapses + {1}LL), "
          "reinterpret_cast<{0}*>(synapses + {2}LL), {3}}};\n",
          element_type(rows.targets), rows.pieces.offset, rows.targets.offset, tiling.tiles);
    }
    const core::Kernel& k = connection.kernel;
    return format("const KernelRows rows{{{{{}, {}, {}, {}, {}, {}, {}, 0}}}};\n", braces(k.x), braces(k.y),
                  k.source_channels, k.target_channels, k.source_pitch, k.target_pitch, k.groups);
  }

  [[nodiscard]] std::string declare_next(const core::Connection& connection) const {
    return format("const int next = static_cast<int>((step + 1) % {});\n",
                  image_.variables[connection.accumulator].width);
  }

  // The word of the DA that a target has for `delay` steps after the next.
  [[nodiscard]] std::string due(const core::Connection& connection, const std::string& delay) const {
    return print_.word(
        connection.accumulator,
        format("ring_element(next, {}, {})", delay, image_.variables[connection.accumulator].width),
        "target");
  }

  [[nodiscard]] std::string pass_loop(const core::Connection& connection, const core::Pass& pass) const {
    const PrintedProgram code = print_.program(pass.code, pass.hook, connection.stream, &connection);
    if (pass.hook == RANVIER_SOURCE_PASS) {
      return code.before + each_lane(connection.source, "source", code.body);
    }
    if (pass.hook == RANVIER_TARGET_PASS) {
      const std::string drive =
          code.result.empty() ? "" : format("accumulate({}, {});\n", due(connection, "0"), code.result);
      return code.before + declare_next(connection) +
             each_lane(connection.target, "target", code.body + drive);
    }
    const std::string source_flags =
        pass.source_flag == none ? "nullptr" : "&" + print_.word(pass.source_flag, "0", "0");
    return format(
        "{}{}visit_synapses(rows, tile, {}, {}, {}, [&](int source, int target, U64 at) {{\n{}}});\n",
        code.before, declare_rows(connection), image_.groups[connection.source].size, source_flags,
        tile_array(pass.target_flag), code.body);
  }

  std::string passes(bool early) {
    std::string calls;
    for (const core::Connection& connection : image_.connections) {
      for (const core::Pass& pass : slice(image_.passes, connection.passes)) {
        if ((pass.early != 0) != early) continue;
        const bool at_sources = pass.hook == RANVIER_SOURCE_PASS;
        const bool takes_turn =
            print_.rows_of(connection).shares_sources && (at_sources || reads_sources(image_, pass));
        const std::string body = format("for (int iter = 0; iter < {}; ++iter) {{\n{}}}\nsync_worker();\n",
                                        pass.repeat, pass_loop(connection, pass));
        calls += format("if (w.step % {} == 0{}) {{\n{}{}}}\n", pass.period,
                        pass.gate == none ? ""
                                          : format(" && unchanging(w.launch.state + {}LL) != 0",
                                                   plan_.homes[pass.gate].offset),
                        takes_turn ? format("take_turn(w, {});\n", at_sources) : "",
                        on_tile(at_sources ? connection.source : connection.target, body));
      }
    }
    return calls;
  }

  [[nodiscard]] std::string delivery(const core::Connection& connection) const {
    const PrintedProgram weight =
        print_.program(connection.weight, RANVIER_WEIGHT, connection.stream, &connection);
    const std::string delay =
        connection.delay_field == none ? "0" : print_.field_value(connection, connection.delay_field);
    const uint32_t sums = print_.rows_of(connection).sums;
    const std::string sum =
        sums == none ? due(connection, "delay")
                     : print_.word(sums, format("delay - {}", image_.delays(connection).min), "target");
    const device::Tiling& sources = plan_.groups[connection.source];
    return format(R"(if (const int source = id - {}; source >= 0 && source < {}) {{
{}{}{}rows.along(team, tile, source, [&](int target, U64 at) {{
{}const int delay = {};
accumulate({}, mul({}, {}));
}});
}}
)",
                  sources.first_id, sources.size, weight.before, declare_rows(connection),
                  declare_next(connection), weight.body, delay, sum, weight.result,
                  connection.graded != 0 ? "payload" : "1");
  }

  // Enough threads for most pieces of rows to take one round.
  [[nodiscard]] uint32_t team_size(uint32_t group) const {
    std::uint64_t longest = 1;
    for (const core::Connection* connection : incoming_[group]) {
      const std::uint64_t pieces =
          std::uint64_t{image_.groups[connection->source].size} * plan_.groups[group].tiles;
      const bool is_kernel = connection->addressing == RANVIER_SHARED_KERNEL;
      longest = std::max(longest, is_kernel ? connection->kernel.columns()
                                            : image_.stored_synapses(*connection) * 3 / 2 / pieces + 1);
    }
    return static_cast<uint32_t>(std::bit_ceil(std::min<std::uint64_t>(longest, 32)));
  }

  std::string finish(const core::Connection& connection) {
    const PrintedProgram code =
        print_.program(connection.finish, RANVIER_FINISH, connection.stream, &connection);
    const core::DelayRange delays = image_.delays(connection);
    const std::string body =
        format("const int sum = {0};\n{0} = 0;\n{1}accumulate({2}, sum != 0 ? {3} : 0);\n",
               print_.word(print_.rows_of(connection).sums, format("delay - {}", delays.min), "target"),
               code.body, due(connection, "delay"), code.result);
    return on_tile(connection.target, format("{}{}for (int delay = {}; delay <= {}; ++delay) {{\n{}}}\n",
                                             code.before, declare_next(connection), delays.min, delays.max,
                                             each_lane(connection.target, "target", body)));
  }

  std::string exchange() {
    std::string deliveries;
    std::string finishes;
    bool reads_shared = false;
    std::vector<int> served(plan_.workers);
    for (uint32_t group = 0; group < image_.groups.size(); ++group) {
      std::string body;
      for (const core::Connection* connection : incoming_[group]) {
        body += delivery(*connection);
        if (connection->finish.count != 0) finishes += finish(*connection);
        reads_shared = reads_shared || print_.rows_of(*connection).delivery_reads_sources;
      }
      if (body.empty()) continue;
      const int rotation = served[plan_.groups[group].first_worker]++ * device::block_threads * 3 / 8;
      deliveries +=
          on_tile(group,
                  format("share_spikes<{}>(spikes, {}, [&](int id, int payload, auto team) {{\n{}}});\n",
                         team_size(group), rotation, body),
                  true);
    }
    // Whoever has every worker's spikes knows that all have finished their earlier reads.
    return format(
        "{}exchange(w, [&] {{ record(w, 0, w.launch.group_taps); }}, [&](const Spikes spikes) "
        "{{\n{}}});\nw.sources_read = {};\n{}{}",
        reads_shared ? "take_turn(w, false);\n" : "", deliveries, reads_shared, finishes,
        finishes.empty() ? "" : "sync_worker();\n");
  }

  [[nodiscard]] std::string residents() const {
    std::string homes;
    for (const device::Home& home : plan_.homes) {
      if (home.resident >= 0) {
        homes += format("{{{}, {}, {}, {}}},\n", braces(home.tiling), home.width, home.resident, home.offset);
      }
    }
    if (homes.empty()) return "void move_all_resident(const Worker&, bool) {}\n";
    return format(R"(constexpr Home resident_homes[] = {{
{}}};
void move_all_resident(const Worker& w, bool inward) {{
#pragma unroll 1
for (const Home& home : resident_homes) move_resident(w, home, inward);
}}
)",
                  homes);
  }

  const core::ImageView& image_;
  const Plan& plan_;
  Printer print_;
  std::vector<std::vector<const core::Connection*>> incoming_;
  std::string functions_;
  int function_count_ = 0;
};

}  // namespace

std::string generate(const core::ImageView& image, const Plan& plan, Dialect dialect) {
  std::string source = format(R"(namespace ranvier::device {{
constexpr int worker_count = {};
constexpr int mailbox_words = {};
constexpr bool has_payloads = {};
constexpr bool is_mailed = {};
}}
)",
                              plan.workers, plan.mailbox_words, plan.has_payloads,
                              plan.workers > 1 || plan.mailbox_words > most_unmailed_words);
  for (const char* stem : {"arithmetic", "philox", "kernel", "launch", "worker",
                           dialect == Dialect::cpu ? "cpu" : "cuda", "rows", "stages"}) {
    source += embedded(stem);
  }
  return source + Generator(image, plan).run();
}

}  // namespace ranvier::kernels
