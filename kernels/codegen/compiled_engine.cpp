#include "codegen/compiled_engine.hpp"

#include <algorithm>
#include <utility>

namespace ranvier::kernels {
namespace {

using std::int32_t;
using std::uint32_t;
using std::uint64_t;

// Moves the sums that wait in one ring to where a ring of another length has them. A longer ring has no more.
void move_ring(const int32_t* from, uint64_t from_slots, int32_t* to, uint64_t to_slots, uint64_t lanes,
               uint64_t steps_done) {
  for (uint64_t step = steps_done + 1; step <= steps_done + std::min(from_slots, to_slots); ++step) {
    std::copy_n(from + step % from_slots * lanes, lanes, to + step % to_slots * lanes);
  }
}

// The first tile of every element, or every tile of one.
Window elements_of(const HomePlan& home) {
  return {home.offset * 4, static_cast<uint64_t>(home.tiling.size) * 4, static_cast<uint64_t>(home.width),
          home.element_pitch * 4};
}

Window tiles_of(const HomePlan& home, uint64_t element) {
  return {(home.offset + element * home.element_pitch) * 4, static_cast<uint64_t>(home.tiling.tile) * 4,
          static_cast<uint64_t>(home.tiling.tiles), home.tile_pitch * 4};
}

}  // namespace

SliceTables::SliceTables(const ShardView& image, const Plan& plan, const Slice& slice,
                         const ranvier_stage_range* leg_, bool uses_rasters)
    : ports(image.groups.size()) {
  for (const ranvier_feed& feed : slice.feeds) ports[feed.group] = {.feed = feed.values, .rows = feed.rows};
  if (const ranvier_stage_range* given = leg_) {
    static_assert(sizeof(device::LateSpike) == sizeof(ranvier_spike));
    leg = {static_cast<int>(given->entry), given->is_quiet != 0, given->was_quiet != 0,
           static_cast<int>(given->spike_count), reinterpret_cast<const device::LateSpike*>(given->spikes)};
    for (const GroupPlan& group : plan.groups) ports[group.group].first_id = group.tiling.first_id;
  }
  for (const ranvier_tap& tap : slice.taps) {
    const HomePlan& home = plan.homes[tap.variable];
    const core::Variable& variable = image.variables[tap.variable];
    if (uses_rasters && variable.role == core::role_spikes && tap.every == 1 &&
        ports[home.group].raster == nullptr) {
      ports[home.group].raster = reinterpret_cast<unsigned*>(tap.rows);
      ports[home.group].raster_words = static_cast<int>(core::row_words(variable, tap));
      ports[home.group].first_id = home.tiling.first_id;
      ports[home.group].as_bits = tap.as_bits != 0;
      if (plan.is_gpu || tap.as_bits == 0)
        rasters.emplace_back(tap.rows, slice.steps * core::row_words(variable, tap));
    } else {
      taps.push_back(
          {static_cast<const device::Home&>(home), tap.rows, tap.every, static_cast<int>(tap.as_bits)});
    }
  }
}

void CompiledEngine::fill(Memory& memory) {
  memory_ = &memory;
  alerts() = {.has_overflowed = 0, .is_near_limits = 1, .has_carried = 0};
  for (uint32_t i = 0; i < image_.variables.size(); ++i) {
    const core::Variable& variable = image_.variables[i];
    if (variable.initial == core::none && variable.fill == 0) continue;
    std::vector<int32_t> values(variable.words());
    image_.initialise(variable, values.data());
    write_variable(i, values.data());
  }
  fabric_ = std::make_unique<FabricRows>(image_, plan_, memory);
  fabric_->fill();
  for (const GroupPlan& group : plan_.groups) {
    if (group.bounds != core::none)
      write_home(plan_.homes[group.bounds], fabric_->bounds(group.group).data());
  }
  for (uint32_t i = 0; i < image_.connections.size(); ++i) {
    if (plan_.connections[i].delivers) planes_.try_emplace(i, image_, plan_, i, memory);
  }
}

// A tag has 31 bits of the step, and a word may rest for longer than that.
core::Outcome CompiledEngine::run(const Slice& slice, const ranvier_stage_range* stages) {
  leg_ = stages;
  core::Outcome outcome{run_steps(slice), slice.steps};
  if (std::exchange(alerts().has_overflowed, 0) != 0) outcome.overflow = take_overflow(slice.steps_done);
  if (leg_ != nullptr && leg_->entry != RANVIER_MAIN_ENTRY) return outcome;
  steps_done_ = slice.steps_done + slice.steps;
  if (steps_done_ >> 29 != slice.steps_done >> 29) clear_tags();
  return outcome;
}

void CompiledEngine::pass_on_alerts(device::Launch& launch) {
  launch.alerts = &alerts();
  launch.is_near_limits = std::exchange(launch.alerts->is_near_limits, 0) != 0;
}

ranvier_overflow CompiledEngine::take_overflow(uint64_t origin) {
  std::vector<uint64_t> words(image_.check_count());
  const Window window{plan_.overflow_offset, 8 * words.size()};
  memory_->get(window, words.data());
  ranvier_overflow first{};
  for (uint32_t check = 0; check < words.size(); ++check) {
    if (const uint64_t place = ~std::exchange(words[check], 0); place != UINT64_MAX)
      first = core::first_of(first, {origin + (place >> 32), check, static_cast<uint32_t>(place)});
  }
  memory_->put(window, words.data());
  return first;
}

void CompiledEngine::seek(uint64_t steps_done) {
  steps_done_ = steps_done;
  alerts().is_near_limits = 1;
  clear_tags();
}

void CompiledEngine::clear_tags() {
  memory_->put({plan_.mail_offset, plan_.tagged_bytes}, std::vector<std::byte>(plan_.tagged_bytes).data());
}

void CompiledEngine::write_home(const HomePlan& home, const int32_t* values) {
  const device::Tiling& tiling = home.tiling;
  if (tiling.tiles == 1) {
    memory_->put(elements_of(home), values);
    return;
  }
  std::vector<int32_t> tiles(static_cast<uint64_t>(tiling.tiles) * tiling.tile);
  for (int element = 0; element < home.width; ++element, values += tiling.size) {
    for (int index = 0; index < tiling.tiles; ++index) {
      const int first = tiling.first_of(index);
      std::copy_n(values + first, std::min(tiling.tile, tiling.size - first),
                  &tiles[int64_t{index} * tiling.tile]);
    }
    memory_->put(tiles_of(home, element), tiles.data());
  }
}

std::vector<int32_t> CompiledEngine::read_home(const HomePlan& home) const {
  const device::Tiling& tiling = home.tiling;
  const uint64_t size = tiling.size;
  std::vector<int32_t> values(home.width * size + tiling.tile);  // a last tile may reach past its element
  if (tiling.tiles == 1 || tiling.copies == tiling.tiles) {
    memory_->get(elements_of(home), values.data());
    return values;
  }
  const uint64_t copies = std::max(tiling.copies, 1);
  for (int element = 0; element < home.width; ++element) {
    Window firsts = tiles_of(home, element);
    firsts.rows /= copies;
    firsts.pitch *= copies;
    memory_->get(firsts, &values[element * size]);
  }
  return values;
}

void CompiledEngine::read_variable(uint32_t variable, int32_t* values) {
  const core::Variable& record = image_.variables[variable];
  const HomePlan& home = plan_.homes[variable];
  move_ring(read_home(home).data(), home.width, values, record.width, record.lanes, steps_done_);
}

void CompiledEngine::write_variable(uint32_t variable, const int32_t* values) {
  const core::Variable& record = image_.variables[variable];
  const HomePlan& home = plan_.homes[variable];
  std::vector<int32_t> own(static_cast<uint64_t>(home.width) * record.lanes);
  move_ring(values, record.width, own.data(), home.width, record.lanes, steps_done_);
  write_home(home, own.data());
  if (record.holds_carries() && std::ranges::any_of(own, std::identity())) alerts().has_carried = 1;
  alerts().is_near_limits = 1;
}

void CompiledEngine::read_synmem(uint32_t connection, std::span<const WordRange> ranges, uint64_t* words) {
  for (const auto [first, count] : ranges) {
    std::copy_n(fabric_->words(connection) + first, count, words);
    if (planes_.contains(connection)) planes_.at(connection).read(first, {words, count});
    words += count;
  }
}

void CompiledEngine::write_synmem(uint32_t connection, std::span<const WordRange> ranges,
                                  const uint64_t* words) {
  std::vector<uint64_t> all;
  if (const uint64_t size = image_.connections[connection].words;
      ranges.size() != 1 || ranges[0].count != size) {
    all.resize(size);
    read_synmem(connection, {{{0, size}}}, all.data());
    for (const auto [first, count] : ranges)
      std::copy_n(std::exchange(words, words + count), count, &all[first]);
    words = all.data();
  }
  if (plan_.fabric.holds(connection)) fabric_->write(connection, words);
  if (planes_.contains(connection)) planes_.at(connection).write(words);
}

}  // namespace ranvier::kernels
