// An image's microcode as text.
#pragma once

#include <string>
#include <vector>

#include "core/image_view.hpp"

namespace ranvier::authoring {

struct Program {
  std::string object;
  std::string title;  // such as "feed (stdp), synapse pass 3: late, while learning"
  core::Range code;
  std::uint32_t hook;
  const core::Connection* connection = nullptr;
  std::vector<std::string> afterwards = {};  // the collectives that follow a phase
};

// Of a population or a connection, or with no name of them all.
std::vector<Program> programs_of(const core::ImageView& image, const std::string& object);

// Such as "%3 = add %1, %2". An instruction's value is named by its place.
std::string instruction_text(const core::ImageView& image, const Program& program, std::uint32_t place);
// The value that an instruction yields or stores, as an integer or as a float.
std::string value_text(const core::ImageView& image, const Program& program, std::uint32_t place, int bits);

}  // namespace ranvier::authoring
