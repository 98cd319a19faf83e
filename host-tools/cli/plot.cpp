#include <algorithm>

#include "cli/commands.hpp"
#include "cli/probe_files.hpp"
#include "plot/figures.hpp"
#include "support/text.hpp"

namespace ranvier::cli {

int plot_run(const Options& options) {
  std::vector<plot::Recorded> probes = plot::read_index(options.folder / probe_index_name);
  std::vector<std::string> known(probes.size());
  std::ranges::transform(probes, known.begin(), &plot::Recorded::name);
  for (const std::string& name : options.names) {
    if (std::ranges::count(known, name) == 0)
      refuse("{}: the run has no probe {}{}", options.folder.string(), quote(name), suggestion(name, known));
  }
  if (probes.empty()) refuse("{}: the run had no probes", options.folder.string());

  // No file changes until every picture is drawn.
  std::map<std::string, std::string> pictures;
  for (const plot::Recorded& probe : probes) {
    if (options.names.empty() || std::ranges::count(options.names, probe.name) != 0)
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
