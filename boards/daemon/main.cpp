// ranvier-board, the daemon that makes a Linux machine a board: its options, signals and threads.
#include <malloc.h>
#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>
#include <sys/prctl.h>
#include <sys/stat.h>

#include <CLI/CLI.hpp>
#include <csignal>
#include <list>
#include <thread>

#include "daemon/gadget.hpp"
#include "daemon/linux_platform.hpp"
#include "daemon/survive.hpp"
#include "daemon/tcp_server.hpp"
#include "support/text.hpp"

namespace ranvier::board {
namespace {

constexpr auto pause_after_failure = std::chrono::milliseconds(20);

std::atomic<bool> is_stop_asked = false;

void catch_stop_signals() {
  const auto ask_stop = [](int) { is_stop_asked = true; };
  for (const int signal : {SIGINT, SIGTERM}) std::signal(signal, ask_stop);
  if (std::signal(SIGHUP, ask_stop) == SIG_IGN) std::signal(SIGHUP, SIG_IGN);  // as nohup leaves it
}

[[noreturn]] void serve_usb(const Gadget& gadget, Service& service) {
  for (;; std::this_thread::sleep_for(pause_after_failure)) {
    survive([&] {
      remote::FrameLink link(gadget.link());
      service.serve(link);
    });
  }
}

// The links' threads never end, so the program exits without unwinding.
[[noreturn]] void run_until_stopped(Service& service) {
  for (bool has_failed = false;; has_failed = true) {
    service.keep_time(is_stop_asked);
    try {
      service.shut_down();
      std::_Exit(0);
    } catch (const std::exception& error) {
      spdlog::error("the state cannot be saved: {}", error.what());
      if (has_failed) std::_Exit(3);
      spdlog::warn("the board goes on, so that a host can save it; the next signal ends it in any case");
    }
  }
}

std::string host_name() {
  std::array<char, 256> name{};
  gethostname(name.data(), name.size() - 1);
  return std::string(name.data()).substr(0, sizeof(ranvier_board_status::serial) - 1);
}

int run(int argc, char** argv) {
  LinuxBoard board{.profile = {}, .serial = host_name()};
  std::vector<std::string> addresses;
  std::string profile = "emulator";
  std::string key_file;
  std::vector<std::string> users;
  std::vector<std::string> groups;
  bool verbose = false;
  CLI::App app("Makes this machine a Ranvier board", "ranvier-board");
  app.add_option("--listen", addresses, "tcp://HOST:PORT, or usb:PATH of a FunctionFS mount; may be repeated")
      ->required();
  app.add_option("--board", profile, "The board's profile, by name or as a file")->capture_default_str();
  app.add_option("--store", board.store,
                 "The folder that keeps flashed images, and the state across a restart; without one, both "
                 "end with this program");
  app.add_option("--engine", board.engine, "auto, cuda[:N], cpu, ref or an outside driver's device")
      ->capture_default_str();
  app.add_option("--driver-path", board.driver_paths,
                 "A further folder or library of drivers; may be repeated");
  app.add_option("--threads", board.threads, "Threads of the cpu engine")->check(CLI::Range(1, 1024));
  CLI::Option* keyed =
      app.add_option("--key", key_file, "A key file, which turns on TLS; needed beyond loopback");
  app.add_option("--allow-user", users, "Serve this user on loopback too; may be repeated")->excludes(keyed);
  app.add_option("--allow-group", groups, "Serve this group's members on loopback too; may be repeated")
      ->excludes(keyed);
  app.add_option("--serial", board.serial, "The serial number that it reports")->capture_default_str();
  app.add_flag("-v,--verbose", verbose, "Log details too");
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& request) {
    return app.exit(request);
  }
  spdlog::set_level(verbose ? spdlog::level::debug : spdlog::level::info);
  at_place("--serial", [&] { check_name(board.serial, "", sizeof(ranvier_board_status::serial) - 1); });
  board.profile = BoardProfile::load(profile);

  const AllowedUsers allowed(users, groups);
  std::list<remote::TcpListener> listeners;
  std::list<Gadget> gadgets;
  const std::shared_ptr<remote::TlsKey> key = remote::read_key(key_file);
  for (const std::string& address : addresses) {
    at_place("--listen " + quote(address), [&] {
      if (address.starts_with("tcp:")) {
        listeners.emplace_back(remote::TcpAddress(address.substr(4)), key);
      } else if (address.starts_with("usb:")) {
        gadgets.emplace_back(address.substr(4));
      } else {
        refuse("write tcp://HOST:PORT or usb:PATH");
      }
    });
  }
  LinuxPlatform platform(board);
  Service service(platform, board.store);
  catch_stop_signals();

  // Detached, since they block in the kernel until the process ends.
  for (remote::TcpListener& listener : listeners) {
    std::jthread([&] { serve_tcp(listener, allowed, service); }).detach();
    fmt::print("listening on {}\n", listener.name());
  }
  for (const Gadget& gadget : gadgets) {
    std::jthread([&] { serve_usb(gadget, service); }).detach();
    std::jthread([&] { gadget.refuse_requests(); }).detach();
    fmt::print("listening on usb\n");
  }
  std::fflush(stdout);
  prctl(PR_SET_TIMERSLACK, 1000);  // nanoseconds; the default would cost short periods their deadlines
  run_until_stopped(service);
}

}  // namespace
}  // namespace ranvier::board

int main(int argc, char** argv) try {
  spdlog::set_default_logger(spdlog::stderr_logger_mt("ranvier-board"));
  spdlog::set_pattern("%l: %v");
  umask(077);  // the store and the cache hold the user's networks
  // Until the board is up, a stop has nothing to save.
  for (const int signal : {SIGINT, SIGTERM}) std::signal(signal, [](int) { std::_Exit(0); });
  for (const int signal : {SIGPIPE, SIGXFSZ}) std::signal(signal, SIG_IGN);
  // Left to itself, malloc soon keeps each link's large buffers in its heaps, where they creep up in number.
  mallopt(M_MMAP_THRESHOLD, 128 << 10);
  return ranvier::board::run(argc, argv);
} catch (const std::exception& error) {
  std::fprintf(stderr, "error: %s\n", error.what());
  return dynamic_cast<const ranvier::DeviceError*>(&error) != nullptr ? 3 : 2;
}
