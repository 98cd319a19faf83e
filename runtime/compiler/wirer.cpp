// Serialises a network for the other MPI ranks, and implements ranvier_wirer, through which a rank reads
// rows.
#include "compiler/wirer.hpp"

#include <bit>

#include "network/sections.hpp"
#include "support/image_bytes.hpp"
#include "support/packed.hpp"

struct ranvier_wiring {
  const ranvier_listener& listener;
  ranvier::Plugins plugins;
  ranvier::Network network;
  ranvier::compiler::Declared declared = ranvier::compiler::declare(network, plugins);
  ranvier::CompileOptions options = {};
  std::vector<std::unique_ptr<ranvier::compiler::Wiring>> wirings =
      lay_out_synapses(declared, ranvier::BoardProfile::load("emulator"), options);
  std::vector<std::uint64_t> tables = ranvier::image_bytes(declared.draft.view());
};

namespace ranvier::compiler {
namespace {

using std::uint32_t;
using std::uint64_t;

constexpr uint64_t recipe_version = 2;

// Each `transfer` writes a value to a BytePacker, or reads it from an Unpacker.
template <class Number>
  requires std::is_integral_v<Number>
void transfer(Unpacker& in, Number& number) {
  number = static_cast<Number>(in.number());
}
void transfer(BytePacker& out, uint64_t number) { out.number(number); }
void transfer(Unpacker& in, std::string& text) { text = in.text(); }
void transfer(BytePacker& out, const std::string& text) { out.array(text); }

template <class T>
void transfer(Unpacker& in, BasicTensor<T>& tensor) {
  tensor.shape = in.array<uint64_t>();
  tensor.values = in.array<T>();
}
template <class T>
void transfer(BytePacker& out, const BasicTensor<T>& tensor) {
  out.array(tensor.shape);
  out.array(tensor.values);
}

void transfer(Unpacker& in, Names& names) {
  for (uint64_t left = in.number(); left != 0; --left) names.push_back(in.text());
}
void transfer(BytePacker& out, const Names& names) {
  out.number(names.size());
  for (const std::string& name : names) out.array(name);
}

void transfer(Unpacker& in, Setting& setting) {
  transfer(in, setting.line);
  const std::array<decltype(setting.value), 5> kinds{false, std::string(), Tensor(), RealTensor(), Names()};
  static_assert(kinds.size() == std::variant_size_v<decltype(setting.value)>);
  setting.value = kinds.at(in.number());
  std::visit([&](auto& value) { transfer(in, value); }, setting.value);
}
void transfer(BytePacker& out, const Setting& setting) {
  out.number(setting.line);
  out.number(setting.value.index());
  std::visit([&](const auto& value) { transfer(out, value); }, setting.value);
}

Network read_network(Unpacker& in) {
  Network network{in.text(), in.number()};
  network.overflow = static_cast<Overflow>(in.number());
  network.dt = std::bit_cast<double>(in.number());
  for (const auto& [section, member] : network_sections) {
    for (uint64_t tables = in.number(); tables != 0; --tables) {
      Declaration& declaration = (network.*member)[in.text()];
      transfer(in, declaration.line);
      for (uint64_t keys = in.number(); keys != 0; --keys) transfer(in, declaration[in.text()]);
    }
  }
  return network;
}

template <class Action>
std::int32_t reporting(const ranvier_listener& listener, Action action) noexcept {
  try {
    action();
    return RANVIER_OK;
  } catch (const std::bad_alloc&) {
    listener.log(listener.context, RANVIER_LOG_FAILURE,
                 "there is not enough memory for the network's arrays");
    return RANVIER_DEVICE_FAILED;
  } catch (const std::exception& error) {
    listener.log(listener.context, RANVIER_LOG_FAILURE, error.what());
    return RANVIER_BAD_INPUT;
  }
}

std::int32_t open_wiring(const void* recipe, uint64_t bytes, const ranvier_listener* listener,
                         ranvier_wiring** out, const void** tables, uint64_t* table_bytes) {
  return reporting(*listener, [&] {
    Unpacker in({static_cast<const char*>(recipe), bytes}, "the network from rank 0 is damaged");
    if (const uint64_t version = in.number(); version != recipe_version)
      refuse("rank 0 sends networks in version {}, and this release reads version {}", version,
             recipe_version);
    Names paths;
    transfer(in, paths);
    *out = new ranvier_wiring{*listener, Plugins({paths.begin(), paths.end()}, in.text()), read_network(in)};
    *tables = (*out)->tables.data();
    *table_bytes = 8 * (*out)->tables.size();
    std::vector<std::string> warnings = (*out)->declared.warnings;
    for (const Plugins::Refusal& refusal : (*out)->plugins.refusals())
      warnings.push_back(fmt::format("{} was refused: {}", refusal.library.string(), refusal.cause));
    for (const std::string& warning : warnings)
      listener->log(listener->context, RANVIER_LOG_WARNING, warning.c_str());
  });
}

std::int32_t give_rows(ranvier_wiring* wiring, uint32_t connection, uint32_t first, uint32_t count,
                       uint32_t with_fields, void* context, void (*visit)(void*, const ranvier_wired_row*)) {
  return reporting(wiring->listener, [&] {
    wiring->wirings.at(connection)
        ->read_rows({first, count}, with_fields != 0 ? Detail::everything : Detail::targets,
                    [&](const WiredRow& row) {
                      const ranvier_wired_row given{row.source, row.count, row.targets, row.fields};
                      visit(context, &given);
                    });
  });
}

std::int32_t link_wiring(ranvier_wiring* wiring, const uint32_t* fan_ins, const void** tables,
                         uint64_t* table_bytes) {
  return reporting(wiring->listener, [&] {
    wiring->declared.link({fan_ins, wiring->wirings.size()});
    wiring->tables = image_bytes(wiring->declared.draft.view());
    *tables = wiring->tables.data();
    *table_bytes = 8 * wiring->tables.size();
  });
}

}  // namespace

std::string write_recipe(const Network& network, const std::vector<std::filesystem::path>& plugin_paths,
                         const std::filesystem::path& home) {
  BytePacker out;
  out.number(recipe_version);
  transfer(out, Names(plugin_paths.begin(), plugin_paths.end()));
  out.array(home.native());
  out.array(network.file.native());
  out.number(network.seed);
  out.number(static_cast<uint64_t>(network.overflow));
  out.number(std::bit_cast<uint64_t>(network.dt.value_or(Network::default_dt)));
  for (const auto& [section, member] : network_sections) {
    out.number((network.*member).size());
    for (const auto& [name, declaration] : network.*member) {
      out.array(name);
      out.number(declaration.line);
      out.number(declaration.settings.size());
      for (const auto& [key, setting] : declaration.settings) {
        out.array(key);
        transfer(out, setting);
      }
    }
  }
  return std::move(out.bytes);
}

const ranvier_wirer& wirer() {
  static constexpr ranvier_wirer table{sizeof table, &open_wiring, &give_rows,
                                       [](ranvier_wiring* wiring) { delete wiring; }, &link_wiring};
  return table;
}

}  // namespace ranvier::compiler
