// A connection's SynMem words on the host: the image's, with copies of only the pages that were written.
#pragma once

#include <algorithm>
#include <memory>
#include <vector>

#include "core/requests.hpp"

namespace ranvier::kernels {

class WordOverlay {
 public:
  explicit WordOverlay(std::span<const std::uint64_t> original) : original_(original) {}

  std::uint64_t* read(core::WordRange range, std::uint64_t* words) const {
    for (std::uint64_t at = range.first, end = 0; at < range.end(); at = end) {
      end = std::min(range.end(), (at / page_words + 1) * page_words);
      const std::uint64_t* own = copy_ && is_copied_[at / page_words] ? copy_.get() : original_.data();
      words = std::copy(own + at, own + end, words);
    }
    return words;
  }

  // Returns the connection's first word, in memory where the range can be changed.
  std::uint64_t* open(core::WordRange range) {
    if (!copy_) {
      copy_ =
          std::make_unique_for_overwrite<std::uint64_t[]>(original_.size());  // untouched pages cost nothing
      is_copied_.resize(original_.size() / page_words + 1);
    }
    for (std::uint64_t page = range.first / page_words; page * page_words < range.end(); ++page) {
      const auto rest = original_.subspan(page * page_words);
      if (!is_copied_[page])
        std::copy_n(rest.data(), std::min<std::uint64_t>(rest.size(), page_words), &copy_[page * page_words]);
      is_copied_[page] = true;
    }
    return copy_.get();
  }

  // All the words, side by side. Once this has returned, several threads may call it.
  const std::uint64_t* whole() {
    const bool is_partial = copy_ && !is_whole_;
    if (is_partial) open({0, original_.size()});
    if (is_partial) is_whole_ = true;
    return copy_ ? copy_.get() : original_.data();
  }

 private:
  static constexpr std::uint64_t page_words = 512;

  std::span<const std::uint64_t> original_;
  std::unique_ptr<std::uint64_t[]> copy_;
  std::vector<bool> is_copied_;
  bool is_whole_ = false;
};

}  // namespace ranvier::kernels
