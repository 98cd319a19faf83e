// A board on its own: the pins and the stream that its network is bound to, what it keeps, and its baud rate.
#include <fmt/format.h>

#include <filesystem>
#include <numbers>

#include "boards/rig.hpp"
#include "fuzz/targets.hpp"

using namespace test;

namespace {

constexpr std::uint64_t own_period_us = 100;

// p emits what x did in the step before.
Network relay(const std::string& input_keys, const std::string& probe_keys, int size = 2) {
  return parse(fmt::format(R"(inputs.x = {{shape = [{0}], {1}}}
      populations.p = {{model = "graded_vec", shape = [{0}], vth = 0}}
      connections.c = {{type = "linear", from = "x", to = "p", weights = 1, pre = [0, {3}], post = [0, {3}]}}
      probes.out = {{target = "p.spikes", {2}}})",
                           size, input_keys, probe_keys, size - 1));
}

void flash_alone(Rig& rig, const Network& network) {
  rig.client()->flash(build(network, rig.profile).bytes(), own_period_us);
}

void take_steps(Rig& rig, int steps) {
  for (int i = 0; i < steps; ++i) {
    rig.now += own_period_us;
    rig.pass(1);
  }
}

void type_in(Rig& rig, std::string_view text) {
  for (const char byte : text) rig.pins.received.push(byte);
}

// The lines that were sent since the last call, without their steps.
std::string rows_sent(Rig& rig) {
  std::string rows;
  std::istringstream lines(std::exchange(rig.pins.sent, {}));
  for (std::string line; std::getline(lines, line);) rows += line.substr(line.find(',') + 1) + ";";
  return rows;
}

// While the button is down, each of its weights grows by 1 in each step.
Network learner(int neurons, std::uint32_t keep_every) {
  Network network = parse(fmt::format(R"(inputs.x = {{shape = [1], pins = ["button"]}}
      populations.p = {{model = "lif", shape = [{}]}}
      connections.c = {{type = "learning_dense", from = "x", to = "p", weights = 0, sign_mode = "excitatory", dw = "x0"}})",
                                      neurons));
  network.keep_every = keep_every;
  return network;
}

std::uint64_t first_weight(Rig& rig) {
  const auto client = rig.client();
  client->attach(false);
  const core::Connection& connection = client->image().connections[0];
  std::vector<std::uint64_t> words(connection.words);
  client->read(std::array{core::connection_region(client->image(), connection)}, words.data());
  const auto fields = core::slice(client->image().fields, connection.fields);
  const core::Field& weights = *std::ranges::find(
      fields, "weights", [&](const core::Field& field) { return client->image().name(field.name); });
  return core::read_field(weights, words.data(), {});
}

// Learns once, and lets the time for keeping that pass.
void learn_and_wait(Rig& rig, std::uint64_t seconds) {
  rig.pins.levels["button"] = 1;
  take_steps(rig, 1);
  rig.pins.levels["button"] = 0;
  take_steps(rig, 3);
  rig.now += seconds * 1'000'000;
  take_steps(rig, 1);
}

// Steps of the learner under a host, with a spike in the first.
void teach(remote::Client& client, std::uint32_t steps) {
  std::vector<std::int32_t> rows(steps);
  rows[0] = 1;
  const std::uint32_t input = client.image().groups[0].is_input() ? 0 : 1;
  const std::array feeds{ranvier_feed{input, steps, rows.data()}};
  client.run({client.steps_done(), steps, feeds, {}});
}

}  // namespace

TEST_SUITE_BEGIN("alone");

