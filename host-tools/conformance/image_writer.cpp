#include "conformance/image_writer.hpp"

#include <algorithm>
#include <climits>
#include <utility>

#include "core/budget.hpp"
#include "core/codec.hpp"
#include "image/profile.hpp"
#include "support/image_bytes.hpp"
#include "support/text.hpp"

namespace ranvier::conformance {
namespace {

using std::int32_t;
using std::uint32_t;
using std::uint64_t;

constexpr uint32_t wired_index_bits = 8;
constexpr uint32_t wired_weight_bits = 13;
constexpr uint32_t wired_delay_bits = 2;

template <class Record>
uint32_t record_count(const std::vector<Record>& table) {
  return static_cast<uint32_t>(table.size());
}

core::Range append_text(std::vector<char>& section, std::string_view text) {
  const uint32_t first = record_count(section);
  section.insert(section.end(), text.begin(), text.end());
  return {first, record_count(section) - first};
}

}  // namespace

ImageWriter::ImageWriter(std::string_view name, uint32_t size) {
  tables_.groups = {{.stream = 0x0123456789abcdef,
                     .name = append_text(tables_.text, name),
                     .size = size,
                     .rank = 1,
                     .shape = {size},
                     .graded = 1}};
  add_variable("spikes", {}, {.role = core::role_spikes, .side = RANVIER_TARGETS});
}

int32_t ImageWriter::add_variable(std::string_view name, std::span<const int32_t> initial,
                                  core::Variable shape) {
  shape.name = append_text(tables_.text, name);
  shape.lanes = shape.side == RANVIER_UNIFORM ? 1
                : shape.side == RANVIER_TAPS  ? connection().kernel_size()
                                              : population().size;
  shape.offset = state_words_;
  shape.min = INT_MIN;
  shape.max = INT_MAX;
  if (!initial.empty()) {
    shape.initial = record_count(tables_.initial);
    tables_.initial.resize(shape.initial + shape.words());
    for (uint64_t i = 0; i < shape.words(); ++i)
      tables_.initial[shape.initial + i] = initial[i % initial.size()];
  }
  state_words_ += shape.lanes * shape.width;
  tables_.variables.push_back(shape);
  ++(tables_.connections.empty() ? population().variables : connection().variables).count;
  return static_cast<int32_t>(tables_.variables.size() - 1);
}

int32_t ImageWriter::add_da(uint32_t width, bool has_carries) {
  const core::Variable ring{.role = RANVIER_ACCUMULATOR, .side = RANVIER_TARGETS, .width = width};
  const int32_t da = add_variable("da", {}, ring);
  if (has_carries) {
    add_variable("", {}, ring);
    tables_.variables.back().min = 0;
    tables_.variables.back().max = -1;
  }
  return da;
}

ImageWriter::Value ImageWriter::put(int op, std::array<Value, 3> operands, int32_t imm) {
  std::fill(operands.begin() + core::operand_count(op), operands.end(), 0);
  tables_.code.push_back({static_cast<std::uint16_t>(op), operands[0], operands[1], operands[2], imm});
  return static_cast<Value>(tables_.code.size() - 1 - program_start_);
}

core::Range ImageWriter::end_program() {
  const uint32_t first = std::exchange(program_start_, record_count(tables_.code));
  return {first, program_start_ - first};
}

void ImageWriter::end_phase(std::span<const core::Collective> collectives) {
  const uint32_t first = record_count(tables_.collectives);
  tables_.collectives.insert(tables_.collectives.end(), collectives.begin(), collectives.end());
  tables_.phases.push_back({end_program(), {first, record_count(tables_.collectives) - first}});
  ++population().phases.count;
}

void ImageWriter::end_pass(core::Pass pass) {
  pass.code = end_program();
  tables_.passes.push_back(pass);
  ++connection().passes.count;
}

void ImageWriter::connect(std::string_view name, int32_t da, Wiring wiring) {
  // The first stream's low word is all ones, so that step 2^32 carries into the key's high word.
  core::Connection added{.stream = 0xfedcba98ffffffff - uint64_t{0x1234} * wirings_.size(),
                         .name = append_text(tables_.text, name),
                         .accumulator = static_cast<uint32_t>(da),
                         .addressing = wiring.addressing,
                         .graded = 1,
                         .index_bits = wiring.addressing == RANVIER_INDEXED_ROWS ? wired_index_bits : 0,
                         .fields = {record_count(tables_.fields), 0},
                         .variables = {record_count(tables_.variables), 0},
                         .passes = {record_count(tables_.passes), 0},
                         .kernel = wiring.kernel};
  core::FieldPlacer placer(added.index_bits, wiring.spare_fields > 1);
  const auto add_field = [&](std::string_view field_name, core::Field field) {
    field.name = append_text(tables_.text, field_name);
    field.offset = placer.place(field.width);
    tables_.fields.push_back(field);
    return added.fields.count++;
  };
  if (wiring.addressing != RANVIER_NO_SYNAPSES) {
    added.source = 0;
    if (added.has_slots()) {
      added.kernel.source_channels = static_cast<int>(wiring.synapses.back().source + 1);
      add_field(
          "source",
          {.width = wired_index_bits + 1, .is_signed = 1, .min = -1, .max = (1 << wired_index_bits) - 1});
    }
    const int32_t limit = 1 << (wired_weight_bits - 1 + wiring.weight_shift);
    const uint32_t weights = add_field("weights", {.width = wired_weight_bits,
                                                   .is_signed = 1,
                                                   .shift = wiring.weight_shift,
                                                   .min = -limit,
                                                   .max = limit - (1 << wiring.weight_shift)});
    if (const uint32_t longest = std::ranges::max(wiring.synapses, {}, &WiredSynapse::delay).delay)
      added.delay_field =
          add_field("delays", {.width = wired_delay_bits,
                               .is_learnt_delay = static_cast<std::uint8_t>(wiring.learns_delays),
                               .max = static_cast<int32_t>(longest)});
    for (uint32_t i = 0; i < wiring.spare_fields; ++i)
      add_field(fmt::format("spare_{}", i), {.width = 32, .is_signed = 1, .min = INT_MIN, .max = INT_MAX});
    added.synapse_bits = placer.synapse_bits();
    emit(put(RANVIER_OP_LOAD_FIELD, {}, static_cast<int32_t>(weights)));
    added.weight = end_program();
  }
  tables_.connections.push_back(added);
  wirings_.push_back(std::move(wiring));
}

void ImageWriter::add_segment(Tables& tables, core::Connection& connection, const Wiring& wiring,
                              uint32_t core_index) {
  const core::Range neurons = tables.cores[core_index].neurons;
  const bool is_indexed = connection.addressing == RANVIER_INDEXED_ROWS;
  core::Segment segment{
      .first_word = connection.words, .first_axon = is_indexed ? tables.axons.size() : 0, .core = core_index};
  const core::Packing packing(connection.synapse_bits);
  const core::Field* fields = &tables.fields[connection.fields.first];
  std::vector<core::Axon> rows;
  for (const WiredSynapse& synapse : wiring.synapses) {
    if (connection.addressing != RANVIER_SHARED_KERNEL && !neurons.contains(synapse.target)) continue;
    if (rows.empty() || rows.back().source != synapse.source)
      rows.push_back({connection.words, synapse.source, 0});
    const core::Slot slot = packing.slot_of(rows.back().first_word, rows.back().synapses++);
    connection.words = slot.word + packing.words_each();
    tables.synmem.resize(connection.first_word + connection.words);
    const auto write = [&](const core::Field& field, uint32_t value) {
      core::write_field(field, &tables.synmem[connection.first_word], slot, static_cast<int32_t>(value));
    };
    write(core::index_field(connection), synapse.target - neurons.first);
    if (connection.has_slots()) write(fields[core::source_field], synapse.slot_source);
    write(fields[connection.has_slots() ? 1 : 0], static_cast<uint32_t>(synapse.weight)
                                                      << wiring.weight_shift);
    if (connection.delay_field != core::none) write(fields[connection.delay_field], synapse.delay);
    ++segment.synapses;
  }
  if (is_indexed) tables.axons.insert(tables.axons.end(), rows.begin(), rows.end());
  segment.rows = record_count(rows);
  segment.words = connection.words - segment.first_word;
  tables.segments.push_back(segment);
  ++connection.segments.count;
}

Image ImageWriter::placed_image(const BoardProfile& board, uint32_t core_size) const {
  Tables tables = tables_;
  tables.profile = {to_record(board)};
  tables.profile[0].name = append_text(tables.text, board.name);
  core::Group& group = tables.groups.front();
  group.cores.count = (group.size + core_size - 1) / core_size;
  tables.cores.resize(group.cores.count);
  for (uint32_t i = 0; i < group.cores.count; ++i) {
    const core::Range neurons{i * core_size, std::min(core_size, group.size - i * core_size)};
    tables.cores[i] = {0, i / board.cores_per_chip, i % board.cores_per_chip, neurons};
  }
  for (std::size_t i = 0; i < wirings_.size(); ++i) {
    core::Connection& placed = tables.connections[i];
    placed.first_word = tables.synmem.size();
    placed.segments.first = record_count(tables.segments);
    if (placed.addressing == RANVIER_NO_SYNAPSES) continue;
    for (uint32_t k = 0; k < group.cores.count; ++k) add_segment(tables, placed, wirings_[i], k);
  }
  core::ImageView view;
  core::visit_sections([](auto& span, const auto& table) { span = table; }, view, tables);
  Image written(image_bytes(view), "the check's image");
  if (board.memory_bytes != 0 && core::footprint(view, written.bytes().size()) > board.memory_bytes)
    refuse("the check's image does not fit the board's memory");
  return written;
}

Image ImageWriter::image(const BoardProfile& board) const {
  const uint64_t size = tables_.groups.front().size;
  const uint64_t cores = std::min(uint64_t{board.chips} * board.cores_per_chip, size);
  uint64_t core_size = std::min(to_record(board).core.neurons, size);
  if (core_size * cores < size)
    refuse("the check needs {} neurons, and the board has {}", size, core_size * cores);
  for (;; --core_size) {
    try {
      return placed_image(board, static_cast<uint32_t>(core_size));
    } catch (const InputError&) {
      if ((core_size - 1) * cores < size) throw;  // smaller cores would be too many
    }
  }
}

}  // namespace ranvier::conformance
