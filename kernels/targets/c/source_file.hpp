// The static definitions of NAME.c: helpers, tables and functions. It prints only those that the public
// functions reach, so that none is unused.
#pragma once

#include <map>
#include <optional>
#include <span>

#include "targets/c/c_text.hpp"
#include "targets/c/names.hpp"

namespace ranvier::kernels::c {

class SourceFile {
 public:
  // Every identifier of the file begins with the prefix and '_'.
  explicit SourceFile(string prefix);

  // Of a helper in helpers/, or of a part of the interface such as "state".
  [[nodiscard]] string name(std::string_view word) const { return fmt::format("{}_{}", prefix_, word); }
  template <class... Arguments>
  [[nodiscard]] string call(std::string_view word, const Arguments&... arguments) const {
    const std::array<string, sizeof...(arguments)> texts{fmt::format("{}", arguments)...};
    return fmt::format("{}({})", name(word), fmt::join(texts, ", "));
  }
  // For a struct's members, which must keep clear of the file's macros.
  [[nodiscard]] Scope new_scope() const { return macros_; }

  string claim(std::string_view wanted) { return scope_.claim(name(word_of(wanted))); }
  void define(const string& identifier, const string& text);
  // Returns the name of a constant array. Equal tables share one. `about` is a user's text.
  string table(std::string_view wanted, std::string_view about, std::span<const std::int32_t> values);
  // The same for rows that start on words, of a type that the caller names to a helper.
  string aligned_table(std::string_view wanted, std::string_view about, std::span<const std::int32_t> values,
                       Type type);

  [[nodiscard]] bool reaches(std::string_view text, std::string_view helper) const;

  struct Printed {
    string text;
    std::uint64_t table_bytes = 0;
    std::uint64_t code_bytes = 0;  // an estimate
  };
  // What the text needs, and then the text itself.
  [[nodiscard]] Printed print(std::string_view text) const;

 private:
  struct Definition {
    enum class Kind : std::uint8_t { helper, table, function } kind;
    string text;
    std::uint64_t bytes = 0;  // of a table
  };

  void add(const string& identifier, Definition definition);
  void add_helpers(std::string_view library);
  string add_table(std::string_view wanted, std::string_view about, std::span<const std::int32_t> values,
                   Type type);
  [[nodiscard]] std::vector<bool> find_reached(std::string_view text) const;

  string prefix_;
  Scope scope_;
  Scope macros_;
  std::vector<Definition> definitions_;  // each after those that it uses
  std::map<string, std::size_t, std::less<>> numbers_;
  std::map<std::pair<std::string_view, std::vector<std::int32_t>>, string> tables_;
};

}  // namespace ranvier::kernels::c
