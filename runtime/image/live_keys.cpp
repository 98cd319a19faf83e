#include "image/live_keys.hpp"

#include <bit>

#include "image/notes.hpp"
#include "support/packed.hpp"

namespace ranvier {

LiveKeys LiveKeys::of(const core::ImageView& image) {
  constexpr const char* damage = "the image is damaged: the notes on its live keys";
  const std::string bytes = Notes::of(image).live_keys;
  LiveKeys found;
  if (bytes.empty()) return found;
  Unpacker in(bytes, damage);
  const auto require = [&](bool holds) {
    if (!holds) refuse("{} are for another network", damage);
  };
  const auto real = [&] { return std::bit_cast<double>(in.number()); };
  const auto parameter = [&] {
    const std::uint64_t index = in.number();
    require(index < image.variables.size() && image.variables[index].role == RANVIER_PARAMETER);
    return static_cast<std::uint32_t>(index);
  };
  for (std::uint64_t left = in.number(); left != 0; --left) {
    FixedForm& form = found.forms[parameter()];
    for (std::uint32_t* part : {&form.role, &form.name.first, &form.name.count})
      *part = static_cast<std::uint32_t>(in.number());
    require(std::uint64_t{form.name.first} + form.name.count <= image.text.size());
  }
  while (in.left() != 0) {
    const std::uint32_t index = parameter();
    const core::Variable& variable = image.variables[index];
    LiveKey key{real(), real(), in.text(), static_cast<std::uint32_t>(in.number()), real()};
    std::erase_if(key.reason, [](unsigned char c) { return c < ' '; });
    require(variable.width == 1 && (key.divisor == core::none || found.keys.contains(key.divisor)));
    for (std::uint64_t left = in.number(); left != 0; --left) {
      key.words.push_back({parameter(), in.array<ranvier_conversion_step>()});
      require(image.variables[key.words.back().variable].lanes == variable.lanes);
    }
    found.keys[index] = std::move(key);
  }
  return found;
}

std::string LiveKeys::encode() const {
  if (keys.empty()) return "";
  BytePacker out;
  const auto real = [&](double number) { out.number(std::bit_cast<std::uint64_t>(number)); };
  out.number(forms.size());
  for (const auto& [variable, form] : forms) {
    for (const std::uint32_t part : {variable, form.role, form.name.first, form.name.count}) out.number(part);
  }
  for (const auto& [variable, key] : keys) {
    out.number(variable);
    real(key.least);
    real(key.greatest);
    out.array(key.reason);
    out.number(key.divisor);
    real(key.greatest_ratio);
    out.number(key.words.size());
    for (const KeyWord& word : key.words) {
      out.number(word.variable);
      out.array(word.conversion);
    }
  }
  return std::move(out.bytes);
}

core::Variable LiveKeys::fixed(const core::ImageView& image, std::uint32_t variable) const {
  core::Variable record = image.variables[variable];
  const auto form = forms.find(variable);
  if (form == forms.end()) return record;
  if (form->second.role == RANVIER_PARAMETER) return {};
  record.name = form->second.name;
  record.role = form->second.role;
  record.min = INT32_MIN;
  record.max = INT32_MAX;
  return record;
}

}  // namespace ranvier
