// Counts rows of synapses, and scatters them from the ranks that produce them to the ranks that own their
// targets.
#pragma once

#include "support/ranks.h"

#include <algorithm>

#include "mpi/partition.hpp"
#include "mpi/world.hpp"

namespace ranvier::mpi {

using VisitRow = std::function<void(const ranvier_wired_row&)>;

struct RowProducer {
  uint32_t producers;  // ranks 0 to producers - 1 can each produce any row
  std::function<void(uint32_t connection, core::Range rows, bool with_fields, const VisitRow&)> read;
  std::function<void(const std::string& activity, double fraction)> progress;
};

// One rank's rows of a connection, as a segment whose words and axons are numbered from 0.
struct LocalRows {
  core::Segment segment;
  std::vector<core::Axon> axons;
  std::vector<std::vector<uint64_t>> blocks;
};

struct RowCounts {
  Loads loads;
  // By connection:
  std::vector<uint64_t> synapses;  // how many are stored
  std::vector<uint32_t> fan_ins;   // the most synapses of indexed rows that end in one target
};

// These two are collective: every rank must call them.
RowCounts count_rows(const World& world, const core::ImageView& tables, const RowProducer& source);
LocalRows scatter_rows(const World& world, const core::ImageView& tables, const RowProducer& source,
                       const Partition& partition, uint32_t connection, uint64_t synapses);

// Calls visit(rank, first synapse, count) for each rank that owns part of a row. A shared kernel's row goes
// whole to every rank with targets.
template <class Visit>
void for_each_owner(const Partition& partition, const core::Connection& connection,
                    const ranvier_wired_row& row, Visit visit) {
  if (connection.addressing == RANVIER_INDEXED_ROWS) {
    const uint32_t* end = row.targets + row.count;
    for (const uint32_t* first = row.targets; first != end;) {
      const uint32_t rank = partition.owner(connection.target, *first);
      const uint32_t* next = std::lower_bound(first, end, partition.neurons(connection.target, rank).end());
      visit(rank, first - row.targets, next - first);
      first = next;
    }
    return;
  }
  for (uint32_t rank = 0; rank < partition.ranks(); ++rank) {
    const core::Range own = partition.neurons(connection.target, rank);
    if (own.count == 0) continue;
    connection.addressing == RANVIER_SHARED_KERNEL ? visit(rank, 0, row.count)
                                                   : visit(rank, own.first, own.count);
  }
}

}  // namespace ranvier::mpi
