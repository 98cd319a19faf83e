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
  // With Kept::until_reset or Kept::hidden, a reset restores its initial values.
  Field(Connection* connection, std::string name, Bounds bounds, Kept kept = Kept::learnt)
      : Field(connection, std::move(name), bounds, kept, Kind::integer) {}

  operator Value() const { return Value::record(RANVIER_OP_LOAD_FIELD, handle()); }
  FieldValue operator()(int value) const { return {*this, value}; }

  // [in prepare] `dropped_bits` low bits are always 0, and are not stored.
  void set_bounds(Bounds bounds, Index dropped_bits = 0) {
    bounds_ = bounds;
    shift_ = dropped_bits;
  }
  // [in prepare]
  void set_kept(Kept kept) { kept_ = kept; }
  [[nodiscard]] Bounds bounds() const { return bounds_; }
  [[nodiscard]] bool is_delay() const { return kind_ == Kind::delay; }
  [[nodiscard]] bool is_real() const { return kind_ == Kind::real; }

  [[nodiscard]] int handle() const {
    if (!exists()) throw std::logic_error("a hook uses the omitted field '" + name() + "'");
    return handle_;
  }

 protected:
  enum class Kind : std::uint8_t { integer, delay, real };
  Field(Connection* connection, std::string name, Bounds bounds, Kept kept, Kind kind);

 private:
  friend class Programs;
  friend class Row;
  void declare(const ranvier_request& request) override;

  Connection* connection_;
  Bounds bounds_;
  Index shift_ = 0;
  Kept kept_;
  Kind kind_;
  int handle_ = 0;
  int column_ = -1;  // its index among the fields that take bits
};

// The field that delays a synapse's spikes by that many steps more. A pass may set it, within its bounds.
class Delay : public Field {
 public:
  Delay(Connection* connection, std::string name, Bounds bounds)
      : Field(connection, std::move(name), bounds, Kept::learnt, Kind::delay) {}
};

// One row of synapses. A field that `add` does not mention is 0, or its constant.
class Row {
 public:
  // False while the host only counts synapses. A model may then save the work of giving their fields.
  [[nodiscard]] bool needs_fields() const { return needs_fields_; }

  // In indexed rows: a synapse to `target`. Targets come in any order and may repeat.
  template <std::same_as<FieldValue>... Values>
  void add(std::uint64_t target, Values... values) {
    if (count_ == targets_.size()) grow();
    targets_[count_] = static_cast<Index>(std::min<std::uint64_t>(target, std::numeric_limits<Index>::max()));
    ++targeted_;
    add(values...);
  }

  // In dense rows and kernels: the next synapse.
  template <std::same_as<FieldValue>... Values>
  void add(Values... values) {
    if (count_ == targets_.size()) grow();
    [[maybe_unused]] int* synapse = values_.data() + count_++ * columns_;
    (put(synapse, values), ...);
  }

  // Gives a further field of the synapse that was added last.
  void set(FieldValue value) {
    if (count_ == 0) throw std::logic_error("a field is set before any synapse is added");
    put(values_.data() + (count_ - 1) * columns_, value);
  }

 private:
  friend class Connection;
  Row(std::size_t columns, bool needs_fields) : columns_(columns), needs_fields_(needs_fields) {}

  [[gnu::noinline]] void grow() {
    targets_.resize(2 * count_ + 64);
    values_.resize(targets_.size() * columns_);
  }

  static void put(int* synapse, FieldValue given) {
    const Field& field = given.field;
    if (field.column_ >= 0) {
      synapse[field.column_] = given.value;
    } else if (field.exists() && given.value != field.bounds_.min) {
      refuse_constant(given);
    }
  }

  [[noreturn]] static void refuse_constant(FieldValue given) {
    throw internal::Refusal(nullptr,
                            internal::fill_in("it gives {} for '{}', which is constant at {}", given.value,
                                              given.field.name(), given.field.bounds_.min));
  }

  bool send_to_host(const ranvier_host& host, ranvier_sink* sink) {
    if (targeted_ != 0 && targeted_ != count_) {
      throw std::logic_error("only some synapses have a target");
    }
    const bool wanted =
        host.put_row(sink, count_, targeted_ == 0 ? nullptr : targets_.data(), values_.data()) != 0;
    std::fill_n(values_.begin(), count_ * columns_, 0);
    count_ = targeted_ = 0;
    return wanted;
  }

  std::size_t columns_;
  bool needs_fields_;
  std::uint64_t count_ = 0;
  std::uint64_t targeted_ = 0;  // synapses that name their target
  // Both vectors have spare room after `count_` synapses, and the spare values are 0.
  std::vector<Index> targets_;
  std::vector<int> values_;
};

}  // namespace sdk
}  // namespace ranvier
