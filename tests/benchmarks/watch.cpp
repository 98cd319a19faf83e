// What a page at 10 frames a second costs a run of stdp-dense: watch-bench [DEVICE] [THREADS], from the root
// of the source tree. Windows without an inspector alternate with those in which one shows the whole
// connection.
#include <arpa/inet.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <thread>

#include "inspector/inspector.hpp"

using namespace ranvier;

namespace {

using Clock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;

// Many short pairs, because the speed of a machine and of this workload both drift.
constexpr int pairs = 61;
constexpr Seconds settling{3};
constexpr Seconds window{0.5};

// Takes frames as a browser would, and draws nothing.
class Page {
 public:
  explicit Page(const std::string& address) : socket_(socket(AF_INET, SOCK_STREAM, 0)) {
    const sockaddr_in server{
        AF_INET, htons(std::stoi(address.substr(address.rfind(':') + 1))), {htonl(INADDR_LOOPBACK)}};
    const std::string request = "GET /events?connection=0&group=0&variable=1&synapse_post=7&synapse_pre=9&" +
                                address.substr(address.find("token=")) +
                                " HTTP/1.1\r\nHost: localhost\r\n\r\n";
    if (connect(socket_, reinterpret_cast<const sockaddr*>(&server), sizeof server) != 0 ||
        write(socket_, request.data(), request.size()) < 0) {
      throw Error("the inspector cannot be reached");
    }
    reader_ = std::jthread([this] { read_frames(); });
  }
  Page(const Page&) = delete;
  Page& operator=(const Page&) = delete;
  ~Page() {
    shutdown(socket_, SHUT_RDWR);
    if (reader_.joinable()) reader_.join();
    close(socket_);
  }

  [[nodiscard]] int frames() const { return frames_; }

  // Ends the stream, and says how many sources its last frame had.
  int finish() {
    shutdown(socket_, SHUT_RDWR);
    reader_.join();
    constexpr std::string_view key = "\"sampled\":";
    return std::stoi(last_.substr(last_.find(key) + key.size()));
  }

 private:
  void read_frames() {
    std::string pending;
    std::vector<char> room(1 << 18);
    for (ssize_t count = 0; (count = read(socket_, room.data(), room.size())) > 0;) {
      pending.append(room.data(), count);
      for (std::size_t end = 0; (end = pending.find('\n')) != std::string::npos; pending.erase(0, end + 1)) {
        if (!pending.starts_with("data: ")) continue;
        last_ = pending.substr(6, end - 6);
        ++frames_;
      }
    }
  }

  int socket_;
  std::atomic<int> frames_ = 0;
  std::string last_;
  std::jthread reader_;
};

struct Window {
  double us_per_step;
  double percent_held;  // the wall time for which the inspector held the run up
};

Window run_for(Session& session, Seconds length, inspector::Inspector* watcher) {
  const Clock::time_point began = Clock::now();
  const std::uint64_t first = session.steps_done();
  Clock::time_point slice_ended = began;
  Seconds held{};
  session.stream(
      std::uint64_t{1} << 40, {},
      [&](Recordings& recordings) {
        slice_ended = Clock::now();
        if (watcher != nullptr) watcher->after_slice({&recordings, 1});
        return slice_ended - began < length;
      },
      [&] {
        const std::uint64_t steps = watcher != nullptr ? watcher->before_slice() : UINT64_MAX;
        held += Clock::now() - slice_ended;
        return steps;
      });
  const Seconds taken = Clock::now() - began;
  return {taken.count() * 1e6 / static_cast<double>(session.steps_done() - first), 100 * held / taken};
}

void print_quartiles(const char* name, std::vector<double> values) {
  std::ranges::sort(values);
  fmt::print("{:<22}{:9.2f}   {:.2f} to {:.2f}\n", name, values[values.size() / 2], values[values.size() / 4],
             values[values.size() * 3 / 4]);
}

}  // namespace

int main(int argc, char** argv) try {
  Device device(argc > 1 ? argv[1] : "auto",
                {.threads = argc > 2 ? static_cast<unsigned>(std::stoul(argv[2])) : 1});
  fmt::print("{}: {}\n", device.info().name, device.info().description);
  const Image image =
      compile(Network::load("examples/benchmarks/stdp-dense.toml"), Plugins(), device.profile());
  Session session(std::move(device), image);
  inspector::Inspector watcher({});
  watcher.show(session, {"stdp-dense"});

  std::array<std::vector<double>, 6> figures;
  for (int pair = -1; pair < pairs; ++pair) {
    Page page(watcher.address());
    const Clock::time_point began = Clock::now();
    const Window watched = run_for(session, pair < 0 ? settling : window, &watcher);
    const Seconds taken = Clock::now() - began;
    const double sources = page.finish();
    run_for(session, Seconds(0.02), &watcher);  // in which it notices that the page has gone
    const double alone = run_for(session, window, nullptr).us_per_step;
    const std::array found{alone,
                           watched.us_per_step,
                           100 * (watched.us_per_step / alone - 1),
                           watched.percent_held,
                           page.frames() / taken.count(),
                           sources};
    for (std::size_t i = 0; pair >= 0 && i < found.size(); ++i) figures[i].push_back(found[i]);
  }
  fmt::print("{:<22}{:>9}   middle half\n", fmt::format("of {} pairs", pairs), "median");
  const std::array names{"us a step, alone", "us a step, watched", "slower by, %",
                         "held up for, %",   "frames a second",    "sources in a frame"};
  for (std::size_t i = 0; i < names.size(); ++i) print_quartiles(names[i], figures[i]);
} catch (const std::exception& error) {
  std::fprintf(stderr, "error: %s\n", error.what());
  return 1;
}
