// Fills the fabric's rows from SynMem, a few sources at a time, so that the host never holds them all.
#pragma once

#include "codegen/memory.hpp"
#include "codegen/plan.hpp"

namespace ranvier::kernels {

class FabricRows {
 public:
  FabricRows(const ShardView& image, const Plan& plan, Memory& memory)
      : image_(image), plan_(plan), memory_(memory) {}

  void fill();

  // On a GPU: where the rows of a group start, and then where they end.
  [[nodiscard]] std::vector<std::int32_t> bounds(std::uint32_t group) const;

  [[nodiscard]] const std::uint64_t* words(std::uint32_t connection) const;
  void write(std::uint32_t connection, const std::uint64_t* words);

 private:
  struct Chunk {
    std::uint32_t group;
    core::Range sources;
  };

  void add_chunks(std::uint32_t group, std::vector<Chunk>& chunks) const;
  template <class Visit>
  void for_each_row(const Chunk& chunk, Visit visit) const;
  [[nodiscard]] std::uint64_t piece_number(std::uint32_t group, std::uint32_t source,
                                           std::uint32_t piece) const;
  void count_chunk(const Chunk& chunk);
  template <class Entry>
  void fill_chunk(const Chunk& chunk);
  void fill_chunks(const std::vector<Chunk>& chunks);

  const ShardView& image_;
  const Plan& plan_;
  Memory& memory_;
  std::vector<std::uint32_t> starts_;  // of each piece
  std::map<std::uint32_t, std::vector<std::uint64_t>>
      rewritten_;  // SynMem, where it is no longer the image's
};

}  // namespace ranvier::kernels
