// A connection's dense or indexed rows, unpacked for the vector interpreter.
#pragma once

#include <algorithm>

#include "formats/image_rows.hpp"
#include "targets/interpreter/vector/lane_program.hpp"

namespace ranvier::kernels {

// Synapses are numbered by source, then by target. Fields that no pass uses and that give fixed weights are
// not kept, since the image's words still have them.
class UnpackedRows {
 public:
  UnpackedRows(LaneContext& context, const core::Connection& connection, std::uint64_t* words);

  // A ring of sums, in which a target's for each further step of delay lies a row of targets later.
  struct Sums {
    int* sums;
    std::uint32_t first;  // where those of the shortest delay start
    std::uint32_t size;
    int* carries;  // laid out alike, or null

    void add(std::uint32_t offset, core::I64 term) const {
      const std::uint32_t at = std::min(first + offset, first + offset - size);
      if (carries != nullptr) carries[at] = core::add(carries[at], core::carry_of(sums[at], term));
      sums[at] = core::add(sums[at], static_cast<int>(term));
    }
    // For consecutive targets, at the shortest delay.
    void add_run(std::uint32_t target, int count, const int* weights, int payload) const;
  };

  // `payloads` is by source, or null if each is 1.
  void deliver(std::span<const std::uint32_t> spikes, const int* payloads, Sums to);
  // Runs a program on the rows of some sources, and on the columns of some targets but for flagged sources.
  void visit(LaneProgram& program, std::span<const std::uint32_t> sources, const int* source_flags,
             std::span<const std::uint32_t> targets);

  // These two bring the packed words and the rows into step, after the other has changed.
  void pack(core::WordRange range);
  void unpack(core::WordRange range);

  FieldPlanes fields;

 private:
  [[nodiscard]] bool is_dense() const { return connection_.addressing == RANVIER_DENSE_ROWS; }
  [[nodiscard]] std::uint32_t start_of(std::uint32_t source) const {
    return is_dense() ? source * target_count_ : order_.start_of(source);
  }
  [[nodiscard]] std::uint32_t start_of(const RowPart& part) const;
  [[nodiscard]] LaneAxis targets_from(std::uint32_t source, std::uint32_t synapse) const;
  void index_columns();
  void unpack(const RowPart& part);
  template <class Consume>
  void run_row(LaneProgram& program, std::uint32_t source, Consume consume);
  template <class Consume>
  void run_listed(LaneProgram& program, Consume consume);
  void list(std::uint32_t source, std::uint32_t target, std::uint32_t synapse);
  void deliver_fixed(std::uint32_t source, int payload, Sums to) const;

  const core::ImageView& image_;
  const core::Connection& connection_;
  std::uint64_t* words_;
  std::uint32_t source_count_ = image_.groups[connection_.source].size;
  std::uint32_t target_count_ = image_.groups[connection_.target].size;
  std::uint32_t shortest_ = image_.delays(connection_).min;
  bool has_delays_ = image_.delays(connection_).count() != 1;
  bool is_fixed_;
  bool has_repeated_draws_ = false;  // a pass draws, and some pair has several synapses
  LaneProgram weight_;
  SourceOrder order_;
  // Of indexed rows. If they are fixed, each also counts `target_count_` for each step of delay past the
  // shortest.
  std::vector<std::uint32_t> targets_;
  std::vector<int> weights_;  // if fixed: one for each synapse, or one for all
  std::vector<std::uint32_t> column_starts_;
  std::vector<std::pair<std::uint32_t, std::uint32_t>> columns_;  // sources and synapses
  std::array<std::vector<std::uint32_t>, 4>
      listed_;  // the sources, targets, synapses and ordinals of a block
  int listed_count_ = 0;
};

}  // namespace ranvier::kernels
