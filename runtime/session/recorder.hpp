// One attached probe, which gathers its records over a slice of steps.
#pragma once

#include <ranvier/abi/driver.h>

#include <ranvier/session.hpp>

#include "image/symbols.hpp"

namespace ranvier {

class Recorder {
 public:
  Recorder(const core::ImageView& image, const Probe& probe)
      : probe_(probe), symbol_(resolve_probe(image, probe)) {}

  [[nodiscard]] const Probe& probe() const { return probe_; }
  // A device records what lies in the lanes of a core. For anything else the session stops and reads.
  [[nodiscard]] bool is_tapped() const {
    return symbol_.variable != nullptr && symbol_.variable->side != RANVIER_UNIFORM;
  }
  // The host memory that recording takes.
  [[nodiscard]] double bytes_per_step() const;

  // Makes room for the records of steps done+1..done+steps.
  void begin(std::uint64_t done, std::uint64_t steps);
  [[nodiscard]] bool is_due() const { return recording_.records != 0; }
  ranvier_tap tap();
  // `read` is the value at the end of the slice, for a probe that is due and not tapped.
  Recording end(std::vector<std::int32_t> read);

 private:
  [[nodiscard]] std::uint64_t row_words() const;
  void list_events();

  Probe probe_;
  Symbol symbol_;
  Recording recording_;
  std::vector<std::int32_t> buffer_;
  std::vector<std::int32_t> events_;  // kept between slices, so that a list is allocated once
};

// Devices hold each record as [width][lanes], and users see [lanes][width].
std::vector<std::int32_t> transposed(std::vector<std::int32_t> records, std::uint64_t rows,
                                     std::uint64_t columns);

}  // namespace ranvier
