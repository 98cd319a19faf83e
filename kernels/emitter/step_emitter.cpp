#include "emitter/step_emitter.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "emitter/call_table.hpp"
#include "emitter/device_files.hpp"
#include "emitter/function_writer.hpp"

namespace ranvier::kernels {

using std::uint32_t;

namespace {

// Updates that have a checked and an unchecked version.
std::string paced(const std::string& tests, const std::string& checked, const std::string& unchecked) {
  return fmt::format(
      "watch_sums(w);\nif (__builtin_expect(w.tests_are_due, 0) && [&]() RANVIER_BODY {{\n{}return "
      "end_tests(w);\n}}()) {{\n{}end_checked_updates(w);\n}} else {{\n{}}}\n",
      tests, checked, unchecked);
}

std::string timed(Timing timing, const std::string& statement) {
  if (timing == Timing::deferred)
    return fmt::format("as_of_last_step(w, [&]() RANVIER_BODY {{\n{}}});\n", statement);
  return timing == Timing::if_observed ? "if (w.is_observed) " + statement : statement;
}

// Strings statements together. Neighbours that only some block classes run share one switch, and neighbouring
// updates that have a checked and an unchecked version share one branch.
class Statements {
 public:
  explicit Statements(const Program& program) : has_classes_(program.class_starts.size() > 1) {}

  void add(uint32_t block_class, const std::string& statement) {
    close_branch();
    place(block_class, statement);
  }

  void add_checked(uint32_t block_class, const std::string& test, const std::string& checked,
                   const std::string& unchecked) {
    if (block_class != branch_class_) close_branch();
    branch_class_ = block_class;
    tests_ += test;
    checked_ += checked;
    unchecked_ += unchecked;
  }

  std::string text() {
    add(none, "");
    return text_;
  }

 private:
  void close_branch() {
    if (checked_.empty()) return;
    place(branch_class_,
          paced(std::exchange(tests_, {}), std::exchange(checked_, {}), std::exchange(unchecked_, {})));
  }

  void place(uint32_t block_class, const std::string& statement) {
    if (block_class != none && has_classes_) {
      cases_[block_class] += statement;
      return;
    }
    if (!cases_.empty()) {
      text_ += "switch (w.block_class) {\n";
      for (const auto& [own, statements] : std::exchange(cases_, {}))
        text_ += fmt::format("case {}:\n{}break;\n", own, statements);
      text_ += "}\n";
    }
    text_ += statement;
  }

  bool has_classes_;
  std::string text_;
  std::map<uint32_t, std::string> cases_;
  uint32_t branch_class_ = none;
  std::string tests_;
  std::string checked_;
  std::string unchecked_;
};

constexpr std::size_t most_inlined_calls = 48;  // of a step that is a table

std::size_t count_calls(std::string_view text) {
  std::size_t count = 0;
  for (std::size_t at = 0; (at = text.find("stage_", at + 1)) != std::string_view::npos;) ++count;
  return count;
}

// Puts each line at the depth of its braces, for those who read the source.
std::string indented(std::string_view text) {
  std::string result;
  std::ptrdiff_t depth = 0;
  for (std::size_t start = 0, end = 0; start < text.size(); start = end + 1) {
    end = std::min(text.find('\n', start), text.size());
    const std::string_view line = text.substr(start, end - start);
    if (!line.empty())
      result.append(2 * std::max<std::ptrdiff_t>(depth - (line.starts_with('}') ? 1 : 0), 0), ' ');
    result.append(line).push_back('\n');
    depth += std::ranges::count(line, '{') - std::ranges::count(line, '}');
  }
  return result;
}

class StepEmitter {
 public:
  explicit StepEmitter(const Program& program) : program_(program) {}

