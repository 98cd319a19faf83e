// Shares one board server among the threads of many links, and the thread that runs the board on its own.
#pragma once

#include <atomic>
#include <mutex>
#include <vector>

#include "daemon/state_file.hpp"
#include "remote/frame_link.hpp"
#include "server/server.hpp"

namespace ranvier::board {

class Service {
 public:
  static constexpr std::chrono::seconds longest_silence{60};

  // Boots, and resumes from the state that the store holds. `store` is empty if there is none.
  Service(Platform& platform, const std::filesystem::path& store);

  // Returns when the host has been silent for too long. Throws LinkLost.
  void serve(remote::FrameLink& link);
  // Runs the board on its own until `must_stop` is set, and clears that flag.
  void keep_time(std::atomic<bool>& must_stop);
  // Saves the state, after which no host is served. Throws if it cannot, and the board then goes on.
  void shut_down();

 private:
  class HeapExchange final : public Exchange {
   public:
    std::span<std::byte> space(uint64_t bytes) override;

   private:
    std::vector<uint64_t> words_;
  };

  std::optional<wire::Header> answer(const wire::Frame& frame, HeapExchange& own,
                                     std::vector<std::byte>& payload);

  std::mutex mutex_;
  std::atomic<int> waiting_ = 0;  // links that want the mutex
  Server server_;
  std::optional<StateFile> state_file_;
  HeapExchange controllers_;  // outlives a link, so that the controller can reconnect and get its answer
};

}  // namespace ranvier::board
