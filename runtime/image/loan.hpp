// An outline has no axons and no SynMem. Whoever needs some borrows them from the ranks, for a while.
#pragma once

#include <vector>

#include "core/requests.hpp"

namespace ranvier {

// The ranks behind an outline. Only the session's thread may call it.
class Lender {
 public:
  Lender() = default;
  Lender(const Lender&) = delete;
  Lender& operator=(const Lender&) = delete;
  virtual ~Lender() = default;

  // A segment is counted from its connection's first, and runs of sources rise.
  virtual void append_axons(std::uint32_t connection, std::uint32_t segment,
                            std::span<const core::Range> sources, std::vector<core::Axon>& axons) const = 0;
  virtual void read_wired(std::span<const ranvier_piece> pieces, std::uint64_t* words) const = 0;
  virtual void read(const ranvier_piece& piece, std::uint64_t* words) const = 0;
  virtual void write_segment(std::uint32_t connection, std::uint32_t segment,
                             const std::uint64_t* words) const = 0;
  [[nodiscard]] virtual bool was_written(std::uint32_t connection) const = 0;
};

// Words that take memory only where they are touched.
class SparseWords {
 public:
  explicit SparseWords(std::uint64_t count);
  SparseWords(const SparseWords&) = delete;
  SparseWords& operator=(const SparseWords&) = delete;
  ~SparseWords();

  [[nodiscard]] std::span<std::uint64_t> words() const { return words_; }

 private:
  std::span<std::uint64_t> words_;
};

// Looks like the whole image, as far as some rows of one connection go.
class Loan {
 public:
  // Borrows the axons from those sources to the cores of those targets.
  Loan(const core::ImageView& outline, const core::Connection& connection, core::Range targets,
       std::span<const core::Range> sources);

  // Borrows words, as they were wired.
  void fill(std::span<const ranvier_piece> pieces);
  [[nodiscard]] const core::ImageView& view() const { return view_; }

 private:
  core::ImageView view_;
  std::vector<core::Segment> segments_;
  std::vector<core::Axon> axons_;
  SparseWords synmem_;
};

inline std::uint32_t index_of(const core::ImageView& image, const core::Connection& connection) {
  return static_cast<std::uint32_t>(&connection - image.connections.data());
}

inline ranvier_piece segment_piece(const core::ImageView& image, const core::Connection& connection,
                                   const core::Segment& segment) {
  return {RANVIER_SYNMEM_PIECE, index_of(image, connection), segment.first_word, segment.words};
}

inline bool holds_any(const core::ImageView& image, const core::Segment& segment, core::Range targets) {
  const core::Range neurons = image.cores[segment.core].neurons;
  return targets.count != 0 && neurons.first < targets.end() && targets.first < neurons.end();
}

}  // namespace ranvier
