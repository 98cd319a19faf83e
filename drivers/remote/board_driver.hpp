// Gives a transport the driver ABI. A board's driver defines the two functions below.
#pragma once

#include "remote/channel.hpp"

namespace ranvier::remote {

struct Endpoint {
  std::string name;  // as --device takes it
  Connect connect;
};

// The boards that can be found without being named.
std::vector<Endpoint> find_boards();
Endpoint locate_board(const std::string& address, const ranvier_settings& settings);

}  // namespace ranvier::remote
