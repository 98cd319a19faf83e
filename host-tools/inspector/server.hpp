// The inspector's web site. It serves the page by itself, and holds what needs the session for the thread
// that has it.
#pragma once

#include <condition_variable>
#include <mutex>

#include "inspector/http.hpp"
#include "inspector/messages.hpp"

namespace ranvier::inspector {

using Clock = std::chrono::steady_clock;

struct Viewer {
  std::shared_ptr<Peer> peer;
  View view;
  std::uint64_t generation = 0;  // of the image that the view was checked against
  std::uint64_t revision = 0;    // of its last frame
};

struct Order {
  std::shared_ptr<Peer> peer;
  Command command;
};

class Site {
 public:
  explicit Site(std::uint16_t port);
  ~Site();

  // With the token.
  [[nodiscard]] std::string address() const;
  // Returns the new generation.
  std::uint64_t present(const Image& image, const DeviceInfo& device, const std::string& title);

  // Appends the viewers that have arrived, and returns the orders.
  std::vector<Order> collect(std::vector<Viewer>& viewers);
  // Until that time, or until there is something to collect.
  void wait(Clock::time_point until);

 private:
  void handle(const HttpRequest& request, const std::shared_ptr<Peer>& peer);

  std::string token_;
  std::mutex mutex_;
  std::condition_variable arrival_;
  std::optional<Image> image_;
  std::string description_;
  std::uint64_t generation_;
  bool is_open_ = true;
  std::vector<Viewer> viewers_;
  std::vector<Order> orders_;
  HttpServer server_;
};

}  // namespace ranvier::inspector
