// Numbers a connection's stored synapses by source, target and ordinal, which no profile changes. A shared
// kernel has one number for each tap, and is visited on its first core. Slots go by their own number and then
// by target, whether they are free or not.
#pragma once

#include <numeric>
#include <vector>

#include "image/row_source.hpp"

namespace ranvier {

class LogicalOrder {
 public:
  // Whole rows of one segment, whose words follow each other. Remote rows are fetched one part at a time.
  struct Part {
    ranvier_piece words;
    const std::uint64_t* loaded;  // the connection's words as they were loaded; only this part's may be read
  };

  LogicalOrder(const core::ImageView& image, const RowSource& rows, const core::Connection& connection)
      : image_(image),
        rows_(rows),
        connection_(connection),
        segments_(core::slice(image.segments, connection.segments)) {
    if (segments_.empty()) return;
    if (is_kernel()) segments_ = segments_.first(1);
    starts_.resize(image.row_count(connection) + 1);
    for_each_batch([&](core::Range, std::span<const core::Axon> batch) {
      for (const core::Axon& row : batch) starts_[row.source + 1] += row.synapses;
    });
    std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
  }

  [[nodiscard]] std::uint64_t size() const { return starts_.back(); }
  // The number of each source's first synapse, and then the size.
  [[nodiscard]] std::span<const std::uint64_t> starts() const { return starts_; }

  // Calls visit(number, column, slot, words as loaded), in the order of the words.
  template <class Visit>
  void for_each(Visit visit) const {
    for_each_part([&](const Part& part, auto walk) {
      walk([&](std::uint64_t number, std::uint32_t column, core::Slot slot) {
        visit(number, column, slot, part.loaded);
      });
    });
  }

  // Calls visit(part, walk). Each call of walk(visit(number, column, slot)) goes through the part's synapses.
  template <class Visit>
  void for_each_part(Visit visit) const {
    const core::Packing packing(connection_.synapse_bits);
    const core::Field index = core::index_field(connection_);
    std::vector<std::uint64_t> next = starts_;
    for_each_batch([&](core::Range neurons, std::span<const core::Axon> batch) {
      const std::uint64_t end = batch.back().first_word + packing.row_words(batch.back().synapses);
      const ranvier_piece words{RANVIER_SYNMEM_PIECE, core::index_of(image_, connection_),
                                batch[0].first_word, end - batch[0].first_word};
      const LoadedWords loaded = rows_.loaded_words(words.index, {&words, 1});
      const std::uint32_t first_column = is_kernel() ? 0 : neurons.first;
      visit(Part{words, loaded.get()}, [&](auto visit_synapse) {
        for (const core::Axon& row : batch) {
          const std::uint64_t first_number = next[row.source];
          core::Slot slot{row.first_word, 0};
          for (std::uint32_t i = 0; i < row.synapses; ++i, packing.advance(slot)) {
            const auto place = index.width == 0
                                   ? i
                                   : static_cast<std::uint32_t>(core::read_field(index, loaded.get(), slot));
            visit_synapse(first_number + i, first_column + place, slot);
          }
        }
      });
      for (const core::Axon& row : batch) next[row.source] += row.synapses;
    });
  }

 private:
  [[nodiscard]] bool is_kernel() const { return connection_.addressing == RANVIER_SHARED_KERNEL; }

  // Calls visit(the core's neurons, rows) for a few MiB of rows at a time.
  template <class Visit>
  void for_each_batch(Visit visit) const {
    constexpr std::uint64_t batch_words = 1 << 18;
    const core::Packing packing(connection_.synapse_bits);
    const std::uint64_t sources = starts_.size() - 1;
    std::vector<core::Axon> batch;
    for (std::uint32_t i = 0; i < segments_.size(); ++i) {
      const core::Segment& segment = segments_[i];
      const core::Range neurons = image_.cores[segment.core].neurons;
      const std::uint32_t length = is_kernel() ? connection_.kernel.columns() : neurons.count;
      const std::uint64_t batches = std::min(segment.words / batch_words + 1, sources);
      for (std::uint64_t k = 0; k < batches; ++k) {
        const auto first = static_cast<std::uint32_t>(sources * k / batches);
        const auto end = static_cast<std::uint32_t>(sources * (k + 1) / batches);
        batch.clear();
        if (connection_.addressing == RANVIER_INDEXED_ROWS) {
          const core::Submatrix part{{first, end - first}, neurons};
          rows_.find_rows(core::index_of(image_, connection_), i, {&part, 1}, batch);
        } else {
          for (std::uint32_t row = first; row < end; ++row)
            batch.push_back({segment.first_word + row * packing.row_words(length), row, length});
        }
        if (!batch.empty()) visit(neurons, std::span<const core::Axon>(batch));
      }
    }
  }

  const core::ImageView& image_;
  const RowSource& rows_;
  const core::Connection& connection_;
  std::span<const core::Segment> segments_;
  std::vector<std::uint64_t> starts_{0};
};

}  // namespace ranvier
