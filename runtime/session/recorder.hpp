// One attached probe, which gathers its records over a slice of steps.
#pragma once

#include <ranvier/abi/driver.h>

#include <ranvier/session.hpp>

#include "image/symbols.hpp"

namespace ranvier {

// The words of a variable or a matrix, as its integers or its floats.
Tensor tensor_of(const Symbol& symbol, Extents shape, std::vector<std::int32_t> words);

class Recorder {
 public:
  Recorder(const Image& image, const Probe& probe)
      : image_(&image),
        probe_(probe),
        symbol_(image.symbols().resolve_probe(probe)),
        rows_(checked_rows(symbol_, probe.rows)) {}

  [[nodiscard]] const Probe& probe() const { return probe_; }
  // A device records what lies in the lanes of a core. For anything else the session stops and reads.
  [[nodiscard]] bool is_tapped() const {
    return symbol_.variable != nullptr && symbol_.variable->side != RANVIER_UNIFORM &&
           symbol_.variable->side != RANVIER_TAPS;
  }
  // A probe of an operator's field gives its tap to the operators, and not to the device.
  [[nodiscard]] bool is_operators() const { return symbol_.operator_field != nullptr; }
  // The most steps that the slice after step `done` may have.
  [[nodiscard]] std::uint64_t longest_slice(std::uint64_t done) const;
  // The host memory that recording takes for each step of the slice after step `done`.
  [[nodiscard]] double bytes_per_step(std::uint64_t done) const;

  // Makes room for the records of steps done+1..done+steps.
  void begin(std::uint64_t done, std::uint64_t steps);
  [[nodiscard]] bool is_due() const { return recording_.records != 0; }
  [[nodiscard]] bool needs_read() const { return is_due() && !is_tapped(); }
  ranvier_tap tap();
  // Keeps only the records of the first steps of the slice that `begin` began.
  void shorten(std::uint64_t done, std::uint64_t steps);
  [[nodiscard]] Request request() const;
  // `read` answers the request at the end of the slice, for a probe that is due and not tapped.
  Recording end(Tensor read);

 private:
  [[nodiscard]] bool is_active(std::uint64_t done) const {
    return done + 1 >= probe_.start && done < probe_.stop;
  }
  [[nodiscard]] std::uint64_t row_words() const;
  std::vector<std::int32_t> tapped_values();
  void list_events();
  void list_changed_elements(std::span<const std::int32_t> records);
  void list_synapses(std::span<const std::int32_t> synapses);
  void list_changed_pairs(std::span<const std::int32_t> synapses);
  void add(std::initializer_list<std::int64_t> entry);

  const Image* image_;
  Probe probe_;
  Symbol symbol_;
  core::Range rows_;
  bool is_checked_ = false;  // that a matrix can hold the field
  Recording recording_;
  std::vector<std::int32_t> buffer_;
  std::vector<std::int32_t> entries_;  // kept between slices, so that a list is allocated once
  std::vector<std::int32_t> last_;     // the last record's words, or its list of pairs, to find changes
};

// Devices hold a variable as [width][lanes], and users see [lanes][width].
constexpr std::uint64_t held_at(const core::Variable& variable, std::uint64_t element) {
  return element % variable.width * variable.lanes + element / variable.width;
}
std::vector<std::int32_t> elements(const core::Variable& variable, const std::int32_t* held,
                                   core::Range part);

}  // namespace ranvier
