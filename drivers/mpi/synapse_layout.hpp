// A shard's synapses have an index of another width than the image's, so their fields lie elsewhere.
#pragma once

#include <vector>

#include "core/codec.hpp"
#include "core/image_view.hpp"

namespace ranvier::mpi {

struct SynapseLayout {
  SynapseLayout(const core::ImageView& image, const core::Connection& connection)
      : bits(connection.synapse_bits),
        fields(image.fields.begin() + connection.fields.first,
               image.fields.begin() + connection.fields.end()) {}

  // A wide synapse stays wide, and a narrow one becomes wide if it must.
  [[nodiscard]] SynapseLayout with_index_bits(std::uint32_t index_bits) const {
    std::uint32_t needed = index_bits;
    for (const core::Field& field : fields) needed += field.width;
    core::FieldPlacer placer(index_bits, bits > 64 || needed > 64);
    SynapseLayout moved = *this;
    for (core::Field& field : moved.fields) field.offset = placer.place(field.width);
    moved.bits = placer.synapse_bits();
    return moved;
  }

  std::uint32_t bits;
  std::vector<core::Field> fields;
};

// Copies a synapse's fields from one layout to another, and leaves the index.
class FieldCopier {
 public:
  FieldCopier(const SynapseLayout& from, const SynapseLayout& to) {
    for (std::size_t i = 0; i < from.fields.size(); ++i) {
      if (from.fields[i].width == 0) continue;
      const core::Slot source{from.fields[i].offset / 64, from.fields[i].offset % 64};
      const core::Slot target{to.fields[i].offset / 64, to.fields[i].offset % 64};
      // Within one word of each layout, fields have no gaps between them.
      if (runs_.empty() || runs_.back().from.word != source.word || runs_.back().to.word != target.word)
        runs_.push_back({source, target, 0});
      runs_.back().mask |= core::low_bits(from.fields[i].width) << (source.bit - runs_.back().from.bit);
    }
  }

  void operator()(const std::uint64_t* from_words, core::Slot from, std::uint64_t* to_words,
                  core::Slot to) const {
    for (const Run& run : runs_) {
      const std::uint64_t bits =
          from_words[from.word + run.from.word] >> (from.bit + run.from.bit) & run.mask;
      std::uint64_t& word = to_words[to.word + run.to.word];
      word = (word & ~(run.mask << (to.bit + run.to.bit))) | bits << (to.bit + run.to.bit);
    }
  }

 private:
  // Neighbouring fields, which move together. Places are counted from the synapse's first bit.
  struct Run {
    core::Slot from;
    core::Slot to;
    std::uint64_t mask;
  };

  std::vector<Run> runs_;
};

}  // namespace ranvier::mpi
