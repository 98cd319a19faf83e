// ranvier-tests [DEVICE] [doctest's options], from the root of the source tree.
#define DOCTEST_CONFIG_IMPLEMENT
#include <doctest/doctest.h>
#include <spdlog/spdlog.h>

#include "support/harness.hpp"

namespace {

std::string chosen_device = "ref";

}  // namespace

const std::string& test::device_name() { return chosen_device; }

int main(int argc, char** argv) try {
  constexpr int skipped = 77;
  spdlog::set_level(spdlog::level::err);
  if (argc > 1 && argv[1][0] != '-') chosen_device = argv[1];
  if (chosen_device.starts_with("mpi")) ranvier::join_ranks();
  std::optional<ranvier::Device> gpu;  // keeps its context, which is slow to make
  try {
    if (chosen_device.ends_with("cuda")) gpu.emplace(chosen_device);
    if (chosen_device.starts_with("mpi")) gpu.reset();  // the ranks serve one device at a time
  } catch (const ranvier::DeviceError& error) {
    std::puts(error.what());
    return skipped;
  }
  return doctest::Context(argc, argv).run();
} catch (const std::exception& error) {
  std::puts(error.what());
  return 1;
}
