// What the formats have in common that keep a plane for each field, and run microcode on their synapses.
#pragma once

#include "targets/interpreter/vector/formats/formats.hpp"

namespace ranvier::kernels {

class PlaneSynapses : public Synapses {
 public:
  using Synapses::Synapses;

  void deliver(const Flagged& spikes, const Sums& to) override;
  void visit(LaneProgram& program, const Flagged& sources, const Flagged& targets) override;
  [[nodiscard]] const Plane* planes() const override { return planes_.data(); }
  void pack(const RowPart& part) override;
  void unpack(const RowPart& part) override;

 protected:
  // The numbers of a part's synapses are those of the axis, from a lane on.
  [[nodiscard]] virtual std::pair<LaneAxis, std::uint32_t> locate(const RowPart& part) const = 0;
  // These two give synapses to `run` and its kin. The second leaves out those of flagged sources.
  virtual void visit_rows(const Flagged& sources) = 0;
  virtual void visit_columns(const Flagged& sources, const Flagged& targets) = 0;
  virtual void visit_all();

  void make_planes(std::size_t synapses);
  // A long block runs as it is. Short ones are listed together.
  void run(const LaneBlock& block);
  // The same, without the lanes of flagged sources.
  void run_unflagged(LaneBlock block, const Flagged& sources);
  void run_listed();

  // Calls use(part) for each part of a block, once that has emitted its weights.
  template <class Use>
  void weigh(LaneBlock block, Use use) {
    while (block.count != 0) {
      LaneBlock part = block;
      part.count = std::min(block.count, most_buffered_lanes);
      part.emitted = context_.emitted.data();
      weight_.run(part);
      use(part);
      block.skip(part.count);
    }
  }

  [[nodiscard]] std::uint32_t first_target_of(const RowPart& part) const {
    return image_.cores[image_.segments[connection_.segments.first + part.segment].core].neurons.first +
           part.first;
  }
  [[nodiscard]] bool has_pass(bool (*is_wanted)(const core::Pass&, Code)) const;
  [[nodiscard]] bool visits_columns() const;
  // How many weights times payloads surely have a total within 32 bits, if the sums count carries.
  [[nodiscard]] std::uint32_t exact_terms(const Flagged& spikes, const Plane& weights, const Sums& to) const;
  // Adds rows whose totals may not fit 32 bits. Column i goes to the target `targets[i]`.
  static void add_each(const RowList& list, int columns, LaneAxis targets, const Sums& to);

  std::span<const core::Field> fields_ = core::slice(image_.fields, connection_.fields);
  std::vector<Plane> planes_{fields_.size()};
  LaneProgram weight_{context_,
                      core::slice(image_.code, connection_.weight),
                      {RANVIER_WEIGHT, connection_.target, connection_.stream, 0, fields_, planes_.data()}};
  LaneProgram* pass_ = nullptr;  // the one that is running; during a delivery, null
  int listed_count_ = 0;         // of the lanes in the context's lists

 private:
  template <class Visit>
  void for_each_field(const RowPart& part, Visit visit);
  void execute(const LaneBlock& block);
  std::uint32_t* list(const LaneBlock& block);
  void add_weights(const LaneBlock& block);

  std::vector<OwnedPlane> owned_;
  const Flagged* spikes_ = nullptr;
  const Sums* to_ = nullptr;
  std::vector<std::uint32_t> all_sources_;
};

}  // namespace ranvier::kernels
