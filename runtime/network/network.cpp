// Parses a network file into declarations. The compiler checks their keys later, against the plugins.
#include <cmath>
#include <ranvier/network.hpp>

#include "network/migration.hpp"
#include "network/sections.hpp"
#include "network/toml_file.hpp"
#include "support/npy.hpp"
#include "support/text.hpp"

namespace ranvier {
namespace {

double number_of(const toml::node& node) {
  if (const auto* integer = node.as_integer()) return static_cast<double>(integer->get());
  if (const auto* real = node.as_floating_point()) return real->get();
  return node.as_boolean()->get() ? 1 : 0;
}

void flatten(const toml::node& node, Extents& index, RealTensor& tensor) {
  const toml::array* list = node.as_array();
  if (index.size() == tensor.shape.size()) {
    if (!node.is_number() && !node.is_boolean()) refuse("element {} is not a number", list_text(index));
    tensor.values.push_back(number_of(node));
    return;
  }
  const std::uint64_t length = tensor.shape[index.size()];
  if (list == nullptr) refuse("element {} is not a list, but the first one is", list_text(index));
  if (list->size() != length) {
    refuse("row {} has {} values, but the first has {}", list_text(index), list->size(), length);
  }
  index.push_back(0);
  for (const toml::node& element : *list) {
    flatten(element, index, tensor);
    ++index.back();
  }
  index.pop_back();
}

Setting to_setting(const toml::node& node) {
  if (const auto* flag = node.as_boolean()) return flag->get();
  if (const auto* text = node.as_string()) return text->get();
  if (node.is_number()) return number_of(node);
  if (!node.is_array()) {
    refuse("a value is a number, an array, text, true or false{}",
           node.is_table() ? ", but this is a table; a name cannot hold a '.'" : "");
  }
  if (node.as_array()->is_homogeneous<std::string>()) {
    Names names;
    for (const toml::node& name : *node.as_array()) names.push_back(name.as_string()->get());
    return names;
  }
  RealTensor tensor;
  for (const toml::array* list = node.as_array(); list != nullptr; list = list->get_as<toml::array>(0)) {
    tensor.shape.push_back(list->size());
  }
  if (tensor.shape.size() > max_array_rank) refuse("it is past the limit of {} axes", max_array_rank);
  Extents index;
  flatten(node, index, tensor);
  return tensor;
}

std::map<std::string, Declaration> read_section(const TomlFile& file, std::string_view section) {
  std::map<std::string, Declaration> declarations;
  const toml::node* tables = file.root().get(section);
  if (tables == nullptr) return declarations;
  if (!tables->is_table()) {
    file.fail(*tables, section, fmt::format("write each one as a table, [{}.NAME]", section));
  }
  for (const auto& [name, table] : *tables->as_table()) {
    const std::string path = fmt::format("{}.{}", section, name.str());
    Declaration& declaration = declarations[std::string(name.str())];
    declaration.line = table.source().begin.line;
    for (const auto& [key, node] : file.as_table(table, path)) {
      Setting& setting = declaration[std::string(key.str())];
      try {
        setting = to_setting(node);
      } catch (const InputError& error) {
        file.fail(node, fmt::format("{}.{}", path, key.str()), error.what());
      }
      setting.line = node.source().begin.line;
    }
  }
  return declarations;
}

Overflow read_overflow(const TomlFile& file, const toml::node& node) {
  if (file.root()["format"].value<int>() == 1) file.fail(node, "overflow", "this key needs format = 2");
  try {
    return overflow_named(node.value_exact<std::string>().value_or(""));
  } catch (const InputError& error) {
    file.fail(node, "overflow", error.what());
  }
}

double read_dt(const TomlFile& file, const toml::node& node) {
  if (file.root()["format"].value<int>() == 1) file.fail(node, "dt", "this key needs format = 2");
  try {
    if (!node.is_number()) refuse("it must be a number of ms");
    check_dt(number_of(node));
    return number_of(node);
  } catch (const InputError& error) {
    file.fail(node, "dt", error.what());
  }
}

}  // namespace

void check_dt(double dt) {
  constexpr double shortest = 1e-6, longest = 1e6;
  if (std::isnan(dt) || dt < shortest || dt > longest)
    refuse("{} ms is outside {}..{}", dt, shortest, longest);
}

Network Network::load(const std::filesystem::path& file) { return parse(read_toml_text(file), file); }

Network Network::parse(std::string_view text, const std::filesystem::path& file) {
  const TomlFile toml(text, file, network_format);
  std::vector<std::string> keys{"format", "seed", "overflow", "dt", "keep_every"};
  for (const auto& [section, member] : network_sections) keys.emplace_back(section);
  toml.allow_only(toml.root(), keys);
  Network network{file};
  network.text = text;
  if (toml.root().contains("seed")) network.seed = toml.integer(toml.root(), "seed", 0, INT64_MAX);
  for (const auto& [section, member] : network_sections) network.*member = read_section(toml, section);
  if (toml.root()["format"].value<int>() == 1) migrate_from_format_1(network);
  if (const toml::node* overflow = toml.root().get("overflow"))
    network.overflow = read_overflow(toml, *overflow);
  if (const toml::node* dt = toml.root().get("dt")) network.dt = read_dt(toml, *dt);
  if (toml.root().contains("keep_every"))
    network.keep_every = toml.integer(toml.root(), "keep_every", 1, UINT32_MAX);
  return network;
}

}  // namespace ranvier
