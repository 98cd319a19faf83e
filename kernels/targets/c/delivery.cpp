#include "targets/c/delivery.hpp"

#include "targets/c/synapse_loops.hpp"

namespace ranvier::kernels::c {
namespace {

// Pointers to the sums of all targets for one delay, and to their carries if those are kept.
struct Sums {
  string sums;
  string carries;
};

constexpr const char* pointer = "int32_t *const ";

Sums ring_row(Routine& out, uint32_t connection, const string& delay) {
  const uint32_t accumulator = out.image.connections[connection].accumulator;
  const uint32_t carries = out.image.carries_of(accumulator);
  const uint32_t width = out.network.arrays[accumulator].width;
  const string slot =
      fmt::format("({} + 1{}) % {}", out.clock(width), delay == "0" ? "" : " + " + delay, width);
  return {out.network.arrays[accumulator].changes ? out.row(accumulator, slot) : "",
          carries != none && out.network.arrays[carries].changes ? out.row(carries, slot) : ""};
}

// `payload` is empty if it is 1.
string add_term(const SourceFile& file, const Sums& to, const string& weight, const string& payload = "") {
  if (to.sums.empty()) return "";
  const string sum = to.sums + "[target]";
  if (to.carries.empty())
    return fmt::format("{} = {};\n", sum,
                       file.call("add", sum, payload.empty() ? weight : file.call("mul", weight, payload)));
  const string term = payload.empty() ? weight : fmt::format("(int64_t){} * {}", weight, payload);
  return file.call("accumulate", '&' + sum, '&' + to.carries + "[target]", term) + ";\n";
}

// Whether anything that a connection delivers can reach its target.
bool has_effect(Routine& out, uint32_t connection) {
  const Sums due = ring_row(out, connection, "0");
  return out.network.connections[connection].sums.magnitude() != 0 &&
         (!due.sums.empty() || (out.image.connections[connection].finish.count != 0 &&
                                carries_before_finish(out.network, connection)));
}

class DeliveryPrinter {
 public:
  DeliveryPrinter(Routine& routine, const Stage& stage) : out_(routine), stage_(stage) {}

  string run() {
    if (!has_effect(out_, index_)) return "";
    if (connection_.has_slots()) {
      return loops_.over_all(fmt::format("const int32_t payload = {};\nif (payload == 0) continue;\n{}",
                                         out_.at(spikes_, "source"), synapse_body()));
    }
    const bool has_one_delay = delays_.count() == 1;
    const Sums whole = destination(std::to_string(delays_.min));
    if (has_one_delay) fixed_ = {"sums", whole.carries.empty() ? "" : "carries"};
    const string body = has_one_delay && takes_whole_rows() ? by_whole_rows()
                                                            : for_each_spike(loops_.over_row(synapse_body()));
    return with_locals({{"sums", whole.sums, pointer}, {"carries", whole.carries, pointer}}, body);
  }

 private:
  Sums destination(const string& delay) {
    if (connection_.finish.count == 0) return ring_row(out_, index_, delay);
    const auto row = [&](const char* array) {
      if (delays_.count() == 1) return string(array);
      const string later = delays_.min == 0 ? delay : '(' + offset(delay, -core::I64{delays_.min}) + ')';
      return fmt::format("({} + {})", array, scaled(later, loops_.targets()));
    };
    return {row("state->unfinished_sums"),
            carries_before_finish(network_, index_) ? row("state->unfinished_carries") : ""};
  }

  [[nodiscard]] bool has_payloads() const {
    return connection_.graded != 0 && !Interval{0, 1}.holds(network_.arrays[spikes_].range);
  }

