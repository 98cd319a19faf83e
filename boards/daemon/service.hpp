// Shares one board server among the threads of many links, and the thread that runs the board on its own.
#pragma once

#include <atomic>
#include <mutex>
#include <vector>

#include "remote/frame_link.hpp"
#include "server/server.hpp"

namespace ranvier::board {

class Service {
 public:
  explicit Service(Platform& platform);

  // Returns when the host has been silent for a minute. Throws LinkLost.
  void serve(std::unique_ptr<remote::Transport> transport);
  [[noreturn]] void keep_time();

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
  HeapExchange controllers_;  // outlives a link, so that the controller can come back on another
};

}  // namespace ranvier::board
