// `ranvier import` and `ranvier evaluate`.
#include "cli/nir_commands.hpp"

#include <fmt/ranges.h>
#include <spdlog/spdlog.h>

#include <charconv>
#include <cmath>
#include <ranvier/overflow.hpp>

#include "cli/evaluation.hpp"
#include "cli/interrupts.hpp"
#include "cli/tables.hpp"
#include "nir/evaluate.hpp"
#include "nir/fractions.hpp"
#include "support/files.hpp"
#include "support/npy.hpp"
#include "support/text.hpp"

namespace ranvier::cli {
namespace {

namespace fs = std::filesystem;

template <class Number>
Number parse_number(std::string_view text) {
  Number number{};
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  if (error != std::errc{} || end != text.end())
    refuse("{} is not a {}number", quote(text), std::is_integral_v<Number> ? "whole " : "");
  return number;
}

bool parse_yes(const std::string& text) {
  for (const char* yes : {"yes", "true", "True", "1"}) {
    if (text == yes) return true;
  }
  if (text != "no" && text != "false" && text != "False" && text != "0")
    refuse("{} is neither yes nor no", quote(text));
  return false;
}

std::map<std::string, RealTensor> read_expected(const std::vector<std::string>& arguments) {
  std::map<std::string, RealTensor> expected;
  for (const std::string& argument : arguments) {
    std::error_code absent;
    const std::size_t equals = fs::exists(argument, absent) ? std::string::npos : argument.find('=');
    const std::string name = argument.substr(0, equals == std::string::npos ? 0 : equals);
    if (!expected.try_emplace(name, read_tensor<double>(argument.substr(equals + 1))).second)
      refuse("--expected is given twice{}", name.empty() ? "" : " for " + quote(name));
  }
  return expected;
}

// Parses a shape such as 2,34,34.
Extents parse_shape(std::string_view text) {
  Extents shape;
  for (std::size_t start = 0, end = 0; end != std::string_view::npos; start = end + 1) {
    end = text.find(',', start);
    shape.push_back(parse_number<std::uint64_t>(text.substr(start, end - start)));
  }
  return shape;
}

// Parses arguments of the form [NODE=]VALUE. It splits at the last '=', since a node's name may contain that
// sign.
template <class Parse>
auto by_name(const char* option, const std::vector<std::string>& arguments, Parse parse) {
  std::map<std::string, decltype(parse(""))> values;
  for (const std::string& argument : arguments) {
    const std::size_t equals = argument.rfind('=');
    const std::string name = argument.substr(0, equals == std::string::npos ? 0 : equals);
    if (values.contains(name))
      refuse("{} is given twice{}", option, name.empty() ? "" : " for " + quote(name));
    values[name] = at_place(option, [&] { return parse(argument.substr(equals + 1)); });
  }
  return values;
}

nir::DataSets open_samples(const NirOptions& own, const nir::Ports& ports) {
  nir::DataSets data;
  for (const std::string& argument : own.samples) {
    std::error_code absent;
    const std::size_t equals = fs::exists(argument, absent) ? std::string::npos : argument.find('=');
    const nir::Port& input = *at_place("--samples", [&] {
      return &ports.input(argument.substr(0, equals == std::string::npos ? 0 : equals));
    });
    if (data.contains(input.name)) refuse("--samples: the input {} is given twice", quote(input.name));
    data[input.name] = nir::DataSet::open(argument.substr(equals + 1), input.shape, own.framing,
                                          data.empty() ? own.labels : "");
  }
  return data;
}

Image image_for_samples(const Options& options, const BoardProfile& board, nir::Ports& ports,
                        const nir::DataSets& data) {
  const std::map<std::string, int> bits = nir::fraction_bits(ports, data);
  if (bits.empty() || Image::is_image(options.network)) return obtain_image(options, board);
  Network network = Network::load(options.network);
  for (const std::string& note : nir::rescale_inputs(network, ports, bits)) spdlog::warn("{}", note);
  return compile_with_progress(network, options, board);
}

nir::Progress shown_on(Progress& progress) {
  return [&progress](std::string_view activity, std::size_t done, std::size_t total) {
    progress.show(fmt::format("{} sample {} of {}", activity, done + 1, total),
                  static_cast<double>(done) / static_cast<double>(total));
    return caught_signal == 0;
  };
}

}  // namespace

int import_network(const Options& options, const NirOptions& own) {
  HeldLog log;
  Progress progress;
  nir::ImportOptions chosen = own.import;
  chosen.resets = by_name("--reset", own.resets, [](const std::string& rule) { return rule; });
  chosen.floors = by_name("--floor", own.floors, [](const std::string& floor) {
    return floor == "none" ? -HUGE_VAL : parse_number<double>(floor);
  });
  chosen.most_spikes = by_name("--most-spikes", own.most_spikes, &parse_number<int>);
  chosen.norm_inputs = by_name("--norm-input", own.norm_inputs, &parse_yes);
  chosen.membrane_outputs = by_name("--membrane-output", own.membrane_outputs, &parse_yes);
  chosen.expected = read_expected(own.expected);
  chosen.input_scales = by_name("--input-scale", own.input_scales, &parse_number<double>);
  chosen.input_shapes = by_name("--input-shape", own.input_shapes, &parse_shape);
  chosen.max_unpacked_bytes = own.max_unpacked_mib << 20;
  chosen.progress = shown_on(progress);
  if (!own.samples.empty())
    chosen.samples = [&](const nir::Ports& ports) { return open_samples(own, ports); };
  const nir::Imported imported = nir::import_graph(options.network, chosen);
  imported.save(options.out);
  progress.clear();
  log.release();
  fmt::print("{}", options.json ? imported.report.json() : imported.report.text());
  if (!options.json) fmt::print("\nThe network is {}\n", (options.out / "network.toml").string());
  std::fflush(stdout);
  for (const std::string& warning : imported.report.warnings) spdlog::warn("{}", warning);
  return 0;
}

int evaluate_network(const Options& options, const NirOptions& own) {
  HeldLog log;
  Progress progress;
  std::error_code absent;
  const fs::path given = options.network;
  const bool is_file = fs::is_regular_file(given, absent);
  nir::Ports ports = nir::Ports::load(is_file ? given.parent_path() : given);
  const nir::DataSets data = open_samples(own, ports);
  if (fs::exists(options.out, absent))
    make_folder(options.out);  // refuses a plain file now, before the work is done
  Options network = options;
  if (!is_file) network.network = given / "network.toml";
  Device device = open_device(options, progress);
  Image image = image_for_samples(network, device.profile(), ports, data);
  for (const char* name : {"scores.npy", "answers.csv", "confusion.png"}) {
    if (!options.out.empty()) require_replaceable(options.out / name);
  }
  Session session(std::move(device), std::move(image));

  nir::EvaluateOptions chosen = own.evaluate;
  chosen.progress = shown_on(progress);
  catch_interrupts();
  const auto start = std::chrono::steady_clock::now();
  nir::Evaluation result;
  try {
    nir::evaluate_into(result, session, ports, data, chosen);
  } catch (const DeviceError&) {
    keep_answers(options.out, data, result);
    throw;
  } catch (const OverflowError& error) {
    keep_answers(options.out, data, result);
    refuse("sample {}: {}. An import with --samples and --calibrate chooses ranges that hold them",
           result.answers.size(), error.what());
  }
  const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
  if (!options.out.empty()) write_answers(options.out, data, result);
  progress.clear();
  log.release();
  for (const std::string& warning : result.warnings) spdlog::warn("{}", warning);
  print_evaluation(result, session, taken.count(), options.json);
  const std::size_t total = data.begin()->second.names.size();
  if (result.answers.size() == total) return 0;
  spdlog::warn("interrupted after sample {} of {}; their answers are kept", result.answers.size(), total);
  return 128 + caught_signal;
}

}  // namespace ranvier::cli
