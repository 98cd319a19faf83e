#include "operators/factory.hpp"

#include <algorithm>
#include <mutex>

#include "loader/library.hpp"
#include "operators/host_processor.hpp"
#include "support/pages.hpp"

namespace ranvier::operators {
namespace {

void check_arguments(const Plan& plan, const Launch& launch, std::string_view wanted) {
  if (launch.signature.size() != wanted.size())
    refuse("it gives {} arguments, and the kernel takes {}", launch.signature.size(), wanted.size());
  for (std::size_t i = 0; i < wanted.size(); ++i) {
    const bool is_read = wanted[i] == RANVIER_READ_FLOATS || wanted[i] == RANVIER_READ_INTS;
    const bool is_written = wanted[i] == RANVIER_WRITE_FLOATS || wanted[i] == RANVIER_WRITE_INTS;
    if (launch.signature[i] != (is_read ? std::toupper(wanted[i]) : wanted[i]))
      refuse("argument {} after the team has another type than the kernel's parameter", i + 1);
    if (is_written && plan.buffers[launch.arguments[i].integer].is_read_only)
      refuse("argument {} after the team is an operand or a table, and the kernel's parameter is not const",
             i + 1);
  }
}

template <class Entry>
std::shared_ptr<const Entry> load_part(const std::filesystem::path& library, const char* symbol) {
  try {
    return std::static_pointer_cast<const Entry>(load_entry(library, symbol, factory_version, sizeof(Entry)));
  } catch (const InputError& error) {
    throw DeviceError(fmt::format("{}: {}", library.string(), error.what()));
  }
}

}  // namespace

Factory::Factory(const std::filesystem::path& home, const std::string& device)
    : shared_(load_part<SharedModules>(home / "factories/cpu.so", "ranvier_shared_modules")) {
  const std::size_t colon = device.find(':');
  const std::filesystem::path library = home / "factories" / (device.substr(0, colon) + ".so");
  if (std::error_code absent; colon == std::string::npos || !std::filesystem::exists(library, absent)) {
    processor_ = make_host_processor();
    return;
  }
  library_ = load_part<ProcessorEntry>(library, "ranvier_processor_entry");
  processor_.reset(library_->open(device.substr(colon + 1), *shared_));
}

Call Factory::find(const Plan& plan, const Launch& launch) const {
  std::vector<const ranvier_module*> modules = plan.modules;
  modules.insert(modules.end(), {shared_->primitives, shared_->algebra});
  Names known_modules;
  for (const ranvier_module* module : modules) {
    if (known_modules.emplace_back(module->name) != launch.module) continue;
    Names known;
    for (const ranvier_entry& entry : std::span(module->entries, module->entry_count)) {
      if (known.emplace_back(entry.name) != launch.entry) continue;
      at_place("the launch of " + quote(launch.entry),
               [&] { check_arguments(plan, launch, entry.signature); });
      processor_->load(*module);
      return {module, &entry, launch.geometry, launch.arguments};
    }
    refuse("the module {} has no kernel {}{}", quote(launch.module), quote(launch.entry),
           suggestion(launch.entry, known));
  }
  refuse("there is no module {}{}", quote(launch.module), suggestion(launch.module, known_modules));
}

Table Factory::table(const std::string& key, std::uint32_t count, const std::function<void(float*)>& make) {
  static std::mutex guard;
  static std::map<std::string, std::weak_ptr<const float>> tables;
  const std::lock_guard alone(guard);
  std::erase_if(tables, [](const auto& entry) { return entry.second.expired(); });
  if (auto existing = tables[key].lock()) return existing;
  // Vectors that straddle lines of the cache are read a sixth more slowly.
  constexpr std::size_t line_floats = 16;
  const auto room = std::make_shared<Words>(zeroed_vector<float>(count + line_floats));
  const std::size_t skipped = -reinterpret_cast<std::uintptr_t>(room->data()) / sizeof(float) % line_floats;
  float* first = &(*room)[skipped];
  make(first);
  Table made(room, first);
  tables[key] = made;
  return made;
}

}  // namespace ranvier::operators
