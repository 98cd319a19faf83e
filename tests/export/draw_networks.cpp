// draw-networks FOLDER STEPS FIRST END: writes the random networks of the seeds FIRST to END - 1, each as an
// image and its inputs in a folder of its own.
#define DOCTEST_CONFIG_IMPLEMENT  // the helpers of the tests use its assertions
#include <spdlog/spdlog.h>

#include <fstream>

#include "support/random_networks.hpp"

using namespace test;

namespace {

const std::string reference = "ref";

void write_case(RandomNetwork drawn, std::uint64_t seed, const std::filesystem::path& folder) {
  std::filesystem::create_directories(folder);
  for (const std::string& field : drawn.fields)
    drawn.network.probes[field] = {{"target", field}, {"every", 8}, {"format", "synapses"}};
  if (seed % 4 == 1) drawn.network.overflow = Overflow::stop;
  const BoardProfile board = seed % 2 == 0 ? BoardProfile::load("emulator") : small_cores(5 + seed * 13 % 80);
  build(drawn.network, board).save(folder / "network.image");
  for (const auto& [name, rows] : drawn.inputs) {
    std::ofstream(folder / (name + ".int32"), std::ios::binary)
        .write(reinterpret_cast<const char*>(rows.values.data()), std::ssize(rows.values) * 4);
  }
}

}  // namespace

const std::string& test::device_name() { return reference; }

int main(int argc, char** argv) try {
  if (argc != 5) return 2;
  spdlog::set_level(spdlog::level::err);
  const std::filesystem::path folder = argv[1];
  const std::uint64_t steps = std::stoull(argv[2]);
  for (std::uint64_t seed = std::stoull(argv[3]); seed < std::stoull(argv[4]); ++seed) {
    write_case(random_builtin_network(seed, steps), seed, folder / fmt::format("builtin-{}", seed));
    write_case(random_chaos_network(seed, steps), seed, folder / fmt::format("chaos-{}", seed));
    write_case(random_rules_network(seed, steps), seed, folder / fmt::format("rules-{}", seed));
  }
  return 0;
} catch (const std::exception& error) {
  std::puts(error.what());
  return 1;
}
