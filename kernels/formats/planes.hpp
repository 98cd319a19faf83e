// A base for the formats that keep each field of a connection in a plane: an array of 1, 2 or 4 bytes for
// each synapse, which holds value / 2^shift. Such a format only has to say where each synapse lies.
#pragma once

#include "formats/format.hpp"
#include "formats/image_rows.hpp"

namespace ranvier::kernels {

class PlaneStorage : public Storage {
 public:
  void read(const Memory& memory, std::uint32_t connection, std::span<const WordRange> ranges,
            std::uint64_t* words) const final;
  void write(Memory& memory, std::uint32_t connection, std::span<const WordRange> ranges,
             const std::uint64_t* words) override;

 protected:
  PlaneStorage(Program& program, std::uint32_t connection) : program_(program), index_(connection) {}

  // Gives the index in the planes of each synapse of a part. Several threads may call it at once.
  virtual void locate(const RowPart& part, std::span<std::uint64_t> indices) const = 0;

  // For lay_out: adds the planes, and an array that is named after the connection.
  void add_planes(const std::vector<Axis>& axes);
  std::uint32_t add_array(const char* name, std::uint32_t bytes, std::vector<Axis> axes);
  // For load: fills the planes from the image.
  void load_planes(Memory& memory) const;
  // For expand: adds to a stage the planes that some microcode reads and writes.
  void add_plane_accesses(Stage& stage, core::Range code) const;

  [[nodiscard]] const Tiling& target_tiling() const { return program_.groups[connection_.target].tiling; }
  [[nodiscard]] std::uint32_t source_count() const { return image_.groups[connection_.source].size; }

  Program& program_;
  std::uint32_t index_;
  const core::ImageView& image_ = program_.image;
  const core::Connection& connection_ = image_.connections[index_];

 private:
  // Moves fields between SynMem words and the planes: into the words unless those are const.
  template <class Word, class AnyMemory>
  void transfer(AnyMemory& memory, std::span<const WordRange> ranges, Word* words, bool is_load) const;
  template <class Code, class Word, class AnyMemory>
  void transfer_listed(AnyMemory& memory, const Buffer& plane, const core::Field& field,
                       std::span<const WordRange> ranges, Word* words) const;
  template <class Code, class Word, class AnyMemory>
  void transfer_plane(AnyMemory& memory, const Buffer& plane, const core::Field& field,
                      std::span<const WordRange> ranges, Word* words, bool is_load) const;
  template <class Word, class Visit>
  void for_each_synapse(const core::Field& field, WordRange range, Word* words, Visit visit) const;
};

}  // namespace ranvier::kernels
