#include "emitter/device_files.hpp"

#include <algorithm>
#include <set>
#include <sstream>
#include <stdexcept>

namespace ranvier::kernels {
namespace {

struct EmbeddedFile {
  std::string_view name;
  std::string_view text;
};

constexpr EmbeddedFile embedded_files[] = {
#include "device_files.inc"
};

void append_file(const Target& target, std::string name, std::set<std::string>& included,
                 std::string& source) {
  if (name == "target") name = target.name;
  if (!included.insert(name).second) return;
  const EmbeddedFile* file = std::ranges::find(embedded_files, name, &EmbeddedFile::name);
  if (file == std::end(embedded_files)) throw std::logic_error("no device file is named " + name);
  std::istringstream lines{std::string(file->text)};
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with("#include \"")) {
      const std::size_t start = line.rfind('/') + 1;
      append_file(target, line.substr(start, line.rfind('.') - start), included, source);
    } else if (line != "#pragma once") {
      source.append(line).push_back('\n');
    }
  }
}

}  // namespace

std::string device_source(const Target& target, const std::vector<std::string>& names) {
  std::set<std::string> included;
  std::string source;
  for (const std::string& name : names) append_file(target, name, included, source);
  return source;
}

}  // namespace ranvier::kernels
