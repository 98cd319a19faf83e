// Accepts hosts on TCP, and hands those that may use the board to the service.
#pragma once

#include "daemon/allowed_users.hpp"
#include "daemon/service.hpp"
#include "remote/sockets.hpp"

namespace ranvier::board {

// With a key, this serves any host that has the key. Without a key, it serves the allowed local users.
[[noreturn]] void serve_tcp(remote::TcpListener& listener, const AllowedUsers& allowed, Service& service);

}  // namespace ranvier::board
