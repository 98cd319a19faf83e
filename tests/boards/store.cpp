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
  std::byte* start = &store.cells[slot * StrictFlash::slot_bytes];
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
  rig.store.cells[rig.client()->status().booted_slot * StrictFlash::slot_bytes + 700] ^= std::byte{1};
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

TEST_SUITE_END();
