#include "remote/board_driver.hpp"
#include "remote/sockets.hpp"

namespace ranvier::remote {

std::vector<Endpoint> find_boards() { return {}; }

Endpoint locate_board(const std::string& address, const ranvier_settings& settings) {
  const auto limit = std::chrono::duration_cast<Clock::duration>(
      std::chrono::duration<double>(settings.timeout_seconds / 2));
  return {"tcp:" + address, [where = TcpAddress(address), key = read_key(settings.key_file), limit] {
            return connect_tcp(where, key, limit);
          }};
}

}  // namespace ranvier::remote
