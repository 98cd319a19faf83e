// What a link costs, beside the bare thing. link.sh sets up the boards, and docs/reference/performance.md has
// the method.
#include <fmt/format.h>
#include <libusb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include <algorithm>
#include <ranvier/session.hpp>

#include "daemon/gadget.hpp"

namespace {

using namespace ranvier;
using remote::Clock;
using Action = std::function<void()>;

double seconds_of(const Action& action) {
  const Clock::time_point start = Clock::now();
  action();
  return std::chrono::duration<double>(Clock::now() - start).count();
}

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return values[values.size() / 2];
}

// The two take turns, so that other load falls on both alike.
void compare(const char* title, int units, const Action& bare, const Action& linked) {
  std::vector<double> bare_times;
  std::vector<double> linked_times;
  for (int round = 0; round < 11; ++round) {
    bare_times.push_back(seconds_of(bare) * 1e6 / units);
    linked_times.push_back(seconds_of(linked) * 1e6 / units);
  }
  fmt::print("{}: {:.2f} us against {:.2f} us, {:.2f} times\n", title, median(linked_times),
             median(bare_times), median(linked_times) / median(bare_times));
}

Image compile_for(const Device& device, const Network& network) {
  return compile(network, Plugins(), device.profile());
}

void time_long_run(const std::string& board, const std::string& engine) {
  constexpr int steps = 100'000;
  const Image image = compile_for(Device(board), Network::load("examples/benchmarks/cuba-4k.toml"));
  Session local(Device(engine), image);
  Session far(Device(board), image);
  compare(
      "cuba-4k, a step over TCP and in-process", steps, [&] { local.step(steps); }, [&] { far.step(steps); });
}

// Another process echoes, as the daemon is one.
void time_round_trip(const std::string& board) {
  constexpr int trips = 5000;
  const board::Descriptor listener(socket(AF_INET, SOCK_STREAM, 0));
  sockaddr_in address{AF_INET, 0, {htonl(INADDR_LOOPBACK)}, {}};
  auto* generic = reinterpret_cast<sockaddr*>(&address);
  socklen_t length = sizeof address;
  if (bind(*listener, generic, length) != 0 || listen(*listener, 1) != 0 ||
      getsockname(*listener, generic, &length) != 0) {
    throw Error("no port for the echo");
  }
  std::array<char, 128> message{};
  const int on = 1;
  if (fork() == 0) {
    const int peer = accept(*listener, nullptr, nullptr);
    setsockopt(peer, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    while (recv(peer, message.data(), message.size(), MSG_WAITALL) > 0) {
      send(peer, message.data(), message.size(), 0);
    }
    _exit(0);
  }
  const board::Descriptor echo(socket(AF_INET, SOCK_STREAM, 0));
  setsockopt(*echo, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  if (connect(*echo, generic, length) != 0) throw Error("the echo cannot be reached");

  Network network;
  network.inputs["x"] = {{"shape", {64}}};
  network.populations["p"] = {{"model", "lif"}, {"shape", {64}}, {"du", 4095}, {"vth", 300}};
  network.connections["c"] = {{"type", "dense"}, {"from", "x"}, {"to", "p"}, {"weights", 20}};
  network.probes["p"] = {{"target", "p.spikes"}};
  Session far(Device(board), compile_for(Device(board), network));
  Inputs inputs{{"x", {{1, 64}, std::vector<int>(64)}}};
  std::fill_n(inputs["x"].values.begin(), 8, 1);
  const auto echo_all = [&] {
    for (int i = 0; i < trips; ++i) {
      send(*echo, message.data(), message.size(), 0);
      recv(*echo, message.data(), message.size(), MSG_WAITALL);
    }
  };
  compare("one step with its input and spikes, and a bare echo", trips, echo_all, [&] {
    for (int i = 0; i < trips; ++i) far.step(1, inputs);
  });
}

constexpr std::size_t usb_bytes = 32 << 20;

void print_rate(const char* title, std::size_t bytes, const std::function<double()>& seconds) {
  fmt::print("{}: {:.1f} MB/s\n", title,
             static_cast<double>(bytes) / 1e6 / median({seconds(), seconds(), seconds()}));
}

[[noreturn]] void discard_from_host(const std::string& mount) {
  const board::Gadget gadget(mount);
  const auto link = gadget.link();
  for (std::vector<std::byte> room(remote::Transport::least_room);;) link->receive(room, {});
}

// libusb alone, with ranvier-gadget's default IDs.
void time_raw_usb() {
  libusb_device_handle* handle =
      libusb_init(nullptr) == 0 ? libusb_open_device_with_vid_pid(nullptr, 0x1209, 0x0001) : nullptr;
  libusb_config_descriptor* active = nullptr;
  if (handle == nullptr || libusb_claim_interface(handle, 0) != 0 ||
      libusb_get_active_config_descriptor(libusb_get_device(handle), &active) != 0) {
    throw Error("no gadget");
  }
  const unsigned char endpoint = active->interface[0].altsetting[0].endpoint[0].bEndpointAddress;
  for (const int transfer : {64 << 10, 1 << 20}) {
    std::vector<unsigned char> bytes(transfer, 77);
    print_rate(fmt::format("raw bulk transfers of {} KiB", transfer >> 10).c_str(), usb_bytes, [&] {
      return seconds_of([&] {
        for (std::size_t sent = 0; sent < usb_bytes; sent += transfer) {
          if (libusb_bulk_transfer(handle, endpoint, bytes.data(), transfer, nullptr, 10'000) != 0) {
            throw Error("a transfer failed");
          }
        }
      });
    });
  }
}

// From the call that loads the image until its last byte is acknowledged. The board then verifies and starts
// it.
void time_usb_upload() {
  Network network;
  network.inputs["x"] = {{"shape", {4096}}};
  network.populations["p"] = {{"model", "lif"}, {"shape", {usb_bytes / 4096}}};
  network.connections["c"] = {{"type", "dense"}, {"from", "x"}, {"to", "p"}, {"weights", 77}};
  const Image image = compile_for(Device("usb"), network);
  print_rate("an image's upload", image.bytes().size(), [&] {
    Clock::time_point end;
    Device device("usb", {.progress = [&](std::string_view, double) { end = Clock::now(); }});
    const Clock::time_point start = Clock::now();
    const Session session(std::move(device), image);
    return std::chrono::duration<double>(end - start).count();
  });
}

}  // namespace

int main(int argc, char** argv) try {
  const std::vector<std::string> words(argv + 1, argv + argc);
  if (words.at(0) == "tcp") {
    time_round_trip(words.at(1));
    time_long_run(words.at(1), words.at(2));
  }
  if (words[0] == "usb-discard") discard_from_host(words.at(1));
  if (words[0] == "usb-raw") time_raw_usb();
  if (words[0] == "usb-upload") time_usb_upload();
} catch (const std::exception& error) {
  std::puts(error.what());
  return 1;
}
