#include "devices/driver.hpp"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <utility>

#include "loader/library.hpp"
#include "support/text.hpp"

namespace ranvier {
namespace {

namespace fs = std::filesystem;

// Naming one of these is no slip of the user's, even in a build that lacks its driver.
constexpr std::array standard_schemes{"ref", "cpu", "cuda", "mpi", "usb", "tcp", "serial"};

std::unique_ptr<Driver> open_named(const std::string& name, const DeviceOptions& options) {
  const fs::path folder = options.home / "drivers";
  const std::size_t colon = name.find(':');
  const std::string scheme = name.substr(0, colon);
  std::vector<std::string> schemes{"auto"};
  for (const fs::path& library : libraries_in(folder)) {
    if (schemes.emplace_back(library.stem()) != scheme) continue;
    auto driver = std::make_unique<Driver>(library);
    driver->open(colon == std::string::npos ? "" : name.substr(colon + 1), options);
    return driver;
  }
  if (std::ranges::find(standard_schemes, scheme) == standard_schemes.end()) {
    refuse("there is no such device{}", suggestion(scheme, schemes));
  }
  throw DeviceError(fmt::format("this build has no {} driver in {}", scheme, folder.string()));
}

}  // namespace

Driver::Driver(const std::filesystem::path& library)
    : listener_{sizeof listener_, this,
                [](void* self, std::uint32_t level, const char* message) {
                  if (level == RANVIER_LOG_FAILURE) {
                    static_cast<Driver*>(self)->failure_ = message;
                  } else {
                    spdlog::log(level == RANVIER_LOG_WARNING ? spdlog::level::warn : spdlog::level::debug,
                                "{}", message);
                  }
                },
                [](void* self, const char* device, const char* description, const char* profile) {
                  static_cast<Driver*>(self)->found_.push_back({device, description, profile, *profile != 0});
                },
                [](void* self, const char* activity, double fraction) {
                  if (const auto& progress = static_cast<Driver*>(self)->progress_) {
                    progress(activity, fraction);
                  }
                }} {
  try {
    table_ = std::static_pointer_cast<const ranvier_driver>(
        load_entry(library, "ranvier_driver_entry", RANVIER_DRIVER_ABI, sizeof(ranvier_driver)));
  } catch (const InputError& error) {
    throw DeviceError(fmt::format("{}: {}", library.string(), error.what()));
  }
}

Driver::~Driver() {
  if (device_ != nullptr) table_->close(device_);
}

std::vector<DeviceInfo> Driver::list() {
  if (const std::int32_t status = table_->list(&listener_); status != RANVIER_OK) fail(status);
  return std::exchange(found_, {});
}

void Driver::open(const std::string& address, const DeviceOptions& options) {
  join();
  progress_ = options.progress;
  const char* usual_key = std::getenv("RANVIER_KEY_FILE");
  const ranvier_settings settings{
      sizeof settings, options.threads,
      options.key_file.empty() && usual_key != nullptr ? usual_key : options.key_file.c_str(),
      options.timeout.count()};
  if (const std::int32_t status = table_->open(address.c_str(), &settings, &listener_, &device_);
      status != RANVIER_OK) {
    fail(status);
  }
  if (found_.empty()) throw DeviceError("the driver does not say which device it opened");
}

void Driver::refuse_emulator() const {
  refuse("{} is an emulator, which keeps nothing between runs; name a board with --device",
         quote(info().name));
}

void Driver::fail(std::int32_t status, const std::string& prefix) const {
  if (status == RANVIER_BAD_INPUT) throw InputError(prefix + failure_);
  throw DeviceError(prefix + failure_);
}

std::unique_ptr<Driver> open_first(const std::vector<std::string>& names, const DeviceOptions& options) {
  std::string failure;
  for (const std::string& name : names) {
    const std::string place = "device " + quote(name);
    try {
      return at_place(place, [&] { return open_named(name, options); });
    } catch (const DeviceError& error) {
      failure = fmt::format("{} is not available: {}", place, error.what());
      spdlog::debug("{}", failure);
    }
  }
  throw DeviceError(failure);
}

}  // namespace ranvier
