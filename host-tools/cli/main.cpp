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

// Such as 250us, 1.5ms or 2s.
Period parse_period(const std::string& text) {
  const std::map<std::string_view, double> units{{"us", 1}, {"ms", 1e3}, {"s", 1e6}};
  double count = -1;
  const char* end = text.data() + text.size();
  const auto unit = units.find({std::from_chars(text.data(), end, count).ptr, end});
  const double microseconds = unit != units.end() ? count * unit->second : text == "0" ? 0 : -1;
  if (microseconds >= 0 && microseconds <= 1e12 && std::abs(microseconds - std::round(microseconds)) < 1e-3) {
    return Period(std::llround(microseconds));
  }
  throw CLI::ValidationError(
      "--period",
      "'" + text + "' is not a whole number of microseconds with a unit, such as 250us, 1.5ms or 2s");
}

// Such as 7 or 0:16.
RowRange parse_rows(const char* option, const std::string& text) {
  const char* end = text.data() + text.size();
  std::uint32_t first = 0;
  std::from_chars_result parsed = std::from_chars(text.data(), end, first);
  std::uint64_t after = std::uint64_t{first} + 1;
  if (parsed.ec == std::errc{} && parsed.ptr != end && *parsed.ptr == ':')
    parsed = std::from_chars(parsed.ptr + 1, end, after);
  if (parsed.ec == std::errc{} && parsed.ptr == end && after > first) return {first, after - first};
  throw CLI::ValidationError(option,
                             "'" + text + "' is neither one row, such as 7, nor FIRST:END, such as 0:16");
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
    running.add_option("NET", options_.network,
                       "A network file or an image; without one, a board goes on with what it holds");
    running.add_option("--steps", options_.steps, "How many steps to run")
        ->required()
        ->transform(count_between(0, 1ULL << 62));
    running.add_option("--out", options_.out, "The output folder")->type_name("DIR")->required();
    add_course(running);
    running.add_flag("--inspect", options_.inspect, "Show the run in a browser");
    add_page(running, "The time from one step to the next; default 0, as fast as it can");
    for (const char* option : {"--port", "--paused", "--period"})
      running.get_option(option)->needs("--inspect");

    CLI::App& inspecting =
        add("inspect", "Watch and change a board, or a network that it runs, in a browser", &inspect);
    inspecting.add_option("NET", options_.network,
                          "A network file or an image; without one, what a board holds");
    inspecting.add_option("--steps", options_.steps, "Pause after this many steps")
        ->transform(count_between(1, 1ULL << 62));
    add_course(inspecting);
    add_page(inspecting, "The time from one step to the next; default 1ms");

    CLI::App& plotting = add("plot", "Draw each probe of a run as DIR/NAME.png", &plot_run);
    plotting.add_option("DIR", options_.folder, "The folder that run wrote")->required();
    plotting.add_option("PROBE", options_.names, "Only these");
    plotting.add_option("-o,--out", options_.out, "Another folder for the pictures")->type_name("DIR");

    CLI::App& compiling = add("compile", "Compile a network to an image", &compile);
    compiling.add_option("NET", options_.network, "A network file")->required();
    compiling.add_option("-o,--out", options_.out, "The image to write")->type_name("IMAGE")->required();
    add_resume(compiling, "A checkpoint for the image to start from");
    add_board(compiling);

    CLI::App& mapping = add("map", "Show the core map of a network or an image", &map);
    mapping.add_option("NET", options_.network, "A network file or an image")->required();
    mapping.add_option("--neuron", options_.neurons, "Say where this neuron lives")
        ->type_name("POPULATION:NUMBER")
        ->allow_extra_args(false);
    mapping.add_flag("--json", options_.json, "Print JSON");
    add_board(mapping);

    CLI::App& timing = add("bench", "Time a standard workload, or any network", &bench);
    timing
        .add_option("NAME", options_.network,
                    "cuba-4k, cuba-100k, cuba-1m, microcircuit, stdp-dense, clp-1280, closed-loop, or a "
                    "network file or an image")
        ->required();
    timing
        .add_option("--steps", options_.steps, "The length of a window; default the workload's own, or 1000")
        ->transform(count_between(1, 1'000'000));
    timing.add_option("--check", options_.check_steps, "Also compare this many steps with the ref device")
        ->transform(count_between(1, 1'000'000'000));
    timing.add_flag("--json", options_.json, "Print JSON");
    add_engine(timing);

    add_board_commands();
    add_state_commands();

    add("plugins", "List the models with their parameters, and any library that was refused", &list_plugins)
        .add_option("NAME", options_.names, "Only these models");
    CLI::App& listing =
        add("devices", "List the emulators and USB boards, and say why any is not available", &list_devices);
    listing.add_option("DEVICE", options_.names, "Only these, which may be on TCP or serial");
    add_link(listing);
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
    if (chosen_ == nullptr) throw InputError("name a command; see --help");
    start_logging(verbose_, quiet_);
    const int status = chosen_(options_);
    if (std::fflush(stdout) != 0) throw InputError("standard output cannot be written");
    return status;
  }

 private:
  using Command = int (*)(const Options&);

  CLI::App& add(const char* name, const char* description, Command command, CLI::App* parent = nullptr) {
    return *(parent != nullptr ? *parent : app_).add_subcommand(name, description)->callback([this, command] {
      chosen_ = command;
    });
  }

  void add_board_commands() {
    CLI::App& flashing = add("flash", "Store an image on a board, which boots it from then on", &flash);
    flashing.add_option("IMAGE", options_.network, "An image, or a network file to compile for the board")
        ->required();
    add_period(flashing, "Run it on its own at this step period, now and after every boot");
    add_resume(flashing, "A checkpoint to store with it, from which it starts after every boot");
    add_device(flashing);

    CLI::App& starting = add("start", "Make a board run its image on its own", &start);
    add_period(starting, "The step period; default 1ms");
    add_device(starting);
    add_device(add("stop", "End a board's own running; it keeps its state", &stop));
    CLI::App& asking = add("status", "Show what a board holds and does", &status);
    asking.add_flag("--json", options_.json, "Print JSON");
    add_device(asking);
  }

  void add_state_commands() {
    CLI::App* synmem = app_.add_subcommand("synmem", "Read or write synaptic memory")->require_subcommand(1);
    add_get_and_set(synmem, "CONNECTION.FIELD", "Such as feed.weights");
    add_get_and_set(&app_, "NAME", "A variable or a live parameter, such as hidden.vth, or a field");

    CLI::App& dumping =
        add("dump", "Show each synapse with its core, address, raw word and fields", &dump, synmem);
    add_member(dumping, "CONNECTION", "Such as feed");
    add_rows(dumping, "--pre", options_.sources, "Only the synapses from these sources");
    dumping.add_option("-o,--out", options_.out, "Write CSV to this file")->type_name("FILE");
    add_holder(dumping);

    CLI::App& comparing = add("diff", "List the values that differ", &diff, synmem);
    add_member(comparing, "CONNECTION.FIELD", "Such as feed.weights, or a variable");
    comparing
        .add_option("FILE", options_.sides,
                    "Before and after, each an array or a checkpoint; default as loaded, and as it is now")
        ->expected(0, 2);
    add_output(comparing);
    add_holder(comparing);

    CLI::App& watching =
        add("watch", "Print each value that changes on a board, with its step", &watch, synmem);
    add_member(watching, "CONNECTION.FIELD", "Such as feed.weights, or a variable");
    add_period(watching, "The time between reads; default 100ms");
    watching.add_option("--count", options_.count, "End after this many reads")
        ->transform(count_between(1, 1ULL << 62));
    add_device(watching);

    CLI::App& saving = add("save", "Write a checkpoint of a board, which goes on running", &save);
    saving.add_option("FILE", options_.save, "The checkpoint to write")->required();
    add_device(saving);
  }

  void add_get_and_set(CLI::App* parent, const char* name, const char* example) {
    CLI::App& getting = add("get", "Read a field, a variable or a live parameter at one step", &get, parent);
    CLI::App& setting =
        add("set", "Change a field, a variable or a live parameter between two steps", &set, parent);
    for (CLI::App* command : {&getting, &setting}) {
      add_member(*command, name, example);
      command->add_flag("--list", options_.as_list,
                        "A field as rows of post, pre and value, in place of a matrix");
      add_holder(*command);
    }
    add_output(getting);
    setting.add_option("FILE", options_.values, ".npy or delimited text, or one number for all")->required();
    setting.get_option("--list")->excludes("--rows");
    setting.add_option("--save", options_.save, "Then write a checkpoint")->type_name("FILE");
  }

  void add_member(CLI::App& command, const char* name, const char* example) {
    command.add_option(name, options_.member, example)->required();
    add_rows(command, "--rows", options_.rows,
             "Only these rows, END left out; a field's rows are its targets");
  }

  static void add_rows(CLI::App& command, const char* name, std::optional<RowRange>& rows,
                       const char* description) {
    command
        .add_option_function<std::string>(
            name, [name, &rows](const std::string& text) { rows = parse_rows(name, text); }, description)
        ->type_name("FIRST[:END]");
  }

  void add_output(CLI::App& command) {
    command.add_option("-o,--out", options_.out, "A .npy or .csv file; default CSV on standard output")
        ->type_name("FILE");
  }

  // Where the state is: on a board, or in a checkpoint.
  void add_holder(CLI::App& command) {
    add_device(command);
    command.add_option("--network", options_.network, "In place of a board: a network file or an image")
        ->excludes("--device");
    add_resume(command, "A checkpoint of that network")->needs("--network");
    add_board(command);
    command.get_option("--board")->needs("--network");
  }

  CLI::Option* add_resume(CLI::App& command, const char* description) {
    return command.add_option("--resume", options_.resume, description)->type_name("FILE");
  }

  void add_course(CLI::App& command) {
    command.add_option("--input", options_.inputs, "An input's rows, as .npy or delimited text")
        ->type_name("NAME=FILE")
        ->allow_extra_args(false);
    add_resume(command, "Go on from this checkpoint");
    command.add_option("--save", options_.save, "Write a checkpoint at the end")->type_name("FILE");
    command.add_option("--save-every", options_.save_every, "And after each step that is a multiple of this")
        ->transform(count_between(1, 1ULL << 62))
        ->needs("--save");
    command.add_flag("--reset", options_.reset,
                     "First clear state, queued spikes and traces, and keep what was learnt");
    command
        .add_option("--reset-every", options_.reset_every,
                    "Do that after each step that is a multiple of this")
        ->transform(count_between(1, 1ULL << 62));
    add_engine(command);
  }

  void add_page(CLI::App& command, const char* period) {
    command.add_option("--port", options_.port, "The port on 127.0.0.1; default a free one")
        ->transform(count_between(0, 65535));
    command.add_flag("--paused", options_.paused, "Wait for the page to start the run");
    add_period(command, period);
  }

  void add_period(CLI::App& command, const char* description) {
    command
        .add_option_function<std::string>(
            "--period", [this](const std::string& text) { options_.period = parse_period(text); },
            description)
        ->type_name("TIME");
  }

  void add_board(CLI::App& command) {
    command.add_option("--board", options_.board,
                       "emulator, loihi-like, mps2-an500, stm32f405, or a profile's file");
  }

  void add_link(CLI::App& command) {
    command.add_option("--key", options_.device_options.key_file, "The key file of a board on TCP");
    const auto set_timeout = [this](double seconds) {
      options_.device_options.timeout = std::chrono::duration<double>(seconds);
    };
    command
        .add_option_function<double>("--timeout", set_timeout,
                                     "Seconds for which a board may fail to answer; default 10")
        ->check(CLI::Range(0.1, 86400.0));
  }

  void add_device(CLI::App& command) {
    command
        .add_option("--device", options_.device,
                    "auto, ref, cpu, cuda[:N], usb[:SERIAL], tcp://HOST:PORT or serial:PATH[@BAUD]")
        ->capture_default_str();
    add_link(command);
  }

  void add_engine(CLI::App& command) {
    add_device(command);
    command.add_option("--threads", options_.device_options.threads, "Threads of the cpu device")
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
