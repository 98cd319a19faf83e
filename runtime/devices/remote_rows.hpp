// The rows of a metadata image, which a driver fetches from its MPI ranks or its board. Only the session's
// thread may use them.
#pragma once

#include <ranvier/image.hpp>

#include "image/row_source.hpp"

namespace ranvier {

class Driver;

class RemoteRows final : public RowSource {
 public:
  // Makes a metadata image whose rows the driver serves, until it loads or attaches to another image.
  static Image make_image(const std::shared_ptr<Driver>& driver, std::span<const std::uint64_t> metadata);

  explicit RemoteRows(std::weak_ptr<const Driver> driver) : driver_(std::move(driver)) {}

  void find_rows(std::uint32_t connection, std::uint32_t segment, std::span<const core::Submatrix> parts,
                 std::vector<core::Axon>& rows) const override;
  [[nodiscard]] LoadedWords loaded_words(std::uint32_t connection,
                                         std::span<const ranvier_piece> regions) const override;

 private:
  [[nodiscard]] std::shared_ptr<const Driver> driver() const;

  std::weak_ptr<const Driver> driver_;
};

}  // namespace ranvier
