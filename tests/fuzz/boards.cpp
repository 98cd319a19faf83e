// Both ends of the wire protocol, and the store.
#include "boards/rig.hpp"
#include "fuzz/targets.hpp"

namespace test::fuzz {
namespace {

using std::uint32_t;
using std::uint64_t;
using wire::Op;

const Image& board_image() {
  static const Image image = sample_images(BoardProfile::load("stm32f405"))[1];
  return image;
}

// Sends whole frames as they are, and keeps the last that came back.
class RawHost {
 public:
  explicit RawHost(Rig& rig) : link_(rig.connector()()) {}

  void send(const wire::Frame& frame) {
    link_->send(frame, {});
    while (const std::size_t count = link_->receive(reader_.room(), {})) {
      reader_.received(count);
      while (const auto reply = reader_.next()) last = reply->header;
    }
  }

  wire::Header last;

 private:
  std::unique_ptr<remote::Transport> link_;
  std::vector<uint64_t> buffer_ = std::vector<uint64_t>(256);
  wire::FrameReader reader_{std::as_writable_bytes(std::span(buffer_)), 1024};
};

class Script {
 public:
  template <class... Records>
  Script& ask(Op op, const Records&... records) {
    const std::string message = (std::string() + ... + text_of(wire::bytes_of(records)));
    return ask_in_fragments(op, message, 1024);
  }

  Script& ask_in_fragments(Op op, std::string_view message, uint32_t piece) {
    wire::Header header{.kind = wire::Kind::fragment,
                        .code = static_cast<std::uint16_t>(op),
                        .id = ++id_,
                        .nonce = 1,
                        .total = static_cast<uint32_t>(message.size()),
                        .limit = 256};
    do {
      const std::string_view payload = message.substr(header.offset, piece);
      header.length = payload.size();
      (bytes += text_of(wire::bytes_of(header))) += payload;
    } while ((header.offset += piece) < message.size());
    return *this;
  }

  std::string bytes;

