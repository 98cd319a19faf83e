// Bins a recording's events into input rows, a window at a time.
#include "cli/recorded_input.hpp"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <cmath>
#include <ranvier/nir.hpp>

#include "image/symbols.hpp"
#include "nir/events.hpp"
#include "support/text.hpp"

namespace ranvier::cli {
namespace {

// The payload of one event. An imported network expects its inputs times a scale, which a file of rows
// includes but a recording cannot.
int integer_of_an_event(const std::filesystem::path& network, const std::string& input) {
  std::error_code absent;
  if (network.filename() != "network.toml" || !exists(network.parent_path() / "report.json", absent))
    return 1;
  const nir::Ports ports = nir::Ports::load(network.parent_path());
  const auto port = std::ranges::find(ports.inputs, input, &nir::Port::name);
  if (port == ports.inputs.end()) return 1;
  if (port->scale != std::round(port->scale) || port->scale > INT32_MAX)
    refuse("the input {} has the scale {:g}, at which an event is no integer", quote(input), port->scale);
  return static_cast<int>(port->scale);
}

}  // namespace

std::unique_ptr<RecordedInput> RecordedInput::open(const Options& options, const Image& image,
                                                   const std::string& input, const std::string& file) {
  const nir::RecordingName name(file);
  std::error_code absent;
  // A pipe can be read only once, so it holds events only if an option says how to count them.
  if (!is_regular_file(name.file, absent) && !options.framing) return nullptr;
  const InputPort port = find_input(image, input);
  const Extents shape = port.group == nullptr ? Extents(port.real_shape.begin(), port.real_shape.end())
                                              : Extents(port.group->shape.begin(),
                                                        port.group->shape.begin() + port.group->rank);
  const nir::Framing framing = options.framing.value_or(nir::Framing{});
  const bool may_be_rows = port.size == 4 || (shape.size() == 2 && shape[1] == 4);
  const nir::EventHints hints{options.framing ? 0 : port.size,
                              !may_be_rows && (options.framing || shape.size() == 3), framing.time_unit};
  std::optional<nir::EventStream> stream = nir::find_events(name, nir::Bytes::of_file(name.file), hints);
  if (!stream) return nullptr;
  Progress progress;
  nir::EventRows events(std::move(*stream), framing, input, shape, file,
                        [&](std::uint64_t count) { progress.show(fmt::format("read {} events", count), 0); });
  return std::make_unique<RecordedInput>(std::move(events), image, input, file,
                                         integer_of_an_event(options.network, input));
}

RecordedInput::RecordedInput(nir::EventRows events, Image image, std::string input, std::string file, int one)
    : events_(std::move(events)),
      image_(std::move(image)),
      input_(std::move(input)),
      file_(std::move(file)),
      one_(one) {}

void RecordedInput::rewind() {
  events_ = *start_;
  is_rewound_ = true;
}

void RecordedInput::fill(std::uint64_t first, std::uint64_t count, Tensor& rows) {
  const int largest = events_.count(first, count, rows);
  const core::Group* group = find_input(image_, input_).group;
  const std::string place =
      fmt::format("{}: in rows {}..{} a cell counts {} events", file_, first, first + count - 1, largest);
  if (group == nullptr) {
    rows.reals.assign(rows.values.begin(), rows.values.end());
    rows.values.clear();
  } else if (group->graded == 0 && largest > 1) {
    refuse("{}, but the input {} takes only 0 and 1; give --binary or a shorter --bin, or graded = true",
           place, quote(input_));
  } else if (std::int64_t{largest} * one_ > INT32_MAX) {
    refuse("{}, which at a scale of {} do not fit 32 bits", place, one_);
  }
  if (one_ != 1) std::ranges::for_each(rows.values, [&](int& value) { value *= one_; });
  at_place(place, [&] { check_input(image_, input_, rows); });
  if (first + count != events_.rows() || is_rewound_) return;
  if (const std::uint64_t early = events_.early_events(); early != 0)
    spdlog::warn("{}: {} events come before the origin, and are left out", file_, early);
  if (const std::uint64_t late = events_.late_events(); late != 0)
    spdlog::warn("{}: {} events come after the {} rows, and are left out", file_, late, events_.rows());
}

}  // namespace ranvier::cli