TEST_CASE("a pin drives another, which is held, and goes off when the board stops") {
  Rig rig;
  flash_alone(rig, relay(R"(pins = ["PA0", "button"])", R"(rows = [1, 2], pins = ["led"], hold = 3)"));
  std::vector<int> shown;
  for (int step = 0; step < 8; ++step) {
    rig.pins.levels["PA0"] = 1;
    rig.pins.levels["button"] = step == 1 ? 1 : 0;
    take_steps(rig, 1);
    shown.push_back(rig.pins.levels["led"]);
  }
  CHECK(shown == std::vector{0, 0, 1, 1, 1, 0, 0, 0});

  rig.pins.levels["button"] = 1;
  for (const bool is_replaced : {false, true}) {
    rig.client()->set_period(own_period_us);
    take_steps(rig, 3);
    CHECK(rig.pins.levels["led"] == 1);
    if (is_replaced) rig.client()->flash(amplifier(rig.profile, 1).bytes(), own_period_us);
    if (!is_replaced) rig.client()->set_period(RANVIER_NO_PERIOD);
    take_steps(rig, 1);
    CHECK(rig.pins.levels["led"] == 0);
  }
}

TEST_CASE("an overflow turns the outputs off") {
  Rig rig;
  Network network = relay("graded = true, serial = true", R"(pins = ["led", "PA0"], hold = 1000)");
  network.connections["c"]["weights"] = 30000;
  flash_alone(rig, network);
  type_in(rig, "\n1,0\n");
  take_steps(rig, 3);
  CHECK(rig.pins.levels["led"] == 1);
  type_in(rig, "2000000000,0\n");
  take_steps(rig, 3);
  CHECK(rig.client()->overflow().step != 0);
  CHECK(rig.pins.levels["led"] == 0);
}

TEST_CASE("the stream takes each line that is a whole row, and no other") {
  Rig rig;
  flash_alone(rig, relay("graded = true, limit = 1000, serial = true", "serial = true"));
  const auto answer_to = [&](const std::string& text) {
    type_in(rig, text);
    take_steps(rig, 20);
    return rows_sent(rig);
  };
  CHECK(answer_to("23,4\n5,6\r\n -7\t8\n0,0\n9,") == "5,6;-7,8;");
  CHECK(answer_to("1000\n") == "9,1000;");
  CHECK(answer_to("1\n1,2,3\n1,1001\n1,x\n1,2.5\n1,4294967298\n1,-\n0000000000011\n\n3,3\n") == "3,3;");
  // Of a line that is too long, the end would be a row.
  CHECK(answer_to(std::string(1024, ' ')).empty());
  CHECK(answer_to("4,4\n5,5\n") == "5,5;");
  // The queue is full after "12," and so loses "34\n56,".
  CHECK(answer_to(std::string(1021, '\n') + "12,34\n56,").empty());
  CHECK(answer_to("78\n6,6\n") == "6,6;");
}

TEST_CASE("the example tells its two tones apart, with the spikes that ref gives for the same samples") {
  const Network network = Network::load("examples/board/tones.toml");
  for (const auto& [hertz, low, high] : {std::tuple(50, true, false),
                                         {120, false, true},
                                         {0, false, false},
                                         {80, false, false},
                                         {300, false, false}}) {
    for (const double amplitude : {410, 2000}) {
      INFO(hertz, " Hz, amplitude ", amplitude);
      Rig rig;
      rig.pins.levels["PA0"] = 2048;
      flash_alone(rig, network);
      Tensor samples{{600, 1}, std::vector<int>(rig.client()->status().steps_done)};
      int lit = 0;
      while (samples.values.size() < 600) {
        const auto step = static_cast<double>(samples.values.size());
        samples.values.push_back(
            static_cast<int>(amplitude * std::sin(2 * std::numbers::pi * hertz * step / 1000)));
        rig.pins.levels["PA0"] = 2048 + samples.values.back();
        take_steps(rig, 1);
        lit += step >= 300 ? rig.pins.levels["led"] : 0;
      }
      CHECK(lit == (low ? 300 : 0));
      const std::vector<int> spikes =
          Session(Device("ref"), build(network)).step(600, {{"signal", samples}}).at("both").data.values;
      std::string expected;
      int high_spikes = 0;
      for (std::size_t i = 0; i < spikes.size(); i += 2) {
        if (spikes[i] + spikes[i + 1] != 0)
          expected += fmt::format("{},{},{}\n", i / 2 + 1, spikes[i], spikes[i + 1]);
        high_spikes += i >= 600 ? spikes[i + 1] : 0;
      }
      CHECK(rig.pins.sent == expected);
      CHECK(high_spikes == doctest::Approx(high ? 36 : 0).epsilon(0.05));
    }
  }
}

