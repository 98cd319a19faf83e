// Changes keys and tables in the text of a TOML file, and leaves every other byte as it is.
#pragma once

#include <toml++/toml.h>

#include <map>
#include <set>
#include <string>
#include <vector>

namespace ranvier {

// A table may be written under a [header], with dotted keys or inline. What is added takes the same form.
class TomlEditor {
 public:
  // `root` was parsed from `text`, and every node that is passed later belongs to it.
  TomlEditor(std::string_view text, const toml::table& root);

  void replace(const toml::node& value, std::string text);
  // Takes out a value, or a table of values, with the comments that can only be about it.
  void remove(const toml::node& node);
  // An assignment is "key = value".
  void add_key(const toml::table& table, const std::string& assignment);
  // Adds [section.name]. `section` is a bare key, and `name` is written as it is given.
  void add_table(std::string_view section, std::string_view name, const std::vector<std::string>& assignments,
                 const std::string& comment);
  void add_comment(const toml::table& table, const std::string& comment);

  [[nodiscard]] std::string text() const;

 private:
  // The place of one "key = value" in the text.
  struct Assignment {
    std::size_t begin;         // outside braces, the start of its line
    std::size_t name;          // the last part of a dotted key
    std::size_t end;           // just after the value
    const toml::node* braces;  // the inline table that encloses it, if any
  };

  struct InlineTable {
    std::vector<const toml::node*> members;  // in the order of the text
    std::vector<std::string> added;
  };

  // The order of additions at one place.
  enum class Kind : std::uint8_t { key, table, comment };

  struct Edit {
    std::size_t begin;
    std::size_t end;
    std::string text;
    Kind kind = Kind::key;
  };

  void index(const toml::table& table, const toml::node* braces);
  void edit_inline(const toml::node& table, const InlineTable& contents, std::vector<Edit>& edits) const;

  [[nodiscard]] std::size_t offset(toml::source_position position) const;
  [[nodiscard]] std::size_t line_start(std::size_t at) const;
  [[nodiscard]] std::size_t next_line(std::size_t at) const;
  [[nodiscard]] bool has_header(const toml::node& node) const;
  [[nodiscard]] const Assignment* last_assignment(const toml::table& table) const;
  [[nodiscard]] std::size_t end_of_body(const toml::table& table) const;
  [[nodiscard]] std::size_t start_of_paragraph(const toml::table& table) const;
  [[nodiscard]] std::string comment_lines(const std::string& comment) const;

  std::string text_;  // always ends a line
  std::string newline_;
  bool lacked_last_newline_;
  // toml++ counts columns in characters, and edits need bytes. `lines_` has the number of characters before
  // each line. `continuations_` has the number of the character to which each UTF-8 continuation byte
  // belongs.
  std::vector<std::size_t> lines_{0};
  std::vector<std::size_t> continuations_;
  std::size_t first_byte_;  // after a byte-order mark

  const toml::table& root_;
  std::map<const toml::node*, Assignment> assignments_;
  std::map<const toml::node*, InlineTable> inline_tables_;
  std::map<const toml::node*, std::size_t> section_ends_;  // after the last [section.NAME] and its keys
  std::set<const toml::node*> removed_;                    // from inline tables
  std::vector<Edit> edits_;
};

}  // namespace ranvier
