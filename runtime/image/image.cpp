// Image: verifies, loads and saves a compiled network, and describes its map, probes and inputs.
#include <algorithm>
#include <mutex>
#include <ranvier/image.hpp>

#include "core/budget.hpp"
#include "core/saved_state.hpp"
#include "image/fingerprint.hpp"
#include "image/local_rows.hpp"
#include "image/profile.hpp"
#include "image/slots.hpp"
#include "image/symbols.hpp"
#include "support/fault_text.hpp"
#include "support/files.hpp"
#include "support/pages.hpp"
#include "support/verify_on_host.hpp"

namespace ranvier {

struct Image::Contents {
  std::vector<std::uint64_t> words;
  core::ImageView view;
  OperatorGraph operators;
  std::optional<BoardProfile> board;  // if it was compiled in this process
  LocalRows local_rows{view};
  std::shared_ptr<const RowSource> remote_rows;  // only in a metadata image
  mutable std::once_flag is_indexed;
  mutable std::optional<SymbolTable> symbols;
  mutable std::once_flag is_examined;
  mutable Fingerprint fingerprint;
};

Image::Image(std::vector<std::uint64_t> words, const std::string& origin)
    : Image(std::move(words), origin, std::nullopt) {}

Image::Image(std::vector<std::uint64_t> words, const std::string& origin, std::optional<BoardProfile> board) {
  const auto contents = std::make_shared<Contents>();
  contents->board = std::move(board);
  contents->words = std::move(words);
  contents_ = contents;
  if (const core::Fault fault = verify_on_host(bytes(), contents->view)) {
    refuse("{}: {}", origin, fault_text(fault, contents->view));
  }
  contents->operators = at_place(origin, [&] { return OperatorGraph::decode(view()); });
  for (const Probe& probe : probes()) {
    at_place(fmt::format("{}: probe {}", origin, quote(probe.name)),
             [&] { return symbols().resolve_probe(probe); });
  }
}

// The driver has verified the metadata, or each of its ranks has verified its shard.
Image::Image(std::span<const std::uint64_t> metadata, std::shared_ptr<const RowSource> rows) {
  const auto contents = std::make_shared<Contents>();
  contents->words.assign(metadata.begin(), metadata.end());
  contents_ = contents;
  if (const core::Fault fault = core::locate_sections(bytes(), contents->view))
    throw DeviceError(fmt::format("the driver's metadata image is damaged: {}", fault_text(fault, view())));
  contents->remote_rows = std::move(rows);
  contents->operators = OperatorGraph::decode(view());
}

Image Image::load(const std::filesystem::path& file) {
  const std::string origin = file.string() + ": the image is damaged";
  const std::string bytes = read_checked_file(file, [](std::string_view start, std::uint64_t length) {
    if (length > start.size() && !start.starts_with({core::image_magic.data(), core::image_magic.size()}))
      refuse("it is neither a network file nor an image");
  });
  std::vector<std::uint64_t> words = zeroed_vector<std::uint64_t>(core::padded_bytes(bytes.size()) / 8);
  bytes.copy(reinterpret_cast<char*>(words.data()), bytes.size());
  // Whole words would hide a length that is off by a few bytes.
  core::ImageView view;
  if (const core::Fault fault =
          core::locate_sections(std::as_bytes(std::span(words)).first(bytes.size()), view)) {
    refuse("{}: {}", origin, fault_text(fault, view));
  }
  return {std::move(words), origin};
}

// Text has no zero bytes, and a header has many.
bool Image::is_image(const std::filesystem::path& file) {
  std::error_code absent;
  if (!std::filesystem::is_regular_file(file, absent)) return false;
  const std::string start = read_file(file, 16);
  const std::string_view magic(core::image_magic.data(), core::image_magic.size());
  return start.starts_with(magic[0]) || start.find(std::string_view("\0\0", 2)) != std::string::npos;
}

void Image::save(const std::filesystem::path& file) const {
  if (is_metadata()) refuse("{}: a metadata image has no synapses, so it cannot be saved", file.string());
  PendingFile pending(file);
  pending.append(bytes());
  pending.commit();
}

std::span<const std::byte> Image::bytes() const { return std::as_bytes(std::span(contents_->words)); }

const core::ImageView& Image::view() const { return contents_->view; }

bool Image::is_metadata() const { return contents_->remote_rows != nullptr; }

const RowSource& Image::rows() const {
  if (is_metadata()) return *contents_->remote_rows;
  return contents_->local_rows;
}

const OperatorGraph& Image::operators() const { return contents_->operators; }

const SymbolTable& Image::symbols() const {
  std::call_once(contents_->is_indexed, [&] { contents_->symbols.emplace(view(), operators()); });
  return *contents_->symbols;
}

const Fingerprint& Image::fingerprint() const {
  std::call_once(contents_->is_examined,
                 [&] { contents_->fingerprint = take_fingerprint(view(), rows(), operators()); });
  return contents_->fingerprint;
}

BoardProfile Image::board() const {
  if (contents_->board) return *contents_->board;
  return to_profile(view().name(view().profile[0].name), view().profile[0]).completed();
}

CoreMap Image::map() const {
  const core::ImageView& image = view();
  const auto name = [&](core::Range range) { return std::string(image.name(range)); };
  CoreMap map{image.map_hash, board(), {}, {}};
  for (std::uint32_t i = 0; i < image.cores.size(); ++i) {
    const core::Core& core = image.cores[i];
    map.cores.push_back({core.chip, core.slot, name(image.groups[core.group].name), core.neurons.first,
                         to_resources(core::core_use(image, i))});
  }
  for (const core::Connection& connection : image.connections) {
    map.feeds.push_back(
        {name(connection.name), name(connection.model),
         connection.source == core::none ? "" : name(image.groups[connection.source].name),
         name(image.groups[connection.target].name), name(image.variables[connection.accumulator].name),
         loaded_synapses(image, rows(), connection), connection.synapse_bits, connection.words});
  }
  if (map.board.memory_bytes != 0 && !is_metadata())
    map.memory = memory_use(image, bytes().size(), map.board);
  return map;
}

std::vector<Probe> Image::probes() const {
  const auto text = [&](core::Range range) {
    return std::string(view().probe_text.data() + range.first, range.count);
  };
  std::vector<Probe> probes;
  for (const core::Probe& probe : view().probes) {
    probes.push_back({text(probe.name), text(probe.target), probe.every,
                      static_cast<Probe::Form>(std::min(probe.form, 255U)), std::nullopt, probe.start,
                      probe.stop});
    if (probe.rows.count != core::none) probes.back().rows = {probe.rows.first, probe.rows.count};
  }
  return probes;
}

std::vector<std::string> Image::inputs() const {
  std::vector<std::string> names;
  for (const core::Group& group : view().groups) {
    const std::string_view name = view().name(group.name);
    if (group.is_input() && operators().find(name) == nullptr) names.emplace_back(name);
  }
  for (const OperatorNode& node : operators().nodes) {
    if (node.is_input()) names.push_back(node.name);
  }
  std::ranges::sort(names);
  return names;
}

std::uint64_t Image::steps_done() const { return core::saved_step(view()); }

const CoreMap::Core& CoreMap::locate(const std::string& population, std::uint64_t neuron) const {
  std::vector<std::string> known;
  std::uint64_t size = 0;
  for (const Core& core : cores) {
    if (core.first_neuron == 0) known.push_back(core.population);
    if (core.population != population) continue;
    size += core.use.at("neurons");
    if (neuron < size) return core;
  }
  if (size == 0) {
    refuse("the network has no population {}{}", quote(population), suggestion(population, known));
  }
  refuse("{} has {} neurons, numbered from 0, so there is no neuron {}", quote(population), size, neuron);
}

}  // namespace ranvier
