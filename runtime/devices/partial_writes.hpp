// Writes some of a connection's SynMem words through any driver, with or without the extension for that.
#pragma once

#include "core/requests.hpp"
#include "devices/driver.hpp"

namespace ranvier {

// The arguments follow the rules of <ranvier/abi/partial_writes.h>.
inline void write_ranges(const Driver& driver, const core::ImageView& image, std::uint32_t connection,
                         std::span<const core::WordRange> ranges, const std::uint64_t* words) {
  if (const auto* partial = driver.extension<ranvier_partial_writes>(RANVIER_PARTIAL_WRITES)) {
    return driver.call(partial->write_ranges, connection,
                       reinterpret_cast<const ranvier_word_range*>(ranges.data()),
                       static_cast<std::uint32_t>(ranges.size()), words);
  }
  const core::Connection& record = image.connections[connection];
  const ranvier_piece all = core::connection_region(image, record);
  std::vector<std::uint64_t> whole(all.count);
  if (std::uint64_t step = 0; core::total_words(ranges) < core::distinct_words(image, record))
    driver.call(&ranvier_driver::read, &all, 1U, whole.data(), &step);
  core::apply_write(image, record, ranges, words, whole.data());
  driver.call(&ranvier_driver::write_synmem, connection, whole.data());
}

}  // namespace ranvier
