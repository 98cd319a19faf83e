// The commands of `ranvier`, apart from how their arguments are parsed. Each returns its exit status.
#pragma once

#include <filesystem>
#include <ranvier/device.hpp>
#include <string>
#include <vector>

#include "cli/terminal.hpp"

namespace ranvier::cli {

constexpr int exit_bad_input = 2;
constexpr int exit_device_failed = 3;

struct Options {
  std::vector<std::filesystem::path> plugin_paths;
  std::string network;  // or an image; for `bench`, also a workload
  std::string board;
  std::string device = "auto";
  DeviceOptions device_options;
  std::optional<Period> period;
  std::uint64_t steps = 0;
  std::uint64_t check_steps = 0;
  std::vector<std::string> inputs;
  std::vector<std::string> neurons;
  std::vector<std::string> names;  // of models or devices to list
  std::string member;              // such as CONNECTION.FIELD
  std::filesystem::path values;
  std::filesystem::path out;
  bool json = false;
};

int run(const Options& options);
int compile(const Options& options);
int map(const Options& options);
int bench(const Options& options);
int flash(const Options& options);
int start(const Options& options);
int stop(const Options& options);
int status(const Options& options);
int get_synmem(const Options& options);
int set_synmem(const Options& options);
int list_plugins(const Options& options);
int list_devices(const Options& options);

// Says which device `auto` chose. The progress line must outlive the device.
Device open_device(const Options& options, Progress& progress);

// Loads an image, or compiles a network for --board or else for `usual_board`.
Image obtain_image(const Options& options, const BoardProfile& usual_board = BoardProfile::load("emulator"));
// The same for a network that is already read.
Image compile_with_progress(const Network& network, const Options& options, const BoardProfile& usual_board);

}  // namespace ranvier::cli
