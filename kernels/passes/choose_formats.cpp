// choose_formats: gives each connection the cheapest format that accepts it.
#include <fmt/format.h>

#include <algorithm>
#include <ranvier/error.hpp>

#include "formats/formats.hpp"
#include "passes/passes.hpp"

namespace ranvier::kernels::passes {
namespace {

Offer ask_format(Compilation& c, const Format& format, std::uint32_t connection) {
  if (!c.program.options.is_on(format.name)) return {nullptr, "RANVIER_DISABLE names it"};
  if (const auto late = c.refusals.find({connection, format.name}); late != c.refusals.end())
    return {nullptr, late->second};
  return format.accept(c.program, connection);
}

// Fills in the connection's plan.
std::unique_ptr<Storage> choose_storage(Compilation& c, std::uint32_t connection) {
  std::multimap<double, const Format*> by_cost;
  const core::Connection& record = c.program.image.connections[connection];
  for (const Format* format : all_formats) {
    if (format->addressing.value_or(record.addressing) == record.addressing)
      by_cost.emplace(format->cost(c.program, record), format);
  }
  ConnectionPlan& plan = c.program.connections[connection];
  std::unique_ptr<Storage> chosen;
  std::string refusals;
  for (const auto& [cost, format] : by_cost) {
    Offer offer = chosen ? Offer{} : ask_format(c, *format, connection);
    plan.candidates.push_back({format->name, cost, offer.refusal});
    if (!offer.refusal.empty()) refusals += fmt::format("; not {}, because {}", format->name, offer.refusal);
    if (!offer.storage) continue;
    chosen = std::move(offer.storage);
    plan.format = format->name;
    plan.reason = fmt::format("{}{}", format->suits, refusals);
  }
  if (!chosen)
    throw DeviceError(
        fmt::format("no format holds the connection {}{}", c.program.connection_name(connection), refusals));
  return chosen;
}

}  // namespace

void choose_formats(Compilation& c) {
  std::map<std::string_view, std::uint32_t> first_of_format;
  for (std::uint32_t i = 0; i < c.program.connections.size(); ++i) {
    if (c.program.image.stored_synapses(c.program.image.connections[i]) == 0) continue;
    std::unique_ptr<Storage> storage = choose_storage(c, i);
    const auto next = static_cast<std::uint32_t>(c.storages.size());
    const std::uint32_t first =
        first_of_format.try_emplace(c.program.connections[i].format, next).first->second;
    c.storage_numbers[i] = first != next && c.storages[first]->absorb(*storage) ? first : next;
    if (c.storage_numbers[i] == next) c.storages.push_back(std::move(storage));
  }
  for (const auto& storage : c.storages) c.traits.push_back(storage->traits());
}

}  // namespace ranvier::kernels::passes
