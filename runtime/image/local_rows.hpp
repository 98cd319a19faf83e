// The rows of an image that lies whole in this process. Any thread may use them.
#pragma once

#include <map>
#include <mutex>

#include "image/row_source.hpp"

namespace ranvier {

class LocalRows final : public RowSource {
 public:
  explicit LocalRows(const core::ImageView& image) : image_(image) {}

  void find_rows(std::uint32_t connection, std::uint32_t segment, std::span<const core::Submatrix> parts,
                 std::vector<core::Axon>& rows) const override;
  [[nodiscard]] LoadedWords loaded_words(std::uint32_t connection,
                                         std::span<const ranvier_piece> regions) const override;

 private:
  // A segment's transpose in CSR form: for each target, the rows that reach it. Without it, finding a
  // target's synapses takes a binary search of every row. It is built once those searches have cost as much
  // as building.
  struct TargetIndex {
    std::uint64_t searched_rows = 0;
    std::vector<std::uint32_t> starts;
    std::vector<std::uint32_t> rows;
  };

  // Null while searching the rows is cheaper.
  const TargetIndex* index_for(const core::Connection& connection, const core::Segment& segment,
                               const core::Submatrix& part) const;

  const core::ImageView& image_;
  mutable std::mutex mutex_;
  mutable std::map<const core::Segment*, TargetIndex> indices_;
};

}  // namespace ranvier
