// A read or a write of SynMem costs the words that it touches, counted at the driver.
#include <dlfcn.h>

#include "devices/partial_writes.hpp"
#include "plugins/counting_driver.hpp"
#include "support/partial_access.hpp"

namespace test::access_cost {
namespace {

std::filesystem::path driver_folder() { return home_folder() / "../test-drivers/counting"; }

DriverCounts& counts() {
  static void* const library = dlopen((driver_folder() / "counting.so").c_str(), RTLD_NOW);
  REQUIRE(library != nullptr);
  return *static_cast<DriverCounts*>(dlsym(library, "ranvier_driver_counts"));
}

Session counted(const Image& image, bool has_partial_writes = true) {
  counts() = {has_partial_writes};
  return {
      Device("counting:" + (home_folder() / "drivers/ref.so").string(), {.driver_paths = {driver_folder()}}),
      image};
}

template <class Action>
std::uint64_t words_of(Action action) {
  counts().words = 0;
  action();
  return counts().words;
}

Network large_network() {
  Network network = parse(R"(
    populations.a = {model = "lif", shape = [600]}
    populations.b = {model = "lif", shape = [16, 6, 6]}
    populations.c = {model = "lif", shape = [256, 6, 6]}
    connections.dense = {type = "dense", from = "a", to = "a", weights = 2}
    connections.sparse = {type = "random", from = "a", to = "c", probability = 0.03, weights = [-900, 900]})");
  network.connections["kernel"] = {{"type", "conv2d"},
                                   {"from", "b"},
                                   {"to", "c"},
                                   {"padding", 1},
                                   {"weights", Dice(1).tensor({256, 16, 3, 3}, -99, 99)}};
  return network;
}

}  // namespace

TEST_SUITE_BEGIN("access_cost");

TEST_CASE("a list of events sends only the rows that hold one, and its probe needs no tap") {
  Session session = counted(build(parse(R"(
    inputs.x = {shape = [100000], format = "events"}
    probes.x = {target = "x.spikes", format = "events"})")));
  const std::vector<InputEvent> events{{7, 0}, {7, 99999}, {8, 5}, {290, 5}};
  session.schedule("x", events);
  CHECK(events_of(session.step(300).at("x")) == events);
  CHECK(counts().row_words == 3 * 100000);
}

TEST_CASE("a row, a source, a list and a synapse cost their own words") {
  for (const BoardProfile& board : {BoardProfile::load("emulator"), small_cores(512)}) {
    Session session = counted(build(large_network(), board));
    for (const std::string name : {"dense.weights", "sparse.weights", "kernel.weights"}) {
      CAPTURE(name);
      Tensor row;
      Tensor source;
      const std::uint64_t row_words =
          words_of([&] { row = session.read({{name, RowRange{50, 1}, true}}).values[0]; });
      REQUIRE(row.shape[0] > 5);
      CHECK(row_words <= 2 * row.shape[0]);
      const std::uint64_t source_words =
          words_of([&] { source = session.read({{name, {}, true, RowRange{14, 1}}}).values[0]; });
      CHECK(source_words <= source.shape[0] / 2);

      // A write reads its words first.
      const Tensor matrix = session.get(name, RowRange{50, 1});
      CHECK(words_of([&] { session.set(name, matrix, RowRange{50, 1}); }) == 2 * row_words);
      CHECK(words_of([&] { session.set_synapses(name, row); }) == 2 * row_words);
      CHECK(words_of([&] { session.set_synapses(name, source); }) == 2 * source_words);
      Tensor far_apart{{1, 3}, {row.values[0], row.values[1], 7}};
      CHECK(words_of([&] { session.set_synapses(name, far_apart); }) == 2);
      far_apart.shape[0] = 2;
      far_apart.values.insert(far_apart.values.end(), source.values.end() - 3, source.values.end());
      CHECK(words_of([&] { session.set_synapses(name, far_apart); }) == 4);
    }
  }
}

TEST_CASE("the journal copies no connection because it was written") {
  Session session = counted(build(large_network()));
  REQUIRE(session.image().view().check_count() != 0);
  session.restore(session.checkpoint());  // after which a replay starts from a snapshot
  const auto steps_and_writes = [&] {
    for (int i = 0; i < 3; ++i) {
      session.step(1);
      session.set_synapses("dense.weights", {{1, 3}, {i, 0, 4}});
    }
  };
  CHECK(words_of(steps_and_writes) == 6);
}

TEST_CASE("a driver without partial writes gets whole connections") {
  Session session = counted(build(network_of_each_kind(), small_cores(25)), false);
  check_partial_access(session, 6);
  const std::uint64_t whole = session.synmem("dense").size();
  CHECK(words_of([&] { session.set_synapses("dense.weights", {{1, 3}, {0, 0, 4}}); }) == 1 + 2 * whole);
}

TEST_CASE("a target's row is the same from the index that repeated reads build") {
  const Image image = build(network_of_each_kind());
  const Session session(Device("ref"), image);
  const WeightModel model(image, "sparse.weights");
  for (std::uint64_t post = 0; post < 319; post += 3) {
    CHECK(session.read({{"sparse.weights", RowRange{post, 2}, true, RowRange{10, 280}}}).values[0] ==
          model.list(
              [&](std::uint64_t target, std::uint64_t pre) { return target - post < 2 && pre - 10 < 280; }));
  }
}

TEST_CASE("an emulator reads ranges in any order, and refuses a wrong write whole") {
  const Image image = build(network_of_each_kind(), small_cores(25));
  const core::ImageView& view = image.view();
  const Driver driver({"ref"}, {});
  driver.load(image.bytes());
  const core::Connection& sparse = find_connection(view, "sparse");
  const std::uint32_t index = core::index_of(view, sparse);
  const auto loaded = view.words(sparse);
  const auto check_unchanged = [&] {
    const std::array<ranvier_piece, 3> regions{{{RANVIER_SYNMEM_PIECE, index, 9, 2},
                                                {RANVIER_SYNMEM_PIECE, index, 0, 1},
                                                {RANVIER_SYNMEM_PIECE, index, 10, 1}}};
    std::array<std::uint64_t, 4> words{};
    std::uint64_t step = 0;
    driver.call(&ranvier_driver::read, regions.data(), 3U, words.data(), &step);
    CHECK(words == std::array{loaded[9], loaded[10], loaded[0], loaded[10]});
  };
  const auto refused = [&](std::uint32_t connection, const std::vector<core::WordRange>& ranges,
                           std::array<std::uint64_t, 2> words) {
    return refusal([&] { write_ranges(driver, view, connection, ranges, words.data()); });
  };
  const std::uint64_t weight_bit = std::uint64_t{1} << resolve(image, "sparse.weights").field->offset;
  check_mentions(refused(index, {{0, 1}, {9, 1}}, {loaded[0] ^ weight_bit, loaded[9] ^ 1}), {"index"});
  check_mentions(refused(index, {{9, 1}}, {loaded[9] ^ std::uint64_t{1} << 63}), {"padding"});
  check_mentions(refused(index, {{9, 1}, {0, 1}}, {loaded[9], loaded[0]}), {"do not rise"});
  check_mentions(refused(index, {{sparse.words - 1, 2}}, {}), {"runs past"});
  check_mentions(refused(index, {{1, UINT64_MAX}}, {}), {"runs past"});
  const core::Connection& kernel = find_connection(view, "conv");
  check_mentions(refused(core::index_of(view, kernel), {{core::distinct_words(view, kernel), 1}}, {}),
                 {"first copy"});
  check_unchanged();
}

TEST_SUITE_END();

}  // namespace test::access_cost
