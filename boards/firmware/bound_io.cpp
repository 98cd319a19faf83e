#include "firmware/bound_io.hpp"

#include <utility>

namespace ranvier::board {

using core::Binding;

Result BoundIo::check(const core::ImageView& image) const {
  const Peripherals::Offer offer = peripherals_ != nullptr ? peripherals_->offer() : Peripherals::Offer{};
  const core::Bindings bindings(image);
  for (uint32_t i = 0; i < bindings.size(); ++i) {
    const Binding binding = bindings[i];
    const bool is_analog = binding.kind == Binding::Kind::adc_input;
    if (binding.is_stream()) {
      if (!offer.has_stream) return Result(Status::bad_request, "this board has no serial stream");
    } else if (!core::lists_pin(is_analog ? offer.adc_pins : offer.pins, binding.pin_name())) {
      return Result(Status::bad_request, "this board has no ", is_analog ? "ADC on a " : "", "pin '",
                    binding.pin_name(), "'");
    }
  }
  return {};
}

void BoundIo::open(const core::ImageView& image) {
  const core::Bindings bindings(image);
  for (uint32_t i = 0; i < bindings.size(); ++i) {
    if (bindings[i].is_stream()) {
      rows_.open(*peripherals_->open_stream());
    } else {
      pins_[i] = {peripherals_->open_pin(bindings[i])};
    }
  }
}

void BoundIo::sense(const core::ImageView& image, Engine& engine, uint64_t step) {
  const core::Bindings bindings(image);
  for (uint32_t i = 0; i < bindings.size(); ++i) {
    const Binding binding = bindings[i];
    if (!binding.is_input()) continue;
    const core::Group& input = image.groups[binding.object];
    if ((step - 1) % input.every != 0) continue;
    const std::span<int32_t> row = core::slice(engine.input_row(input), binding.lanes);
    if (!binding.is_stream()) {
      row[0] = peripherals_->read_pin(pins_[i].handle) - binding.zero;
    } else if (input.graded == 0) {
      rows_.read(row, 0, 1);
    } else if (const core::Variable& limits = image.variables[input.spikes()]; limits.max != 0) {
      rows_.read(row, limits.min, limits.max);
    } else {
      rows_.read(row, INT32_MIN, INT32_MAX);
    }
  }
}

void BoundIo::act(const core::ImageView& image, Engine& engine, uint64_t step) {
  const core::Bindings bindings(image);
  for (uint32_t i = 0; i < bindings.size(); ++i) {
    const Binding binding = bindings[i];
    if (binding.is_input()) continue;
    const std::span<const int32_t> values = core::slice(engine.values(binding.object), binding.lanes);
    const bool is_active = std::ranges::any_of(values, [](int32_t value) { return value != 0; });
    if (binding.is_stream()) {
      if (is_active && step % binding.steps == 0) send_row(*peripherals_, step, values);
      continue;
    }
    Pin& pin = pins_[i];
    pin.steps_left = is_active ? binding.steps : std::max(pin.steps_left - 1, 0);
    peripherals_->write_pin(pin.handle, pin.steps_left != 0);
  }
}

void BoundIo::close() {
  for (Pin& pin : pins_) {
    if (std::exchange(pin.steps_left, 0) != 0) peripherals_->write_pin(pin.handle, false);
  }
}

}  // namespace ranvier::board
