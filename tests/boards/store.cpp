#include "boards/rig.hpp"
#include "remote/backup.hpp"

using namespace test;
using Tear = StrictFlash::Tear;

namespace {

std::vector<std::byte> bytes_of(const Image& image) { return {image.bytes().begin(), image.bytes().end()}; }

// What the board holds after a loss of power; empty if nothing.
std::vector<std::byte> boots(Rig& rig) {
  rig.store.operations_before_cut = -1;
  rig.reboot();
  const auto client = rig.client();
  if (client->status().image_bytes == 0) return {};
  const wire::Bytes held = client->attach(false);
  return {held.begin(), held.end()};
}

// Returns whether the board confirmed the image.
bool flash_until_cut(Rig& rig, const Image& image, int operations, Tear tear) {
  rig.store.operations_before_cut = operations;
  rig.store.tear = tear;
  try {
    rig.client()->flash(image.bytes(), RANVIER_NO_PERIOD);
    return true;
  } catch (const PowerCut&) {
    return false;
  }
}

// Cuts the power at each operation of an update in turn, and from each outcome does so again for the next.
void check_every_cut(Rig& rig, std::span<const Image> updates, int& cuts) {
  if (updates.empty()) return;
  const StrictFlash before = rig.store;
  const std::vector<std::byte> old_image = boots(rig);
  bool confirmed = false;
  for (int operation = 0; !confirmed; ++operation) {
    for (const Tear tear :
         {Tear::untouched, Tear::prefix, Tear::suffix, Tear::scattered_bits, Tear::complete}) {
      INFO("operation ", operation, ", tear ", static_cast<int>(tear));
      rig.store = before;
      boots(rig);
      confirmed = flash_until_cut(rig, updates[0], operation, tear);
      const std::vector<std::byte> found = boots(rig);
      REQUIRE((found == bytes_of(updates[0]) || (!confirmed && found == old_image)));
      cuts += confirmed ? 0 : 1;
      check_every_cut(rig, updates.subspan(1), cuts);
    }
  }
}

void change_record(StrictFlash& store, int slot, std::uint64_t ranvier_slot::* member, std::uint64_t value) {
  std::byte* start = &store.cells[slot * StrictFlash::usual_slot_bytes];
  SlotRecord record{};
  std::memcpy(&record, start, sizeof record);
  record.slot.*member = value;
  record.seal_into(start);
}

// Gives the board a state that no boot would give it, and leaves it running with a long period.
void set_to_work(Rig& rig, const Image& image) {
  const auto client = rig.client();
  client->set_period(RANVIER_NO_PERIOD);
  client->load(image.bytes());
  client->seek(300);
  std::vector<std::uint64_t> words(image.view().synmem.begin(), image.view().synmem.end());
  for (std::uint64_t& word : words) word *= 5;
  client->write_synmem(0, words.data());
  client->set_period(1'000'000'000);
}

void check_still_at_work(Rig& rig, const Image& image) {
  const auto client = rig.client();
  REQUIRE(std::ranges::equal(client->attach(false), image.bytes()));
  CHECK(client->status().period_us == 1'000'000'000);
  std::vector<std::uint64_t> words(image.view().synmem.size());
  const ranvier_piece all{RANVIER_SYNMEM_PIECE, 0, 0, words.size()};
  CHECK(client->read({&all, 1}, words.data()) > 300);
  CHECK(std::ranges::equal(words, image.view().synmem, {}, {}, [](std::uint64_t word) { return 5 * word; }));
}

// The host dies before it has sent so many requests. Returns false if the flash was done by then.
bool die_in_flash(Rig& rig, const Image& image, int requests) {
  const auto client = rig.client();
  bool is_confirmed = false;
  rig.damage = [&](std::vector<std::byte>& bytes) {
    wire::Bytes frame = bytes;
    const auto header = wire::take<wire::Header>(frame);
    if (is_confirmed || !header || header->magic != wire::magic || header->kind != wire::Kind::fragment)
      return;
    if (requests-- == 0) throw PowerCut();
    is_confirmed = header->code == static_cast<int>(wire::Op::confirm);
  };
  try {
    client->flash(image.bytes(), RANVIER_NO_PERIOD);
  } catch (const PowerCut&) {
    rig.now += 3'100'000;
  }
  rig.damage = [](std::vector<std::byte>&) {};
  rig.pass(100);
  return !is_confirmed;
}

// Its image is about `sources` times 256 bytes, none of which is alike for two seeds.
Image layer(const BoardProfile& profile, std::uint64_t sources, int seed) {
  Network network;
  network.inputs["x"] = {{"shape", {static_cast<int>(sources)}}};
  network.populations["p"] = {{"model", "graded_vec"}, {"shape", {256}}, {"vth", 0}};
  network.connections["c"] = {{"type", "linear"},
                              {"from", "x"},
                              {"to", "p"},
                              {"weight_bits", 8},
                              {"weights", Dice(seed).tensor({256, sources}, -128, 127)}};
  return build(network, profile);
}

constexpr std::uint64_t large_slot_bytes = 160 << 10;

std::vector<std::uint64_t> read_synmem(remote::Client& client) {
  std::vector<std::uint64_t> words(client.image().connections[0].words);
  client.read(std::array{core::connection_region(client.image(), client.image().connections[0])},
              words.data());
  return words;
}

// What p emits in the step after every third source has spiked.
std::vector<int> respond(remote::Client& client) {
  std::vector<int> row(client.image().groups[0].size);
  for (std::size_t i = 0; i < row.size(); i += 3) row[i] = 1;
  std::vector<int> emitted(2 * 256);
  const ranvier_feed feed{0, 1, row.data()};
  const ranvier_tap tap{1, 0, 1, emitted.data()};
  client.run({client.steps_done(), 2, {&feed, 1}, {&tap, 1}});
  return {emitted.begin() + 256, emitted.end()};
}

void check_runs(remote::Client& client, const Image& image) {
  REQUIRE(std::ranges::equal(client.attach(true), image.bytes()));
  const Tensor weights = Session(Device("ref"), image).get("c.weights");
  std::vector<int> sums(256);
  for (std::size_t i = 0; i < weights.values.size(); ++i)
    sums[i / weights.shape[1]] += i % weights.shape[1] % 3 == 0 ? weights.values[i] : 0;
  CHECK(respond(client) == sums);
  CHECK(std::ranges::equal(read_synmem(client), image.view().synmem));
}

}  // namespace

TEST_SUITE_BEGIN("store");

TEST_CASE("power is cut at every erase and write, on a blank store and with one or both slots in use") {
  for (int earlier = 0; earlier <= 3; ++earlier) {
    CAPTURE(earlier);
    Rig rig;
    for (int i = 0; i < earlier; ++i) {
      rig.client()->flash(amplifier(rig.profile, 10 + i, 1000).bytes(), RANVIER_NO_PERIOD);
    }
    const std::array updates{amplifier(rig.profile, 1, 2000), amplifier(rig.profile, 2)};
    int cuts = 0;
    check_every_cut(rig, updates, cuts);
    CHECK(cuts > 1000);
  }
}

TEST_CASE("a slot that has decayed is passed over, and is the one that the next update takes") {
  Rig rig;
  const std::array images{amplifier(rig.profile, 1), amplifier(rig.profile, 2), amplifier(rig.profile, 3)};
  rig.client()->flash(images[0].bytes(), RANVIER_NO_PERIOD);
  rig.client()->flash(images[1].bytes(), RANVIER_NO_PERIOD);
  rig.store.cells[rig.client()->status().booted_slot * StrictFlash::usual_slot_bytes + 700] ^= std::byte{1};
  CHECK(boots(rig) == bytes_of(images[0]));
  int cuts = 0;
  check_every_cut(rig, std::span(images).last(1), cuts);
  CHECK(cuts > 0);
}

TEST_CASE("a newer image that is whole but does not boot is the one that the next update takes") {
  Rig rig;
  const std::array images{amplifier(rig.profile, 1), amplifier(rig.profile, 2), amplifier(rig.profile, 3)};
  rig.client()->flash(images[0].bytes(), RANVIER_NO_PERIOD);
  rig.client()->flash(images[1].bytes(), RANVIER_NO_PERIOD);
  change_record(rig.store, rig.client()->status().booted_slot, &ranvier_slot::period_us,
                std::uint64_t{1} << 50);
  CHECK(boots(rig) == bytes_of(images[0]));
  int cuts = 0;
  check_every_cut(rig, std::span(images).last(1), cuts);
  CHECK(cuts > 0);
}

TEST_CASE("an update whose number would wrap to 0, which never boots, is not confirmed") {
  Rig rig;
  const Image first = amplifier(rig.profile, 1);
  rig.client()->flash(first.bytes(), RANVIER_NO_PERIOD);
  change_record(rig.store, rig.client()->status().booted_slot, &ranvier_slot::sequence, UINT64_MAX);
  check_mentions(failure([&] { rig.client()->flash(amplifier(rig.profile, 2).bytes(), RANVIER_NO_PERIOD); }),
                 {"count of updates"});
  CHECK(boots(rig) == bytes_of(first));
}

TEST_CASE("an image that does not read back is rolled back") {
  Rig rig;
  const Image first = amplifier(rig.profile, 1);
  rig.client()->flash(first.bytes(), 500);
  rig.store.ignores_writes = true;
  check_mentions(failure([&] { rig.client()->flash(amplifier(rig.profile, 2).bytes(), RANVIER_NO_PERIOD); }),
                 {"does not read back"});
  const ranvier_board_status status = rig.client()->status();
  CHECK(status.map_hash == first.map().hash);
  CHECK(status.period_us == 500);
}

TEST_CASE("an image on trial is rolled back when its host falls silent") {
  Rig rig;
  const Image first = amplifier(rig.profile, 1);
  const Image second = amplifier(rig.profile, 2);
  rig.client()->flash(first.bytes(), RANVIER_NO_PERIOD);
  const auto stop_at_confirm = [](std::vector<std::byte>& bytes) {
    wire::Bytes frame = bytes;
    const auto header = wire::take<wire::Header>(frame);
    if (header && header->kind == wire::Kind::fragment &&
        header->code == static_cast<int>(wire::Op::confirm)) {
      throw PowerCut();
    }
  };
  rig.damage = stop_at_confirm;
  CHECK_THROWS_AS(rig.client()->flash(second.bytes(), RANVIER_NO_PERIOD), PowerCut);
  CHECK(rig.client()->status().map_hash == second.map().hash);
  rig.pass(3'100'000);
  CHECK(rig.client()->status().map_hash == first.map().hash);
  CHECK(boots(rig) == bytes_of(first));
}

TEST_CASE("a host that dies at any request of a flash leaves the live state, at either end of the memory") {
  for (int earlier = 0; earlier <= 1; ++earlier) {
    Rig rig;
    for (int i = 0; i < earlier; ++i) rig.client()->flash(amplifier(rig.profile, 9).bytes(), 100);
    const Image live = amplifier(rig.profile, 3, 500);
    const Image next = amplifier(rig.profile, 2, 900);
    set_to_work(rig, live);
    CHECK_FALSE(remote::Backup::is_needed(*rig.client(), next.bytes()));
    int requests = 0;
    for (; die_in_flash(rig, next, requests); ++requests) {
      INFO("earlier ", earlier, ", request ", requests);
      check_still_at_work(rig, live);
    }
    CHECK(requests > 10);
    CHECK(rig.client()->status().map_hash == next.map().hash);
  }
}

TEST_CASE("the host puts back the state of a board that has no memory for two images") {
  Rig rig;
  const Image live = amplifier(rig.profile, 3, 5000);
  const Image next = amplifier(rig.profile, 2, 5000);
  set_to_work(rig, live);
  {
    const auto client = rig.client();
    REQUIRE(remote::Backup::is_needed(*client, next.bytes()));
    remote::Backup backup(*client);
    client->set_period(RANVIER_NO_PERIOD);
    client->load(next.bytes());
    backup.restore();
  }
  check_still_at_work(rig, live);
}

TEST_CASE("a board that runs on its own refuses a load, whichever host asks") {
  Rig rig;
  const Image live = amplifier(rig.profile, 3, 500);
  set_to_work(rig, live);
  check_mentions(refusal([&] { rig.client()->load(amplifier(rig.profile, 2).bytes()); }), {"ranvier stop"});
  check_still_at_work(rig, live);
}

TEST_CASE("a corrupt, foreign or oversized image never touches the store, and the board goes on") {
  Rig rig;
  const Image good = amplifier(rig.profile, 1);
  rig.client()->flash(good.bytes(), RANVIER_NO_PERIOD);
  const std::vector<std::byte> cells = rig.store.cells;
  std::vector<std::byte> corrupt = bytes_of(good);
  corrupt[400] ^= std::byte{8};
  BoardProfile altered = rig.profile;
  ++altered.core["delay"];

  const auto check_refused = [&](wire::Bytes image, std::initializer_list<const char*> parts) {
    check_mentions(refusal([&] { rig.client()->flash(image, RANVIER_NO_PERIOD); }), parts);
    check_mentions(refusal([&] { rig.client()->load(image); }), parts);
    CHECK(rig.client()->status().map_hash == good.map().hash);
  };
  check_refused(corrupt, {"damaged", "checksum"});
  check_refused(amplifier(BoardProfile::load("emulator"), 1).bytes(), {"'emulator'", "'stm32f405'"});
  check_refused(amplifier(altered, 1).bytes(), {"other limits"});
  check_refused(std::vector<std::byte>(200'000), {"200000 bytes"});
  CHECK(rig.store.cells == cells);
}

TEST_CASE("a store that the processor cannot address is read into the memory") {
  Rig rig;
  rig.store.is_mapped = false;
  const std::array updates{amplifier(rig.profile, 1, 2000), amplifier(rig.profile, 2)};
  rig.client()->flash(updates[1].bytes(), RANVIER_NO_PERIOD);
  int cuts = 0;
  check_every_cut(rig, std::span(updates).first(1), cuts);
  CHECK(cuts > 10);
}

TEST_CASE("an image that is larger than the memory is flashed, and runs in place") {
  Rig rig(large_slot_bytes);
  const Image image = layer(rig.profile, 500, 1);
  REQUIRE(image.bytes().size() > rig.profile.memory_bytes);
  Dice dice(0);  // lost frames make the host cut the upload at odd places
  rig.damage = [&](std::vector<std::byte>& bytes) {
    if (bytes.size() > 64 && dice.one_in(20)) bytes.pop_back();
  };
  rig.client()->flash(image.bytes(), RANVIER_NO_PERIOD);
  rig.damage = [](std::vector<std::byte>&) {};
  rig.reboot();
  const auto client = rig.client();
  check_runs(*client, image);

  std::vector<std::uint64_t> words = read_synmem(*client);
  client->write_synmem(0, words.data());
  words.back() ^= 1;
  check_mentions(refusal([&] { client->write_synmem(0, words.data()); }), {"'c' cannot change", "no RAM"});
  check_runs(*client, image);
}

TEST_CASE("a run of a large image borrows the spare slot, and the flashed image still boots") {
  Rig rig(large_slot_bytes);
  const Image flashed = amplifier(rig.profile, 1);
  rig.client()->flash(flashed.bytes(), RANVIER_NO_PERIOD);
  // The first two go straight to the store, and the third only once the board has seen what it needs.
  for (const Image& image :
       {layer(rig.profile, 500, 1), layer(rig.profile, 510, 2), layer(rig.profile, 420, 3)}) {
    const auto client = rig.client();
    client->load(image.bytes());
    check_runs(*client, image);
    CHECK(remote::Backup::is_needed(*client, flashed.bytes()));
  }
  CHECK(boots(rig) == bytes_of(flashed));
}

TEST_CASE("a flash takes the slot of a large image that was only loaded") {
  Rig rig(large_slot_bytes);
  const Image large = layer(rig.profile, 500, 1);
  const Image small = layer(rig.profile, 5, 2);
  rig.client()->load(large.bytes());
  rig.store.on_erase = [] { throw DeviceError("the host is gone"); };
  failure([&] { rig.client()->flash(small.bytes(), RANVIER_NO_PERIOD); });
  CHECK(rig.client()->status().image_bytes == 0);
  rig.store.on_erase = [] {};
  rig.pass(3'100'000);
  rig.client()->flash(small.bytes(), RANVIER_NO_PERIOD);
  check_runs(*rig.client(), small);
}

TEST_CASE("a damaged or cut upload that goes straight to the store leaves the earlier image") {
  Rig rig(large_slot_bytes);
  const Image live = amplifier(rig.profile, 3, 500);
  const Image large = layer(rig.profile, 500, 1);
  rig.client()->flash(live.bytes(), RANVIER_NO_PERIOD);
  set_to_work(rig, live);
  CHECK_FALSE(remote::Backup::is_needed(*rig.client(), large.bytes()));
  std::vector<std::byte> corrupt = bytes_of(large);
  corrupt[100'000] ^= std::byte{8};
  check_mentions(refusal([&] { rig.client()->flash(corrupt, RANVIER_NO_PERIOD); }), {"damaged"});
  check_still_at_work(rig, live);

  int operations = 0;
  for (; !flash_until_cut(rig, large, operations, static_cast<Tear>(operations % 4)); operations += 31)
    REQUIRE(boots(rig) == bytes_of(live));
  CHECK(operations > 200);
  CHECK(boots(rig) == bytes_of(large));
}

TEST_CASE("a connection that learns may be larger than a message") {
  Rig rig(large_slot_bytes);
  const Image image = build(parse(R"(inputs.x.shape = [270]
      populations.p = {model = "lif", shape = [256]}
      connections.c = {type = "learning_dense", from = "x", to = "p", weights = 2, sign_mode = "excitatory", dw = "x0"})"),
                            rig.profile);
  const auto client = rig.client();
  client->load(image.bytes());
  REQUIRE(client->status().message_room < image.view().synmem.size_bytes());
  Session changed(Device("ref"), image);
  changed.set("c.weights", Dice(0).tensor({256, 270}, 0, 255));
  client->write_synmem(0, changed.synmem("c").data());
  CHECK(read_synmem(*client) == changed.synmem("c"));
}

TEST_CASE("neither a slow wire nor a long erase lapses the lease") {
  Rig rig(large_slot_bytes);
  rig.microseconds_per_byte = 8333;  // 1200 baud, at which a frame takes three leases
  rig.store.on_erase = [&] { rig.now += 4'000'000; };
  for (const Image& image : {layer(rig.profile, 20, 1), layer(rig.profile, 500, 2)}) {
    rig.client()->flash(image.bytes(), RANVIER_NO_PERIOD);
    CHECK(rig.client()->status().map_hash == image.map().hash);
  }
  CHECK(rig.baud_changes == 0);
}

TEST_CASE("the compiler accepts what a board can flash and run, and no more") {
  Rig rig(BoardProfile::load("stm32f405").slot_bytes + 256);
  BoardProfile boundless = rig.profile;
  boundless.slot_bytes = UINT32_MAX;
  // The image grows by 256 bytes with each source.
  const std::uint64_t most = 1400 + (rig.profile.slot_bytes - layer(boundless, 1400, 0).bytes().size()) / 256;
  std::uint64_t sources = most;
  while (layer(boundless, sources, 0).bytes().size() > rig.profile.slot_bytes) --sources;  // a core costs too
  const Image largest = layer(rig.profile, sources, 0);
  CHECK(largest.map().memory->read_only == Names{"c"});
  rig.client()->flash(largest.bytes(), RANVIER_NO_PERIOD);
  CHECK(rig.client()->status().map_hash == largest.map().hash);
  check_mentions(refusal([&] { layer(rig.profile, most + 1, 0); }),
                 {"a slot of the board's flash holds 392960"});
  check_mentions(refusal([&] { rig.client()->flash(layer(boundless, most + 1, 0).bytes(), 0); }), {"392960"});

  int neurons = 1;
  for (int more = 1 << 13; more != 0; more /= 2) {
    if (refusal([&] { amplifier(rig.profile, 1, neurons + more); }) == "nothing was refused") neurons += more;
  }
  check_mentions(refusal([&] { amplifier(rig.profile, 1, neurons + 1); }), {"bytes of RAM", "116736"});
  const Image fullest = amplifier(rig.profile, 1, neurons);
  rig.client()->flash(fullest.bytes(), RANVIER_NO_PERIOD);
  const CoreMap::Memory use = *fullest.map().memory;
  CHECK(rig.profile.memory_bytes - use.ram_bytes < 32);
  CHECK(rig.client()->status().message_room > 4 * static_cast<std::uint64_t>(neurons));
}

TEST_SUITE_END();
