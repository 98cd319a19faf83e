// The public Device, over a Driver.
#include <algorithm>
#include <bit>
#include <ranvier/device.hpp>

#include "core/image_view.hpp"
#include "devices/driver.hpp"
#include "devices/driver_search.hpp"
#include "devices/remote_rows.hpp"
#include "devices/running_board.hpp"
#include "image/profile.hpp"
#include "loader/search_path.hpp"
#include "support/text.hpp"

namespace ranvier {
namespace {

namespace fs = std::filesystem;

BoardStatus::Held held(std::uint64_t map_hash, std::uint64_t bytes, std::uint64_t period_us) {
  return {map_hash, bytes, period_us == RANVIER_NO_PERIOD ? std::nullopt : std::optional(Period(period_us))};
}

}  // namespace

std::vector<DeviceInfo> list_devices(const DeviceOptions& options) {
  std::vector<DeviceInfo> devices;
  for (const DriverLibrary& library : find_drivers(options)) {
    try {
      if (!library.refusal.empty()) refuse("{} (in the driver {})", library.refusal, library.path.string());
      std::ranges::move(Driver(library.path).list(), std::back_inserter(devices));
    } catch (const Error& error) {
      devices.push_back({library.scheme(), error.what(), "", false});
    }
  }
  for (const fs::path& path : paths_in_variable(driver_path_variable)) {
    if (std::error_code absent; !fs::exists(path, absent))
      devices.push_back(
          {path, fmt::format("{} names it, but it does not exist", driver_path_variable), "", false});
  }
  return devices;
}

std::vector<DeviceInfo> list_devices(const fs::path& home) {
  return list_devices(DeviceOptions{.home = home});
}

Device::Device(const std::string& name, const DeviceOptions& options)
    : driver_(std::make_shared<Driver>(
          name == "auto" ? std::vector<std::string>{"usb", "cuda", "cpu"} : std::vector{name}, options)),
      home_(options.home),
      plugin_paths_(options.plugin_paths) {}

Device::Device(Device&&) noexcept = default;
Device& Device::operator=(Device&&) noexcept = default;
Device::~Device() = default;

const DeviceInfo& Device::info() const { return driver_->info(); }

Device Device::open_again() const { return Device(info().name, driver_->options()); }

bool Device::is_board() const { return driver_->is_board(); }

BoardProfile Device::profile() const {
  if (!is_board()) return BoardProfile::load(info().profile);
  const ranvier_board_status own = driver_->status();
  BoardProfile profile =
      to_profile(
          own.profile,
          {{}, own.chips, own.cores_per_chip, std::bit_cast<core::Budget>(own.core_limits), own.memory_bytes})
          .completed();
  // A slot that is smaller than the memory must not limit a run, which needs no slot.
  profile.slot_bytes = own.memory_bytes != 0 && own.slot_bytes >= own.memory_bytes ? own.slot_bytes : 0;
  return profile;
}

// The board checks for itself, but only after the upload has taken a small board's memory.
void Device::check_profile(const Image& image) const {
  if (image.is_metadata() && &image.rows() != driver_->remote_rows.get())
    refuse("{}: the image is a metadata image, which serves only the device that has just compiled it",
           info().name);
  if (!is_board()) return;
  const BoardProfile own = profile();
  if (image.board() == own) return driver_->require_capabilities(image.bytes());
  refuse(
      "{}: the image was compiled for the profile {}, and this board has {} {}; compile its network for this "
      "board",
      info().name, quote(image.board().name),
      image.board().name == own.name ? "other limits under the name" : "the profile", quote(own.name));
}

BoardStatus Device::status() const {
  const ranvier_board_status raw = driver_->status();
  BoardStatus status{.steps_done = raw.steps_done,
                     .missed_deadlines = raw.missed_deadlines,
                     .is_controlled = raw.lease_left_ms != 0,
                     .store_is_volatile = raw.store_is_volatile != 0};
  if (raw.image_bytes != 0) status.loaded = held(raw.map_hash, raw.image_bytes, raw.period_us);
  if (const std::uint64_t step = driver_->last_overflow().step; step != 0 && status.loaded) {
    status.overflow_step = step;
    status.loaded->period.reset();
  }
  for (const int i : {0, 1}) {
    const ranvier_slot& slot = raw.slots[i];
    if (slot.sequence != 0) status.slots[i] = held(slot.map_hash, slot.bytes, slot.period_us);
    if (slot.sequence > raw.slots[1 - i].sequence) status.newest_slot = i;
    if (raw.booted_slot == i) status.loaded_slot = i;
  }
  return status;
}

void Device::flash(const Image& image, std::optional<Period> period, const FlashOptions& options) {
  check_profile(image);
  // What `go_on` throws, such as Python's KeyboardInterrupt, must not cross the driver.
  std::exception_ptr failure;
  driver_->go_on = [&] {
    try {
      return !options.go_on || options.go_on();
    } catch (...) {
      failure = std::current_exception();
      return false;
    }
  };
  try {
    if (!options.discard) running_board::require_nothing_discarded(*driver_, image);
    driver_->flash(image.bytes(), period ? period->count() : RANVIER_NO_PERIOD);
  } catch (...) {
    if (!failure) failure = std::current_exception();
  }
  driver_->go_on = nullptr;
  if (failure) std::rethrow_exception(failure);
}

void Device::require_stopped() const { running_board::require_stopped(*driver_); }

void Device::start(Period period) { driver_->call(&ranvier_driver::set_period, period.count()); }

void Device::stop() { driver_->call(&ranvier_driver::set_period, RANVIER_NO_PERIOD); }

}  // namespace ranvier
