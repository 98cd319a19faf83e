#include "mpi/rows.hpp"

#include <cstring>
#include <numeric>

#include "mpi/synapse_layout.hpp"
#include "support/parallel.hpp"
#include "support/text.hpp"

namespace ranvier::mpi {
namespace {

constexpr uint64_t round_synapses = 1 << 19;  // that a rank produces in one round, which bounds its memory

class RowScatter {
 public:
  RowScatter(const core::ImageView& tables, const Partition& partition, const core::Connection& connection)
      : partition_(partition), connection_(connection), given_(tables, connection) {}

  // Appends a row's parts to the messages for their owners: a word with the source and the length, and then
  // the synapses as the shard lays them out.
  void pack(const ranvier_wired_row& row, std::vector<std::vector<uint64_t>>& messages) const {
    for_each_owner(partition_, connection_, row, [&](uint32_t rank, uint64_t first, uint64_t count) {
      std::vector<uint64_t>& message = messages[rank];
      message.push_back(uint64_t{row.source} << 32 | count);
      const uint32_t first_neuron = partition_.neurons(connection_.target, rank).first;
      core::Slot slot{message.size(), 0};
      message.resize(message.size() + packing_.row_words(count));
      for (uint64_t i = first; held_.bits != 0 && i < first + count; ++i, packing_.advance(slot)) {
        if (row.targets != nullptr) message[slot.word] |= uint64_t{row.targets[i] - first_neuron} << slot.bit;
        if (row.fields != nullptr) copy_fields_(row.fields, {i * given_words_, 0}, message.data(), slot);
      }
    });
  }

  void unpack(std::string_view message, LocalRows& local_rows) const {
    std::vector<uint64_t>& block = local_rows.blocks.back();
    for (uint64_t head = 0; !message.empty();) {
      std::memcpy(&head, message.data(), sizeof head);
      const core::Axon row{local_rows.segment.words, static_cast<uint32_t>(head >> 32),
                           static_cast<uint32_t>(head)};
      const uint64_t words = packing_.row_words(row.synapses);
      block.resize(block.size() + words);
      if (words != 0) std::memcpy(&block[block.size() - words], message.data() + 8, 8 * words);
      message.remove_prefix(8 + 8 * words);
      if (index_bits_ != 0) local_rows.axons.push_back(row);
      local_rows.segment.words += words;
      local_rows.segment.synapses += row.synapses;
      ++local_rows.segment.rows;
    }
  }

 private:
  const Partition& partition_;
  const core::Connection& connection_;
  SynapseLayout given_;
  uint32_t given_words_ = core::Packing(given_.bits).words_each();
  uint32_t index_bits_ = partition_.index_bits(connection_);
  SynapseLayout held_ = given_.with_index_bits(index_bits_);
  core::Packing packing_{held_.bits};
  FieldCopier copy_fields_{given_, held_};
};

core::Range chunk_of(uint32_t rows, uint32_t pieces, uint32_t piece) {
  const uint32_t first = piece_start(rows, pieces, piece);
  return {first, piece_start(rows, pieces, piece + 1) - first};
}

}  // namespace

RowCounts count_rows(const World& world, const core::ImageView& tables, const RowProducer& source) {
  RowCounts found{regular_loads(tables), {}, std::vector<uint32_t>(tables.connections.size())};
  for (uint32_t i = 0; i < tables.connections.size(); ++i) {
    const core::Connection& connection = tables.connections[i];
    const uint32_t rows = tables.row_count(connection);
    std::vector<uint64_t>& loads = found.loads[connection.target];
    if (connection.addressing != RANVIER_INDEXED_ROWS) {
      const bool is_kernel = connection.addressing == RANVIER_SHARED_KERNEL;
      found.synapses.push_back(uint64_t{rows} * (is_kernel ? connection.kernel.columns() : loads.size()));
      continue;
    }
    std::vector<uint64_t> counts(loads.size());
    world.run_jointly([&] {
      const core::Range own =
          world.rank() < source.producers ? chunk_of(rows, source.producers, world.rank()) : core::Range{};
      if (own.count == 0) return;
      source.progress(fmt::format("counting {}", tables.name(connection.name)),
                      1.0 * i / static_cast<double>(tables.connections.size()));
      source.read(i, own, false, [&](const ranvier_wired_row& row) {
        for (const uint32_t target : std::span(row.targets, row.count)) ++counts[target];
      });
    });
    world.all_reduce_sum(counts);
    found.synapses.push_back(std::accumulate(counts.begin(), counts.end(), uint64_t{0}));
    found.fan_ins[i] = static_cast<uint32_t>(std::min<uint64_t>(std::ranges::max(counts), UINT32_MAX));
    std::ranges::transform(loads, counts, loads.begin(),
                           [each = synapse_load(tables, connection)](uint64_t load, uint64_t count) {
                             return load + each * count;
                           });
  }
  return found;
}

// In each round the producers take consecutive ranges of rows in order of rank, so sources arrive sorted.
LocalRows scatter_rows(const World& world, const core::ImageView& tables, const RowProducer& source,
                       const Partition& partition, uint32_t connection, uint64_t synapses) {
  const core::Connection& record = tables.connections[connection];
  const RowScatter scatter(tables, partition, record);
  const uint32_t rows = tables.row_count(record);
  const auto rounds =
      static_cast<uint32_t>(std::min<uint64_t>(synapses / round_synapses / source.producers + 1, rows));
  LocalRows local_rows;
  for (uint32_t round = 0; round < rounds; ++round) {
    std::vector<std::vector<uint64_t>> messages(world.size());
    world.run_jointly([&] {
      if (world.rank() >= source.producers) return;
      source.progress(fmt::format("packing {}", tables.name(record.name)), 1.0 * round / rounds);
      const core::Range own =
          chunk_of(rows, rounds * source.producers, round * source.producers + world.rank());
      if (own.count != 0)
        source.read(connection, own, true,
                    [&](const ranvier_wired_row& row) { scatter.pack(row, messages); });
    });
    std::vector<MPI_Request> requests;
    for (uint32_t rank = 0; world.rank() < source.producers && rank < world.size(); ++rank)
      world.send(rank, {reinterpret_cast<const char*>(messages[rank].data()), 8 * messages[rank].size()},
                 requests);
    local_rows.blocks.emplace_back();
    for (uint32_t producer = 0; producer < source.producers; ++producer)
      scatter.unpack(world.receive(producer), local_rows);
    local_rows.blocks.back().shrink_to_fit();
    world.await(requests);
  }
  return local_rows;
}

}  // namespace ranvier::mpi
