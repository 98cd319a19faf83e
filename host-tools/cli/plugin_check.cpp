// `ranvier plugin check`: validates a library's models, and compares every device with ref.
#include <ranvier/abi/plugin.h>
#include <spdlog/spdlog.h>

#include <algorithm>

#include "authoring/checks.hpp"
#include "authoring/trial.hpp"
#include "bench/check.hpp"
#include "cli/commands.hpp"
#include "loader/kinds.hpp"
#include "support/text.hpp"

namespace ranvier::cli {
namespace {

namespace fs = std::filesystem;

void report(const char* outcome, std::string_view check, const std::string& detail) {
  if (!detail.empty()) fmt::print("  {:<7} {}: {}\n", outcome, check, detail);
  std::fflush(stdout);
}

std::vector<const ranvier_model*> models_of(const Plugins& plugins, const fs::path& library) {
  for (const Plugins::Refusal& refusal : plugins.refusals()) {
    std::error_code absent;
    if (fs::equivalent(refusal.library, library, absent)) refuse("{}: {}", library.string(), refusal.cause);
  }
  std::vector<const ranvier_model*> models;
  for (const Plugins::Entry& entry : plugins.models()) {
    if (fs::equivalent(entry.library, library)) models.push_back(entry.model);
  }
  if (models.empty()) refuse("{}: it is not a library with models", library.string());
  return models;
}

void check_declarations(const ranvier_model& model) {
  if (*model.doc == 0) spdlog::warn("the model {} has no description", quote(model.name));
  for (const ranvier_parameter* parameter : std::span(model.parameters, model.parameter_count)) {
    if (*parameter->doc == 0)
      spdlog::warn("the key {} of {} has no description", quote(parameter->name), quote(model.name));
  }
  report("ok", "declarations", fmt::format("{}, with {} keys", model.name, model.parameter_count));
}

bool uses(const Network& network, const ranvier_model& model) {
  const Kind& kind = kind_of(model);
  return std::ranges::any_of(network.*kind.section, [&](const auto& object) {
    const auto key = object.second.settings.find(kind.host_keys[0]);
    return key != object.second.settings.end() && key->second.value == Setting(model.name).value;
  });
}

// A check overwrites the image that a board holds, so a loaded board is checked only if --device names it.
std::vector<std::string> devices_to_check(const Options& options) {
  if (!options.devices.empty()) return options.devices;
  const auto holds_an_image = [](const Device& device) {
    return device.is_board() && device.status().loaded;
  };
  std::vector<std::string> names;
  for (const DeviceInfo& info : ranvier::list_devices(options.device_options)) {
    if (info.name == "mpi") continue;  // it runs the other emulators, and needs mpirun
    if (info.available && holds_an_image(Device(info.name, options.device_options))) {
      report("skipped", info.name, "it holds an image; name it with --device");
    } else if (info.available) {
      names.push_back(info.name);
    } else if (info.name != "tcp" && info.name != "serial") {
      report("skipped", info.name, info.description);
    }
  }
  return names;
}

void check_device(const authoring::Subject& subject, const std::string& name, std::uint64_t steps) {
  DeviceOptions settings = subject.settings;
  std::vector<Image> images;
  if (const Device device(name, settings); device.is_board()) {
    images = {ranvier::compile(subject.network, subject.plugins, device.profile())};
  } else {
    images = {subject.image, subject.split(1), subject.split(13)};
  }
  benchmark::Check check;
  for (const Image& image : images) {
    settings.threads = &image == &images.back() ? 2 : 1;
    Progress progress;
    check =
        benchmark::compare({Device(name, settings), image}, {Device("ref", subject.settings), subject.image},
                           &authoring::random_inputs, steps, progress);
    if (check.difference.empty()) continue;
    throw DeviceError(fmt::format("{}: {} with the profile {} differs from ref in {}",
                                  subject.network.file.string(), name, quote(image.board().name),
                                  check.difference));
  }
  report("ok", name,
         fmt::format("the same {} spikes and {} variables as ref in {} steps{}", check.spikes,
                     check.variables, steps, images.size() == 1 ? "" : ", whole and split in two ways"));
}

}  // namespace

int check_plugin(const Options& options) {
  DeviceOptions settings = options.device_options;
  settings.plugin_paths.push_back(options.library);
  const Plugins plugins(settings.plugin_paths);
  const std::vector<const ranvier_model*> models = models_of(plugins, options.library);
  std::vector<Network> networks;
  for (const std::string& file : options.names) {
    const Network& network = networks.emplace_back(Network::load(file));
    if (std::ranges::none_of(models, [&](const ranvier_model* model) { return uses(network, *model); }))
      refuse("{}: it uses no model of {}", file, options.library.string());
  }

  fmt::print("{}\n", options.library.string());
  report("ok", "ABI", fmt::format("version {}", RANVIER_PLUGIN_ABI));
  std::set<std::string> connection_types;
  for (const ranvier_model* model : models) {
    check_declarations(*model);
    if (model->kind == RANVIER_CONNECTION) connection_types.insert(model->name);
    if (std::ranges::none_of(networks, [&](const Network& network) { return uses(network, *model); }))
      networks.push_back(authoring::trial_network(*model, plugins));
  }
  const std::vector<std::string> devices = devices_to_check(options);
  const auto steps = static_cast<std::uint32_t>(options.steps != 0 ? options.steps : 200);
  for (const Network& network : networks) {
    fmt::print("{}\n", network.file.string());
    const authoring::Subject subject{network, plugins, connection_types, settings,
                                     ranvier::compile(network, plugins, BoardProfile::load("emulator"))};
    const HeldLog repeated_warnings;
    report("ok", "repeatable", authoring::check_wiring(subject));
    report("ok", "read-back", authoring::check_read_back(subject));
    report("ok", "stores", authoring::check_stores(subject, steps));
    report("ok", "operators", authoring::check_operators(subject, "ref", steps));
    for (const std::string& device : devices) {
      if (device.starts_with("cuda"))
        report("ok", "operators on " + device, authoring::check_operators(subject, device, steps));
      check_device(subject, device, steps);
    }
  }
  return 0;
}

}  // namespace ranvier::cli
