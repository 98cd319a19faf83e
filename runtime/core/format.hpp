// The records of an image: little-endian, and without padding, so that equal networks give equal bytes.
#pragma once

#include <ranvier/abi/plugin.h>

#include <array>
#include <cstddef>
#include <cstdint>

#include "core/floats.hpp"
#include "core/kernel.hpp"

namespace ranvier::core {

using std::int32_t;
using std::uint32_t;
using std::uint64_t;

constexpr std::array<char, 8> image_magic{'\x89', 'R', 'V', 'I', 'M', 'G', '\r', '\n'};
constexpr uint32_t image_version = 2;  // which adds checks, carries, floats and ranvier_feature
constexpr uint32_t none = 0xffffffff;

// Limits of the format itself. A board profile is usually tighter.
constexpr uint32_t max_rank = 8;
constexpr uint32_t max_groups = 4096;
constexpr uint32_t max_connections = 65536;
constexpr uint32_t max_group_size = 1U << 27;
constexpr uint32_t max_state_words = 0x7f000000;
constexpr uint32_t max_width = 65536;
constexpr uint32_t max_delay = 4095;
constexpr uint32_t max_program_length = 16384;
constexpr uint32_t max_checks = 1U << 20;
constexpr uint32_t max_fields = 32;
constexpr uint32_t max_capacity = 65535;  // slots of one target
constexpr uint32_t max_period = 1U << 30;
constexpr uint64_t max_steps = uint64_t{1} << 62;
constexpr uint32_t max_kernel_extent = 32767;
constexpr uint64_t max_stored_synapses = 0xffffffff;   // in one connection
constexpr uint64_t max_step_work = uint64_t{1} << 42;  // instructions, if every source spikes at once

// A run of records in another table, or of bytes in a text section.
struct Range {
  uint32_t first = 0;
  uint32_t count = 0;

  [[nodiscard]] constexpr uint32_t end() const { return first + count; }
  [[nodiscard]] constexpr bool contains(uint32_t index) const { return index - first < count; }
};

// What one core may hold, or does hold.
struct Budget {
  uint64_t neurons = 0;
  uint64_t state_words = 0;
  uint64_t accumulators = 0;
  uint64_t synmem_words = 0;
  uint64_t axons = 0;
  uint64_t delay = 0;
  uint64_t microcode = 0;  // the longest program
};

struct Profile {
  Range name;
  uint32_t chips = 0;
  uint32_t cores_per_chip = 0;
  Budget core;
  uint64_t memory_bytes = 0;  // of the whole board, for `footprint`; 0 for no limit
};

// An input or a population. An input has no phases and no cores.
struct Group {
  uint64_t stream = 0;
  Range name;
  Range model;
  uint32_t size = 0;
  uint32_t rank = 0;
  std::array<uint32_t, max_rank> shape{};
  uint32_t graded = 0;
  uint32_t every = 1;
  Range variables;  // the first holds this step's payloads
  Range phases;
  Range cores;

  [[nodiscard]] constexpr bool is_input() const { return phases.count == 0; }
  [[nodiscard]] constexpr uint32_t spikes() const { return variables.first; }
};

constexpr uint32_t role_spikes = 255;  // beside the ranvier_variable_role values

// Element e of lane i is state word offset + e * lanes + i. An accumulator's elements are its ring.
struct Variable {
  Range name;
  uint32_t role = RANVIER_STATE;
  uint32_t side = RANVIER_UNIFORM;
  uint32_t lanes = 1;
  uint32_t width = 1;
  uint32_t offset = 0;
  int32_t min = 0;
  int32_t max = 0;
  int32_t fill = 0;
  uint32_t initial = none;  // where its values start in the `initial` section, unless all are `fill`

  [[nodiscard]] constexpr uint64_t words() const { return uint64_t{lanes} * width; }
  // A DA that could overflow unseen is followed by a second, which takes the carries out of its 32 bits. That
  // has no name and an empty range, as has a scratch variable that keeps it for a later phase.
  [[nodiscard]] constexpr bool holds_carries() const { return name.count == 0 && max < min; }

