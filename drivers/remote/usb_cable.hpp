// What both ends of a USB cable share.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "core/wire.hpp"

namespace ranvier::remote {

// A board is known by its interface, so that its maker is free to choose its vendor and product IDs.
constexpr std::uint8_t usb_class = 0xff;
constexpr std::uint8_t usb_subclass = 0x52;
constexpr std::uint8_t usb_protocol = 0x56;
constexpr std::string_view usb_interface_name = "Ranvier board";

// A frame goes as one transfer, because a second would cost more than this copy.
inline wire::Bytes join(const wire::Frame& frame, std::vector<std::byte>& joined) {
  const wire::Bytes header = wire::bytes_of(frame.header);
  joined.assign(header.begin(), header.end());
  joined.insert(joined.end(), frame.payload.begin(), frame.payload.end());
  return joined;
}

}  // namespace ranvier::remote
