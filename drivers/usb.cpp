#include <algorithm>

#include "remote/board_driver.hpp"
#include "remote/usb_bus.hpp"
#include "support/text.hpp"

namespace ranvier::remote {
namespace {

Endpoint endpoint_of(const UsbBoard& board) {
  return {"usb:" + board.serial, [board] {
            return board.trouble.empty() ? connect_usb(board.serial) : throw LinkLost(board.trouble);
          }};
}

}  // namespace

std::vector<Endpoint> find_boards() {
  std::vector<Endpoint> endpoints;
  for (const UsbBoard& board : find_usb_boards()) endpoints.push_back(endpoint_of(board));
  if (endpoints.empty()) throw DeviceError("no board is plugged in");
  return endpoints;
}

Endpoint locate_board(const std::string& address, const ranvier_settings& /*settings*/) {
  if (!address.empty()) return endpoint_of({address, ""});
  const std::vector<Endpoint> boards = find_boards();
  if (boards.size() == 1) return boards[0];
  std::vector<std::string> names(boards.size());
  std::ranges::transform(boards, names.begin(), &Endpoint::name);
  refuse("{} boards are plugged in{}", boards.size(), choices(names));
}

}  // namespace ranvier::remote
