// The SDK for connection types. docs/reference/sdk.md is its reference.
#pragma once

#include <ranvier/sdk/pairs.hpp>
#include <ranvier/sdk/passes.hpp>
#include <ranvier/sdk/plugin.hpp>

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

  // What a synapse delivers for a payload of 1. By default, its first field.
  [[nodiscard]] virtual Value weight() const { return Value::record(RANVIER_OP_LOAD_FIELD, 0); }

  // Adds passes, views and a finish hook.
  virtual void programs(Programs& /*p*/) const {}

 protected:
  // [in prepare] Looks up an integer variable of the target neuron. Check `exists()` on the result.
  [[nodiscard]] TargetVariable find_in_target(const std::string& name) const {
    return TargetVariable(request().host->find_target_variable(request().builder, name.c_str()));
  }

  Shape pre;
  Shape post;

  // A constructor or `prepare` sets the next four members.
  Rows rows = Rows::indexed;
  ranvier_kernel geometry{};  // for Rows::kernel, where `row` is asked for the kernel's rows
  bool graded = false;        // a spike's payload multiplies the weight
  // Set this if the user's keys ask that every spike count as 1. A graded source is refused unless `graded`
  // or `ignores_payloads` is set.
  bool ignores_payloads = false;

 private:
  friend class Connectivity;
  friend class Field;

  void attach() final {
    pre = Shape(request().source);
    post = Shape(request().target);
    if (rows != Rows::none && pre.size() == 0) Check(request()).fail("the key 'from' is missing");
  }

  void lower() final {
    request().host->set_addressing(request().builder, static_cast<std::uint32_t>(rows),
                                   rows == Rows::kernel ? &geometry : nullptr);
    Programs p(request(), checks_overflow);
    if (rows != Rows::none) {
      ranvier_program program = internal::program_for(RANVIER_WEIGHT);
      program.graded = graded ? 1 : 0;
      program.ignores_payloads = ignores_payloads ? 1 : 0;
      p.add_result(program, [&] { return weight(); });
    }
    programs(p);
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
};

inline Field::Field(Connection* connection, std::string name, Bounds bounds, bool is_delay)
    : Storage(connection, std::move(name), "fields"),
      connection_(connection),
      bounds_(bounds),
      is_delay_(is_delay) {}

inline void Field::declare(const ranvier_request& request) {
  handle_ = connection_->fields_++;
  if (bounds_.min != bounds_.max) column_ = connection_->columns_++;
  const ranvier_field field{sizeof field, is_delay_ ? 1U : 0U, name().c_str(),
                            bounds_.min,  bounds_.max,         shift_};
  request.host->add_field(request.builder, &field);
}

template <std::derived_from<Connection> T>
auto connection(const char* name, const char* doc = "") {
  return internal::registration<T>(RANVIER_CONNECTION, name, doc);
}

}  // namespace sdk
}  // namespace ranvier
