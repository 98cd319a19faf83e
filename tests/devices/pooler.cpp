// The spatial pooler, by properties that a user can see. The conformance cases pin its arithmetic.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "support/harness.hpp"
#include "support/steps.hpp"

using namespace test;

namespace {

constexpr int one = 32768;

Network pooler(int inputs, int columns, const Declaration& column, const Declaration& feed) {
  Network network;
  network.inputs["bits"] = {{"shape", {inputs}}, {"graded", true}};
  network.populations["columns"] = {{"model", "sp_column"}, {"shape", {columns}}};
  network.connections["feed"] = {
      {"type", "permanence"}, {"from", "bits"}, {"to", "columns"}, {"spike_payloads", "ignore"}};
  network.populations["columns"].settings.insert(column.settings.begin(), column.settings.end());
  network.connections["feed"].settings.insert(feed.settings.begin(), feed.settings.end());
  return network;
}

Inputs rows_of(std::uint64_t width, std::vector<int> values) {
  return {{"bits", {{values.size() / width, width}, std::move(values)}}};
}

using Values = std::vector<int>;

int sum(const Values& values) { return std::accumulate(values.begin(), values.end(), 0); }

}  // namespace

TEST_SUITE_BEGIN("pooler");

TEST_CASE("exactly k of a block win, the best first and then the later of equals") {
  Values permanences(100);
  permanences[3] = permanences[60] = permanences[61] = permanences[62] = 3277;  // which just conducts
  permanences[4] = 3276;
  Session session = start(build(pooler(1, 100, {{"block", 50}, {"density", 0.059}, {"learn", false}},
                                       {{"potential", 1}, {"permanences", Tensor{{100, 1}, permanences}}}),
                                small_cores(7)));
  session.step(1, rows_of(1, {-9}));
  CHECK(sum(session.get("columns.spikes").values) == 0);
  session.step(1);
  Values expected(100);
  expected[3] = expected[49] = expected[61] = expected[62] = 1;
  CHECK(session.get("columns.spikes").values == expected);
  CHECK(sum(session.get("columns.overlap").values) == 4);
  session.step(1);
  CHECK(sum(session.get("columns.spikes").values) == 4);
  CHECK(sum(session.get("columns.win").values) == 0);
  CHECK(session.get("feed.permanences").values == permanences);
}

TEST_CASE("a winner learns from its inputs, within bounds, and only a fall is trimmed") {
  const Tensor before{{2, 5}, {32000, 100, 5000, 1000, 200, 3000, 3000, 3000, 3000, 3000}};
  Session session = start(
      build(pooler(5, 2, {{"winners", 1}, {"stimulus_threshold", 1}},
                   {{"potential", 1}, {"permanences", before}, {"inc", 700}, {"dec", 250}, {"trim", 900}})));
  session.step(2, rows_of(5, {1, 1, 0, 0, 0}));
  const Values after{32700, 800, 4750, 0, 0, 3000, 3000, 3000, 3000, 3000};
  CHECK(session.get("feed.permanences").values == after);
  session.step(1, rows_of(5, {1, 0, 0, 0, 0}));  // nothing arrives, so none reaches the threshold
  CHECK(sum(session.get("columns.spikes").values) == 0);
  CHECK(session.get("feed.permanences").values == after);
  session.step(1);
  CHECK(session.get("feed.permanences").values[0] == one);
}

TEST_CASE("a weak column is bumped up to the top, by the duty cycles of its own block") {
  // Input 1 never spikes. Block 0 has a column that overlaps, and block 1 has none.
  const Tensor pools{{4, 1}, {0, 1, 1, 1}};
  Session session = start(
      build(pooler(2, 4, {{"block", 2}, {"winners", 1}, {"stimulus_threshold", 1}, {"refresh_period", 2}},
                   {{"pools", pools}, {"permanences", 30000}, {"bump", 1000}})));
  Values bits(40);
  for (std::size_t i = 0; i < bits.size(); i += 2) bits[i] = 1;
  session.step(20, rows_of(2, bits));
  CHECK(session.get("columns.weak").values == Values{0, 1, 0, 0});
  CHECK(session.get("columns.min_duty").values == Values{33 << 9, 33 << 9, 0, 0});
  CHECK(session.get("feed.permanences").values == Values{one, 0, 0, one, 0, 30000, 0, 30000});
}

