#include "inspector/server.hpp"

#include <random>
#include <utility>

#include "support/text.hpp"

namespace ranvier::inspector {
namespace {

struct File {
  std::string_view stem;
  std::string_view text;
};

constexpr File page_files[] = {
#include "page.inc"
};

std::string draw_token() {
  std::random_device source;
  return fmt::format("{:08x}{:08x}{:08x}{:08x}", source(), source(), source(), source());
}

// A comparison in constant time, so that timing tells nothing of the token.
bool is_same_secret(std::string_view given, std::string_view known) {
  if (given.size() != known.size()) return false;
  unsigned difference = 0;
  for (std::size_t i = 0; i < known.size(); ++i) difference |= given[i] ^ known[i];
  return difference == 0;
}

void serve_file(const std::string& path, Peer& peer) {
  for (const auto& [stem, text] : page_files) {
    const auto [place, type] = stem == "index"   ? std::pair(std::string("/"), "text/html")
                               : stem == "style" ? std::pair(std::string("/style.css"), "text/css")
                               : stem == "icon"  ? std::pair(std::string("/icon.svg"), "image/svg+xml")
                                                 : std::pair(fmt::format("/{}.js", stem), "text/javascript");
    if (path == place) return peer.answer(200, type, std::string(text));
  }
  peer.refuse(404, "there is no such page");
}

}  // namespace

// The generation starts at random, so that a page left open notices a new inspector on its port.
Server::Server(std::uint16_t port, bool is_embeddable)
    : token_(draw_token()),
      generation_(std::random_device()()),
      http_(port, is_embeddable, [this](const HttpRequest& request, const std::shared_ptr<Peer>& peer) {
        handle(request, peer);
      }) {}

// No peer may outlive the server.
Server::~Server() {
  const std::scoped_lock lock(mutex_);
  is_open_ = false;
  for (const PendingCommand& pending : pending_) pending.peer->refuse(503, "the run has ended");
  pending_.clear();
  viewers_.clear();
}

std::string Server::address() const {
  return fmt::format("http://127.0.0.1:{}/#token={}", http_.port(), token_);
}

std::uint64_t Server::present(const Subject& subject, const Caption& caption) {
  const std::scoped_lock lock(mutex_);
  image_ = subject.image();
  description_ = describe_network(subject, caption, ++generation_);
  return generation_;
}

std::vector<PendingCommand> Server::collect(std::vector<Viewer>& viewers) {
  const std::scoped_lock lock(mutex_);
  std::ranges::move(std::exchange(viewers_, {}), std::back_inserter(viewers));
  return std::exchange(pending_, {});
}

void Server::wait(Clock::time_point until) {
  std::unique_lock lock(mutex_);
  arrival_.wait_until(lock, until, [&] { return !viewers_.empty() || !pending_.empty(); });
}

void Server::handle(const HttpRequest& request, const std::shared_ptr<Peer>& peer) {
  if (!request.is_post && request.path != "/network" && request.path != "/events")
    return serve_file(request.path, *peer);
  // A browser's EventSource can send no header, so the token may also be a key of the query.
  HttpQuery query = request.query;
  const auto token = query.extract("token");
  if (!(token && is_same_secret(token.mapped(), token_)) &&
      !is_same_secret(request.authorization, "Bearer " + token_))
    return peer->refuse(403, "this needs the token; open the whole address of the inspector");
  if (request.is_post && request.path != "/command") return peer->refuse(404, "commands go to /command");
  const std::optional<Command> command =
      request.is_post ? std::optional(Command::parse(request.body)) : std::nullopt;

  const std::scoped_lock lock(mutex_);
  if (!image_ || !is_open_) return peer->refuse(503, "no network is loaded");
  if (command) {
    pending_.push_back({peer, *command});
  } else if (request.path == "/events") {
    viewers_.push_back({peer, View::parse(query, *image_), generation_});
    peer->begin_events();
  } else {
    peer->answer(200, "application/json", description_);
  }
  arrival_.notify_one();
}

}  // namespace ranvier::inspector
