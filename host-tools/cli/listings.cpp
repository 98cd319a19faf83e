// `ranvier plugins` and `ranvier devices`.
#include <ranvier/abi/plugin.h>

#include <algorithm>
#include <limits>
#include <ranvier/device.hpp>

#include "cli/commands.hpp"
#include "loader/kinds.hpp"
#include "support/text.hpp"
#include "terminal/terminal.hpp"

namespace ranvier::cli {
namespace {

std::string values_text(const ranvier_parameter& parameter) {
  if (parameter.type == RANVIER_FLAG) return "true|false";
  if (parameter.type == RANVIER_TEXT) return parameter.choices != nullptr ? parameter.choices : "text";
  const bool is_integer = parameter.type == RANVIER_INTEGER;
  const double top = is_integer ? std::numeric_limits<int>::max() : std::numeric_limits<float>::max();
  const std::string min = parameter.min <= -top ? "" : fmt::format("{}", parameter.min);
  const std::string max = parameter.max >= top ? "" : fmt::format("{}", parameter.max);
  std::string text = is_integer ? "integer" : "real";
  if ((parameter.flags & (RANVIER_ARRAY | RANVIER_PER_NEURON)) != 0) text += "s";
  return min.empty() && max.empty() ? text : fmt::format("{} {}..{}", text, min, max);
}

std::string default_text(const ranvier_parameter& parameter) {
  if ((parameter.flags & RANVIER_REQUIRED) != 0) return "required";
  if ((parameter.flags & RANVIER_HAS_DEFAULT) == 0) return "optional";
  if (parameter.type == RANVIER_TEXT) {
    return fmt::format("= \"{}\"", parameter.fallback_text != nullptr ? parameter.fallback_text : "");
  }
  return parameter.type == RANVIER_FLAG ? fmt::format("= {}", parameter.fallback != 0)
                                        : fmt::format("= {}", parameter.fallback);
}

void print_model(const Plugins::Entry& entry) {
  const ranvier_model& model = *entry.model;
  fmt::print("{} {}: {}\n  library: {}\n", kind_of(model).noun, model.name, model.doc,
             entry.library.string());
  if (*model.members != 0) fmt::print("  {}\n", model.members);
  TableRows rows;
  for (const ranvier_parameter* parameter : std::span(model.parameters, model.parameter_count)) {
    rows.push_back({parameter->name, values_text(*parameter), default_text(*parameter),
                    fmt::format("{}{}{}", parameter->doc,
                                (parameter->flags & RANVIER_PER_NEURON) != 0 ? " (per neuron)" : "",
                                (parameter->flags & RANVIER_LIVE) != 0 ? " (live)" : "")});
  }
  print_table(rows, "    ");
  fmt::print("\n");
}

}  // namespace

int list_plugins(const Options& options) {
  const Plugins plugins(options.plugin_paths);
  std::vector<std::string> known;
  for (const Plugins::Entry& entry : plugins.models()) known.emplace_back(entry.model->name);
  for (const std::string& name : options.names) {
    if (std::ranges::count(known, name) == 0) {
      refuse("no plugin is called {}{}", quote(name), suggestion(name, known));
    }
  }
  for (const Plugins::Entry& entry : plugins.models()) {
    if (options.names.empty() || std::ranges::count(options.names, entry.model->name) != 0) {
      print_model(entry);
    }
  }
  for (const Plugins::Refusal& refusal : plugins.refusals()) {
    fmt::print("refused {}: {}\n", refusal.library.string(), refusal.cause);
  }
  return 0;
}

int list_devices(const Options& options) {
  TableRows rows{{"device", "profile", "description"}};
  const auto add = [&](const DeviceInfo& device) {
    rows.push_back({device.name, device.available ? device.profile : "-",
                    (device.available ? "" : "not available: ") + device.description});
  };
  if (options.names.empty()) std::ranges::for_each(ranvier::list_devices(options.device_options), add);
  for (const std::string& name : options.names) {
    try {
      add(Device(name, options.device_options).info());
    } catch (const DeviceError& error) {
      rows.push_back({name, "-", error.what()});
    }
  }
  print_table(rows);
  return 0;
}

}  // namespace ranvier::cli
