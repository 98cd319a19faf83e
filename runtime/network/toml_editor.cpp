// Collects edits at the source positions that toml++ reports, and applies them to the text in one pass.
#include "network/toml_editor.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <sstream>
#include <tuple>

namespace ranvier {

TomlEditor::TomlEditor(std::string_view text, const toml::table& root)
    : text_(text),
      newline_(text.find("\r\n") == std::string::npos ? "\n" : "\r\n"),
      lacked_last_newline_(!text.ends_with('\n')),
      first_byte_(text.starts_with("\xef\xbb\xbf") ? 3 : 0),
      root_(root) {
  if (lacked_last_newline_) text_ += newline_;
  std::size_t characters = 0;
  for (const char c : std::string_view(text_).substr(first_byte_)) {
    if ((c & 0xc0) == 0x80) {
      continuations_.push_back(characters - 1);
    } else {
      ++characters;
    }
    if (c == '\n') lines_.push_back(characters);
  }

  index(root, nullptr);
  for (auto& [table, contents] : inline_tables_) {
    std::ranges::sort(contents.members, {},
                      [&](const toml::node* node) { return assignments_.at(node).end; });
    std::size_t after = offset(table->source().begin) + 1;
    for (const toml::node* member : contents.members) {
      Assignment& assignment = assignments_.at(member);
      assignment.begin = text_.find_first_not_of(", \t", after);
      after = assignment.end;
    }
  }
}

void TomlEditor::index(const toml::table& table, const toml::node* braces) {
  for (const auto& [key, node] : table) {
    const toml::table* inner = node.as_table();
    if (inner != nullptr && text_[offset(node.source().begin)] != '{') {
      index(*inner, braces);
      if (has_header(node)) section_ends_[&table] = std::max(section_ends_[&table], end_of_body(*inner));
      continue;
    }
    const std::size_t name = offset(key.source().begin);
    assignments_[&node] = {braces == nullptr ? line_start(name) : name, name, offset(node.source().end),
                           braces};
    if (braces != nullptr) inline_tables_[braces].members.push_back(&node);
    if (inner == nullptr) continue;
    inline_tables_.try_emplace(&node);
    index(*inner, &node);
  }
}

std::size_t TomlEditor::offset(toml::source_position position) const {
  const std::size_t character = lines_[position.line - 1] + position.column - 1;
  const auto continued = std::ranges::lower_bound(continuations_, character) - continuations_.begin();
  return first_byte_ + character + static_cast<std::size_t>(continued);
}

std::size_t TomlEditor::line_start(std::size_t at) const {
  return std::max(first_byte_, at == 0 ? 0 : text_.rfind('\n', at - 1) + 1);
}

std::size_t TomlEditor::next_line(std::size_t at) const { return text_.find('\n', at) + 1; }

bool TomlEditor::has_header(const toml::node& node) const {
  return node.is_table() && text_[offset(node.source().begin)] == '[';
}

const TomlEditor::Assignment* TomlEditor::last_assignment(const toml::table& table) const {
  const Assignment* last = nullptr;
  for (const auto& [key, node] : table) {
    const auto found = assignments_.find(&node);
    if (found != assignments_.end() && (last == nullptr || found->second.end > last->end))
      last = &found->second;
  }
  return last;
}

std::size_t TomlEditor::end_of_body(const toml::table& table) const {
  const Assignment* last = last_assignment(table);
  return next_line(last != nullptr ? last->end : offset(table.source().begin));
}

// Where a table starts, counting the comments right above its header if a blank line precedes them.
std::size_t TomlEditor::start_of_paragraph(const toml::table& table) const {
  const std::size_t header = line_start(offset(table.source().begin));
  for (std::size_t line = header; line > first_byte_;) {
    line = line_start(line - 1);
    const char first = text_[text_.find_first_not_of(" \t\r", line)];
    if (first == '\n') return line;
    if (first != '#') break;
  }
  return header;
}

std::string TomlEditor::comment_lines(const std::string& comment) const {
  std::string lines;
  std::istringstream stream(comment);
  for (std::string line; std::getline(stream, line);) {
    std::ranges::replace_if(line, [](unsigned char c) { return c < ' ' || c == 127; }, ' ');
    lines += "# " + line + newline_;
  }
  return lines;
}

void TomlEditor::replace(const toml::node& value, std::string text) {
  edits_.push_back({offset(value.source().begin), offset(value.source().end), std::move(text)});
}

void TomlEditor::remove(const toml::node& node) {
  if (const auto found = assignments_.find(&node); found != assignments_.end()) {
    const Assignment& assignment = found->second;
    if (assignment.braces != nullptr) {
      removed_.insert(&node);
    } else {
      edits_.push_back({assignment.begin, next_line(assignment.end), ""});
    }
  } else if (has_header(node)) {
    edits_.push_back({start_of_paragraph(*node.as_table()), end_of_body(*node.as_table()), ""});
  } else {
    for (const auto& [key, value] : *node.as_table()) remove(value);
  }
}

void TomlEditor::add_key(const toml::table& table, const std::string& assignment) {
  if (const auto found = inline_tables_.find(&table); found != inline_tables_.end())
    return found->second.added.push_back(assignment);
  // The last key shows the indent, and the dotted name of the table if it needs one.
  const Assignment* last = last_assignment(table);
  const std::string text =
      (last == nullptr ? "" : text_.substr(last->begin, last->name - last->begin)) + assignment;
  if (last != nullptr && last->braces != nullptr)
    return inline_tables_.at(last->braces).added.push_back(text);
  const std::size_t at = end_of_body(table);
  edits_.push_back({at, at, text + newline_});
}

void TomlEditor::add_table(std::string_view section, std::string_view name,
                           const std::vector<std::string>& assignments, const std::string& comment) {
  const toml::node* tables = root_.get(section);
  if (inline_tables_.contains(tables)) {
    add_key(*tables->as_table(), fmt::format("{} = {{{}}}", name, fmt::join(assignments, ", ")));
    return add_comment(*tables->as_table(), comment);
  }
  std::string text = fmt::format("{0}{1}[{2}.{3}]{0}", newline_, comment_lines(comment), section, name);
  for (const std::string& assignment : assignments) text += assignment + newline_;
  const auto end = section_ends_.find(tables);
  const std::size_t at = end != section_ends_.end() ? end->second : text_.size();
  edits_.push_back({at, at, std::move(text), Kind::table});
}

void TomlEditor::add_comment(const toml::table& table, const std::string& comment) {
  if (comment.empty()) return;
  // An inline table cannot hold a comment, so the comment goes above the outermost inline table.
  const auto found = assignments_.find(&table);
  const Assignment* outer = found != assignments_.end() ? &found->second : last_assignment(table);
  while (outer != nullptr && outer->braces != nullptr) outer = &assignments_.at(outer->braces);
  const std::size_t first = offset(table.source().begin);
  const std::size_t at = line_start(outer != nullptr ? std::min(first, outer->begin) : first);
  std::string lines = comment_lines(comment);
  if (!std::string_view(text_).substr(0, at).ends_with(lines))
    edits_.push_back({at, at, std::move(lines), Kind::comment});
}

// Removing a member also removes the comma before it, or the comma after it if no earlier member remains.
void TomlEditor::edit_inline(const toml::node& table, const InlineTable& contents,
                             std::vector<Edit>& edits) const {
  const std::vector<const toml::node*>& members = contents.members;
  std::size_t end = offset(table.source().begin) + 1;
  bool has_member = false;
  for (std::size_t i = 0; i < members.size(); ++i) {
    const Assignment& member = assignments_.at(members[i]);
    if (!removed_.contains(members[i])) {
      has_member = true;
    } else if (has_member) {
      edits.push_back({end, member.end, ""});
    } else {
      edits.push_back(
          {member.begin, i + 1 < members.size() ? assignments_.at(members[i + 1]).begin : member.end, ""});
    }
    end = member.end;
  }
  if (!contents.added.empty())
    edits.push_back({end, end, fmt::format("{}{}", has_member ? ", " : "", fmt::join(contents.added, ", "))});
}

std::string TomlEditor::text() const {
  std::vector<Edit> edits = edits_;
  for (const auto& [table, contents] : inline_tables_) edit_inline(*table, contents, edits);
  // Edits of one kind at one place keep their order.
  std::vector<const Edit*> sorted;
  sorted.reserve(edits.size());
  for (const Edit& edit : edits) sorted.push_back(&edit);
  std::ranges::sort(sorted, {},
                    [](const Edit* edit) { return std::tuple(edit->begin, edit->end, edit->kind, edit); });
  std::string text;
  std::size_t done = 0;
  for (const Edit* edit : sorted) {
    text.append(text_, done, edit->begin - done).append(edit->text);
    done = edit->end;
  }
  const bool keeps_last_line = done < text_.size();
  text.append(text_, done);
  if (lacked_last_newline_ && keeps_last_line) text.resize(text.size() - newline_.size());
  return text;
}

}  // namespace ranvier
