#include "conformance/lockstep.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include "core/philox.hpp"
#include "support/text.hpp"

namespace ranvier::conformance {
namespace {

using std::int32_t;
using std::uint32_t;
using std::uint64_t;

// Fills buffers beforehand, so that a word that a driver leaves out, or writes past the end, shows.
constexpr uint64_t untouched = 0x5a5a5a5a5a5a5a5a;

// A third of the channels spike. A graded payload lies in -8..23.
std::vector<int32_t> seeded_rows(const core::Group& input, uint64_t first_row, uint32_t rows) {
  std::vector<int32_t> values(uint64_t{rows} * input.size);
  for (uint64_t i = 0; i < values.size(); ++i) {
    const auto bits = static_cast<uint32_t>(core::random_bits(input.size, first_row + i / input.size, 0,
                                                              static_cast<int>(i % input.size), 0, 0, 0));
    if (bits % 3 == 0) values[i] = input.graded != 0 ? static_cast<int32_t>(bits >> 27) - 8 : 1;
  }
  return values;
}

std::string overflow_text(const ranvier_overflow& overflow) {
  if (overflow.step == 0) return "no overflow";
  return fmt::format("check {} at neuron {} in step {}", overflow.check, overflow.neuron, overflow.step);
}

}  // namespace

Reading read_regions(const Driver& driver, std::span<const ranvier_piece> regions) {
  uint64_t words = 0;
  for (const ranvier_piece& region : regions) words += core::region_words(region);
  Reading reading{std::vector(words + 1, untouched), untouched};
  driver.call(&ranvier_driver::read, regions.data(), static_cast<uint32_t>(regions.size()),
              reading.words.data(), &reading.steps_done);
  if (reading.words.back() != untouched) refuse("'read' writes past the end of its answer");
  reading.words.pop_back();
  return reading;
}

Lockstep::Lockstep(const Subject& subject, Image image)
    : image_(std::move(image)),
      tested_({subject.device}, subject.options),
      reference_({"ref"}, subject.options) {
  subject.load(image_, [&] { reload(); });
}

void Lockstep::reload() {
  tested_.load(image_.bytes());
  reference_.load(image_.bytes());
  steps_done_ = image_.steps_done();
}

std::string Lockstep::variable_name(uint32_t variable) const {
  core::Range owner;
  for (const core::Group& group : view().groups) {
    if (group.variables.contains(variable)) owner = group.name;
  }
  for (const core::Connection& connection : view().connections) {
    if (connection.variables.contains(variable)) owner = connection.name;
  }
  const bool is_carries = variable != 0 && view().carries_of(variable - 1) == variable;
  const std::string_view name = view().name(view().variables[is_carries ? variable - 1 : variable].name);
  return fmt::format("variable {} ({}{}{}{})", variable, is_carries ? "the carries of " : "",
                     view().name(owner), name.empty() ? ", without a name" : ".", name);
}

// Spikes are tapped in every step, as values and as bits. Other variables have periods of 1 to 3.
std::vector<ranvier_tap> Lockstep::choose_taps() const {
  std::vector<ranvier_tap> taps;
  for (uint32_t i = 0; i < view().variables.size(); ++i) {
    const core::Variable& variable = view().variables[i];
    if (variable.side == RANVIER_UNIFORM || variable.side == RANVIER_TAPS ||
        variable.role == RANVIER_ACCUMULATOR || variable.role == RANVIER_SCRATCH)
      continue;
    const bool is_spikes = variable.role == core::role_spikes;
    taps.push_back({i, 0, is_spikes ? 1 : 1 + i % 3, nullptr});
    if (is_spikes) taps.push_back({i, 1, 1, nullptr});
  }
  return taps;
}

ranvier_overflow Lockstep::run(uint32_t steps, uint32_t missing_rows) {
  std::vector<std::vector<int32_t>> inputs;
  std::vector<ranvier_feed> feeds;
  for (uint32_t i = 0; i < view().groups.size(); ++i) {
    const core::Group& group = view().groups[i];
    if (!group.is_input()) continue;
    const uint64_t first = core::rows_due(group.every, steps_done_);
    const auto due = static_cast<uint32_t>(core::rows_due(group.every, steps_done_ + steps) - first);
    const uint32_t rows = due - std::min(due, missing_rows);
    feeds.push_back({i, rows, inputs.emplace_back(seeded_rows(group, first, rows)).data()});
  }
  std::vector<ranvier_tap> taps = choose_taps();
  const auto run_on = [&](const Driver& driver, std::vector<std::vector<int32_t>>& records) {
    for (ranvier_tap& tap : taps) {
      const uint64_t words = core::tap_words(view(), {steps_done_, steps, {}, {}}, tap);
      tap.rows = records.emplace_back(words + 1, static_cast<int32_t>(untouched)).data();
    }
    ranvier_run request{sizeof request,
                        steps,
                        feeds.data(),
                        static_cast<uint32_t>(feeds.size()),
                        taps.data(),
                        static_cast<uint32_t>(taps.size()),
                        -1};
    driver.call(&ranvier_driver::run, &request);
    if (!(request.seconds >= 0)) refuse("'run' does not fill in its seconds");
    return request.overflow;
  };
  std::vector<std::vector<int32_t>> found;
  std::vector<std::vector<int32_t>> expected;
  const ranvier_overflow reported = run_on(tested_, found);
  const ranvier_overflow overflow = run_on(reference_, expected);
  if (overflow_text(reported) != overflow_text(overflow))
    refuse("it reports {}, and ref {}", overflow_text(reported), overflow_text(overflow));
  if (overflow.step != 0) return overflow;
  for (std::size_t i = 0; i < taps.size(); ++i) compare_tap(taps[i], found[i], expected[i]);
  steps_done_ += steps;
  return overflow;
}

void Lockstep::compare_tap(const ranvier_tap& tap, std::span<const int32_t> found,
                           std::span<const int32_t> expected) const {
  const uint64_t at = std::ranges::mismatch(found, expected).in1 - found.begin();
  if (at == found.size()) return;
  if (at + 1 == found.size())
    refuse("the tap of {} writes past the end of its rows", variable_name(tap.variable));
  const core::Variable& variable = view().variables[tap.variable];
  const uint64_t length = core::row_words(variable, tap);
  refuse("in step {}, word {} of the tap of {}{} is {}, and ref has {}{}",
         (steps_done_ / tap.every + at / length + 1) * tap.every, at % length, variable_name(tap.variable),
         tap.as_bits != 0 ? " as bits" : "", found[at], expected[at],
         tap.as_bits != 0 ? "" : explain_lane(tap.variable, at % variable.lanes));
}

std::vector<ranvier_piece> Lockstep::whole_regions() const {
  std::vector<ranvier_piece> regions;
  regions.reserve(view().variables.size() + view().connections.size());
  for (uint32_t i = 0; i < view().variables.size(); ++i) regions.push_back(core::variable_region(view(), i));
  for (uint32_t i = 0; i < view().connections.size(); ++i)
    regions.push_back({RANVIER_SYNMEM_PIECE, i, 0, view().connections[i].words});
  return regions;
}

void Lockstep::compare_state() const {
  std::vector<ranvier_piece> regions = whole_regions();
  std::erase_if(regions, [&](const ranvier_piece& region) {
    return region.kind == RANVIER_VARIABLE_PIECE && view().variables[region.index].role == RANVIER_SCRATCH;
  });
  const Reading found = read_regions(tested_, regions);
  const Reading expected = read_regions(reference_, regions);
  if (found.steps_done != steps_done_)
    refuse("'read' says that {} steps are done, and not {}", found.steps_done, steps_done_);
  uint64_t at = 0;
  for (const ranvier_piece& region : regions) {
    compare_region(region, found.words.data() + at, expected.words.data() + at);
    at += core::region_words(region);
  }
}

void Lockstep::compare_region(const ranvier_piece& region, const uint64_t* found,
                              const uint64_t* expected) const {
  for (uint64_t i = 0; i < region.count; ++i) {
    if (region.kind == RANVIER_SYNMEM_PIECE) {
      if (found[i] == expected[i]) continue;
      refuse("after step {}, word {} of the connection {} is {:#x}, and ref has {:#x}", steps_done_, i,
             quote(view().name(view().connections[region.index].name)), found[i], expected[i]);
    }
    const auto value_in = [i](const uint64_t* words) {
      return static_cast<int32_t>(words[i / 2] >> (i % 2 * 32));
    };
    if (value_in(found) == value_in(expected)) continue;
    const uint32_t lanes = view().variables[region.index].lanes;
    refuse("after step {}, element {} of lane {} of {} is {}, and ref has {}{}", steps_done_, i / lanes,
           i % lanes, variable_name(region.index), value_in(found), value_in(expected),
           explain_lane(region.index, i % lanes));
  }
}

std::vector<Reading> Lockstep::save_state() const {
  std::vector<Reading> state;
  for (const ranvier_piece& region : whole_regions()) state.push_back(read_regions(reference_, {&region, 1}));
  return state;
}

void Lockstep::restore_state(const std::vector<Reading>& state, uint64_t steps_done) {
  call_both(&ranvier_driver::seek, steps_done);
  steps_done_ = steps_done;
  const Reading* next = state.data();
  for (const ranvier_piece& region : whole_regions()) {
    const uint64_t* words = next++->words.data();
    if (region.kind == RANVIER_VARIABLE_PIECE) {
      std::vector<int32_t> values(region.count);
      std::memcpy(values.data(), words, 4 * values.size());
      call_both(&ranvier_driver::write_variable, region.index, values.data());
    } else if (region.count != 0) {
      call_both(&ranvier_driver::write_synmem, region.index, words);
    }
  }
}

}  // namespace ranvier::conformance
