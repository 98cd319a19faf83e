// The commands of `ranvier`, apart from how their arguments are parsed. Each returns its exit status.
#pragma once

#include <filesystem>
#include <ranvier/events.hpp>
#include <ranvier/session.hpp>
#include <string>
#include <vector>

#include "terminal/terminal.hpp"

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
  bool discard = false;
  std::uint64_t steps = 0;
  std::uint64_t check_steps = 0;
  std::uint64_t batch = 0;
  std::vector<std::string> inputs;
  std::optional<nir::Framing> framing;  // of recordings, if any of its options is given
  std::vector<std::string> neurons;
  std::vector<std::string> names;            // of models, devices or probes
  std::string member;                        // such as CONNECTION.FIELD, or the name of what is written
  std::string values;                        // a file or a number
  std::vector<std::filesystem::path> sides;  // of a comparison
  std::optional<RowRange> rows;
  std::optional<RowRange> sources;
  bool as_list = false;
  std::uint64_t count = 0;
  std::filesystem::path resume;
  std::filesystem::path save;
  std::uint64_t save_every = 0;
  bool overwrite = false;
  bool reset = false;
  std::uint64_t reset_every = 0;
  std::filesystem::path folder;  // of a run or a project
  std::filesystem::path out;
  bool inspect = false;
  std::uint16_t port = 0;
  bool paused = false;
  bool loop = false;
  bool may_loop = false;  // the inputs are kept whole, so that the inspector can start them again
  bool json = false;
  std::string after_pass;
  bool source_code = false;
  bool by_stage = false;
  bool packed = false;
  std::string kind;  // of plugin
  bool in_python = false;
  std::filesystem::path library;
  std::vector<std::string> devices;
  std::optional<std::uint64_t> source;  // of a traced synapse
  std::optional<std::uint64_t> target;
};

int run(const Options& options);
int inspect(const Options& options);
int plot_run(const Options& options);
int compile(const Options& options);
int upgrade(const Options& options);
int map(const Options& options);
int explain_step(const Options& options);
int export_c(const Options& options);
int bench(const Options& options);
int flash(const Options& options);
int start(const Options& options);
int stop(const Options& options);
int status(const Options& options);
int get(const Options& options);
int set(const Options& options);
int save(const Options& options);
int dump(const Options& options);
int diff(const Options& options);
int watch(const Options& options);
int list_plugins(const Options& options);
int list_devices(const Options& options);
int new_plugin(const Options& options);
int check_plugin(const Options& options);
int check_driver(const Options& options);
int list_microcode(const Options& options);
int trace(const Options& options);

// Says which device `auto` chose. The progress line must outlive the device.
Device open_device(const Options& options, Progress& progress);

// Loads an image, or compiles a network for --board or else for `usual_board`.
Image obtain_image(const Options& options, const BoardProfile& usual_board = BoardProfile::load("emulator"));
// Like the other overload, but compiles for `device`, so that each MPI rank wires only its own shard.
Image obtain_image(const Options& options, Device& device);
// Compiles a loaded network for --board or else for `usual_board`, and shows progress.
Image compile_with_progress(const Network& network, const Options& options, const BoardProfile& usual_board);
// Stores the checkpoint of --resume in an image, if there is one.
Image with_checkpoint(const Image& image, const Options& options);
// The end of a message about an image: ", with its state after step N", or nothing if it has no checkpoint.
std::string start_text(const Image& image);

}  // namespace ranvier::cli
