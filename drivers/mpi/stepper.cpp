#include "mpi/stepper.hpp"

#include <bit>
#include <chrono>
#include <utility>

#include "core/arithmetic.hpp"

namespace ranvier::mpi {
namespace {

constexpr uint32_t longest_window = 64;  // steps; with rarer exchanges there is little left to gain

}  // namespace

Stepper::Stepper(const core::ImageView& tables, const Partition& partition, const ShardImage& shard,
                 const Emulator& emulator, Links& links, const core::Slice& slice)
    : tables_(tables),
      partition_(partition),
      shard_(shard),
      emulator_(emulator),
      links_(links),
      slice_(slice) {
  // A spike may arrive as many steps late as its delay. A quarter of that slack overlaps the exchange with
  // computation, and the rest makes exchanges rarer.
  const uint32_t slack = std::min(partition.min_delay, longest_window - 1);
  overlap_ = partition.min_delay == core::none ? 0 : (slack + 3) / 4;
  window_ = slack + 1 - overlap_;
  spike_batches_.resize(window_);
  for (uint32_t group = 0; group < shard.ranges.size(); ++group)
    ghost_rows_.emplace_back(shard.ranges[group].kind == RANVIER_GHOST ? shard.image.groups[group].size : 0);
  has_delayed_finish_ = std::ranges::any_of(shard.image.connections, [&](const core::Connection& connection) {
    return connection.finish.count != 0 && Shard{shard.ranges}.is(connection.source, RANVIER_DELAYED_GHOST);
  });
  for (const ranvier_tap& tap : slice.taps) {
    const bool is_spikes = partition.population_firing(tap.variable) != core::none;
    const uint64_t lanes = is_spikes ? 0 : partition.reported_lanes(tap.variable, links.world.rank()).count;
    records.emplace_back((end_ / tap.every - done_ / tap.every) * tables.variables[tap.variable].width *
                         lanes);
    is_recording_ = is_recording_ || !records.back().empty();
  }
  choose_sources();
}

void Stepper::choose_sources() {
  std::vector<bool> is_tapped(tables_.variables.size());
  for (const ranvier_tap& tap : slice_.taps) is_tapped[tap.variable] = true;
  for (uint32_t group = 0; group < tables_.groups.size(); ++group) {
    const core::Group& record = tables_.groups[group];
    const uint32_t own = shard_.groups[group];
    const bool has_ghost = partition_.ghosts[group] != core::none;
    if (record.is_input() || own == core::none || !(has_ghost || is_tapped[record.spikes()])) continue;
    const ranvier_tap tap{shard_.variables[record.spikes()], record.graded != 0 ? 0U : 1U, 1, nullptr};
    const uint64_t words = core::row_words(shard_.image.variables[tap.variable], tap);
    SpikeSource& source = sources_.emplace_back(
        SpikeSource{group, shard_.ranges[own].first, has_ghost, is_tapped[record.spikes()], tap, words, {}});
    source.rows.resize(words * std::min<uint64_t>(window_, slice_.steps));
  }
}

double Stepper::run() {
  // A barrier before the clock starts, so that the time does not include waiting for the last rank's request.
  if (partition_.min_delay != core::none && slice_.steps > longest_window) {
    links_.spikes.publish({});
    links_.spikes.collect();
  }
  const auto start = std::chrono::steady_clock::now();
  while (partition_.min_delay == 0 && done_ < end_) step_with_exchange();
  run_windows();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

// One step with an exchange inside it. A rank delivers its own spikes while the other ranks' spikes travel.
void Stepper::step_with_exchange() {
  window_start_ = done_;
  outgoing_.clear();
  run_split_phases();
  run_entry(has_update_entry_ ? RANVIER_UPDATE_ENTRY : RANVIER_MAIN_ENTRY, 1);
  links_.spikes.publish(outgoing_);
  ghost_variables_.publish(links_.collectives, done_ == slice_.steps_done);
  if (!has_delayed_finish_) {
    route_spikes(outgoing_);
    deliver(done_);
  }
  collect_spikes(has_delayed_finish_);
  ghost_variables_.collect(links_.collectives);
  if (has_update_entry_) run_entry(RANVIER_MAIN_ENTRY, 1);
  deliver(done_++);
  for (int32_t* cell : ghost_payloads_) *cell = 0;
  ghost_payloads_.clear();
}

void Stepper::run_windows() {
  const bool exchanges = partition_.min_delay != core::none;
  for (uint64_t published_start = UINT64_MAX; done_ < end_ || published_start != UINT64_MAX;) {
    const uint64_t length = std::min(exchanges || !sources_.empty() ? window_ : end_, end_ - done_);
    window_start_ = done_;
    outgoing_.clear();
    if (published_start != UINT64_MAX) {
      while (done_ < window_start_ + std::min(overlap_, length)) {
        advance(1);
        links_.spikes.make_progress();
      }
      collect_spikes(true);
      deliver(std::exchange(published_start, UINT64_MAX));
    }
    advance(window_start_ + length - done_);
    if (!exchanges || length == 0) continue;
    links_.spikes.publish(outgoing_);
    published_start = window_start_;
  }
}

void Stepper::advance(uint64_t steps) {
  for (const uint64_t end = done_ + steps, each = split_phases_ == 0 ? steps : 1; done_ < end;
       done_ += each) {
    run_split_phases();
    run_entry(RANVIER_MAIN_ENTRY, each);
  }
}

void Stepper::run_split_phases() {
  for (uint32_t phase = 0; phase < split_phases_; ++phase) {
    const auto has_phase = [&](const core::Group& group) {
      return shard_.ranges[&group - shard_.image.groups.data()].kind == RANVIER_SPLIT_RANGE &&
             phase + 1 < group.phases.count;
    };
    if (std::ranges::any_of(shard_.image.groups, has_phase)) run_entry(RANVIER_PHASE_ENTRY + phase, 1);
    combine_across(tables_, partition_, shard_, phase, emulator_, links_.collectives);
  }
}

void Stepper::run_entry(uint32_t kind, uint64_t steps) {
  const bool fires = kind == (has_update_entry_ ? RANVIER_UPDATE_ENTRY : RANVIER_MAIN_ENTRY);
  for (SpikeSource& source : sources_) {
    source.tap.rows = source.rows.data();
    if (fires) taps_.push_back(source.tap);
  }
  if (kind == RANVIER_MAIN_ENTRY) choose_feeds(steps);
  for (std::size_t i = 0; kind == RANVIER_MAIN_ENTRY && is_recording_ && i < records.size(); ++i) {
    if (records[i].empty()) continue;
    const uint64_t every = slice_.taps[i].every;
    const uint32_t variable = shard_.variables[slice_.taps[i].variable];
    const uint64_t taken =
        (done_ / every - slice_.steps_done / every) * shard_.image.variables[variable].words();
    taps_.push_back({variable, 0, every, records[i].data() + taken});
  }
  call({.steps_done = done_, .entry = kind}, steps);
  for (uint32_t row = 0; fires && row < steps; ++row) {
    for (const SpikeSource& source : sources_) list_spikes(source, row);
  }
}

void Stepper::call(ranvier_stage_range stages, uint64_t steps) {
  const bool may_be_quiet = !is_recording_ && !is_read_in_steps_;
  stages.is_quiet = may_be_quiet && stages.steps_done + steps != end_ ? 1 : 0;
  stages.was_quiet = may_be_quiet && stages.steps_done != slice_.steps_done ? 1 : 0;
  ranvier_run request{sizeof request,
                      static_cast<uint32_t>(steps),
                      feeds_.data(),
                      static_cast<uint32_t>(feeds_.size()),
                      taps_.data(),
                      static_cast<uint32_t>(taps_.size()),
                      0};
  if (!shard_.ranges.empty()) emulator_.call(&ranvier_shards::run, &request, &stages);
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
    if (shard_.groups[feed.group] == core::none) continue;
    feeds_.push_back({shard_.groups[feed.group],
                      static_cast<uint32_t>(emitted_by(done_ + steps) - emitted_by(done_)),
                      feed.values + emitted_by(done_) * group.size});
  }
  for (uint32_t group = 0; has_update_entry_ && group < ghost_rows_.size(); ++group) {
    if (!ghost_rows_[group].empty()) feeds_.push_back({group, 1, ghost_rows_[group].data()});
  }
}

void Stepper::list_spikes(const SpikeSource& source, uint32_t row) {
  const std::size_t head = outgoing_.size();
  outgoing_.push_back(0);
  const auto add = [&](uint64_t lane, uint32_t payload) {
    outgoing_.push_back(uint64_t{payload} << 32 | (source.first_neuron + lane));
  };
  // Most words are 0, so they are tested eight at a time.
  constexpr uint64_t run = 8;
  const int32_t* words = &source.rows[row * source.row_words];
  for (uint64_t first = 0; first < source.row_words; first += run) {
    const uint64_t count = std::min(run, source.row_words - first);
    if (count == run) {
      int32_t any = 0;
      for (uint64_t i = 0; i < run; ++i) any |= words[first + i];
      if (any == 0) continue;
    }
    uint32_t set = 0;
    for (uint64_t i = 0; i < count; ++i) set |= (words[first + i] != 0 ? 1U : 0U) << i;
    for (; set != 0; set &= set - 1) {
      const uint64_t at = first + std::countr_zero(set);
      if (source.tap.as_bits == 0) add(at, words[at]);
      for (uint32_t bits = source.tap.as_bits != 0 ? words[at] : 0; bits != 0; bits &= bits - 1)
        add(32 * at + std::countr_zero(bits), 1);
    }
  }
  const uint64_t count = outgoing_.size() - head - 1;
  outgoing_[head] = (done_ + row - window_start_) << 48 | uint64_t{source.group} << 32 | count;
  for (const uint64_t word : std::span(outgoing_).last(source.is_tapped ? count : 0)) {
    fired.push_back({static_cast<uint32_t>(done_ + row - slice_.steps_done),
                     {source.group, static_cast<uint32_t>(word), static_cast<int32_t>(word >> 32)}});
  }
  if (count == 0 || !source.has_ghost) outgoing_.resize(head);
}

void Stepper::route_spikes(std::span<const uint64_t> words) {
  while (!words.empty()) {
    const uint64_t head = words[0];
    const std::span<const uint64_t> spikes = words.subspan(1, static_cast<uint32_t>(head));
    words = words.subspan(1 + spikes.size());
    const uint32_t ghost = shard_.ghosts[head >> 32 & 0xffff];
    if (ghost == core::none) continue;
    for (const uint64_t word : spikes) {
      const ranvier_spike spike{ghost, static_cast<uint32_t>(word), static_cast<int32_t>(word >> 32)};
      if (ghost_rows_[ghost].empty()) {
        spike_batches_[head >> 48].push_back(spike);
      } else {
        *ghost_payloads_.emplace_back(&ghost_rows_[ghost][spike.neuron]) = spike.payload;
      }
    }
  }
}

void Stepper::collect_spikes(bool with_own) {
  const auto published = links_.spikes.collect();
  for (uint32_t rank = 0; rank < published.size(); ++rank) {
    if (with_own || rank != links_.world.rank()) route_spikes(published[rank]);
  }
}

// Delivers the spike batches of the window that began after `steps_done`.
void Stepper::deliver(uint64_t steps_done) {
  for (std::vector<ranvier_spike>& spike_batch : spike_batches_) {
    if (!spike_batch.empty()) {
      call({.steps_done = steps_done,
            .entry = RANVIER_GHOST_ENTRY,
            .spike_count = static_cast<uint32_t>(spike_batch.size()),
            .spikes = spike_batch.data()},
           1);
    }
    spike_batch.clear();
    ++steps_done;
  }
}

}  // namespace ranvier::mpi