  GeneratedCode run(std::vector<std::string> files) {
    std::string text = config();
    std::vector<std::string> functions;
    functions.reserve(program_.functions.size());
    for (std::size_t i = 0; i < program_.functions.size(); ++i) functions.push_back(stage_function(i));
    std::string step = member("step", [&](FunctionWriter& out) { return step_body(out); });
    step += member("plain_step", [&](FunctionWriter& out) { return list(out, plain_stages()); });
    std::string members = member("load_registers", [&](FunctionWriter& out) {
      return gate_loads(out) + list(out, program_.register_loads);
    });
    members += member("prologue", [&](FunctionWriter& out) { return list(out, program_.prologue); });
    const bool inlines =
        program_.inlines_stages ||
        (program_.tabulates_stages && program_.target.specializes && count_calls(step) <= most_inlined_calls);
    for (const std::string& function : functions)
      text += fmt::format("\n{} {}", inlines ? "RANVIER_STAGE" : "RANVIER_CALLED_STAGE", function);
    text += "\nstruct Step {\n" + members + step + "};\n";

    const std::string target(program_.target.name);
    files.insert(files.begin(), {target, target + "_spikes", "checks", "step"});
    if (std::ranges::any_of(program_.image.code, core::is_reduction, &core::Instruction::op))
      files.emplace_back("reductions");
    if (!program_.reductions.empty())
      files.push_back(program_.target.has_threads() ? target + "_collectives" : "collectives");
    if (program_.target.has_threads())
      files.insert(files.begin() + 1, {target + "_runs", target + "_source_state"});
    const bool has_small_tiles =
        program_.target.has_threads() &&
        std::ranges::all_of(program_.groups, [](const GroupPlan& group) { return group.tiling.tile <= 256; });
    return {
        fmt::format(
            "#define RANVIER_WORKER_THREADS {}\n{}{}{}\nnamespace ranvier::device {{\n\n{}\n{}\n}}\n",
            program_.threads,
            program_.is_cluster() ? fmt::format("#define RANVIER_CLUSTER_BLOCKS {}\n", program_.workers) : "",
            has_small_tiles ? "#define RANVIER_SMALL_TILES\n" : "", device_source(program_.target, files),
            indented(text), program_.target.entry_source),
        std::move(arguments_)};
  }

 private:
  // Declares a function's parameters, and appends each use's arguments to the table. `table` is where one
  // use's arguments start. Returns the text, and the place in the table of each use.
  std::pair<std::string, std::vector<std::size_t>> declare(const Function& function, std::string_view table,
                                                           bool is_member = false) {
    std::string text;
    int column = 0;
    for (std::size_t i = 0; i < function.parameters.size(); ++i) {
      const auto& [name, type, is_constant] = function.parameters[i];
      if (is_constant) {
        const std::int64_t number = function.uses[0][i];
        text += fmt::format("{}constexpr {} {} = {};\n", is_member ? "static " : "", type, name,
                            std::string_view(type) == "U64"
                                ? fmt::format("{}ULL", static_cast<std::uint64_t>(number))
                                : std::to_string(number));
      } else {
        text += fmt::format("const {0} {1} = static_cast<{0}>(load_readonly({2} + {3}));\n", type, name,
                            table, column++);
      }
    }
    std::vector<std::size_t> starts;
    for (const std::vector<std::int64_t>& use : function.uses) {
      starts.push_back(arguments_.size());
      for (std::size_t i = 0; i < use.size(); ++i) {
        if (!function.parameters[i].is_constant) arguments_.push_back(use[i]);
      }
    }
    return {text, starts};
  }

