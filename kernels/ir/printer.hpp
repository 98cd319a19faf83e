// The step IR as text, for people.
#pragma once

#include "ir/program.hpp"

namespace ranvier::kernels {

std::string_view name_of(StageKind kind);
std::string_view name_of(Space space);
std::string_view name_of(Mode mode);
std::string entry_name(std::uint32_t number);

// Such as "update cells" or "deliver loop".
std::string stage_title(const Program& program, const Stage& stage);
// Such as "every 5 steps, while plastic.learning". Empty for a stage that always runs.
std::string condition_text(const Program& program, const Stage& stage);
// Such as "i16[source 64, target 8]".
std::string type_text(const Buffer& buffer);

std::string print_ir(const Program& program);

}  // namespace ranvier::kernels