TEST_CASE("bindings change neither the map nor a run from a host") {
  Rig rig;
  const Image bound = build(relay(R"(pins = ["PA0", "PA1"])", "serial = true"), rig.profile);
  CHECK(bound.map().hash == build(relay("every = 1", "every = 1"), rig.profile).map().hash);
  CHECK(bound.view().least_version() == 2);
  const auto client = rig.client();
  client->load(bound.bytes());
  client->run({0, 5, {}, {}});
  CHECK(rig.pins.opened.empty());
}

TEST_CASE("wrong bindings are refused with their place") {
  const BoardProfile board = BoardProfile::load("nucleo-f446re");
  const auto refused = [&](const std::string& input_keys, const std::string& probe_keys, int size = 2) {
    return refusal([&] { build(relay(input_keys, probe_keys, size), board); });
  };
  check_mentions(refused(R"(pins = ["PA0", "PA2"])", "every = 1"),
                 {"net.toml:2: inputs.x.pins", "'PA2'", "PA0, PA1"});
  check_mentions(refused(R"(pins = ["PA0"])", "every = 1"), {"makes 2", "names 1"});
  check_mentions(refused(R"(pins = ["PA0", "led"])", "every = 1"),
                 {"inputs.x.pins", "'led' can only be an output"});
  check_mentions(refused("every = 1", R"(pins = ["led", "button"])"),
                 {"probes.out.pins", "'button' can only be an input"});
  check_mentions(refused(R"(pins = ["PA0", "PA1"])", R"(pins = ["led", "PA1"])"),
                 {"probes.out.pins", "already bound to 'x'"});
  check_mentions(refused(R"(adc = ["PA0", "PA1"])", "every = 1"), {"graded = true"});
  check_mentions(refused(R"(graded = true, adc = ["PA0", "PB5"])", "every = 1"), {"no analog pin 'PB5'"});
  check_mentions(
      refused(R"(graded = true, limit = 2000, adc = ["PA0", "PA1"], adc_zero = 2048)", "every = 1"),
      {"limit", "2048"});
  check_mentions(refused(R"(serial = true, pins = ["PA0", "PA1"])", "every = 1"), {"only one of"});
  check_mentions(refused("serial = true", "every = 1", 513), {"at most 512"});
  check_mentions(refused("every = 1", "hold = 3"), {"probes.out.hold", "'pins'"});
  Network network = relay("every = 1", "serial = true");
  network.probes["out"]["target"] = "c.weights";
  check_mentions(refusal([&] { build(network, board); }), {"probes.out.target", "only spikes"});
  check_mentions(
      refusal([&] { build(relay("serial = true", "every = 1"), BoardProfile::load("mps2-an500")); }),
      {"no serial stream"});

  network = relay("every = 1", "every = 1");
  network.keep_every = 60;
  check_mentions(refusal([&] { build(network, board); }),
                 {"net.toml: keep_every", "nothing in the network learns"});
  check_mentions(refusal([&] { build(learner(2000, 5), board); }), {"within a year", "at least"});
  check_mentions(refusal([&] { build(learner(2, 60), BoardProfile::load("mps2-an500")); }), {"no journal"});
}

TEST_CASE("a board refuses to run on its own with a pin that it lacks, and keeps its earlier image") {
  Rig rig;
  const Image first = amplifier(rig.profile, 1);
  rig.client()->flash(first.bytes(), RANVIER_NO_PERIOD);
  const Network network = relay(R"(pins = ["PA0", "PC7"])", "every = 1");
  check_mentions(refusal([&] { flash_alone(rig, network); }), {"no pin 'PC7'"});
  rig.reboot();
  CHECK(rig.client()->status().map_hash == first.map().hash);
  rig.client()->load(build(network, rig.profile).bytes());
  check_mentions(refusal([&] { rig.client()->set_period(own_period_us); }), {"no pin 'PC7'"});
}

