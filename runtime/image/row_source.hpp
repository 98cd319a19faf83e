// The one way in which sessions and checkpoints reach an image's SynMem rows, whether the rows lie in this
// process (LocalRows) or on MPI ranks or a board (RemoteRows).
#pragma once

#include <memory>
#include <vector>

#include "core/requests.hpp"
#include "core/row_search.hpp"

namespace ranvier {

// Points at a connection's first word, as the image was loaded. Only the requested regions may be read.
using LoadedWords = std::shared_ptr<const std::uint64_t>;

class RowSource {
 public:
  RowSource() = default;
  RowSource(const RowSource&) = delete;
  RowSource& operator=(const RowSource&) = delete;
  virtual ~RowSource() = default;

  // Appends what core::find_rows finds for each submatrix in turn. Only indexed rows need a search. The
  // segment is counted from its connection's first.
  virtual void find_rows(std::uint32_t connection, std::uint32_t segment,
                         std::span<const core::Submatrix> parts, std::vector<core::Axon>& rows) const = 0;
  // The regions belong to the connection, and rise.
  [[nodiscard]] virtual LoadedWords loaded_words(std::uint32_t connection,
                                                 std::span<const ranvier_piece> regions) const = 0;
};

}  // namespace ranvier
