// The fields of events: the names that files give them, and the numbers that they may hold.
#pragma once

#include <array>
#include <ranvier/events.hpp>
#include <string_view>

namespace ranvier::nir {

constexpr std::size_t batch_events = 1 << 16;
// The latest time, chosen so that the nanoseconds between any two times fit 64 bits. Unix time reaches it in
// 2112.
constexpr std::int64_t most_microseconds = std::int64_t{1} << 52;

class EventField {
 public:
  enum Role : std::uint8_t { x, y, t, p };

  // `unit` is that of t, and may be empty.
  EventField(Role role, std::string_view unit);
  // Knows "X", "timestamp", "t [ms]" and the like. A unit in the name must agree with `unit`.
  static std::optional<EventField> named(std::string_view name, std::string_view unit);
  // x, y, t and p.
  static std::vector<std::optional<EventField>> in_usual_order(std::string_view unit);

  [[nodiscard]] Role role() const { return role_; }
  [[nodiscard]] bool takes_fractions() const { return exponent_ != 0; }
  [[nodiscard]] std::vector<std::int64_t>& column(Events& events) const;
  // Both give t in microseconds. `event` is for messages.
  [[nodiscard]] std::int64_t convert(std::int64_t value, std::uint64_t event) const;
  [[nodiscard]] std::int64_t convert(double value, std::uint64_t event) const;

 private:
  Role role_;
  int exponent_ = 0;  // of the power of ten that makes microseconds
};

// For each field of a file: its meaning, or nothing if it is left out.
using EventFields = std::vector<std::optional<EventField>>;

std::size_t count_role(const EventFields& fields, EventField::Role role);
// Refuses fields that lack x or t, or have a role twice. A field with an unknown name could be y or p,
// so it is refused unless both are there.
void check_fields(const EventFields& fields, const std::vector<std::string>& names);
bool is_time_unit(std::string_view text);

}  // namespace ranvier::nir
