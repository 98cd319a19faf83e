#include "cli/python_plugins.hpp"

#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "loader/search_path.hpp"
#include "support/text.hpp"

namespace ranvier::cli {
namespace {

// Its first argument is the plugin. The working folder is left off the path, so that nothing there can pose
// as the package.
constexpr const char* python_program = R"(import sys
sys.path[:] = filter(None, sys.path)
try:
    from ranvier.programs import ranvier_with_models
except ImportError as error:
    print(f"error: {sys.argv[1]}: a plugin in Python needs the package ranvier, and {sys.executable} cannot import it "
          f"({error}); install it, or set RANVIER_PYTHON to a Python that has it", file=sys.stderr)
    sys.exit(2)
ranvier_with_models(sys.argv[2:])
)";

// Under MPI this must be known before the ranks join, and so before the arguments are parsed.
std::string python_plugin_among(std::span<char*> words) {
  constexpr std::string_view option = "--plugin-path=";
  const bool is_check = std::ranges::count(words, std::string_view("plugin")) != 0 &&
                        std::ranges::count(words, std::string_view("check")) != 0;
  std::string_view before;
  for (std::string_view word : words) {
    const bool is_joined = word.starts_with(option);
    if (is_joined) word.remove_prefix(option.size());
    if ((is_check || is_joined || before == "--plugin-path") && is_python_file(word))
      return std::string(word);
    before = word;
  }
  for (const std::filesystem::path& path : paths_in_variable(plugin_path_variable)) {
    if (is_python_file(path)) return path;
  }
  return "";
}

}  // namespace

void hand_over_to_python(std::span<char*> words) {
  std::string plugin = python_plugin_among(words.subspan(1));
  if (std::error_code absent; !std::filesystem::exists(plugin, absent)) return;
  const char* chosen = std::getenv("RANVIER_PYTHON");
  std::string python = chosen != nullptr && *chosen != 0 ? chosen : "python3";
  std::string flag = "-c", program = python_program;
  std::vector<char*> arguments{python.data(), flag.data(), program.data(), plugin.data()};
  arguments.insert(arguments.end(), words.begin() + 1, words.end());
  arguments.push_back(nullptr);
  execvp(python.c_str(), arguments.data());
  refuse(
      "{}: a plugin in Python needs the package ranvier, and {} cannot be started: {}; set RANVIER_PYTHON to "
      "a Python that has it",
      plugin, quote(python), std::strerror(errno));
}

}  // namespace ranvier::cli
