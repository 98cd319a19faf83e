// The inspector's routes. The server answers for the page's files itself, and queues the requests that need
// the session for the session's own thread.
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
  CurveCursor variable_cursor = {};
  CurveCursor synapse_cursor = {};
};

struct PendingCommand {
  std::shared_ptr<Peer> peer;
  Command command;
};

class Server {
 public:
  Server(std::uint16_t port, bool is_embeddable);
  ~Server();

  // The page's address, with the token.
  [[nodiscard]] std::string address() const;
  // Makes this the network that pages see. Returns the new generation.
  std::uint64_t present(const Subject& subject, const Caption& caption);

  // Appends the viewers that have arrived, and returns the commands that wait.
  std::vector<PendingCommand> collect(std::vector<Viewer>& viewers);
  // Waits until that time, or until there is something to collect.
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
  std::vector<PendingCommand> pending_;
  HttpServer http_;
};

}  // namespace ranvier::inspector
