// `ranvier compile`, and how every command gets an image from its arguments.
#include "cli/commands.hpp"
#include "support/text.hpp"
#include "terminal/terminal.hpp"

namespace ranvier::cli {

Image compile_with_progress(const Network& network, const Options& options, const BoardProfile& usual_board) {
  const BoardProfile board = options.board.empty() ? usual_board : BoardProfile::load(options.board);
  const Plugins plugins(options.plugin_paths);
  Progress progress;
  return ranvier::compile(network, plugins, board, {0, [&](std::string_view activity, double fraction) {
                                                      progress.show(activity, fraction);
                                                    }});
}

Image obtain_image(const Options& options, const BoardProfile& usual_board) {
  if (Checkpoint::is_checkpoint(options.network)) {
    refuse("{}: it is a checkpoint; name its network or image, and give it with --resume", options.network);
  }
  if (!Image::is_image(options.network)) {
    return compile_with_progress(Network::load(options.network), options, usual_board);
  }
  Image image = Image::load(options.network);
  if (!options.board.empty() && BoardProfile::load(options.board) != image.board()) {
    refuse("{}: the image was compiled for the board {}, and --board is {}; compile its network again",
           options.network, quote(image.board().name), quote(options.board));
  }
  return image;
}

Image obtain_image(const Options& options, Device& device) {
  const bool is_network = !Checkpoint::is_checkpoint(options.network) && !Image::is_image(options.network);
  if (is_network && options.board.empty()) return device.compile(Network::load(options.network));
  return obtain_image(options, device.profile());
}

Image with_checkpoint(const Image& image, const Options& options) {
  return options.resume.empty() ? image : Checkpoint::load(options.resume).stored_in(image);
}

std::string start_text(const Image& image) {
  return image.steps_done() == 0 ? "" : fmt::format(", with its state after step {}", image.steps_done());
}

int compile(const Options& options) {
  HeldLog log;
  std::error_code absent;
  if (std::filesystem::equivalent(options.network, options.out, absent)) {
    refuse("{}: the image would overwrite its own network", options.out.string());
  }
  if (std::filesystem::equivalent(options.resume, options.out, absent)) {
    refuse("{}: the image would overwrite its checkpoint", options.out.string());
  }
  const Image image = with_checkpoint(obtain_image(options), options);
  image.save(options.out);
  log.release();
  const CoreMap core_map = image.map();
  fmt::print("{}: {} bytes, {} cores of the board {}, map {:016x}{}\n", options.out.string(),
             image.bytes().size(), core_map.cores.size(), core_map.board.name, core_map.hash,
             start_text(image));
  return 0;
}

}  // namespace ranvier::cli
