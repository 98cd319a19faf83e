// `ranvier plugin new`: writes a plugin project from the built-in templates.
#include <algorithm>
#include <boost/algorithm/string/replace.hpp>

#include "cli/commands.hpp"
#include "loader/kinds.hpp"
#include "support/files.hpp"
#include "support/text.hpp"

namespace ranvier::cli {
namespace {

namespace fs = std::filesystem;

const std::map<std::string, const char*> templates{
#include "templates.inc"
};

// The name becomes part of file names, CMake targets and C++ strings.
void check_model_name(const Options& options) {
  const std::string& name = options.member;
  const auto is_letter = [](char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); };
  const auto is_allowed = [&](char c) {
    return is_letter(c) || (c >= '0' && c <= '9') || c == '_' || c == '-';
  };
  if (name.empty() || name.size() > 64 || !is_letter(name[0]) || !std::ranges::all_of(name, is_allowed))
    refuse(
        "{} cannot name a plugin: use up to 64 ASCII letters, digits, '_' and '-', and begin with a letter",
        quote(name));
  const Plugins plugins(options.plugin_paths);
  for (const Plugins::Entry& entry : plugins.models()) {
    if (kind_of(*entry.model).noun == options.kind && entry.model->name == name)
      refuse("the {} {} is already defined by {}", options.kind, quote(name), entry.library.string());
  }
}

std::string cmake_string(std::string text) {
  for (const std::string special : {"\\", "\"", "$", ";"}) boost::replace_all(text, special, "\\" + special);
  return '"' + text + '"';
}

}  // namespace

int new_plugin(const Options& options) {
  Names known;
  for (const Kind& kind : kinds) known.emplace_back(kind.noun);
  if (std::ranges::count(known, options.kind) == 0)
    refuse("{} is not a kind of plugin{}", quote(options.kind), suggestion(options.kind, known));
  check_model_name(options);
  const std::string& name = options.member;
  const bool has_kernels = options.kind == "operator";
  std::vector<std::pair<fs::path, std::string>> sources{{"CMakeLists.txt", "project"},
                                                        {"README.md", "readme"},
                                                        {name + ".cpp", options.kind},
                                                        {name + "_test.cpp", options.kind + "_test"},
                                                        {"network.toml", options.kind + "_network"}};
  const std::string kernels = name + "_kernels.hpp";
  if (has_kernels) sources.emplace_back(kernels, "operator_kernels");
  if (options.in_python) {
    if (has_kernels) refuse("an operator has native kernels, and so cannot be written in Python");
    sources = {{"README.md", "python_readme"},
               {name + ".py", "python_" + options.kind},
               {"network.toml", options.kind + "_network"}};
  }
  for (const auto& [file, source] : sources) {
    std::error_code absent;
    if (fs::exists(fs::symlink_status(options.folder / file, absent)))
      refuse("{}: it exists already, and is left as it is", (options.folder / file).string());
  }
  make_folder(options.folder);
  std::vector<PendingFile> files;
  for (const auto& [file, source] : sources) {
    std::string text = templates.at(source);
    boost::replace_all(text, "operator_kernels.hpp", "my_model_kernels.hpp");
    boost::replace_all(text, "my_model", name);
    boost::replace_all(text, "@kernels@", has_kernels ? " KERNELS " + kernels : "");
    boost::replace_all(text, "@home@", cmake_string(home_folder() / "cmake"));
    files.emplace_back(options.folder / file).append(text);
    files.back().close();
  }
  for (PendingFile& file : files) file.commit();
  fmt::print(
      "{}: a project for the {} {}. In that folder:\n"
      "  {}\n"
      "  ranvier run network.toml --plugin-path {} --steps 100 --out out\n",
      options.folder.string(), options.kind, name,
      options.in_python ? fmt::format("ranvier plugin check {}.py network.toml", name)
                        : "cmake -B build && cmake --build build && ctest --test-dir build",
      options.in_python ? name + ".py" : "build");
  return 0;
}

}  // namespace ranvier::cli
