#include "devices/capabilities.hpp"

#include <array>
#include <bit>
#include <cstring>

#include "core/capabilities.hpp"
#include "core/image_view.hpp"
#include "support/text.hpp"

namespace ranvier {
namespace {

constexpr const char* without_checks =
    "set overflow = \"wrap\" at the top of the network, which leaves out the checks of overflow, or update "
    "the "
    "device's driver or firmware";

constexpr const char* other_model =
    "update the device's driver or firmware, give that object another model, or use another device";

// In the order of the bits of ranvier_feature.
constexpr std::array feature_names{"synapses wider than 64 bits", "learnt delays", "rewiring",
                                   "learning on a shared kernel", "variables of a source neuron in a pass"};
static_assert(RANVIER_ALL_FEATURES == (1 << feature_names.size()) - 1);

std::optional<Shortfall> find_missing_feature(const core::ImageView& image, std::uint32_t features) {
  for (const core::Connection& connection : image.connections) {
    if (const std::uint32_t missing = image.features(connection) & ~features; missing != 0) {
      return Shortfall{
          fmt::format("{}, which the connection {} uses", feature_names.at(std::countr_zero(missing)),
                      quote(image.name(connection.name))),
          other_model};
    }
  }
  return std::nullopt;
}

// What version 2 allows in a connection's fields, which no opcode or feature shows.
std::optional<Shortfall> find_later_fields(const core::ImageView& image) {
  constexpr std::uint32_t most_fields_of_version_1 = 16;
  for (const core::Connection& connection : image.connections) {
    const auto fields = core::slice(image.fields, connection.fields);
    const char* what = std::ranges::any_of(fields, &core::Field::is_real) ? "a real field"
                       : std::ranges::any_of(fields, &core::Field::role)  ? "a field that a reset clears"
                       : fields.size() > most_fields_of_version_1         ? "more than 16 fields"
                                                                          : nullptr;
    if (what != nullptr) {
      return Shortfall{fmt::format("version 2 of the image format, which the connection {} needs for {}",
                                   quote(image.name(connection.name)), what),
                       other_model};
    }
  }
  return std::nullopt;
}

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
  ranvier_capabilities first{1, 0, {}};
  for (std::uint32_t op = 0; op < core::opcodes_of_version_1; ++op) ranvier_add_opcode(&first, op);
  return first;
}

ranvier_capabilities assumed_capabilities(const ranvier_capabilities& stated) {
  if (stated.image_version != 0) return stated;
  ranvier_capabilities assumed = core::own_capabilities();
  assumed.features = 0;
  return assumed;
}

std::optional<Shortfall> find_shortfall(std::span<const std::byte> image,
                                        const ranvier_capabilities& device) {
  core::ImageView view;
  if (core::locate_sections(image, view)) return std::nullopt;  // which `load` reports
  std::optional<Shortfall> found = find_missing_feature(view, device.features);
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
                 : other_model};
  });
  if (device.image_version < 2 && (!found || found->remedy == without_checks)) {
    if (std::optional<Shortfall> later = find_later_fields(view)) return later;
  }
  core::Header header;
  std::memcpy(&header, image.data(), sizeof header);
  if (!found && header.version > device.image_version)
    found = {fmt::format("version {} of the image format", header.version), without_checks};
  return found;
}

}  // namespace ranvier
