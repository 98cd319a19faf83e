// Saves a network as TOML. The text that it was loaded from is edited, not regenerated, so comments and
// layout stay.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <optional>
#include <ranvier/network.hpp>
#include <set>
#include <sstream>

#include "network/sections.hpp"
#include "network/toml_editor.hpp"
#include "network/toml_file.hpp"
#include "support/npy.hpp"
#include "support/numbers.hpp"

namespace ranvier {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t most_inline_elements = 24;
constexpr std::size_t longest_stem = 200;
// The keys that the host reads itself. They are written first, and their text is never a file's path.
constexpr std::array<std::string_view, 7> leading_keys{"model", "type",   "op",   "from",
                                                       "to",    "target", "shape"};

bool is_bare(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '_' || c == '-';
}

std::string string_text(const std::string& text) {
  std::ostringstream out;
  out << toml::toml_formatter(toml::value(text), toml::format_flags::allow_unicode_strings);
  return out.str();
}

std::string key_text(const std::string& key) {
  return !key.empty() && std::ranges::all_of(key, is_bare) ? key : string_text(key);
}

template <class T>
std::string inline_text(std::span<const std::uint64_t> shape, std::span<const T> values) {
  if (shape.empty()) return fmt::format("{}", values[0]);
  std::vector<std::string> rows;
  for (std::size_t each = values.size() / std::max<std::uint64_t>(shape[0], 1); rows.size() < shape[0];) {
    rows.push_back(inline_text(shape.subspan(1), values.subspan(rows.size() * each, each)));
  }
  return fmt::format("[{}]", fmt::join(rows, ", "));
}

template <class T>
bool has_numbers(const toml::node& node, std::span<const std::uint64_t> shape, std::span<const T> values) {
  if (shape.empty()) {
    if (!node.is_number() && !node.is_boolean()) return false;
    const double number = node.is_floating_point() ? node.as_floating_point()->get()
                                                   : static_cast<double>(*node.value<std::int64_t>());
    return number == values[0] || (std::isnan(number) && std::isnan(values[0]));
  }
  const toml::array* list = node.as_array();
  if (list == nullptr || list->size() != shape[0] || (list->empty() && shape.size() > 1)) return false;
  for (std::size_t row = 0; row < list->size(); ++row) {
    const std::size_t each = values.size() / list->size();
    if (!has_numbers((*list)[row], shape.subspan(1), values.subspan(row * each, each))) return false;
  }
  return true;
}

bool has_value(const toml::node& node, bool flag) { return node.value_exact<bool>() == flag; }

bool has_value(const toml::node& node, const std::string& text) {
  return node.value_exact<std::string>() == text;
}

bool has_value(const toml::node& node, const Names& names) {
  return node.is_array() && std::equal(node.as_array()->begin(), node.as_array()->end(), names.begin(),
                                       names.end(), [](const toml::node& element, const std::string& name) {
                                         return has_value(element, name);
                                       });
}

template <class T>
bool has_value(const toml::node& node, const BasicTensor<T>& tensor) {
  require_whole(tensor);
  return !node.is_boolean() && has_numbers<T>(node, tensor.shape, tensor.values);
}

std::vector<std::string> keys_in_order(const Declaration& declaration) {
  std::vector<std::string> keys;
  keys.reserve(declaration.settings.size());
  for (const auto& [key, setting] : declaration.settings) keys.push_back(key);
  std::ranges::sort(keys, {}, [](const std::string& key) {
    return std::pair(std::ranges::find(leading_keys, key), std::string_view(key));
  });
  return keys;
}

class Saver {
 public:
  Saver(const Network& network, std::string_view source, const fs::path& destination)
      : network_(network),
        destination_(destination),
        source_(source, network.file, network_format),
        editor_(source, source_.root()) {}

