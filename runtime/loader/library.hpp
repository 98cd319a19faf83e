// Shared libraries that export one data symbol, which begins with an ABI version.
#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <vector>

#include "support/text.hpp"

namespace ranvier {

// The symbol, which keeps its library loaded. Throws InputError with the cause alone.
std::shared_ptr<void> load_entry(const std::filesystem::path& library, const char* symbol, std::uint32_t abi,
                                 std::uint32_t least_size);

// Loads it in a child process, and refuses it if that throws or crashes. Here an exception would leave the
// system's loader locked against every other thread.
void try_loading(const std::filesystem::path& library);

// The ABI lets no exception cross it. One that does is that library's fault, and harms no other.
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

// In order of name. A missing folder has none.
std::vector<std::filesystem::path> libraries_in(const std::filesystem::path& folder);

}  // namespace ranvier
