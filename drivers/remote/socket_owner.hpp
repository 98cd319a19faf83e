// Asks the kernel (sock_diag) which user owns a local TCP connection.
#pragma once

#include <sys/types.h>

#include <optional>

namespace ranvier::remote {

// The user who owns the other end of a TCP connection within this machine, by the kernel's word. Nothing if
// no process holds that end any more.
std::optional<uid_t> peer_owner(int connection);

}  // namespace ranvier::remote
