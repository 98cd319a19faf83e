#include "daemon/gadget.hpp"

#include <fcntl.h>
#include <linux/usb/functionfs.h>
#include <poll.h>

#include <algorithm>
#include <cstring>
#include <tuple>

#include "remote/usb_cable.hpp"
#include "support/text.hpp"

namespace ranvier::board {
namespace {

using Blob = std::vector<std::byte>;

template <class... Records>
void append(Blob& blob, const Records&... records) {
  (std::ranges::copy(wire::bytes_of(records), std::back_inserter(blob)), ...);
}

// The second word of each blob is its length.
Blob with_length(Blob blob) {
  const auto length = static_cast<std::uint32_t>(blob.size());
  std::memcpy(&blob[4], &length, sizeof length);
  return blob;
}

Blob descriptors() {
  constexpr std::uint32_t speeds = FUNCTIONFS_HAS_FS_DESC | FUNCTIONFS_HAS_HS_DESC | FUNCTIONFS_HAS_SS_DESC;
  Blob blob;
  append(blob, std::array<std::uint32_t, 6>{FUNCTIONFS_DESCRIPTORS_MAGIC_V2, 0, speeds, 3, 3, 5});
  for (const std::uint16_t packet : {64, 512, 1024}) {
    append(blob, usb_interface_descriptor{USB_DT_INTERFACE_SIZE, USB_DT_INTERFACE, 0, 0, 2, remote::usb_class,
                                          remote::usb_subclass, remote::usb_protocol, 1});
    for (const std::uint8_t address : {1 | USB_DIR_OUT, 2 | USB_DIR_IN}) {
      append(blob, usb_endpoint_descriptor_no_audio{USB_DT_ENDPOINT_SIZE, USB_DT_ENDPOINT, address,
                                                    USB_ENDPOINT_XFER_BULK, packet, 0});
      if (packet == 1024) {
        append(blob, usb_ss_ep_comp_descriptor{USB_DT_SS_EP_COMP_SIZE, USB_DT_SS_ENDPOINT_COMP, 0, 0, 0});
      }
    }
  }
  return with_length(blob);
}

Blob strings() {
  constexpr std::uint16_t english = 0x0409;
  Blob blob;
  append(blob, usb_functionfs_strings_head{FUNCTIONFS_STRINGS_MAGIC, 0, 1, 1}, english);
  for (const char c : remote::usb_interface_name) append(blob, c);
  append(blob, '\0');
  return with_length(blob);
}

// A read ends at a short packet, so each side ends every transfer with one.
class GadgetLink final : public remote::Transport {
 public:
  GadgetLink(int from_host, int to_host) : from_host_(from_host), to_host_(to_host) {}

  void send(const wire::Frame& frame, remote::Clock::duration /*limit*/) override {
    const wire::Bytes bytes = remote::join(frame, joined_);
    for (wire::Bytes rest = bytes; !rest.empty();) {
      rest = rest.subspan(checked(write(to_host_, rest.data(), std::min(rest.size(), least_room))));
    }
    constexpr std::size_t smallest_packet = 64;
    if (bytes.size() % smallest_packet == 0) checked(write(to_host_, bytes.data(), 0));
  }

  std::size_t receive(std::span<std::byte> room, remote::Clock::duration /*limit*/) override {
    std::size_t count = 0;
    while (count == 0) count = checked(read(from_host_, room.data(), least_room));
    return count;
  }

 private:
  static std::size_t checked(ssize_t result) {
    if (result < 0) throw remote::LinkLost(std::strerror(errno));
    return result;
  }

  int from_host_;
  int to_host_;
  Blob joined_;
};

}  // namespace

Gadget::Gadget(const std::filesystem::path& mount) {
  const auto opened = [&](const char* name) {
    Descriptor file(open((mount / name).c_str(), O_RDWR | O_CLOEXEC));
    if (*file < 0) refuse("{}: {}; ranvier-gadget sets it up", (mount / name).string(), std::strerror(errno));
    return file;
  };
  control_ = opened("ep0");
  for (const Blob& blob : {descriptors(), strings()}) {
    if (write(*control_, blob.data(), blob.size()) < 0) {
      throw DeviceError(fmt::format("FunctionFS refuses the interface: {}", std::strerror(errno)));
    }
  }
  from_host_ = opened("ep1");
  to_host_ = opened("ep2");
}

// A read that waits holds a lock which some kernels need for an unplug, so this polls.
void Gadget::refuse_requests() const {
  for (pollfd wanted{*control_, POLLIN, 0};; poll(&wanted, 1, -1)) {
    usb_functionfs_event event{};
    if (wanted.revents == 0 || read(*control_, &event, sizeof event) < 0 || event.type != FUNCTIONFS_SETUP)
      continue;
    // A transfer against the request's direction is the stall, and always fails.
    const bool is_in = (event.u.setup.bRequestType & USB_DIR_IN) != 0;
    std::ignore = is_in ? read(*control_, &event, 0) : write(*control_, &event, 0);
  }
}

std::unique_ptr<remote::Transport> Gadget::link() const {
  return std::make_unique<GadgetLink>(*from_host_, *to_host_);
}

}  // namespace ranvier::board
