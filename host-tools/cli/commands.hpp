// The commands of `ranvier`, apart from how their arguments are parsed. Each returns its exit status.
#pragma once

#include <filesystem>
#include <ranvier/image.hpp>
#include <string>
#include <vector>

namespace ranvier::cli {

constexpr int exit_bad_input = 2;
constexpr int exit_device_failed = 3;

struct Options {
  std::vector<std::filesystem::path> plugin_paths;
  std::string network;  // or an image; for `bench`, a workload
  std::string board;
  std::string device = "auto";
  unsigned threads = 0;
  std::uint64_t steps = 0;
  std::vector<std::string> inputs;
  std::vector<std::string> neurons;
  std::vector<std::string> models;
  std::filesystem::path out;
  bool json = false;
};

int run(const Options& options);
int compile(const Options& options);
int map(const Options& options);
int bench(const Options& options);
int list_plugins(const Options& options);
int list_devices(const Options& options);

// Loads an image, or compiles a network for --board or else for `default_board`.
Image obtain_image(const Options& options, const std::string& default_board = "emulator");
// The same for a network that is already read.
Image compile_with_progress(const Network& network, const Options& options, const std::string& default_board);

}  // namespace ranvier::cli
