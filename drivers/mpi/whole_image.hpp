// An image that rank 0 was given whole. Its rows are dealt out, and its SynMem keeps its own layout for the
// host.
#pragma once

#include "mpi/outline.hpp"
#include "mpi/rows.hpp"

namespace ranvier::mpi {

// Without cores, synapses and checkpoint.
std::vector<uint64_t> tables_of(const core::ImageView& whole);

void read_rows(const core::ImageView& whole, uint32_t connection, core::Range rows, const VisitRow& visit);

// Convert all of a connection's words between the image's layout and the outline's.
std::vector<uint64_t> to_outline(const core::ImageView& whole, const Division& division,
                                 const Outline& outline, uint32_t connection, const uint64_t* words);
std::vector<uint64_t> from_outline(const core::ImageView& whole, const Division& division,
                                   const Outline& outline, uint32_t connection, const uint64_t* words);

}  // namespace ranvier::mpi