  void run() {
    if (network_.seed > INT64_MAX) refuse("the seed is {}, outside 0..{}", network_.seed, INT64_MAX);
    set_top_key("format", std::int64_t{network_format});
    if (network_.seed != 0 || source_.root().contains("seed"))
      set_top_key("seed", static_cast<std::int64_t>(network_.seed));
    if (network_.overflow != Overflow::stop || source_.root().contains("overflow"))
      set_top_key("overflow", std::string(overflow_names.at(static_cast<std::size_t>(network_.overflow))));
    if (network_.dt || source_.root().contains("dt"))
      set_top_key("dt", network_.dt.value_or(Network::default_dt));
    if (network_.keep_every) {
      set_top_key("keep_every", std::int64_t{*network_.keep_every});
    } else if (const toml::node* written = source_.root().get("keep_every")) {
      editor_.remove(*written);
    }
    for (const auto& [section, member] : network_sections) reserve_paths(section, network_.*member);
    for (const auto& [section, member] : network_sections) write_section(section, network_.*member);
    const std::string text = editor_.text();
    Network::parse(text, destination_);  // throws if the text is not UTF-8
    files_.emplace_back(destination_).append(text);
    files_.back().close();
    for (PendingFile& file : files_) file.commit();
  }

 private:
  using Declarations = std::map<std::string, Declaration>;

  template <class T>
  void set_top_key(std::string_view key, const T& value) {
    std::ostringstream text;
    if constexpr (std::is_floating_point_v<T>) {
      text << fmt::format("{}", value);  // toml++ would write 0.1 with 17 digits
    } else {
      text << toml::toml_formatter(toml::value(value), toml::format_flags::none);
    }
    const toml::node* written = source_.root().get(key);
    if (written == nullptr) return editor_.add_key(source_.root(), fmt::format("{} = {}", key, text.str()));
    if (written->value<T>() != value) editor_.replace(*written, text.str());
  }

  // A new array's file must not replace one that a path of the text still names.
  void reserve_paths(const char* section, const Declarations& declarations) {
    for (const auto& [name, declaration] : declarations) {
      for (const auto& [key, setting] : declaration.settings) {
        const auto* text = std::get_if<std::string>(&setting.value);
        if (text != nullptr && source_.root()[section][name][key].value_exact<std::string>() == *text)
          names_.insert(fs::path(*text).lexically_normal());
      }
    }
  }

  void write_section(const char* section, const Declarations& declarations) {
    const toml::table none;
    const toml::table* tables = source_.root().get_as<toml::table>(section);
    for (const auto& [name, table] : tables != nullptr ? *tables : none) {
      if (!declarations.contains(std::string(name.str()))) editor_.remove(table);
    }
    for (const auto& [name, declaration] : declarations) {
      const toml::table* table = tables != nullptr ? tables->get_as<toml::table>(name) : nullptr;
      // Dotted keys cannot write a table that has no keys left.
      if (table != nullptr && (table->empty() || !declaration.settings.empty())) {
        edit_table(section, name, declaration, *table);
        continue;
      }
      if (table != nullptr) editor_.remove(*table);
      std::vector<std::string> assignments;
      for (const std::string& key : keys_in_order(declaration)) {
        assignments.push_back(
            fmt::format("{} = {}", key_text(key), *changed_value(section, name, key, declaration, nullptr)));
      }
      editor_.add_table(section, key_text(name), assignments, declaration.comment);
    }
  }

  void edit_table(const char* section, const std::string& name, const Declaration& declaration,
                  const toml::table& table) {
    editor_.add_comment(table, declaration.comment);
    for (const auto& [key, value] : table) {
      if (!declaration.settings.contains(std::string(key.str()))) editor_.remove(value);
    }
    for (const std::string& key : keys_in_order(declaration)) {
      const toml::node* written = table.get(key);
      const std::optional<std::string> value = changed_value(section, name, key, declaration, written);
      if (!value) continue;
      written != nullptr ? editor_.replace(*written, *value)
                         : editor_.add_key(table, fmt::format("{} = {}", key_text(key), *value));
    }
  }

  // The new text of a key's value, or nothing if the existing text can stay.
  std::optional<std::string> changed_value(const char* section, const std::string& name,
                                           const std::string& key, const Declaration& declaration,
                                           const toml::node* written) {
    stem_ = fmt::format("{}.{}", name, key);
    holds_lines_ = key == "table";
    may_be_path_ = std::ranges::find(leading_keys, key) == leading_keys.end();
    const auto text_of = [&](const auto& given) -> std::optional<std::string> {
      const bool is_same = written != nullptr && has_value(*written, given);
      if (is_same && (!written->is_string() || keep_path(written->as_string()->get()))) return std::nullopt;
      return value_text(given);
    };
    return at_place(fmt::format("{}.{}", section, stem_),
                    [&] { return std::visit(text_of, declaration.settings.at(key).value); });
  }

