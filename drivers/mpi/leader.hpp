// Rank 0's side of an open device: scatters each call of the host to the ranks, and gathers their answers.
#pragma once

#include "core/row_search.hpp"
#include "mpi/job.hpp"
#include "mpi/metadata_image.hpp"

namespace ranvier::mpi {

// The caller has checked every argument. SynMem words are numbered as in the metadata image.
class Leader {
 public:
  Leader(const std::string& scheme, uint32_t threads, const ranvier_listener& listener);
  Leader(const Leader&) = delete;
  Leader& operator=(const Leader&) = delete;
  ~Leader();

  void load(const core::ImageView& whole);
  void wire(std::string_view recipe);

  [[nodiscard]] bool is_loaded() const { return metadata_ != nullptr; }
  [[nodiscard]] const MetadataImage& metadata() const { return *metadata_; }
  [[nodiscard]] const Partition& partition() const { return *own_.partition; }

  core::Outcome run(const core::Slice& slice);
  void seek(uint64_t steps_done);
  // Pieces may be of the kind `wired_piece` too.
  void read(std::span<const ranvier_piece> pieces, uint64_t* words);
  void write_variable(uint32_t variable, const int32_t* values);
  // As in <ranvier/abi/partial_writes.h>.
  void write_ranges(uint32_t connection, std::span<const core::WordRange> ranges, const uint64_t* words);
  // What core::find_rows finds for each submatrix in turn.
  std::vector<core::Axon> find_rows(uint32_t connection, const core::Segment& segment,
                                    std::span<const core::Submatrix> parts);

 private:
  using Messages = std::map<uint32_t, BytePacker>;

  void close() noexcept;
  void start(RequestKind how, const BytePacker& request);
  std::map<uint32_t, std::string> ask(RequestKind what, const Messages& messages);
  void place_spikes(const core::Slice& slice, const std::vector<TappedSpike>& fired) const;
  void place_records(const ranvier_tap& tap, uint32_t rank, std::span<const int32_t> records) const;

  const ranvier_listener& listener_;
  uint64_t number_ = Job::current().new_device();
  RankServer& own_ = Job::current().server(number_);
  std::unique_ptr<MetadataImage> metadata_;
};

}  // namespace ranvier::mpi