  string for_each_spike(const string& body) {
    const uint32_t input = network_.arrays[spikes_].input;
    if (input == none)
      return loop("source", loops_.sources(),
                  fmt::format("const int32_t payload = {};\nif (payload == 0) continue;\n{}",
                              out_.at(spikes_, "source"), body));
    const Port& port = out_.structs.input_ports.at(input);
    const string test = port.is_packed
                            ? "const uint32_t rest = inputs->{}[source / 32] >> (source % 32);\n"
                              "if (rest == 0) source |= 31; /* no more spikes in this word */\n"
                              "if ((rest & 1) == 0) continue;\n"
                            : "const int32_t payload = inputs->{}[source];\nif (payload == 0) continue;\n";
    return only_if(out_.is_due(input),
                   loop("source", loops_.sources(), fmt::format(fmt::runtime(test), port.member) + body));
  }

  [[nodiscard]] string weights_title(std::string_view order) const {
    return fmt::format(
        "{}: the weights{}{}", name_, order,
        synapses_.weight_factor == 1 ? "" : fmt::format(", in units of {}", synapses_.weight_factor));
  }

  string synapse_body() {
    Statements weight;
    if (synapses_.weights.empty()) {
      weight = print_formula(out_, simplify(network_, stage_), site_of(out_.image, stage_), loops_.lane());
    } else {
      const string table = out_.file.table(name_ + "_weights", weights_title(""), synapses_.weights);
      weight = {fmt::format("const int32_t weight = {};\n",
                            scaled("(int32_t)" + table + "[synapse]", synapses_.weight_factor)),
                "weight"};
    }
    const string payload = has_payloads() ? "payload" : "";
    if (!fixed_.sums.empty()) return weight.text + add_term(out_.file, fixed_, weight.result, payload);
    const string delay = delays_.count() == 1 ? std::to_string(delays_.min)
                                              : "(uint32_t)" + loops_.field(connection_.delay_field);
    const Sums due = destination("delay");
    const Sums named{due.sums.empty() ? "" : "due", due.carries.empty() ? "" : "due_carries"};
    return weight.text +
           with_locals({{"delay", delay}, {"due", due.sums, pointer}, {"due_carries", due.carries, pointer}},
                       add_term(out_.file, named, weight.result, payload));
  }

  // Helpers add constant dense rows four at a time. They take the weights' factor as a part of the payload.
  [[nodiscard]] bool takes_whole_rows() const {
    if (connection_.addressing != RANVIER_DENSE_ROWS || synapses_.weights.empty()) return false;
    const core::I64 factor = synapses_.weight_factor;
    return fixed_.carries.empty() || !has_payloads() ||
           core::exact_interval(RANVIER_OP_MUL, network_.arrays[spikes_].range, {factor, factor}, {}, 0)
               .fits();
  }

