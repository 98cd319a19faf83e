#include "devices/driver.hpp"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <utility>

#include "loader/library.hpp"
#include "support/files.hpp"
#include "support/text.hpp"

namespace ranvier {
namespace {

namespace fs = std::filesystem;

// Naming one of these is no slip of the user's, even in a build that lacks its driver.
constexpr std::array standard_schemes{"ref", "cpu", "cuda", "mpi", "usb", "tcp", "serial"};

// The machine has no device of the kind that was asked for, which `auto` need not mention.
class AbsentDevice : public DeviceError {
 public:
  using DeviceError::DeviceError;
};

fs::path library_of_scheme(const std::string& scheme, const fs::path& folder) {
  std::vector<std::string> schemes{"auto"};
  for (const fs::path& library : libraries_in(folder)) {
    if (schemes.emplace_back(library.stem()) == scheme) return library;
  }
  if (std::ranges::find(standard_schemes, scheme) == standard_schemes.end()) {
    refuse("there is no such device{}", suggestion(scheme, schemes));
  }
  throw AbsentDevice(fmt::format("this build has no {} driver in {}", scheme, folder.string()));
}

}  // namespace

Driver::Driver(const fs::path& library) { load_library(library); }

Driver::Driver(const std::vector<std::string>& names, const DeviceOptions& options)
    : options_(options), untried_(names.begin(), names.end()) {
  open_next();
}

Driver::~Driver() { close(); }

ranvier_listener Driver::make_listener() {
  return {sizeof(ranvier_listener),
          this,
          [](void* self, std::uint32_t level, const char* message) {
            if (level == RANVIER_LOG_FAILURE) {
              static_cast<Driver*>(self)->failure_ = message;
            } else {
              spdlog::log(level == RANVIER_LOG_WARNING ? spdlog::level::warn : spdlog::level::debug, "{}",
                          message);
            }
          },
          [](void* self, const char* device, const char* description, const char* profile) {
            static_cast<Driver*>(self)->found_.push_back({device, description, profile, *profile != 0});
          },
          [](void* self, const char* activity, double fraction) {
            if (const auto& progress = static_cast<Driver*>(self)->progress()) progress(activity, fraction);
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

void Driver::load_library(const fs::path& library) try {
  table_ = std::static_pointer_cast<const ranvier_driver>(load_entry(
      library, "ranvier_driver_entry", RANVIER_DRIVER_ABI, offsetof(ranvier_driver, get_extension)));
} catch (const InputError& error) {
  // The dynamic linker names a missing library without a path, and a damaged one with it.
  if (std::string_view(error.what()).find(" libcuda.so.1: ") != std::string_view::npos) {
    throw AbsentDevice("no NVIDIA driver is installed: libcuda.so.1 was not found");
  }
  throw DeviceError(fmt::format("{} (in the driver {})", error.what(), library.string()));
}

std::vector<DeviceInfo> Driver::list() {
  if (const std::int32_t status = table_->list(&listener_); status != RANVIER_OK) fail(status);
  return std::exchange(found_, {});
}

// A driver lists a device that it cannot use, too.
bool Driver::lists_a_device() {
  found_.clear();
  return table_->list(&listener_) == RANVIER_OK && !found_.empty();
}

void Driver::open_named(const std::string& name) {
  const std::size_t colon = name.find(':');
  load_library(library_of_scheme(name.substr(0, colon), options_.home / "drivers"));
  join();
  const std::string address = colon == std::string::npos ? "" : name.substr(colon + 1);
  const char* usual_key = std::getenv("RANVIER_KEY_FILE");
  const ranvier_settings settings{
      sizeof settings, options_.threads,
      options_.key_file.empty() && usual_key != nullptr ? usual_key : options_.key_file.c_str(),
      options_.timeout.count()};
  note_input(settings.key_file);  // which the driver reads
  found_.clear();
  const std::int32_t status = table_->open(address.c_str(), &settings, &listener_, &device_);
  if (status == RANVIER_OK && !found_.empty()) {
    info_ = found_.back();
    return;
  }
  const std::string cause =
      status == RANVIER_OK ? "the driver does not say which device it opened" : failure_;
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
  if (device_ != nullptr) table_->close(std::exchange(device_, nullptr));
}

void Driver::load_or_fall_back(const std::function<void()>& load) {
  for (;;) {
    try {
      return load();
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

void Driver::refuse_emulator() const {
  refuse("{} is an emulator, which keeps nothing between runs; name a board with --device",
         quote(info().name));
}

void Driver::fail(std::int32_t status, const std::string& prefix) const {
  if (status == RANVIER_BAD_INPUT) throw InputError(prefix + failure_);
  throw DeviceError(prefix + failure_);
}

}  // namespace ranvier
