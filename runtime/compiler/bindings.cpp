#include "compiler/bindings.hpp"

#include <boost/algorithm/string/replace.hpp>

#include "compiler/keys.hpp"
#include "core/bindings.hpp"

namespace ranvier::compiler {
namespace {

using core::Binding;
using std::uint32_t;

class Binder {
 public:
  Binder(const Network& network, const BoardProfile& board, const core::ImageView& image)
      : network_(network), board_(board), image_(image) {}

  std::vector<Binding> run() {
    for (uint32_t i = 0; i < image_.groups.size(); ++i) {
      const auto input = network_.inputs.find(std::string(image_.name(image_.groups[i].name)));
      if (input != network_.inputs.end()) bind_input({network_, "inputs", input->first, input->second}, i);
    }
    const core::Probe* probe = image_.probes.data();
    for (const auto& [name, declaration] : network_.probes)
      bind_output({network_, "probes", name, declaration}, *probe++);
    return std::move(bindings_);
  }

 private:
  // Other profiles accept any pins, so that one file also runs on an emulator.
  [[nodiscard]] bool knows_board() const { return !board_.pins.empty(); }

  static void require_with(const Keys& keys, const char* key, const char* needed) {
    if (keys.has(key) && !keys.has(needed)) keys.fail(key, "it needs '{}'", needed);
  }

  void bind_input(const Keys& keys, uint32_t group) {
    require_with(keys, "active_low", "pins");
    require_with(keys, "adc_zero", "adc");
    const core::Group& input = image_.groups[group];
    const bool is_serial = keys.flag("serial");
    if (int{keys.has("pins")} + int{keys.has("adc")} + int{is_serial} > 1)
      keys.fail("", "an input takes only one of 'pins', 'adc' and 'serial'");
    Binding binding{.object = group, .lanes = {0, input.size}, .is_active_low = keys.flag("active_low")};
    if (keys.has("pins")) add_pins(keys, "pins", binding, board_.pins);
    if (keys.has("adc")) {
      if (input.graded == 0) keys.fail("adc", "it needs graded = true");
      binding.kind = Binding::Kind::adc_input;
      binding.zero = keys.integer("adc_zero", 0, core::max_adc_code, 0);
      const int reach = std::max(binding.zero, core::max_adc_code - binding.zero);
      if (const int limit = image_.variables[input.spikes()].max; limit != 0 && limit < reach)
        keys.fail("limit", "it is {}, and the ADC gives payloads as large as {}", limit, reach);
      add_pins(keys, "adc", binding, board_.adc_pins);
    }
    if (!is_serial) return;
    if (input.size > core::stream_line_bytes / 2)
      keys.fail("serial", "a line holds at most {} numbers, and the input has {}",
                core::stream_line_bytes / 2, input.size);
    binding.kind = Binding::Kind::stream_input;
    add_stream(keys, binding);
  }

  void bind_output(const Keys& keys, const core::Probe& probe) {
    require_with(keys, "active_low", "pins");
    require_with(keys, "hold", "pins");
    const bool is_serial = keys.flag("serial");
    if (!keys.has("pins") && !is_serial) return;
    Binding binding = lanes_of(keys, probe);
    if (keys.has("pins")) {
      binding.kind = Binding::Kind::pin_output;
      binding.steps = keys.integer("hold", 1, core::max_hold, 1);
      binding.is_active_low = keys.flag("active_low");
      add_pins(keys, "pins", binding, board_.pins);
    }
    if (!is_serial) return;
    add_stream(keys, {binding.object, binding.lanes, static_cast<uint32_t>(probe.every), 0,
                      Binding::Kind::stream_output});
  }

  [[nodiscard]] Binding lanes_of(const Keys& keys, const core::Probe& probe) const {
    const std::string_view target(image_.probe_text.data() + probe.target.first, probe.target.count);
    const std::size_t dot = target.find('.');
    for (const core::Group& group : image_.groups) {
      if (image_.name(group.name) != target.substr(0, dot) ||
          network_.operators.contains(std::string(target.substr(0, dot))))
        continue;
      for (uint32_t i = group.variables.first; i < group.variables.end(); ++i) {
        const core::Variable& variable = image_.variables[i];
        if (image_.name(variable.name) != target.substr(dot + 1) || variable.side != RANVIER_TARGETS ||
            variable.width != 1 || variable.is_real())
          continue;
        const uint32_t row = group.size / group.shape[0];
        const bool has_all = probe.rows.count == core::none;
        return {i, has_all ? core::Range{0, group.size}
                           : core::Range{probe.rows.first * row, probe.rows.count * row}};
      }
    }
    keys.fail("target", "a board puts out only spikes, or a variable with one integer for each neuron");
  }

