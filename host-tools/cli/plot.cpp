#include "cli/commands.hpp"
#include "plot/figures.hpp"
#include "support/files.hpp"
#include "support/text.hpp"

namespace ranvier::cli {

int plot_run(const Options& options) {
  // No file changes until every picture is drawn.
  std::map<std::string, std::string> pictures;
  for (const plot::Recorded& probe : plot::read_index(options.folder, options.names)) {
    pictures[probe.name] = plot::draw(probe).png();
  }
  const std::filesystem::path folder = options.out.empty() ? options.folder : options.out;
  make_folder(folder);
  for (const auto& [name, bytes] : pictures) {
    const std::filesystem::path path = folder / (name + ".png");
    PendingFile file(path);
    file.append(std::as_bytes(std::span(bytes)));
    file.commit();
    fmt::print("{}\n", path.string());
  }
  return 0;
}

}  // namespace ranvier::cli
