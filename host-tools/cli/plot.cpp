// `ranvier plot`: draws each probe of a run as a PNG file.
#include "cli/commands.hpp"
#include "plot/figures.hpp"
#include "support/files.hpp"
#include "support/text.hpp"

namespace ranvier::cli {

int plot_run(const Options& options) {
  // No file changes until every picture is drawn and written.
  std::map<std::string, std::string> pictures;
  for (const plot::Recorded& probe : plot::read_index(options.folder, options.names)) {
    pictures[probe.name] = plot::draw(probe).png();
  }
  const std::filesystem::path folder = options.out.empty() ? options.folder : options.out;
  make_folder(folder);
  std::vector<PendingFile> files;
  for (const auto& [name, bytes] : pictures) {
    files.emplace_back(folder / (name + ".png")).append(bytes);
    files.back().close();
  }
  for (PendingFile& file : files) file.commit();
  for (const auto& [name, bytes] : pictures) fmt::print("{}\n", (folder / (name + ".png")).string());
  return 0;
}

}  // namespace ranvier::cli
