// The arguments of the commands that bring in a trained network.
#pragma once

#include "cli/arguments.hpp"
#include "cli/nir_commands.hpp"

namespace ranvier::cli {

inline CLI::Option* add_repeated(CLI::App& command, const char* name, std::vector<std::string>& values,
                                 const char* form, const char* description) {
  return command.add_option(name, values, description)->type_name(form)->allow_extra_args(false);
}

inline CLI::Option* add_samples(CLI::App& command, NirOptions& own, const char* description) {
  CLI::Option* samples = add_repeated(command, "--samples", own.samples, "[INPUT=]PATH", description);
  add_framing(command, samples, count_between(1, 1 << 28), [&own]() -> nir::Framing& { return own.framing; });
  command.add_option("--repeat", own.framing.repeat, "A sample is one row, which is given this many times")
      ->transform(count_between(1, 1 << 28))
      ->needs(samples);
  return samples;
}

inline void add_import(Arguments& arguments) {
  const auto own = std::make_shared<NirOptions>();
  CLI::App& command =
      arguments.add("import", "Turn a trained network's NIR file into DIR/network.toml, with a report",
                    [own](const Options& options) { return import_network(options, *own); });
  command.add_option("MODEL", arguments.options.network, "A NIR file, or a .net file of lava-dl")->required();
  command.add_option("--out", arguments.options.out, "The output folder")->type_name("DIR")->required();
  command
      .add_option_function<double>(
          "--dt", [own](double dt) { own->import.dt = dt; },
          "The time step of its training; with --from, only Norse, SpikingJelly and nir need it")
      ->type_name("SECONDS");
  command
      .add_option(
          "--from", own->import.tool,
          "What wrote it: snntorch, norse, sinabs, rockpool or spikingjelly; or nir, to take it literally")
      ->type_name("TOOL");
  add_repeated(command, "--reset", own->resets, "[NODE=]RULE",
               "zero, zero-late, zero-next, subtract, subtract-late, snntorch-no-delay, sinabs or none; "
               "default the tool's");
  add_repeated(command, "--floor", own->floors, "[NODE=]V",
               "v ends no step below it, as with Sinabs' min_v_mem; or none");
  add_repeated(command, "--most-spikes", own->most_spikes, "[NODE=]N",
               "Of a neuron in a step; 0 for any number");
  add_repeated(command, "--norm-input", own->norm_inputs, "[NODE=]yes|no", "Sinabs' norm_input");
  add_repeated(command, "--membrane-output", own->membrane_outputs, "[NODE=]yes|no",
               "An Output takes its neurons' v, and not their spikes");
  command
      .add_option("--weight-bits", own->import.weight_bits,
                  "The width of a weight, with its sign; default 16")
      ->transform(count_between(2, 24));
  add_repeated(command, "--input-scale", own->input_scales, "[NODE=]N",
               "The integer that stands for an input of 1.0; default 1");
  add_repeated(command, "--input-shape", own->input_shapes, "[NODE=]A,B,...",
               "In place of the shape that the file declares");
  add_repeated(command, "--probe", own->import.probes, "NODE", "Record this neuron node too");
  CLI::Option* samples =
      add_samples(command, *own, "Compare the integer model with a float one on these: a file or a folder");
  add_repeated(command, "--expected", own->expected, "[OUTPUT=]FILE",
               "The tool's own [samples, rows, *shape] for the samples, from which to find its settings")
      ->needs(samples);
  command
      .add_flag("--calibrate", own->import.calibrate, "Take the ranges of inputs and state from the samples")
      ->needs(samples);
  command.add_option("--device", own->import.device, "Where the comparison runs; default cpu")
      ->needs(samples);
  command
      .add_option("--max-unpacked", own->max_unpacked_mib,
                  "Refuse a file that holds more, at 8 bytes a number; default 1024")
      ->type_name("MIB")
      ->transform(count_between(1, 1 << 20));
  command.add_flag("--json", arguments.options.json, "Print the report as JSON");
}

inline void add_evaluate(Arguments& arguments) {
  const auto own = std::make_shared<NirOptions>();
  CLI::App& command =
      arguments.add("evaluate", "Run a data set through an imported network, and score its answers",
                    [own](const Options& options) { return evaluate_network(options, *own); });
  command
      .add_option("DIR", arguments.options.network,
                  "The folder that import wrote, or a network file or an image in it")
      ->required();
  add_samples(command, *own, "A file of samples, or a folder of sample files")->required();
  command
      .add_option("--labels", own->labels, "Default a folder's labels.csv, or the numbers of its subfolders")
      ->type_name("FILE");
  command.add_option("--output", own->evaluate.output, "The output that answers, if there are several")
      ->type_name("NAME");
  command.add_option("--readout", own->evaluate.readout,
                     "A neuron's score from its rows: sum, the default; max or last");
  command
      .add_option("--out", arguments.options.out,
                  "Write answers.csv, scores.npy and, with labels, confusion.png there")
      ->type_name("DIR");
  command
      .add_option("--batch", own->evaluate.batch,
                  "The most samples that run at once; by default the device decides")
      ->transform(count_between(1, 65'536));
  command.add_flag_function(
      "--activity,!--no-activity", [own](std::int64_t count) { own->evaluate.measures_activity = count > 0; },
      "Record all spikes, for activation sparsity and synaptic operations; the default except on a board");
  command.add_flag("--json", arguments.options.json, "Print JSON");
  arguments.add_engine(command);
}

inline void add_nir_commands(Arguments& arguments) {
  add_import(arguments);
  add_evaluate(arguments);
}

}  // namespace ranvier::cli
