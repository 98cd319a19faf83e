// A report for people to read.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <ranvier/nir.hpp>

#include "names.hpp"
#include "support/text.hpp"

namespace ranvier::nir {
namespace {

using Table = TableRows;

// The table after an empty line, or nothing if it has only its heading.
std::string section_text(Table table) {
  if (table.size() == 1) return "";
  for (auto& row : table) {
    for (std::string& cell : row) cell = printable(cell);
  }
  return '\n' + table_text(table);
}

std::string ports_text(const Ports& ports) {
  Table inputs{{"input", "shape", "1.0 is", "largest integer"}};
  for (const Port& port : ports.inputs)
    inputs.push_back(
        {port.name, list_text(port.shape), fmt::format("{:g}", port.scale), fmt::format("{}", port.limit)});
  Table probes{{"probe", "shape", "1.0 is", "latency in steps"}};
  for (const std::vector<Port>* list : {&ports.outputs, &ports.probes}) {
    for (const Port& port : *list)
      probes.push_back({port.name, list_text(port.shape), fmt::format("{:.9g}", port.scale),
                        fmt::format("{}", port.latency)});
  }
  return section_text(inputs) + section_text(probes);
}

std::string comparison_text(const Report::Comparison& comparison) {
  Table table{{"layer", "float spikes", "integer spikes", "cells that differ", "largest error", "float peak",
               "saturated"}};
  for (const Report::Difference& layer : comparison.layers) {
    const auto spikes = [&](double count) { return layer.is_spiking ? fmt::format("{:.0f}", count) : "-"; };
    table.push_back({layer.layer, spikes(layer.float_spikes), spikes(layer.integer_spikes),
                     fmt::format("{}", layer.cells), fmt::format("{:.3g}", layer.largest_error),
                     fmt::format("{:.4g}", layer.peak), fmt::format("{}", layer.saturated)});
  }
  const std::string verdict =
      comparison.parting_layer.empty()
          ? "The integer model follows the float model in every layer."
          : fmt::format("The integer model parts from the float model in layer {}, in row {} of sample {}.",
                        quote(comparison.parting_layer), comparison.parting_row,
                        quote(comparison.parting_sample));
  std::string text = fmt::format("{}\n{}\nThey give the same answer for {} of {} samples",
                                 section_text(table), verdict, comparison.same_answers, comparison.samples);
  text +=
      comparison.ties == 0 ? ".\n" : fmt::format("; {} end in a tie, which is no answer.\n", comparison.ties);
  if (comparison.expected_answers == 0) return text;
  return text +
         fmt::format("The integer model gives the expected answer for {} of the {} samples that have one.\n",
                     comparison.same_expected_answers, comparison.expected_answers);
}

}  // namespace

std::string Report::text() const {
  std::string text =
      fmt::format("{}: {}dt {:g}, weights of {} bits, ranges from {}, {} a row\n", printable(file),
                  tool.empty() ? "" : fmt::format("from {}, ", tool), dt, weight_bits,
                  is_calibrated ? "samples" : "the weights",
                  ports.steps_per_row == 1 ? "1 step" : fmt::format("{} steps", ports.steps_per_row));
  text += ports_text(ports);

  Table populations{{"layer", "type", "shape", "reset", "depth", "scale of v", "saturates at"}};
  for (const Layer& layer : layers) {
    populations.push_back(
        {layer.name, layer.type, list_text(layer.shape),
         layer.reset.empty() ? "-" : layer.reset + (layer.settings.empty() ? "" : ", ") + layer.settings,
         fmt::format("{}", layer.depth), fmt::format("{:.6g}", layer.scale),
         fmt::format("{:.4g}", layer.range)});
  }
  Table links{
      {"connection", "form", "delay", "bits", "scale", "rounding error", "largest", "became 0", "nodes"}};
  for (const Connection& link : connections) {
    links.push_back({link.name, link.form + (link.is_recurrent ? ", recurrent" : ""),
                     fmt::format("{}", link.longest_delay), fmt::format("{}", link.bits),
                     fmt::format("{:.6g}", link.scale), fmt::format("{:.2g}%", 100 * link.relative_error),
                     fmt::format("{:.2g}", link.largest_error),
                     fmt::format("{} of {}", link.zeroed, link.weights),
                     fmt::format("{}", fmt::join(link.nodes, ", "))});
  }
  text += section_text(populations) + section_text(links);
  if (comparison) text += comparison_text(*comparison);
  if (!notes.empty()) text += fmt::format("\nnote: {}\n", fmt::join(notes, "\nnote: "));
  return text;
}

}  // namespace ranvier::nir
