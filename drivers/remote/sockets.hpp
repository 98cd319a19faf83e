// TCP for both ends, plain or under TLS 1.3 with a pre-shared key.
#pragma once

#include <sys/types.h>

#include <memory>
#include <optional>
#include <string>

#include "remote/transport.hpp"

namespace ranvier::remote {

struct TcpAddress {
  // "//HOST:PORT", with an IPv6 address in brackets.
  explicit TcpAddress(const std::string& text);

  std::string host;
  std::string port;
};

class TlsKey;
// Null if the name is empty.
std::shared_ptr<TlsKey> read_key(const std::string& file);

std::unique_ptr<Transport> connect_tcp(const TcpAddress& address, const std::shared_ptr<TlsKey>& key,
                                       Clock::duration limit);

class TcpListener {
 public:
  // Without a key, it refuses any address but loopback.
  TcpListener(const TcpAddress& address, std::shared_ptr<TlsKey> key);
  TcpListener(TcpListener&&) noexcept;
  ~TcpListener();

  // The address that it listens on, with the port that the system chose if 0 was given.
  [[nodiscard]] std::string name() const;
  std::unique_ptr<Transport> accept();
  // Checks the key of a host that was accepted. It may take seconds, so it is for that host's own thread.
  void greet(Transport& accepted) const;
  [[nodiscard]] bool has_key() const { return key_ != nullptr; }
  // Without a key: the user of a host that was accepted, if the kernel knows it.
  [[nodiscard]] static std::optional<uid_t> user_of(Transport& accepted);

 private:
  struct Acceptor;
  std::unique_ptr<Acceptor> acceptor_;
  std::shared_ptr<TlsKey> key_;
};

}  // namespace ranvier::remote
