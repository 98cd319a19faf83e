#include "loader/driver.hpp"

#include <spdlog/spdlog.h>

#include <ranvier/error.hpp>

#include "loader/library.hpp"

namespace ranvier {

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
                  static_cast<Driver*>(self)->found_.push_back({device, description, profile});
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
  check(table_->list(&listener_));
  return std::exchange(found_, {});
}

void Driver::open(const std::string& address, unsigned threads) {
  check(table_->open(address.c_str(), threads, &listener_, &device_));
  if (found_.empty()) throw DeviceError("the driver does not say which device it opened");
}

void Driver::check(std::int32_t status, const std::string& prefix) const {
  if (status == RANVIER_BAD_INPUT) throw InputError(prefix + failure_);
  if (status != RANVIER_OK) throw DeviceError(prefix + failure_);
}

}  // namespace ranvier