 private:
  uint32_t id_ = 0;
};

uint32_t indexed_connection(const core::ImageView& image) {
  const auto found =
      std::ranges::find(image.connections, RANVIER_INDEXED_ROWS, &core::Connection::addressing);
  if (found == image.connections.end()) throw std::logic_error("the sample image has no indexed rows");
  return core::index_of(image, *found);
}

core::Submatrix all_synapses(const core::ImageView& image, uint32_t connection) {
  const core::Connection& record = image.connections[connection];
  return {{0, image.groups[record.source].size}, {0, image.groups[record.target].size}};
}

Samples frame_samples() {
  const std::string image = text_of(amplifier(BoardProfile::load("stm32f405"), 3).bytes());
  Script update;
  update.ask(Op::acquire)
      .ask(Op::begin_upload, uint64_t{image.size()})
      .ask_in_fragments(Op::upload, image, 1000);
  Script flash = update;
  for (std::size_t at = 0; at < image.size() + 256; at += StrictFlash::sector_bytes) {
    flash.ask(Op::store).ask(Op::store);
  }
  const core::ImageView& view = board_image().view();
  const std::string words =
      text_of(wire::bytes_of(uint64_t{2})) + text_of(std::as_bytes(view.words(view.connections[2])));
  const uint32_t indexed = indexed_connection(view);
  const core::Submatrix everything = all_synapses(view, indexed);
  return {update.ask(Op::load).bytes,
          flash.ask(Op::trial).ask(Op::confirm, uint64_t{50}).ask(Op::release).bytes,
          Script()
              .ask(Op::status)
              .ask(Op::read_image, wire::ImageRange{8, 400})
              .ask(Op::read_loaded, ranvier_piece{RANVIER_SYNMEM_PIECE, 0, 0, 1})
              .ask(Op::find_rows, wire::RowSearch{indexed, 0, 2}, everything)
              .ask(Op::read, core::variable_region(view, 1), ranvier_piece{RANVIER_SYNMEM_PIECE, 0, 0, 1})
              .bytes,
          Script()
              .ask(Op::acquire)
              .ask_in_fragments(Op::write_synmem, words, 1024)
              .ask_in_fragments(Op::write_variable, text_of(wire::bytes_of(std::array{0, 0, 1, 0, 1, 0})), 16)
              .ask(Op::write_ranges, wire::RangeWrite{2, 1}, core::WordRange{0, 1},
                   view.words(view.connections[2])[0])
              .ask(Op::seek, uint64_t{7})
              .ask(Op::run, wire::RunRequest{7, 4, 1, 1}, wire::Feed{0, 1}, wire::Tap{0, 1, 2},
                   std::array<char, 2>{4, 5})
              .ask(Op::set_period, uint64_t{100})
              .bytes};
}

// The input is frames, in which three members have other meanings: `generation` is what differs from the
// board's, `reserved` the milliseconds that pass afterwards, and `payload_check` the bytes that are lost.
bool serve_frames(std::string_view input) {
  static const StrictFlash flashed = [] {
    Rig rig;
    rig.client()->flash(board_image().bytes(), RANVIER_NO_PERIOD);
    return rig.store;
  }();
  Rig rig;
  rig.store = flashed;
  rig.reboot();
  RawHost host(rig);
  const auto ask_status = [&](uint64_t nonce) {
    host.send(
        {wire::sealed({.kind = wire::Kind::fragment, .code = 1, .id = UINT32_MAX, .nonce = nonce}, {}), {}});
  };
  ask_status(99);
  bool is_accepted = true;
  for (wire::Bytes rest = std::as_bytes(std::span(input)); auto header = wire::take<wire::Header>(rest);) {
    const wire::Bytes given = rest.first(std::min<std::size_t>(header->length, rest.size()));
    rest = rest.subspan(given.size());
    std::vector<std::byte> payload(given.begin(), given.end());
    // A billion steps are a fair request, but not a quick one.
    const bool may_run = header->code == static_cast<int>(Op::run) || given.size() != header->total;
    for (uint32_t at = offsetof(wire::RunRequest, steps) + 1;
         may_run && at < offsetof(wire::RunRequest, feeds); ++at) {
      const uint32_t place = given.size() == header->total ? at : at - header->offset;
      if (place < payload.size()) payload[place] = {};
    }
    const std::size_t kept = payload.size() - header->payload_check % (payload.size() + 1);
    header->generation ^= host.last.generation;
    host.send({wire::sealed(*header, payload), std::span(payload).first(kept)});
    is_accepted = is_accepted && host.last.id == header->id && host.last.code == 0;
    rig.now += uint64_t{1000} * header->reserved;
    rig.pass(100);
  }
  // Whatever came before, the board answers a host that asks again.
  for (const uint64_t nonce : {0x5eed0001, 0x5eed0002}) ask_status(nonce);
  REQUIRE((host.last.nonce == 0x5eed0002 && host.last.code == 0));
  return is_accepted;
}

// Each 4 bytes change one byte of the board's replies: which reply, where, and the bits to flip.
struct Slip {
  std::uint8_t reply;
  std::uint8_t bits;
  std::uint16_t place;
};

class LyingBoard final : public remote::Transport {
 public:
  LyingBoard(Rig& rig, wire::Bytes slips) : link_(rig.connector()()), slips_(slips) {}

  void send(const wire::Frame& frame, remote::Clock::duration limit) override {
    if (++sent_ > 100) throw DeviceError("the talk goes on too long");
    // A host that is refused the lease waits in real time.
    if (frame.header.kind == wire::Kind::fragment)
      may_lie_ = frame.header.code != static_cast<int>(Op::acquire);
    link_->send(frame, limit);
  }

  std::size_t receive(std::span<std::byte> room, remote::Clock::duration limit) override {
    std::size_t size = 0;
    while (const std::size_t count = link_->receive(room.subspan(size), limit)) size += count;
    if (size == 0 || !may_lie_) return size;
    for (wire::Bytes rest = slips_; const auto slip = wire::take<Slip>(rest);) {
      if (slip->reply == sent_) room[slip->place % size] ^= std::byte{slip->bits};
    }
    wire::Bytes payload = room.first(size);
    const wire::Header header = wire::take<wire::Header>(payload).value_or(wire::Header{});
    payload = payload.first(std::min<std::size_t>(header.length, payload.size()));
    std::ranges::copy(wire::bytes_of(wire::sealed(header, payload)), room.data());
    return sizeof header + payload.size();
  }