TEST_CASE("boosts follow the exponential, and a boost below one still counts") {
  Session session = start(build(pooler(
      64, 40, {{"winners", 4}, {"boost_strength", 2 * one}, {"duty_period", 20}}, {{"pool_size", 30}})));
  const Tensor bits = Dice(1).tensor({60, 64}, 0, 1);
  session.step(60, {{"bits", bits}});
  const Values boosts = session.get("columns.boost").values;
  const Values duties = session.get("columns.active_duty").values;
  CHECK(std::ranges::min(boosts) < one);
  CHECK(std::ranges::max(boosts) > one);
  CHECK(std::abs(sum(duties) - (4 << 24)) < 2000);
  CHECK(std::ranges::min(session.get("columns.overlap_duty").values) > std::ranges::max(duties));
  session.step(1);
  const Values overlaps = session.get("columns.overlap").values;
  const Values scores = session.get("columns.score").values;
  for (std::size_t i = 0; i < boosts.size(); ++i) {
    CHECK(std::abs(boosts[i] / std::exp(2 * (0.1 - duties[i] / 16777216.0)) / one - 1) < 0.0004);
    CHECK(scores[i] == overlaps[i] * boosts[i]);
  }
}

TEST_CASE("generated pools are even, local and repeatable, and their permanences as stated") {
  for (const int size : {20, 70}) {
    const Network network = pooler(
        200, 600, {}, {{"blocks", 2}, {"potential_fraction", size / 100.0}, {"connected_fraction", 0.25}});
    Session session(Device("ref"), build(network));
    const Values pools = session.get("feed.potential").values;
    const Values permanences = session.get("feed.permanences").values;
    Values uses(200);
    double sums[2]{};
    for (int column = 0; column < 600; ++column) {
      const auto own = pools.begin() + column * 200 + column / 300 * 100;
      CHECK(std::accumulate(own, own + 100, 0) == size);
      for (int input = 0; input < 200; ++input) uses[input] += pools[column * 200 + input];
    }
    for (const int value : permanences) sums[value >= 3277 ? 1 : 0] += value;
    const int conducting = sum(session.get("feed.weights").values);
    CHECK(sum(pools) == 600 * size);
    CHECK(std::ranges::min(uses) > 3 * size - 35);
    CHECK(std::ranges::max(uses) < 3 * size + 35);
    CHECK(conducting == doctest::Approx(150 * size).epsilon(0.06));
    CHECK(sums[0] / (600 * size - conducting) == doctest::Approx(1638).epsilon(0.03));
    CHECK(sums[1] / conducting == doctest::Approx(18022).epsilon(0.04));
    CHECK(Session(Device("ref"), build(network, small_cores(33))).get("feed.permanences").values ==
          permanences);
    Network reseeded = network;
    reseeded.seed = 1;
    CHECK(Session(Device("ref"), build(reseeded)).get("feed.potential").values != pools);
  }
}

TEST_CASE("dense and thin pools learn as on ref, on any threads and through a write") {
  for (const auto& [inputs, pool, threads] : {std::array{600, 70, 1}, {600, 70, 3}, {9000, 5, 2}}) {
    CAPTURE(inputs);
    const Image image =
        build(pooler(inputs, 99, {{"block", 33}, {"winners", 4}, {"refresh_period", 5}},
                     {{"blocks", 3}, {"pool_size", pool}, {"connected", 16000}, {"dec", 3000}}),
              small_cores(40));
    CHECK(compile_for(image, kernels::cpu_target(threads))->program.connections[0].format ==
          (pool == 70 ? "bit_columns" : "csr"));
    Session tested = start(image, threads), reference(Device("ref"), image);
    Dice dice(3);
    for (int round = 0; round < 3; ++round) {
      const Inputs rows{{"bits", dice.tensor({18, static_cast<std::uint64_t>(inputs)}, -3, 3, 2)}};
      std::vector<std::vector<Tensor>> found;
      for (Session* session : {&tested, &reference}) {
        if (round == 0) session->attach({"overlap", "columns.overlap"});
        const Tensor overlaps = session->step(20, rows).at("overlap").data;
        found.push_back({overlaps, session->get("feed.permanences", RowRange{30, 20})});
        if (round == 1) session->set("feed.permanences", {{}, {16500}}, RowRange{10, 50});
      }
      CHECK(found[0] == found[1]);
      CHECK(tested.synmem("feed") == reference.synmem("feed"));
    }
  }
}

