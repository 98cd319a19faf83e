// The host's end of the driver ABI: statuses become exceptions, and messages go to the log.
#pragma once

#include "support/ranks.h"

#include <deque>
#include <ranvier/device.hpp>

namespace ranvier {

class Driver {
 public:
  // Throws DeviceError if the library is refused.
  explicit Driver(const std::filesystem::path& library);
  // Opens the first of these devices that is available. Only `auto` gives more than one.
  Driver(const std::vector<std::string>& names, const DeviceOptions& options);
  Driver(const Driver&) = delete;
  Driver& operator=(const Driver&) = delete;
  ~Driver();

  std::vector<DeviceInfo> list();
  [[nodiscard]] const DeviceInfo& info() const { return info_; }
  [[nodiscard]] bool is_board() const { return table_->status != nullptr; }

  [[nodiscard]] ranvier_board_status status() const;

  // Calls `load`, which readies the device for an image. If that fails on an emulator, such as a GPU with too
  // little memory, this driver says so, becomes the next of its devices, and calls `load` again.
  void load_or_fall_back(const std::function<void()>& load);

  // Calls a function of the open device: call(&ranvier_driver::load, bytes, size)
  template <class Function, class... Arguments>
  void call(Function ranvier_driver::* function, Arguments... arguments) const {
    if (table_.get()->*function == nullptr) refuse_emulator();
    if (const std::int32_t status = (table_.get()->*function)(device_, arguments...); status != RANVIER_OK) {
      fail(status, info().name + ": ");
    }
  }

  // None unless this is a board that has stopped at one.
  [[nodiscard]] ranvier_overflow last_overflow() const {
    ranvier_overflow found{};
    if (table_->size > offsetof(ranvier_driver, last_overflow) && table_->last_overflow != nullptr)
      call(&ranvier_driver::last_overflow, &found);
    return found;
  }

  // The table of an extension, or null.
  template <class Table>
  [[nodiscard]] const Table* extension(const char* name) const {
    if (table_->size <= offsetof(ranvier_driver, get_extension) || table_->get_extension == nullptr)
      return nullptr;
    return static_cast<const Table*>(table_->get_extension(device_, name));
  }
  // Calls a function of such a table on the open device.
  template <class... Parameters, class... Arguments>
  void call(std::int32_t (*function)(ranvier_device*, Parameters...), Arguments... arguments) const {
    if (const std::int32_t status = function(device_, arguments...); status != RANVIER_OK)
      fail(status, info().name + ": ");
  }

  // For a device that is many ranks. Joining any other does nothing, and `wire` returns the outline's bytes.
  [[nodiscard]] bool has_ranks() const { return extension<ranvier_ranks>(RANVIER_RANKS) != nullptr; }
  void join();
  std::span<const std::uint64_t> wire(const std::string& recipe);
  template <class Function, class... Arguments>
  void call(Function ranvier_ranks::* function, Arguments... arguments) const {
    call(extension<ranvier_ranks>(RANVIER_RANKS)->*function, arguments...);
  }

  [[nodiscard]] const decltype(DeviceOptions::progress)& progress() const { return options_.progress; }

  std::shared_ptr<const Lender> lender;  // of the outline that the ranks hold
  bool has_session = false;
  std::function<bool()> go_on;  // if set, a board's driver asks it during a long call. It must not throw

 private:
  ranvier_listener make_listener();
  void load_library(const std::filesystem::path& library);
  void open_next();
  void open_named(const std::string& name);
  void close();
  [[nodiscard]] bool lists_a_device();
  [[noreturn]] void refuse_emulator() const;
  [[noreturn]] void fail(std::int32_t status, const std::string& prefix = "") const;

  std::shared_ptr<const ranvier_driver> table_;
  ranvier_listener listener_ = make_listener();
  ranvier_device* device_ = nullptr;
  std::vector<DeviceInfo> found_;
  DeviceInfo info_;
  std::string failure_;
  DeviceOptions options_;
  std::deque<std::string> untried_;
};

}  // namespace ranvier
