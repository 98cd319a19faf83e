#include "remote/usb_bus.hpp"

#include <fmt/format.h>
#include <libusb.h>

#include <algorithm>
#include <array>

#include "remote/usb_cable.hpp"

namespace ranvier::remote {
namespace {

template <class T>
using Owned = std::unique_ptr<T, void (*)(T*)>;

void check(int result) {
  if (result < 0) throw LinkLost(libusb_strerror(result));
}

// Without udev a context never sees a board that is plugged in again, so each search makes a new context.
Owned<libusb_context> new_context() {
  libusb_context* context = nullptr;
  if (const int result = libusb_init(&context); result < 0) {
    throw LinkLost(fmt::format("USB cannot be used here: {}", libusb_strerror(result)));
  }
  return {context, &libusb_exit};
}

struct Candidate {
  UsbBoard board;
  Owned<libusb_device_handle> handle{nullptr, &libusb_close};
  int interface = 0;
  unsigned char in = 0;  // a gadget's endpoints are renumbered, so these come from its descriptors
  unsigned char out = 0;
};

// Index 0 is no string.
std::string read_string(libusb_device_handle* handle, std::uint8_t index) {
  if (index == 0) return "";
  std::array<unsigned char, 128> text{};
  const int length = libusb_get_string_descriptor_ascii(handle, index, text.data(), text.size());
  check(length);
  return {text.begin(), text.begin() + length};
}

std::optional<Candidate> examine(libusb_device* device, const libusb_interface_descriptor& interface) {
  if (interface.bInterfaceClass != usb_class || interface.bInterfaceSubClass != usb_subclass ||
      interface.bInterfaceProtocol != usb_protocol) {
    return std::nullopt;
  }
  Candidate found{.board = {}, .interface = interface.bInterfaceNumber};
  for (const libusb_endpoint_descriptor& endpoint : std::span(interface.endpoint, interface.bNumEndpoints)) {
    if ((endpoint.bmAttributes & LIBUSB_TRANSFER_TYPE_MASK) != LIBUSB_TRANSFER_TYPE_BULK) continue;
    ((endpoint.bEndpointAddress & LIBUSB_ENDPOINT_IN) != 0 ? found.in : found.out) =
        endpoint.bEndpointAddress;
  }
  libusb_device_handle* handle = nullptr;
  const int opened = libusb_open(device, &handle);
  try {
    check(opened);
    found.handle.reset(handle);
    if (read_string(handle, interface.iInterface) != usb_interface_name) return std::nullopt;
    libusb_device_descriptor descriptor{};
    libusb_get_device_descriptor(device, &descriptor);
    found.board.serial = read_string(handle, descriptor.iSerialNumber);
    if (found.in == 0 || found.out == 0) throw LinkLost("it lacks a bulk endpoint each way");
  } catch (const LinkLost& lost) {
    found.handle.reset();
    found.board.trouble = fmt::format(
        "the board at bus {}, address {} cannot be opened: {}{}", libusb_get_bus_number(device),
        libusb_get_device_address(device), lost.what(),
        opened == LIBUSB_ERROR_ACCESS
            ? "; install 70-ranvier.rules and plug it in again; over SSH, also join the group plugdev"
            : "");
  }
  return found;
}

std::vector<Candidate> search(libusb_context* context) {
  libusb_device** list = nullptr;
  const ssize_t count = libusb_get_device_list(context, &list);
  check(static_cast<int>(count));
  const Owned<libusb_device*> devices(list, [](libusb_device** all) { libusb_free_device_list(all, 1); });
  std::vector<Candidate> candidates;
  for (libusb_device* device : std::span(list, count)) {
    libusb_config_descriptor* active = nullptr;
    if (libusb_get_active_config_descriptor(device, &active) < 0) continue;
    const Owned<libusb_config_descriptor> configuration(active, &libusb_free_config_descriptor);
    for (const libusb_interface& interface : std::span(active->interface, active->bNumInterfaces)) {
      if (auto found =
              interface.num_altsetting > 0 ? examine(device, interface.altsetting[0]) : std::nullopt) {
        candidates.push_back(std::move(*found));
      }
    }
  }
  return candidates;
}

// One asynchronous bulk transfer, which is used again and again.
class Transfer {
 public:
  Transfer(libusb_context* context, libusb_device_handle* handle, unsigned char endpoint)
      : context_(context) {
    if (!transfer_) throw std::bad_alloc();
    libusb_fill_bulk_transfer(
        transfer_.get(), handle, endpoint, nullptr, 0,
        [](libusb_transfer* done) { *static_cast<int*>(done->user_data) = 1; }, &is_done_, 0);
    if ((endpoint & LIBUSB_ENDPOINT_IN) == 0) transfer_->flags = LIBUSB_TRANSFER_ADD_ZERO_PACKET;
  }
  Transfer(const Transfer&) = delete;
  Transfer& operator=(const Transfer&) = delete;
  ~Transfer() { cancel(); }

