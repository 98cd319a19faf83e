// Pieces of C text: types, numbers, loops and local variables.
#pragma once

#include <fmt/format.h>

#include <string>
#include <vector>

#include "core/intervals.hpp"

namespace ranvier::kernels::c {

using std::string;

struct Type {
  std::string_view name;  // such as "int16", which is int16_t
  std::uint32_t bytes;
  core::Interval values;
};

inline constexpr std::array<Type, 5> types{{{"int8", 1, {INT8_MIN, INT8_MAX}},
                                            {"uint8", 1, {0, UINT8_MAX}},
                                            {"int16", 2, {INT16_MIN, INT16_MAX}},
                                            {"uint16", 2, {0, UINT16_MAX}},
                                            {"int32", 4, {}}}};

// The narrowest that holds the values. Of two, it is the signed one, which the DSP instructions take.
Type type_for(core::Interval values);

// Refuses an array or a struct that a 32-bit processor cannot address. `what` is for the message.
void require_addressable(std::string_view what, std::uint64_t bytes);

string literal(core::I64 number);
// Such as "i * 3 + 1", without a factor of 1 or a term of 0.
string scaled(const string& index, std::uint64_t factor);
string offset(const string& index, core::I64 term);

// The identifiers in a text, apart from those in comments and the members of structs.
std::vector<std::string_view> identifiers_in(std::string_view text);
bool mentions(std::string_view text, std::string_view identifier);

struct Local {
  string name;
  string value;
  string type = "const uint32_t ";
};
// Puts before a body the declarations that it needs, since any other would draw a warning.
string with_locals(const std::vector<Local>& locals, string body);

// These two give nothing for an empty body. An empty condition always holds.
string loop(std::string_view counter, std::uint64_t count, const string& body);
string only_if(const string& condition, const string& body);
// Joins the conditions that are not empty.
string all_of(const std::vector<string>& conditions);

// Indents lines by their braces. Each branch of an #if, which may not hold another, starts at the same depth.
string indented(std::string_view text);

}  // namespace ranvier::kernels::c
