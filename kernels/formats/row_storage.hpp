// A base for the formats that deliver by visiting each spike's row. Their device code is a type with the
// members below. A body takes (source, target, its lane in the tile, the synapse's index in the planes).
//
//   for_row(team, tile, source, body)     visits one source's synapses into the tile
//   prefetch_rows(tile, list, k, first_id)   is called before row k of a list of spikes
//   for_rows(tile, list, body)            visits the rows of listed sources, and skips a negative one
//   for_columns(w, tile, source_flags, tile_flags, body)
//                                         visits the flagged targets' synapses, but for those of flagged
//                                         sources
//   ordinal(tile, source, index)          counts the earlier synapses of the same pair
//
// Only a format that can hold learning connections needs the last three.
#pragma once

#include "emitter/microcode_printer.hpp"
#include "formats/planes.hpp"

namespace ranvier::kernels {

bool has_column_pass(const core::ImageView& image, const core::Connection& connection);

class RowStorage : public PlaneStorage {
 public:
  std::vector<Stage> expand(const Stage& stage, std::uint32_t entry) override;
  std::string emit(FunctionWriter& out, const Stage& stage) const override;

 protected:
  using PlaneStorage::PlaneStorage;

  // A declaration of the device object `rows`.
  virtual std::string declare_rows(FunctionWriter& out, const Stage& stage) const = 0;
  // About how many synapses one call of for_row visits side by side.
  [[nodiscard]] virtual std::uint64_t row_length() const;
  // The threads of a delivery's teams, and the first of them all.
  [[nodiscard]] std::uint64_t row_team() const;
  [[nodiscard]] std::uint32_t first_row_thread() const;
  // Whether for_columns ends with a barrier among the worker's threads.
  [[nodiscard]] virtual bool columns_end_with_barrier() const { return false; }

  // The parts of a delivery.
  struct Delivery {
    PrintedProgram weight;
    std::string first_id;      // of the source's spikes in the list
    std::string delay;         // of synapse `at`
    std::string sums;          // the tile's, that are due after that delay
    std::string carry_factor;  // see emit_add
    bool is_graded;
  };
  // Statements that deliver the list `spikes`.
  virtual std::string emit_delivery(FunctionWriter& out, const Delivery& delivery) const;

  // Declares a pass's `body`, and the `row_body` that for_rows takes.
  virtual std::string declare_bodies(FunctionWriter& out, const Stage& stage,
                                     const std::string& statements) const;
  // Statements that call those on the synapses that a pass visits.
  virtual std::string emit_visits(FunctionWriter& out, const core::Pass& pass) const;
  // The same for a pass that takes the list `spikes`.
  std::string emit_listed_visits(FunctionWriter& out) const;
  // Statements that add synapse `at`'s term for a spike with `payload`.
  std::string emit_term(FunctionWriter& out, const Delivery& delivery) const;

  [[nodiscard]] bool visits_columns() const { return has_column_pass(image_, connection_); }
  [[nodiscard]] bool has_one_delay() const { return image_.delays(connection_).count() == 1; }
};

// A lambda with the parameters of a body.
std::string synapse_lambda(const std::string& statements);

}  // namespace ranvier::kernels
