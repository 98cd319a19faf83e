// What a board does when it runs on its own: the pins and the serial stream that the network is bound to, and
// how often the board keeps what it has learnt. These end the section `probe_text`, so that they change
// neither the map nor any result.
#pragma once

#include <algorithm>
#include <cstring>

#include "core/requests.hpp"

namespace ranvier::core {

constexpr uint32_t max_bindings = 48;
constexpr uint32_t max_hold = 65535;
constexpr int32_t max_adc_code = 4095;
constexpr uint32_t stream_line_bytes = 1024;  // at most, with the line's end

// A pin and one lane, or the stream and a run of lanes.
struct Binding {
  enum class Kind : std::uint8_t { pin_input, adc_input, stream_input, pin_output, stream_output };

  [[nodiscard]] bool is_input() const { return kind <= Kind::stream_input; }
  [[nodiscard]] bool is_stream() const { return kind == Kind::stream_input || kind == Kind::stream_output; }
  [[nodiscard]] std::string_view pin_name() const { return {pin.begin(), std::ranges::find(pin, '\0')}; }

  uint32_t object = 0;  // an input's group, or an output's variable
  Range lanes;
  uint32_t steps = 1;  // for which an output pin stays on, or between two lines of the stream
  int32_t zero = 0;    // the ADC's code that is a payload of 0
  Kind kind = Kind::pin_input;
  std::uint8_t is_active_low = 0;
  std::array<char, 10> pin{};
};

// Follows the bindings. No probe's text can end so, since none has a control character.
struct BindingsTrailer {
  uint32_t count = 0;
  uint32_t keep_every_s = 0;  // 0 if the board keeps nothing
  std::array<char, 8> mark{'\n', 'b', 'i', 'n', 'd', 's', '.', '1'};
};

static_assert(sizeof(Binding) == 32 && sizeof(BindingsTrailer) == 16);

// The records are not aligned, so they are read by value.
class Bindings {
 public:
  explicit Bindings(const ImageView& image) : text_(image.probe_text) {
    if (text_.size() < sizeof trailer_) return;
    BindingsTrailer found;
    std::memcpy(&found, text_.last(sizeof found).data(), sizeof found);
    if (found.mark == trailer_.mark) trailer_ = found;
  }

  [[nodiscard]] bool is_empty() const { return size() == 0 && keep_every_s() == 0; }
  [[nodiscard]] uint32_t size() const { return trailer_.count; }
  [[nodiscard]] uint32_t keep_every_s() const { return trailer_.keep_every_s; }
  // For an image that has passed `check_bindings`.
  [[nodiscard]] Binding operator[](uint32_t index) const {
    Binding binding;
    std::memcpy(&binding, text_.last(sizeof trailer_ + (size() - index) * sizeof binding).data(),
                sizeof binding);
    return binding;
  }

 private:
  std::span<const char> text_;
  BindingsTrailer trailer_;
};

// For an image whose groups and variables are verified.
Fault check_bindings(const ImageView& image);

// Whether a list of names, separated by commas, has this one.
bool lists_pin(std::string_view pins, std::string_view name);

// Calls visit(region) for what a board keeps: its learnt variables, its counters and the SynMem that learns.
template <class Visit>
void for_each_kept(const ImageView& image, Visit visit) {
  for (uint32_t i = 0; i < image.variables.size(); ++i) {
    if (image.variables[i].role == RANVIER_LEARNT || image.variables[i].role == RANVIER_COUNTER)
      visit(variable_region(image, i));
  }
  for (const Connection& connection : image.connections) {
    if (image.learns(connection)) visit(connection_region(image, connection));
  }
}

// The journal of a board has two areas of flash, to which it appends records of what it keeps.
constexpr uint64_t journal_header_bytes = 32;
uint64_t journal_record_bytes(const ImageView& image);
// The fewest seconds between two records with which the flash lasts a year. The record must fit an area.
uint64_t least_keep_every_s(uint64_t record_bytes, uint64_t area_bytes);

}  // namespace ranvier::core
