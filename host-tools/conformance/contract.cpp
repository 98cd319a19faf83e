#include "conformance/contract.hpp"

#include <ranvier/abi/partial_writes.h>

#include <algorithm>
#include <cstring>
#include <ranvier/session.hpp>

#include "conformance/lockstep.hpp"
#include "conformance/opcode_image.hpp"
#include "conformance/refusals.hpp"
#include "conformance/rules.hpp"
#include "core/codec.hpp"
#include "devices/capabilities.hpp"
#include "support/text.hpp"

namespace ranvier::conformance {
namespace {

using std::uint32_t;
using std::uint64_t;

constexpr std::pair<std::string_view, std::string_view> trial_networks[] = {
#include "trial_networks.inc"
};

// A step just before the step number outgrows 32 bits, which changes the key of random numbers.
constexpr uint64_t late_step = (uint64_t{1} << 32) - 3;

Network trial_network(const std::string& name) {
  const auto* found = std::ranges::find(trial_networks, name, [](const auto& entry) { return entry.first; });
  return Network::parse(found->second, name + ".toml");
}

// The device's own profile, or for an emulator one whose cores split nearly every population.
BoardProfile splitting_profile(const Subject& subject) {
  BoardProfile board = subject.profile;
  if (!subject.runs_any_profile()) return board;
  board.name = "cores-of-7";
  board.core["neurons"] = 7;
  return board;
}

void run_late_steps(Lockstep& devices) {
  at_place(fmt::format("after a seek to step {}", late_step), [&] {
    devices.restore_state(devices.save_state(), late_step);
    devices.run(6);
    devices.compare_state();
  });
}

std::string check_opcodes(const Subject& subject) {
  const bool is_stated = subject.capabilities.image_version != 0;
  std::vector<OpcodeImage> images;
  try {
    images = opcode_images(subject.profile, is_stated ? subject.capabilities : version_1_capabilities());
  } catch (const InputError& error) {
    throw Skipped(error.what());
  }
  for (const OpcodeImage& each : images) {
    subject.require_support(each.image);
    Lockstep devices(subject, each.image);
    devices.explain_lane = std::bind_front(&OpcodeImage::operands_text, &each);
    devices.run(6);
    devices.compare_state();
    run_late_steps(devices);
  }
  return "extreme operands, before and after step 2^32";
}

void run_with_flipped_gates(Lockstep& devices) {
  for (uint32_t i = 0; i < devices.view().variables.size(); ++i) {
    const core::Variable& variable = devices.view().variables[i];
    const std::int32_t flipped = variable.fill == 0 ? 1 : 0;
    if (variable.side == RANVIER_UNIFORM) devices.call_both(&ranvier_driver::write_variable, i, &flipped);
  }
  at_place("after writing the gates", [&] {
    devices.run(3);
    devices.compare_state();
  });
}

std::string check_steps(Lockstep& devices) {
  devices.compare_state();
  devices.run(60);
  devices.compare_state();
  devices.reload();
  at_place("after a second load", [&] { devices.compare_state(); });
  return "every variable and SynMem word in 60 steps";
}

std::string check_slices(Lockstep& devices) {
  for (const uint32_t steps : {0, 1, 1, 2, 0, 7, 1, 13, 4}) devices.run(steps);
  devices.compare_state();
  devices.run(11, 2);
  devices.compare_state();
  return "runs of 0 to 13 steps, and feeds that end early";
}

std::string check_reads(Lockstep& devices) {
  devices.run(20);
  std::vector<ranvier_piece> regions;
  for (uint32_t i = 0; i < devices.view().connections.size(); ++i) {
    const uint64_t words = devices.view().connections[i].words;
    for (const auto& [first, end] : {std::pair(words / 2, words), {0, (words + 2) / 3}, {words, words}})
      regions.push_back({RANVIER_SYNMEM_PIECE, i, first, end - first});
    regions.push_back(core::variable_region(devices.view(), 0));
  }
  const Reading expected = read_regions(devices.reference(), regions);
  const Reading found = read_regions(devices.tested(), regions);
  uint64_t at = 0;
  for (const ranvier_piece& region : regions) {
    const uint64_t bytes = region.count * (region.kind == RANVIER_VARIABLE_PIECE ? 4 : 8);
    if (bytes != 0 && std::memcmp(&found.words[at], &expected.words[at], bytes) != 0)
      refuse("the region {{{}, {}, {}, {}}} differs from ref's", region.kind, region.index, region.first,
             region.count);
    at += core::region_words(region);
  }
  if (read_regions(devices.tested(), {}).steps_done != expected.steps_done)
    refuse("a read of no regions does not give the step");
  return fmt::format("{} regions at once, in any order, some empty or repeated", regions.size());
}

// A connection's words, with the lowest bit of a writable field flipped in the first synapse of each word,
// or in each wide synapse.
std::vector<uint64_t> changed_words(const Lockstep& devices, uint32_t index) {
  const core::Connection& connection = devices.view().connections[index];
  const ranvier_piece whole{RANVIER_SYNMEM_PIECE, index, 0, connection.words};
  std::vector<uint64_t> words = read_regions(devices.reference(), {&whole, 1}).words;
  for (uint32_t i = 0; i < connection.fields.count; ++i) {
    const core::Field& field = devices.view().fields[connection.fields.first + i];
    if (!devices.view().is_changeable(connection, i)) continue;
    for (core::Slot slot; slot.word < words.size();
         slot.word += core::Packing(connection.synapse_bits).words_each()) {
      const std::int32_t flipped =
          core::read_field(field, words.data(), slot) ^ core::shl(1, static_cast<int>(field.shift));
      if (core::holds(field, flipped)) core::write_field(field, words.data(), slot, flipped);
    }
  }
  return words;
}

std::string check_writes(Lockstep& devices) {
  devices.run(10);
  const std::vector<Reading> earlier = devices.save_state();
  for (uint32_t i = 0; i < devices.view().connections.size(); ++i) {
    const std::vector<uint64_t> words = changed_words(devices, i);
    if (!words.empty()) devices.call_both(&ranvier_driver::write_synmem, i, words.data());
  }
  const auto go_on = [&](std::string_view when) {
    at_place(when, [&] {
      devices.compare_state();
      devices.run(15);
      devices.compare_state();
    });
  };
  go_on("after writing SynMem");
  for (const uint64_t step : {uint64_t{10}, uint64_t{3}, late_step}) {
    devices.restore_state(earlier, step);
    go_on(fmt::format("after a seek to step {} and writing everything", step));
  }
  return "SynMem, variables, and seeks back and past step 2^32";
}

std::string check_partial_writes(Lockstep& devices) {
  const auto* table = devices.tested().extension<ranvier_partial_writes>(RANVIER_PARTIAL_WRITES);
  if (table == nullptr) throw Skipped("the device does not offer " RANVIER_PARTIAL_WRITES);
  const auto* own = devices.reference().extension<ranvier_partial_writes>(RANVIER_PARTIAL_WRITES);
  const core::ImageView& image = devices.view();
  devices.run(10);
  for (uint32_t i = 0; i < image.connections.size(); ++i) {
    const core::Connection& connection = image.connections[i];
    const uint64_t length = connection.addressing == RANVIER_SHARED_KERNEL
                                ? image.segments[connection.segments.first].words
                                : connection.words;
    if (length < 4) continue;
    const std::vector<uint64_t> words = changed_words(devices, i);
    std::array<ranvier_word_range, 2> ranges{{{0, 1}, {length - 2, 2}}};
    const std::array written{words[0], words[length - 2], words[length - 1]};
    devices.tested().call(table->write_ranges, i, ranges.data(), 2U, written.data());
    devices.reference().call(own->write_ranges, i, ranges.data(), 2U, written.data());
    ranges[0] = {connection.words, 1};
    require_refusal("a partial write past a connection's end", [&] {
      devices.tested().call(table->write_ranges, i, ranges.data(), 1U, written.data());
    });
  }
  devices.compare_state();
  devices.run(15);
  devices.compare_state();
  return "two ranges of each connection";
}

void try_rule(Lockstep& devices, Rule::Sequel sequel) {
  constexpr uint32_t steps = 7;
  ranvier_overflow overflow = devices.run(steps);
  if ((overflow.step != 0) != (sequel == Rule::Sequel::each_overflow))
    refuse("the check's own image does not overflow as it should");
  for (; overflow.step != 0; overflow = devices.run(steps)) {
    devices.reload();
    devices.restore_state(devices.save_state(), overflow.step);
  }
  devices.compare_state();
  if (sequel == Rule::Sequel::late_steps) run_late_steps(devices);
  if (sequel == Rule::Sequel::flipped_gates) run_with_flipped_gates(devices);
  if (sequel != Rule::Sequel::access) return;
  check_reads(devices);
  if (devices.tested().extension<ranvier_partial_writes>(RANVIER_PARTIAL_WRITES) != nullptr)
    check_partial_writes(devices);
  check_writes(devices);
}

std::string check_rule(const Subject& subject, const Rule& rule, const BoardProfile& board) {
  ImageWriter writer("cells", rule_neurons);
  rule.write(writer);
  Lockstep devices(subject, subject.fit([&](const BoardProfile& each) { return writer.image(each); }, board));
  at_place(fmt::format("the rule is that {}", rule.statement), [&] { try_rule(devices, rule.sequel); });
  return std::string(rule.statement);
}

std::string check_checkpoint(const Subject& subject, const Image& image) {
  Session session(Device("ref", subject.options), image);
  const core::Group& bits =
      *std::ranges::find(image.view().groups, std::string_view("bits"),
                         [&](const core::Group& group) { return image.view().name(group.name); });
  session.step(17, {{"bits", {{17, bits.size}, std::vector<std::int32_t>(uint64_t{17} * bits.size, 1)}}});
  Lockstep devices(subject, session.checkpoint().stored_in(image));
  devices.compare_state();
  devices.run(20);
  devices.compare_state();
  return "an image that starts after step 17";
}

// A host of the first release passes a ranvier_run without `overflow`, and a later host may pass a longer
// one.
std::string check_run_sizes(Lockstep& devices) {
  struct Longer {
    ranvier_run run;
    std::array<uint64_t, 4> later;
  };
  for (const std::size_t size : {offsetof(ranvier_run, overflow), sizeof(Longer)}) {
    const Longer given{{.size = static_cast<uint32_t>(size), .overflow = {7, 7, 7}}, {7, 7, 7, 7}};
    Longer request = given;
    devices.tested().call(&ranvier_driver::run, &request.run);
    if (request.later != given.later || (size < sizeof(ranvier_run) && request.run.overflow.step != 7))
      refuse("'run' writes past what it knows of a ranvier_run of {} bytes", size);
  }
  return "a shorter and a longer ranvier_run";
}

std::string check_overflow(Lockstep& devices) {
  const ranvier_overflow overflow = devices.run(100);
  if (overflow.step == 0) refuse("the check's own network does not overflow");
  devices.reload();
  if (devices.run(static_cast<uint32_t>(overflow.step - 1)).step != 0)
    refuse("ref overflows in another step");
  devices.compare_state();
  devices.run(1);
  return fmt::format("neuron {} in step {}", overflow.neuron, overflow.step);
}

}  // namespace

std::vector<Check> contract_checks(const Subject& subject) {
  std::vector<Check> checks{{"opcodes", [&] { return check_opcodes(subject); }}};
  const auto add = [&](const std::string& name, const std::string& network, const BoardProfile& board,
                       std::string (*check)(Lockstep&)) {
    checks.push_back({name, [&subject, network, board, check] {
                        Lockstep devices(subject, subject.compile(trial_network(network), board));
                        return check(devices);
                      }});
  };
  const BoardProfile split = splitting_profile(subject);
  for (const Rule& rule : step_rules()) {
    checks.push_back(
        {std::string(rule.name), [&subject, &rule, split] { return check_rule(subject, rule, split); }});
  }
  for (const std::string network : {"static", "plastic"}) {
    add("steps-" + network, network, subject.profile, &check_steps);
    add("slices-" + network, network, split, &check_slices);
    add("reads-" + network, network, split, &check_reads);
    add("writes-" + network, network, split, &check_writes);
    add("partial-writes-" + network, network, split, &check_partial_writes);
    checks.push_back({"checkpoint-" + network, [&subject, network, split] {
                        return check_checkpoint(subject, subject.compile(trial_network(network), split));
                      }});
  }
  for (const std::string network : {"range", "sum", "carry", "finish"})
    add("overflow-" + network, network, subject.profile, &check_overflow);
  add("struct-sizes", "static", subject.profile, &check_run_sizes);
  add("bad-arguments", "static", subject.profile, &check_bad_arguments);
  add("bad-images", "static", subject.profile, &check_bad_images);
  return checks;
}

}  // namespace ranvier::conformance
