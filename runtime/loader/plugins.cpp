// Loads plugins from their search path, and checks what they declare.
#include <ranvier/abi/plugin.h>
#include <ranvier/abi/sizes.h>
#include <spdlog/spdlog.h>

#include <algorithm>
#include <atomic>
#include <ranvier/plugins.hpp>
#include <set>

#include "loader/kinds.hpp"
#include "loader/library.hpp"
#include "loader/search_path.hpp"
#include "support/files.hpp"
#include "support/text.hpp"

namespace ranvier {
namespace {

namespace fs = std::filesystem;

std::atomic<void (*)(Plugins&, const fs::path&)> python_loader = nullptr;

std::pair<std::uint32_t, std::string_view> identity(const Plugins::Entry& entry) {
  return {entry.model->kind, entry.model->name};
}

void check_parameters(const ranvier_model& model) {
  std::set<std::string_view> names(kind_of(model).host_keys.begin(), kind_of(model).host_keys.end());
  for (const ranvier_parameter* parameter : std::span(model.parameters, model.parameter_count)) {
    if (parameter == nullptr || !RANVIER_HAS_MEMBER(parameter, ranvier_parameter, choices) ||
        parameter->name == nullptr || parameter->doc == nullptr || parameter->type < RANVIER_INTEGER ||
        parameter->type > RANVIER_TEXT) {
      refuse("a parameter of its model '{}' is malformed", model.name);
    }
    if (!names.insert(parameter->name).second) {
      refuse("its model '{}' declares the key '{}', which is already taken", model.name, parameter->name);
    }
    const bool has_number = (parameter->flags & RANVIER_HAS_DEFAULT) != 0 && parameter->type != RANVIER_TEXT;
    if (has_number && !(parameter->fallback >= parameter->min && parameter->fallback <= parameter->max)) {
      refuse("the default of '{}' in its model '{}' is {}, outside {}..{}", parameter->name, model.name,
             parameter->fallback, parameter->min, parameter->max);
    }
  }
}

void check_model(const ranvier_model* model) {
  if (model == nullptr || !RANVIER_HAS_MEMBER(model, ranvier_model, release) || model->name == nullptr)
    refuse("one of its models is null, has no name, or gives too small a size");
  const std::pair<const char*, bool> needed[] = {
      {"doc", model->doc != nullptr},
      {"members", model->members != nullptr},
      {"parameters", model->parameters != nullptr || model->parameter_count == 0},
      {"build", model->build != nullptr},
      {"rows", model->rows != nullptr || model->kind != RANVIER_CONNECTION},
      {"release", model->release != nullptr}};
  for (const auto& [member, is_given] : needed) {
    if (!is_given) refuse("its model '{}' has null for '{}'", model->name, member);
  }
  if (model->kind < RANVIER_NEURON || model->kind > RANVIER_OPERATOR) {
    refuse("its model '{}' is of kind {}, which this release does not know", model->name, model->kind);
  }
  check_parameters(*model);
}

}  // namespace

Plugins::Plugins(const std::vector<fs::path>& paths, const fs::path& home) {
  std::vector<fs::path> places{home / "plugins"};
  std::error_code absent;
  for (const fs::path& path : paths) {
    if (!fs::exists(path, absent)) refuse("{}: this plugin path does not exist", path.string());
    places.push_back(path);
  }
  for (const fs::path& path : paths_in_variable(plugin_path_variable)) {
    if (fs::exists(path, absent)) {
      places.push_back(path);
    } else {
      refusals_.push_back({path, fmt::format("{} names it, but it does not exist", plugin_path_variable)});
    }
  }

  std::set<fs::path> seen;
  for (const fs::path& place : places) {
    for (const fs::path& library : libraries_at(place)) {
      if (!seen.insert(fs::weakly_canonical(library, absent)).second) continue;
      try {
        if (place != places.front() && !is_python_file(library)) try_loading(library);
        load(library);
      } catch (const MissingEntry& error) {
        const bool is_driver = exports_symbol(library, driver_symbol);  // which may lie beside plugins
        refusals_.push_back(
            {library, fmt::format("{}{}", error.what(),
                                  is_driver ? "; it is a driver, which --device can name" : "")});
      } catch (const InputError& error) {
        refusals_.push_back({library, error.what()});
      }
    }
  }
}

const ranvier_model& Plugins::find(std::uint32_t kind, const std::string& name) const {
  std::vector<std::string> known;
  for (const Entry& entry : models_) {
    if (entry.model->kind == kind && known.emplace_back(entry.model->name) == name) return *entry.model;
  }
  std::string refused;
  for (const Refusal& refusal : refusals_) {
    refused += fmt::format(" ({} was refused: {})", refusal.library.string(), refusal.cause);
  }
  refuse("no {} plugin is called {}{}{}", kinds.at(kind - RANVIER_NEURON).noun, quote(name),
         suggestion(name, known), refused);
}

void Plugins::load_python_with(void (*loader)(Plugins&, const fs::path&)) { python_loader = loader; }

void Plugins::load(const fs::path& library) {
  if (is_python_file(library)) {
    if (python_loader == nullptr)
      refuse("it is Python, which only the command and the Python package can load");
    note_input(library);
    return python_loader.load()(*this, library);
  }
  const auto entry =
      load_entry(library, plugin_symbol, RANVIER_PLUGIN_ABI, RANVIER_SIZE_THROUGH(ranvier_plugin, models));
  const auto list = static_cast<const ranvier_plugin*>(entry.get())->models;
  std::uint32_t count = 0;
  const char* error = nullptr;
  const ranvier_model* const* models =
      list != nullptr ? call_plugin([&] { return list(&count, &error); }) : nullptr;
  if (models == nullptr) refuse("it offers no models: {}", error != nullptr ? error : "it gives no cause");
  add({models, count}, library, entry);
}

void Plugins::add(std::span<const ranvier_model* const> models, const fs::path& origin,
                  std::shared_ptr<void> owner) {
  std::vector<Entry> all = models_;
  for (const ranvier_model* model : models) {
    check_model(model);
    const Entry added{model, origin};
    if (const auto twin = std::ranges::find(all, identity(added), identity); twin != all.end()) {
      refuse("its model '{}' is already defined by {}", model->name, twin->library.string());
    }
    all.push_back(added);
  }
  spdlog::debug("loaded {} models from {}", models.size(), origin.string());
  std::ranges::sort(all, {}, identity);
  models_ = std::move(all);
  libraries_.push_back(std::move(owner));
}

}  // namespace ranvier
