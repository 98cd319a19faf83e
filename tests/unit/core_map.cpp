// The map is a function of the network's meaning and the board, and of nothing else.
#include <algorithm>
#include <sstream>

#include "support/files.hpp"
#include "support/random_networks.hpp"

using namespace test;

namespace {

bool same_bytes(const Image& a, const Image& b) { return std::ranges::equal(a.bytes(), b.bytes()); }

// Shuffles a file's tables, and the keys within each.
std::string shuffled(const std::string& text, Dice& dice) {
  std::vector<std::vector<std::string>> tables(1);
  std::istringstream lines(text);
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with('[')) tables.emplace_back();
    const bool continues_array = line.starts_with(' ') || line.starts_with(']');
    (continues_array ? tables.back().back() : tables.back().emplace_back()) += line + '\n';
  }
  std::ranges::shuffle(std::span(tables).subspan(1), dice.engine());
  std::string out;
  for (auto& table : tables) {
    std::ranges::shuffle(std::span(table).subspan(1), dice.engine());
    for (const std::string& line : table) out += line;
  }
  return out;
}

}  // namespace

TEST_SUITE_BEGIN("core_map");

TEST_CASE("any order of declarations gives one image") {
  std::vector<std::filesystem::path> files{"examples/clp/network.toml", "examples/benchmarks/cuba-4k.toml"};
  for (const auto& folder : std::filesystem::directory_iterator("tests/conformance")) {
    files.push_back(folder.path() / "network.toml");
  }
  Dice dice(0);
  for (const std::filesystem::path& file : files) {
    CAPTURE(file);
    const BoardProfile board = small_cores(dice.between(7, 100));
    const std::string text = read_file(file);
    const Image first = build(Network::load(file), board);
    for (int round = 0; round < 3; ++round) {
      const std::string other = shuffled(text, dice);
      REQUIRE(other != text);
      CHECK(same_bytes(first, build(Network::parse(other, file), board)));
    }
  }
}

TEST_CASE("probes, threads and the order of plugins leave the map as it is") {
  const std::filesystem::path home = home_folder();
  const Plugins reordered({home / "../test-plugins", home / "plugins"}, home / "nowhere");
  for (std::uint64_t seed = 0; seed < 20; ++seed) {
    CAPTURE(seed);
    Network network = (seed % 2 == 0 ? random_builtin_network : random_chaos_network)(seed, 4).network;
    const BoardProfile board = small_cores(40 + seed, 1200);
    const Image probed = compile(network, plugins(), board, {.threads = 1});
    CHECK(same_bytes(probed, compile(network, reordered, board, {.threads = 5})));

    network.probes.clear();
    const Image bare = build(network, board);
    CHECK_FALSE(same_bytes(probed, bare));
    CHECK(bare.map().hash == probed.map().hash);
    ++network.seed;
    CHECK(build(network, board).map().hash != probed.map().hash);
  }
}

TEST_CASE("a population is split where a limit is reached, and no sooner") {
  const Network network = parse(R"(
    inputs.x = {shape = [100]}
    populations.p = {model = "lif", shape = [200]}
    connections.c = {type = "dense", from = "x", to = "p", weights = 1})");
  // 100 rows of 3 words, with 8 weights in each.
  const CoreMap map = build(network, small_cores(1024, 399)).map();
  REQUIRE(map.cores.size() == 9);
  CHECK(map.cores[0].use.at("neurons") == 24);
  CHECK(map.cores[0].use.at("synmem_words") == 300);
  CHECK(&map.locate("p", 47) == &map.cores[1]);
  CHECK(&map.locate("p", 48) == &map.cores[2]);
  check_mentions(refusal([&] { (void)map.locate("p", 200); }), {"200 neurons"});
}

TEST_CASE("indexed rows fill each core closely, and spill onto further chips") {
  BoardProfile board = BoardProfile::load("loihi-like");
  board.cores_per_chip = 2;
  const CoreMap map = build(Network::load("examples/benchmarks/cuba-4k.toml"), board).map();
  CHECK(map.cores.back().chip == (map.cores.size() - 1) / 2);
  CHECK(map.cores.size() > 4);
  for (std::size_t i = 0; i + 1 < map.cores.size(); ++i) {
    const Resources& use = map.cores[i].use;
    CHECK(use.at("synmem_words") <= 16384);
    if (map.cores[i + 1].first_neuron != 0) {
      CHECK((use.at("neurons") == 1024 || use.at("synmem_words") > 16384 - 120));
    }
  }
}

TEST_CASE("a network that cannot fit is refused with its numbers") {
  const auto fitting = [](const std::string& text, const BoardProfile& board) {
    return refusal([&] { build(parse(text), board); });
  };
  const std::string ends = "inputs.x = {shape = [20000]}\npopulations.p = {model = 'lif', shape = [5]}\n";
  const BoardProfile loihi = BoardProfile::load("loihi-like");
  check_mentions(fitting(ends + "connections.c = {type = 'dense', from = 'x', to = 'p', weights = 1}", loihi),
                 {"net.toml:3", "populations.p", "loihi-like", "20000", "16384"});
  check_mentions(
      fitting(ends + "connections.c = {type = 'random', from = 'x', to = 'p', weights = 1, probability = 1}",
              loihi),
      {"neuron 0", "20000", "16384"});
  check_mentions(fitting(ends + "connections.c = {type = 'random', from = 'p', to = 'p', weights = 1, "
                                "probability = 1, delays = 64}",
                         loihi),
                 {"connections.c", "64", "63"});
  check_mentions(fitting("populations.p = {model = 'lif', shape = [4194305]}", loihi),
                 {"4097 cores", "4096"});
}

TEST_SUITE_END();
