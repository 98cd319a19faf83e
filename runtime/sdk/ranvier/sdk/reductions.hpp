// Sums, minima and maxima over synapses. Synapse passes fold integers into hidden variables, so the order of
// the synapses does not matter, and a pass over the results' lanes then reads and clears those.
#pragma once

#include <ranvier/sdk/programs.hpp>

namespace ranvier {
inline namespace sdk {
namespace internal {

class Reduction {
 public:
  // A hidden variable, and the opcode that folds into it.
  struct Total {
    int op;
    int handle;

    [[nodiscard]] int identity() const {
      return op == RANVIER_OP_REDUCE_SUM ? 0 : op == RANVIER_OP_REDUCE_MIN ? Bounds{}.max : Bounds{}.min;
    }
    [[nodiscard]] Value load(int element = 0) const {
      return Value::record(RANVIER_OP_LOADX, handle, Value(element));
    }
    // Loads an element, and clears it for the next time.
    [[nodiscard]] Value take(int element = 0) const {
      const Value held = load(element);
      Value::record(RANVIER_OP_STOREX, handle, Value(identity()), Value(element));
      return held;
    }
  };

  Reduction(const Programs& p, std::string result, std::uint32_t side, const Schedule& schedule,
            SourceLine at)
      : p_(p), result_(std::move(result)), side_(side), schedule_(schedule), at_(at) {
    if (schedule.repeat != 1) refuse("cannot repeat");
    if (side == RANVIER_UNIFORM) refuse("needs a variable for each target or for each source");
    if (side == RANVIER_TAPS && !has_kernel(*p.connection_))
      refuse(
          "can go into a field only in a shared kernel. Use a variable for each target or for each source");
  }

  [[noreturn]] void refuse(std::string_view cause) const {
    refuse_at(at_, fill_in("the sum, minimum or maximum for '{}' {}", result_, cause));
  }

  [[nodiscard]] Total add_total(int op, const char* role) const {
    const std::string name = fill_in("{}:{}{}", result_, role, p_.recorded_.size());
    return {op, add_scratch(p_.request_, name, side_, op == RANVIER_OP_REDUCE_SUM ? 2 : 1,
                            Total{op, 0}.identity())};
  }

  // Adds a synapse pass, whose body calls `fold`.
  void over_synapses(const std::function<void(SynapseTerm&)>& body) const {
    p_.add(p_.pass_for(RANVIER_SYNAPSE_PASS, schedule_, at_),
           [&] { Programs::call(body, SynapseTerm(p_.request_)); });
  }

  void fold(Total total, Value term) const {
    if (const std::optional<Mask> exists = p_.is_synapse()) term = select(*exists, term, total.identity());
    Value::record(total.op, total.handle, term);
  }

  // Adds the pass over the results' lanes.
  void conclude(const std::function<void(const KernelPass&)>& body) const {
    const std::uint32_t hook = side_ == RANVIER_SOURCES   ? RANVIER_SOURCE_PASS
                               : side_ == RANVIER_TARGETS ? RANVIER_TARGET_PASS
                                                          : RANVIER_KERNEL_PASS;
    const Schedule unflagged{.early = schedule_.early, .period = schedule_.period, .gate = schedule_.gate};
    p_.add(p_.pass_for(hook, unflagged, at_), [&] { body(KernelPass(p_.request_)); });
  }

  // The least or greatest of some integers, or 0 if there are none.
  template <class Store>
  void find_extreme(int op, const std::function<Value(SynapseTerm&)>& term, Store store) const {
    const Total extreme = add_total(op, "extreme"), seen = add_total(RANVIER_OP_REDUCE_MAX, "seen");
    over_synapses([&](SynapseTerm& s) {
      fold(extreme, term(s));
      fold(seen, 1);
    });
    conclude([&](const KernelPass& s) {
      const Mask has_terms = seen.take() == 1;
      store(s, select(has_terms, extreme.take(), 0));
    });
  }

  template <class Result>
  void of_integers(int op, const Result& result, Bounds bounds,
                   const std::function<Value(SynapseTerm&)>& term) const {
    const auto store = [&](const KernelPass& s, Value value) {
      s.set(result, fit(value, bounds, Beyond::saturates), at_);
    };
    if (op != RANVIER_OP_REDUCE_SUM) return find_extreme(op, term, store);
    const Total sum = add_total(op, "sum");
    over_synapses([&](SynapseTerm& s) { fold(sum, term(s)); });
    conclude([&](const KernelPass& s) {
      // A sum past 32 bits becomes one of the two ends, which `fit` then finds.
      const Value carries = sum.take(1);
      const Value whole = select(carries == 0, sum.take(0), (carries >> 31) ^ Bounds{}.max);
      store(s, fit(whole, {Bounds{}.min + 1, Bounds{}.max - 1}, Beyond::saturates));
    });
  }

 private:
  static bool has_kernel(const Connection& connection);

  const Programs& p_;
  std::string result_;
  std::uint32_t side_;
  Schedule schedule_;
  SourceLine at_;
};

}  // namespace internal

inline void add_reduction(const Programs& p, int op, const Variable& result, const Schedule& schedule,
                          const std::function<Value(SynapseTerm&)>& term, SourceLine at) {
  internal::Reduction(p, result.name(), result.side(), schedule, at).of_integers(op, result, {}, term);
}

inline void add_reduction(const Programs& p, int op, const Field& result, const Schedule& schedule,
                          const std::function<Value(SynapseTerm&)>& term, SourceLine at) {
  internal::Reduction(p, result.name(), RANVIER_TAPS, schedule, at)
      .of_integers(op, result, result.bounds(), term);
}

}  // namespace sdk
}  // namespace ranvier
