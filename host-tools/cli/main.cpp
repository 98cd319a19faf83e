#include <spdlog/spdlog.h>

#include <CLI/CLI.hpp>
#include <charconv>
#include <csignal>
#include <ranvier/error.hpp>

#include "cli/commands.hpp"
#include "cli/terminal.hpp"

namespace ranvier::cli {
namespace {

// Decimal digits alone: left to itself, the parser reads 010 as eight and -1 as a huge number.
CLI::Validator count_between(std::uint64_t min, std::uint64_t max) {
  return {[=](std::string& text) {
            std::uint64_t value = 0;
            const std::from_chars_result parsed =
                std::from_chars(text.data(), text.data() + text.size(), value);
            if (parsed.ec != std::errc{} || parsed.ptr != text.data() + text.size() || value < min ||
                value > max) {
              return fmt::format("'{}' is not a whole number in {}..{}", text, min, max);
            }
            text = std::to_string(value);
            return std::string();
          },
          ""};
}

class CommandLine {
 public:
  CommandLine() {
    app_.set_version_flag("--version", RANVIER_VERSION);
    app_.add_option("--plugin-path", options_.plugin_paths, "A further folder or library of plugins")
        ->allow_extra_args(false);
    app_.add_flag("-v,--verbose", verbose_, "Log details too");
    app_.add_flag("-q,--quiet", quiet_, "Log only warnings and errors");
    app_.require_subcommand(0, 1)->fallthrough();

    CLI::App& running = add("run", "Run a network or an image, and write each probe to DIR/NAME.npy", &run);
    running.add_option("NET", options_.network, "A network file or an image");
    running.add_option("--steps", options_.steps, "How many steps to run")
        ->required()
        ->transform(count_between(0, 1ULL << 62));
    running.add_option("--input", options_.inputs, "An input's rows, as .npy or delimited text")
        ->type_name("NAME=FILE")
        ->allow_extra_args(false);
    running.add_option("--out", options_.out, "The output folder")->type_name("DIR")->required();
    add_device(running);

    CLI::App& compiling = add("compile", "Compile a network to an image", &compile);
    compiling.add_option("NET", options_.network, "A network file")->required();
    compiling.add_option("-o,--out", options_.out, "The image to write")->type_name("IMAGE")->required();
    add_board(compiling);

    CLI::App& mapping = add("map", "Show the core map of a network or an image", &map);
    mapping.add_option("NET", options_.network, "A network file or an image")->required();
    mapping.add_option("--neuron", options_.neurons, "Say where this neuron lives")
        ->type_name("POPULATION:NUMBER")
        ->allow_extra_args(false);
    mapping.add_flag("--json", options_.json, "Print JSON");
    add_board(mapping);

    CLI::App& timing = add("bench", "Time a standard workload", &bench);
    timing.add_option("NAME", options_.network, "cuba-4k, cuba-100k or cuba-1m")->required();
    timing.add_flag("--json", options_.json, "Print JSON");
    add_device(timing);

    add("plugins", "List the models with their parameters, and any library that was refused", &list_plugins)
        .add_option("NAME", options_.models, "Only these models");
    add("devices", "List the devices, and say why any is not available", &list_devices);
  }

  int execute(int argc, char** argv) {
    start_logging(false, false);
    try {
      app_.parse(argc, argv);
    } catch (const CLI::Success& request) {
      return app_.exit(request);
    } catch (const CLI::ParseError& error) {
      throw InputError(fmt::format("{}; see --help", error.what()));
    }
    if (chosen_ == nullptr)
      throw InputError("name a command: run, compile, map, bench, plugins or devices; see --help");
    start_logging(verbose_, quiet_);
    const int status = chosen_(options_);
    if (std::fflush(stdout) != 0) throw InputError("standard output cannot be written");
    return status;
  }

 private:
  using Command = int (*)(const Options&);

  CLI::App& add(const char* name, const char* description, Command command) {
    return *app_.add_subcommand(name, description)->callback([this, command] { chosen_ = command; });
  }

  void add_board(CLI::App& command) {
    command.add_option("--board", options_.board, "emulator, loihi-like, or a profile's file");
  }

  void add_device(CLI::App& command) {
    command.add_option("--device", options_.device, "auto, ref, cpu or cuda[:N]")->capture_default_str();
    command.add_option("--threads", options_.threads, "Threads of the cpu device")
        ->transform(count_between(1, 1024));
    add_board(command);
  }

  CLI::App app_{"Compiles spiking networks and runs them, with the same bits on every device", "ranvier"};
  Options options_;
  Command chosen_ = nullptr;
  bool verbose_ = false;
  bool quiet_ = false;
};

}  // namespace
}  // namespace ranvier::cli

int main(int argc, char** argv) {
  using namespace ranvier;
  // A file that outgrows its limit should be an error with a message, not the end of the program.
  std::signal(SIGXFSZ, SIG_IGN);
  try {
    return cli::CommandLine().execute(argc, argv);
  } catch (const DeviceError& error) {
    spdlog::error("{}", error.what());
    return cli::exit_device_failed;
  } catch (const std::bad_alloc&) {
    spdlog::error("this machine does not have enough memory for the network and its arrays");
  } catch (const std::exception& error) {
    spdlog::error("{}", error.what());
  }
  return cli::exit_bad_input;
}
