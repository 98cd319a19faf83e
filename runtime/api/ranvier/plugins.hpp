// Loads plugin libraries, and finds their models by name.
#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <vector>

struct ranvier_model;

namespace ranvier {

// The folder of the runtime's library. Plugins lie in its plugins/, and drivers in its drivers/.
std::filesystem::path home_folder();

// The neuron, connection and operator models of a set of libraries, which stay loaded while any copy of this
// lives.
class Plugins {
 public:
  struct Entry {
    const ranvier_model* model;
    std::filesystem::path library;
  };
  struct Refusal {
    std::filesystem::path library;
    std::string cause;
  };

  // Loads from home/plugins, from `paths` and from RANVIER_PLUGIN_PATH. A path is a folder, a library, or in
  // the Python package a .py file.
  explicit Plugins(const std::vector<std::filesystem::path>& paths = {},
                   const std::filesystem::path& home = home_folder());

  // Neurons, connections and then operators, each in order of name.
  [[nodiscard]] const std::vector<Entry>& models() const { return models_; }
  // Takes a ranvier_model_kind, and throws InputError if there is none.
  [[nodiscard]] const ranvier_model& find(std::uint32_t kind, const std::string& name) const;
  [[nodiscard]] const std::vector<Refusal>& refusals() const { return refusals_; }

  // Adds models that this process has made, and keeps `owner` alive. If it refuses one, it adds none.
  void add(std::span<const ranvier_model* const> models, const std::filesystem::path& origin,
           std::shared_ptr<void> owner);

  // For the runtime's own use. The Python package sets this to a function that adds the models of a .py file.
  static void load_python_with(void (*loader)(Plugins&, const std::filesystem::path&));

 private:
  void load(const std::filesystem::path& library);

  std::vector<std::shared_ptr<void>> libraries_;
  std::vector<Entry> models_;
  std::vector<Refusal> refusals_;
};

}  // namespace ranvier
