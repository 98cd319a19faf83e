#include "image/loan.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <new>

namespace ranvier {

SparseWords::SparseWords(std::uint64_t count) {
  if (count == 0) return;
  void* first =
      mmap(nullptr, 8 * count, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (first == MAP_FAILED) throw std::bad_alloc();
  madvise(first, 8 * count, MADV_NOHUGEPAGE);  // only a hint, so it may fail
  words_ = {static_cast<std::uint64_t*>(first), count};
}

SparseWords::~SparseWords() {
  if (!words_.empty()) munmap(words_.data(), words_.size_bytes());
}

Loan::Loan(const core::ImageView& outline, const core::Connection& connection, core::Range targets,
           std::span<const core::Range> sources)
    : view_(outline),
      segments_(outline.segments.begin(), outline.segments.end()),
      synmem_(connection.first_word + connection.words) {
  for (std::uint32_t i = 0; connection.addressing == RANVIER_INDEXED_ROWS && i < connection.segments.count;
       ++i) {
    core::Segment& segment = segments_[connection.segments.first + i];
    segment.first_axon = axons_.size();
    if (holds_any(outline, segment, targets))
      outline.lender->append_axons(index_of(outline, connection), i, sources, axons_);
    segment.rows = static_cast<std::uint32_t>(axons_.size() - segment.first_axon);
  }
  view_.segments = segments_;
  view_.axons = axons_;
  view_.synmem = synmem_.words();
}

void Loan::fill(std::span<const ranvier_piece> pieces) {
  const auto place_of = [&](const ranvier_piece& piece) {
    return synmem_.words().data() + view_.connections[piece.index].first_word + piece.first;
  };
  if (pieces.size() == 1) return view_.lender->read_wired(pieces, place_of(pieces[0]));
  std::vector<std::uint64_t> words;
  for (const ranvier_piece& piece : pieces) words.resize(words.size() + piece.count);
  view_.lender->read_wired(pieces, words.data());
  const std::uint64_t* next = words.data();
  for (const ranvier_piece& piece : pieces)
    next = std::ranges::copy_n(next, static_cast<std::ptrdiff_t>(piece.count), place_of(piece)).in;
}

}  // namespace ranvier
