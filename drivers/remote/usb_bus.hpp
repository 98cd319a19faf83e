// Boards on USB, through libusb.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "remote/transport.hpp"

namespace ranvier::remote {

struct UsbBoard {
  std::string serial;
  std::string trouble;  // why it cannot be opened, and so has no serial number
};

std::vector<UsbBoard> find_usb_boards();
std::unique_ptr<Transport> connect_usb(const std::string& serial);

}  // namespace ranvier::remote
