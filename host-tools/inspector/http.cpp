#include "inspector/http.hpp"

#include <arpa/inet.h>
#include <microhttpd.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cstring>
#include <mutex>
#include <thread>
#include <utility>

#include "support/text.hpp"

namespace ranvier::inspector {
namespace {

using namespace std::chrono_literals;

constexpr unsigned timeout_seconds = 30;
constexpr unsigned most_connections = 128;
constexpr std::size_t most_body_bytes = 64 << 10;

// Any port, since a tunnel may have another. The check stops DNS rebinding, by which a page of another site
// reaches loopback under that site's name.
bool is_loopback(std::string_view host) {
  if (const std::size_t colon = host.find_last_not_of("0123456789");
      colon != std::string_view::npos && host[colon] == ':') {
    host = host.substr(0, colon);
  }
  return host == "127.0.0.1" || host == "localhost" || host == "[::1]";
}

// One request and its answer. Each has a connection and a thread to itself, and that thread sleeps until the
// answer or the next event is handed over.
class Exchange final : public Peer {
 public:
  Exchange(MHD_Connection* connection, std::atomic<int>& senders)
      : connection_(connection),
        socket_(MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd),
        senders_(senders) {
    if (wakeup_ < 0) throw Error(std::strerror(errno));
  }
  Exchange(const Exchange&) = delete;
  Exchange& operator=(const Exchange&) = delete;
  ~Exchange() override { close(wakeup_); }

  void answer(unsigned status, std::string type, std::string body) override {
    hand_over({status, std::move(type), [body = std::move(body)] { return body; }});
  }
  void begin_events() override {
    hand_over({MHD_HTTP_OK, event_stream, [] { return "retry: 1000\n\n"; }});
  }
  void send_event(std::function<std::string()> make) override {
    hand_over({.make = [make = std::move(make)] { return "data: " + make() + "\n\n"; }});
  }
  [[nodiscard]] bool is_ready() const override { return state_ == State::ready; }
  [[nodiscard]] bool is_gone() const override { return state_ == State::gone; }

  [[nodiscard]] const char* header(const char* name, const char* absent = "") const {
    const char* value = MHD_lookup_connection_value(connection_, MHD_HEADER_KIND, name);
    return value != nullptr ? value : absent;
  }

  // Waits for the answer, and gives it to the library.
  MHD_Result respond(bool is_embeddable) {
    // A client may close its sending half and still await the answer.
    const Message message = await_message(0);
    if (!message.make) return MHD_NO;
    text_ = message.make();
    const std::unique_ptr<MHD_Response, void (*)(MHD_Response*)> response(
        message.type == event_stream
            ? stream_response()
            : MHD_create_response_from_buffer(text_.size(), text_.data(), MHD_RESPMEM_PERSISTENT),
        &MHD_destroy_response);
    if (!response) return MHD_NO;
    const auto add = [&](const char* name, const std::string& value) {
      MHD_add_response_header(response.get(), name, value.c_str());
    };
    add("Content-Type", message.type + "; charset=utf-8");
    add("Cache-Control", "no-store");
    add("Content-Security-Policy", fmt::format("default-src 'self'; {}form-action 'none'",
                                               is_embeddable ? "" : "frame-ancestors 'none'; "));
    add("X-Content-Type-Options", "nosniff");
    add("Cross-Origin-Resource-Policy", "same-origin");
    // No keep-alive, and no chunks round the events.
    MHD_set_response_options(response.get(), MHD_RF_HTTP_VERSION_1_0_ONLY, MHD_RO_END);
    return MHD_queue_response(connection_, message.status, response.get());
  }

  void end() {
    const std::scoped_lock lock(mutex_);
    enter(State::gone);
  }

  std::string request_body;

 private:
  enum class State : std::uint8_t { unanswered, sending, ready, gone };
  struct Message {
    unsigned status = 0;
    std::string type = {};
    std::function<std::string()> make = {};
  };
  static constexpr const char* event_stream = "text/event-stream";

  // The caller holds the mutex.
  void enter(State state) {
    senders_ += static_cast<int>(state == State::sending) - static_cast<int>(state_ == State::sending);
    state_ = state;
  }

  void hand_over(Message message) {
    const std::scoped_lock lock(mutex_);
    if (state_ == State::gone) return;
    message_ = std::move(message);
    enter(State::sending);
    eventfd_write(wakeup_, 1);
  }

  // Returns an empty message if the socket has one of the events `hang_up`, or the server stops.
  Message await_message(short hang_up) {
    std::array<pollfd, 2> sources{{{wakeup_, POLLIN}, {socket_, hang_up}}};
    // A paused run is no reason to time out. Setting the timeout again restarts its clock.
    MHD_set_connection_option(connection_, MHD_CONNECTION_OPTION_TIMEOUT, 0U);
    while (poll(sources.data(), sources.size(), -1) < 0 && errno == EINTR) {
    }
    MHD_set_connection_option(connection_, MHD_CONNECTION_OPTION_TIMEOUT, timeout_seconds);
    if (eventfd_t count = 0; eventfd_read(wakeup_, &count) != 0) return {};
    const std::scoped_lock lock(mutex_);
    return std::exchange(message_, {});
  }

  MHD_Response* stream_response() {
    constexpr int buffer_bytes = 128 << 10;  // a small buffer keeps a slow browser close to the present
    setsockopt(socket_, SOL_SOCKET, SO_SNDBUF, &buffer_bytes, sizeof buffer_bytes);
    const auto read = [](void* self, std::uint64_t, char* out, std::size_t most) {
      return static_cast<Exchange*>(self)->read_stream(out, most);
    };
    return MHD_create_response_from_callback(MHD_SIZE_UNKNOWN, buffer_bytes, read, this, nullptr);
  }

