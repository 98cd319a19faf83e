#include "targets/c/stages.hpp"

#include <set>

#include "support/text.hpp"
#include "targets/c/delivery.hpp"
#include "targets/c/synapse_loops.hpp"

namespace ranvier::kernels::c {
namespace {

class StagePrinter {
 public:
  StagePrinter(const Context& context, const Stage& stage) : out_(context), stage_(stage) {}

  string run() {
    const Program& program = out_.network.program;
    const string name = stage_.connection == none ? program.group_name(stage_.group)
                                                  : program.connection_name(stage_.connection);
    const auto finish = [&](const char* verb, const char* about, const string& body) {
      return out_.finish(fmt::format("{}_{}", verb, name), fmt::format(fmt::runtime(about), quote(name)),
                         body);
    };
    switch (stage_.action) {
      case Action::run_phase:
        return finish("update", "Updates the neurons of {}.",
                      loop("neuron", size(), statements({.target = "neuron"}).text));
      case Action::combine:
        return finish("combine", "Combines the values of {} over blocks of neurons.", collectives());
      case Action::deliver_spikes:
        return finish("deliver", "Delivers this step's spikes through {}.", print_delivery(out_, stage_));
      case Action::finish_sums:
        return finish("finish", "Adds the sums of {} to their accumulators.", print_finish(out_, stage_));
      case Action::pass_over_neurons:
      case Action::pass_over_synapses: {
        const uint32_t gate = stage_.condition.gate;
        if (gate != none && out_.network.arrays[gate].range.magnitude() == 0) return "";
        const core::Pass& pass = image_.passes[stage_.index];
        const char* lanes =
            std::array{"sources", "targets", "synapses", "", "kernel"}[pass.hook - RANVIER_SOURCE_PASS];
        const string body = rounds(pass);
        const string about = fmt::format("A pass of {} over its {}{}.", quote(name), lanes, changes());
        return only_if(condition(), out_.finish("pass_" + name, about, body));
      }
      default: return "";  // stages read an input where the caller has it
    }
  }

 private:
  [[nodiscard]] uint32_t size() const { return image_.groups[stage_.group].size; }

  Statements statements(const Lane& lane, bool wants_result = true) {
    Formula formula = simplify(out_.network, stage_);
    if (!wants_result) formula.result = none;
    return print_formula(out_, formula, site_of(image_, stage_), lane);
  }

  // Tells the passes of one connection apart.
  [[nodiscard]] string changes() const {
    std::set<string> names;
    for (const Node& node : simplify(out_.network, stage_).nodes) {
      if (core::stores_variable(node.op) && out_.network.arrays[node.imm].changes)
        names.insert(out_.structs.places[node.imm].name);
    }
    return names.empty() ? "" : fmt::format(", which changes {}", fmt::join(names, ", "));
  }

  string collectives() {
    string body;
    for (const core::Collective& each :
         core::slice(image_.collectives, image_.phases[stage_.index].collectives)) {
      const bool is_whole = each.block == size();
      const auto of_block = [&](uint32_t array) {
        return out_.row(array, "0") + (is_whole ? "" : " + " + scaled("block", each.block));
      };
      const char* helper = each.op == RANVIER_OP_BLOCK_SUM   ? "block_sum"
                           : each.op == RANVIER_OP_BLOCK_MIN ? "block_min"
                                                             : "block_max";
      const string call =
          each.mask == none
              ? out_.file.call(helper, of_block(each.key), of_block(each.result), each.block)
              : out_.file.call("top_k", of_block(each.key), of_block(each.mask), of_block(each.result),
                               each.block, each.k, each.op == RANVIER_OP_TOP_LAST ? 1 : 0);
      body += is_whole ? call + ";\n" : loop("block", size() / each.block, call + ";\n");
    }
    return body;
  }

  string condition() {
    const uint32_t period = stage_.condition.period, gate = stage_.condition.gate;
    return all_of({period == 1 ? "" : step_modulo(out_.file, period) + " == 0",
                   gate == none || !out_.network.arrays[gate].changes ? "" : out_.at(gate, "0") + " != 0"});
  }

