// Synapse fields, and the rows in which a connection gives their first values.
#pragma once

#include <ranvier/sdk/variables.hpp>

namespace ranvier {
inline namespace sdk {

class Connection;
class Field;

struct FieldValue {
  const Field& field;
  int value;
};

// A number that every synapse holds. It takes as many bits as its bounds need, and none if they are equal.
class Field : public Storage {
 public:
  Field(Connection* connection, std::string name, Bounds bounds)
      : Field(connection, std::move(name), bounds, false) {}

  operator Value() const { return Value::record(RANVIER_OP_LOAD_FIELD, handle()); }
  FieldValue operator()(int value) const { return {*this, value}; }

  // [in prepare] `dropped_bits` low bits are always 0, and are not stored.
  void set_bounds(Bounds bounds, Index dropped_bits = 0) {
    bounds_ = bounds;
    shift_ = dropped_bits;
  }
  [[nodiscard]] Bounds bounds() const { return bounds_; }

  [[nodiscard]] int handle() const {
    if (!exists()) throw std::logic_error("a hook uses the omitted field '" + name() + "'");
    return handle_;
  }

 protected:
  Field(Connection* connection, std::string name, Bounds bounds, bool is_delay);

 private:
  friend class Row;
  void declare(const ranvier_request& request) override;

  Connection* connection_;
  Bounds bounds_;
  Index shift_ = 0;
  bool is_delay_;
  int handle_ = 0;
  int column_ = -1;  // among the fields that take bits
};

// The field that delays a synapse's spikes by that many steps more. It never changes after the load.
class Delay : public Field {
 public:
  Delay(Connection* connection, std::string name, Bounds bounds)
      : Field(connection, std::move(name), bounds, true) {}
};

// One row of synapses. A field that `add` does not mention is 0, or its constant.
class Row {
 public:
  // In indexed rows: a synapse to `target`. Targets come in any order and may repeat.
  template <std::same_as<FieldValue>... Values>
  void add(std::uint64_t target, Values... values) {
    targets_.push_back(
        static_cast<Index>(std::min<std::uint64_t>(target, std::numeric_limits<Index>::max())));
    add(values...);
  }

  // In dense rows and kernels: the next synapse.
  template <std::same_as<FieldValue>... Values>
  void add(Values... values) {
    for (std::size_t column = 0; column < columns_; ++column) values_.push_back(0);
    ++count_;
    (put(values), ...);
  }

 private:
  friend class Connection;
  explicit Row(std::size_t columns) : columns_(columns) {}

  void put(FieldValue given) {
    const Field& field = given.field;
    if (field.column_ >= 0) {
      values_[values_.size() - columns_ + field.column_] = given.value;
    } else if (field.exists() && given.value != field.bounds_.min) {
      refuse_constant(given);
    }
  }

  [[noreturn]] static void refuse_constant(FieldValue given) {
    throw internal::Refusal(nullptr,
                            internal::fill_in("it gives {} for '{}', which is constant at {}", given.value,
                                              given.field.name(), given.field.bounds_.min));
  }

  bool hand_over(const ranvier_host& host, ranvier_sink* sink) {
    if (!targets_.empty() && targets_.size() != count_) {
      throw std::logic_error("only some synapses have a target");
    }
    const bool wanted =
        host.put_row(sink, count_, targets_.empty() ? nullptr : targets_.data(), values_.data()) != 0;
    targets_.clear();
    values_.clear();
    count_ = 0;
    return wanted;
  }

  std::size_t columns_;
  std::uint64_t count_ = 0;
  std::vector<Index> targets_;
  std::vector<int> values_;
};

}  // namespace sdk
}  // namespace ranvier
