#include "core/image_view.hpp"

#define XXH_INLINE_ALL
#define XXH_NO_STDLIB
#include <ranvier/abi/capabilities.h>
#include <xxhash.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <type_traits>

#include "core/bindings.hpp"

namespace ranvier::core {

static_assert(std::endian::native == std::endian::little);

namespace {

// Whether test(hook, instruction) holds anywhere in a connection's passes.
template <class Test>
bool passes_have(const ImageView& image, const Connection& connection, Test test) {
  for (const Pass& pass : slice(image.passes, connection.passes)) {
    for (const Instruction& instruction : slice(image.code, pass.code)) {
      if (test(pass.hook, instruction)) return true;
    }
  }
  return false;
}

}  // namespace

bool ImageView::learns(const Connection& connection) const {
  return passes_have(*this, connection,
                     [](uint32_t, const Instruction& each) { return each.op == RANVIER_OP_STORE_FIELD; });
}

bool ImageView::reduces_into(const Connection& connection, uint32_t side) const {
  return passes_have(*this, connection, [&](uint32_t, const Instruction& each) {
    return is_reduction(each.op) && variables[each.imm].side == side;
  });
}

uint32_t ImageView::features(const Connection& connection) const {
  const bool learns_kernel =
      connection.addressing == RANVIER_SHARED_KERNEL &&
      (std::ranges::any_of(slice(passes, connection.passes),
                           [](const Pass& pass) { return pass.hook >= RANVIER_SYNAPSE_PASS; }) ||
       std::ranges::count(slice(variables, connection.variables), RANVIER_TAPS, &Variable::side) != 0);
  const bool reads_source = passes_have(*this, connection, [&](uint32_t hook, const Instruction& each) {
    const auto variable = static_cast<uint32_t>(each.imm);
    return hook == RANVIER_SOURCE_PASS && loads_variable(each.op) && connection.source != none &&
           !connection.variables.contains(variable) && variable != groups[connection.source].spikes();
  });
  return (connection.synapse_bits > 64 ? RANVIER_WIDE_SYNAPSES : 0) |
         (delay_field(connection).is_learnt_delay != 0 ? RANVIER_LEARNT_DELAYS : 0) |
         (connection.has_slots() ? RANVIER_REWIRING : 0) | (learns_kernel ? RANVIER_KERNEL_LEARNING : 0) |
         (reads_source ? RANVIER_SOURCE_VARIABLES : 0);
}

void ImageView::initialise(const Variable& variable, int32_t* values) const {
  if (variable.initial == none) {
    std::fill_n(values, variable.words(), variable.fill);
  } else {
    std::copy_n(initial.data() + variable.initial, variable.words(), values);
  }
}

uint32_t ImageView::check_count() const {
  uint32_t count = 0;
  for (const Instruction& instruction : code) {
    const auto number = static_cast<uint32_t>(instruction.imm);
    if (is_check(instruction.op) && number < max_checks) count = std::max(count, number + 1);
  }
  return count;
}

bool ImageView::has_floats() const { return std::ranges::any_of(code, is_float_operation, &Instruction::op); }

uint32_t ImageView::least_version() const {
  const bool is_later =
      !Bindings(*this).is_empty() ||
      std::ranges::any_of(code, [](const Instruction& each) { return each.op >= opcodes_of_version_1; }) ||
      // An engine need not know that a parameter is real. If code reads it as a float, its opcodes say so.
      std::ranges::any_of(
          variables,
          [](const Variable& each) { return each.max < each.min && each.role != RANVIER_PARAMETER; }) ||
      std::ranges::any_of(fields, [](const Field& each) { return each.is_real != 0 || each.role != 0; }) ||
      std::ranges::any_of(
          connections, [&](const Connection& each) { return each.fields.count > 16 || features(each) != 0; });
  return is_later ? 2 : 1;
}

Fault locate_sections(std::span<const std::byte> bytes, ImageView& view) {
  Header header;
  if (bytes.size() < sizeof header) {
    return numbered_fault("it has fewer bytes than a header", bytes.size(), sizeof header);
  }
  std::memcpy(&header, bytes.data(), sizeof header);
  if (header.magic != image_magic) return {"it does not begin as an image does"};
  if (header.version < 1 || header.version > image_version) {
    return numbered_fault("its format version is not known", header.version, image_version);
  }

  uint64_t expected = sizeof header;
  for (const uint64_t size : header.section_bytes) {
    if (size >> 56 != 0) return {"its header gives a section an impossible size"};
    expected += padded_bytes(size);
  }
  if (expected != bytes.size()) {
    return numbered_fault("its length in bytes is not the one in its header", bytes.size(), expected);
  }

  const std::byte* next = bytes.data() + sizeof header;
  const uint64_t* size = header.section_bytes.data();
  bool whole = true;
  visit_sections(
      [&]<class Record>(std::span<const Record>& table) {
        static_assert(std::has_unique_object_representations_v<Record>);
        whole = whole && *size % sizeof(Record) == 0;
        table = {reinterpret_cast<const Record*>(next), static_cast<std::size_t>(*size / sizeof(Record))};
        next += padded_bytes(*size++);
      },
      view);
  view.map_hash = header.map_hash;
  return whole ? Fault{} : Fault{"a section ends in the middle of a record"};
}

Header sealed_header(std::span<const std::byte> bytes) {
  Header header;
  std::memcpy(&header, bytes.data(), sizeof header);
  std::size_t device_bytes = 0;
  for (uint32_t i = 0; i < device_section_count; ++i) device_bytes += padded_bytes(header.section_bytes[i]);

  const auto device = bytes.subspan(sizeof header, device_bytes);
  const auto host = bytes.subspan(sizeof header + device_bytes);
  header.map_hash = XXH64(device.data(), device.size(), 0);
  header.checksum = XXH64(host.data(), host.size(), XXH64(&header, offsetof(Header, checksum), 0));
  return header;
}

}  // namespace ranvier::core
