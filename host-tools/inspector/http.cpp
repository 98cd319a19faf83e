#include "inspector/http.hpp"

#include <sys/resource.h>
#include <unistd.h>

#include <utility>  // Asio needs it, and does not include it

#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/write.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/string_body.hpp>
#include <boost/beast/http/write.hpp>
#include <sstream>
#include <thread>

#include "support/text.hpp"

namespace ranvier::inspector {
namespace {

namespace asio = boost::asio;
namespace http = boost::beast::http;
using asio::ip::tcp;
using boost::system::error_code;
using namespace std::chrono_literals;

constexpr auto patience = 30s;
constexpr int most_connections = 128;
constexpr std::uint64_t most_body_bytes = 64 << 10;

struct Shared {
  HttpServer::Handler handler;
  std::atomic<int> connections = 0;
  std::atomic<int> sending = 0;
};

// Any port, since a tunnel may have another. A page of another site can reach loopback only under its own
// name.
bool is_loopback(std::string_view host) {
  if (const std::size_t colon = host.find_last_not_of("0123456789");
      colon != std::string_view::npos && host[colon] == ':') {
    host = host.substr(0, colon);
  }
  return host == "127.0.0.1" || host == "localhost" || host == "[::1]";
}

http::response<http::string_body> response(unsigned status, const std::string& type) {
  http::response<http::string_body> out(static_cast<http::status>(status), 11);
  out.set(http::field::content_type, type + "; charset=utf-8");
  out.set(http::field::cache_control, "no-store");
  out.set("Content-Security-Policy", "default-src 'self'; frame-ancestors 'none'; form-action 'none'");
  out.set("X-Content-Type-Options", "nosniff");
  out.set("Cross-Origin-Resource-Policy", "same-origin");
  out.keep_alive(false);
  return out;
}

class Connection final : public Peer, public std::enable_shared_from_this<Connection> {
 public:
  Connection(tcp::socket socket, Shared& shared) : socket_(std::move(socket)), shared_(shared) {
    ++shared_.connections;
  }
  ~Connection() override { --shared_.connections; }

  void start() {
    parser_.body_limit(most_body_bytes);
    set_deadline();
    http::async_read(socket_, buffer_, parser_,
                     [self = shared_from_this()](const error_code& failed, std::size_t) {
                       self->deadline_.cancel();
                       if (!failed) return self->dispatch();
                       self->refuse(failed == http::error::body_limit ? 413 : 400, failed.message());
                     });
  }

  void answer(unsigned status, std::string type, std::string body) override {
    auto out = response(status, type);
    out.body() = std::move(body);
    out.prepare_payload();
    send([text = (std::ostringstream() << out).str()] { return text; }, true);
  }

  void begin_events() override {
    send(
        [this] {
          // A small buffer keeps a slow browser close to the present.
          error_code ignored;
          socket_.set_option(tcp::socket::send_buffer_size(128 << 10), ignored);
          socket_.set_option(tcp::no_delay(true), ignored);
          socket_.async_wait(tcp::socket::wait_read,
                             [self = shared_from_this()](const error_code&) { self->close(); });
          return (std::ostringstream() << response(200, "text/event-stream").base()).str() +
                 "retry: 1000\n\n";
        },
        false);
  }

  void send_event(std::function<std::string()> make) override {
    send([make = std::move(make)] { return "data: " + make() + "\n\n"; }, false);
  }

  [[nodiscard]] bool is_ready() const override { return is_ready_; }
  [[nodiscard]] bool is_gone() const override { return is_gone_; }

 private:
  void dispatch() {
    const auto& request = parser_.get();
    const std::string host(request[http::field::host]);
    if (!is_loopback(host)) return refuse(403, "the inspector answers only to 127.0.0.1 and localhost");
    if (request.count(http::field::origin) != 0 && request[http::field::origin] != "http://" + host) {
      return refuse(403, "the inspector answers only its own page");
    }
    const bool is_post = request.method() == http::verb::post;
    if (!is_post && request.method() != http::verb::get) return refuse(405, "the methods are GET and POST");
    const std::string target(request.target());
    const std::size_t mark = std::min(target.find('?'), target.size());
    try {
      shared_.handler({is_post, target.substr(0, mark), target.substr(std::min(mark + 1, target.size())),
                       std::string(request[http::field::authorization]), request.body()},
                      shared_from_this());
    } catch (const InputError& error) {
      refuse(400, error.what());
    }
  }

  void send(std::function<std::string()> make, bool is_last) {
    is_ready_ = false;
    ++shared_.sending;
    asio::post(socket_.get_executor(), [self = shared_from_this(), make = std::move(make), is_last] {
      try {
        if (!self->is_gone_) self->text_ = make();
      } catch (const std::bad_alloc&) {
        self->close();  // the run matters more than its picture
      }
      self->set_deadline();
      asio::async_write(self->socket_, asio::buffer(self->text_),
                        [self, is_last](const error_code& failed, std::size_t) {
                          self->deadline_.cancel();
                          --self->shared_.sending;
                          if (failed || is_last) return self->close();
                          self->is_ready_ = true;
                        });
    });
  }

  void set_deadline() {
    deadline_.expires_after(patience);
    deadline_.async_wait([self = shared_from_this()](const error_code& cancelled) {
      if (!cancelled) self->close();
    });
  }

  void close() {
    is_gone_ = true;
    error_code ignored;
    socket_.close(ignored);
  }

  tcp::socket socket_;
  Shared& shared_;
  asio::steady_timer deadline_{socket_.get_executor()};
  boost::beast::flat_buffer buffer_;
  http::request_parser<http::string_body> parser_;
  std::string text_;
  std::atomic<bool> is_ready_ = false;
  std::atomic<bool> is_gone_ = false;
};

}  // namespace

struct HttpServer::Listener {
  void accept() {
    acceptor.async_accept([this](const error_code& failed, tcp::socket socket) {
      if (failed) std::this_thread::sleep_for(10ms);  // such as for want of descriptors
      if (!failed && shared.connections < most_connections)
        std::make_shared<Connection>(std::move(socket), shared)->start();
      accept();
    });
  }

  Shared shared;
  asio::io_context context{1};
  tcp::acceptor acceptor{context};
  std::uint16_t port = 0;
  std::jthread thread;
};

HttpServer::HttpServer(std::uint16_t port, Handler handler) : listener_(new Listener{{std::move(handler)}}) {
  try {
    listener_->acceptor = tcp::acceptor(listener_->context, {asio::ip::address_v4::loopback(), port});
  } catch (const boost::system::system_error& error) {
    refuse("the inspector cannot listen on port {}: {}", port, error.code().message());
  }
  listener_->port = listener_->acceptor.local_endpoint().port();
  listener_->accept();
  listener_->thread = std::jthread([this] {
    setpriority(PRIO_PROCESS, gettid(), getpriority(PRIO_PROCESS, 0) + 10);  // the run comes first
    listener_->context.run();
  });
}

HttpServer::~HttpServer() {
  for (int waits = 0; waits < 100 && listener_->shared.sending != 0; ++waits)
    std::this_thread::sleep_for(5ms);
  listener_->context.stop();
  listener_->thread.join();
}

std::uint16_t HttpServer::port() const { return listener_->port; }

}  // namespace ranvier::inspector
