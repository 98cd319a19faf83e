// The firmware on the host, with a strict flash, a clock that tests move, and a link that they can damage.
#pragma once

#include <algorithm>
#include <deque>
#include <mutex>

#include "engine/block_engine.hpp"
#include "firmware/firmware.hpp"
#include "image/profile.hpp"
#include "remote/client.hpp"
#include "support/harness.hpp"

namespace test {

struct PowerCut {};

// Refuses what NOR flash would not do, and can lose power before, during or after any erase or write.
class StrictFlash final : public board::Flash {
 public:
  static constexpr std::uint64_t sector_bytes = 1024;
  static constexpr std::uint64_t usual_slot_bytes = 16 * sector_bytes;
  enum class Tear : std::uint8_t { untouched, prefix, suffix, scattered_bits, complete };

  explicit StrictFlash(std::uint64_t bytes_of_slot = usual_slot_bytes) : slot_bytes(bytes_of_slot) {}

  [[nodiscard]] Geometry geometry() const override { return {slot_bytes, sector_bytes, false}; }

  bool erase(int slot, std::uint64_t offset) override {
    REQUIRE((offset % sector_bytes == 0 && offset < slot_bytes));
    on_erase();
    change(slot * slot_bytes + offset, std::vector(sector_bytes, std::byte{0xff}));
    std::fill_n(is_erased_.begin() + static_cast<std::ptrdiff_t>(slot * slot_bytes + offset), sector_bytes,
                true);
    return true;
  }

  bool program(int slot, std::uint64_t offset, wire::Bytes bytes) override {
    REQUIRE((offset % 8 == 0 && bytes.size() % 8 == 0 && offset + bytes.size() <= slot_bytes));
    const auto first = is_erased_.begin() + static_cast<std::ptrdiff_t>(slot * slot_bytes + offset);
    REQUIRE(std::all_of(first, first + std::ssize(bytes), std::identity{}));
    if (!ignores_writes) change(slot * slot_bytes + offset, bytes);
    return true;
  }

  bool read(int slot, std::uint64_t offset, std::span<std::byte> bytes) override {
    REQUIRE(offset + bytes.size() <= slot_bytes);
    std::copy_n(&cells[slot * slot_bytes + offset], bytes.size(), bytes.data());
    return true;
  }

  [[nodiscard]] const std::byte* address(int slot) const override {
    return is_mapped ? &cells[slot * slot_bytes] : nullptr;
  }

  std::uint64_t slot_bytes;
  bool is_mapped = true;
  std::function<void()> on_erase = [] {};
  std::vector<std::byte> cells = std::vector<std::byte>(2 * slot_bytes);
  int operations_before_cut = -1;
  Tear tear = Tear::untouched;
  bool ignores_writes = false;

 private:
  void change(std::uint64_t at, wire::Bytes bytes) {
    const bool cuts = operations_before_cut-- == 0;
    for (std::size_t i = 0; i < bytes.size(); ++i) {
      const std::byte before = cells[at + i];
      const bool in_front = i < bytes.size() / 2;
      const std::array masks{0, in_front ? 255 : 0, in_front ? 0 : 255, dice_.between(0, 255), 255};
      const auto changed = static_cast<std::byte>(cuts ? masks[static_cast<int>(tear)] : 255);
      cells[at + i] = (cells[at + i] & ~changed) | (bytes[i] & changed);
      is_erased_[at + i] = is_erased_[at + i] && cuts && cells[at + i] == before;
    }
    if (cuts) throw PowerCut();
  }

  std::vector<bool> is_erased_ = std::vector<bool>(2 * slot_bytes);
  Dice dice_{0};
};

// The start of a slot, as docs/contributing/porting.md gives it.
struct SlotRecord {
  void seal_into(std::byte* cells) {
    check = wire::checksum(wire::bytes_of(*this).first(offsetof(SlotRecord, check)));
    std::ranges::copy(wire::bytes_of(*this), cells);
  }

  std::uint64_t magic_and_version;
  ranvier_slot slot;
  std::uint64_t image_check, reserved, check;
};

// Pins by name, whose levels tests read and set.
struct FakePins final : board::Peripherals {
  [[nodiscard]] Offer offer() const override { return offered; }
  Handle open_pin(const core::Binding& binding) override {
    opened.emplace_back(binding.pin_name());
    return static_cast<Handle>(opened.size() - 1);
  }
  std::int32_t read_pin(Handle pin) override { return levels[opened.at(pin)]; }
  void write_pin(Handle pin, bool is_on) override { levels[opened.at(pin)] = is_on ? 1 : 0; }
  board::StreamQueue* open_stream() override { return &received; }
  void send_to_stream(wire::Bytes bytes) override {
    sent.append(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  }

  Offer offered{"led,button,PA0,PA1", "PA0,PA1", true};
  Names opened;
  std::map<std::string, int> levels;
  board::StreamQueue received;
  std::string sent;
};

class Rig final : board::Port {
 public:
  explicit Rig(std::uint64_t slot_bytes = StrictFlash::usual_slot_bytes) : store(slot_bytes) { reboot(); }

