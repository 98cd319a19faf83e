// A key's text that says how to get its numbers, such as "normal(20, 5)" or "10 * column(delay) - 1".
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace ranvier::compiler {

// offset + scale * name(arguments)
class Formula {
 public:
  // Whether a text is meant as a formula, and not as the name of a file.
  static bool is_meant(std::string_view text);

  explicit Formula(std::string_view text);

  // The arguments in the order of `parameters`. Each is given by its place or by one of its names, which '|'
  // separates. The first `required` must be given.
  [[nodiscard]] std::vector<std::optional<std::string>> texts(const std::vector<std::string_view>& parameters,
                                                              std::size_t required) const;
  [[nodiscard]] std::vector<std::optional<double>> numbers(const std::vector<std::string_view>& parameters,
                                                           std::size_t required) const;

  std::string name;  // in lower case
  double scale = 1;
  double offset = 0;
  bool has_arithmetic = false;

 private:
  void read_arithmetic(std::string_view before, std::string_view after, std::string_view whole);
  void read_arguments(std::string_view list);

  std::vector<std::pair<std::string, std::string>> arguments_;  // a name, which may be empty, and a value
};

}  // namespace ranvier::compiler
