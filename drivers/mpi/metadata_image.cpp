#include "mpi/metadata_image.hpp"

#include <algorithm>

#include "mpi/tables.hpp"
#include "support/image_bytes.hpp"

namespace ranvier::mpi {

MetadataImage::MetadataImage(const core::ImageView& tables, const Partition& partition,
                             const std::vector<std::vector<core::Segment>>& segments, uint64_t hash) {
  Tables out;
  core::visit_sections([](auto& copy, auto table) { copy.assign(table.begin(), table.end()); }, out, tables);
  std::vector<uint32_t> used(partition.ranks());
  for (uint32_t group = 0; group < out.groups.size(); ++group) {
    core::Range& cores = out.groups[group].cores = {static_cast<uint32_t>(out.cores.size()), 0};
    for (uint32_t rank = 0; !out.groups[group].is_input() && rank < partition.ranks(); ++rank) {
      if (partition.neurons(group, rank).count == 0) continue;
      out.cores.push_back({group, rank, used[rank]++, partition.neurons(group, rank)});
      ++cores.count;
    }
  }
  out.set_profile(partition.ranks(), std::max(1U, std::ranges::max(used)));

  uint64_t words = 0;
  for (uint32_t i = 0; i < out.connections.size(); ++i) {
    core::Connection& connection = out.connections[i];
    out.set_index_bits(connection, partition.index_bits(connection));
    const core::Range cores = out.groups[connection.target].cores;
    connection.first_word = words;
    connection.words = 0;
    connection.segments = {static_cast<uint32_t>(out.segments.size()),
                           connection.addressing == RANVIER_NO_SYNAPSES ? 0 : cores.count};
    for (uint32_t core = cores.first; core < cores.first + connection.segments.count; ++core) {
      const core::Segment& own = segments[out.cores[core].chip][i];
      out.segments.push_back({connection.words, own.words, own.synapses, 0, own.rows, core});
      connection.words += own.words;
    }
    words += connection.words;
  }
  bytes = image_bytes(out.view());
  reinterpret_cast<core::Header*>(bytes.data())->map_hash ^= hash;
  core::locate_sections(std::as_bytes(std::span(bytes)), image);
}

}  // namespace ranvier::mpi
