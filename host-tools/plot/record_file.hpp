// One probe's .npy file, which grows as a run proceeds. It can be cut back to any step, and extended from
// there.
#pragma once

#include <ranvier/session.hpp>
#include <unordered_map>

#include "plot/records.hpp"
#include "support/npy.hpp"

namespace ranvier::plot {

// A list whose entries begin with their step, in place of their record. A real is given by its bits.
std::vector<std::int64_t> list_with_steps(const Recording& recording, const Probe& probe);
// Such a list of reals, as its file holds it.
std::vector<double> list_as_doubles(std::span<const std::int64_t> list, std::size_t columns);

// The index's entry for a probe, before its first record.
Recorded describe_records(const std::filesystem::path& folder, const Probe& probe, const Member& member);

// How many records the probe takes in the steps that follow `steps_done`.
std::uint64_t records_due(const Probe& probe, std::uint64_t steps_done, std::uint64_t steps);

class RecordFile {
 public:
  // Touches no file yet: `create` or `reopen` comes next.
  RecordFile(const std::filesystem::path& folder, Member member, Probe probe, std::uint64_t steps_done);

  // Starts an empty file under a hidden name.
  void create();
  // Goes on after the earlier records up to `steps_done`. Refuses records that the new ones would not
  // continue, and changes nothing until `flush`.
  void reopen(const Recorded& earlier, std::uint64_t steps_done);

  [[nodiscard]] bool is_open() const { return stream_ != nullptr; }

  // The room to set aside for these steps: exact for an array, and generous for a list.
  [[nodiscard]] double bytes_for(std::uint64_t steps_done, std::uint64_t steps) const;
  void reserve(std::uint64_t bytes);
  [[nodiscard]] bool is_short_of_room() const;
  // Gives back the room that is not used.
  void trim();

  // If `append` or `write_buffer` fails, the file keeps its whole records, and `has_failed` is true.
  void append(const Recording& recording);
  void write_buffer();
  [[nodiscard]] bool has_failed() const { return has_failed_; }
  void cut_after(std::uint64_t step);

  // Makes the header describe all records, so that the file loads.
  void flush();
  void sync();
  void show_in(const std::filesystem::path& folder);
  // Gives the file its own name. It can still grow afterwards.
  void commit();

  [[nodiscard]] const Probe& probe() const { return probe_; }
  [[nodiscard]] const Member& member() const { return member_; }
  [[nodiscard]] const Recorded& recorded() const { return recorded_; }

 private:
  [[nodiscard]] bool is_list() const { return probe_.form != Probe::Form::array; }
  [[nodiscard]] std::uint64_t end() const { return npy_header_bytes + rows_ * row_bytes_; }
  [[nodiscard]] std::string header(std::uint64_t rows) const;
  void adopt(int descriptor);
  void read_at(std::uint64_t offset, std::span<std::byte> bytes) const;
  void write_at(std::uint64_t& offset, std::span<const std::byte> bytes);
  void write_rows(std::span<const std::byte> bytes);
  [[nodiscard]] std::uint64_t step_of_row(std::uint64_t row) const;
  void read_last_values();
  void relate_to_last_values(std::vector<std::int64_t>& list, std::uint64_t step);

  Probe probe_;
  Member member_;
  Recorded recorded_;
  NpyType type_;
  Extents row_shape_;
  std::uint64_t row_bytes_ = 0;

  std::optional<PendingFile> pending_;
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> stream_{nullptr, &std::fclose};  // owns the descriptor
  std::uint64_t rows_ = 0;                                                         // of a list, its entries
  std::vector<std::byte> buffer_;
  std::uint64_t written_end_ = 0;
  std::uint64_t written_records_ = 0;
  bool has_failed_ = false;

  std::uint64_t reserved_end_ = 0;
  std::uint64_t reserved_bytes_ = 0;
  double bytes_per_record_ = 0;  // in recent steps

  // Of a reopened list of changes, until its first new record: each value that is not 0, by its element.
  std::unordered_map<std::uint64_t, std::int64_t> last_values_;
};

// The error of a resumed run that can neither extend these records nor drop them unasked.
[[noreturn]] void refuse_to_extend(const std::filesystem::path& records, std::string_view cause);

// Whether a run wrote this file. NumPy's own headers are shorter.
bool is_record_file(const std::filesystem::path& file);

}  // namespace ranvier::plot