  // A variable of float32 has a name and an empty range, in which the ends of its real range are swapped.
  [[nodiscard]] constexpr bool is_real() const { return name.count != 0 && max < min; }
  [[nodiscard]] constexpr float real_min() const { return as_float(ordered_bits(max)); }
  [[nodiscard]] constexpr float real_max() const { return as_float(ordered_bits(min - 1)); }
  constexpr void make_real(int least_bits, int greatest_bits) {
    max = ordered_bits(least_bits);
    min = ordered_bits(greatest_bits) + 1;
  }
};

// Every neuron of the population runs `code`; then the collectives combine what it stored.
struct Phase {
  Range code;
  Range collectives;
};

struct Collective {
  uint32_t op = 0;
  uint32_t block = 0;
  uint32_t k = 0;
  uint32_t key = none;
  uint32_t mask = none;  // top-k only
  uint32_t result = none;
};

// Bits offset..offset+width-1 of a synapse hold value / 2^shift. With no bits, the value is `min`.
struct Field {
  Range name;
  uint32_t offset = 0;
  uint32_t width = 0;
  std::uint8_t is_signed = 0;
  std::uint8_t is_real = 0;  // it holds float32, and `min` and `max` have their bits
  std::uint8_t role = RANVIER_LEARNT_FIELD;
  std::uint8_t is_learnt_delay = 0;  // a delay that may change, to any value of its bits
  uint32_t shift = 0;
  int32_t min = 0;
  int32_t max = 0;
};

// In a connection with slots, the field that holds a slot's source. A number of no source marks a free slot.
constexpr uint32_t source_field = 0;

constexpr bool is_pass(uint32_t hook) {
  return (hook >= RANVIER_SOURCE_PASS && hook <= RANVIER_SYNAPSE_PASS) || hook == RANVIER_KERNEL_PASS;
}

struct Pass {
  Range code;
  uint32_t hook = 0;
  uint32_t early = 0;
  uint32_t period = 1;
  uint32_t repeat = 1;
  uint32_t gate = none;
  uint32_t source_flag = none;
  uint32_t target_flag = none;
};

struct View {
  Range name;
  Range code;
};

struct Connection {
  uint64_t stream = 0;
  uint64_t first_word = 0;
  uint64_t words = 0;
  Range name;
  Range model;
  uint32_t source = none;
  uint32_t target = 0;
  uint32_t accumulator = 0;  // any DA of the target, whatever the connection's type
  uint32_t addressing = RANVIER_NO_SYNAPSES;
  uint32_t graded = 0;
  uint32_t index_bits = 0;  // the low bits of an indexed synapse: its target's place in the core
  uint32_t synapse_bits = 0;
  uint32_t delay_field = none;
  Range fields;
  Range variables;
  Range passes;
  Range views;
  Range segments;  // one for each core of the target
  Range weight;
  Range finish;
  Kernel kernel{};

  [[nodiscard]] constexpr bool has_slots() const { return addressing == RANVIER_SLOTS; }
  // The slots of each target. They have no kernel, so they borrow a member of that record.
  [[nodiscard]] constexpr uint32_t capacity() const { return kernel.source_channels; }
  // The stored synapses of one copy of a shared kernel.
  [[nodiscard]] constexpr uint32_t kernel_size() const {
    return addressing == RANVIER_SHARED_KERNEL ? static_cast<uint32_t>(kernel.rows()) * kernel.columns() : 0;
  }

  // A sum that overflows before its finish hook counts in the DA's carries, times this. It differs from one
  // connection to the next, so that two overflows do not cancel.
  [[nodiscard]] constexpr int32_t finish_carry_factor() const {
    return static_cast<int32_t>(stream & 0xfffe) + 0x101;
  }
};

// Neurons of one population, with all their incoming synapses.
struct Core {
  uint32_t group = 0;
  uint32_t chip = 0;
  uint32_t slot = 0;
  Range neurons;
};

// The part of a connection that one core holds.
struct Segment {
  uint64_t first_word = 0;  // counted from the connection's first
  uint64_t words = 0;
  uint64_t synapses = 0;
  uint64_t first_axon = 0;
  uint32_t rows = 0;
  uint32_t core = 0;
};

// Leads a source to its indexed row. A segment's axons rise by source, and empty rows have none.
struct Axon {
  uint64_t first_word = 0;  // counted from the connection's first
  uint32_t source = 0;
  uint32_t synapses = 0;
};

struct Probe {
  uint64_t every = 1;
  uint64_t start = 1;
  uint64_t stop = 0;
  Range rows;  // all of them if the count is `none`
  Range name;  // these two lie in `probe_text`
  Range target;
  uint32_t form = 0;
  uint32_t reserved = 0;
};

// Sections follow the header in the order of `visit_sections`, each padded to 8 bytes.
constexpr uint32_t section_count = 21;
constexpr uint32_t device_section_count = 16;

struct Header {
  std::array<char, 8> magic = image_magic;
  uint32_t version = image_version;
  uint32_t reserved = 0;
  std::array<uint64_t, section_count> section_bytes{};
  uint64_t map_hash = 0;  // of the device sections, which leave out the probes and the checkpoint
  uint64_t checksum = 0;  // of the header up to here and of the host sections
};

template <template <class> class Table>
struct Sections {
  Table<Profile> profile;
  Table<Group> groups;
  Table<Variable> variables;
  Table<Phase> phases;
  Table<Collective> collectives;
  Table<Connection> connections;
  Table<Field> fields;
  Table<Pass> passes;
  Table<View> views;
  Table<ranvier_instruction> code;
  Table<Core> cores;
  Table<Segment> segments;
  Table<int32_t> initial;
  Table<char> text;
  Table<Axon> axons;
  Table<uint64_t> synmem;
  Table<Probe> probes;
  Table<char> probe_text;
  Table<char> operators;         // see image/operators.hpp; devices do not read these two
  Table<char> operator_state;    // of a checkpoint
  Table<std::byte> saved_state;  // see core/saved_state.hpp
};

// Calls visit with the same section of each argument, in file order.
template <class Visit, class... All>
constexpr void visit_sections(Visit visit, All&... all) {
  visit(all.profile...);
  visit(all.groups...);
  visit(all.variables...);
  visit(all.phases...);
  visit(all.collectives...);
  visit(all.connections...);
  visit(all.fields...);
  visit(all.passes...);
  visit(all.views...);
  visit(all.code...);
  visit(all.cores...);
  visit(all.segments...);
  visit(all.initial...);
  visit(all.text...);
  visit(all.axons...);
  visit(all.synmem...);
  visit(all.probes...);
  visit(all.probe_text...);
  visit(all.operators...);
  visit(all.operator_state...);
  visit(all.saved_state...);
}

}  // namespace ranvier::core