TEST_CASE("forged bindings are refused, or reach only what the image has") {
  const Image image =
      build(relay(R"(graded = true, adc = ["PA0", "PA1"])", R"(pins = ["led", "PB5"], serial = true)"),
            BoardProfile::load("stm32f405"));
  const auto text = std::as_bytes(image.view().probe_text);
  int accepted = 0;
  for (std::size_t at = text.size() - 5 * sizeof(core::Binding) - sizeof(core::BindingsTrailer);
       at < text.size(); ++at) {
    for (const int change : {1, 0x80}) {
      std::string bytes = fuzz::text_of(image.bytes());
      char& changed = bytes[text.data() - image.bytes().data() + at];
      changed = static_cast<char>(changed ^ change);
      const std::vector<std::uint64_t> forged = fuzz::mended_image(bytes);
      Rig rig;
      rig.pins.offered.pins = "led,PA0,PA1,PB5";
      rig.pins.levels["PA0"] = rig.pins.levels["PA1"] = 7;
      accepted += fuzz::accepts([&] { rig.client()->flash(std::as_bytes(std::span(forged)), own_period_us); })
                      ? 1
                      : 0;
      take_steps(rig, 3);
      for (const std::string& pin : rig.pins.opened) REQUIRE(core::lists_pin(rig.pins.offered.pins, pin));
    }
  }
  CHECK(accepted > 20);
  CHECK(accepted < 250);
}

TEST_CASE("a board keeps what it learns, writes only when that has changed, and forgets it at a flash") {
  Rig rig;
  int erased_sectors = 0;
  rig.journal_flash.on_erase = [&] { ++erased_sectors; };
  const Network network = learner(4, 60);
  flash_alone(rig, network);
  learn_and_wait(rig, 60);
  const std::uint64_t kept_step = rig.client()->status().steps_done - 1;  // it steps as it answers
  learn_and_wait(rig, 1);
  CHECK(first_weight(rig) == 2);
  rig.reboot();
  CHECK(rig.client()->status().steps_done == kept_step + 1);  // it runs on at once
  CHECK(first_weight(rig) == 1);

  const std::vector<std::byte> cells = rig.journal_flash.cells;
  rig.now += 1'000'000'000;
  rig.pass(1000);
  CHECK(rig.journal_flash.cells == cells);
  for (int i = 0; i < 100; ++i) learn_and_wait(rig, 60);
  rig.reboot();
  CHECK(first_weight(rig) == 101);
  CHECK(erased_sectors == 48);  // of one area, once

  flash_alone(rig, network);
  rig.reboot();
  CHECK(first_weight(rig) == 0);
}

TEST_CASE("a board keeps what it has learnt after it was stopped, and under a host") {
  Rig rig;
  flash_alone(rig, learner(4, 60));
  learn_and_wait(rig, 1);
  rig.client()->set_period(RANVIER_NO_PERIOD);
  rig.now += 60'000'000;
  rig.pass(1);
  rig.reboot();
  CHECK(first_weight(rig) == 1);

  rig.client()->flash(build(learner(4, 60), rig.profile).bytes(), RANVIER_NO_PERIOD);
  {
    const auto client = rig.client();
    client->attach(true);
    teach(*client, 4);
  }
  rig.now += 60'000'000;
  rig.pass(1);
  rig.reboot();
  CHECK(first_weight(rig) == 1);
  CHECK(rig.client()->status().steps_done == 4);

  // This host never lets go, since its requests are slow enough to fill the interval.
  const auto client = rig.client();
  client->attach(true);
  rig.microseconds_per_byte = 5'000;
  for (const std::uint64_t end = rig.now + 70'000'000; rig.now < end;) teach(*client, 4);
  rig.microseconds_per_byte = 0;
  rig.reboot();
  CHECK(first_weight(rig) > 10);
}

