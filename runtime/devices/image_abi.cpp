// Ties the installed header ranvier/abi/image.h to core/format.hpp, so that neither can change without the
// other.
#include <ranvier/abi/image.h>

#include <cstddef>
#include <string_view>

#include "core/format.hpp"

namespace ranvier::core {
namespace {

// Each check of a record is a lambda that names the two types Own and Installed for this macro.
#define SAME(member) \
  (offsetof(Own, member) == offsetof(Installed, member) && sizeof(Own::member) == sizeof(Installed::member))

template <class Own, class Installed, class Members>
constexpr bool matches(Members members) {
  return sizeof(Own) == sizeof(Installed) && members.template operator()<Own, Installed>();
}

static_assert(matches<Header, ranvier_image_header>([]<class Own, class Installed> {
  return SAME(magic) && SAME(version) && SAME(reserved) && SAME(section_bytes) && SAME(map_hash) &&
         SAME(checksum);
}));
static_assert(matches<Profile, ranvier_image_profile>([]<class Own, class Installed> {
  return SAME(name) && SAME(chips) && SAME(cores_per_chip) && SAME(memory_bytes);
}));
static_assert(matches<Group, ranvier_image_group>([]<class Own, class Installed> {
  return SAME(stream) && SAME(name) && SAME(model) && SAME(size) && SAME(rank) && SAME(shape) &&
         SAME(graded) && SAME(every) && SAME(variables) && SAME(phases) && SAME(cores);
}));
static_assert(matches<Variable, ranvier_image_variable>([]<class Own, class Installed> {
  return SAME(name) && SAME(role) && SAME(side) && SAME(lanes) && SAME(width) && SAME(offset) && SAME(min) &&
         SAME(max) && SAME(fill) && SAME(initial);
}));
static_assert(matches<Phase, ranvier_image_phase>([]<class Own, class Installed> {
  return SAME(code) && SAME(collectives);
}));
static_assert(matches<Collective, ranvier_image_collective>([]<class Own, class Installed> {
  return SAME(op) && SAME(block) && SAME(k) && SAME(key) && SAME(mask) && SAME(result);
}));
static_assert(matches<Field, ranvier_image_field>([]<class Own, class Installed> {
  return SAME(name) && SAME(offset) && SAME(width) && SAME(is_signed) && SAME(is_real) && SAME(role) &&
         SAME(is_learnt_delay) && SAME(shift) && SAME(min) && SAME(max);
}));
static_assert(matches<Pass, ranvier_image_pass>([]<class Own, class Installed> {
  return SAME(code) && SAME(hook) && SAME(early) && SAME(period) && SAME(repeat) && SAME(gate) &&
         SAME(source_flag) && SAME(target_flag);
}));
static_assert(matches<View, ranvier_image_field_view>([]<class Own, class Installed> {
  return SAME(name) && SAME(code);
}));
static_assert(matches<Connection, ranvier_image_connection>([]<class Own, class Installed> {
  return SAME(stream) && SAME(first_word) && SAME(words) && SAME(name) && SAME(model) && SAME(source) &&
         SAME(target) && SAME(accumulator) && SAME(addressing) && SAME(graded) && SAME(index_bits) &&
         SAME(synapse_bits) && SAME(delay_field) && SAME(fields) && SAME(variables) && SAME(passes) &&
         SAME(views) && SAME(segments) && SAME(weight) && SAME(finish) && SAME(kernel);
}));
static_assert(matches<Core, ranvier_image_core>([]<class Own, class Installed> {
  return SAME(group) && SAME(chip) && SAME(slot) && SAME(neurons);
}));
static_assert(matches<Segment, ranvier_image_segment>([]<class Own, class Installed> {
  return SAME(first_word) && SAME(words) && SAME(synapses) && SAME(first_axon) && SAME(rows) && SAME(core);
}));
static_assert(matches<Axon, ranvier_image_axon>([]<class Own, class Installed> {
  return SAME(first_word) && SAME(source) && SAME(synapses);
}));
static_assert(matches<Range, ranvier_range>([]<class Own, class Installed> {
  return SAME(first) && SAME(count);
}));
static_assert(matches<KernelAxis, ranvier_kernel_axis>([]<class Own, class Installed> {
  return SAME(source_size) && SAME(target_size) && SAME(taps) && SAME(stride) && SAME(padding) &&
         SAME(dilation) && SAME(source_pitch) && SAME(target_pitch);
}));
static_assert(matches<Kernel, ranvier_kernel>([]<class Own, class Installed> {
  return SAME(x) && SAME(y) && SAME(source_channels) && SAME(target_channels) && SAME(source_pitch) &&
         SAME(target_pitch) && SAME(groups);
}));
static_assert(offsetof(Profile, core) == offsetof(ranvier_image_profile, core_limits));
#undef SAME

static_assert(std::string_view(image_magic.data(), image_magic.size()) == RANVIER_IMAGE_MAGIC);
static_assert(image_version == RANVIER_IMAGE_VERSION && none == RANVIER_NONE &&
              role_spikes == RANVIER_SPIKES_ROLE);
static_assert(max_period == RANVIER_MAX_RUN_STEPS && max_steps == RANVIER_MAX_STEP);
static_assert(section_count == RANVIER_SECTION_COUNT && device_section_count == RANVIER_SECTION_PROBES);

template <class Record>
using SectionNumber = int;

// Numbers the sections in the order in which they are written.
constexpr Sections<SectionNumber> section_numbers = [] {
  Sections<SectionNumber> numbers{};
  int next = 0;
  visit_sections([&](int& number) { number = next++; }, numbers);
  return numbers;
}();

static_assert(section_numbers.profile == RANVIER_SECTION_PROFILE);
static_assert(section_numbers.groups == RANVIER_SECTION_GROUPS);
static_assert(section_numbers.variables == RANVIER_SECTION_VARIABLES);
static_assert(section_numbers.phases == RANVIER_SECTION_PHASES);
static_assert(section_numbers.collectives == RANVIER_SECTION_COLLECTIVES);
static_assert(section_numbers.connections == RANVIER_SECTION_CONNECTIONS);
static_assert(section_numbers.fields == RANVIER_SECTION_FIELDS);
static_assert(section_numbers.passes == RANVIER_SECTION_PASSES);
static_assert(section_numbers.views == RANVIER_SECTION_VIEWS);
static_assert(section_numbers.code == RANVIER_SECTION_CODE);
static_assert(section_numbers.cores == RANVIER_SECTION_CORES);
static_assert(section_numbers.segments == RANVIER_SECTION_SEGMENTS);
static_assert(section_numbers.initial == RANVIER_SECTION_INITIAL);
static_assert(section_numbers.text == RANVIER_SECTION_TEXT);
static_assert(section_numbers.axons == RANVIER_SECTION_AXONS);
static_assert(section_numbers.synmem == RANVIER_SECTION_SYNMEM);
static_assert(section_numbers.probes == RANVIER_SECTION_PROBES);
static_assert(section_numbers.probe_text == RANVIER_SECTION_PROBE_TEXT);
static_assert(section_numbers.operators == RANVIER_SECTION_OPERATORS);
static_assert(section_numbers.operator_state == RANVIER_SECTION_OPERATOR_STATE);
static_assert(section_numbers.saved_state == RANVIER_SECTION_SAVED_STATE);

}  // namespace
}  // namespace ranvier::core
