#include "targets/compiled_engine.hpp"

#include <algorithm>
#include <bit>
#include <numeric>
#include <utility>

#include "ir/printer.hpp"
#include "support/thread_pool.hpp"

namespace ranvier::kernels {

using std::int32_t;
using std::uint32_t;
using std::uint64_t;

namespace {

// Moves the sums that wait in one ring to where a ring of another length has them. A longer ring has no more.
void move_ring(const int32_t* from, uint64_t from_slots, int32_t* to, uint64_t to_slots, uint64_t lanes,
               uint64_t steps_done) {
  for (uint64_t step = steps_done + 1; step <= steps_done + std::min(from_slots, to_slots); ++step)
    std::copy_n(from + step % from_slots * lanes, lanes, to + step % to_slots * lanes);
}

void untranspose_bits(const Tiling& tiling, std::span<int32_t> rows) {
  std::vector<uint32_t> lanes((tiling.size + 31) / 32);
  for (; !rows.empty(); rows = rows.subspan(lanes.size())) {
    for (std::size_t word = 0; word < lanes.size(); ++word) lanes[word] = std::exchange(rows[word], 0);
    for (std::size_t word = 0; word < lanes.size(); ++word) {
      for (uint32_t bits = lanes[word]; bits != 0; bits &= bits - 1) {
        const int neuron = tiling.neuron_of(static_cast<int>(32 * word) + std::countr_zero(bits));
        rows[neuron / 32] |= core::shl(1, neuron % 32);
      }
    }
  }
}

Options options_for(const Load& load) {
  Options options = Options::from_environment();
  options.times_stages = load.times_stages;
  options.is_batched = load.members > 1;
  return options;
}

}  // namespace

SliceTables::SliceTables(const Program& program, std::span<const Slice> slices,
                         const ranvier_stage_range* range, bool uses_rasters) {
  for (const Slice& slice : slices) add(program, slice, uses_rasters);
  if (range != nullptr) {
    static_assert(sizeof(device::GhostSpike) == sizeof(ranvier_spike));
    stages = {static_cast<int>(range->entry), range->is_quiet != 0, range->was_quiet != 0,
              static_cast<int>(range->spike_count),
              reinterpret_cast<const device::GhostSpike*>(range->spikes)};
    for (std::size_t i = 0; i < ports.size(); ++i) ports[i].first_id = program.groups[i].tiling.first_id;
  }
}

void SliceTables::add(const Program& program, const Slice& slice, bool uses_rasters) {
  const std::size_t first = ports.size();
  ports.resize(first + program.groups.size());
  for (const ranvier_feed& feed : slice.feeds)
    ports[first + feed.group] = {.feed = feed.values, .rows = feed.rows};
  for (const ranvier_tap& tap : slice.taps) {
    const core::Variable& variable = program.image.variables[tap.variable];
    const device::BufferLayout layout = program.layout_of(tap.variable);
    device::Port& port = ports[first + program.buffers[tap.variable].group];
    const bool is_raster =
        uses_rasters && variable.role == core::role_spikes && tap.every == 1 && port.raster == nullptr;
    // A block's threads mark a raster by the spike's neuron.
    if (first == 0 && layout.tiling.is_transposed() && !(is_raster && program.target.has_threads()))
      in_lane_order.push_back(&tap - slice.taps.data());
    if (!is_raster) {
      port.is_probed = 1;
      probes.push_back({layout, tap.rows, tap.every, static_cast<int>(tap.as_bits)});
      continue;
    }
    port.raster = reinterpret_cast<unsigned*>(tap.rows);
    port.raster_words = static_cast<int>(core::row_words(variable, tap));
    port.first_id = layout.tiling.first_id;
    port.as_bits = tap.as_bits != 0;
    // A lone thread writes every word of a raster of bits.
    if (program.target.has_threads() || tap.as_bits == 0)
      rasters.emplace_back(tap.rows, slice.steps * core::row_words(variable, tap));
  }
}

CompiledEngine::CompiledEngine(const Load& load, const Target& target)
    : compilation_(compile_step(load.image, load.shard, target, options_for(load))),
      members_(load.members),
      streams_(load.streams) {}

void CompiledEngine::start(Memory& memory, const std::function<void(const std::string& source)>& compile) {
  memory_.emplace(memory, program_, members_);
  ThreadPool().run(2, [&](int member) { member == 0 ? fill(memory) : compile(code_.source); });
  code_.source = {};
}

void CompiledEngine::fill_streams() {
  if (!streams_.empty())
    return memory_->put_each(program_.buffers[program_.streams], std::exchange(streams_, {}).data());
  std::vector<uint64_t> own;
  for (const core::Group& group : image_.groups) own.push_back(group.stream);
  for (const core::Connection& connection : image_.connections) own.push_back(connection.stream);
  memory_->fill(program_.buffers[program_.streams], own);
}

void CompiledEngine::fill(Memory& whole) {
  alerts() = {.has_overflowed = 0, .is_near_limits = 1, .has_carried = 0};
  whole.put({arguments_offset(), 8 * code_.arguments.size()}, code_.arguments.data());
  if (program_.streams != none) fill_streams();
  for (uint32_t i = 0; i < image_.variables.size(); ++i) {
    const core::Variable& variable = image_.variables[i];
    if (variable.initial == none && variable.fill == 0) continue;
    std::vector<int32_t> values(variable.words());
    image_.initialise(variable, values.data());
    write_variable(i, values.data());
  }
  for (const auto& storage : compilation_->storages) storage->load(*memory_);
}

core::Outcome CompiledEngine::run(const Slice& slice, const ranvier_stage_range* stages) {
  core::Outcome outcome{run_steps({&slice, 1}, stages), slice.steps};
  if (std::exchange(alerts().has_overflowed, 0) != 0) outcome.overflow = take_overflows(slice.steps_done)[0];
  if (stages == nullptr || stages->entry == RANVIER_MAIN_ENTRY) finish(slice);
  return outcome;
}

std::vector<core::Outcome> CompiledEngine::run_members(std::span<const Slice> slices) {
  std::vector<core::Outcome> outcomes(members_, {0, slices[0].steps});
  outcomes[0].seconds = run_steps(slices, nullptr);
  if (std::exchange(alerts().has_overflowed, 0) != 0) {
    const std::vector<ranvier_overflow> overflows = take_overflows(slices[0].steps_done);
    for (uint32_t i = 0; i < members_; ++i) outcomes[i].overflow = overflows[i];
  }
  finish(slices[0]);
  return outcomes;
}

void CompiledEngine::finish(const Slice& slice) {
  steps_done_ = slice.steps_done + slice.steps;
  // Step tags wrap after 2^31 steps, so a stale word could look current. They are cleared every 2^29 steps.
  if (steps_done_ >> 29 != slice.steps_done >> 29) clear_tags();
}

void CompiledEngine::untranspose_probes(std::span<const Slice> slices, const SliceTables& tables) const {
  for (const std::size_t index : tables.in_lane_order) {
    for (const Slice& slice : slices) {
      const ranvier_tap& tap = slice.taps[index];
      const Tiling& tiling = program_.groups[program_.buffers[tap.variable].group].tiling;
      const std::span rows(tap.rows, core::tap_words(image_, slice, tap));
      tap.as_bits != 0 ? untranspose_bits(tiling, rows) : untranspose(tiling, rows);
    }
  }
}

void CompiledEngine::prepare(device::Launch& launch, void* memory) {
  launch.first_state = launch.state = static_cast<int*>(memory);
  launch.members = static_cast<int>(members_);
  launch.port_count = static_cast<int>(program_.groups.size());
  launch.member_words = member_bytes() / 4;
  launch.arguments = static_cast<const core::I64*>(memory) + arguments_offset() / 8;
  launch.alerts = &alerts();
  launch.is_near_limits = std::exchange(launch.alerts->is_near_limits, 0) != 0;
}

std::vector<ranvier_overflow> CompiledEngine::take_overflows(uint64_t origin) {
  const Buffer& buffer = program_.buffers[program_.overflows];
  std::vector<uint64_t> words(buffer.elements() * members_);
  memory_->get_each(buffer, words.data());
  clear(buffer);
  std::vector<ranvier_overflow> firsts(members_);
  for (std::size_t i = 0; i < words.size(); ++i) {
    ranvier_overflow& first = firsts[i / buffer.elements()];
    const auto check = static_cast<uint32_t>(i % buffer.elements());
    if (const uint64_t place = ~words[i]; place != UINT64_MAX)
      first = core::first_of(first, {origin + (place >> 32), check, static_cast<uint32_t>(place)});
  }
  return firsts;
}

std::vector<StageTime> CompiledEngine::take_stage_times() {
  if (program_.stage_ticks == none) return {};
  const Buffer& buffer = program_.buffers[program_.stage_ticks];
  std::vector<uint64_t> ticks(buffer.elements());
  memory_->get({buffer.offset, 8 * ticks.size()}, ticks.data());
  clear(buffer);
  const auto all =
      static_cast<double>(std::max<uint64_t>(std::accumulate(ticks.begin(), ticks.end(), uint64_t{0}), 1));
  std::vector<StageTime> times;
  for_all_stages(program_, [&](const Stage& stage) {
    if (stage.timer == none) return;
    StageTime& time = times.emplace_back(StageTime{stage_title(program_, stage)});
    for (uint32_t worker = 0; worker < program_.workers; ++worker) {
      const double fraction =
          static_cast<double>(ticks[worker * buffer.element_stride() + stage.timer]) / all;
      time.mean += fraction;
      time.most = std::max(time.most, fraction * program_.workers);
    }
  });
  return times;
}

void CompiledEngine::seek(uint64_t steps_done) {
  steps_done_ = steps_done;
  alerts().is_near_limits = 1;
  clear_tags();
}

void CompiledEngine::clear(const Buffer& buffer) {
  const uint32_t selected = std::exchange(memory_->member, RANVIER_ALL_MEMBERS);
  memory_->fill(buffer, std::vector<std::byte>(buffer.elements() * buffer.bytes));
  memory_->member = selected;
}

void CompiledEngine::clear_tags() {
  for (const Buffer& buffer : program_.buffers) {
    if (buffer.is_tagged) clear(buffer);
  }
}

void CompiledEngine::read_variable(uint32_t variable, int32_t* values) {
  const core::Variable& record = image_.variables[variable];
  const device::BufferLayout layout = program_.layout_of(variable);
  move_ring(read_lanes(*memory_, layout).data(), layout.width, values, record.width, record.lanes,
            steps_done_);
}

void CompiledEngine::write_variable(uint32_t variable, const int32_t* values) {
  const core::Variable& record = image_.variables[variable];
  const device::BufferLayout layout = program_.layout_of(variable);
  std::vector<int32_t> own(static_cast<uint64_t>(layout.width) * record.lanes);
  move_ring(values, record.width, own.data(), layout.width, record.lanes, steps_done_);
  write_lanes(*memory_, layout, own.data());
  if (record.holds_carries() && std::ranges::any_of(own, std::identity())) alerts().has_carried = 1;
  alerts().is_near_limits = 1;
}

void CompiledEngine::read_synmem(uint32_t connection, std::span<const WordRange> ranges, uint64_t* words) {
  if (const Storage* storage = compilation_->storage_of(connection))
    storage->read(*memory_, connection, ranges, words);
}

void CompiledEngine::write_synmem(uint32_t connection, std::span<const WordRange> ranges,
                                  const uint64_t* words) {
  if (Storage* storage = compilation_->storage_of(connection))
    storage->write(*memory_, connection, ranges, words);
}

}  // namespace ranvier::kernels