 private:
  std::unique_ptr<remote::Transport> link_;
  wire::Bytes slips_;
  int sent_ = 0;
  bool may_lie_ = false;
};

Samples answer_samples() {
  std::string harmless;
  for (std::uint8_t reply = 1; reply < 60; ++reply) harmless += text_of(wire::bytes_of(Slip{reply, 0, 64}));
  return {harmless};
}

bool hear_answers(std::string_view input) try {
  Rig rig;
  remote::Client client([&] { return std::make_unique<LyingBoard>(rig, std::as_bytes(std::span(input))); },
                        std::chrono::seconds(5), [](const char*, double) {});
  const core::ImageView& view = board_image().view();
  client.flash(board_image().bytes(), RANVIER_NO_PERIOD);
  client.attach_to_metadata(true);
  const uint32_t indexed = indexed_connection(view);
  client.find_rows(indexed, 0, std::array{all_synapses(view, indexed)});
  if (!std::ranges::equal(client.whole_image(), board_image().bytes())) return false;
  if (!std::ranges::equal(client.attach(true), board_image().bytes())) return false;
  constexpr uint32_t steps = 4;
  std::vector<std::int32_t> rows(steps * view.variables[0].words());
  const ranvier_tap tap{0, 0, 1, rows.data()};
  client.run({0, steps, {}, {&tap, 1}});
  const std::array pieces{core::variable_region(view, 0), ranvier_piece{RANVIER_SYNMEM_PIECE, 0, 0, 1}};
  std::vector<uint64_t> words(core::region_words(pieces[0]) + 1);
  client.read(pieces, words.data());
  return true;
} catch (const Error&) {
  return false;
}

constexpr std::size_t stored_image_offset = 256;

// The input is both records, and then one image for both.
Samples store_samples() {
  Rig rig;
  for (const uint64_t period : {RANVIER_NO_PERIOD, uint64_t{100}})
    rig.client()->flash(board_image().bytes(), period);
  const auto record = [&](int slot) {
    return text_of(
        std::span(rig.store.cells).subspan(slot * StrictFlash::usual_slot_bytes, sizeof(SlotRecord)));
  };
  return {record(0) + record(1) + text_of(board_image().bytes())};
}

// Whatever the store holds, the board starts, and then boots what is flashed.
bool boot_from(std::string_view input) {
  wire::Bytes rest = std::as_bytes(std::span(input));
  const auto records = wire::take<std::array<SlotRecord, 2>>(rest);
  if (!records) return false;
  const std::vector<uint64_t> forged = mended_image(text_of(rest));
  bool may_run = true;
  accepts([&] { may_run = is_modest(Image(forged, "forged")); });
  Rig rig;
  for (const int slot : {0, 1}) {
    const auto cells = std::span(rig.store.cells)
                           .subspan(slot * StrictFlash::usual_slot_bytes, StrictFlash::usual_slot_bytes);
    const auto room = cells.subspan(stored_image_offset);
    const wire::Bytes image = slot == 0 ? board_image().bytes() : std::as_bytes(std::span(forged));
    std::copy_n(image.data(), std::min(image.size(), room.size()), room.data());
    SlotRecord record = (*records)[slot];
    if (!may_run) record.slot.period_us = RANVIER_NO_PERIOD;
    record.image_check =
        record.reserved ^ wire::checksum(room.first(std::min(record.slot.bytes, room.size())));
    record.seal_into(cells.data());
  }
  rig.reboot();
  rig.pass(300);
  const bool has_booted = rig.client()->status().image_bytes != 0;
  static const Image next = amplifier(rig.profile, 5);
  const std::string cause = failure([&] { rig.client()->flash(next.bytes(), RANVIER_NO_PERIOD); });
  if (cause.ends_with("is used up; erase it")) return false;
  rig.reboot();
  REQUIRE(rig.client()->status().map_hash == next.view().map_hash);
  return has_booted;
}

}  // namespace

const Target frames{"frames", &frame_samples, &serve_frames, 1500};
const Target answers{"answers", &answer_samples, &hear_answers, 300};
const Target store{"store", &store_samples, &boot_from, 300};

}  // namespace test::fuzz
