// The entry point of `ranvier`: declares each command's arguments, and turns exceptions into exit statuses.
#include <spdlog/spdlog.h>

#include <csignal>
#include <ranvier/error.hpp>

#include "cli/arguments.hpp"
#include "cli/completion.hpp"
#include "cli/copies.hpp"
#include "cli/nir_arguments.hpp"
#include "cli/python_plugins.hpp"
#include "export/replay.hpp"
#include "support/files.hpp"
#include "terminal/terminal.hpp"

namespace ranvier::cli {
namespace {

bool names_mpi(std::span<char*> words) {
  std::string_view before;
  for (std::string_view word : words) {
    if (word.starts_with("--device="))
      word.remove_prefix((before = word.substr(0, word.find('='))).size() + 1);
    if (before == "--device" && word.substr(0, word.find(':')) == "mpi") return true;
    before = word;
  }
  return false;
}

class CommandLine : Arguments {
 public:
  CommandLine() {
    app.set_version_flag("--version", RANVIER_VERSION);
    app.add_option("--plugin-path", options.plugin_paths, "A further folder, library or .py file of plugins")
        ->allow_extra_args(false);
    app.add_option("--driver-path", options.device_options.driver_paths,
                   "A further folder or library of drivers")
        ->allow_extra_args(false);
    app.add_flag("-v,--verbose", verbose_, "Log details too");
    app.add_flag("-q,--quiet", quiet_, "Log only warnings and errors");
    app.require_subcommand(0, 1)->fallthrough();

    CLI::App& running = add("run", "Run a network or an image, and write each probe to DIR/NAME.npy", &run);
    running.add_option("NET", options.network,
                       "A network file or an image; without one, a board goes on with what it holds");
    running.add_option("--steps", options.steps, "How many steps to run")
        ->required()
        ->transform(count_between(0, 1ULL << 62));
    running.add_option("--out", options.out, "The output folder")->type_name("DIR")->required();
    add_run_options(running);
    running.add_flag("--inspect", options.inspect, "Show the run in a browser");
    add_inspector_options(running, "The time from one step to the next; default 0, as fast as it can");
    for (const char* option : {"--port", "--paused", "--period"})
      running.get_option(option)->needs("--inspect");

    CLI::App& inspecting =
        add("inspect", "Watch and change a board, or a network that it runs, in a browser", &inspect);
    inspecting.add_option("NET", options.network,
                          "A network file or an image; without one, what a board holds");
    inspecting.add_option("--steps", options.steps, "Pause after this many steps")
        ->transform(count_between(1, 1ULL << 62));
    add_run_options(inspecting);
    inspecting.add_flag("--loop", options.loop, "Start the inputs again whenever all have ended")
        ->needs("--input");
    add_inspector_options(inspecting, "The time from one step to the next; default 1ms");

    CLI::App& plotting = add("plot", "Draw each probe of a run as DIR/NAME.png", &plot_run);
    plotting.add_option("DIR", options.folder, "The folder that run wrote")->required();
    plotting.add_option("PROBE", options.names, "Only these");
    plotting.add_option("-o,--out", options.out, "Another folder for the pictures")->type_name("DIR");

    CLI::App& compiling = add("compile", "Compile a network to an image", &compile);
    compiling.add_option("NET", options.network, "A network file")->required();
    compiling.add_option("-o,--out", options.out, "The image to write")->type_name("IMAGE")->required();
    add_resume(compiling, "A checkpoint for the image to start from");
    add_board(compiling);

    CLI::App& upgrading =
        add("upgrade", "Rewrite a network file in the current format, with the same results", &upgrade);
    upgrading.add_option("NET", options.network, "A network file, which keeps its comments")->required();

    CLI::App& mapping = add("map", "Show the core map of a network or an image", &map);
    mapping.add_option("NET", options.network, "A network file or an image")->required();
    mapping.add_option("--neuron", options.neurons, "Say where this neuron lives")
        ->type_name("POPULATION:NUMBER")
        ->allow_extra_args(false);
    mapping.add_flag("--json", options.json, "Print JSON");
    add_board(mapping);

    CLI::App& explaining =
        add("explain", "Show how a device would run a network: formats, stages and memory", &explain_step);
    explaining.add_option("NET", options.network, "A network file, an image, or a workload of bench")
        ->required();
    explaining
        .add_option("--after", options.after_pass, "Print the IR after this pass, or with all after each")
        ->type_name("PASS");
    explaining.add_flag("--source", options.source_code, "Print the generated source");
    explaining.add_flag("--json", options.json, "Print JSON");
    add_engine(explaining);

    CLI::App& timing = add("bench", "Time a standard workload, or any network", &bench);
    timing
        .add_option(
            "NAME", options.network,
            "cuba-4k, cuba-100k, cuba-1m, microcircuit, stdp-dense, clp-1280, closed-loop, pooler, "
            "symbols, kmeans, conv2d, deep-conv, mlp-small, sparse-stdp, brunel, brunel-lists, brunel-stdp, "
            "polychron, cobahh, fly, reward-dense, many-areas, or a network file or an image")
        ->required();
    timing
        .add_option("--steps", options.steps, "The length of a window; default the workload's own, or 1000")
        ->transform(count_between(1, 1'000'000));
    timing.add_option("--check", options.check_steps, "Also compare this many steps with the ref device")
        ->transform(count_between(1, 1'000'000'000));
    timing.add_option("--batch", options.batch, "Run so many members at once, each with a seed of its own")
        ->transform(count_between(1, 65'536));
    timing.add_flag("--stages", options.by_stage, "Also show where the time of a step goes, by stage");
    timing.add_flag("--json", options.json, "Print JSON");
    add_engine(timing);

    add_export_command();
    add_board_commands();
    add_state_commands();
    add_nir_commands(*this);
    add_plugin_commands();
    add_driver_commands();

    add("plugins", "List the models with their parameters, and any library that was refused", &list_plugins)
        .add_option("NAME", options.names, "Only these models");
    CLI::App& listing =
        add("devices", "List the emulators and USB boards, and say why any is not available", &list_devices);
    listing.add_option("DEVICE", options.names, "Only these, which may be on TCP or serial");
    add_link(listing);
  }

  int execute(int argc, char** argv, bool is_in_python) {
    if (argc > 1 && std::string_view(argv[1]) == "--complete") {
      complete(app, std::span(argv, argc).subspan(2));
      return 0;
    }
    start_logging(false, false);
    if (!is_in_python) hand_over_to_python(std::span(argv, argc));
    // First of all, so that only rank 0 reads files, opens ports and reports mistakes.
    const bool is_on_ranks = names_mpi(std::span(argv, argc));
    if (is_on_ranks) join_ranks();
    try {
      app.parse(argc, argv);
    } catch (const CLI::Success& request) {
      return app.exit(request);
    } catch (const CLI::ParseError& error) {
      throw InputError(fmt::format("{}; see --help", error.what()));
    }
    if (!chosen) throw InputError("name a command; see --help");
    if (!is_on_ranks) refuse_copies_with_one_output(options, std::span(argv, argc));
    start_logging(verbose_, quiet_);
    options.device_options.plugin_paths = options.plugin_paths;
    if (!app.got_subcommand("upgrade")) protect_inputs();  // upgrade rewrites its input
    const int status = chosen(options);
    if (std::fflush(stdout) != 0 && status == 0) throw InputError("standard output cannot be written");
    return status;
  }

 private:
  void add_export_command() {
    CLI::App& exporting =
        add("export", "Write a network as plain C, to DIR/NAME.c and DIR/NAME.h", &export_c);
    exporting.add_option("NET", options.network, "A network file or an image")->required();
    exporting.add_option("--name", options.member, "Begins each identifier in C")
        ->type_name("NAME")
        ->required();
    exporting.add_option("--out", options.out, "The output folder")->type_name("DIR")->required();
    exporting.add_flag("--packed", options.packed,
                       "Give spikes without payloads one bit each in inputs and outputs");
    exporting
        .add_option("--self-test", options.steps, "Add a function that replays so many steps of --input")
        ->type_name("STEPS")
        ->transform(count_between(1, c_export::most_self_test_steps));
    add_inputs(exporting);
    exporting.get_option("--input")->needs("--self-test");
    exporting.get_option("--resume")->description("A checkpoint to start from");
    add_overwrite(exporting, "Replace files of these names even if no export wrote them");
  }

  void add_board_commands() {
    CLI::App& flashing = add("flash", "Store an image on a board, which boots it from then on", &flash);
    flashing.add_option("IMAGE", options.network, "An image, or a network file to compile for the board")
        ->required();
    add_period(flashing, "Run it on its own at this step period, now and after every boot");
    add_resume(flashing, "A checkpoint to store with it, from which it starts after every boot");
    flashing.add_flag("--discard", options.discard, "Give up what a board that runs on its own has learnt");
    add_device(flashing);

    CLI::App& starting = add("start", "Make a board run its image on its own", &start);
    add_period(starting, "The step period; default 1ms");
    add_device(starting);
    add_device(add("stop", "End a board's own running; it keeps its state", &stop));
    CLI::App& asking = add("status", "Show what a board holds and does", &status);
    asking.add_flag("--json", options.json, "Print JSON");
    add_device(asking);
  }

  void add_state_commands() {
    CLI::App* synmem = app.add_subcommand("synmem", "Read or write synaptic memory")->require_subcommand(1);
    add_get_and_set(synmem, "CONNECTION.FIELD", "Such as feed.weights");
    add_get_and_set(&app, "NAME", "A variable or a live parameter, such as hidden.vth, or a field");

    CLI::App& dumping =
        add("dump", "Show each synapse with its core, address, raw word and fields", &dump, synmem);
    add_member(dumping, "CONNECTION", "Such as feed");
    add_rows(dumping, "--pre", options.sources, "Only the synapses from these sources");
    dumping.add_option("-o,--out", options.out, "Write CSV to this file")->type_name("FILE");
    add_state_source(dumping);

    CLI::App& comparing = add("diff", "List the values that differ", &diff, synmem);
    add_member(comparing, "CONNECTION.FIELD", "Such as feed.weights, or a variable");
    comparing
        .add_option("FILE", options.sides,
                    "Before and after, each an array or a checkpoint; default as loaded, and as it is now")
        ->expected(0, 2);
    add_output(comparing);
    add_state_source(comparing);

    CLI::App& watching =
        add("watch", "Print each value that changes on a board, with its step", &watch, synmem);
    add_member(watching, "CONNECTION.FIELD", "Such as feed.weights, or a variable");
    add_period(watching, "The time between reads; default 100ms");
    watching.add_option("--count", options.count, "End after this many reads")
        ->transform(count_between(1, 1ULL << 62));
    add_device(watching);

    CLI::App& saving = add("save", "Write a checkpoint of a board, which goes on running", &save);
    saving.add_option("FILE", options.save, "The checkpoint to write")->required();
    add_overwrite(saving);
    add_device(saving);
  }

  void add_plugin_commands() {
    CLI::App* plugin = app.add_subcommand("plugin", "Start, check or debug a plugin")->require_subcommand(1);
    CLI::App& starting =
        add("new", "Write a project with a plugin, a network and a test", &new_plugin, plugin);
    starting.add_option("KIND", options.kind, "connection, neuron or operator")->required();
    starting.add_option("NAME", options.member, "The name that network files will use")->required();
    starting.add_option("DIR", options.folder, "The project's folder")->required();
    starting.add_flag("--python", options.in_python,
                      "Write a neuron or a connection in Python, with nothing to build");

    CLI::App& checking = add("check", "Validate a library's models on every device", &check_plugin, plugin);
    checking.add_option("LIBRARY", options.library, "Such as build/ring.so or models.py")->required();
    checking.add_option("NET", options.names, "Networks that use them; default ones made from their keys");
    checking.add_option("--steps", options.steps, "The steps of each run; default 200")
        ->transform(count_between(1, 1'000'000));
    checking
        .add_option("--device", options.devices, "Only these; default the emulators and empty USB boards")
        ->allow_extra_args(false);
    add_link(checking);

    CLI::App& listing = add("microcode", "List the programs that the models became", &list_microcode, plugin);
    listing.add_option("NET", options.network, "A network file or an image")->required();
    listing.add_option("OBJECT", options.member, "Only this population or connection");

    CLI::App& tracing = add("trace", "Follow one neuron or synapse through a step", &trace, plugin);
    tracing.add_option("NET", options.network, "A network file or an image")->required();
    tracing.add_option("OBJECT", options.member, "A population or a connection")->required();
    const auto add_number = [&](const char* name, auto& number, const char* description) {
      return tracing.add_option(name, number, description)->transform(count_between(0, 1ULL << 62));
    };
    add_number("--step", options.steps, "The step, from 1")->required();
    add_number("--neuron,--post", options.target, "The neuron, or the synapse's target");
    add_number("--pre", options.source, "The synapse's source");
    add_inputs(tracing);
  }

  void add_driver_commands() {
    CLI::App* driver = app.add_subcommand("driver", "Check a driver")->require_subcommand(1);
    CLI::App& checking =
        add("check", "Run the conformance cases on a device, and try every call of its driver", &check_driver,
            driver);
    checking.add_option("DEVICE", options.device, "As --device takes it. A board loses what it has loaded")
        ->required();
    checking.add_option("CHECK", options.names,
                        "Only these checks, or those whose names begin with these words");
    checking.add_option("--cases", options.folder, "A folder of cases, in place of the installed ones")
        ->type_name("DIR");
    checking.add_option("--threads", options.device_options.threads, "The threads to ask the driver for")
        ->transform(count_between(1, 1024));
    add_link(checking);
  }

  void add_get_and_set(CLI::App* parent, const char* name, const char* example) {
    CLI::App& getting = add("get", "Read a field, a variable or a live parameter at one step", &get, parent);
    CLI::App& setting =
        add("set", "Change a field, a variable or a live parameter between two steps", &set, parent);
    for (CLI::App* command : {&getting, &setting}) {
      add_member(*command, name, example);
      command->add_flag("--list", options.as_list,
                        "A field as rows of post, pre and value, in place of a matrix");
      add_state_source(*command);
    }
    add_rows(getting, "--pre", options.sources, "Of a field, only the synapses from these sources");
    add_output(getting);
    setting.add_option("FILE", options.values, ".npy or delimited text, or one number for all")->required();
    setting.get_option("--list")->excludes("--rows");
    setting.add_option("--save", options.save, "Then write a checkpoint")->type_name("FILE");
    add_overwrite(setting);
  }

  bool verbose_ = false;
  bool quiet_ = false;
};

int run_command(int argc, char** argv, bool is_in_python) {
  // A file that outgrows its limit should be an error with a message, not the end of the program.
  std::signal(SIGXFSZ, SIG_IGN);
  try {
    return CommandLine().execute(argc, argv, is_in_python);
  } catch (const DeviceError& error) {
    spdlog::error("{}", error.what());
    return exit_device_failed;
  } catch (const std::bad_alloc&) {
    spdlog::error("this machine does not have enough memory for the network and its arrays");
  } catch (const std::exception& error) {
    spdlog::error("{}", error.what());
  }
  return exit_bad_input;
}

}  // namespace
}  // namespace ranvier::cli

// The Python package has these same objects as a library, and calls this once it can load .py plugins.
extern "C" __attribute__((visibility("default"))) int ranvier_command_in_python(int argc, char** argv) {
  return ranvier::cli::run_command(argc, argv, true);
}

int main(int argc, char** argv) { return ranvier::cli::run_command(argc, argv, false); }