TEST_CASE("poolers that are spread over many workers learn as on ref, however their blocks lie") {
  struct Shape {
    int inputs, columns, blocks, inhibited, winners, pool;
    bool is_shared;  // its source, which then has a second connection
  };
  for (const auto [inputs, columns, blocks, inhibited, winners, pool, is_shared] :
       {Shape{8192, 4096, 4, 1024, 20, 130, false},
        {9216, 9216, 288, 96, 3, 9, false},
        {700, 2100, 1, 2100, 42, 90, false},
        {7000, 2000, 2, 500, 300, 150, false},
        {2048, 2048, 8, 512, 1, 60, true},
        {300, 6000, 1, 3000, 60, 40, true}}) {
    if (device_name() != "cuda" && (device_name() == "ref" || inputs != 2048))
      continue;  // these are a GPU's paths
    CAPTURE(inputs);
    Network network =
        pooler(inputs, columns,
               {{"block", inhibited}, {"winners", winners}, {"refresh_period", 3}, {"min_duty_ratio", 30000}},
               {{"blocks", blocks}, {"pool_size", pool}, {"connected", 16000}, {"dec", 3000}});
    if (is_shared) {
      network.populations["relay"] = {{"model", "poisson"}, {"shape", {inputs}}, {"probability", 0.3}};
      network.connections["feed"]["from"] = "relay";
      network.connections["also"] = {
          {"type", "permanence"}, {"from", "relay"}, {"to", "columns"}, {"pool_size", 2}};
    }
    const Image image = build(network);
    Session tested = start(image, 2), reference(Device("ref"), image);
    const Inputs rows{{"bits", Dice(4).tensor({7, static_cast<std::uint64_t>(inputs)}, 0, 1)}};
    for (Session* session : {&tested, &reference}) {
      for (const char* target : {"bits.spikes", "columns.spikes", "columns.min_duty"})
        session->attach({target, target});
    }
    for (int round = 0; round < 2; ++round) {
      const Recordings found = tested.step(6 + 3 * round, rows),
                       expected = reference.step(6 + 3 * round, rows);
      for (const auto& [name, recording] : expected)
        CHECK_MESSAGE(found.at(name).data == recording.data, name);
      CHECK(tested.synmem("feed") == reference.synmem("feed"));
      const Checkpoint saved = tested.checkpoint();
      tested.reset();
      tested.restore(saved);
    }
  }
}

TEST_CASE("what cannot be a pooler is refused, with its numbers") {
  const auto check = [](const Declaration& column, const Declaration& feed,
                        std::initializer_list<const char*> parts) {
    check_mentions(refusal([&] { build(pooler(6, 4, column, feed)); }), parts);
  };
  check({{"block", 3}}, {}, {"block", "3 does not divide", "4 columns"});
  check({{"block", 2}, {"winners", 3}}, {}, {"winners", "3", "2 columns"});
  check({{"winners", 1}, {"density", 0.5}}, {}, {"winners", "density"});
  check({{"duty_period", 0}}, {}, {"duty_period"});
  check({{"boost_strength", -1}}, {}, {"boost_strength"});
  check({}, {{"blocks", 4}}, {"blocks", "6 inputs", "4 columns"});
  check({}, {{"blocks", 2}, {"pool_size", 4}}, {"pool_size", "3 inputs"});
  check({}, {{"pools", Tensor{{4, 1}, {0, 1, 6, 2}}}}, {"pools", "[2, 0] is 6"});
  check({}, {{"pools", Tensor{{4, 2}, {0, 1, 1, 0, 5, 5, 2, 3}}}}, {"pools", "[2, 1] repeats input 5"});
  check({}, {{"potential", 1}, {"pool_size", 2}}, {"at most one"});
  check({}, {{"potential", 1}, {"permanences", one + 1}}, {"permanences", "32769"});
  check({}, {{"inc", one + 1}}, {"inc", "32769"});
  Network network = pooler(6, 4, {}, {});
  network.populations["columns"] = {{"model", "cuba_lif"}, {"shape", {4}}};
  check_mentions(refusal([&] { build(network); }), {"feed", "'win' and 'weak'"});
}

TEST_SUITE_END();
