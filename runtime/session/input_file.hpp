// Reads the file of an input, for the command and the Python package.
#pragma once

#include <ranvier/image.hpp>
#include <ranvier/tensor.hpp>

namespace ranvier {

// Reads an input's rows. Its shape and its range help to tell a heading from data.
Tensor read_input_file(const Image& image, const std::string& input, const std::filesystem::path& file);

}  // namespace ranvier