  void add_pins(const Keys& keys, const char* key, const Binding& all, const std::string& present) {
    const Names pins = keys.names(key);
    if (pins.size() != all.lanes.count)
      keys.fail(key, "it needs a pin for each neuron, which makes {}, and it names {}", all.lanes.count,
                pins.size());
    for (uint32_t lane = all.lanes.first; const std::string& pin : pins) {
      Binding binding = all;
      at_place(keys.place(key), [&] { check_name(pin, ",", binding.pin.size()); });
      if (knows_board() && !core::lists_pin(present, pin)) {
        keys.fail(key, "the board {} has no {} {} that a network may bind; it has {}", quote(board_.name),
                  all.kind == Binding::Kind::adc_input ? "analog pin" : "pin", quote(pin),
                  present.empty() ? "none" : boost::replace_all_copy(present, ",", ", "));
      }
      if (pin.starts_with(all.is_input() ? "led" : "button"))
        keys.fail(key, "{} can only be {}", quote(pin), all.is_input() ? "an output" : "an input");
      claim(keys, key, "the pin " + quote(pin));
      binding.lanes = {lane++, 1};
      pin.copy(binding.pin.data(), binding.pin.size());
      bindings_.push_back(binding);
    }
  }

  void add_stream(const Keys& keys, const Binding& binding) {
    if (knows_board() && !board_.has_stream)
      keys.fail("serial", "the board {} has no serial stream", quote(board_.name));
    claim(keys, "serial", binding.is_input() ? "the stream's input" : "the stream's output");
    bindings_.push_back(binding);
  }

  void claim(const Keys& keys, const char* key, const std::string& what) {
    if (const auto [owner, is_new] = owners_.emplace(what, keys.name()); !is_new)
      keys.fail(key, "{} is already bound to {}", what, quote(owner->second));
    if (bindings_.size() == core::max_bindings)
      keys.fail(key, "a network binds at most {} pins", core::max_bindings);
  }

  const Network& network_;
  const BoardProfile& board_;
  const core::ImageView& image_;
  std::vector<Binding> bindings_;
  std::map<std::string, std::string> owners_;
};

void check_keeping(uint32_t every_s, const BoardProfile& board, const core::ImageView& image) {
  const std::uint64_t bytes = core::journal_record_bytes(image);
  if (every_s == 0) refuse("it must be at least 1 second");
  if (bytes == core::journal_header_bytes) refuse("nothing in the network learns");
  if (board.slot_bytes == 0 && board.journal_bytes == 0) return;
  if (board.journal_bytes == 0)
    refuse("the board {} has no journal in which to keep what it learns", quote(board.name));
  if (bytes > board.journal_bytes) {
    refuse("what the network learns takes {} bytes, and the board {} keeps {}", bytes, quote(board.name),
           board.journal_bytes);
  }
  if (const std::uint64_t least = core::least_keep_every_s(bytes, board.journal_bytes); every_s < least) {
    refuse("{} bytes every {} s could wear out the flash of the board {} within a year; make it at least {}",
           bytes, every_s, quote(board.name), least);
  }
}

}  // namespace

void add_bindings(const Network& network, const BoardProfile& board, Draft& draft) {
  const core::ImageView image = draft.view();
  const std::vector<Binding> bindings = Binder(network, board, image).run();
  if (network.keep_every) {
    at_place(network.file.empty() ? "keep_every" : network.file.string() + ": keep_every",
             [&] { check_keeping(*network.keep_every, board, image); });
  } else if (bindings.empty()) {
    return;
  }
  const auto put = [&](const auto& record) {
    append(draft.probe_text, std::span(reinterpret_cast<const char*>(&record), sizeof record));
  };
  for (const Binding& binding : bindings) put(binding);
  put(core::BindingsTrailer{next_index(bindings), network.keep_every.value_or(0)});
}

}  // namespace ranvier::compiler
