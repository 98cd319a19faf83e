// Infers an array file's number of rows from the other keys of its connection.
#include "compiler/array_hints.hpp"

#include "support/numbers.hpp"

namespace ranvier::compiler {
namespace {

// The shape of a key's array. It is empty if the file cannot be read without hints; reading the key later
// reports why.
Extents certain_shape(const Network& network, const Setting& setting) {
  if (const auto* integers = std::get_if<Tensor>(&setting.value)) return integers->shape;
  if (const auto* reals = std::get_if<RealTensor>(&setting.value)) return reals->shape;
  const auto* text = std::get_if<std::string>(&setting.value);
  if (text == nullptr) return {};
  const std::filesystem::path file = network.file.parent_path() / *text;
  std::error_code absent;
  if (!std::filesystem::is_regular_file(file, absent)) return {};
  try {
    return read_tensor<double>(file).shape;
  } catch (const InputError&) {
    return {};
  }
}

}  // namespace

TableHints connection_hints(const Network& network, const Declaration& connection, const Extents& target) {
  return {[&network, &connection, target](std::uint64_t columns) -> TableHints::Rows {
    if (columns > 1 || !connection.settings.contains("pre")) return element_count(target);
    for (const char* key : {"pre", "post", "weights", "delays"}) {
      const auto found = connection.settings.find(key);
      if (found == connection.settings.end()) continue;
      if (const Extents shape = certain_shape(network, found->second); shape.size() == 1) return shape[0];
    }
    return std::nullopt;
  }};
}

}  // namespace ranvier::compiler
