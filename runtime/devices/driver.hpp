// The host's end of the driver ABI: statuses become exceptions, and messages go to the log.
#pragma once

#include "support/ranks.h"

#include <ranvier/abi/capabilities.h>

#include <deque>
#include <ranvier/device.hpp>

namespace ranvier {

class RemoteRows;

class Driver {
 public:
  // Throws DeviceError if the library is refused.
  explicit Driver(const std::filesystem::path& library);
  // Opens the first of these devices that is available. Only `auto` gives more than one.
  Driver(const std::vector<std::string>& names, const DeviceOptions& options);
  Driver(const Driver&) = delete;
  Driver& operator=(const Driver&) = delete;
  ~Driver();

  // Ends the message of a failure for which the driver has logged nothing.
  static constexpr std::string_view no_cause = "the driver gives no cause";

  std::vector<DeviceInfo> list();
  [[nodiscard]] const DeviceInfo& info() const { return info_; }
  [[nodiscard]] bool is_board() const { return table_.status != nullptr; }

  [[nodiscard]] ranvier_board_status status() const;

  // All zeros if the device does not say what it can run.
  [[nodiscard]] ranvier_capabilities capabilities() const;
  // Refuses a verified image if the device says that it lacks the image's version or one of its opcodes.
  void require_capabilities(std::span<const std::byte> image) const;
  // These two take a verified image, and explain a refusal that comes from the device's age.
  void load(std::span<const std::byte> image) const;
  void flash(std::span<const std::byte> image, std::uint64_t period_us) const;

  // Calls `prepare`, which readies the device for an image. If that fails on an emulator that `auto` chose,
  // such as a GPU with too little memory, this warns, opens the next device and calls `prepare` again.
  void load_or_fall_back(const std::function<void()>& prepare);

  // Calls a function of the open device: call(&ranvier_driver::seek, steps_done)
  template <class Function, class... Arguments>
  void call(Function ranvier_driver::* function, Arguments... arguments) const {
    if (table_.*function == nullptr) refuse_empty_slot(static_cast<const void*>(&(table_.*function)));
    call(table_.*function, arguments...);
  }

  // The overflow at which a board has stopped. Its step is 0 if there is none.
  [[nodiscard]] ranvier_overflow last_overflow() const;

  // The table of an extension, or null. A table that is too short for its name counts as absent.
  template <class Table>
  [[nodiscard]] const Table* extension(const char* name) const {
    return static_cast<const Table*>(find_extension(name, sizeof(Table)));
  }
  // Calls a function of an extension's table on the open device.
  template <class... Parameters, class... Arguments>
  void call(std::int32_t (*function)(ranvier_device*, Parameters...), Arguments... arguments) const {
    if (const std::int32_t status = function(device_, arguments...); status != RANVIER_OK)
      fail(status, info().name + ": ");
  }

  // For a device that is many ranks. Joining any other does nothing, and `wire` returns a metadata image.
  [[nodiscard]] bool has_ranks() const { return extension<ranvier_ranks>(RANVIER_RANKS) != nullptr; }
  void join();
  std::span<const std::uint64_t> wire(const std::string& recipe);

  [[nodiscard]] const DeviceOptions& options() const { return options_; }
  [[nodiscard]] const decltype(DeviceOptions::progress)& progress() const { return options_.progress; }

  std::shared_ptr<const RemoteRows> remote_rows;  // of the metadata image that the device serves
  bool has_session = false;
  std::function<bool()> go_on;  // if set, a board's driver asks it during a long call. It must not throw

 private:
  ranvier_listener make_listener();
  void load_library(const std::filesystem::path& library);
  void open_next();
  void open_named(const std::string& name);
  void close();
  [[nodiscard]] bool lists_a_device();
  [[nodiscard]] const void* find_extension(const char* name, std::size_t size) const;
  void offer(std::span<const std::byte> image, const std::function<void()>& hand_over) const;
  [[nodiscard]] bool reports_overflows() const;
  [[noreturn]] void refuse_empty_slot(const void* slot) const;
  [[nodiscard]] std::string take_failure() const;
  [[noreturn]] void fail(std::int32_t status, const std::string& prefix = "") const;

  std::shared_ptr<void> library_;
  ranvier_driver table_{};  // a copy, in which the slots that the library's table is too short for are null
  ranvier_listener listener_ = make_listener();
  ranvier_device* device_ = nullptr;
  std::vector<DeviceInfo> found_;
  DeviceInfo info_;
  mutable std::string failure_;  // the driver's latest cause, until it is thrown
  DeviceOptions options_;
  std::deque<std::string> untried_;  // the devices that `auto` may still fall back to
};

}  // namespace ranvier
