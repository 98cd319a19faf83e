// Adds the keys that give a network of format 1 the same results under the defaults of format 2.
#include "network/migration.hpp"

#include <algorithm>
#include <array>
#include <span>

#include "support/text.hpp"

namespace ranvier {
namespace {

// A network file is read before any plugin is loaded, so these lists describe the models that came with
// format 1.
constexpr std::array binary_neurons{"atrlif",  "cuba_lif",   "delta_lif", "exp_lif", "lif",      "lif_reset",
                                    "poisson", "reward_lif", "rf",        "rf_iz",   "sp_column"};
constexpr std::array with_loihi_weights{"dense", "learning_dense", "sparse"};
constexpr std::array with_message_bits{"conv", "dense", "learning_dense", "random", "sparse"};
constexpr std::array never_graded{"fixed_total", "permanence", "stdp"};
constexpr std::array always_graded{"clp_rule", "conv2d", "linear"};

bool is_among(const std::string& name, std::span<const char* const> models) {
  return std::ranges::count(models, name) != 0;
}

std::string text_of(const Declaration& declaration, const std::string& key) {
  const auto found = declaration.settings.find(key);
  const auto* text =
      found != declaration.settings.end() ? std::get_if<std::string>(&found->second.value) : nullptr;
  return text != nullptr ? *text : "";
}

bool may_be_graded(const Network& network, const std::string& source) {
  if (const auto input = network.inputs.find(source); input != network.inputs.end()) {
    const auto graded = input->second.settings.find("graded");
    const bool* flag =
        graded != input->second.settings.end() ? std::get_if<bool>(&graded->second.value) : nullptr;
    return flag != nullptr && *flag;
  }
  const auto population = network.populations.find(source);
  if (population == network.populations.end()) return network.operators.contains(source);
  const Declaration& keys = population->second;
  if (text_of(keys, "model") == "nir_neuron")
    return keys.settings.contains("payload_shift") || text_of(keys, "reset") == "sinabs";
  return !is_among(text_of(keys, "model"), binary_neurons);
}

}  // namespace

void migrate_from_format_1(Network& network) {
  network.overflow = Overflow::wrap;
  network.migration.emplace_back(
      "overflow = \"wrap\": sums wrap unchecked. Without it, an overflow stops the run");
  for (auto& [name, keys] : network.connections) {
    const std::string type = text_of(keys, "type");
    const auto add = [&, &name = name, &keys = keys](const char* key, Setting value, const char* meaning) {
      const auto* text = std::get_if<std::string>(&value.value);
      const std::string written = text != nullptr ? '"' + *text + '"' : "true";
      if (!keys.settings.try_emplace(key, std::move(value)).second) return;
      network.migration.push_back(
          fmt::format("connection {}: {} = {}: {}", quote(name), key, written, meaning));
    };
    if (is_among(type, with_loihi_weights))
      add("loihi_rounding", true,
          "weights are clamped and rounded. Without it, they are stored exactly or refused");
    const bool is_settled = is_among(type, always_graded) ||
                            (is_among(type, with_message_bits) && keys.settings.contains("num_message_bits"));
    if (is_settled || !may_be_graded(network, text_of(keys, "from"))) continue;
    if (is_among(type, with_message_bits) || is_among(type, never_graded)) {
      add("spike_payloads", "ignore",
          "every spike counts as 1. Without it, payloads are delivered or refused");
    } else {
      add("spike_payloads", "as_type",
          "its plugin may ignore payloads. Without it, they are delivered or refused");
    }
  }
}

}  // namespace ranvier
