// Reads /proc to tell whether an MPI launcher gave every rank the same command line.
#include "cli/copies.hpp"

#include <unistd.h>

#include <algorithm>
#include <fstream>

#include "support/launcher.hpp"
#include "support/text.hpp"

namespace ranvier::cli {
namespace {

// The strings of /proc/PID/cmdline or environ. There are none if the process is another user's, or has ended.
std::vector<std::string> strings_of_process(pid_t process, const char* file) {
  std::ifstream stream(fmt::format("/proc/{}/{}", process, file));
  std::vector<std::string> strings;
  for (std::string text; std::getline(stream, text, '\0');) strings.push_back(text);
  return strings;
}

pid_t parent_of_process(pid_t process) {
  std::ifstream status(fmt::format("/proc/{}/status", process));
  for (std::string line; std::getline(status, line);) {
    if (line.starts_with("PPid:")) return std::stoi(line.substr(line.find(':') + 1));
  }
  return 0;
}

// The launcher's environment variables are not enough: a parameter sweep, in which a script gives each rank
// its own arguments, sets them too and must still run. So this looks for the launcher itself: an ancestor
// process that is not a rank, and whose command line ends with our arguments.
bool every_rank_has(std::span<char*> arguments, const LaunchSize& launch) {
  const std::string setting = fmt::format("{}={}", launch.variable, launch.processes);
  for (pid_t process = getppid(); process > 0; process = parent_of_process(process)) {
    const std::vector<std::string> environment = strings_of_process(process, "environ");
    if (std::ranges::count(environment, setting) != 0) continue;
    const std::vector<std::string> words = strings_of_process(process, "cmdline");
    if (std::ranges::count(words, ":") != 0) return false;  // it starts several different commands
    if (words.size() > arguments.size() && std::equal(arguments.rbegin(), arguments.rend(), words.rbegin()))
      return true;
  }
  return false;
}

}  // namespace

void refuse_copies_with_one_output(const Options& options, std::span<char*> words) {
  const std::filesystem::path& output = options.out.empty() ? options.save : options.out;
  const std::optional<LaunchSize> launch = launch_of_several();
  if (output.empty() || !launch || !every_rank_has(words.subspan(1), *launch)) return;
  refuse(
      "the launcher started {} copies of this command, and each would do the whole job and write {}; share a "
      "run between the ranks with --device mpi, or leave the launcher out",
      launch->processes, quote(output.string()));
}

}  // namespace ranvier::cli
