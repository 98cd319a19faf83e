// The functions of a step. Compilers take tens of milliseconds over each, so in a network of many populations
// those that differ only in their numbers become one, which reads the numbers from a table.
#pragma once

#include <map>
#include <string>
#include <vector>

namespace ranvier::kernels {

class Definitions {
 public:
  explicit Definitions(bool shares_code) : shares_code_(shares_code) {}

  // Returns a call. The body has `w` and, if it takes them, `spikes`.
  std::string add(const std::string& body, bool takes_spikes);
  [[nodiscard]] std::string text() const;

 private:
  struct Function {
    std::vector<std::string> pieces;             // of the body, between its numbers
    std::vector<std::vector<std::string>> uses;  // the numbers of each
    bool takes_spikes;
  };

  [[nodiscard]] std::string definition(std::size_t index) const;

  bool shares_code_;
  std::vector<Function> functions_;
  std::map<std::vector<std::string>, std::size_t> by_pieces_;
};

}  // namespace ranvier::kernels
