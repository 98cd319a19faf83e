// The options that say how a recording's events become rows.
#pragma once

#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <charconv>
#include <ranvier/events.hpp>

namespace ranvier::cli {

// Parses a list such as 2,34,34.
template <class Number>
std::vector<Number> parse_list(const char* option, std::string_view text, const char* form) {
  std::vector<Number> numbers;
  for (const char* at = text.begin();; ++at) {
    const auto [end, error] = std::from_chars(at, text.end(), numbers.emplace_back());
    if (error != std::errc{} || (end != text.end() && *end != ','))
      throw CLI::ValidationError(option, fmt::format("'{}' is not {}", text, form));
    if (end == text.end()) return numbers;
    at = end;
  }
}

// `framing` is called only for an option that is given. Each option needs `recordings`.
inline void add_framing(CLI::App& command, CLI::Option* recordings, const CLI::Validator& row_count,
                        const std::function<nir::Framing&()>& framing) {
  const auto add = [&](const char* name, const char* form, const char* description,
                       const std::function<void(const std::string&)>& take) {
    return command.add_option_function<std::string>(name, take, description)
        ->type_name(form)
        ->needs(recordings);
  };
  const auto add_list = [&](const char* name, const char* form, const char* description,
                            Extents nir::Framing::* list) {
    add(name, form, description, [=](const std::string& text) {
      framing().*list = parse_list<std::uint64_t>(name, text, "a list of whole numbers");
    });
  };
  command
      .add_option_function<double>(
          "--bin", [=](double seconds) { framing().bin_seconds = seconds; },
          "The time of events that one row counts; default 0.001")
      ->type_name("SECONDS")
      ->needs(recordings);
  add("--rows", "N", "Cut or pad each sample to this many rows", [=](const std::string& text) {
    framing().rows = std::stoull(text);
  })->transform(row_count);
  add("--origin", "MICROSECONDS|first",
      "Where row 0 begins; default 0, or the first event if that comes after 1 s",
      [=](const std::string& text) {
        framing().starts_at_first_event = text == "first";
        if (text == "first") return;
        const auto times =
            parse_list<std::int64_t>("--origin", text, "'first' or a whole number of microseconds");
        if (times.size() != 1) throw CLI::ValidationError("--origin", "it takes one time");
        framing().origin = times[0];
      });
  add("--time-unit", "UNIT", "Of t in arrays and tables: s, ms, ns or us, the default",
      [=](const std::string& unit) { framing().time_unit = unit; })
      ->check(CLI::IsMember({"s", "ms", "us", "ns"}));
  add_list("--crop", "LEFT,TOP,WIDTH,HEIGHT", "Keep only the events of this rectangle", &nir::Framing::crop);
  add_list("--downsample", "N[,NY]", "Then divide x and y by this", &nir::Framing::downsample);
  add_list("--sensor", "P,H,W", "The shape into which events are counted; default the input's",
           &nir::Framing::sensor);
  command
      .add_flag_callback(
          "--merge-polarities", [=] { framing().merges_polarities = true; },
          "Count the events of both polarities together")
      ->needs(recordings);
  command
      .add_flag_callback(
          "--binary", [=] { framing().is_binary = true; }, "Count several events of one cell and row as one")
      ->needs(recordings);
}

}  // namespace ranvier::cli
