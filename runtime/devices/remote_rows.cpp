#include "devices/remote_rows.hpp"

#include "support/remote_rows.h"

#include <sys/mman.h>

#include "devices/driver.hpp"
#include "support/text.hpp"

namespace ranvier {
namespace {

// Zeroed words that take memory only in the pages that are touched.
std::shared_ptr<std::uint64_t> map_sparse_words(std::uint64_t count) {
  void* first =
      mmap(nullptr, 8 * count, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (first == MAP_FAILED) throw std::bad_alloc();
  madvise(first, 8 * count, MADV_NOHUGEPAGE);  // only a hint, so it may fail
  return {static_cast<std::uint64_t*>(first), [count](std::uint64_t* words) { munmap(words, 8 * count); }};
}

template <class Function, class... Arguments>
void call_table(const Driver& driver, Function ranvier_remote_rows::* function, Arguments... arguments) {
  const auto* table = driver.extension<ranvier_remote_rows>(RANVIER_REMOTE_ROWS);
  if (table == nullptr)
    throw DeviceError(driver.info().name + ": its driver cannot fetch a metadata image's rows");
  driver.call(table->*function, arguments...);
}

}  // namespace

Image RemoteRows::make_image(const std::shared_ptr<Driver>& driver, std::span<const std::uint64_t> metadata) {
  driver->remote_rows = std::make_shared<RemoteRows>(driver);
  return {metadata, driver->remote_rows};
}

std::shared_ptr<const Driver> RemoteRows::driver() const {
  std::shared_ptr<const Driver> driver = driver_.lock();
  if (!driver || driver->remote_rows.get() != this)
    refuse("the image is a metadata image, and its device no longer holds its synapses");
  return driver;
}

void RemoteRows::find_rows(std::uint32_t connection, std::uint32_t segment,
                           std::span<const core::Submatrix> parts, std::vector<core::Axon>& rows) const {
  const void* first = nullptr;
  std::uint64_t count = 0;
  call_table(*driver(), &ranvier_remote_rows::find_rows, connection, segment, parts.data(),
             static_cast<std::uint32_t>(parts.size()), &first, &count);
  std::copy_n(static_cast<const core::Axon*>(first), count, std::back_inserter(rows));
}

LoadedWords RemoteRows::loaded_words(std::uint32_t /*connection*/,
                                     std::span<const ranvier_piece> regions) const {
  std::uint64_t total = 0;
  for (const ranvier_piece& region : regions) total += region.count;
  if (total == 0) return nullptr;
  std::vector<std::uint64_t> fetched(total);
  call_table(*driver(), &ranvier_remote_rows::read_loaded, regions.data(),
             static_cast<std::uint32_t>(regions.size()), fetched.data());
  const std::shared_ptr<std::uint64_t> words = map_sparse_words(regions.back().first + regions.back().count);
  const std::uint64_t* next = fetched.data();
  for (const ranvier_piece& region : regions) {
    std::copy_n(next, region.count, words.get() + region.first);
    next += region.count;
  }
  return words;
}

}  // namespace ranvier
