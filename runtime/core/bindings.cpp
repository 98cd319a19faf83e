#include "core/bindings.hpp"

namespace ranvier::core {
namespace {

bool is_valid(const ImageView& image, const Binding& binding) {
  if (binding.kind > Binding::Kind::stream_output || binding.steps < 1 ||
      binding.object >= (binding.is_input() ? image.groups.size() : image.variables.size()) ||
      (binding.is_input() && !image.groups[binding.object].is_input()))
    return false;
  const Variable& variable =
      image.variables[binding.is_input() ? image.groups[binding.object].spikes() : binding.object];
  if (uint64_t{binding.lanes.first} + binding.lanes.count > variable.lanes) return false;
  return binding.is_stream() || (binding.lanes.count == 1 && binding.steps <= max_hold && binding.zero >= 0 &&
                                 binding.zero <= max_adc_code);
}

}  // namespace

Fault check_bindings(const ImageView& image) {
  const Bindings bindings(image);
  constexpr Fault malformed{"its bindings to pins are malformed"};
  if (bindings.size() == 0) return {};
  if (bindings.size() > max_bindings ||
      sizeof(BindingsTrailer) + bindings.size() * sizeof(Binding) > image.probe_text.size())
    return malformed;
  for (uint32_t i = 0; i < bindings.size(); ++i) {
    if (!is_valid(image, bindings[i])) return malformed;
  }
  return {};
}

bool lists_pin(std::string_view pins, std::string_view name) {
  for (auto first = pins.begin(); first != pins.end();) {
    const auto last = std::find(first, pins.end(), ',');
    if (std::string_view(first, last) == name) return true;
    first = last == pins.end() ? last : last + 1;
  }
  return false;
}

uint64_t journal_record_bytes(const ImageView& image) {
  uint64_t bytes = journal_header_bytes;
  for_each_kept(image, [&](const ranvier_piece& region) { bytes += 8 * region_words(region); });
  return bytes;
}

uint64_t least_keep_every_s(uint64_t record_bytes, uint64_t area_bytes) {
  constexpr uint64_t erasures = 10'000;  // that the flash of a microcontroller is usually good for
  constexpr uint64_t year_s = uint64_t{365} * 24 * 3600;
  const uint64_t records = 2 * (area_bytes / record_bytes) * erasures;
  return (year_s + records - 1) / records;
}

}  // namespace ranvier::core
