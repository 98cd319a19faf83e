// A small web server on loopback, by libmicrohttpd. It refuses a foreign Host or Origin.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>

namespace ranvier::inspector {

using HttpQuery = std::map<std::string, std::string>;

struct HttpRequest {
  bool is_post = false;  // or else a GET
  std::string path;
  HttpQuery query;
  std::string authorization;
  std::string body;
};

// The browser's end of one request. Any thread may use it while the server lives, and no call waits.
class Peer {
 public:
  virtual ~Peer() = default;

  // A request gets one answer, or else a stream of server-sent events.
  virtual void answer(unsigned status, std::string type, std::string body) = 0;
  void refuse(unsigned status, const std::string& cause) { answer(status, "text/plain", cause + '\n'); }
  virtual void begin_events() = 0;
  // Only while `is_ready`. `make` runs on the connection's thread, and gives one line.
  virtual void send_event(std::function<std::string()> make) = 0;
  // Whether the socket has taken the whole of the last event. A slow browser thus misses events.
  [[nodiscard]] virtual bool is_ready() const = 0;
  [[nodiscard]] virtual bool is_gone() const = 0;
};

class HttpServer {
 public:
  // Runs on the connection's thread, so for several requests at once. An InputError from it is answered with
  // status 400.
  using Handler = std::function<void(const HttpRequest&, const std::shared_ptr<Peer>&)>;

  // Port 0 takes a free one. Unless `is_embeddable`, browsers show its pages in no other page's frame.
  HttpServer(std::uint16_t port, bool is_embeddable, Handler handler);
  // Waits up to half a second for answers and events that are still being sent.
  ~HttpServer();

  [[nodiscard]] std::uint16_t port() const;

 private:
  struct Daemon;
  std::unique_ptr<Daemon> daemon_;
};

}  // namespace ranvier::inspector
