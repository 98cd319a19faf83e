// Writes the image of one population and its recurrent connections from microcode, without the compiler.
#pragma once

#include <ranvier/image.hpp>

#include "core/image_view.hpp"

namespace ranvier::conformance {

struct WiredSynapse {
  std::uint32_t source = 0;
  std::uint32_t target = 0;
  std::int32_t weight = 0;  // as it is stored, in 13 bits
  std::uint32_t delay = 0;  // less than the width of the DA, and at most 3
  std::int32_t slot_source = -1;
};

struct Wiring {
  std::uint32_t addressing = RANVIER_NO_SYNAPSES;
  // By source and then by target, and every pair unless the rows are indexed. Among slots `source` is the
  // slot's number, and in a kernel the two are its row and column.
  std::vector<WiredSynapse> synapses;
  std::uint32_t weight_shift = 0;
  std::uint32_t spare_fields = 0;  // of 32 bits each, which come last and start at 0
  bool learns_delays = false;
  core::Kernel kernel = {};
};

// Variables and passes belong to the latest connection. Before the first, variables are the population's.
class ImageWriter {
 public:
  using Value = std::uint16_t;

  // Variable 0 holds the payloads. The population is graded, and has at most 256 neurons.
  ImageWriter(std::string_view name, std::uint32_t size);

  // `initial` is empty for zeros, and is otherwise repeated to fill the variable.
  std::int32_t add_variable(std::string_view name, std::span<const std::int32_t> initial = {},
                            core::Variable shape = {.side = RANVIER_TARGETS});
  std::int32_t add_da(std::uint32_t width, bool has_carries);

  // Appends an instruction to the open program.
  Value put(int op, std::array<Value, 3> operands = {}, std::int32_t imm = 0);
  Value constant(std::int32_t value) { return put(RANVIER_OP_CONST, {}, value); }
  Value load(std::int32_t variable) { return put(RANVIER_OP_LOAD, {}, variable); }
  void store(std::int32_t variable, Value value) { put(RANVIER_OP_STORE, {value}, variable); }
  void emit(Value value) { put(RANVIER_OP_EMIT, {value}); }

  // Each of these ends the open program.
  core::Range end_program();
  void end_phase(std::span<const core::Collective> collectives = {});
  void end_pass(core::Pass pass);

  // Adds a graded connection whose weight code emits its first field, or among slots its second. No program
  // may be open.
  void connect(std::string_view name, std::int32_t da, Wiring wiring);

  core::Group& population() { return tables_.groups.front(); }
  core::Connection& connection() { return tables_.connections.back(); }

  // Takes the largest cores that the board allows. Throws InputError if the image does not fit.
  [[nodiscard]] Image image(const BoardProfile& board) const;

 private:
  template <class Record>
  using Table = std::vector<Record>;
  using Tables = core::Sections<Table>;

  static void add_segment(Tables& tables, core::Connection& connection, const Wiring& wiring,
                          std::uint32_t core_index);
  [[nodiscard]] Image placed_image(const BoardProfile& board, std::uint32_t core_size) const;

  Tables tables_;  // without the profile, the cores and the synapses, which depend on the board
  std::vector<Wiring> wirings_;
  std::uint32_t state_words_ = 0;
  std::uint32_t program_start_ = 0;
};

}  // namespace ranvier::conformance
