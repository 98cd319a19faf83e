// A board is known by its interface, so that its maker is free to choose its vendor and product IDs.
#pragma once

#include <cstdint>
#include <string_view>

namespace ranvier::remote {

constexpr std::uint8_t usb_class = 0xff;
constexpr std::uint8_t usb_subclass = 0x52;
constexpr std::uint8_t usb_protocol = 0x56;
constexpr std::string_view usb_interface_name = "Ranvier board";

}  // namespace ranvier::remote
