// Writes the whole source that runs an image: the files of device/, and a step made of its programs.
#pragma once

#include <string>

#include "codegen/plan.hpp"

namespace ranvier::kernels {

enum class Dialect : std::uint8_t { cpu, cuda };

constexpr const char* generated_entry = "ranvier_run_steps";

// A lone GPU block keeps up to this many mailbox words in its own memory, and mails nothing.
constexpr std::uint32_t most_unmailed_words = 5120;

std::string generate(const core::ImageView& image, const Plan& plan, Dialect dialect);

}  // namespace ranvier::kernels
