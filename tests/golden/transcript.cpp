// A released host must be served by today's board, and a released board by today's host.
#include <boost/algorithm/hex.hpp>
#include <fstream>

#include "boards/rig.hpp"

namespace test::golden {
namespace {

struct Line {
  bool is_from_host;
  wire::Header header;
  std::string payload;

  [[nodiscard]] wire::Bytes bytes() const { return std::as_bytes(std::span(payload)); }
  [[nodiscard]] wire::Op op() const { return static_cast<wire::Op>(header.code); }
};

std::vector<Line> read_transcript() {
  std::ifstream file("tests/golden/1/transcript.txt");
  std::vector<Line> lines;
  for (std::string text; std::getline(file, text);) {
    if (text.starts_with('#')) continue;
    const std::string frame = boost::algorithm::unhex(text.substr(2));
    Line& line = lines.emplace_back(Line{text[0] == '>', {}, frame.substr(sizeof(wire::Header))});
    frame.copy(reinterpret_cast<char*>(&line.header), sizeof line.header);
    REQUIRE(std::ranges::equal(wire::bytes_of(wire::sealed(line.header, line.bytes())),
                               wire::bytes_of(line.header)));
  }
  REQUIRE(lines.size() > 40);
  return lines;
}

std::string text_of(wire::Bytes bytes) { return {reinterpret_cast<const char*>(bytes.data()), bytes.size()}; }

// Answers a request only if the transcript has the same. An upload may be cut into other parts.
class ReleasedBoard final : public remote::Transport {
 public:
  ReleasedBoard(const std::vector<Line>& lines, std::string& uploaded) : lines_(lines), uploaded_(uploaded) {}

  void send(const wire::Frame& frame, remote::Clock::duration /*limit*/) override {
    const wire::Header& asked = frame.header;
    if (asked.kind != wire::Kind::fragment) return;  // it renews the lease
    const bool is_upload = static_cast<wire::Op>(asked.code) == wire::Op::upload;
    const auto is_same = [&](const Line& line) {
      return line.is_from_host && line.header.code == asked.code &&
             line.header.generation == asked.generation &&
             (is_upload || line.payload == text_of(frame.payload));
    };
    const auto found = std::find_if(next_, lines_.end(), is_same);
    REQUIRE_MESSAGE(found != lines_.end(), "the released board never got this request: ", asked.code);
    next_ = found + (is_upload ? 0 : 1);
    if (is_upload) uploaded_ += text_of(frame.payload);
    Line answer = found[1];
    answer.header.id = asked.id;
    answer.header.nonce = asked.nonce;
    waiting_ += text_of(wire::bytes_of(wire::sealed(answer.header, answer.bytes()))) + answer.payload;
  }

  std::size_t receive(std::span<std::byte> room, remote::Clock::duration /*limit*/) override {
    const std::size_t count = waiting_.copy(reinterpret_cast<char*>(room.data()), room.size());
    waiting_.erase(0, count);
    return count;
  }

 private:
  const std::vector<Line>& lines_;
  std::vector<Line>::const_iterator next_ = lines_.begin();
  std::string& uploaded_;
  std::string waiting_;
};

// The first part of the transcript. In its image, p emits 3 times what x did in the step before.
void converse(remote::Client& client, wire::Bytes image) {
  CHECK(std::string(client.status().profile) == "stm32f405");
  client.load(image);
  const std::array input{1, -2, 30};
  std::array<int, 3> emitted{};
  const ranvier_feed feed{0, 3, input.data()};
  const ranvier_tap tap{1, 0, 1, emitted.data()};
  client.run({0, 3, {&feed, 1}, {&tap, 1}});
  CHECK(emitted == std::array{0, 3, -6});

  client.seek(100);
  const int payload = 9;
  client.write_variable(1, &payload);
  const std::uint64_t weight = 5;
  client.write_synmem(0, &weight);
  const ranvier_piece pieces[] = {{RANVIER_VARIABLE_PIECE, 1, 0, 1}, {RANVIER_SYNMEM_PIECE, 0, 0, 1}};
  std::array<std::uint64_t, 2> words{};
  CHECK(client.read(pieces, words.data()) == 100);
  CHECK(words == std::array<std::uint64_t, 2>{9, 5});
  check_mentions(refusal([&] { client.write_synmem(0, std::array{~std::uint64_t{0}}.data()); }), {"padding"});

  client.flash(image, 2000);
  CHECK(client.status().slots[0].period_us == 2000);
  client.set_period(RANVIER_NO_PERIOD);
}

// What a later board may say otherwise is left out.
std::string lasting_part(wire::Op op, const wire::Header& answer, std::string payload) {
  if (answer.code != 0) return "";  // the words of a refusal
  if (op != wire::Op::status) return payload;
  payload.resize(sizeof(ranvier_board_status));
  return payload.erase(offsetof(ranvier_board_status, message_room), sizeof(std::uint64_t));
}

}  // namespace

TEST_SUITE_BEGIN("transcript");

TEST_CASE("today's board answers a released host as it did") {
  Rig rig;
  remote::FrameLink link(rig.connector()());
  std::map<std::uint64_t, std::uint64_t> generations{{0, 0}};
  wire::Op op = wire::Op::status;
  for (int number = 0; const Line& line : read_transcript()) {
    CAPTURE(++number);
    if (line.is_from_host) {
      if (line.header.kind == wire::Kind::fragment) op = line.op();
      wire::Header header = line.header;
      header.generation = generations.at(header.generation);
      link.send(header, line.bytes(), {});
      continue;
    }
    const std::optional<wire::Frame> frame = link.receive({});
    REQUIRE(frame);
    const auto head = [](const wire::Header& h) {
      return std::tie(h.version, h.kind, h.code, h.id, h.nonce, h.offset);
    };
    CHECK(head(frame->header) == head(line.header));
    CHECK(lasting_part(op, frame->header, text_of(frame->payload)) ==
          lasting_part(op, line.header, line.payload));
    generations[line.header.generation] = frame->header.generation;
  }
}

TEST_CASE("today's host drives a released board") {
  const std::vector<Line> lines = read_transcript();
  std::string recorded;
  for (const Line& line : lines) {
    if (line.is_from_host && line.op() == wire::Op::load) break;
    if (line.is_from_host && line.op() == wire::Op::upload) recorded += line.payload;
  }
  std::vector<std::uint64_t> image(recorded.size() / 8);
  recorded.copy(reinterpret_cast<char*>(image.data()), recorded.size());

  std::string uploaded;
  remote::Client client([&] { return std::make_unique<ReleasedBoard>(lines, uploaded); },
                        std::chrono::seconds(5), [](const char*, double) {});
  converse(client, std::as_bytes(std::span(image)));
  CHECK(uploaded == recorded + recorded);
}

TEST_SUITE_END();

}  // namespace test::golden
