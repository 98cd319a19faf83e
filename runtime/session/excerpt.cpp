#include "session/excerpt.hpp"

namespace ranvier {
namespace {

using std::uint32_t;
using std::uint64_t;

// Reading through a short gap costs less than a second piece, and one request has room for only so many.
constexpr uint64_t short_gap = 64;
constexpr std::size_t most_pieces = 32768;

bool extend(ranvier_piece& last, uint64_t first, uint64_t count, uint64_t gap) {
  if (first > last.first + last.count + gap) return false;
  last.count = first + count - last.first;
  return true;
}

std::shared_ptr<Loan> borrow(const core::ImageView& image, const core::Connection& connection,
                             core::Range targets, Sources sources) {
  if (image.lender == nullptr) return nullptr;
  std::vector runs{sources.range};
  if (sources.samples != sources.range.count) {
    runs.clear();
    for (uint32_t i = 0; i < sources.samples; ++i) runs.push_back({sources.at(i), 1});
  }
  return std::make_shared<Loan>(image, connection, targets, runs);
}

}  // namespace

Excerpt::Excerpt(const core::ImageView& image, const core::Connection& connection, core::Range targets,
                 Sources sources)
    : loan_(borrow(image, connection, targets, sources)),
      image_(loan_ ? &loan_->view() : &image),
      connection_(&connection),
      targets_(targets),
      sources_(sources) {
  const auto index = static_cast<uint32_t>(&connection - image.connections.data());
  for_each_row([&](const core::Segment&, const core::SegmentView&, const Row& row) {
    if (row.words == 0 || (!pieces_.empty() && extend(pieces_.back(), row.first_word, row.words, short_gap)))
      return;
    pieces_.push_back({RANVIER_SYNMEM_PIECE, index, row.first_word, row.words});
  });
  for (uint64_t gap = 2 * short_gap; pieces_.size() > most_pieces; gap *= 2) join_pieces(gap);
  if (loan_) loan_->fill(pieces_);
}

void Excerpt::join_pieces(uint64_t gap) {
  std::size_t last = 0;
  for (const ranvier_piece& piece : std::span(pieces_).subspan(1)) {
    if (!extend(pieces_[last], piece.first, piece.count, gap)) pieces_[++last] = piece;
  }
  pieces_.resize(last + 1);
}

Excerpt::Row Excerpt::narrowed(const core::Axon& row, core::Range neurons) const {
  const core::Packing packing(connection_->synapse_bits);
  if (connection_->addressing != RANVIER_DENSE_ROWS) {
    return {row.source, row.first_word, packing.row_words(row.synapses), row.synapses, 0};
  }
  const uint32_t before = std::max(targets_.first, neurons.first) - neurons.first;
  const uint32_t skipped = packing.per_word() == 0 ? before : before - before % packing.per_word();
  const uint32_t synapses = std::min(targets_.end(), neurons.end()) - neurons.first - skipped;
  return {row.source, row.first_word + packing.row_words(skipped), packing.row_words(synapses), synapses,
          skipped};
}

}  // namespace ranvier
