#include <climits>
#include <numeric>

#include "boards/rig.hpp"

using namespace test;
using wire::Op;
using wire::Status;

namespace {

// Runs an amplifier on a ramp, and returns all that p emitted.
std::vector<int> run_ramp(remote::Client& client, std::uint32_t steps, std::uint32_t neurons) {
  std::vector<int> input(steps);
  std::iota(input.begin(), input.end(), 1);
  std::vector<int> found(std::size_t{steps} * neurons);
  const ranvier_feed feed{0, steps, input.data()};
  const ranvier_tap tap{1, 0, 1, found.data()};
  client.run({client.steps_done(), steps, {&feed, 1}, {&tap, 1}});
  return found;
}

std::vector<int> amplified_ramp(int gain, int steps, std::size_t neurons) {
  std::vector<int> expected;
  for (int step = 0; step < steps; ++step) expected.insert(expected.end(), neurons, step * gain);
  return expected;
}

}  // namespace

TEST_SUITE_BEGIN("protocol");

TEST_CASE("the bytes of a frame and of packed words are those of the specification") {
  const wire::Header header =
      wire::sealed({.kind = wire::Kind::fragment, .code = 1, .id = 1, .nonce = 1, .limit = 512}, {});
  CHECK(header.payload_check == 0xef46db3751d8e999);  // XXH64 of nothing
  CHECK(std::ranges::equal(wire::bytes_of(header).first(8), std::array{0xa7, 0x52, 0x56, 0x57, 1, 1, 1, 0},
                           {}, &std::to_integer<int>));
  std::array<std::byte, 25> packed{};
  const std::span used(packed.data(), wire::pack_words(std::array{0, 0, 0, -1, 100}, packed.data()));
  CHECK(std::ranges::equal(used, std::array{0x05, 0x02, 0x90, 0x03}, {}, &std::to_integer<int>));
}

TEST_CASE("packed words come back, and a short or overlong packing is refused") {
  for (int seed = 0; seed < 300; ++seed) {
    Dice dice(seed);
    const std::vector<int> words =
        dice.tensor({static_cast<std::uint64_t>(dice.between(1, 400))}, dice.pick({-3, INT_MIN}),
                    dice.pick({3, INT_MAX}), dice.pick({1, 2, 200}))
            .values;
    std::vector<std::byte> packed(wire::most_packed_bytes(words.size()));
    packed.resize(wire::pack_words(words, packed.data()) - packed.data());
    std::vector<int> found(words.size(), 7);
    wire::Bytes whole = packed;
    CHECK((wire::unpack_words(whole, found) && whole.empty() && found == words));
    wire::Bytes cut = std::span(packed).first(packed.size() - 1);
    CHECK_FALSE(wire::unpack_words(cut, found));
  }
  std::array<int, 2> two{};
  const std::byte three_zeros{5};
  wire::Bytes overlong(&three_zeros, 1);
  CHECK_FALSE(wire::unpack_words(overlong, two));
}

TEST_CASE("a link that drops, repeats, delays and corrupts changes no result") {
  for (int seed = 0; seed < 40; ++seed) {
    CAPTURE(seed);
    Rig rig;
    Dice dice(seed);
    std::vector<std::byte> held_back;
    int faults = 0;
    rig.damage = [&](std::vector<std::byte>& bytes) {
      if (bytes.empty() || !dice.one_in(5)) return;
      ++faults;
      const std::vector<std::byte> copy = bytes;
      const auto at = bytes.begin() + dice.between(0, std::ssize(bytes) - 1);
      switch (dice.between(0, 5)) {
        case 0: *at ^= std::byte{1} << dice.between(0, 7); break;
        case 1: bytes.erase(at, bytes.end()); break;
        case 2: bytes.erase(at); break;
        case 3: bytes.insert(at, copy[0]); break;
        case 4: bytes.insert(bytes.end(), copy.begin(), copy.end()); break;
        default: bytes.swap(held_back);
      }
    };
    const Image image = amplifier(rig.profile, 3, 900);
    const auto client = rig.client();
    client->load(image.bytes());
    CHECK(run_ramp(*client, 30, 900) == amplified_ramp(3, 30, 900));
    std::vector<std::uint64_t> written(image.view().synmem.begin(), image.view().synmem.end());
    for (std::uint64_t& word : written) word *= 5;
    client->write_synmem(0, written.data());
    std::vector<std::uint64_t> found(written.size());
    const ranvier_piece all{RANVIER_SYNMEM_PIECE, 0, 0, found.size()};
    CHECK(client->read({&all, 1}, found.data()) == 30);
    CHECK(found == written);
    CHECK(client->status().steps_done == 30);
    CHECK(faults > 20);
  }
}

TEST_CASE("records too large for the board's memory are read one by one") {
  Rig rig;
  const Image image = amplifier(rig.profile, 2, 6000);
  const auto client = rig.client();
  client->load(image.bytes());
  REQUIRE(client->status().message_room < wire::run_room(2, 6001));
  CHECK(run_ramp(*client, 4, 6000) == amplified_ramp(2, 4, 6000));
}