TEST_CASE("neither an image on trial nor a state that has overflowed is kept") {
  Rig rig;
  Network network = learner(4, 60);
  network.inputs["y"] = {{"shape", {1}}, {"graded", true}, {"serial", true}};
  network.connections["d"] = {{"type", "linear"}, {"from", "y"}, {"to", "p"}, {"weights", 30000}};
  flash_alone(rig, network);
  const std::vector<std::byte> cells = rig.journal_flash.cells;
  learn_and_wait(rig, 1);
  type_in(rig, "\n2000000000\n");
  take_steps(rig, 3);
  REQUIRE(rig.client()->overflow().step != 0);
  rig.now += 60'000'000;
  rig.pass(1);
  CHECK((rig.journal_flash.cells == cells));

  // The record is overdue when this image takes its step on trial.
  rig.client()->flash(amplifier(rig.profile, 1).bytes(), RANVIER_NO_PERIOD);
  CHECK((rig.journal_flash.cells == cells));
}

TEST_CASE(
    "a board with no journal refuses to store a network that it should keep, with or without a period") {
  Rig rig;
  rig.has_journal = false;
  rig.reboot();
  const Image image = build(learner(4, 60), rig.profile);
  for (const std::uint64_t period_us : {own_period_us, std::uint64_t{RANVIER_NO_PERIOD}})
    check_mentions(refusal([&] { rig.client()->flash(image.bytes(), period_us); }),
                   {"keep_every", "no journal"});
  rig.reboot();
  CHECK(rig.client()->status().image_bytes == 0);
}

TEST_CASE("a network that was only loaded leaves the journal of the flashed one") {
  Rig rig;
  flash_alone(rig, learner(4, 60));
  learn_and_wait(rig, 60);
  rig.client()->set_period(RANVIER_NO_PERIOD);
  const Image other = build(learner(4, 60), rig.profile);
  rig.client()->load(other.bytes());
  check_mentions(refusal([&] { rig.client()->set_period(own_period_us); }), {"keep_every", "flash"});
  rig.reboot();
  CHECK(first_weight(rig) == 1);
}

TEST_CASE("power is cut at every erase and write of the journal, through both areas and back") {
  Rig rig;
  rig.journal_flash = StrictFlash(1024);
  rig.reboot();
  flash_alone(rig, learner(300, 3600));
  int cuts = 0;
  for (std::uint64_t kept = 0; kept < 8; ++kept) {
    const StrictFlash before = rig.journal_flash;
    bool is_cut = true;
    for (int attempt = 0; is_cut; ++attempt) {
      INFO("record ", kept, ", attempt ", attempt);
      rig.journal_flash = before;
      rig.reboot();
      rig.journal_flash.operations_before_cut = attempt / 5;
      rig.journal_flash.tear = static_cast<StrictFlash::Tear>(attempt % 5);
      try {
        learn_and_wait(rig, 3600);
        is_cut = false;
      } catch (const PowerCut&) {
        ++cuts;
      }
      rig.journal_flash.operations_before_cut = -1;
      rig.reboot();
      const std::uint64_t found = first_weight(rig);
      REQUIRE((found == kept + 1 || (is_cut && found == kept)));
      if (!is_cut) break;
      learn_and_wait(rig, 3600);
      rig.reboot();
      REQUIRE(first_weight(rig) == found + 1);
    }
  }
  CHECK(cuts > 100);
}

TEST_CASE("keep_every is read from a file and saved to one") {
  const std::filesystem::path file =
      std::filesystem::temp_directory_path() / fmt::format("ranvier-keep-{}.toml", getpid());
  Network network = parse("keep_every = 30\ninputs.x.shape = [1]");
  CHECK(network.keep_every == 30);
  for (const std::optional<std::uint32_t> every : {std::optional(600U), std::optional<std::uint32_t>()}) {
    network.keep_every = every;
    network.save(file);
    CHECK(Network::load(file).keep_every == every);
  }
  std::filesystem::remove(file);
}

TEST_CASE("a board tries its next baud rate after each burst of noise, but not in a conversation") {
  Rig rig;
  const auto make_noise = [&] {
    const std::array<std::byte, 7> noise{};
    rig.connector()()->send({{.magic = 0}, noise}, {});
    rig.pass(150'000);
  };
  make_noise();
  make_noise();
  CHECK(rig.baud_changes == 2);
  rig.client();
  make_noise();
  rig.pass(3'000'000);
  CHECK(rig.baud_changes == 2);
  make_noise();
  CHECK(rig.baud_changes == 3);
}

TEST_SUITE_END();
