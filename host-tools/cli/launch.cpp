// Opens a run's device, image, inputs and output files, and checks them all before the image is loaded.
#include "cli/launch.hpp"

#include <spdlog/spdlog.h>

#include "support/text.hpp"

namespace ranvier::cli {
namespace {

void require_held_image(const Options& options, const Device& device) {
  const std::string& name = device.info().name;
  if (!device.is_board()) {
    refuse("the device {} keeps nothing between runs, so name a network or an image", quote(name));
  }
  if (!options.board.empty() && BoardProfile::load(options.board) != device.profile()) {
    refuse("{}: the board has the profile {}, and --board is {}", name, quote(device.info().profile),
           quote(options.board));
  }
}

std::unique_ptr<plot::ProbeFiles> open_records(const Options& options, const std::string& origin,
                                               const Image& image, std::uint64_t steps_done,
                                               const std::optional<Checkpoint>& resumed) {
  const std::vector<Probe> probes = image.probes();
  at_place(origin, [&] { plot::check_room(options.out, image, probes, steps_done, options.steps); });
  const bool may_extend = resumed && !options.overwrite;
  auto files =
      std::make_unique<plot::ProbeFiles>(options.out, image, probes, steps_done,
                                         may_extend ? std::optional(checkpoint_id(*resumed)) : std::nullopt);
  if (!options.save.empty() && files->writes(options.save))
    refuse("{}: the checkpoint would overwrite a file of the run's records", options.save.string());
  if (files->is_extending()) {
    const std::uint64_t last = files->last_earlier_step();
    spdlog::info("{}: its records go on after step {}{}", options.out.string(), steps_done,
                 last > steps_done ? fmt::format(", in place of those that reached step {}", last) : "");
  } else if (resumed && files->would_replace_results()) {
    spdlog::info("{}: its records do not lead to this checkpoint, so they are replaced",
                 options.out.string());
  }
  return files;
}

}  // namespace

Launched launch(const Options& options, Progress& progress) {
  require_savable(options);
  const std::optional<Checkpoint> checkpoint =
      options.resume.empty() ? std::nullopt : std::optional(Checkpoint::load(options.resume));
  Device device = open_device(options, progress);
  device.require_stopped();
  const std::string origin = options.network.empty() ? device.info().name : options.network;
  InputPlan inputs;
  std::unique_ptr<plot::ProbeFiles> files;
  std::unique_ptr<RunSaver> saver;
  const auto check = [&](const Image& image, std::uint64_t steps_done) {
    if (checkpoint) checkpoint->check(image);
    if (checkpoint) steps_done = checkpoint->steps_done();
    inputs =
        InputPlan(options, origin, image, steps_done, checkpoint ? position_of(*checkpoint) : RunPosition{});
    // Reads the first window of events now, so that bad counts in it are refused before any file changes.
    if (!options.out.empty()) inputs.rows(steps_done, inputs.window(options.steps));
    if (!options.out.empty()) files = open_records(options, origin, image, steps_done, checkpoint);
    if (!options.save.empty()) saver = std::make_unique<RunSaver>(options, image, steps_done + options.steps);
  };
  Session session = [&] {
    if (options.network.empty()) {
      require_held_image(options, device);
      Session held(std::move(device));
      check(held.image(), held.steps_done());
      return held;
    }
    const Image image = obtain_image(options, device);
    device.check_profile(image);
    check(image, image.steps_done());
    return Session(std::move(device), image);
  }();
  if (checkpoint) session.restore(*checkpoint);
  if (options.reset) session.reset();
  inputs.schedule(session);
  if (files) files->start();
  return {std::move(session), std::move(inputs), origin, std::move(files), std::move(saver)};
}

}  // namespace ranvier::cli
