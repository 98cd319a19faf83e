#include "plot/record_file.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <cstring>
#include <numeric>
#include <ranges>
#include <tuple>
#include <utility>

#include "support/real_tensors.hpp"

namespace ranvier::plot {
namespace {

namespace fs = std::filesystem;
using std::int64_t;
using std::uint64_t;

constexpr std::size_t buffer_bytes = 64 << 10;

uint64_t first_due(const Probe& probe, uint64_t steps_done) {
  return (std::max(steps_done, probe.start - 1) / probe.every + 1) * probe.every;
}

// An entry of a list of changes is its step, its element or its post and pre, and its value. Keys sort as the
// entries of one step do.
uint64_t key_of(std::span<const int64_t> entry) {
  return entry.size() == 4 ? static_cast<uint64_t>(entry[1]) << 32 | entry[2] : entry[1];
}

}  // namespace

std::vector<int64_t> list_with_steps(const Recording& recording, const Probe& probe) {
  std::vector<int64_t> list = merge_columns<int64_t>(recording.data, core::float_bits).values;
  for (std::size_t i = 0; i < list.size(); i += recording.data.shape[1]) {
    list[i] = static_cast<int64_t>(recording.first_step + list[i] * probe.every);
  }
  return list;
}

std::vector<double> list_as_doubles(std::span<const int64_t> list, std::size_t columns) {
  std::vector<double> numbers(list.begin(), list.end());
  for (std::size_t i = columns - 1; i < list.size(); i += columns)
    numbers[i] = core::as_float(static_cast<int>(list[i]));
  return numbers;
}

Recorded describe_records(const fs::path& folder, const Probe& probe, const Member& member) {
  using enum Recorded::Kind;
  Recorded recorded{.file = folder / (probe.name + ".npy"),
                    .name = probe.name,
                    .target = probe.target,
                    .kind = member.is_field                     ? field
                            : probe.target.ends_with(".spikes") ? spikes
                                                                : variable,
                    .form = probe.form,
                    .shape = member.shape.empty() ? Extents{1} : member.shape,
                    .every = probe.every};
  if (probe.rows) {
    recorded.first_row = probe.rows->first;
    recorded.shape[0] = probe.rows->count;
  }
  return recorded;
}

uint64_t records_due(const Probe& probe, uint64_t steps_done, uint64_t steps) {
  const uint64_t before = std::max(steps_done, probe.start - 1);
  const uint64_t last = std::min(steps_done + steps, probe.stop);
  return last <= before ? 0 : last / probe.every - before / probe.every;
}

void refuse_to_extend(const fs::path& records, std::string_view cause) {
  refuse("{}: the resumed run cannot extend it, since {}; name another --out, or replace it with --overwrite",
         records.string(), cause);
}

bool is_record_file(const fs::path& file) {
  constexpr std::size_t magic_and_length = 10;
  return peek_file(file, magic_and_length) == npy_header(NpyType::uint8, {}).substr(0, magic_and_length);
}

RecordFile::RecordFile(const fs::path& folder, Member member, Probe probe, uint64_t steps_done)
    : probe_(std::move(probe)),
      member_(std::move(member)),
      recorded_(describe_records(folder, probe_, member_)),
      type_(is_list()           ? member_.is_real ? NpyType::float64 : NpyType::int64
            : member_.is_binary ? NpyType::uint8
            : member_.is_real   ? NpyType::float32
                                : NpyType::int32) {
  recorded_.first_step = first_due(probe_, steps_done);
  if (is_list()) {
    row_shape_ = {member_.is_field ? 4U : member_.is_binary && probe_.form == Probe::Form::events ? 2U : 3U};
  } else if (!member_.shape.empty()) {
    row_shape_ = recorded_.shape;
  }
  const uint64_t each = is_list() ? 8 : member_.is_binary ? 1 : 4;
  row_bytes_ = std::accumulate(row_shape_.begin(), row_shape_.end(), each, std::multiplies());
}

std::string RecordFile::header(uint64_t rows) const {
  Extents shape(row_shape_.size() + 1, rows);
  std::ranges::copy(row_shape_, shape.begin() + 1);
  return npy_header(type_, shape);
}

void RecordFile::adopt(int descriptor) {
  if (descriptor < 0) fail_to_write(recorded_.file);
  stream_.reset(fdopen(descriptor, "r+b"));
  if (!stream_) fail_to_write(recorded_.file);
  if (flock(descriptor, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
    refuse("{}: another run is writing it", recorded_.file.string());
}

void RecordFile::create() {
  adopt(fcntl(pending_.emplace(recorded_.file).descriptor(), F_DUPFD_CLOEXEC, 0));
  pending_->close();
  const std::string empty = header(0);
  write_at(written_end_, std::as_bytes(std::span(empty)));
}

void RecordFile::reopen(const Recorded& earlier, uint64_t steps_done) {
  const auto require = [&](bool holds, const std::string& otherwise) {
    if (!holds) refuse_to_extend(recorded_.file, otherwise);
  };
  const auto definition = [](const Recorded& of) {
    return std::tie(of.target, of.kind, of.form, of.shape, of.first_row, of.every);
  };
  require(definition(earlier) == definition(recorded_), "its probe has changed");
  const uint64_t kept = earlier.records_until(steps_done);
  const uint64_t next = earlier.first_step + kept * earlier.every;
  require(
      next == recorded_.first_step || next > probe_.stop,
      fmt::format("it would lack the records of steps {} to {}", next, recorded_.first_step - probe_.every));

  require_replaceable(recorded_.file);
  adopt(open(recorded_.file.c_str(), O_RDWR | O_CLOEXEC));
  const std::string found = peek_file(recorded_.file, npy_header_bytes);
  uint64_t rows = 0;
  if (const std::size_t at = found.find('(', found.find("shape")); at != std::string::npos)
    std::from_chars(found.data() + at + 1, found.data() + found.size(), rows);
  require(found == header(rows), "it is not the file that its folder's index describes");

  // After a loss of power, what follows the last checkpoint's records may be missing.
  rows_ = std::min(rows, (fs::file_size(recorded_.file) - npy_header_bytes) / row_bytes_);
  const uint64_t present = rows_;
  recorded_.first_step = earlier.first_step;
  recorded_.records = earlier.records;
  cut_after(steps_done);
  require(is_list() ? present == rows || rows_ < present : rows_ <= present, "it is cut short");
  if (probe_.form == Probe::Form::changes) read_last_values();
}

void RecordFile::read_at(uint64_t offset, std::span<std::byte> bytes) const {
  if (pread(fileno(stream_.get()), bytes.data(), bytes.size(), static_cast<off_t>(offset)) !=
      std::ssize(bytes))
    refuse("{}: cannot be read back", recorded_.file.string());
}

uint64_t RecordFile::step_of_row(uint64_t row) const {
  uint64_t step = 0;
  read_at(npy_header_bytes + row * row_bytes_, std::as_writable_bytes(std::span(&step, 1)));
  return member_.is_real ? static_cast<uint64_t>(std::bit_cast<double>(step)) : step;
}

void RecordFile::cut_after(uint64_t step) {
  written_records_ = recorded_.records = recorded_.records_until(step);
  // Room that was reserved and never written reads as step 0.
  const auto is_kept = [&](uint64_t row) { return step_of_row(row) - 1 < step; };
  const auto rows = std::views::iota(int64_t{0}, static_cast<int64_t>(rows_));
  rows_ = is_list() ? static_cast<uint64_t>(std::ranges::partition_point(rows, is_kept) - rows.begin())
                    : recorded_.records;
  written_end_ = end();
}

void RecordFile::read_last_values() {
  const uint64_t columns = row_shape_[0];
  std::vector<int64_t> part;
  for (uint64_t row = 0; row < rows_; row += part.size() / columns) {
    part.resize(std::min(rows_ - row, buffer_bytes / row_bytes_) * columns);
    read_at(npy_header_bytes + row * row_bytes_, std::as_writable_bytes(std::span(part)));
    for (std::size_t i = 0; member_.is_real && i < part.size(); ++i) {
      const auto number = std::bit_cast<double>(part[i]);
      part[i] = i % columns == columns - 1 ? core::float_bits(static_cast<float>(number))
                                           : static_cast<int64_t>(number);
    }
    for (std::size_t i = 0; i < part.size(); i += columns) {
      const auto entry = std::span(part).subspan(i, columns);
      last_values_[key_of(entry)] = entry.back();
    }
  }
  std::erase_if(last_values_, [](const auto& known) { return known.second == 0; });
}

// A session's first record lists what differs from 0. In the file it must list what differs from the last.
void RecordFile::relate_to_last_values(std::vector<int64_t>& list, uint64_t step) {
  const std::size_t columns = row_shape_[0];
  std::vector<std::pair<uint64_t, int64_t>> changes;
  std::size_t next = 0;
  for (; next < list.size() && static_cast<uint64_t>(list[next]) == step; next += columns) {
    const auto entry = std::span(list).subspan(next, columns);
    const auto last = last_values_.extract(key_of(entry));
    if (last.empty() || last.mapped() != entry.back()) changes.emplace_back(key_of(entry), entry.back());
  }
  for (const auto& [key, value] : std::exchange(last_values_, {})) changes.emplace_back(key, 0);
  std::ranges::sort(changes);
  std::vector<int64_t> related;
  for (const auto& [key, value] : changes) {
    related.push_back(static_cast<int64_t>(step));
    if (columns == 4) related.push_back(static_cast<int64_t>(key >> 32));
    related.push_back(static_cast<int64_t>(key & UINT32_MAX));
    related.push_back(value);
  }
  std::ranges::copy(std::span(list).subspan(next), std::back_inserter(related));
  list = std::move(related);
}

double RecordFile::bytes_for(uint64_t steps_done, uint64_t steps) const {
  const auto records = static_cast<double>(records_due(probe_, steps_done, steps));
  double most = records * static_cast<double>(row_bytes_);
  if (!is_list()) return most;
  for (const uint64_t extent : recorded_.shape) most *= static_cast<double>(extent);
  return std::min(most, 4 * bytes_per_record_ * records + buffer_bytes);
}

void RecordFile::reserve(uint64_t bytes) {
  reserved_bytes_ = bytes;
  const uint64_t from = std::max(reserved_end_, written_end_);
  if (end() + bytes <= from) return;
  errno = posix_fallocate(fileno(stream_.get()), static_cast<off_t>(from),
                          static_cast<off_t>(end() + bytes - from));
  if (errno != 0) fail_to_write(recorded_.file);
  reserved_end_ = end() + bytes;
}

bool RecordFile::is_short_of_room() const { return is_list() && end() + reserved_bytes_ / 2 > reserved_end_; }

void RecordFile::trim() {
  if (ftruncate(fileno(stream_.get()), static_cast<off_t>(end())) != 0) fail_to_write(recorded_.file);
  reserved_end_ = end();
}

void RecordFile::write_at(uint64_t& offset, std::span<const std::byte> bytes) {
  while (!bytes.empty()) {
    const ssize_t count =
        pwrite(fileno(stream_.get()), bytes.data(), bytes.size(), static_cast<off_t>(offset));
    if (count < 0) fail_to_write(recorded_.file);
    offset += count;
    bytes = bytes.subspan(count);
  }
}

// Writes the buffer, and then these bytes.
void RecordFile::write_rows(std::span<const std::byte> bytes) try {
  write_at(written_end_, buffer_);
  buffer_.clear();
  write_at(written_end_, bytes);
  written_records_ = recorded_.records;
} catch (const InputError&) {
  has_failed_ = true;
  buffer_.clear();
  rows_ = (written_end_ - npy_header_bytes) / row_bytes_;
  // The step of a list's last entry may have had more.
  const uint64_t whole =
      !is_list() || rows_ == 0 ? rows_ : recorded_.records_until(step_of_row(rows_ - 1) - 1);
  recorded_.records = std::max(written_records_, whole);
  throw;
}

void RecordFile::write_buffer() { write_rows({}); }

void RecordFile::append(const Recording& recording) {
  if (recording.records == 0) return;
  if (recorded_.records == 0) recorded_.first_step = recording.first_step;
  const auto add = [&](const auto& numbers) {
    const auto bytes = std::as_bytes(std::span(numbers));
    recorded_.records += recording.records;
    rows_ += bytes.size() / row_bytes_;
    bytes_per_record_ = std::max(bytes_per_record_ / 2,
                                 static_cast<double>(bytes.size()) / static_cast<double>(recording.records));
    if (buffer_.size() + bytes.size() > buffer_bytes) return write_rows(bytes);
    buffer_.insert(buffer_.end(), bytes.begin(), bytes.end());
  };
  const std::vector<std::int32_t>& values = recording.data.values;
  if (is_list()) {
    std::vector<int64_t> list = list_with_steps(recording, probe_);
    if (!last_values_.empty()) relate_to_last_values(list, recording.first_step);
    member_.is_real ? add(list_as_doubles(list, row_shape_[0])) : add(list);
  } else if (member_.is_binary) {
    add(std::vector<std::uint8_t>(values.begin(), values.end()));
  } else if (member_.is_real) {
    add(recording.data.reals);
  } else {
    add(values);
  }
}

void RecordFile::flush() {
  write_buffer();
  const std::string present = header(rows_);
  uint64_t start = 0;
  write_at(start, std::as_bytes(std::span(present)));
}

void RecordFile::sync() {
  if (fdatasync(fileno(stream_.get())) != 0) fail_to_write(recorded_.file);
}

void RecordFile::show_in(const fs::path& folder) { pending_->show_as(folder / recorded_.file.filename()); }

void RecordFile::commit() {
  if (pending_) pending_->commit();
  pending_.reset();
}

}  // namespace ranvier::plot