  // The file that a key's text names, if any.
  [[nodiscard]] std::optional<fs::path> array_file(const std::string& text) const {
    fs::path file = network_.file.parent_path() / text;
    std::error_code absent;
    if (!may_be_path_ || !file.has_extension() || !fs::is_regular_file(file, absent)) return std::nullopt;
    return file;
  }

  // Copies an array file so that its relative path also works from the destination. Returns false if that
  // would replace another file or write outside the destination's folder.
  bool keep_path(const std::string& text) {
    const std::optional<fs::path> file = array_file(text);
    const fs::path copy = destination_.parent_path() / text;
    std::error_code absent;
    if (!file || fs::equivalent(*file, copy, absent) || copies_.contains(text)) return true;
    const fs::path relative = text;
    if (std::find(relative.begin(), relative.end(), "..") != relative.end() || copy == destination_)
      return false;
    const std::string content = read_file(*file);
    if (fs::exists(fs::symlink_status(copy, absent)))
      return fs::is_regular_file(copy, absent) && read_file(copy) == content;
    if (relative.has_parent_path()) make_folder(copy.parent_path());
    files_.emplace_back(copy).append(content);
    files_.back().close();
    copies_.insert(text);
    return true;
  }

  static std::string value_text(bool flag) { return flag ? "true" : "false"; }

  std::string value_text(Names names) {
    if (holds_lines_ && names.size() > most_inline_elements) {
      const char* mark =
          names[0].starts_with('0') ? "# no heading\n" : "";  // as it may look like pandas' heading
      return add_file(".csv", [&](PendingFile& file) {
        file.append(fmt::format("{}{}\n", mark, fmt::join(names, "\n")));
      });
    }
    std::ranges::transform(names, names.begin(), string_text);
    return fmt::format("[{}]", fmt::join(names, ", "));
  }

  std::string value_text(const std::string& text) {
    const std::optional<fs::path> file = array_file(text);
    if (!file) return string_text(text);
    return add_file(file->extension(), [&](PendingFile& copy) { copy.append(read_file(*file)); });
  }

  template <class T>
  std::string value_text(const BasicTensor<T>& tensor) {
    require_whole(tensor);
    const bool loses_shape = tensor.values.empty() && tensor.shape.size() > 1;
    if (tensor.values.size() <= most_inline_elements && !loses_shape)
      return inline_text<T>(tensor.shape, tensor.values);
    return add_file(".npy", [&](PendingFile& file) { write_npy(file, tensor); });
  }

  // Writes an array file named NETWORK.OBJECT.KEY, with unsafe characters replaced so that it stays in the
  // folder.
  template <class Write>
  std::string add_file(const std::string& extension, Write write) {
    std::string stem = (destination_.stem().string() + "." + stem_).substr(0, longest_stem);
    std::ranges::replace_if(stem, [](char c) { return !is_bare(c) && c != '.'; }, '_');
    std::string name = stem + extension;
    for (int twin = 2; !names_.insert(name).second; ++twin)
      name = fmt::format("{}-{}{}", stem, twin, extension);
    write(files_.emplace_back(destination_.parent_path() / name));
    files_.back().close();
    return string_text(name);
  }

  const Network& network_;
  const fs::path& destination_;
  const TomlFile source_;
  TomlEditor editor_;
  std::vector<PendingFile> files_;
  std::set<std::string> names_{destination_.filename()};
  std::set<std::string> copies_;  // the array files that keep_path has copied
  // State of the key that is being written.
  std::string stem_;
  bool may_be_path_ = false;
  bool holds_lines_ = false;  // of a table of synapses
};

}  // namespace

void Network::save(const std::filesystem::path& destination) const {
  Saver(*this, text.empty() ? fmt::format("format = {}\n", network_format) : text, destination).run();
}

}  // namespace ranvier
