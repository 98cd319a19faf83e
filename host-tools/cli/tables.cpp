// Writes arrays as .npy or CSV, and quotes CSV cells.
#include "cli/tables.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "support/npy.hpp"
#include "support/real_tensors.hpp"

namespace ranvier::cli {

TextOutput::TextOutput(const std::filesystem::path& file) {
  if (!file.empty()) file_.emplace(file);
}

void TextOutput::write(std::string_view text) {
  if (file_) return file_->append(std::as_bytes(std::span(text)));
  if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size())
    refuse("standard output cannot be written");
}

void TextOutput::commit() {
  if (file_) file_->commit();
}

void write_array(const std::filesystem::path& file, const Tensor& array, std::string_view heading,
                 bool is_real_list) {
  std::string extension = file.extension();
  std::ranges::transform(extension, extension.begin(), [](unsigned char c) { return std::tolower(c); });
  if (!file.empty() && extension != ".csv" && extension != ".txt") {
    if (!is_real_list) return save_npy(file, array);
    PendingFile pending(file);
    write_npy(pending, as_doubles(array));
    return pending.commit();
  }
  TextOutput out(file);
  if (!heading.empty()) out.write(fmt::format("{}\n", heading));
  const std::uint64_t rows = array.shape.empty() ? 1 : array.shape[0];
  for (std::uint64_t row = 0; row < rows; ++row) {
    const auto cells = [&](const auto& numbers) {
      const std::uint64_t columns = numbers.size() / rows;
      return fmt::join(std::span(numbers).subspan(row * columns, columns), ",");
    };
    out.write(fmt::format("{}{}{}\n", cells(array.values), is_real_list ? "," : "", cells(array.reals)));
  }
  out.commit();
}

std::string csv_text(std::string_view text) {
  std::string cell = text.find_first_of("=+-@\t\r") == 0 ? "'" : "";
  for (const char c : text) cell.append(c == '"' ? 2 : 1, c);
  // Some spreadsheets cut at semicolons or tabs, and what follows one could begin a formula.
  return text.find_first_of(",;\t\r\n\"") == std::string_view::npos ? cell : '"' + cell + '"';
}

}  // namespace ranvier::cli