  string by_whole_rows() {
    const SourceFile& file = out_.file;
    const uint32_t length = loops_.targets();
    const Interval weights = interval_of(synapses_.weights);
    const Type type = type_for(weights);
    const bool suits_dsp = type.bytes < 4 && type.values.min < 0;
    const auto pitch = static_cast<uint32_t>(round_up(length, suits_dsp ? 4 / type.bytes : 1));
    Values padded(uint64_t{pitch} * loops_.sources());
    for (uint64_t source = 0; source < loops_.sources(); ++source)
      std::copy_n(&synapses_.weights[source * length], length, &padded[source * pitch]);
    const string table = out_.file.aligned_table(
        name_ + "_weights", weights_title(fmt::format(", {} for each source", pitch)), padded, type);

    const string of_type = '_' + string(type.name);
    const auto add = [&](const char* helper, const auto&... range) {
      return file.call(helper + of_type, "sums", range..., "rows", "payloads") + ";\n";
    };
    string start = fmt::format("const {} {}_t *rows[4];\nint32_t payloads[4];\nuint32_t waiting = 0;\n",
                               file.name("FLASH"), type.name);
    string add_four = suits_dsp ? add("add_aligned_rows", length) : add("add_rows", 0, length);
    string add_one = file.call("add_row" + of_type, "sums", length, "rows[0]", "payloads[0]") + ";\n";
    if (!fixed_.carries.empty()) {
      start += fmt::format(
          "/* Payloads that add up to no more than this cannot make a sum wrap. */\n"
          "uint32_t room = {} / {};\n",
          file.call("headroom", "sums", length), weights.magnitude());
      const auto guarded = [&](int rows, const string& fast, const char* before) {
        return fmt::format("if ({}) {{\n{}}} else {{\n{}{}}}\n",
                           file.call("spend", "&room", "payloads", rows), fast, before,
                           add("add_rows_with_carries", "carries", length));
      };
      add_four = guarded(4, add_four, "");
      add_one = guarded(1, add_one, "payloads[1] = payloads[2] = payloads[3] = 0;\n");
    }
    const int32_t factor = synapses_.weight_factor;
    const string payload = !has_payloads() ? literal(factor)
                           : factor == 1   ? "payload"
                                           : file.call("mul", "payload", factor);
    const string gather = fmt::format("rows[waiting] = {} + {};\n", table, scaled("source", pitch)) +
                          fmt::format("payloads[waiting] = {};\n", payload) +
                          "if (++waiting < 4) continue;\n" + add_four + "waiting = 0;\n";
    return fmt::format(
        "{}rows[1] = rows[2] = rows[3] = {};\n{}"
        "if (waiting == 1) {{\n{}}} else if (waiting != 0) {{\n"
        "if (waiting == 2) payloads[2] = 0;\npayloads[3] = 0;\n{}}}\n",
        start, table, for_each_spike(gather), add_one, add_four);
  }

  Routine& out_;
  const Stage& stage_;
  const Network& network_ = out_.network;
  uint32_t index_ = stage_.connection;
  const core::Connection& connection_ = out_.image.connections[index_];
  const Synapses& synapses_ = network_.connections[index_];
  string name_ = network_.program.connection_name(index_);
  uint32_t spikes_ = out_.image.groups[connection_.source].spikes();
  core::DelayRange delays_ = network_.delays(index_);
  SynapseLoops loops_{out_, index_};
  Sums fixed_;  // local variables, if all synapses have the same delay
};

}  // namespace

string print_delivery(Routine& routine, const Stage& stage) { return DeliveryPrinter(routine, stage).run(); }

string add_to_accumulator(Routine& routine, uint32_t connection, const string& delay, const string& term) {
  return add_term(routine.file, ring_row(routine, connection, delay), term);
}

string print_finish(Routine& routine, const Stage& stage) {
  if (!has_effect(routine, stage.connection)) return "";
  const core::Connection& connection = routine.image.connections[stage.connection];
  const SourceFile& file = routine.file;
  const core::DelayRange delays = routine.network.delays(stage.connection);
  const uint32_t targets = routine.image.groups[connection.target].size;
  const bool has_one_delay = delays.count() == 1;
  const string delay = has_one_delay ? std::to_string(delays.min) : offset("later", delays.min);
  const string at = has_one_delay ? "[target]" : fmt::format("[{} + target]", scaled("later", targets));

  string body = fmt::format("const int32_t sum = state->unfinished_sums{};\n", at);
  if (carries_before_finish(routine.network, stage.connection)) {
    const string weighted =
        file.call("mul", "state->unfinished_carries" + at, connection.finish_carry_factor());
    body += add_term(file, {ring_row(routine, stage.connection, delay).carries, ""}, weighted);
    body += fmt::format("state->unfinished_carries{} = 0;\n", at);
  }
  body += fmt::format("if (sum == 0) continue;\nstate->unfinished_sums{} = 0;\n", at);
  const Statements finished = print_formula(routine, simplify(routine.network, stage),
                                            site_of(routine.image, stage), {.target = "target"});
  if (const string added = add_to_accumulator(routine, stage.connection, delay, finished.result);
      !added.empty())
    body += finished.text + added;
  body = loop("target", targets, body);
  return has_one_delay ? body : loop("later", delays.count(), body);
}

}  // namespace ranvier::kernels::c
