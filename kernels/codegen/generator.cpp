#include "codegen/generator.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <sstream>
#include <utility>

#include "codegen/sequence.hpp"
#include "codegen/stage_writer.hpp"

namespace ranvier::kernels {
namespace {

using core::none;
using core::slice;
using std::uint32_t;

constexpr std::pair<std::string_view, std::string_view> embedded_files[] = {
#include "device_files.inc"
};

// The files' text, without the lines that would look for other files.
std::string embedded(std::initializer_list<std::string_view> stems) {
  std::string text;
  for (const std::string_view stem : stems) {
    const auto* file =
        std::ranges::find(embedded_files, stem, &std::pair<std::string_view, std::string_view>::first);
    std::istringstream lines{std::string(file->second)};
    for (std::string line; std::getline(lines, line);) {
      if (!line.starts_with("#include") && line != "#pragma once") text += line + '\n';
    }
  }
  return text;
}

// In place of device/sizes.hpp.
std::string sizes(const Plan& plan) {
  std::string factors;
  for (const auto& [end_id, value] : plan.fabric.factors) {
    factors += end_id == plan.fabric.layout.sources ? fmt::format("{}", value)
                                                    : fmt::format("id < {} ? {} : ", end_id, value);
  }
  std::string roles = "0";
  for (const uint32_t start : std::span(plan.role_starts).subspan(1))
    roles += fmt::format(" + (worker >= {})", start);
  const device::Fabric& f = plan.fabric.layout;
  return fmt::format(
      R"(namespace ranvier::device {{
constexpr int worker_count = {};
constexpr int block_threads = {};
constexpr int mailbox_words = {};
constexpr bool has_payloads = {};
constexpr int resident_words = {};
constexpr int held_words = {};
constexpr U64 resident_offset = {};
constexpr U64 barrier_offset = {};
constexpr U64 mail_offset = {};
constexpr U64 overflow_offset = {};
constexpr int safe_steps = {};
constexpr Fabric fabric{{{}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}}};
using Entry = {};
constexpr int factor_of(int id) {{ return {}; }}
constexpr int role_of(int worker) {{ return {}; }}
}}
)",
      plan.workers, plan.block_threads, plan.mailbox_words, plan.has_payloads, plan.resident_words,
      plan.held_words, plan.resident_offset, plan.barrier_offset, plan.mail_offset, plan.overflow_offset,
      plan.safe_steps, f.sources, f.is_pushed, f.is_resident, f.place_bits, f.has_weights, f.slots,
      f.slot_pitch, f.worker_pitch, f.team, f.depth, f.sums, f.pieces, f.entries, f.carry_distance,
      element_type(plan.fabric.entry_bytes), factors.empty() ? "0" : factors, roles);
}

// Puts the stages in an order that gives the reference's results, with the least waiting.
class StepWriter {
 public:
  StepWriter(const ShardView& image, const Plan& plan) : image_(image), plan_(plan) {}

