#include "targets/c/source_file.hpp"

#include <algorithm>

#include "support/text.hpp"

namespace ranvier::kernels::c {
namespace {

// In these files, a line `/*! WORD */` begins the definition of rv_WORD. One with TYPE is made for each type.
constexpr std::pair<std::string_view, std::string_view> helper_files[] = {
#include "c_helpers.inc"
};

string replaced(std::string_view text, std::string_view from, std::string_view to) {
  string out;
  for (std::size_t at = 0; (at = text.find(from)) != std::string_view::npos;
       text.remove_prefix(at + from.size()))
    out.append(text.substr(0, at)).append(to);
  return out.append(text);
}

string numbers_text(std::span<const std::int32_t> values) {
  constexpr std::size_t line_length = 106;
  string text = " ";
  std::size_t line = 0;
  for (const std::int32_t value : values) {
    const string number = literal(value);
    if (text.size() - line + number.size() > line_length) line = text.append("\n ").size();
    text.append(" ").append(number) += ',';
  }
  return text;
}

// Bytes of Thumb-2 at -O2 for each identifier or number, fitted to the conformance cases and to imported
// networks.
constexpr double bytes_per_word = 1.6;
constexpr double bytes_per_helper_word = 0.6;

}  // namespace

SourceFile::SourceFile(string prefix) : prefix_(std::move(prefix)) {
  for (const char* word : {"state", "inputs", "outputs", "init", "reset", "step", "self_test", "overflow",
                           "OK", "OVERFLOW", "BAD_INPUT"})
    claim(word);
  for (const auto& [stem, library] : helper_files) add_helpers(library);
}

void SourceFile::add_helpers(std::string_view library) {
  constexpr std::string_view mark = "/*! ";
  while (!library.empty()) {
    const std::string_view part = library.substr(0, library.find(mark, 1));
    library.remove_prefix(part.size());
    const std::string_view word = part.substr(mark.size(), part.find(" */") - mark.size());
    const std::string_view body = part.substr(0, part.find_last_not_of('\n') + 2).substr(part.find('\n') + 1);
    for (const Type& type : std::span(types).first(word.ends_with("TYPE") ? types.size() : 1)) {
      const string text = replaced(body, "TYPE", type.name);
      for (const std::string_view identifier : identifiers_in(text)) {
        if (!identifier.starts_with("rv_")) continue;
        scope_.reserve(name(identifier.substr(3)));
        if (identifier[3] < 'a') macros_.reserve(name(identifier.substr(3)));
      }
      add(name(replaced(word, "TYPE", type.name)),
          {Definition::Kind::helper, replaced(text, "rv_", name(""))});
    }
  }
}

void SourceFile::add(const string& identifier, Definition definition) {
  numbers_[identifier] = definitions_.size();
  definitions_.push_back(std::move(definition));
}

void SourceFile::define(const string& identifier, const string& text) {
  add(identifier, {Definition::Kind::function, indented(text)});
}

string SourceFile::add_table(std::string_view wanted, std::string_view about,
                             std::span<const std::int32_t> values, Type type) {
  const std::uint64_t bytes = values.size() * type.bytes;
  require_addressable("the table of " + quote(about), bytes);
  string& identifier = tables_[{type.name, {values.begin(), values.end()}}];
  if (!identifier.empty()) return identifier;
  identifier = claim(wanted);
  add(identifier, {Definition::Kind::table,
                   fmt::format("/* {} */\nstatic const {} {}_t {}[{}] = {{\n{}\n}};\n", comment_text(about),
                               name("FLASH"), type.name, identifier, values.size(), numbers_text(values)),
                   bytes});
  return identifier;
}

string SourceFile::table(std::string_view wanted, std::string_view about,
                         std::span<const std::int32_t> values) {
  const auto [least, greatest] = std::ranges::minmax(values);
  return add_table(wanted, about, values, type_for({least, greatest}));
}

string SourceFile::aligned_table(std::string_view wanted, std::string_view about,
                                 std::span<const std::int32_t> values, Type type) {
  const string identifier = add_table(wanted, about, values, type);
  string& text = definitions_[numbers_.at(identifier)].text;
  if (const std::size_t end = text.rfind(" = {"); text[end - 1] == ']')
    text.insert(end, ' ' + name("ALIGNED"));
  return identifier;
}

std::vector<bool> SourceFile::find_reached(std::string_view text) const {
  std::vector<bool> is_reached(definitions_.size());
  is_reached[numbers_.at(name("prelude"))] = true;
  for (std::vector waiting{text}; !waiting.empty();) {
    const std::string_view next = waiting.back();
    waiting.pop_back();
    for (const std::string_view identifier : identifiers_in(next)) {
      const auto found = numbers_.find(identifier);
      if (found == numbers_.end() || is_reached[found->second]) continue;
      is_reached[found->second] = true;
      const Definition& definition = definitions_[found->second];
      const std::string_view own = definition.text;
      waiting.push_back(definition.kind == Definition::Kind::table ? own.substr(0, own.rfind('{')) : own);
    }
  }
  return is_reached;
}

bool SourceFile::reaches(std::string_view text, std::string_view helper) const {
  return find_reached(text)[numbers_.at(name(helper))];
}

SourceFile::Printed SourceFile::print(std::string_view text) const {
  using Kind = Definition::Kind;
  const std::vector<bool> is_reached = find_reached(text);
  const auto words_in = [](std::string_view code) {
    return static_cast<double>(identifiers_in(code).size());
  };
  Printed printed;
  double code_bytes = bytes_per_word * words_in(text);
  for (const Kind kind : {Kind::helper, Kind::table, Kind::function}) {
    for (std::size_t i = 0; i < definitions_.size(); ++i) {
      const Definition& definition = definitions_[i];
      if (!is_reached[i] || definition.kind != kind) continue;
      printed.text.append(definition.text) += '\n';
      printed.table_bytes += definition.bytes;
      if (kind != Kind::table)
        code_bytes +=
            (kind == Kind::helper ? bytes_per_helper_word : bytes_per_word) * words_in(definition.text);
    }
  }
  printed.text += indented(text);
  printed.code_bytes = static_cast<std::uint64_t>(code_bytes);
  return printed;
}

}  // namespace ranvier::kernels::c
