#include "conformance/refusals.hpp"

#include <algorithm>
#include <cstring>

#include "support/text.hpp"

namespace ranvier::conformance {

void require_refusal(const std::string& what, const std::function<void()>& call) {
  try {
    call();
  } catch (const InputError& error) {
    if (std::string_view(error.what()).ends_with(Driver::no_cause))
      refuse("it refuses {} without a message", what);
    return;
  } catch (const DeviceError& error) {
    refuse("for {} it does not return RANVIER_BAD_INPUT: {}", what, error.what());
  }
  refuse("it accepts {}", what);
}

std::string check_bad_arguments(Lockstep& devices) {
  using std::uint32_t;
  const core::ImageView& image = devices.view();
  const Driver& driver = devices.tested();
  const auto variables = static_cast<uint32_t>(image.variables.size());
  const auto connections = static_cast<uint32_t>(image.connections.size());
  const auto population = static_cast<uint32_t>(
      std::ranges::find_if_not(image.groups, &core::Group::is_input) - image.groups.begin());
  const auto indexed = static_cast<uint32_t>(
      std::ranges::find(image.connections, RANVIER_INDEXED_ROWS, &core::Connection::addressing) -
      image.connections.begin());
  const core::Connection& connection = image.connections[indexed];
  // Large enough for a driver that wrongly goes ahead.
  std::vector<std::uint64_t> words(image.state_words() + image.synmem.size() + 8);
  auto* values = reinterpret_cast<std::int32_t*>(words.data());

  std::size_t count = 0;
  const auto refused = [&](const char* what, auto function, auto... arguments) {
    require_refusal(what, [&] { driver.call(function, arguments...); });
    ++count;
  };
  const auto refused_read = [&](const char* what, const ranvier_piece& region) {
    std::uint64_t step = 0;
    refused(what, &ranvier_driver::read, &region, 1U, words.data(), &step);
  };
  const auto refused_run = [&](const char* what, const ranvier_feed* feed, const ranvier_tap* tap) {
    ranvier_run request{sizeof request, 1, feed, feed != nullptr ? 1U : 0U, tap, tap != nullptr ? 1U : 0U};
    refused(what, &ranvier_driver::run, &request);
  };
  devices.run(5);
  refused_read("a read of a variable that does not exist", {RANVIER_VARIABLE_PIECE, variables, 0, 1});
  refused_read("a read of part of a variable",
               {RANVIER_VARIABLE_PIECE, 0, 0, image.variables[0].words() - 1});
  refused_read("a read of a connection that does not exist", {RANVIER_SYNMEM_PIECE, connections, 0, 1});
  refused_read("a read past a connection's end", {RANVIER_SYNMEM_PIECE, indexed, 1, connection.words});
  refused_read("a read whose end wraps round", {RANVIER_SYNMEM_PIECE, indexed, UINT64_MAX, 2});
  refused_read("a read of an unknown kind of region", {77, 0, 0, 1});
  const std::array<ranvier_feed, 2> feeds{{{population, 1, values}, {core::max_groups, 1, values}}};
  refused_run("a feed of a population", feeds.data(), nullptr);
  refused_run("a feed of a group that does not exist", &feeds[1], nullptr);
  const std::array<ranvier_tap, 3> taps{
      {{variables, 0, 1, values}, {0, 0, 0, values}, {connection.accumulator, 0, 1, values}}};
  refused_run("a tap of a variable that does not exist", nullptr, taps.data());
  refused_run("a tap with a period of 0", nullptr, &taps[1]);
  refused_run("a tap of a DA", nullptr, &taps[2]);
  const auto uniform = static_cast<uint32_t>(
      std::ranges::find(image.variables, RANVIER_UNIFORM, &core::Variable::side) - image.variables.begin());
  const ranvier_tap uniform_tap{uniform, 0, 1, values};
  refused_run("a tap of a uniform variable", nullptr, &uniform_tap);
  refused("a seek past step 2^62", &ranvier_driver::seek, core::max_steps + 1);
  refused("a write of a variable that does not exist", &ranvier_driver::write_variable, variables, values);
  refused("a write of a connection that does not exist", &ranvier_driver::write_synmem, connections,
          words.data());
  const auto refused_flip = [&](const char* what, uint32_t bit) {
    std::ranges::copy(image.words(connection), words.begin());
    words[connection.words - 1] ^= std::uint64_t{1} << bit;
    refused(what, &ranvier_driver::write_synmem, indexed, words.data());
  };
  refused_flip("a write that changes a synapse's target", 0);
  refused_flip("a write that changes a synapse's delay", image.delay_field(connection).offset);
  if (64 % connection.synapse_bits != 0) refused_flip("a write that sets an unused bit", 63);
  if (driver.extension<std::uint32_t>("ranvier.no-such-extension/1") != nullptr)
    refuse("'get_extension' returns a table for a name that it cannot know");

  at_place("after the refused calls", [&] {
    devices.compare_state();
    devices.run(5);
  });
  return fmt::format("{} calls are refused, and change nothing", count);
}

std::string check_bad_images(Lockstep& devices) {
  const std::span<const std::byte> bytes = devices.image().bytes();
  const auto refused = [&](const char* what, std::size_t length,
                           const std::function<void(core::Header&)>& change) {
    std::vector<std::uint64_t> words(bytes.size() / 8);
    std::memcpy(words.data(), bytes.data(), bytes.size());
    core::Header& header = *reinterpret_cast<core::Header*>(words.data());
    change(header);
    header = core::sealed_header(std::as_bytes(std::span(words)));
    require_refusal(what, [&] { devices.tested().call(&ranvier_driver::load, words.data(), length); });
  };
  refused("an image of an unknown version", bytes.size(), [](core::Header& header) { header.version = 999; });
  refused("an image with the wrong magic", bytes.size(), [](core::Header& header) { header.magic[1] = 'X'; });
  refused("an image that is cut short", bytes.size() - 8, [](core::Header&) {});
  refused("an image of 8 bytes", 8, [](core::Header&) {});
  at_place("after the refused images", [&] {
    devices.reload();
    devices.run(5);
  });
  return "4 images are refused, and a good one loads afterwards";
}

}  // namespace ranvier::conformance