TEST_CASE("an observer's read that needs several messages is still of one step") {
  Rig rig;
  const Image image = amplifier(rig.profile, 2, 6000);
  const auto controller = rig.client();
  controller->load(image.bytes());
  controller->set_period(0);
  rig.sensor = [](std::uint64_t step, std::span<int> row) { row[0] = static_cast<int>(step); };
  const auto observer = rig.client();
  observer->attach(false);
  const std::vector pieces(3, core::variable_region(image.view(), 1));
  std::vector<std::uint64_t> words(9000);
  REQUIRE(observer->status().message_room < 8 * words.size());
  const std::uint64_t step = observer->read(pieces, words.data());
  CHECK(std::ranges::count(words, 2 * (step - 1) * 0x100000001) == 9000);
  CHECK(observer->status().steps_done > step);
}

TEST_CASE("one host controls, until its lease lapses and another takes over") {
  Rig rig;
  remote::Channel first(rig.connector(), std::chrono::seconds(1));
  remote::Channel second(rig.connector(), std::chrono::seconds(1));
  const auto stop = [](remote::Channel& host) {
    return host.call({Op::set_period, 0, wire::bytes_of(RANVIER_NO_PERIOD)}).status;
  };
  CHECK(stop(first) == Status::not_controller);
  CHECK(first.call({Op::acquire}).status == Status::ok);
  rig.pass(2'900'000);
  CHECK(second.call({Op::acquire}).status == Status::leased);
  CHECK(second.call({Op::status}).status == Status::ok);
  CHECK(stop(second) == Status::not_controller);
  rig.pass(200'000);
  CHECK(stop(first) == Status::ok);
  CHECK(second.call({Op::acquire}).status == Status::leased);
  rig.pass(3'100'000);
  CHECK(second.call({Op::acquire}).status == Status::ok);
  CHECK(stop(first) == Status::not_controller);
}

TEST_CASE("a request for an earlier load, or from before a restart, is refused") {
  Rig rig;
  const Image image = amplifier(rig.profile, 3);
  const auto controller = rig.client();
  controller->load(image.bytes());
  const auto observer = rig.client();
  observer->attach(false);
  std::uint64_t value = 0;
  const ranvier_piece spikes = core::variable_region(image.view(), 1);
  observer->read({&spikes, 1}, &value);
  controller->load(image.bytes());
  check_mentions(failure([&] { observer->read({&spikes, 1}, &value); }), {"no longer holds"});
  CHECK(run_ramp(*controller, 3, 1) == amplified_ramp(3, 3, 1));
  rig.reboot();
  check_mentions(failure([&] { run_ramp(*controller, 1, 1); }), {"restarted"});
}

TEST_CASE("a board on its own senses, acts, and counts the deadlines that it misses") {
  Rig rig;
  rig.client()->flash(amplifier(rig.profile, 2).bytes(), 1000);
  rig.acted.clear();
  rig.sensor = [&](std::uint64_t step, std::span<int> row) {
    row[0] = static_cast<int>(step);
    if (step == 3 || step == 5) rig.now += step == 3 ? 2500 : 900;
  };
  rig.reboot();
  rig.pass(10'000);
  CHECK(rig.acted == std::vector{0, 2, 4, 6, 8, 10, 12, 14, 16});
  CHECK(rig.client()->status().missed_deadlines == 1);

  // It pauses under a controller, and goes on when the lease lapses.
  remote::Channel host(rig.connector(), std::chrono::seconds(1));
  host.call({Op::acquire});
  rig.pass(2'999'000);
  CHECK(rig.acted.size() == 9);
  rig.pass(5'500);
  CHECK(rig.acted.size() == 14);
  CHECK(rig.client()->status().missed_deadlines == 1);
  rig.client()->set_period(RANVIER_NO_PERIOD);
  rig.pass(5'000);
  CHECK(rig.acted.size() == 14);
}

TEST_CASE("requests of random bytes are answered, and leave the board serving") {
  Rig rig;
  const Image image = amplifier(rig.profile, 3, 5);
  rig.client()->flash(image.bytes(), RANVIER_NO_PERIOD);
  remote::Channel host(rig.connector(), std::chrono::seconds(5));
  Dice dice(0);
  std::map<Status, int> seen;
  for (int round = 0; round < 6000; ++round) {
    const std::uint64_t generation = host.call({Op::acquire}).generation;
    std::vector<std::uint32_t> words(dice.between(0, 12));
    for (std::uint32_t& word : words) {
      word = dice.pick({0U, 0U, 0U, 0U, 1U, 1U, 2U, 0x10000U, 0x10001U, 0xffffffffU});
    }
    const auto op = static_cast<Op>(dice.one_in(2) ? static_cast<int>(Op::run) : dice.between(0, 28));
    ++seen[host.call({op, generation, std::as_bytes(std::span(words))}).status];
  }
  CHECK(seen[Status::ok] > 100);
  CHECK(seen[Status::bad_request] > 1000);
  host.call({Op::release});
  const auto client = rig.client();
  client->set_period(RANVIER_NO_PERIOD);
  client->load(image.bytes());
  CHECK(run_ramp(*client, 3, 5) == amplified_ramp(3, 3, 5));
}

TEST_CASE("a board that speaks another version is named as such") {
  Rig rig;
  rig.damage = [&](std::vector<std::byte>& bytes) {
    if (bytes.size() != sizeof(wire::Header)) return;
    wire::Bytes frame = bytes;
    wire::Header header = *wire::take<wire::Header>(frame);
    header.version = 7;
    std::ranges::copy(wire::bytes_of(wire::sealed(header, {})), bytes.begin());
  };
  check_mentions(failure([&] { rig.client(); }), {"version 7", "version 1"});
}

TEST_SUITE_END();
