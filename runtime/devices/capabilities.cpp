#include "devices/capabilities.hpp"

#include <cstring>

#include "core/image_view.hpp"
#include "support/text.hpp"

namespace ranvier {
namespace {

constexpr const char* without_checks =
    "set overflow = \"wrap\" at the top of the network, which leaves out the checks of overflow, or update "
    "the "
    "device's driver or firmware";

// Calls visit(opcode, kind of object, its name) for every instruction and collective.
template <class Visit>
void visit_opcodes(const core::ImageView& image, Visit visit) {
  for (const core::Group& group : image.groups) {
    const auto visit_table = [&](auto table, core::Range range) {
      for (const auto& record : core::slice(table, range)) visit(record.op, "population", group.name);
    };
    for (const core::Phase& phase : core::slice(image.phases, group.phases)) {
      visit_table(image.code, phase.code);
      visit_table(image.collectives, phase.collectives);
    }
  }
  // Views are left out, since only the host evaluates them.
  for (const core::Connection& connection : image.connections) {
    const auto visit_code = [&](core::Range code) {
      for (const core::Instruction& each : core::slice(image.code, code))
        visit(each.op, "connection", connection.name);
    };
    visit_code(connection.weight);
    visit_code(connection.finish);
    for (const core::Pass& pass : core::slice(image.passes, connection.passes)) visit_code(pass.code);
  }
}

}  // namespace

ranvier_capabilities version_1_capabilities() {
  constexpr std::uint32_t opcodes_of_version_1 = 37;  // which no later opcode changes
  ranvier_capabilities first{1, 0, {}};
  for (std::uint32_t op = 0; op < opcodes_of_version_1; ++op) ranvier_add_opcode(&first, op);
  return first;
}

std::optional<Shortfall> find_shortfall(std::span<const std::byte> image,
                                        const ranvier_capabilities& device) {
  core::ImageView view;
  if (core::locate_sections(image, view)) return std::nullopt;  // which `load` reports
  std::optional<Shortfall> found;
  visit_opcodes(view, [&](std::uint32_t op, const char* kind, core::Range name) {
    // A check is named only if nothing else is missing, since the advice is to leave the checks out.
    const bool is_assertion = core::is_assertion(static_cast<int>(op));
    if ((found && (is_assertion || found->remedy != without_checks)) || ranvier_has_opcode(&device, op))
      return;
    found = {fmt::format("the opcode {}, which the {} {} uses", core::opcode_names.at(op), kind,
                         quote(view.name(name))),
             is_assertion ? without_checks
             : core::is_float_operation(static_cast<int>(op))
                 ? "update the device's driver or firmware to one that computes in float32, or give that "
                   "object a model in integers"
                 : "give that object another model, or use another device"};
  });
  core::Header header;
  std::memcpy(&header, image.data(), sizeof header);
  if (!found && header.version > device.image_version)
    found = {fmt::format("version {} of the image format", header.version), without_checks};
  return found;
}

}  // namespace ranvier
