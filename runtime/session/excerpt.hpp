// Plans a partial read or write of a connection: finds the SynMem words that hold the synapses between some
// sources and some targets, and then visits those synapses. Time and memory grow with the selected synapses.
// Slots change their sources, so it takes all the slots of the targets, and the words tell which to visit.
#pragma once

#include <ranvier/image.hpp>
#include <vector>

#include "image/row_source.hpp"

namespace ranvier {

// `samples` sources, spread evenly over a range. Slots are not sampled, since that would save no reading.
struct Sources {
  core::Range range;
  std::uint32_t samples = range.count;

  [[nodiscard]] std::uint32_t at(std::uint32_t sample) const {
    return range.first + static_cast<std::uint32_t>((std::uint64_t{2} * sample + 1) * range.count /
                                                    (std::uint64_t{2} * samples));
  }
};

struct Synapse {
  std::uint32_t source;
  std::uint32_t target;
  const core::Segment& segment;
  core::Slot slot;    // in the connection's words
  core::Slot copied;  // in the excerpt's words
};

class Excerpt {
 public:
  // The connection is one of the image's own records, and the image outlives the excerpt.
  Excerpt(const Image& image, const core::Connection& connection, core::Range targets, Sources sources);
  // From every source.
  Excerpt(const Image& image, const core::Connection& connection, core::Range targets)
      : Excerpt(image, connection, targets, {{0, image.view().groups[connection.source].size}}) {}
  // The submatrices rise by source; those of a single source may share it, and then rise by target. In
  // indexed rows and slots, `for_each` also visits other synapses that lie in the same words.
  Excerpt(const Image& image, const core::Connection& connection, std::span<const core::Submatrix> parts);

  // The excerpt's words are those of these regions, one after another. They rise and do not overlap, and in a
  // shared kernel they lie in the first core's copy, as a partial write needs.
  [[nodiscard]] std::span<const ranvier_piece> regions() const { return regions_; }
  [[nodiscard]] core::Range targets() const { return targets_; }
  [[nodiscard]] core::Range sources() const { return sources_; }

  // Makes `loaded_words` usable. Indexed rows need no call, since their targets are read from those words.
  void fetch_loaded_words(const Image& image);
  // The connection's words as they were loaded. Only the regions and the synapses' slots may be read.
  [[nodiscard]] const std::uint64_t* loaded_words() const { return loaded_.get(); }

  // The excerpt's words, taken from all those of its connection.
  [[nodiscard]] std::vector<std::uint64_t> copy_from(const std::uint64_t* connection_words) const;

  // Calls visit(Synapse) by core, source, target and ordinal. A kernel's targets come by tap. `words` are the
  // excerpt's, and are read only if the connection has slots.
  template <class Visit>
  void for_each(const std::uint64_t* words, Visit visit) const {
    if (!connection_->has_slots()) return for_each_stored(selections_, visit);
    for (const Selection& selection : selections_) {
      for (const FilledSlot& found : filled_slots(selection, words))
        visit(Synapse{found.source, found.target, *selection.segment, found.slot, found.copied});
    }
  }

 private:
  // What the excerpt takes from one segment.
  struct Selection {
    const core::Segment* segment;
    std::vector<core::Submatrix> parts = {};  // of dense rows or a kernel, cut to the core's neurons
    std::vector<core::Axon> rows = {};        // indexed, and narrowed to the words that are needed
  };

  // Consecutive synapses of one row.
  struct Run {
    core::Slot slot;  // of the first synapse; in a kernel, in the first core's copy
    std::uint32_t source;
    std::uint32_t synapses;
    std::uint32_t first_target;  // in an indexed row, the core's first neuron
  };
  using VisitRun = std::function<void(const Run&)>;

  struct FilledSlot {
    std::uint32_t source;
    std::uint32_t target;
    core::Slot slot;
    core::Slot copied;
  };

  // Among slots, `source` is the slot's number.
  template <class Visit>
  void for_each_stored(std::span<const Selection> selections, Visit visit) const {
    const core::Packing packing(connection_->synapse_bits);
    const core::Field index = core::index_field(*connection_);
    const std::uint32_t pitch = is_kernel() ? connection_->kernel.target_pitch : 1;
    std::size_t region = 0;
    for (const Selection& selection : selections) {
      const core::Segment& segment = *selection.segment;
      const std::uint64_t copy = is_kernel() ? segment.first_word : 0;
      for_each_run(selection, [&](const Run& run) {
        const std::uint64_t skipped = words_left_out(run.slot.word, region);
        core::Slot slot = run.slot;
        for (std::uint32_t i = 0; i < run.synapses; ++i, packing.advance(slot)) {
          const std::uint32_t target =
              run.first_target +
              (index.width == 0 ? i * pitch
                                : static_cast<std::uint32_t>(core::read_field(index, loaded_.get(), slot)));
          if (targets_.contains(target))
            visit(Synapse{
                run.source, target, segment, {copy + slot.word, slot.bit}, {slot.word - skipped, slot.bit}});
        }
      });
    }
  }

  // Those with one of the excerpt's sources, by source and target.
  [[nodiscard]] std::vector<FilledSlot> filled_slots(const Selection& selection,
                                                     const std::uint64_t* words) const;

  [[nodiscard]] bool is_kernel() const { return connection_->addressing == RANVIER_SHARED_KERNEL; }
  void plan(const Image& image, std::span<const core::Submatrix> parts);
  void select(std::span<const core::Submatrix> parts);
  void find_indexed_rows(const RowSource& source);
  void widen_to_slots();
  void find_regions();
  void add_words(core::WordRange words);
  void for_each_run(const Selection& selection, const VisitRun& visit) const;
  void for_each_kernel_run(const core::Submatrix& part, const VisitRun& visit) const;
  // How many of the connection's words before this one are not in the excerpt. `region` is where to look
  // first, and becomes the word's region.
  std::uint64_t words_left_out(std::uint64_t word, std::size_t& region) const;

  const core::ImageView* image_;
  const core::Connection* connection_;
  core::Range targets_;
  core::Range sources_;
  std::vector<Selection> selections_;
  std::vector<ranvier_piece> regions_;
  std::vector<std::uint64_t> region_starts_;  // in the excerpt's words
  LoadedWords loaded_;
};

}  // namespace ranvier
