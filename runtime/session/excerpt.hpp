// The part of a connection's SynMem that holds the synapses from some sources into a range of targets.
#pragma once

#include <memory>
#include <vector>

#include "core/requests.hpp"
#include "core/segment_view.hpp"
#include "image/loan.hpp"

namespace ranvier {

// `samples` sources, spread evenly over a range.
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
  core::Slot copied;  // in the excerpt's
};

class Excerpt {
 public:
  Excerpt(const core::ImageView& image, const core::Connection& connection, core::Range targets,
          Sources sources);
  // From every source.
  Excerpt(const core::ImageView& image, const core::Connection& connection, core::Range targets)
      : Excerpt(image, connection, targets, {{0, image.groups[connection.source].size}}) {}

  // Its words are these, one after another.
  [[nodiscard]] std::span<const ranvier_piece> pieces() const { return pieces_; }
  [[nodiscard]] core::Range targets() const { return targets_; }
  // The connection's words as they were loaded, good for the slots of its synapses.
  [[nodiscard]] const std::uint64_t* loaded_words() const { return image_->words(*connection_).data(); }

  // Calls visit(Synapse) by core, source, target and ordinal.
  template <class Visit>
  void for_each(Visit visit) const {
    std::size_t piece = 0;
    std::uint64_t copied = 0;  // the words of the pieces before it
    const auto offset_of = [&](std::uint64_t word) {
      while (piece + 1 < pieces_.size() && pieces_[piece + 1].first <= word) copied += pieces_[piece++].count;
      return pieces_.empty() ? 0 : pieces_[piece].first - copied;
    };
    for_each_row([&](const core::Segment& segment, const core::SegmentView& view, const Row& row) {
      const std::uint64_t offset = offset_of(row.first_word);
      const auto found = [&](std::uint32_t target, core::Slot slot) {
        if (targets_.contains(target))
          visit(Synapse{row.source, target, segment, slot, {slot.word - offset, slot.bit}});
      };
      if (connection_->addressing == RANVIER_SHARED_KERNEL) {
        view.for_each_from(row.source, found);
      } else {
        view.for_each_stored(
            {row.first_word, row.source, row.synapses},
            [&](std::uint32_t column, core::Slot slot) { found(column + row.skipped, slot); });
      }
    });
  }

 private:
  // Whole words of a row. Of a kernel, a core's whole copy.
  struct Row {
    std::uint32_t source;
    std::uint64_t first_word;
    std::uint64_t words;
    std::uint32_t synapses;
    std::uint32_t skipped;  // synapses of a dense row
  };

  [[nodiscard]] Row narrowed(const core::Axon& row, core::Range neurons) const;
  void join_pieces(std::uint64_t gap);

  template <class Visit>
  void for_each_row(Visit visit) const {
    for (const core::Segment& segment : core::slice(image_->segments, connection_->segments)) {
      const core::SegmentView view(*image_, *connection_, segment);
      if (!holds_any(*image_, segment, targets_)) continue;
      if (connection_->addressing == RANVIER_SHARED_KERNEL) {
        for (std::uint32_t i = 0; i < sources_.samples; ++i) {
          visit(segment, view, Row{sources_.at(i), segment.first_word, segment.words, 0, 0});
        }
      } else if (sources_.samples == sources_.range.count) {
        for (std::uint32_t index = view.first_row_from(sources_.range.first);
             index < view.row_count() && view.row(index).source < sources_.range.end(); ++index) {
          visit(segment, view, narrowed(view.row(index), view.neurons()));
        }
      } else {
        for (std::uint32_t i = 0; i < sources_.samples; ++i) {
          const std::uint32_t index = view.first_row_from(sources_.at(i));
          if (index == view.row_count() || view.row(index).source != sources_.at(i)) continue;
          visit(segment, view, narrowed(view.row(index), view.neurons()));
        }
      }
    }
  }

  std::shared_ptr<Loan> loan_;  // from an outline
  const core::ImageView* image_;
  const core::Connection* connection_;
  core::Range targets_;
  Sources sources_;
  std::vector<ranvier_piece> pieces_;
};

}  // namespace ranvier
