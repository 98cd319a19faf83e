#include "conformance/subject.hpp"

#include <utility>

#include "devices/capabilities.hpp"

namespace ranvier::conformance {

Subject::Subject(std::string device_name, const DeviceOptions& device_options)
    : device(std::move(device_name)), options(device_options), plugins(options.plugin_paths, options.home) {
  {
    const Device opened(device, options);
    opened.require_stopped();
    info = opened.info();
    profile = opened.profile();
    is_board = opened.is_board();
  }
  if (device == "auto") device = info.name;
  capabilities = Driver({device}, options).capabilities();
}

Image Subject::compile(const Network& network, const BoardProfile& board) const {
  return fit([&](const BoardProfile& each) { return ranvier::compile(network, plugins, each); }, board);
}

Image Subject::fit(const std::function<Image(const BoardProfile&)>& make, const BoardProfile& board) const {
  std::optional<Image> image;
  try {
    image = make(board);
  } catch (const InputError& error) {
    // This throws too if the network itself is wrong, and not merely too large for the board.
    (void)make(BoardProfile::load("emulator"));
    throw Skipped(error.what());
  }
  require_support(*image);
  return *image;
}

void Subject::require_support(const Image& image) const {
  if (const std::optional<Shortfall> lack = find_shortfall(image.bytes(), assumed_capabilities(capabilities)))
    throw Skipped("the device lacks " + lack->need);
}

void Subject::load(const Image& image, const std::function<void()>& load) const {
  try {
    load();
  } catch (const InputError&) {
    if (capabilities.image_version != 0 || !find_shortfall(image.bytes(), version_1_capabilities())) throw;
    throw Skipped("the device runs only version 1 of the image format");
  }
}

}  // namespace ranvier::conformance