  string rounds(const core::Pass& pass) {
    iter_ = pass.repeat == 1 ? "0" : "iter";
    const string body = pass.hook == RANVIER_SYNAPSE_PASS  ? over_synapses(pass)
                        : pass.hook == RANVIER_KERNEL_PASS ? over_kernel()
                        : pass.hook == RANVIER_TARGET_PASS
                            ? over_targets()
                            : loop("source", size(), statements({.source = "source", .iter = iter_}).text);
    return pass.repeat == 1 ? body : loop("iter", pass.repeat, body);
  }

  string over_kernel() {
    return loop("synapse", out_.network.connections[stage_.connection].count,
                statements({.source = "synapse", .synapse = "synapse", .iter = iter_}).text);
  }

  string over_targets() {
    const bool adds = out_.network.arrays[image_.connections[stage_.connection].accumulator].changes;
    const auto [text, term] = statements({.target = "target", .iter = iter_}, adds);
    return loop("target", size(),
                term.empty() ? text : text + add_to_accumulator(out_, stage_.connection, "0", term));
  }

  // The condition that a flag is set. It is empty if there is no flag.
  string is_set(uint32_t flag, const char* lane) { return flag == none ? "" : out_.at(flag, lane) + " != 0"; }
  string skip_if_set(uint32_t flag, const char* lane) {
    return flag == none ? "" : only_if(is_set(flag, lane), "continue;\n");
  }

  // A free slot is visited too, as if its source were 0 and not flagged.
  string over_slots(SynapseLoops& loops, const core::Pass& pass, const string& body) {
    string tests;
    if (pass.source_flag != none)
      tests = fmt::format("(source < {} && {})", loops.sources(), is_set(pass.source_flag, "source"));
    if (pass.target_flag != none) tests += (tests.empty() ? "" : " || ") + is_set(pass.target_flag, "target");
    const string settle =
        mentions(body, "source") ? fmt::format("if (source >= {}) source = 0;\n", loops.sources()) : "";
    if (pass.source_flag == none)
      return loop("target", size(), only_if(tests, loops.over_slots(settle + body)));
    return loop("target", size(), loops.over_slots(only_if(tests, settle + body)));
  }

  string over_synapses(const core::Pass& pass) {
    SynapseLoops loops(out_, stage_.connection);
    Lane lane = loops.lane();
    lane.iter = iter_;
    const string body = statements(lane).text;
    const core::Connection& connection = image_.connections[stage_.connection];
    if (body.empty()) return "";
    if (connection.has_slots()) return over_slots(loops, pass, body);

    const string source_is_set = is_set(pass.source_flag, "source"),
                 target_is_set = is_set(pass.target_flag, "target");
    const auto flagged_rows = [&] {
      return loop("source", loops.sources(), only_if(source_is_set, loops.over_row(body)));
    };
    if (pass.target_flag == none) return flagged_rows();
    if (connection.addressing == RANVIER_DENSE_ROWS) {
      const string column =
          loop("source", loops.sources(),
               skip_if_set(pass.source_flag, "source") +
                   with_locals({{"synapse", scaled("source", size()) + " + target"}}, body));
      return (pass.source_flag == none ? "" : flagged_rows()) +
             loop("target", size(), only_if(target_is_set, column));
    }
    // These rows cannot be walked by target, so all are searched if any target is flagged.
    const string also = source_is_set.empty() ? "" : source_is_set + " || ";
    return "int any_target = 0;\n" +
           loop("target", size(), fmt::format("any_target |= {};\n", target_is_set)) +
           loop("source", loops.sources(),
                only_if(also + "any_target", loops.over_row(only_if(also + target_is_set, body))));
  }

  Routine out_;
  const Stage& stage_;
  const core::ImageView& image_ = out_.image;
  string iter_;
};

}  // namespace

string print_stage(const Context& context, const Stage& stage) { return StagePrinter(context, stage).run(); }

}  // namespace ranvier::kernels::c
