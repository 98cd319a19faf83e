#include "devices/driver.hpp"

#include <ranvier/abi/last_overflow.h>
#include <spdlog/spdlog.h>

#include <algorithm>
#include <cstring>
#include <utility>

#include "devices/capabilities.hpp"
#include "devices/driver_search.hpp"
#include "loader/library.hpp"
#include "support/files.hpp"
#include "support/text.hpp"

namespace ranvier {
namespace {

namespace fs = std::filesystem;

// A build that lacks one of these drivers says so, instead of taking the name for a typing mistake.
constexpr std::array standard_schemes{"ref", "cpu", "cuda", "mpi", "usb", "tcp", "serial"};

// The machine has no device of the kind that was asked for, which `auto` need not mention.
class AbsentDevice : public DeviceError {
 public:
  using DeviceError::DeviceError;
};

// The functions of ranvier_driver, in order.
constexpr std::array slot_names{"list",   "open",  "close",          "load",         "run",
                                "read",   "seek",  "write_variable", "write_synmem", "status",
                                "attach", "flash", "set_period",     "control"};

DeviceError refused_driver(const fs::path& library, std::string_view cause) {
  return DeviceError(fmt::format("{} (in the driver {})", cause, library.string()));
}

fs::path library_of_scheme(const std::string& scheme, const DeviceOptions& options) {
  if (const std::optional<DriverLibrary> library = find_driver(options, scheme)) {
    if (!library->refusal.empty()) throw refused_driver(library->path, library->refusal);
    return library->path;
  }
  if (std::ranges::find(standard_schemes, scheme) != standard_schemes.end()) {
    throw AbsentDevice(
        fmt::format("this build has no {} driver in {}", scheme, (options.home / "drivers").string()));
  }
  if (scheme.find('/') != std::string::npos || scheme.ends_with(".so")) {
    refuse(
        "there is no such device; a device is named after its driver, as chip is after chip.so, and "
        "--driver-path or RANVIER_DRIVER_PATH says where the driver lies");
  }
  std::vector<std::string> schemes{"auto"};
  for (const DriverLibrary& library : find_drivers(options)) {
    if (library.refusal.empty()) schemes.push_back(library.scheme());
  }
  refuse("there is no such device{}", suggestion(scheme, schemes));
}

// A driver that only lists its devices can still be listed, so these are checked when a device is opened.
void require_slots(const ranvier_driver& table, const fs::path& library) {
  const std::pair<const char*, bool> required[] = {{"open", table.open != nullptr},
                                                   {"close", table.close != nullptr},
                                                   {"load", table.load != nullptr},
                                                   {"run", table.run != nullptr}};
  std::string missing;
  for (const auto& [slot, is_given] : required) {
    if (!is_given) missing += fmt::format("{}'{}'", missing.empty() ? "" : ", ", slot);
  }
  if (!missing.empty())
    throw refused_driver(library, fmt::format("its table lacks {}, which every driver needs", missing));
}

const char* text_or_empty(const char* text) { return text != nullptr ? text : ""; }

}  // namespace

Driver::Driver(const fs::path& library) { load_library(library); }

Driver::Driver(const std::vector<std::string>& names, const DeviceOptions& options)
    : options_(options), untried_(names.begin(), names.end()) {
  open_next();
}

Driver::~Driver() { close(); }

ranvier_listener Driver::make_listener() {
  return {
      sizeof(ranvier_listener),
      this,
      [](void* self, std::uint32_t level, const char* message) {
        if (level == RANVIER_LOG_FAILURE) {
          static_cast<Driver*>(self)->failure_ = text_or_empty(message);
        } else {
          spdlog::log(level == RANVIER_LOG_WARNING ? spdlog::level::warn : spdlog::level::debug, "{}",
                      text_or_empty(message));
        }
      },
      [](void* self, const char* device, const char* description, const char* profile) {
        static_cast<Driver*>(self)->found_.push_back({text_or_empty(device), text_or_empty(description),
                                                      text_or_empty(profile), *text_or_empty(profile) != 0});
      },
      [](void* self, const char* activity, double fraction) {
        if (const auto& progress = static_cast<Driver*>(self)->progress())
          progress(text_or_empty(activity), fraction);
      },
      [](void* self) -> std::uint32_t {
        const auto& asked = static_cast<Driver*>(self)->go_on;
        return !asked || asked() ? 1 : 0;
      }};
}

ranvier_board_status Driver::status() const {
  ranvier_board_status found{};
  call(&ranvier_driver::status, &found);
  return found;
}

ranvier_overflow Driver::last_overflow() const {
  ranvier_overflow found{};
  const auto* table = extension<ranvier_last_overflow_extension>(RANVIER_LAST_OVERFLOW);
  if (table != nullptr && table->get != nullptr) call(table->get, &found);
  return found;
}

ranvier_capabilities Driver::capabilities() const {
  ranvier_capabilities found{};
  const auto* table = extension<ranvier_capabilities_extension>(RANVIER_CAPABILITIES);
  if (table != nullptr && table->get != nullptr) call(table->get, &found);
  return found;
}

const void* Driver::find_extension(const char* name, std::size_t size) const {
  const void* table = table_.get_extension != nullptr ? table_.get_extension(device_, name) : nullptr;
  return table != nullptr && *static_cast<const std::uint32_t*>(table) >= size ? table : nullptr;
}

void Driver::require_capabilities(std::span<const std::byte> image) const {
  if (const std::optional<Shortfall> lack = find_shortfall(image, assumed_capabilities(capabilities())))
    refuse("{}: the device lacks {}; {}", info_.name, lack->need, lack->remedy);
}

// A device that does not say what it runs judges the image itself, and cannot tell the user what to change.
void Driver::offer(std::span<const std::byte> image, const std::function<void()>& hand_over) const {
  require_capabilities(image);
  try {
    hand_over();
  } catch (const InputError& error) {
    const std::optional<Shortfall> lack = find_shortfall(image, version_1_capabilities());
    if (!lack || capabilities().image_version != 0) throw;
    refuse("{}; a device that knows only version 1 of the image format lacks {}: {}", error.what(),
           lack->need, lack->remedy);
  }
}

// Runs no step, and sees whether the driver writes the member that came with version 2 of the image.
bool Driver::reports_overflows() const {
  ranvier_run no_steps{.size = sizeof no_steps, .overflow = {.step = UINT64_MAX}};
  call(&ranvier_driver::run, &no_steps);
  return no_steps.overflow.step != UINT64_MAX;
}

void Driver::load(std::span<const std::byte> image) const {
  offer(image, [&] {
    call(&ranvier_driver::load, image.data(), image.size());
    // A driver of the first release that ignores the header's version would skip the checks in silence.
    if (extension<ranvier_capabilities_extension>(RANVIER_CAPABILITIES) == nullptr &&
        find_shortfall(image, version_1_capabilities()) && !reports_overflows())
      refuse("{}: its driver does not report overflows", info_.name);
  });
}

void Driver::flash(std::span<const std::byte> image, std::uint64_t period_us) const {
  offer(image, [&] { call(&ranvier_driver::flash, image.data(), image.size(), period_us); });
}

void Driver::load_library(const fs::path& library) try {
  library_ =
      load_entry(library, driver_symbol, RANVIER_DRIVER_ABI, RANVIER_SIZE_THROUGH(ranvier_driver, list));
  const std::size_t size = static_cast<const ranvier_driver*>(library_.get())->size;
  table_ = {};
  std::memcpy(&table_, library_.get(), std::min(size - (size % sizeof(void*)), sizeof table_));
  if (table_.list == nullptr) refuse("its table lacks 'list', which every driver needs");
} catch (const InputError& error) {
  // The dynamic linker names a missing library without a path, and a damaged one with it.
  if (std::string_view(error.what()).find(" libcuda.so.1: ") != std::string_view::npos) {
    throw AbsentDevice("no NVIDIA driver is installed: libcuda.so.1 was not found");
  }
  throw refused_driver(library, error.what());
}

std::vector<DeviceInfo> Driver::list() {
  if (const std::int32_t status = table_.list(&listener_); status != RANVIER_OK) fail(status);
  return std::exchange(found_, {});
}

// Tells a machine without the hardware from one whose device is present but cannot be used.
bool Driver::lists_a_device() {
  found_.clear();
  return table_.list(&listener_) == RANVIER_OK && !found_.empty();
}

void Driver::open_named(const std::string& name) {
  const std::size_t colon = name.find(':');
  const fs::path library = library_of_scheme(name.substr(0, colon), options_);
  load_library(library);
  require_slots(table_, library);
  join();
  const std::string address = colon == std::string::npos ? "" : name.substr(colon + 1);
  const char* usual_key = std::getenv("RANVIER_KEY_FILE");
  const ranvier_settings settings{
      sizeof settings, options_.threads,
      options_.key_file.empty() && usual_key != nullptr ? usual_key : options_.key_file.c_str(),
      options_.timeout.count()};
  note_input(settings.key_file);  // the driver reads it, so no output may overwrite it
  found_.clear();
  const std::int32_t status = table_.open(address.c_str(), &settings, &listener_, &device_);
  if (status == RANVIER_OK && !found_.empty()) {
    info_ = found_.back();
    return;
  }
  const std::string cause =
      status == RANVIER_OK ? "the driver does not say which device it opened" : take_failure();
  close();
  if (status == RANVIER_BAD_INPUT) throw InputError(cause);
  if (!untried_.empty() && !lists_a_device()) throw AbsentDevice(cause);
  throw DeviceError(cause);
}

void Driver::open_next() {
  for (;;) {
    const std::string name = untried_.front();
    untried_.pop_front();
    const std::string place = "device " + quote(name);
    try {
      return at_place(place, [&] { open_named(name); });
    } catch (const DeviceError& error) {
      const std::string failure = fmt::format("{} is not available: {}", place, error.what());
      if (untried_.empty()) throw DeviceError(failure);
      const bool is_absent = dynamic_cast<const AbsentDevice*>(&error) != nullptr;
      spdlog::log(is_absent ? spdlog::level::debug : spdlog::level::warn, "{}; auto goes on to {}", failure,
                  untried_.front());
    }
  }
}

void Driver::close() {
  if (device_ != nullptr) table_.close(std::exchange(device_, nullptr));
}

void Driver::load_or_fall_back(const std::function<void()>& prepare) {
  for (;;) {
    try {
      return prepare();
    } catch (const DeviceError& error) {
      // A board is not left for an emulator, since the image was compiled for it and it may have changed.
      if (untried_.empty() || is_board()) throw;
      const std::string failed = info_.name;
      close();
      open_next();
      spdlog::warn("{}; auto chose the device {} instead of {}", error.what(), info_.name, failed);
    }
  }
}

void Driver::refuse_empty_slot(const void* slot) const {
  const std::size_t offset = static_cast<const char*>(slot) - reinterpret_cast<const char*>(&table_);
  if (offset >= offsetof(ranvier_driver, status) && !is_board()) {
    refuse("{} is an emulator, which keeps nothing between runs; name a board with --device",
           quote(info().name));
  }
  throw DeviceError(fmt::format("{}: its driver lacks '{}', which this needs", info().name,
                                slot_names.at((offset - offsetof(ranvier_driver, list)) / sizeof(void*))));
}

std::string Driver::take_failure() const {
  return failure_.empty() ? std::string(no_cause) : std::exchange(failure_, {});
}

void Driver::fail(std::int32_t status, const std::string& prefix) const {
  if (status == RANVIER_BAD_INPUT) throw InputError(prefix + take_failure());
  throw DeviceError(prefix + take_failure());
}

}  // namespace ranvier
