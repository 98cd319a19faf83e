// The SDK for connection types. docs/reference/sdk.md is its reference.
#pragma once

#include <map>
#include <ranvier/sdk/pairs.hpp>
#include <ranvier/sdk/plugin.hpp>
#include <ranvier/sdk/reductions.hpp>
#include <set>

namespace ranvier {
inline namespace sdk {

enum class Rows : std::uint8_t {
  none = RANVIER_NO_SYNAPSES,  // passes only, and `from` may be left out
  dense = RANVIER_DENSE_ROWS,
  indexed = RANVIER_INDEXED_ROWS,
  kernel = RANVIER_SHARED_KERNEL,
};

class Connection : public Model {
 public:
  // Gives the synapses of one source. The host asks in any order, on any thread, and more than once.
  virtual void row(Index /*source*/, Row& /*r*/) const {}

  // What a synapse delivers for a payload of 1. By default, its first field, which may be real. To compute a
  // Float, use Programs::weight.
  [[nodiscard]] virtual Value weight() const {
    return Value::record(RANVIER_OP_LOAD_FIELD, slots_per_target != 0 ? 1 : 0);
  }

  // Adds passes, views and a finish hook.
  virtual void programs(Programs& /*p*/) const {}

 protected:
  // [in prepare] Looks up an integer variable of the target neuron. Check `exists()` on the result.
  [[nodiscard]] TargetVariable find_in_target(const std::string& name) const {
    return TargetVariable(request().host->find_target_variable(request().builder, name.c_str()));
  }

  // [in prepare] The same for the source neuron.
  [[nodiscard]] SourceVariable find_in_source(const std::string& name) {
    return copy_from_source(name, false);
  }

  Shape pre;
  Shape post;

  // A constructor or `prepare` sets the next five members.
  Rows rows = Rows::indexed;
  ranvier_kernel geometry{};  // for Rows::kernel, where `row` is asked for the kernel's rows
  bool graded = false;        // a spike's payload multiplies the weight
  // Set this if the user's keys ask that every spike count as 1. A graded source is refused unless `graded`
  // or `ignores_payloads` is set.
  bool ignores_payloads = false;
  // If not 0, passes may remove synapses and make them, and this is the most that a target can have.
  Index slots_per_target = 0;

 private:
  friend class Connectivity;
  friend class Field;
  friend class Programs;
  friend class RealSourceVariable;
  friend class internal::Reduction;

  // Only a source pass can read the source neuron, so one copies the variable for all other hooks.
  SourceVariable copy_from_source(const std::string& name, bool is_real) {
    const int original =
        request().host->find_source_variable(request().builder, name.c_str(), is_real ? 1 : 0);
    if (original == RANVIER_NO_VARIABLE) return {};
    const auto [copy, is_new] = source_copies_.try_emplace(original);
    if (is_new) copy->second = internal::add_scratch(request(), "source:" + name, RANVIER_SOURCES);
    return SourceVariable(copy->second);
  }

  void begin_storage() final {
    if (slots_per_target == 0) return;
    request().host->set_capacity(request().builder, slots_per_target);
    fields_ = 1;
  }

  void attach() final {
    pre = Shape(request().source);
    post = Shape(request().target);
    if (rows != Rows::none && pre.size() == 0) Check(request()).fail("the key 'from' is missing");
  }

  void lower() final {
    request().host->set_addressing(request().builder, static_cast<std::uint32_t>(rows),
                                   rows == Rows::kernel ? &geometry : nullptr);
    Programs p(this, request(), delay_, slots_per_target != 0, checks_overflow);
    if (!source_copies_.empty()) {
      p.sources({.early = true}, [&](SourcePass& /*s*/) {
        for (const auto& [original, copy] : source_copies_)
          Value::record(RANVIER_OP_STORE, copy, Value::record(RANVIER_OP_LOAD, original));
      });
    }
    if (rows != Rows::none) {
      ranvier_program program = internal::program_for(RANVIER_WEIGHT);
      program.graded = graded ? 1 : 0;
      program.ignores_payloads = ignores_payloads ? 1 : 0;
      p.add(program, [&] {
        const Value result = weight();
        const ranvier_instruction& origin = internal::Recorder::active().code[result.number()];
        internal::emit_bits(result, origin.op == RANVIER_OP_LOAD_FIELD && real_fields_.contains(origin.imm));
      });
    }
    programs(p);
    p.submit();
  }

  void put_rows(Index first, Index count, ranvier_sink* sink) const final {
    const ranvier_host& host = *request().host;
    Row r(columns_, host.reads_values(sink) != 0);
    for (Index source = first; source < first + count; ++source) {
      row(source, r);
      if (!r.send_to_host(host, sink)) return;
    }
  }

  int fields_ = 0;
  int columns_ = 0;
  std::set<int> real_fields_;  // their handles
  const Field* delay_ = nullptr;
  std::deque<Field> hidden_fields_;
  std::map<int, int> source_copies_;  // variables, by the source's own
};

inline std::deque<Field>& Programs::hidden_fields(Connection* connection) {
  return connection->hidden_fields_;
}

inline bool internal::Reduction::has_kernel(const Connection& connection) {
  return connection.rows == Rows::kernel;
}

inline Field::Field(Connection* connection, std::string name, Bounds bounds, Kept kept, Kind kind)
    : Storage(connection, std::move(name), kept == Kept::hidden ? nullptr : "fields"),
      connection_(connection),
      bounds_(bounds),
      kept_(kept),
      kind_(kind) {}

inline void Field::declare(const ranvier_request& request) {
  handle_ = connection_->fields_++;
  if (bounds_.min != bounds_.max) column_ = connection_->columns_++;
  if (is_real()) connection_->real_fields_.insert(handle_);
  if (is_delay()) connection_->delay_ = this;
  const std::uint32_t role = kept_ == Kept::hidden        ? RANVIER_HIDDEN_FIELD
                             : kept_ == Kept::until_reset ? RANVIER_TRANSIENT_FIELD
                                                          : RANVIER_LEARNT_FIELD;
  const ranvier_field field{
      sizeof field, is_delay() ? 1U : 0U, name().c_str(), bounds_.min, bounds_.max, shift_, 0,
      role,         is_real() ? 1U : 0U};
  request.host->add_field(request.builder, &field);
}

template <std::derived_from<Connection> T>
auto connection(const char* name, const char* doc = "") {
  return internal::registration<T>(RANVIER_CONNECTION, name, doc);
}

}  // namespace sdk
}  // namespace ranvier