  // The base class of Worker. Its arguments come first in the table.
  std::string config() {
    Function numbers{.uses = {{}}};
    const auto add = [&](const char* name, const char* type, std::uint64_t number) {
      numbers.parameters.push_back({name, type, program_.specializes});
      numbers.uses[0].push_back(static_cast<std::int64_t>(number));
    };
    const auto offset = [&](uint32_t buffer) { return program_.buffers[buffer].offset; };
    add("queue_words", "int", program_.buffers[program_.spike_queue].axes.back().size);
    add("queue_offset", "U64", offset(program_.spike_queue));
    add("barrier_offset", "U64", offset(program_.grid_barrier));
    add("overflow_offset", "U64", offset(program_.overflows));
    add("shared_offset", "U64", program_.shared_offset);
    add("shared_words", "int", program_.shared_words);
    add("ring_stride", "unsigned", program_.ring.stride);
    add("check_period", "U64", std::max(program_.check_period, 1));
    add("watched_steps", "unsigned", program_.watched_steps);
    std::string classes = "0";
    for (const uint32_t start : std::span(program_.class_starts).subspan(1))
      classes += fmt::format(" + (worker >= {})", start);
    return fmt::format(R"(struct Config {{
static constexpr int workers = {};
static constexpr int register_words = {};
static constexpr unsigned ring_slots = {};
static constexpr int exchange_period = {};
static constexpr bool has_payloads = {};
static constexpr bool paces_checks = {};
static constexpr int sum_limit = {};
static constexpr bool watches_sums = sum_limit != 0;
static constexpr bool has_plain_steps = {};
static constexpr bool has_slow_delivery = {};
static constexpr bool shares_multiprocessor = {};
static constexpr int class_of(int worker) {{ return {}; }}
const I64* arguments;
{}}};
using W = Worker<Config>;
)",
                       program_.workers, std::max(program_.register_words, 1U), program_.ring.slots,
                       program_.exchange_period, program_.queues_payloads, program_.check_period != 0,
                       program_.sum_limit, program_.has_plain_steps, program_.has_slow_delivery,
                       program_.target.shares_multiprocessor, classes,
                       declare(numbers, "arguments", true).first);
  }

  std::string stage_function(std::size_t index) {
    const Function& function = program_.functions[index];
    auto [parameters, starts] = declare(function, "w.launch.arguments + first_argument");
    argument_starts_.push_back(std::move(starts));
    return fmt::format("void stage_{}(W& w, int first_argument{}) {{\n{}{}}}\n", index,
                       function.takes_spikes ? ", const auto& spikes" : "", parameters, function.body);
  }

  template <class Write>
  std::string member(const char* name, Write write) {
    FunctionWriter out(program_, none);
    const std::string body = write(out);
    Function function = out.finish(body);
    for (Parameter& parameter : function.parameters) parameter.is_constant = program_.specializes;
    const std::string parameters =
        declare(function, fmt::format("w.launch.arguments + {}", arguments_.size())).first;
    return fmt::format("static RANVIER_STAGE void {}(W& w) {{\n{}{}}}\n", name, parameters, function.body);
  }

  std::string step_body(FunctionWriter& out) {
    std::string text = program_.stage_ticks != none ? "w.lap_start = ticks();\n" : "";
    for (const EntryPoint& entry : program_.entries) {
      const bool has_paced_updates = std::ranges::any_of(entry.stages, [&](const Stage& stage) {
        return stage.action == Action::run_phase && program_.groups[stage.group].safe_region;
      });
      const std::string body = (has_paced_updates ? "pace_checks(w);\n" : "") + list(out, entry.stages);
      text += entry.number == RANVIER_MAIN_ENTRY
                  ? fmt::format("{{\n{}}}\n", body)
                  : fmt::format("if (w.launch.stages.entry == {}) {{\n{}}} else ", entry.number, body);
    }
    return text + list(out, program_.epilogue);
  }

  [[nodiscard]] std::vector<Stage> plain_stages() const {
    std::vector<Stage> stages;
    for (const Stage& stage : program_.entries[0].stages) {
      if (!program_.has_plain_steps || stage.awaits_meeting) continue;
      Stage& plain = stages.emplace_back(stage);
      for (const Call& call : {std::exchange(plain.unchecked_call, {}), stage.plain_call}) {
        if (call.function != none) plain.call = call;
      }
    }
    return stages;
  }

  std::string gate_loads(FunctionWriter& out) {
    std::string text;
    for (const auto& [gate, bit] : gate_bits_)
      text += fmt::format("if (load_readonly({}) != 0) w.gates |= {}U;\n", out.array(gate), bit);
    return text;
  }

  std::string when(FunctionWriter& out, const Stage& stage, const std::string& statement) {
    if (stage.awaits_meeting) return "if (w.steps_to_meeting == 0) " + statement;
    if (!stage.is_conditional()) return statement;
    const auto [period, gate, timing] = stage.condition;
    std::string condition = fmt::format("w.step % {} == 0", period);
    if (gate != none && gate_bits_.size() < 32) gate_bits_.try_emplace(gate, 1U << gate_bits_.size());
    if (gate_bits_.contains(gate)) {
      condition += fmt::format(" && (w.gates & {}U) != 0", gate_bits_.at(gate));
    } else if (gate != none) {
      condition += fmt::format(" && load_readonly({}) != 0", out.array(gate));
    }
    return timed(timing, fmt::format("if ({}) {}", condition, statement));
  }

  [[nodiscard]] std::string call(const Call& called, const std::string& first_argument) const {
    return fmt::format("stage_{}(w, {}{});\n", called.function, first_argument,
                       program_.functions[called.function].takes_spikes ? ", spikes" : "");
  }
  [[nodiscard]] std::int64_t start_of(const Call& called) const {
    return called.function == none ? 0
                                   : static_cast<std::int64_t>(argument_starts_[called.function][called.use]);
  }
  [[nodiscard]] std::string call(const Call& called) const {
    return call(called, std::to_string(start_of(called)));
  }

  std::string lap(FunctionWriter& out, const Stage& stage) const {
    if (stage.timer == none) return "";
    return fmt::format("lap(w, {} + {} * w.id + {});\n", out.array(program_.stage_ticks),
                       program_.buffers[program_.stage_ticks].axes.back().size, stage.timer);
  }

  // The passes over neurons that end its body run once, however many lists there are.
  std::string local_list(FunctionWriter& out, const Stage& stage) {
    const auto passes = std::ranges::find(stage.body, Action::pass_over_neurons, &Stage::action);
    std::string body = lap(out, stage);
    body += list(out, std::vector(stage.body.begin(), passes));
    if (passes != stage.body.end())
      body += "}, [&]() RANVIER_BODY {\n" + list(out, std::vector(passes, stage.body.end()));
    const std::string flags = out.group_start(program_.image.groups[stage.source].spikes());
    const Tiling& tiling = program_.groups[stage.source].tiling;
    const std::string size = out.integer("size", tiling.size);
    return fmt::format(
        "with_flagged<true>(w, {}, {}, [&](const auto& lanes) RANVIER_BODY {{\nconst auto& spikes = "
        "{};\n{}}});\n",
        flags, size,
        tiling.is_transposed() ? fmt::format("as_neurons(lanes, {})", out.tiling_of(stage.source)) : "lanes",
        body);
  }

  std::string statement(FunctionWriter& out, const Stage& stage) {
    if (stage.action == Action::list_local_spikes) return local_list(out, stage);
    const std::string body = stage.body.empty() ? "" : lap(out, stage) + list(out, stage.body);
    switch (stage.action) {
      case Action::receive_spikes:
        return fmt::format("collect_spikes(w, [&](const auto& spikes) RANVIER_BODY {{\n{}}});\n", body);
      case Action::list_ghost_spikes:
        return fmt::format("collect_ghost_spikes(w, [&](const auto& spikes) RANVIER_BODY {{\n{}}});\n", body);
      case Action::record:
        return fmt::format("if (w.is_observed) {{\n{}sync_worker();\nrecord(w);\nsync_worker();\n}}\n", body);
      case Action::sync_worker: return "sync_worker();\n";
      case Action::sync_grid: return "sync_grid(w);\n";
      case Action::sync_grid_if_hazard:
        return fmt::format("sync_if_hazard(w, {}U, {}U);\n", stage.hazard_reads, stage.hazard_writes);
      case Action::arrive_grid: return "arrive(w);\n";
      case Action::await_grid: return "await_grid(w);\n";
      default: return call(stage.call);
    }
  }

  void add_to_table(CallTable& table, FunctionWriter& out, const Stage& stage) {
    if (stage.unchecked_call.function != none) {
      return table.add(stage,
                       paced(call(stage.region_call, "number(1)"), call(stage.call, "number(2)"),
                             call(stage.unchecked_call, "number(0)")),
                       {start_of(stage.unchecked_call), start_of(stage.region_call), start_of(stage.call)});
    }
    CallTable::Numbers numbers{start_of(stage.call), stage.hazard_writes};
    std::string text;
    if (stage.action == Action::sync_grid_if_hazard) {
      numbers[0] = stage.hazard_reads;
      text = "sync_if_hazard(w, number(0), number(1));\n";
    } else {
      text = stage.call.function != none ? call(stage.call, "number(0)") : statement(out, stage);
    }
    const auto [period, gate, timing] = stage.condition;
    if (gate != none) {
      numbers[2] = static_cast<std::int64_t>(program_.buffers[gate].offset / 4);
      text = "if (load_readonly(state + number(2)) != 0) " + text;
    }
    if (period != 1) text = fmt::format("if (w.step % {} == 0) {}", period, text);
    text = timed(timing, text);
    table.add(stage, stage.awaits_meeting ? "if (w.steps_to_meeting == 0) " + text : text, numbers);
  }

  std::string tabulated_list(FunctionWriter& out, const std::vector<Stage>& stages) {
    CallTable table(program_);
    std::string text;
    for (const Stage& stage : stages) {
      // The others come once in a step, or have a body.
      if (stage.group != none || stage.action == Action::sync_worker || stage.action == Action::sync_grid ||
          stage.action == Action::sync_grid_if_hazard) {
        add_to_table(table, out, stage);
        continue;
      }
      text += table.flush(out, arguments_);
      text += when(out, stage, statement(out, stage));
      if (stage.releases_reads && !program_.hazard_bits.empty())
        text += fmt::format("w.read = {}U;\n", stage.hazard_reads);
    }
    return text + table.flush(out, arguments_);
  }

  std::string list(FunctionWriter& out, const std::vector<Stage>& stages) {
    if (program_.tabulates_stages) return tabulated_list(out, stages);
    Statements all(program_);
    for (const Stage& stage : stages) {
      const uint32_t block_class = program_.class_of(stage);
      if (stage.unchecked_call.function != none) {
        all.add_checked(block_class, call(stage.region_call), call(stage.call), call(stage.unchecked_call));
      } else {
        all.add(block_class, when(out, stage, statement(out, stage)));
      }
      if (stage.releases_reads && !program_.hazard_bits.empty())
        all.add(none, fmt::format("w.read = {}U;\n", stage.hazard_reads));
      if (stage.timer != none) all.add(block_class, lap(out, stage));
    }
    return all.text();
  }

  const Program& program_;
  std::vector<std::int64_t> arguments_;
  std::vector<std::vector<std::size_t>> argument_starts_;  // by function and use
  std::map<uint32_t, unsigned> gate_bits_;                 // of Worker::gates, by variable
};

}  // namespace

GeneratedCode emit_program(const Program& program, std::vector<std::string> format_files) {
  return StepEmitter(program).run(std::move(format_files));
}

}  // namespace ranvier::kernels
