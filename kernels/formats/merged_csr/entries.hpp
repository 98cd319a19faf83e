// Converts SynMem into the entries of the merged matrix. No device changes those, so SynMem stays on the
// host.
#pragma once

#include "formats/image_rows.hpp"
#include "formats/merged_csr/matrix.hpp"
#include "formats/word_overlay.hpp"

namespace ranvier::kernels {

class MergedEntries {
 public:
  // Fills the matrix a few sources at a time, so that the host never holds it all.
  MergedEntries(const Program& program, const MergedMatrix& matrix, Memory& memory);

  void read(std::uint32_t connection, std::span<const WordRange> ranges, std::uint64_t* words) const;
  void write(Memory& memory, std::uint32_t connection, std::span<const WordRange> ranges,
             const std::uint64_t* words);

 private:
  struct Chunk {
    std::uint32_t group;
    core::Range sources;
  };
  class Encoder;

  [[nodiscard]] std::uint64_t outgoing_synapses(std::uint32_t group) const;
  void add_chunks(std::uint32_t group, std::vector<Chunk>& chunks) const;
  [[nodiscard]] std::uint64_t part_number(std::uint32_t group, std::uint32_t source,
                                          std::uint32_t part) const;
  void count_chunk(const Chunk& chunk);
  template <class Entry>
  void fill_chunk(Memory& memory, const Chunk& chunk);
  void fill_peaks(Memory& memory, const Chunk& chunk);
  void fill_chunks(Memory& memory, const std::vector<Chunk>& chunks);
  void fill_bounds(Memory& memory) const;

  [[nodiscard]] std::uint32_t count_in_part(const core::Connection& connection, const core::SegmentView& view,
                                            const core::Axon& row, std::uint32_t part) const;
  [[nodiscard]] std::uint64_t first_entry(std::uint32_t connection, const RowPart& synapses,
                                          std::uint32_t part) const;
  void patch(Memory& memory, std::uint32_t connection, std::span<const WordRange> ranges);

  const Program& program_;
  const core::ImageView& image_ = program_.image;
  const MergedMatrix& matrix_;
  std::vector<std::uint32_t> row_ptr_;
  std::map<std::uint32_t, WordOverlay> words_;  // by connection
};

}  // namespace ranvier::kernels