  std::string run() {
    const std::string legs = image_.portions.empty() ? "" : other_legs();
    if (!image_.has_update_leg()) pace_checks();
    for (const bool copies : {true, false}) {
      for (const GroupPlan& group : plan_.groups) {
        const bool has_own_leg = image_.has_update_leg() && !image_.groups[group.group].is_input();
        if (group.tiling.is_copied() == copies && group.follows == none && !has_own_leg) update(group.group);
      }
    }
    passes(When::early);
    send();
    passes(When::meanwhile);
    deliver_locally();
    receive();
    end_deliveries(false);
    Sequence beginning = sequence();
    for (const core::Connection& connection : image_.connections) {
      if (rows_of(connection).has_bits())
        beginning.across(role_of(connection.target), write_.refresh_bits(connection));
    }
    passes(When::late);
    const std::string loads = gate_reads_ + move_held(true);
    const std::string stores = move_held(false);
    return fmt::format(R"(namespace ranvier::device {{
{}RANVIER_STAGE void load_held(Worker& w) {{
{}}}
RANVIER_STAGE void store_held(Worker& w) {{
{}}}
RANVIER_STAGE void begin_launch(Worker& w) {{
{}}}
RANVIER_STAGE void step(Worker& w) {{
int* const state = w.launch.state;
int* const resident = resident_of(w);
{}}}
}}
)",
                       write_.definitions(), loads, stores, beginning.text(), legs + step_.text());
  }

 private:
  enum class When : std::uint8_t { early, meanwhile, late };

  [[nodiscard]] uint32_t role_of(uint32_t group) const { return plan_.groups[group].role; }
  [[nodiscard]] const RowsPlan& rows_of(const core::Connection& connection) const {
    return write_.printer().rows_of(connection);
  }
  [[nodiscard]] bool has_mail() const { return plan_.mailbox_words != 0; }
  [[nodiscard]] Sequence sequence() const { return Sequence(plan_.role_starts.size()); }

  void pace_checks() {
    if (plan_.safe_steps != 0) step_.plain(none, "pace_checks(w);\n");
  }

  // Those of a share. Each is a launch of its own.
  std::string other_legs() {
    std::string text;
    const auto end_leg = [&](uint32_t kind) {
      const std::string calls = std::exchange(step_, sequence()).text();
      text += fmt::format("if (w.launch.leg.kind == {}) {{\n{}return;\n}}\n", kind, calls);
    };
    for (uint32_t phase = 0; add_cut_phases(phase); ++phase) end_leg(RANVIER_PHASE_ENTRY + phase);
    if (image_.has_update_leg()) {
      pace_checks();
      for (uint32_t i = 0; i < image_.groups.size(); ++i) {
        if (!image_.groups[i].is_input()) update(i);
      }
      end_leg(RANVIER_UPDATE_ENTRY);
    }
    if (std::ranges::count(image_.portions, RANVIER_DELAYED_GHOST, &ranvier_local_range::kind) == 0)
      return text;
    step_.plain(none,
                fmt::format("collect_late_spikes(w, [&](const auto& spikes) RANVIER_BODY {{\n{}}});\n",
                            deliveries(true)),
                true);
    end_deliveries(true);
    end_leg(RANVIER_GHOST_ENTRY);
    return text;
  }

  bool add_cut_phases(uint32_t phase) {
    bool has_any = false;
    for (uint32_t i = 0; i < image_.groups.size(); ++i) {
      const auto phases = slice(image_.phases, image_.groups[i].phases);
      if (image_.portion(i).kind != RANVIER_SPLIT_RANGE || phase + 1 >= phases.size()) continue;
      step_.lanewise(role_of(i), write_.phase(i, phases[phase]));
      has_any = true;
    }
    return has_any;
  }

  void update(uint32_t index) {
    const core::Group& group = image_.groups[index];
    if (image_.is_late(index)) return;
    bool has_followers = true;
    const auto update_followers = [&] {
      if (!std::exchange(has_followers, false)) return;
      for (const GroupPlan& other : plan_.groups) {
        if (other.follows != index) continue;
        update(other.group);
        step_.lanewise(role_of(index), write_.hear_all(*std::ranges::find(image_.connections, other.group,
                                                                          &core::Connection::source)));
      }
    };
    if (group.is_input()) step_.lanewise(role_of(index), write_.input(index));
    for (const core::Phase& phase : slice(image_.phases, group.phases)) {
      if (image_.portion(index).kind == RANVIER_SPLIT_RANGE &&
          &phase != &image_.phases[group.phases.end() - 1])
        continue;
      const std::string call = write_.phase(index, phase);
      if (plan_.safe_regions.contains(index)) {
        step_.checked_or_not(role_of(index), call, write_.phase(index, phase, true));
      } else {
        step_.lanewise(role_of(index), call);
      }
      if (phase.collectives.count == 0) continue;
      step_.lanewise(role_of(index), write_.posts(index, phase));
      update_followers();  // while the keys travel
      bool reads_other_tiles = false;
      bool are_all_posted = true;
      for (uint32_t i = phase.collectives.first; i < phase.collectives.end(); ++i) {
        reads_other_tiles |= !is_local(image_.collectives[i], plan_.groups[index].tiling) &&
                             !plan_.boards.contains(i) && !plan_.lane_boards.contains(i);
        are_all_posted &= plan_.lane_boards.contains(i);
      }
      if (reads_other_tiles) step_.plain(none, "sync_all_workers(w);\n", true);
      if (are_all_posted) step_.lanewise(role_of(index), write_.collectives(index, phase));
      if (!are_all_posted) step_.across(role_of(index), write_.collectives(index, phase));
      // No one may write the next step's keys while another still reads these.
      if (reads_other_tiles && !has_mail() && !plan_.fabric.layout.is_pushed)
        step_.plain(none, "sync_all_workers(w);\n", true);
    }
    update_followers();
  }

  [[nodiscard]] bool hears_all(const core::Connection& connection) const {
    return plan_.is_gpu && rows_of(connection).has_bits() && plan_.groups[connection.source].is_local;
  }

  void count_bits(const core::Connection& connection) {
    const uint32_t role = role_of(connection.target);
    if (hears_all(connection) && plan_.groups[connection.source].follows == none)
      step_.across(role, write_.hear_all(connection));
    step_.across(role, write_.count_bits(connection));
    if (plan_.is_gpu && !hears_all(connection)) step_.lanewise(role, write_.forget_heard(connection));
  }

  // A late pass over neurons can fill the wait for spikes, if its connection's delivery cannot tell.
  [[nodiscard]] bool can_pass_meanwhile(const core::Connection& connection) const {
    const auto reads_own = [&](const core::Instruction& instruction) {
      return is_load(instruction) && connection.variables.contains(instruction.imm);
    };
    return !rows_of(connection).shares_sources &&
           std::ranges::none_of(slice(image_.code, connection.weight), reads_own) &&
           std::ranges::none_of(slice(image_.code, connection.finish), reads_own);
  }

  void passes(When wanted) {
    for (const core::Connection& connection : image_.connections) {
      When late = can_pass_meanwhile(connection) ? When::meanwhile : When::late;
      for (const core::Pass& pass : slice(image_.passes, connection.passes)) {
        if (pass.hook == RANVIER_SYNAPSE_PASS && !rows_of(connection).delivers) continue;
        if (pass.hook == RANVIER_SYNAPSE_PASS && pass.early == 0) late = When::late;
        if ((pass.early != 0 ? When::early : late) == wanted) add_pass(connection, pass);
      }
    }
  }

  std::string is_open(uint32_t gate) {
    std::string read = fmt::format("unchanging(w.launch.state + {}LL) != 0", plan_.homes[gate].offset);
    if (gates_read_ == 32) return read;
    gate_reads_ += fmt::format("if ({}) w.gates |= {}U;\n", read, 1U << gates_read_);
    return fmt::format("(w.gates & {}U) != 0", 1U << gates_read_++);
  }

  void add_pass(const core::Connection& connection, const core::Pass& pass) {
    const bool at_sources = pass.hook == RANVIER_SOURCE_PASS;
    std::string condition = fmt::format("w.step % {} == 0", pass.period);
    if (pass.gate != none) condition += " && " + is_open(pass.gate);
    if (rows_of(connection).shares_sources && (at_sources || reads_sources(image_, pass))) {
      step_.plain(none, fmt::format("if ({}) take_turn(w, {});\n", condition, at_sources));
    }
    const uint32_t role = role_of(at_sources ? connection.source : connection.target);
    const std::string call = fmt::format("if ({}) {}", condition, write_.pass(connection, pass));
    if (pass.hook == RANVIER_SYNAPSE_PASS) {
      step_.across(role, call,
                   (pass.source_flag != none && pass.target_flag == none) || rows_of(connection).has_bits());
    } else {
      step_.lanewise(role, call);
    }
  }

  [[nodiscard]] bool delivery_reads_shared() const {
    return std::ranges::any_of(plan_.connections, [](const RowsPlan& rows) {
      return rows.delivery_reads_sources && rows.shares_sources;
    });
  }

  void send() {
    if (delivery_reads_shared()) step_.plain(none, "take_turn(w, false);\n");
    if (has_mail() || plan_.fabric.layout.is_pushed) step_.sync(none);
    if (has_mail()) step_.plain(none, "post_spikes(w);\n");
    if (plan_.fabric.layout.is_pushed) step_.plain(none, "push_rows(w);\narrive(w);\n");
  }

  void deliver_locally() {
    std::map<uint32_t, Sequence> by_source;
    for (const core::Connection& connection : image_.connections) {
      if (!rows_of(connection).delivers || !plan_.groups[connection.source].is_local || hears_all(connection))
        continue;
      by_source.try_emplace(connection.source, sequence())
          .first->second.plain(role_of(connection.target), write_.delivery(connection));
    }
    for (auto& [source, calls] : by_source) {
      step_.across(none,
                   fmt::format("with_flagged(w, {}, {}, [&](const auto& spikes) RANVIER_BODY {{\n{}}});\n",
                               write_.printer().group_start(image_.groups[source].spikes()),
                               image_.groups[source].size, calls.text()),
                   true);
    }
  }

  // Of a list that holds the spikes of several groups: the mail, or those of late mirrors.
  std::string deliveries(bool are_late) {
    Sequence calls = sequence();
    if (plan_.fabric.entries != 0 && (are_late || !plan_.fabric.layout.is_pushed))
      calls.plain(none, "pull_rows(w, spikes);\n");
    for (const core::Connection& connection : image_.connections) {
      if (!rows_of(connection).delivers || plan_.groups[connection.source].is_local) continue;
      if (image_.is_late(connection.source) == are_late)
        calls.plain(role_of(connection.target), write_.delivery(connection));
    }
    return calls.text();
  }

  void end_deliveries(bool are_late) {
    for (const core::Connection& connection : image_.connections) {
      if (!rows_of(connection).delivers || image_.is_late(connection.source) != are_late) continue;
      if (rows_of(connection).has_bits()) count_bits(connection);
      if (rows_of(connection).sums != none)
        step_.lanewise(role_of(connection.target), write_.finish(connection));
    }
  }

  void receive() {
    if (has_mail()) {
      // Whoever has every worker's spikes knows that all have finished their earlier reads.
      step_.plain(
          none,
          fmt::format(
              "collect_spikes(w, [&](const Spikes& spikes) RANVIER_BODY {{\n{}}});\nw.sources_read = {};\n",
              deliveries(false), delivery_reads_shared()),
          true);
    }
    if (plan_.fabric.layout.is_pushed) step_.plain(none, "await_all(w);\n", true);
  }

  std::string move_held(bool inward) {
    std::map<uint32_t, std::vector<uint32_t>> by_group;
    for (uint32_t i = 0; i < plan_.homes.size(); ++i) {
      if (plan_.homes[i].held >= 0) by_group[plan_.homes[i].group].push_back(i);
    }
    Sequence calls = sequence();
    for (const auto& [group, homes] : by_group)
      calls.plain(role_of(group), write_.move_held(group, homes, inward));
    return calls.text();
  }

  const ShardView& image_;
  const Plan& plan_;
  StageWriter write_{image_, plan_};
  Sequence step_ = sequence();
  std::string gate_reads_;
  int gates_read_ = 0;
};

}  // namespace

std::string generate(const ShardView& image, const Plan& plan) {
  const std::string folds =
      fmt::format("namespace ranvier::device {{\nconstexpr bool has_folds = {};\n}}\n", !plan.folds.empty());
  return embedded({"arithmetic", "philox", "kernel", "launch"}) + sizes(plan) +
         embedded({"worker", "scalar"}) +
         (plan.is_gpu
              ? embedded({"cuda", "cuda_spikes"})
              : folds + embedded({"wide", "cpu", "cpu_spikes", "cpu_bit_columns", "cpu_kernel_rows"})) +
         embedded({"rows", "collectives", "checks", "stages"}) +
         (plan.is_gpu ? embedded({"cuda_bit_columns", "cuda_collectives"}) : "") +
         StepWriter(image, plan).run();
}

}  // namespace ranvier::kernels
