#include "core/image_view.hpp"

#define XXH_INLINE_ALL
#define XXH_NO_STDLIB
#include <xxhash.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <type_traits>

namespace ranvier::core {

static_assert(std::endian::native == std::endian::little);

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
  const auto asserts = [](const Instruction& instruction) { return is_assertion(instruction.op); };
  const bool is_later = std::ranges::any_of(code, asserts) || has_floats() ||
                        std::ranges::any_of(variables, &Variable::holds_carries) ||
                        std::ranges::any_of(variables, &Variable::is_real);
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
