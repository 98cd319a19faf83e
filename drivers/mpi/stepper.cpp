#include "mpi/stepper.hpp"

#include <bit>
#include <chrono>
#include <utility>

#include "core/arithmetic.hpp"

namespace ranvier::mpi {
namespace {

constexpr uint32_t longest_window = 64;  // beyond it an exchange costs nothing to speak of

}  // namespace

Stepper::Stepper(const core::ImageView& tables, const Division& division, const Share& share,
                 const Emulator& emulator, Links& links, const core::Slice& slice)
    : tables_(tables), division_(division), share_(share), emulator_(emulator), links_(links), slice_(slice) {
  // A spike may wait for as many steps as its delay has. Most go to the window, and a quarter to the
  // exchange.
  const uint32_t patience = std::min(division.lag, longest_window - 1);
  lead_ = division.lag == core::none ? 0 : (patience + 3) / 4;
  window_ = patience + 1 - lead_;
  volleys_.resize(window_);
  for (uint32_t group = 0; group < share.portions.size(); ++group)
    prompt_rows_.emplace_back(share.portions[group].kind == RANVIER_GHOST ? share.image.groups[group].size
                                                                          : 0);
  has_late_finish_ = std::ranges::any_of(share.image.connections, [&](const core::Connection& connection) {
    return connection.finish.count != 0 && Shard{share.portions}.is(connection.source, RANVIER_DELAYED_GHOST);
  });
  for (const ranvier_tap& tap : slice.taps) {
    const bool is_spikes = division.population_firing(tap.variable) != core::none;
    const uint64_t lanes = is_spikes ? 0 : division.reported_lanes(tap.variable, links.world.rank()).count;
    records.emplace_back((end_ / tap.every - done_ / tap.every) * tables.variables[tap.variable].width *
                         lanes);
    is_recording_ = is_recording_ || !records.back().empty();
  }
  choose_speakers();
}

void Stepper::choose_speakers() {
  std::vector<bool> is_tapped(tables_.variables.size());
  for (const ranvier_tap& tap : slice_.taps) is_tapped[tap.variable] = true;
  for (uint32_t group = 0; group < tables_.groups.size(); ++group) {
    const core::Group& record = tables_.groups[group];
    const uint32_t own = share_.groups[group];
    const bool is_heard = division_.mirrors[group] != core::none;
    if (record.is_input() || own == core::none || !(is_heard || is_tapped[record.spikes()])) continue;
    const ranvier_tap tap{share_.variables[record.spikes()], record.graded != 0 ? 0U : 1U, 1, nullptr};
    const uint64_t words = core::row_words(share_.image.variables[tap.variable], tap);
    Speaker& speaker = speakers_.emplace_back(
        Speaker{group, share_.portions[own].first, is_heard, is_tapped[record.spikes()], tap, words, {}});
    speaker.rows.resize(words * std::min<uint64_t>(window_, slice_.steps));
  }
}

double Stepper::run() {
  // The first exchange would otherwise take as long as the request took to reach the last rank.
  if (division_.lag != core::none && slice_.steps > longest_window) {
    links_.spikes.post({});
    links_.spikes.collect();
  }
  const auto start = std::chrono::steady_clock::now();
  while (division_.lag == 0 && done_ < end_) step_together();
  run_windows();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

// While the others' spikes travel, a rank delivers its own.
void Stepper::step_together() {
  window_start_ = done_;
  outgoing_.clear();
  run_cut_phases();
  run_leg(has_update_leg_ ? RANVIER_UPDATE_ENTRY : RANVIER_MAIN_ENTRY, 1);
  links_.spikes.post(outgoing_);
  if (!has_late_finish_) {
    hear(outgoing_);
    deliver(done_);
  }
  hear_all(has_late_finish_);
  if (has_update_leg_) run_leg(RANVIER_MAIN_ENTRY, 1);
  deliver(done_++);
  for (int32_t* cell : prompt_cells_) *cell = 0;
  prompt_cells_.clear();
}

void Stepper::run_windows() {
  const bool exchanges = division_.lag != core::none;
  for (uint64_t posted_start = UINT64_MAX; done_ < end_ || posted_start != UINT64_MAX;) {
    const uint64_t length = std::min(exchanges || !speakers_.empty() ? window_ : end_, end_ - done_);
    window_start_ = done_;
    outgoing_.clear();
    if (posted_start != UINT64_MAX) {
      while (done_ < window_start_ + std::min(lead_, length)) {
        advance(1);
        links_.spikes.nudge();
      }
      hear_all(true);
      deliver(std::exchange(posted_start, UINT64_MAX));
    }
    advance(window_start_ + length - done_);
    if (!exchanges || length == 0) continue;
    links_.spikes.post(outgoing_);
    posted_start = window_start_;
  }
}

void Stepper::advance(uint64_t steps) {
  for (const uint64_t end = done_ + steps, each = cut_phases_ == 0 ? steps : 1; done_ < end; done_ += each) {
    run_cut_phases();
    run_leg(RANVIER_MAIN_ENTRY, each);
  }
}

void Stepper::run_cut_phases() {
  for (uint32_t phase = 0; phase < cut_phases_; ++phase) {
    const auto has_phase = [&](const core::Group& group) {
      return share_.portions[&group - share_.image.groups.data()].kind == RANVIER_SPLIT_RANGE &&
             phase + 1 < group.phases.count;
    };
    if (std::ranges::any_of(share_.image.groups, has_phase)) run_leg(RANVIER_PHASE_ENTRY + phase, 1);
    combine_across(tables_, division_, share_, phase, emulator_, links_.collectives);
  }
}

void Stepper::run_leg(uint32_t kind, uint64_t steps) {
  const bool fires = kind == (has_update_leg_ ? RANVIER_UPDATE_ENTRY : RANVIER_MAIN_ENTRY);
  for (Speaker& speaker : speakers_) {
    speaker.tap.rows = speaker.rows.data();
    if (fires) taps_.push_back(speaker.tap);
  }
  if (kind == RANVIER_MAIN_ENTRY) choose_feeds(steps);
  for (std::size_t i = 0; kind == RANVIER_MAIN_ENTRY && is_recording_ && i < records.size(); ++i) {
    if (records[i].empty()) continue;
    const uint64_t every = slice_.taps[i].every;
    const uint32_t variable = share_.variables[slice_.taps[i].variable];
    const uint64_t taken =
        (done_ / every - slice_.steps_done / every) * share_.image.variables[variable].words();
    taps_.push_back({variable, 0, every, records[i].data() + taken});
  }
  call({.steps_done = done_, .entry = kind}, steps);
  for (uint32_t row = 0; fires && row < steps; ++row) {
    for (const Speaker& speaker : speakers_) list_spikes(speaker, row);
  }
}

void Stepper::call(ranvier_stage_range leg, uint64_t steps) {
  leg.is_quiet = !is_recording_ && leg.steps_done + steps != end_ ? 1 : 0;
  leg.was_quiet = !is_recording_ && leg.steps_done != slice_.steps_done ? 1 : 0;
  ranvier_run request{sizeof request,
                      static_cast<uint32_t>(steps),
                      feeds_.data(),
                      static_cast<uint32_t>(feeds_.size()),
                      taps_.data(),
                      static_cast<uint32_t>(taps_.size()),
                      0};
  if (!share_.portions.empty()) emulator_.call(&ranvier_shards::run, &request, &leg);
  overflow = core::first_of(overflow, request.overflow);
  feeds_.clear();
  taps_.clear();
}

void Stepper::choose_feeds(uint64_t steps) {
  for (const ranvier_feed& feed : slice_.feeds) {
    const core::Group& group = tables_.groups[feed.group];
    const auto emitted_by = [&](uint64_t step) {
      return std::min<uint64_t>(
          core::rows_due(group.every, step) - core::rows_due(group.every, slice_.steps_done), feed.rows);
    };
    if (share_.groups[feed.group] == core::none) continue;
    feeds_.push_back({share_.groups[feed.group],
                      static_cast<uint32_t>(emitted_by(done_ + steps) - emitted_by(done_)),
                      feed.values + emitted_by(done_) * group.size});
  }
  for (uint32_t group = 0; has_update_leg_ && group < prompt_rows_.size(); ++group) {
    if (!prompt_rows_[group].empty()) feeds_.push_back({group, 1, prompt_rows_[group].data()});
  }
}

void Stepper::list_spikes(const Speaker& speaker, uint32_t row) {
  const std::size_t head = outgoing_.size();
  outgoing_.push_back(0);
  const auto add = [&](uint64_t lane, uint32_t payload) {
    outgoing_.push_back(uint64_t{payload} << 32 | (speaker.first_neuron + lane));
  };
  // Most words are 0, so they are looked at in runs.
  constexpr uint64_t run = 8;
  const int32_t* words = &speaker.rows[row * speaker.row_words];
  for (uint64_t first = 0; first < speaker.row_words; first += run) {
    const uint64_t count = std::min(run, speaker.row_words - first);
    if (count == run) {
      int32_t any = 0;
      for (uint64_t i = 0; i < run; ++i) any |= words[first + i];
      if (any == 0) continue;
    }
    uint32_t set = 0;
    for (uint64_t i = 0; i < count; ++i) set |= (words[first + i] != 0 ? 1U : 0U) << i;
    for (; set != 0; set &= set - 1) {
      const uint64_t at = first + std::countr_zero(set);
      if (speaker.tap.as_bits == 0) add(at, words[at]);
      for (uint32_t bits = speaker.tap.as_bits != 0 ? words[at] : 0; bits != 0; bits &= bits - 1)
        add(32 * at + std::countr_zero(bits), 1);
    }
  }
  const uint64_t count = outgoing_.size() - head - 1;
  outgoing_[head] = (done_ + row - window_start_) << 48 | uint64_t{speaker.group} << 32 | count;
  for (const uint64_t word : std::span(outgoing_).last(speaker.is_tapped ? count : 0)) {
    fired.push_back({static_cast<uint32_t>(done_ + row - slice_.steps_done),
                     {speaker.group, static_cast<uint32_t>(word), static_cast<int32_t>(word >> 32)}});
  }
  if (count == 0 || !speaker.is_heard) outgoing_.resize(head);
}

void Stepper::hear(std::span<const uint64_t> words) {
  while (!words.empty()) {
    const uint64_t head = words[0];
    const std::span<const uint64_t> spikes = words.subspan(1, static_cast<uint32_t>(head));
    words = words.subspan(1 + spikes.size());
    const uint32_t mirror = share_.mirrors[head >> 32 & 0xffff];
    if (mirror == core::none) continue;
    for (const uint64_t word : spikes) {
      const ranvier_spike spike{mirror, static_cast<uint32_t>(word), static_cast<int32_t>(word >> 32)};
      if (prompt_rows_[mirror].empty()) {
        volleys_[head >> 48].push_back(spike);
      } else {
        *prompt_cells_.emplace_back(&prompt_rows_[mirror][spike.neuron]) = spike.payload;
      }
    }
  }
}

void Stepper::hear_all(bool with_own) {
  const auto posted = links_.spikes.collect();
  for (uint32_t rank = 0; rank < posted.size(); ++rank) {
    if (with_own || rank != links_.world.rank()) hear(posted[rank]);
  }
}

// The volleys of the window that began after `steps_done`.
void Stepper::deliver(uint64_t steps_done) {
  for (std::vector<ranvier_spike>& volley : volleys_) {
    if (!volley.empty()) {
      call({.steps_done = steps_done,
            .entry = RANVIER_GHOST_ENTRY,
            .spike_count = static_cast<uint32_t>(volley.size()),
            .spikes = volley.data()},
           1);
    }
    volley.clear();
    ++steps_done;
  }
}

}  // namespace ranvier::mpi
