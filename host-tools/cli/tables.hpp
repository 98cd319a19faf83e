// Writes arrays and text to a file or to standard output.
#pragma once

#include <optional>
#include <ranvier/tensor.hpp>
#include <string_view>

#include "support/files.hpp"

namespace ranvier::cli {

// Text for a file, which appears only on `commit`. With an empty path, the text goes to standard output.
class TextOutput {
 public:
  explicit TextOutput(const std::filesystem::path& file);

  void write(std::string_view text);
  void commit();

 private:
  std::optional<PendingFile> file_;
};

// CSV for standard output and for a name that ends in .csv or .txt, and otherwise .npy. CSV has a line for
// each row, under the heading if there is one. A list of reals goes into .npy as float64.
void write_array(const std::filesystem::path& file, const Tensor& array, std::string_view heading = "",
                 bool is_real_list = false);

// Quotes a CSV cell so that a spreadsheet reads it as text, never as a formula.
std::string csv_text(std::string_view text);

}  // namespace ranvier::cli