  void submit(const std::byte* bytes, std::size_t count) {
    transfer_->buffer = reinterpret_cast<unsigned char*>(const_cast<std::byte*>(bytes));
    transfer_->length = static_cast<int>(count);
    check(libusb_submit_transfer(transfer_.get()));
    is_done_ = 0;
  }

  void cancel() {
    if (is_done_ == 0) libusb_cancel_transfer(transfer_.get());
    while (is_done_ == 0) libusb_handle_events_completed(context_, &is_done_);
  }

  // Handles one round of events, for this transfer and any other.
  void wait(Clock::duration limit) {
    const auto micros =
        std::max<long>(0, std::chrono::duration_cast<std::chrono::microseconds>(limit).count());
    timeval time{micros / 1'000'000, micros % 1'000'000};
    libusb_handle_events_timeout_completed(context_, &time, &is_done_);
  }

  [[nodiscard]] bool is_done() const { return is_done_ != 0; }

  [[nodiscard]] bool has_succeeded() const { return transfer_->status == LIBUSB_TRANSFER_COMPLETED; }

  [[nodiscard]] std::size_t transferred() const {
    if (transfer_->status == LIBUSB_TRANSFER_STALL) {
      // An endpoint's halt outlasts this handle, and would stop every later handle.
      check(libusb_clear_halt(transfer_->dev_handle, transfer_->endpoint));
      throw LinkLost("the board halted an endpoint");
    }
    if (!has_succeeded()) throw LinkLost("the board was unplugged, or stopped");
    return transfer_->actual_length;
  }

 private:
  libusb_context* context_;
  Owned<libusb_transfer> transfer_{libusb_alloc_transfer(0), &libusb_free_transfer};
  int is_done_ = 1;
};

// A read is always pending, so a board that is still sending to an earlier host cannot block this host.
class UsbTransport final : public Transport {
 public:
  UsbTransport(Owned<libusb_context> context, Candidate found)
      : context_(std::move(context)),
        found_(std::move(found)),
        in_(context_.get(), found_.handle.get(), found_.in),
        out_(context_.get(), found_.handle.get(), found_.out) {
    const int claimed = libusb_claim_interface(found_.handle.get(), found_.interface);
    if (claimed == LIBUSB_ERROR_BUSY) throw LinkLost("another program controls the board through this cable");
    check(claimed);
    in_.submit(buffer_.data(), buffer_.size());
  }

  void send(const wire::Frame& frame, Clock::duration limit) override {
    const wire::Bytes bytes = join(frame, joined_);
    out_.submit(bytes.data(), bytes.size());
    for (const Clock::time_point end = Clock::now() + limit; !out_.is_done() && Clock::now() < end;) {
      out_.wait(end - Clock::now());
      if (in_.is_done() && in_.has_succeeded()) take_arrival();
    }
    const bool timed_out = !out_.is_done();
    out_.cancel();
    if (timed_out || out_.transferred() != bytes.size()) throw LinkLost("the board takes no bytes");
  }

  std::size_t receive(std::span<std::byte> room, Clock::duration limit) override {
    for (const Clock::time_point end = Clock::now() + limit; arrived_.empty() && Clock::now() < end;) {
      in_.wait(end - Clock::now());
      if (in_.is_done()) take_arrival();
    }
    const std::size_t count = std::min(arrived_.size(), room.size());
    std::copy_n(arrived_.data(), count, room.data());
    arrived_.erase(arrived_.begin(), arrived_.begin() + static_cast<std::ptrdiff_t>(count));
    return count;
  }

 private:
  void take_arrival() {
    arrived_.insert(arrived_.end(), buffer_.data(), buffer_.data() + in_.transferred());
    in_.submit(buffer_.data(), buffer_.size());
  }

  Owned<libusb_context> context_;
  Candidate found_;
  std::vector<std::byte> buffer_ = std::vector<std::byte>(least_room);
  std::vector<std::byte> arrived_;
  std::vector<std::byte> joined_;
  Transfer in_;
  Transfer out_;
};

}  // namespace

std::vector<UsbBoard> find_usb_boards() {
  const Owned<libusb_context> context = new_context();
  std::vector<UsbBoard> boards;
  for (const Candidate& candidate : search(context.get())) boards.push_back(candidate.board);
  return boards;
}

std::unique_ptr<Transport> connect_usb(const std::string& serial) {
  Owned<libusb_context> context = new_context();
  std::string trouble = "the board is not plugged in";
  std::optional<Candidate> chosen;
  for (Candidate& candidate : search(context.get())) {
    if (!candidate.handle) trouble = candidate.board.trouble;
    if (candidate.handle && candidate.board.serial == serial) chosen = std::move(candidate);
  }
  if (!chosen) throw LinkLost(trouble);
  return std::make_unique<UsbTransport>(std::move(context), std::move(*chosen));
}

}  // namespace ranvier::remote
