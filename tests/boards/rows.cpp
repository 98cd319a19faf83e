// The protocol's optional requests for rows, against the firmware's code, with the bytes on the link counted.
#include "boards/rig.hpp"
#include "image/row_source.hpp"

namespace test::board_rows {
namespace {

Image sparse_image(const BoardProfile& profile) {
  return build(parse(R"(
    overflow = "wrap"
    inputs.x.shape = [500]
    populations.p = {model = "graded_vec", shape = [200], vth = 0}
    connections.c = {type = "random", from = "x", to = "p", probability = 0.06, weights = [-100, 100]})"),
               profile);
}

// Counts a rig's bytes. It can also give the optional requests a code that no board knows.
struct Link {
  explicit Link(Rig& rig, bool hides_optional_requests = false) {
    rig.damage = [this, hides_optional_requests](std::vector<std::byte>& carried) {
      bytes += carried.size();
      wire::Bytes frame = carried;
      auto header = wire::take<wire::Header>(frame);
      if (!hides_optional_requests || !header || !frame.empty() || header->kind != wire::Kind::fragment ||
          header->code != static_cast<int>(wire::Op::capabilities))
        return;
      header->code = 15;
      std::ranges::copy(wire::bytes_of(wire::sealed(*header, {})), carried.begin());
    };
  }
  std::uint64_t bytes = 0;
};

void check_search(remote::Client& client, const Image& image, const std::vector<core::Submatrix>& parts) {
  std::vector<core::Axon> expected;
  image.rows().find_rows(0, 0, parts, expected);
  const std::vector<core::Axon> found = client.find_rows(0, 0, parts);
  CHECK(!found.empty());
  CHECK(std::ranges::equal(std::as_bytes(std::span(found)), std::as_bytes(std::span(expected))));
}

}  // namespace

TEST_SUITE_BEGIN("protocol");

TEST_CASE("attaching, finding a row and writing a word leave the rest of SynMem on the board") {
  Rig rig;
  const Image image = sparse_image(rig.profile);
  const auto loaded = image.view().synmem;
  REQUIRE(image.bytes().size() > 20'000);
  rig.client()->load(image.bytes());
  Link link(rig);
  const auto client = rig.client();
  client->attach_to_metadata(true);
  check_search(*client, image, {{{0, 500}, {7, 1}}});
  const ranvier_piece region{RANVIER_SYNMEM_PIECE, 0, 40, 1};
  const std::uint64_t changed = loaded[40] ^ std::uint64_t{1} << image.view().fields[0].offset;
  REQUIRE(client->can(wire::can_write_ranges));
  client->write_ranges(0, {{{40, 1}}}, &changed);
  std::uint64_t word = 0;
  client->read({&region, 1}, &word);
  CHECK(word == changed);
  client->read_loaded({&region, 1}, &word);
  CHECK(word == loaded[40]);
  CHECK(link.bytes < 6000);

  check_mentions(refusal([&] { client->write_ranges(0, {{{40, 1}}}, std::array{changed ^ 1}.data()); }),
                 {"index"});
  check_mentions(refusal([&] { client->find_rows(0, 0, {{{{0, 500}, {0, 1}}, {{0, 500}, {1, 1}}}}); }),
                 {"do not rise"});
  CHECK(std::ranges::equal(client->whole_image(), image.bytes()));
}

TEST_CASE("searches and writes that outgrow the board's room take several messages") {
  Rig rig;
  const Image image = build(parse(R"(
    overflow = "wrap"
    inputs.x.shape = [2000]
    populations.p = {model = "graded_vec", shape = [4], vth = 0}
    connections.c = {type = "random", from = "x", to = "p", probability = 0.9, weights = [-100, 100]})"),
                            rig.profile);
  rig.client()->load(image.bytes());
  const auto client = rig.client();
  const std::span<const std::uint64_t> loaded = image.view().synmem;
  REQUIRE(client->status().message_room < 23 * loaded.size());
  std::vector<core::Submatrix> parts;
  for (std::uint32_t source = 0; source < 2000; ++source)
    parts.insert(parts.end(), {{{source, 1}, {0, 1}}, {{source, 1}, {3, 1}}});
  for (const auto& searched : {std::vector<core::Submatrix>{{{0, 2000}, {0, 4}}}, parts}) {
    client->attach_to_metadata(true);
    check_search(*client, image, searched);
  }
  std::vector<core::WordRange> ranges;
  std::vector<std::uint64_t> written;
  for (const std::uint64_t word : loaded) {
    ranges.push_back({ranges.size(), 1});
    written.push_back(word ^ std::uint64_t{1} << image.view().fields[0].offset);
  }
  client->write_ranges(0, ranges, written.data());
  std::vector<std::uint64_t> found(written.size());
  client->read({{{RANVIER_SYNMEM_PIECE, 0, 0, found.size()}}}, found.data());
  CHECK(found == written);
}

TEST_CASE("the image is downloaded once, if the board serves no rows or they have cost as much") {
  for (const bool is_old : {true, false}) {
    Rig rig;
    const Image image = sparse_image(rig.profile);
    rig.client()->load(image.bytes());
    Link link(rig, is_old);
    const auto client = rig.client();
    client->attach_to_metadata(false);
    CHECK(client->can(wire::can_write_ranges) == !is_old);
    CHECK(link.bytes < 4000);
    for (int i = 0; i < 20; ++i) check_search(*client, image, {{{0, 500}, {0, 200}}});
    CHECK(link.bytes > image.bytes().size());
    CHECK(link.bytes < 3 * image.bytes().size());
  }
}

TEST_SUITE_END();

}  // namespace test::board_rows
