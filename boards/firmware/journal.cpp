#include "firmware/journal.hpp"

namespace ranvier::board {
namespace {

constexpr uint64_t chunk_words = 32;

// Calls visit(words) for a record's words, a chunk at a time. fetch(region, range, words) copies a part of a
// region.
template <class Fetch, class Visit>
void for_each_chunk(const core::ImageView& image, Fetch fetch, Visit visit) {
  core::for_each_kept(image, [&](const ranvier_piece& region) {
    for (uint64_t first = 0; first < core::region_words(region); first += chunk_words) {
      std::array<uint64_t, chunk_words> words{};
      const uint64_t count = std::min(chunk_words, core::region_words(region) - first);
      fetch(region, core::WordRange{first, count}, words.data());
      visit(std::as_bytes(std::span(words).first(count)));
    }
  });
}

template <class Fetch>
uint64_t check_of(const core::ImageView& image, Fetch fetch) {
  uint64_t check = 0;
  for_each_chunk(image, fetch, [&](Bytes words) {
    check = wire::checksum(wire::bytes_of(std::array{check, wire::checksum(words)}));
  });
  return check;
}

auto fetch_from(const core::ImageView& image, Engine& engine) {
  return [&](const ranvier_piece& region, core::WordRange range, uint64_t* words) {
    if (region.kind == RANVIER_SYNMEM_PIECE)
      return engine.read_words(image.connections[region.index], range, words);
    const Bytes rest = std::as_bytes(engine.values(region.index)).subspan(8 * range.first);
    std::memcpy(words, rest.data(), std::min<uint64_t>(rest.size(), 8 * range.count));
  };
}

// Calls visit(region, words) for each region of a record's words.
template <class Visit>
void for_each_region(const core::ImageView& image, const uint64_t* words, Visit visit) {
  core::for_each_kept(image, [&](const ranvier_piece& region) {
    visit(region, words);
    words += core::region_words(region);
  });
}

constexpr uint64_t header_words = core::journal_header_bytes / 8;

}  // namespace

uint64_t Journal::Header::check_with(uint64_t words_check) const {
  return wire::checksum(wire::bytes_of(std::array{identity, number, step, words_check}));
}

Result Journal::check(const core::ImageView& image) const {
  const uint32_t every_s = core::Bindings(image).keep_every_s();
  const uint64_t bytes = core::journal_record_bytes(image);
  if (every_s == 0) return {};
  if (bytes > area_bytes()) {
    return Result(Status::bad_request, "keep_every: what the network learns takes ", bytes,
                  " bytes, and this board keeps ", area_bytes());
  }
  const uint64_t least = core::least_keep_every_s(bytes, area_bytes());
  return every_s >= least
             ? Result()
             : Result(Status::bad_request, "keep_every: to spare the flash, make it at least ", least);
}

const uint64_t* Journal::words_at(int area, uint64_t offset) const {
  return reinterpret_cast<const uint64_t*>(flash_->address(area) + offset);
}

// Flash is no more trusted than an image, so the words must be ones that a host could write.
bool Journal::is_whole(const core::ImageView& image, const uint64_t* record) const {
  const Header header{record[0], record[1], record[2], record[3]};
  const uint64_t* next = record + header_words;
  const uint64_t found = check_of(image, [&](const ranvier_piece&, core::WordRange range, uint64_t* words) {
    std::copy_n(next, range.count, words);
    next += range.count;
  });
  bool is_valid = header.check == header.check_with(found) && !core::check_step(header.step);
  for_each_region(image, record + header_words, [&](const ranvier_piece& region, const uint64_t* words) {
    is_valid = is_valid && (region.kind == RANVIER_VARIABLE_PIECE ||
                            !core::check_words(image, image.connections[region.index], words));
  });
  return is_valid;
}

std::optional<uint64_t> Journal::open(const core::ImageView& image, Engine& engine, uint64_t identity,
                                      uint64_t now_us) {
  every_us_ = check(image).failed() ? 0 : uint64_t{core::Bindings(image).keep_every_s()} * 1'000'000;
  if (every_us_ == 0) return std::nullopt;
  due_at_ = now_us + every_us_;
  record_bytes_ = core::journal_record_bytes(image);
  newest_ = {.identity = identity};
  area_ = 1;
  end_ = area_bytes();
  // From the last record of each area back, so that few need their checks.
  for (const int area : {0, 1}) {
    for (uint64_t end = area_bytes() / record_bytes_ * record_bytes_; end != 0; end -= record_bytes_) {
      const uint64_t* const record = words_at(area, end - record_bytes_);
      if (record[0] != identity || record[1] <= newest_.number || !is_whole(image, record)) continue;
      newest_ = {record[0], record[1], record[2], record[3]};
      area_ = area;
      end_ = end;
    }
  }
  if (newest_.number != 0) {
    for_each_region(image, words_at(area_, end_ - record_bytes_) + header_words,
                    [&](const ranvier_piece& region, const uint64_t* words) {
                      if (region.kind == RANVIER_VARIABLE_PIECE)
                        return engine.write_variable(region.index, reinterpret_cast<const int32_t*>(words));
                      const core::Connection& connection = image.connections[region.index];
                      (void)engine.write_words(
                          connection, std::array{core::WordRange{0, core::distinct_words(image, connection)}},
                          words);
                    });
  }
  kept_check_ = check_of(image, fetch_from(image, engine));
  return newest_.number != 0 ? std::optional(newest_.step) : std::nullopt;
}

// A record that a loss of power cut short may lie after the newest.
bool Journal::find_room(int& area, uint64_t& offset) {
  area = area_;
  for (offset = end_; offset + record_bytes_ <= area_bytes(); offset += record_bytes_) {
    const std::span words(words_at(area, offset), record_bytes_ / 8);
    if (std::ranges::all_of(words, [](uint64_t word) { return word == UINT64_MAX; })) return true;
  }
  area = 1 - area_;
  offset = 0;
  for (uint64_t at = 0; at < area_bytes(); at += flash_->geometry().sector_bytes) {
    if (!flash_->erase(area, at)) return false;
  }
  return true;
}

// If the flash fails, the next interval tries again.
void Journal::keep(const core::ImageView& image, Engine& engine, uint64_t step, uint64_t now_us) {
  if (now_us < due_at_) return;
  due_at_ = now_us + every_us_;
  const uint64_t words_check = check_of(image, fetch_from(image, engine));
  int area = 0;
  uint64_t offset = 0;
  if (words_check == kept_check_ || !find_room(area, offset)) return;

  uint64_t end = offset + sizeof(Header);
  bool is_written = true;
  for_each_chunk(image, fetch_from(image, engine), [&](Bytes words) {
    is_written = is_written && flash_->program(area, end, words);
    end += words.size();
  });
  Header header{newest_.identity, newest_.number + 1, step};
  header.check = header.check_with(words_check);
  if (!is_written || !flash_->program(area, offset, wire::bytes_of(header)) || !flash_->sync() ||
      !is_whole(image, words_at(area, offset)))
    return;
  newest_ = header;
  kept_check_ = words_check;
  area_ = area;
  end_ = end;
}

}  // namespace ranvier::board
