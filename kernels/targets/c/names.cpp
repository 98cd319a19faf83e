#include "targets/c/names.hpp"

#include <algorithm>
#include <boost/locale/utf.hpp>

#include "support/text.hpp"
#include "targets/c/export.hpp"

namespace ranvier::kernels::c {
namespace {

// The keywords of C, and macros without arguments that compilers or the common standard headers define.
constexpr std::string_view reserved_in_c =
    " alignas alignof asm auto bool break case char const constexpr continue default do double else enum"
    " errno extern false float for goto i386 if inline int linux long nullptr register restrict return short"
    " signed sizeof static static_assert stderr stdin stdout struct switch thread_local true typedef typeof"
    " typeof_unqual union unix unsigned void volatile while AVR BUFSIZ EOF INFINITY NAN NULL WIN32 ";
constexpr std::string_view keywords_of_cpp =
    " and and_eq bitand bitor catch char8_t char16_t char32_t class co_await co_return co_yield compl concept"
    " const_cast consteval constinit decltype delete dynamic_cast explicit export friend mutable namespace"
    " new noexcept not not_eq operator or or_eq private protected public reinterpret_cast requires"
    " static_cast template this throw try typeid typename using virtual wchar_t xor xor_eq ";
// Those of the less common standard headers that are not written in capitals.
constexpr std::string_view lowercase_macros =
    " and and_eq bitand bitor compl complex imaginary L_tmpnam math_errhandling noreturn not not_eq or or_eq"
    " xor xor_eq ";
// C's own headers, and the one that glibc's all include.
constexpr std::string_view standard_headers =
    " assert complex ctype errno features fenv float inttypes iso646 limits locale math setjmp signal"
    " stdalign stdarg stdatomic stdbit stdbool stdckdint stddef stdint stdio stdlib stdnoreturn string tgmath"
    " threads time uchar wchar wctype ";

bool is_listed(std::string_view words, std::string_view word) {
  return word.find(' ') == std::string_view::npos &&
         words.find(fmt::format(" {} ", word)) != std::string_view::npos;
}

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_capital(char c) { return c >= 'A' && c <= 'Z'; }
bool is_lowercase(char c) { return c >= 'a' && c <= 'z'; }
bool is_letter(char c) { return is_capital(c) || is_lowercase(c); }

// The macros of which any, if a program has it, keeps a member from having this name.
std::vector<std::string_view> rival_macros(std::string_view name) {
  std::vector<std::string_view> macros;
  if (is_listed(keywords_of_cpp, name)) macros.emplace_back("__cplusplus");
  const bool is_in_capitals =
      is_capital(name.front()) && !name.ends_with('_') && std::ranges::none_of(name, is_lowercase);
  if (is_in_capitals || is_listed(lowercase_macros, name)) macros.push_back(name);
  return macros;
}

bool is_reserved(const std::string& word) {
  const auto starts = [&](std::string_view start) { return word.starts_with(start); };
  const auto ends = [&](std::string_view end) { return word.ends_with(end); };
  constexpr std::array limits{"INT", "UINT", "SIZE_", "PTRDIFF_", "SIG_ATOMIC_", "WCHAR_", "WINT_", "RSIZE_"};
  return is_listed(reserved_in_c, word) || ((starts("int") || starts("uint")) && ends("_t")) ||
         (std::ranges::any_of(limits, starts) && (ends("_MIN") || ends("_MAX") || ends("_WIDTH")));
}

std::string legal_identifier(std::string_view name) {
  std::string word = std::ranges::all_of(name, is_word_character) ? std::string(name) : word_of(name);
  if (word.empty() || is_digit(word[0])) word.insert(0, "_");
  // These belong to the compiler.
  if (word.size() > 1 && word[0] == '_' && (word[1] == '_' || is_capital(word[1]))) word.insert(0, "n");
  return is_reserved(word) || word.ends_with("_RANVIER_H") ? word + '_' : word;
}

}  // namespace

bool is_word_character(char c) { return is_letter(c) || is_digit(c) || c == '_'; }

std::string word_of(std::string_view name) {
  namespace utf = boost::locale::utf;
  std::string word;
  const auto separate = [&] { word += word.ends_with('_') ? "" : "_"; };
  for (auto next = name.begin(); next != name.end();) {
    const utf::code_point code = utf::utf_traits<char>::decode(next, name.end());
    if (code > 127 && utf::is_valid_codepoint(code)) {
      if (!word.empty()) separate();
      word += fmt::format("u{:04x}{}", code, next == name.end() ? "" : "_");
    } else if (const auto c = static_cast<char>(code); is_letter(c) || is_digit(c)) {
      word += c;
    } else {
      separate();
    }
  }
  return word;
}

std::string comment_text(std::string_view text) {
  std::string safe;
  for (const unsigned char c : text) {
    const bool is_plain = c >= ' ' && c <= '~' && c != '*' && c != '?' && c != '\\';
    safe += is_plain ? std::string(1, static_cast<char>(c)) : fmt::format("\\x{:02x}", c);
  }
  return safe;
}

std::string Member::declaration(std::string_view before, std::string_view after) const {
  const auto line = [&](const std::string& identifier) {
    return fmt::format("{} {}{}\n", before, identifier, after);
  };
  std::string text;
  // Each has a test of its own, since C++ cannot even ask whether `and` is defined.
  for (const std::string_view macro : rival_macros(name))
    text += fmt::format("#{} defined({})\n{}", text.empty() ? "if" : "elif", macro, line(spare));
  return text.empty() ? line(name) : fmt::format("{}#else\n{}#endif\n", text, line(name));
}

std::string Scope::claim(std::string_view name) {
  const std::string wanted = legal_identifier(name);
  std::string free = wanted;
  while (!taken_.insert(free).second)
    free = fmt::format("{}{}{}", wanted, wanted.ends_with('_') ? "" : "_", ++repeats_[wanted] + 1);
  return free;
}

std::vector<Member> Scope::claim_members(const std::vector<std::string>& names) {
  std::vector<Member> members(names.size());
  for (const bool wants_legal : {true, false}) {
    for (std::size_t i = 0; i < names.size(); ++i) {
      if ((legal_identifier(names[i]) == names[i]) == wants_legal) members[i].name = claim(names[i]);
    }
  }
  for (Member& member : members) {
    if (!rival_macros(member.name).empty()) member.spare = claim(member.name + '_');
  }
  return members;
}

void check_export_name(std::string_view name) {
  constexpr std::size_t longest = 200;
  if (name.empty() || name.size() > longest || !is_letter(name[0]) ||
      !std::ranges::all_of(name, is_word_character)) {
    refuse(
        "the name {} cannot begin C's identifiers; use up to {} letters, digits and '_', with a letter first",
        quote(name), longest);
  }
  // Some file systems ignore case.
  std::string header(name);
  for (char& c : header) c = is_capital(c) ? static_cast<char>(c - 'A' + 'a') : c;
  if (is_listed(standard_headers, header))
    refuse("the name {} would hide the C library's <{}.h>; choose another", quote(name), header);
}

}  // namespace ranvier::kernels::c
