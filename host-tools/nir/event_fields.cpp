#include "event_fields.hpp"

#include <algorithm>
#include <cmath>

#include "support/cells.hpp"
#include "support/text.hpp"

namespace ranvier::nir {
namespace {

constexpr std::string_view role_letters = "xytp";

// The names of each role, separated by spaces.
constexpr std::array<std::string_view, 4> usual_field_names{" x xs unit units channel ", " y ys ",
                                                            " t ts time times timestamp timestamps ",
                                                            " p ps pol polarity polarities on "};

constexpr std::pair<std::string_view, int> time_units[] = {
    {"s", 6},     {"sec", 6},         {"seconds", 6}, {"ms", 3},   {"msec", 3}, {"milliseconds", 3},
    {"us", 0},    {"µs", 0},          {"μs", 0},      {"usec", 0}, {"ns", -3},  {"microseconds", 0},
    {"nsec", -3}, {"nanoseconds", -3}};

std::optional<int> exponent_of(std::string_view unit) {
  const auto* found = std::ranges::find(time_units, unit, [](const auto& entry) { return entry.first; });
  return found == std::end(time_units) ? std::nullopt : std::optional(found->second);
}

std::optional<EventField::Role> role_called(const std::string& word) {
  for (std::size_t role = 0; role < usual_field_names.size(); ++role) {
    if (usual_field_names[role].find(' ' + word + ' ') != std::string_view::npos)
      return static_cast<EventField::Role>(role);
  }
  return std::nullopt;
}

template <class Number>
[[noreturn]] void refuse_large(EventField::Role role, Number value, std::uint64_t event) {
  refuse("event {} has {} = {}, which is past the limit{}", event, role_letters[role], value,
         role == EventField::t ? " of 2^52 microseconds; give its unit with --time-unit" : " of 2^52");
}

}  // namespace

EventField::EventField(Role role, std::string_view unit) : role_(role) {
  if (!unit.empty() && !is_time_unit(unit))
    refuse("there is no unit of time {}{}", quote(unit), choices({"s", "ms", "us", "ns"}));
  if (role == t && !unit.empty()) exponent_ = *exponent_of(unit);
}

std::optional<EventField> EventField::named(std::string_view name, std::string_view unit) {
  std::string lower(delimited::trim(name, " '"));
  for (char& c : lower) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  const std::size_t end = std::min(lower.find_first_not_of("abcdefghijklmnopqrstuvwxyz"), lower.size());
  const std::optional<Role> role = role_called(lower.substr(0, end));
  if (!role) return std::nullopt;
  const std::string_view rest = delimited::trim(std::string_view(lower).substr(end), " _-./()[]");
  const std::string_view own = rest.substr(rest.find_last_of(" _([/") + 1);
  if (*role != t || !is_time_unit(own)) return EventField(*role, unit);
  if (!unit.empty() && EventField(t, unit).exponent_ != EventField(t, own).exponent_)
    refuse("its time is called {}, but the unit of time is given as {}", quote(name), quote(unit));
  return EventField(t, own);
}

EventFields EventField::in_usual_order(std::string_view unit) {
  return {EventField(x, unit), EventField(y, unit), EventField(t, unit), EventField(p, unit)};
}

std::vector<std::int64_t>& EventField::column(Events& events) const {
  return events.*std::array{&Events::x, &Events::y, &Events::t, &Events::p}[role_];
}

std::int64_t EventField::convert(std::int64_t value, std::uint64_t event) const {
  std::int64_t result = exponent_ < 0 ? value / 1000 - (value % 1000 < 0 ? 1 : 0) : value;
  const bool wraps =
      exponent_ > 0 && __builtin_mul_overflow(value, exponent_ == 3 ? 1000 : 1'000'000, &result);
  if (wraps || result > most_microseconds || result < -most_microseconds) refuse_large(role_, value, event);
  return result;
}

std::int64_t EventField::convert(double value, std::uint64_t event) const {
  // Rounds to the nearest microsecond, since 0.003 s is stored as a little less or more.
  const double result = exponent_ > 0   ? std::round(value * (exponent_ == 3 ? 1e3 : 1e6))
                        : exponent_ < 0 ? std::floor(value / 1000)
                                        : value;
  if (result != std::trunc(result)) {
    refuse("event {} has {} = {}, which is not a whole number{}", event, role_letters[role_], value,
           role_ == t ? " of microseconds; give its unit with --time-unit" : "");
  }
  if (std::abs(result) > static_cast<double>(most_microseconds)) refuse_large(role_, value, event);
  return static_cast<std::int64_t>(result);
}

std::size_t count_role(const EventFields& fields, EventField::Role role) {
  return std::ranges::count_if(fields, [&](const auto& field) { return field && field->role() == role; });
}

void check_fields(const EventFields& fields, const std::vector<std::string>& names) {
  using enum EventField::Role;
  for (const EventField::Role role : {x, y, t, p}) {
    const std::size_t count = count_role(fields, role);
    if (count == 0 && (role == x || role == t)) refuse("its events have no field '{}'", role_letters[role]);
    if (count > 1) refuse("{} fields of its events could be '{}'; rename one", count, role_letters[role]);
  }
  if (count_role(fields, y) != 0 && count_role(fields, p) != 0) return;
  for (std::size_t i = 0; i < fields.size(); ++i) {
    if (!fields[i] && !names[i].empty())
      refuse("its events have a field {}, and only x, y, t and p are known", quote(names[i]));
  }
}

bool is_time_unit(std::string_view text) { return exponent_of(text).has_value(); }

}  // namespace ranvier::nir