  // The library asks for more only when the socket has taken what came before, which is the back-pressure.
  ssize_t read_stream(char* out, std::size_t most) try {
    if (sent_ == text_.size()) {
      {
        const std::scoped_lock lock(mutex_);
        enter(State::ready);
      }
      const Message event = await_message(POLLIN);
      if (!event.make) return MHD_CONTENT_READER_END_OF_STREAM;
      text_ = event.make();
      sent_ = 0;
    }
    const std::size_t count = text_.copy(out, most, sent_);
    sent_ += count;
    return static_cast<ssize_t>(count);
  } catch (const std::exception&) {
    return MHD_CONTENT_READER_END_WITH_ERROR;  // the run matters more than its picture
  }

  MHD_Connection* connection_;
  int socket_;
  int wakeup_ = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
  std::atomic<int>& senders_;
  std::mutex mutex_;
  std::atomic<State> state_ = State::unanswered;
  Message message_;
  std::string text_;
  std::size_t sent_ = 0;  // of `text_`
};

HttpQuery query_of(MHD_Connection* connection) {
  HttpQuery query;
  const auto add = [](void* to, MHD_ValueKind, const char* key, const char* value) {
    (*static_cast<HttpQuery*>(to))[key] = value != nullptr ? value : "";
    return MHD_YES;
  };
  MHD_get_connection_values(connection, MHD_GET_ARGUMENT_KIND, add, &query);
  return query;
}

}  // namespace

struct HttpServer::Daemon {
  using Slot = std::shared_ptr<Exchange>;

  // The library calls this after the headers, with each part of the body, and once more at the end.
  static MHD_Result on_request(void* context, MHD_Connection* connection, const char* path,
                               const char* method, const char* /*version*/, const char* part,
                               std::size_t* part_bytes, void** slot) try {
    Daemon& self = *static_cast<Daemon*>(context);
    const bool is_new = *slot == nullptr;
    if (is_new) {
      setpriority(PRIO_PROCESS, 0, self.niceness);  // on Linux, of this thread alone
      *slot = new Slot(std::make_shared<Exchange>(connection, self.senders));
    }
    const Slot& exchange = *static_cast<Slot*>(*slot);
    std::string& body = exchange->request_body;
    if (*part_bytes != 0) {
      body.append(part, std::min(std::exchange(*part_bytes, 0), most_body_bytes + 1 - body.size()));
      return MHD_YES;
    }
    if (std::max<std::size_t>(body.size(), std::strtoull(exchange->header("Content-Length"), nullptr, 10)) >
        most_body_bytes) {
      exchange->refuse(413, fmt::format("a body has at most {} bytes", most_body_bytes));
    } else if (is_new) {
      return MHD_YES;
    } else {
      self.dispatch(exchange, method, {false, path, query_of(connection)});
    }
    return exchange->respond(self.is_embeddable);
  } catch (const std::exception&) {
    return MHD_NO;  // closes the connection
  }

  static void on_completed(void* /*context*/, MHD_Connection* /*connection*/, void** slot,
                           MHD_RequestTerminationCode /*cause*/) {
    const std::unique_ptr<Slot> exchange(static_cast<Slot*>(std::exchange(*slot, nullptr)));
    if (exchange) (*exchange)->end();
  }

  void dispatch(const Slot& exchange, std::string_view method, HttpRequest request) const {
    const std::string host = exchange->header("Host");
    if (!is_loopback(host))
      return exchange->refuse(403, "the inspector answers only to 127.0.0.1 and localhost");
    if (const char* origin = exchange->header("Origin", nullptr);
        origin != nullptr && origin != "http://" + host)
      return exchange->refuse(403, "the inspector answers only its own page");
    if (method != "GET" && method != "POST") return exchange->refuse(405, "the methods are GET and POST");
    request.is_post = method == "POST";
    request.authorization = exchange->header("Authorization");
    request.body = std::move(exchange->request_body);
    try {
      handler(request, exchange);
    } catch (const InputError& error) {
      exchange->refuse(400, error.what());
    }
  }

  Handler handler;
  bool is_embeddable;
  int niceness = getpriority(PRIO_PROCESS, 0) + 10;  // the run comes first
  std::atomic<int> senders = 0;                      // exchanges with something to send
  std::unique_ptr<MHD_Daemon, void (*)(MHD_Daemon*)> library{nullptr, &MHD_stop_daemon};
};

HttpServer::HttpServer(std::uint16_t port, bool is_embeddable, Handler handler)
    : daemon_(new Daemon{std::move(handler), is_embeddable}) {
  sockaddr_in address{AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}};
  daemon_->library.reset(MHD_start_daemon(
      MHD_USE_THREAD_PER_CONNECTION | MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_ITC, port, nullptr, nullptr,
      &Daemon::on_request, daemon_.get(), MHD_OPTION_SOCK_ADDR, &address, MHD_OPTION_CONNECTION_LIMIT,
      most_connections, MHD_OPTION_CONNECTION_TIMEOUT, timeout_seconds, MHD_OPTION_NOTIFY_COMPLETED,
      &Daemon::on_completed, nullptr, MHD_OPTION_END));
  if (!daemon_->library) refuse("the inspector cannot listen on port {}: {}", port, std::strerror(errno));
}

HttpServer::~HttpServer() {
  for (int waits = 0; waits < 100 && daemon_->senders != 0; ++waits) std::this_thread::sleep_for(5ms);
}

std::uint16_t HttpServer::port() const {
  return MHD_get_daemon_info(daemon_->library.get(), MHD_DAEMON_INFO_BIND_PORT)->port;
}

}  // namespace ranvier::inspector
