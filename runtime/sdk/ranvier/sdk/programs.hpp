// Collects a connection's hooks, and adds the passes that arrivals need.
#pragma once

#include <deque>
#include <functional>
#include <ranvier/sdk/passes.hpp>

namespace ranvier {
inline namespace sdk {

// Early passes run in the order in which they are added, and so do the other passes.
class Programs {
 public:
  template <std::invocable<SourcePass&> Body>
  void sources(const Schedule& schedule, Body body, SourceLine at = {}) const {
    add(pass_for(RANVIER_SOURCE_PASS, schedule, at), [&] { call(body, SourcePass(request_)); });
  }
  template <std::invocable<TargetPass&> Body>
  void targets(const Schedule& schedule, Body body, SourceLine at = {}) const {
    add(pass_for(RANVIER_TARGET_PASS, schedule, at), [&] { call(body, TargetPass(request_)); });
  }
  template <std::invocable<SynapsePass&> Body>
  void synapses(const Schedule& schedule, Body body, SourceLine at = {}) const {
    add(pass_for(RANVIER_SYNAPSE_PASS, schedule, at),
        [&] { call(body, SynapsePass(request_, is_synapse(), has_slots_)); });
  }

  // Runs for a synapse `delay` steps after its source's spike, so just before the target takes the weight.
  template <std::invocable<SynapsePass&> Body>
  void arrivals(const Schedule& schedule, Body body, SourceLine at = {}) const {
    if (schedule.period != 1 || schedule.source_flag != nullptr || schedule.target_flag != nullptr)
      internal::refuse_at(at, "a pass at arrival runs with every spike, so it takes no period and no flag");
    add(pass_for(RANVIER_SYNAPSE_PASS, schedule, at), [&] {
      const Mask has_arrived = true;  // instruction 0, which `submit` replaces
      call(body, SynapsePass(request_, has_slots_ ? has_arrived && *is_synapse() : has_arrived, has_slots_));
    }).kind = Kind::arrival;
  }

  // In a connection with a capacity.
  template <std::invocable<FreeSlotPass&> Body>
  void free_slots(const Schedule& schedule, Body body, SourceLine at = {}) const {
    if (!has_slots_) internal::refuse_at(at, "it has a pass over free slots, and so must state a capacity");
    if (schedule.source_flag != nullptr)
      internal::refuse_at(at, "a free slot has no source, and so no source flag");
    add(pass_for(RANVIER_SYNAPSE_PASS, schedule, at), [&] {
      call(body, FreeSlotPass(request_, !*is_synapse()));
    }).kind = Kind::free_slots;
  }

  // In a connection with a shared kernel.
  template <std::invocable<KernelPass&> Body>
  void kernel(const Schedule& schedule, Body body, SourceLine at = {}) const {
    add(pass_for(RANVIER_KERNEL_PASS, schedule, at), [&] { call(body, KernelPass(request_)); });
  }

  // These three set `result` from the terms of synapses: a State from each target's, a SourceState from each
  // source's, and a shared kernel's field from those of all pairs that share the tap. With none it becomes 0.
  template <class Result, std::invocable<SynapseTerm&> Term>
  void sum(const Result& result, const Schedule& schedule, Term term, SourceLine at = {}) const {
    add_reduction(*this, RANVIER_OP_REDUCE_SUM, result, schedule, term, at);
  }
  template <class Result, std::invocable<SynapseTerm&> Term>
  void minimum(const Result& result, const Schedule& schedule, Term term, SourceLine at = {}) const {
    add_reduction(*this, RANVIER_OP_REDUCE_MIN, result, schedule, term, at);
  }
  template <class Result, std::invocable<SynapseTerm&> Term>
  void maximum(const Result& result, const Schedule& schedule, Term term, SourceLine at = {}) const {
    add_reduction(*this, RANVIER_OP_REDUCE_MAX, result, schedule, term, at);
  }

  // Takes the place of the connection's `weight()`, and may give a Float.
  template <std::invocable Body>
  void weight(Body body, SourceLine at = {}) const {
    const auto earlier = find_hook(RANVIER_WEIGHT);
    if (earlier == recorded_.end()) internal::refuse_at(at, "it gives a weight, and has no synapses");
    const auto place = earlier - recorded_.begin();
    ranvier_program settings = earlier->settings;
    settings.origin = {at.file, at.line, 0};
    recorded_[place] = std::move(add_result(settings, body));
    recorded_.pop_back();
  }

  // Maps each non-zero sum, per target, delay and emitting step, before it joins the accumulator.
  template <std::invocable<Value> Body>
  void finish(Body body, SourceLine at = {}) const {
    add_result(hook_for(RANVIER_FINISH, at), [&] { return body(Value::record(RANVIER_OP_TAKE, 0)); });
  }
  // The same for a body that takes a Float, as it must if the weights are real.
  template <class Body, class AsFloat = Float>
    requires(!std::invocable<Body, Value>)
  void finish(Body body, SourceLine at = {}) const {
    add_result(hook_for(RANVIER_FINISH, at), [&] {
      return body(AsFloat::from_bits(Value::record(RANVIER_OP_TAKE, 0)));
    }).kind = Kind::real_finish;
  }

  // A read-only field, computed from the others.
  template <std::invocable Body>
  void view(const char* name, Body body, SourceLine at = {}) const {
    add_result(hook_for(RANVIER_VIEW, at), [&] { return Value(body()); }).name = name;
  }

 private:
  friend class Connection;
  friend class internal::Reduction;

  enum class Kind : std::uint8_t { plain, arrival, free_slots, real_finish };

  struct Recorded {
    ranvier_program settings;
    std::vector<ranvier_instruction> code;
    std::vector<ranvier_source_line> lines;
    std::string name = {};
    Kind kind = Kind::plain;
  };

  Programs(Connection* connection, const ranvier_request& request, const Field* delay, bool has_slots,
           bool checks_overflow)
      : connection_(connection),
        request_(request),
        delay_(delay),
        has_slots_(has_slots),
        checks_overflow_(checks_overflow) {}

  template <class Body, class AnyPass>
  static void call(Body& body, AnyPass pass) {
    body(pass);
  }

  // Empty if every lane of a synapse pass is a synapse.
  [[nodiscard]] std::optional<Mask> is_synapse() const {
    if (!has_slots_) return std::nullopt;
    return Value::record(RANVIER_OP_LOAD_FIELD, 0) >= 0;
  }

  static ranvier_program hook_for(std::uint32_t hook, SourceLine at) {
    ranvier_program program = internal::program_for(hook);
    program.origin = {at.file, at.line, 0};
    return program;
  }

  [[nodiscard]] ranvier_program pass_for(std::uint32_t hook, const Schedule& schedule, SourceLine at) const {
    const auto handle = [](const Variable* variable) {
      return variable == nullptr ? RANVIER_NO_VARIABLE : variable->handle();
    };
    ranvier_program program = hook_for(hook, at);
    program.early = schedule.early ? 1 : 0;
    program.period = schedule.period;
    program.repeat = schedule.repeat;
    program.gate = handle(schedule.gate);
    program.source_flag = handle(schedule.source_flag);
    program.target_flag = handle(schedule.target_flag);
    program.checks_overflow = checks_overflow_ ? 1 : 0;
    return program;
  }

  Recorded& add(ranvier_program settings, const std::function<void()>& record) const {
    internal::Recorder recorder;
    record();
    settings.emits_real = recorder.emits_real ? 1 : 0;
    return recorded_.emplace_back(Recorded{settings, std::move(recorder.code), std::move(recorder.lines)});
  }

  template <class Body>
  Recorded& add_result(const ranvier_program& settings, Body body) const {
    return add(settings, [&] { internal::emit_result(body()); });
  }

  [[nodiscard]] std::deque<Recorded>::iterator find_hook(std::uint32_t hook) const {
    return std::ranges::find(recorded_, hook, [](const Recorded& program) { return program.settings.hook; });
  }

  // A finish hook takes a float exactly if the weight hook gives one.
  void match_weight_to_finish() {
    const auto weight = find_hook(RANVIER_WEIGHT);
    const auto finish = find_hook(RANVIER_FINISH);
    if (weight == recorded_.end() || finish == recorded_.end()) return;
    if ((weight->settings.emits_real != 0) == (finish->kind == Kind::real_finish)) return;
    if (finish->kind != Kind::real_finish) {
      internal::refuse_at({finish->settings.origin.file, finish->settings.origin.line},
                          "its weights are real, so its finish hook must take a Float");
    }
    weight->code.back().op = RANVIER_OP_ITOF;
    weight->code.push_back({RANVIER_OP_EMIT, static_cast<std::uint16_t>(weight->code.size() - 1), 0, 0, 0});
    weight->settings.emits_real = 1;
  }

  // Adds a pass of the SDK's own, before all of the model's.
  void add_first(std::uint32_t hook, bool early, int source_flag, const std::function<void()>& record) const {
    ranvier_program settings = internal::program_for(hook);
    settings.early = early ? 1 : 0;
    settings.source_flag = source_flag;
    add(settings, record);
    std::rotate(recorded_.begin(), recorded_.end() - 1, recorded_.end());
  }

  [[nodiscard]] bool learns_delay() const {
    return delay_ != nullptr && std::ranges::any_of(recorded_, [&](const Recorded& program) {
             return std::ranges::any_of(program.code, [&](const ranvier_instruction& each) {
               return each.op == RANVIER_OP_STORE_FIELD && each.imm == delay_->handle();
             });
           });
  }

  // Each source keeps a ring of its recent spikes, and a flag that is set while one may be due at a synapse.
  void keep_spike_history() {
    history_ = internal::add_scratch(request_, "arrival:history", RANVIER_SOURCES, delays_.max + 1);
    in_flight_ = internal::add_scratch(request_, "arrival:steps", RANVIER_SOURCES);
    add_first(RANVIER_SOURCE_PASS, true, RANVIER_NO_VARIABLE, [&] {
      const Mask fires = SourcePass(request_).payload() != 0;
      Value::record(RANVIER_OP_STOREX, history_, fires.bit(), Hook().clock(delays_.max + 1));
      const Value left = max(Value::record(RANVIER_OP_LOAD, in_flight_) - 1, 0);
      Value::record(RANVIER_OP_STORE, in_flight_,
                    select(fired_before(delays_.min), delays_.max - delays_.min + 1, left));
    });
  }

  [[nodiscard]] Mask fired_before(Value steps) const {
    const Value element = Hook().clock(delays_.max + 1) - steps;
    return Value::record(RANVIER_OP_LOADX, history_, element + select(element < 0, delays_.max + 1, 0)) != 0;
  }

  [[nodiscard]] Value delay() const { return delay_ != nullptr ? Value(*delay_) : Value(0); }

  // A spike keeps the delay that it left with. So if a synapse's delay or source can change, the synapse
  // needs a shift register of its own, in which bit k stands for a spike that arrives in k steps.
  void keep_pending_spikes() {
    constexpr int bits = 31;
    for (int first = 0; first <= delays_.max; first += bits) {
      pending_
          .emplace_back(connection_, "arrival:pending" + std::to_string(first / bits),
                        Unsigned{std::min(bits, delays_.max + 1 - first)}, Kept::hidden)
          .declare(request_);
    }
    add_first(RANVIER_SYNAPSE_PASS, false, has_slots_ ? RANVIER_NO_VARIABLE : in_flight_, [&] {
      const SynapsePass s(request_, is_synapse());
      for (std::size_t i = 0; i < pending_.size(); ++i) {
        const Value carried = i + 1 < pending_.size() ? (pending_[i + 1] & 1) << (bits - 1) : 0;
        const Value added = fired_before(0).bit() << (delay() - static_cast<int>(i) * bits);
        s.set(pending_[i], pending_[i] >> 1 | carried | (added & Unsigned{bits}.max));
      }
    });
  }

  // Appends a recorded program to the one that is being recorded.
  static void append(const Recorded& program) {
    internal::Recorder& recorder = internal::Recorder::active();
    const auto start = static_cast<std::uint16_t>(recorder.code.size());
    for (ranvier_instruction each : program.code) {
      for (std::uint16_t* operand : {&each.a, &each.b, &each.c}) *operand += start;
      recorder.append(each);
    }
    for (ranvier_source_line line : program.lines)
      recorder.lines.push_back({line.file, line.line, line.instruction + start});
  }

  void submit() {
    match_weight_to_finish();
    if (std::ranges::count(recorded_, Kind::arrival, &Recorded::kind) != 0) {
      const bool paths_change = has_slots_ || learns_delay();
      if (delay_ != nullptr) delays_ = {paths_change ? 0 : delay_->bounds().min, delay_->bounds().max};
      keep_spike_history();
      if (paths_change) keep_pending_spikes();
    }
    for (Recorded& program : recorded_) {
      internal::Recorder recorder;
      if (program.kind == Kind::arrival) begin_arrival(program);
      for (std::size_t i = 0; program.kind == Kind::free_slots && i < pending_.size(); ++i)
        FreeSlotPass(request_, !*is_synapse()).set(pending_[i], 0);
      const std::size_t start = recorder.code.size();
      append(program);
      if (program.kind == Kind::arrival) recorder.code[start] = recorder.code[start - 1];
      program.settings.name = program.name.c_str();
      internal::submit(request_, program.settings, recorder);
    }
  }

  // Records whether a spike arrives, as the last instruction.
  void begin_arrival(Recorded& program) const {
    if (program.settings.early != 0 && !pending_.empty()) {
      internal::refuse_at({program.settings.origin.file, program.settings.origin.line},
                          "its delays or its synapses change, so a pass at arrival cannot be early");
    }
    if (!has_slots_) program.settings.source_flag = in_flight_;
    Value::record(RANVIER_OP_AND, 0, pending_.empty() ? fired_before(delay()).bit() : Value(pending_[0]),
                  Value(1));
  }

  Connection* connection_;
  const ranvier_request& request_;
  const Field* delay_;
  bool has_slots_;
  bool checks_overflow_;
  mutable std::deque<Recorded> recorded_;
  Bounds delays_{0, 0};
  int history_ = RANVIER_NO_VARIABLE;
  int in_flight_ = RANVIER_NO_VARIABLE;
  std::deque<Field>& pending_ = hidden_fields(connection_);
  static std::deque<Field>& hidden_fields(Connection* connection);
};

}  // namespace sdk
}  // namespace ranvier
