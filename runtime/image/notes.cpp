#include "image/notes.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "core/text_trailer.hpp"
#include "support/packed.hpp"

namespace ranvier {
namespace {

using core::slice;

bool has_check(const core::ImageView& image, core::Range code, std::uint32_t check) {
  return std::ranges::any_of(slice(image.code, code), [&](const core::Instruction& instruction) {
    return core::is_check(instruction.op) && static_cast<std::uint32_t>(instruction.imm) == check;
  });
}

std::string what_to_rescale(const core::ImageView& image, const core::Group& group) {
  constexpr std::size_t most_named = 4;
  std::vector<std::string> feeders;
  bool has_payloads = false;
  for (const core::Connection& connection : image.connections) {
    if (&image.groups[connection.target] != &group) continue;
    if (feeders.size() <= most_named)
      feeders.push_back(feeders.size() < most_named ? quote(image.name(connection.name)) : "...");
    has_payloads |= connection.graded != 0 && connection.source != core::none &&
                    image.groups[connection.source].graded != 0;
  }
  if (feeders.empty()) return "its bias and its threshold, or let it leak more";
  return fmt::format("the weights{} of {}, with its bias and its threshold, or let it leak more",
                     has_payloads ? " or the payloads" : "", fmt::join(feeders, ", "));
}

}  // namespace

Notes Notes::of(const core::ImageView& image) {
  constexpr const char* damage = "the image is damaged: the notes in its text";
  const std::span<const char> text = image.text.subspan(core::notes_start(image.text));
  if (text.empty()) return {};
  Unpacker in(std::string_view(text.data(), text.size() - core::notes_suffix), damage);
  Notes notes{in.array<std::uint64_t>(), {}};
  if (notes.meanings.size() != image.groups.size() + image.connections.size())
    refuse("{} are for another network", damage);
  notes.live_keys = in.text();
  while (in.left() != 0) notes.findings.push_back(in.text());
  return notes;
}

std::string Notes::encode() const {
  BytePacker out;
  out.array(meanings);
  out.array(live_keys);
  for (const std::string& finding : findings) out.array(finding);
  out.number(out.bytes.size());
  return out.bytes.append(core::notes_mark);
}

OverflowReport report_overflow(const core::ImageView& image, const ranvier_overflow& overflow) {
  std::vector<std::string> findings = Notes::of(image).findings;
  std::string finding = overflow.check < findings.size() ? findings[overflow.check] : "a value does not fit";
  std::erase_if(finding, [](unsigned char c) { return c < ' '; });  // an image is untrusted
  const auto report = [&](const char* kind, core::Range name, const char* lane, const std::string& scaled) {
    const std::string advice = finding.ends_with(not_finite_finding)
                                   ? "Look for a division by 0, the root or logarithm of a negative number, "
                                     "or a time step that is too long for the model"
                               : finding.ends_with(real_sum_finding)
                                   ? "Bring its weights closer in size, or give a graded input a 'limit'"
                                   : "Scale down " + scaled;
    return OverflowReport{
        std::string(image.name(name)),
        fmt::format("overflow in {} {}, {} {}, at step {}: {}. {}. To allow it, give the {} "
                    "overflow = \"saturate\" or \"wrap\"",
                    kind, quote(image.name(name)), lane, overflow.neuron, overflow.step, finding, advice,
                    kind)};
  };
  for (const core::Group& group : image.groups) {
    for (const core::Phase& phase : slice(image.phases, group.phases)) {
      if (has_check(image, phase.code, overflow.check))
        return report("population", group.name, "neuron", what_to_rescale(image, group));
    }
  }
  for (const core::Connection& connection : image.connections) {
    for (const core::Pass& pass : slice(image.passes, connection.passes)) {
      if (!has_check(image, pass.code, overflow.check)) continue;
      return report("connection", connection.name,
                    pass.hook == RANVIER_SOURCE_PASS ? "source neuron" : "target neuron",
                    "its parameters, or the payloads of its source. In a rule of your own, clip the value");
    }
  }
  throw DeviceError(fmt::format(
      "the device reports an overflow at step {}, from a check that the image lacks", overflow.step));
}

}  // namespace ranvier
