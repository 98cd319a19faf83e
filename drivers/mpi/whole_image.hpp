// Support for an ordinary image that rank 0 was given to load. Its rows are scattered to the ranks, but the
// host goes on reading and writing SynMem in that image's layout.
#pragma once

#include "core/codec.hpp"
#include "mpi/metadata_image.hpp"
#include "mpi/rows.hpp"

namespace ranvier::mpi {

// The image without its cores, synapses and checkpoint.
std::vector<uint64_t> tables_of(const core::ImageView& whole);

void read_rows(const core::ImageView& whole, uint32_t connection, core::Range rows, const VisitRow& visit);

// Convert all of a connection's words between the image's layout and the metadata image's.
std::vector<uint64_t> to_metadata_layout(const core::ImageView& whole, const Partition& partition,
                                         const MetadataImage& metadata, uint32_t connection,
                                         const uint64_t* words);
std::vector<uint64_t> from_metadata_layout(const core::ImageView& whole, const Partition& partition,
                                           const MetadataImage& metadata, uint32_t connection,
                                           const uint64_t* words);

}  // namespace ranvier::mpi
