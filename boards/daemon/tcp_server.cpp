#include "daemon/tcp_server.hpp"

#include <unistd.h>

#include <thread>

#include "daemon/survive.hpp"
#include "support/text.hpp"

namespace ranvier::board {
namespace {

using namespace std::chrono_literals;

constexpr int most_hosts = 64;
// Refused hosts are counted apart, so that they cannot crowd out the others.
constexpr int most_refused_hosts = 8;
constexpr auto refusal_limit = 5s;

// Why the host may not use the board; empty if it may.
std::string cause_of_refusal(remote::Transport& link, const AllowedUsers& allowed) try {
  const std::optional<uid_t> user = remote::TcpListener::user_of(link);
  if (!user) return "the kernel does not know this connection's user; start ranvier-board with --key FILE";
  if (allowed.contains(*user)) return "";
  return fmt::format(
      "this board belongs to the user {0} and does not serve {1}; {0} can start it with --allow-user {1}",
      user_name(geteuid()), user_name(*user));
} catch (const std::system_error& error) {
  return fmt::format("{}; start ranvier-board with --key FILE", error.what());
}

// The cause goes out as the failure of the host's first request, which a host of any release prints.
void tell_refusal(remote::FrameLink& link, const std::string& cause) {
  const std::optional<wire::Frame> first = link.receive(refusal_limit, remote::Clock::now() + refusal_limit);
  if (!first) return;
  const wire::Bytes text = std::as_bytes(std::span(cause));
  link.send({.kind = wire::Kind::answer,
             .code = static_cast<std::uint16_t>(Status::failed),
             .id = first->header.id,
             .nonce = first->header.nonce,
             .total = static_cast<uint32_t>(text.size())},
            text, refusal_limit);
  throw InputError(cause);
}

void serve_host(std::unique_ptr<remote::Transport> transport, const std::string& refusal, Service& service) {
  remote::FrameLink link(std::move(transport));
  if (!link.begins_with_frame(refusal.empty() ? Service::longest_silence : refusal_limit))
    refuse("its first bytes are not a frame");
  refusal.empty() ? service.serve(link) : tell_refusal(link, refusal);
}

}  // namespace

void serve_tcp(remote::TcpListener& listener, const AllowedUsers& allowed, Service& service) {
  std::atomic<int> hosts = 0;
  std::atomic<int> refused_hosts = 0;
  for (;;) {
    survive([&] {
      std::unique_ptr<remote::Transport> link = listener.accept();
      const std::string refusal = listener.has_key() ? "" : cause_of_refusal(*link, allowed);
      if (!refusal.empty() && refused_hosts >= most_refused_hosts) return;
      if (refusal.empty() && hosts >= most_hosts) refuse("{} are connected already", most_hosts);
      std::atomic<int>* count = refusal.empty() ? &hosts : &refused_hosts;
      std::jthread([&, count, refusal, link = std::move(link)]() mutable {
        survive([&] {
          listener.greet(*link);
          serve_host(std::move(link), refusal, service);
        });
        --*count;
      }).detach();
      ++*count;
    });
    std::this_thread::sleep_for(1ms);  // in case accepting fails again and again
  }
}

}  // namespace ranvier::board
