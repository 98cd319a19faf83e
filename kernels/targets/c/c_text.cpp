#include "targets/c/c_text.hpp"

#include "support/text.hpp"
#include "targets/c/names.hpp"

namespace ranvier::kernels::c {

Type type_for(core::Interval values) {
  return *std::ranges::find_if(types, [&](const Type& each) { return each.values.holds(values); });
}

void require_addressable(std::string_view what, std::uint64_t bytes) {
  if (bytes > INT32_MAX) refuse("{} would take {} bytes in C, and the limit is {}", what, bytes, INT32_MAX);
}

string literal(core::I64 number) {
  return number == INT32_MIN ? "INT32_MIN" : number == INT32_MAX ? "INT32_MAX" : std::to_string(number);
}

string scaled(const string& index, std::uint64_t factor) {
  return factor == 1 ? index : fmt::format("{} * {}", index, factor);
}

string offset(const string& index, core::I64 term) {
  return term == 0 ? index : fmt::format("{} {} {}", index, term < 0 ? '-' : '+', std::abs(term));
}

std::vector<std::string_view> identifiers_in(std::string_view text) {
  std::vector<std::string_view> found;
  for (std::size_t at = 0; at < text.size();) {
    std::size_t end = at + 1;
    if (text.substr(at, 2) == "/*") {
      end = text.find("*/", at + 2) + 2;
    } else if (is_word_character(text[at])) {
      while (end < text.size() && is_word_character(text[end])) ++end;
      const std::string_view before = text.substr(0, at);
      if (!before.ends_with('.') && !before.ends_with("->")) found.push_back(text.substr(at, end - at));
    }
    at = end;
  }
  return found;
}

bool mentions(std::string_view text, std::string_view identifier) {
  return text.find(identifier) != std::string_view::npos &&
         std::ranges::count(identifiers_in(text), identifier) != 0;
}

string with_locals(const std::vector<Local>& locals, string body) {
  for (auto local = locals.rbegin(); local != locals.rend(); ++local) {
    if (mentions(body, local->name))
      body.insert(0, fmt::format("{}{} = {};\n", local->type, local->name, local->value));
  }
  return body;
}

namespace {

string headed(const string& head, const string& body) {
  constexpr std::size_t longest_line = 100;
  if (body.empty()) return "";
  const bool is_short = std::ranges::count(body, '\n') == 1 && head.size() + body.size() <= longest_line &&
                        !body.starts_with("if ") && !body.starts_with("for ");
  return is_short ? head + ' ' + body : head + " {\n" + body + "}\n";
}

}  // namespace

string loop(std::string_view counter, std::uint64_t count, const string& body) {
  return count == 0 ? ""
                    : headed(fmt::format("for (uint32_t {0} = 0; {0} < {1}; ++{0})", counter, count), body);
}

string only_if(const string& condition, const string& body) {
  return condition.empty() ? body : headed("if (" + condition + ")", body);
}

string all_of(const std::vector<string>& conditions) {
  string joined;
  for (const string& condition : conditions) {
    if (!condition.empty()) joined += (joined.empty() ? "" : " && ") + condition;
  }
  return joined;
}

string indented(std::string_view text) {
  string out;
  for (std::size_t depth = 0, depth_at_if = 0; !text.empty();) {
    const std::string_view line = text.substr(0, text.find('\n'));
    text.remove_prefix(std::min(text.size(), line.size() + 1));
    if (line.starts_with("#if")) depth_at_if = depth;
    if (line.starts_with("#el")) depth = depth_at_if;
    if (line.starts_with('}')) --depth;
    out.append(line.empty() || line.starts_with('#') ? 0 : 2 * depth, ' ').append(line) += '\n';
    if (line.ends_with('{')) ++depth;
  }
  return out;
}

}  // namespace ranvier::kernels::c
