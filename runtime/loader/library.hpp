// Shared libraries that export one data symbol, which begins with an ABI version.
#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>

#include "support/text.hpp"

namespace ranvier {

constexpr const char* plugin_symbol = "ranvier_plugin_entry";
constexpr const char* driver_symbol = "ranvier_driver_entry";

// A library that loads, but is not of the kind that was looked for.
class MissingEntry : public InputError {
 public:
  using InputError::InputError;
};

// Returns the symbol's address, which keeps its library loaded. An InputError gives the cause, and leaves
// naming the library to the caller.
std::shared_ptr<void> load_entry(const std::filesystem::path& library, const char* symbol, std::uint32_t abi,
                                 std::uint32_t least_size);

// Loads the library to find out. False if it cannot be loaded.
bool exports_symbol(const std::filesystem::path& library, const char* symbol);

// Loads a library in a child process, and refuses it if its initialisers throw or crash. In this process an
// exception would leave the dynamic linker locked against every other thread.
void try_loading(const std::filesystem::path& library);

// The ABI forbids exceptions. If a plugin throws anyway, that plugin is refused and the others still work.
template <class Call>
auto call_plugin(Call call) {
  try {
    return call();
  } catch (const std::exception& error) {
    refuse("it threw an exception: {}", error.what());
  } catch (...) {
    refuse("it threw an exception");
  }
}

}  // namespace ranvier
