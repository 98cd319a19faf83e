#include "support/tensor.hpp"

#include "support/npy.hpp"
#include "support/numbers.hpp"

namespace ranvier {

std::string read_array_bytes(const std::filesystem::path& file) {
  return read_checked_file(file, [](std::string_view start, std::uint64_t length) {
    if (length > start.size())
      (start.starts_with(npy_magic) ? check_npy_start : check_text_start)(start, length);
  });
}

template <class T>
BasicTensor<T> read_array(const std::filesystem::path& file, const TableHints& hints) {
  const std::string bytes = read_array_bytes(file);
  return at_place(file.string(), [&] {
    return bytes.starts_with(npy_magic) ? parse_npy<T>(bytes) : parse_delimited<T>(bytes, hints);
  });
}

template Tensor read_array(const std::filesystem::path&, const TableHints&);
template RealTensor read_array(const std::filesystem::path&, const TableHints&);

template <class T>
BasicTensor<T> read_tensor(const std::filesystem::path& file) {
  return read_array<T>(file, {});
}

template Tensor read_tensor(const std::filesystem::path&);
template RealTensor read_tensor(const std::filesystem::path&);

Tensor read_values(const std::filesystem::path& file, bool is_real, const TableHints& hints) {
  return is_real ? as_reals(read_array<float>(file, hints)) : read_array<std::int32_t>(file, hints);
}

Tensor read_reals(const std::filesystem::path& file) { return read_values(file, true, {}); }

}  // namespace ranvier