  void reboot() {
    const std::scoped_lock lock(mutex_);
    to_board_.clear();
    to_host_.clear();
    firmware_.emplace(static_cast<board::Port&>(*this), engines, memory_, frames_);
  }

  // Lets time pass on the board, in turns of 100 microseconds.
  void pass(std::uint64_t microseconds) {
    const std::scoped_lock lock(mutex_);
    for (const std::uint64_t end = now + microseconds; now < end; now += 100) firmware_->turn();
  }

  remote::Connect connector() {
    return [this] { return std::make_unique<Cable>(*this); };
  }
  std::unique_ptr<remote::Client> client() {
    return std::make_unique<remote::Client>(connector(), std::chrono::seconds(5), [](const char*, double) {});
  }

  const BoardProfile profile = BoardProfile::load("stm32f405");
  StrictFlash store;
  StrictFlash journal_flash{48 << 10};
  bool has_journal = true;  // from the next reboot
  FakePins pins;
  std::array<board::BlockEngine, 2> usual_engines;
  std::array<board::Engine*, 2> engines{&usual_engines[0], &usual_engines[1]};  // from the next reboot
  std::uint64_t now = 1;
  std::uint64_t microseconds_per_byte = 0;  // of the link
  int baud_changes = 0;
  std::function<void(std::vector<std::byte>&)> damage = [](std::vector<std::byte>&) {};
  std::function<void(std::uint64_t step, std::span<std::int32_t>)> sensor = [](std::uint64_t,
                                                                               std::span<std::int32_t>) {};
  std::vector<int> acted;

 private:
  // The board works inside the host's calls, so a silence takes no real time.
  struct Cable final : remote::Transport {
    explicit Cable(Rig& owner) : rig(owner) {}

    void send(const wire::Frame& frame, remote::Clock::duration /*limit*/) override {
      const std::scoped_lock lock(rig.mutex_);
      rig.carry(wire::bytes_of(frame.header), rig.to_board_);
      rig.carry(frame.payload, rig.to_board_);
      while (!rig.to_board_.empty()) rig.firmware_->turn();
    }

    std::size_t receive(std::span<std::byte> room, remote::Clock::duration /*limit*/) override {
      const std::scoped_lock lock(rig.mutex_);
      return drain(rig.to_host_, room);
    }

    Rig& rig;
  };

  static std::size_t drain(std::deque<std::byte>& queue, std::span<std::byte> room) {
    const auto count = std::min({std::ssize(queue), std::ssize(room), std::ptrdiff_t{211}});
    std::copy_n(queue.begin(), count, room.begin());
    queue.erase(queue.begin(), queue.begin() + count);
    return count;
  }

  void carry(wire::Bytes bytes, std::deque<std::byte>& queue) const {
    std::vector<std::byte> carried(bytes.begin(), bytes.end());
    damage(carried);
    queue.insert(queue.end(), carried.begin(), carried.end());
  }

  [[nodiscard]] board::Identity identity() const override {
    return {"rig", "test", profile.name, to_record(profile), 1024};
  }
  std::uint64_t microseconds() override { return now; }
  board::Flash& flash() override { return store; }
  std::size_t receive(std::span<std::byte> room) override {
    const std::size_t count = drain(to_board_, room);
    now += count * microseconds_per_byte;
    return count;
  }
  void send(wire::Bytes bytes) override {
    now += bytes.size() * microseconds_per_byte;
    carry(bytes, to_host_);
  }
  board::Flash* journal() override { return has_journal ? &journal_flash : nullptr; }
  board::Peripherals* peripherals() override { return &pins; }
  void try_next_baud_rate() override { ++baud_changes; }
  void sense(std::string_view /*input*/, std::uint64_t step, std::span<std::int32_t> row) override {
    sensor(step, row);
  }
  void act(std::string_view /*population*/, std::uint64_t /*step*/,
           std::span<const std::int32_t> spikes) override {
    acted.push_back(spikes[0]);
  }

  std::mutex mutex_;  // a controller renews its lease from a thread of its own
  std::vector<std::uint64_t> memory_ = std::vector<std::uint64_t>(profile.memory_bytes / 8);
  std::vector<std::uint64_t> frames_ = std::vector<std::uint64_t>(144);
  std::deque<std::byte> to_board_;
  std::deque<std::byte> to_host_;
  std::optional<board::Firmware> firmware_;
};

// Neuron i of p emits `gain` times the input of the step before. Variable 0 is x.spikes, and 1 is p.spikes.
inline Image amplifier(const BoardProfile& profile, int gain, int neurons = 1) {
  Network network;
  network.overflow = Overflow::wrap;  // carries would take the room that some tests measure out
  network.inputs["x"] = {{"shape", {1}}, {"graded", true}};
  network.populations["p"] = {{"model", "graded_vec"}, {"shape", {neurons}}, {"vth", 0}};
  network.connections["c"] = {
      {"type", "dense"}, {"from", "x"}, {"to", "p"}, {"weights", gain}, {"num_message_bits", 8}};
  return build(network, profile);
}

template <class Action>
std::string failure(Action action) {
  try {
    action();
  } catch (const DeviceError& error) {
    return error.what();
  }
  return "nothing failed";
}

}  // namespace test
